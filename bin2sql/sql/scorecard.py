"""SQL for all the columns of a plan that has a scorecard's totals."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import POINTS
from bin2sql.spec.plan import Plan
from bin2sql.spec.score_columns import (
    BAND,
    HALF,
    MAX_LOG_ODDS,
    MILLION,
    PROBABILITY,
    REASON_COUNT,
    REASONS,
    SCORE,
    Reason,
    Scoring,
    Shortfall,
    TotalKind,
    band_cuts,
)
from bin2sql.spec.scorecard import Scorecard
from bin2sql.sql import literals
from bin2sql.sql.case import flag_case
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import Columns, Staging
from bin2sql.sql.joins import Binner
from bin2sql.sql.layout import RUN, bracketed, case, filled, indent, runs
from bin2sql.sql.names import safe_name
from bin2sql.sql.stages import Stages


def score_sql(card: Scorecard, points: Sequence[str]) -> str:
    """The base plus each feature's points."""
    return f"{card.base}\n+ {sum_sql(points)}"


def sum_sql(terms: Sequence[str]) -> str:
    """A sum, with a long one in bracketed runs, as engines limit the depth of an expression."""
    while len(terms) > RUN:
        terms = [bracketed("\n+ ".join(run)) for run in runs(terms)]
    return "\n+ ".join(terms)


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


_MARKS = ".~#^*"
_MOST_SELECTED = 20  # reasons, past which selecting from them takes more SQL than listing does


@dataclass(frozen=True)
class Points:
    """SQL for one feature's points."""

    feature: Feature
    sql: str
    # SQL for its inputs, if `sql` is a whole CASE on them, which a shorter one can stand in for
    inputs: Sequence[str] | None = None


def ranking(scoring: Scoring, dialect: Dialect) -> "ListRanking | TextRanking | SelectedRanking":
    """The way of putting a row's reasons in order that suits this card and dialect."""
    if dialect.scores.negatives:
        return ListRanking(scoring, dialect)
    is_shared = any(reason.is_shared for reason in scoring.reasons)
    if is_shared and dialect.functions.extremes and len(scoring.reasons) <= _MOST_SELECTED:
        return SelectedRanking(scoring, dialect, *dialect.functions.extremes)
    return TextRanking(scoring, dialect)


@dataclass(frozen=True)
class ListRanking:
    """A sorted list, with a number for each reason that a row has.

    That number is its points less its baseline, with its place in the card in the low bits. So it
    is negative only for a shortfall, the worst is the smallest, and ties go by place.
    """

    scoring: Scoring
    dialect: Dialect

    @property
    def _scale(self) -> int:
        return 1 << len(self.scoring.reasons).bit_length()

    def values(self, points: Sequence[Points], stages: Stages) -> dict[str, str]:
        return {"reasons": self.sql(points)}

    def sql(self, points: Sequence[Points]) -> str:
        by_name = {item.feature.name: item.sql for item in points}
        keys = []
        for place, reason in enumerate(self.scoring.reasons, 1):
            margin = _plus(_sum_of(reason, by_name), -reason.baseline)
            keys.append(f"({margin}) * {self._scale} + {place}")
        items = indent(",\n".join(keys))
        return str(self.dialect.scores.negatives).format(items=items)

    def reasons(self, values: Sequence[str]) -> list[str]:
        """Each reason, or NULL, which is what a list has past its end."""
        [ranked] = values
        texts = [literals.text(reason.code, self.dialect) for reason in self.scoring.reasons]
        listed = f"[\n{indent(filled(texts))}\n]"
        places = range(1, REASON_COUNT + 1)
        return [f"{listed}[{ranked}[{n}] & {self._scale - 1}]" for n in places]


