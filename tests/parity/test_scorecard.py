"""`check` and the parity query on a scorecard's totals: what they try, and what they catch."""

import duckdb
import pytest

from bin2sql import Bin2SqlError, check, generate
from bin2sql.engines.opening import open_engine
from bin2sql.parity.probes.scorecard import card_probes
from bin2sql.parity.results import CARD
from bin2sql.sql import reasons
from bin2sql.sql import scorecard as scoring
from bin2sql.sql import scorecard as totals
from bin2sql.sql.dialects.duckdb import DUCKDB
from tests.spec.cards import CARD_VALUES
from tests.sql import computed
from tests.sql.scored import SHARED_CODES, computed_card, exact_answers, wide_card, wide_rows
from tests.warehouses.warehouses import DuckDBWarehouse, SQLiteWarehouse

TOTALS = CARD_VALUES[1:]
SPEC = wide_card(3)
ROWS = wide_rows(SPEC, 200)


def probed(spec):
    rows = card_probes(spec.plan(TOTALS).scoring, DUCKDB).rows
    return list(exact_answers(spec, rows))


def test_probes_reach_every_bin_end_and_edge_and_every_number_of_reasons():
    spec = wide_card(6)
    answers, card = probed(spec), spec.scorecard
    for name, feature in spec.features.items():
        assert {row[f"{name}_group"] for row in answers} == {item.id for item in feature.bins}
    edges = {score for cut in card.bands.cuts for score in (cut - 1, cut)}
    assert {row["score"] for row in answers} >= {card.lowest, card.highest, *edges}
    shortfalls = [
        [
            gap
            for name, own in card.features.items()
            if (gap := own.usual - row[f"{name}_points"]) > 0
        ]
        for row in answers
    ]
    assert set(map(len, shortfalls)) >= {0, 1, 2, 3, 4, 5}
    assert any(len(set(own)) < len(own) <= 4 for own in shortfalls)  # a tie that shows


def test_probes_show_the_code_of_every_bin_that_can_be_a_reason():
    spec = wide_card(6, spread=2, bin_codes=[f"B{n}" for n in range(50)], reverse=True)
    adverse = {
        line.reason
        for points in spec.scorecard.features.values()
        for line in points.bins
        if line.points > points.usual
    }
    assert {row[f"reason_{n}"] for row in probed(spec) for n in range(1, 5)} == {*adverse, None}


def test_probes_reach_every_bin_of_features_that_share_columns():
    spec = computed_card(["young", "initial", "grid"])
    answers = probed(spec)
    for name, feature in spec.features.items():
        assert {row[f"{name}_group"] for row in answers} == {item.id for item in feature.bins}


@pytest.mark.parametrize("dialect", ["duckdb", "hive", "mysql", "tsql"])
def test_fresh_and_saved_sql_pass(dialect, tmp_path):
    spec = computed_card(["young"])
    (tmp_path / "card.sql").write_text(generate(spec, dialect, value=CARD_VALUES), "utf-8")
    fresh = check(spec, dialect, computed.rows(50))
    saved = check(spec, data=computed.rows(50), sql=tmp_path / "card.sql")
    for result in (fresh, saved):
        assert (result.mismatches, result.problems) == ([], [])
        assert result.features[CARD].rows == 50
        assert result.features[CARD].probes > spec.scorecard.highest - spec.scorecard.lowest


@pytest.mark.parametrize("card", ["some", "many"])
@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_shared_codes_pass_and_a_wrong_sum_fails(card, engine, monkeypatch):
    spec = SHARED_CODES[card]
    rows, kind = wide_rows(spec, 100), {"duckdb": DuckDBWarehouse, "sqlite": SQLiteWarehouse}
    with open_engine(engine) as opened:
        table = kind[engine](opened, None).load(rows)
        right = check(spec, data=table, engine=opened, value="reasons")
        monkeypatch.setattr(reasons, "sum_sql", lambda terms: terms[0])
        wrong = check(spec, engine=opened, value="reasons")
    assert (right.mismatches, right.features[CARD].rows) == ([], 100)
    assert wrong.features[CARD].wrong_probes > 0


