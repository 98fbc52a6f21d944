"""Running SQL on values that are in memory, in as few statements as the engine allows.

A DuckDB that bin2sql opened reads the values as Arrow tables. Probes are few, so nearly all its
time goes into parsing and planning SQL. Several features therefore share a SELECT, which is parsed
once for all the types that its columns are stored as, and is planned for those on several cores.
Any other engine is sent the values as constants in the SQL.
"""

import os
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import nan_as_null
from bin2sql.engines.base import aside, explained
from bin2sql.engines.duckdb import DuckDB
from bin2sql.errors import Bin2SqlError
from bin2sql.parity.forms import FeatureForm, Form
from bin2sql.parity.probes.relation import ProbeRelation
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.layout import query
from bin2sql.sql.names import SOURCE, quote, with_name_case
from bin2sql.wording import flag

_SQL_BYTES = 32_000  # longer statements take longer to plan for each byte
_MOST_SHARED_ROWS = 50_000  # with more, running outweighs planning
_MOST_THREADS = 4
_DUCKDB_DIGITS = 38
_PLACE, _VALUES, _ANSWERS = "bin2sql_place", "bin2sql_values", "bin2sql_answers"


class Task(NamedTuple):
    """Some SQL, and each table of values to run it on."""

    form: Form
    tables: Sequence[pa.Table]


def run_tasks(tasks: Sequence[Task]) -> Generator[list[pa.Table], None, None]:
    """Yield each task's answers in turn. All the tasks are for one engine.

    A task has a table of answers for each of its tables of values. The first column is a value's
    position, and the rest are the outputs. A join may lose, repeat or reorder the values.
    """
    engine = tasks[0].form.engine if tasks else None
    if isinstance(engine, DuckDB) and engine.owned:
        yield from _run_on_arrow(tasks, engine)
    else:
        for form, tables in tasks:
            yield [_run_on_constants(form, values) for values in tables]


def _run_on_constants(form: Form, values: pa.Table) -> pa.Table:
    dialect = form.engine.dialect
    relation = ProbeRelation(dialect)
    relation.add(_PLACE, pa.int32(), range(len(values)))
    for name, column in _engine_columns(form, values).items():
        quoted = quote(name, with_name_case(dialect, "keep"))
        relation.add(quoted, column.type, _as_python(name, column))
    sources = relation.sql_in_batches(taken=len(form.select([], "").encode()))
    parts = [form.engine.query(form.select([f"{SOURCE}.{_PLACE}"], source)) for source in sources]
    return pa.concat_tables(parts, promote_options="permissive")


def _run_on_arrow(tasks: Sequence[Task], engine: DuckDB) -> Iterator[list[pa.Table]]:
    batch_of_task = _batched(tasks)
    with closing(_Workers(engine)) as workers:
        statements = {batch: workers.parse(batch.sql()) for batch in dict.fromkeys(batch_of_task)}
        runs = {
            batch: [workers.run(statement, batch, turn) for turn in range(batch.turns)]
            for batch, statement in statements.items()
        }
        for number, batch in enumerate(batch_of_task):
            yield batch.answers_of(number, workers.results(runs[batch]))


class _Member(NamedTuple):
    """A task, and where its values and answers stand among those of its batch."""

    task: Task
    # No two begin in one row, so SQL that reads a twin feature's column gets the wrong answers.
    first_row: int
    first_answer: int


@dataclass(eq=False)
class _Batch:
    """Tasks that share a statement. They read different columns, which stand side by side."""

    turns: int  # how many tables of values each task has
    members: dict[int, _Member] = field(default_factory=dict)  # by the task's number
    expressions: list[str] = field(default_factory=list)
    columns: set[str] = field(default_factory=set)

    def has_room_for(self, task: Task) -> bool:
        is_short = sum(map(len, self.expressions)) < _SQL_BYTES
        return is_short and self.columns.isdisjoint(_columns_read(task))

    def add(self, number: int, task: Task) -> None:
        self.members[number] = _Member(task, len(self.members), len(self.expressions))
        self.expressions += _shareable_expressions(task)
        self.columns |= _columns_read(task)

    @property
    def is_shared(self) -> bool:
        """Whether it is made of its members' expressions, and is not one task's whole query."""
        return bool(self.expressions)

    def sql(self) -> str:
        """A statement for each row's position and every member's answers.

        DuckDB plans a SELECT twice to give it as Arrow, so a shared one makes a table instead.
        A task that runs alone may have many rows, which that would copy.
        """
        place, source = f"{SOURCE}.{_PLACE}", f"{_VALUES} AS {SOURCE}"
        if not self.is_shared:
            [member] = self.members.values()
            return member.task.form.select([place], source)
        answers = [f"{sql} AS answer_{i}" for i, sql in enumerate(self.expressions)]
        return f"CREATE TEMP TABLE {_ANSWERS} AS {query([place, *answers], source)}"

    def values(self, turn: int) -> pa.Table:
        """One table of each member, side by side."""
        members = self.members.values()
        length = max(member.first_row + len(member.task.tables[turn]) for member in members)
        columns = {_PLACE: pa.array(np.arange(length))}
        for (form, tables), first_row, _ in members:
            for name, column in _engine_columns(form, tables[turn]).items():
                columns[name] = _padded(column, first_row, length)
        return pa.table(columns)

    def answers_of(self, number: int, results: Sequence[pa.Table]) -> list[pa.Table]:
        """One member's part of each turn's result."""
        if len(self.members) == 1:
            return list(results)
        (form, tables), first_row, first_answer = self.members[number]
        columns = [1 + first_answer + output for output in range(len(form.output_names))]
        parts = []
        for values, result in zip(tables, results, strict=True):
            places = result.column(0).to_numpy() - first_row
            answers = result.select(columns).add_column(0, _PLACE, pa.array(places))
            parts.append(answers.filter((places >= 0) & (places < len(values))))
        return parts


