import json
import re
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, Feature, check, generate
from bin2sql.sql import conditions, literals
from bin2sql.sql.dialects.registry import DIALECTS
from tests.spec.cards import with_card
from tests.sql.specs import awkward_spec, spec_of

SPEC = spec_of(
    Feature("km", "number", cuts=[0.7, 15.5], special=[[-9]]),
    Feature("n", "integer", cuts=[6]),
    Feature("region", "text", groups=[["north", "east"], ["south"]], rare=["atlantis"]),
    Feature("day", "date", cuts=["2024-01-31"]),
)
KM = 'CAST("km" AS DOUBLE)'


@pytest.fixture
def saved(tmp_path):
    def check_text(sql, spec=SPEC, **options):
        (tmp_path / "bins.sql").write_text(sql, encoding="utf-8")
        return check(spec, sql=tmp_path / "bins.sql", **options)

    return check_text


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.quick_cases("duckdb", "hive", "snowflake")
def test_every_dialect_passes_fresh_and_saved(dialect, saved):
    spec = awkward_spec(DIALECTS[dialect])
    spec = spec.select(name for name in spec.features if name not in ("label", "kind", "rate"))
    for result in (
        check(spec, dialect),
        saved(generate(spec, dialect, value=["id", "value"]), spec),
    ):
        assert (result.mismatches, result.problems) == ([], [])
        assert set(result.features) == set(spec.features)
        assert result.simulated == ("simulated" in str(result)) == (dialect != "duckdb")


@pytest.mark.parametrize(
    "old, new",
    [
        ("< 15.5e0", "< 15.6e0"),
        ("< 15.5e0", "< 15.500000000000002e0"),
        ("< 15.5e0", "<= 15.5e0"),
        ("< 15.5e0", "< 15.5e0 + 1e-9"),
        (f"{KM} < 0.7e0", '"km" < 0.7'),  # only a FLOAT column tells
        (f"  WHEN {KM} < 15.5e0 THEN 1\n", ""),
        (f"  WHEN {KM} < 0.7e0", f"  WHEN {KM} = 4321.125 THEN 0\n  WHEN {KM} < 0.7e0"),
        (f"  WHEN {KM} < 0.7e0", f"  WHEN {KM} = -4000 - 321 THEN 2\n  WHEN {KM} < 0.7e0"),
        (f"  WHEN {KM} < 0.7e0", f"  WHEN {KM} > 70 AND {KM} < 71 THEN 0\n  WHEN {KM} < 0.7e0"),
        (f"{KM} <= CAST('Infinity' AS DOUBLE)", '"km" IS NOT NULL'),  # only NaN tells
        (f"{KM} <= CAST('Infinity' AS DOUBLE)", f"{KM} < CAST('Infinity' AS DOUBLE)"),
        ("= -9.0e0", "IN (-9.0e0, -77)"),
        ('"n" < 6', '"n" <= 5'),  # only a fraction tells
        ('"n" < 6', '"km" < 6'),
        ("'north', 'east'", "'north'"),
        ("'north', 'east'", "'north', 'east', 'west'"),
        ("'north', 'east'", "'north', 'east', 'we' || 'st'"),
        ("'north', 'east'", "'north', 'East'"),
        ('CAST("region"', 'CAST(lower("region")'),
        ('CAST("region"', 'CAST(trim("region")'),
        ("= 'south'", "LIKE 'south%'"),
        ("= 'south'", "= 'south' OR \"region\" LIKE 'zz_%'"),
        ("'atlantis' THEN -1", "'atlantis' THEN -2"),
        ("DATE '2024-01-31'", "DATE '2024-02-01'"),
        ('  WHEN "day" <', '  WHEN "day" = DATE \'2031-05-05\' THEN 0\n  WHEN "day" <'),
        ("  ELSE -3  -- missing\n", ""),
        ("THEN 1", "THEN 1.5"),
        ('AS "n_group"', 'AS "m_group"'),
        ('AS "n_group"', 'AS "n_group", 0 AS "n_group"'),
    ],
)
def test_an_edit_that_changes_a_result_is_caught(saved, old, new):
    sql = generate(SPEC, "duckdb")
    assert old in sql
    assert not saved(sql.replace(old, new, 1)).ok


@pytest.mark.parametrize("dialect", ["hive", "postgres", "mysql"])
@pytest.mark.quick_cases("hive")
def test_every_literal_and_comparison_matters(saved, dialect):
    spec = SPEC.select(["km", "region"])
    sql = generate(spec, dialect)
    edits = [
        sql[: found.start()] + found.expand(new) + sql[found.end() :]
        for pattern, new in (
            (r"(?<= )-?\d+\.\d", r"\g<0>1"),
            (" < ", " <= "),
            (r"'[a-z]+(?=')", r"\g<0>x"),
        )
        for found in re.finditer(pattern, sql)
    ]
    assert len(edits) == 9
    assert [edit for edit in edits if saved(edit, spec).ok] == []


