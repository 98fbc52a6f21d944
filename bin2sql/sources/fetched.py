"""An engine's GROUP BY results as counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES, to_column
from bin2sql.counts.tally import Counts, Tally, narrowed
from bin2sql.engines.base import Engine
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.coding import coded, countable
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array, Column
from bin2sql.spec.values import ValueType, comparable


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
