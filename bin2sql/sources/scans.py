"""An engine's scans: their results as counts, and the proof that they all saw the same rows."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES, to_column
from bin2sql.counts.tally import Counts, Tally, narrowed
from bin2sql.engines.base import Engine
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.base import Survey
from bin2sql.sources.coding import coded, countable
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array, Column
from bin2sql.spec.values import ValueType, comparable
from bin2sql.sql import literals
from bin2sql.sql.count_queries import Field
from bin2sql.wording import flag

# Engines add doubles in any order, so a sum of the same values can differ by this share.
_ROUNDING = 1e-8
_LARGEST_SUMMED = 1e100  # so that no sum overflows


def fetched_column(engine: Engine, name: str, kind: ValueType, array: Any) -> Column:
    """Values that were selected as `Field.value`."""
    column = to_column(name, engine.restored(array, ARROW_TYPES[kind]))
    if kind == "integer" and column.type == "number":  # SQLite lets any column hold fractions
        kind = "number"
    elif column.type and not comparable(kind, column.type):
        raise Bin2SqlError(f"column {name!r} is {kind} but holds {column.type} values. Cast it.")
    return countable(replace(column, type=kind))[1]


def numbers(array: Any) -> Array:
    """A column of totals or positions, with NaN for NULL."""
    column = to_column("totals", array.cast(pa.float64(), safe=False))  # to_numpy loads pandas
    return column.values if column.nulls is None else np.where(column.nulls, np.nan, column.values)


def fetched_tally(totals: Sequence[Any], target: Target, origin: float) -> Tally:
    """Totals in the order that `count_queries.measures` gives them."""
    lines, width = np.array([numbers(total) for total in totals]), target.width
    rows = lines[:width].astype(np.int64)
    rows[0] -= rows[1:].sum(axis=0)
    tally, rest = Tally(rows), lines[width:]
    if target.weight:
        tally = replace(tally, weighted=rest[:width], weight_squares=rest[width : 2 * width])
        rest = rest[2 * width :]
    if target.kind != "continuous":
        return tally
    sums, squares = rest
    return replace(tally, sums=sums, squares=squares, origin=origin)


def fetched_counts(least: Column, greatest: Column | None, tally: Tally, target: Target) -> Counts:
    """Groups in any order as ascending cells. Groups that share or overlap in value are joined."""
    values, cells = coded(least)
    tops = None
    if greatest is not None:
        present = cells < len(values)
        tops = values.copy()
        np.maximum.at(tops, cells[present], greatest.per_row(greatest.values)[present])
    seen = np.bincount(cells, minlength=len(values) + 1)[:-1] > 0
    tally = tally.pooled(cells, len(values) + 1)
    missing, tally = tally.take(slice(-1, None)), tally.take(slice(-1)).take(seen)
    values = values[seen] + 0.0 if least.type == "number" else values[seen]
    if tops is not None and len(values):
        tops = np.maximum.accumulate(tops[seen])
        starts = np.flatnonzero(np.append(True, values[1:] > tops[:-1]))
        values, tops, tally = values[starts], np.maximum.reduceat(tops, starts), tally.runs(starts)
    return narrowed(
        Counts(least.name, least.type or "number", target, values, tally, missing, tops)
    )


def checksum_term(field: Field) -> str:
    """SQL for a number whose sum tells two samples of the same size apart."""
    size, largest = f"ABS({field.position})", literals.double(_LARGEST_SUMMED, field.dialect)
    return f"CASE WHEN {size} < {largest} THEN {size} ELSE 0 END"


class ScanRecord:
    """What the scans have found so far. One that finds otherwise is an error."""

    def __init__(self) -> None:
        self.surveys: dict[str, Survey] = {}
        self.value_rows: dict[str, list[int]] = {}  # for each surveyed column that has few values
        self._rows: dict[tuple[str, ...], int] = {}  # by the scan's conditions
        self._sums: dict[tuple[str, ...], float] = {}
        self._classes: dict[Hashable, list[int]] = {}

    def confirm_totals(self, conditions: Sequence[str], rows: int, checksum: float | None) -> None:
        key = tuple(conditions)
        _require(self._rows.setdefault(key, rows) == rows)
        if rows and checksum is not None:
            first = self._sums.setdefault(() if self._is_all(rows) else key, checksum)
            _require(math.isclose(first, checksum, rel_tol=_ROUNDING))

    def confirm_classes(self, target: Target, class_rows: list[int]) -> None:
        """Hold the rows of each class against other counts, and against the target's survey."""
        _require(self._classes.setdefault(target, class_rows) == class_rows)
        survey, weights = (self.surveys.get(name or "") for name in (target.name, target.weight))
        all_counted = not target.weight or (weights and weights.least)  # no weight is 0
        if survey and all_counted:
            _require(sum(class_rows) == survey.rows - survey.nulls)
            surveyed = self.value_rows.get(target.name or "", [])
            if len(surveyed) == len(class_rows) and all(class_rows):
                _require(sorted(surveyed) == sorted(class_rows))

    def confirm_range(self, counts: Counts, low: float, high: float) -> None:
        """Hold a column of numbers against the finite range that an earlier scan found."""
        if not len(counts):
            return
        greatest = counts.values if counts.greatest is None else counts.greatest
        all_rows = self._is_all(int(counts.tally.rows.sum() + counts.missing.rows.sum()))
        for counted, expected in ((float(counts.values[0]), low), (float(greatest[-1]), high)):
            if math.isfinite(counted) and not math.isclose(counted, expected):
                _require(not all_rows and low <= counted <= high)

    def _is_all(self, rows: int) -> bool:
        return rows == self._rows.get(())


def _require(same: bool) -> None:
    if not same:
        raise Bin2SqlError(
            "the rows changed between scans, so the counts would not agree. If the view or query "
            "uses random() or the clock, replace that: sample by a key, as in "
            f"{flag('--where', 'id % 10 = 0')}. If the table is being written to, pin its rows, "
            f"as in {flag('--where', 'id <= 5000000')}, or use a copy."
        )
