"""A fixture for each engine, started on first use, and `warehouse`, which is each in turn."""

import sqlite3
from contextlib import closing

import pytest

from bin2sql.engines.opening import open_engine
from tests.warehouses import jvm, servers, warehouses
from tests.warehouses.hive_pipe import running_hive

ENGINES = ["duckdb", "sqlite", "postgres", "mysql", "clickhouse", "trino", "spark", "hive"]
SPARK_SETTINGS = {
    "spark.hadoop.fs.file.impl": "QuickFileSystem",
    # Spark would write out each plan in full, several times over, for a page that is not served.
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": 1000,
}


@pytest.fixture(params=ENGINES)
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def duckdb(tmp_path_factory):
    with open_engine("duckdb") as engine:
        yield warehouses.DuckDBWarehouse(engine, tmp_path_factory.mktemp("duckdb"))


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("sqlite") / "tests.sqlite"
    with closing(sqlite3.connect(path)) as connection, open_engine(connection) as engine:
        connection.execute("PRAGMA synchronous = OFF")
        yield warehouses.SQLiteWarehouse(engine, path.parent, str(path))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with servers.postgres() as url, open_engine(url) as engine:
        yield warehouses.PostgresWarehouse(engine, tmp_path_factory.mktemp("postgres"), url)


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mysql")
    with servers.mysql(folder) as url, open_engine(url) as engine:
        yield warehouses.MySQLWarehouse(engine, folder, url)


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trino")
    with servers.trino(folder) as url, open_engine(url) as engine:
        yield warehouses.TrinoWarehouse(engine, folder, url)


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory):
    with open_engine("clickhouse") as engine:
        yield warehouses.ClickHouseWarehouse(engine, tmp_path_factory.mktemp("clickhouse"))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    folder, classes = tmp_path_factory.mktemp("spark"), tmp_path_factory.mktemp("classes")
    jvm.compile_into(classes, jvm.pyspark_jars(), "hadoop")
    settings = {
        **SPARK_SETTINGS,
        "java.io.tmpdir": folder,
        "derby.stream.error.file": folder / "derby.log",
    }
    options = [*jvm.OPTIONS, *(f"-D{key}={value}" for key, value in settings.items())]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_DRIVER_MEMORY", "3g")  # one session runs every test
        patch.setenv("SPARK_DIST_CLASSPATH", str(classes))
        patch.setenv("SPARK_SUBMIT_OPTS", " ".join(options))
        with open_engine("spark") as engine:
            engine.session.conf.set("spark.sql.shuffle.partitions", 2)
            yield warehouses.SparkWarehouse(engine, folder, engine.session)


@pytest.fixture(scope="session")
def spark_thrift(spark):
    """The URL of the same Spark, with the same tables, behind HiveServer2's protocol."""
    with servers.spark_thrift(spark.engine.session) as url:
        yield url


@pytest.fixture(scope="session")
def hive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hive")
    with running_hive(folder, "America/New_York", vectorized=False) as engine:
        yield warehouses.HiveWarehouse(engine, folder)


@pytest.fixture(scope="session")
def hive_vectorized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hive")
    with running_hive(folder, "UTC", vectorized=True) as engine:
        yield warehouses.HiveWarehouse(engine, folder)
