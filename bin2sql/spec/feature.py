"""A feature: a name, an input and a rule, with its labels, its points and the record of its fit."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

from bin2sql.errors import Bin2SqlError
from bin2sql.spec import cross as crossing
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.labels import Bin, LabelStyle, bin_labels, cross_labels
from bin2sql.spec.outputs import Output, OutputKind, output_kinds
from bin2sql.spec.records import MIN_LISTED, PAIR_METHOD, CurveRecord, FitRecord, Statistics
from bin2sql.spec.rules import Closed, Grid, Groups, Intervals, Rule, Sets
from bin2sql.spec.validation import (
    as_list,
    checked_bins,
    checked_input,
    checked_merge,
    checked_names,
    checked_reasons,
    require_name,
    under_key,
)
from bin2sql.spec.values import Value, ValueType
from bin2sql.wording import command

USERS_WORDS = ("note", "reason", "reasons")  # the keys that a feature keeps when its bins are new
_NOT_OF_A_CROSS = ("column", "sql", "columns", "cuts", "groups", "rare", "special", "merge")
# A caution that is kept among a fit's notes. It outlives edits by hand, until the next fit.
SAW_HOLDOUT = "its bins were fitted before this holdout was set aside, which may flatter them there"
# Saved specs hold digests of these, so a field that is added to the statistics must stay out.
_DIGESTED = ("id", "rows", "weight", "events", "shrunk_events", "classes", "rate", "woe", "iv")


@dataclass(frozen=True, eq=False)
class Combination:
    """The input of a cross: the number of the combination of its axes' bins that a row is in."""

    axes: tuple["Feature", ...]


# A column by its name, an expression over columns, or a combination of binned inputs.
Input: TypeAlias = str | Expression | Combination


@dataclass(frozen=True)
class BinPoints:
    """A line of the card. Its label is only there for the reader."""

    id: int
    points: int
    label: str = field(default="", compare=False)
    rows: float | None = None  # of those that the card was fitted on; weighted, if they were
    reason: str | None = None  # the code that stands for it, in place of its feature's
    # With a reason, what the bin holds, by which the code finds it again if the bins change.
    holds: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class FeaturePoints:
    """One feature's part of a card. `digest` ties it to the bins that it was fitted for."""

    bins: tuple[BinPoints, ...]
    reason: str | None = None  # the code that stands for it among the reasons
    baseline: int | None = None  # given by hand, in place of the mean
    coefficient: float | None = None  # of its WoE, as fitted
    digest: str = ""

    @cached_property
    def by_id(self) -> dict[int, int]:
        return {item.id: item.points for item in self.bins}

    @cached_property
    def usual(self) -> int | None:
        """The `baseline`, or else the fitted rows' mean points, rounded half up."""
        if self.baseline is not None:
            return self.baseline
        rows = sum(Fraction(item.rows or 0) for item in self.bins)
        total = sum(Fraction(item.rows or 0) * item.points for item in self.bins)
        return math.floor(total / rows + Fraction(1, 2)) if rows else None

    def codes(self, name: str) -> dict[int, str]:
        """Each bin's reason code: its own, or else its feature's, or else the feature's name."""
        return {item.id: item.reason or self.reason or name for item in self.bins}

    def fits(self, feature: "Feature") -> bool:
        """Whether these points are for the feature's present bins."""
        same_ids = self.by_id.keys() == feature.rule.keys.keys()
        return same_ids and self.digest in ("", feature.bins_digest)


