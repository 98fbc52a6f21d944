"""Merging neighbours whose classes a chi-square test cannot tell apart: chimerge and chi2."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bin2sql.fitting.joint import Joint
from bin2sql.fitting.methods.base import Found, Sample, Uncapped, bin_count, least_share
from bin2sql.fitting.methods.parameters import parameter
from bin2sql.fitting.search.cells import borders, class_weights, with_first
from bin2sql.fitting.search.merge import Cost, merge, merge_sparse
from bin2sql.spec.transform import Array

# 1 stands for the raw values. The list ends where doubles do.
_ALPHAS = [1, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.025, 0.01, 0.005]
_ALPHAS += [float(f"1e-{power}") for power in range(3, 300)]


def _chi_square(left: Sequence[float], right: Sequence[float], floor: float = 0) -> float:
    """The statistic of two bins' table, with no expected count taken as under `floor`."""
    above, below = sum(left), sum(right)
    rows, total = above + below, 0.0
    for one, other in zip(left, right, strict=True):
        if share := (one + other) / rows:
            squared = (one - above * share) ** 2
            total += squared / max(above * share, floor) + squared / max(below * share, floor)
    return total


def _two_class_chi_square(left: Sequence[float], right: Sequence[float]) -> float:
    """The chi-square of two bins and two classes, in a closed form several times as quick."""
    (a, b), (c, d) = left, right
    cross = a * d - b * c
    if cross == 0:  # which is also so wherever the divisor is 0
        return 0.0
    return cross * cross * (a + b + c + d) / ((a + b) * (c + d) * (a + c) * (b + d))


def _cost(weights: Array, floor: float = 0) -> Cost:
    quick = len(weights) == 2 and not floor
    return _two_class_chi_square if quick else partial(_chi_square, floor=floor)


def _critical(alpha: float, weights: Array) -> float:
    """The chi-square above which two bins differ at the significance level `alpha`."""
    from scipy.special import chdtri

    return float(chdtri(max(len(weights) - 1, 1), alpha))


@dataclass(frozen=True, repr=False)
class ChiMergeBinner(Uncapped):
    """Merges the most alike neighbours until all differ significantly."""

    name = "chimerge"

    alpha: float = parameter(0.05, "The significance level; lower gives fewer bins.", 0, 1)
    min_bins: int = bin_count(1, "Stop merging at this many bins.")
    min_share: float | None = least_share(None)
    min_expected: float = parameter(0, "The least expected count in the statistic's divisor.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_ordered("min_bins", "max_bins")

    def find(self, sample: Sample) -> Found:
        weights = class_weights(sample.tally)
        cost, limit = _cost(weights, self.min_expected), _critical(self.alpha, weights)
        # Neighbours with the same mix score 0, so they would merge first, one by one.
        firsts = np.append(0, borders(weights))
        if len(firsts) < self.min_bins:
            firsts = np.arange(weights.shape[1])
        firsts = merge(weights, firsts, cost, limit, fewest=self.min_bins)
        if self.min_share:  # before `max_bins`, which would otherwise be spent on tiny bins
            firsts = merge_sparse(weights, firsts, cost, self.min_share)
        capped = merge(weights, firsts, cost, limit, self.cap, self.min_bins)
        return self._found(capped[1:], len(firsts))


@dataclass(frozen=True, repr=False)
class Chi2Binner(Uncapped):
    """Chimerge on several columns, each as far as their joint inconsistency allows."""

    name = "chi2"

    delta: float = parameter(0.05, "The share of rows that may be inconsistent.", 0, 1)
    alpha: float | None = parameter(None, "The level to merge at; searched for if unset.", 0, 1)

    def find(self, sample: Sample) -> Found:
        alpha = 1 if self.alpha is None else self.alpha
        found = ChiMergeBinner(self.max_bins, alpha).find(sample)
        return found if len(found.starts) else Found(notes=("useless: one bin is enough",))


def with_alphas(
    methods: Sequence[Chi2Binner], samples: Sequence[Sample], joint: Joint
) -> list[Chi2Binner]:
    """The methods with the least alpha for each column that the inconsistency limit allows."""
    weights = [class_weights(sample.tally) for sample in samples]
    firsts = [
        with_first(method.find(sample).starts if len(sample.counts) > 1 else ())
        for method, sample in zip(methods, samples, strict=True)
    ]
    levels = [0] * len(methods)
    cells = [sample.cells_of(joint.columns[sample.counts.name]) for sample in samples]
    unbinned = joint.inconsistency(sum(map(joint.key, range(len(cells)), cells)))
    allowed = min(method.delta for method in methods) * joint.weights.sum()
    limit = max(unbinned, allowed) * (1 + 1e-9)

    def key(i: int, bins: Array) -> Array:
        return joint.key(i, np.where(cells[i] < 0, cells[i], bins.searchsorted(cells[i], "right")))

    together: Any = sum(map(key, range(len(cells)), firsts))

    def lower(columns: Sequence[int]) -> bool:
        """Take these columns one level down, unless the limit would break or nothing is left."""
        nonlocal together
        columns = [i for i in columns if len(firsts[i]) > 1 and levels[i] + 1 < len(_ALPHAS)]
        changed = {}
        for i in columns:
            critical = _critical(_ALPHAS[levels[i] + 1], weights[i])
            merged = merge(weights[i], firsts[i], _cost(weights[i]), critical)
            if len(merged) < len(firsts[i]):
                changed[i] = merged
        if changed:
            trial = together + sum(key(i, new) - key(i, firsts[i]) for i, new in changed.items())
            if joint.inconsistency(trial) > limit:
                return False
            together = trial
        for i in columns:
            firsts[i], levels[i] = changed.get(i, firsts[i]), levels[i] + 1
        return bool(columns)

    unsettled = list(range(len(methods)))
    while lower(unsettled):
        pass
    while unsettled:
        unsettled = [i for i in unsettled if lower([i])]
    return [replace(m, alpha=_ALPHAS[level]) for m, level in zip(methods, levels, strict=True)]
