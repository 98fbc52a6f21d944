"""What every engine offers."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.counts.columns import ARROW_TYPES, cell_at, to_column
from bin2sql.engines.storage import TEXT_IDENTITY, StoredSql, StoredValues, to_array, type_held_by
from bin2sql.errors import Bin2SqlError, shortened
from bin2sql.masking import masked
from bin2sql.spec.values import TEMPORAL, ValueType
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.hoisting import hoisted

if TYPE_CHECKING:
    from bin2sql.engines.dbt.names import DbtNames

_JAVA_CLASS = re.compile(r"^Error running query: .*?Exception:\s*")
Result = TypeVar("Result")


def error_text(error: BaseException) -> str:
    """An error's text. PyHive raises the server's whole response, stack trace and all."""
    status = getattr(next(iter(error.args), None), "status", None)
    return _JAVA_CLASS.sub("", getattr(status, "errorMessage", None) or str(error))


class Engine(ABC):
    """A connection that only reads."""

    dialect: Dialect
    secrets: Sequence[str] = ()  # never shown in a message
    dbt: "DbtNames | None" = None  # if the data is named as in a dbt project

    @abstractmethod
    def _run(self, sql: str) -> pa.Table: ...

    def _storage(self, source: str) -> Iterable[tuple[str, pa.DataType]]:
        schema = self._run(self._first(source, 0)).schema
        return zip(schema.names, schema.types, strict=True)

    def query(self, sql: str) -> pa.Table:
        """The rows of a SELECT. Select the user's values through `readable`."""
        with explained(self.dialect.title, self.secrets):
            return self._run(hoisted(sql, self.dialect))

    def cells(self, sql: str) -> list[Any]:
        """The columns of a SELECT as the driver gives them: Arrow arrays, or Python's values."""
        return [column.combine_chunks() for column in self.query(sql).columns]

    def relation(self, data: str, where: str | None = None) -> str:
        """A table or a query, with an optional condition, as text to follow FROM, AS `source`."""
        if not isinstance(data, str):
            raise Bin2SqlError(
                f"with an engine, the data is a table's name or a query, not a "
                f"{type(data).__name__}. Give one of those, or no engine."
            )
        from bin2sql.sql.user_sql import relation  # loads sqlglot

        return relation(self.dbt.resolved(data) if self.dbt else data, self.dialect, where)

    def require_readable(self, source: str) -> None:
        """Have the engine say so if a relation is not there. No row is read."""
        self.cells(self._first(source, 0, "1 AS one"))

    def columns(
        self, source: str, known: Mapping[str, ValueType] | None = None
    ) -> dict[str, pa.DataType]:
        """A relation's columns in order, each with the Arrow type nearest to its storage.

        Where an engine keeps booleans as integers or dates as text, `known` types settle which.
        """
        with explained(self.dialect.title, self.secrets):
            reported = list(self._storage(source))
        columns = dict(reported)
        if len(columns) < len(reported):
            raise Bin2SqlError("two columns of the query have the same name. Rename one with AS.")
        wanted = {name.casefold(): kind for name, kind in (known or {}).items()}
        return {name: self._settled(columns[name], wanted.get(name.casefold())) for name in columns}

    def require_countable(self, source: str, name: str, storage: pa.DataType) -> None:
        """Refuse a column with values that are not of its type, where an engine allows those."""
        return

    def readable(self, column: str, storage: pa.DataType) -> str:
        """SQL that reads a column with no loss and no time zone. `restored` finishes the job.

        It sorts as the column does, so it can go inside MIN, MAX and GROUP BY.
        """
        kind = type_held_by(storage)
        if kind and kind in self.dialect.times:
            return self.dialect.times[kind].operand.format(column)
        if kind == "text" and self.dialect.text.end:  # or grouping would lose trailing spaces
            return self.dialect.text.exact.format(column)
        # Drivers print a FLOAT in too few digits to tell its exact value.
        return (
            self.dialect.numbers.to_double.format(column)
            if pa.types.is_floating(storage)
            else column
        )

    def restored(self, values: Any, storage: pa.DataType) -> Any:
        """An Arrow array that was selected through `readable`, as values of the column's type."""
        kind = type_held_by(storage)
        if kind is None or values.null_count == len(values):
            return pa.nulls(len(values), storage)
        if kind == "text" and self.dialect.text.end:
            return pc.utf8_slice_codeunits(values, 0, -len(self.dialect.text.end))
        if kind not in (*TEMPORAL, "boolean"):
            return values
        if kind in TEMPORAL and type_held_by(values.type) in ("integer", "number"):  # seconds
            values = pc.multiply(values.cast(pa.decimal128(20, 6)), pa.scalar(10**6, pa.int32()))
            values = values.cast(pa.int64())
        if kind in TEMPORAL:
            values = values.cast(ARROW_TYPES["timestamp"], safe=False)
        return values.cast(ARROW_TYPES[kind])

    def storage_for(self, storage: pa.DataType, kind: ValueType) -> pa.DataType:
        """The type in which to read a column for a feature of this type."""
        return storage

    def stored_sql(self, column: str, storage: pa.DataType) -> StoredSql:
        """SQL for a column's values just as a program that fetched the rows would get them."""
        if type_held_by(storage) == "text" and self.dialect.name in TEXT_IDENTITY:
            return StoredSql(column, TEXT_IDENTITY[self.dialect.name].format(column))
        return StoredSql(self.readable(column, storage))

    def stored_values(self, name: str, cells: Any, storage: pa.DataType) -> StoredValues:
        """The `cells` that were selected through `stored_sql`."""
        array = to_array(name, cells)
        if array.type != storage and type_held_by(storage) != "text":
            with explained(self.dialect.title):  # such as MySQL's date 0000-00-00
                array = self.restored(array, storage)
        misfits = np.zeros(len(array), dtype=bool)
        return StoredValues(to_column(name, array), partial(cell_at, array), misfits)

    def _first(self, source: str, count: int, columns: str = "*") -> str:
        sql = self.dialect.first_rows.format(columns=columns, source=source, count=count)
        return hoisted(sql, self.dialect)

    def _settled(self, storage: pa.DataType, wanted: ValueType | None) -> pa.DataType:
        held, stand_ins = type_held_by(storage), self.dialect.stand_ins
        if wanted is None or held is None or (held in TEMPORAL and wanted in TEMPORAL):
            return storage
        if held != wanted and stand_ins.get(held, held) == stand_ins.get(wanted, wanted):
            return ARROW_TYPES[wanted]
        return storage


