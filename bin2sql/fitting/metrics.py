"""How well bins predict rows, when each bin predicts what it held in training.

Every score of a fold is computed here: those of `fit`, those of `compare`, and those by which a
tree chooses its size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from bin2sql.counts.statistics import Shrunk, rates_of, woe_and_iv_of
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import majority
from bin2sql.spec.measures import concordance
from bin2sql.spec.records import TargetKind
from bin2sql.spec.transform import Array

_ROUNDING = 1e-12  # a spread this small is only the rounding of floats


@dataclass(frozen=True)
class Prediction:
    """Rows counted in bins, and what the training rows of each bin predict for them."""

    rows: Tally
    training: Tally  # in the same bins
    shrunk: Shrunk | None = None  # the training totals, if the method shrinks them

    @cached_property
    def by_bin(self) -> Array:
        """Classes × bins: each class's share, or in one line the mean above the origin."""
        if len(self.training.rows) > 2:
            return predictions(self.training)
        rate = rates_of(self.training, self.shrunk)["rate"]
        return np.array([1 - rate, rate] if self.rows.sums is None else [rate - self.rows.origin])

    @cached_property
    def overall(self) -> Array:
        """Classes × 1: the same, as predicted with no bins."""
        return predictions(self.training.runs(np.array([0])))

    @property
    def woe(self) -> Array:
        """Each bin's WoE in training, for a binary target."""
        return woe_and_iv_of(self.training, self.shrunk)[0]

    @property
    def lifts(self) -> Array:
        """How far each bin's prediction lies above the overall one."""
        return np.asarray(self.by_bin - self.overall)

    @property
    def score(self) -> float:
        """The AUC, or for a continuous target the R²."""
        return float(score(self.by_bin[:, None], self.rows)[0])

    @property
    def accuracy(self) -> float:
        """The share of the weight that is in its bin's predicted class."""
        weights = self.rows.weights
        predicted_rightly = weights[majority(self.by_bin), np.arange(len(self.rows))]
        return float(predicted_rightly.sum() / weights.sum())

    @property
    def capped_iv(self) -> float:
        """The lesser of the rows' own IV and the IV that the training WoE earns on them.

        The first rewards many bins for their noise, and the second rewards an exaggerated WoE.
        `compare` looks for overfitting with the lesser, which is fooled by neither.
        """
        non_events, events = _class_shares(self.rows.weights)
        counted_afresh = woe_and_iv_of(self.rows)[1].sum()
        return float(min(counted_afresh, (non_events - events) @ self.woe))


def metric_of(tally: Tally) -> str:
    """The name of what `score` measures."""
    return "AUC" if tally.sums is None else "R2"


def predictions(training: Tally) -> Array:
    """Each bin's class shares, or its mean above the origin. An empty bin predicts the overall."""
    weight = training.weights.sum(axis=0)
    amounts = training.weights if training.sums is None else training.sums[None]
    overall = amounts.sum(axis=1, keepdims=True) / weight.sum()
    return np.where(weight > 0, amounts / np.where(weight > 0, weight, 1), overall)


def score(predicted: Array, rows: Tally) -> Array:
    """Each model's AUC, macro one-against-rest AUC or R², on rows counted in the same bins.

    `predicted` is classes × models × bins.
    """
    if rows.sums is not None:
        return _r2(predicted[0], rows)
    classes = np.flatnonzero(rows.rows.any(axis=1))
    if len(classes) < 2:
        return np.full(predicted.shape[1], 0.5)
    if len(predicted) == 2:  # both classes have the same AUC
        classes = classes[1:]
    weight = rows.weights.sum(axis=0)
    aucs = [_auc(weight - rows.weights[i], rows.weights[i], predicted[i]) for i in classes]
    return np.asarray(sum(aucs) / len(aucs))


