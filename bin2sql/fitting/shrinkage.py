"""Pulling small categories' rates toward the overall rate, by as much as chance explains."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import deviations, rates
from bin2sql.fitting.search.curve import Observed, rates_differ, unordered_curve
from bin2sql.spec.transform import Array

NO_MORE_THAN_CHANCE = "the categories differ by no more than chance"
# Chance is too slight to shrink for if it adds less than this to the IV or the R², or makes up less
# than this share of the differences between the categories.
_SLIGHT_IV, _SLIGHT_R2, _SLIGHT_SHARE = 0.02, 0.005, 0.1
# A bin is thin with fewer events or non-events than this, or for a continuous target fewer rows.
_THIN_EVENTS, _THIN_ROWS = 10, 20
_SURE_Z = 3


def outcomes(tally: Tally) -> Array:
    """Each cell's rate as one line, or with more than two classes a line for each one's share."""
    if len(tally.rows) > 2:
        return np.asarray(tally.weights / tally.weights.sum(axis=0))
    return rates(tally)[None]


def effective_rows(tally: Tally) -> Array:
    """How many rows of equal weight would measure each cell's rate as closely as its own do.

    This is Kish's effective size, taken class by class so that a heavier class costs nothing.
    """
    if tally.weighted is None:
        return np.asarray(tally.rows.sum(axis=0))
    squares, rows = tally.squared_weights, tally.rows.astype(np.float64)
    by_class = np.divide(tally.weights**2, squares, out=rows, where=squares > 0)
    return np.asarray(by_class.sum(axis=0))


def thin_bins_shrunk(bins: Tally, totals: Array, regular: int) -> Array | None:
    """The bins' events or sums, with those of thin reserved bins shrunk. None if no bin is thin.

    A thin bin's rate moves toward the overall one, and the more so the less all the bins differ. It
    then stays within the rates of the first `regular` bins, unless its own rows show beyond doubt
    that it lies outside them.
    """
    filled = bins.rows.sum(axis=0) > 0
    fewest = _THIN_EVENTS if bins.sums is None else _THIN_ROWS
    is_thin = filled & (bins.rows.min(axis=0) < fewest)
    is_thin[:regular] = False
    if not is_thin.any() or not rates_differ(bins := bins.take(filled)):
        return None
    observed, weight = Observed.of(bins), bins.weights.sum(axis=0)
    shrunk = unordered_curve(observed).rates
    regular_rates = (totals[filled] / weight)[: np.count_nonzero(filled[:regular])]
    ordinary = np.append(regular_rates, observed.overall)
    nearest = observed.rates.clip(ordinary.min(), ordinary.max())
    row_variance = observed.scale**2 if observed.scale else observed.slope(nearest)
    is_outside = observed.rows * (observed.rates - nearest) ** 2 > _SURE_Z**2 * row_variance
    shrunk = np.where(is_outside, shrunk, shrunk.clip(ordinary.min(), ordinary.max()))
    totals = totals.astype(np.float64)
    totals[is_thin] = (shrunk * weight)[is_thin[filled]]
    return totals


def _are_unequal(tally: Tally) -> bool:
    """Whether the rows differ in weight."""
    all_equal = tally.weights.sum(dtype=float) ** 2 / tally.rows.sum()
    return bool(tally.squared_weights.sum() > all_equal * (1 + 1e-9))


def _class_neutral(tally: Tally) -> Array:
    """Weight per class and cell, scaled so that each class averages 1 a row."""
    class_means = tally.weights.sum(axis=1) / np.maximum(tally.rows.sum(axis=1), 1)
    return np.asarray(tally.weights / np.where(class_means > 0, class_means, 1)[:, None])


def _weighted_mean_squares(tally: Tally, rows: Array) -> tuple[float, float]:
    """How far the cells' class weights would stray from the overall shares by chance, and do.

    Chance goes by the weights that each cell has, so one with a heavy row is expected to stray.
    """
    weights = tally.weights
    shares = weights.sum(axis=1) / weights.sum()
    strays = ((weights - shares[:, None] * weights.sum(axis=0)) ** 2).sum(axis=0)
    row_distances = 1 - 2 * shares + shares @ shares  # of a row of each class from the shares
    # A cell's size must not depend on its classes, as its own weight does if one class is heavier.
    sizes = _class_neutral(tally).sum(axis=0) * weights.sum() / tally.rows.sum()
    scale = rows / sizes**2 / (2 if len(shares) == 2 else 1)  # two classes make one rate
    by_chance = row_distances @ tally.squared_weights @ scale / len(rows)
    return float(by_chance), float(strays @ scale / (len(rows) - 1))


@dataclass(frozen=True)
class Variances:
    """A one-way analysis of variance of the target over some categories."""

    tally: Tally
    rows: Array  # effective rows
    within: float  # the mean squares
    between: float

    @classmethod
    def of(cls, tally: Tally) -> Self:
        rows, means = effective_rows(tally), outcomes(tally)
        total, size = float(rows.sum()), len(rows)
        if size < 2 or total <= size:
            return cls(tally, rows, math.inf, 0.0)
        if tally.sums is None and _are_unequal(tally):
            return cls(tally, rows, *_weighted_mean_squares(tally, rows))
        if len(means) > 1:
            within = (means * (1 - means)).sum(axis=0) @ rows / (total - size)
        else:
            within = deviations(tally) / tally.weights.sum(axis=0) @ rows / (total - size)
        distances = ((means - (means @ rows / total)[:, None]) ** 2).sum(axis=0)
        return cls(tally, rows, float(within), float(distances @ rows / (size - 1)))

    @property
    def is_chance(self) -> bool:
        """Whether the categories differ by under two standard deviations more than chance would."""
        if self.within == math.inf:
            return True
        total, size = float(self.rows.sum()), len(self.rows)
        lines = max(len(self.tally.rows) - 1, 1)
        deviation = math.sqrt((2 / (size - 1) + 2 / (total - size)) / lines)
        return self.between <= self.within * (1 + 2 * deviation)

    @property
    def chance_matters(self) -> bool:
        """Whether rates as counted would make the column look notably stronger than it is."""
        if len(self.rows) < 3 or self.within <= _SLIGHT_SHARE * self.between:
            return False
        chance_r2 = (len(self.rows) - 1) / float(self.rows.sum())
        if len(self.tally.rows) != 2:
            return chance_r2 > _SLIGHT_R2
        shares = self.tally.weights.sum(axis=1) / self.tally.weights.sum()
        return bool(chance_r2 * self.within > _SLIGHT_IV * shares.prod() ** 2)

    @property
    def shrunk_outcomes(self) -> Array:
        """Each cell's rate or class shares, moved toward the overall as if that were more rows."""
        weight, means = self.tally.weights.sum(axis=0), outcomes(self.tally)
        overall = (means @ weight / weight.sum())[:, None]
        return np.asarray(overall + self.rows / (self.rows + self._prior_rows) * (means - overall))

    @property
    def shrunk_totals(self) -> Array:
        """Each cell's shrunk events, or its shrunk sum."""
        return np.asarray(self.shrunk_outcomes[0] * self.tally.weights.sum(axis=0))

    @property
    def shrunk_tally(self) -> Tally:
        """The tally with shrunk weights or sums. Its rows stay as they were counted."""
        totals = self.shrunk_totals
        if self.tally.sums is not None:
            return replace(self.tally, sums=totals)
        others = self.tally.weights.sum(axis=0) - totals
        return replace(self.tally, weighted=np.array([others, totals]), weight_squares=None)

    @property
    def _prior_rows(self) -> float:
        """The rows that the overall rate is worth: the variance within over that between."""
        if self.is_chance:
            return math.inf
        total, size = float(self.rows.sum()), len(self.rows)
        typical_rows = (total - float(self.rows / total @ self.rows)) / (size - 1)
        return self.within * typical_rows / (self.between - self.within)
