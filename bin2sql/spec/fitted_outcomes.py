"""How well a feature or a card ranked its own rows, and how much of that new rows should show."""

from dataclasses import dataclass

import numpy as np

from bin2sql.spec.baseline import score_baseline
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import auc_and_ks, effective_rows
from bin2sql.spec.records import Statistics
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.transform import Array

# A cut that was searched for fits about as much noise as this many cuts that were fixed beforehand.
_FREEDOM_PER_CUT = 4
_MANUAL_METHOD = "manual"  # that of bins which a recipe spells out
SAME_RATE = 1e-5  # a card rounds the rates that it records


@dataclass(frozen=True)
class FittedOutcomes:
    """What a spec with a binary target says of one feature, or of the score."""

    gini: float  # on the rows that the bins or points were fitted to
    fair_gini: float  # the same, less the part that is fitted noise
    variance: float  # of the fitted rows' log odds: the sum of 1 / effective rows of each class
    # Weights that are as uneven as the fitted ones give n rows a variance of this over n. It is 0
    # if the spec does not record them.
    row_variance: float
    event_part: float = 0.5  # the part of both variances that is due to the events

    @property
    def fair_variance(self) -> float:
        """A larger `variance` for `fair_gini`, which is less sure if much was taken off."""
        kept = self.fair_gini / self.gini if self.fair_gini > 0 else 0.0
        return self.variance * (2 - kept) ** 2

    @classmethod
    def of(cls, counted: Statistics, gini: float, fair_gini: float) -> "FittedOutcomes":
        variance = _variance(counted)
        row_variance = variance * counted.rows if counted.effective_rows else 0.0
        event_part = float(_class_variances(counted)[1]) / variance
        return cls(gini, fair_gini, variance, row_variance, event_part)


NO_OUTCOMES = FittedOutcomes(gini=0.0, fair_gini=0.0, variance=0.0, row_variance=0.0)


def feature_outcomes(feature: Feature) -> FittedOutcomes | None:
    """How well a feature ranked its rows, or None unless they held both of two classes."""
    counted = feature.require_counted("counts")
    if not _has_both_classes(counted):
        return None
    others, events = counted_weights(counted)
    auc, _ = auc_and_ks(others, events, np.array([item.rate for item in counted.bins]))
    gini = 2 * auc - 1
    return FittedOutcomes.of(counted, gini, gini * _lasting_part(feature))


def score_outcomes(spec: Binning) -> FittedOutcomes | None:
    """How well the card ranked its rows, or None unless it was measured on a binary target."""
    card = spec.require_scorecard()
    distribution, fit = score_baseline(spec), card.measured
    gini = distribution.gini if distribution else None
    if gini is None and fit and fit.fitted:
        gini = fit.fitted.gini
    features = [feature for feature in spec.features.values() if feature.points]
    if gini is None or not all(_has_both_classes(f.require_counted("counts")) for f in features):
        return None
    gaps = np.array([_gap_in_points(feature, card) for feature in features])
    lasting = gaps @ [_lasting_part(feature) for feature in features]
    ginis = [gini * float(lasting / gaps.sum()) if gaps.any() else 0.0]
    if fit:
        ginis += [measured.gini for measured in (fit.held_out, fit.estimated) if measured]
    finest = max(features, key=lambda feature: feature.size)  # each has counted all the rows
    return FittedOutcomes.of(finest.require_counted("counts"), gini, min(ginis))


def calibrated_samples(card: Scorecard) -> list[tuple[int, float]]:
    """The rows and the event rate by which a calibrated card's own samples are recognised.

    Those are its fitted rows, its holdout, and the two together.
    """
    if card.fit is None or not card.shift:
        return []
    samples = [sample.bands for sample in (card.fit.fitted, card.fit.held_out) if sample]
    if len(samples) > 1:
        samples.append(samples[0] + samples[1])
    totals = []
    for bands in filter(None, samples):
        weights = [band.rows if band.weight is None else band.weight for band in bands]
        rate = np.average([band.rate or 0 for band in bands], weights=weights)
        totals.append((sum(band.rows for band in bands), float(rate)))
    return totals


def _has_both_classes(counted: Statistics) -> bool:
    if counted.target.kind != "binary":
        return False
    non_events, events = counted_weights(counted).sum(axis=1)
    return bool(non_events > 0 and events > 0)


def counted_weights(counted: Statistics) -> Array:
    """The weight of non-events and of events in each bin."""
    weights, events = np.array([(b.weighted_rows, b.events) for b in counted.bins], float).T
    return np.array([np.maximum(weights - events, 0), events])


def _variance(counted: Statistics) -> float:
    """The sum of 1 / effective rows of each class."""
    return float(_class_variances(counted).sum())


def _class_variances(counted: Statistics) -> Array:
    classes = np.array(counted.effective_rows)
    if not len(classes) or not classes.all():
        classes = _class_rows(counted)
    return 1 / classes


def _class_rows(counted: Statistics) -> Array:
    """The effective rows of each class, as far as the rows and weights of the bins show them.

    They show exactly if one weight for each class explains every bin's rows, as in a case-control
    sample. Otherwise the rows of a bin are taken to weigh the same.
    """
    weights, rows = counted_weights(counted), np.array([item.rows for item in counted.bins])
    if counted.target.weight and np.count_nonzero(rows) > len(weights):
        rows_per_weight = np.linalg.lstsq(weights.T, rows, rcond=None)[0]
        if (rows_per_weight > 0).all() and np.allclose(rows_per_weight @ weights, rows):
            return np.asarray(rows_per_weight * weights.sum(axis=1))
    row_weights = weights.sum(axis=0) / np.maximum(rows, 1)
    return effective_rows(weights.sum(axis=1), weights @ row_weights)


def _lasting_part(feature: Feature) -> float:
    """The part of a feature's fitted strength that new rows can be expected to show, from 0 to 1.

    Cross-validation measures it, but cannot repeat a choice that was made by hand. Otherwise it is
    what is left after the IV that noise would give to so many categories or cuts.
    """
    counted = feature.require_counted("counts")
    if not counted.iv or counted.iv < 0:
        return 0.0
    parts = []
    if counted.strength and counted.strength.in_sample > 0:
        parts.append(counted.strength.held_out / counted.strength.in_sample)
    is_given = feature.fit is not None and feature.fit.method == _MANUAL_METHOD
    if not parts or is_given or feature.by_hand:
        if counted.categories:
            freedom = len(counted.categories) - 1
        else:
            freedom = _FREEDOM_PER_CUT * (len(counted.bin_rows) - 1)
        parts.append(1 - freedom * _variance(counted) / counted.iv)
    return max(0.0, min(1.0, *parts))


def _gap_in_points(feature: Feature, card: Scorecard) -> float:
    """By how many points a feature makes the mean event riskier than the mean non-event, or 0."""
    assert feature.points
    counted = feature.require_counted("counts")
    points = [feature.points.by_id[item.id] for item in counted.bins]
    others, events = (np.average(points, weights=side) for side in counted_weights(counted))
    return max(0.0, float(card.risks(events - others)))
