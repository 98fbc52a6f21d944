"""What the macros compile to, or refuse, in a project whose database is empty."""

import html
import re

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bin2sql
from bin2sql import Feature, Spec
from tests.awkward import STRINGS
from tests.export.dbt.projects import SCHEMA, Project
from tests.export.dbt.suite import cuts_of

LONG_NAME = "a_name_that_leaves_no_room_for_what_a_join_adds_to_it"
SPEC = Spec.of(
    [
        Feature("km", "integer", tuple(range(len(STRINGS) - 1)), labels=STRINGS),
        Feature("category", "text", groups=[["a"], ["b"]]),
        Feature(LONG_NAME, "text", groups=[["b"]]),
        Feature("many", "text", groups=[[f"c{i}" for i in range(5001)]]),
    ]
)
REFUSED = {
    "bin2sql.bin('x', [2, 1])": "bin2sql.bin, `cuts`: 1 follows 2",
    "bin2sql.bin('x', [1, 'abc'])": "bin2sql.bin, `cuts`: abc is not",
    "bin2sql.bin('x', ['1e999'])": "bin2sql.bin, `cuts`: 1e999 is not a finite",
    "bin2sql.bin('x', '1, 2')": "bin2sql.bin, `cuts`: expected a list",
    "bin2sql.bin(x, [1])": "bin2sql.bin, `column`: expected SQL in quotes",
    "bin2sql.bin('x', [1], labels=['a'])": "bin2sql.bin, `labels`: there are 1 for 2 bins",
    "bin2sql.bin('x', [1], special=[-9])": "bin2sql.bin, `special`: expected a list",
    "bin2sql.bin('x', [1], closed='both')": "bin2sql.bin, `closed`: both is unknown",
    "bin2sql.bin('x', [1], merge={'missing': 2})": "bin2sql.bin, `merge`: 2 is unknown",
    "bin2sql.group('x', [['a'], ['a']])": "bin2sql.group, `groups`: a is listed twice",
    "bin2sql.group('x', [['a', false]])": "bin2sql.group, `groups`: categories must be all",
    "bin2sql.one_hot('x + 1', [1])": "bin2sql.one_hot, `prefix`",
    "bin2sql.quantile_edges('t', 'x', 2.5)": "bin2sql.quantile_edges, `bins`: expected a whole",
    "bin_km(value='woe')": "bin_km: feature 'km' was never counted",
    "bin_km(value='lable')": "bin_km: unknown value lable",
    "bin_km(1)": "a column must be SQL in quotes",
    "bin2sql_version('kn')": "the spec has no feature kn",
    "bin2sql_version(value='score')": "the spec has no value score. Choose from: id, label",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("empty"))
    project.add_package()
    bin2sql.generate_dbt(SPEC, ["duckdb", "hive"], project.folder, join_tables=True)
    return project


@pytest.fixture(scope="module")
def manifest(project):
    return project.run("parse")


@pytest.fixture(scope="module")
def errors(project):
    return project.errors(REFUSED)


@pytest.mark.parametrize("call", REFUSED)
def test_a_bad_argument_is_a_compile_error_that_names_the_macro(errors, call):
    assert REFUSED[call] in errors[call]


def test_macros_follow_the_dialect(project, manifest):
    def compiled(call, dialect):
        return project.inline(f"{{{{ {call} }}}}", manifest, f"--vars=bin2sql_dialect: {dialect}")

    assert "'O''Brien'" in compiled("bin_km(value='label')", "duckdb")
    assert r"'O\'Brien'" in compiled("bin_km(value='label')", "hive")
    assert "Put bin2sql_join_many() after FROM" in compiled("bin_many()", "hive")
    assert "for duckdb, hive, not for spark. Add `--dialect spark`" in compiled("bin_km()", "spark")


def test_a_join_hides_no_column_of_the_model(project, manifest):
    model = (
        "select category, kind, label, rate, woe, group_id, {{ bin_category(joined=true) }},"
        f" {{{{ bin_{LONG_NAME}(joined=true) }}}}"
        f" from t {{{{ bin2sql_join_category() }}}} {{{{ bin2sql_join_{LONG_NAME}() }}}}"
    )
    sql = project.inline(model, manifest)
    assert max(map(len, re.findall(r"\w+", sql))) <= 63
    with duckdb.connect() as connection:
        connection.execute("ATTACH ':memory:' AS warehouse; USE warehouse")
        connection.execute(bin2sql.generate(SPEC, "duckdb", "tables", schema=SCHEMA))
        connection.execute(
            "CREATE TABLE t AS SELECT 'b' AS category, 1 AS kind, 2 AS label, 3 AS rate, 4 AS woe,"
            f" 5 AS group_id, 'c' AS {LONG_NAME}"
        )
        assert connection.sql(sql).fetchall() == [("b", 1, 2, 3, 4, 5, 1, -2)]


