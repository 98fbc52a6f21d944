"""The short, readable cut that stands between two neighbouring values."""

from collections.abc import Iterator
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.fitting.search.edges import Edges
from bin2sql.spec.rules import Closed
from bin2sql.spec.transform import Array, as_values
from bin2sql.spec.values import NUMERIC, Value

DAY = 86_400_000_000
# In microseconds: a day, an hour, a minute, a second, and tenths of that.
_TIME_STEPS = (DAY, DAY // 24, DAY // 1440, *(10**power for power in range(6, -1, -1)))
_FIRST_TIME, _LAST_TIME = np.datetime64(datetime.min), np.datetime64(datetime.max)
# Round units, in hundredths of the first power of ten that is wider than a span.
_UNITS = np.array([100, 50, 10, 5, 1])[:, None]
_EXACT = Context(prec=60)
_ROUNDINGS = [
    (Context(prec=digits, rounding=ROUND_FLOOR), Context(prec=digits, rounding=ROUND_CEILING))
    for digits in range(1, 21)
]


def cuts_before(
    counts: Counts, starts: Array, closed: Closed, only_for: Array | None = None
) -> list[Value]:
    """A cut between each of the cells at `starts` and the cell before it.

    Short cuts take long to find. If the cuts are `only_for` binning some ascending values, a gap
    that holds none of those is cut at its end, which gives each of them the same bin.
    """
    lows, highs = counts.highs[starts - 1], counts.values[starts]
    if counts.type in NUMERIC:
        short_cut: Any = number_cut if counts.type == "number" else integer_cut
        numbers: list[Value] = (highs if closed == "left" else lows).tolist()
        matters = np.ones(len(starts), dtype=bool)
        if only_for is not None:
            matters = only_for.searchsorted(lows, "right") < only_for.searchsorted(highs)
        for place in np.flatnonzero(matters).tolist():
            numbers[place] = short_cut(lows.item(place), highs.item(place), closed)
        return numbers
    gaps = np.column_stack([lows, highs]).view(np.int64).tolist()
    steps = _TIME_STEPS[:1] if counts.type == "date" else _TIME_STEPS
    moments = [_time_cut(low, high, closed, steps) for low, high in gaps]
    cuts = np.array(moments, dtype="datetime64[us]")
    # No cut can be written between the year 9999 and infinity.
    writable = (cuts >= _FIRST_TIME) & (cuts <= _LAST_TIME)
    return as_values(counts.type, cuts[writable])


def roundest_cuts(counts: Counts, edges: Edges, closed: Closed) -> tuple[Array, dict[int, Value]]:
    """The cell before which each edge is cut if it moves to be round, and the cuts by those cells.

    An edge that has no round number or date within its reach stays where it is, and gets no cut.
    """
    lows, highs = counts.highs[edges.first - 1], counts.values[edges.last]
    before, after = counts.highs[edges.best - 1], counts.values[edges.best]
    if counts.type in NUMERIC:
        aims = before / 2 + after / 2
        candidates = _round_numbers(lows, highs, aims, counts.type == "integer")
    else:
        aims = before + (after - before) // 2
        periods = [aims.astype(f"datetime64[{unit}]") for unit in "YMDh"]
        candidates = np.array([start + step for start in periods for step in (0, 1)], aims.dtype)

    if closed == "left":
        usable = (lows < candidates) & (candidates <= highs)
    else:
        usable = (lows <= candidates) & (candidates < highs)
    starts = counts.values.searchsorted(candidates, closed).clip(1, len(counts) - 1)
    usable &= _can_be_written(counts, candidates, starts, closed)
    roundest = usable.argmax(axis=0), np.arange(len(aims))
    is_round = usable[roundest]
    starts = np.where(is_round, starts[roundest], edges.best)
    cuts = as_values(counts.type, candidates[roundest][is_round].astype(counts.values.dtype))
    # Of two edges that end in one gap, the earlier has its way.
    return starts, dict(reversed([*zip(starts[is_round].tolist(), cuts, strict=True)]))


def _round_numbers(lows: Array, highs: Array, aims: Array, whole: bool) -> Array:
    """For each span, the multiples of ever smaller round units on both sides of its aim."""
    with np.errstate(all="ignore"):  # a span too wide or too narrow for a float gives no cut
        powers = np.floor(np.log10(highs.astype(float) - lows)) + 1
        # Dividing two whole floats gives just the float that a decimal is read as: 3 / 10 is 0.3.
        numerators = _UNITS * 10.0 ** np.maximum(powers - 2, 0)
        denominators = 10.0 ** np.maximum(2 - powers, 0)
        if whole:
            numerators, denominators = np.maximum(numerators // denominators, 1), np.ones(1)
        units_to_aim = aims / numerators * denominators
        nearest = np.round(units_to_aim)
        other = nearest + np.where(nearest > units_to_aim, -1, 1)
        candidates = np.array([nearest, other]) * numerators / denominators + 0.0
    return np.asarray(candidates.transpose(1, 0, 2).reshape(-1, len(aims)))


def _can_be_written(counts: Counts, cuts: Array, starts: Array, closed: Closed) -> Array:
    """Whether each cut is exact in a spec, and parts its neighbours as 32-bit floats too."""
    if counts.type == "integer":
        return np.asarray(np.abs(cuts) < 2**52)
    if counts.type not in NUMERIC:
        is_whole = (cuts == cuts.astype("datetime64[D]")) | (counts.type != "date")
        return np.asarray(is_whole & (cuts > _FIRST_TIME) & (cuts <= _LAST_TIME))
    with np.errstate(over="ignore"):
        below = counts.values[starts - 1].astype(np.float32)
        above = counts.values[starts].astype(np.float32)
    parts_them = (below < cuts) & (cuts <= above)
    if closed == "right":
        parts_them = (below <= cuts) & (cuts < above)
    return np.asarray(parts_them | (below == above))


def number_cut(low: float, high: float, closed: Closed = "left") -> float:
    """The shortest decimal in the middle half of a gap. It divides float32 copies too.

    >>> number_cut(5.4, 5.5), number_cut(1.9, 3.0), number_cut(-1.0, 1.5)
    (5.45, 2.4, 0.0)
    """
    with np.errstate(over="ignore"):
        low32, high32 = float(np.float32(low)), float(np.float32(high))
    above, below = (max(low, low32), min(high, high32)) if low32 < high32 else (low, high)
    for ends in ((low, high), (above, below)):
        for cut in map(float, _shortest_first(*(Decimal(repr(end)) for end in ends))):
            if above < cut < below:
                return cut
    return below if closed == "left" else above


def integer_cut(low: int, high: int, closed: Closed = "left") -> int:
    """The same among whole numbers.

    >>> integer_cut(480, 533), integer_cut(4, 5), integer_cut(4, 5, "right")
    (500, 5, 4)
    """
    if high - low == 1:
        return high if closed == "left" else low
    return int(next(_shortest_first(Decimal(low), Decimal(high))))


def _shortest_first(low: Decimal, high: Decimal) -> Iterator[Decimal]:
    """Decimals in the middle half of a gap: by digits, then by distance from its midpoint."""
    with localcontext(_EXACT):
        middle, reach = (low + high) / 2, (high - low) / 4
        least, most = middle - reach, middle + reach
    if least <= 0 <= most:
        yield Decimal(0)
    for down, up in _ROUNDINGS:
        under, over = down.plus(middle), up.plus(middle)
        nearer_over = _EXACT.subtract(over, middle) < _EXACT.subtract(middle, under)
        for candidate in (over, under) if nearer_over else (under, over):
            if least <= candidate <= most:
                yield candidate


def _time_cut(low: int, high: int, closed: Closed, steps: tuple[int, ...]) -> int:
    for step in steps:
        nearest = (low + high + step - 1) // (2 * step) * step
        if 3 * low + high <= 4 * nearest <= low + 3 * high:
            return nearest
    return high if closed == "left" else low
