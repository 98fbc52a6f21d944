import duckdb
import pyarrow as pa

import bin2sql
from tests.export.dbt import drift_suite
from tests.export.dbt.projects import Project, duckdb_output
from tests.sql.drifting import new_rows, outcome_rows, spec


def test_the_model_and_its_test_agree_with_python(tmp_path):
    project, path = Project(tmp_path), duckdb_output(tmp_path)["path"]
    with duckdb.connect(path) as connection:
        connection.from_arrow(new_rows()).create("new_loans")

    def query(sql):
        with duckdb.connect(path) as connection:
            return pa.table(connection.sql(sql))

    drift_suite.prepare(project)
    drift_suite.check_figures_and_verdict(project, query, *drift_suite.CASES[0])


def test_the_test_fails_on_outcomes_but_not_for_a_feature_with_no_points(tmp_path):
    project, path = Project(tmp_path), duckdb_output(tmp_path)["path"]
    with duckdb.connect(path) as connection:
        connection.from_arrow(outcome_rows()).create("new_loans")

    def query(sql):
        with duckdb.connect(path) as connection:
            return pa.table(connection.sql(sql))

    drift_suite.check_outcomes(project, query)


def test_the_test_takes_a_severity_and_the_last_periods_and_can_stop_a_model(tmp_path):
    drift_suite.check_standing_before_a_model(Project(tmp_path))


def test_the_query_is_written_once_the_project_names_the_var_and_then_stays(tmp_path):
    project, model = Project(tmp_path), tmp_path / "models" / "bin2sql" / "bin2sql_drift.sql"
    bin2sql.generate_dbt(spec(), "duckdb", tmp_path)
    project.configure(vars={"bin2sql_drift_model": "watched"})
    [result] = project.attempt("run", "--select", "bin2sql_drift").result
    assert "generate again" in result.message
    bin2sql.generate_dbt(spec(), "duckdb", tmp_path)
    assert "chance_psi" in model.read_text()
    project.configure(vars={})
    assert bin2sql.generate_dbt(spec(), "duckdb", tmp_path, check=True) == []
