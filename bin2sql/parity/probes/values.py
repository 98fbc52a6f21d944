"""Values that sit where SQL and Python could part ways, in each type that a column might have.

A feature of one column is probed around its own values. The columns of an expression also get
awkward values of their type.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_FLOOR, Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from bin2sql.cases.constants import as_moment
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.rules import Intervals, Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL, as_datetime, comparable
from bin2sql.sql.dialects.dialect import Dialect

DECIMAL_PLACES = 5
# The types of column that probes are stored in.
STORAGES = {
    "double": pa.float64(),
    "float": pa.float32(),
    "decimal": pa.decimal128(15, DECIMAL_PLACES),
    "bigint": pa.int64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "text": pa.string(),
    "boolean": pa.bool_(),
}
_DECIMAL_STEP = Decimal(1).scaleb(-DECIMAL_PLACES)
_ALWAYS = [0, 1e8, 1.8e9, -1e300, 1e300]
_NEAR_MISSES = 200  # categories that get them, besides those that are not plain

Rows = list[tuple[Any, ...]]

NUMBERS = ("double", "float", "decimal", "bigint")
MOMENTS = ("timestamp", "date", "timestamptz")
# MySQL's TIMESTAMP holds no instant outside these, and ClickHouse no time outside those.
INSTANTS = (datetime(1970, 1, 2), datetime(2038, 1, 1))
WALL_TIMES = (datetime(1900, 1, 2), datetime(2299, 1, 1))

# 7 / 2 shows integer division, and the largest overflow 32 and 64 bits when multiplied.
_NUMBERS = (0, 7, 2, 1, -1, -7, 3, 0.1, 0.7, -0.5, 2.5, 100, 1234.56789, 2e9, 2**53 + 1, -(2**62))
_MOMENTS = (
    "2024-02-29 12:30:00",
    "2023-12-31 23:59:59.999999",  # a Sunday
    "2024-01-01 00:00:00",  # a Monday
    "2024-01-01 00:00:00.000001",
    "2024-02-28 23:00:00",
    "2024-03-01 00:59:59.999999",
    "2023-02-28 01:00:00",
    "2021-01-02 04:59:59",  # in the last ISO week of the year before
    "2024-12-31 05:00:00",  # in the first ISO week of the year after
    "2024-03-10 07:00:00",  # in UTC, when New York's clocks go forward
    "2024-11-03 05:30:00",  # in UTC, the two times at which they show 01:30
    "2024-11-03 06:30:00",
    "2000-02-29 18:00:00",
    "1970-01-01 00:00:00",
    "1969-12-31 23:59:58.5",  # ORC files cannot hold a fraction of the second after
    "1950-06-15 09:00:00",
    "2100-03-01 00:00:00",
)
_TEXTS = (
    *("", "a", "A", " ", "a ", " a", "  Two  Words  ", "abcdefghijklmnopqrstuvwxyz", "007", "null"),
    *("\ta\t", "a \n", "a\nb", "\u00a0a\u3000", "\u200ba", "it's", "a\\b", "50%_", "a\0b"),
    *("é", "É", "e\u0301x", "Straße", "İstanbul", "ıi", "ΟΔΟΣ", "οδος", "Москва", "ﬁn"),
    *("北京市", "😀😁ab", "\uff5e"),
)


@dataclass(frozen=True)
class Probes:
    """Values for one feature, as one type of column would hold them."""

    storage: str  # a key of STORAGES
    values: list[Any]

    @cached_property
    def array(self) -> pa.Array:
        return pa.array(self.values, STORAGES[self.storage])


def probes(
    rule: Rule, dialect: Dialect, extra: Iterable[Any] = (), most: int | None = None
) -> list[Probes]:
    """Probes at and around the feature's values and `extra` ones, as far as the engine holds them.

    With `most`, only about that many of the listed categories are probed.
    """
    listed: Sequence[Any] = list(rule.listed)
    if most and len(listed) > most:
        awkward = [value for value in listed if not _is_plain(value)]
        listed = [*_every_nth(awkward, most), *_every_nth(listed, most)]
    points = list(
        dict.fromkeys([*(rule.cuts if isinstance(rule, Intervals) else ()), *listed, *extra])
    )
    if rule.type in NUMERIC:
        sets = _numbers(points, dialect)
    elif rule.type in TEMPORAL:
        sets = _moments(points or [datetime(2024, 1, 1)], rule)
    elif rule.type == "text":
        sets = {"text": [v for v in _texts(points) if dialect.text.holds_nul or "\0" not in v]}
    else:
        sets = {"boolean": [False, True]}
    return [Probes(storage, [*distinct(values), None]) for storage, values in sets.items()]


def _every_nth(values: Sequence[Any], count: int) -> Sequence[Any]:
    return values[:: math.ceil(len(values) / count) or 1]


def _is_plain(value: object) -> bool:
    return not isinstance(value, str) or (value.isascii() and value.isalnum())


def _numbers(points: Sequence[Any], dialect: Dialect) -> dict[str, list[Any]]:
    ordered = sorted({*points, *_ALWAYS})
    between = [low / 2 + high / 2 for low, high in pairwise(ordered)]
    odd = [-0.0, *map(float, dialect.numbers.non_finite)]
    sets: dict[str, list[Any]] = {}
    for storage, dtype in (("double", np.float64), ("float", np.float32)):
        with np.errstate(over="ignore"):
            exact = np.array(ordered, dtype=np.float64).astype(dtype)
            beside = np.stack([np.nextafter(exact, -np.inf), exact, np.nextafter(exact, np.inf)])
            near = np.concatenate([beside.T.ravel(), np.array(between).astype(dtype)])
        # Engines differ on subnormal numbers, which some flush to zero and some refuse.
        usable = np.isfinite(near) & ((near == 0) | (abs(near) >= np.finfo(dtype).tiny))
        sets[storage] = [*near[usable].tolist(), *odd]
    decimals = [
        Decimal(str(point)).quantize(_DECIMAL_STEP, ROUND_FLOOR) + step * _DECIMAL_STEP
        for point in ordered
        if abs(point) < 10**10 - 1
        for step in (-1, 0, 1)
    ]
    wholes = [math.floor(point) + step for point in ordered for step in (-1, 0, 1)]
    wholes = [value for value in wholes if -(2**63) <= value < 2**63]
    return {**sets, "decimal": decimals, "bigint": [*wholes, -(2**63), 2**63 - 1]}


def _moments(points: Sequence[date], rule: Rule) -> dict[str, list[Any]]:
    walls = [as_datetime(point) for point in points]
    steps = [timedelta(microseconds=1), timedelta(seconds=1), timedelta(days=1)]
    near = [
        wall + step
        for wall in (point.replace(tzinfo=None) for point in walls)
        for step in (timedelta(0), *steps, *(-step for step in steps))
        if datetime.min - wall <= step <= datetime.max - wall
    ]
    sets: dict[str, list[Any]] = {
        "date": [moment.date() for moment in near],
        "timestamp": near,
        "timestamptz": [moment.replace(tzinfo=UTC) for moment in near],
    }
    return {kind: sets[kind] for kind in TEMPORAL if comparable(rule.type, kind)}


def _texts(points: Sequence[str]) -> list[str]:
    awkward = [point for point in points if not _is_plain(point)]
    near = [
        miss
        for point in (*_every_nth(awkward, _NEAR_MISSES), *_every_nth(points, _NEAR_MISSES))
        for miss in (
            point.upper(),
            point.lower(),
            point + " ",
            " " + point,
            point.strip(),
            point[:-1],
            point + "\u0301",  # an accent
            normalize("NFD", point),
        )
    ]
    return [*points, *near, "", " ", "null", "an unseen category"]


def storages_for(expression: Expression) -> list[tuple[str, dict[str, str]]]:
    """The ways to store the columns: a name, and each column's key in `STORAGES`."""
    columns = expression.columns
    numeric = [name for name, kind in columns.items() if kind in NUMERIC]
    naive = [name for name, kind in columns.items() if kind in ("date", "timestamp")]
    # Where there are two dates, the third way mixes their types.
    clocks = [["timestamp"], ["date"], ["date", "timestamp"]][: min(len(naive) + 1, 3)]
    ways = []
    for way in range(len(NUMBERS) if numeric else len(clocks)):
        clock = clocks[way % len(clocks)]
        storages: dict[str, str] = {
            **columns,
            **dict.fromkeys(numeric, NUMBERS[way]),
            **{name: clock[place % len(clock)] for place, name in enumerate(naive)},
        }
        varied = [storages[name] for name in (*numeric, *naive)] or storages.values()
        ways.append((" and ".join(dict.fromkeys(varied)), storages))
    return ways


