import json
import random
from datetime import date
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, audit
from tests.cases.written import PLACES, answers, sound_ladder, sound_lists, sound_ranges


def kinds(sql, dialect="duckdb", **options):
    result = audit(sql, dialect, **options)
    assert result.read and not result.errors, result
    return [finding.kind for finding in result.findings]


def test_sound_cases_give_no_finding_in_any_place():
    chance = random.Random(0)
    for turn in range(300):
        case = (sound_ladder, sound_ranges, sound_lists)[turn % 3](chance)
        result = audit(chance.choice(PLACES).format(case), "duckdb")
        assert (result.ok, result.read, result.passed_over) == (True, 1, []), str(case)


def planted(kind, chance):
    """A CASE with one fault, and the number of the line that it is on."""
    if kind == "null_in_bin":
        case = sound_ladder(chance)
        ranges = [condition for condition in case.conditions if condition != "x IS NULL"]
        case.conditions = [condition.removesuffix(" OR x IS NULL") for condition in ranges]
        return case, len(ranges) + 2
    case = sound_ranges(chance)
    place = chance.randrange(2, len(case.cuts))
    below, low, high = case.cuts[place - 2 : place + 1]
    if kind == "gap":
        case.conditions[place] += f" AND x > {low + (high - low) / 4}"
    elif kind == "overlap":
        case.conditions[place] += f" OR x > {(below + low) / 2} AND x < {high}"
    elif kind == "unreachable":
        case.conditions.insert(place, f"x > {below} AND x < {(below + low) / 2}")
        case.results.append(case.results[0])
    else:
        place = chance.randrange(len(case.conditions))
        case.conditions[place] = case.conditions[place].replace("x", "y")
    return case, place + 2


@pytest.mark.parametrize("kind", ["null_in_bin", "gap", "overlap", "unreachable", "other_column"])
def test_a_planted_fault_is_found_on_its_line_with_what_duckdb_gives(kind):
    chance = random.Random(kind)
    for turn in range(60):
        case, line = planted(kind, chance)
        findings = audit(f"SELECT {case} AS band FROM t", "duckdb").findings
        assert [(f.kind, f.name, f.line) for f in findings] == [(kind, "band", line)], str(case)
        if turn < 12:
            # No test of y is true: the one for NULL fails on 0, and the others on NULL.
            cells = {"x": findings[0].example, "y": 0 if "y IS NULL" in str(case) else None}
            row = pa.table({name: pa.array([cell], pa.float64()) for name, cell in cells.items()})
            assert answers(case, row) == [findings[0].result], str(case)