@dataclass(frozen=True)
class Feature:
    """The bins of a column, of an expression (`sql`), or of two or three axes together (`cross`).

    The fields are the keys of the spec's file. Values may be given as text, lists or numpy
    scalars; they are checked and stored as tuples of the feature's type.

    >>> [item.label for item in Feature("km", "number", cuts=(5.5,)).bins]
    ['(-inf, 5.5)', '[5.5, inf)', 'missing']
    """

    name: str
    type: ValueType | Literal["cross"] = "cross"
    cuts: Sequence[Value] | None = None
    groups: Sequence[Sequence[Value]] | None = None
    rare: Sequence[Value] = ()
    special: Sequence[Sequence[Value]] = ()
    closed: Closed | Sequence[Closed] = "left"  # for all the cuts, or for each
    labels: Sequence[str | None] | None = None
    merge: Mapping[str, int] = field(default_factory=dict)
    fit: FitRecord | None = None
    statistics: Statistics | None = None  # possibly stale: read them through `counted`
    column: str | None = None  # None if it is the feature's own name
    sql: str | None = None
    columns: Mapping[str, ValueType] = field(default_factory=dict)  # the types that `sql` reads
    cross: Sequence["Feature"] = ()
    combinations: Any = None  # each one's id, in order or nested by axis; by default its own
    label_style: LabelStyle = "notation"
    note: str | None = None  # for reviewers, such as why the bins were edited
    # Reason codes for the feature and for bins by name, which wait here until a card has them.
    reason: str | None = field(default=None, compare=False)
    reasons: Mapping[str, str] = field(default_factory=dict, compare=False)
    values: Sequence[float | None] | None = None  # a number for each bin
    # The `label` and the `value` of a reserved bin, by its key, such as `missing`.
    reserved: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    # The input and the rule follow from the fields above.
    input: Input = field(init=False, repr=False, compare=False)
    rule: Rule = field(init=False, repr=False, compare=False)
    # Its part of the scorecard of the spec that holds it.
    points: FeaturePoints | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        fields = vars(self)
        try:
            require_name(self.name)
            fields.update(checked_reasons(self.reason, self.reasons))
            fields.update(self._checked_cross() if self.cross else self._checked_single())
            fields.update(checked_names(fields, self.size, self.rule.reserved))
        except Bin2SqlError as error:
            raise Bin2SqlError(f"feature {self.name!r}, {error}") from None

    def _checked_single(self) -> dict[str, Any]:
        bins = checked_bins(vars(self))
        kind: Any = self.type
        special: Sets = bins["special"]
        rule: Rule
        if bins["cuts"] is None:
            rule = Groups(kind, bins["groups"], bins["rare"], special=special)
        else:
            rule = Intervals(kind, bins["cuts"], bins["closed"], special=special)
        merge = checked_merge(self.merge, rule.size, rule.reserved)
        rule = replace(rule, merge=merge) if merge else rule
        return {**bins, **checked_input(vars(self)), "merge": merge, "rule": rule, "cross": ()}

    def _checked_cross(self) -> dict[str, Any]:
        misplaced = [key for key in _NOT_OF_A_CROSS if getattr(self, key)]
        if self.type != "cross":
            misplaced.append("type")
        if self.closed != "left":
            misplaced.append("closed")
        if misplaced:
            raise Bin2SqlError(
                f"`{misplaced[0]}`: a cross has none of its own. Move it to an axis."
            )
        with under_key("cross"):
            axes = tuple(as_list(self.cross))
            if not all(isinstance(axis, Feature) and not axis.cross for axis in axes):
                raise Bin2SqlError("each axis must be a Feature of a column or an expression.")
            names, rules = [axis.name for axis in axes], tuple(axis.rule for axis in axes)
            crossing.require_reviewable(names, rules)
        with under_key("combinations"):
            ids = crossing.checked_ids(self.combinations, names, rules)
        rule = Grid("integer", rules, ids)
        return {"cross": axes, "combinations": ids, "input": Combination(axes), "rule": rule}

    @property
    def size(self) -> int:
        """The number of bins with an id of 0 or more."""
        return self.rule.size

    @property
    def listed(self) -> dict[Value, int]:
        """The final id of every value that is named: grouped, rare or special."""
        return {} if self.cross else self.rule.listed

    @property
    def parts(self) -> Sequence["Feature"]:
        """What is binned directly: the axes of a cross, or else the feature itself."""
        return self.cross or (self,)

    @property
    def column_types(self) -> list[tuple[str, ValueType]]:
        """The columns that it reads, each with the type that it takes it for."""
        if isinstance(self.input, Combination):
            return [pair for axis in self.cross for pair in axis.column_types]
        if isinstance(self.input, str):
            return [(self.input, self.rule.type)]
        return list(self.input.columns.items())

    @cached_property
    def bins(self) -> tuple[Bin, ...]:
        """Every bin that a value can land in: 0 to k-1, then the negative ids, descending."""
        written = {i: label for i, label in self.written_labels.items() if label is not None}
        labels = self.default_labels | written
        return tuple(Bin(bin_id, key, labels[bin_id]) for bin_id, key in self.rule.keys.items())

    @property
    def written_labels(self) -> dict[int, str | None]:
        """The labels that `labels` and `reserved` give, by id. None is NULL."""
        return dict(enumerate(self.labels or ())) | self._of_reserved("label")

    @property
    def written_values(self) -> dict[int, float | None]:
        """The numbers that `values` and `reserved` give, by id. None is NULL."""
        return dict(enumerate(self.values or ())) | self._of_reserved("value")

    def _of_reserved(self, name: str) -> dict[int, Any]:
        ids = self.rule.reserved
        return {ids[key]: names[name] for key, names in self.reserved.items() if name in names}

    @property
    def default_labels(self) -> dict[int, str]:
        if isinstance(self.rule, Grid):
            return cross_labels(self.rule, self.cross, self.label_style)
        return bin_labels(self.rule, self.label_style)

    def outputs(self, values: str | Iterable[str] = "id") -> list[Output]:
        """The output columns for the given value kinds. A stale WoE or rate is refused."""
        return [
            Output(f"{self.name}_{suffix}", kind.typed_for(by_id.values()), by_id)
            for kind in output_kinds(values)
            for suffix, by_id in kind.columns(self).items()
        ]

    def has(self, kind: OutputKind) -> bool:
        """Whether it can give this kind of output."""
        try:
            return bool(kind.columns(self))
        except Bin2SqlError:
            return False

    @cached_property
    def counted(self) -> Statistics | None:
        """The statistics, if they were counted for exactly these bins."""
        statistics = self.statistics
        if statistics is None or statistics.digest != self._statistics_digest(statistics):
            return None
        return statistics

    def require_counted(self, purpose: str) -> Statistics:
        """The statistics of exactly these bins, or an error that says how to get them."""
        if self.counted is None:
            cause = "was edited after it was counted" if self.statistics else "was never counted"
            raise Bin2SqlError(
                f"feature {self.name!r} {cause}, so it has no {purpose}. Run "
                f"{command('bin2sql recount DATA')}."
            )
        return self.counted

    def current_points(self) -> dict[int, int] | None:
        """The points of each bin, or None if no scorecard has it. Stale points are refused."""
        if self.points is None:
            return None
        if not self.points.fits(self):
            raise stale_card(f"the bins of {self.name!r} have changed")
        return self.points.by_id

    @property
    def min_listed(self) -> int:
        """The rows that one of many categories needs before its name is written down."""
        recorded = self.fit.parameters.get("min_listed") if self.fit else None
        return recorded if isinstance(recorded, int) else MIN_LISTED

    @property
    def by_hand(self) -> bool:
        """Whether the bins were written or edited by hand, rather than left as fitted."""
        return self.fit is None or self.fit.digest != self._fit_digest

    @property
    def curve(self) -> CurveRecord | None:
        """The record of the curve that the bins follow, as long as they are the fit's."""
        return self.fit.curve if self.fit and self.fit.curve and not self.by_hand else None

    @property
    def fit_notes(self) -> tuple[str, ...]:
        """What the fit noted, as long as the bins are the ones that it gave."""
        notes = self.fit.notes if self.fit and not self.by_hand else ()
        return tuple(note for note in notes if note != SAW_HOLDOUT)

    @property
    def is_pair(self) -> bool:
        """Whether it is a cross just as a scorecard added it, which the next one will replace."""
        if not self.fit or self.fit.method != PAIR_METHOD or self.by_hand:
            return False
        return self.name.startswith(crossing.pair_name([axis.name for axis in self.cross]))

    def with_fit(self, record: FitRecord) -> Self:
        """This feature, marked as the unedited result of a fit."""
        return self._with(fit=replace(record, digest=self._fit_digest))

    def with_fit_notes(self, notes: tuple[str, ...]) -> Self:
        """This feature with other notes on its fit, whether or not it was edited since."""
        return self._with(fit=replace(self.fit, notes=notes)) if self.fit else self

    def with_statistics(self, statistics: Statistics | None) -> Self:
        """This feature, with statistics that were counted for its present bins, or with none."""
        if statistics is not None:
            statistics = replace(statistics, digest=self._statistics_digest(statistics))
        return self._with(statistics=statistics, counted=statistics)

    def with_points(self, points: FeaturePoints | None) -> Self:
        return self if points is self.points else self._with(points=points)

    def _with(self, **records: object) -> Self:
        # The bins are unchanged, so checking 100,000 categories again would only cost time.
        other = object.__new__(type(self))
        vars(other).update(vars(self), **records)
        return other

    # Saved specs hold these digests: changing what goes into them needs a new format version.
    @cached_property
    def bins_digest(self) -> str:
        """Stands for the input and the rule, which decide each row's id."""
        if isinstance(self.input, Combination):
            axes = [axis.bins_digest for axis in self.cross]
            return digest_of(columns_read(self.input), axes, self.combinations)
        groups = [sorted(group) for group in self.groups or ()]
        special = [sorted(codes) for codes in self.special or ()]
        rule = [
            self.type,
            self.cuts,
            self.closed,
            [groups, special],
            sorted(self.rare),
            sorted(self.merge.items()),
        ]
        if isinstance(self.input, str):
            return digest_of(*rule, self.column) if self.column else digest_of(*rule)
        return digest_of(*rule, self.input.canonical, sorted(self.columns.items()))

    @cached_property
    def _fit_digest(self) -> str:
        """Stands for the bins and for all that is written about them."""
        if self.values is None and not self.reserved:
            return digest_of(self.bins_digest, self.labels)
        return digest_of(self.bins_digest, self.labels, self.values, self.reserved)

    def _statistics_digest(self, statistics: Statistics) -> str:
        target = statistics.target
        counted_for = [target.name, target.positive, target.classes, target.weight]
        rows = [[getattr(item, name) for name in _DIGESTED] for item in statistics.bins]
        return digest_of(self.bins_digest, counted_for, rows)


def columns_read(source: Input) -> list[str]:
    """The columns behind an input, each once."""
    if isinstance(source, str):
        return [source]
    if isinstance(source, Combination):
        return list(
            dict.fromkeys(name for axis in source.axes for name in columns_read(axis.input))
        )
    return list(source.columns)


def stale_card(cause: str) -> Bin2SqlError:
    """The error for points that no longer hold. `cause` says what has changed."""
    return Bin2SqlError(
        f"the scorecard is stale, as {cause} since it was fitted. Run "
        f"{command('bin2sql scorecard')}."
    )


def digest_of(*parts: object) -> str:
    """A short hash of some JSON values, by which a spec tells whether they have changed."""
    # The letter keeps other YAML tools from reading a digest such as 123e45 as a number.
    return "h" + hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:15]