@pytest.mark.parametrize(
    "old, new",
    [
        ("CASE\n", 'CASE WHEN "km" / 1000 BETWEEN 2.5 AND 2.6 THEN 0\n'),
        ("CASE\n", 'CASE WHEN "km" % 977 = 976 THEN 0\n'),
        ("CASE\n", 'CASE WHEN "km" * "km" = 49 THEN 0\n'),
        ("CASE\n", 'CASE WHEN "km" > 0 AND "km" < 1e-310 THEN 1\n'),
        ("CASE\n", 'CASE WHEN "km" = 3.00000000000000000001 THEN 1\n'),
        ("CASE\n", "CASE WHEN current_date > DATE '2099-01-01' THEN 9\n"),
        ("CASE\n", "CASE WHEN random() < 1e-9 THEN 9\n"),
        ("CASE\n", 'CASE WHEN "km" IN (SELECT 77 WHERE FALSE) THEN 9\n'),
        ("< 15.5e0", "< 15.5e0 + year(current_date) // 3000"),
        ("THEN 1", 'THEN 1 + CAST("km" = 7.25 AS INT)'),
        ("THEN 1", "THEN 1 + CAST(random() < 1e-9 AS INT)"),
        ("CASE\n", 'CASE round("km") WHEN 77 THEN 0\n'),
        ("= 'south'", "= 'south' OR replace(\"region\", '-', '') = 'south'"),
        ("= 'south'", "= 'south' OR length(\"region\") = 40"),
        ("= 'south'", "= 'south' OR \"region\" LIKE '%q%z%'"),
        ("= 'south'", "= 'south' OR \"region\" BETWEEN 'p' AND 'q'"),
        ("< DATE '2024-01-31'", "< DATE '2024-01-31' AND year(\"day\") <> 1999"),
        ("< DATE '2024-01-31'", "< DATE '2024-01-31' OR \"day\" = '2030-01-01 00:00:00.0000001'"),
    ],
)
def test_sql_that_probes_cannot_cover_fails(saved, old, new):
    sql = generate(SPEC, "duckdb")
    assert old in sql
    [problem] = saved(sql.replace(old, new, 1)).problems
    assert "cannot be proved" in problem


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_added_category_is_found_in_any_dialect(saved, dialect):
    spec = SPEC.select(["region"])
    wider = spec_of(
        Feature("region", "text", groups=[["north", "east"], ["south", "é\n'"]], rare=["atlantis"])
    )
    result = saved(generate(wider, dialect), spec)
    assert result.problems == []
    assert [(item.input, item.python, item.sql) for item in result.mismatches] == [("é\n'", -2, 1)]


def test_a_comment_that_mysql_would_run_is_refused(saved):
    with pytest.raises(Bin2SqlError, match="Remove it"):
        saved(generate(SPEC, "mysql").replace("THEN 1", "THEN 1 /*! + 1 */", 1))


@pytest.mark.parametrize(
    "sql",
    [
        "CASE WHEN n IS NULL OR n = 'NaN'::DOUBLE THEN -3 WHEN NOT (6 <= n) THEN 0 ELSE 1 END",
        "CASE WHEN n <= 'inf'::DOUBLE THEN CASE WHEN n >= 2 * 3 THEN 1 ELSE 0 END ELSE -3 END",
    ],
)
def test_a_rewrite_in_plain_comparisons_is_proved(saved, sql):
    result = saved(f"{sql} AS n_group", SPEC.select(["n"]))
    assert (result.problems, result.mismatches) == ([], [])


def test_an_edit_that_changes_nothing_passes(saved):
    sql = generate(SPEC, "duckdb", value=["id", "woe", "onehot"])
    assert saved(
        sql.replace("'north', 'east'", "'east',\n'north' /* , */").lower().replace("\n", "\r\n")
    )


def test_a_lost_or_altered_output_is_caught(saved):
    sql = generate(SPEC, "duckdb", value=["label", "woe"])
    assert saved(sql.replace("'group 1'", "'Group 1'")).mismatches[0].column == "region_label"
    woe = repr(SPEC.features["n"].counted.bins[0].woe)
    assert not saved(sql.replace(woe, woe[:-3]))
    part = generate(SPEC.select(["km", "n", "day"]), "duckdb")
    assert saved(part).problems == ["The file has no usable column 'region_group'."]
    assert saved(part, features=["km"])


