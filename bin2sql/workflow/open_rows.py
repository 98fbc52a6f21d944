"""Opening a command's rows, with a spec's as the default, and recording them for the next one."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Literal

from bin2sql.disk import (
    DATABASE_SUFFIXES,
    DBT_PROJECT_FILE,
    absolute_path,
    portable_path,
    real_path,
)
from bin2sql.engines.dbt.choice import dbt_choice
from bin2sql.errors import Bin2SqlError, NoRowsError
from bin2sql.fitting.settings.recipes import Features, named_features
from bin2sql.masking import masked
from bin2sql.messages import notes
from bin2sql.naming import ColumnNames
from bin2sql.sources.base import Source
from bin2sql.sources.targets import require_weights
from bin2sql.spec.binning import Binning
from bin2sql.spec.records import DBT_TARGET, DataRecord, Target
from bin2sql.spec.values import ValueType
from bin2sql.wording import flag
from bin2sql.workflow.holdouts import with_holdout_digest
from bin2sql.workflow.open_source import open_source, row_choice
from bin2sql.workflow.rows import Rows

# Development rows are those to fit on. New rows are all that the data has, whatever was fitted.
Sample = Literal["development", "holdout", "new"]


@dataclass(frozen=True)
class OpenRows:
    """A source of rows, and what a spec would record of them."""

    source: Source
    rows: Rows  # with the spec's defaults filled in
    spec: Binning
    outline: Source  # to be asked in place of `source` which values the `surveyed` columns have

    @cached_property
    def record(self) -> DataRecord:
        rows, engine = self.rows, getattr(self.source, "engine", None)
        dialect = engine.dialect.name if engine else "duckdb"
        record = DataRecord(
            where=_without_passwords(rows.where, dialect),
            holdout=_without_passwords(rows.holdout, dialect),
            key=rows.key or None,
            count=self.source.repeats,
        )
        reading = rows.reading_in_force
        if rows.is_named and not rows.in_engine:
            record = replace(record, source=str(absolute_path(rows.data)), options=reading)
        elif rows.is_named and engine:
            query = _without_passwords(str(rows.data).strip(), dialect)
            record = replace(record, source=query, engine=dialect, options=reading)
            if engine.dbt:
                project = engine.dbt.project
                file, options = project.folder / DBT_PROJECT_FILE, {DBT_TARGET: project.target}
                record = replace(
                    record, engine=str(file), dialect=dialect, options=reading | options
                )
            elif _is_database_file(rows.engine):
                record = replace(record, engine=str(absolute_path(rows.engine)), dialect=dialect)
        if not record.holdout:
            return record
        return with_holdout_digest(record, self.source, dialect, self.spec)


@contextmanager
def open_rows(
    rows: Rows,
    spec: Binning,
    sample: Sample = "development",
    types: Mapping[str, ValueType] | None = None,
    surveyed: Callable[[ColumnNames], Sequence[str]] | None = None,
) -> Iterator[OpenRows]:
    """Open the rows of any command. What they leave open is as the spec records it.

    New rows take the spec's reading options, count and weight, but not its filter or holdout.
    `types` decide how a text file's columns are read, and are by default those of the features.
    `surveyed` picks the columns whose values the caller needs. An engine then looks over those,
    the count and the weight in one scan, as it does for any holdout.
    """
    rows = with_recorded(rows, spec, sample)
    if sample == "holdout" and not rows.holdout:
        raise Bin2SqlError(f"no rows are held out. Give {flag('--holdout')}.")
    known = spec.column_types if types is None else types
    with open_source(rows, known, held_out=sample == "holdout") as source:
        if rows.key and ("key" not in rows.from_spec or source.names.places(rows.key)):
            source.key = source.resolve(rows.key)
        outline, recorded = source, spec.data or DataRecord()
        if surveyed or sample == "holdout":
            amounts = [source.resolve(name) for name in (rows.count, rows.weight) if name]
            amounts += filter(None, (recorded.count, spec.target.weight))
            outline = source.outline(surveyed(source.names) if surveyed else [], amounts)
        _assign_count(outline, rows, recorded, sample)
        _assign_weight(outline, rows, spec.target, sample)
        source.repeats, source.weight = outline.repeats, outline.weight
        try:
            yield OpenRows(source, rows, spec, outline)
        except NoRowsError:
            if rows.where or rows.holdout:
                raise _none_chosen(rows, sample) from None
            raise


def _none_chosen(rows: Rows, sample: Sample) -> NoRowsError:
    conditions = [f"meet {flag('--where')}"] if rows.where else []
    if rows.holdout:
        conditions.append(f"lie {'in' if sample == 'holdout' else 'outside'} {flag('--holdout')}")
    return NoRowsError(f"the data has no rows that {' and '.join(conditions)}. Choose other rows.")


def with_recorded(rows: Rows, spec: Binning, sample: Sample) -> Rows:
    """The rows, with the spec's source, reading options, filter, holdout and key filled in."""
    recorded = spec.data or DataRecord()
    if rows.data is None:
        rows = _with_recorded_source(rows, recorded)
    rows = _with_recorded_reading(rows, recorded)
    if sample == "new":
        return rows
    if rows.where is None and recorded.where and is_recorded_source(rows, recorded):
        notes.warning(
            f"Using the spec's filter, {recorded.where}; {flag('--where', '')} clears it."
        )
        rows = replace(rows, where=recorded.where, from_spec=rows.from_spec | {"where"})
    if rows.holdout is None and recorded.holdout:
        notes.warning(
            f"Setting aside the spec's holdout, {recorded.holdout}; {flag('--holdout', '')} "
            "clears it."
        )
        rows = replace(rows, holdout=recorded.holdout, from_spec=rows.from_spec | {"holdout"})
    if rows.key is None and recorded.key:
        rows = replace(rows, key=recorded.key, from_spec=rows.from_spec | {"key"})
    return rows