def edited(module, name, old, new):
    """A way to break the SQL: a function of the generator gets part of its text wrong."""

    def apply(monkeypatch):
        right = getattr(module, name)

        def wrong(*arguments):
            sql = right(*arguments)
            assert old in sql
            return sql.replace(old, new)

        monkeypatch.setattr(module, name, wrong)

    return apply


BREAKS = {
    "base": ("score", edited(scoring, "score_sql", "550", "551")),
    "odds": ("probability", edited(totals, "_probability", "50.0e0", "50.01e0")),
    "band's edge": ("band", edited(totals, "_band", "< 550", "<= 550")),
    "ties": ("reasons", edited(reasons.ListRanking, "sql", "* 4 + 1", "* 4 + 5")),
}


@pytest.mark.parametrize("fault", BREAKS)
def test_broken_sql_fails_on_probes_on_rows_and_in_the_parity_query(fault, monkeypatch):
    value, apply = BREAKS[fault]
    apply(monkeypatch)
    with duckdb.connect() as connection:
        connection.register("t", ROWS)
        found = connection.sql(
            generate(SPEC, "duckdb", "select", value, table="t")
        ).to_arrow_table()
        names = SPEC.plan(value).names
        pairs = zip(exact_answers(SPEC, ROWS), found.to_pylist(), strict=True)
        wrong = sum(any(exact[name] != row[name] for name in names) for exact, row in pairs)
        assert wrong > 0
        for place in ({"data": ROWS}, {"data": "t", "engine": connection}):
            result = check(SPEC, value=value, **place)
            assert result.features[CARD].wrong_probes > 0
            assert result.features[CARD].wrong_rows == wrong
            assert not result.ok
        differences = connection.sql(generate(SPEC, "duckdb", "parity", value)).fetchall()
    assert {(row[0], row[3] in names) for row in differences} == {(CARD, True)}


def test_reasons_in_the_wrong_order_fail_in_a_simulation(monkeypatch):
    right = reasons.concatenation
    monkeypatch.setattr(reasons, "concatenation", lambda terms, *rest: right(terms[::-1], *rest))
    result = check(SPEC, "postgres", value="reasons")
    assert {item.column for item in result.mismatches} == {"reason_1"}


@pytest.mark.parametrize(
    "old, new, column",
    [
        ("THEN -6", "THEN -7", "score"),
        ("550\n", "551\n", "score"),
        ("'x1.'", "'x2.'", "reason_1"),
        ("< 560", "< 561", "band"),
    ],
)
def test_an_edit_to_a_saved_total_fails(old, new, column, tmp_path):
    sql = generate(SPEC, "postgres", value=["score", "band", "reasons"])
    (tmp_path / "card.sql").write_text(sql.replace(old, new, 1))
    [problem] = check(SPEC, sql=tmp_path / "card.sql").problems
    assert problem.startswith(f"The file's {column!r} cannot be proved")


def test_an_edit_to_saved_points_is_a_mismatch(tmp_path):
    sql = generate(SPEC, "duckdb", value="points")
    (tmp_path / "card.sql").write_text(sql.replace("THEN -6", "THEN -7", 1))
    found = check(SPEC, sql=tmp_path / "card.sql").mismatches
    assert {(item.column, item.python, item.sql) for item in found} == {("x0_points", -6, -7)}


def test_an_edited_dimension_table_fails():
    with duckdb.connect() as connection:
        connection.register("t", ROWS)
        connection.execute(generate(SPEC, "duckdb", "tables"))
        connection.execute("UPDATE dim_x2_group SET points = points + 1 WHERE kind = 'unseen'")
        result = check(SPEC, data="t", engine=connection, join_tables=True, value="score")
    assert result.features[CARD].wrong_rows == ROWS["x2"].to_pylist().count("z") > 0


def test_a_stale_card_fails_and_some_features_alone_have_no_totals():
    result = check(SPEC.split("x0", 9), features="x1")
    assert (result.ok, result.mismatches) == (False, [])
    assert "the scorecard is stale" in result.problems[0]
    assert list(check(SPEC, features="x1").features) == ["x1"]
    with pytest.raises(Bin2SqlError, match="the scorecard needs feature 'x0'"):
        check(SPEC, features="x1", value="score")
