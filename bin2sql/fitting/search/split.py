"""The greedy searches: cut whichever part gains most, or add the cut that is best for the whole."""

import heapq
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from bin2sql.fitting.search.cells import TOLERANCE, first_best, running
from bin2sql.spec.transform import Array

# Scores parts from their totals, which lie along the first axis. It must be convex.
Purity = Callable[[Array], Array]

_TINY = 1e-100
_DECIMALS = 12  # gains that agree to so many tie
_FEW_CANDIDATES = 1500
_FEW_TOTALS = 5
_BATCH = 1 << 13  # so many candidates are scored within the cache


class Split(NamedTuple):
    """A part's best cut: the first cell on its right, and what it gains."""

    gain: float
    start: int


def best_first(
    propose: Callable[[int, int], Split | None], size: int, fixed: Sequence[int] = ()
) -> Iterator[int]:
    """Cuts in the order they are made. `propose` sees the part from one cell up to another."""
    yield from fixed
    waiting: list[tuple[float, int, int, int]] = []
    parts = list(pairwise([0, *fixed, size]))
    while True:
        for low, high in parts:
            if high - low > 1 and (split := propose(low, high)):
                heapq.heappush(waiting, (-round(split.gain, _DECIMALS), split.start, low, high))
        if not waiting:
            return
        _, start, low, high = heapq.heappop(waiting)
        yield start
        parts = [(low, start), (start, high)]


def gini(classes: Array) -> Array:
    """Weight times (1 - Gini impurity)."""
    return np.asarray(np.add.reduce(classes * classes) / (np.add.reduce(classes) + _TINY))


def x_log_x(amounts: Array) -> Array:
    return np.asarray(amounts * np.log2(amounts + _TINY))


def information(classes: Array) -> Array:
    """Weight times entropy in bits, negated."""
    return np.asarray(np.add.reduce(x_log_x(classes)) - x_log_x(np.add.reduce(classes)))


def explained(weight_and_sum: Array) -> Array:
    """The part of the sum of squares that predicting the mean removes."""
    return np.asarray(weight_and_sum[1] ** 2 / (weight_and_sum[0] + _TINY))


