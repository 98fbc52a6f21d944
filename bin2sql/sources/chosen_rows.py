"""Settling once, in DuckDB, which rows a filter and a holdout leave."""

from collections.abc import Sequence
from contextlib import suppress

import duckdb
import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import nan_as_null
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.files.database import first_line, quoted, scratch_database
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.values import ValueType
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.row_choice import RANK, RowChoice, key_hash_sql
from bin2sql.wording import flag

# A column's values in SQL, and their type.
TypedColumn = tuple[str, ValueType | None]


def require_valid(connection: duckdb.DuckDBPyConnection, choice: RowChoice, rows: str) -> None:
    """Try each condition now, so that its faults are not blamed on the data."""
    for keyword, condition in choice.typed.items():
        try:
            connection.execute(f"SELECT count(*) FROM {rows} WHERE ({condition}\n)").fetchall()
        except (
            duckdb.ParserException,
            duckdb.BinderException,
            duckdb.CatalogException,
            duckdb.ConversionException,
        ) as error:
            raise Bin2SqlError(
                f"cannot apply {flag(f'--{keyword}')}: {first_line(error)}"
            ) from None


def settle(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    choice: RowChoice,
    rows: str,
    named: Sequence[str],
    key: TypedColumn | None,
    every_column: Sequence[TypedColumn],
) -> str | None:
    """Create a table that says whether each of `rows` is `chosen`, in their order.

    `named` are the columns that the conditions read. A holdout that can move needs `every_column`
    that can be binned, and then the result is a fingerprint of the rows that it sets aside.
    """
    items, values = ["row_number() OVER () AS __place", *named], []
    for place, (sql, kind) in enumerate(every_column):
        items.append(f"{sql} AS __value{place}")
        values.append((f"__value{place}", kind))
    if choice.hashed_key and key:
        items.append(f"{key_hash_sql(choice.hashed_key, *key, DUCKDB)} AS __hash")
    numbered = f"(SELECT {', '.join(items)} FROM {rows})"
    if choice.is_ranked:
        order = ", ".join([*(f"{value} NULLS LAST" for value, _ in values), "__place"])
        numbered = f"(SELECT *, row_number() OVER (ORDER BY {order}) AS {RANK} FROM {numbered})"
    columns = [f"CASE WHEN ({choice.condition('__hash')}\n) THEN true ELSE false END AS chosen"]
    if values:
        row_text = f"concat_ws(chr(31), {', '.join(_as_text(*value) for value in values)})"
        columns.append(
            f"CASE WHEN {choice.is_held()} THEN md5_number_lower({row_text}) END AS held"
        )
    connection.execute(
        f"CREATE TEMP TABLE {table} AS SELECT {', '.join(columns)} FROM {numbered} ORDER BY __place"
    )
    if not values:
        return None
    [(count, total)] = connection.execute(f"SELECT count(*), sum(held) FROM {table}").fetchall()
    return f"{count} {total}"


def _as_text(column: str, kind: ValueType | None) -> str:
    """SQL for a value's text, the same whether pandas or we read it from a file."""
    text = f"{column}::VARCHAR"
    if kind == "number":  # pandas may be off in a fraction's last digit
        whole = f"CASE WHEN {column} = floor({column}) THEN TRY_CAST({column} AS BIGINT) END"
        text = f"coalesce(({whole})::VARCHAR, TRY_CAST({column} AS FLOAT)::VARCHAR)"
    elif kind in ("timestamp", "text"):  # pandas holds a date as either of these
        text = f"replace({text}, ' 00:00:00', '')"
    return f"coalesce({text}, '')"


def choose_in_memory(source: FrameSource, choice: RowChoice) -> None:
    """Have a source use only the chosen rows. NaN is NULL to the conditions, as in pandas."""
    names, kinds = source.names, {}
    for place in range(len(names)) if choice.holdout_can_move else ():
        with suppress(Bin2SqlError):  # a column that cannot be binned does not rank rows either
            kinds[place] = source.type_of(names[place])
    named = names.named_in(*choice.typed.values())
    places, key = {*named, *kinds}, None
    if choice.hashed_key:
        places.add(key_place := source.names.place(choice.hashed_key))
        key = f"c{key_place}", source.type_of(choice.hashed_key)
    table = pa.table(
        {"__row": pa.nulls(source.rows)}
        | {f"c{place}": nan_as_null(source.arrow(names[place])) for place in places}
    )
    columns = [f"c{place} AS {quoted(names[place])}" for place in named]
    every_column = [(f"c{place}", kind) for place, kind in kinds.items()]
    with scratch_database("cannot choose the rows") as scratch:
        connection = scratch.connection
        connection.register("stored", table)
        require_valid(connection, choice, f"(SELECT {', '.join(['__row', *columns])} FROM stored)")
        fingerprint = settle(connection, "settled", choice, "stored", columns, key, every_column)
        chosen = connection.execute("SELECT chosen FROM settled").fetchnumpy()["chosen"]
    source.keep(np.flatnonzero(chosen))
    source.holdout_fingerprint = fingerprint
