"""Dividing a feature's values into the chart's bars, and finding where a dragged cut may stop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.counts.tally import Counts, Tally
from bin2sql.editor.versions import Version
from bin2sql.fitting.cuts import cuts_before
from bin2sql.reports.axis import round_steps
from bin2sql.spec.rules import Closed, Intervals, Rule
from bin2sql.spec.transform import Array, as_array, as_values, bin_ids
from bin2sql.spec.values import NUMERIC, TEMPORAL, Value, ValueType, parse, spell

BARS, STOPS = 48, 300
_TAIL = 0.005  # the share of rows at each end that even steps leave to one open bar
_FULLEST_BAR = 0.15  # even steps show too little once a bar has this share
_TIME_STEPS = {
    "us": (1, 10, 100),
    "ms": (1, 10, 100),
    "s": (1, 5, 15, 30),
    "m": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 7, 14),
    "M": (1, 3, 6),
    "Y": (1, 2, 5, 10, 50, 500),
}


@dataclass(frozen=True)
class Scale:
    """Bars of one width, of which bar i lies from place i to place i + 1."""

    name: str  # "steps" of one size, about equal "rows", or a bar for each of a few "values"
    rule: Intervals  # whose bins are the bars
    tally: Tally
    stops: Sequence[Value]
    cells: Counts  # the finite values that are not special, in the rule's type
    step: float | None  # the feature's limit, of which every stop is a multiple

    def places(self, values: Sequence[Value], closed: Closed | None = None) -> list[float]:
        """Where cuts at these values stand, with the bars' closed side or another."""
        if not len(self.cells):
            return [0.5] * len(values)
        if self.name == "steps":
            ends = _as_floats(np.append(self.cells.values[:1], self.cells.highs[-1:]))
            edges, positions = self._floats(self.rule.cuts), self._floats(values)
            # An end bar that holds only its edge is still as wide as the others.
            ends = np.nextafter(ends, [-np.inf, np.inf])
        else:
            ends = np.array([0, len(self.cells)])
            edges = _cells_below(self.cells, self.rule, self.rule.cuts)
            sided = replace(self.rule, closed=closed or self.rule.closed)
            positions = _cells_below(self.cells, sided, values)
        knots = np.concatenate([ends[:1], edges, ends[1:]]) / 2  # halves cannot overflow
        places = np.interp(positions / 2, knots, np.arange(len(knots)))
        return list(np.nan_to_num(places).clip(0, self.rule.size).round(4).tolist())

    def cut_places(self, rule: Rule) -> list[float]:
        """Where a rule's cuts stand, each by its own closed side."""
        assert isinstance(rule, Intervals)
        by_side = {side: self.places(rule.cuts, side) for side in get_args(Closed)}
        return [by_side[edge.closed][place] for place, edge in enumerate(rule.edges)]

    def stops_between(self, low: Sequence[Any], high: Sequence[Any]) -> list[Any]:
        """The stops between two cuts. Each is given in a list, which is empty for an open end."""
        return _between(self.stops, low, high)

    def finer_stops(self, low: Sequence[Any], high: Sequence[Any]) -> list[Any]:
        """Short cuts among the rows between two cuts, for a bin too narrow to hold many stops."""
        start = _cells_below(self.cells, self.rule, low)[0] if low else 0
        end = _cells_below(self.cells, self.rule, high)[0] if high else len(self.cells)
        cuts = _cuts_by_rows(self.cells.take(slice(start, end)), self.rule, BARS)
        return _between(sorted(_multiples(set(cuts), self.step, self.rule.type)), low, high)

    def _floats(self, values: Sequence[Value]) -> Array:
        return _as_floats(as_array(self.rule.type, values))


@lru_cache(maxsize=1)
def _remembered(key: "_Key") -> list[Scale]:
    return _scales(key.counts, key.blank, key.step)


@dataclass(frozen=True, eq=False)
class _Key:
    """The arguments that scales are cached by. Counts are large, so only their identity counts."""

    counts: Counts
    blank: Intervals
    step: float | None

    def __hash__(self) -> int:
        return id(self.counts)

    def __eq__(self, other: Any) -> bool:
        return self.counts is other.counts and (self.blank, self.step) == (other.blank, other.step)


def scales_of(version: Version) -> list[Scale]:
    """Return the scales for a feature with cuts, the most telling first. They ignore its cuts."""
    feature = version.feature
    assert isinstance(feature.rule, Intervals)
    step = feature.fit.parameters.get("step") if feature.fit else None
    usable = feature.type in NUMERIC and isinstance(step, int | float) and step > 0
    blank = replace(feature.rule, cuts=(), closed=feature.rule.usual_side, merge={})
    return _remembered(_Key(version.counts, blank, step if usable else None))


def _scales(counts: Counts, blank: Intervals, step: float | None) -> list[Scale]:
    cells = _ordinary_cells(counts, blank)

    def scale(name: str, edges: Sequence[Value], stops: Iterable[Value]) -> Scale:
        rule = replace(blank, cuts=tuple(edges))
        tally = tally_bins(rule, counts).take(slice(rule.size))
        every_stop: set[Any] = {*edges, *stops}
        allowed = sorted(_multiples(every_stop, step, blank.type))
        return Scale(name, rule, tally, allowed, cells, step)

    gaps = _cuts_by_rows(cells, blank, STOPS)
    if len(cells) <= BARS:
        return [scale("values", gaps, ())]
    by_rows = scale("rows", _cuts_by_rows(cells, blank, BARS), gaps)
    edges = _even_steps(cells, BARS)
    if len(edges) < 2:
        return [by_rows]
    in_the_tails = [stop for stop in gaps if not edges[0] <= stop <= edges[-1]]
    by_steps = scale("steps", edges, [*_even_steps(cells, STOPS), *in_the_tails])
    rows = by_steps.tally.rows.sum(axis=0)
    return [by_steps, by_rows] if rows.max() < _FULLEST_BAR * rows.sum() else [by_rows, by_steps]


