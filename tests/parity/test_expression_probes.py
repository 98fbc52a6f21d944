"""Probes through an expression reach the inputs and results where SQL could go wrong."""

import math
from datetime import date, datetime

import duckdb
import pytest

from bin2sql.parity.probes.expressions import expression_probes
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.sql.dialects.registry import get_dialect
from tests.expressions import plain, random_expressions
from tests.sql.expression_runs import columns_in


def probed(text, points=(), dialect="duckdb", types=None):
    """Each table's rows, with the expression's value as `result`."""
    expression = parse_expression(text, types)
    return {
        name: table.append_column("result", evaluate(expression, columns_in(table)))
        for name, table in expression_probes(expression, points, get_dialect(dialect))
    }


def results(table):
    return set(table["result"].to_pylist())


def test_a_ratio_lands_on_each_cut_and_on_the_doubles_beside_it():
    tables = probed("debt / income", [0.2, 0.45, 1234.5])
    assert list(tables) == ["double", "float", "decimal", "bigint"]
    for cut in (0.2, 0.45, 1234.5):
        found = results(tables["double"]) - {None}
        assert cut in found
        assert cut - max(value for value in found if value < cut) <= 2 * math.ulp(cut)
        assert min(value for value in found if value > cut) - cut <= 2 * math.ulp(cut)
    pairs = {repr((row["debt"], row["income"])) for row in tables["double"].to_pylist()}
    assert {"(inf, inf)", "(0.0, 0.0)", "(None, None)"} <= pairs
    for odd in ("None", "nan", "0.0"):
        assert any(pair.endswith(f", {odd})") and not pair.startswith(f"({odd}") for pair in pairs)


@pytest.mark.parametrize(
    ("text", "points", "wanted"),
    [
        ("date_diff('day', opened, closed)", [30, 365], {29, 30, 31, 364, 365, 366}),
        ("year(d)", [2019], {2018, 2019, 2020}),
        ("hour(d)", [17], {16, 17, 18}),
        ("floor(x / 1000)", [-42], {-43, -42, -41}),
        ("case when x * y = 12345 then 1 else 0 end", [1], {0, 1}),
        ("lower(trim(city))", ["paris", "new york"], {"paris", "new york", "pari"}),
        ("substring(code, 3, 2)", ["QZ"], {"QZ", "qz"}),
        ("coalesce(d, e)", [date(2019, 5, 1)], {datetime(2019, 5, 1)}),
    ],
)
def test_results_reach_each_point(text, points, wanted):
    types = {"d": "timestamp", "e": "timestamp"}
    assert wanted <= results(next(iter(probed(text, points, types=types).values())))


@pytest.mark.parametrize(
    ("text", "storage", "careless"),
    [
        ("a / b", "bigint", "a // nullif(b, 0)"),
        ("a / b", "double", "a / b"),
        ("a + 0.2 > 0.3", "decimal", "a + 0.2 > 0.3"),
        ("a < 0.7", "float", "CASE WHEN NOT isnan(a) THEN a < 0.7 END"),
        ("coalesce(a, 0)", "double", "coalesce(a, 0)"),
        ("date_diff('day', a, b)", "timestamp", "date_sub('day', a, b)"),
        ("year(a)", "date", "isoyear(a)"),
        ("isodow(a)", "date", "dayofweek(a)"),
        ("trim(a)", "text", "trim(a, ' ')"),
        ("left(a, 1)", "text", "left_grapheme(a, 1)"),
        ("a = 'north'", "text", "lower(a) = 'north'"),
    ],
)
def test_careless_sql_is_caught(text, storage, careless):
    table = probed(text)[storage]
    found = duckdb.from_arrow(table).project(careless).to_arrow_table().column(0).to_pylist()
    assert list(map(plain, found)) != list(map(plain, table["result"].to_pylist()))


def test_only_what_the_engine_takes():
    ratios = probed("a * b * 1e290", [1e-300, 1e300], "mysql")["double"]
    assert len(ratios) > 20
    assert all(
        math.isfinite(v) for column in ratios.columns for v in column.drop_null().to_pylist()
    )
    assert "É" in probed("lower(s)")["text"]["s"].to_pylist()
    assert "É" not in probed("lower(s)", dialect="sqlite")["text"]["s"].to_pylist()
    assert "ﬁn" not in probed("upper(s)", dialect="spark")["text"]["s"].to_pylist()
    assert not any(
        "\0" in (text or "")
        for text in results(probed("s", ["\0"], "postgres", {"s": "text"})["text"])
    )


def test_tables_are_small_and_the_same_every_time(probe_searches):
    dialect = get_dialect("duckdb")
    points = {"number": [cut / 7 for cut in range(100)], "integer": [1, 5], "text": ["a", "b"]}
    for sample in random_expressions("probes", 6):
        aims = points.get(sample.expression.type, [])
        for _, table in expression_probes(sample.expression, aims, dialect):
            assert 2 < len(table) <= 600, sample.text
    first = repr(probed("a / b", [0.3])["float"].to_pylist())
    probe_searches.clear()
    assert repr(probed("a / b", [0.3])["float"].to_pylist()) == first