def is_recorded_source(rows: Rows, recorded: DataRecord) -> bool:
    """Whether the data is what the spec records. Any two tables in memory count as the same."""
    if rows.is_spec_table:
        return True
    if recorded.source is None or not rows.is_named:
        return recorded.source is None and not rows.is_named
    if not rows.in_engine:
        return recorded.engine is None and real_path(rows.data) == real_path(recorded.source)
    if recorded.engine is None:
        return False
    both_files = _is_database_file(rows.engine) and _is_database_file(recorded.engine)
    if both_files and real_path(rows.engine) != real_path(recorded.engine):
        return False
    spellings = (str(rows.data), masked(str(rows.data)))
    return any(text.lower().split() == recorded.source.lower().split() for text in spellings)


def _with_recorded_source(rows: Rows, recorded: DataRecord) -> Rows:
    source, engine = recorded.source, recorded.engine
    if source is None:
        raise Bin2SqlError("there is no data, and no spec that records its source. Name the data.")
    if engine is None:
        shown = portable_path(absolute_path(source), real_path("."))
        notes.info(f"Using the spec's source, {shown}.")
        return replace(rows, data=source, engine=None)
    if rows.engine is None and not (_is_database_file(engine) or is_project_file(engine)):
        raise Bin2SqlError(f"the spec's source is {source}, in {engine}. Give {flag('--engine')}.")
    notes.info(f"Using the spec's source, {source}.")
    chosen = _with_recorded_project(engine if rows.engine is None else rows.engine, recorded)
    return replace(rows, data=source, engine=chosen, from_spec=rows.from_spec | {"data"})


def _with_recorded_reading(rows: Rows, recorded: DataRecord) -> Rows:
    """The spec's own source is read as it was. Another file is only held against that reading."""
    defaults = {key: value for key, value in recorded.options.items() if key != DBT_TARGET}
    same_format = _suffix(rows.data) == _suffix(recorded.source)
    if not (is_recorded_source(rows, recorded) and rows.is_named and same_format):
        return replace(rows, spec_reading=defaults if recorded.engine is None else {})
    reading = {**defaults, **rows.reading}
    if types := {**defaults.get("types", {}), **rows.reading.get("types", {})}:
        reading["types"] = types
    return replace(rows, reading=reading, engine=_with_recorded_target(rows.engine, recorded))


