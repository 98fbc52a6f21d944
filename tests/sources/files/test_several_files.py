"""Each file means what it would alone, or the set is refused."""

import gzip
import os
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import pairwise, permutations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec


@pytest.fixture
def folder(saved, tmp_path):
    def save(*contents, suffix="csv"):
        for letter, content in zip("abc", contents, strict=False):
            path = saved(content if suffix != "parquet" else b"", f"d/{letter}.{suffix}")
            if suffix == "parquet":
                pq.write_table(pa.table({"x": content, "y": [1] * len(content)}), path)
        return tmp_path / "d"

    return save


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("x,y\n1.5,0\n", "Y;X\n1;2,5\n", [1.5, 2.5]),
        ("x;y\n1,5;0\n", "x,y\n1.250,1\n", [1.5, 1.25]),
        ("x,y\n1.25,0\n", "x;y\n1.250;0,5\n", [1.25, 1250]),
        ("x,y\n7,0\n", 'x,y\n"1,234.5",1\n', [7, 1234.5]),
        ("x,y\nNA,0\n", "x;y\n2,5;1\n", [None, 2.5]),
        (
            "x,y\n31/01/2024,0\n03/01/2024,0\n",
            "x,y\n01/31/2024,1\n03/01/2024,1\n",
            [datetime(2024, *day) for day in [(1, 31), (1, 3), (1, 31), (3, 1)]],
        ),
        ("x,y\n2024-01-31,0\n", "x,y\n31.01.2024,1\n", [datetime(2024, 1, 31)] * 2),
        ("y,x\n0, a\n0,b\n", "y, x\n1, b\n", [" a", "b", "b"]),
        ("x,y\n007,0\n", "x,y\n12,1\n", ["007", "12"]),
    ],
)
@pytest.mark.usefixtures("short_and_long")
def test_text_files_keep_their_own_spellings(folder, columns, first, second, values):
    found = columns(folder(first, second))
    assert found["x"] == values


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("x,y\n1.25,0\n", "x;y\n1,250;1\n", r"b\.csv.*two ways"),
        ("x;y\n1,25;0\n", "x;y\n1,250;1\n", r"b\.csv.*two ways"),
        ("x,y\n31/01/2024,0\n", "x,y\n03/01/2024,1\n", r"b\.csv.*--date-format"),
        (
            "x,y\n2024-01-31 10:00,0\n",
            "x,y\n2024-01-31T10:00:00Z,1\n",
            "timestamp in.*timestamptz in",
        ),
        ("x,y\nlow,0\n", "x,y\n1.5,1\n", r"text in .*a\.csv and number in .*b\.csv"),
        ("x,y\ntrue,0\n", "x,y\n1,1\n", "boolean in.*integer in"),
        ("x,y\n1,0\n", "x,z\n1,1\n", r"b\.csv has other columns"),
        ("x,y\n1,0\n", "x,y\né,1\n".encode("cp1252"), r"b\.csv is not utf-8"),
        ("x,y\na,1\nb,2\nTotal,3\n", "x,y\nc,1\n", r"a\.csv .*holds totals"),
    ],
)
@pytest.mark.usefixtures("short_and_long")
def test_text_files_that_disagree(folder, columns, first, second, message):
    with pytest.raises(Bin2SqlError, match=message):
        columns(folder(first, second))


@pytest.mark.usefixtures("short_and_long")
def test_flags_and_the_spec_settle_what_files_leave_open(folder, columns):
    path = folder("x,y\n31/01/2024,low\n", "x,y\n03/01/2024,1.5\n")
    assert columns(path, known={"y": "text"}, date_format="%d/%m/%Y") == {
        "x": [datetime(2024, 1, 31), datetime(2024, 1, 3)],
        "y": ["low", "1.5"],
    }
    path = folder("x,y\n1.5,0\n", "x;y\n2,5;1\n")
    assert columns(path, known={"x": "integer"}, where="x > 2") == {"x": [2.5], "y": [1]}