@pytest.mark.parametrize(
    "text", ["", "CASE WHEN", "1 AS km_group FROM t", "SELECT * FROM t", "'open"]
)
def test_a_file_that_is_not_columns_is_an_error(saved, text):
    with pytest.raises(Bin2SqlError, match=r"cannot read|takes the output of"):
        saved(text)


@pytest.mark.parametrize("kind, first", [("number", 0.5), ("integer", 2**60)])
def test_each_label_of_a_long_case_is_tried(monkeypatch, kind, first):
    spec = spec_of(Feature("x", kind, cuts=[first + step for step in range(120)]))
    assert check(spec).ok
    right = literals.result

    def one_wrong(output, bin_id, dialect):
        return right(output, bin_id + (output.name == "x_label" and bin_id == 77), dialect)

    monkeypatch.setattr(literals, "result", one_wrong)
    found = check(spec).mismatches
    assert {(item.column, item.python) for item in found} == {
        ("x_label", spec.feature("x").outputs("label")[0].by_id[77])
    }


def test_a_fault_in_rendering_would_be_caught(monkeypatch):
    monkeypatch.setitem(conditions._UNDER, "left", "<=")
    assert {item.feature for item in check(SPEC, "postgres").mismatches} == {"km", "n", "day"}


@pytest.mark.parametrize("engine", [None, "sqlite"])
def test_rows_of_any_storage(engine):
    frame = pd.DataFrame(
        {
            "KM": np.array([0.7, np.nan, 20], dtype="float32"),
            "n": [Decimal("5.7"), None, Decimal(6)],
            "region": pd.Categorical(["north", None, "west"]),
            "day": pd.to_datetime(["2024-01-30 23:59:59", None, "2024-01-31 00:00:00"]),
        }
    )
    for data in (frame, frame.assign(region=None), pa.table(frame)):
        result = check(SPEC, data=data, engine=engine)
        assert (result.ok, result.total("rows")) == (True, 12)


@pytest.mark.parametrize("dialect", ["sqlite", "mysql", "tsql"])
@pytest.mark.quick_cases("sqlite")
def test_a_gap_that_pandas_keeps_as_nan_is_null_where_there_is_no_nan(dialect):
    km, n = Feature("km", "number", cuts=[0.7]), Feature("n", "integer", groups=[[1], [2]])
    ratio = Feature("ratio", "number", cuts=[2], sql="coalesce(km, 5) / n")
    spec = with_card(spec_of(km, n, ratio, Feature("both", cross=[km, n])))
    frame = pd.DataFrame({"km": np.float32([np.nan, 1, 3, np.nan]), "n": [1, np.nan, 2, np.nan]})
    with closing(duckdb.connect()) as connection:
        # Arrow keeps each NaN, where DuckDB would read a frame's as NULL.
        connection.register("t", pa.table({name: frame[name].to_numpy() for name in frame}))
        for rows in ({"data": frame}, {"data": "t", "engine": connection}):
            result = check(spec, dialect, value=["id", "score"], **rows)
            assert (result.mismatches, result.total("rows")) == ([], 5 * 4)


def test_sql_that_misses_nan_still_fails_where_there_is_nan(saved):
    sql = "CASE WHEN n < 6 THEN 0 WHEN n IS NOT NULL THEN 1 ELSE -3 END AS n_group"
    spec, rows = SPEC.select(["n"]), pd.DataFrame({"n": [np.nan, 7, np.nan]})
    assert saved(sql, spec, dialect="postgres", data=rows).features["n"].wrong_rows == 2
    assert saved(sql, spec, dialect="mysql", data=rows).ok


def test_a_column_of_nothing_but_nan_suits_any_feature():
    result = check(SPEC, data=pd.DataFrame(np.nan, index=range(3), columns=list(SPEC.features)))
    assert (result.ok, result.total("rows")) == (True, 12)


def test_a_time_that_no_literal_can_carry_is_an_error():
    rows = pa.table({"day": pa.array([2**58], pa.timestamp("us"))})
    with pytest.raises(Bin2SqlError, match="'day' has a time outside the years 1 to 9999"):
        check(SPEC.select(["day"]), data=rows, engine="sqlite")


def test_the_last_line_says_why_a_file_failed(saved):
    def last_lines(spec):
        return str(saved(generate(spec, "mysql").replace("`n_group", "`m_group"), spec)).split("\n")

    assert last_lines(SPEC.select(["n"]))[2:] == [
        "FAILED: 2 problems above left no mysql SQL to run."
    ]
    verdict = last_lines(SPEC.select(["n", "region"]))[2]
    assert re.match(r"FAILED: 2 problems above. The rest has 0 mismatches in \d\d probes", verdict)


def test_a_file_of_which_nothing_is_chosen_does_not_pass(saved):
    spec = with_card(SPEC)
    with pytest.raises(Bin2SqlError, match="leaves nothing in the file to check"):
        saved(generate(spec, "duckdb", value="score"), spec, features="km")


