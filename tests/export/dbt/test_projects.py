"""Whole projects, as their owners would run them."""

import shutil
import subprocess
from dataclasses import replace
from functools import partial

import duckdb
import pyarrow as pa
import pytest

import bin2sql
from bin2sql.engines.duckdb import DuckDB
from tests.export.dbt import refit_suite
from tests.export.dbt.projects import ROOT, SCHEMA, Project, duckdb_output, example_project
from tests.sql import computed
from tests.warehouses.warehouses import DuckDBWarehouse


def rows(project, sql):
    with duckdb.connect(duckdb_output(project.folder)["path"]) as connection:
        return connection.execute(sql).fetchall()


def test_the_example_compiles_on_an_empty_database_and_builds(tmp_path):
    project = example_project(tmp_path)
    project.run("compile")
    project.run("build")
    assert rows(project, f"select count(*) from {SCHEMA}.flight_features") == [(24_000,)]
    spec, flights = bin2sql.load(tmp_path / "bins.yml"), tmp_path / "seeds" / "flights.csv"
    expected = bin2sql.drift(spec, flights, where="month = 12")
    built = dict(rows(project, f"select feature, psi from {SCHEMA}.bin2sql_drift"))
    assert built == pytest.approx({item.feature: item.psi for item in expected.results}, abs=1e-9)

    # New labels leave the scores' version alone, and new points do not.
    card, count = (
        bin2sql.load(tmp_path / "lateness.yml"),
        f"select count(*) from {SCHEMA}.scored_flights",
    )
    rows(project, f"delete from {SCHEMA}.scored_flights where flight_month = 12")
    earlier = rows(project, count)
    bin2sql.generate_dbt(
        replace(card, scorecard=replace(card.scorecard, base=1)), "duckdb", tmp_path
    )
    stopped = project.attempt("build", "--select=scored_flights").result[0]
    assert "scored_flights holds rows of another version" in stopped.message
    assert rows(project, count) == earlier
    bin2sql.generate_dbt(card.set_labels("origin", ["a", "b", "c"]), "duckdb", tmp_path)
    project.run("build", "--select=scored_flights")
    assert rows(project, count) == [(24_000,)] != earlier


def test_a_refit_selects_only_what_uses_it_and_tests_notice_changes(tmp_path):
    data = {"a": [1.5, 2.5, 3.5, 4.5], "b": [1.5, 2.5, 3.5, 4.5], "c": list("xxyz")}
    spec = bin2sql.fit(data, features={"a": "quantile", "b": "quantile", "c": "frequency"})
    project = Project(tmp_path)
    project.write("models/moved.sql", "select 9.0 as a, 9.0 as b, 'new' as c")
    for name in data:
        project.write(
            f"models/uses_{name}.sql", f"select {{{{ bin_{name}() }}}} from {{{{ ref('moved') }}}}"
        )
    project.configure(vars={"bin2sql_drift_model": None})
    generate = partial(bin2sql.generate_dbt, dialect="duckdb", project=tmp_path, join_tables=True)
    generate(spec)
    project.run("build", "--empty")
    shutil.copytree(tmp_path / "target", tmp_path / "before")

    refitted = bin2sql.fit(data, features={"a": {"method": "quantile", "bins": 2}}, into=spec)
    generate(refitted)
    selected = project.run("ls", "--select=state:modified", "--state=before", "--output=name")
    assert sorted(selected) == ["bin2sql_bins", "bin2sql_parity_a", "uses_a"]

    for name, old, new in [
        ("macros/bin2sql/bin_b.sql", " < ", " <= "),
        ("models/bin2sql/dim_c_group.sql", "'z'", "'Z'"),
    ]:
        project.write(name, (tmp_path / name).read_text().replace(old, new))
    project.configure(vars={"bin2sql_drift_model": "moved"})
    failed = {item.node.name for item in project.attempt("build").result if item.status == "fail"}
    assert failed == {"bin2sql_parity_b", "bin2sql_parity_c", "bin2sql_drift_is_small"}

    generate(refitted.split("a", 9), force=True)
    assert "recount" in project.attempt("run", "--select=bin2sql_drift").result[0].message


def test_no_order_of_refit_and_builds_stores_wrong_or_mixed_rows(tmp_path):
    with duckdb.connect(duckdb_output(tmp_path)["path"]) as connection:
        warehouse = DuckDBWarehouse(DuckDB(connection), tmp_path)
        refit_suite.require_no_stale_values(Project(tmp_path), warehouse)


def test_renamed_columns_expressions_and_crosses(tmp_path):
    project, given, values = Project(tmp_path), computed.rows(), ["id", "label", "woe"]
    with duckdb.connect(duckdb_output(tmp_path)["path"]) as connection:
        connection.from_arrow(given).create("loans")
    project.write("models/source_rows.sql", "select * from loans")
    project.write("models/binned.sql", f"select n, {{{{ bin2sql_columns({values}) }}}} from loans")
    project.configure(vars={"bin2sql_drift_model": "source_rows", "bin2sql_max_psi": 100})
    bin2sql.generate_dbt(computed.SPEC, "duckdb", tmp_path)
    built = {item.node.name for item in project.run("build")}
    assert {"bin2sql_parity_burden", "bin2sql_parity_three", "bin2sql_drift"} < built
    with duckdb.connect(duckdb_output(tmp_path)["path"]) as connection:
        answers = pa.table(connection.sql(f"select * from {SCHEMA}.binned order by n"))
    assert computed.wrong_rows(computed.SPEC, values, given, answers) == []
    assert "takes no `column`" in project.inline("{{ bin_grid('age') }}", None)

    macro = tmp_path / "macros" / "bin2sql" / "bin_burden.sql"
    macro.write_text(macro.read_text().replace('"debt"', '("debt" + 1)'))
    failed = [item.node.name for item in project.attempt("test").result if item.status == "fail"]
    assert failed == ["bin2sql_parity_burden"]


def test_a_git_install_brings_macros_alone_and_edges_stay_until_refreshed(tmp_path):
    def git(*arguments, cwd=tmp_path / "repository"):
        return subprocess.run(["git", *arguments], cwd=cwd, check=True, capture_output=True).stdout

    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.decode().split("\0"):
        if (ROOT / name).is_file():
            (copy := tmp_path / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)
    git("init", "--initial-branch=copy")
    git("add", ".")
    git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Copy")
    package = {"git": (tmp_path / "repository").as_uri(), "revision": "copy"}

    project = Project(tmp_path / "new")
    project.write("packages.yml", {"packages": [package]})
    project.write(
        "models/edges.sql",
        "{{ config(materialized='incremental') }}"
        "{{ bin2sql.equal_width_edges('range(' ~ env_var('ROWS') ~ ')', 'range', 2) }}",
    )
    project.run("deps")

    def middle(size, *flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ROWS", str(size))
            assert [item.node.name for item in project.run("build", *flags)] == ["edges"]
        return rows(project, f"select low from {SCHEMA}.edges where low is not null")

    assert [middle(0), middle(11), middle(101)] == [[], [(5,)], [(5,)]]
    assert middle(101, "--full-refresh") == [(50,)]