class Scanner:
    """Finds the best cut of any part of a column, from running totals of its cells' amounts."""

    def __init__(self, amounts: Array, purity: Purity) -> None:
        self.totals = running(amounts, amounts.dtype)  # whole numbers add up several times as fast
        self._purity = purity
        self._everything = float(self.totals[:, -1].sum())
        rising = amounts.dtype.kind == "i" or amounts.min() >= 0
        self._has_boxes = rising and len(amounts) <= _FEW_TOTALS

    def part(self, low: int, high: int) -> Array:
        return np.asarray(self.totals[:, high] - self.totals[:, low], dtype=np.float64)

    def scores(self, low: int, high: int, lefts: Array) -> Array:
        """The purity of both sides together, for each column of running totals in `lefts`."""
        if lefts.shape[1] > _BATCH:
            batches = np.array_split(lefts, lefts.shape[1] // _BATCH + 1, axis=1)
            return np.concatenate([self.scores(low, high, batch) for batch in batches])
        sides = np.empty((len(lefts), 2, lefts.shape[1]))
        np.subtract(lefts, self.totals[:, low, None], out=sides[:, 0])
        np.subtract(self.totals[:, high, None], lefts, out=sides[:, 1])
        left, right = self._purity(sides)
        return np.asarray(left + right)

    def best(self, low: int, high: int, first: int, last: int) -> Split:
        """The best start from `first` to `last`, with its gain as a share of all the weight."""
        tolerance = TOLERANCE * sum(self.part(low, high).tolist())
        starts: Sequence[int] | Array = range(first, last + 1)
        if len(starts) > _FEW_CANDIDATES and self._has_boxes:
            starts = self._contenders(low, high, first, last, tolerance)
            lefts = self.totals.take(np.append(low, starts), axis=1)
        else:
            lefts = self.totals[:, first - 1 : last + 1].copy()
            lefts[:, 0] = self.totals[:, low]
        scores = self.scores(low, high, lefts)  # the first is that of no cut
        place = first_best(scores[1:], tolerance)
        gain = float(scores[place + 1] - scores[0])
        return Split(gain / self._everything if gain > tolerance else 0.0, int(starts[place]))

    def best_of_each(self, lows: Array, highs: Array) -> tuple[Array, Array]:
        """The gain and the start of the `best` cut of each of some parts."""
        # The parts' candidates lie end to end. Each part's first is its low, which is no cut.
        lengths = highs - lows
        offsets = np.cumsum(lengths) - lengths
        starts = np.repeat(lows - offsets, lengths) + np.arange(lengths.sum())
        before, through = self.totals.take(lows, axis=1), self.totals.take(highs, axis=1)
        lefts = self.totals.take(starts, axis=1)
        scores = self._purity((lefts - np.repeat(before, lengths, axis=1)).astype(float))
        scores += self._purity((np.repeat(through, lengths, axis=1) - lefts).astype(float))
        uncut = scores[offsets]
        scores[offsets] = -np.inf
        tolerances = TOLERANCE * (through - before).sum(axis=0)
        enough = np.maximum.reduceat(scores, offsets) - tolerances
        ties = np.flatnonzero(scores >= np.repeat(enough, lengths))
        chosen = ties[ties.searchsorted(offsets)]
        gains = scores[chosen] - uncut
        return np.where(gains > tolerances, gains / self._everything, 0.0), starts[chosen]

    def _contenders(self, low: int, high: int, first: int, last: int, tolerance: float) -> Array:
        """The starts that could be the best, found without scoring the others.

        Within a block of cells the running totals stay inside a box, and a convex score is
        greatest at one of its corners. So most blocks are ruled out by their corners alone.
        """
        step = int((last - first) ** 0.5) // 2
        edges = np.append(np.arange(first, last, step), last)
        ends = self.totals.take(edges, axis=1)
        corners = np.where(_corners(len(ends)), ends[:, None, 1:], ends[:, None, :-1])
        bounds = self.scores(low, high, corners.reshape(len(ends), -1)).reshape(-1, len(edges) - 1)
        reached = max(bounds[0].max(), bounds[-1, -1])
        blocks = edges[:-1][bounds.max(axis=0) >= reached - 2 * tolerance]
        return np.asarray(np.minimum(blocks[:, None] + np.arange(step + 1), last)).ravel()


def many_cuts(scanner: Scanner, count: int) -> list[int]:
    """The first `count` cuts that `best_first` would make where they gain, in any order.

    This grows the whole tree, a depth at a time, which is far quicker if much of it is wanted. A
    cut must wait for those above it, so its turn goes by the least gain on its way from the root.
    """
    lows, highs = np.array([0]), np.array([scanner.totals.shape[1] - 1])
    least_gains, depths = np.array([np.inf]), []
    while len(lows):
        gains, starts = scanner.best_of_each(lows, highs)
        least_gains = np.minimum(least_gains, gains.round(_DECIMALS))
        is_cut = gains > 0
        made = [array[is_cut] for array in (lows, highs, starts, gains, least_gains)]
        depths.append(made)
        lows, highs, starts, _, least_gains = made
        lows, highs = np.append(lows, starts), np.append(starts, highs)
        divisible = highs - lows > 1
        lows, highs = lows[divisible], highs[divisible]
        least_gains = np.tile(least_gains, 2)[divisible]

    lows, highs, starts, gains, least_gains = map(np.concatenate, zip(*depths, strict=True))
    if len(starts) <= count:
        return list(starts.tolist())
    # The cuts that share the turn of the first one left out must be taken one by one.
    last_turn = np.sort(least_gains)[-count - 1]
    tied = {
        (lows.item(i), highs.item(i)): Split(gains.item(i), starts.item(i))
        for i in np.flatnonzero(least_gains == last_turn)
    }
    sure = np.sort(starts[least_gains > last_turn]).tolist()
    return list(islice(best_first(lambda *part: tied.get(part), highs.item(0), sure), count))


@cache
def _corners(sides: int) -> Array:
    """For each side of a box and each corner, whether the corner is at that side's far end."""
    return np.indices((2,) * sides).reshape(sides, -1, 1) > 0


def best_additions(
    weights: Array, terms: Callable[[Array], Array], score: Callable[[Array, int], Array]
) -> Iterator[tuple[int, float]]:
    """Each next cut, with the score that it brings, for as long as the caller goes on.

    `terms` turns bins' class weights into quantities that add up over bins. `score` turns their
    totals and the number of bins into something to maximise.
    """
    totals, size = running(weights), weights.shape[1]
    current = terms(totals[:, -1:])
    changes = np.zeros((len(current), size))
    edges, parts = [0, size], [(0, size)]
    while len(edges) <= size:
        for low, high in parts:
            first, inner, last = totals[:, [low]], totals[:, low + 1 : high], totals[:, [high]]
            after = terms(inner - first) + terms(last - inner)
            changes[:, low + 1 : high] = after - terms(last - first)
        scores = score(current + changes, len(edges))
        scores[edges[:-1]] = -np.inf
        start = first_best(scores)
        yield start, float(scores[start])
        current = current + changes[:, [start]]
        place = bisect(edges, start)
        parts = [(edges[place - 1], start), (start, edges[place])]
        edges.insert(place, start)
