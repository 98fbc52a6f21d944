"""`bin2sql.compare`: methods side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

from bin2sql.api.spec import Spec
from bin2sql.fitting.comparison import Trial
from bin2sql.fitting.settings.choices import MethodLike
from bin2sql.fitting.settings.recipes import Features
from bin2sql.options import FOLDS, CompareOptions, TargetOptions, filled_from
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import Label, TargetType
from bin2sql.workflow.compare import compare_methods
from bin2sql.workflow.rows import Data, RowKeywords, Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found."""

    trials: tuple[Trial, ...]
    best: Spec  # each column's best bins
    joint_inconsistency: Mapping[str, int]  # by method, over the columns that it fitted

    def records(self) -> list[dict[str, Any]]:
        """The trials, without the measures that the target does not define."""
        return [{k: v for k, v in asdict(t).items() if v is not None} for t in self.trials]

    def table(self) -> "pd.DataFrame":
        """A row for each column and method."""
        import pandas as pd

        return pd.DataFrame(self.records())

    def __repr__(self) -> str:
        return str(self.table().to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.table().to_html(index=False))


def compare(
    data: Data | None = None,
    target: str | int | None = None,
    features: Features | None = None,
    methods: MethodLike | Sequence[MethodLike] = None,
    *,
    settings: Mapping[str, Any] | None = None,
    folds: int = FOLDS,
    joint: bool = False,
    positive: Label | None = None,
    target_type: TargetType | None = None,
    spec: Spec | None = None,
    fresh: bool = False,
    all_columns: bool = False,
    **options: Unpack[RowKeywords],
) -> Comparison:
    """Cross-validate methods on each column, from one count of the data.

    `methods` lists names, objects or mappings, as `fit` takes them; the default is every method
    that suits the column and the target. `joint` also counts the columns together, which adds
    `chi2` and each method's inconsistency over all columns.

    With `spec`, the data, its rows, the target and the features default to the spec's, and
    `all_columns` tries the other columns too. Unless `fresh`, the spec's features keep their
    special codes, merges and labels.
    """
    spec = Spec({}) if spec is None else spec
    require_spec(spec)
    target_options = TargetOptions(target, positive, target_type)
    settings = settings or {}
    compare_options = filled_from(locals(), CompareOptions)
    rows = Rows.of(data, options, RowKeywords)
    best, contest = compare_methods(spec, rows, target_options, features, compare_options)
    return Comparison(tuple(contest.trials), best, contest.joint_inconsistency)
