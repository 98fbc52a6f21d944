import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bin2sql
from bin2sql import Feature, Spec

SPEC = Spec.of([Feature("x", "number", cuts=[2], labels=["low", "a;b"])])
TEXT = ',code,X,note\n0,007,1.50,"a, ""b"""\n1,NA,NA,""\n,,,\n3,1e3,2,"two\nlines"\n'


@pytest.fixture(autouse=True)
def spec(cli, monkeypatch):
    monkeypatch.setattr(
        "bin2sql.sources.files.delimited._COLUMN_BYTES", 0
    )  # as if the files were long
    SPEC.save()
    Path("in.csv").write_text(TEXT)


def test_cells_stay_as_they_were(cli):
    expected = (
        ',code,X,note,x_group\n0,007,1.50,"a, ""b""",0\n1,NA,NA,"",-3\n,,,,-3\n'
        '3,1e3,2,"two\nlines",1\n'
    )
    assert cli("apply", "in.csv").stdout == expected
    cli("apply", "in.csv", "-o", "out.csv.gz")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == expected
    cli("apply", "in.csv", "-o", "out.jsonl", "--value", "label")
    first = json.loads(Path("out.jsonl").read_text().splitlines()[0])
    assert (first["code"], first["x_label"]) == ("007", "low")


def test_the_output_is_spelled_like_the_input(cli):
    Path("in.csv").write_text("x;y\n1,5;0\n1,7;1\n2,5;1\n")
    cli("recount", "in.csv", "--target", "y")
    lines = cli("apply", "in.csv", "--value", "label", "--value", "rate").stdout.splitlines()
    assert lines[1::2] == ["1,5;0;low;0,5", '2,5;1;"a;b";1,0']


def test_parquet_keeps_its_types_and_order_over_many_batches(cli, monkeypatch):
    monkeypatch.setattr("bin2sql.sources.files.writing._BATCH_CELLS", 100_000)
    size = 300_000
    table = pa.table(
        {
            "x": np.random.default_rng(0).random(size, "float32") * 4,
            "money": pa.repeat(Decimal("1.10"), size),
            "at": pa.repeat(datetime(2024, 1, 1, tzinfo=UTC), size),
            "tags": pa.repeat([1, 2], size),
        }
    )
    pq.write_table(table, "in.parquet", row_group_size=20_000)
    cli("apply", "in.parquet", "-o", "out.parquet")
    out = pq.read_table("out.parquet")
    assert out.drop(["x_group"]).equals(pq.read_table("in.parquet"))
    assert (out["x_group"].to_numpy() == (table["x"].to_numpy() >= 2)).all()


@pytest.mark.parametrize(
    "column",
    [pa.array([1], pa.timestamp("ns", "UTC")), pa.array([Decimal(10**45 + 1)], pa.decimal256(50))],
)
def test_values_that_some_duckdbs_round_are_kept_or_refused(column):
    pq.write_table(pa.table({"x": [1], "fine": column}), "in.parquet")
    try:
        bin2sql.apply(SPEC, "in.parquet", "out.parquet")
    except bin2sql.Bin2SqlError as error:
        assert "would round column 'fine'" in str(error)
    else:
        assert pq.read_table("out.parquet")["fine"].chunk(0).equals(column)


def test_no_rows_give_a_header(cli):
    Path("in.csv").write_text("x,y\n")
    assert cli("apply", "in.csv").stdout == "x,y,x_group\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,X_group\n1,2\n", "already a column 'X_group'"),
        ("x\n1\nabc\n", "'abc'"),
        ("y\n1\n", "'x'"),
    ],
)
def test_a_failure_leaves_the_old_output(cli, content, message):
    Path("in.csv").write_text(content)
    Path("out.csv").write_text("old")
    assert message in cli("apply", "in.csv", "-o", "out.csv", status=2).stderr
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["bins.yml", "in.csv", "out.csv"]


def test_ctrl_c_leaves_the_old_output(cli, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("shutil.copyfileobj", interrupted)
    Path("out.csv").write_text("old")
    cli("apply", "in.csv", "-o", "out.csv", status=130)
    assert Path("out.csv").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    "line", ["apply in.csv -o ./in.csv", "generate --dialect hive -o bins.yml", "show -o bins.yml"]
)
def test_no_input_is_written_over(cli, line):
    assert "would be lost" in cli(*line.split(), status=2).stderr
    assert Path("in.csv").read_text() == TEXT
    assert bin2sql.load() == SPEC


