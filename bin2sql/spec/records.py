"""What a spec records beside its bins: the target, the data, the fits, counts and outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, Self

from bin2sql.options import as_items

WATCH_PSI, MAX_PSI = 0.1, 0.25
# Among more categories than this, one with under MIN_LISTED rows may well stand for a person.
FEW_CATEGORIES, MIN_LISTED = 100, 5
NO_EVIDENCE = -99.0  # that of a `CurveRecord` whose bins all have one rate
DBT_TARGET = "dbt_target"  # among the options of a `DataRecord`
PAIR_METHOD = "pair"  # that of a cross which a scorecard added

TargetType = Literal["binary", "multiclass", "continuous"]
TargetKind = TargetType | Literal["none"]
Label = bool | int | float | str


@dataclass(frozen=True)
class Target:
    """What rows are counted against. `Target()` counts rows alone."""

    name: str | None = None
    positive: Label | None = None
    classes: tuple[Label, ...] = ()  # sorted; a multiclass target only
    weight: str | None = None

    @property
    def kind(self) -> TargetKind:
        if self.name is None:
            return "none"
        if self.positive is not None:
            return "binary"
        return "multiclass" if self.classes else "continuous"

    @property
    def width(self) -> int:
        """How many classes a tally has. A binary target's are non-events, then events."""
        if self.kind == "binary":
            return 2
        return max(len(self.classes), 1)

    def __str__(self) -> str:
        positive = "" if self.positive is None else f" = {self.positive}"
        weight = f", weighted by {self.weight}" if self.weight else ""
        return f"{self.name or 'no target'}{positive}{weight}"


@dataclass(frozen=True)
class DataRecord:
    """Which rows were counted. It never holds a URL or a secret."""

    source: str | None = None  # an absolute path, or a table or query; None for a table in memory
    engine: str | None = None  # for a table or query: a database file's path, or a dialect
    where: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)  # how the file was read
    holdout: str | None = None  # a condition or a share, for the rows that were set aside
    count: str | None = None  # the column that says how many rows each one stands for
    key: str | None = None  # the column that names whom a row is about
    dialect: str | None = None  # where `engine` is a path, and so does not say
    holdout_digest: str | None = None  # which stands for the very rows that were set aside
    # An earlier record's holdout and digest, which counting has shown to be this one. Not saved.
    same_holdout_as: tuple[str | None, str | None] | None = field(
        default=None, compare=False, metadata={"saved": False}
    )

    def same_holdout(self, other: "DataRecord") -> bool:
        """Whether no row that one of the two records fits on is set aside by the other."""
        mine = (self.holdout, self.holdout_digest)
        theirs = (other.holdout, other.holdout_digest)
        return mine in (theirs, other.same_holdout_as) or theirs == self.same_holdout_as

    def same_rows(self, other: "DataRecord") -> bool:
        """Whether the two ask for the same rows, of a table that may have changed meanwhile."""
        parts = ("source", "engine", "where", "holdout", "count")
        same_sheet = self.options.get("sheet") == other.options.get("sheet")
        targets = {record.options.get(DBT_TARGET) for record in (self, other)} - {None}
        same_parts = all(getattr(self, part) == getattr(other, part) for part in parts)
        return same_parts and same_sheet and len(targets) < 2

    def __str__(self) -> str:
        source = self.source or "a table in memory"
        name = source if self.engine else PurePath(source).name  # a folder may name its owner
        where = f" where {self.where}" if self.where else ""
        holdout = f", holding out {self.holdout}" if self.holdout else ""
        part = self.options.get("sheet") or self.options.get(DBT_TARGET)
        return name + (f" ({part})" if part else "") + where + holdout


