"""A plan: what to work out from a table's rows, for a spec and the values that are wanted.

The transform, `apply`, SQL, dbt and parity all follow one: read the columns, work out each
feature's input, give it an id by the feature's rule, and look that id up for each output.
A scorecard's totals then follow from its features' ids.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.options import as_items
from bin2sql.spec.feature import Feature, columns_read, stale_card
from bin2sql.spec.outputs import ID, KINDS, POINTS, VALUE, Output
from bin2sql.spec.score_columns import TOTAL_KINDS, Scoring, Total, TotalKind
from bin2sql.spec.scorecard import Scorecard, no_card
from bin2sql.wording import command

VALUES = (*KINDS, *TOTAL_KINDS)
_CARD = "the scorecard"


class Step(NamedTuple):
    """One feature, and the columns that are looked up by its id."""

    feature: Feature
    outputs: list[Output]


@dataclass(frozen=True)
class Plan:
    """The features to bin, the outputs of each, and any totals of a scorecard."""

    steps: tuple[Step, ...]
    scoring: Scoring | None = None  # for the columns that take a whole scorecard, which come last

    @classmethod
    def of(
        cls,
        features: Iterable[Feature],
        values: str | Iterable[str],
        beside: Iterable[str] = (),
        card: Scorecard | None = None,
    ) -> Self:
        """The plan that gives these values of the features.

        No output may share its name with another, with a column that is read, or with one of the
        columns `beside` it.
        """
        features, names = list(features), value_names(values)
        per_feature = [name for name in names if name in KINDS]
        totals = tuple(TOTAL_KINDS[name] for name in names if name in TOTAL_KINDS)
        if VALUE.name in names and not any(feature.written_values for feature in features):
            raise Bin2SqlError(
                "no feature has `values`. Add a number for each bin, as in `values: [5, 3, 1]`."
            )
        scoring = None
        if totals or POINTS.name in per_feature:
            scored = _card_features(features, card, whole=bool(totals))
            scoring = Scoring(card, scored, totals) if card and totals else None
        steps = []
        for feature in features:
            outputs = feature.outputs(per_feature) if per_feature else []
            is_scored = scoring is not None and feature.points is not None
            if outputs or is_scored:
                steps.append(Step(feature, outputs))
        plan = cls(tuple(steps), scoring)
        plan._require_free_names(beside)
        return plan

    def _require_free_names(self, beside: Iterable[str]) -> None:
        # Most warehouses ignore case in column names.
        taken = {name.lower(): f"a column {name!r}" for name in (*self.columns, *beside)}
        owners = [
            (output.name, f"feature {feature.name!r}")
            for feature, outputs in self
            for output in outputs
        ]
        owners += [(total.name, _CARD) for total in self.totals]
        for name, owner in owners:
            if name.lower() in taken:
                fix = "Rename or drop one of the two."
                if owner == _CARD:
                    fix = f"Add a line such as `name: risk` to the spec, to get risk_{name}."
                raise Bin2SqlError(
                    f"there is already {taken[name.lower()]}, which {owner} would overwrite. {fix}"
                )
            taken[name.lower()] = f"a column {name!r} from {owner.removeprefix('feature ')}"

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        read = (name for step in self.steps for name in columns_read(step.feature.input))
        return list(dict.fromkeys(read))

    @property
    def outputs(self) -> list[Output]:
        """The columns that are looked up by one feature's id, in order."""
        return [output for step in self.steps for output in step.outputs]

    @property
    def totals(self) -> list[Total]:
        return self.scoring.totals if self.scoring else []

    @property
    def names(self) -> list[str]:
        """The names of all the columns that it gives, in order."""
        return [output.name for output in self.outputs] + [total.name for total in self.totals]


def value_names(values: str | Iterable[str]) -> list[str]:
    """The choices for `value`, checked and without repeats. None at all means the id."""
    names = list(dict.fromkeys(as_items(values))) or [ID.name]
    for name in names:
        if name not in VALUES:
            raise unknown("value", name, VALUES)
    return names


def scoring_of(features: Iterable[Feature], card: Scorecard, kinds: Iterable[TotalKind]) -> Scoring:
    """Totals alone, for a caller that names the columns itself. A stale card is refused."""
    return Scoring(card, _card_features(list(features), card, whole=True), tuple(kinds))


def _card_features(
    features: Sequence[Feature], card: Scorecard | None, whole: bool
) -> tuple[Feature, ...]:
    """The features that the card has points for. With `whole`, none of its may be absent."""
    if card is None:
        raise no_card()
    scored = {feature.name: feature for feature in features if feature.name in card.features}
    for name, points in card.features.items():
        if name in scored and not points.fits(scored[name]):
            raise stale_card(f"the bins of {name!r} have changed")
        if name not in scored and (whole or not scored):
            raise Bin2SqlError(
                f"the scorecard needs feature {name!r}, which is left out or gone. Include it, or "
                f"run {command('bin2sql scorecard')}."
            )
    return tuple(scored.values())
