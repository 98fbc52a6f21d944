"""Template variables and the user's own header."""

import re
from pathlib import Path

import duckdb
import pytest

from bin2sql import Bin2SqlError, Feature, check, generate
from bin2sql.engines.opening import open_engine
from bin2sql.sql.dialects.registry import DIALECTS
from tests.spec.cards import with_card
from tests.sql.scheduled import CARD, ROWS, SPEC, by_dolphin, by_jinja, wrong_rows
from tests.sql.specs import spec_of
from tests.warehouses.warehouses import DuckDBWarehouse, SQLiteWarehouse

KM = spec_of(Feature("km", "number", cuts=[5.5]))
HEADER = "-- Copyright\r\nSET hive.exec.parallel=true; -- it's\r\n"
VALUES = ["id", "label", "reasons"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_scheduler_changes_the_variables_and_nothing_else(dialect):
    """Only the staging tables' names differ, as they are made from the schema as it is typed."""

    def outputs(variable):
        options = {"table": f"{variable}.t", "templated": True}
        sql = generate(CARD, dialect, "select", VALUES, **options)
        sql += generate(SPEC, dialect, "drift", join_tables=True, schema=variable, **options)
        sql += generate(CARD, dialect, "tables", schema=variable, templated=True)
        sql += generate(SPEC.select(["km"]), dialect, "parity", "label")
        return re.sub(r"bin2sql_[0-9a-f]{8}", "bin2sql_digest", sql)

    assert by_dolphin(by_jinja(outputs("{{ '${db}' }}"))) == outputs("main")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_rendered_file_with_a_header_passes_the_check(dialect, tmp_path):
    spec, path = SPEC.select(["town"]), tmp_path / "bins.sql"
    sql = generate(spec, dialect, value=["id", "label"], header="SET x={{ db }};")
    path.write_text(by_dolphin(by_jinja(sql)))
    result = check(spec, sql=path)
    assert (result.ok, result.dialect) == (True, dialect)


@pytest.mark.parametrize("join_tables", [False, True])
@pytest.mark.parametrize("kind", [DuckDBWarehouse, SQLiteWarehouse])
def test_rendered_sql_gives_the_right_bins(kind, join_tables):
    name = "duckdb" if kind is DuckDBWarehouse else "sqlite"
    joins = {"join_tables": True, "schema": "${db}"} if join_tables else {}
    script = generate(CARD, name, "tables", schema="{{ db }}", templated=True)
    table = "{{ params['table'] }}_$[yyyyMMdd]"
    sql = generate(CARD, name, "select", VALUES, table=table, templated=True, **joins)
    with open_engine(name) as engine:
        site = kind(engine, None)
        site.load(ROWS, "trips_20240101")
        site.run_script(by_jinja(script))
        assert wrong_rows(engine.query(by_dolphin(by_jinja(sql, params={"table": "trips"})))) == []


def test_hives_packed_categories_start_no_template():
    many = [f"{i},~{{" for i in range(1100)]
    script = generate(spec_of(Feature("x", "text", groups=[many])), "hive", "tables")
    assert "explode" in script
    assert by_jinja(script) == script


@pytest.mark.parametrize(
    "table",
    [
        "${db}.loans",
        "${hivevar:db_${env}}.`my loans`",
        "{{ params.table }}",
        "{{ var.value.get('db', 'a;b') }}.loans_{{ ds_nodash }}",
        "SELECT * FROM ${db}.loans WHERE day = '$[yyyyMMdd-1]' {# it's; #}",
        "SELECT * FROM t {% if params.recent %}\nWHERE day = '{{ ds }}'{% endif %}",
    ],
)
def test_variables_stay_as_typed(table):
    for emit in ("select", "drift"):
        assert table in generate(KM, "hive", emit, table=table, templated=True)


def test_a_with_clause_is_still_moved_to_the_front():
    query = "WITH t AS (SELECT * FROM {{ f(')') }}) SELECT * FROM t"
    sql = generate(KM, "tsql", "select", table=query, templated=True)
    assert sql.splitlines()[1] == "WITH t AS (SELECT * FROM {{ f(')') }})"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "${db}.loans"}, "`table` holds the template variable ${db}. To leave it for"),
        ({"table": "{{ params.table }}"}, "add templated=True."),
        ({"table": "t", "join_tables": True, "schema": "${db}"}, "`schema` holds the template"),
        ({"table": "${db} loans", "templated": True}, "'${db} loans' is neither a table's name"),
        ({"table": "SELECT 1 FROM ${t}; DROP TABLE t", "templated": True}, "expected one table"),
        ({"table": "SELECT km, km_group FROM ${t}", "templated": True}, "'km_group'"),
        ({"table": "t", "header": Path("header.sql")}, "takes the text itself"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(Bin2SqlError, match=re.escape(message)):
        generate(KM, "hive", "select", **options)


@pytest.mark.parametrize("name", ["{{ x }}", "a{%", "{#", "${x}", "usd $[1]"])
def test_a_name_that_a_scheduler_would_rewrite_is_refused(name):
    for feature in (Feature(name, "number", cuts=[1]), Feature("x", "number", [1], column=name)):
        spec = spec_of(feature)
        assert f'"{name}"' in generate(spec, "duckdb", "select", table="t")
        for options in (
            {"table": "t", "templated": True},
            {"table": "SELECT * FROM ${t}"},
            {"table": "t", "header": "-- {{ ds }}"},
        ):
            with pytest.raises(Bin2SqlError, match="the start of a template"):
                generate(spec, "duckdb", "select", **options)


def test_a_file_with_a_header(cli):
    KM.save("bins.yml")
    header, output = Path("header.sql"), Path("bins.sql")
    header.write_bytes(b"\xef\xbb\xbf" + HEADER.encode())
    plain = ["generate", "--dialect", "hive", "-o", output]
    headed = [*plain, "--header-file", header]
    cli(*plain)
    cli(*headed, "--check", status=1)
    cli(*headed)
    assert output.read_bytes().startswith(HEADER.replace("\r", "").encode() + b"-- Generated")
    cli(*headed, "--check")
    cli(*plain, "--check", status=1)
    assert "hive" in cli("check", "--sql", output).stdout
    output.write_text(output.read_text().replace("5.5", "5.6"))
    cli("check", "--sql", output, status=1)

    header.write_text(generate(KM, "duckdb").splitlines()[0])  # a header may be anything
    cli(*headed, "--force")
    assert "hive" in cli("check", "--sql", output).stdout
    cli(*plain)
    assert output.read_text().splitlines()[1:] == generate(KM, "hive").splitlines()[1:]


@pytest.mark.parametrize("header", [None, HEADER])
def test_a_script_with_generated_sql_pasted_in_is_not_replaced(cli, header):
    KM.save("bins.yml")
    script = f"INSERT INTO mine SELECT\n{generate(KM, 'hive', header=header)}FROM t;\n"
    Path("job.sql").write_text(script)
    assert "would be lost" in cli("generate", "--dialect", "hive", "-o", "job.sql", status=2).stderr
    assert Path("job.sql").read_text() == script


def test_the_command_line_names_the_option(cli):
    KM.save("bins.yml")
    line = ["generate", "--dialect", "spark", "--emit", "select", "--from", "${db}.loans"]
    assert "add --templated." in cli(*line, status=2).stderr
    assert "FROM ${db}.loans AS source" in cli(*line, "--templated").stdout


BY_KM = with_card(spec_of(Feature("km", "number", cuts=[5], sql="miles * 1.6")))


@pytest.mark.parametrize(
    "table", ["t", "SELECT * FROM t", "SELECT day, t.miles, 1 + n AS n FROM t"]
)
def test_partition_columns_come_last_in_the_order_given(table):
    values, last = ["id", "score", "probability"], ["SCORE", "day"]
    sql = generate(BY_KM, "duckdb", "select", values, table=table, partition_by=last)
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 'mon' AS day, 9.0 AS miles, 1 AS n")
        names = connection.sql(sql).columns
    assert names == ["miles", "n", "km_group", "probability", "score", "day"]


def test_hive_gets_its_setting_only_where_it_cannot_list_the_columns():
    def first_line(table, last):
        options = {"table": table, "partition_by": last, "templated": True}
        return generate(BY_KM, "hive", "select", header="INSERT", **options).split("\n")[0]

    for table in ("${db}.t", "SELECT t.*, 1 AS day FROM t", "SELECT ${names}, day FROM t"):
        assert first_line(table, "day") == "SET hive.support.quoted.identifiers=none;"
    assert first_line("t", "km_group") == "INSERT"
    assert first_line("SELECT day, miles FROM ${db}.t WHERE day = '${day}'", "day") == "INSERT"


@pytest.mark.parametrize(
    ("dialect", "options", "message"),
    [
        ("hive", {"table": "t", "partition_by": "the day"}, "a query that lists its columns"),
        ("trino", {"table": "t", "partition_by": "day"}, "a query that lists its columns"),
        ("spark", {"table": "SELECT day, miles FROM t", "partition_by": "dya"}, "mean 'day'"),
        ("spark", {"table": "t", "partition_by": ["day", "DAY"]}, "names a column twice"),
        ("spark", {"emit": "columns", "partition_by": "day"}, 'is for `emit="select"`'),
    ],
)
def test_a_column_that_cannot_be_put_last_is_refused(dialect, options, message):
    with pytest.raises(Bin2SqlError, match=message):
        generate(BY_KM, dialect, **{"emit": "select", **options})
