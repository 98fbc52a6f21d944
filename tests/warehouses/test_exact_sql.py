"""Every kind of SQL, on each dialect's own engine, against exact answers."""

import random
from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings

from bin2sql import Bin2SqlError, Feature, check, generate
from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.spec.measures import psi_parts
from bin2sql.spec.outputs import BIN_KINDS
from bin2sql.sql import select as statements
from tests.awkward import STRINGS
from tests.sql.specs import (
    STORAGES,
    VALUES,
    awkward_spec,
    exact_id,
    probe_table,
    random_features,
    spec_of,
    wrong_answers,
)
from tests.warehouses.conftest import ENGINES


@pytest.fixture(scope="module", params=[*ENGINES, "hive_vectorized"])
def site(request):
    """An engine, in a zone other than UTC, with the awkward spec's tables and rows loaded."""
    site = request.getfixturevalue(request.param)
    site.set_zone("America/New_York")
    site.spec = awkward_spec(site.dialect)
    site.rows = {}
    for storage in STORAGES:
        rows = probe_table(site.spec, site.dialect, storage)
        site.rows[storage] = site.load(rows), rows
    site.run_script(generate(site.spec, site.dialect.name, "tables"))
    yield site
    site.set_zone("UTC")


@pytest.mark.parametrize("storage", STORAGES)
def test_columns(site, storage):
    name, rows = site.rows[storage]
    values = BIN_KINDS if storage == "double" else "id"
    columns = generate(site.spec, site.dialect.name, value=values)
    answers = site.engine.query(f"SELECT n,\n{columns} FROM {name}")
    assert wrong_answers(site.spec, values, rows, answers) == []


@pytest.mark.parametrize("storage", STORAGES)
def test_joins_to_the_tables(site, storage):
    name, rows = site.rows[storage]
    values = BIN_KINDS if storage == "double" else "id"
    # The other features' columns are the same in every round.
    varying = (
        ("number", "integer", "date", "timestamp") if storage == "float" else ("number", "integer")
    )
    chosen = [
        f.name for f in site.spec.features.values() if storage == "double" or f.type in varying
    ]
    spec = site.spec.select(chosen)
    sql = generate(spec, site.dialect.name, "select", values, table=name, join_tables=True)
    answers = site.engine.query(sql)
    assert answers.column_names[: rows.num_columns] == rows.column_names
    assert wrong_answers(spec, values, rows, answers) == []


@pytest.mark.parametrize("storage", ["double", "bigint"])
def test_select_with_joins_to_constant_rows(site, storage):
    name, rows = site.rows[storage]
    eager = replace(site.dialect, limits=replace(site.dialect.limits, join_above=0))
    bins = statements.binner(site.spec, eager)
    sql = statements.select(site.spec.plan(BIN_KINDS), eager, f"{name} AS source", bins)
    assert sql.count("LEFT JOIN") == 4
    answers = site.engine.query(sql)
    assert answers.column_names[: rows.num_columns] == rows.column_names
    assert wrong_answers(site.spec, BIN_KINDS, rows, answers) == []


def test_the_time_zone_changes_nothing(site):
    name, rows = site.rows["float"]
    site.set_zone("UTC")
    answers = site.engine.query(generate(site.spec, site.dialect.name, "select", table=name))
    site.set_zone("America/New_York")
    assert wrong_answers(site.spec, "id", rows, answers) == []


def test_a_cut_in_an_hour_that_the_zone_skips(site):
    spec = spec_of(Feature("x", "timestamp", cuts=["2024-03-10 02:30"]))
    moments = [datetime(2024, 3, 10, 1, 59), datetime(2024, 3, 10, 3, 10)]
    rows = pa.table({"n": [0, 1], "x": moments})
    sql = generate(spec, site.dialect.name, "select", table=site.load(rows))
    assert wrong_answers(spec, "id", rows, site.engine.query(sql)) == []


def test_a_table_script_run_again_doubles_nothing(site):
    site.run_script(generate(site.spec.select(["trip km"]), site.dialect.name, "tables"))
    ids = site.engine.query("SELECT group_id FROM dim_trip_km_group")[0].to_pylist()
    assert sorted(ids) == [-4, -3, 0, 1, 2, 3, 4]


def test_drift_is_pythons_psi(site):
    name, rows = site.rows["double"]
    found = site.engine.query(generate(site.spec, site.dialect.name, "drift", table=name))
    expected = {}
    for feature in site.spec.features.values():
        counts = Counter(exact_id(feature, value) for value in rows[feature.name].to_pylist())
        sides = [(item.rows, counts[item.id]) for item in feature.counted.bins]
        expected[feature.name] = psi_parts(*np.array(sides).T).sum()
    psi = dict(zip(found["feature"].to_pylist(), found["psi"].to_pylist(), strict=True))
    assert psi == pytest.approx(expected, abs=1e-9, rel=0)
    assert set(found["row_count"].to_pylist()) == {len(rows)}