def _batched(tasks: Sequence[Task]) -> list[_Batch]:
    """The batch of each task."""
    batch_of_task = []
    filling: dict[int, _Batch] = {}  # the batches that may take more tasks, by their turns
    for number, task in enumerate(tasks):
        turns = len(task.tables)
        if not _shareable_expressions(task):
            batch = _Batch(turns)
        elif turns in filling and filling[turns].has_room_for(task):
            batch = filling[turns]
        else:
            batch = filling[turns] = _Batch(turns)
        batch.add(number, task)
        batch_of_task.append(batch)
    return batch_of_task


def _shareable_expressions(task: Task) -> Sequence[str]:
    """A task's SQL as items of a shared SELECT, or none if it needs a statement to itself."""
    form, tables = task
    is_small = all(len(values) <= _MOST_SHARED_ROWS for values in tables)
    if isinstance(form, FeatureForm) and not form.lookup.joins and is_small:
        return form.runnable.expressions
    return ()


def _columns_read(task: Task) -> set[str]:
    names = task.tables[0].column_names if task.tables else []
    return {task.form.columns[name].lower() for name in names}


class _Workers:
    """Threads that run statements on one DuckDB, each through a connection of its own."""

    def __init__(self, engine: DuckDB) -> None:
        self._engine = engine
        [[self._database]] = engine.connection.execute("SELECT current_database()").fetchall()
        self._pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        self._busy: set[duckdb.DuckDBPyConnection] = set()

    def parse(self, sql: str) -> Future[Any]:
        """Start to parse a statement."""

        def parse() -> Any:
            with self._connection() as connection:
                [statement] = connection.extract_statements(sql)
            return statement

        return self._pool.submit(parse)

    def run(self, statement: Future[Any], batch: _Batch, turn: int) -> Future[pa.Table]:
        """Start to run a batch's parsed statement on its values of one turn."""

        def run() -> pa.Table:
            with self._connection() as connection:
                connection.register(_VALUES, batch.values(turn))
                if not batch.is_shared:
                    return connection.sql(statement.result()).to_arrow_table()
                connection.execute(statement.result())
                return connection.table(_ANSWERS).to_arrow_table()

        return self._pool.submit(run)

    def results(self, runs: Sequence[Future[pa.Table]]) -> list[pa.Table]:
        """Wait for some runs. Ctrl-C stops them all."""
        with explained(DUCKDB.title):
            return aside(lambda: [run.result() for run in runs], self._stop)

    def close(self) -> None:
        self._stop()
        self._pool.shutdown()

    def _stop(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for connection in self._busy.copy():
            with suppress(duckdb.ConnectionException):  # it has just closed
                connection.interrupt()

    @contextmanager
    def _connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection for one thread. Its views and temporary tables end with it."""
        with self._engine.connection.cursor() as connection:
            database = quote(self._database, DUCKDB)
            connection.execute(f"SET enable_progress_bar = false; USE {database}")
            self._busy.add(connection)
            try:
                yield connection
            finally:
                self._busy.remove(connection)


def _engine_columns(form: Form, values: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The columns as the engine is to hold them, by their names in the form's SQL."""
    columns = {form.columns[name]: values[name] for name in values.column_names}
    if not form.dialect.numbers.holds_nan:
        columns = {name: nan_as_null(column) for name, column in columns.items()}
    if isinstance(form.engine, DuckDB):
        return {name: _for_duckdb(column) for name, column in columns.items()}
    return columns


def _padded(column: pa.ChunkedArray, start: int, length: int) -> pa.Array | pa.ChunkedArray:
    """A column of this length, which is NULL but for the values from `start` on."""
    if len(column) == length:
        return column
    before = pa.nulls(start, column.type)
    after = pa.nulls(length - start - len(column), column.type)
    return pa.concat_arrays([before, *column.chunks, after])


def _as_python(name: str, column: pa.ChunkedArray) -> list[Any]:
    """A column's values, to be written as literals."""
    try:
        return list(column.to_pylist())
    except OverflowError:
        raise Bin2SqlError(
            f"column {name!r} has a time outside the years 1 to 9999, which cannot be sent to the "
            f"engine. Leave out those rows with {flag('--where')}, or check a table in the engine."
        ) from None


def _for_duckdb(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as DuckDB would hold it. It reads decimals that are too long for it as doubles."""
    if not pa.types.is_decimal(column.type):
        return column
    scale = max(column.type.scale, 0)
    digits = max(column.type.precision - column.type.scale, 0) + scale
    if digits <= _DUCKDB_DIGITS:
        return column.cast(pa.decimal128(digits, scale))
    doubles = [None if value is None else float(value) for value in column.to_pylist()]
    return pa.chunked_array([doubles], pa.float64())