def _between(stops: Iterable[Any], low: Sequence[Any], high: Sequence[Any]) -> list[Any]:
    return [s for s in stops if all(s > cut for cut in low) and all(s < cut for cut in high)]


def _cells_below(cells: Counts, rule: Intervals, cuts: Sequence[Value]) -> Array:
    """How many cells lie under each cut."""
    return np.asarray(cells.values.searchsorted(as_array(rule.type, cuts), rule.usual_side))


def _ordinary_cells(counts: Counts, blank: Intervals) -> Counts:
    """Keep the cells that are finite and not special, with their values in the rule's type."""
    kind = blank.type
    if not len(counts):
        return replace(counts, type=kind, values=as_array(kind, ()), greatest=None)
    least, most = _bounds(kind)
    numbers = (part if kind in TEMPORAL else _as_floats(part) for part in _ends(counts))
    writable = [(least <= part) & (part <= most) for part in numbers]
    cells = counts.take((bin_ids(blank, counts.column) >= 0) & writable[0] & writable[1])
    values, greatest = (_in_type(part, kind) for part in _ends(cells))
    return replace(cells, type=kind, values=values, greatest=greatest)


def _ends(counts: Counts) -> tuple[Array, Array]:
    return counts.values, counts.highs


def _bounds(kind: ValueType) -> tuple[Any, Any]:
    if kind in TEMPORAL:
        return np.datetime64(datetime.min), np.datetime64(datetime.max)
    most = np.nextafter(2.0**63, 0) if kind == "integer" else np.finfo(np.float64).max
    return -most, most


def _in_type(values: Array, kind: ValueType) -> Array:
    if kind == "date":
        return values.astype("datetime64[D]").astype("datetime64[us]")
    if kind == "integer":
        return (np.floor(values) if values.dtype.kind == "f" else values).astype(np.int64)
    return values.astype(np.float64) if kind == "number" else values


def _as_floats(values: Array) -> Array:
    return (values.view(np.int64) if values.dtype.kind == "M" else values).astype(np.float64)


def _cuts_by_rows(cells: Counts, blank: Intervals, parts: int) -> list[Any]:
    """Short cuts that leave about as many rows in each part, or that part all of a few values."""
    lows = np.arange(max(len(cells) - 1, 0))
    highs = lows + 1
    if len(cells) > parts:
        lows, highs = _around_quantiles(cells.tally.rows.sum(axis=0), parts)
    gaps = np.column_stack([cells.highs[lows], cells.values[highs]])
    ends = gaps[gaps[:, 0] < gaps[:, 1]].ravel()
    pairs = replace(cells, values=ends, greatest=None)
    distinct: set[Any] = set(cuts_before(pairs, np.arange(1, len(ends), 2), blank.usual_side))
    cuts = sorted(distinct)
    # Two cuts that part the same cells would leave an empty bar between them.
    _, firsts = np.unique(_cells_below(cells, blank, cuts), return_index=True)
    return [cuts[place] for place in firsts]


def _around_quantiles(rows: Array, parts: int) -> tuple[Array, Array]:
    """Return the cells on either side of each wanted cut: at quantiles, and by heavy values."""
    sizes = rows.astype(np.float64)
    for _ in range(parts):  # a value with many rows takes one part, and leaves the others theirs
        sizes = np.minimum(sizes, sizes.sum() / parts)
    heavy = np.flatnonzero(sizes < rows)
    reached = sizes.cumsum()
    middles = reached.searchsorted((np.arange(parts) + 0.5) * reached[-1] / parts)
    lows = np.concatenate([middles[:-1], heavy - 1, heavy])
    highs = np.concatenate([middles[1:], heavy, heavy + 1])
    within = (lows >= 0) & (highs < len(rows))
    return lows[within], highs[within]


def _even_steps(cells: Counts, most: int) -> list[Any]:
    """The multiples of a round step among all but the outermost rows."""
    reached = cells.tally.rows.sum(axis=0).cumsum()
    first, last = reached.searchsorted([_TAIL * reached[-1], (1 - _TAIL) * reached[-1]])
    low, high = cells.values[first], cells.highs[last]
    if low == high:
        return []
    if cells.type in TEMPORAL:
        return as_values(cells.type, _time_steps(low, high, most, cells.type == "date"))
    steps = round_steps(low.item(), high.item(), most, whole=cells.type == "integer")
    return [parse(cells.type, step) for step in steps]


def _time_steps(low: np.datetime64, high: np.datetime64, most: int, whole_days: bool) -> Array:
    for unit, sizes in _TIME_STEPS.items():
        start, end = (int(t.astype(f"datetime64[{unit}]").astype(np.int64)) for t in (low, high))
        fitting = [size for size in sizes if end - start <= size * most]
        if fitting and (unit in ("D", "M", "Y") or not whole_days):
            multiples = np.arange(start // fitting[0] + 1, end // fitting[0] + 1) * fitting[0]
            return multiples.astype(f"datetime64[{unit}]").astype("datetime64[us]")
    raise AssertionError("the last step spans every year")


def _multiples(stops: set[Any], step: float | None, kind: ValueType) -> set[Any]:
    """The stops, each at the nearest multiple of a feature's `step` limit if it has one."""
    if step is None:
        return stops
    size = Decimal(repr(step))
    nearest = {round(Decimal(spell(stop)) / size) * size for stop in stops}
    return {parse(kind, str(cut)) for cut in nearest if kind == "number" or cut == int(cut)}
