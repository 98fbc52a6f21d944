import math
import random
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, Feature, Spec, audit, from_sql, generate, load
from bin2sql.importing import case_features
from bin2sql.sql.dialects.registry import DIALECTS
from tests.cases import written
from tests.cases.written import answers, rows_around


def results(spec, name, rows):
    kind = "value" if spec.feature(name).values else "label"
    return spec.select(name).transform(rows, kind)[0].to_pylist()


def test_random_cases_of_every_form_give_duckdbs_answers(seed=0, count=54):
    chance = random.Random(seed)
    forms = [written.any_case, written.sound_ladder, written.any_case, written.sound_ranges]
    for turn in range(count):
        case = forms[turn % 4](chance, chance.choice(written.INPUTS))
        rows = rows_around(case.cuts)
        if turn % 9 == 0:
            case = written.sound_lists(chance)
            if "'" in case.conditions[0]:
                rows = pa.table({"x": ["a", "A", "b", "b ", "", "it's", "é", "z", None]})
        spec = from_sql(chance.choice(written.PLACES).format(case), "duckdb")
        assert results(spec, "band", rows) == answers(case, rows), str(case)


GENERATED = [
    Feature("a", "number", cuts=[-1.5, 0.1 + 0.2, 7], closed="right", special=[[-9, 0], [7]]),
    Feature("b", "integer", cuts=list(range(0, 75, 3)), merge={"missing": 2}),
    Feature("c", "integer", cuts=[5, 5, 2**40], closed=["left", "right", "left"]),
    Feature("d", "integer", cuts=[-(2**60), 2**53 + 1], special=[[2**62 + 1]]),
    Feature("e", "text", groups=[["z", "it's"], ["é\\\n"]], rare=["r"], special=[["?"]]),
    Feature("f", "integer", groups=[[2, 0], [-5]], merge={"unseen": 1}),
    Feature("g", "date", cuts=["2020-01-01", "2021-06-30"], closed="right"),
    Feature("h", "timestamp", cuts=["2020-01-01 10:00:00.25"]),
    Feature("i", "timestamptz", cuts=["2020-01-01 10:00:00+00:00"]),
    Feature("j", "boolean", groups=[[True], [False]]),
    Feature("k", "number", cuts=[]),
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_generated_sql_audits_clean_and_imports_to_the_same_bins(dialect):
    features = [f for f in GENERATED if f.type in DIALECTS[dialect].times or f.name != "i"]
    sql = generate(Spec.of(features), dialect)
    result = audit(sql, dialect)
    assert (result.ok, result.read, result.passed_over) == (True, len(features), [])
    # The SQL for these dialects does not show these columns' types.
    types = {"sqlite": {"c": "integer", "i": "timestamptz"}, "tsql": {"j": "boolean"}}
    spec = from_sql(sql, dialect, types=types.get(dialect))
    assert [f.rule for f in spec.features.values()] == [f.rule for f in features]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.quick_cases("hive", "postgres", "sqlite", "trino")
def test_the_generated_sql_of_a_card_audits_clean_and_imports_to_the_same_scores(dialect):
    rows = rows_around([2, 5]).append_column("y", rows_around([1, 9])["x"])
    cases = "CASE WHEN x < 2 THEN 5 WHEN x < 5 THEN 1 ELSE 9 END + CASE y WHEN 1 THEN 3 ELSE 0 END"
    spec = from_sql(f"{cases} AS z, CASE WHEN {cases} < 6 THEN 'a' ELSE 'b' END AS band", "hive")
    lines = spec.scorecard.features
    baselines = {name: replace(points, baseline=9) for name, points in lines.items()}
    spec = replace(spec, scorecard=replace(spec.scorecard, features=baselines))
    totals = ["score", "band"]
    assert audit(
        generate(spec, dialect, emit="select", table="t", value=[*totals, "reasons"]), dialect
    )
    again = from_sql(generate(spec, dialect, emit="select", table="t", value=totals), dialect)
    assert again.transform(rows, totals) == spec.transform(rows, totals)


CARD = """
CREATE TABLE staged AS
SELECT
  CASE WHEN nvl(x, 0) < 2 THEN -0.5 WHEN nvl(x, 0) <= 5 THEN 0.25 ELSE 1 END AS x_woe,
  CASE WHEN days <= 3 THEN 1.5 WHEN days > 7 THEN -2 END AS days_woe,
  x AS y
FROM (SELECT *, datediff(closed, opened) AS days FROM t) d;
WITH scored AS (
  SELECT *, 0.1 - 0.8 * x_woe + coalesce(days_woe, 0) / 2
    + CASE WHEN y IN (1, 9) THEN 1 ELSE 0 END AS z
  FROM staged
)
SELECT z, 1 / (1 + exp(-z)) AS pd,
  CASE WHEN z <= -0.7 THEN 'low' WHEN z < 0.66 THEN 'mid' ELSE 'high' END AS grade
FROM scored
"""


def test_a_staged_sum_with_a_logistic_and_bands_becomes_the_card(caplog):
    spec = from_sql(CARD, "hive")
    assert list(spec.features) == ["x_woe", "days_woe", "x"]
    assert "score is 100 times the SQL's z" in caplog.text and spec.scorecard.reverse
    rows, connection = rows_around([2, 5]), duckdb.connect()
    connection.register("t", rows)
    sql = CARD.replace("nvl", "coalesce").replace("datediff(closed, opened)", "closed - opened")
    totals, chances, grades = zip(*connection.sql(sql).fetchall(), strict=True)
    ours = spec.transform(rows, ["score", "probability", "band"]).to_pydict()
    assert ours["score"] == [round(total * 100) for total in totals]
    assert ours["probability"] == [round(chance, 6) for chance in chances]
    assert ours["band"] == list(grades) and len(set(grades)) == 3


def test_random_totals_give_duckdbs_answers(seed=0, count=9):
    chance = random.Random(seed)
    for turn in range(count):
        sql, cuts = written.any_total(chance, place=turn % 3)
        rows, connection = rows_around(cuts), duckdb.connect()
        connection.register("t", rows)
        totals, chances, grades = zip(*connection.sql(sql).fetchall(), strict=True)
        ours = from_sql(sql, "duckdb").transform(rows, ["score", "probability", "band"]).to_pydict()
        assert any(ours["score"] == [z * 10**power for z in totals] for power in range(4)), sql
        assert ours["probability"] == pytest.approx(chances, abs=1e-6), sql
        assert ours["band"] == list(grades), sql


def test_a_ratio_in_a_cross_apply_becomes_an_expression():
    ratio = "CROSS APPLY (SELECT CAST(t.a AS FLOAT) / NULLIF(t.b, 0) AS a) r"
    spec = from_sql(f"SELECT c = CASE WHEN r.a < 0.5 THEN 1 ELSE 2 END FROM t {ratio}", "tsql")
    assert results(spec, "c", pa.table({"a": [1, 1, 1], "b": [3, 2, 0]})) == [1, 2, 2]


def test_a_case_with_no_alias_is_named_after_its_column():
    case = "CASE WHEN age < 30 THEN 1 ELSE 2 END"
    assert list(from_sql(case, "hive").features) == ["age"]
    assert list(from_sql(f"SELECT {case}, 1 + {case} FROM t", "hive").features) == ["age"]


TWO = "CASE WHEN a < 1 THEN 1 ELSE 2 END AS p, CASE WHEN b < 1 THEN 3 {} END AS q"


@pytest.mark.parametrize(
    ("total", "ending", "reason"),
    [
        ("p + q", "", "is NULL when q is, as for a NULL input"),
        ("p + q + c", "ELSE 4", "has c, which is neither a CASE nor a constant"),
        ("p * q", "ELSE 4", "no multiple of a CASE"),
        ("round(p * 0.3 + q)", "ELSE 4", "rounds its fractions away"),
        ("(p + q) / 2", "ELSE 4", "rounds its fractions away"),
        ("p * 0.1234567 + q", "ELSE 4", "would span over 100,000 points"),
        ("p + q", "ELSE b", "adds the CASE on line 1, and that was passed over"),
    ],
)
def test_a_total_that_no_card_gives_exactly_is_passed_over(total, ending, reason, caplog):
    spec = from_sql(f"SELECT {total} AS s FROM (SELECT {TWO.format(ending)} FROM t) u", "postgres")
    assert spec.scorecard is None and "p" in spec.features
    assert "passed over s, which " in caplog.text and reason in caplog.text


@pytest.mark.parametrize(
    ("dialect", "column", "reason"),
    [
        ("postgres", "CASE WHEN a / b < 1 THEN 1 END AS c", "cannot say exactly"),
        ("duckdb", "CASE WHEN a / b < 1 THEN 1 WHEN a / b > 1 THEN 2 END c", "where a spec would"),
        ("tsql", "CASE WHEN CAST(a AS REAL) / 2 < 1 THEN 1 END AS c", "cannot say exactly"),
        ("hive", "CASE WHEN ln(a) < 1 THEN 1 END AS c", "tests LN\\(a\\)"),
        ("hive", "CASE WHEN {{ x }} < 1 THEN 1 END AS c", "only the compiled SQL"),
        ("hive", "CASE WHEN a < 1 THEN a ELSE 1 END AS c", "gives a, which is not a constant"),
        ("bigquery", "CASE WHEN loan.a < 1 THEN 1 END AS c", "a field and not a column"),
        ("hive", "CASE WHEN a < 1 THEN true END AS c", "only text, or only numbers"),
        ("hive", "sum(CASE WHEN a < 1 THEN 1 END) AS c", "only a part of that column"),
        ("hive", "CAST(CASE WHEN a < 1 THEN 1.5 END AS INT) AS c", "where a spec would give 1.5"),
        ("hive", "CASE WHEN a < 1 THEN", "line 1: cannot be read as hive SQL"),
    ],
)
def test_nothing_is_approximated(dialect, column, reason):
    with pytest.raises(Bin2SqlError, match=reason):
        from_sql(f"SELECT {column} FROM t", dialect)


def test_namesakes_do_not_take_each_others_place(caplog):
    pairs = [("a.x", "p"), ("b.x", "q"), ("y", "P")]
    columns = ", ".join(f"CASE WHEN {column} < 1 THEN 1 END AS {name}" for column, name in pairs)
    assert list(from_sql(f"SELECT {columns} FROM a JOIN b USING (id)", "hive").features) == ["p"]
    assert "that of another table" in caplog.text and "the name of another CASE" in caplog.text


def test_a_long_decimal_cuts_where_duckdb_does():
    chance = random.Random(1)
    cuts = sorted(chance.uniform(1, 9) for _ in range(40))
    case = f"CASE {' '.join(f'WHEN x < {cut} THEN {i}' for i, cut in enumerate(cuts))} END"
    rows = pa.table({"x": [math.nextafter(cut, side) for cut in cuts for side in (0, cut, 10)]})
    assert results(from_sql(f"{case} AS b", "duckdb"), "b", rows) == answers(case, rows)


def test_the_proof_stops_a_wrong_reading(monkeypatch):
    edge = case_features._edge
    monkeypatch.setattr(case_features, "_edge", lambda *a: edge(*a)._replace(closed="left"))
    with pytest.raises(Bin2SqlError, match=r"gives 1 for x = 5\.0, where a spec would give 2"):
        from_sql("CASE WHEN x <= 5 THEN 1 ELSE 2 END AS b", "duckdb")


def test_the_command_prints_the_faults_and_replaces_nothing_without_force(cli):
    Path("a.sql").write_text("SELECT CASE WHEN x < 5 THEN 'a' ELSE 'b' END AS band FROM t")
    other = Feature("other", "number", cuts=[1])
    Spec.of([other]).save()
    assert "null_in_bin in band" in cli("import", "a.sql", "--dialect", "oracle").output
    band = load().feature("band")
    assert (band.cuts, band.labels, band.merge) == ((5,), ("a", "b"), {"missing": 1})
    cli("import", "a.sql", "--dialect", "oracle")  # the same again replaces nothing

    load().with_features([replace(band, cuts=[6])]).save()
    edited = Path("bins.yml").read_text()
    assert "--force" in cli("import", "a.sql", "--dialect", "oracle", status=2).output
    assert Path("bins.yml").read_text() == edited
    cli("import", "a.sql", "--dialect", "oracle", "--force")
    assert list(load().features.values()) == [other, band]
