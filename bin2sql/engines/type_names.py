"""Engines' own names of types as Arrow's. Only this needs sqlglot, which is slow to import."""

from typing import Any

import pyarrow as pa
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.engines.storage import UNUSABLE, decimal_type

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
