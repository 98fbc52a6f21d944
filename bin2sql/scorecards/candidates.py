"""Which features may enter a scorecard, and on what terms. All of it follows from their counts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bin2sql.fitting.screening import SIGNAL_Z, without_evidence
from bin2sql.scorecards.regression import Candidate, bounded_minimum, damped
from bin2sql.scorecards.totals import BinnedRows, Model, ModelTerm, Moments
from bin2sql.spec.feature import Feature
from bin2sql.spec.fitted_outcomes import counted_weights
from bin2sql.spec.scorecard import Scaling
from bin2sql.spec.transform import Array

MOST_COEFFICIENT = 20.0
_PRICE_OF_FREEDOM = 0.75  # under 1, since the screen has already turned most noise away
_LEAST_KEPT_SPREAD = 2  # points, so that some are left after rounding
_LEAST_EIGENVALUE = 1e-9  # which gives features that repeat each other a huge VIF, not an error


def weights_by_class(feature: Feature) -> Array:
    """The weight of non-events and of events in each bin."""
    return counted_weights(feature.require_counted("scorecard"))


def risk_term(feature: Feature) -> ModelTerm:
    """Minus the WoE, so that a coefficient above 0 gives a riskier bin fewer points."""
    bins = feature.require_counted("scorecard").bins
    return ModelTerm(feature, {item.id: -(item.woe or 0.0) for item in bins})


def _values(term: ModelTerm) -> Array:
    return np.array([term.by_id[bin_id] for bin_id in term.feature.rule.keys])


def spread(term: ModelTerm) -> float:
    """The distance from the least to the greatest value that a term gives any row."""
    bins = term.feature.require_counted("scorecard").bins
    values = [term.by_id[item.id] for item in bins if item.weighted_rows > 0]
    return max(values) - min(values)


def entrants(
    features: Sequence[Feature], keep: Collection[str], scaling: Scaling
) -> list[Candidate]:
    """A candidate for each feature. One that cannot be told from noise is held at 0, unless kept.

    That is judged as `fit` judges columns, for the sake of the features that the user named. Clear
    cross-validated signal also clears a feature, as it may have been counted on new rows since.
    """
    doubted = without_evidence(features).keys() - keep
    candidates = []
    for feature in features:
        entrant = candidate(feature, feature.name in keep, scaling)
        strength = feature.require_counted("scorecard").strength
        if feature.name in doubted and strength and strength.z < SIGNAL_Z:
            entrant = replace(entrant, overfit=max(entrant.overfit, _gain(entrant.term)), most=0.0)
        candidates.append(entrant)
    return candidates


def _gain(term: ModelTerm) -> float:
    """The log-likelihood that the first unit of a term's coefficient gains on the fitted rows."""
    others, events = weights_by_class(term.feature)
    rate = events.sum() / (others.sum() + events.sum())
    return float((events * (1 - rate) - others * rate) @ _values(term))


def _measured_overfit(term: ModelTerm) -> float:
    """The part of a term's gain that cross-validation did not find on other rows."""
    held_out_iv = term.feature.require_counted("scorecard").held_out
    if held_out_iv is None:
        return 0.0
    others, events = weights_by_class(term.feature).sum(axis=1)
    return max(0.0, _gain(term) - float(others * events / (others + events)) * held_out_iv)


def _overfit(term: ModelTerm) -> float:
    """The part of a term's gain that is chance, or 0 if `fit` was told not to measure that.

    A smooth curve gains about one row's worth for each of its parameters, which is a steadier
    figure than cross-validation gives.
    """
    counted, curve = term.feature.require_counted("scorecard"), term.feature.curve
    if curve is None or counted.strength is None:
        return _measured_overfit(term)
    rows_worth = _PRICE_OF_FREEDOM * curve.freedom
    if not counted.effective_rows:
        return rows_worth
    class_weights = weights_by_class(term.feature).sum(axis=1)
    row_weights = class_weights / counted.effective_rows
    return rows_worth * float(row_weights @ class_weights[::-1] / class_weights.sum())


def candidate(feature: Feature, kept: bool, scaling: Scaling) -> Candidate:
    """A feature pays, for each unit of its coefficient, the fit that new rows would not show."""
    term, (others, events) = risk_term(feature), weights_by_class(feature)
    values, overfit = _values(term), _overfit(term)
    # With no limit, bins of one class would get endless points. Their WoE is already smoothed.
    mixed_levels = set(values[(others > 0) & (events > 0)])
    most = 1.0 if len(mixed_levels) < 2 else MOST_COEFFICIENT
    least = _LEAST_KEPT_SPREAD / abs(scaling.factor) / spread(term) if kept else 0.0
    return Candidate(term, spread(term), overfit, least, max(most, 2 * least), penalised=not kept)


