"""A feature on another column, an expression or a cross works wherever a feature does."""

import json
import re
from dataclasses import replace
from pathlib import Path

import duckdb
import jsonschema
import pyarrow.parquet as pq
import pytest
import yaml

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.spec.io.schema import json_schema
from bin2sql.sql.dialects.registry import DIALECTS
from tests.sql.computed import SPEC, rows, wrong_rows

ROWS = rows()
RECIPE = {
    "young": {"column": "age", "cuts": [30]},
    "old": {"column": "age", "method": "quantile", "bins": 2},
    "burden": {"sql": "debt / income", "method": "optimal"},
    "no_region": {"sql": "region is null"},
    "month": {"sql": "month(opened)"},
    "segment": {"cross": [{"sql": "debt - income", "name": "gap"}, "region"]},
}
BY_HAND = """version: 1
features:
  burden:
    sql: debt / income  # as the policy has it
    type: number
    cuts: [0.2, 0.45]
  band:
    column: debt
    type: number
    cuts: [5]
  segment:
    cross:
      - {column: age, type: integer, cuts: [25, 40]}  # life stages
      - {column: region, type: text, groups: [[north], [south, east]]}
"""


def test_the_transform_and_apply_give_the_exact_answers(cli):
    values = ["id", "label", "woe", "onehot"]
    assert wrong_rows(SPEC, values, ROWS, SPEC.transform(ROWS, values)) == []
    ROWS.to_pandas().to_csv("a.csv", index=False)
    bin2sql.apply(SPEC, "a.csv", "b.parquet", values)
    assert wrong_rows(SPEC, values, ROWS, pq.read_table("b.parquet")) == []


def test_every_source_gives_the_same_spec(cli, monkeypatch):
    frame = ROWS.to_pandas(date_as_object=False)
    frame.to_csv("a.csv", index=False)
    expected = bin2sql.fit(frame, "late", RECIPE)
    assert expected.feature("no_region").columns == {"region": "text"}
    with duckdb.connect() as connection:
        connection.register("t", ROWS)
        in_engine = bin2sql.fit("t", "late", RECIPE, engine=connection)
        assert bin2sql.recount(expected, engine=connection, data="t") == expected
        assert max(own.psi for own in bin2sql.drift(expected, "t", engine=connection).results) == 0
    short = bin2sql.fit("a.csv", "late", RECIPE)
    monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 0)
    assert expected == in_engine == short == bin2sql.fit("a.csv", "late", RECIPE)
    expected.save()
    assert bin2sql.load() == expected
    assert bin2sql.fit(frame, features=list(RECIPE), into=bin2sql.load()) == expected
    jsonschema.validate(
        json.loads(json.dumps(yaml.safe_load(Path("bins.yml").read_text()), default=str)),
        json_schema(),
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "stale"),
    [
        ("burden", "debt / income", "income / debt", True),
        ("burden", "debt / income", "debt/income", False),
        ("band", "column: debt", "column: income", True),
        ("segment", "column: age", "column: income", True),
        ("segment", "[25, 40]", "[25, 41]", True),
    ],
)
def test_a_changed_input_makes_the_statistics_stale(cli, name, old, new, stale):
    Path("bins.yml").write_text(BY_HAND)
    bin2sql.recount(bin2sql.load(), ROWS, "late").save()
    text = Path("bins.yml").read_text()
    assert "# life stages" in text
    assert "# as the policy has it" in text
    Path("edited.yml").write_text(text.replace(old, new))
    edited = bin2sql.load("edited.yml")
    assert [n for n, f in edited.features.items() if f.counted is None] == [name] * stale
    assert {c.feature for c in bin2sql.diff(bin2sql.load(), edited).changes} == set([name] * stale)


def test_merging_a_crosss_bins_shows_in_the_diff(cli):
    SPEC.save("old.yml")
    SPEC.merge_bins("grid", 0, 1).save()
    pq.write_table(ROWS, "a.parquet")
    moves = bin2sql.diff(SPEC, bin2sql.load(), "a.parquet").moves
    frame = ROWS.to_pandas()
    second = (frame.age.eq(24) & frame.region.isin(["south", "O'Hare {x}"])).sum()
    assert (moves[0].old_id, moves[0].new_id, moves[0].rows) == (1, 0, second)
    assert "moved from id 1 to id 0: (age " in cli("diff", "old.yml", status=1).stdout


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.quick_cases("duckdb", "hive", "snowflake")
def test_every_dialect_passes_in_simulation(dialect):
    assert bin2sql.check(SPEC, dialect, features=["burden", "joined"], value="id").mismatches == []


