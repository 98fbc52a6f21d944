"""What every method is: its parameters, the counts it sees and the bins it hands back."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.fitting.methods.parameters import UsualFloor, parameter, read_parameter, size_floor
from bin2sql.fitting.methods.policy import is_off
from bin2sql.fitting.search.curve import Curve
from bin2sql.spec.feature import Feature
from bin2sql.spec.labels import LabelStyle
from bin2sql.spec.records import MIN_LISTED, Score, TargetKind
from bin2sql.spec.rules import Closed, Groups
from bin2sql.spec.transform import Array, Column, bin_ids
from bin2sql.spec.validation import MAX_BINS
from bin2sql.spec.values import CATEGORICAL, NUMERIC, ORDERED, Value, ValueType

Shape = Literal["intervals", "categories"]

ANY_TARGET: tuple[TargetKind, ...] = ("binary", "multiclass", "continuous", "none")
CLASS_TARGETS: tuple[TargetKind, ...] = ("binary", "multiclass")
RATE_TARGETS: tuple[TargetKind, ...] = ("binary", "continuous")

# A bin with this share of the rows spans a dozen ranges or more, so ranges are enough to find it.
WIDE_BIN = 0.005


@dataclass(frozen=True)
class Sample:
    """What a method fits: the cells that are not missing, special or infinite."""

    counts: Counts
    whole: Tally  # one cell that holds every row, those set aside included
    blank: Feature  # the column as one bin, beside its special bins
    aside: Tally | None = None  # a cell for each special code, and one for the missing rows
    unlisted: int = 0  # how many categories were set aside as too seldom seen
    ordered: bool = False  # the cells are categories in their order, to be cut as intervals are
    fixed: Sequence[int] = ()  # the cells at which a bin must start
    only_for: Array | None = None  # all the values that the bins will ever take, if that is known

    @property
    def grouped(self) -> bool:
        return isinstance(self.blank.rule, Groups)

    @property
    def tally(self) -> Tally:
        return self.counts.tally

    def cells_of(self, column: Column) -> Array:
        """The cell of each of a column's values, or its negative id if it is missing or special."""
        ids = bin_ids(self.blank.rule, column)
        cells = column.per_row(self.counts.values[1:].searchsorted(column.values, "right"))
        return np.where(ids < 0, ids, cells)


class Smoothed(NamedTuple):
    """The curve that some bins follow, with the cells that it was drawn through."""

    cells: Counts
    curve: Curve
    is_shrunk: bool = False  # whether the bins take the curve's rates, and not their own


