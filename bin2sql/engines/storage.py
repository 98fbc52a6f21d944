"""Engines' types and values as Arrow's."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from bin2sql.counts.columns import value_type
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.values import ValueType

UNUSABLE = pa.binary()  # stands for any type that cannot be binned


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
