"""A scorecard's SQL on the engines that need no server, and what it refuses."""

import os
from pathlib import Path

import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, Feature, generate
from bin2sql.engines.opening import open_engine
from bin2sql.sql.dialects.registry import DIALECTS
from tests.spec.cards import CARD_VALUES, with_card
from tests.sql import computed
from tests.sql.scored import SHARED_CODES, TURNED, computed_card, wide_card, wide_rows, wrong_totals
from tests.sql.specs import spec_of
from tests.warehouses.warehouses import DuckDBWarehouse, SQLiteWarehouse

SPEC = computed_card(["young", "burden", "initial", "owes", "grid"], **TURNED)
ROWS = computed.rows(100)


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def site(request):
    kind = {"duckdb": DuckDBWarehouse, "sqlite": SQLiteWarehouse}[request.param]
    with open_engine(request.param) as engine:
        yield kind(engine, None)


def require_exact(site, spec, rows, values, **options):
    sql = generate(spec, site.dialect.name, "select", values, table=site.load(rows), **options)
    found = site.engine.query(sql)
    assert found.column_names == [*rows.column_names, *spec.plan(values).names]
    assert wrong_totals(spec, rows, found) == []


@pytest.mark.parametrize("values", [*CARD_VALUES, ["reasons", "id", "band", "points", "score"]])
@pytest.mark.parametrize("join_tables", [False, True])
def test_select(site, values, join_tables):
    site.run_script(generate(SPEC, site.dialect.name, "tables"))
    require_exact(site, SPEC, ROWS, values, join_tables=join_tables)


def test_columns(site):
    columns = generate(SPEC, site.dialect.name, value=CARD_VALUES)
    found = site.engine.query(f"SELECT n, {columns} FROM {site.load(ROWS)}")
    assert wrong_totals(SPEC, ROWS, found) == []


@pytest.mark.parametrize("count", [1, 64])
def test_fewer_features_than_reasons_and_more_than_a_sum_takes(site, count):
    spec = wide_card(count)
    require_exact(site, spec, wide_rows(spec, 40), CARD_VALUES)


@pytest.mark.parametrize("card", SHARED_CODES)
def test_features_and_bins_that_share_a_code_are_one_reason(site, card):
    spec = SHARED_CODES[card]
    rows = wide_rows(spec)
    require_exact(site, spec, rows, ["score", "reasons"])
    in_python = spec.transform(rows, "reasons").append_column("n", rows["n"])
    assert wrong_totals(spec, rows, in_python) == []


def test_the_sql_for_shared_codes_does_not_grow_with_the_scale():
    codes = {f"x{i}": f"R{i % 2}" for i in range(10)}
    coarse, fine = (
        len(generate(wide_card(10, spread=spread, codes=codes), "sqlite", value="reasons"))
        for spread in (20, 2000)
    )
    assert fine < 1.1 * coarse


def test_a_feature_that_is_joined_to_constant_rows(site):
    names = [f"c{i}" for i in range(60)]
    spec = wide_card(2).with_features([Feature("town", "text", groups=[names[::2], names[1::2]])])
    towns = pa.array([*names[:38], "?", None])
    rows = wide_rows(wide_card(2), 40).append_column("town", towns)
    require_exact(site, with_card(spec, **TURNED), rows, ["id", "probability", "reasons"])


def test_a_card_with_no_adverse_bin(site):
    spec = with_card(wide_card(2), spread=0)
    require_exact(site, spec, wide_rows(spec, 5), CARD_VALUES)


def test_only_the_tables_of_the_cards_features_have_points(site):
    site.run_script(generate(SPEC, site.dialect.name, "bins"))
    found = site.engine.query("SELECT group_id, points FROM dim_young_bin").to_pydict()
    lines = SPEC.scorecard.features["young"].bins
    assert dict(zip(*found.values(), strict=True)) == {line.id: line.points for line in lines}
    assert "points" not in site.engine.query("SELECT * FROM dim_owes_bin").column_names


def test_golden_file():
    """After a deliberate change, rewrite the file by running with UPDATE_GOLDEN=1."""
    km, region = Feature("km", "integer", cuts=[6]), Feature("region", "text", groups=[["north"]])
    spec = with_card(spec_of(km, region), codes={"km": "R01"})
    sql = "\n".join(generate(spec, name, "select", CARD_VALUES, table="t") for name in DIALECTS)
    path = Path(__file__).with_name("golden") / "scorecard.sql"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(sql, encoding="utf-8")
    assert sql == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("emit", ["columns", "select", "tables", "bins", "parity"])
def test_a_stale_card_generates_nothing(emit):
    value = "id" if emit in ("tables", "bins") else "score"
    table = "t" if emit == "select" else None
    with pytest.raises(Bin2SqlError, match="stale, as the bins of 'young' have changed"):
        generate(SPEC.split("young", 50), "duckdb", emit, value, table=table)


@pytest.mark.parametrize("emit", ["tables", "bins", "drift"])
def test_output_about_single_features_has_no_totals(emit):
    with pytest.raises(Bin2SqlError, match="about single features, so it has no band"):
        generate(SPEC, "duckdb", emit, "band", table="t" if emit == "drift" else None)


@pytest.mark.parametrize("dialect", ["trino", "clickhouse"])
def test_columns_that_an_engine_cannot_take_are_refused(dialect):
    with pytest.raises(Bin2SqlError, match="works out each feature's points only once"):
        generate(wide_card(100), dialect, value=CARD_VALUES)


def test_text_that_an_engine_would_cut_short_is_refused():
    spec = with_card(wide_card(1), codes={"x0": "a\0b"})
    with pytest.raises(Bin2SqlError, match="sqlite cannot work with the text of the reason"):
        generate(spec, "sqlite", value="reasons")
