"""The SQL's text, its refusals, and its answers on the engines that need no server."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bin2sql import Bin2SqlError, Feature, Spec, generate
from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.engines.opening import open_engine
from bin2sql.spec.outputs import BIN_KINDS
from bin2sql.sql.dialects import escaping
from bin2sql.sql.dialects.registry import DIALECTS
from tests.sql.specs import (
    STORAGES,
    awkward_spec,
    probe_table,
    random_features,
    spec_of,
    wrong_answers,
)
from tests.warehouses.warehouses import DuckDBWarehouse, SQLiteWarehouse

KM = Feature("km", "number", cuts=[5.5, 15.5], special=[[-9]])
REGION = Feature(
    "region", "text", groups=[["north", "O'Brien"], ["a\\b", "${x};\n"]], rare=["北京"]
)


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def site(request):
    kind = {"duckdb": DuckDBWarehouse, "sqlite": SQLiteWarehouse}[request.param]
    with open_engine(request.param) as engine:
        yield kind(engine, None)


def many(count):
    names = [f"category {i}" for i in range(count)]
    return spec_of(Feature("x", "text", groups=[names[::2], names[1::2]]))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_golden_file(dialect):
    """After a deliberate change, rewrite the files by running with UPDATE_GOLDEN=1."""
    features = [
        KM,
        REGION,
        Feature("orders", "integer", cuts=[3], closed="right"),
        Feature("member", "boolean", groups=[[True]]),
        Feature("day", "date", cuts=["2024-01-31"]),
        Feature("seen", "timestamp", cuts=["2024-01-31 09:30:00.25"]),
    ]
    if "timestamptz" in DIALECTS[dialect].times:
        features.append(Feature("paid", "timestamptz", cuts=["2024-01-31 09:30Z"]))
    parts = [
        generate(spec_of(*features), dialect),
        generate(spec_of(KM), dialect, "tables"),
        generate(spec_of(Feature("x", "text", groups=[["é"]])), dialect, "parity"),
    ]
    path = Path(__file__).with_name("golden") / f"{dialect}.sql"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text("\n".join(parts), encoding="utf-8")
    assert "\n".join(parts) == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("join_tables", [False, True])
def test_awkward_features_get_exact_answers(site, storage, join_tables):
    spec, dialect = awkward_spec(site.dialect), site.dialect.name
    rows = probe_table(spec, site.dialect, storage)
    if join_tables:
        site.run_script(generate(spec, dialect, "tables"))
    sql = generate(
        spec, dialect, "select", BIN_KINDS, table=site.load(rows), join_tables=join_tables
    )
    assert wrong_answers(spec, BIN_KINDS, rows, site.engine.query(sql)) == []


@settings(max_examples=40)
@given(case=random_features())
def test_random_features_get_exact_answers(site, case):
    feature, values = case
    spec, dialect = spec_of(feature), site.dialect.name
    rows = pa.table({"n": range(len(values)), "x": pa.array(values, ARROW_TYPES[feature.type])})
    table = site.load(rows, "random_rows")
    site.run_script(generate(spec, dialect, "tables"))
    for join_tables in (False, True):
        sql = generate(spec, dialect, "select", BIN_KINDS, table=table, join_tables=join_tables)
        assert wrong_answers(spec, BIN_KINDS, rows, site.engine.query(sql)) == []
    assert site.engine.query(generate(spec, dialect, "parity")).to_pylist() == []


@settings(max_examples=60)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1), min_size=20))
def test_sqlite_reads_every_double_exactly(values):
    values = [0.05751496352882721, *values]
    with closing(sqlite3.connect(":memory:")) as connection:
        read = connection.execute(f"SELECT {', '.join(map(escaping.sqlite_double, values))}")
        assert list(read.fetchone()) == values


def test_the_join_in_a_table_scripts_comment_works(site):
    script = generate(spec_of(REGION), site.dialect.name, "tables")
    site.run_script(script)
    site.load(pa.table({"region": ["north", "北京", "south", None]}), "your_table")
    join = "\n".join(line[5:] for line in script.splitlines() if line.startswith("--   "))
    assert sorted(site.engine.query(join)["region_group"].to_pylist()) == [-3, -2, -1, 0]


@pytest.mark.parametrize("name", ["group_id", "label", "woe", "rate", "kind", "category", "low"])
def test_a_feature_named_like_a_column_of_its_table(site, name):
    grouped, cut = Feature(name, "text", groups=[["a"]]), Feature(name, "integer", cuts=[5])
    for feature, values, ids in ((grouped, ["a", "b"], [0, -2]), (cut, [1, 9], [0, 1])):
        spec, dialect = spec_of(feature), site.dialect.name
        site.run_script(generate(spec, dialect, "tables"))
        table = site.load(pa.table({name: values}))
        found = site.engine.query(generate(spec, dialect, "select", table=table, join_tables=True))
        assert found.sort_by(name).to_pydict() == {name: values, f"{name}_group": ids}


def test_a_large_map_is_joined_and_every_category_is_in_the_table(site):
    spec = many(600)
    site.run_script(generate(spec, site.dialect.name, "tables"))
    listed = site.engine.query("SELECT category FROM dim_x_group WHERE kind = 'category'")
    assert set(listed[0].to_pylist()) == set(spec.features["x"].listed)
    assert "LEFT JOIN" in generate(spec, "duckdb", "select", table="t")
    assert "LEFT JOIN" not in generate(many(10), "duckdb", "select", table="t")


def test_drift_on_no_rows_is_null_and_on_the_counted_rows_zero(site):
    spec = spec_of(KM)
    counts = [item.rows for item in spec.features["km"].counted.bins]
    values = [
        v for v, n in zip([1.0, 6.0, 20.0, None, -9.0], counts, strict=True) for _ in range(n)
    ]
    name = site.load(pa.table({"km": values}))
    for table, psi in ((name, 0), (f"SELECT * FROM {name} WHERE km > 99", None)):
        found = site.engine.query(generate(spec, site.dialect.name, "drift", table=table))
        assert found["psi"].to_pylist() == [psi]


def test_a_stale_woe_is_null_in_the_table_and_refused_as_a_value(site):
    edited = Spec.of([replace(spec_of(KM).features["km"], cuts=[6.5, 15.5])])
    site.run_script(generate(edited, site.dialect.name, "tables"))
    assert site.engine.query("SELECT COUNT(woe) + COUNT(rate) FROM dim_km_group")[0][0].as_py() == 0
    for emit, table in (("columns", None), ("tables", None), ("drift", "t")):
        with pytest.raises(Bin2SqlError, match="recount"):
            generate(edited, site.dialect.name, emit, "woe", table=table)


@pytest.mark.parametrize("dialect", ["trino", "clickhouse", "athena", "tsql"])
def test_every_insert_is_within_the_engines_limits(dialect):
    limits = DIALECTS[dialect].limits
    inserts = generate(many(20_000), dialect, "tables").split("INSERT INTO")[1:]
    assert max(len(insert.encode()) for insert in inserts) < limits.statement_bytes
    assert max(insert.count("'category'") for insert in inserts) <= limits.batch
    assert sum(insert.count("'category'") for insert in inserts) == 20_000


@pytest.mark.parametrize(
    "spec, dialect, options, message",
    [
        (many(5001), "hive", {}, "5,001 categories.*join_tables=True"),
        (many(20_000), "hive", {"emit": "select", "table": "t"}, "join_tables=True"),
        (many(19_000), "clickhouse", {}, "bytes long.*join_tables=True"),
        (spec_of(replace(KM, name="a.b")), "hive", {}, "cannot hold '.'"),
        (spec_of(replace(KM, name="${x}")), "spark", {}, "cannot hold"),
        (spec_of(replace(KM, name="a\nb")), "duckdb", {}, "cannot hold"),
        (spec_of(replace(KM, name="距" * 20)), "postgres", {}, "63 bytes"),
        (spec_of(Feature("x", "text", groups=[["\0"]])), "postgres", {}, "NUL"),
        (spec_of(Feature("x", "timestamptz", cuts=[])), "hive", {}, "no type for timestamptz"),
        (
            spec_of(replace(KM, name="a/b"), replace(KM, name="a_b")),
            "duckdb",
            {"emit": "tables"},
            "both",
        ),
        (spec_of(KM, replace(KM, name="KM_group")), "duckdb", {}, "already a column"),
        (
            spec_of(KM),
            "duckdb",
            {"emit": "select", "table": "SELECT km, 1 AS km_group FROM t"},
            "already",
        ),
        (spec_of(KM), "duckdb", {"emit": "select", "table": "my table"}, "neither"),
        (spec_of(KM), "duckdb", {"emit": "select", "table": "SELECT 1; SELECT 2"}, "one table"),
        (spec_of(KM), "duckdb", {"emit": "select"}, "Give `table`"),
        (spec_of(KM), "duckdb", {"table": "t"}, "reads no table"),
        (spec_of(KM), "duckdb", {"join_tables": True}, 'emit="select"'),
        (spec_of(KM), "duckdb", {"schema": "s"}, 'emit="tables"'),
        (spec_of(KM), "duckdb", {"emit": "tables", "prefix": "a b"}, "prefix"),
        (spec_of(KM), "duckdb", {"emit": "colums"}, "Did you mean 'columns'"),
        (spec_of(KM), "hvie", {}, "Did you mean 'hive'"),
        (spec_of(), "hive", {}, "no features"),
    ],
)
def test_refusals(spec, dialect, options, message):
    with pytest.raises(Bin2SqlError, match=message):
        generate(spec, dialect, **options)


@pytest.mark.parametrize(
    "options",
    [["columns"], ["tables"], ["parity"], ["select", "--from", "t"], ["drift", "--from", "t"]],
)
def test_check_flag_tells_a_stale_file_and_writes_nothing(cli, options):
    command = ["generate", "--dialect", "hive", "-o", "out.sql", "--emit", *options]
    spec_of(KM).save("bins.yml")
    cli(*command, "--check", status=1)
    assert not Path("out.sql").exists()
    cli(*command)
    cli(*command, "--check")
    before = Path("out.sql").read_bytes()
    spec_of(replace(KM, cuts=[6.5])).save("bins.yml")
    cli(*command, "--check", status=1)
    assert Path("out.sql").read_bytes() == before


def test_the_command_line(cli):
    spec_of(KM, REGION).save("bins.yml")
    sql = cli("generate", "--dialect", "postgres", "-f", "km", "--value", "label").stdout
    assert sql.endswith('END AS "km_label"\n')
    assert (
        "would be lost" in cli("generate", "--dialect", "hive", "-o", "bins.yml", status=2).output
    )
    assert "Give one" in cli("generate", *["--dialect", "hive"] * 2, status=2).output
    assert "-o" in cli("generate", "--dialect", "hive", "--check", status=2).output
    listed = cli("dialects").stdout
    assert all(name in listed for name in DIALECTS)
    assert listed.count("run on") == 8


def test_generating_loads_no_heavy_library(tmp_path):
    spec_of(KM, REGION).save(tmp_path / "bins.yml")
    command = [sys.executable, "-X", "importtime", "-m", "bin2sql", "generate", "--dialect", "hive"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "sqlglot" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "duckdb", "sklearn"}
