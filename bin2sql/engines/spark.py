"""Spark: a local session, Spark Connect, a server, or the caller's session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.disk import scratch_folder
from bin2sql.engines.base import Engine, explained, require
from bin2sql.engines.drivers import DriverEngine
from bin2sql.engines.storage import type_held_by
from bin2sql.engines.type_names import named_type
from bin2sql.engines.vendors import Driver
from bin2sql.masking import secrets_in
from bin2sql.sql.dialects.hive import SPARK

_TIMESTAMPS: dict[int | str, pa.DataType] = {
    "timestamp": ARROW_TYPES["timestamptz"],
    "timestamp_ntz": ARROW_TYPES["timestamp"],
}


class Spark(Engine):
    dialect = SPARK

    def __init__(self, session: Any, secrets: Sequence[str] = ()) -> None:
        self.session = session
        self.secrets = secrets

    def _run(self, sql: str) -> pa.Table:
        return self.session.sql(sql).toArrow()

    def _storage(self, source: str) -> Iterator[tuple[str, pa.DataType]]:
        for name, kind in self.session.sql(self._first(source, 0)).dtypes:
            yield name, _TIMESTAMPS.get(kind) or named_type(kind, self.dialect.name)


class SparkServer(DriverEngine):
    """Spark behind Thrift or ODBC, which give both kinds of time as one, with no zone."""

    def __init__(self, connection: Any) -> None:
        driver = Driver(codes=_TIMESTAMPS, describe="DESCRIBE QUERY {}".format)
        super().__init__(connection, SPARK, driver)

    def readable(self, column: str, storage: pa.DataType) -> str:
        value = super().readable(column, storage)
        is_instant = type_held_by(storage) == "timestamptz"
        return f"CAST({value} AS DECIMAL(20, 6))" if is_instant else value  # in seconds


@contextmanager
def open_spark(url: str | None = None) -> Iterator[Spark]:
    """A session on Spark Connect, the session that is already running, or a new local one."""
    sessions = require("pyspark.sql", "bin2sql[spark]").SparkSession
    if not url and (running := sessions.getActiveSession()):
        yield Spark(running)
        return
    secrets = secrets_in(url or "")
    quiet_errors()
    with scratch_folder() as scratch:
        with explained(SPARK.title, secrets):
            session = _remote(sessions, url) if url else _local(sessions, str(scratch))
        try:
            yield Spark(session, secrets)
        finally:
            session.stop()


def quiet_errors() -> None:
    """Keep pyspark from repeating each error as JSON, with a stack trace."""
    logger = require("pyspark.logger", "pyspark>=4").PySparkLogger
    logger.getLogger("SQLQueryContextLogger").disabled = True


def _remote(sessions: Any, url: str) -> Any:
    require("grpc_status", "pyspark[connect]")
    from pyspark.sql.connect.client import SparkConnectClient

    # By default the client retries a server that is not there for ten minutes.
    trial = SparkConnectClient(url, retry_policy={"max_retries": 2}, use_reattachable_execute=False)
    try:
        trial.get_configs("spark.sql.session.timeZone")
    finally:
        trial.close()
    return sessions.builder.remote(url).create()


def _local(sessions: Any, scratch: str) -> Any:
    settings = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": scratch,
        "spark.sql.shuffle.partitions": "8",
    }
    return sessions.builder.config(map=settings).getOrCreate()
