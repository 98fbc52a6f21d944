"""A table or a query in an engine, as a source of counts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES, value_type
from bin2sql.engines.base import Engine
from bin2sql.engines.duckdb import DuckDB
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes, progress
from bin2sql.naming import ColumnNames
from bin2sql.sources.base import MAX_CLASSES, Declared, Source
from bin2sql.sources.frame import FrameSource
from bin2sql.sources.sql_source import SqlSource
from bin2sql.spec.values import NUMERIC, ValueType
from bin2sql.sql.count_queries import outline_query
from bin2sql.sql.names import cased, reported_column
from bin2sql.sql.row_choice import RowChoice, key_hash_sql
from bin2sql.wording import command, flag

# Hive 2 takes at most 32 keys in grouping sets, and each set widens every row of the result.
_TOGETHER = 8
# Combinations of many values are nearly the rows themselves, which should stay in the engine.
MAX_COMBINATIONS = 100_000


class EngineSource(SqlSource):
    """A table or a query."""

    checksummed = True
    max_combinations = MAX_COMBINATIONS

    def __init__(
        self, engine: Engine, data: str, choice: RowChoice, known: Mapping[str, ValueType]
    ) -> None:
        if choice.is_ranked:
            raise Bin2SqlError(
                f"in a database, a holdout of {choice.holdout} needs a key, so that it picks the "
                f"same rows as the table grows. Give {flag('--key')} the column that names whom a "
                f"row is about, give {flag('--holdout')} a condition, or clear it with "
                f"{flag('--holdout', '')}."
            )
        self._stored = engine.relation(data)
        # Both sides of a holdout get the same types, where an engine tells them from the values.
        self._filtered = engine.relation(data, choice.where)
        self.storage = engine.columns(self._filtered, known)
        together = _TOGETHER if engine.dialect.counting.sets else 1
        super().__init__(engine, ColumnNames(self.storage), together)
        hashed_key = None
        if key := choice.hashed_key:
            hashed_key = key_hash_sql(key, self._column(key), self.type_of(key), self.dialect)
        self.relation = engine.relation(data, choice.condition(hashed_key))
        if choice.holdout_can_move:  # its rows stay in the engine, so their number has to do
            self.holdout_fingerprint = str(
                engine.cells(f"SELECT COUNT(*) FROM {self.relation}")[0][0]
            )
        if folded := [name for name in self.names if cased(name, self.dialect) != name]:
            notes.warning(
                f"By default, {command('generate')} writes names such as {folded[0]!r} in upper "
                f"case, which this table does not. Give it {flag('--name-case', 'keep')}."
            )

    def type_of(self, name: str) -> ValueType | None:
        return value_type(name, self.storage[self.resolve(name)])

    def declared(self, name: str) -> Declared | None:
        """An ENUM arrives as a dictionary of all its values, in their order."""
        if not pa.types.is_dictionary(self.storage[self.resolve(name)]):
            return None
        query = self.dialect.first_rows.format(
            columns=self._column(name), source=self._stored, count=1
        )
        categories = self.engine.query(query)[0].combine_chunks().dictionary
        names = categories.to_pylist()
        # Categories that have no order are listed alphabetically when they become an ENUM.
        return Declared() if names == sorted(names) else Declared.in_order(categories)

    def outline(self, names: Sequence[str], amounts: Sequence[str]) -> Source:
        """A small table in memory, from one scan."""
        names, amounts = (
            list(dict.fromkeys(self.resolve(name) for name in some if self.names.places(name)))
            for some in (names, amounts)
        )
        try:
            listed, ranged = list(map(self._field, names)), list(map(self._field, amounts))
        except Bin2SqlError:  # whoever asks about that column is told why
            return self
        names, fields = names + amounts, listed + ranged
        if not fields or any(field.type not in NUMERIC for field in ranged):
            return self
        progress.info(f"Looking over {listing(names, 3)}")
        table = self.engine.query(outline_query(listed, ranged, self.relation, MAX_CLASSES + 1))
        # An amount that is listed too keeps the later of its columns, which has the values of both.
        columns = {}
        for place, (name, field) in enumerate(zip(names, fields, strict=True)):
            ends = table.columns[2 * place : 2 * place + 2]
            restored = [self.engine.restored(end, ARROW_TYPES[field.type]) for end in ends]
            columns[name] = pa.concat_tables(pa.table({name: end}) for end in restored)[0]
        return FrameSource(columns)

    def _column(self, name: str) -> str:
        name = self.resolve(name)
        self.engine.require_countable(self._filtered, name, self.storage[name])
        return reported_column(name, self.engine.dialect)

    def _relation(self, names: Sequence[str]) -> str:
        return self.relation

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        raise Bin2SqlError("these rows stay in their engine. Pass that engine as `engine`.")


@contextmanager
def lazy_table(data: Any) -> Iterator[tuple[Any, str]]:
    """The engine of a Spark DataFrame or a DuckDB relation, and a name for it there."""
    view = f"bin2sql_{os.urandom(6).hex()}"
    if hasattr(type(data), "createTempView"):
        data.createTempView(view)
        try:
            yield data.sparkSession, view
        finally:
            data.sparkSession.catalog.dropTempView(view)
    else:
        try:
            yield DuckDB(_RelationQueries(data, view)), view  # type: ignore[arg-type]
        finally:
            data.query(view, f"DROP VIEW IF EXISTS {view}")


class _RelationQueries:
    """A relation does not reveal its connection, but it runs SQL there."""

    def __init__(self, relation: Any, view: str) -> None:
        self._relation, self._view = relation, view

    def sql(self, query: str) -> Any:
        return self._relation.query(self._view, query)
