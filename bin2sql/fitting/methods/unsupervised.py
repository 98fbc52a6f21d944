"""Methods that need no target: equal widths, quantiles, k-means, frequencies and given bins."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

import heapq
import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.cuts import DAY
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
    least_share,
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
from bin2sql.fitting.search.merge import merge_sparse
from bin2sql.fitting.search.partition import natural_breaks
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import RARE
from bin2sql.spec.transform import Array, as_values, bin_ids
from bin2sql.spec.values import TEMPORAL, ValueType

_MOST_BY_RULE = 100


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


@dataclass(frozen=True, repr=False)
class EqualWidthBinner(Method):
    """Intervals of equal width."""

    name = "equal_width"
    targets = ANY_TARGET

    bins: int | Literal["sturges", "fd"] = bin_count(10, "How many bins, or a rule for that.")
    clip: float | None = parameter(None, "The share to leave off each end of the range.", 0, 0.49)
    min_share: float | None = least_share(None)

    def find(self, sample: Sample) -> Found:
        counts = sample.counts
        weight = in_rows(counts.tally).sum(axis=0)
        low, high = _exact(counts.values[0]), _exact(counts.highs[-1])
        warnings: tuple[str, ...] = ()
        if self.clip:
            clipped = _quantiles(counts, weight, Fraction(str(self.clip)))
            if clipped[0] < clipped[1]:
                low, high = clipped
            else:
                warnings = ("clipping would leave one value, so the whole range was used",)
        bins = self._count(counts, weight, high - low)
        stated = self._typed(counts, [low + (high - low) * i / bins for i in range(1, bins)])
        if self.min_share:
            ids = bin_ids(Feature(counts.name, closed=self.closed, **stated).rule, counts.column)
            sizes = np.bincount(ids, weight, len(stated["cuts"]) + 1)[None]
            every = np.arange(sizes.size)
            firsts = merge_sparse(sizes, every, lambda a, b: a[0] + b[0], self.min_share)
            stated["cuts"] = [stated["cuts"][first - 1] for first in firsts[1:]]
        return Found(stated=stated, warnings=warnings)

    def _count(self, counts: Counts, weight: Array, span: Fraction) -> int:
        if isinstance(self.bins, int):
            return self.bins
        rows = int(counts.tally.rows.sum())
        lower, upper = _quantiles(counts, weight, Fraction(1, 4))
        if self.bins == "sturges" or lower == upper:
            return math.ceil(math.log2(rows) + 1)
        width = 2 * (upper - lower) / Fraction(math.cbrt(rows))
        return min(math.ceil(span / width), _MOST_BY_RULE)

    def _typed(self, counts: Counts, edges: list[Fraction]) -> dict[str, Any]:
        """The type and cuts. Fractional edges make integers numbers, where floats hold those."""
        fractional = any(edge.denominator > 1 and abs(edge) < 2**52 for edge in edges)
        small = counts.type == "integer" and max(map(abs, edges), default=0) < 2**52
        if counts.type == "number" or (small and fractional):
            return {"type": "number", "cuts": sorted(set(map(float, edges)))}
        step = DAY if counts.type == "date" else 1
        rounded = math.ceil if self.closed == "left" else math.floor
        whole = np.unique(np.array([rounded(edge / step) * step for edge in edges], np.int64))
        cuts = whole.view("datetime64[us]") if counts.type in TEMPORAL else whole
        return {"type": counts.type, "cuts": as_values(counts.type, cuts)}


def _exact(value: Any) -> Fraction:
    """A value as it is written: 0.1 is a tenth, and a time is its microseconds."""
    return Fraction(str(value.astype(np.int64) if value.dtype.kind == "M" else value))


def _quantiles(counts: Counts, weight: Array, share: Fraction) -> tuple[Fraction, Fraction]:
    """The values with this share of the rows below and above them, interpolated as numpy does."""
    reached, last = np.cumsum(weight), int(counts.tally.rows.sum()) - 1

    def at(position: Fraction) -> Fraction:
        ranks = np.array([math.floor(position), math.ceil(position)])
        below, above = map(_exact, counts.values[reached.searchsorted(ranks + 0.5 + 1e-6)])
        return below + (above - below) * (position % 1)

    return at(share * last), at((1 - share) * last)
