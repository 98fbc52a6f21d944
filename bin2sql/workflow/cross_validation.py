"""Measuring features' cross-validated strength, from the counts that a source gave."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.cross_validation import (
    Refit,
    discounted,
    in_few_ranges,
    in_own_bins,
    refit_by,
    refit_cross_by,
    strength_by_curve,
    strength_of,
)
from bin2sql.fitting.fit import Fitted, fit_with_curve, fits_jointly
from bin2sql.fitting.folds import folds_of
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.smooth import SmoothBinner
from bin2sql.sources.base import Request, Source
from bin2sql.sources.ranges import as_engine_counts
from bin2sql.sources.targets import ClippedTarget, clipped_if_heavy_tailed
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Strength, Target
from bin2sql.spec.transform import Array
from bin2sql.wording import flag
from bin2sql.workflow.crosses import CountedCross, FittedAxis

_MOST_FOLDS = 100


def require_folds(folds: object, optional: bool = True) -> None:
    """Refuse a number of folds that is out of range. If they are `optional`, 0 means none."""
    count = int(folds) if isinstance(folds, Integral) else -1
    if not (2 <= count <= _MOST_FOLDS or (optional and count == 0)):
        or_none = ", or 0 for none" if optional else ""
        raise Bin2SqlError(
            f"{flag('--folds')} takes a whole number from 2 to {_MOST_FOLDS}{or_none}, and not "
            f"{folds!r}."
        )


@dataclass
class Validator:
    """Measures features while their counts are at hand, and keeps the figures by name."""

    source: Source
    target: Target
    folds: int
    _strengths: dict[str, Strength] = field(default_factory=dict)
    # The features whose z is still to be measured against the clipped target, with their methods.
    _waiting: list[tuple[Feature, Method | None]] = field(default_factory=list)

    @property
    def is_on(self) -> bool:
        return bool(self.folds and self.target.name)

    def measure(
        self,
        feature: Feature,
        counts: Counts,
        method: Method | None,
        ranges: Counts | None = None,
        fitted: Fitted | None = None,
    ) -> None:
        """Bins with no method, or with one that does not learn, stay as they are in each fold.

        `ranges` are the counts as the source gave them, if `counts` were made finer. What the
        method has `fitted` to these counts, if that is at hand, spares fitting it again.
        """
        if not self.is_on:
            return
        if method and (not method.learns or fits_jointly(method)):
            method = None
        if strength := self._strength_by(method, feature, counts, ranges, fitted):
            self._strengths[feature.name] = strength
            if self._clipped_target:
                self._waiting.append((feature, method))

    def _strength_by(
        self,
        method: Method | None,
        feature: Feature,
        counts: Counts,
        ranges: Counts | None = None,
        fitted: Fitted | None = None,
    ) -> Strength | None:
        if isinstance(method, SmoothBinner) and not fitted:
            with suppress(Bin2SqlError):  # these rows may not meet its limits
                fitted = fit_with_curve(method, counts, quiet=True, explain=False)
        if fitted and fitted.smoothed:
            return strength_by_curve(feature, fitted, self.folds, self._weight_spread)
        if method is None:
            cells = in_own_bins(counts, feature)
            return self._strength(feature, cells, cells, lambda _: feature)
        cells = counts if ranges is None or feature.cuts is None else ranges
        if feature.cuts is not None:  # so that every source deals the same folds
            cells = as_engine_counts(cells, Request(cells.name, tuple(feature.listed)))
        refit = refit_by(method, feature)
        return self._strength(feature, counts, in_few_ranges(cells, feature), refit)

    def measure_cross(self, feature: Feature, cross: CountedCross) -> None:
        """`feature` has the bins over all of `cross.axes`, before any is made coarser."""
        if not self.is_on:
            return
        refit = refit_cross_by(cross.method, cross.axes)
        if strength := self._strength(feature, cross.counts, cross.counts, refit):
            optimism = sum(map(self._optimism, cross.fitted_axes))
            self._strengths[feature.name] = discounted(strength, optimism, self.target)

    def held_out(self, name: str) -> float:
        """A feature's cross-validated figure, or infinity if it has none."""
        return self._strengths[name].held_out if name in self._strengths else math.inf

    def forget(self, name: str) -> None:
        self._strengths.pop(name, None)
        self._waiting = [waiting for waiting in self._waiting if waiting[0].name != name]

    def strengths(self) -> dict[str, Strength]:
        """The figures so far, by name.

        A few extreme amounts would drown every column's signal. So where the target has them, the
        features are counted once more, all together, for a z against the clipped target.
        """
        waiting, self._waiting = self._waiting, []
        if waiting and self._clipped_target:
            requests = [request_for(feature, method is not None) for feature, method in waiting]
            counted = self.source.count(requests, self._clipped_target)
            for (feature, method), counts in zip(waiting, counted, strict=True):
                clipped = self._strength_by(method, feature, replace(counts, target=self.target))
                if clipped:
                    measured = self._strengths[feature.name]
                    self._strengths[feature.name] = replace(measured, z=clipped.z)
        return self._strengths

    @property
    def has_heavy_tails(self) -> bool:
        return self.is_on and self._clipped_target is not None

    @cached_property
    def _clipped_target(self) -> ClippedTarget | None:
        if self.target.kind != "continuous":
            return None
        request = Request(str(self.target.name), rough=True)
        [amounts] = self.source.count([request], Target(weight=self.target.weight))
        return clipped_if_heavy_tailed(self.target, as_engine_counts(amounts, request))

    def _optimism(self, axis: FittedAxis) -> float:
        """What an axis's groups gain on held-out rows from having been chosen with those rows.

        A cross's folds are dealt from its combinations, so they cannot group the categories again.
        """
        if axis.feature.groups is None or not axis.method.learns:
            return 0.0
        regroup = refit_by(axis.method, axis.feature)
        # With no record of a fit, no rate is shrunk, as none is in a cross.
        kept = replace(axis.feature, fit=None)
        seen = self._strength(kept, axis.counts, axis.counts, lambda _: kept)
        unseen = self._strength(
            kept, axis.counts, axis.counts, lambda rows: replace(regroup(rows), fit=None)
        )
        return max(0.0, seen.held_out - unseen.held_out) if seen and unseen else 0.0

    def attached(self, features: Iterable[Feature]) -> list[Feature]:
        """These counted features, each with its strength if that was measured."""
        strengths = self.strengths()
        return [
            feature.with_statistics(replace(feature.statistics, strength=strengths[feature.name]))
            if feature.statistics and feature.name in strengths
            else feature
            for feature in features
        ]

    def _strength(
        self, feature: Feature, counts: Counts, cells: Counts, refit: Refit
    ) -> Strength | None:
        folds = folds_of(cells, self.folds, self._weight_spread)
        if not folds or not all(training.has_two_outcomes for training, _ in folds):
            return None
        return strength_of(feature, counts, refit, folds, self._weight_spread)

    @cached_property
    def _weight_spread(self) -> Array | None:
        """For each class, the variance of its rows' weights over their mean squared."""
        if self.target.weight is None:
            return None
        [counts] = self.source.count([Request(self.target.weight, rough=True)], self.target)
        rows, weights = counts.tally.rows, counts.tally.weights
        totals = weights.sum(axis=1, keepdims=True)
        shares = weights / np.where(totals > 0, totals, 1)
        spread = rows.sum(axis=1) * (shares**2 / np.maximum(rows, 1)).sum(axis=1) - 1
        return np.asarray(spread.round(2))  # which hides whether a source counted in ranges


def request_for(feature: Feature, refitted: bool) -> Request:
    """Bins that are refitted are counted as their fit counted them, so as to get its folds."""
    request = Request.of(feature)
    return replace(request, apart=tuple(feature.listed)) if refitted and feature.cuts else request
