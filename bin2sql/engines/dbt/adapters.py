"""The warehouse behind a dbt profile.

The adapter logs in, and queries then go straight to its driver, because dbt's own results pass
through agate, which changes numbers and guesses the types of text.
"""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa

from bin2sql.engines.base import Engine, aside, explained
from bin2sql.engines.dbt.choice import Dbt
from bin2sql.engines.dbt.names import DbtNames
from bin2sql.engines.dbt.project import DbtProject, open_project
from bin2sql.engines.drivers import DriverEngine
from bin2sql.engines.duckdb import DuckDB
from bin2sql.engines.spark import Spark, SparkServer, quiet_errors
from bin2sql.engines.vendors import DRIVERS, Description
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.wording import flag

_ODBC_DATETIMEOFFSET = -155


@contextmanager
def open_dbt(choice: Dbt) -> Iterator[Engine]:
    """An engine whose data is a project's models, seeds and sources."""
    with open_project(choice) as project:
        adapter = project.adapter.type()
        if adapter not in _ENGINES:
            raise Bin2SqlError(
                f"bin2sql cannot read through dbt-{adapter}, only through the adapters for "
                f"{listing(sorted(_ENGINES))}. Give {flag('--engine')} the warehouse's URL."
            )
        with _duckdb_file(project), _logged_in(project) as handle:
            with project.entered(), explained("dbt", project.secrets):
                engine = _ENGINES[adapter](handle, project)
            engine.secrets = project.secrets
            engine.dbt = DbtNames(project, engine.dialect, engine.require_readable)
            yield engine


@contextmanager
def _logged_in(project: DbtProject) -> Iterator[Any]:
    """The adapter's own handle on the warehouse."""
    connections = project.adapter.connections
    with project.entered(), explained(f"dbt-{project.adapter.type()}", project.secrets):
        connection = project.adapter.acquire_connection("bin2sql")
        connections.clear_thread_connection()  # or dbt's next command would close it
        handle = connection.handle
    try:
        yield handle
    finally:
        with project.entered(), explained("dbt", project.secrets):
            connections.close(connection)


@contextmanager
def _duckdb_file(project: DbtProject) -> Iterator[None]:
    """Find the file where dbt would, and leave it unlocked afterwards."""
    path = getattr(project.adapter.config.credentials, "path", ":memory:")
    if project.adapter.type() != "duckdb" or path == ":memory:":
        yield
        return
    file = Path(path).expanduser()
    if not file.is_absolute() and file.is_file():  # dbt starts from where it is run
        project.working_folder = Path.cwd()
    is_remote = re.match(r"\w\w+:", path)
    if not is_remote and not (project.working_folder / file).is_file():  # dbt would create it
        raise Bin2SqlError(
            f"dbt's target {project.target!r} has no database yet, as there is no {path}. "
            f"Run {project.build_command()}."
        )
    # The adapter keeps its last database open, and takes another project's dev.duckdb for this one.
    release = project.adapter.connections.close_all_connections
    release()
    try:
        yield
    finally:
        release()


class _ProjectDuckDB(DuckDB):
    """dbt opens the database for writing, and its views may name files by relative paths."""

    def __init__(self, handle: Any, project: DbtProject) -> None:
        super().__init__(handle.cursor())
        self._project = project
        self.connection.execute("SET enable_progress_bar = false")

    def _run(self, sql: str) -> pa.Table:
        with self._project.entered():
            self.connection.execute("BEGIN TRANSACTION READ ONLY")
            try:
                return super()._run(sql)
            finally:
                self.connection.execute("ROLLBACK")


class _Psycopg2(DriverEngine):
    """A driver that ignores Ctrl-C until its query ends."""

    def _fetch(self, sql: str) -> tuple[Sequence[Description], Sequence[Any]]:
        fetch = super()._fetch
        return aside(lambda: fetch(sql), self.connection.cancel)


def _postgres(handle: Any, _project: DbtProject) -> Engine:
    handle.commit()  # the profile's role, which the rollback after a query would undo
    handle.autocommit = False  # so that a transaction can be read-only
    return _Psycopg2(handle, get_dialect("postgres"), DRIVERS["postgres"])


def _spark(handle: Any, project: DbtProject) -> Engine:
    if project.adapter.config.credentials.method != "session":
        return SparkServer(handle.handle)
    handle.cursor().execute("SELECT 1")  # which starts the session, with the profile's settings
    quiet_errors()
    return Spark(import_module("pyspark.sql").SparkSession.builder.getOrCreate())


def _bigquery(client: Any, project: DbtProject) -> Engine:
    """Each query gets the profile's settings, which dbt itself puts on each of its jobs."""
    profile = project.adapter.config.credentials
    seconds = profile.job_execution_timeout_seconds
    settings = {
        "maximum_bytes_billed": profile.maximum_bytes_billed,
        "reservation": getattr(profile, "reservation", None),  # which older adapters lack
        "priority": "BATCH" if profile.priority == "batch" else None,
        "job_timeout_ms": seconds * 1000 if seconds else None,
    }
    chosen = {name: value for name, value in settings.items() if value}
    job_config = import_module("google.cloud.bigquery").QueryJobConfig
    client.default_query_job_config = job_config(**chosen)
    dbapi = import_module("google.cloud.bigquery.dbapi")
    connection = dbapi.connect(client, prefer_bqstorage_client=False)  # which needs other rights
    return DriverEngine(connection, get_dialect("bigquery"), DRIVERS["bigquery"])


def _redshift(handle: Any, _project: DbtProject) -> Engine:
    handle.commit()  # the profile's role and query group, which a rollback would undo
    return DriverEngine(handle, get_dialect("redshift"), DRIVERS["redshift"])


def _sql_server(handle: Any, project: DbtProject) -> Engine:
    """pyodbc needs a converter for DATETIMEOFFSET, which the adapter adds only in its own queries.

    See https://github.com/mkleehammer/pyodbc/wiki/Using-an-Output-Converter-function
    """
    if getattr(project.adapter.config.credentials, "backend", "pyodbc") == "pyodbc":
        handle.add_output_converter(_ODBC_DATETIMEOFFSET, _datetime_with_offset)
    return DriverEngine(handle, get_dialect("tsql"), DRIVERS["tsql"])


def _datetime_with_offset(packed: bytes | None) -> datetime | None:
    """The time in ODBC's SQL_SS_TIMESTAMPOFFSET_STRUCT, to the microsecond."""
    if packed is None:
        return None
    year, month, day, hour, minute, second, nanoseconds, *offset = struct.unpack("<6hI2h", packed)
    zone = timezone(timedelta(hours=offset[0], minutes=offset[1]))
    return datetime(year, month, day, hour, minute, second, nanoseconds // 1000, zone)


Opener = Callable[[Any, DbtProject], Engine]


def _driver(dialect: str, inside: str | None = None) -> Opener:
    """For a handle that is a DB-API connection, or that has one `inside`."""

    def engine(handle: Any, _project: DbtProject) -> Engine:
        connection = getattr(handle, inside) if inside else handle
        return DriverEngine(connection, get_dialect(dialect), DRIVERS[dialect])

    return engine


# By the adapter's type. Each is as that adapter's connections.py makes its handle.
_ENGINES: dict[str, Opener] = {
    "duckdb": _ProjectDuckDB,
    "postgres": _postgres,
    "spark": _spark,
    "trino": _driver("trino", inside="handle"),
    "bigquery": _bigquery,
    "databricks": _driver("databricks", inside="_conn"),
    "redshift": _redshift,
    "snowflake": _driver("snowflake"),
    "sqlserver": _sql_server,
}
