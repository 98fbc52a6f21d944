"""A whole spec: its features and the target that they were counted against."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

from bin2sql.errors import Bin2SqlError, listing, unknown
from bin2sql.naming import matching
from bin2sql.options import as_items
from bin2sql.spec.feature import Feature, stale_card
from bin2sql.spec.outputs import POINTS
from bin2sql.spec.plan import Plan
from bin2sql.spec.records import DataRecord, OutputRecord, Target
from bin2sql.spec.scorecard import Scorecard, no_card, with_bin_contents
from bin2sql.spec.values import WIDER, ValueType, comparable
from bin2sql.wording import command

_NAME = re.compile(r"[a-z][a-z0-9_]{0,29}")


@dataclass(frozen=True)
class Binning:
    """The data of a spec. The public `Spec` adds conveniences to it."""

    features: Mapping[str, Feature]
    target: Target = field(default_factory=Target)
    data: DataRecord | None = field(default=None, compare=False)
    # The text that this was loaded from, so that saving can keep its comments and layout.
    text: str | None = field(default=None, compare=False, repr=False, metadata={"saved": False})
    # Why each column that a whole-table fit left out is no feature.
    left_out: Mapping[str, str] = field(default_factory=dict, compare=False, kw_only=True)
    scorecard: Scorecard | None = field(default=None, kw_only=True)
    name: str | None = field(default=None, kw_only=True)  # which starts the columns of its totals
    # Names or patterns of the columns that no feature may read.
    exclude: tuple[str, ...] = field(default=(), kw_only=True)
    protected: tuple[str, ...] = field(default=(), kw_only=True)  # whose groups are also compared
    # What `generate` writes when it is given no dialect or format. The paths are absolute.
    outputs: tuple[OutputRecord, ...] = field(default=(), compare=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.name is not None and not _NAME.fullmatch(str(self.name)):
            raise Bin2SqlError(
                f"`name`: {self.name!r} must be up to 30 lower-case letters, digits and "
                "underscores, and start with a letter."
            )
        prefix = f"{self.name}_" if self.name else ""
        if self.scorecard and self.scorecard.prefix != prefix:
            object.__setattr__(self, "scorecard", replace(self.scorecard, prefix=prefix))
        if self.scorecard:
            object.__setattr__(self, "scorecard", with_bin_contents(self.scorecard, self.features))
        points = self.scorecard.features if self.scorecard else {}
        features = {name: f.with_points(points.get(name)) for name, f in self.features.items()}
        object.__setattr__(self, "features", features)
        _ = self.column_types  # which refuses two that disagree
        for name, feature in self.features.items():
            if feature.statistics and feature.statistics.target != self.target:
                raise Bin2SqlError(
                    f"feature {name!r} was counted for {feature.statistics.target}, and this spec "
                    f"is for {self.target}. Recount it for the same target first."
                )

    @classmethod
    def of(cls, features: Iterable[Feature], target: Target | None = None) -> Self:
        """A spec of these features. The target defaults to the one that they were counted for."""
        named = _by_name(features)
        counted_for = (f.statistics.target for f in named.values() if f.statistics)
        return cls(named, target or next(counted_for, Target()))

    def feature(self, name: str) -> Feature:
        if name not in self.features:
            raise unknown("feature", name, self.features)
        return self.features[name]

    def select(self, names: str | Iterable[str]) -> Self:
        """Only the named features, or all of them if none is named."""
        chosen = {name: self.feature(name) for name in as_items(names)}
        if self.scorecard:  # whose reasons break ties by the spec's order
            chosen = {name: feature for name, feature in self.features.items() if name in chosen}
        return replace(self, features=chosen) if chosen else self

    def with_features(self, features: Iterable[Feature]) -> Self:
        """A copy in which these features replace their namesakes, or are added at the end."""
        return replace(self, features={**self.features, **_by_name(features)})

    @cached_property
    def other_rows(self) -> dict[str, str]:
        """For each feature that was counted on other rows than the rest, which rows those were."""
        counted = {name: f.statistics for name, f in self.features.items() if f.statistics}
        totals = Counter(counts.rows for counts in counted.values() if counts.data is None)
        usual_rows = max(totals, key=totals.__getitem__, default=None)
        other_rows = {}
        for name, counts in counted.items():
            if counts.data:
                other_rows[name] = f"{counts.rows:,} rows of {counts.data}"
            elif counts.rows != usual_rows:
                other_rows[name] = f"{counts.rows:,} rows"
        return other_rows

    @cached_property
    def column_types(self) -> dict[str, ValueType]:
        """The columns that the features read, each with its type. One cannot have two."""
        types: dict[str, ValueType] = {}
        readers: dict[str, str] = {}
        for feature in self.features.values():
            for column, kind in feature.column_types:
                known, reader = types.get(column, kind), readers.setdefault(column, feature.name)
                if not comparable(known, kind):
                    raise Bin2SqlError(
                        f"feature {reader!r} takes column {column!r} for {known}, and "
                        f"{feature.name!r} for {kind}. Change a `type`, or `columns` beside `sql`."
                    )
                types[column] = kind if known in WIDER else known
        return types

    @property
    def own_features(self) -> list[str]:
        """The names of the features, but for the pairs that a scorecard adds and replaces."""
        return [name for name, feature in self.features.items() if not feature.is_pair]

    def protected_columns(self, columns: Iterable[str]) -> list[str]:
        """Those of a table's columns that are protected, as the table spells them."""
        return matching(self.protected, columns)

    def require_features(self) -> None:
        if not self.features:
            raise Bin2SqlError(f"the spec has no features. Run {command('bin2sql fit DATA')}.")

    def require_scorecard(self) -> Scorecard:
        if self.scorecard is None:
            raise no_card()
        return self.scorecard

    @property
    def target_edit(self) -> str | None:
        """How the target, its event or the weight was edited since the scorecard was fitted."""
        card = self.scorecard
        if card is None or self.target.name is None or card.target == self.target:
            return None
        if card.target:
            return f"the target has changed from {card.target} to {self.target}"
        # A card that names no target is tied to it by the digests of its features' statistics.
        unmoved = [
            feature
            for feature in self.features.values()
            if feature.statistics
            and feature.points
            and feature.points.digest == feature.bins_digest
        ]
        if unmoved and not any(feature.counted for feature in unmoved):
            return "the target, its event or the weight has changed"
        return None

    @property
    def stale_points(self) -> list[str]:
        """The scorecard's features whose bins or target have changed, or that are gone."""
        card = self.scorecard.features if self.scorecard else {}
        if self.target_edit:
            return list(card)
        return [
            name
            for name, points in card.items()
            if name not in self.features or not points.fits(self.features[name])
        ]

    @property
    def stale_cause(self) -> str | None:
        """Why the scorecard is stale, if it is, in words that can follow "as"."""
        if not (stale := self.stale_points):
            return None
        return self.target_edit or f"the bins of {listing(stale)} have changed or gone"

    def plan(self, values: str | Iterable[str] = "id", beside: Iterable[str] = ()) -> Plan:
        """How to work out these values. No output may take the name of a column `beside` it."""
        plan = Plan.of(self.features.values(), values, beside, self.scorecard)
        reads_card = plan.scoring or any(output.kind is POINTS for output in plan.outputs)
        if reads_card and self.target_edit:
            raise stale_card(self.target_edit)
        return plan


AnySpec = TypeVar("AnySpec", bound=Binning)


def _by_name(features: Iterable[Feature]) -> dict[str, Feature]:
    named: dict[str, Feature] = {}
    for feature in features:
        if not isinstance(feature, Feature):
            raise Bin2SqlError(f"expected a list of Feature objects, not one with {feature!r}.")
        if feature.name in named:
            raise Bin2SqlError(f"two features are called {feature.name!r}. Keep one of them.")
        named[feature.name] = feature
    return named


def require_spec(*specs: object) -> None:
    """Refuse anything else in a spec's place, such as its path."""
    for spec in specs:
        if not isinstance(spec, Binning):
            raise Bin2SqlError(
                f"expected a Spec, not a {type(spec).__name__}. Read one with bin2sql.load."
            )
