"""Drivers whose servers cannot run here, as mocks that report what their source code does."""

import sys
import tomllib
from pathlib import Path

import duckdb
import pytest
import sqlglot

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.engines.drivers import DriverEngine
from bin2sql.engines.opening import open_engine
from bin2sql.engines.storage import type_held_by
from bin2sql.engines.vendors import DRIVERS
from bin2sql.sql.dialects import DIALECTS


class Mock:
    """A connection and its cursor. `answer` gives the description and the rows for a statement."""

    def __init__(self, answer):
        self.answer, self.sent = answer, []

    def cursor(self):
        return self

    def execute(self, sql):
        self.sent.append(sql)
        self.description, self.rows = self.answer(sql)

    def fetchall(self):
        return self.rows

    def close(self):
        pass

    rollback = close


def engine_for(dialect, answer):
    return DriverEngine(Mock(answer), DIALECTS[dialect], DRIVERS[dialect])


def described(name, code, scale=None, null_ok=True):
    return name, code, None, None, None, scale, null_ok


def types_on(dialect, description, *rows, data="t"):
    """The columns' types, and what was sent. `rows` answer any question about the types."""

    def answer(sql):
        empty = sql.endswith("LIMIT 0") or sql.startswith(("SELECT TOP 0", "WITH"))
        return description, [] if empty else rows

    engine = engine_for(dialect, answer)
    columns = engine.columns(engine.relation(data))
    return [type_held_by(storage) for storage in columns.values()], engine.connection.sent


def test_bigquery_types_cost_no_rows_and_an_array_is_no_number():
    names = ["INTEGER", "FLOAT", "BIGNUMERIC", "NUMERIC", "DATETIME", "TIMESTAMP", "RECORD", "JSON"]
    description = [described(name.lower(), name) for name in names]
    description += [described(name, "INTEGER", null_ok=False) for name in ("repeated", "required")]
    types, sent = types_on("bigquery", description, ("ARRAY<INT64>", "INT64"))
    assert types[:6] == ["integer", "number", "number", "number", "timestamp", "timestamptz"]
    assert types[6:] == [None, None, None, "integer"]
    assert sent == [
        "SELECT * FROM t AS source LIMIT 0",
        "SELECT TYPEOF(ANY_VALUE(source.`repeated`)), TYPEOF(ANY_VALUE(source.`required`)) "
        "FROM t AS source WHERE 1 = 0",
    ]


@pytest.mark.parametrize("dialect", ["bigquery", "clickhouse"])
@pytest.mark.parametrize("text", ["5%", "5%%", "%%%s", "%%%%"])
def test_percent_signs_reach_the_server_as_they_are(dialect, text):
    engine = engine_for(dialect, lambda sql: ([described("sql", "")], [(sql.replace("%%", "%"),)]))
    assert engine.query(f"SELECT '{text}'")[0].to_pylist() == [f"SELECT '{text}'"]


def test_databricks_is_asked_which_timestamps_have_a_zone():
    description = [described("a", "timestamp"), described("n", "decimal", 0)]
    description.append(described("b", "timestamp"))
    types, sent = types_on("databricks", description, ("timestamp_ntz", "timestamp"))
    assert types == ["timestamp", "integer", "timestamptz"]
    assert sent[1].startswith("SELECT typeof(MAX(source.`a`)), typeof(MAX(source.`b`))")


def test_snowflakes_variant_is_no_text():
    description = [described(f"c{code}", code, 0) for code in (0, 2, 5, 9, 10, 6, 8, 13)]
    types, sent = types_on("snowflake", [*description, described("price", 0, 2)])
    assert types == [
        "integer",
        "text",
        *[None] * 3,
        "timestamptz",
        "timestamp",
        "boolean",
        "number",
    ]
    assert len(sent) == 1


def test_sql_server_describes_a_query_that_starts_with_with():
    names = {
        "tinyint": "integer",
        "bit": "boolean",
        "real": "number",
        "money": "number",
        "decimal(9,0)": "integer",
        "numeric(9,2)": "number",
        "nvarchar(max)": "text",
        "char(3)": "text",
        "datetime": "timestamp",
        "datetime2(7)": "timestamp",
        "datetimeoffset(7)": "timestamptz",
        "timestamp": None,  # a row's version
        "varbinary(8)": None,
    }
    query = "WITH a AS (SELECT 'x' AS t) SELECT * FROM a"
    types, sent = types_on("tsql", [], *zip(names, names, strict=True), data=query)
    assert types == list(names.values())
    assert sent[0].startswith("WITH a AS (SELECT 'x' AS t)\nSELECT TOP 0 * FROM (")
    assert "result_set(N'WITH a AS (SELECT ''x'' AS t)" in sent[1]


def test_a_name_that_snowflake_reported_keeps_its_case(caplog):
    def answer(sql):
        if '"AMOUNT"' in sql or '"late"' in sql:
            raise RuntimeError("invalid identifier")
        result = database.sql(sqlglot.transpile(sql, "snowflake", "duckdb")[0])
        return [described(name, 0, 0) for name in result.columns], result.fetchall()

    with duckdb.connect() as database:
        database.sql("CREATE TABLE t AS SELECT i AS amount, i // 60 AS LATE FROM range(100) r(i)")
        engine = engine_for("snowflake", answer)
        spec = bin2sql.fit("t", "late", ["amount"], engine=engine)
        assert spec.feature("amount").cuts == (60,)
        assert 'name_case="keep"' in caplog.text
        result = bin2sql.check(spec, data="t", engine=engine, value="id")
        assert (result.ok, result.total("rows")) == (True, 100)
        with pytest.raises(Bin2SqlError, match="invalid identifier"):
            bin2sql.check(spec, data="t", engine=engine, name_case="upper")


@pytest.mark.parametrize(
    "scheme, extra",
    [
        ("mssql+pyodbc", "sqlserver"),
        ("sqlserver", "sqlserver"),
        ("mssql+pymssql", "sqlserver"),
        ("redshift", "redshift"),
        ("awsathena+rest", "athena"),
        ("clickhouse", "clickhouse-connect"),
        ("postgres", "postgres"),
        *((name, name) for name in ("bigquery", "databricks", "snowflake", "doris", "starrocks")),
    ],
)
def test_a_missing_driver_names_an_extra_that_exists(scheme, extra, monkeypatch):
    for module in ("pyodbc", "pymssql", "psycopg", "psycopg2"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Bin2SqlError) as caught, open_engine(f"{scheme}://me@127.0.0.1:1/db"):
        pass
    assert str(caught.value).endswith(f"pip install 'bin2sql[{extra}]'")
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert extra in project["optional-dependencies"]
