"""`--engine dbt` through the adapters for PostgreSQL and Spark."""

import subprocess
import sys

import pytest
import sqlalchemy

import bin2sql
from bin2sql import Bin2SqlError, Dbt
from bin2sql.engines.opening import open_engine
from tests.export.dbt.projects import Project
from tests.export.dbt.shop import FEATURES, ROWS, write_models
from tests.warehouses.test_dbt import output_for

PASSWORD = "correct horse battery"


def require_exact(engine, checked=()):
    """Fit an ephemeral model, and check a source. Gives the spec."""
    spec = bin2sql.fit("recent", "late", FEATURES, engine=engine)
    assert spec.features == bin2sql.fit(ROWS[300:], "late", FEATURES).features
    result = bin2sql.check(spec, data="raw.trips", engine=engine, features=checked, value="id")
    assert result.ok, result
    assert {own.rows for own in result.features.values()} == {len(ROWS)}
    with pytest.raises(Bin2SqlError, match=r"run `dbt build --select \+unbuilt`"):
        bin2sql.drift(spec, "unbuilt", engine=engine)
    return spec


@pytest.mark.parametrize(
    ("name", "schema", "checked"), [("postgres", "public", ()), ("spark", "default", "sent")]
)
def test_the_spec_is_that_of_a_direct_connection(name, schema, checked, request, tmp_path):
    site = request.getfixturevalue(name)
    project, table = Project(tmp_path, output_for(site)), site.load(ROWS)
    write_models(project, schema, table)
    project.run("run", "--select", "trips")
    with open_engine(Dbt(project_dir=tmp_path)) as engine:
        spec = require_exact(engine, checked)
    direct = bin2sql.fit(table, "late", FEATURES, engine=site.address, where="n >= 300")
    assert spec.features == direct.features


def test_spark_behind_thrift(spark, spark_thrift, tmp_path):
    url = sqlalchemy.make_url(spark_thrift)
    output = {"type": "spark", "method": "thrift", "host": url.host, "port": url.port}
    zone = {"spark.sql.session.timeZone": "America/New_York"}
    output |= {"poll_interval": 0, "server_side_parameters": zone, "schema": "behind_thrift"}
    project = Project(tmp_path, output)
    write_models(project, "default", spark.load(ROWS))
    project.run("run", "--select", "trips")
    with open_engine(Dbt(project_dir=tmp_path)) as engine:
        require_exact(engine, "sent")


@pytest.fixture(scope="module")
def analyst(postgres):
    """The output for a user with a password, who can read only in the profile's role."""
    postgres.load(ROWS, "guarded")
    postgres.execute("CREATE ROLE readers; GRANT SELECT ON guarded TO readers")
    postgres.execute(f"CREATE USER analyst NOINHERIT PASSWORD '{PASSWORD}' IN ROLE readers")
    return output_for(postgres) | {"user": "analyst", "password": PASSWORD, "role": "readers"}


def test_a_login_with_a_role_prints_and_stores_no_password(analyst, tmp_path, cli, monkeypatch):
    project = Project(tmp_path, analyst | {"password": "{{ env_var('WORD') }}"})
    write_models(project, "public", "guarded")
    monkeypatch.setenv("WORD", PASSWORD)
    monkeypatch.setenv("DBT_DEBUG", "true")
    options = ["--engine", "dbt", "--target", "late", "-f", "km"]
    # In a process of its own, as dbt sets up logging when it is imported.
    command = [sys.executable, "-m", "bin2sql", "fit", "raw.trips", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.count("""Reading "postgres"."public"."guarded", in dbt's target""") == 1
    assert PASSWORD not in done.stdout + done.stderr
    assert done.stdout.startswith("feature")

    quoting = "select cast('{{ env_var(\"WORD\") }}' as int) as late"
    assert cli("fit", quoting, *options, status=2).stderr.endswith('integer: "***"\n')
    monkeypatch.setenv("WORD", "a wrong one")
    said = cli("fit", "raw.trips", *options, status=2).output
    assert "password authentication failed" in said
    assert "a wrong one" not in said
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) == 7  # the project's six, and the spec
    assert not any(PASSWORD in path.read_text() for path in files)


def test_postgres_only_reads_even_with_autocommit(postgres, tmp_path):
    Project(tmp_path, output_for(postgres) | {"autocommit": True})
    postgres.execute("CREATE SEQUENCE dbt_tickets")
    opened = open_engine(Dbt(project_dir=tmp_path))
    with opened as engine, pytest.raises(Bin2SqlError, match="read-only transaction"):
        engine.query("SELECT nextval('dbt_tickets')")


def test_a_duckdb_file_is_not_created(tmp_path):
    Project(tmp_path)
    with pytest.raises(Bin2SqlError, match=r"no database yet.*Run `dbt build -t only`"):
        bin2sql.fit("trips", engine=Dbt("only", tmp_path))
    assert not (tmp_path / "warehouse.duckdb").exists()