@contextmanager
def explained(title: str, secrets: Sequence[str] = ()) -> Iterator[None]:
    """Turn whatever a driver raises into one short message."""
    try:
        yield
    except Bin2SqlError:
        raise
    except Exception as error:
        # DuckDB and SQLite report Ctrl-C as an error of their own.
        if str(error).lower() in ("interrupted", "query interrupted"):
            raise KeyboardInterrupt from None
        said = error_text(getattr(error, "orig", None) or error) or type(error).__name__
        failure = Bin2SqlError(f"{title} says: {shortened(masked(said, secrets))}")
        try:
            raise failure from None
        finally:
            failure.__context__ = None  # the driver's own error may hold a password


def aside(work: Callable[[], Result], stop: Callable[[], object] | None = None) -> Result:
    """Do work that ignores Ctrl-C in a thread, while this one listens. `stop` asks it to end."""
    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(work())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not wait([answer], timeout=0.1).done:
            pass  # a signal may go to another thread, and then does not end a plain wait
    except KeyboardInterrupt:
        while stop and not wait([answer], timeout=0.05).done:
            stop()
        raise
    return answer.result()


def require(module: str, package: str) -> Any:
    """Import a driver, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_driver(error.name or module, package) from None


def missing_driver(module: str, package: str) -> Bin2SqlError:
    return Bin2SqlError(f"this engine needs {module}. Run: pip install '{package}'")
