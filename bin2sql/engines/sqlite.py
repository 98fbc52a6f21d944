"""SQLite, where each value has its own type and dates are text."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.engines.base import explained
from bin2sql.engines.drivers import DriverEngine
from bin2sql.engines.storage import UNUSABLE, StoredSql, StoredValues, from_cells, type_held_by
from bin2sql.engines.vendors import Driver
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType, parse
from bin2sql.sql.dialects.sqlite import SQLITE
from bin2sql.sql.names import reported_column
from bin2sql.sql.row_choice import key_hash

_VIEW = "bin2sql_declared"
_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
_KIND = f"""CASE
  WHEN typeof({{0}}) = 'integer' AND {{0}} IN (0, 1) THEN 'flag'
  WHEN typeof({{0}}) <> 'text' THEN typeof({{0}})
  WHEN {{0}} NOT GLOB '{_DATE}*' OR datetime({{0}}) IS NULL THEN 'text'
  WHEN length({{0}}) = 10 THEN 'date'
  WHEN substr({{0}}, 11) GLOB '*[Z+-]*' THEN 'timestamptz'
  ELSE 'timestamp'
END"""
# The first type that covers all of a column's values is the column's.
_COVERS: dict[ValueType, set[str]] = {
    "integer": {"flag", "integer"},
    "number": {"flag", "integer", "real"},
    "date": {"date"},
    "timestamp": {"date", "timestamp"},
    "timestamptz": {"timestamptz"},
    "text": {"date", "timestamp", "timestamptz", "text"},
}
# Numbers sort as Python's do, and so do valid times that are laid out alike. Any other value is
# kept apart from all the rest.
_ALONE = "typeof({0}) || hex({0})"
_NUMBER_KEY = f"CASE WHEN typeof({{0}}) IN ('integer', 'real') THEN typeof({{0}}) ELSE {_ALONE} END"
_TIME_KEY = f"""CASE
  WHEN typeof({{0}}) = 'text' AND substr({{0}}, 20) NOT GLOB '[0-9]*' AND {{0}} NOT GLOB '*.*.*'
    AND datetime(substr({{0}}, 1, 19), '+0 days') = replace(substr({{0}}, 1, 19), 'T', ' ')
  THEN length({{0}}) || substr({{0}}, 11, 1) || ltrim(substr({{0}}, 20), '.0123456789')
  ELSE {_ALONE}
END"""


class SQLite(DriverEngine):
    dialect = SQLITE

    def __init__(self, connection: Any) -> None:
        super().__init__(connection, SQLITE, Driver())
        connection.create_function("bin2sql_key_hash", 1, key_hash, deterministic=True)
        self._kinds: dict[tuple[str, str], set[str]] = {}  # of the values of a source's column

    def require_countable(self, source: str, name: str, storage: pa.DataType) -> None:
        if type_held_by(storage) not in TEMPORAL or self._kinds[source, name] <= set(TEMPORAL):
            return
        column = reported_column(name, self.dialect)
        stray = f"{_KIND.format(column)} NOT IN ('null', 'date', 'timestamp', 'timestamptz')"
        example = self.query(f"SELECT MIN({column}) FROM {source} WHERE {stray}")[0][0].as_py()
        raise Bin2SqlError(
            f"column {name!r} holds values such as {example!r:.60}, which SQLite does not read as "
            "dates. Rewrite them as 2024-01-31 or as NULL, in the table or in a query."
        )

    def storage_for(self, storage: pa.DataType, kind: ValueType) -> pa.DataType:
        return ARROW_TYPES[kind] if storage == UNUSABLE else storage  # some values may suit

    def stored_sql(self, column: str, storage: pa.DataType) -> StoredSql:
        kind = type_held_by(storage)
        key = _ALONE
        if kind in NUMERIC:
            key = _NUMBER_KEY
        elif kind in TEMPORAL:
            key = _TIME_KEY
        return StoredSql(f"{column} COLLATE BINARY", key.format(column))

    def stored_values(self, name: str, cells: Any, storage: pa.DataType) -> StoredValues:
        kind = type_held_by(storage) or "text"
        return from_cells(name, kind, cells, partial(_as_type, kind))

    def _storage(self, source: str) -> Iterator[tuple[str, pa.DataType]]:
        description, _ = self._fetch(self._first(source, 0))
        booleans = self._declared_booleans(source)
        for name, *_ in description:
            yield name, self._held(source, name, name in booleans)

    def _declared_booleans(self, source: str) -> set[str]:
        """Python's driver hides declared types, but a temporary view has them, for a query too."""
        try:
            self._fetch(f"CREATE TEMP VIEW {_VIEW} AS SELECT * FROM {source}")
        except sqlite3.DatabaseError:  # the caller's connection forbids it, so they stay integers
            return set()
        try:
            _, columns = self._fetch(f"SELECT name, type FROM pragma_table_info('{_VIEW}')")
        finally:
            self._fetch(f"DROP VIEW temp.{_VIEW}")
        return {name for name, declared in columns if declared.upper() in ("BOOL", "BOOLEAN")}

    def _held(self, source: str, name: str, declared_boolean: bool) -> pa.DataType:
        """A column's type, judged by all of its values."""
        kind = _KIND.format(reported_column(name, self.dialect))
        _, rows = self._fetch(f"SELECT DISTINCT {kind} FROM {source}")
        held_kinds = self._kinds[source, name] = {row[0] for row in rows} - {"null"}
        if declared_boolean and held_kinds <= {"flag"}:
            return ARROW_TYPES["boolean"]
        covering = (ARROW_TYPES[kind] for kind, covered in _COVERS.items() if held_kinds <= covered)
        return next(covering, UNUSABLE) if held_kinds else pa.null()


def _as_type(kind: ValueType, cell: Any) -> Any:
    """A stored value as one of this type, or None if it is not."""
    if kind in NUMERIC:
        return cell if isinstance(cell, int | float) else None
    if kind == "boolean":
        return bool(cell) if cell in (0, 1) else None
    if isinstance(cell, str):
        with suppress(Bin2SqlError):
            return parse("timestamp" if kind == "date" else kind, cell)
    return None


@contextmanager
def open_sqlite(path: Path | None = None) -> Iterator[SQLite]:
    address = f"{path.resolve().as_uri()}?mode=ro" if path else ":memory:"
    with explained(SQLITE.title):
        connection = sqlite3.connect(address, uri=True)
    with closing(connection):
        # Python sees Ctrl-C only while it runs, so call back into it now and then.
        connection.set_progress_handler(lambda: 0, 100_000)
        yield SQLite(connection)
