"""The trend search: the exactly best runs of cells whose rates follow a trend."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import TOLERANCE, first_best, running
from bin2sql.spec.transform import Array

UP, DOWN, ANY = 1, -1, 0
# The moves that the rate makes under each trend, in turn.
MOVES = {
    "ascending": [UP],
    "descending": [DOWN],
    "peak": [UP, DOWN],
    "valley": [DOWN, UP],
    "none": [ANY],
}

# `table[i, j]` is the gain of the best partition whose last run goes from edge i to edge j. The
# last run is all that the next one must be compared with, so nothing more need be kept.
Table = Array


def between_edges(amounts: Array) -> Array:
    """The total of some cells' amounts between each two of their edges, whichever comes first."""
    totals = running(amounts)
    edges = np.arange(totals.shape[-1])
    return np.asarray((totals[..., None, :] - totals[..., None]) * np.sign(edges - edges[:, None]))


def all_runs(tally: Tally) -> Tally:
    """The totals between each two edges of the cells."""
    return tally.map(between_edges)


def allowed_runs(
    runs: Tally, min_share: float, min_events: int, min_rows: int, fixed_edges: Iterable[int]
) -> Array:
    """Whether the run from each edge to each later one meets the floors, and spans no fixed cut."""
    weight = runs.weights.sum(axis=0)
    allowed = np.triu(weight >= min_share * weight[0, -1] * (1 - TOLERANCE), 1)
    if min_events and runs.sums is None:
        allowed &= (runs.rows >= min_events).all(axis=0)
    if min_rows:
        allowed &= runs.rows.sum(axis=0) >= min_rows
    for edge in fixed_edges:
        allowed[:edge, edge + 1 :] = False
    return np.asarray(allowed)


class TrendSearch:
    """Finds the runs of greatest total gain, by dynamic programming over the last run.

    `gains[i, j]` is that of the run from edge i to edge j, or -inf where it is not allowed.
    `rates[i, j]` and `rates[j, i]` are both its rate. A move up or down must be by over `gap`.
    """

    def __init__(self, gains: Array, rates: Array, gap: float = 0.0) -> None:
        self._gains, self._rates, self._gap = gains, rates, gap
        self._rankings: dict[int, tuple[Array, Array]] = {}

    def best(self, moves: Sequence[int], most: int) -> tuple[float, list[int]]:
        """The gain and inner edges of the best partition into at most `most` runs.

        The rate makes each of `moves` in turn, for any number of steps, so a peak is UP and DOWN.
        The gain is -inf if no partition is allowed.
        """
        one_run = np.full_like(self._gains, -np.inf)
        one_run[0] = self._gains[0]
        # layers[k][p] is the table of k + 1 runs that make no move later than moves[p].
        layers = [[one_run] * len(moves)]
        while len(layers) < most and np.isfinite(layers[-1][-1]).any():
            extended = map(self._with_one_more_run, layers[-1], moves)
            layers.append(list(accumulate(extended, np.maximum)))

        # Of the partitions that reach the last edge and tie, the first has the fewest runs.
        complete = np.array([layer[-1][:, -1] for layer in layers])
        cuts, last_start = divmod(first_best(complete.ravel()), len(one_run))
        return float(complete.max()), self._traced_back(layers[:cuts], moves, last_start)

    def _with_one_more_run(self, table: Table, move: int) -> Table:
        if move == ANY:
            return np.asarray(table.max(axis=0)[:, None] + self._gains)
        # A run may follow those that rank before it, so a running maximum finds the best of them.
        ranked, places = self._ranking(move)
        best_before = np.maximum.accumulate(table.take(ranked), axis=1).take(places)
        return np.asarray(best_before + self._gains)

    def _ranking(self, move: int) -> tuple[Array, Array]:
        """For each edge, the runs that end or begin there, ranked by rate in the move's direction.

        The first array reads a table in that order, and the second gives each run's place in it.
        Both hold positions in a flattened table.
        """
        if move not in self._rankings:
            size = len(self._gains)
            edges = np.arange(size)[:, None]
            # Sorting from the right puts a run that begins at the edge before one of equal rate
            # that ends there. It then cannot follow that one, which makes the trend strict.
            keys = move * self._rates - self._gap * (np.arange(size) > edges)
            far_ends = size - 1 - keys[:, ::-1].argsort(axis=1, kind="stable")
            places = np.empty_like(far_ends)
            places[edges, far_ends] = edges * size + np.arange(size)
            self._rankings[move] = (far_ends * size + edges, places)
        return self._rankings[move]

    def _traced_back(
        self, layers: Sequence[list[Table]], moves: Sequence[int], start: int
    ) -> list[int]:
        """The inner edges of the best partition whose last run begins at `start`."""
        end, phase, edges = len(self._gains) - 1, len(moves) - 1, []
        for tables in reversed(layers):
            edges.append(start)
            rate, earlier_rates = self._rates[start, end], self._rates[start]
            options = [
                np.where(self._may_follow(rate, earlier_rates, move), table[:, start], -np.inf)
                for move, table in zip(moves[: phase + 1], tables, strict=False)
            ]
            earlier_start, phase = divmod(first_best(np.array(options).T.ravel()), phase + 1)
            start, end = earlier_start, start
        return edges[::-1]

    def _may_follow(self, rate: float, earlier_rates: Array, move: int) -> Array:
        return np.asarray((move == ANY) | (move * rate - self._gap > move * earlier_rates))