@pytest.mark.parametrize(
    ("whens", "expected"),
    [
        ("WHEN x < 10 THEN 1 WHEN x > 20 THEN 3 WHEN x IS NULL THEN 0 ELSE 2", []),
        ("WHEN x < 10 THEN 1 WHEN x > 20 THEN 3 ELSE 2", ["null_in_bin"]),
        ("WHEN x < 10 THEN 1 WHEN x > 10 THEN 3", ["gap"]),
        ("WHEN x < -3.2095 THEN 1 WHEN x >= -3.209 THEN 2 ELSE 0", ["gap"]),
        ("WHEN x <= 669 THEN 1 WHEN x BETWEEN 670 AND 739 THEN 2 WHEN x >= 740 THEN 3", ["gap"]),
        ("WHEN floor(x) <= 669 THEN 1 WHEN floor(x) >= 670 THEN 2 WHEN x IS NULL THEN 0", []),
        ("WHEN x = -999 THEN 9 WHEN x >= 0 AND x < 5 THEN 1 WHEN x >= 5 THEN 2 ELSE 0", []),
        ("WHEN x = 0 THEN 0 WHEN x BETWEEN 2 AND 5 THEN 1 WHEN x > 5 THEN 2", ["gap"]),
        ("WHEN x BETWEEN 1 AND 9 THEN 'child' ELSE 'Unknown'", []),
        ("WHEN x BETWEEN 0 AND 9 THEN 'child' ELSE 'older'", ["null_in_bin"]),
        ("WHEN nvl(x, 0) < 5 THEN 1 ELSE 2", []),
        ("WHEN count(*) < 5 THEN 1 ELSE 2", []),
        ("WHEN x = NULL THEN 0 WHEN x < 5 THEN 1", ["unreachable"]),
        ("WHEN x > 5 THEN 1 WHEN x > 10 THEN 2", ["unreachable"]),
        ("WHEN x > 0 AND x < 5 THEN 1 WHEN x > 0 AND x < 9 THEN 2", []),
        ("WHEN x BETWEEN 0 AND 5 THEN 1 WHEN x BETWEEN 5 AND 9 THEN 2", ["overlap"]),
        ("WHEN x IN ('a', 'b') THEN 1 WHEN x IN ('b', 'c') THEN 2 ELSE 3", ["overlap"]),
        ("x WHEN 'a' THEN 1 WHEN 'a' THEN 2", ["unreachable"]),
        ("WHEN x = 'a' THEN 1 WHEN y = 'b' THEN 2 WHEN x = 'c' THEN 3", ["other_column"]),
        ("WHEN x < 1 THEN 1 WHEN x >= 1 AND y < 5 THEN 2 WHEN x >= 5 THEN 3", ["other_column"]),
        ("WHEN x < 1 OR y IS NULL THEN 1 WHEN x < 5 THEN 2 WHEN x >= 5 THEN 3", ["other_column"]),
        ("WHEN a.x < 1 THEN 1 WHEN b.x < 5 THEN 2 WHEN a.x >= 5 THEN 3", ["other_column"]),
        ("WHEN x IS NULL THEN 0 ELSE CASE WHEN x < 5 THEN 1 ELSE 2 END", []),
        ("TRUE WHEN x > 5 THEN 1 WHEN x > 10 THEN 2", ["unreachable"]),
        ("WHEN x = ANY(ARRAY(1, 2)) THEN 1 WHEN x = 2 THEN 2", ["unreachable"]),
        ("WHEN x < 10 THEN x * 0.1 WHEN x > 10 THEN x * 0.2", ["gap"]),
        ("WHEN x < 10 THEN x * 0.1 ELSE x * 0.2", []),
        ("WHEN x BETWEEN 0 AND 1 THEN x * 100 WHEN x BETWEEN 20 AND 100 THEN x", []),
        ("WHEN zeroifnull(x) < 5 THEN 1 ELSE 2", []),
        ("WHEN percent_rank() OVER (ORDER BY x) < 0.5 THEN 1 ELSE 2", []),
        ("WHEN x <= '2024-01-31' THEN 1 WHEN x >= '2024-02-01' THEN 2", ["gap"]),
    ],
)
def test_what_is_a_mistake_and_what_is_meant(whens, expected):
    assert kinds(f"SELECT CASE {whens} END AS b FROM t", "hive") == expected


def test_a_gap_between_whole_numbers_goes_once_the_column_is_known_to_be_whole():
    case = "CASE WHEN n <= 669 THEN 1 WHEN n >= 670 THEN 2 END"
    [finding] = audit(f"SELECT {case} FROM t", "postgres").findings
    assert (finding.example, finding.result) == (669.5, None)
    assert kinds(f"SELECT {case} FROM t", types={"N": "integer"}) == []
    assert kinds(f"WITH c AS (SELECT count(*) AS n FROM t) SELECT {case} FROM c") == []
    days = "CASE WHEN d <= DATE '2024-01-30' THEN 1 WHEN d >= DATE '2024-02-01' THEN 2 END"
    assert audit(days, "oracle", types={"d": "date"}).findings[0].example == date(2024, 1, 31)


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("FROM t WHERE a = 1 AND x IS NOT NULL", []),
        ("FROM t WHERE a = 1 OR x IS NOT NULL", ["null_in_bin"]),
        ("FROM (SELECT coalesce(x, 0) + 1 AS x FROM t) s", []),
        ("FROM (SELECT * FROM (SELECT * FROM t WHERE x > 0) a) b", []),
        ("FROM (SELECT * FROM t WHERE y > 0) a", ["null_in_bin"]),
        ("FROM (SELECT y AS x FROM t WHERE x > 0) a", ["null_in_bin"]),
        ("FROM (SELECT if(y IS NULL, 0, y) AS x FROM t) a", []),
        ("FROM (SELECT if(z IS NULL, 0, y) AS x FROM t) a", ["null_in_bin"]),
        ("FROM (SELECT 1 / (1 + exp(coalesce(y, 0))) AS x FROM t) a", []),
        ("FROM u LEFT JOIN (SELECT coalesce(x, 0) AS x FROM t) s ON true", ["null_in_bin"]),
    ],
)
def test_null_is_no_finding_where_the_script_rules_it_out(rest, expected):
    assert kinds(f"SELECT CASE WHEN x < 5 THEN 1 ELSE 2 END {rest}") == expected


