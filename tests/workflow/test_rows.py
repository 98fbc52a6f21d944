"""Holdouts, filters on tables in memory, and rows that stand for many."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.spec.records import Target
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows
from tests.sources.opening import held_by_key, held_by_rank

ROWS = 2000


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 20, ROWS)
    return pd.DataFrame(
        {
            "town": rng.choice(np.array(["b", "B", "é", "a", None]), ROWS),
            "month": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(1, 13, ROWS)),
            "x": x,
            "y": (rng.random(ROWS) < x / 30).astype(int),
            "key": rng.permutation(ROWS),
        }
    )


@pytest.fixture(
    params=[
        *["pandas", "long", "sqlite"],
        *(
            pytest.param(kind, marks=pytest.mark.variant)
            for kind in ("polars", "csv", "parquet", "duckdb")
        ),
    ]
)
def stored(request, tmp_path, monkeypatch):
    """Turns a frame into the data and the engine of one kind of source, in another order."""
    if request.param == "long":
        monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 0)

    def store(frame):
        frame = frame.sample(frac=1, random_state=len(request.param))
        if request.param in ("pandas", "polars"):
            return (frame if request.param == "pandas" else pl.from_pandas(frame)), None
        if request.param == "duckdb":
            return duckdb.from_df(frame), None
        if request.param == "sqlite":
            with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection:
                frame.to_sql("t", connection, index=False)
            return "t", tmp_path / "t.sqlite"
        path = tmp_path / ("t.csv" if request.param == "csv" else "t.parquet")
        (frame.to_csv if request.param == "csv" else frame.to_parquet)(path, index=False)
        return path, None

    return store


def held_keys(data, spec, **options):
    with open_rows(Rows.of(data, options), spec, "holdout") as opened:
        [([column], _)] = opened.source.joint_tallies([["key"]], Target())
    return set(column.values.tolist())


def test_a_condition_sets_rows_aside_and_null_is_not_aside(frame, stored):
    data, engine = stored(frame)
    spec = bin2sql.fit(data, "y", ["x"], holdout="month > 9", where="x <> 3", engine=engine)
    assert spec == bin2sql.fit(frame[~(frame.month > 9) & (frame.x != 3)], "y", ["x"])
    held = held_keys(data, spec, engine=engine, where="")
    assert held == set(frame.key[frame.month > 9])


@pytest.mark.parametrize("stored", ["pandas", "polars", "csv", "parquet", "long"], indirect=True)
def test_a_share_is_the_same_rows_from_every_frame_and_file_in_any_order(frame, stored):
    data, _ = stored(frame)
    expected = frame[held_by_rank(frame, 0.3)]
    assert len(expected) == pytest.approx(0.3 * ROWS, abs=2)
    spec = bin2sql.fit(data, "y", ["x"], holdout=0.3)
    assert spec == bin2sql.fit(frame.drop(expected.index), "y", ["x"])
    assert held_keys(data, spec) == set(expected.key)
    assert held_keys(data, spec, where="x < 5") == set(expected.key[expected.x < 5])
    in_memory = bin2sql.fit(frame, "y", ["x"], holdout=0.3)
    assert spec.data.holdout_digest == in_memory.data.holdout_digest


@pytest.mark.parametrize("stored", ["duckdb", "sqlite"], indirect=True)
def test_a_share_in_a_database_needs_a_key(frame, stored):
    data, engine = stored(frame)
    with pytest.raises(Bin2SqlError, match=r"needs a key.*Give `key`"):
        bin2sql.fit(data, "y", ["x"], holdout=0.3, engine=engine)


@pytest.mark.parametrize("spelled", ["integer", "float", "padded", "text"])
def test_a_key_keeps_a_customers_rows_together_on_every_source(frame, stored, spelled):
    numbers = frame.key // 5 - 20
    ids = {
        "integer": numbers,
        "float": numbers.where(frame.key % 50 > 0),
        "padded": numbers.abs().map("{:06}".format),
        "text": numbers.map("é{}".format),
    }[spelled]
    plain = {"float": ids.astype("Int64", errors="ignore"), "padded": numbers.abs()}.get(
        spelled, ids
    )
    held = held_by_key([None if pd.isna(key) else key for key in plain], 0.3)
    assert held.mean() == pytest.approx(0.3, abs=0.06)
    data, engine = stored(frame.assign(customer=ids))
    spec = bin2sql.fit(data, "y", ["x"], holdout=0.3, key="Customer", engine=engine)
    assert spec == bin2sql.fit(frame[~held], "y", ["x"])
    assert held_keys(data, spec, engine=engine) == set(frame.key[held])


def test_the_key_is_recorded_and_is_never_a_feature(frame):
    rows = frame[["x", "y"]].assign(shop=frame.x // 2)
    spec = bin2sql.fit(rows, "y", key="shop")
    assert (list(spec.features), spec.data.key) == (["x"], "shop")
    assert list(bin2sql.fit(rows, into=spec, all_columns=True).features) == ["x"]
    for features in (["shop"], {"half": {"sql": "shop / 2"}}, {"both": {"cross": ["x", "shop"]}}):
        with pytest.raises(Bin2SqlError, match="'shop' is the key"):
            bin2sql.fit(rows, features=features, into=spec)
    assert bin2sql.recount(spec, frame) == spec  # which has no key, and needs none
    assert "shop" in bin2sql.fit(rows, into=spec, all_columns=True, key="").features


def test_a_key_lets_a_share_part_rows_that_stand_for_many(frame):
    rows = frame.assign(customer=frame.key // 4)[["customer", "x", "y"]]
    grouped = rows.value_counts().rename("n").reset_index()
    spec = bin2sql.fit(grouped, "y", ["x"], holdout=0.3, key="customer", count="n")
    assert spec == bin2sql.fit(rows[~held_by_key(rows.customer, 0.3)], "y", ["x"])


def test_a_share_parts_rows_that_are_alike():
    spec = bin2sql.fit({"x": [0, 1] * 500, "y": [0, 1] * 500}, "y", holdout=0.2)
    assert spec.table("x").rows[:2].tolist() == pytest.approx([400, 400], abs=2)


def test_the_holdout_is_remembered_on_any_source(frame, tmp_path, monkeypatch, cli, caplog):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "-f", "x", "--holdout", "month > 9")
    spec, held = bin2sql.load(), int((frame.month > 9).sum())
    for again in (
        bin2sql.recount(spec, frame),
        bin2sql.fit(pa.table(frame), features="x", into=spec),
        bin2sql.compare(features="x", methods="tree", spec=spec).best,
    ):
        assert (again.feature("x").counted.rows, again.data.holdout) == (ROWS - held, "month > 9")
    assert "Setting aside the spec's holdout, month > 9" in caplog.text
    cli("report", "-o", "r.html")
    assert f">holdout</td><td>{held}<" in (tmp_path / "r.html").read_text()
    cli("recount", "--holdout", "")
    assert (bin2sql.load().feature("x").counted.rows, bin2sql.load().data.holdout) == (ROWS, None)


def test_a_recorded_holdout_that_reads_more_must_be_typed_again(frame):
    spec = bin2sql.fit(frame, "y", ["x"], holdout="x IN (SELECT 1)")
    with pytest.raises(Bin2SqlError, match="holdout may read more than its source"):
        bin2sql.recount(spec, frame)
    assert bin2sql.recount(spec, frame, holdout="x IN (SELECT 1)") == spec


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 30}, "share between 0 and 1"),
        ({"holdout": "random() < 0.3"}, "picks other rows"),
        ({"holdout": "mnth > 9"}, "cannot apply `holdout`.*mnth"),
        ({"holdout": np.ones(ROWS, bool)}, "takes SQL"),
        ({"holdout": "true"}, "no rows"),
        ({"holdout": 0.3, "count": "x"}, "a share cannot part"),
        ({"holdout": 0.3, "key": "half"}, "key column 'half' holds fractions"),
        ({"holdout": 0.3, "key": "flag"}, "key column 'flag' holds boolean values"),
        ({"key": "ky"}, "Did you mean 'key'"),
        ({"weight": "wait"}, "wait"),
        ({"count": "month"}, "whole numbers of 0 or more"),
        ({"count": "half"}, "whole numbers of 0 or more"),
    ],
)
def test_refusals(frame, options, message):
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.fit(frame.assign(half=frame.x / 2, flag=frame.x > 3), "y", ["town"], **options)


def test_the_clock_in_a_files_filter_is_read_once(frame, tmp_path):
    frame.assign(y=frame.x > 9).to_csv(tmp_path / "t.csv", index=False)
    where = "hash(key + epoch_us(now())) % 2 = 0"
    table = bin2sql.fit(tmp_path / "t.csv", "y", {"x": {"cuts": [10]}}, where=where).table("x")
    assert table.rate[:2].tolist() == [0, 1]
    assert 800 < table.rows.sum() < 1200


@pytest.mark.parametrize(("target", "weight"), [("y", None), ("y", "w"), ("amount", None)])
def test_a_count_gives_the_expanded_rows_spec(frame, stored, target, weight):
    rows = frame.assign(w=1 + frame.key % 2 / 2, amount=frame.key % 150 + 8 * frame.x)
    rows = rows[["town", "x", target, *filter(None, [weight])]]
    grouped = rows.value_counts(dropna=False).rename("n").reset_index()
    nobody = grouped[:1].assign(x=99, town="nowhere", n=0)
    data, engine = stored(pd.concat([grouped, nobody]))
    how = {"x": None, "town": None, "pair": {"cross": ["x", "town"]}}
    spec = bin2sql.fit(data, target, how, weight=weight, count="n", engine=engine)
    assert spec == bin2sql.fit(rows, target, how, weight=weight)
    assert bin2sql.recount(spec, data, engine=engine) == spec
    assert bin2sql.recount(spec, rows) == spec


def test_the_count_is_no_feature_and_weights_that_look_like_it_are_named(frame, caplog):
    grouped = frame[["x", "y"]].value_counts().rename("n").reset_index()
    spec = bin2sql.fit(grouped, "y", count="n", folds=0)
    assert list(spec.features) == ["x"]
    assert spec.data.count == "n"
    bin2sql.fit(frame.assign(w=1 + 9 * frame.y), "y", ["x"], weight="w")
    assert "look like counts" not in caplog.text
    bin2sql.fit(grouped, "y", weight="n")
    assert "The weights in n look like counts" in caplog.text
