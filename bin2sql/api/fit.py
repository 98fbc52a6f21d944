"""`bin2sql.fit`: from data to a spec."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from bin2sql.api.spec import Spec
from bin2sql.fitting.settings.choices import MethodLike
from bin2sql.fitting.settings.recipes import Features
from bin2sql.options import FOLDS, FitOptions, TargetOptions, filled_from
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import Label, TargetType
from bin2sql.workflow.fit import fit_spec
from bin2sql.workflow.rows import Data, RowKeywords, Rows


def fit(
    data: Data | None = None,
    target: str | int | None = None,
    features: Features | None = None,
    *,
    exclude: str | Iterable[str] | None = None,
    protected: str | Iterable[str] | None = None,
    method: MethodLike = None,
    settings: Mapping[str, Any] | None = None,
    positive: Label | None = None,
    target_type: TargetType | None = None,
    folds: int = FOLDS,
    name: str | None = None,
    into: Spec | None = None,
    force: bool = False,
    fresh: bool = False,
    all_columns: bool = False,
    **row_keywords: Unpack[RowKeywords],
) -> Spec:
    """Fit bins to a DataFrame, a file or a warehouse table.

    `features` is a list of columns, or a mapping from names to methods: a name, an object such as
    `DecisionTreeBinner(max_bins=5)`, or a mapping such as `{"method": "tree", "max_bins": 5}`. A
    mapping may give the feature another input than the column of its name: a `column`, an
    expression as `sql`, or the axes of a `cross`. Without `features`, every usable column that
    shows a signal is fitted. `method` serves the features that name none. `settings` holds `KEY`
    for every method that has it, and `FEATURE.KEY` for one feature.

    A column that `exclude` or `protected` names is never a feature, and `*` stands for any text.
    Both are recorded in the spec and add to what it has, and `""` clears either. No expression or
    cross may read a protected column, and `cutoffs` and the report compare its groups.

    Strength is cross-validated in `folds` folds, or with 0 not at all. `holdout` is a condition
    or a share, for rows that are to take no part. `key` is the column that names whom a row is
    about, by which a share picks its rows. `count` is a column that says how many rows each one
    stands for. `name` starts the spec's names in dbt, and those of its scorecard's columns.

    With `into`, the result is that spec with these features added or replaced. `features` then
    defaults to the spec's own, and `all_columns` looks at the other columns too. Replacing bins
    that were written or edited by hand needs `force`. Each feature starts from its recorded method
    and settings unless `fresh`, and the data defaults to the recorded source and filter.

    >>> data = {"km": [1.0, 2.5, 4.0, 9.0], "late": [0, 0, 1, 1]}
    >>> fit(data, "late", {"km": "zeta"}).feature("km").cuts
    (3.0,)
    """
    spec = Spec({}) if into is None else into
    require_spec(spec)
    settings = settings or {}
    options = filled_from(locals(), FitOptions)
    rows = Rows.of(data, row_keywords, RowKeywords)
    return fit_spec(spec, rows, TargetOptions(target, positive, target_type), features, options)
