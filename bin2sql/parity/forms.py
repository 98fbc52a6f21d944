"""The SQL that a check runs, each piece with Python's answers for it.

A form is one way in which `generate` writes a feature's outputs or a scorecard's totals, such as
a CASE or a join.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.engines.base import Engine
from bin2sql.parity.results import CARD
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import Output
from bin2sql.spec.plan import Plan, Step
from bin2sql.spec.score_columns import BAND, PROBABILITY, Scoring, Total
from bin2sql.spec.score_transform import decoded, of_scores, total_columns
from bin2sql.spec.transform import Array, output_values, per_id
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.joins import Lookup
from bin2sql.sql.layout import query
from bin2sql.sql.names import SOURCE, reported_column
from bin2sql.sql.scorecard import of_score
from bin2sql.sql.simulate import parse, to_duckdb
from bin2sql.sql.stages import Stages

GIVEN_SCORE = "bin2sql_score"  # the column of `every_score`
_SIMULATED_ROWS = "bin2sql_rows"

# Given a `names.relation`, SQL for some totals, and what must follow FROM for it.
Totals = Callable[[str], tuple[Sequence[str], Stages]]


@dataclass(frozen=True)
class FeatureForm:
    """One form of a feature's SQL, the engine to run it on, and Python's answers."""

    feature: Feature
    outputs: Sequence[Output]
    lookup: Lookup
    dialect: Dialect
    engine: Engine
    columns: Mapping[str, str]  # how the SQL spells the name of each column that it reads

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def features(self) -> Sequence[Feature]:
        return [self.feature]

    @property
    def output_names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def answer_names(self) -> list[str]:
        """What `select` calls the outputs."""
        return [f"answer_{i}" for i in range(len(self.lookup.expressions))]

    def expected(self, rows: pa.Table) -> list[Array]:
        return python_answers(self.feature, self.outputs, rows)

    def select(self, first: Sequence[str], source: str) -> str:
        """A query for some columns and then the outputs, in SQL that the engine reads."""
        answers = map("{} AS {}".format, self.runnable.expressions, self.answer_names)
        return query([*first, *answers], source, self.runnable.joins)

    @cached_property
    def runnable(self) -> Lookup:
        """The lookup in SQL that the engine reads."""
        if self.dialect.name == self.engine.dialect.name:
            return self.lookup
        tree = parse(query(self.lookup.expressions, SOURCE, self.lookup.joins), self.dialect)
        items = [to_duckdb(item, self.dialect) for item in tree.expressions]
        joins = [to_duckdb(join, self.dialect) for join in tree.args.get("joins") or ()]
        return Lookup(items, tuple(joins))


@dataclass(frozen=True)
class FeatureForms:
    """One feature's SQL: every form for the probes, and one for the rows."""

    name: str
    on_probes: Sequence[FeatureForm]
    on_rows: FeatureForm
    constants: Sequence[Any] = ()  # more values to probe around
    # More outputs with the same conditions, for the probes of the feature's own type alone.
    on_own_type: Sequence[FeatureForm] = ()


@dataclass(frozen=True)
class CardForm:
    """One form of the SQL for some totals, the engine to run it on, and Python's answers."""

    scoring: Scoring
    totals: Sequence[Total]
    sql: Totals
    dialect: Dialect
    engine: Engine
    columns: Mapping[str, str]

    @property
    def name(self) -> str:
        return CARD

    @property
    def features(self) -> Sequence[Feature]:
        return self.scoring.features

    @property
    def output_names(self) -> list[str]:
        return [total.name for total in self.totals]

    def expected(self, rows: pa.Table) -> list[Array]:
        return python_totals(self.scoring, self.totals, rows)

    def select(self, first: Sequence[str], source: str) -> str:
        if self.dialect.name == self.engine.dialect.name:
            return self._query(first, source)
        rows = f"WITH {_SIMULATED_ROWS} AS (SELECT * FROM {source})"
        answers = [f"bin2sql_answer_{i}" for i in range(len(self.totals))]
        scored = f"(\n{self._simulated}\n) AS {SOURCE}"
        return f"{rows}\nSELECT {', '.join([*first, *answers])} FROM {scored}"

    def _query(self, first: Sequence[str], source: str) -> str:
        expressions, stages = self.sql(source + self.dialect.scores.probe_fence)
        answers = [f"{sql} AS bin2sql_answer_{i}" for i, sql in enumerate(expressions)]
        return stages.query([*first, *answers])

    @cached_property
    def _simulated(self) -> str:
        sql = self._query([f"{SOURCE}.*"], f"{_SIMULATED_ROWS} AS {SOURCE}")
        return to_duckdb(parse(sql, self.dialect), self.dialect)


Form = FeatureForm | CardForm


def python_answers(feature: Feature, outputs: Sequence[Output], rows: pa.Table) -> list[Array]:
    """Each output's value for each row of the columns that the feature reads."""
    ids = FrameSource(rows).ids(feature)
    return [answers_for(output, ids) for output in outputs]


def answers_for(output: Output, ids: Array) -> Array:
    """An output's value for each id, with None, and not NaN, for NULL."""
    return per_id(output.by_id, ids, object) if output.may_be_null else output_values(output, ids)


def totals_alone(scoring: Scoring) -> Plan:
    """A plan that gives a scorecard's totals, and no column of any one feature."""
    return Plan(tuple(Step(feature, []) for feature in scoring.features), scoring)


def written_out(expressions: Sequence[str], dialect: Dialect) -> Totals:
    """Totals that read nothing but the user's columns."""
    return lambda source: (expressions, Stages(dialect, source))


def python_totals(scoring: Scoring, totals: Sequence[Total], rows: pa.Table) -> list[Array]:
    """Each total for each row of the card's columns, or of `every_score`."""
    if rows.column_names == [GIVEN_SCORE]:
        scores = rows[GIVEN_SCORE].to_numpy()
        return [decoded(of_scores(scoring.card, total.kind, scores)) for total in totals]
    source = FrameSource(rows)
    columns = total_columns(scoring, {f.name: source.ids(f) for f in scoring.features})
    return [decoded(columns[total.name]) for total in totals]


def every_score(scoring: Scoring) -> pa.Table:
    """One row for each score that the card can give."""
    scores = np.arange(scoring.card.lowest, scoring.card.highest + 1, dtype=np.int32)
    return pa.table({GIVEN_SCORE: scores})


def of_the_score(totals: Sequence[Total]) -> list[Total]:
    """The totals that follow from the score alone."""
    return [total for total in totals if total.kind in (PROBABILITY, BAND)]


def on_given_scores(form: CardForm) -> CardForm | None:
    """The form's probability and band for the rows of `every_score`, if it has either."""
    totals, dialect = of_the_score(form.totals), form.dialect
    if not totals:
        return None
    score = reported_column(GIVEN_SCORE, dialect)
    sql = [of_score(form.scoring.card, total.kind, score, dialect) for total in totals]
    columns = {GIVEN_SCORE: GIVEN_SCORE}
    return replace(form, totals=totals, sql=written_out(sql, dialect), columns=columns)