@pytest.mark.parametrize(
    ("whens", "reason"),
    [
        ("WHEN x LIKE 'a%' THEN 1", "tests x LIKE 'a%'"),
        ("WHEN x > 1 AND y > 2 THEN 1 WHEN x > 0 THEN 2", "tests several inputs: x, y"),
        ("WHEN pay > 9000 THEN 0 WHEN x < 20 THEN 1 WHEN x < 30 THEN 2", "tests several inputs"),
        ("WHEN t_min < 36 THEN 1 WHEN t_max > 38 THEN 2 WHEN t_min >= 36 THEN 0", "several inputs"),
        ("WHEN x IS NULL THEN 0 WHEN x / y < 1 THEN 1 WHEN x / y < 2 THEN 2", "several inputs"),
        ("WHEN x < ${cut} THEN 1", "x < ${cut}"),
        ("WHEN x = '{{ var(\"a\") }}' THEN 1", "which is not a constant"),
        ("WHEN x < current_date THEN 1", "which is not a constant"),
        (f"WHEN x < 1e999 THEN 1 WHEN x < {10**400} THEN 2", "a constant that no spec holds"),
        ("WHEN x < 'm' THEN 1", "puts text in order"),
        ("{% for c in cuts %} WHEN x < 1 THEN 1 {% endfor %}", "is put together by Jinja"),
    ],
)
def test_a_case_that_is_not_bins_is_passed_over_with_its_reason(whens, reason):
    result = audit(f"SELECT 1,\nCASE {whens} END AS b FROM t", "spark")
    [remark] = result.passed_over
    assert (result.ok, result.read, remark.name, remark.line) == (True, 0, "b", 2)
    assert reason in remark.reason


def test_cases_are_found_in_shell_scripts_and_functions():
    case = "CASE WHEN {{ col }} < 5 THEN 1\nELSE 2 END AS b"
    shell = f'#!/bin/bash\n# it\'s nightly\nhive -e "\nSELECT {case} FROM t"'
    function = f"CREATE FUNCTION f() RETURNS int AS $$\n\n\nSELECT {case} FROM t $$ LANGUAGE sql"
    for sql, dialect in ((shell, "hive"), (function, "postgres")):
        result = audit(sql, dialect)
        assert [(f.line, f.input) for f in result.findings] == [(5, "{{ col }}")]
        assert not result.errors


def test_a_case_that_is_repeated_to_group_by_is_judged_once():
    case, other = (f"CASE WHEN x < {cut} THEN 1 ELSE 2 END" for cut in (5, 6))
    result = audit(f"SELECT {case} b FROM t GROUP BY {case} ORDER BY {other}", "oracle")
    assert (result.read, [finding.name for finding in result.findings]) == (2, ["b", None])


def test_a_computed_result_is_given_as_its_sql():
    [finding] = audit("CASE WHEN x > 1 THEN x * 2 WHEN x > 5 THEN 0 END", "hive").findings
    assert (finding.kind, finding.example, finding.result) == ("unreachable", 6, "x * 2")


@pytest.mark.parametrize(
    ("dialect", "first_lines"),
    [
        ("tsql", "USE loans\nGO"),
        ("tsql", "SELECT a\nFROM t"),
        ("tsql", "PRINT 'a'\nPRINT 'b'"),
        ("oracle", "SELECT 1 FROM dual\n/"),
        ("teradata", "\n.SET WIDTH 200"),
        ("postgres", "\n\\set ON_ERROR_STOP on"),
    ],
)
def test_what_is_meant_for_a_client_is_no_error(dialect, first_lines):
    sql = f"{first_lines}\nSELECT CASE WHEN x < 5 THEN 1\nELSE 2 END AS b FROM t\n\n;"
    result = audit(sql, dialect)
    assert ([(f.name, f.line) for f in result.findings], result.errors) == ([("b", 4)], [])


