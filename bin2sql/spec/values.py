"""The types that a feature can have, and how their values are read and spelled."""

import math
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, Literal, get_args

from bin2sql.errors import Bin2SqlError

ValueType = Literal["number", "integer", "date", "timestamp", "timestamptz", "text", "boolean"]
Value = float | int | date | datetime | str | bool

TYPES: tuple[ValueType, ...] = get_args(ValueType)
NUMERIC: tuple[ValueType, ...] = ("number", "integer")
TEMPORAL: tuple[ValueType, ...] = ("date", "timestamp", "timestamptz")
ORDERED = NUMERIC + TEMPORAL
CATEGORICAL: tuple[ValueType, ...] = ("text", "integer", "boolean")
# For each of these types, another that holds all of its values.
WIDER: dict[ValueType, ValueType] = {"integer": "number", "date": "timestamp"}


def comparable(one: ValueType, other: ValueType) -> bool:
    """Whether values of one type can be binned by a feature of the other."""
    return WIDER.get(one, one) == WIDER.get(other, other)


def spell(value: Value) -> str:
    """A value in full, as labels and the spec file print it.

    >>> spell(500.0), spell(1e-7), spell(True), spell(datetime(2024, 1, 31, 9))
    ('500', '1e-07', 'true', '2024-01-31 09:00:00')
    """
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_datetime(value: date) -> datetime:
    """A time as it is, or a date's midnight."""
    return value if isinstance(value, datetime) else datetime.combine(value, time())


def significant(figure: float, digits: int) -> float:
    """A figure rounded to so many significant digits."""
    return float(f"{figure:.{digits}g}")


def parse(kind: ValueType, raw: object) -> Value:
    """Text, or a Python or numpy scalar, as a value of the type. Nothing is rounded.

    >>> parse("text", "007"), parse("integer", "007"), parse("number", "1e-07")
    ('007', 7, 1e-07)
    """
    reader, expected = _READERS[kind]
    try:
        return reader(raw)
    except (ValueError, TypeError, ArithmeticError, KeyError):
        raise Bin2SqlError(f"{raw!r} is not {expected}.") from None


def _number(raw: Any) -> float:
    if isinstance(raw, bool) or not math.isfinite(value := float(raw)):
        raise ValueError
    return value + 0.0  # -0.0 becomes 0.0


def _integer(raw: Any) -> int:
    exact = Decimal(raw if isinstance(raw, float) else str(raw))
    if not -(2**63) <= exact < 2**63 or exact != int(exact):
        raise ValueError
    return int(exact)


def _moment(raw: object, zoned: bool) -> datetime:
    value = datetime.fromisoformat(str(raw))
    if (value.tzinfo is not None) != zoned:
        raise ValueError
    return value.astimezone(UTC) if zoned else value


def _date(raw: object) -> date:
    value = _moment(raw, zoned=False)
    if value.time() != time():
        raise ValueError
    return value.date()


def _text(raw: object) -> str:
    if not isinstance(raw, str):
        raise TypeError
    raw.encode()  # no file or engine holds a lone surrogate
    return str(raw)


_BOOLEANS = {"true": True, "false": False}
_READERS: dict[ValueType, tuple[Callable[[Any], Value], str]] = {
    "number": (_number, "a finite number, such as 5.5"),
    "integer": (_integer, "a 64-bit whole number. For fractions use `type: number`"),
    "date": (_date, "a date, such as 2024-01-31"),
    "timestamp": (
        lambda raw: _moment(raw, zoned=False),
        "a time with no zone, such as 2024-01-31 09:30:00",
    ),
    "timestamptz": (
        lambda raw: _moment(raw, zoned=True),
        "a time with a zone, such as 2024-01-31 09:30:00+00:00",
    ),
    "text": (_text, "text"),
    "boolean": (lambda raw: _BOOLEANS[str(raw).lower()], "true or false"),
}