@pytest.mark.parametrize("name", ["train.csv", "train.csv.gz", "train.jsonl", "train.parquet"])
def test_only_an_earlier_output_is_replaced(cli, name):
    rows = pd.DataFrame({"x": [7, 8], "bad": [0, 1]})
    if name.endswith("jsonl"):
        rows.to_json(name, orient="records", lines=True)
    else:
        (rows.to_parquet if name.endswith("parquet") else rows.to_csv)(name, index=False)
    before = Path(name).read_bytes()
    assert "`apply` did not write" in cli("apply", "in.csv", "-o", name, status=2).stderr
    assert Path(name).read_bytes() == before
    Path(name).unlink()
    for value in ("id", "onehot", "label", "id"):
        cli("apply", "in.csv", "-o", name, "--value", value)


def test_data_whose_own_column_looks_like_an_output_is_not_replaced(cli):
    for name in ("new.csv", "train.csv"):
        Path(name).write_text("x,credit_score\n1,600\n")
    cli("apply", "new.csv", "-o", "train.csv", status=2)
    assert Path("train.csv").read_text() == "x,credit_score\n1,600\n"


def test_a_dataframe_is_pointed_to_transform():
    with pytest.raises(bin2sql.Bin2SqlError, match=r"spec\.transform"):
        bin2sql.apply(SPEC, pd.DataFrame({"x": [1]}), "out.csv")


def test_a_folders_files_and_databases_are_not_written_over(cli):
    Path("parts").mkdir()
    Path("parts/a.csv").write_text(TEXT)
    Path("w.duckdb").write_text("rows")
    cli("apply", "parts", "-o", "parts/a.csv", status=2)
    cli("generate", "--dialect", "duckdb", "--emit", "tables", "-o", "w.duckdb", status=2)
    assert (Path("parts/a.csv").read_text(), Path("w.duckdb").read_text()) == (TEXT, "rows")


OBJECTS = [
    '{"x":1,"k":5,"l":[1,"a"],"m":{"t":"2024-01-01T10:00:00+05:00"},"p":1.10}',
    '{"k": "n/a", "x": 3, "l": [], "p": 0.12345678901234567890, "q": "a,\\"b\\"\\n"}',
]


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[\n  {},\n  {}\n]"])
def test_json_objects_stay_as_they_were(cli, layout):
    Path("in.json").write_text(layout.format(*OBJECTS).replace('"k":5,', '"k":5,\n   '))
    cli("apply", "in.json", "-o", "out.jsonl")
    expected = [f'{row[:-1]},"x_group":{group}}}' for group, row in enumerate(OBJECTS)]
    assert Path("out.jsonl").read_text().splitlines() == expected
    cli("apply", "in.json", "-o", "out.jsonl", "--where", "x > 2")
    assert Path("out.jsonl").read_text().splitlines() == expected[1:]


def test_json_objects_from_a_partitioned_folder(cli):
    for part, content in {"a": '{"x": 1}\n{}\n', "b": '{"x": 3}\n'}.items():
        Path(f"d/part={part}").mkdir(parents=True)
        Path(f"d/part={part}/rows.jsonl").write_text(content)
    cli("apply", "d", "-o", "out.jsonl")
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == [
        {"x": 1, "part": "a", "x_group": 0},
        {"part": "a", "x_group": -3},
        {"x": 3, "part": "b", "x_group": 1},
    ]


