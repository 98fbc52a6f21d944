"""Where cuts may stand under `step`, `digits` and `fixed`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.fitting.cuts import cuts_before
from bin2sql.fitting.methods.base import Found
from bin2sql.fitting.search.cells import with_first
from bin2sql.spec.rules import Closed, Intervals
from bin2sql.spec.transform import Array, bin_ids
from bin2sql.spec.values import Value, significant

_FLOAT_DIGITS = 15  # a decimal of so many digits survives as a float


@dataclass(frozen=True)
class AllowedCuts:
    """The cuts that a column may have. A method sees only the blocks of cells between them."""

    counts: Counts
    closed: Closed
    step: float | None = None
    digits: int | None = None
    fixed: Sequence[Value] = ()

    @cached_property
    def blocks(self) -> Counts:
        """The cells, joined wherever no cut may part them."""
        if not self._are_round or len(self.counts) < 2:
            return self.counts
        counts, firsts = self.counts, self._firsts
        greatest = counts.highs[np.append(firsts[1:], len(counts)) - 1]
        tally = counts.tally.runs(firsts)
        return replace(counts, values=counts.values[firsts], tally=tally, greatest=greatest)

    @property
    def fixed_starts(self) -> list[int]:
        """The blocks that begin at a fixed cut."""
        starts = self._fixed_cells
        return list((self._firsts.searchsorted(starts) if self._are_round else starts).tolist())

    def cuts(self, found: Found, only_for: Array | None = None) -> list[Value]:
        """The cuts of a method's bins, and every fixed one. `only_for` is as in `cuts_before`."""
        cells = with_first(found.starts)[1:]
        if self._are_round and len(cells):
            cells = self._firsts[cells]
        cells = np.setdiff1d(cells, self._fixed_cells) if self.fixed else cells
        if self._are_round:
            usual = cuts_before(self.counts, cells, self.closed)
            return sorted([*map(self._rounded, usual, cells), *self.fixed])
        chosen = [found.cuts[cell] for cell in cells.tolist() if cell in found.cuts]
        others = np.array([cell for cell in cells.tolist() if cell not in found.cuts], np.intp)
        return sorted(
            [*chosen, *cuts_before(self.counts, others, self.closed, only_for), *self.fixed]
        )

    @property
    def _are_round(self) -> bool:
        return bool(self.step or self.digits)

    @cached_property
    def _fixed_cells(self) -> Array:
        if not self.fixed:
            return np.array([], dtype=np.intp)
        rule = Intervals(self.counts.type, tuple(self.fixed), self.closed)
        return np.flatnonzero(np.diff(bin_ids(rule, self.counts.column))) + 1

    @cached_property
    def _gaps(self) -> tuple[Array, Array]:
        """A cut parts two cells if it is over the first array's value and at most the second's.

        Round numbers are the same on both sides of 0, so right-closed intervals are mirrored. A
        cell that is a range of values counts as its value on the closed side.
        """
        if self.closed == "left":
            return self.counts.values[:-1], self.counts.values[1:]
        return -self.counts.highs[1:], -self.counts.highs[:-1]

    @cached_property
    def _firsts(self) -> Array:
        lows, highs = self._gaps
        is_first = np.append(True, self._round_down(highs, lows) > lows)
        is_first[self._fixed_cells] = True
        return np.flatnonzero(is_first)

    def _rounded(self, usual: Value, cell: int) -> Value:
        """The round number in the gap before a cell that is nearest to the usual cut there."""
        sign = 1 if self.closed == "left" else -1
        low, high = (ends[cell - 1] for ends in self._gaps)
        aim = sign * np.array([usual], dtype=low.dtype)[0]
        below, negated_above, top = self._round_down(
            np.array([aim, -aim, high]), np.array([low, -high, low])
        )
        inside = [cut for cut in (below, -negated_above, top) if low < cut <= high]
        cut: float = (sign * min(inside, key=lambda cut: abs(cut - aim))).item()
        return cut if isinstance(cut, int) else significant(cut, _FLOAT_DIGITS)

    def _round_down(self, values: Array, lows: Array) -> Array:
        """The greatest round number at or under each value, unless it is at or under its low."""
        values, unsettled = values.copy(), np.arange(len(values))
        while len(unsettled):
            before = after = values[unsettled]
            if self.step:
                after = _down_to_step(after, Fraction(str(self.step)))
            if self.digits:
                after = _down_to_digits(after, self.digits)
            values[unsettled] = after
            if not (self.step and self.digits):
                break
            # With both keys, meeting one can break the other, and so they take turns.
            unsettled = unsettled[(after < before) & (after > lows[unsettled])]
        return values


def _down_to_step(values: Array, step: Fraction) -> Array:
    if values.dtype.kind == "i":  # the whole multiples of 5/2 are the multiples of 5
        unit = min(step.numerator, 2**62)
        return np.asarray(values // unit * unit)
    return _down_to_multiples(values, float(step.numerator), float(step.denominator))


def _down_to_digits(values: Array, digits: int) -> Array:
    sizes = np.where(values == 0, 1, np.abs(values))
    powers = np.floor(np.log10(sizes)).astype(np.int64) - digits + 1
    if values.dtype.kind == "i":
        units = 10 ** np.maximum(powers, 0)
        return np.asarray(values // units * units)
    numerators, denominators = (10.0 ** np.clip(sign * powers, 0, 308) for sign in (1, -1))
    return _down_to_multiples(values, numerators, denominators)


def _down_to_multiples(
    values: Array, numerator: Array | float, denominator: Array | float
) -> Array:
    """The greatest multiple of a fraction at or under each value.

    Dividing two whole floats gives just the float that a decimal is read as: 3 / 10 is 0.3.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        count = np.round(values / numerator * denominator)
        count = np.where(count * numerator / denominator > values, count - 1, count)
        multiples = count * numerator / denominator
    return np.where(np.isfinite(multiples), multiples, -np.inf)
