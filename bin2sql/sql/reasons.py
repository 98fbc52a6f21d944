"""SQL that puts a row's reasons in order, and gives the first few."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from statistics import mode

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import Feature
from bin2sql.spec.score_columns import REASON_COUNT, Reason, Scoring, Shortfall
from bin2sql.sql import literals
from bin2sql.sql.case import flag_case
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.layout import bracketed, filled, indent, runs, sum_sql
from bin2sql.sql.stages import Stages

_MARKS = ".~#^*"
_MOST_SELECTED = 20  # reasons, past which selecting from them takes more SQL than listing does


@dataclass(frozen=True)
class Points:
    """SQL for one feature's points."""

    feature: Feature
    sql: str
    # SQL for its inputs, if `sql` is a whole CASE on them, which a shorter one can stand in for
    inputs: Sequence[str] | None = None
    bin_id: str | None = None  # SQL for its id, which is needed if its bins have several codes


def ranking(scoring: Scoring, dialect: Dialect) -> "ListRanking | TextRanking | SelectedRanking":
    """The way of putting a row's reasons in order that suits this card and dialect."""
    if dialect.scores.negatives:
        return ListRanking(scoring, dialect)
    is_shared = any(reason.is_shared for reason in scoring.reasons)
    can_select = dialect.functions.sorted_item or len(scoring.reasons) <= _MOST_SELECTED
    if is_shared and dialect.functions.extremes and can_select:
        return SelectedRanking(scoring, dialect, *dialect.functions.extremes)
    return TextRanking(scoring, dialect)


@dataclass(frozen=True)
class ListRanking:
    """A sorted list, with a number for each reason that a row has.

    That number is how much safer its points are than its baseline, with its place in the card in
    the low bits. So it is negative only for a shortfall, the worst is the smallest, and ties go by
    place.
    """

    scoring: Scoring
    dialect: Dialect

    @property
    def _scale(self) -> int:
        return 1 << len(self.scoring.reasons).bit_length()

    def values(self, points: Sequence[Points], stages: Stages) -> dict[str, str]:
        return {"reasons": self.sql(points)}

    def sql(self, points: Sequence[Points]) -> str:
        step, keys = -self.scoring.card.risks(self._scale), []
        for place, reason in enumerate(self.scoring.reasons, 1):
            margin = _plus(_sum_of(reason, points, self.dialect), -reason.baseline)
            keys.append(f"({margin}) * {step} + {place}")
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
                    "Give the feature or its bin another `reason`."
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
        sums = reason_sums(self.scoring, points, stages)
        empty, terms = literals.text("", self.dialect), []
        for shortfall in self.scoring.shortfalls:
            reason, text = shortfall.reason, self._padded(shortfall.reason)
            first = by_name[next(iter(reason.points))]
            if reason.is_shared or first.inputs is None:
                terms.append(text_if(sums[reason], shortfall, text, self.dialect))
                continue
            results = {
                bin_id: text if bin_points == shortfall.least else empty
                for bin_id, bin_points in reason.points[first.feature.name].items()
            }
            terms.append(flag_case(first.feature, results, self.dialect, first.inputs))
        return {"reasons": concatenation(terms, "reasons", stages)}

    def reasons(self, values: Sequence[str]) -> list[str]:
        """Each reason, or NULL."""
        [ranked] = values
        return [self._code_in(ranked, place * self._width) for place in range(REASON_COUNT)]


@dataclass(frozen=True)
class SelectedRanking(_PaddedCodes):
    """A text for each reason, from which a sort, or else LEAST and GREATEST, select the first few.

    It is for shared codes, which have too many shortfalls to list. Each text is a number and then
    the code. The numbers have the same digits and all differ, so they alone decide the order. They
    rise with how much safer a reason's points are than its baseline, and then with its place.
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
            abs(total - reason.baseline) for reason in self.scoring.reasons for total in reason.sums
        )
        digits = len(str((farthest + 1) * self._scale))
        return int("5" + "0" * digits)

    def values(self, points: Sequence[Points], stages: Stages) -> dict[str, str]:
        dialect, keys = self.dialect, {}
        step = -self.scoring.card.risks(self._scale)
        for place, reason in enumerate(self.scoring.reasons, 1):
            start = self._no_shortfall - reason.baseline * step + place
            number = _plus(f"{bracketed(_sum_of(reason, points, dialect))} * {step}", start)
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

        With no sort, the first so many keys are some from each half, and the last of them is the
        greater of the two halves' last. The right split is the one for which that is least.
        """
        if rank == 1:
            return _extreme(self.least, keys)
        if rank == len(keys):
            return _extreme(self.greatest, keys)
        if sorted_item := self.dialect.functions.sorted_item:
            return sorted_item.format(bracketed(",\n".join(keys)), start=rank, skipped=rank - 1)
        left, right = keys[: len(keys) // 2], keys[len(keys) // 2 :]
        lasts = []
        for from_left in range(max(0, rank - len(right)), min(rank, len(left)) + 1):
            halves = (left, from_left), (right, rank - from_left)
            lasts.append(_extreme(self.greatest, [self._nth(half, n) for half, n in halves if n]))
        return _extreme(self.least, lasts)


def _extreme(function: str, keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else function + bracketed(",\n".join(keys))


def _sum_of(reason: Reason, points: Sequence[Points], dialect: Dialect) -> str:
    """SQL for a reason's points: the sum of what each of its features gives it."""
    terms = []
    for item in points:
        if by_id := reason.points.get(item.feature.name):
            terms.append(item.sql if item.bin_id is None else _by_id(item.bin_id, by_id, dialect))
    return sum_sql(terms)


def _by_id(bin_id: str, points: Mapping[int, int], dialect: Dialect) -> str:
    """SQL for the points of an id, of which the most common are left to the ELSE."""
    usual = mode(points.values())
    whens = [f"WHEN {key} THEN {amount}" for key, amount in points.items() if amount != usual]
    if not whens:
        return str(usual)
    if dialect.two_whens and len(whens) == 1:
        whens *= 2
    operand = bracketed(bin_id) if " " in bin_id else bin_id
    return f"CASE {operand} {' '.join(whens)} ELSE {usual} END"


def _plus(sql: str, number: int) -> str:
    return f"{sql} + {number}" if number > 0 else f"{sql} - {-number}"


def reason_sums(scoring: Scoring, points: Sequence[Points], stages: Stages) -> dict[Reason, str]:
    """SQL for each reason's points, from that for each feature's. Sums of several are staged."""
    sums = {reason: _sum_of(reason, points, stages.dialect) for reason in scoring.reasons}
    shared = [reason for reason in scoring.reasons if reason.is_shared]
    named = {f"shared_{n}": bracketed(sums[reason]) for n, reason in enumerate(shared, 1)}
    return sums | dict(zip(shared, stages.add(named), strict=True))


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
