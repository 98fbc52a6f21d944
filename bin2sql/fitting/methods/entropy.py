"""The classic methods that measure entropy: id3, d2, mdlp and mantaras."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.methods.base import Found, Sample, Uncapped, bin_count
from bin2sql.fitting.search.cells import TOLERANCE, borders, class_weights, running, with_first
from bin2sql.fitting.search.split import (
    Scanner,
    Split,
    best_additions,
    best_first,
    information,
    many_cuts,
    x_log_x,
)
from bin2sql.spec.transform import Array

_D2_FEWEST_ROWS = 14
_CELLS_FOR_A_BIN = 20  # with no more, growing the whole tree is quicker than a cut at a time


@dataclass(frozen=True, repr=False)
class _EntropySplitter(Uncapped):
    """Cuts each part at its greatest information gain, as long as `_keeps` agrees."""

    def find(self, sample: Sample) -> Found:
        scanner = Scanner(class_weights(sample.tally), information)

        def propose(low: int, high: int) -> Split | None:
            split = scanner.best(low, high, low + 1, high - 1)
            if split.gain and self._keeps(sample.tally, scanner, low, split.start, high):
                return split
            return None

        return self._found(list(islice(best_first(propose, len(sample.tally)), self.cap - 1)))

    def _keeps(self, tally: Tally, scanner: Scanner, low: int, start: int, high: int) -> bool:
        return True


@dataclass(frozen=True, repr=False)
class ID3Binner(_EntropySplitter):
    """Cuts at the greatest information gain until nothing is gained."""

    name = "id3"

    def find(self, sample: Sample) -> Found:
        # Left to finish, the search cuts exactly where the mix of classes changes.
        weights, size = class_weights(sample.tally), len(sample.tally)
        if len(changes := borders(weights)) < self.cap:
            return Found(changes)
        if size > _CELLS_FOR_A_BIN * self.cap:
            return super().find(sample)
        return self._found(many_cuts(Scanner(weights, information), self.cap - 1))


@dataclass(frozen=True, repr=False)
class D2Binner(_EntropySplitter):
    """As id3, but leaves small parts and parts with no best cut whole."""

    name = "d2"

    max_bins: int | None = bin_count(8)

    def _keeps(self, tally: Tally, scanner: Scanner, low: int, start: int, high: int) -> bool:
        if tally.rows[:, low:high][:, :_D2_FEWEST_ROWS].sum() < _D2_FEWEST_ROWS:
            return False
        if start > low + 1 or high - low == 2:  # the best cut beat the first, or stands alone
            return True
        scores = scanner.scores(low, high, scanner.totals[:, low + 1 : high])
        return bool(np.ptp(scores) > TOLERANCE * scanner.part(low, high).sum())


@dataclass(frozen=True, repr=False)
class MDLPBinner(_EntropySplitter):
    """As id3, but keeps only the cuts that pay for their description (Fayyad and Irani)."""

    name = "mdlp"

    def _keeps(self, tally: Tally, scanner: Scanner, low: int, start: int, high: int) -> bool:
        spans = ((low, high), (low, start), (start, high))
        parts = np.array([scanner.part(*span) for span in spans]).T
        sizes, bits = parts.sum(axis=0), -information(parts)
        classes = np.count_nonzero(parts, axis=0)
        coding = classes * bits / sizes
        cost = math.log2(max(sizes[0] - 1, 1)) + math.log2(3 ** int(classes[0]) - 2)
        return bool(bits[0] - bits[1:].sum() > cost - coding[0] + coding[1:].sum())


@dataclass(frozen=True, repr=False)
class MantarasBinner(Uncapped):
    """Adds the cut that brings bins and classes closest, while the description gets no longer."""

    name = "mantaras"

    def find(self, sample: Sample) -> Found:
        weights = class_weights(sample.tally)
        if len(weights) < 2:
            return Found()
        totals = running(weights)
        whole = x_log_x(totals[:, -1].sum())
        class_bits = -information(totals[:, -1])

        def terms(bins: Array) -> Array:
            return np.array([x_log_x(bins.sum(axis=0)), x_log_x(bins).sum(axis=0)])

        def closeness(sums: Array, _: int) -> Array:
            return np.asarray((whole - sums[0] + class_bits) / (whole - sums[1]))

        starts: list[int] = []
        for start, _ in islice(best_additions(weights, terms, closeness), self.cap - 1):
            if _description(totals, [*starts, start]) > _description(totals, starts):
                break
            starts.append(start)
        return self._found(starts)


def _description(totals: Array, starts: list[int]) -> float:
    """The bits that it takes to describe the cuts, and the classes given the bins."""
    bins = np.diff(totals[:, [*with_first(starts), -1]])
    sizes = bins.sum(axis=0)
    data = (np.count_nonzero(bins, axis=0) + sizes) @ (-information(bins) / sizes)
    return float(len(starts) * math.log2(max(sizes.sum() - 1, 1)) + bins.size + data)
