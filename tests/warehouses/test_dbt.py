"""The package and the generated files on other warehouses than DuckDB."""

import shutil

import pytest
import sqlalchemy
from pyarrow import csv

import bin2sql
from tests.export.dbt import named_suite, refit_suite, suite
from tests.export.dbt.projects import SCHEMA, Project, example_project
from tests.sql.specs import counted

NULLS = csv.ConvertOptions(strings_can_be_null=True)
AS_HIVE = "{% macro duckdb__dialect() %}{{ return(bin2sql.hive__dialect()) }}{% endmacro %}"


def spell_as_hive(project):
    project.write("macros/as_hive.sql", AS_HIVE)
    project.configure(
        dispatch=[{"macro_namespace": "bin2sql", "search_order": ["tested", "bin2sql"]}],
        quoting={"database": False, "schema": False, "identifier": False},
    )


def on_hive(sql):
    return sql.replace(f"warehouse.{SCHEMA}.", f"{SCHEMA}.")


def output_for(warehouse):
    if warehouse.dialect.name == "spark":  # dbt takes up the session that is running
        return {"type": "spark", "method": "session", "host": "127.0.0.1"}
    url = sqlalchemy.make_url(warehouse.address)
    login = {"host": url.host, "port": url.port, "user": url.username, "password": ""}
    return {"type": "postgres", "dbname": url.database, **login}


@pytest.fixture(scope="class", params=["postgres", "spark"])
def adapted(request):
    return request.getfixturevalue(request.param)


class TestThroughAdapters(suite.Agreement):
    @pytest.fixture(scope="class")
    @staticmethod
    def wide(adapted, tmp_path_factory):
        project = Project(tmp_path_factory.mktemp("wide"), output_for(adapted))
        return suite.wide_project(project, adapted)

    @pytest.fixture(scope="class")
    @staticmethod
    def failures(wide):
        return suite.build(wide)


def test_the_example_builds_with_several_dialects(adapted, tmp_path):
    project = example_project(tmp_path, {**output_for(adapted), "schema": "example"})
    spec, card = (bin2sql.load(tmp_path / name) for name in ("bins.yml", "lateness.yml"))
    for own in (spec, card):
        bin2sql.generate_dbt(own, ["duckdb", "postgres", "spark"], tmp_path)
    # dbt-spark takes far too long over a seed of this size, so the engine loads the flights.
    flights = csv.read_csv(seed := tmp_path / "seeds" / "flights.csv", convert_options=NULLS)
    shutil.rmtree(seed.parent)
    project.write("models/flights.sql", f"select * from {adapted.load(flights)}")
    project.run("build")
    counted = "SELECT tailnum_group, COUNT(*) AS n FROM example.flight_features GROUP BY 1"
    ids = spec.transform(flights.to_pandas())
    built = adapted.engine.query(counted).to_pydict()
    assert dict(zip(*built.values(), strict=True)) == ids.tailnum_group.value_counts().to_dict()


def test_two_named_specs(adapted, tmp_path):
    named_suite.require_agreement(Project(tmp_path, output_for(adapted)), adapted)


def test_no_order_of_refit_and_builds_stores_wrong_or_mixed_rows(adapted, tmp_path):
    refit_suite.require_no_stale_values(Project(tmp_path, output_for(adapted)), adapted)


@pytest.mark.parametrize("engine", ["sqlite", "mysql", "clickhouse", "trino"])
def test_the_model_of_bins_runs_on_engines_with_no_adapter_here(engine, request, tmp_path):
    """dbt puts its rows together from the features' macros, in each dialect's own form."""
    features = [f for f in suite.FEATURES if f.name in ("距离", "sides", "named", "a/b")]
    spec = bin2sql.Spec.of([*map(counted, features[:2]), *features[2:]])
    project = Project(tmp_path, vars={"bin2sql_dialect": engine})
    bin2sql.generate_dbt(spec, engine, tmp_path)
    [compiled] = project.run("compile", "--select", "bin2sql_bins")
    built = request.getfixturevalue(engine).engine.query(compiled.node.compiled_code)
    found = built.select(["feature", "sort_order", "group_id", "label", "value", "woe"])
    expected = []
    for name, feature in spec.features.items():
        woe = feature.outputs("woe")[0].by_id if feature.counted else {}
        for order, item in enumerate(feature.bins, 1):
            label = feature.written_labels.get(item.id, item.label)
            value = feature.written_values.get(item.id)
            expected.append((name, order, item.id, label, value, woe.get(item.id)))
    assert sorted(tuple(row.values()) for row in found.to_pylist()) == sorted(expected)


class TestOnHive(suite.Agreement):
    """dbt compiles Hive's spelling and Hive runs it, as there is no server for an adapter."""

    @pytest.fixture(scope="class")
    @staticmethod
    def wide(hive, tmp_path_factory):
        wide = suite.wide_project(Project(tmp_path_factory.mktemp("wide")), hive)
        spell_as_hive(wide.project)
        wide.project.configure(vars={**wide.project.settings["vars"], "bin2sql_dialect": "hive"})
        return wide

    @pytest.fixture(scope="class")
    @staticmethod
    def failures(wide, hive):
        hive.execute(f"CREATE DATABASE IF NOT EXISTS {SCHEMA}")
        found = {}
        for node in (item.node for item in wide.project.run("compile")):  # parents come first
            sql = on_hive(node.compiled_code)
            if node.resource_type == "test":
                found[node.name] = len(hive.engine.query(sql))
            else:
                hive.execute(f"CREATE TABLE {SCHEMA}.{node.name} STORED AS ORC AS\n{sql}")
        return found
