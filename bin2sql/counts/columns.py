"""pandas, numpy and Arrow columns in the one form that counting and the transform read."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.spec.transform import Array, Column, as_array
from bin2sql.spec.values import TEMPORAL, ValueType

ARROW_TYPES: dict[ValueType, pa.DataType] = {
    "number": pa.float64(),
    "integer": pa.int64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "text": pa.string(),
    "boolean": pa.bool_(),
}
_NUMPY_TYPES: dict[str, tuple[ValueType, str]] = {
    "f": ("number", "float64"),
    "i": ("integer", "int64"),
    "b": ("boolean", "bool"),
    "M": ("timestamp", "datetime64[us]"),
}
# The days next to the first and the last that a cut or a special code can be.
OUTSIDE_DAYS = ("0000-12-31", "10000-01-01")


def to_column(name: str, data: Any) -> Column:
    """A pandas Series, a numpy or Arrow array, or a list."""
    dtype = getattr(data, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in _NUMPY_TYPES:
        kind, storage = _NUMPY_TYPES[dtype.kind]
        return Column(name, kind, np.asarray(data).astype(storage, copy=False))
    if getattr(dtype, "name", None) == "category" and len(data.cat.categories):
        # pandas codes a gap as -1, which is where `_with_gap` puts it.
        categories = _from_arrow(name, to_arrow(name, data.cat.categories), distinct=True)
        return _with_gap(categories, data.array.codes)
    return _from_arrow(name, to_arrow(name, data))


def to_arrow(name: str, data: Any) -> Any:
    """The same, as an Arrow array. NaN in a float column stays NaN."""
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return data
    data = data.sparse.to_dense() if hasattr(data, "sparse") else data
    floats = isinstance(dtype := getattr(data, "dtype", None), np.dtype) and dtype.kind == "f"
    try:
        return pa.array(data, from_pandas=not floats)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        kinds = listing(sorted({type(item).__name__ for item in data} - {"NoneType"}))
        raise Bin2SqlError(
            f"column {name!r} holds {kinds} values that share no type. "
            "Convert it to one type, such as with pandas.to_numeric or astype('str')."
        ) from None


def from_column(column: Column) -> pa.Array:
    """The reverse of `to_column`. Numbers that only Python holds exactly become doubles."""
    values = column.values
    if column.nulls is not None and column.nulls.all():
        return pa.nulls(len(column))
    if values.dtype.kind == "O" and column.type != "text":
        values = values.astype(np.float64)
    array = pa.array(values, mask=column.nulls)
    if column.type == "timestamptz":
        array = array.cast(pa.timestamp("us", "UTC"))
    return array if column.codes is None else array.take(column.codes % len(values))


def cell_at(array: Any, place: int) -> Any:
    """One value of an Arrow array, to show."""
    try:
        return array[place].as_py()
    except OverflowError:  # a time outside Python's years
        return math.copysign(math.inf, array[place].value)


def widely_read(array: Any) -> Any:
    """An Arrow array, without the types that DuckDB or Arrow's own functions cannot take."""
    storage = array.type
    if pa.types.is_dictionary(storage) and storage.value_type == pa.string_view():
        return array.cast(pa.dictionary(storage.index_type, pa.large_string()))
    wider = {pa.string_view(): pa.large_string(), pa.float16(): pa.float32()}
    return array.cast(wider[storage]) if storage in wider else array


def nan_as_null(column: Any) -> Any:
    """An Arrow array with NULL in place of NaN, which is how pandas keeps its gaps."""
    if not pa.types.is_floating(column.type):
        return column
    return pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)


