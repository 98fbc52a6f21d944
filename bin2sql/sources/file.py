"""Data files as a source of counts. numpy counts short files, and DuckDB long ones."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from bin2sql.counts.tally import Counts
from bin2sql.engines.duckdb import DuckDB
from bin2sql.sources.base import (
    BATCH_ROWS,
    EXACT_VALUES,
    Declared,
    Request,
    Source,
    Survey,
    key_columns,
)
from bin2sql.sources.files.database import in_any_order
from bin2sql.sources.files.parquet import pandas_categoricals
from bin2sql.sources.files.table import FileTable
from bin2sql.sources.frame import ColumnSource
from bin2sql.sources.grids import first_grid
from bin2sql.sources.scans import numbers
from bin2sql.sources.sql_source import SqlSource, TooManyGroupsError
from bin2sql.spec.feature import Combination, Input
from bin2sql.spec.records import Target
from bin2sql.spec.values import ORDERED, ValueType
from bin2sql.sql.count_queries import Measures

_FETCHED_CELLS = 2_000_000

_HEAD_ROWS = 400_000
_HEAD_SHARE = 25  # and at most one row in this many
# A column that has this many rows for each value at first is likely to have few values in all.
_REPEATS = 10


class FileSource(Source):
    """The columns of a file table, for the sources that count short files and long ones."""

    table: FileTable

    def _select(self, names: Sequence[str]) -> str:
        places = [self.names.place(name) for name in names]
        return self.table.select([f"{self.table.value(place)} AS f{place}" for place in places])

    def type_of(self, name: str) -> ValueType | None:
        return self.table.type_of(self.names.place(name))

    def declared(self, name: str) -> Declared | None:
        declared = self._categoricals.get(self.resolve(name))
        if declared is None or self.table.is_spelled(self.names.place(name)):
            return None
        return declared

    @cached_property
    def _categoricals(self) -> dict[str, Declared]:
        if not self.table.staged.parquet:
            return {}
        return pandas_categoricals(self.table.staged.parquet)

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for batch in self.table.batches(self._select(names), BATCH_ROWS):
            yield batch.rename_columns(list(names))


class ShortFileSource(FileSource, ColumnSource):
    """Files that are short enough for numpy to count, a few columns at a time."""

    def __init__(self, table: FileTable) -> None:
        super().__init__(table.names)
        self.table = table
        self._expected: list[str] = []
        self._fetched: dict[str, pa.ChunkedArray] = {}

    def expect(self, names: Sequence[str]) -> None:
        self._expected = list(names)

    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        self.expect(key_columns(request.input for request in requests))
        return super().count(requests, target)

    def _raw(self, name: str) -> pa.ChunkedArray:
        if name not in self._expected:
            return pa.concat_tables(self.batches([name]))[0]
        if name not in self._fetched:  # every query on a wide file pays for all its columns
            most = max(1, _FETCHED_CELLS // (self.table.rows + 1))
            names = list(dict.fromkeys(self._expected[self._expected.index(name) :]))[:most]
            self._fetched = dict(
                zip(names, pa.concat_tables(self.batches(names)).columns, strict=True)
            )
        return self._fetched[name]


class LongFileSource(FileSource, SqlSource):
    """Files are stored by column, so one column at a time reads no more and holds less.

    An engine's source sizes up every column in a scan of its own. Here some early rows mostly make
    that needless. They decide only which queries run, and never what the counts are. Without these
    short cuts, a fit of a long Parquet file takes nearly half as long again.
    """

    def __init__(self, table: FileTable) -> None:
        super().__init__(DuckDB(table.connection), table.names, together=1)
        self.table = table
        self._counted_early: dict[tuple[Input, str, Target], Counts] = {}  # and by their name

    def _column(self, name: str) -> str:
        return f"f{self.names.place(name)}"

    def _relation(self, names: Sequence[str]) -> str:
        return f"({self._select(list(dict.fromkeys(map(self.resolve, names))))})"

    def _survey(self, name: str) -> Survey:
        """The range of a column of 0 and 1, which Parquet has on record, gives its values."""
        if self.type_of(name) == "integer":
            survey = self._extent(name)
            if (survey.least, survey.greatest) == (0, 1):
                return replace(survey, distinct=[0, 1])
        return super()._survey(name)

    def _measures(self, target: Target) -> tuple[Measures, float]:
        """A target with no gaps needs no filter, for which a text file's would be parsed again."""
        added, origin = super()._measures(target)
        if target.name and not self.survey(target.name).nulls:
            present = self._field(target.name).present
            added = replace(added, conditions=[c for c in added.conditions if c != present])
        return added, origin

    def overfull(self, names: Sequence[str], target: Target) -> list[str]:
        """Counting a column of few categories shows that they are few, in the same one scan."""
        sees_every_row = not self._measures(target)[0].conditions
        doubtful = []
        for name in (name for name in names if self.type_of(name) == "text"):
            counts = self._count_unprofiled(Request(name), target) if sees_every_row else None
            if counts is None:
                doubtful.append(name)
            else:
                self._counted_early[name, name, target] = counts
        return super().overfull(doubtful, target)

    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        for request in requests:
            counts = self._counted_early.pop((request.input, request.name, target), None)
            if counts is None:
                counts = self._count_unprofiled(request, target)
            yield next(super().count([request], target)) if counts is None else counts

    def _count_unprofiled(self, request: Request, target: Target) -> Counts | None:
        """An input's counts, if its first rows show that it has many values, or few."""
        source = request.input
        if source in self._profiles or isinstance(source, Combination):
            return None
        field, rows = self._field(source), self._counted_rows(key_columns([source]))
        size = min(_HEAD_ROWS, self.table.rows // _HEAD_SHARE + 1)
        with in_any_order(self.table.connection):  # or LIMIT reads far more than it keeps
            filled, distinct = self._figures(
                "SELECT count(v), approx_count_distinct(v) "
                f"FROM (SELECT {field.value} AS v FROM {rows} LIMIT {size})"
            )
        if field.type in ORDERED and not request.exact and self._surely(distinct) > EXACT_VALUES:
            x, largest = field.position, sys.float_info.max
            low, high = self._figures(
                f"SELECT min({x}), max({x}) FROM {rows} WHERE {x} BETWEEN {-largest} AND {largest}"
            )
            return next(self._count([request], target, {request.name: first_grid(low, high)}))
        if distinct * _REPEATS < filled:
            with suppress(TooManyGroupsError):  # the first rows misled
                return next(self._count([request], target, {request.name: None}, EXACT_VALUES))
        return None

    def _figures(self, query: str) -> list[float]:
        return [float(numbers(column)[0]) for column in self.engine.query(query).columns]
