"""The package, the generated files and the example on dbt-core 1.12 and dbt v2."""

from functools import partial

import pandas as pd
import pytest

import bin2sql
from tests.export.dbt import drift_suite, named_suite, refit_suite, suite
from tests.export.dbt.projects import SCHEMA, example_project
from tests.warehouses.dbt_versions import VERSIONS, VersionedProject


@pytest.fixture(scope="class", params=VERSIONS)
def version(request):
    return request.param


class TestAgreement(suite.Agreement):
    @pytest.fixture(scope="class")
    @staticmethod
    def wide(version, tmp_path_factory):
        project = VersionedProject(tmp_path_factory.mktemp("wide"), version)
        return suite.wide_project(project, project.warehouse)

    @pytest.fixture(scope="class")
    @staticmethod
    def failures(wide):
        return suite.build(wide)


@pytest.mark.parametrize("installed", [False, True], ids=["in the project", "in a package"])
def test_two_named_specs(version, installed, tmp_path):
    project = VersionedProject(tmp_path, version)
    named_suite.require_agreement(project, project.warehouse, installed)


def test_no_order_of_refit_and_builds_stores_wrong_or_mixed_rows(version, tmp_path):
    project = VersionedProject(tmp_path, version)
    refit_suite.require_no_stale_values(project, project.warehouse)


def test_the_drift_test_can_stop_a_model_on_v2(tmp_path):
    drift_suite.check_standing_before_a_model(VersionedProject(tmp_path, "v2"))


def test_the_example(version, tmp_path):
    project = example_project(tmp_path, make=partial(VersionedProject, version=version))
    project.run("build")
    flights = pd.read_csv(tmp_path / "seeds" / "flights.csv")
    scores = bin2sql.load(tmp_path / "lateness.yml").transform(flights, "score").lateness_score
    built = project.warehouse.engine.query(f"SELECT lateness_score FROM {SCHEMA}.scored_flights")
    assert sorted(built[0].to_pylist()) == sorted(scores)
