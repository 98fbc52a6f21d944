"""Python values as SQL literals that mean exactly the same."""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.outputs import Output
from bin2sql.spec.values import TEMPORAL, ValueType, as_datetime
from bin2sql.sql.dialects.dialect import Dialect, Time


def literal(value: Any, kind: ValueType, dialect: Dialect) -> str:
    """A value of a feature's type. A date or time compares with `time_of(...).operand`."""
    if kind == "text":
        return text(value, dialect)
    if kind == "number":
        return double(value, dialect)
    if kind == "integer":
        return bigint(value, dialect)
    if kind == "boolean":
        return dialect.numbers.booleans[bool(value)]
    return moment(value, time_of(kind, dialect).literal)


def sql_type(kind: ValueType, dialect: Dialect) -> str:
    """The type of what `literal` spells."""
    if kind in TEMPORAL:
        return time_of(kind, dialect).type
    return dialect.types[{"number": "double", "integer": "bigint"}.get(kind, kind)]


def text(value: str, dialect: Dialect) -> str:
    if "\0" in value and not dialect.text.holds_nul:
        raise Bin2SqlError(
            f"{dialect.name} cannot hold the NUL character in {value!r}. Remove it from the spec."
        )
    return dialect.text.literal(value)


def double(value: float, dialect: Dialect) -> str:
    value = float(value)
    if math.isfinite(value):
        return dialect.numbers.double(value)
    if repr(value) in dialect.numbers.non_finite:
        return dialect.numbers.non_finite[repr(value)]
    if math.isnan(value):
        return "NULL"  # as loading it would leave it
    raise Bin2SqlError(f"{dialect.name} cannot hold {value}. Leave out the rows that have it.")


def bigint(value: int, dialect: Dialect) -> str:
    if value == -(2**63):  # the sign is an operator, and 2**63 is no BIGINT
        return f"({dialect.numbers.bigint.format(value + 1)} - 1)"
    return dialect.numbers.bigint.format(value)


def time_of(kind: ValueType, dialect: Dialect) -> Time:
    """How the dialect compares dates or times of this type."""
    if kind not in dialect.times:
        raise Bin2SqlError(
            f"{dialect.name} has no type for {kind} values. "
            "Store the column in UTC and fit it with no zone, as `type: timestamp`."
        )
    return dialect.times[kind]


def moment(value: date, template: str) -> str:
    """Fill one of a `Time`'s templates."""
    wall = as_datetime(value)
    wall = wall.astimezone(UTC).replace(tzinfo=None) if wall.tzinfo else wall
    micros = wall.isoformat(" ", "microseconds")
    elapsed = (wall - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    return template.format(
        date=wall.date().isoformat(),
        time=micros.rstrip("0").rstrip("."),
        micros=micros,
        iso=micros.replace(" ", "T"),
        epoch=f"{Decimal(elapsed).scaleb(-6).normalize():f}",
    )


def result(output: Output, bin_id: int, dialect: Dialect) -> str:
    """An output column's value for one bin."""
    value = output.by_id[bin_id]
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return text(value, dialect)
    return double(value, dialect) if output.kind.sql_type == "double" else str(value)
