"""One query that carries its own probes and Python's answers, and returns where SQL differs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bin2sql.parity.compare import row_at
from bin2sql.parity.forms import (
    GIVEN_SCORE,
    Totals,
    every_score,
    of_the_score,
    python_answers,
    python_totals,
    totals_alone,
    written_out,
)
from bin2sql.parity.probes.features import ProbeRows, probe_rows
from bin2sql.parity.probes.relation import ProbeRelation
from bin2sql.parity.probes.scorecard import CARD_STORAGE, card_probes
from bin2sql.parity.results import CARD, shown
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import Output
from bin2sql.spec.plan import Plan
from bin2sql.spec.score_columns import REASONS, Scoring, Total, TotalKind
from bin2sql.spec.transform import Array
from bin2sql.sql import literals
from bin2sql.sql.constant_rows import within_limit
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Binner
from bin2sql.sql.layout import case, indent
from bin2sql.sql.names import SOURCE, quote
from bin2sql.sql.scorecard import of_score, scored_columns
from bin2sql.sql.stages import Stages
from bin2sql.templating import render
from bin2sql.wording import flag

CATEGORIES = 100  # about how many of a feature's categories are probed
_CARD_ROWS, _SCORES = 300, 2_000  # the most probes of a card's columns, and of its scores
_UNIONS = 200  # SQLite allows 500 in one SELECT


def parity_query(plan: Plan, dialect: Dialect, bins: Binner) -> str:
    """`feature, stored_as, probe, output_column, expected, actual`, all text, for each mismatch."""
    parts = [
        _feature_mismatches(feature, outputs, batch, dialect, bins)
        for feature, outputs in plan
        if outputs
        for batch in probe_rows(feature, dialect, most=CATEGORIES)
    ]
    if scoring := plan.scoring:
        alone, card = totals_alone(scoring), scoring.card
        staged = partial(scored_columns, alone, dialect, bins=bins)
        parts.append(card_mismatches(scoring, dialect, staged))
        parts += score_mismatches(scoring, dialect, partial(of_score, card, dialect=dialect))
    return union_of(parts, dialect)


def union_of(parts: Sequence[str], dialect: Dialect) -> str:
    """Parts of a parity query as one statement."""
    while len(parts) > _UNIONS:
        runs = [parts[start : start + _UNIONS] for start in range(0, len(parts), _UNIONS)]
        parts = [f"SELECT * FROM (\n{indent(_union(run))}\n) AS part" for run in runs]
    return within_limit(_union(parts) + "\n", dialect, f"Pick fewer features with {flag('-f')}.")


def _union(parts: Sequence[str]) -> str:
    return "\n\nUNION ALL\n\n".join(parts)


def _feature_mismatches(
    feature: Feature, outputs: Sequence[Output], batch: ProbeRows, dialect: Dialect, bins: Binner
) -> str:
    """The part for one feature, on its probes of one stored type."""
    rows, names = batch.rows, probe_names(feature, batch.rows, dialect)
    inputs = part_values(feature, dialect, lambda name: f"{SOURCE}.{names[name]}")
    lookup = bins(feature, outputs, inputs)
    expected = [
        _Expected(output.name, output.kind.sql_type, answers, output.may_be_null)
        for output, answers in zip(outputs, python_answers(feature, outputs, rows), strict=True)
    ]
    part = _Part(
        feature.name,
        batch.storage,
        rows.rename_columns(list(names.values())),
        probe_labels(rows),
        expected,
        prefix="" if isinstance(feature.input, str) else "bin2sql_",
    )
    return part.sql(
        lambda source: (lookup.expressions, Stages(dialect, source, [*lookup.joins])), dialect
    )


def probe_names(feature: Feature, probes: pa.Table, dialect: Dialect) -> dict[str, str]:
    """What SQL calls each column of a feature's probes.

    An expression or a cross keeps its columns' names, so that dbt's macros find them.
    """
    if isinstance(feature.input, str):
        return dict.fromkeys(probes.column_names, "x")
    return {name: quote(name, dialect) for name in probes.column_names}


def probe_labels(probes: pa.Table) -> list[str]:
    """Each probe as the text by which a mismatch shows it."""
    return [shown(row_at(probes, place)) for place in range(len(probes))]


def card_mismatches(scoring: Scoring, dialect: Dialect, totals: Totals) -> str:
    """The part for a card's totals, on probes of its columns."""
    purposes, rows = card_probes(scoring, dialect)
    kept = _kept_rows(len(rows), _CARD_ROWS, dialect)
    rows, purposes = rows.take(kept), [purposes[place] for place in kept]
    expected = _expected_totals(scoring, scoring.totals, rows)
    rows = rows.rename_columns([quote(name, dialect) for name in rows.column_names])

    def once(source: str) -> tuple[Sequence[str], Stages]:
        expressions, stages = totals(source + dialect.scores.probe_fence)
        return stages.add({f"actual_{i}": sql for i, sql in enumerate(expressions, 1)}), stages

    return _Part(CARD, CARD_STORAGE, rows, purposes, expected).sql(once, dialect)


