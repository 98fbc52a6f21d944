import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.engines.duckdb import DuckDB
from bin2sql.sources.base import Request
from bin2sql.spec.records import Target
from tests.sources.opening import open_source
from tests.sources.shapes import assert_exact_ranges, many_values

FEATURES = {"distance": "tree", "hour": "jenks", "dest": "jenks", "tailnum": "shrunk_jenks"}
MANY = many_values(400_000)
SHAPES = MANY.column_names[:-1]


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect() as connection:
        connection.register("many", MANY)
        yield connection


def test_every_local_source_gives_the_same_spec(flights, tmp_path, connection, monkeypatch):
    frame = flights[[*FEATURES, "late"]][::5]
    expected = bin2sql.fit(frame, "late", FEATURES)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database:
        frame.to_sql("flights", database)
    others = [pl.from_pandas(frame), pa.table(frame), connection.from_arrow(pa.table(frame))]
    for data in [*others, tmp_path / "a.csv", tmp_path / "a.parquet"]:
        assert bin2sql.fit(data, "late", FEATURES) == expected
    assert bin2sql.fit("flights", "late", FEATURES, engine=tmp_path / "a.sqlite") == expected
    monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 0)
    assert bin2sql.fit(tmp_path / "a.csv", "late", FEATURES) == expected
    assert connection.execute("SHOW TABLES").fetchall() == [("many",)]


def auc(rates):
    """Of `y`, from the rows at each rate, which spares sorting them all."""
    rows = pa.table({"y": MANY["y"], "rate": rates})
    totals = rows.group_by(["y", "rate"]).aggregate([([], "count_all")])
    return roc_auc_score(totals["y"], totals["rate"], sample_weight=totals["count_all"])


def test_ranges_are_exact_and_even(connection):
    with open_source("many", engine=connection) as source:
        for counts in source.count([Request(name) for name in SHAPES], Target("y", 1)):
            assert_exact_ranges(counts, MANY)


@pytest.mark.parametrize("method", ["tree", "optimal", "equal_width"])
@pytest.mark.quick_cases("optimal")
def test_a_fit_on_ranges_is_as_good_and_its_counts_are_exact(connection, method):
    features = {name: {"method": method} for name in SHAPES}
    features["outliers"]["special"] = [[-9]]
    features["normal"]["special"] = [[MANY["normal"][0].as_py()]]
    ranged = bin2sql.fit("many", "y", features, engine=connection, folds=0)
    exact = bin2sql.fit(MANY, "y", features, folds=0)
    for name in SHAPES:
        curves = [[s.validation for s in one.feature(name).fit.scores] for one in (ranged, exact)]
        assert curves[0] == pytest.approx(curves[1], abs=0.0005)
        # On this table 5 and 6 bins tie to 0.00001 under `one_se`, so compare trees of one size.
        size = ranged.feature(name).size
        if method == "tree" and exact.feature(name).size != size:
            one_size = {name: {"min_bins": size, "max_bins": size}}
            exact = bin2sql.fit(MANY, "y", one_size, into=exact, folds=0)
    rates = [spec.transform(MANY, "rate") for spec in (ranged, exact)]
    binned = f"SELECT y, {bin2sql.generate(ranged, dialect='duckdb')} FROM many"
    for name in SHAPES:
        ours, theirs = (auc(side[f"{name}_rate"]) for side in rates)
        assert abs(ours - theirs) < 0.0005, name
        query = f"SELECT {name}_group, count(*), sum(y) FROM ({binned}) GROUP BY 1"
        table = ranged.table(name).query("rows > 0")
        assert set(connection.execute(query).fetchall()) == set(
            zip(table.id, table.rows, table.events, strict=True)
        )


@pytest.mark.parametrize(
    ("target", "weight"), [("late", "hour"), ("air_time", "hour"), ("origin", None), (None, None)]
)
def test_each_kind_of_target_is_counted_as_in_memory(flights, connection, target, weight):
    frame = flights[::50]
    spec = bin2sql.fit(frame, target, ["dep_delay", "carrier"], weight=weight)
    again = bin2sql.recount(spec, connection.from_arrow(pa.table(frame)))
    for name in spec.features:
        ours, theirs = (one.table(name).select_dtypes("number") for one in (spec, again))
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("sql_type, positive", [("BOOLEAN", 1), ("INTEGER", True)])
def test_an_event_of_1_is_true(connection, sql_type, positive):
    query = f"SELECT 5 AS x, CAST(i < 3 AS {sql_type}) AS y FROM range(10) AS r (i)"
    with open_source(query, engine=connection) as source:
        [counts] = source.count([Request("x")], Target("y", positive))
    assert counts.tally.rows.tolist() == [[7], [3]]


def test_a_wide_table_is_scanned_a_few_times(flights, connection):
    class Recording(DuckDB):
        def _run(self, sql):
            queries.append(sql)
            return super()._run(sql)

    queries = []
    connection.register("wide", pa.table(flights[::50]))
    spec = bin2sql.fit("wide", "late", engine=Recording(connection), where="origin = 'JFK'")
    connection.unregister("wide")
    assert len(spec.features) + len(spec.left_out) == len(flights.columns) - 1
    assert spec.feature("hour").counted.rows == flights[::50].query("origin == 'JFK'").late.count()
    # Two of the scans are for drift, as some rows have no target.
    assert len([sql for sql in queries if "LIMIT" not in sql]) <= 7


def test_too_many_categories_are_refused_or_left_out(connection, monkeypatch):
    monkeypatch.setattr("bin2sql.sources.sql_source.MAX_CATEGORIES", 1000)
    query = "SELECT normal::VARCHAR AS id, y, epoch % 5 AS kept FROM many"
    with pytest.raises(Bin2SqlError, match=r"'id' has about .* over the limit"):
        bin2sql.fit(query, "y", ["id"], engine=connection)
    assert list(bin2sql.fit(query, "y", engine=connection).features) == ["kept"]


def test_the_engine_may_come_from_the_environment(cli, flights, monkeypatch):
    with duckdb.connect("w.duckdb") as database:
        database.from_arrow(pa.table(flights[::50])).create("flights")
    flights[::50].to_csv("flights.csv")
    monkeypatch.setenv("BIN2SQL_ENGINE", "w.duckdb")
    cli("fit", "flights", "--target", "late", "-f", "dest")
    cli("fit", "flights.csv", "--target", "late", "-f", "dest", "--spec", "file.yml")
    cli("diff", "bins.yml", "file.yml")
    assert "nothing" in cli("fit", "nothing", "--target", "late", status=2).stderr


def test_compare_works_in_ranges_and_saves_exact_counts():
    found = bin2sql.compare(MANY, "y", ["skewed"], ["equal_width", "optimal"])
    exact = bin2sql.fit(MANY, "y", {"skewed": "optimal"}).feature("skewed")
    assert found.trials[1].train_iv == pytest.approx(exact.counted.iv, rel=0.002)
    assert found.best == bin2sql.recount(found.best, MANY)