def as_table(rows: Rows, storages: Mapping[str, str]) -> pa.Table:
    return pa.table(
        {
            name: pa.array([row[place] for row in rows], STORAGES[storage])
            for place, (name, storage) in enumerate(storages.items())
        }
    )


def candidates(expression: Expression, storage: str, dialect: Dialect) -> list[Any]:
    """Values for one column, with the missing ones first."""
    written = [term.value for term in expression.root.walk() if term.name == "literal"]
    values: list[Any]
    if storage in NUMBERS:
        numbers = [value for value in written if isinstance(value, float)]
        values = [stored(number, storage) for number in _NUMBERS]
        values += [near for number in numbers for near in around(number, storage)]
        if storage in ("double", "float"):
            odd = sorted(map(float, dialect.numbers.non_finite), key=math.isinf)
            values = [*odd[:1], *values[:2], *odd[1:], -0.0, *values[2:]]
    elif storage in MOMENTS:
        moments = [value for value in written if isinstance(value, date)]
        values = [stored(datetime.fromisoformat(text), storage) for text in _MOMENTS]
        values += [near for moment in moments for near in around(moment, storage)]
    elif storage == "text":
        texts = [value for value in written if isinstance(value, str)]
        values = [*_TEXTS, *(near for text in texts for near in around(text, storage))]
        values = [text for text in values if dialect.text.holds_nul or "\0" not in text]
    else:
        values = [False, True]
    return distinct([None, *values])


