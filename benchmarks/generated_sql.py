"""The speed of the generated SQL, and of checking it."""

from functools import partial

import duckdb
import numpy as np
import pandas as pd

import bin2sql
from benchmarks.timing import faster, race, within
from bin2sql import Feature, Spec
from bin2sql.engines.opening import open_engine

ROWS = 10_000_000


def intervals(bins, name="x"):
    return Feature(name, "number", cuts=[round(i / bins, 6) for i in range(1, bins)])


def categories(count):
    names = [f"c{i}" for i in range(count)]
    return Feature("x", "text", groups=[names[i::7] for i in range(7)])


def ours(feature, dialect):
    rows = bin2sql.generate(Spec.of([feature]), dialect, "select", table="t")
    return f"SELECT SUM(x_group) FROM (\n{rows}) AS binned"


def two_sided(feature):
    """The CASE that people write by hand."""
    cuts = feature.cuts
    middle = [f"WHEN x >= {cuts[i - 1]} AND x < {cuts[i]} THEN {i}" for i in range(1, len(cuts))]
    ends = f"WHEN x < {cuts[0]} THEN 0", f"WHEN x >= {cuts[-1]} THEN {len(cuts)}"
    return f"SELECT SUM(CASE {ends[0]} {' '.join(middle)} {ends[1]} ELSE -3 END) FROM t"


def in_lists(feature):
    branches = [f"WHEN x IN {group} THEN {i}" for i, group in enumerate(feature.groups)]
    return f"SELECT SUM(CASE {' '.join(branches)} ELSE -2 END) FROM t"


def race_queries(run, one, other, **options):
    """Race two queries, which must give the same answer."""
    answers = set()
    times = race(lambda: answers.add(run(one)), lambda: answers.add(run(other)), **options)
    assert len(answers) == 1, answers
    return times


def on_duckdb():
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")

    def run(sql):
        return connection.execute(sql).fetchone()

    connection.execute(f"CREATE TABLE t AS SELECT hash(i) / 2 ^ 64 AS x FROM range({ROWS}) r(i)")
    feature = intervals(7)
    times = race_queries(run, ours(feature, "duckdb"), two_sided(feature), rounds=9)
    within("DuckDB, 7 bins on 10M rows, against a two-sided CASE", *times, at_most=1)

    rows = f"SELECT 'c' || hash(i) % 5200 AS x FROM range({ROWS}) r(i)"
    connection.execute(f"CREATE OR REPLACE TABLE t AS {rows}")
    feature = categories(5000)
    times = race_queries(run, ours(feature, "duckdb"), in_lists(feature), rounds=3)
    faster("DuckDB, 5,000 categories on 10M rows, against IN-lists", *times, at_least=10)


def on_spark():
    with open_engine("spark") as engine:

        def run(sql):
            return engine.session.sql(sql).first()[0]

        def load(rows):
            x = "IF(id % 50 = 0, NULL, rand(1)) AS x"
            engine.session.range(rows).selectExpr(x).cache().createOrReplaceTempView("t")
            run("SELECT COUNT(x) FROM t")

        many, few = (ours(intervals(bins), "spark") for bins in (100, 20))
        load(ROWS)
        times = race(partial(run, many), partial(run, few), rounds=9)
        within("Spark, 100 bins on 10M rows, against our 20 bins", *times, at_most=2)
        load(1_000_000)
        times = race_queries(run, many, two_sided(intervals(100)), rounds=3)
        faster("Spark, 100 bins on 1M rows, against a two-sided CASE", *times, at_least=1)


def checking():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(ROWS)})
    feature = intervals(7)
    case = bin2sql.generate(Spec.of([feature]), "duckdb")

    def by_hand():
        sql = duckdb.from_df(frame).query("t", f"SELECT {case} FROM t").df()["x_group"]
        edges = [-np.inf, *feature.cuts, np.inf]
        assert (pd.cut(frame["x"], edges, right=False, labels=False) == sql).all()

    times = race(lambda: bin2sql.check(Spec.of([feature]), data=frame), by_hand, rounds=3)
    faster("`check` on 10M distinct numbers, against pandas.cut and one DuckDB query", *times)


if __name__ == "__main__":
    for part in (on_duckdb, checking, on_spark):
        part()
