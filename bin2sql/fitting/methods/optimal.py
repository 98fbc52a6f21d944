"""The bins of greatest IV under a trend, a bin limit and size floors."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.methods import policy
from bin2sql.fitting.methods.base import RATE_TARGETS, WIDE_BIN, Found, Method, Sample, least_share
from bin2sql.fitting.methods.jenks import MIN_SAMPLES, common_categories, groups_of
from bin2sql.fitting.methods.parameters import parameter, size_floor
from bin2sql.fitting.methods.tree import Tree
from bin2sql.fitting.methods.unsupervised import equal_shares
from bin2sql.fitting.search.cells import (
    TOLERANCE,
    first_best,
    first_reaching,
    in_rows,
    rank_levels,
    rates,
    running,
    with_first,
)
from bin2sql.fitting.search.objective import rates_or_zero, worth_of
from bin2sql.fitting.search.trend import ANY, MOVES, TrendSearch, all_runs, allowed_runs
from bin2sql.fitting.shrinkage import NO_MORE_THAN_CHANCE, Variances
from bin2sql.spec.transform import Array

_TRENDS_TO_TRY = {
    "monotonic": ["ascending", "descending"],
    "auto": ["ascending", "descending", "peak", "valley"],
}
_TREE_LEAVES, _QUANTILES, _FEW_CELLS = 20, 64, 100
_USUAL_LEAF = 0.05  # the tree that optbinning starts from, so that its cuts are candidates
# `auto` takes a peak or a valley only if it is worth this many times the best monotonic trend.
_TURN_GAIN = 1.05


@dataclass(frozen=True, repr=False)
class OptimalBinner(Method):
    """The greatest IV, or least squared error, that meets a trend and size limits."""

    name = "optimal"
    shapes = ("intervals", "categories")
    targets = RATE_TARGETS

    max_bins: int = parameter(7, "The most bins.", 1, _FEW_CELLS)
    min_share: float = least_share(0.05)
    trend: policy.Trend = policy.rate_trend()
    min_samples: int = parameter(0, MIN_SAMPLES)
    min_events: int = size_floor(1, policy.MIN_EVENTS)
    step: float | None = policy.cut_step()
    digits: int | None = policy.cut_digits()
    fixed: Any = policy.required_cuts()
    order: Any = policy.category_order()
    small_bins: Literal["nearest", "worst"] | None = policy.small_bins_host()
    shrink: Literal["auto", "never"] = policy.shrinking()

    @classmethod
    def may_shrink(cls, parameters: Mapping[str, Any]) -> bool:
        return parameters.get("shrink") == "auto"

    @classmethod
    def shrunk_totals(cls, tally: Tally) -> Array | None:
        variances = Variances.of(tally)
        return variances.shrunk_totals if variances.chance_matters else None

    @property
    def scout(self) -> Method | None:
        return self if self.min_share >= WIDE_BIN else None

    def find(self, sample: Sample) -> Found:
        if sample.grouped and not sample.ordered:
            return self._by_rate(sample)
        least_rows = self.min_samples if sample.ordered else 0
        partition = partial(
            self._partition, sample.tally, sample.whole, fixed=sample.fixed, least_rows=least_rows
        )
        trend, starts = partition(self.trend, self._candidates(sample.tally, sample.fixed))
        in_ranges = sample.counts.greatest is not None and not (self.step or self.digits)
        if starts and in_ranges and len(sample.tally) > _FEW_CELLS:
            # Ranges blur the candidates a little. A closer look more than makes up for that.
            nudged = {*starts, *self._nudged(starts, sample.tally, sample.whole)}
            _, starts = partition(trend, with_first(list(nudged - {0})))
        was_chosen = self.trend in _TRENDS_TO_TRY and len(starts) > 0
        return Found(starts, notes=(f"trend: {trend}",) if was_chosen else ())

    def _by_rate(self, sample: Sample) -> Found:
        """The best groups of categories that have no order but that of their rates."""
        tally, variances = sample.tally, Variances.of(sample.tally)
        common = common_categories(tally, self.min_samples)
        notes: tuple[str, ...] = ()
        if self.shrink == "auto" and variances.chance_matters:
            tally = variances.shrunk_tally
            notes = (NO_MORE_THAN_CHANCE if variances.is_chance else "the rates are shrunk",)
        levels, places = rank_levels(rates(tally)[common])
        by_rate = tally.take(common).pooled(places, len(levels))
        starts: list[int] = []
        if len(levels):
            firsts = self._candidates(by_rate, ())
            _, starts = self._partition(by_rate, sample.whole, "ascending", firsts)
        notes = notes if starts or variances.is_chance else ()
        return Found(groups=groups_of(common, places, starts), notes=notes)

    def _partition(
        self,
        tally: Tally,
        whole: Tally,
        trend: str,
        firsts: Array,
        fixed: Sequence[int] = (),
        least_rows: int = 0,
    ) -> tuple[str, list[int]]:
        """The best trend, and its bins' starts among `firsts`.

        If no bins meet the limits, the starts are just the fixed ones.
        """
        runs = all_runs(tally.runs(firsts))
        fixed_edges = firsts.searchsorted(fixed)
        allowed = allowed_runs(runs, self.min_share, self.min_events, least_rows, fixed_edges)
        rate = rates_or_zero(runs)
        search = TrendSearch(
            np.where(allowed, worth_of(runs, whole), -np.inf),
            (rate / (rate.max() or 1.0)).round(12),  # so that rounding makes no step
        )
        best, chosen, starts = -np.inf, trend, list(fixed)
        for name in _TRENDS_TO_TRY.get(trend, [trend]):
            # No turn can be worth more than having no constraint, which is quick to find.
            if trend == "auto" and name == "peak":
                unconstrained, _ = search.best([ANY], self.max_bins)
                if unconstrained < best * _TURN_GAIN:
                    break
            gain, edges = search.best(MOVES[name], self.max_bins)
            if name in ("peak", "valley"):
                gain /= _TURN_GAIN
            if gain > best + TOLERANCE:
                best, chosen, starts = gain, name, firsts[edges].tolist()
        return chosen, starts

    def _candidates(self, tally: Tally, fixed: Sequence[int]) -> Array:
        """The cells at which a bin may start: all of a few, else a tree's cuts and quantiles."""
        if len(tally) <= _FEW_CELLS:
            return np.arange(len(tally))
        tree = Tree(tally)
        weighted = tally.weighted is not None
        reached = running(in_rows(tally).sum(axis=0)) if weighted else tree.rows
        starts = {*fixed, *equal_shares(reached, max(_QUANTILES, 2 * self.max_bins)).tolist()}
        for least_leaf in {min(self.min_share, 0.5), _USUAL_LEAF}:
            starts.update(tree.grow(_TREE_LEAVES, least_leaf))
        # The tightest end bins that the floors allow often hold the strongest rates.
        floor = self.min_share * reached[-1] * (1 - TOLERANCE)
        for low, high in pairwise([0, *fixed, len(tally)]):
            first = int(first_reaching(reached, reached[low] + floor))
            last = int(first_reaching(reached, np.nextafter(reached[high] - floor, np.inf))) - 1
            starts.update((first, last))
            if tally.sums is None:
                starts.update(tree.leaving_each_class(self.min_events, low, high))
        return with_first([start for start in starts if 0 < start < len(tally)])

    def _nudged(self, starts: Sequence[int], tally: Tally, whole: Tally) -> Iterator[int]:
        """For each start, the best place within a quantile of it while the others stay put."""
        totals = tally.map(lambda part: running(part, part.dtype))
        reached = totals.weights.sum(axis=0)
        reach, floor = reached[-1] / _QUANTILES, self.min_share * reached[-1]
        edges = [0, *starts, len(tally)]
        for low, start, high in zip(edges, starts, edges[2:], strict=False):
            least = max(reached[start] - reach, reached[low] + floor)
            most = min(reached[start] + reach, reached[high] - floor)
            places = np.arange(*first_reaching(reached, np.array([least, most])))
            if len(places):
                before, through = (totals.take(slice(edge, edge + 1)) for edge in (low, high))
                inner = totals.take(places)
                left, right = inner.minus(before), through.minus(inner)
                yield int(places[first_best(worth_of(left, whole) + worth_of(right, whole))])