@pytest.mark.usefixtures("short_and_long")
def test_empty_rows_are_judged_in_each_file(folder, columns):
    assert columns(folder("x,y\n1,2\n,\n", "x,y\n3,\n,\n,4\n"))["x"] == [1, 3, None, None]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([Decimal(1)], pa.decimal128(38)), pa.array([Decimal("0.69")])),
        ([16777217], pa.array([1.5], pa.float32())),
        ([2**53 + 1], [1.5]),
        ([Decimal("0.1")], [1.5]),
        ([True], [2]),
        (["a"], [2]),
        ([datetime(2024, 1, 1)], [datetime(2024, 1, 1, tzinfo=UTC)]),
        ([date(2024, 1, 1)], [datetime(2024, 1, 1, tzinfo=UTC)]),
    ],
)
def test_parquet_types_that_would_change_values(folder, columns, tmp_path, first, second):
    path = folder(first, second, suffix="parquet")
    message = r"'x' holds .* in .*[ab]\.parquet and .* in .*[ab]\.parquet"
    with pytest.raises(Bin2SqlError, match=message):
        columns(path)
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.apply(Spec.of([Feature("y", "integer", cuts=[1])]), path, tmp_path / "out.csv")
    assert bin2sql.fit(path, features=["y"]).table("y").rows.sum() == 2


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ([3], [1.5], [3, 1.5]),
        (pa.array([3], pa.int8()), [2**60], [3, 2**60]),
        (pa.array([None], pa.float64()), ["a"], [None, "a"]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), ["a", "b"]),
    ],
)
def test_parquet_types_that_agree(folder, columns, first, second, values):
    assert columns(folder(first, second, suffix="parquet"))["x"] == values


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"y": 1}', r"only 1 of the 2 files, and not in .*b\.jsonl"),
        ('{"x": "007"}', r"numbers in .*a\.jsonl and strings in .*b\.jsonl"),
        ('{"X": 2}', "another letter case"),
    ],
)
def test_json_files_that_disagree(folder, columns, second, message):
    with pytest.raises(Bin2SqlError, match=message):
        columns(folder('{"x": 1}', second, suffix="jsonl"))


def test_json_files_that_agree(folder, columns):
    path = folder('{"x": 1, "y": null}', "", '{"y": "a", "x": 2.5}', suffix="jsonl")
    assert columns(path) == {"x": [1, 2.5], "y": [None, "a"]}


def test_kinds_of_time_in_json_files(folder, columns):
    path = folder('{"x": "2024-01-01 10:00:00"}', '{"x": "2024-01-01T10:00:00Z"}', suffix="jsonl")
    with pytest.raises(Bin2SqlError, match=r"timestamp in.*timestamptz in"):
        columns(path)


def test_no_data_file_is_skipped_in_silence(saved, columns, tmp_path, caplog):
    for number, name in enumerate(["_b.csv", "a.csv", "_temporary/c.csv", ".d.csv", "_SUCCESS"]):
        saved(f"x\n{number}\n", f"d/{name}")
    assert columns(tmp_path / "d/*.csv") == {"x": [0, 1]}
    assert columns(tmp_path / "d") == {"x": [0, 1]}
    (note,) = caplog.messages
    assert "c.csv" in note and ".d.csv" in note and "_SUCCESS" not in note
    (tmp_path / "d/e.csv").symlink_to("gone.csv")
    with pytest.raises(Bin2SqlError, match=r"e\.csv is a link"):
        columns(tmp_path / "d")


def test_a_column_with_the_name_of_one_of_duckdbs(saved, columns, tmp_path):
    saved('{"file_index": "p"}', "d/k=1/a.jsonl")
    saved('{"file_index": "q"}', "d/k=2/a.jsonl")
    assert columns(tmp_path / "d") == {"file_index": ["p", "q"], "k": [1, 2]}


def test_a_delta_table_is_not_read_as_its_files(folder, saved, columns):
    saved("{}", "d/_delta_log/0.json")
    with pytest.raises(Bin2SqlError, match="Delta table"):
        columns(folder([1], suffix="parquet"))


SAVES = ["x,t\n{},a\n", "x,t\r\n{},a\r\n", "x,t\r{},a\r", "\ufeffx,t\n{},a", "x,t\n{},a,\n\n"]


@pytest.mark.parametrize(
    ("saves", "short_and_long"),
    [
        *((pair, "stored") for pair in permutations(SAVES, 2)),
        *((pair, "parsed") for pair in pairwise(SAVES)),
    ],
    indirect=["short_and_long"],
)
@pytest.mark.usefixtures("short_and_long")
def test_files_that_are_read_together_keep_their_rows_and_folders(saved, columns, saves):
    for number, content in enumerate([*saves, "x,t\n", "t;x\na;{}\n", "t;x\na;{}\n"]):
        path = saved(content.format(number), f"rows/part={number}/data.csv")
    assert columns(path.parent.parent) == {"x": [0, 1, 3, 4], "t": ["a"] * 4, "part": [0, 1, 3, 4]}


