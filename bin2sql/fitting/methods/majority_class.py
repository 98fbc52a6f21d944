"""The classic methods that look at each bin's largest class: one_r, zeta, caim and adaptive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from operator import add

import numpy as np

from bin2sql.fitting.methods.base import Found, Sample, Uncapped, bin_count
from bin2sql.fitting.methods.parameters import parameter
from bin2sql.fitting.search.cells import (
    TOLERANCE,
    as_numbers,
    class_weights,
    first_best,
    majority,
    running,
)
from bin2sql.fitting.search.merge import merge
from bin2sql.fitting.search.split import Split, best_additions, best_first
from bin2sql.spec.transform import Array


@dataclass(frozen=True, repr=False)
class OneRBinner(Uncapped):
    """Fills bins from the left until one class has enough rows (Holte's 1R)."""

    name = "one_r"

    min_bucket: int = parameter(6, "The rows that a bin's largest class needs.", 1)

    def find(self, sample: Sample) -> Found:
        weights = class_weights(sample.tally)
        ends, firsts = self._ends(weights), [0]
        while (end := ends.item(firsts[-1])) < len(ends):
            firsts.append(end)
        joined = _join_alike(weights, np.array(firsts))
        if (uncapped := len(joined)) > self.cap:
            joined = _join_alike(weights, merge(weights, joined, _errors_added, -1, self.cap))
        return self._found(joined[1:], uncapped)

    def _ends(self, weights: Array) -> Array:
        """Where a bin would end if it began at each cell."""
        totals, size = running(weights), weights.shape[1]
        filled = [line.searchsorted(line[:-1] + self.min_bucket - 1e-6) for line in totals]
        full: Array = np.minimum(np.minimum.reduce(filled), size)
        leaders = np.append(majority(weights), -1)
        changes = np.append(np.diff(leaders) != 0, True)
        run_ends = np.flatnonzero(changes)[np.cumsum(changes) - changes] + 1
        goes_on = majority(totals.take(full, axis=1) - totals[:, :-1]) == leaders[full]
        return np.where(goes_on, run_ends[full], full)


def _join_alike(weights: Array, firsts: Array) -> Array:
    leaders = majority(np.add.reduceat(weights, firsts, axis=1))
    return np.asarray(firsts[np.diff(leaders, prepend=-1) != 0])


def _errors_added(left: Sequence[float], right: Sequence[float]) -> float:
    return float(max(left) + max(right) - max(map(add, left, right)))


@dataclass(frozen=True, repr=False)
class ZetaBinner(Uncapped):
    """For each class in turn, the cut that best tells it from the rest."""

    name = "zeta"

    def find(self, sample: Sample) -> Found:
        weights = class_weights(sample.tally)
        tolerance = TOLERANCE * float(weights.sum())
        starts: set[int] = set()
        while len(weights) > 1 and len(starts) < self.cap - 1:
            # Either of two classes gives the same cut.
            scored = weights[:1] if len(weights) == 2 else weights
            lead = running(2 * scored - weights.sum(axis=0))  # each class, less the rest
            # The weight that is predicted rightly, less half of all, whichever side is the class's.
            right = np.abs(lead[:, 1:-1] - lead[:, -1:] / 2)
            place = first_best(right.max(axis=0), tolerance)
            starts.add(place + 1)
            weights = np.delete(weights, first_best(right[:, place], tolerance), axis=0)
        return Found(sorted(starts))


@dataclass(frozen=True, repr=False)
class CAIMBinner(Uncapped):
    """Adds the cut that most raises class-attribute interdependence."""

    name = "caim"

    def find(self, sample: Sample) -> Found:
        weights = class_weights(sample.tally)
        if len(weights) < 2:
            return Found()
        total = weights.sum()

        def terms(bins: Array) -> Array:
            return np.asarray(bins.max(axis=0) ** 2 / (bins.sum(axis=0) + TOLERANCE**2))[None]

        additions = best_additions(weights, terms, lambda sums, bins: sums[0] / (bins * total))
        starts: list[int] = []
        best = 0.0
        for start, score in islice(additions, self.cap - 1):
            if score <= best + TOLERANCE and len(starts) + 1 >= len(weights):
                break
            starts.append(start)
            best = max(best, score)
        return self._found(starts)


@dataclass(frozen=True, repr=False)
class AdaptiveBinner(Uncapped):
    """Halves the range, then whichever interval most improves accuracy."""

    name = "adaptive"

    max_bins: int | None = bin_count(8)

    def find(self, sample: Sample) -> Found:
        totals, values = running(class_weights(sample.tally)), as_numbers(sample.counts.values)
        totals /= totals[:, -1].sum()
        edges = {0: values[0], len(values): values[-1]}

        def propose(low: int, high: int) -> Split | None:
            middle = (edges[low] + edges[high]) / 2
            # A value at the midpoint goes to the closed side, whatever rounding did to either.
            nudge = TOLERANCE * (edges[high] - edges[low]) * (-1 if self.closed == "left" else 1)
            start = int(values.searchsorted(middle + nudge))
            if not low < start < high:
                return None
            edges[start] = middle
            first, inner, last = totals[:, [low, start, high]].T
            gain = float((inner - first).max() + (last - inner).max() - (last - first).max())
            return Split(gain, start) if gain > TOLERANCE or high - low == len(values) else None

        return self._found(list(islice(best_first(propose, len(values)), self.cap - 1)))
