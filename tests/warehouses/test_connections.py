"""Reaching servers: passwords, read-only access, and sessions that the caller owns."""

import subprocess
import sys

import pyarrow as pa
import pytest
import sqlalchemy

from bin2sql import Bin2SqlError, Feature, check
from tests.engines.test_opening import interrupted
from tests.sql.specs import spec_of
from tests.warehouses import servers

SPEC = spec_of(Feature("x", "number", cuts=[0.7]))


def as_user(site, user, password):
    url = sqlalchemy.make_url(site.address).set(username=user, password=password)
    return url.set(drivername=url.get_backend_name()).render_as_string(hide_password=False)


@pytest.mark.parametrize("engine", ["postgres", "mysql"])
def test_a_wrong_password_is_one_line_that_does_not_show_it(engine, request, cli):
    SPEC.save("bins.yml")
    url = as_user(request.getfixturevalue(engine), "stranger", "s3cr@t/word")
    output = cli("check", "--engine", url, status=2).output
    assert "stranger" in output
    assert "s3cr" not in output
    assert output.count("\n") == 1


def test_a_user_who_may_only_read_can_check_a_table(postgres):
    name = postgres.load(pa.table({"x": [0.5, 0.9]}))
    postgres.execute(f"CREATE USER reader PASSWORD 'pw'; GRANT SELECT ON {name} TO reader")
    postgres.execute("REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC")
    result = check(SPEC, data=name, engine=as_user(postgres, "reader", "pw"))
    assert (result.ok, result.features["x"].rows) == (True, 2)


def test_a_query_cannot_write(postgres):
    postgres.execute("CREATE SEQUENCE tickets")
    postgres.execute("CREATE VIEW ticketed AS SELECT nextval('tickets') AS x")
    with pytest.raises(Bin2SqlError, match="read-only"):
        check(SPEC, data="ticketed", engine=postgres.address)


def test_the_callers_sqlalchemy_engine_is_left_as_it_was(postgres):
    pool = sqlalchemy.create_engine(postgres.address, pool_size=1)
    assert check(SPEC, engine=pool)
    assert pool.pool.checkedout() == 0
    with pool.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE still_writable (x int)")
    pool.dispose()


def test_a_spark_dataframe_is_checked_in_its_own_session(spark):
    session = spark.engine.session
    settings = session.conf.getAll
    result = check(SPEC, data=session.range(5).selectExpr("id / 4 AS x"))
    assert (result.ok, result.engine, result.features["x"].rows) == (True, "Apache Spark", 5)
    assert session.conf.getAll == settings
    assert not any(table.isTemporary for table in session.catalog.listTables())


def test_spark_connect(spark, tmp_path):
    # In a process of its own, as pyspark allows no remote session beside a local one.
    SPEC.save(tmp_path / "bins.yml")

    def run(url):
        options = ["--engine", url, "--data", "SELECT id / 4 AS x FROM range(5)"]
        client = [sys.executable, "-m", "bin2sql", "check", *options]
        return subprocess.run(client, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    refused = run(f"sc://127.0.0.1:{servers.free_port()}")
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)

    with servers.spark_connect(spark.engine.session) as url:
        done = run(url)
    assert done.returncode == 0, done.stderr
    assert "0 mismatches" in done.stdout
    assert "5 rows" in done.stdout


def test_ctrl_c_stops_a_query(postgres):
    assert interrupted(postgres.address, "SELECT pg_sleep(60)")
    assert interrupted("clickhouse", "SELECT sum(cityHash64(number)) FROM numbers(100000000000)")