def _r2(means: Array, rows: Tally) -> Array:
    """The R² of each model, where `means` is models × bins."""
    assert rows.sums is not None
    assert rows.squares is not None
    weight, squares = rows.weights.sum(axis=0), rows.squares.sum()
    spread = squares - rows.sums.sum() ** 2 / weight.sum()
    errors = squares + (means * (means * weight - 2 * rows.sums)).sum(axis=1)
    if spread > _ROUNDING * squares:
        return np.asarray(1 - errors / spread)
    return np.zeros(len(means))


def _auc(non_events: Array, events: Array, shares: Array) -> Array:
    """The AUC of each model, where `shares` is models × bins. Shares tie at 12 decimals."""
    # Each model's keys lie above those of the model before, so that one sort ranks them all.
    model_offsets = np.arange(len(shares))[:, None] << 42
    keys = (shares * 1e12).round().astype(np.int64) + model_offsets
    ranks = np.unique(keys, return_inverse=True)[1].reshape(shares.shape)
    return np.asarray(concordance(non_events / non_events.sum(), events, ranks) / events.sum())


def inconsistency(classes: Array) -> int:
    """The rows that are outside their cell's largest class."""
    return round(float(classes.sum() - classes.max(axis=0).sum()))


def strength_and_z(folds: Sequence[Prediction], kind: TargetKind) -> tuple[float, float]:
    """The IV, R² or AUC of all the folds together, and its distance from chance in errors."""
    if kind == "binary":
        return _pooled_iv(folds)
    if kind == "continuous":
        return _pooled_r2(folds)
    return _mean_auc(folds)


def _pooled_iv(folds: Sequence[Prediction]) -> tuple[float, float]:
    """IV is the non-events' mean WoE less the events', so its error is that of two means.

    Both take the variance over all rows, as a few events would understate their own.
    """
    woe = np.concatenate([fold.woe for fold in folds])
    shares = _class_shares(np.hstack([fold.rows.weights for fold in folds]))
    rows = np.hstack([fold.rows.rows for fold in folds])
    iv = float((shares[0] - shares[1]) @ woe)
    bin_shares = rows.sum(axis=1) @ shares / rows.sum()
    variance = bin_shares @ (woe - bin_shares @ woe) ** 2
    return iv, _z(iv, variance * (1 / rows.sum(axis=1)).sum())


def _pooled_r2(folds: Sequence[Prediction]) -> tuple[float, float]:
    """The R², with the z of the covariance between the predictions and the target."""
    rows = reduce(Tally.followed_by, [fold.rows for fold in folds])
    assert rows.sums is not None
    assert rows.squares is not None
    weight = rows.weights[0]
    mean = rows.sums.sum() / weight.sum()
    variance = rows.squares.sum() / weight.sum() - mean**2
    if variance <= _ROUNDING * mean**2:
        return 0.0, 0.0
    lifts = np.concatenate([fold.lifts[0] for fold in folds]) / variance**0.5
    covariance = lifts @ (rows.sums - mean * weight) / variance**0.5 / weight.sum()
    chance_variance = lifts**2 @ ((weight / weight.sum()) ** 2 / np.maximum(rows.rows[0], 1))
    [r2] = _r2(np.hstack([fold.by_bin for fold in folds]), rows)
    return float(r2), _z(covariance, chance_variance)


def _mean_auc(folds: Sequence[Prediction]) -> tuple[float, float]:
    """The AUC, with the z of how much the bins raise the predicted share of each row's class."""
    weights = np.hstack([fold.rows.weights for fold in folds])
    weights = weights / weights.sum()
    rows = np.hstack([fold.rows.rows for fold in folds]).sum(axis=0)
    priors = weights.sum(axis=1)
    lifts = np.hstack([fold.lifts for fold in folds])
    lifts -= priors @ lifts
    chance_variance = priors @ lifts**2 @ (weights.sum(axis=0) ** 2 / np.maximum(rows, 1))
    auc = float(np.mean([fold.score for fold in folds]))
    return auc, _z((lifts * weights).sum(), chance_variance)


def _class_shares(weights: Array) -> Array:
    """Each bin's share of each class's weight."""
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _z(estimate: float, variance: float) -> float:
    if variance**0.5 < _ROUNDING:
        return 0.0
    return float(estimate / variance**0.5)
