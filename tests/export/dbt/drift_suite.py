"""The drift model and its test against `bin2sql.drift`, for any version of dbt."""

import json

import bin2sql
from tests.export.dbt.projects import SCHEMA
from tests.sql.drifting import assert_as_in_python, new_rows, outcome_rows, spec, weighted_spec

# The rows, the column of periods, and the verdict: an outage, noise in 30 rows, and no rows.
CASES = [("n >= 0", "batch", False), ("batch = 'small'", None, True), ("n < 0", "batch", False)]


def prepare(project):
    """The project must find `new_rows()` in the table `new_loans`."""
    project.write("models/watched.sql", "select * from new_loans")
    project.configure(vars={"bin2sql_drift_model": None})
    bin2sql.generate_dbt(spec(), "duckdb", project.folder)


def check_figures_and_verdict(project, query, where, by, ok):
    """`query` runs SQL on the project's warehouse, and gives an Arrow table."""
    chosen = {"model": "watched", "where": where, "by": by}
    project.configure(vars={f"bin2sql_drift_{key}": own for key, own in chosen.items() if own})
    outcome = project.attempt("build", "--select", "+bin2sql_drift", "--exclude", "*parity*")
    statuses = {item.node.name: item.status for item in outcome.result}
    assert statuses.get("bin2sql_drift_is_small") == ("pass" if ok else "fail"), outcome.exception

    expected = bin2sql.drift(spec(), new_rows(), by=by, where=where)
    assert expected.ok == ok
    assert_as_in_python(query(f"select * from {SCHEMA}.bin2sql_drift").to_pylist(), expected)


def check_outcomes(project, query):
    """The project must find `outcome_rows()` in the table `new_loans`."""
    project.write("models/watched.sql", "select * from new_loans")
    chosen = {"model": "watched", "by": "batch", "count": "k", "weight": "w", "target": "bad"}
    project.configure(vars={f"bin2sql_drift_{key}": value for key, value in chosen.items()})
    bin2sql.generate_dbt(weighted_spec(), "duckdb", project.folder)
    outcome = project.attempt("build", "--select", "+bin2sql_drift", "--exclude", "*parity*")
    failures = {item.node.name: item.failures for item in outcome.result}

    expected = bin2sql.drift(weighted_spec(), outcome_rows(), by="batch", count="k")
    assert_as_in_python(query(f"select * from {SCHEMA}.bin2sql_drift").to_pylist(), expected)
    assert [result.feature for result in expected.shifted] == ["noise"]
    assert {result.state for result in expected.failed} == {"reversed", "weakened", "miscalibrated"}
    assert failures["bin2sql_drift_is_small"] == len(expected.failed)


def check_standing_before_a_model(project):
    """Of three months the first has shifted. So has the NULL month, which counts as oldest."""
    fitted = bin2sql.fit({"x": [0, 1] * 500}, features={"x": {"method": "manual", "cuts": [1]}})
    project.write(
        "models/watched.sql",
        "select nullif(i % 4, 0) as month, case when i % 4 > 1 then i // 4 % 2 else 0 end as x"
        " from range(2000) as numbers(i)",
    )
    project.write("models/scored.sql", "-- depends_on: {{ ref('bin2sql_drift') }}\nselect 1 as n")
    project.configure(vars={"bin2sql_drift_model": "watched", "bin2sql_drift_by": "month"})
    bin2sql.generate_dbt(fitted, "duckdb", project.folder)

    def verdict(**settings):
        named = json.dumps({f"bin2sql_drift_{key}": value for key, value in settings.items()})
        outcome = project.attempt("build", "--select", "+scored", "--vars", named, strict=False)
        results = {item.node.name: item for item in outcome.result}
        test = results["bin2sql_drift_is_small"]
        return test.status, test.failures, results["scored"].status

    assert verdict(periods=3) == ("fail", 1, "skipped")
    assert verdict(periods=2) == ("pass", 0, "success")
    assert verdict(severity="warn") == ("warn", 2, "success")
