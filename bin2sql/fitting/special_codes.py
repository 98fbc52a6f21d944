"""Finding the values of a column that are codes, such as -9 or 99999, and not amounts."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.smooth import SmoothBinner
from bin2sql.fitting.samples import is_grouped
from bin2sql.fitting.settings.choices import Recipe
from bin2sql.spec.transform import Array, as_values
from bin2sql.spec.values import NUMERIC, ORDERED, Value, spell

_NINES = re.compile(r"-?9+\d?(\.9+)?")  # such as 99, -998 or 999.9
_MOST_AT_AN_END = 6
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.001  # of the commonest code
# Codes lie beyond the other values by this many times those values' range, and those are this many.
_GAP_FOR_NINES, _OTHERS_FOR_NINES = 0.5, 3
_GAP, _OTHERS = 3, 8
_MANY_VALUES = 100


def likely_codes(counts: Counts) -> list[Value]:
    """The values at the two ends of a column's range that stand apart from the rest, ascending."""
    if counts.type not in ORDERED:
        return []
    if counts.type == "number" and np.isinf([counts.values[:1], counts.highs[-1:]]).any():
        counts = counts.take(np.isfinite(counts.values) & np.isfinite(counts.highs))
    ends = _Ends(counts)
    # One end's codes would stretch the range by which the other's are judged, so both are tried.
    for low in reversed(ends.possible(slice(None))):
        for high in reversed(ends.possible(slice(None, None, -1))):
            if (low or high) and ends.stand_apart(low, high):
                cells = np.r_[:low, len(counts) - high : len(counts)]
                return as_values(counts.type, counts.values[cells])
    return []


def with_codes_apart(recipe: Recipe, method: Method, counts: Counts) -> tuple[Method, list[str]]:
    """`smooth` with a special bin for each likely code, and a remark on those.

    A feature whose `special` was given, or is kept from its last fit, is left as the user has it.
    """
    was_given = "special" in {*recipe.asked_keys, *recipe.general.settings}
    was_fitted = recipe.last is not None and recipe.last.fit is not None
    if not isinstance(method, SmoothBinner) or method.special or was_given or was_fitted:
        return method, []
    if is_grouped(method, counts) or not (codes := likely_codes(counts)):
        return method, []
    remark = f"{_listed(codes)} stands apart as a code would, and has its own bin"
    if len(codes) > 1:
        remark = f"{_listed(codes)} stand apart as codes would, and each has its own bin"
    method = replace(method, special=[[code] for code in codes])
    return method, [f"{remark}; to undo that, set special=[]"]


def advice_on(codes: Sequence[Value]) -> str:
    """What to tell the user of likely codes that share a bin with other values."""
    sets = ", ".join(f"[{_listed([code])}]" for code in codes)
    look = "looks like a code, not an amount" if len(codes) == 1 else "look like codes, not amounts"
    return f"{_listed(codes)} {look}; if so, set special=[{sets}]"


def _listed(codes: Sequence[Value]) -> str:
    return ", ".join(f"{code:.15g}" if isinstance(code, float) else spell(code) for code in codes)


class _Ends:
    """Judges the first and the last few cells of a column."""

    def __init__(self, counts: Counts) -> None:
        self._is_numeric = counts.type in NUMERIC
        self._lows, self._highs = counts.values, counts.highs
        self._rows = counts.tally.rows.sum(axis=0)
        self._enough_rows = max(_FEWEST_ROWS, _LEAST_SHARE * self._rows.sum())

    def possible(self, inward: slice) -> list[int]:
        """How many cells at one end could be codes. Each is one value, and is common enough.

        A customary code, such as -7, may be rare if it is beside one that is common.
        """
        sizes, has_common = [0], False
        ends = (array[inward][:_MOST_AT_AN_END] for array in (self._lows, self._highs, self._rows))
        for size, (low, high, rows) in enumerate(zip(*ends, strict=True), 1):
            is_common = rows >= self._enough_rows
            if low != high or not (is_common or self._is_customary(low)):
                break
            if has_common := has_common or is_common:
                sizes.append(size)
        return sizes

    def stand_apart(self, low: int, high: int) -> bool:
        """Whether the first `low` cells and the last `high` are codes."""
        end = len(self._rows) - high
        if end - low < _OTHERS_FOR_NINES:
            return False
        least, greatest = _number(self._lows[low]), _number(self._highs[end - 1])

        def is_far(codes: Array, gap: float) -> bool:
            if end - low >= _OTHERS and gap > _GAP * (greatest - least):
                return True
            return gap > _GAP_FOR_NINES * (greatest - least) and all(map(self._is_customary, codes))

        if high and not is_far(self._lows[end:], _number(self._lows[end]) - greatest):
            return False
        return (
            not low
            or is_far(self._lows[:low], least - _number(self._lows[low - 1]))
            or self._are_negative_codes(low, end)
        )

    def _are_negative_codes(self, low: int, end: int) -> bool:
        """Whether the first `low` values are customary codes, and the only negative values."""
        codes = self._lows[:low]
        if not (all(map(self._is_customary, codes)) and codes[-1] < 0 <= self._lows[low]):
            return False
        if codes[-1] < -1:
            return True
        # Whole numbers may run on below 0 by nature, and then thin out there.
        runs_on = low > 1 and codes[-2] == -2
        if end - low > _MANY_VALUES:
            return True
        return end - low >= _OTHERS and not runs_on and bool(self._rows[low - 1] > self._rows[low])

    def _is_customary(self, value: np.generic) -> bool:
        if not self._is_numeric:
            return False
        number = _number(value)
        is_small_negative = number in range(-9, 0)
        return is_small_negative or (abs(number) > 90 and bool(_NINES.fullmatch(f"{number:.15g}")))


def _number(value: np.generic) -> float:
    """A number, or a time in microseconds."""
    return float(value.astype(np.float64))
