"""The kinds of column that a feature gives. A new kind is one record in `BIN_KINDS`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.options import as_items
from bin2sql.spec.labels import Bin
from bin2sql.spec.records import Statistics
from bin2sql.wording import command

ById = Mapping[int, int | float | str | None]  # None is NULL


class Binned(Protocol):
    """What an output reads of a feature."""

    @property
    def name(self) -> str: ...
    @property
    def bins(self) -> Sequence[Bin]: ...
    @property
    def written_labels(self) -> Mapping[int, str | None]: ...
    @property
    def written_values(self) -> Mapping[int, float | None]: ...
    @property
    def points(self) -> object: ...
    def require_counted(self, purpose: str) -> Statistics: ...
    def current_points(self) -> Mapping[int, int] | None: ...


@dataclass(frozen=True)
class OutputKind:
    """One choice for `value`."""

    name: str
    # For a feature, each column's suffix and its value for each id. Raises if there is none.
    columns: Callable[[Binned], Mapping[str, ById]]
    sql_type: str  # a key of `Dialect.types`
    dtype: str  # numpy's
    table_column: str | None  # in a dimension table; None for 0/1 columns, which test `group_id`

    def typed_for(self, values: Collection[object]) -> "OutputKind":
        """This kind, with the types of one column. `values` that are all whole give integers."""
        if self is not VALUE or any(isinstance(value, float) for value in values):
            return self
        # numpy has no NULL among integers, so there NaN stands for it.
        return replace(self, sql_type="int", dtype="float64" if None in values else "int32")


@dataclass(frozen=True)
class Output:
    """An output column, with its value for each bin id."""

    name: str
    kind: OutputKind
    by_id: ById

    @property
    def may_be_null(self) -> bool:
        return None in self.by_id.values()


def _ids(feature: Binned) -> dict[str, ById]:
    return {"group": {item.id: item.id for item in feature.bins}}


def _labels(feature: Binned) -> dict[str, ById]:
    written = feature.written_labels
    return {"label": {item.id: written.get(item.id, item.label) for item in feature.bins}}


def _values(feature: Binned) -> dict[str, ById]:
    written = feature.written_values
    if not written:
        return {}
    if lacking := [item.key for item in feature.bins if item.id not in written]:
        entries = ", ".join(f"{key}: {{value: null}}" for key in lacking)
        raise Bin2SqlError(
            f"feature {feature.name!r} has no value for {' or '.join(lacking)}. Give a number or "
            f"null, as in `reserved: {{{entries}}}`, or use `merge`."
        )
    return {"value": {item.id: written[item.id] for item in feature.bins}}


def _one_hot(feature: Binned) -> dict[str, ById]:
    zeros = {item.id: 0 for item in feature.bins}
    return {f"is_{item.key}": {**zeros, item.id: 1} for item in feature.bins}


def _statistic(name: str, needs: str) -> Callable[[Binned], dict[str, ById]]:
    def columns(feature: Binned) -> dict[str, ById]:
        by_id = {item.id: getattr(item, name) for item in feature.require_counted(name).bins}
        if None in by_id.values():
            raise Bin2SqlError(
                f"feature {feature.name!r} has no {name}, which needs {needs} target. Run "
                f"{command('bin2sql recount DATA --target COLUMN')} with one."
            )
        return {name: by_id}

    return columns


def _points(feature: Binned) -> dict[str, ById]:
    points = feature.current_points()
    return {} if points is None else {"points": points}


ID = OutputKind("id", _ids, "int", "int32", "group_id")
LABEL = OutputKind("label", _labels, "text", "object", "label")
VALUE = OutputKind("value", _values, "double", "float64", "value")  # only where there are `values`
WOE = OutputKind("woe", _statistic("woe", "a two-class"), "double", "float64", "woe")
RATE = OutputKind(
    "rate", _statistic("rate", "a two-class or continuous"), "double", "float64", "rate"
)
ONE_HOT = OutputKind("onehot", _one_hot, "int", "int8", None)
POINTS = OutputKind("points", _points, "int", "int32", "points")  # only for a scorecard's features

# Those that need no scorecard, and all of them.
BIN_KINDS = {kind.name: kind for kind in (ID, LABEL, VALUE, WOE, RATE, ONE_HOT)}
KINDS = {**BIN_KINDS, POINTS.name: POINTS}
# Those that have one value for each bin, and so a column in a table of bins.
STORED_KINDS = [kind for kind in KINDS.values() if kind.table_column]


def stored_kinds(features: Iterable[Binned]) -> list[OutputKind]:
    """The columns of a table of these features' bins, which has values or points if any does."""
    features = list(features)
    values = [value for feature in features for value in feature.written_values.values()]
    is_absent = {VALUE: not values, POINTS: not any(feature.points for feature in features)}
    return [kind.typed_for(values) for kind in STORED_KINDS if not is_absent.get(kind)]


def output_kinds(values: str | Iterable[str]) -> list[OutputKind]:
    """The kinds with these names, checked and without repeats. No name at all means the id."""
    names = dict.fromkeys(as_items(values)) or ["id"]
    for name in names:
        if name not in KINDS:
            raise unknown("value", name, KINDS)
    return [KINDS[name] for name in names]