@dataclass(frozen=True)
class _PaddedCodes:
    """A ranking that carries the codes in texts, each padded to the same width."""

    scoring: Scoring
    dialect: Dialect

    def __post_init__(self) -> None:
        gap = self.dialect.functions.text_gap
        for reason in self._codes:
            if gap and re.search(gap, reason):
                raise Bin2SqlError(
                    f"{self.dialect.name} cannot work with the text of the reason {reason!r}. "
                    "Give the feature another `reason`."
                )

    @property
    def _codes(self) -> list[str]:
        return [reason.code for reason in self.scoring.reasons]

    @cached_property
    def _padding(self) -> str:
        """A character that no reason holds."""
        used = set("".join(self._codes))
        return next(mark for mark in chain(_MARKS, map(chr, count(0x2500))) if mark not in used)

    @cached_property
    def _width(self) -> int:
        # With some padding, a reason of spaces equals '' on no engine.
        return max(map(len, self._codes)) + 1

    def _padded(self, reason: Reason) -> str:
        return literals.text(reason.code.ljust(self._width, self._padding), self.dialect)

    def _code_in(self, text: str, skipped: int) -> str:
        """SQL for the code that follows so many characters of a text, or NULL if none does."""
        dialect = self.dialect
        padded = piece(text, skipped, self._width, dialect)
        padding, empty = literals.text(self._padding, dialect), literals.text("", dialect)
        if dialect.functions.nullif:
            return f"REPLACE(NULLIF({padded}, {empty}), {padding}, {empty})"
        return f"CASE WHEN {padded} <> {empty} THEN REPLACE({padded}, {padding}, {empty}) END"


class TextRanking(_PaddedCodes):
    """One text that holds all of a row's reasons.

    The order of all the shortfalls that a card can give is known beforehand. The text has the code
    of each one that the row has, in that order.
    """

    def values(self, points: Sequence[Points], stages: Stages) -> dict[str, str]:
        by_name = {item.feature.name: item for item in points}
        sums = reason_sums(self.scoring, {name: item.sql for name, item in by_name.items()}, stages)
        empty, terms = literals.text("", self.dialect), []
        for shortfall in self.scoring.shortfalls:
            reason, text = shortfall.reason, self._padded(shortfall.reason)
            first = by_name[reason.features[0]]
            if reason.is_shared or first.inputs is None:
                terms.append(text_if(sums[reason], shortfall, text, self.dialect))
                continue
            by_id = self.scoring.card.features[first.feature.name].by_id
            results = {
                bin_id: text if bin_points == shortfall.least else empty
                for bin_id, bin_points in by_id.items()
            }
            terms.append(flag_case(first.feature, results, self.dialect, first.inputs))
        return {"reasons": concatenation(terms, "reasons", stages)}

    def reasons(self, values: Sequence[str]) -> list[str]:
        """Each reason, or NULL."""
        [ranked] = values
        return [self._code_in(ranked, place * self._width) for place in range(REASON_COUNT)]


