"""Trying a scorecard's totals on rows that stay in an engine.

Each feature's ids are proved on their own. Here the engine also works the score and the reasons out
from those ids, in a plainer way, and only counts by score and the disagreements leave it.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from bin2sql.engines.storage import to_array
from bin2sql.parity.compare import Answers, compare, record
from bin2sql.parity.forms import GIVEN_SCORE, CardForm, python_totals
from bin2sql.parity.results import CARD, CheckResult
from bin2sql.spec.score_columns import REASONS, Reason, Scoring
from bin2sql.sql import literals
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Binner
from bin2sql.sql.layout import case, group_by, query
from bin2sql.sql.names import SOURCE, reported_column
from bin2sql.sql.reasons import Points, concatenation, piece, reason_sums, text_if
from bin2sql.sql.scorecard import score_sql
from bin2sql.sql.stages import Stages

# Columns that stand beside the user's. `CardForm.select` names the answers.
_SCORE, _CODE, _ANSWER = "bin2sql_plain_score", "bin2sql_code_{}", "bin2sql_answer_{}"


def try_card_rows(form: CardForm, source: str, bins: Binner, result: CheckResult) -> None:
    """Run the totals on every row of `source`. `bins` gives ids in the engine's own dialect."""
    scoring, dialect = form.scoring, form.engine.dialect
    reasons = [i for i, total in enumerate(form.totals) if total.kind is REASONS]
    plain = [_SCORE, *map(_CODE.format, reasons)]
    keys = [*plain, *map(_ANSWER.format, range(len(form.totals)))]
    # The form goes outermost, as its SQL is the deepest and SQLite's parser has a short stack.
    rows = f"(\n{_plain_answers(form, source, bins)}\n) AS {SOURCE}"
    answers = form.select([f"{SOURCE}.{key} AS {key}" for key in plain], rows)
    # No engine copies a value's SQL across a GROUP BY, as it might into each test below.
    groups = group_by(answers, keys)

    items = {key: key for key in keys}
    for i in reasons:  # both are NULL where they agree
        answer, code = _ANSWER.format(i), _CODE.format(i)
        text = f"COALESCE({answer}, {literals.text('', dialect)})"
        sides = (text, _reason_of(code, scoring, dialect))
        differs = " <> ".join(map(dialect.text.exact.format, sides))
        items[answer] = f"CASE WHEN {differs} THEN {text} END"
        items[code] = f"CASE WHEN {differs} THEN {code} END"
    named = [f"{sql} AS judged_{key}" for key, sql in items.items()]
    verdicts = query([*named, "n AS group_rows"], f"(\n{groups}\n) AS counted")
    summary = group_by(verdicts, [f"judged_{key}" for key in keys], ["SUM(group_rows) AS all_rows"])
    *columns, _groups = form.engine.cells(summary)
    cells = zip([*keys, "n"], columns, strict=True)
    _judge(form, {key: to_array(CARD, column) for key, column in cells}, result)


def _plain_answers(form: CardForm, source: str, bins: Binner) -> str:
    """Each row's inputs, the score that its ids give, and the number of each of its reasons."""
    scoring, dialect = form.scoring, form.engine.dialect

    def column(name: str) -> str:
        return reported_column(form.columns[name], dialect)

    lookups = [bins(f, f.outputs(), part_values(f, dialect, column)) for f in scoring.features]
    joins = [join for lookup in lookups for join in lookup.joins]
    stages = Stages(dialect, source, joins, may_show=True)
    staged = stages.add({f"id_{i}": lookup.expressions[0] for i, lookup in enumerate(lookups)})
    ids = dict(zip((feature.name for feature in scoring.features), staged, strict=True))

    points = {}
    for place, (name, bin_id) in enumerate(ids.items()):
        by_id = scoring.card.features[name].by_id
        whens = " ".join(f"WHEN {key} THEN {amount}" for key, amount in by_id.items())
        points[f"worth_{place}"] = f"CASE {bin_id} {whens} END"
    by_name = dict(zip(ids, stages.add(points), strict=True))
    items = list(dict.fromkeys(map(column, form.columns)))
    items.append(f"{score_sql(scoring.card, list(by_name.values()))} AS {_SCORE}")
    if any(total.kind is REASONS for total in form.totals):
        of_features = [
            Points(
                f,
                by_name[f.name],
                bin_id=ids[f.name] if scoring.has_several_codes(f.name) else None,
            )
            for f in scoring.features
        ]
        codes, sums = _codes(scoring), reason_sums(scoring, of_features, stages)
        terms = [
            text_if(sums[item.reason], item, literals.text(codes[item.reason], dialect), dialect)
            for item in scoring.shortfalls
        ]
        [ranked] = stages.add({"codes": concatenation(terms, "codes", stages)})
        width = max(map(len, codes.values()))
        items += [
            f"{piece(ranked, total.place * width, width, dialect)} AS {_CODE.format(i)}"
            for i, total in enumerate(form.totals)
            if total.kind is REASONS
        ]
    return stages.query(items)


def _codes(scoring: Scoring) -> dict[Reason, str]:
    """A number for each reason, all of one width."""
    width = len(str(len(scoring.reasons)))
    return {reason: f"{place:0{width}}" for place, reason in enumerate(scoring.reasons)}


def _reason_of(code: str, scoring: Scoring, dialect: Dialect) -> str:
    texts = {number: reason.code for reason, number in _codes(scoring).items()} | {"": ""}
    pairs = ([literals.text(text, dialect) for text in pair] for pair in texts.items())
    return case(f"WHEN {code} = {number} THEN {reason}" for number, reason in pairs)


def _judge(form: CardForm, summary: Mapping[str, pa.Array], result: CheckResult) -> None:
    """Hold the totals of each group of rows against those that follow from its ids."""
    scoring = form.scoring
    counts, scores = (summary[key].cast(pa.int64()).to_numpy() for key in ("n", _SCORE))
    outputs = []
    for i, total in enumerate(form.totals):
        sql = summary[_ANSWER.format(i)]
        if total.kind is REASONS:
            # Both sides are NULL where the engine saw them agree. Empty text stands for no reason.
            reasons = {number: reason.code for reason, number in _codes(scoring).items()}
            codes = summary[_CODE.format(i)].to_pylist()
            python = np.array([reasons.get(code) for code in codes], dtype=object)
            sql = pa.array([text or None for text in sql.to_pylist()])
        else:
            [python] = python_totals(scoring, [total], pa.table({GIVEN_SCORE: scores}))
        outputs.append(Answers(total.name, python, sql))
    comparison = compare(CARD, "ids", outputs, lambda place: f"a score of {scores[place]}", counts)
    record(result, CARD, comparison, counts)
