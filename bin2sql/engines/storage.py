"""Engines' types and values as Arrow's."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bin2sql.counts.columns import ARROW_TYPES, value_type
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.values import ValueType

UNUSABLE = pa.binary()  # stands for any type that cannot be binned
_SQL = exp.DataType.Type
_WALL_TIMES = [_SQL.TIMESTAMP, _SQL.TIMESTAMPNTZ, _SQL.DATETIME, _SQL.DATETIME2, _SQL.DATETIME64]
_NAMED = {
    _SQL.FLOAT: pa.float32(),
    _SQL.DOUBLE: pa.float64(),
    _SQL.BOOLEAN: pa.bool_(),
    _SQL.NULL: pa.null(),
    _SQL.NOTHING: pa.null(),
    _SQL.UBIGINT: pa.uint64(),
    **dict.fromkeys([_SQL.DATE, _SQL.DATE32], ARROW_TYPES["date"]),
    **dict.fromkeys(_WALL_TIMES, ARROW_TYPES["timestamp"]),
    **dict.fromkeys([_SQL.TIMESTAMPTZ, _SQL.TIMESTAMPLTZ], ARROW_TYPES["timestamptz"]),
    **dict.fromkeys([*exp.DataType.TEXT_TYPES, _SQL.ENUM8, _SQL.ENUM16], pa.string()),
}


def named_type(name: str, dialect: str) -> pa.DataType:
    """The Arrow type for an engine's own name of a type.

    >>> str(named_type("Nullable(DateTime64(3, 'UTC'))", "clickhouse"))
    'timestamp[us, tz=UTC]'
    """
    try:
        parsed: Any = exp.DataType.build(name, dialect=dialect)
    except SqlglotError:
        return UNUSABLE
    if parsed.this == _SQL.LOWCARDINALITY:
        parsed = parsed.expressions[0]
    if parsed.this in (_SQL.DATETIME, _SQL.DATETIME64) and "'" in name:  # it names a zone
        return ARROW_TYPES["timestamptz"]
    if parsed.this in (_SQL.DECIMAL, _SQL.BIGDECIMAL):
        return decimal_type(int(parsed.expressions[1].name) if parsed.expressions[1:] else None)
    integer = parsed.this in exp.DataType.INTEGER_TYPES
    return _NAMED.get(parsed.this, pa.int64() if integer else UNUSABLE)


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
