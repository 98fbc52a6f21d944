"""Methods that need no target: quantiles, k-means, the commonest categories and given bins."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

import heapq
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.methods import policy
from bin2sql.fitting.methods.base import (
    ANY_TARGET,
    RATE_TARGETS,
    WIDE_BIN,
    Found,
    Method,
    Sample,
    Shape,
    bin_count,
)
from bin2sql.fitting.methods.parameters import parameter
from bin2sql.fitting.search.cells import (
    as_numbers,
    first_reaching,
    in_rows,
    rank_levels,
    rates,
    running,
)
from bin2sql.fitting.search.partition import natural_breaks
from bin2sql.spec.rules import RARE
from bin2sql.spec.transform import Array
from bin2sql.spec.values import ValueType


@dataclass(frozen=True, repr=False)
class QuantileBinner(Method):
    """Intervals with equal shares of the rows. A heavy tie takes one bin."""

    name = "quantile"
    targets = ANY_TARGET

    bins: int = bin_count(10)
    step: float | None = policy.cut_step()
    digits: int | None = policy.cut_digits()

    @property
    def scout(self) -> Method | None:
        return self if 1 / self.bins >= WIDE_BIN else None

    def find(self, sample: Sample) -> Found:
        weight = in_rows(sample.tally).sum(axis=0)
        if len(weight) <= self.bins:
            return Found(range(1, len(weight)))
        heavy, reached = _heavy_cells(weight, self.bins), running(weight)
        # The runs of other cells share the bins that are left, the most crowded run first.
        runs = zip([0, *(heavy + 1).tolist()], [*heavy.tolist(), len(weight)], strict=True)
        queue = sorted(
            (-np.inf, round(reached[low] - reached[high], 6), low, high, 0)
            for low, high in runs
            if low < high
        )
        for _ in range(self.bins - len(heavy)):
            _, heft, low, high, bins = queue[0]
            crowding = heft / (bins + 1) if bins + 1 < high - low else 0.0
            heapq.heapreplace(queue, (crowding, heft, low, high, bins + 1))
        starts = {*heavy.tolist(), *(heavy + 1).tolist()}
        for *_, low, high, bins in queue:
            starts.update((low + equal_shares(reached[low : high + 1], bins)).tolist())
            if not bins:  # none was left for this run, so it joins the tie beside it
                starts.discard(low or high)
        return Found(sorted(starts - {0, len(weight)}))


def _heavy_cells(weight: Array, bins: int) -> Array:
    """The cells that would fill a bin alone, once heavier ones have had theirs."""
    heavy = np.zeros(len(weight), dtype=bool)
    while (left := bins - np.count_nonzero(heavy)) > 1:
        more = ~heavy & (weight >= weight.sum(where=~heavy) / left * (1 - 1e-9))
        if not more.any():
            break
        heavy[np.flatnonzero(more)[: left - 1]] = True
    return np.flatnonzero(heavy)


def equal_shares(reached: Array, bins: int) -> Array:
    """The places in a running total that are nearest to dividing it equally. They may repeat."""
    goals = np.linspace(reached[0], reached[-1], bins + 1)[1:-1]
    above = first_reaching(reached, goals)
    return np.asarray(above - (goals - reached[above - 1] <= reached[above] - goals + 1e-6))


@dataclass(frozen=True, repr=False)
class KMeansBinner(Method):
    """The intervals of least squared deviation: exact k-means, or natural breaks."""

    name = "kmeans"
    targets = ANY_TARGET

    bins: int = bin_count(5)

    def find(self, sample: Sample) -> Found:
        weight = in_rows(sample.tally).sum(axis=0)
        if len(weight) <= self.bins:
            return Found(range(1, len(weight)))
        return Found(natural_breaks(as_numbers(sample.counts.values), weight, self.bins)[-1][1])


@dataclass(frozen=True, repr=False)
class FrequencyGrouper(Method):
    """A group for each of the commonest categories. The rest are rare."""

    name = "frequency"
    shapes = ("categories",)
    targets = ANY_TARGET

    max_groups: int = bin_count(10, "How many categories get a group.")
    order: Any = policy.category_order()

    def find(self, sample: Sample) -> Found:
        if sample.ordered:  # a rare bin would join categories that are no neighbours
            return QuantileBinner(self.max_groups).find(sample)
        tally = sample.tally
        _, ranks = rank_levels(-tally.weights.sum(axis=0))
        chosen = ranks.argsort(kind="stable")[: self.max_groups]
        if sample.counts.target.kind in RATE_TARGETS:
            chosen = chosen[rank_levels(rates(tally)[chosen])[1].argsort(kind="stable")]
        groups = np.full(len(tally), RARE)
        groups[chosen] = range(len(chosen))
        return Found(groups=groups)


@dataclass(frozen=True, repr=False)
class ManualBinner(Method):
    """Cuts or groups as given, kept even where a bin is empty."""

    name = "manual"
    shapes = ("intervals", "categories")
    targets = ANY_TARGET
    learns = False

    cuts: Any = parameter(None, "Ascending cuts: [5.5, 15.5].")
    groups: Any = parameter(None, "Lists of categories: [[a, b], [c]].")
    rare: Any = parameter((), "Categories for the rare bin.")
    _: KW_ONLY
    closed: Any = parameter("left", "The side that holds each cut: one word, or one for each.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.cuts is None) == (self.groups is None):
            raise Bin2SqlError("manual needs either cuts, such as [5.5, 15.5], or groups.")

    def shape_of(self, kind: ValueType) -> Shape:
        return "categories" if self.cuts is None else "intervals"

    def find(self, sample: Sample) -> Found:
        return Found(stated={"cuts": self.cuts, "groups": self.groups, "rare": self.rare})
