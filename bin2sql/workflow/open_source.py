"""From the record of some rows to a source that counts them: a frame, a file or an engine."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from bin2sql.engines.dbt.choice import dbt_choice
from bin2sql.errors import Bin2SqlError
from bin2sql.masking import MASK
from bin2sql.sources.base import Source
from bin2sql.sources.chosen_rows import choose_in_memory
from bin2sql.sources.file import LongFileSource, ShortFileSource
from bin2sql.sources.files.finding import find_files
from bin2sql.sources.files.opening import open_files
from bin2sql.sources.files.options import FileOptions
from bin2sql.sources.frame import FrameSource
from bin2sql.sources.warehouse import EngineSource, lazy_table
from bin2sql.spec.values import ValueType, comparable
from bin2sql.sql.names import is_table
from bin2sql.sql.row_choice import RowChoice, unusable_key
from bin2sql.wording import flag
from bin2sql.workflow.rows import Rows, flag_of

# Up to here one column of a file at a time fits in memory, and is counted exactly.
SHORT_FILE_ROWS = 2_000_000


@contextmanager
def open_source(
    rows: Rows, known: Mapping[str, ValueType], held_out: bool = False
) -> Iterator[Source]:
    """The rows that meet the filter and are outside the holdout, or with `held_out` in it.

    The `known` types of columns decide how a text file's columns are read.
    """
    choice = row_choice(rows, held_out)
    with ExitStack() as stack:
        if rows.is_lazy_table:
            _require_same_rows(getattr(rows.data, "sql_query", str)(), "duckdb")
            engine, view = stack.enter_context(lazy_table(rows.data))
            rows = replace(rows, data=view, engine=engine)
        if rows.in_engine:
            source = _engine_source(stack, rows, known, choice)
        elif rows.is_named:
            source = _file_source(stack, rows, known, choice)
        else:
            source = _frame_source(rows, choice)
        key = choice.hashed_key
        if key and source.type_of(key) == "number" and not source.holds_whole_numbers(key):
            raise unusable_key(key, "fractions, or floats too long to be exact")
        yield source


def row_choice(rows: Rows, held_out: bool = False) -> RowChoice:
    return RowChoice(rows.where or None, rows.holdout or None, rows.key or None, held_out)


def file_options(rows: Rows) -> FileOptions:
    """How to read a file, and how the spec's own file was read if this is another."""
    reading = rows.reading_in_force
    recorded = {key: value for key, value in rows.spec_reading.items() if key not in rows.reading}
    typed = {name.casefold() for name in reading.get("types", {})}
    recorded_types = rows.spec_reading.get("types", {})
    if types := {
        name: kind for name, kind in recorded_types.items() if name.casefold() not in typed
    }:
        recorded["types"] = types
    return FileOptions(**reading, recorded=recorded)


def _engine_source(
    stack: ExitStack, rows: Rows, known: Mapping[str, ValueType], choice: RowChoice
) -> Source:
    from bin2sql.engines.opening import open_engine  # loads sqlglot

    _refuse_reading_options(rows, "an engine's table", but="types")
    given_types = dict(rows.reading.get("types", {}))
    engine = stack.enter_context(open_engine(rows.engine))
    require_sound_sql(rows, engine.dialect.name)
    source = EngineSource(engine, rows.data, choice, {**known, **given_types})
    for name, kind in given_types.items():
        if (stored := source.type_of(name)) and not comparable(stored, kind):
            raise Bin2SqlError(f"column {name!r} is {stored}, not {kind}. CAST it in a query.")
    return source


def _file_source(
    stack: ExitStack, rows: Rows, known: Mapping[str, ValueType], choice: RowChoice
) -> Source:
    require_sound_sql(rows, "duckdb")
    options = file_options(rows)
    table = stack.enter_context(open_files(find_files(rows.data), options, known, choice))
    source = ShortFileSource(table) if table.rows <= SHORT_FILE_ROWS else LongFileSource(table)
    source.holdout_fingerprint = table.holdout_fingerprint()
    return source


def _frame_source(rows: Rows, choice: RowChoice) -> Source:

    _refuse_reading_options(rows, "a table in memory")
    require_sound_sql(rows, "duckdb")
    source = FrameSource(rows.data)
    if choice:
        choose_in_memory(source, choice)
    return source


def _refuse_reading_options(rows: Rows, data: str, but: str | None = None) -> None:
    for keyword in rows.reading_in_force:
        if keyword != but:
            raise Bin2SqlError(f"{flag_of(keyword)} does not apply to {data}. Leave it out.")


def require_sound_sql(rows: Rows, dialect: str) -> None:
    """Refuse, before any of it runs, SQL that picks rows by chance or that a spec may not hold."""
    texts = row_choice(rows).typed
    if rows.in_engine and isinstance(rows.data, str):
        texts = {"data": rows.data, **texts}
    for part, sql in texts.items():
        _require_same_rows(sql, dialect)
        if sql and part in rows.from_spec and not _is_safe_in_a_spec(rows, part, sql, dialect):
            role = {"data": "query", "where": "filter"}.get(part, part)
            fix = "as the data"
            if part != "data":
                fix = f"with {flag(f'--{part}')}, or clear it with {flag(f'--{part}', '')}"
            raise Bin2SqlError(
                f"the spec's {role} may read more than its source: {sql}. "
                f"Check it, and type it again {fix}."
            )


def _require_same_rows(sql: str | None, dialect: str) -> None:
    if sql:
        from bin2sql.sql.user_sql import require_repeatable  # loads sqlglot

        require_repeatable(sql, dialect)


def _is_safe_in_a_spec(rows: Rows, part: str, sql: str, dialect: str) -> bool:
    """A spec comes from version control, so its SQL must not reach for files or other tables."""
    from bin2sql.engines.dbt.names import without_references
    from bin2sql.sql.user_sql import is_self_contained

    if MASK in sql:
        return False
    if part != "data":
        return is_self_contained(sql, dialect)
    query = without_references(sql) if dbt_choice(rows.engine) else sql
    return query is not None and (is_table(query) or is_self_contained(query, dialect, tables=True))
