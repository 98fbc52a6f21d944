"""A scorecard's macros on DuckDB, and what they refuse."""

from dataclasses import replace

import duckdb
import pytest

import bin2sql
from bin2sql.engines.duckdb import DuckDB
from tests.export.dbt.named_suite import RISK, require_agreement
from tests.export.dbt.projects import Project, duckdb_output
from tests.warehouses.warehouses import DuckDBWarehouse


def test_models_give_the_exact_totals_and_the_tests_find_an_edit(tmp_path):
    project = Project(tmp_path)
    with duckdb.connect(duckdb_output(tmp_path)["path"]) as connection:
        require_agreement(project, DuckDBWarehouse(DuckDB(connection), tmp_path))
        for macros in tmp_path.glob("macros/bin2sql/risk/risk_score*.sql"):
            macros.write_text(macros.read_text("utf-8").replace("É01", "É02"), "utf-8")
        tests = project.attempt("test", "--select", "risk_score_parity", "risk_scored_parity")
    assert [item.status for item in tests.result] == ["fail", "fail"]


def test_refusals(tmp_path):
    spec = replace(RISK, name=None, scorecard=replace(RISK.scorecard, bands=None))
    project = Project(tmp_path)
    bin2sql.generate_dbt(spec, "duckdb", tmp_path)
    refused = {
        "bin2sql_score('band')": "bin2sql_score: the scorecard has no `bands`",
        "bin2sql_scored('t', 'woe')": "bin2sql_scored: unknown value woe",
        "bin_owes(value='points')": "bin_owes: the feature is not in the scorecard",
    }
    for call, error in project.errors(refused).items():
        assert refused[call] in error


def test_a_stale_card_writes_nothing(tmp_path):
    with pytest.raises(bin2sql.Bin2SqlError, match="the scorecard is stale"):
        bin2sql.generate_dbt(RISK.split("young", 50), "duckdb", tmp_path)
    assert list(tmp_path.iterdir()) == []
