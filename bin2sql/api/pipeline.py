"""`BinningPipeline`: a scikit-learn transformer, and a short flow for notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bin2sql.api.estimator import BinsEstimator, Training, greater_class, training_rows
from bin2sql.api.generate import generate
from bin2sql.api.report import report
from bin2sql.api.spec import Spec
from bin2sql.disk import PathLike
from bin2sql.errors import Bin2SqlError
from bin2sql.export.header import headed
from bin2sql.reports.tables import bins_table, summary
from bin2sql.sources.binned import step_ids
from bin2sql.sources.frame import FrameSource
from bin2sql.sources.targets import UnclearEventError
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import BIN_KINDS, ONE_HOT
from bin2sql.spec.plan import value_names
from bin2sql.spec.records import TargetType
from bin2sql.spec.score_transform import decoded, total_columns
from bin2sql.spec.transform import Array, bin_places, output_values
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.dimension_tables import table_names
from bin2sql.sql.names import is_table
from bin2sql.sql.table_script import table_script


@dataclass(repr=False, eq=False, kw_only=True)
class BinningPipeline(TransformerMixin, BinsEstimator):  # type: ignore[misc]
    """Fits bins to columns, and turns the columns into ids, labels, WoE, rates or one-hot.

    `features`, `method`, `settings`, `positive`, `target_type` and `folds` are as `bin2sql.fit`
    takes them. With `spec`, a Spec or its path, nothing is fitted: its bins and their WoE are used
    as they are, and `value` may also be what its scorecard gives, such as `points` or `score`.

    `value` is the output, or a list of outputs. One-hot output is a sparse matrix, unless
    `sparse_output` is False or `set_output` asks for a DataFrame. The fitted bins are `spec_`.
    """

    value: str | Sequence[str] = "id"
    sparse_output: bool = True
    target_type: TargetType | None = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the bins. The columns of an array are called x0, x1 and so on."""
        columns = self._columns(X, reset=True)
        if self.spec is not None:
            return self._adopt(columns)
        self._require_values_of_bins()
        rows = training_rows(columns, y, sample_weight)
        try:
            self.spec_ = self._bins_of_columns(rows, self.positive, self.target_type)
        except UnclearEventError:
            labels = pd.Series(rows.data[rows.target])
            if not pd.api.types.is_numeric_dtype(labels.infer_objects()):
                raise
            self.spec_ = self._bins_of_columns(rows, greater_class(rows), self.target_type)
        return self

    def transform(self, X: Any) -> Any:
        """The output columns for each row."""
        check_is_fitted(self)
        plan, gives_frames = self.spec_.plan(self.value), self._gives_frames()
        binned = list(step_ids(plan, self._columns(X, reset=False)))
        if self.sparse_output and value_names(self.value) == [ONE_HOT.name] and not gives_frames:
            return sparse.hstack([_one_hot(s.feature, ids) for s, ids in binned], format="csr")
        columns = {o.name: output_values(o, ids) for step, ids in binned for o in step.outputs}
        if plan.scoring:
            totals = total_columns(plan.scoring, {s.feature.name: ids for s, ids in binned})
            columns |= {name: decoded(values) for name, values in totals.items()}
        if gives_frames:
            return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)
        return np.column_stack(list(columns.values()))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the output columns."""
        check_is_fitted(self)
        plan, renamed = self.spec_.plan(self.value), {}
        if input_features is not None:
            inputs = list(input_features)
            if inputs != list(getattr(self, "feature_names_in_", inputs)):
                raise Bin2SqlError("input_features is not equal to feature_names_in_.")
            if len(inputs) != self.n_features_in_:
                raise Bin2SqlError("input_features should have length equal to n_features_in_.")
            renamed = dict(zip(self._names_in, inputs, strict=True))
        names = [
            renamed.get(feature.name, feature.name) + output.name.removeprefix(feature.name)
            for feature, outputs in plan
            for output in outputs
        ]
        return np.array([*names, *(total.name for total in plan.totals)], dtype=object)

    def run(self, df: pd.DataFrame, target: str | None = None, weight: str | None = None) -> Any:
        """Fit on a DataFrame that holds its target, and return a copy with the output columns."""
        if self.spec is not None:
            self._adopt(df)
        else:
            self._require_values_of_bins()
            rows = Training(df, target, weight)
            self.spec_ = self._new_bins(rows, self.features, self.positive, self.target_type)
        spec = self.spec_
        spec.plan(self.value, beside=map(str, df.columns))
        for stale in vars(self).keys() & {"feature_names_in_", "n_features_in_", "_names_in"}:
            delattr(self, stale)
        return pd.concat([df, spec.transform(df, self.value)], axis=1)

    def print_results(self) -> None:
        """Print each column's binning table."""
        for name, feature in self._spec.features.items():
            bins = bins_table(feature)
            lines = pd.DataFrame(bins.texts, columns=bins.headings).to_string(index=False)
            about = [summary(feature)["method"], *(feature.fit.notes if feature.fit else ())]
            print(f"{name} ({'; '.join(about)})\n{lines}\n")

    def export_mappings(self, path: PathLike | None = None) -> dict[str, pd.DataFrame]:
        """Each column's mapping to ids. With a path, also write a workbook there."""
        if path is not None:
            report(self._spec, path)
        return self._spec.mappings()

    def export_sql_case_when(self, column: str, dialect: str = "hive") -> str:
        """The CASE expression for a column."""
        return generate(self._spec.select([column]), dialect=dialect, value=self.value)

    def export_sql_mapping(
        self,
        column: str,
        table_name: str | None = None,
        col_alias: str | None = None,
        dialect: str = "hive",
    ) -> str:
        """The script that creates and fills a column's dimension table, with the join to it.

        `table_name` is kept as typed. `col_alias` is the column's name in the table to be binned.
        """
        sql, feature = get_dialect(dialect), self._spec.feature(column)
        if col_alias and isinstance(feature.input, str):
            statistics = feature.counted
            feature = replace(feature, name=col_alias, column=None).with_statistics(statistics)
        if table_name is not None and not is_table(table_name):
            raise Bin2SqlError(
                f"{table_name!r} is not a table's name. Quote it as you would in SQL."
            )
        table = table_name or table_names(self._spec.select([column]), sql)[column]
        return headed(table_script(Spec.of([feature]), sql, {feature.name: table}), sql.name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _spec(self) -> Spec:
        advice = "This %(name)s has no bins yet. Call `run` or `fit` first."  # as typed
        check_is_fitted(self, msg=advice)
        return self.spec_

    def _require_values_of_bins(self) -> None:
        for name in value_names(self.value):
            if name not in BIN_KINDS:
                raise Bin2SqlError(
                    f"value {name!r} needs a scorecard. Give a `spec` that has one, or fit one "
                    "with ScorecardClassifier."
                )

    def _adopt(self, data: Any) -> Self:
        """Take a saved spec's bins, if the data has their columns."""
        spec = self._saved_spec("features", "method", "settings", "positive", "target_type")
        source = FrameSource(data)
        for step in spec.plan(self.value):
            source.require_fit_for(step.feature)
        self.spec_ = spec
        return self

    def _gives_frames(self) -> bool:
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        return bool((chosen or get_config()["transform_output"]) != "default")


def _one_hot(feature: Feature, ids: Array) -> sparse.csr_matrix:
    rows = len(ids)
    parts = (np.ones(rows), bin_places(feature.rule, ids), np.arange(rows + 1))
    return sparse.csr_matrix(parts, shape=(rows, len(feature.bins)))
