"""Values to bin ids. This is the definition of a spec, to which all SQL is held."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.outputs import ID, Output
from bin2sql.spec.rules import MISSING, UNSEEN, Closed, Grid, Intervals, Rule, strides
from bin2sql.spec.values import TEMPORAL, Value, ValueType, comparable

Array = NDArray[Any]

# Up to this many cuts, adding comparisons on cache-sized blocks beats a binary search.
_FEW_CUTS = 100
_BLOCK = 1 << 15


@dataclass(frozen=True)
class Column:
    """One column of data, in the form that counting and the transform read.

    `values` is float64 or int64 for numbers (objects where only Decimal or int is exact),
    datetime64[us] for all dates and times (UTC if zoned), bool, or objects for text.
    """

    name: str
    type: ValueType | None  # None for a column that holds nothing but NULL
    values: Array
    nulls: Array | None = None  # marks values to ignore; NaN and NaT need no mark
    codes: Array | None = None  # if given, row i holds values[codes[i]]; -1 is the last

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def missing(self) -> Array | None:
        """Which of `values` are NULL, NaN or NaT, or None if none is."""
        marks = self.nulls
        if self.values.dtype.kind in "fM":
            blank = np.isnan(self.values)
            marks = blank if marks is None else marks | blank
        return marks if marks is not None and marks.any() else None

    def per_row(self, per_value: Array) -> Array:
        """Spread something known for each of `values` over the rows."""
        return per_value if self.codes is None else look_up(per_value, self.codes)


def look_up(table: Array, places: Array) -> Array:
    """`table[places]`. numpy widens the places first, which is quicker a block at a time."""
    taken = np.empty(len(places), dtype=table.dtype)
    for start in range(0, len(places), _BLOCK):
        table.take(places[start : start + _BLOCK], out=taken[start : start + _BLOCK], mode="wrap")
    return taken


def as_array(kind: ValueType, values: Iterable[Value]) -> Array:
    """A feature's cuts or categories, as `Column.values` holds that type."""
    if kind == "timestamptz":
        values = [v.replace(tzinfo=None) for v in values if isinstance(v, datetime)]
    dtypes = {"number": "float64", "integer": "int64", "boolean": "bool", "text": "object"}
    return np.array(list(values), dtype=dtypes.get(kind, "datetime64[us]"))


def as_values(kind: ValueType, array: Array) -> list[Value]:
    """The items of an array in the form of `Column.values`, as Python values of this type."""
    if array.dtype.kind == "M":  # Python has no infinite times
        array = array.clip(np.datetime64(datetime.min), np.datetime64(datetime.max))
    if kind == "date":
        array = array.astype("datetime64[D]")
    values: list[Any] = array.tolist()
    return [v.replace(tzinfo=UTC) for v in values] if kind == "timestamptz" else values


def bin_ids(rule: Rule, column: Column, dtype: DTypeLike = np.int64) -> Array:
    """The id of each row's bin."""
    missing, missing_id = column.missing(), rule.final_id(MISSING)
    if column.type is None or not len(column) or (missing is not None and missing.all()):
        return np.full(len(column), missing_id, dtype=dtype)
    require_comparable(rule, column.name, column.type)

    values = column.values
    if isinstance(rule, Grid):
        return column.per_row(look_up(np.array(rule.ids, dtype=dtype), values))
    if rule.type in TEMPORAL:
        values = values.view(np.int64)
    ids = _intervals(rule, values) if isinstance(rule, Intervals) else _categories(rule, values)
    if missing is not None:
        ids -= (ids - missing_id) * missing  # free of branches, so faster than a mask
    return column.per_row(ids.astype(dtype, copy=False))


def narrow_id_type(rule: Rule) -> DTypeLike:
    """The least type that holds a rule's ids, and their differences from the id for missing."""
    return np.int8 if rule.size + len(rule.special) < 120 else np.int32


def bin_places(rule: Rule, ids: Array) -> Array:
    """Where each id's bin stands among `rule.keys`."""
    return per_id(rule.places, ids, np.intp)


def combination_numbers(axes: Sequence[Rule], columns: Sequence[Column]) -> Array:
    """The number of each row's combination, from each axis's values."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for axis, stride, column in zip(axes, strides(tuple(axes)), columns, strict=True):
        steps = {bin_id: place * stride for place, bin_id in enumerate(axis.keys)}
        numbers += per_id(steps, bin_ids(axis, column, np.int16), np.int16)
    return numbers


def output_values(output: Output, ids: Array) -> Array:
    """An output column's value for each id."""
    return ids if output.kind is ID else per_id(output.by_id, ids, output.kind.dtype)


