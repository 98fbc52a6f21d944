"""Fitting, recounting and drift give the DataFrame's results on every engine."""

from datetime import UTC
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bin2sql
from bin2sql.sources.base import Request
from bin2sql.spec.records import Target
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows
from tests.awkward import COLUMNS, STRINGS
from tests.sources.opening import held_by_key, open_source
from tests.sources.shapes import assert_exact_ranges, many_values

FEATURES = {"distance": "tree", "hour": "jenks", "dest": "jenks", "tailnum": "shrunk_jenks"}


def test_the_flights(warehouse, flights):
    # Trino gets its rows in the text of one statement, whose length is limited.
    rows = flights[:: 30 if warehouse.dialect.name == "trino" else 5]
    table = pa.table(rows[[*FEATURES, "month", "late"]].reset_index(drop=True))
    name, engine = warehouse.load(table), warehouse.address
    spec = bin2sql.fit(table, "late", FEATURES)
    assert bin2sql.fit(name, "late", FEATURES, engine=engine) == spec
    summer = bin2sql.drift(spec, name, "month", engine=engine, where="month IN (6, 7)")
    assert summer == bin2sql.drift(spec, rows[rows.month.isin([6, 7])], "month")


@pytest.mark.parametrize(("target", "weight"), [("class", "w"), ("amount", None)])
def test_every_type_and_awkward_text(warehouse, target, weight):
    rng, size = np.random.default_rng(0), 400
    floats = [v for v in (0.7, -0.0, 0.0, 1e30, np.inf, np.nan, None) if warehouse.holds(v)]
    times = pd.date_range("2024-03-09 20:00:00.000001", periods=20, freq="337min").to_pydatetime()
    choices = {
        COLUMNS[0]: pa.array([*STRINGS, None]),
        COLUMNS[2]: pa.array(floats, pa.float32()),
        COLUMNS[5]: pa.array([2**53 + 1, 2**53, -5, None]),
        "exact": pa.array(["0.10", "12.25", None]).cast(pa.decimal128(10, 2)),
        "flag": pa.array([True, False, None]),
        "day": pa.array([*(time.date() for time in times), None]),
        "clock": pa.array([*times, None]),
        "instant": pa.array([*(time.replace(tzinfo=UTC) for time in times), None]),
        "class": pa.array(["a", "A", "a ", None]),
        "amount": pa.array(1e9 + rng.random(200)),
        "w": pa.array([0, 0.5, 2]),
    }
    if "timestamptz" not in warehouse.dialect.times:
        del choices["instant"]
    table = pa.table({k: v.take(rng.integers(0, len(v), size)) for k, v in choices.items()})
    spec = bin2sql.fit(table, target, list(choices)[:-3], weight=weight)
    again = bin2sql.recount(spec, warehouse.load(table), engine=warehouse.address)
    for name, feature in spec.features.items():
        ours, theirs = (one.table(name).select_dtypes("number") for one in (spec, again))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, err_msg=name)
        found = again.feature(name).counted.categories
        assert [c[:2] for c in found] == [c[:2] for c in feature.counted.categories]


def test_a_heavy_tailed_target_and_uneven_weights(warehouse):
    rng, size = np.random.default_rng(0), 400
    x = rng.integers(0, 4, size)
    amounts = pa.array(rng.lognormal(x, 2.5), mask=rng.random(size) < 0.1)
    table = pa.table({"x": x, "shop": x.astype(str), "y": amounts, "w": rng.lognormal(0, 1, size)})
    ours = bin2sql.fit(table, "y", ["x", "shop"], weight="w")
    name = warehouse.load(table)
    theirs = bin2sql.fit(name, "y", ["x", "shop"], weight="w", engine=warehouse.address)
    for feature in ours.features.values():
        other = theirs.feature(feature.name)
        assert (other.rule, other.counted.strength.z) == (feature.rule, feature.counted.strength.z)


def test_holdouts_and_counts(warehouse):
    rng, size = np.random.default_rng(0), 400
    x = rng.integers(0, 20, size)
    table = pa.table(
        {
            "town": rng.choice(np.array(["b", "B", "é", "a", None]), size),
            "part": pa.array(rng.random(size).round(1), mask=rng.random(size) < 0.1),
            "x": x,
            "y": (rng.random(size) < x / 30).astype(int),
            "n": rng.integers(0, 9, size),
        }
    )
    name = warehouse.load(table)
    rows = {"holdout": "part > 0.75", "count": "n", "where": "x > 0"}
    spec = bin2sql.fit(name, "y", ["x", "town"], engine=warehouse.address, **rows)
    assert spec == bin2sql.fit(table, "y", ["x", "town"], **rows)


def test_a_key_picks_the_same_rows(warehouse):
    numbers = [None, 0, -7, 2**53 - 1, *range(1, 77)]
    names = [
        None,
        "",
        "007",
        "a ",
        " a",
        "A",
        "é",
        "É",
        "😀",
        "o'neil",
        *map("C{}".format, range(70)),
    ]
    keys = {
        "big": pa.array([*numbers[:-2], 2**63 - 1, -(2**63) + 1]),
        "amount": pa.array([n if n is None else Decimal(n) for n in numbers], pa.decimal128(20, 0)),
        "gappy": pa.array(numbers, pa.float64()),
        "name": pa.array(names),
    }
    name = warehouse.load(pa.table({"place": range(len(numbers)), **keys}))
    for key, values in keys.items():
        plain = numbers if key == "gappy" else values.to_pylist()
        rows = Rows(name, warehouse.address, holdout="0.5", key=key)
        with open_rows(rows, bin2sql.Spec({}), "holdout") as opened:
            [([places], _)] = opened.source.joint_tallies([["place"]], Target())
        assert places.values.tolist() == np.flatnonzero(held_by_key(plain, 0.5)).tolist(), key


def test_counting_in_ranges(warehouse, monkeypatch):
    monkeypatch.setattr("bin2sql.sources.sql_source.EXACT_VALUES", 500)
    table = many_values(3000)
    if not warehouse.holds(np.nan):
        table = table.filter(~np.isnan(table["outliers"].to_numpy()))
    requests = [Request("outliers", [-9, 0.5]), *map(Request, ["skewed", "epoch", "moment"])]
    known = {"moment": "timestamp"}
    with open_source(warehouse.load(table), known, engine=warehouse.address) as source:
        for counts in source.count(requests, Target("y", 1)):
            assert counts.greatest is not None
            assert_exact_ranges(counts, table)


def test_a_spark_dataframe(spark, flights):
    table = pa.table(flights[[*FEATURES, "late"]][::20].reset_index(drop=True))
    session = spark.engine.session
    frame = session.table(spark.load(table))
    before = session.catalog.listTables()
    assert bin2sql.fit(frame, "late", FEATURES) == bin2sql.fit(table, "late", FEATURES)
    assert session.catalog.listTables() == before
