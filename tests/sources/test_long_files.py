"""A long file's first rows choose its queries, and must never change its counts."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.engines.duckdb import DuckDB
from bin2sql.sources.base import Request
from bin2sql.spec.records import Target
from tests.sources.opening import open_source

ROWS = 20_000
RANDOM = np.random.default_rng(0)
MANY = RANDOM.normal(size=ROWS)
LATE = np.arange(ROWS) >= ROWS // 2
TABLE = pa.table(
    {
        "many": np.append(MANY[:-4], [np.inf, -np.inf, np.nan, 1e6]),
        "few": MANY.round(),
        "many_only_later": np.where(LATE, MANY, 0),
        "empty_at_first": pa.array(MANY, mask=~LATE),
        "times": (MANY * 1e12).astype("datetime64[us]"),
        "ids_only_later": np.where(LATE, MANY.astype(str), "none"),
        "y": pa.array(RANDOM.integers(2, size=ROWS), mask=RANDOM.random(ROWS) < 0.1),
        "rare_third_class": np.append(np.arange(ROWS - 1) % 2, 2),
    }
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 0)
    monkeypatch.setattr("bin2sql.sources.sql_source.MAX_CATEGORIES", 1000)
    for module in ("sql_source", "file"):
        monkeypatch.setattr(f"bin2sql.sources.{module}.EXACT_VALUES", 50)
    pq.write_table(TABLE, tmp_path / "rows.parquet", row_group_size=3000)
    return tmp_path / "rows.parquet"


@pytest.mark.parametrize("name", TABLE.column_names[:5])
def test_the_counts_are_those_of_an_engine(path, name):
    def counted(data):
        with open_source(data) as source:
            [counts] = source.count([Request(name)], Target("y", 1))
        return counts

    with duckdb.connect() as connection:
        ours, theirs = counted(path), counted(connection.from_arrow(TABLE))
    assert (ours.greatest is None) == (name == "few")
    assert np.array_equal(ours.values, theirs.values)
    assert np.array_equal(ours.highs, theirs.highs)
    assert np.array_equal(ours.tally.rows, theirs.tally.rows)
    assert np.array_equal(ours.missing.rows, theirs.missing.rows)


@pytest.mark.parametrize("name", ["y", "rare_third_class"])
def test_a_target_is_surveyed_as_in_memory(path, name):
    with open_source(path) as file, open_source(TABLE) as frame:
        assert file.survey(name) == frame.survey(name)


def test_too_many_categories_that_show_late(path):
    with pytest.raises(Bin2SqlError, match=r"'ids_only_later' has about .* over the limit"):
        bin2sql.fit(path, "y", ["ids_only_later"])
    assert "too many categories" in bin2sql.fit(path, folds=0).left_out["ids_only_later"]


def test_a_few_categories_are_scanned_once(path, monkeypatch):
    pq.write_table(pa.table({"y": LATE.astype(int), "shop": MANY.round().astype(str)}), path)
    queries, run = [], DuckDB._run
    monkeypatch.setattr(DuckDB, "_run", lambda self, sql: queries.append(sql) or run(self, sql))
    assert bin2sql.fit(path, "y", folds=0).features == (
        bin2sql.fit(pq.read_table(path), "y", folds=0).features
    )
    # A look at a few rows is no scan.
    scans = [sql for sql in queries if "f1" in sql and "count(v)" not in sql]
    assert len(scans) == 1


def test_categories_in_rows_with_no_target_count_toward_the_limit(path):
    y = pa.array(np.arange(ROWS) % 2, mask=LATE)
    pq.write_table(TABLE.select(["few", "ids_only_later"]).append_column("y", y), path)
    assert "too many categories" in bin2sql.fit(path, "y", folds=0).left_out["ids_only_later"]