@dataclass(frozen=True)
class Found:
    """A method's bins, given in one of three ways, and how it chose them."""

    starts: Sequence[int] | Array = ()  # the first cell of each interval after the first
    groups: Array | None = None  # or each cell's group, with -1 for rare
    stated: Mapping[str, Any] = field(default_factory=dict)  # or a Feature's own fields
    cuts: Mapping[int, Value] = field(default_factory=dict)  # by start, if not the usual ones
    smoothed: Smoothed | None = None
    recorded: Mapping[str, Any] = field(default_factory=dict)  # kept beside the parameters
    metric: str | None = None
    scores: tuple[Score, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # notes that the user should also be told at once


@dataclass(frozen=True, kw_only=True, repr=False)
class Method(ABC):
    """A way to find bins. Subclasses are frozen dataclasses whose fields are the parameters."""

    name: ClassVar[str]
    shapes: ClassVar[tuple[Shape, ...]] = ("intervals",)
    targets: ClassVar[tuple[TargetKind, ...]] = CLASS_TARGETS
    learns: ClassVar[bool] = True  # False if the bins do not depend on the data

    special: Any = parameter((), "Sets of codes that each get a bin: [[-9], [-8, -7]].")
    closed: Closed = parameter("left", "The side of an interval that holds its cut.")
    labels: Any = parameter(None, "A name for each bin.")
    values: Any = parameter(None, "A number for each bin.")
    reserved: Any = parameter(None, "Names of reserved bins: {missing: {label: Unknown}}.")
    label_style: LabelStyle = parameter("categories", "How bins with no `labels` are named.")
    merge: Any = parameter(None, "Where reserved bins go: {missing: 0}, or nearest or worst.")
    as_: Shape | None = parameter(None, "How to treat integers.")
    min_listed: int = parameter(MIN_LISTED, "The rows that one of over 100 categories needs.")

    def __post_init__(self) -> None:
        for declared in fields(self):
            vars(self)[declared.name] = read_parameter(declared, getattr(self, declared.name))
        for key in ("fixed", "order"):
            if key in vars(self) and is_off(self.limit(key)):
                vars(self)[key] = None

    @abstractmethod
    def find(self, sample: Sample) -> Found:
        """The bins for a sample of two or more cells."""

    @property
    def scout(self) -> "Method | None":
        """What finds, among narrow ranges, where the cuts will fall. None needs every value."""
        return None

    def size_floors(self, rows: int) -> dict[str, Any]:
        """The parameters, with any floors that the method would set itself for so many rows."""
        return self.parameters

    @classmethod
    def may_shrink(cls, parameters: Mapping[str, Any]) -> bool:
        """Whether a fit with these recorded parameters has its statistics from `shrunk_totals`."""
        return False

    @classmethod
    def shrunk_totals(cls, tally: Tally) -> Array | None:
        """Each cell's events or sum as the statistics should take it, if not as counted."""
        return None

    @classmethod
    def declared(cls) -> Mapping[str, Field[Any]]:
        """The fields by their names in a recipe: the method's own, then the common ones."""
        return _fields_by_key(cls)

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """The method with the settings of a recipe."""
        declared = cls.declared()
        for key in settings:
            if key not in declared:
                raise unknown(f"{cls.name} parameter", key, declared)
        return cls(**{declared[key].name: value for key, value in settings.items()})

    @classmethod
    def shapes_for(cls, kind: ValueType) -> list[Shape]:
        """What the method can make of a type of column, its first choice first."""
        types = {"intervals": ORDERED, "categories": CATEGORICAL}
        return [shape for shape in cls.shapes if kind in types[shape]]

    def shape_of(self, kind: ValueType) -> Shape | None:
        """The shape that the user asked for a column of this type, if any."""
        if kind not in NUMERIC:
            return None
        if self.as_ is None and self.limit("order") is not None:
            return "categories"
        return self.as_

    def limit(self, key: str) -> Any:
        """A parameter's value, or None if the method has no such parameter."""
        return vars(self).get(key)

    @property
    def idle(self) -> dict[str, str]:
        """The parameters that its other settings leave with no effect, each with the reason."""
        return {}

    @property
    def parameters(self) -> dict[str, Any]:
        """The method's own parameters, for the record of the fit."""
        names = [item.name for item in fields(self) if not item.kw_only and item.type is not Any]
        if self.min_listed != MIN_LISTED:
            names.append("min_listed")
        values = {name: vars(self)[name] for name in names if vars(self)[name] is not None}
        # `real` gives the plain number of a usual floor.
        return values | {name: values[name].real for name in self.usual_floors if name in values}

    @property
    def usual_floors(self) -> list[str]:
        """The size floors that the user did not set."""
        return [name for name, value in vars(self).items() if isinstance(value, UsualFloor)]

    @property
    def names(self) -> dict[str, Any]:
        """The `labels` and `values` for the bins that come out. An empty list gives none."""
        given = {"labels": self.labels, "values": self.values}
        return {key: items for key, items in given.items() if items is not None and len(items)}

    def without_names(self) -> Self:
        """The method for a fold, which may come out with other bins than were named."""
        return replace(self, labels=None, values=None, reserved=None)

    def without_usual_floors(self) -> Self:
        floors: dict[str, Any] = dict.fromkeys(self.usual_floors, 0)
        return replace(self, **floors)

    @property
    def settings(self) -> dict[str, Any]:
        """Whatever differs from the defaults, as a recipe would give it."""
        values = {key: (item, vars(self)[item.name]) for key, item in self.declared().items()}
        return {
            key: value
            for key, (item, value) in values.items()
            if not _is_default(value, item.default)
        }

    def __repr__(self) -> str:
        arguments = [
            f"{self.declared()[key].name}={value!r}" for key, value in self.settings.items()
        ]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __sklearn_clone__(self) -> Self:
        return self

    def _require_ordered(self, low: str, high: str) -> None:
        """Refuse a lower limit over an upper one, unless it is only the default."""
        least, most = vars(self)[low], vars(self)[high]
        if most is not None and least > most and low in self.settings:
            raise Bin2SqlError(f"{low} ({least}) is over {high} ({most}). Change one of them.")


@contextmanager
def about_feature(name: str) -> Iterator[None]:
    """Name the feature in an error that does not."""
    try:
        yield
    except Bin2SqlError as error:
        if str(error).startswith("feature "):
            raise
        raise Bin2SqlError(f"feature {name!r}: {error}") from None


def _is_default(value: object, default: object) -> bool:
    return type(value) is type(default) and repr(value) == repr(default)


def bin_count(default: int | None, about: str = "The most bins.") -> Any:
    """A parameter that counts bins or groups."""
    return parameter(default, about, 1, MAX_BINS)


def least_share(default: float | None) -> Any:
    """The `min_share` parameter."""
    about = "The least share of the binned rows' weight in a bin."
    return parameter(None, about, 0, 1) if default is None else size_floor(default, about, 1)


@dataclass(frozen=True, repr=False)
class Uncapped(Method):
    """A method whose own rule decides how many bins there are."""

    max_bins: int | None = bin_count(None)

    @property
    def cap(self) -> int:
        return self.max_bins or MAX_BINS

    def _found(self, starts: Sequence[int] | Array, uncapped: int = 0) -> Found:
        """These intervals, with a warning if only the spec's limit kept them from being more."""
        if self.max_bins is None and max(uncapped, len(starts) + 1) >= MAX_BINS:
            return Found(starts, warnings=(f"stopped at {MAX_BINS:,} bins; set max_bins",))
        return Found(starts)


@cache
def _fields_by_key(method: type[Method]) -> Mapping[str, Field[Any]]:
    ordered = sorted(fields(method), key=lambda item: bool(item.kw_only))
    return {item.name.rstrip("_"): item for item in ordered}