@dataclass(frozen=True)
class OutputRecord:
    """What `generate` is to write, and where. `bin2sql.generate` describes the options."""

    emit: str = "columns"
    dialect: tuple[str, ...] = ()  # only dbt takes several
    table: str | None = None  # `from` in the spec's file
    value: tuple[str, ...] = ()
    features: tuple[str, ...] = ()  # none stands for all
    partition_by: tuple[str, ...] = ()
    join_tables: bool = False
    schema: str | None = None
    prefix: str | None = None
    name_case: str | None = None
    templated: bool = False
    header_file: str | None = None
    by: str | None = None
    every: str | None = None
    max_psi: float | None = None
    count: str | None = None
    weight: str | None = None
    target: str | None = None
    to: str | None = None  # a file, or a dbt project's folder

    @classmethod
    def of(cls, **options: Any) -> Self:
        """A record of keywords, among which one name may stand for a list, and None for none."""
        for key in ("dialect", "value", "features", "partition_by"):
            options[key] = tuple(as_items(options.get(key)))
        return cls(**options)

    def with_paths(self, changed: Callable[[str], object]) -> Self:
        """The same record, with this change made to each of its paths."""
        paths = {"to": self.to, "header_file": self.header_file}
        new_paths: Any = {key: str(changed(path)) for key, path in paths.items() if path}
        return replace(self, **new_paths)


@dataclass(frozen=True)
class Score:
    """How one bin count scored while the count was being chosen."""

    bins: int
    train: float
    validation: float | None = None
    std: float | None = None


@dataclass(frozen=True)
class CurveRecord:
    """What the smooth curve behind some bins showed."""

    evidence: float  # the log Bayes factor for the input telling anything of the target
    freedom: float  # the curve's effective number of parameters


@dataclass(frozen=True)
class FitRecord:
    """How a feature was fitted. `digest` names the bins that came out."""

    method: str
    parameters: Mapping[str, Any] = field(default_factory=dict)  # JSON values only
    metric: str | None = None  # what `scores` measure, such as AUC or GVF
    scores: tuple[Score, ...] = ()
    notes: tuple[str, ...] = ()
    digest: str = ""
    curve: CurveRecord | None = None  # only `smooth` has one


@dataclass(frozen=True)
class BinStatistics:
    """One bin's counts. A field is None where the target does not define it."""

    id: int
    rows: int
    weight: float | None = None
    events: float | None = None  # weighted, where there are weights
    shrunk_events: float | None = None
    classes: tuple[float, ...] | None = None
    rate: float | None = None  # the event rate, or a continuous target's mean
    woe: float | None = None
    iv: float | None = None

    @property
    def weighted_rows(self) -> float:
        """The weight, or the rows where there is no weight column."""
        return self.rows if self.weight is None else self.weight


# The spelled category, then its rows, its events (or target sum) and its weight, as far as known.
CategoryCounts = tuple[Any, ...]


@dataclass(frozen=True)
class Strength:
    """How well bins predict: IV for a binary target, AUC for more classes, and otherwise R²."""

    in_sample: float
    held_out: float  # with each fold's rows scored by what was learned without them
    z: float  # how many standard errors the cross-validated predictions are better than chance
    folds: int


class BinWeight(NamedTuple):
    """The weight of a bin's rows, and how many rows of equal weight would tell as much."""

    weight: float
    effective_rows: float


@dataclass(frozen=True)
class Statistics:
    """Counts for every bin of a feature. `digest` ties them to the bins they were counted for."""

    target: Target = field(metadata={"saved": False})  # the spec's
    bins: tuple[BinStatistics, ...]
    categories: tuple[CategoryCounts, ...] = ()
    digest: str = ""
    data: DataRecord | None = field(default=None, compare=False)  # only if not the spec's own
    strength: Strength | None = None
    # For drift: the rows of each bin that has any, before merges and with or without a target.
    all_rows: Mapping[int, int] | None = None
    # With a weight column: the weight of those rows, and the effective rows of each class.
    all_weights: Mapping[int, BinWeight] | None = None
    effective_rows: tuple[float, ...] = ()

    @property
    def held_out(self) -> float | None:
        """The cross-validated IV, AUC or R², if it was measured."""
        return self.strength.held_out if self.strength else None

    @property
    def rows(self) -> int:
        return sum(item.rows for item in self.bins)

    @property
    def weighted_rows(self) -> float:
        """The weight of all the bins, or their rows where there is no weight column."""
        return sum(item.weighted_rows for item in self.bins)

    @property
    def bin_rows(self) -> dict[int, int]:
        """The rows of each bin that has any."""
        return {item.id: item.rows for item in self.bins if item.rows}

    @property
    def iv(self) -> float | None:
        if self.target.kind != "binary":
            return None
        return sum(item.iv or 0.0 for item in self.bins)