@pytest.mark.parametrize("first_lines", ["{{ header }}\n", "${settings}\n{{ churn_guard() }}"])
def test_variables_before_a_statement_are_no_part_of_it(first_lines):
    filled = "WITH s AS (SELECT COALESCE(y, 0) AS x FROM t)"
    result = audit(
        f"{first_lines}\n{filled} SELECT CASE WHEN x < 5 THEN 1 ELSE 2 END FROM s", "hive"
    )
    assert (result.read, result.findings, result.errors) == (1, [], [])


def test_a_comment_silences_only_its_own_finding():
    case = "CASE WHEN x < 1 THEN 1\nWHEN x < 0 THEN 2 {}\n{}\nELSE 3 END"
    ignore = "-- bin2sql: ignore "
    assert kinds(case.format(ignore + "unreachable", "")) == ["null_in_bin"]
    assert kinds(case.format("", ignore + "null_in_bin, it is meant")) == ["unreachable"]
    assert kinds(case.format(ignore + "null_in_bin", "")) == ["unreachable", "null_in_bin"]
    assert audit(f"SELECT ( FROM {ignore}error", "hive").ok
    assert not audit(f"SELECT ( FROM {ignore}gap", "hive").ok


FAULTY = "SELECT CASE WHEN x <= 1 THEN 'a'\nWHEN x BETWEEN 2 AND 3 THEN 'b' ELSE 'c' END b FROM t"


def test_the_command_goes_on_after_a_file_that_it_cannot_read(cli):
    Path("models/target").mkdir(parents=True)
    for name, text in {
        "dbt_project.yml": "",
        "a.sql": "SELECT 1;\nSELECT (a FROM WHERE",
        "b.sql": "SELECT " + "(" * 1000,
        "c.SQL": FAULTY,
        "target/c.sql": FAULTY,
    }.items():
        Path("models", name).write_text(text)
    printed = cli("audit", "models", "--dialect", "teradata", status=2).output
    assert "a.sql:2: cannot be read as teradata SQL" in printed
    assert "b.sql: line 1 has brackets and CASEs over the limit" in printed
    assert "c.SQL:2: null_in_bin in b: x = NULL gets 'c', just as 4 does." in printed
    assert "FAILED: 2 findings in 1 CASE of 3 files; 2 errors." in printed
    as_json = cli("audit", "models/c.SQL", "--dialect", "hive", "--json", status=1).stdout
    examples = {item["kind"]: item["example"] for item in json.loads(as_json)["findings"]}
    assert examples == {"gap": 1.5, "null_in_bin": None}


def test_bad_input_is_refused():
    for arguments, message in [
        (("SELECT 1", "orcale"), "Did you mean 'oracle'"),
        ((" " * 5_000_001, "hive"), "over the limit of 5 MB"),
        ((Path("nowhere"), "hive"), "there is no file or folder nowhere"),
    ]:
        with pytest.raises(Bin2SqlError, match=message):
            audit(*arguments)


def test_rows_are_counted_on_data_or_in_the_table_that_is_read_and_nothing_is_run():
    rows = pa.table({"x": [1.0, 1.5, 1.25, None, 7.0, None, None]})
    assert [finding.rows for finding in audit(FAULTY, "hive", rows).findings] == [2, 3]
    connection = duckdb.connect()
    connection.from_arrow(rows).create("t")
    result = audit(f"{FAULTY}; DROP TABLE t", "duckdb", engine=connection, where="x < 1.3")
    assert [finding.rows for finding in result.findings] == [1, 0]
    two = audit(f"{FAULTY}_unbuilt;\n{FAULTY}", "duckdb", engine=connection)
    assert [finding.rows for finding in two.findings] == [None, None, 2, 3]
    assert connection.sql("SELECT count(*) FROM t").fetchall() == [(7,)]
    assert [finding.rows for finding in audit(FAULTY, "hive", {"y": [1]}).findings] == [None, None]
