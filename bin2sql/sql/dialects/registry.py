"""Every dialect, by name."""

from bin2sql.errors import unknown
from bin2sql.spec.binning import Binning
from bin2sql.sql.dialects.bigquery import BIGQUERY
from bin2sql.sql.dialects.clickhouse import CLICKHOUSE
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.dialects.hive import DATABRICKS, HIVE, SPARK
from bin2sql.sql.dialects.mysql import MYSQL
from bin2sql.sql.dialects.postgres import POSTGRES, REDSHIFT
from bin2sql.sql.dialects.snowflake import SNOWFLAKE
from bin2sql.sql.dialects.sqlite import SQLITE
from bin2sql.sql.dialects.starrocks import DORIS, STARROCKS
from bin2sql.sql.dialects.trino import ATHENA, TRINO
from bin2sql.sql.dialects.tsql import TSQL

# In the order that `bin2sql dialects` lists them.
_ALL = (
    HIVE,
    SPARK,
    DUCKDB,
    POSTGRES,
    MYSQL,
    TRINO,
    CLICKHOUSE,
    SQLITE,
    BIGQUERY,
    SNOWFLAKE,
    REDSHIFT,
    DATABRICKS,
    ATHENA,
    TSQL,
    STARROCKS,
    DORIS,
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}
# What SQLAlchemy and dbt call them.
_ALIASES = {
    "postgresql": "postgres",
    "mssql": "tsql",
    "sqlserver": "tsql",
    "awsathena": "athena",
    "clickhousedb": "clickhouse",
}


def get_dialect(name: str) -> Dialect:
    """The dialect of this name, in any letter case."""
    key = str(name).lower()
    key = _ALIASES.get(key, key)
    if key not in DIALECTS:
        raise unknown("dialect", name, DIALECTS)
    return DIALECTS[key]


def recorded_dialect(spec: Binning) -> str | None:
    """The dialect that a spec is used in: that of its first output, or else of its engine."""
    names: list[str | None] = [name for output in spec.outputs for name in output.dialect]
    if spec.data:
        names += [spec.data.dialect, spec.data.engine]
    return next((name for name in names if name in DIALECTS), None)
