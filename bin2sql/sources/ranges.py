"""Counting many distinct values in ranges, which takes no sort.

They are the very ranges that an engine's passes end with, so every source deals the same folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import accumulate
from typing import get_args

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.sources import grids
from bin2sql.sources.base import EXACT_VALUES, Request
from bin2sql.sources.outcomes import Outcomes, in_parts
from bin2sql.spec.rules import Closed, Intervals
from bin2sql.spec.transform import Array, Column, bin_ids
from bin2sql.spec.values import ORDERED, ValueType
from bin2sql.sql.count_queries import Segment

_BLOCK_ROWS = 1 << 16  # few enough for the cache


@dataclass(frozen=True)
class Ranges:
    """Values in any order, none of them missing, as they fall in the cells of a grid."""

    cells: Array  # each value's cell
    size: int  # how many cells the grid has
    filled: Array  # the cells that hold any value. These are the ranges
    least: Array  # each range's least value
    greatest: Array
    tally: Tally

    def within(self, ranges: Array) -> Array:
        """The positions of the values that lie in some of the ranges."""
        wanted = np.zeros(self.size, dtype=bool)
        wanted[self.filled[ranges]] = True

        def positions_in(part: slice) -> Array:
            return np.asarray(np.flatnonzero(wanted.take(self.cells[part])) + part.start)

        return np.concatenate(list(in_parts(positions_in, len(self.cells), light=True)))


@dataclass(frozen=True, kw_only=True)
class RoughCounts(Counts):
    """Counts in ranges from rows that are still at hand, so that a range can be looked into."""

    # The values in the ranges at some ascending positions, with their totals.
    inside: Callable[[Array], tuple[Array, Tally]] = field(repr=False)
    exactly: Callable[[], Counts] = field(repr=False)  # the counts that a plain request gives

    def opened(self, ranges: Array) -> Counts:
        """These counts, with a cell for each value in the ranges at some ascending positions."""
        values, tally = self.inside(ranges)
        closed = np.delete(np.arange(len(self)), ranges)
        least = np.concatenate([self.values[closed], values])
        greatest = np.concatenate([self.highs[closed], values])
        tally = self.tally.take(closed).followed_by(tally)
        cells = replace(self.without_rows(), values=least, tally=tally, greatest=greatest)
        return cells.take(least.argsort(kind="stable"))

    def without_rows(self) -> Counts:
        """The same ranges, which no longer keep the rows in memory."""
        return Counts(**{item.name: getattr(self, item.name) for item in fields(Counts)})


def as_engine_counts(counts: Counts, request: Request) -> Counts:
    """The counts as an engine would give them, with many values in its ranges and no rows."""
    if isinstance(counts, RoughCounts):
        return counts.without_rows()
    is_long = counts.type in ORDERED and counts.greatest is None and len(counts) > EXACT_VALUES
    if request.exact or not is_long:
        return counts
    ranges = ranges_of(counts.type, counts.values, counts.tally, request)
    return replace(counts, values=ranges.least, tally=ranges.tally, greatest=ranges.greatest)


def ranges_of(kind: ValueType, values: Array, totals: Outcomes | Tally, request: Request) -> Ranges:
    """The ranges of some rows' values with their outcomes, or of distinct values with a tally."""
    ends = _positions(np.array([values.min(), values.max()]))
    has_infinite = not np.isfinite(ends).all()
    if has_infinite:
        finite = values[np.isfinite(values)]
        ends = np.array([finite.min(), finite.max()])
    apart = tuple(request.apart_as(kind))
    kind = "timestamp" if kind == "date" else kind
    # Cutting on both sides of a value leaves it alone in its cell.
    edges = [Intervals(kind, apart, side) for side in get_args(Closed)] if apart else []
    if has_infinite:
        edges += [Intervals(kind, (ends[0],), "left"), Intervals(kind, (ends[1],), "right")]

    ranges = _counted(values, totals, _Grid(grids.first_grid(*ends), edges, has_infinite))
    for _ in range(grids.MAX_PASSES - 1):
        rows = ranges.tally.rows.sum(axis=0)
        finer = grids.finer_grid(_positions(ranges.least), _positions(ranges.greatest), rows)
        if finer is None:
            break
        ranges = _counted(values, totals, _Grid(finer, edges, has_infinite, ranges))
    return ranges


