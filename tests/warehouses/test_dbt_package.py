"""The dbt package on other warehouses than DuckDB, and on other versions of dbt."""

import re

import pytest

from tests.export.dbt import package_suite
from tests.export.dbt.package_calls import ACCEPTED, REFUSED
from tests.export.dbt.projects import SCHEMA, Project
from tests.warehouses.dbt_versions import VERSIONS, VersionedProject
from tests.warehouses.test_dbt import on_hive, output_for, spell_as_hive


class TestThroughAdapters(package_suite.EdgesThroughDbt):
    @pytest.fixture(scope="class", params=["postgres", "spark"])
    @staticmethod
    def shop(request, tmp_path_factory):
        warehouse = request.getfixturevalue(request.param)
        project = Project(tmp_path_factory.mktemp("shop"), output_for(warehouse))
        return package_suite.shop_project(project, warehouse)


class TestOnOtherVersions(package_suite.EdgesThroughDbt):
    @pytest.fixture(scope="class", params=VERSIONS)
    @staticmethod
    def shop(request, tmp_path_factory):
        project = VersionedProject(tmp_path_factory.mktemp("shop"), request.param)
        return package_suite.shop_project(project, project.warehouse)


class TestOnHive(package_suite.Edges):
    """dbt compiles Hive's spelling and Hive runs it, as there is no server for an adapter."""

    @pytest.fixture(scope="class")
    @staticmethod
    def shop(hive, tmp_path_factory):
        shop = package_suite.shop_project(Project(tmp_path_factory.mktemp("shop")), hive)
        spell_as_hive(shop.project)
        return shop

    @pytest.fixture(scope="class")
    @staticmethod
    def failures(shop, hive):
        hive.execute(f"CREATE DATABASE IF NOT EXISTS {SCHEMA}")
        found = {}
        for node in (item.node for item in shop.project.run("compile")):  # parents come first
            sql = on_hive(node.compiled_code)
            if node.resource_type == "test":
                found[node.name] = len(hive.engine.query(sql))
            elif node.name not in package_suite.UNSUITED:
                hive.execute(f"CREATE TABLE {SCHEMA}.{node.name} STORED AS ORC AS\n{sql}")
        return found

    @pytest.mark.parametrize("model", package_suite.UNSUITED)
    def test_edges_that_do_not_suit_the_call_stop_the_query(self, shop, hive, failures, model):
        sql = next(shop.project.folder.glob(f"target/compiled/**/{model}.sql")).read_text()
        with pytest.raises(Exception, match=r"ASSERT_TRUE|Execution Error"):
            hive.engine.query(on_hive(sql))


@pytest.mark.parametrize("spelling", ["duckdb", "hive"])
def test_v2_compiles_the_same_sql(tmp_path, spelling):
    # Hive has no type for an instant.
    calls = [
        call for call in ACCEPTED if spelling != "hive" or not re.search("09:30Z|timestamptz", call)
    ]
    jinja = "\n".join(f"{{{{ bin2sql.{call} }}}}" for call in calls)
    lines = []
    for project in (Project(tmp_path / "v1"), VersionedProject(tmp_path / "v2", "v2")):
        project.add_package()
        if spelling == "hive":
            spell_as_hive(project)
        lines.append(project.inline(jinja, None).strip().splitlines())
    assert lines[0] == lines[1]
    assert "'[1e+16, 1.25e+17)'" in "".join(lines[0])


def test_v2_refuses_the_same_arguments(tmp_path):
    project = VersionedProject(tmp_path, "v2")
    project.add_package()
    for call, message in REFUSED.items():
        assert f"bin2sql.{message}" in project.inline(f"{{{{ bin2sql.{call} }}}}")
