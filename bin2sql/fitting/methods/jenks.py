"""Groups of categories with like rates, by natural breaks, or with like shares of the classes."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.methods import policy
from bin2sql.fitting.methods.base import CLASS_TARGETS, Found, Method, Sample, bin_count
from bin2sql.fitting.methods.parameters import parameter, size_floor
from bin2sql.fitting.methods.unsupervised import equal_shares
from bin2sql.fitting.search.cells import (
    TOLERANCE,
    as_numbers,
    elbow,
    first_best,
    rank_levels,
    running,
    within_spread,
)
from bin2sql.fitting.search.partition import natural_breaks
from bin2sql.fitting.search.trend import ANY, TrendSearch
from bin2sql.fitting.shrinkage import NO_MORE_THAN_CHANCE, Variances, effective_rows, outcomes
from bin2sql.spec.records import Score
from bin2sql.spec.rules import RARE
from bin2sql.spec.transform import Array

MIN_SAMPLES = "A category with fewer rows is rare. Under `order`, the fewest rows in a group."
_MOST_EDGES = 200  # along an order of more categories, groups begin at this many quantiles

# For 1, 2 and more groups: the squared deviation that is left, and each category's group.
Groupings = list[tuple[float, Array]]


def common_categories(tally: Tally, min_samples: int) -> Array:
    """Which categories have enough rows not to be rare. Unequal weights count for fewer."""
    return np.asarray(effective_rows(tally) >= min_samples * (1 - 1e-9))


def groups_of(common: Array, places: Array, starts: Sequence[int]) -> Array:
    """Each category's group, from the common ones' places in an order that is cut at `starts`."""
    groups = np.full(len(common), RARE)
    groups[common] = np.searchsorted(starts, places, "right")
    return groups


@dataclass(frozen=True, repr=False)
class JenksBreaksGrouper(Method):
    """Groups categories by the natural breaks among their rates, or their class shares."""

    name = "jenks"
    shapes = ("categories",)
    targets = (*CLASS_TARGETS, "continuous")

    min_groups: int = bin_count(3, "The fewest groups to try.")
    max_groups: int = bin_count(7, "The most groups to try.")
    min_samples: int = size_floor(50, MIN_SAMPLES)
    min_group_size: int = parameter(1, "The fewest categories in a group.", 1)
    strategy: Literal["elbow", "max_gvf", "one_se"] = parameter(
        "elbow", "How the number of groups is chosen."
    )
    order: Any = policy.category_order()
    small_bins: Literal["nearest", "worst"] | None = policy.small_bins_host()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_ordered("min_groups", "max_groups")

    def find(self, sample: Sample) -> Found:
        tally, lines = sample.tally, self._outcomes(sample.tally)
        if sample.ordered:
            found = self._chosen(self._along_order(lines, tally))
            assert found.groups is not None
            return replace(found, starts=np.flatnonzero(np.diff(found.groups)) + 1, groups=None)
        common = common_categories(tally, self.min_samples)
        groups = np.full(len(tally), RARE)
        if not common.any():
            return Found(groups=groups)
        if len(lines) > 1:
            weight = tally.weights.sum(axis=0)[common]
            tried = _divisions(lines[:, common], weight, self.max_groups, self.min_group_size)
        else:
            tried = self._by_rate(lines[0, common])
        found = self._chosen(tried)
        groups[common] = found.groups
        return replace(found, groups=groups)

    def _outcomes(self, tally: Tally) -> Array:
        return outcomes(tally)

    def _by_rate(self, rates: Array) -> Groupings:
        levels, places = rank_levels(rates)
        ties = np.bincount(places)
        breaks = natural_breaks(as_numbers(levels), ties, self.max_groups, self.min_group_size)
        return [
            (deviation, np.searchsorted(starts, places, "right"))
            for deviation, starts in breaks or [(0.0, [])]
        ]

    def _along_order(self, lines: Array, tally: Tally) -> Groupings:
        """The runs of neighbours of least squared deviation, with each row counting once."""
        size, weight = len(tally), tally.weights.sum(axis=0)
        edges = np.arange(size + 1)
        if size > _MOST_EDGES:
            edges = np.unique([0, *equal_shares(running(weight), _MOST_EDGES), size])

        def in_runs(amounts: Array) -> Array:
            totals = running(amounts)[..., edges]
            return np.asarray(totals[..., None, :] - totals[..., None])

        centred = lines - (lines @ weight / weight.sum())[:, None]
        deviation = float((centred**2).sum(axis=0) @ weight)
        groupings: Groupings = [(1.0, np.zeros(size, dtype=np.intp))]
        if deviation <= TOLERANCE**2 * float((lines**2).sum(axis=0) @ weight):
            return groupings
        allowed = edges - edges[:, None] >= self.min_group_size
        allowed &= in_runs(tally.rows.sum(axis=0)) >= self.min_samples
        run_weight = np.where(allowed, in_runs(weight), 1)
        explained = (in_runs(centred * weight) ** 2).sum(axis=0) / run_weight / deviation
        search = TrendSearch(np.where(allowed, explained, -np.inf), np.zeros_like(explained))
        for count in range(2, self.max_groups + 1):
            share, inner = search.best([ANY], count)
            if len(inner) + 1 < count:
                break
            groupings.append((1 - share, edges[inner].searchsorted(np.arange(size), "right")))
        return groupings

    def _chosen(self, groupings: Groupings) -> Found:
        """The grouping whose size the strategy picks."""
        if len(groupings) < 2:
            return Found(groups=groupings[0][1])
        fewest = min(self.min_groups, len(groupings))
        tried = groupings[fewest - 1 :]
        fits = np.array([1 - deviation / groupings[0][0] for deviation, _ in tried])
        scores = tuple(Score(size, round(fit, 6)) for size, fit in enumerate(fits.tolist(), fewest))
        return Found(groups=tried[self._choose(fits)][1], metric="GVF", scores=scores)

    def _choose(self, fits: Array) -> int:
        if self.strategy == "elbow":
            return elbow(fits, 0.01)
        if self.strategy == "one_se" and len(fits) > 2:
            return within_spread(fits, np.full(len(fits), np.diff(fits).std()))
        return first_best(fits)


@dataclass(frozen=True, repr=False)
class ShrunkJenksGrouper(JenksBreaksGrouper):
    """As jenks, after pulling small categories' rates toward the overall rate."""

    name = "shrunk_jenks"

    min_samples: int = parameter(0, MIN_SAMPLES)

    @classmethod
    def may_shrink(cls, parameters: Mapping[str, Any]) -> bool:
        return True

    @classmethod
    def shrunk_totals(cls, tally: Tally) -> Array:
        return Variances.of(tally).shrunk_totals

    def find(self, sample: Sample) -> Found:
        found = super().find(sample)
        if not found.scores and Variances.of(sample.tally).is_chance:
            return replace(found, notes=(NO_MORE_THAN_CHANCE,))
        return found

    def _outcomes(self, tally: Tally) -> Array:
        return Variances.of(tally).shrunk_outcomes