def _positions(values: Array) -> Array:
    """Doubles that never fall as the values rise. Those of times are in seconds, as in SQL."""
    if values.dtype.kind == "M":
        return np.asarray(values.view(np.int64) / 1e6)
    return values.astype(np.float64, copy=False)


class _Grid:
    """Numbers the cells of some segments in ascending order. Each of `edges` parts them further."""

    def __init__(
        self,
        segments: Sequence[Segment],
        edges: Sequence[Intervals],
        has_infinite: bool,
        coarser: Ranges | None = None,
    ) -> None:
        self._edges, self._coarser = edges, coarser
        self._finite_ends = (segments[0].low, segments[-1].high) if has_infinite else None
        *offsets, cells = 0, *accumulate(segment.cells + 1 for segment in segments)
        self.size = cells + sum(len(rule.cuts) for rule in edges)
        self._offsets = np.array(offsets)
        self._scales = np.array([segment.scale for segment in segments])
        # A segment with no scale may be too long to subtract its ends.
        self._origins = np.array([segment.low if segment.scale else 0.0 for segment in segments])
        self._starts = np.array([segment.low for segment in segments[1:]])
        if coarser:
            # Most of the last pass's cells lie within one segment, which spares a search.
            first = self._search(_positions(coarser.least))
            last = self._search(_positions(coarser.greatest))
            self._segment_of_cell = np.zeros(coarser.size, dtype=np.intp)
            self._segment_of_cell[coarser.filled] = np.where(first == last, first, -1)

    def cells(self, values: Array, part: slice) -> Array:
        """The cell of each value in a part of the rows."""
        positions = _positions(values[part])
        if self._finite_ends:
            positions = positions.clip(*self._finite_ends)
        segments = self._segments(positions, part)
        scaled = positions - self._origins.take(segments)
        scaled *= self._scales.take(segments)
        cells: Array = scaled.astype(np.intp)
        if self._coarser:
            cells += self._offsets.take(segments)
        for rule in self._edges:
            cells += bin_ids(rule, Column("", rule.type, values[part]))
        return cells

    def _segments(self, positions: Array, part: slice) -> Array | int:
        if self._coarser is None:  # the first grid has only one
            return 0
        segments = self._segment_of_cell.take(self._coarser.cells[part])
        unsure = np.flatnonzero(segments < 0)
        segments[unsure] = self._search(positions[unsure])
        return segments

    def _search(self, positions: Array) -> Array:
        return self._starts.searchsorted(positions, "right")


def _counted(values: Array, totals: Outcomes | Tally, grid: _Grid) -> Ranges:
    """One pass over the values."""
    cells = np.empty(len(values), dtype=np.min_scalar_type(grid.size))
    numbers = values.view(np.int64) if values.dtype.kind == "M" else values
    limits = np.iinfo(np.int64)
    bottom, top = (-np.inf, np.inf) if numbers.dtype.kind == "f" else (limits.min, limits.max)

    def count(part: slice) -> tuple[Tally, Array, Array]:
        lows, highs = np.full(grid.size, top), np.full(grid.size, bottom)
        for start in range(part.start, part.stop, _BLOCK_ROWS):
            block = slice(start, min(start + _BLOCK_ROWS, part.stop))
            cells[block] = block_cells = grid.cells(values, block)
            _widen(lows, highs, block_cells, numbers[block])
        return totals.take(part).pooled(cells[part], grid.size), lows, highs

    parts = in_parts(count, len(values), grid.size)
    tally, least, greatest = next(parts)
    for more, lows, highs in parts:
        tally = tally.plus(more)
        least, greatest = np.minimum(least, lows), np.maximum(greatest, highs)
    filled = np.flatnonzero(least <= greatest)
    # Adding 0 turns -0.0 into 0.0.
    least, greatest = ((ends[filled] + 0).view(values.dtype) for ends in (least, greatest))
    return Ranges(cells, grid.size, filled, least, greatest, tally.take(filled))


def _widen(lows: Array, highs: Array, cells: Array, numbers: Array) -> None:
    """Move the cells' ends out to these numbers. `at` is slow, and soon few lie beyond the ends."""
    beyond = np.flatnonzero((numbers < lows.take(cells)) | (numbers > highs.take(cells)))
    cells, numbers = cells.take(beyond), numbers.take(beyond)
    np.minimum.at(lows, cells, numbers)
    np.maximum.at(highs, cells, numbers)
