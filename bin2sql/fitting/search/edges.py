"""Where `smooth` may cut: on sharp edges in the rate, and on round numbers near some quantiles."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import first_best, rates, running
from bin2sql.fitting.search.curve import row_weights
from bin2sql.spec.transform import Array

_TAILS = np.array([0.005, 0.015])  # the strongest rates are often at the very ends
_TAIL_REACH, _FLOOR_REACH = 0.002, 0.2  # a share of the rows, and a part of the least share
_SPARE_CELLS = 8
_REACH = 0.45  # how far an edge may move to be round, as a part of the distance between quantiles

# A sharp edge is looked for between equal blocks of the rows, at each of several widths.
_BLOCKS = 192
_AT, _WIDTH = np.array(
    [
        (at, width)
        for width in (1, 2, 4, 8, 16, 24)
        for at in range(3 * width, _BLOCKS - 3 * width + 1)
    ]
).T
_WINDOWS = _AT + _WIDTH * np.array([-3, -1, 0, 1, 3])[:, None]
_SHARP_Z = 4.5  # chance reaches this somewhere in about 2 columns of 1,000
_SHARP_PART = 0.6  # of the change across the wide window, which must lie within the narrow one
_DOUBTING_ROWS = 2
_PLAUSIBLE = 4.0  # the χ² by which a place for the edge may trail the best one


class Edges(NamedTuple):
    """Places to cut. Each is best before one cell, but may move to any from `first` to `last`."""

    best: Array
    first: Array
    last: Array

    def followed_by(self, other: "Edges") -> "Edges":
        return Edges(*np.hstack([self, other]))


def quantile_edges(weights: Array, parts: int) -> Edges:
    """Edges that divide cells into about equal parts."""
    return _near_shares(weights, np.arange(1, parts) / parts, np.array(_REACH / parts))


def fine_edges(weights: Array, parts: int, least_share: float) -> Edges:
    """The edges of about equal parts, with finer ones in the tails.

    Two of them leave just over `least_share` at an end, which is the tightest end bin that may be.
    A cell that fills a part stands alone, and so does every cell if there are only a few.
    """
    if len(weights) <= parts + _SPARE_CELLS:
        starts = np.arange(1, len(weights))
        return Edges(starts, starts, starts)
    floor_reach = min(least_share * _FLOOR_REACH, _REACH / parts)
    tails = np.append(_TAILS, min(least_share + floor_reach, 0.5))
    tail_reach = np.append(np.full(len(_TAILS), _TAIL_REACH), floor_reach)
    shares = np.concatenate([tails, 1 - tails, np.arange(1, parts) / parts])
    reach = np.concatenate([tail_reach, tail_reach, np.full(parts - 1, _REACH / parts)])
    heavy = np.flatnonzero(weights >= weights.sum() / parts * (1 - 1e-9))
    around_heavy = np.append(heavy, heavy + 1).clip(1, len(weights) - 1)
    return _near_shares(weights, shares, reach).followed_by(Edges(*[around_heavy] * 3))


def _near_shares(weights: Array, shares: Array, reach: Array) -> Edges:
    """The edges that are nearest to some shares of the weight, each free to move by its `reach`."""
    reached = running(weights)
    # Weights add up a little differently in each source, which must not move an edge.
    goals = (np.array([shares, shares - reach, shares + reach]) - 1e-9) * reached[-1]
    above, first, past_last = reached.searchsorted(goals).clip(1, len(weights))
    best = np.where(goals[0] - reached[above - 1] <= reached[above] - goals[0], above - 1, above)
    edges = np.array([best, np.minimum(first, best), np.maximum(past_last - 1, best)])
    return Edges(*edges.clip(1, len(weights) - 1))


def sharp_edges(tally: Tally, most: int) -> Edges:
    """Up to `most` places at which the rate jumps, and does not merely climb or fall."""
    if len(tally) <= _BLOCKS and len(changes := np.flatnonzero(np.diff(rates(tally)))) == 1:
        return Edges(*[changes + 1] * 3)  # too few rows for a test, but plain to see
    search = _SharpEdgeSearch(tally)
    edges = [edge for edge, _ in zip(search.within(0, len(tally)), range(most), strict=False)]
    return Edges(*np.array(edges, dtype=np.intp).reshape(-1, 3).T)


class _SharpEdgeSearch:
    """Holds the weight, the target's sum and its sum of squares before each cell."""

    def __init__(self, tally: Tally) -> None:
        self._weight, self._sums = running(tally.weights.sum(axis=0)), running(totals_of(tally))
        self._squares = self._sums if tally.squares is None else running(tally.squares)
        self._row_weight = 1.0
        if tally.weighted is not None:
            self._row_weight = float(row_weights(tally.runs(np.array([0])))[0])

    def within(self, low: int, high: int) -> Iterator[tuple[int, int, int]]:
        """The sharpest edge among some cells, and then those on each side of it."""
        if high - low > 2 and (window := self._window_of_a_jump(low, high)):
            best, first, last = self._located(*window)
            yield best, first, last
            yield from self.within(low, best)
            yield from self.within(best, high)

    def _window_of_a_jump(self, low: int, high: int) -> tuple[int, int] | None:
        """The cells around the clearest jump, if any is too clear for chance.

        On a slope, the rates on the two sides of a place differ by a third as much in a narrow
        window as in one that is three times as wide. At a jump they differ by just as much.
        """
        marks = np.linspace(self._weight[low], self._weight[high], _BLOCKS + 1)
        narrow_weight = _WIDTH * (marks[1] - marks[0])
        sums = np.interp(marks, self._weight, self._sums)[_WINDOWS] / narrow_weight
        squares = np.interp(marks, self._weight, self._squares)[_WINDOWS[::4]] / narrow_weight
        narrow = sums[3] - 2 * sums[2] + sums[1]
        wide = (sums[4] - 2 * sums[2] + sums[0]) / 3
        mean_square = (squares[1] - squares[0]) / 6
        variance = mean_square - ((sums[4] - sums[0]) / 6) ** 2
        can_tell = (variance > 1e-9 * mean_square) & (narrow * wide > 0)
        can_tell &= np.abs(narrow) > _SHARP_PART * np.abs(wide)
        # The jump itself is no part of the noise, though a few rows' worth of it is kept as such.
        narrow_rows = narrow_weight / self._row_weight
        noise = variance - wide**2 / 4 * narrow_rows / (narrow_rows + _DOUBTING_ROWS / 6)
        # The contrast varies 44/27 times as much as the rate on one narrow side does.
        by_chance = np.where(can_tell, 44 / 27 * noise / narrow_rows, np.inf)
        squared_z = (narrow - wide / 3) ** 2 / by_chance
        clearest = first_best(squared_z, 1e-6)
        if squared_z[clearest] < _SHARP_Z**2:
            return None
        at, reach = _AT[clearest], 2 * _WIDTH[clearest]
        start = int(self._weight.searchsorted(marks[at - reach], "right")) - 1
        end = int(self._weight.searchsorted(marks[at + reach]))
        return (start, end) if end - start > 1 else None

    def _located(self, low: int, high: int) -> tuple[int, int, int]:
        """The best cut between two rates among some cells, and the first and last plausible one."""
        weight = self._weight[low + 1 : high + 1] - self._weight[low]
        sums = self._sums[low + 1 : high + 1] - self._sums[low]
        excess = (sums - weight * sums[-1] / weight[-1])[:-1]
        explained = excess**2 * (1 / weight[:-1] + 1 / (weight[-1] - weight[:-1]))
        best = first_best(explained, 1e-9 * explained.max())
        deviation = self._squares[high] - self._squares[low] - sums[-1] ** 2 / weight[-1]
        variance = max(deviation - explained[best], 0) / weight[-1] * self._row_weight
        plausible = np.flatnonzero(explained >= explained[best] - _PLAUSIBLE * variance)
        return low + 1 + best, low + 1 + int(plausible[0]), low + 1 + int(plausible[-1])
