"""Engines' values as Arrow's, and as they are stored, whatever the engine takes to be equal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import value_type
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.transform import Array, Column, as_array
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType

UNUSABLE = pa.binary()  # stands for any type that cannot be binned

# For each dialect, SQL that differs wherever two texts differ in any byte. It shares nothing with
# the generated comparisons, which it is there to check. ClickHouse always compares bytes.
TEXT_IDENTITY = {
    **dict.fromkeys(["hive", "spark", "databricks"], "hex(CAST({0} AS STRING))"),
    **dict.fromkeys(["mysql", "starrocks", "doris"], "HEX({0})"),
    **dict.fromkeys(["trino", "athena"], "to_utf8(CAST({0} AS VARCHAR))"),
    "duckdb": "encode(CAST({0} AS VARCHAR))",
    "postgres": "convert_to(concat({0}), 'UTF8')",  # a cast would drop a CHAR's padding
    "bigquery": "CAST({0} AS BYTES)",
    "snowflake": "HEX_ENCODE({0})",
    "redshift": "MD5({0} || '|')",
    "tsql": "HASHBYTES('SHA2_256', CAST({0} AS NVARCHAR(MAX)))",
}


def type_held_by(storage: pa.DataType) -> ValueType | None:
    """The feature type that a column holds, if it has one."""
    try:
        return value_type("", storage)
    except Bin2SqlError:
        return None


def decimal_type(scale: int | None) -> pa.DataType:
    """A decimal with this many places. One whose scale is unknown may hold fractions."""
    return pa.decimal128(38, 18 if scale is None else min(max(scale, 0), 38))


def to_array(name: str, values: Sequence[Any]) -> pa.Array:
    """A driver's values as an Arrow array. NaN stays apart from NULL."""
    if isinstance(values, pa.Array):
        return values
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError):
        kinds = {type(value) for value in values} - {type(None)}
    if kinds == {int}:  # beyond a signed 64 bits
        return pa.array(values, pa.decimal128(38, 0))
    if kinds <= {int, float, Decimal}:  # SQLite mixes these, and PostgreSQL has a decimal NaN
        return pa.array([None if value is None else float(value) for value in values])
    raise Bin2SqlError(
        f"column {name!r} holds {' and '.join(sorted(kind.__name__ for kind in kinds))} values, "
        "which cannot be binned. CAST it to one type in a query."
    )


@dataclass(frozen=True)
class StoredSql:
    """How to select a column for a GROUP BY."""

    value: str
    # Among rows that share this, the engine's equality and order of values are Python's.
    key: str | None = None


@dataclass(frozen=True)
class StoredValues:
    """What came back for `StoredSql.value`."""

    column: Column
    cell: Callable[[int], Any]  # one value, to show
    misfits: Array  # marks values of another type than the column's, such as text among numbers


def from_cells(
    name: str, kind: ValueType, cells: Sequence[Any], convert: Callable[[Any], Any]
) -> StoredValues:
    """A driver's values, none of them rounded. `convert` gives None for one of another type."""
    missing = np.array([cell is None or cell != cell for cell in cells], dtype=bool)
    values = [None if gap else convert(cell) for cell, gap in zip(cells, missing, strict=True)]
    nulls = np.array([value is None for value in values], dtype=bool)
    if kind in TEMPORAL:
        naive = [None if value is None else value.replace(tzinfo=None) for value in values]
        array = as_array("timestamp", naive)  # type: ignore[arg-type]
    elif kind in NUMERIC:  # as objects, since no one numeric type holds them all
        array = np.array([value or 0 for value in values], dtype=object)
    else:
        array = as_array(kind, values)  # type: ignore[arg-type]
    return StoredValues(Column(name, kind, array, nulls), cells.__getitem__, nulls & ~missing)