def test_nested_json_in_other_formats(cli):
    Path("in.jsonl").write_text("\n".join(OBJECTS))
    cli("apply", "in.jsonl", "-o", "out.csv")
    first = pd.read_csv("out.csv").iloc[0]
    nested = {"t": "2024-01-01T10:00:00+05:00"}
    assert (json.loads(first["l"]), json.loads(first["m"])) == ([1, "a"], nested)
    cli("apply", "in.jsonl", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["m"].to_pylist() == [nested, None]


def test_parquet_keeps_zones_durations_and_names(cli):
    at = pa.array([0], pa.timestamp("ms", "Asia/Tokyo"))
    table = pa.table({"x": [1], "at": at, "AT": [2], "took": pa.array([5], pa.duration("s"))})
    pq.write_table(table, "in.parquet")
    cli("apply", "in.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").drop(["x_group"]).equals(table)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_infinite_dates_are_in_the_end_bins(cli, kind):
    cut = "2024-02-01T00:00:00Z" if kind == "timestamptz" else "2024-02-01"
    Spec.of([Feature("x", kind, cuts=[cut])]).save("dates.yml")
    days = f"SELECT unnest(['infinity', '-infinity', NULL]::{kind}[]) AS x"
    duckdb.sql(f"COPY ({days}) TO 'in.parquet'")
    lines = cli("apply", "in.parquet", "--spec", "dates.yml").stdout.splitlines()
    assert lines[1:] == ["infinity,1", "-infinity,0", ",-3"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("other.json", '{"version": 1, "features": {"x": {"type": "number", "cuts": [2]}}}'),
        ("package.json", '{\n  "name": "x"\n}\n'),
        ("settings.json", '{"name": "mine"}\n'),
        ("notes.txt", "Dear all, here is a day's work.\n"),
        ("spec.csv", "version: 1\nfeatures:\n  x: {type: number, cuts: [2]}\n"),
        ("a.parquet", "select 1"),
        ("a.csv.gz", "select 1"),
    ],
)
def test_only_data_is_written_over(cli, name, content):
    Path(name).write_text(content)
    assert "would be lost" in cli("apply", "in.csv", "-o", name, status=2).stderr
    assert Path(name).read_text() == content
    Path(name).unlink()
    cli("apply", "in.csv", "-o", name)
    earlier = Path(name).read_bytes()
    cli("apply", "in.csv", "-o", name, "--value", "label")
    assert Path(name).read_bytes() != earlier


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv"])
def test_the_output_of_other_data_is_replaced(cli, name):
    Path("other.csv").write_text("other\n1\n2\n")
    Spec.of([Feature("other", "number", cuts=[2])]).save("other.yml")
    cli("apply", "other.csv", "--spec", "other.yml", "-o", name)
    cli("apply", "in.csv", "-o", name)
    assert "007" in Path(name).read_text()


