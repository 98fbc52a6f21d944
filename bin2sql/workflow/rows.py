"""The record of which rows a command is to read, and how. `open_rows` opens it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias, TypedDict

from bin2sql.disk import exists
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.options import RowOptions, options_of
from bin2sql.sources.files.finding import format_of
from bin2sql.spec.values import ValueType
from bin2sql.wording import flag, switch

if TYPE_CHECKING:
    from bin2sql.engines.dbt.choice import Dbt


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


class NewRowKeywords(DataOptions, total=False):
    """The keywords of the functions that count new rows."""

    count: str | None
    weight: str | int | None


class RowKeywords(NewRowKeywords, total=False):
    """The keywords of the functions that fit: `DataOptions`, and every field of `RowOptions`."""

    holdout: str | float | None
    key: str | None


@dataclass(frozen=True)
class Rows(RowOptions):
    """Which rows are meant, and how they are read.

    None leaves a part to the spec, and an empty text says that there is none.
    """

    data: Any = None
    engine: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)  # the fields of `ReadingOptions`

    # Whether `data` is to be taken for the spec's own table, though it has moved or is in memory.
    is_spec_table: bool = False
    # The parts above that a spec filled in. It may be anyone's, so its SQL is vetted.
    from_spec: frozenset[str] = frozenset()
    # How the spec's own file was read, where `data` is another file.
    spec_reading: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Any, keywords: Mapping[str, Any], accepted: type = DataOptions) -> Self:
        """The rows that a public function was asked for, with keywords of the `accepted` kind."""
        row_options: dict[str, Any] = {}
        reading, engine = {}, keywords.get("engine")
        for keyword, value in keywords.items():
            if keyword not in accepted.__annotations__:
                raise unknown("option", keyword, accepted.__annotations__)
            if keyword in ("where", "holdout"):
                row_options[keyword] = _condition(keyword, value)
            elif keyword in options_of(RowOptions):
                row_options[keyword] = _column(keyword, value)
            elif keyword != "engine" and value is not None and value != {}:
                reading[keyword] = value
        if isinstance(engine, str) and not engine:
            engine = None
        return cls(data, engine, reading, **row_options)

    @property
    def reading_in_force(self) -> dict[str, Any]:
        """The reading options, less those that an empty text has cleared."""
        return {keyword: value for keyword, value in self.reading.items() if value != ""}

    @property
    def is_named(self) -> bool:
        """Whether the data is a path, a table's name or a query, and not a table in memory."""
        return isinstance(self.data, str | os.PathLike)

    @property
    def is_lazy_table(self) -> bool:
        """Whether the data is a Spark DataFrame or a DuckDB relation."""
        return hasattr(type(self.data), "createTempView") or hasattr(type(self.data), "sql_query")

    @property
    def in_engine(self) -> bool:
        """Whether the data is the engine's. A file stays a file, as BIN2SQL_ENGINE may be set."""
        if self.engine is None or not self.is_named:
            return self.engine is not None
        name = os.fspath(self.data)
        is_query = (
            name.lstrip(" \n(").lower().startswith(("select", "with", "from")) and " " in name
        )
        is_file = format_of(Path(name)) and (exists(name) or "*" in name)
        return is_query or not is_file

    def require_data_for_options(self) -> None:
        """Refuse options for reading data where there is none to read.

        The engine is not among them, as the environment may give one to every command.
        """
        options = {**self.reading, "where": self.where, "count": self.count, "weight": self.weight}
        for keyword, value in options.items():
            if self.data is None and value not in (None, ""):
                raise Bin2SqlError(
                    f"{flag_of(keyword)} applies to data, and there is none. Give {flag('--data')}."
                )


def flag_of(keyword: str) -> str:
    """One of the `DataOptions`, for a message."""
    if keyword == "header":
        return switch("--header")
    return flag("--type") if keyword == "types" else flag(f"--{keyword.replace('_', '-')}")


def _condition(keyword: str, value: object) -> str | None:
    if not isinstance(value, str | Real | None):
        raise Bin2SqlError(
            f'`{keyword}` takes SQL, such as "month > 9", not a {type(value).__name__}.'
        )
    return None if value is None else str(value).strip()


def _column(keyword: str, value: object) -> str | None:
    """A column's name. A DataFrame's columns may have numbers for labels."""
    if isinstance(value, bool) or not isinstance(value, str | Integral | None):
        raise Bin2SqlError(
            f"`{keyword}` is a column's name, not a {type(value).__name__}. Put the values in a "
            "column of the data."
        )
    return None if value is None else str(value)