def test_a_lost_reason_is_caught(saved):
    spec = with_card(SPEC.select(["km", "n"]))
    first_three = generate(spec, "duckdb", value="reasons").partition('"reason_3"')[:2]
    assert saved("".join(first_three), spec).problems == ["The file has no column 'reason_4'."]


def test_mismatching_rows_are_counted(saved):
    spec = SPEC.select(["km"])
    sql = generate(spec, "duckdb").replace("15.5e0", "16.5e0")
    result = saved(sql, spec, data={"km": np.tile([1.0, 16.0, 16.25, 16.0], 200_000)})
    assert result.features["km"].wrong_rows == 600_000
    assert {m.input: (m.python, m.sql, m.rows) for m in result.mismatches if m.rows} == {
        16.0: (2, 1, 400_000),
        16.25: (2, 1, 200_000),
    }


def test_text_where_integers_were_fitted_is_an_error():
    for data, engine in (({"n": ["6"]}, None), ("SELECT '6' AS n", "duckdb")):
        with pytest.raises(Bin2SqlError, match=r"'n' holds text.*integer"):
            check(SPEC.select(["n"]), data=data, engine=engine)


def test_only_a_summary_leaves_the_engine():
    fetched = []
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (km REAL)")
        connection.executemany("INSERT INTO t VALUES (?)", [(i / 100,) for i in range(-999, 9001)])
        connection.row_factory = lambda _, row: fetched.append(row) or row
        result = check(SPEC.select(["km"]), data="t", engine=connection, where="km < 80")
    assert (result.ok, result.features["km"].rows) == (True, 8999)
    assert len(fetched) < 300


def test_the_callers_duckdb_is_left_as_it_was():
    with closing(duckdb.connect()) as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'; CREATE TABLE t AS SELECT 3 AS n")
        assert check(SPEC, "spark", engine=connection)
        assert check(SPEC.select(["n"]), data=connection.table("t")).features["n"].rows == 1
        assert connection.execute("SHOW TABLES").fetchall() == [("t",)]


def test_the_command(cli):
    SPEC.save("bins.yml")
    Path("rows.csv").write_text("km,n,region,day\n16.0,6,north,2024-01-31\n0.5,,,\n")
    assert "0 mismatches" in cli("check", "--data", "rows.csv").stdout
    assert (
        "cannot run hive"
        in cli("check", "--engine", "sqlite", "--dialect", "hive", status=2).output
    )
    Path("bins.sql").write_text(generate(SPEC, "hive").replace("15.5e0", "16.5e0"))
    command = ["check", "--sql", "bins.sql", "--data", "rows.csv"]
    assert re.search(r"km +16.0 +2 +1 +km_group +double +1\n", cli(*command, status=1).stdout)
    found = json.loads(cli(*command, "--json", status=1).stdout)
    assert (found["ok"], found["dialect"], found["features"]["km"]["wrong_rows"]) == (
        False,
        "hive",
        1,
    )


@pytest.mark.parametrize("engine", [None, "sqlite"])
def test_every_category_of_a_large_feature_is_probed(engine):
    names = [f"c{i}" for i in range(6000)]
    result = check(spec_of(Feature("x", "text", groups=[names[::2], names[1::2]])), engine=engine)
    assert result.ok
    assert result.features["x"].probes > 6000


def test_a_category_that_only_a_stale_table_has_is_found():
    old, new = (spec_of(Feature("x", "text", groups=[names])) for names in (["a", "zz"], ["a"]))
    with closing(duckdb.connect()) as connection:
        connection.execute(generate(old, "duckdb", "tables"))
        assert check(old, engine=connection, join_tables=True)
        found = check(new, engine=connection, join_tables=True, value="id").mismatches
    assert [(item.input, item.python, item.sql) for item in found] == [("zz", -2, 0)]


def test_an_end_that_was_given_to_a_tables_last_interval_is_found():
    spec = SPEC.select(["day"])
    with closing(duckdb.connect()) as connection:
        connection.execute(generate(spec, "duckdb", "tables"))
        connection.execute("UPDATE dim_day_group SET high = '2031-01-01' WHERE group_id = 1")
        first, *_ = check(spec, engine=connection, join_tables=True, value="id").mismatches
    assert (str(first.input), first.python, first.sql) == ("2031-01-01", 1, None)


def test_a_whole_query_is_refused_with_the_way_to_check_it(cli):
    spec_of(Feature("km", "number", (5,))).save()
    cli("generate", "--dialect", "postgres", "--emit", "select", "--from", "t", "-o", "q.sql")
    assert "this is a whole query" in cli("check", "--sql", "q.sql", status=2).stderr
