"""`ScorecardClassifier`: bins and a scorecard as a scikit-learn classifier."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import log
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from bin2sql.api.estimator import BinsEstimator, Training, greater_class, training_rows
from bin2sql.api.recount import recount
from bin2sql.api.scorecard import scorecard
from bin2sql.api.spec import Spec
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.options import CardOptions, options_of
from bin2sql.scorecards.candidates import risk_term, weights_by_class
from bin2sql.scorecards.fit import NoPointsError
from bin2sql.scorecards.options import Settings
from bin2sql.scorecards.points import feature_points, whole
from bin2sql.scorecards.scale import Scale
from bin2sql.sources.targets import UnclearEventError, class_of
from bin2sql.spec.records import Label
from bin2sql.spec.scorecard import CardFit, Scorecard, score_bands
from bin2sql.spec.transform import Array
from bin2sql.workflow.exclusions import as_texts

_APART = "bin2sql"  # a name for the spec, so that an input may be called `score`
_ONE_SCORE = "No feature earned points, so every row gets the score of the overall event rate."


@dataclass(repr=False, eq=False, kw_only=True)
class ScorecardClassifier(ClassifierMixin, BinsEstimator):  # type: ignore[misc]
    """Fits bins and then a scorecard to a target of two classes. Both are in `spec_`.

    `features`, `method`, `settings`, `positive` and `folds` are as `bin2sql.fit` takes them, and
    the rest as `bin2sql.scorecard` does. With `spec`, a Spec or its path, the bins stay as they
    are, and their WoE and points are fitted anew.

    Every prediction comes from the card's whole points, so it is the one that the SQL gives.
    """

    points: float | None = None
    odds: float | None = None
    pdo: float | None = None
    range: Iterable[int] | str | None = None
    reverse: bool | None = None
    base_rate: float | str | None = None
    keep: str | Iterable[str] | None = None
    exclude: str | Iterable[str] | None = None
    protected: str | Iterable[str] | None = None
    max_features: int | None = None
    max_correlation: float | None = None
    max_p: float | None = None
    plain: bool | None = None
    pairs: int | None = None
    bands: int | Iterable[int] | None = None
    grades: Iterable[float] | str | None = None
    labels: Iterable[str] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the bins and the card. The columns of an array are called x0, x1 and so on."""
        columns, labels = self._columns(X, reset=True), _labels(y)
        rows = training_rows(columns, y if isinstance(y, pd.Series) else labels, sample_weight)
        classes = _two_classes(labels, rows.data.get(rows.weight))
        try:
            bins = self._bins(rows, self.positive)
        except UnclearEventError:
            bins = self._bins(rows, greater_class(rows))
        self.spec_, self.classes_ = self._with_card(bins, rows), classes
        return self

    def predict_proba(self, X: Any) -> Array:
        """The card's `probability` of the event, and the rest, in the order of `classes_`."""
        event = self.score_rows(X, "probability")["probability"].to_numpy()
        return np.column_stack([1 - event, event] if self._event_is_last else [event, 1 - event])

    def decision_function(self, X: Any) -> Array:
        """The log odds of `classes_[1]` that each row's score stands for."""
        scores = self.score_rows(X, "score")["score"].to_numpy()
        scaling = self.spec_.require_scorecard().require_scaling()
        of_event: Array = (scaling.offset - scores) / scaling.factor
        return of_event if self._event_is_last else -of_event

    def predict(self, X: Any) -> Array:
        """The likelier class."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def score_rows(
        self, X: Any, value: str | Iterable[str] = ("score", "probability", "band", "reasons")
    ) -> pd.DataFrame:
        """Each row's score and reasons, or any other `value` that `Spec.transform` takes."""
        check_is_fitted(self)
        spec = replace(self.spec_, name=_APART)
        frame: pd.DataFrame = spec.transform(self._columns(X, reset=False), value)
        frame.columns = [name.removeprefix(f"{_APART}_") for name in frame.columns]
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _event_is_last(self) -> bool:
        return bool(class_of(self.spec_.target, self.classes_.tolist()[1]))

    def _bins(self, rows: Training, positive: Label | None) -> Spec:
        """New bins or the saved ones, counted on these rows."""
        if self.spec is None:
            ruled_out = [*as_texts(self.exclude), *as_texts(self.protected)]
            return self._bins_of_columns(rows, positive, "binary", ruled_out)
        saved = self._saved_spec("features", "method", "settings")
        # The saved filter, holdout and weight were for other rows than these.
        bins = Spec.of(feature.with_statistics(None) for feature in saved.features.values())
        event = saved.target.positive if positive is None else positive
        counted = recount(
            bins, rows.data, rows.target, positive=event, weight=rows.weight, folds=self.folds
        )
        # The saved card is there for its settings and reason codes.
        return replace(
            counted, scorecard=saved.scorecard, exclude=saved.exclude, protected=saved.protected
        )

    def _with_card(self, bins: Spec, rows: Training) -> Spec:
        options = {key: getattr(self, key) for key in options_of(CardOptions)}
        try:
            return scorecard(bins, rows.data, force=True, **options)
        except NoPointsError:
            # One poor fold or candidate should rank last in a search, rather than stop it.
            notes.warning(_ONE_SCORE)
        scale = Settings.of(options, bins.scorecard).scale
        return replace(bins, scorecard=_flat_card(bins, scale))


def _labels(y: Any) -> Array:
    if y is None:
        raise Bin2SqlError("a scorecard requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise Bin2SqlError("the target has missing values (NaN). Drop those rows.")
    assert_all_finite(labels, input_name="y")
    return labels


def _two_classes(labels: Array, weights: Any) -> Array:
    # scikit-learn's checks look for the words of both errors.
    kind = type_of_target(labels, input_name="y", raise_unknown=True)
    if kind != "binary":
        raise Bin2SqlError(
            f"the target is {kind}. Only binary classification is supported. Recode it as the "
            "event and the rest."
        )
    classes: Array = np.unique(labels if weights is None else labels[np.asarray(weights) != 0])
    if len(classes) < 2:
        raise Bin2SqlError("the target has only one class. Give rows of both.")
    return classes


def _flat_card(bins: Spec, scale: Scale) -> Scorecard:
    """A card that gives every row one score. It needs a feature, whose points are all 0."""
    feature = next(iter(bins.features.values()))
    others, events = weights_by_class(feature).sum(axis=1)
    scaling, rate = scale.scaling, scale.base_rate or events / (others + events)
    base = whole(scaling.offset + scaling.factor * log((1 - rate) / rate))
    no_points = feature_points(risk_term(feature), 0.0, scaling)
    card = Scorecard(
        base, {feature.name: no_points}, scaling, score_bands([]), reverse=scaling.reverse
    )
    return replace(card, fit=CardFit(notes=(_ONE_SCORE,), digest=card.digest))
