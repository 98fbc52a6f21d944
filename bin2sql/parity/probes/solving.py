"""Inputs for which a term of an expression lands on a given value, or right beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.parity.probes.values import MOMENTS, NUMBERS, Rows, around, as_table, stored
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.transform import Array
from bin2sql.spec.values import Value

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_STARTS = 4  # rows from which each column is varied
_SECTIONS = 16  # into which each round cuts a bracket
_ROUNDS = 16  # enough to narrow any bracket down to neighbouring values

_POWERS = [10.0**power for power in range(-12, 19)]
_NUMBER_SWEEP = [*(-power for power in reversed(_POWERS)), 0.0, *_POWERS]
# Years, the months of one year, the days of one month, and the hours of one day
_MOMENT_SWEEP = sorted(
    {
        *(datetime(year, 6, 1) for year in (1900, 1970, 2000, 2037, 2298)),
        *(datetime(2024, month, day) for month in range(1, 13) for day in (1, 28)),
        *(datetime(2024, 1, day) for day in range(1, 32)),
        *(datetime(2024, 1, 1, hour) for hour in range(24)),
    }
)


@dataclass(frozen=True)
class Bracket:
    """Two values of one column, between which the result crosses a point."""

    row: tuple[Any, ...]  # the other columns' values
    column: int
    low: Any
    high: Any
    point: float
    strict: bool  # the crossing is that of result > point, and not of result >= point

    def with_value(self, value: Any) -> tuple[Any, ...]:
        return _replaced(self.row, self.column, value)


def landing_rows(
    expression: Expression, points: Sequence[Value], storages: Mapping[str, str], starts: Rows
) -> list[Rows]:
    """For each point, the rows found on it and on either side, by changing one of `starts`."""
    if expression.type == "boolean" or not points:
        return []
    search = _Search(expression, storages)
    if expression.type == "text":
        return search.texts([str(point) for point in points], starts)
    return search.crossings([_position(point) for point in points], starts)


@dataclass(frozen=True)
class _Search:
    expression: Expression
    storages: Mapping[str, str]

    def results(self, rows: Rows) -> pa.ChunkedArray:
        table = as_table(rows, self.storages)
        return evaluate(self.expression, dict(zip(self.storages, table.columns, strict=True)))

    def positions(self, rows: Rows) -> Array:
        """The results as doubles, with NaN for the missing ones."""
        results = self.results(rows)
        if pa.types.is_temporal(results.type):
            results = results.cast(pa.timestamp("us")).cast(pa.int64())
        return np.array(results.to_pylist(), dtype=np.float64)

    def varied_starts(self, rows: Rows) -> Rows:
        """A few rows of ordinary values with different results, and one with nothing in it."""
        ordinary = [row for row in rows if all(map(_is_ordinary, row))] or rows
        by_result = dict(zip(self.results(ordinary).to_pylist(), ordinary, strict=True))
        present = [row for result, row in by_result.items() if result is not None] or ordinary
        chosen = present[:: max(1, len(present) // _STARTS)][:_STARTS]
        return [*chosen, (None,) * len(self.storages)]

    def texts(self, points: Sequence[str], starts: Rows) -> list[Rows]:
        """Try each category, in other cases and with text around it, in each column of text."""
        terms = self.expression.root.walk()
        offsets = [term.arguments[1].value for term in terms if term.name == "substring"]
        skipped = [int(offset) - 1 for offset in offsets if isinstance(offset, float)]
        prefixes = ["x" * count for count in sorted({0, *skipped, sum(skipped)})]
        columns = [place for place, kind in enumerate(self.storages.values()) if kind == "text"]
        bases = self.varied_starts(starts)
        attempts = [
            (point, [_replaced(base, column, prefix + text) for text in around(point, "text")])
            for point in points
            for base in bases
            for column in columns
            for prefix in prefixes
        ]
        tried = [row for _, rows in attempts for row in rows]
        results = iter(self.results(tried).to_pylist())
        by_point: dict[str, Rows] = {}
        for point, rows in attempts:
            if point in list(islice(results, len(rows))):
                by_point.setdefault(point, rows)
        return list(by_point.values())

    def crossings(self, points: Sequence[float], starts: Rows) -> list[Rows]:
        """For each point, the rows whose results are on it, just below it and just above it."""
        brackets = self._brackets(points, self.varied_starts(starts))
        kinds = list(self.storages.values())
        for _ in range(_ROUNDS):
            narrower = self._narrowed(brackets, kinds)
            if narrower == brackets:
                break
            brackets = narrower
        rows = [item.with_value(value) for item in brackets for value in (item.low, item.high)]
        aims = np.repeat([item.point for item in brackets], 2)
        misses = self.positions(rows) - aims
        by_point = []
        for point in dict.fromkeys(points):
            sides = [np.flatnonzero((aims == point) & (np.sign(misses) == s)) for s in (0, -1, 1)]
            by_point.append(
                [rows[min(side, key=lambda i: abs(misses[i]))] for side in sides if len(side)]
            )
        return by_point

    def _brackets(self, points: Sequence[float], bases: Rows) -> list[Bracket]:
        """Sweep each column from each row, and note where the result first crosses each point."""
        sweeps = [
            (base, column, _sweep(storage))
            for base in bases
            for column, storage in enumerate(self.storages.values())
            if storage in (*NUMBERS, *MOMENTS)
        ]
        rows = [_replaced(base, column, v) for base, column, values in sweeps for v in values]
        ends = np.cumsum([len(values) for _, _, values in sweeps], dtype=int)
        results = np.split(self.positions(rows), ends)
        brackets = []
        for point in points:
            for strict in (False, True):
                crossed = [
                    Bracket(base, column, values[place], values[place + 1], point, strict)
                    for (base, column, values), swept in zip(sweeps, results, strict=False)
                    if (place := _crossing(swept, point, strict)) is not None
                ]
                brackets += crossed[: 2 * _STARTS]
        return brackets

    def _narrowed(self, brackets: Sequence[Bracket], kinds: Sequence[str]) -> list[Bracket]:
        sections = [_between(item.low, item.high, kinds[item.column]) for item in brackets]
        pairs = list(zip(brackets, sections, strict=True))
        rows = [item.with_value(value) for item, values in pairs for value in values]
        results = np.split(self.positions(rows), np.cumsum(list(map(len, sections)), dtype=int))
        narrower = []
        for (item, values), swept in zip(pairs, results, strict=False):
            place = _crossing(swept, item.point, item.strict)
            low, high = (item.low, item.high) if place is None else values[place : place + 2]
            narrower.append(Bracket(item.row, item.column, low, high, item.point, item.strict))
        return narrower


def _replaced(row: tuple[Any, ...], column: int, value: Any) -> tuple[Any, ...]:
    return (*row[:column], value, *row[column + 1 :])


def _is_ordinary(value: Any) -> bool:
    """Whether a value is present, and is neither unusual text nor a number of extreme size."""
    if value is None:
        return False
    if isinstance(value, str):
        return value.isascii()
    if isinstance(value, bool | date):
        return True
    return bool(1e-3 <= abs(value) <= 1e6)


def _position(point: Any) -> float:
    if not isinstance(point, date):
        return float(point)
    wall = point if isinstance(point, datetime) else datetime(point.year, point.month, point.day)
    return (wall.replace(tzinfo=None) - _EPOCH) / _MICROSECOND


def _crossing(results: Array, point: float, strict: bool) -> int | None:
    """Where two results in a row lie closest together on either side of a point."""
    above = results > point if strict else results >= point
    present = ~np.isnan(results)
    places = np.flatnonzero((above[1:] != above[:-1]) & present[1:] & present[:-1])
    if not len(places):
        return None
    return int(places[np.argmin(np.abs(results[places + 1] - results[places]))])


def _sweep(storage: str) -> list[Any]:
    return _held(_NUMBER_SWEEP if storage in NUMBERS else _MOMENT_SWEEP, storage)


def _between(low: Any, high: Any, storage: str) -> list[Any]:
    """Evenly spaced values from one to another."""
    if low == high or high in around(low, storage):
        return [low, high]
    inner = [low + (high - low) * step / _SECTIONS for step in range(1, _SECTIONS)]
    return _held([low, *inner, high], storage)


def _held(values: Sequence[Any], storage: str) -> list[Any]:
    return sorted({stored(value, storage) for value in values} - {None})