def per_id(by_id: Mapping[int, object], ids: Array, dtype: DTypeLike) -> Array:
    """Look up each id."""
    table = np.zeros(max(0, *by_id) - min(MISSING, *by_id) + 1, dtype=dtype)
    table[list(by_id)] = list(by_id.values())  # negative ids index from the end
    return look_up(table, ids)


def require_comparable(rule: Rule, name: str, column_type: ValueType) -> None:
    """Refuse a column whose values this rule would misread."""
    is_split_flag = column_type == "boolean" and splits_flag(rule)
    if not comparable(rule.type, column_type) and not is_split_flag:
        raise Bin2SqlError(
            f"column {name!r} holds {column_type} values, but its bins are for {rule.type} "
            f"values. Convert the column to {rule.type}, or fit it again."
        )


def splits_flag(rule: Rule) -> bool:
    """Whether a rule only tells 0 from 1, which is how other libraries cut booleans."""
    if not isinstance(rule, Intervals) or rule.type != "number":
        return False
    cuts: tuple[Any, ...] = rule.cuts
    return all(0 <= cut <= 1 for cut in cuts)


def _as_numbers(rule: Rule, values: Iterable[Value]) -> list[Any]:
    """A rule's values as plain numbers: microseconds for dates and times."""
    if rule.type == "number":
        return list(map(float, cast("Iterable[float]", values)))
    array = as_array(rule.type, values)
    return list((array.view(np.int64) if rule.type in TEMPORAL else array).tolist())


def _intervals(rule: Intervals, values: Array) -> Array:
    # With few cuts, integers become doubles a block at a time, which saves a copy.
    by_block = values.dtype.kind == "i" and len(rule.cuts) <= _FEW_CUTS
    if rule.type == "number" and not by_block:
        values = values.astype(np.float64, copy=False)
    ids = _cuts_passed(rule, values)
    for code, bin_id in zip(_as_numbers(rule, rule.listed), rule.listed.values(), strict=True):
        if values.dtype.kind != "f" or float(code) == code:
            ids[values == code] = bin_id
    return ids


def _cuts_passed(rule: Intervals, values: Array) -> Array:
    if rule.has_both_sides:
        passed = np.zeros(len(values), narrow_id_type(rule))
        for side in get_args(Closed):
            of_side = tuple(edge.cut for edge in rule.edges if edge.closed == side)
            passed += _cuts_passed(Intervals(rule.type, of_side, side), values)
        return passed
    left = rule.closed == "left"
    cuts = _as_numbers(rule, rule.cuts)
    if values.dtype.kind == "f" and rule.type == "integer":
        cuts = [_same_side_float(cut, upward=left) for cut in cuts]
    if len(cuts) > _FEW_CUTS:
        return np.searchsorted(np.array(cuts, values.dtype), values, "right" if left else "left")
    passes = np.greater_equal if left else np.greater
    ids: Array = np.zeros(len(values), narrow_id_type(rule))
    for start in range(0, len(values), _BLOCK):
        block, total = values[start : start + _BLOCK], ids[start : start + _BLOCK]
        block = block.astype(np.float64, copy=False) if rule.type == "number" else block
        for cut in cuts:
            total += passes(block, cut).view(np.int8)
    return ids


def _same_side_float(cut: float, upward: bool) -> float:
    """The double that divides all doubles as an integer cut beyond 2**53 does."""
    near = float(cut)
    is_on_right_side = near >= cut if upward else near <= cut
    if is_on_right_side:
        return near
    return math.nextafter(near, math.inf if upward else -math.inf)


def _categories(rule: Rule, values: Array) -> Array:
    listed, unseen = rule.listed, rule.final_id(UNSEEN)
    if values.dtype.kind == "O" or not listed:
        return np.fromiter(map(listed.get, values.tolist(), repeat(unseen)), np.int64, len(values))
    # Among floats, an integer that no double equals can match nothing.
    keys = sorted(k for k in _as_numbers(rule, listed) if values.dtype.kind != "f" or float(k) == k)
    ids = np.array([*(listed[key] for key in keys), unseen], dtype=np.int64)
    known = np.array([*keys, 0], dtype=values.dtype)
    places = np.searchsorted(known[:-1], values)
    return np.where(known.take(places) == values, ids.take(places), unseen)
