"""Engines behind a DB-API driver, which gives Python values and says little of their types."""

from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from typing import Any

import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.engines.base import Engine, explained
from bin2sql.engines.storage import (
    UNUSABLE,
    StoredValues,
    decimal_type,
    from_cells,
    to_array,
    type_held_by,
)
from bin2sql.engines.type_names import named_type
from bin2sql.engines.vendors import Description, Driver
from bin2sql.spec.values import NUMERIC
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.hoisting import hoisted
from bin2sql.sql.names import reported_column


class DriverEngine(Engine):
    def __init__(
        self, connection: Any, dialect: Dialect, driver: Driver, secrets: Sequence[str] = ()
    ) -> None:
        self.connection = connection
        self.dialect = dialect
        self.driver = driver
        self.secrets = secrets

    def _run(self, sql: str) -> pa.Table:
        description, rows = self._fetch(sql)
        names = [column[0] for column in description]
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        return pa.table(list(map(to_array, names, columns)), names=names)

    def cells(self, sql: str) -> list[Any]:
        with explained(self.dialect.title, self.secrets):
            description, rows = self._fetch(hoisted(sql, self.dialect))
        return list(zip(*rows, strict=True)) if rows else [()] * len(description)

    def stored_values(self, name: str, cells: Any, storage: pa.DataType) -> StoredValues:
        if (kind := type_held_by(storage)) in NUMERIC:  # Arrow holds no NaN among decimals
            return from_cells(name, kind, cells, lambda cell: cell)
        return super().stored_values(name, cells, storage)

    def _fetch(self, sql: str) -> tuple[Sequence[Description], Sequence[Any]]:
        if self.driver.halves_percents:
            sql = sql.replace("%%", "%%%%")
        try:
            with closing(self.connection.cursor()) as cursor:
                for statement in self.driver.setup:
                    cursor.execute(statement)
                cursor.execute(sql)  # with no parameters, so % and ? stay as they are
                rows = cursor.fetchall()
                return self.driver.description(cursor), rows
        finally:
            if self.driver.setup:
                with suppress(Exception):  # a lost connection has already said so
                    self.connection.rollback()

    def _storage(self, source: str) -> Iterable[tuple[str, pa.DataType]]:
        empty = self._first(source, 0)
        description, _ = self._fetch(empty)  # this is also what says that a table is missing
        if self.driver.describe:
            _, rows = self._fetch(self.driver.describe(empty))
            return [(row[0], self._type_for(row[1])) for row in rows]
        # HiveServer2 puts the table's alias before each name.
        columns = [(column[0].removeprefix("source."), column) for column in description]
        doubtful = [name for name, column in columns if self.driver.doubtful(column)]
        flags = [name for name, column in columns if self.driver.declares_boolean(column)]
        settled = self._asked_types(source, doubtful) | self._booleans(source, flags)
        return [
            (name, settled.get(name) or self._reported_type(column)) for name, column in columns
        ]

    def _type_for(self, code: int | str) -> pa.DataType:
        if code in self.driver.codes:
            return self.driver.codes[code]
        if isinstance(code, str):
            return named_type(code.removesuffix("_TYPE"), self.dialect.name)
        custom = self.driver.first_custom_code
        return ARROW_TYPES["text"] if custom and code >= custom else UNUSABLE

    def _reported_type(self, column: Description) -> pa.DataType:
        storage, scale = self._type_for(column[1]), column[5]
        return (
            decimal_type(scale) if pa.types.is_decimal(storage) and scale is not None else storage
        )

    def _asked_types(self, source: str, names: Sequence[str]) -> dict[str, pa.DataType]:
        """The engine's own word on these columns, from an aggregate of no rows."""
        answers = self._totals(self.driver.type_of, names, f"{source} WHERE 1 = 0")
        return {name: self._type_for(answer) for name, answer in answers.items()}

    def _booleans(self, source: str, names: Sequence[str]) -> dict[str, pa.DataType]:
        """Those of these columns of integers that hold only 0 and 1."""
        others = self._totals("COUNT(CASE WHEN {0} NOT IN (0, 1) THEN 1 END)", names, source)
        return {name: ARROW_TYPES["boolean"] for name, count in others.items() if not count}

    def _totals(self, aggregate: str, names: Sequence[str], source: str) -> dict[str, Any]:
        if not names:
            return {}
        items = ", ".join(aggregate.format(reported_column(name, self.dialect)) for name in names)
        _, [row] = self._fetch(hoisted(f"SELECT {items} FROM {source}", self.dialect))
        return dict(zip(names, row, strict=True))
