"""DuckDB: in memory, in a file, or on the caller's connection."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from bin2sql.disk import scratch_folder
from bin2sql.engines.base import Engine, aside, explained
from bin2sql.engines.storage import StoredSql, StoredValues
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.names import quote

_ATTACHED = "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"


class DuckDB(Engine):
    dialect = DUCKDB

    def __init__(self, connection: duckdb.DuckDBPyConnection, owned: bool = False) -> None:
        self.connection = connection
        self.owned = owned  # by us, so a view may be made on it

    def _run(self, sql: str) -> pa.Table:
        stop = getattr(self.connection, "interrupt", None)
        return aside(lambda: self.connection.sql(sql).to_arrow_table(), stop)

    def stored_sql(self, column: str, storage: pa.DataType) -> StoredSql:
        if pa.types.is_date(storage):  # Arrow cannot make a time of an infinite date
            return StoredSql(f"CAST({column} AS TIMESTAMP)")
        # Arrow carries its times whole, nanoseconds included.
        temporal = pa.types.is_temporal(storage)
        return StoredSql(column) if temporal else super().stored_sql(column, storage)

    def stored_values(self, name: str, cells: Any, storage: pa.DataType) -> StoredValues:
        return super().stored_values(name, cells, cells.type)  # none needs restoring


@contextmanager
def open_duckdb(path: Path | None = None) -> Iterator[DuckDB]:
    """A connection that downloads nothing, and spills only to a folder that it then removes."""
    with scratch_folder() as scratch:
        with explained(DUCKDB.title):
            connection = duckdb.connect(
                config={"autoinstall_known_extensions": False, "temp_directory": str(scratch)}
            )
        with closing(connection):
            with explained(DUCKDB.title):
                connection.execute("SET enable_progress_bar = false")
                connection.execute("SET python_enable_replacements = false")
                if path:  # attached, as connect() would open a CSV or SQLite file too
                    attach = f"ATTACH {DUCKDB.text.literal(str(path))} (TYPE duckdb, READ_ONLY)"
                    connection.execute(attach)
                    [(name,)] = connection.execute(_ATTACHED).fetchall()
                    connection.execute(f"USE {quote(name, DUCKDB)}")
            yield DuckDB(connection, owned=True)
