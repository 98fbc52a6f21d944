"""An expression's values for rows in memory. DuckDB runs the very SQL that its dialect gets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.counts.columns import ARROW_TYPES, value_type, widely_read
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.spec.expressions.expression import Expression, matching_name
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType, comparable
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.expressions.translation import expression_sql

_LOCKED_DOWN: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "disabled_optimizers": "in_clause",  # it makes a join of a long IN, which reorders the rows
    "threads": 1,  # a forked process has lost any others, and would wait for them
    "lock_configuration": True,
}


def evaluate(
    expression: Expression, columns: Mapping[str, pa.Array | pa.ChunkedArray]
) -> pa.ChunkedArray:
    """The expression's value in each row, with NULL where it is missing.

    >>> from bin2sql.spec.expressions.expression import parse_expression
    >>> columns = {"debt": pa.array([7, 7]), "income": pa.array([2, 0])}
    >>> evaluate(parse_expression("debt / income"), columns).to_pylist()
    [3.5, None]
    """
    inputs = [_input(name, kind, columns) for name, kind in expression.column_types]
    table = pa.table(inputs, names=[f"c{place}" for place in range(len(inputs))])
    query = _query(expression)
    try:
        values = run_on(table, query).column(0)
    except Bin2SqlError as error:
        raise Bin2SqlError(f"cannot compute {expression.text!r}: {error}") from None
    kinds = zip(expression.columns.values(), table.schema.types, strict=True)
    if expression.type == "date" and ("date", ARROW_TYPES["timestamp"]) in kinds:
        return values.cast(ARROW_TYPES["timestamp"])  # a column of dates has come with times of day
    return values.cast(ARROW_TYPES[expression.type])


def run_on(inputs: pa.Table | None, query: str) -> pa.Table:
    """A query's rows, from a DuckDB that can read nothing but the table `inputs`."""
    try:
        with _database(os.getpid()).cursor() as cursor:
            if inputs is not None:
                cursor.register("inputs", _Stream(inputs))
            return cursor.sql(query).to_arrow_table()
    except duckdb.Error as error:
        raise Bin2SqlError(str(error).splitlines()[0]) from None


@cache
def _database(process: int) -> duckdb.DuckDBPyConnection:
    """One for each process, as opening it takes far longer than a small query."""
    return duckdb.connect(config=_LOCKED_DOWN)


@dataclass(frozen=True)
class _Stream:
    """Hides a table's class from DuckDB, which would import pandas to scan it."""

    table: pa.Table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


@lru_cache(maxsize=1024)
def _query(expression: Expression) -> str:
    names = {name: f"c{place}" for place, name in enumerate(expression.columns)}
    query = f"SELECT {expression_sql(expression, DUCKDB, names.__getitem__)} AS result FROM inputs"
    if expression.type == "number":
        return f"SELECT NULLIF(result, 'NaN'::DOUBLE) FROM ({query})"
    return query


def _input(name: str, kind: ValueType, columns: Mapping[str, Any]) -> Any:
    """A column's values in a type that DuckDB reads exactly."""
    spelling = matching_name(name, columns)
    if spelling is None:
        raise unknown("column", name, columns)
    values = widely_read(columns[spelling])
    held = value_type(spelling, values.type)
    if held is None or values.null_count == len(values):
        return pa.nulls(len(values), ARROW_TYPES[kind])
    if not comparable(held, kind):
        raise Bin2SqlError(
            f"column {spelling!r} holds {held} values, but the expression reads it as {kind} "
            f"values. Convert the column to {kind}, or fit it again."
        )
    if pa.types.is_dictionary(values.type):
        values = values.cast(pa.large_string() if kind == "text" else values.type.value_type)
    if kind in NUMERIC and pa.types.is_decimal(values.type):
        # By way of text, as neither Arrow nor DuckDB always finds the nearest double.
        return values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_timestamp(values.type) and values.type.unit == "ns":
        values = pc.floor_temporal(values.cast(pa.timestamp("ns")), unit="microsecond")
    return values.cast(ARROW_TYPES[held]) if kind in TEMPORAL else values
