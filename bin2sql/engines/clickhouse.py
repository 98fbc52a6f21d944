"""ClickHouse in this process, through chdb."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from bin2sql.engines.base import Engine, aside, explained, require
from bin2sql.engines.type_names import named_type
from bin2sql.sql.dialects.clickhouse import CLICKHOUSE


class ClickHouse(Engine):
    dialect = CLICKHOUSE

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.busy = False

    def readable(self, column: str, storage: pa.DataType) -> str:
        # An Enum would arrive as its number, and a FixedString as bytes.
        text = pa.types.is_string(storage)
        return f"toString({column})" if text else super().readable(column, storage)

    def _run(self, sql: str) -> pa.Table:
        def work() -> bytes:
            self.busy = True  # chdb cannot be stopped
            try:
                return bytes(self.connection.query(sql, "ArrowStream").bytes())
            finally:
                self.busy = False

        return pa.ipc.open_stream(aside(work)).read_all()

    def _storage(self, source: str) -> Iterator[tuple[str, pa.DataType]]:
        for column in self._run(f"DESCRIBE (SELECT * FROM {source})").to_pylist():
            yield column["name"], named_type(column["type"], self.dialect.name)


@contextmanager
def open_clickhouse() -> Iterator[ClickHouse]:
    chdb = require("chdb", "bin2sql[clickhouse]")
    with explained(CLICKHOUSE.title):
        engine = ClickHouse(chdb.connect(":memory:"))
    try:
        yield engine
    finally:
        if engine.busy:  # closing, here or in chdb's exit hook, would wait for the query
            atexit.unregister(vars(chdb).get("_on_process_exit", engine.connection.close))
        else:
            engine.connection.close()