def first_guess(candidates: Sequence[Candidate], plain: Moments) -> Array:
    """The coefficients to start from, given the terms' `plain_moments`.

    Alone, each term would have a coefficient of 1. These are what least squares makes of that,
    once it allows for how the terms overlap.
    """
    others, events = weights_by_class(candidates[0].term.feature).sum(axis=1)
    curvature = others * events / (others + events)
    hessian = damped(curvature * _covariances(plain))
    penalties = np.array([c.overfit if c.penalised else 0.0 for c in candidates])
    least, most = np.array([(candidate.least, candidate.most) for candidate in candidates]).T
    slopes = bounded_minimum(hessian, hessian.diagonal() - penalties, least, most, least)
    return np.array([np.log(events / others), *slopes])


def agrees_with_counts(terms: Sequence[ModelTerm], plain: Moments) -> bool:
    """Whether the rows behind these `plain_moments` are those that the features were counted on."""
    # At even odds, the gradient is half of the classes' difference, and the curvature is a quarter.
    by_class = 2 * plain.hessian[0] + np.array([plain.gradient, -plain.gradient])
    for term, term_by_class in zip(terms, by_class.T[1:], strict=True):
        weights, values = weights_by_class(term.feature), _values(term)
        counted = np.array([weights.sum(axis=1), weights @ values])
        scale = np.array([[weights.sum()], [weights.sum(axis=0) @ np.abs(values)]])
        if (np.abs(counted - [by_class[:, 0], term_by_class]) > 1e-9 * scale).any():
            return False
    return True


def optimism(candidates: Sequence[Candidate], coefficients: Array) -> float | None:
    """By how much new rows' classes will lie closer in log odds than those of the fitted rows.

    It is the terms' measured overfit, and one row's worth for each coefficient. Without held-out
    figures there is none to give.
    """
    slopes = zip(candidates, coefficients[1:], strict=True)
    used = [(entrant, slope) for entrant, slope in slopes if slope]
    any_feature = used[0][0].term.feature  # all were counted on the same rows
    counted = any_feature.require_counted("scorecard")
    if counted.held_out is None:
        return None
    others, events = weights_by_class(any_feature).sum(axis=1)
    row_weight = (others + events) / counted.rows
    overfits = [
        max(entrant.overfit, _measured_overfit(entrant.term)) * slope for entrant, slope in used
    ]
    excess = sum(overfits) + row_weight * len(used)
    return float(excess * (1 / others + 1 / events))


def _covariances(moments: Moments) -> Array:
    products = moments.hessian / moments.hessian[0, 0]
    return np.asarray(products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:]))


def correlations(moments: Moments) -> Array:
    """The terms' correlations, with each row weighted as the likelihood weights it."""
    covariances = _covariances(moments)
    deviations = np.sqrt(np.maximum(covariances.diagonal(), np.finfo(float).tiny))
    return np.asarray(covariances / deviations / deviations[:, None])


def plain_moments(rows: BinnedRows, terms: Sequence[ModelTerm]) -> Moments:
    """The moments whose `correlations` are Pearson's. They take a pass over the rows."""
    # With no coefficients every row has the same curvature, so the Hessian is of plain products.
    return rows.moments(Model(terms, np.zeros(len(terms) + 1)))


def inflation_factors(matrix: Array) -> list[float]:
    """Each term's VIF, from the terms' correlations."""
    eigenvalues, vectors = np.linalg.eigh(matrix)
    return [float(vif) for vif in vectors**2 @ (1 / np.maximum(eigenvalues, _LEAST_EIGENVALUE))]


@dataclass(frozen=True)
class Likeness:
    """Pearson's correlations between terms, by their features' names."""

    places: dict[str, int]
    matrix: Array

    @classmethod
    def of(cls, terms: Sequence[ModelTerm], plain: Moments) -> Self:
        places = {term.feature.name: place for place, term in enumerate(terms)}
        return cls(places, correlations(plain))

    def between(self, names: Sequence[str], others: Sequence[str]) -> Array:
        down, across = ([self.places[name] for name in side] for side in (names, others))
        return self.matrix[down][:, across]


def has_no_signal(entrant: Candidate) -> bool:
    """Whether a term's penalty would hold its coefficient at 0, even with no other term."""
    return _gain(entrant.term) <= entrant.overfit * (1 + 1e-9)