def column_type(name: str, data: Any) -> ValueType | None:
    """The type that `to_column` would find, without its work."""
    dtype = getattr(data, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in _NUMPY_TYPES:
        return _NUMPY_TYPES[dtype.kind][0]
    return value_type(name, to_arrow(name, data).type)


def value_type(name: str, storage: pa.DataType) -> ValueType | None:
    """The feature type that an Arrow type holds, or None for the type of NULL."""
    is_a = pa.types
    if is_a.is_dictionary(storage):
        return value_type(name, storage.value_type)
    if is_a.is_null(storage):
        return None
    if is_a.is_integer(storage) or (is_a.is_decimal(storage) and storage.scale <= 0):
        return "integer"
    if is_a.is_floating(storage) or is_a.is_decimal(storage):
        return "number"
    if is_a.is_timestamp(storage):
        return "timestamptz" if storage.tz else "timestamp"
    if is_a.is_date(storage):
        return "date"
    if is_a.is_boolean(storage):
        return "boolean"
    if storage in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    held = "mixed or binary" if is_a.is_binary(storage) else f"{storage!s:.40}"
    raise Bin2SqlError(
        f"column {name!r} holds {held} values, which cannot be binned. "
        "Convert it to numbers, dates or text."
    )


def _from_arrow(name: str, array: Any, distinct: bool = False) -> Column:
    kind = value_type(name, array.type)
    if kind is None or array.null_count == len(array):
        return Column(name, kind, np.zeros(len(array)), np.ones(len(array), dtype=bool))
    array = widely_read(array)
    if not distinct and (kind == "text" or pa.types.is_decimal(array.type)):
        array = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if not pa.types.is_dictionary(array.type):
        return Column(name, kind, _values(array, kind), _nulls(array))
    categories = Column(name, kind, _values(array.dictionary, kind), _nulls(array.dictionary))
    codes, gaps = _buffer(array.indices), _nulls(array.indices)
    if gaps is None:
        return replace(categories, codes=codes)
    return _with_gap(categories, np.where(gaps, np.int32(len(categories)), codes))


def _with_gap(categories: Column, codes: Array) -> Column:
    """Rows that point to these values, or to one more at the end, which is missing."""
    values, nulls = categories.values, categories.nulls
    nulls = np.append(np.zeros(len(values), bool) if nulls is None else nulls, True)
    return replace(categories, values=np.append(values, values[-1:]), nulls=nulls, codes=codes)


def _buffer(array: pa.Array) -> Array:
    """A view of fixed-width values, with anything where they are null.

    `to_numpy` would import pandas, which takes longer than fitting a small file.
    """
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    kind = "f" if pa.types.is_floating(array.type) else "i"
    kind = "u" if pa.types.is_unsigned_integer(array.type) else kind
    whole = np.frombuffer(
        array.buffers()[1], f"{kind}{array.type.byte_width}", array.offset + len(array)
    )
    return whole[array.offset :]


def _nulls(array: pa.Array) -> Array | None:
    return ~_bits(array, 0) if array.null_count else None


def _bits(array: pa.Array, buffer: int) -> Array:
    """A bit for each value. An array's first buffer marks those that are not null."""
    packed, end = np.frombuffer(array.buffers()[buffer], np.uint8), array.offset + len(array)
    bits = np.unpackbits(packed[array.offset // 8 : end // 8 + 1], bitorder="little")
    return bits[array.offset % 8 :][: len(array)].view(bool)


def _values(array: pa.Array, kind: ValueType) -> Array:
    storage = array.type
    if kind == "text":
        return np.array(array.to_pylist(), dtype=object)
    if pa.types.is_decimal(storage) or (storage == pa.uint64() and pc.max(array).as_py() >= 2**63):
        return np.array([value or 0 for value in array.to_pylist()], dtype=object)
    if kind in TEMPORAL:
        return _times(array)
    values = _buffer(array)
    if kind == "integer" and array.null_count:
        values = values * _bits(array, 0)  # keeps small integers in a small range
    return values.astype(as_array(kind, []).dtype, copy=False)


def _times(array: pa.Array) -> Array:
    """Dates or times in microseconds. Infinite ones stop just outside the years of any spec."""
    storage = array.type
    unit = "D" if storage == pa.date32() else getattr(storage, "unit", "ms")
    ticks = _buffer(array).astype(np.int64, copy=False)
    if unit == "ns":  # numpy's own conversion overflows at the least value
        return (ticks // 1000).view("datetime64[us]")
    storage_in_numpy = f"datetime64[{unit}]"
    first, last = np.array(OUTSIDE_DAYS, dtype=storage_in_numpy).view(np.int64)
    return ticks.clip(first, last).view(storage_in_numpy).astype("datetime64[us]", copy=False)