@pytest.mark.parametrize(
    "call, sql_type, ids",
    [
        ("group('x', [['a']])", "TEXT COLLATE NOCASE", {"a": 0, "A": -2}),
        (
            "bin('x', ['2024-01-31'], closed='right', special=[['1970-01-01']])",
            "TIMESTAMP_NS",
            {
                "1969-12-31 23:59:59.9999999": 0,
                "1970-01-01 00:00:00.0000009": -4,
                "2024-01-31 00:00:00.0000009": 0,
                "2024-01-31 00:00:00.000001": 1,
            },
        ),
        (
            "bin('x', [1650000000, 9007199254740993], special=[[1700000000]])",
            "DECIMAL(38, 10)",
            {
                "1649999999.9999999999": 0,
                "1650000000": 1,
                "1700000000": -4,
                "1700000000.0000000001": 1,
                "9007199254740992.9": 1,
                "9007199254740993": 2,
            },
        ),
    ],
)
def test_the_package_compares_as_python_does(project, manifest, call, sql_type, ids):
    sql = project.inline(f"select {{{{ bin2sql.{call} }}}} from t", manifest)
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE t (x {sql_type})")
        connection.executemany("INSERT INTO t VALUES (?)", [[value] for value in ids])
        assert [found for (found,) in connection.sql(sql).fetchall()] == list(ids.values())


def test_relatives_of_sql_server_and_mysql_get_their_dialects(project):
    runtime = next(project.folder.glob("macros/**/bin2sql_runtime.sql")).read_text()
    mapped = dict(re.findall(r'"(\w+)": "(\w+)"', runtime))
    assert [mapped[name] for name in ("fabric", "synapse", "mariadb")] == ["tsql", "tsql", "mysql"]


def test_an_adapter_that_was_not_generated_is_refused(tmp_path):
    project = Project(tmp_path)
    bin2sql.generate_dbt(SPEC.select(["km"]), "spark", tmp_path)
    assert "generated for spark, not for duckdb" in str(project.attempt("parse").exception)


def test_drift_is_off_until_a_model_is_named(manifest):
    assert "model.tested.bin2sql_drift" in manifest.disabled
    assert "test.tested.bin2sql_drift_is_small" in manifest.disabled


def test_labels_stay_text_in_the_docs(manifest):
    lines = manifest.macros["macro.tested.bin_km"].description.split("\n")[4:]
    labels = [line.split("|")[2][1:-1] for line in lines[: len(STRINGS)]]
    assert "<" not in "".join(labels)
    assert list(map(html.unescape, labels)) == [text.replace("\x01", "") for text in STRINGS]


def test_every_macro_of_the_package_is_documented(manifest):
    ours = [macro for macro in manifest.macros.values() if macro.package_name == "bin2sql"]
    assert len(ours) > 12
    assert [macro.name for macro in ours if not macro.description] == []


@pytest.mark.parametrize("method", ["equal_width", "quantile"])
@pytest.mark.parametrize("bins", [3, 8])
def test_edges_equal_python_on_any_decimals(project, manifest, method, bins):
    sql = project.inline(f"{{{{ bin2sql.{method}_edges('t', 'x', {bins}) }}}}", manifest)
    wholes = st.integers(-30, 30) | st.integers(-99_999, 99_999)
    weights = st.integers(1, 4) | st.integers(1, 60)

    @given(st.dictionaries(wholes, weights, min_size=1, max_size=25), st.integers(-9, 5))
    def agree(counts, exponent):
        values = [float(f"{n}e{exponent}") for n, rows in counts.items() for _ in range(rows)]
        table = pa.table({"x": values})
        fitted = bin2sql.fit(table, features={"x": {"method": method, "bins": bins}})
        connection.register("t", table)
        assert cuts_of(pa.table(connection.sql(sql))) == fitted.feature("x").cuts

    with duckdb.connect(config={"threads": 1}) as connection:
        agree()


@pytest.mark.parametrize("dialect", ["snowflake", "tsql"])
def test_one_hot_columns_are_named_as_in_plain_sql(tmp_path, dialect):
    features = [Feature(name, "number", (1,), special=[[-9], [-8]]) for name in ("km", "a] b")]
    spec = Spec.of(features)
    project = Project(tmp_path, vars={"bin2sql_dialect": dialect})
    bin2sql.generate_dbt(spec, dialect, tmp_path)
    compiled = project.inline("{{ bin2sql_columns('onehot') }}", None)
    names = re.compile(r"END AS (.*?),?$", re.MULTILINE)
    assert names.findall(compiled) == names.findall(bin2sql.generate(spec, dialect, value="onehot"))
    assert len(names.findall(compiled)) == 10