@dataclass(frozen=True)
class SelectedRanking(_PaddedCodes):
    """A text for each reason, from which LEAST and GREATEST select the first few.

    It is for shared codes, which have too many shortfalls to list. Each text is a number and then
    the code. The numbers have the same digits and all differ, so they alone decide the order. They
    rise with a reason's points less its baseline, and then with its place in the card.
    """

    least: str  # the dialect's names for the two functions
    greatest: str

    @cached_property
    def _scale(self) -> int:
        return len(self.scoring.reasons) + 1

    @cached_property
    def _no_shortfall(self) -> int:
        """The number that all shortfalls are under, and that all other reasons are over."""
        farthest = max(
            abs(total - reason.baseline)
            for reason in self.scoring.reasons
            for total in self.scoring.sums_of(reason)
        )
        digits = len(str((farthest + 1) * self._scale))
        return int("5" + "0" * digits)

    def values(self, points: Sequence[Points], stages: Stages) -> dict[str, str]:
        by_name = {item.feature.name: item.sql for item in points}
        dialect, keys = self.dialect, {}
        for place, reason in enumerate(self.scoring.reasons, 1):
            start = self._no_shortfall - reason.baseline * self._scale + place
            number = _plus(f"{bracketed(_sum_of(reason, by_name))} * {self._scale}", start)
            parts = [dialect.cast(number, dialect.types["text"]), self._padded(reason)]
            keys[f"key_{place}"] = _concatenated(parts, dialect)
        return keys

    def reasons(self, values: Sequence[str]) -> list[str]:
        """Each reason, or NULL."""
        number = str(self._no_shortfall)
        no_code = literals.text(number, self.dialect)
        selected = [
            _extreme(self.least, [self._nth(values, rank), no_code])
            if rank <= len(values)
            else no_code
            for rank in range(1, REASON_COUNT + 1)
        ]
        return [self._code_in(text, len(number)) for text in selected]

    def _nth(self, keys: Sequence[str], rank: int) -> str:
        """SQL for the key of this rank, from 1 for the least.

        The first so many keys are some from each half, and the last of them is the greater of the
        two halves' last. The right split is the one for which that is least.
        """
        if rank == 1:
            return _extreme(self.least, keys)
        if rank == len(keys):
            return _extreme(self.greatest, keys)
        left, right = keys[: len(keys) // 2], keys[len(keys) // 2 :]
        lasts = []
        for from_left in range(max(0, rank - len(right)), min(rank, len(left)) + 1):
            halves = (left, from_left), (right, rank - from_left)
            lasts.append(_extreme(self.greatest, [self._nth(half, n) for half, n in halves if n]))
        return _extreme(self.least, lasts)


def _extreme(function: str, keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else function + bracketed(",\n".join(keys))


def _sum_of(reason: Reason, points: Mapping[str, str]) -> str:
    return sum_sql([points[name] for name in reason.features])


def _plus(sql: str, number: int) -> str:
    return f"{sql} + {number}" if number > 0 else f"{sql} - {-number}"


def reason_sums(scoring: Scoring, points: Mapping[str, str], stages: Stages) -> dict[Reason, str]:
    """SQL for each reason's points, from that for each feature's. Sums of several are staged."""
    shared = [reason for reason in scoring.reasons if reason.is_shared]
    sums = {f"shared_{n}": bracketed(_sum_of(reason, points)) for n, reason in enumerate(shared, 1)}
    staged = dict(zip(shared, stages.add(sums), strict=True))
    return {reason: staged.get(reason, points[reason.features[0]]) for reason in scoring.reasons}


def text_if(points: str, shortfall: Shortfall, text: str, dialect: Dialect) -> str:
    """SQL for the text where a reason's points have this shortfall, and for '' elsewhere."""
    _, least, most = shortfall
    test = f"= {least}" if least == most else f"BETWEEN {least} AND {most}"
    when = f"WHEN {points} {test} THEN {text}"
    whens = f"{when} {when}" if dialect.two_whens else when
    return f"CASE {whens} ELSE {literals.text('', dialect)} END"


def piece(text: str, skipped: int, width: int, dialect: Dialect) -> str:
    """SQL for the part of a text that follows so many characters. Past the end, it gives ''."""
    return dialect.functions.substring.format(
        text, start=skipped + 1, skipped=skipped, length=width
    )


def concatenation(texts: Sequence[str], name: str, stages: Stages) -> str:
    """SQL for texts, none of them NULL, as one. Parts may be staged under the name."""
    dialect = stages.dialect
    while len(texts) > 1:
        texts = [_concatenated(run, dialect) for run in runs(texts)]
        if len(texts) > 1 and dialect.scores.most_branches:
            texts = stages.add({f"{name}_{n}": text for n, text in enumerate(texts, 1)})
    return texts[0] if texts else literals.text("", dialect)


def _concatenated(texts: Sequence[str], dialect: Dialect) -> str:
    if len(texts) == 1:
        return texts[0]
    if dialect.text.has_concat:
        return "CONCAT" + bracketed(",\n".join(texts))
    return bracketed("\n|| ".join(texts))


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
        unwanted = [output for output in feature.outputs(POINTS.name) if output not in wanted]
        needed = [*wanted, *unwanted]
        lookup = bins(feature, needed, values)
        joins += lookup.joins
        for output, sql in zip(needed, lookup.expressions, strict=True):
            if output.kind is POINTS:
                points[feature.name] = Points(feature, sql, None if lookup.joins else values)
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
    new_points = {name: Points(item.feature, staged[names[name]]) for name, item in points.items()}
    return new_outputs, new_points