def stored(value: Any, storage: str) -> Any:
    """A nearby value that this type of column holds on every engine, or None if there is none."""
    if storage in MOMENTS:
        wall = as_datetime(value).replace(tzinfo=None)
        first, last = INSTANTS if storage == "timestamptz" else WALL_TIMES
        if not first <= wall <= last:
            return None
        return {"date": wall.date(), "timestamp": wall}.get(storage, wall.replace(tzinfo=UTC))
    if storage == "bigint":
        return math.floor(value) if abs(value) < 2**63 else None
    if storage == "decimal":
        return round(Decimal(value), DECIMAL_PLACES) + 0 if abs(value) < 10**10 - 1 else None
    limits = np.finfo(np.float32 if storage == "float" else np.float64)
    # Engines differ on subnormal numbers, which some flush to zero and some refuse.
    if value and not float(limits.tiny) <= abs(value) <= float(limits.max):
        return None
    return float(limits.dtype.type(value))


def around(value: Any, storage: str) -> list[Any]:
    """The value and its neighbours, as far as this type of column holds them."""
    if storage == "text":
        cases = [value.upper(), value.lower()]
        return [value, *cases, f"{value} ", f" {value}", f"{value}x", value[:-1]]
    centre = stored(value, storage)
    if centre is None:
        return []
    if storage in ("double", "float"):
        exact = np.float32(centre) if storage == "float" else np.float64(centre)
        with np.errstate(over="ignore"):
            near = [float(np.nextafter(exact, type(exact)(end))) for end in (-np.inf, np.inf)]
    else:
        steps: dict[str, Any] = {
            "bigint": 1,
            "decimal": _DECIMAL_STEP,
            "date": timedelta(days=1),
        }
        step = steps.get(storage, timedelta(microseconds=1))
        near = [centre - step, centre + step]
    return [centre, *(item for item in near if stored(item, storage) is not None)]


def distinct(values: Iterable[Any]) -> list[Any]:
    """The values without repeats. They are told apart by repr, as -0.0 equals 0.0."""
    return list({repr(value): value for value in values}.values())


def as_probes(constants: Sequence[Any], rule: Rule) -> list[Any]:
    """The constants from some SQL that can be read as values of the feature's type."""
    probes = []
    for constant in constants:
        with suppress(ValueError, ArithmeticError, TypeError):  # it is no value of this type
            probes += _as_probe(constant, rule)
    return probes


def _as_probe(constant: Any, rule: Rule) -> list[Any]:
    if rule.type in NUMERIC:
        exact = Decimal(constant)
        whole = exact == int(exact) and abs(exact) <= 2**63
        return [int(exact) if whole else float(exact)] if abs(float(exact)) < float("inf") else []
    if rule.type in TEMPORAL:
        return [as_moment(constant)]
    text = constant.decode() if isinstance(constant, bytes) else str(constant)
    return [text] if rule.type == "text" else []