class _Division(NamedTuple):
    gain: float  # the squared deviation that it removes
    leaving: Array  # the categories that would form a new group


def _divisions(shares: Array, weight: Array, most: int, fewest: int) -> Groupings:
    """The squared deviation and each category's group, for 1, 2 and up to `most` groups.

    `shares` is classes × categories. Each step divides the group that gains most, into two of at
    least `fewest` categories.
    """
    groups = np.zeros(len(weight), dtype=np.intp)
    deviation = float((_centred(shares, weight) ** 2).sum(axis=0) @ weight)
    least_gain = TOLERANCE * float(weight.sum())
    results = [(deviation, groups.copy())]
    best: dict[int, _Division] = {}
    changed = [0]
    while len(results) < most:
        for group in changed:
            best[group] = _best_division(shares, weight, np.flatnonzero(groups == group), fewest)
        divided = max(best, key=lambda group: round(best[group].gain / least_gain))
        if best[divided].gain <= least_gain:
            break
        changed = [divided, len(results)]
        groups[best[divided].leaving] = len(results)
        deviation = max(deviation - best[divided].gain, 0.0)
        results.append((deviation, groups.copy()))
    return results


def _centred(shares: Array, weight: Array) -> Array:
    return np.asarray(shares - (shares @ weight / weight.sum())[:, None])


def _best_division(shares: Array, weight: Array, members: Array, fewest: int) -> _Division:
    """The best cut of the members along the shares that vary most, or their main direction."""
    best = _Division(0.0, members[:0])
    if len(members) < 2 * fewest:
        return best
    weight = weight[members]
    centred = _centred(shares[:, members], weight)
    main = np.linalg.eigh((centred * weight) @ centred.T)[1][:, -1]
    main *= np.sign(main[first_best(np.abs(main), 1e-9)])  # either sign may come back
    widest = (centred**2 @ weight).round(9).argsort(kind="stable")[::-1][:3]
    for line in (*centred[widest], main @ centred):
        order = line.round(12).argsort(kind="stable")
        sizes = slice(fewest, len(members) - fewest + 1)
        before = running(weight[order])[sizes]
        sums = running((centred * weight)[:, order])[:, sizes]
        # The two sides' sums of deviations are each other's negatives.
        gains = (sums**2).sum(axis=0) * (1 / before + 1 / (weight.sum() - before))
        place = first_best(gains, TOLERANCE * float(weight.sum()))
        if gains[place] > best.gain * (1 + 1e-9):
            best = _Division(float(gains[place]), members[order[fewest + place :]])
    return best