def test_the_parity_query_finds_nothing(site):
    repeats = ("trip km", "a/b", "rate", "kind", "label")  # each would cost Trino seconds
    spec = site.spec.select(name for name in site.spec.features if name not in repeats)
    sql = generate(spec, site.dialect.name, "parity", ["id", "label", "woe"])
    assert site.engine.query(sql).to_pylist() == []


def test_the_parity_query_names_the_probes_that_an_altered_cut_moves(site):
    sql = generate(spec_of(Feature("x", "integer", cuts=[6, 20])), site.dialect.name, "parity")
    found = site.engine.query(sql.replace("x < 6", "x <= 6")).to_pylist()
    assert {row["stored_as"] for row in found} == set(STORAGES)
    assert {(r["feature"], float(r["probe"]), r["expected"], r["actual"]) for r in found} == {
        ("x", 6.0, "1", "0")
    }


@pytest.fixture
def grouping(site, request):
    if getattr(site.engine, "vectorized", False):
        reason = "pyspark's jars lack a method that any vectorized GROUP BY on a table calls"
        request.applymarker(pytest.mark.xfail(raises=Bin2SqlError, reason=reason))


def test_check_passes_on_probes_and_on_a_table(site, grouping):
    name, rows = site.rows["float"]
    chosen = {"order", "1st", "距离", "cnt", "group_id", "high"} & set(site.spec.features)
    result = check(site.spec, data=name, engine=site.address, features=sorted(chosen))
    assert (result.mismatches, result.simulated) == ([], False)
    assert {own.rows for own in result.features.values()} == {len(rows)}


def test_check_counts_the_rows_that_a_stale_file_gets_wrong(site, grouping, tmp_path):
    old, new = (spec_of(Feature("x", "number", cuts=[cut])) for cut in (5.5, 7.5))
    (tmp_path / "old.sql").write_text(generate(old, site.dialect.name))
    name = site.load(pa.table({"x": [1.0, 6.0, 6.0, 7.0, 9.0, None]}))
    result = check(new, data=name, engine=site.address, sql=tmp_path / "old.sql")
    assert {item.input: item.rows for item in result.mismatches if item.rows} == {6: 2, 7: 1}


def test_the_vectorized_hive_is_vectorized(hive_vectorized):
    name = hive_vectorized.load(pa.table({"x": [0.5]}))
    sql = generate(spec_of(Feature("x", "number", cuts=[0.7])), "hive", "select", table=name)
    assert "Execution mode: vectorized" in str(
        hive_vectorized.engine.ask("query", f"EXPLAIN {sql}")
    )


def test_random_specs(site):
    drawn = []

    @settings(max_examples=40, phases=[Phase.generate])
    @given(random_features([k for k in VALUES if k != "timestamptz" or k in site.dialect.times]))
    def draw(case):
        drawn.append(case)

    draw()
    spec = spec_of(*(replace(f, name=f"x{i}") for i, (f, _) in enumerate(drawn)))
    columns = {
        f"x{i}": pa.array([*values, *[None] * (17 - len(values))], ARROW_TYPES[feature.type])
        for i, (feature, values) in enumerate(drawn)
    }
    rows = pa.table({"n": range(17), **columns})
    site.set_zone("UTC")
    answers = site.engine.query(generate(spec, site.dialect.name, "select", table=site.load(rows)))
    site.set_zone("America/New_York")
    assert wrong_answers(spec, "id", rows, answers) == []


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark", "hive"])
def test_50000_categories_load_and_join(engine, request):
    site = request.getfixturevalue(engine)
    names = [*STRINGS, *(f"c{i}" for i in range(50_000 - len(STRINGS)))]
    groups = [names[i:49_000:7] for i in range(7)]
    spec = spec_of(Feature("big", "text", groups=groups, rare=names[49_000:]))
    script = generate(spec, site.dialect.name, "tables", prefix="large_")
    site.run_script(script)
    if engine in ("duckdb", "postgres"):  # the others load a small table again in other tests
        site.run_script(script)

    values = [*names, "C1", None]
    expected = [*(i % 7 for i in range(49_000)), *[-1] * 1000, -2, -3]
    order = random.Random(0).sample(range(len(values)), len(values))
    name = site.load(pa.table({"n": order, "big": [values[i] for i in order]}))
    sql = generate(spec, site.dialect.name, "select", table=name, join_tables=True, prefix="large_")
    assert site.engine.query(sql).sort_by("n")["big_group"].to_pylist() == expected
