"""Trying a method on one column's counts, and choosing the best of several."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bin2sql.counts.statistics import rates_of, tally_bins
from bin2sql.counts.tally import Counts
from bin2sql.fitting.cross_validation import predict
from bin2sql.fitting.fit import shrunk_bins
from bin2sql.fitting.folds import Fold
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.metrics import inconsistency
from bin2sql.fitting.search.cells import in_rows
from bin2sql.spec.feature import Feature

Fit = Callable[[Any, Counts], Feature]  # from a method and counts
_SAME_SCORE = 0.005  # an AUC or R² that is this near the top counts as equal to it


@dataclass(frozen=True)
class Trial:
    """How a method did on a column. A measure is None where the target does not define it."""

    feature: str
    method: str
    bins: int
    inconsistency: int | None
    accuracy: float | None
    auc: float | None
    r2: float | None
    standard_error: float  # of the AUC or R², over the folds
    train_iv: float | None
    held_out_iv: float | None  # capped in each fold, unlike the cross-validated IV of `fit`
    best: bool = False

    @property
    def score(self) -> float:
        return (self.r2 if self.auc is None else self.auc) or 0.0

    @property
    def overfits(self) -> bool:
        """Whether the WoE would mislead, however well the bins rank."""
        return (self.train_iv or 0.0) > 2 * max(self.held_out_iv or 0.0, 0.0) + 0.1


def try_method(
    label: str, method: Method, fit: Fit, counts: Counts, folds: Sequence[Fold]
) -> tuple[Trial, Feature]:
    """The method's measures, and its bins for all the rows."""
    feature = fit(method, counts)
    bare = replace(method.without_names(), merge=None)  # a fold may have other bins
    by_fold = [predict(fit(bare, training), training, tested) for training, tested in folds]
    scores = [fold.score for fold in by_fold]
    by_bin = tally_bins(feature.rule, counts)
    has_classes = counts.target.kind != "continuous"
    train_iv = held_out_iv = None
    if counts.target.kind == "binary":
        train_iv = float(rates_of(by_bin, shrunk_bins(feature, counts, by_bin))["iv"].sum())
        held_out_iv = float(np.mean([fold.capped_iv for fold in by_fold]))
    trial = Trial(
        feature=counts.name,
        method=label,
        bins=feature.size,
        inconsistency=inconsistency(in_rows(by_bin)) if has_classes else None,
        accuracy=float(np.mean([fold.accuracy for fold in by_fold])) if has_classes else None,
        auc=float(np.mean(scores)) if has_classes else None,
        r2=None if has_classes else float(np.mean(scores)),
        standard_error=float(np.std(scores, ddof=1) / len(scores) ** 0.5),
        train_iv=train_iv,
        held_out_iv=held_out_iv,
    )
    return trial, feature


def best_of(trials: Sequence[Trial]) -> int:
    """The place of the fewest bins that score about as well as any, without overfitting."""
    places = [place for place, trial in enumerate(trials) if not trial.overfits]
    if not places:
        places = list(range(len(trials)))
    top = max((trials[place] for place in places), key=lambda trial: trial.score)
    least_score = top.score - max(top.standard_error, _SAME_SCORE)
    near_top = [place for place in places if trials[place].score >= least_score]
    return min(near_top, key=lambda place: (trials[place].bins, -round(trials[place].score, 12)))
