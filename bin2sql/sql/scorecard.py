"""SQL for all the columns of a plan that has a scorecard's totals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bin2sql.spec.outputs import POINTS
from bin2sql.spec.plan import Plan
from bin2sql.spec.score_columns import (
    BAND,
    HALF,
    MAX_LOG_ODDS,
    MILLION,
    PROBABILITY,
    REASONS,
    SCORE,
    Scoring,
    TotalKind,
    band_cuts,
)
from bin2sql.spec.scorecard import Scorecard
from bin2sql.sql import literals
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import Columns, Staging
from bin2sql.sql.joins import Binner
from bin2sql.sql.layout import RUN, bracketed, case, indent, sum_sql
from bin2sql.sql.names import safe_name
from bin2sql.sql.reasons import Points, ranking
from bin2sql.sql.stages import Stages


def score_sql(card: Scorecard, points: Sequence[str]) -> str:
    """The base plus each feature's points."""
    return f"{card.base}\n+ {sum_sql(points)}"


def of_score(card: Scorecard, kind: TotalKind, score: str, dialect: Dialect) -> str:
    """A value that follows from the score alone, which is a name or a sum."""
    if kind is PROBABILITY:
        return _probability(card, _operand(score), dialect)
    return _band(card, _operand(score), dialect) if kind is BAND else score


def _probability(card: Scorecard, score: str, dialect: Dialect) -> str:
    def double(value: float) -> str:
        return literals.double(value, dialect)

    scaling, million = card.require_scaling(), double(MILLION)
    signed_pdo = -scaling.pdo if card.reverse else scaling.pdo
    doublings = f"({score} - {double(scaling.points)}) / {double(signed_pdo)}"
    odds = f"{double(scaling.odds)} * POWER({double(2)}, {doublings})"
    # Not ROUND, as engines break ties in different ways.
    rounded = f"FLOOR(\n{indent(f'{million} / (1 + {odds})')}\n  + {double(HALF)}\n) / {million}"
    # Far from even odds the answer is 0 or 1, and on some engines an overflow is an error.
    reach = MAX_LOG_ODDS * abs(scaling.factor)
    low, high = math.floor(scaling.offset - reach), math.ceil(scaling.offset + reach)
    if low < card.lowest and card.highest < high:
        return rounded
    at_low, at_high = (0, 1) if card.reverse else (1, 0)
    return case(
        [
            f"WHEN {score} <= {min(low, card.highest)} THEN {double(at_low)}",
            f"WHEN {score} >= {max(high, card.lowest)} THEN {double(at_high)}",
            f"ELSE {rounded}",
        ]
    )


def _band(card: Scorecard, score: str, dialect: Dialect) -> str:
    assert card.bands is not None
    *lower, top = (literals.text(item.label, dialect) for item in card.bands.bins if item.id >= 0)
    branches = [
        (f"{score} < {literals.bigint(cut, dialect)}", label)
        for cut, label in zip(band_cuts(card), lower, strict=True)
    ]
    if not branches:
        return top
    if dialect.two_whens and len(branches) == 1:
        branches *= 2
    return case([*(f"WHEN {test} THEN {label}" for test, label in branches), f"ELSE {top}"])


def _operand(sql: str) -> str:
    return bracketed(sql) if "\n" in sql else sql


def scored_columns(
    plan: Plan,
    dialect: Dialect,
    source: str,
    bins: Binner,
    columns: Columns | None = None,
    staged: bool = True,
) -> tuple[list[str], Stages]:
    """SQL for each of `plan.names`, and what must follow FROM in place of `source`.

    Unless `staged`, that is only `source` and the joins that `bins` makes.
    """
    scoring = plan.scoring
    assert scoring is not None
    inputs = Staging(dialect, enabled=staged and dialect.star_except is not None, columns=columns)
    outputs: list[_Output] = []
    points: dict[str, Points] = {}
    joins: list[str] = []
    for feature, wanted in plan:
        values = inputs.values(feature)
        # The totals need each feature's points, even where those are not wanted as a column.
        # So do the reasons need the id of a feature whose bins have several codes.
        needs_id = (
            REASONS in scoring.kinds and feature.points and scoring.has_several_codes(feature.name)
        )
        for_totals = feature.outputs([POINTS.name, "id"] if needs_id else POINTS.name)
        needed = [*wanted, *(output for output in for_totals if output not in wanted)]
        lookup = bins(feature, needed, values)
        joins += lookup.joins
        for output, sql in zip(needed, lookup.expressions, strict=True):
            if output.kind is POINTS:
                bin_id = lookup.expressions[needed.index(for_totals[-1])] if needs_id else None
                points[feature.name] = Points(
                    feature, sql, None if lookup.joins else values, bin_id
                )
            if output in wanted:
                points_of = feature.name if output.kind is POINTS else None
                outputs.append(_Output(sql, points_of, joined=bool(lookup.joins)))

    stages = Stages(dialect, inputs.relation(source), joins, [*inputs.names.values()], staged)
    used_again = REASONS in scoring.kinds or any(output.points_of for output in outputs)
    inner_joins = bool(joins) and stages.nests and scoring.kinds != (SCORE,)
    too_long = dialect.scores.most_branches is not None or len(points) > RUN
    if stages.enabled and (used_again or inner_joins or too_long):
        outputs, points = _staged_points(outputs, points, stages)
    totals = _totals(scoring, list(points.values()), stages)
    return [*(output.sql for output in outputs), *totals], stages


def _totals(scoring: Scoring, points: Sequence[Points], stages: Stages) -> list[str]:
    """SQL for each wanted total. What several of them read is staged."""
    card, dialect, shared = scoring.card, stages.dialect, {}
    score = score_sql(card, [item.sql for item in points])
    if set(scoring.kinds) - {SCORE, REASONS}:
        shared["score"] = score
    ranked = ranking(scoring, dialect).values(points, stages) if REASONS in scoring.kinds else {}
    shared |= ranked
    staged = {"score": score} | dict(zip(shared, stages.add(shared), strict=True))
    columns = []
    for kind in scoring.kinds:
        if kind is REASONS:
            columns += ranking(scoring, dialect).reasons([staged[name] for name in ranked])
        else:
            columns.append(of_score(card, kind, staged["score"], dialect))
    return columns


@dataclass(frozen=True)
class _Output:
    """SQL for one of a feature's own columns."""

    sql: str
    points_of: str | None  # the feature's name, if these are its points
    joined: bool


def _staged_points(
    outputs: Sequence[_Output], points: Mapping[str, Points], stages: Stages
) -> tuple[list[_Output], dict[str, Points]]:
    """The outputs and the points, rewritten so that each feature's points are worked out once."""
    names = {name: f"points{place}_{safe_name(name)[:24]}" for place, name in enumerate(points, 1)}
    values = {names[name]: item.sql for name, item in points.items()}
    values |= {f"id_of_{names[name]}": item.bin_id for name, item in points.items() if item.bin_id}
    named_outputs = [
        (names[output.points_of] if output.points_of else f"output_{place}", output)
        for place, output in enumerate(outputs, 1)
    ]
    if stages.nests:  # the joins stay in the inner SELECT, and so must what reads them
        values |= {name: output.sql for name, output in named_outputs if output.joined}
    staged = dict(zip(values, stages.add(values), strict=True))
    new_outputs = [
        _Output(staged.get(name, output.sql), None, joined=False) for name, output in named_outputs
    ]
    new_points = {
        name: Points(item.feature, staged[names[name]], bin_id=staged.get(f"id_of_{names[name]}"))
        for name, item in points.items()
    }
    return new_outputs, new_points
