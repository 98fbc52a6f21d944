"""Expressions as each dialect's SQL, simulated on DuckDB."""

import time

import duckdb
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.sql.dialects.registry import DIALECTS, get_dialect
from bin2sql.sql.expressions.translation import expression_sql
from bin2sql.sql.simulate import parse, to_duckdb
from tests.expressions import EVERY_FUNCTION, TYPES, random_expressions, random_rows
from tests.sql.expression_runs import (
    binned_probes,
    mismatches,
    rows_for,
    translatable,
    wrong_bins,
)


def sql(text, dialect, column=str):
    return expression_sql(parse_expression(text, TYPES), get_dialect(dialect), column)


def simulation(dialect, rows):
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'America/New_York'")
    connection.register("probes", rows)

    def answers(columns):
        items = [to_duckdb(parse(column, dialect), dialect) for column in columns]
        named = ", ".join(f"{item} AS v{place}" for place, item in enumerate(items))
        return connection.sql(f"SELECT n, {named} FROM probes").to_arrow_table()

    return answers


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.quick_cases("duckdb", "hive", "snowflake")
def test_simulated_values(dialect):
    # DuckDB makes NaN of inf - inf, where an engine with no NaN makes NULL.
    rows = (
        rows_for(dialect, "float")
        if "nan" in dialect.numbers.non_finite
        else random_rows("decimal")
    )
    texts = [
        *EVERY_FUNCTION,
        *(item.text for item in random_expressions(dialect.name, 20, depth=2)),
    ]
    assert mismatches(translatable(texts, dialect), dialect, rows, simulation(dialect, rows)) == []


def test_duckdb_keeps_the_last_nanosecond_of_a_year_in_it():
    ends = pa.array([1704067200 * 10**9 - 1, -1], pa.timestamp("ns"))
    rows = pa.table({"d": ends, "z": ends[:1].cast(pa.timestamp("ns", "UTC")).take([0, 0])})
    texts = ["year(d)", "isodow(d)", "date_diff('day', d, '2024-01-01')", "hour(z)"]
    found = duckdb.from_arrow(rows).project(", ".join(sql(text, "duckdb") for text in texts))
    assert found.fetchall() == [(2023, 7, 1, 23), (1969, 3, 19724, 23)]


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.quick_cases("duckdb", "hive", "snowflake")
def test_simulated_bins(dialect):
    cases, rows = binned_probes(dialect)
    assert wrong_bins(cases, dialect, rows, simulation(dialect, rows)) == []


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        ("a / b", "duckdb", "(CAST(a AS DOUBLE) / NULLIF(CAST(b AS DOUBLE), 0.0e0))"),
        ("a / 12", "postgres", "(CAST(a AS float8) / 12.0::float8)"),
        ("year(d)", "spark", "YEAR(d)"),
        ("d >= '2024-01-01'", "trino", "(d >= DATE '2024-01-01')"),
        ("case when a < 1 then 1 end", "duckdb", "CASE WHEN CAST(a AS DOUBLE) < 1.0e0 THEN 1 END"),
        ("not f", "tsql", "CASE WHEN NOT (f = 1) THEN 1 WHEN NOT (NOT (f = 1)) THEN 0 END"),
    ],
)
def test_common_expressions_stay_short(text, dialect, expected):
    assert sql(text, dialect) == expected


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_columns_sql_is_never_read_again(dialect):
    text = "case when left(trim(s), 2) = '{0}' and hour(d) > a then least(floor(a), b) end"
    marked = sql(text, dialect, lambda name: f"\0{{{name}}}\0")
    for name in "sdab":
        marked = marked.replace(f"\0{{{name}}}\0", name)
    assert marked == sql(text, dialect)


@pytest.mark.parametrize(
    ("text", "dialects", "words"),
    [
        ("s < t", {"redshift", "tsql"}, "cannot put text in order"),
        ("lower(s)", {"starrocks", "doris"}, "cannot use lower"),
        ("year(z)", {"hive", "starrocks", "doris"}, "no type for timestamptz"),
        ("least(z, w)", {"hive", "starrocks", "doris", "mysql"}, "timestamptz|time with a zone"),
        ("f or null", {"hive"}, "a condition that reads no column"),
        ("case when f then a when false then b end", {"hive"}, "a condition that reads no column"),
    ],
)
def test_what_an_engine_cannot_match_is_refused_for_it_alone(text, dialects, words):
    for name in DIALECTS:
        if name in dialects:
            with pytest.raises(Bin2SqlError, match=words):
                sql(text, name)
        else:
            sql(text, name)


@pytest.mark.parametrize("dialect", ["duckdb", "hive"])
def test_sql_that_doubles_at_each_level_is_refused_quickly(dialect):
    start = time.process_time()
    with pytest.raises(Bin2SqlError, match="over 50,000 characters"):
        sql("least(1 + " * 16 + "a" + ", 0)" * 16, dialect)
    assert time.process_time() - start < 1


def test_the_dialects_command_lists_the_gaps(cli):
    assert "redshift, tsql: An expression cannot put text in order." in cli("dialects").stdout