def test_a_name_under_the_home_folder_is_guarded_too(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("notes.txt").write_text("mine")
    cli("apply", "in.csv", "-o", "~/notes.txt", status=2)
    cli("apply", "in.csv", "-o", "~/in.csv", status=2)
    assert (Path("notes.txt").read_text(), Path("in.csv").read_text()) == ("mine", TEXT)


def test_a_link_to_another_kind_of_file_is_not_written_through(cli):
    Path("mine.sql").write_text("select 1")
    Path("out.csv").symlink_to("mine.sql")
    cli("apply", "in.csv", "-o", "out.csv", status=2)
    assert Path("mine.sql").read_text() == "select 1"


@pytest.mark.parametrize(
    "step", ["bin2sql.sources.files.delimited.utf8_copy", "shutil.copyfileobj"]
)
def test_no_copy_of_the_rows_outlives_an_exit(tmp_path, monkeypatch, step):
    def leave(*_):
        assert list(Path("temp").iterdir())
        raise SystemExit(143)

    Path("temp").mkdir()
    Path("in.csv").write_text("Title\n\n" + TEXT)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr(step, leave)
    with pytest.raises(SystemExit):
        bin2sql.apply(SPEC, "in.csv", "out.csv")
    assert sorted(path.name for path in Path().rglob("*")) == ["bins.yml", "in.csv", "temp"]


def test_long_cells_are_written_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("bin2sql.sources.files.writing._BATCH_BYTES", 100_000)
    notes = [f"{i}{'z' * 10_000}" for i in range(100)]
    pd.DataFrame({"x": 1, "note": notes}).to_csv("in.csv", index=False)
    bin2sql.apply(SPEC, "in.csv", "out.parquet")
    with pq.ParquetFile("out.parquet") as out:
        assert out.read()["note"].to_pylist() == notes
        assert out.num_row_groups >= 10


@pytest.mark.parametrize("memory_mb", [15, 60])  # too little to store them, and to read them
def test_rows_that_outgrow_the_usual_memory(monkeypatch, memory_mb):
    monkeypatch.setattr("bin2sql.sources.files.database._MEMORY_MB", memory_mb)
    monkeypatch.setattr("bin2sql.sources.files.database._STORED_MB", 0)
    Path("in.csv").write_text("x,note\n" + f"3,{'z' * 1_000_000}\n" * 40)
    assert bin2sql.apply(SPEC, "in.csv", "out.parquet") == 40
    assert pq.read_table("out.parquet")["x_group"].to_pylist() == [1] * 40


def test_wide_files(cli):
    def save(width):
        names = ",".join(f"c{i}" for i in range(1, width))
        Path("in.csv").write_text(f"x,{names}\n" + "3," * (width - 1) + "4\n")

    save(2500)
    assert cli("apply", "in.csv").stdout.endswith("3,4,1\n")
    save(10_001)
    assert "over the limit of 10,000" in cli("apply", "in.csv", status=2).stderr


@pytest.mark.parametrize(
    "name", ["~nouser/a.csv", "a" * 300, "a" * 300 + "/*.csv", "a\0.csv", "", "in.csv/a", "loop"]
)
def test_impossible_paths(name):
    Path("loop").symlink_to("loop")
    with pytest.raises(bin2sql.Bin2SqlError):
        bin2sql.apply(SPEC, name, "out.csv")
    with pytest.raises(bin2sql.Bin2SqlError):
        bin2sql.apply(SPEC, "in.csv", f"{name}/{'a' * 300}.csv".lstrip("/"))


EARLY_ROWS = 5000  # more than any sample, and than DuckDB's first batch


@pytest.mark.parametrize(
    ("early", "late", "written"),
    [
        ("1,a", "NA,b", "NA,b,-3"),
        ("1,a", "- ,b", "- ,b,-3"),
        ("1,a", "1.6,b", "1.6,b,0"),  # which a cast to an integer would round up
        ("1.5,a", "2e0,b", "2e0,b,1"),
        ("1,a", '"1,234.5",b', '"1,234.5",b,1'),
        ("1,a", "3,b,,", "3,b,1"),
        ("1,a", '3,""', '3,"",1'),
        ("1,a", '3,"5"" \r\n"', '3,"5"" \r\n",1'),
    ],
)
def test_a_last_row_unlike_the_rest(early, late, written):
    Path("in.csv").write_bytes(("x,t\n" + f"{early}\n" * EARLY_ROWS + f"{late}\n").encode())
    assert bin2sql.apply(SPEC, "in.csv", "out.csv", iter(["id"])) == EARLY_ROWS + 1
    expected = "x,t,x_group\n" + f"{early},0\n" * EARLY_ROWS + f"{written}\n"
    assert Path("out.csv").read_bytes().decode() == expected


@pytest.mark.parametrize(
    ("late", "message"),
    [
        (b"1_0.5,b", "1 of 5,001 cells that are not number values, such as '1_0.5'"),
        (b"+-1.5,b", "such as '\\+-1.5'"),
        (b"1,\xe9", "not utf-8"),
        (("1,b," + "北" * 9000).encode(), "line 5,002: .* has 3 fields"),
        (b'1,"b', "line 5,002: a quote is left open"),
    ],
    ids=lambda value: value[:10],
)
def test_a_bad_last_row_is_named(late, message):
    Path("in.csv").write_bytes(b"x,t\n" + b"1.5,a\n" * EARLY_ROWS + late + b"\n")
    with pytest.raises(bin2sql.Bin2SqlError, match=message):
        bin2sql.apply(SPEC, "in.csv", "out.csv")
    assert not Path("out.csv").exists()


def test_dates_that_only_later_rows_make_doubtful():
    spec = Spec.of([Feature("x", "date", cuts=["2024-02-01"])])
    Path("in.csv").write_text("x,t\n" + "01/01/2024,a\n" * EARLY_ROWS + "01/03/2024,b\n")
    with pytest.raises(bin2sql.Bin2SqlError, match="two ways"):
        bin2sql.apply(spec, "in.csv", "out.csv")


def test_a_plain_csv_is_not_stored(monkeypatch):
    monkeypatch.delattr("bin2sql.sources.files.opening._stage")
    Path("in.csv").write_text("x;t\n1,5;a\nNA;b\n2;\n")
    assert bin2sql.apply(SPEC, "in.csv", "out.csv") == 3
    assert Path("out.csv").read_text() == "x;t;x_group\n1,5;a;0\nNA;b;-3\n2;;1\n"
