"""From whatever the user passes as data to a source of rows."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict, Unpack

from bin2sql.disk import exists
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.files.finding import format_of
from bin2sql.spec.values import ValueType, comparable
from bin2sql.sql.row_choice import RowChoice

if TYPE_CHECKING:
    from bin2sql.counting.source import Source
    from bin2sql.engines.dbt_choice import Dbt

# Up to here one column of a file at a time fits in memory, and is counted exactly.
SHORT_FILE_ROWS = 2_000_000


class _HasColumns(Protocol):
    """A pandas, Polars or Spark DataFrame, an Arrow table or a DuckDB relation."""

    @property
    def columns(self) -> Any: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class _HasCursor(Protocol):
    """A DuckDB or sqlite3 connection."""

    def cursor(self) -> Any: ...


class _SqlAlchemyEngine(Protocol):
    def raw_connection(self) -> Any: ...


class _SparkSession(Protocol):
    def sql(self, query: str, /) -> Any: ...


Table: TypeAlias = Mapping[Any, Any] | _HasColumns | _ArrowStream
# A table in memory, a path, or with an engine a table's name or a query.
Data: TypeAlias = Table | str | os.PathLike[str]
# A name such as duckdb, a database file, a URL, or a connection of the caller's own.
Connection: TypeAlias = str | os.PathLike[str] | _HasCursor | _SqlAlchemyEngine | _SparkSession


class DataOptions(TypedDict, total=False):
    """How to reach and read the data. Every function that takes data takes these keywords."""

    engine: "Connection | Dbt | None"
    where: str | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    date_format: str | None
    skip: int | None
    header: bool | None
    sheet: str | None
    types: Mapping[str, ValueType] | None


@contextmanager
def open_source(
    data: Any,
    known: Mapping[str, ValueType] | None = None,
    split: RowChoice | None = None,
    checks: Sequence[Callable[[str], None]] = (),
    /,
    **options: Unpack[DataOptions],
) -> Iterator["Source"]:
    """A source for a DataFrame, a path, or a table or query in an engine.

    The `known` types of columns decide how a text file's columns are read. `split` gives a holdout
    and its side. Each of `checks` is told the dialect before any condition runs, and may refuse.
    """
    given: dict[str, Any] = {k: v for k, v in options.items() if v not in (None, "", {})}
    require_data(data, given)
    types = dict(known or {})
    engine = given.pop("engine", None)
    choice = replace(RowChoice() if split is None else split, where=given.pop("where", None))

    def require_usable(dialect: str, query: object = None) -> None:
        require_same_rows(dialect, query, *choice.typed.values())
        for check in checks:
            check(dialect)

    with ExitStack() as stack:
        if is_lazy_table(data):
            from bin2sql.pushdown.tables import lazy_table

            require_same_rows("duckdb", getattr(data, "sql_query", str)())
            engine, data = stack.enter_context(lazy_table(data))
        if in_engine(data, engine):
            from bin2sql.engines.opening import open_engine
            from bin2sql.pushdown.tables import EngineSource

            asked = dict(given.pop("types", {}))
            refuse_options(given, "an engine's table")
            opened = stack.enter_context(open_engine(engine))
            require_usable(opened.dialect.name, data)
            source = EngineSource(opened, data, choice, types | asked)
            for name, kind in asked.items():
                if (found := source.type_of(name)) and not comparable(found, kind):
                    raise Bin2SqlError(
                        f"column {name!r} is {found}, not {kind}. CAST it in a query."
                    )
            yield source
        elif isinstance(data, str | os.PathLike):
            require_usable("duckdb")
            yield _file_source(stack, data, given, types, choice)
        else:
            refuse_options(given, "a table in memory")
            require_usable("duckdb")
            yield _frame_source(data, choice)


def require_same_rows(dialect: str, *queries: object) -> None:
    """Refuse a filter or a query that would pick other rows for each scan."""
    for sql in queries:
        if isinstance(sql, str) and sql:
            from bin2sql.sql.filters import require_repeatable

            require_repeatable(sql, dialect)


def require_data(data: Any, options: Mapping[str, Any]) -> None:
    """Refuse a mistyped keyword, and options for reading data where there is none to read."""
    for key, value in options.items():
        if key not in DataOptions.__annotations__:
            raise unknown("option", key, DataOptions.__annotations__)
        # The engine may come from the environment, for every command.
        if data is None and key != "engine" and value not in (None, "", {}):
            raise Bin2SqlError(f"{_flag(key)} applies to data, and there is none. Give --data.")


def _flag(key: str) -> str:
    return "--type" if key == "types" else f"--{key.replace('_', '-')}"


def is_lazy_table(data: Any) -> bool:
    """Whether data is a Spark DataFrame or a DuckDB relation."""
    return hasattr(type(data), "createTempView") or hasattr(type(data), "sql_query")


def in_engine(data: Any, engine: Any) -> bool:
    """Whether data is the engine's. A data file stays one, as BIN2SQL_ENGINE may be set."""
    if engine is None or not isinstance(data, str | os.PathLike):
        return engine is not None
    named = os.fspath(data)
    is_query = named.lstrip(" \n(").lower().startswith(("select", "with", "from")) and " " in named
    return is_query or not (format_of(Path(named)) and (exists(named) or "*" in named))


def _frame_source(data: Any, choice: RowChoice) -> "Source":
    from bin2sql.counting.frames import FrameSource

    source = FrameSource(data)
    if choice:
        from bin2sql.files.choosing import chosen_in_memory

        source.keep(chosen_in_memory(source, choice))
    return source


def _file_source(
    stack: ExitStack,
    path: Any,
    options: Mapping[str, Any],
    types: Mapping[str, ValueType],
    choice: RowChoice,
) -> "Source":
    from bin2sql.files.opening import open_table
    from bin2sql.files.options import FileOptions
    from bin2sql.files.source import ShortFileSource

    table = stack.enter_context(open_table(path, FileOptions(**options), types, choice))
    if table.rows <= SHORT_FILE_ROWS:
        return ShortFileSource(table)
    from bin2sql.pushdown.long_files import LongFileSource

    return LongFileSource(table)


def refuse_options(options: Mapping[str, Any], data: str) -> None:
    for key in options:
        raise Bin2SqlError(f"{_flag(key)} does not apply to {data}. Leave it out.")