def test_the_parity_query_and_check_see_integer_division(tmp_path):
    spec = SPEC.select(["burden", "three"])
    query = bin2sql.generate(spec, "duckdb", "parity")
    assert duckdb.sql(query).fetchall() == []
    truncating = re.sub(r'CAST\((source."(debt|income)") AS DOUBLE\)', r"\1", query)
    truncating = truncating.replace(" / ", " // ").replace(", 0.0e0)", ", 0)")
    assert {row[0] for row in duckdb.sql(truncating).fetchall()} == {"burden", "three"}

    path = tmp_path / "bins.sql"
    path.write_text(sql := bin2sql.generate(spec, "duckdb"))
    assert bin2sql.check(spec, sql=path, data=ROWS).ok
    path.write_text(sql.replace('"income"', '"debt"', 1))
    assert "'burden_group' cannot be proved" in bin2sql.check(spec, sql=path).problems[0]


def test_check_finds_a_stale_table_of_a_cross():
    with duckdb.connect() as connection:
        connection.register("t", ROWS)
        connection.execute(bin2sql.generate(SPEC.select("grid"), "duckdb", "tables"))
        options = {"data": "t", "engine": connection, "join_tables": True, "features": "grid"}
        assert bin2sql.check(SPEC, **options).ok
        connection.execute("UPDATE dim_grid_group SET group_id = 1 WHERE group_id = 0")
        frame = ROWS.to_pandas()
        first = (frame.age.eq(24) & frame.region.eq("north")).sum()
        assert bin2sql.check(SPEC, **options).features["grid"].wrong_rows == first


def test_reports_show_a_crosss_rates(tmp_path):
    spec = bin2sql.fit(ROWS, "late", RECIPE)
    bin2sql.report(spec, tmp_path / "a.xlsx")
    bin2sql.report(spec, tmp_path / "a.html", ROWS)
    cells = re.findall(r"<b>(\d+)</b> ([\d.]+%)", (tmp_path / "a.html").read_text())
    rates = ROWS.to_pandas().late.groupby(spec.transform(ROWS)["segment_group"].to_numpy()).mean()
    assert set(cells) == {(str(i), f"{rate:.2%}") for i, rate in rates.items()}
    assert len(spec.mappings()["segment"]) == len(cells)


def test_the_pipeline_takes_them():
    frame = ROWS.to_pandas(date_as_object=False)
    X = frame.drop(columns="late")
    pipeline = bin2sql.BinningPipeline(RECIPE, value="woe").fit(X, frame.late)
    expected = bin2sql.fit(frame, "late", RECIPE).transform(frame, "woe")
    assert list(pipeline.get_feature_names_out(X.columns)) == list(expected.columns)
    assert (pipeline.transform(X) == expected.to_numpy()).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["x.sql=debt / incme"], "feature 'x': unknown column 'incme'. Did you mean 'income'?"),
        (["x.column=agee"], "feature 'x': unknown column 'agee'"),
        (["x.sql=region + 1"], "region"),
        (["x.sql=sqrt(debt)"], "sqrt"),
        (["x.sql=late + 1"], "'late' is already the target"),
        (["x.column=age", "X.column=debt"], "already a column 'x_group' from 'x'"),
    ],
)
def test_mistakes_write_nothing(cli, settings, message):
    pq.write_table(ROWS, "a.parquet")
    flags = [f"--set={text}" for text in settings]
    assert (
        message in cli("fit", "a.parquet", "--target", "late", "-f", "x", *flags, status=2).stderr
    )
    assert not Path("bins.yml").exists()


def test_mistakes_in_a_spec_are_named():
    age, grid = Feature("age", "integer", cuts=[1]), SPEC.feature("grid")
    mistakes = {
        "takes column 'age' for integer, and 'b' for text": lambda: Spec.of(
            [age, Feature("b", "text", groups=[], sql="trim(age)")]
        ),
        "gives text values, but its bins are for number": lambda: Feature(
            "x", "number", cuts=[], sql="trim(a)"
        ),
        "no combination is in bin 1": lambda: replace(grid, combinations=[0, 2] * 15),
        "the bins of age are 0, 1, 2, missing, special_0": lambda: replace(
            grid, combinations={0: {}}
        ),
        "can only be merged": lambda: SPEC.split("grid", 1),
        "holds text values, but `debt / income` takes it for": lambda: SPEC.select(
            "burden"
        ).transform({"debt": ["a"], "income": [1]}),
    }
    for message, call in mistakes.items():
        with pytest.raises(Bin2SqlError, match=message):
            call()