def _assign_count(source: Source, rows: Rows, recorded: DataRecord, sample: Sample) -> None:
    """Have each row count as often as the given column says, or the spec's if the data has it."""
    count = rows.count
    if count is None and recorded.count:
        was_counted_so = rows.is_named and is_recorded_source(rows, recorded) and sample != "new"
        if was_counted_so or source.names.places(recorded.count):
            count = recorded.count
            notes.warning(f"Using the spec's count, {count}; {flag('--count', '')} clears it.")
        else:
            notes.warning(
                f"The data has no {recorded.count}, the spec's count, so each row counts once."
            )
    if count and row_choice(rows).is_ranked:
        raise Bin2SqlError(
            f"a share cannot part the rows that one row stands for. With {flag('--count')}, give "
            f"{flag('--key')} too, or give {flag('--holdout')} a condition."
        )
    if count:
        source.repeat_by(count)


def _assign_weight(source: Source, rows: Rows, fitted: Target, sample: Sample) -> None:
    """Name the given column as the weight, or else the spec's, which only new rows may lack."""
    weight = fitted.weight if rows.weight is None else rows.weight
    if not weight:
        return
    if rows.weight is None:
        is_there = bool(source.names.places(weight))
        if sample == "new" and not (is_there and source.survey(weight).distinct):
            notes.info(f"The data has no {weight}, so each of its rows weighs 1.")
            return
        if not is_there:
            raise Bin2SqlError(
                f"the data has no {weight}, the spec's weight. Name its column with "
                f"{flag('--weight')}, or give {flag('--weight', '')} for rows that weigh 1 each."
            )
    if sample == "new" and not source.survey(weight).rows:
        return
    require_weights(weight, source.survey(weight))
    source.weight = weight


def _without_passwords(sql: str | None, dialect: str) -> str | None:
    """SQL as a spec may hold it. A login can stand only in a call, a URL or a comment."""
    if not sql or masked(sql) == sql:
        return sql or None
    from bin2sql.sql.user_sql import is_self_contained

    has_url_or_comment = any(mark in sql for mark in ("://", "/*", "--", "#"))
    stays_here = not has_url_or_comment and is_self_contained(sql, dialect, tables=True)
    return sql if stays_here else masked(sql)


def _is_database_file(engine: Any) -> bool:
    named = os.fspath(engine) if isinstance(engine, str | os.PathLike) else ""
    return named.lower().endswith(DATABASE_SUFFIXES) and "://" not in named


def _suffix(data: Any) -> str:
    return PurePath(data).suffix.lower() if isinstance(data, str | os.PathLike) else ""


def on_rows_of(spec: Binning, features: Features | None) -> Binning:
    """The spec, with the rows that these features were all counted on in place of its own."""
    names = spec.own_features if features is None else named_features(features)
    counted = [spec.features[name].statistics if name in spec.features else None for name in names]
    records = [statistics.data if statistics else None for statistics in counted]
    shared = records and all(
        record and record.source and record == records[0] for record in records
    )
    return replace(spec, data=records[0]) if shared else spec


def is_project_file(engine: str | None) -> bool:
    return (engine or "").endswith(DBT_PROJECT_FILE)


def _with_recorded_project(engine: Any, recorded: DataRecord) -> Any:
    """The engine, in the recorded project if it is dbt and names no other."""
    choice, earlier = dbt_choice(engine), dbt_choice(recorded.engine)
    if choice is None or earlier is None or choice.project_dir:
        return engine
    return replace(choice, project_dir=earlier.project_dir)


def _with_recorded_target(engine: Any, recorded: DataRecord) -> Any:
    """The engine, in the recorded target if it is dbt and names no other."""
    choice, target = dbt_choice(engine), recorded.options.get(DBT_TARGET)
    if choice is None or target is None or choice.target is not None:
        return engine
    notes.warning(f"Using the spec's dbt target, {target}; {flag('--dbt-target', '')} clears it.")
    return replace(choice, target=str(target))
