"""What the scikit-learn estimators share: their inputs as named columns, and nested parameters."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from bin2sql.api.fit import fit
from bin2sql.api.spec import Spec, load
from bin2sql.disk import PathLike
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.screening import Screen
from bin2sql.fitting.settings.choices import Choice, MethodLike
from bin2sql.fitting.settings.recipes import Features, named_features
from bin2sql.messages import notes
from bin2sql.naming import matching
from bin2sql.options import FOLDS
from bin2sql.sources.base import Request
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import Label, Target, TargetType
from bin2sql.workflow.exclusions import nothing_left


class Training(NamedTuple):
    """A table, and the names of its target and its weight."""

    data: Any
    target: str | None
    weight: str | None


@dataclass(repr=False, eq=False)
class BinsEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fit is a spec. Its parameters are its fields."""

    features: Features | None = None
    _: KW_ONLY
    spec: Spec | PathLike | None = None
    method: MethodLike = None
    settings: Mapping[str, Any] | None = None
    positive: Label | None = None
    folds: int = FOLDS
    spec_: Spec = field(init=False)

    def set_params(self, **params: Any) -> Self:
        """Also takes `method__KEY` and `features__COLUMN__KEY`, for a search over parameters."""
        nested = {k: v for k, v in params.items() if k.startswith(("method__", "features__"))}
        super().set_params(**{key: value for key, value in params.items() if key not in nested})
        for path, value in nested.items():
            owner, _, key = path.rpartition("__")
            if owner == "method":
                self.method = _with_setting(self.method, key, value)
            else:
                name = owner.removeprefix("features__")
                self.add(name, _with_setting(self._named().get(name), key, value))
        return self

    def add(self, column: str, method: MethodLike = None) -> Self:
        """Add a column to fit, with its method or else the default one."""
        self.features = {**self._named(), column: method}
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "spec_")

    def _named(self) -> dict[str, Any]:
        return {} if self.features is None else named_features(self.features)

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """The columns by name, once scikit-learn has compared them with those that were fitted."""
        if hasattr(X, "columns") and 0 not in X.shape:
            labels = list(getattr(X, "column_names", X.columns))
            names, columns = list(map(str, labels)), [X[label] for label in labels]
        else:
            mixed = isinstance(X, list) and np.asarray(X).dtype.kind == "U"
            X = check_array(X, dtype=object if mixed else None, ensure_all_finite=False)
            names, columns = [f"x{i}" for i in range(X.shape[1])], list(X.T)
        if reset or hasattr(self, "n_features_in_"):  # after `run`, any table with the columns
            validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self._names_in = names
        return dict(zip(getattr(self, "_names_in", names), columns, strict=True))

    def _saved_spec(self, *unused: str) -> Spec:
        """The spec that was given, beside which the `unused` parameters must not be."""
        for key in unused:
            if getattr(self, key) is not None:
                raise Bin2SqlError(
                    f"a saved spec is used as it is, so `{key}` does nothing. Drop it."
                )
        spec: Any = load(self.spec) if isinstance(self.spec, str | os.PathLike) else self.spec
        require_spec(spec)
        saved: Spec = spec
        return saved

    def _bins_of_columns(
        self,
        rows: Training,
        positive: Label | None,
        kind: TargetType | None,
        but: Sequence[str] = (),
    ) -> Spec:
        """Bins for the features that are named, or else for each column that identifies nobody.

        Columns that match the patterns in `but` get none either, unless they are named.
        """
        if self.features is not None:
            return self._new_bins(rows, self.features, positive, kind)
        requests = [Request(n, rough=True) for n in self._names_in if not matching(but, [n])]
        if not requests:
            raise nothing_left()
        screen = Screen()
        columns = FrameSource(rows.data).count(requests, Target())
        tuned = {key.rpartition(".")[0] for key in self.settings or {}}
        names = [c.name for c in columns if c.name in tuned or not screen.withholds(c)]
        if not names:
            raise Bin2SqlError(
                "each column seems to identify people or accounts. Name those to fit in `features`."
            )
        return replace(self._new_bins(rows, names, positive, kind), left_out=screen.left_out)

    def _new_bins(
        self, rows: Training, features: Any, positive: Label | None, kind: TargetType | None
    ) -> Spec:
        if isinstance(features, Spec | os.PathLike):
            raise Bin2SqlError(
                f"give a saved spec by its keyword: {type(self).__name__}(spec=...)."
            )
        return fit(
            rows.data,
            rows.target,
            features,
            method=self.method,
            settings=self.settings,
            positive=positive,
            weight=rows.weight,
            target_type=kind,
            folds=self.folds,
        )


def training_rows(columns: Mapping[str, Any], y: Any, sample_weight: Any) -> Training:
    """One table of the columns, the target and the weights. Those two get names that are free."""
    table, names = dict(columns), {}
    rows = len(next(iter(columns.values())))
    if rows == 1 and y is not None:
        raise Bin2SqlError("one sample is too few to fit to a target. Give more rows.")
    for role, vector in (("target", y), ("weight", sample_weight)):
        if vector is not None:
            name = (
                label if isinstance(label := getattr(vector, "name", None), str) and label else role
            )
            while name.lower() in map(str.lower, table):
                name += "_"
            names[role], table[name] = name, _vector(role, vector, rows)
    if sample_weight is not None and not np.any(table[names["weight"]]):
        raise Bin2SqlError("every weight is zero. Give some rows a weight above that.")
    return Training(table, names.get("target"), names.get("weight"))


def greater_class(rows: Training) -> Any:
    """The event as scikit-learn's own estimators take it."""
    event = max(pd.Series(rows.data[rows.target]).dropna().unique())
    notes.warning(f"The event is {rows.target} = {event}; `positive` changes that.")
    return event


def _vector(role: str, given: Any, rows: int) -> Any:
    vector = given if isinstance(given, pd.Series) else column_or_1d(given)
    if len(vector) != rows:
        raise Bin2SqlError(f"the {role} has {len(vector):,} values for {rows:,} rows.")
    return vector


def _with_setting(method: Any, key: str, value: Any) -> dict[str, Any]:
    choice = Choice.of(method)
    return {"method": choice.method, **choice.settings, key.rstrip("_"): value}
