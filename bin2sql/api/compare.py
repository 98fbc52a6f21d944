"""`bin2sql.compare`: methods side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

from bin2sql.api.spec import Spec
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.comparison import Trial
from bin2sql.fitting.methods.base import CLASS_TARGETS
from bin2sql.fitting.settings.choices import MethodLike
from bin2sql.fitting.settings.recipes import Features, make_recipes
from bin2sql.monitoring.baselines import count_all_rows
from bin2sql.options import FOLDS, TargetOptions
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import Label, TargetType
from bin2sql.workflow.compare import Contest, method_choices
from bin2sql.workflow.cross_validation import require_folds
from bin2sql.workflow.exclusions import require_allowed
from bin2sql.workflow.fit import chosen_features
from bin2sql.workflow.open_rows import on_rows_of, open_rows
from bin2sql.workflow.rows import Data, RowKeywords, Rows
from bin2sql.workflow.spec_updates import merged, target_like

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
    if target is None and spec.target.name is None:
        raise Bin2SqlError("comparing needs a target to score against. Give --target.")
    require_folds(folds, optional=False)
    if str(target or spec.target.name).lower() != str(spec.target.name).lower():
        # The spec's event, weight and choice of features were for another target.
        if features is None and data is not None:
            features, all_columns = (), True
        uncounted = {name: feature.with_statistics(None) for name, feature in spec.features.items()}
        spec = Spec(uncounted, data=spec.data, exclude=spec.exclude, protected=spec.protected)
    rows = Rows.of(data, options, RowKeywords)
    with open_rows(rows, on_rows_of(spec, features), types={}) as opened:
        source = opened.source
        outcome = target_like(source, spec, TargetOptions(target, positive, target_type))
        if joint and outcome.kind not in CLASS_TARGETS:
            raise Bin2SqlError("the joint inconsistency needs a class target. Leave out --joint.")
        named, screen = chosen_features(
            source, spec, features, settings or {}, outcome, all_columns
        )
        recipes = make_recipes(named, None, settings or {}, spec.features, fresh)
        require_allowed(spec, recipes)
        choices = method_choices(methods, outcome, joint)
        contest = Contest(source, outcome, choices, bool(methods), folds, joint)
        winners = count_all_rows(source, contest.run(recipes, screen), outcome)
        best = merged(
            Spec({}, exclude=spec.exclude, protected=spec.protected),
            winners,
            outcome,
            opened.record,
        )
    return Comparison(tuple(contest.trials), best, contest.joint_inconsistency)
