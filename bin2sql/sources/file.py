"""Data files as a source of counts."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa

from bin2sql.counts.tally import Counts
from bin2sql.sources.base import BATCH_ROWS, Declared, Request, Source, key_columns
from bin2sql.sources.files.parquet import pandas_categoricals
from bin2sql.sources.files.table import FileTable
from bin2sql.sources.frame import ColumnSource
from bin2sql.spec.records import Target
from bin2sql.spec.values import ValueType

_FETCHED_CELLS = 2_000_000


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