@pytest.mark.usefixtures("short_and_long")
def test_files_with_one_header_are_still_judged_alone(folder, columns):
    found = columns(folder('"x","t"\n1,""\n', '"x","t"\n"2",""\n', '"x","t"\n3,"a"\n'))
    assert found == {"x": [1, 2, 3], "t": ["", None, "a"]}
    with pytest.raises(Bin2SqlError, match=r"b\.csv, line 2 seems to be a second header"):
        columns(folder("x,y\n1,2\n", "x,y\nkm,kg\n1,2\n", "x,y\n1,2\n"))


@pytest.mark.usefixtures("no_second_reading")
def test_long_files_are_read_only_once(saved, columns, tmp_path, caplog):
    caplog.set_level("INFO", "bin2sql.notes")
    saved("x,t\n0.5,a\n", "d/year=2023/a.csv")
    saved("Sales\nT,X\nb,2.25\nc,NA\n", "d/year=2024/a.csv")
    expected = {"x": [0.5, 2.25, None], "t": ["a", "b", "c"], "year": [2023, 2024, 2024]}
    assert columns(tmp_path / "d") == expected
    assert caplog.text.count("is taken from line 2") == 1

    bin2sql.apply(Spec.of([Feature("x", "number", cuts=[1])]), tmp_path / "d", tmp_path / "o.csv")
    lines = ["x,t,year,x_group", "0.5,a,2023,0", "2.25,b,2024,1", "NA,c,2024,-3"]
    assert (tmp_path / "o.csv").read_text().splitlines() == lines


@pytest.mark.parametrize("total", ["3.5", "0.00001", "1e3", "NA"])
@pytest.mark.usefixtures("short_and_long")
def test_totals_at_the_end_of_any_file_are_refused(folder, columns, total):
    with pytest.raises(Bin2SqlError, match=r"a\.csv \('Total'\) holds totals"):
        columns(folder(f"t,x\na,1.5\nb,2\nTotal,{total}\n", "t,x\nc,4.5\n"))


@pytest.mark.parametrize("odd_line", ["{n},a\n", "{n},a,\n"], ids=["strict", "to tidy"])
@pytest.mark.usefixtures("short_and_long")
def test_many_small_files_keep_their_order(saved, columns, tmp_path, monkeypatch, odd_line):
    monkeypatch.setattr("bin2sql.sources.files.delimited._COLUMN_BYTES", 10**6)
    monkeypatch.setattr("bin2sql.sources.files.delimited._MANY_FILES", 10)
    monkeypatch.setattr("bin2sql.sources.files.delimited.CORES", 4)
    for n in range(0, 30, 2):
        last = odd_line if n == 20 else "{n},a\n"
        saved(f"x,t\n{n},a\n" + last.format(n=n + 1), f"d/part={n:02}/a.csv")
    found = columns(tmp_path / "d", types={"part": "integer"})
    assert found["x"] == list(range(30))
    assert found["part"] == [n - n % 2 for n in range(30)]


@pytest.mark.parametrize("small", [10, 10**6])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
@pytest.mark.parametrize("rest", ['a,"1\nb,2\n', '"a ""b"",1\n', '5",1\na,"2'])
@pytest.mark.usefixtures("short_and_long")
def test_an_open_quote_among_many_files_loses_no_rows(
    saved, columns, tmp_path, monkeypatch, rest, suffix, small
):
    monkeypatch.setattr("bin2sql.sources.files.delimited._SMALL_BYTES", small)
    for n in range(2 * os.cpu_count() + 3):
        content = ("t,x\n" + '"a",1\n' * 120 + (rest if n == 1 else "")).encode()
        saved(gzip.compress(content) if "gz" in suffix else content, f"d/{n}.{suffix}")
    with pytest.raises(Bin2SqlError, match=r"1\.csv.*, line 12[23]: a quote is left open"):
        columns(tmp_path / "d")


def test_damaged_pandas_metadata_is_named(tmp_path):
    rows = pa.table({"x": ["a", "b"] * 20}).replace_schema_metadata({"pandas": "{cut"})
    pq.write_table(rows, tmp_path / "rows.parquet")
    with pytest.raises(Bin2SqlError, match=r"metadata of .*rows\.parquet is damaged"):
        bin2sql.fit(tmp_path / "rows.parquet", None, ["x"])