def score_mismatches(
    scoring: Scoring, dialect: Dialect, sql: Callable[[TotalKind, str], str]
) -> list[str]:
    """The part, if any, for what follows from each score. `sql` gives that from a score's SQL."""
    if not (totals := of_the_score(scoring.totals)):
        return []
    rows = every_score(scoring)
    rows = rows.take(_kept_rows(len(rows), _SCORES, dialect))
    labels = list(map(str, rows[GIVEN_SCORE].to_pylist()))
    part = _Part(CARD, "int", rows, labels, _expected_totals(scoring, totals, rows))
    expressions = [sql(total.kind, f"{SOURCE}.{GIVEN_SCORE}") for total in totals]
    return [part.sql(written_out(expressions, dialect), dialect)]


def _kept_rows(count: int, most: int, dialect: Dialect) -> list[int]:
    """The places of all rows, or if there are too many, of the first ones and some of the rest."""
    most = min(most, dialect.limits.inline_rows)
    if count <= most:
        return list(range(count))
    return [*range(most // 10), *np.linspace(most // 10, count - 1, most * 9 // 10, dtype=int)]


class _Expected(NamedTuple):
    name: str
    sql_type: str
    values: Array
    may_be_null: bool = False


def _expected_totals(scoring: Scoring, totals: Sequence[Total], rows: pa.Table) -> list[_Expected]:
    pairs = zip(totals, python_totals(scoring, totals, rows), strict=True)
    return [_Expected(t.name, t.kind.sql_type, values, t.kind is REASONS) for t, values in pairs]


@dataclass(frozen=True)
class _Part:
    """Some probes, whose columns are named as in SQL, and Python's answers for them."""

    owner: str
    storage: str
    rows: pa.Table
    labels: Sequence[str]
    outputs: Sequence[_Expected]
    prefix: str = "bin2sql_"  # keeps the columns of labels and answers apart from the probes'

    def sql(self, actual: Totals, dialect: Dialect) -> str:
        """A query for the probes on which the `actual` SQL gives other answers."""
        text, places = dialect.types["text"], range(1, len(self.outputs) + 1)
        expressions, stages = actual(self._source(dialect))
        carried = ["probe", *(f"expected_{place}" for place in places)]
        items = [f"{SOURCE}.{self.prefix}{name} AS {name}" for name in carried]
        items += [f"{sql} AS actual_{i}" for i, sql in zip(places, expressions, strict=True)]
        differs = [
            sql_differs(i, output.sql_type, dialect, output.may_be_null)
            for i, output in zip(places, self.outputs, strict=True)
        ]

        def first_wrong(values: Sequence[str]) -> str:
            values = [dialect.cast(value, text) for value in values]
            branches = [f"WHEN {test} THEN {v}" for test, v in zip(differs, values, strict=True)]
            return indent(case(branches)).lstrip() if len(values) > 1 else values[0]

        return render(
            "sql/parity.sql.jinja",
            feature=dialect.cast(literals.text(self.owner, dialect), text),
            storage=dialect.cast(f"'{self.storage}'", text),
            probe=dialect.cast("answers.probe", text),
            output=first_wrong([literals.text(output.name, dialect) for output in self.outputs]),
            expected=first_wrong([f"expected_{place}" for place in places]),
            actual=first_wrong([f"actual_{place}" for place in places]),
            answers=indent(stages.query(items)),
            differs=differs,
        ).rstrip()

    def _source(self, dialect: Dialect) -> str:
        relation = ProbeRelation(dialect)
        relation.add_labels(f"{self.prefix}probe", self.labels)
        relation.add_probes(self.rows)
        for place, output in enumerate(self.outputs, 1):
            name = f"{self.prefix}expected_{place}"
            relation.add_answers(name, output.sql_type, output.values.tolist())
        return relation.sql()


def sql_differs(suffix: object, sql_type: str, dialect: Dialect, may_be_null: bool = False) -> str:
    """A condition that the columns actual_`suffix` and expected_`suffix` are not just the same."""
    actual, expected = f"actual_{suffix}", f"expected_{suffix}"
    exact = dialect.text.exact if sql_type == "text" else "{0}"
    unequal = f"{exact.format(actual)} <> {exact.format(expected)}"
    if may_be_null:
        one_null = f"{actual} IS NULL AND {expected} IS NOT NULL"
        return f"{one_null} OR {actual} IS NOT NULL AND ({expected} IS NULL OR {unequal})"
    return f"{actual} IS NULL OR {unequal}"
