import csv
import gzip
import io
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError
from tests.sources.opening import open_source

HEADER = ["country", "code", "amount", "day", "late"]
ROWS = [
    ["NA", "007", "1234.5", "2024-01-31", "1"],
    ["北京", "7", "", "2024-02-01", "0"],
    ["", "12", "0.25", "", "1"],
]
CLEAN = {
    "country": ["NA", "北京", None],
    "code": ["007", "7", "12"],
    "amount": [1234.5, None, 0.25],
    "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    "late": [1, 0, 1],
}


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def read(path, names=HEADER, known=None, **options):
    with open_source(path, known, **options) as source:
        found = pa.concat_tables(source.batches(names)).to_pydict()
    if "day" in found:
        found["day"] = [day.date() if isinstance(day, datetime) else day for day in found["day"]]
    return found


def days(first, second):
    return text().replace("2024-01-31", first).replace("2024-02-01", second)


SAME = {
    "clean": text(),
    "tabs": text(delimiter="\t"),
    "decimal commas": text(delimiter=";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "thousands": text().replace("1234.5", '"1,234.5"'),
    "mark and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "mixed line ends": text().replace("\n", "\r\n", 2),
    "title": 'Flights, by country\n\n"Run at\n09:00"\n' + text(),
    "padded title": "Flights,,,,\n,,,,\n" + text(),
    "separator line": "sep=;\n" + text(delimiter=";"),
    "empty rows": text().replace("\n", "\n\n  \n,,,,\n"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "padded": text().replace(",", ", "),
    "trailing separators": text().replace("1\n", "1,\n"),
    "headers": text(
        [[f" {name.upper()}" if name == "day" else name.title() for name in HEADER], *ROWS]
    ),
    "NA among numbers": text().replace("7,,", "7,NA,"),
    "a space among numbers": text().replace("7,,", "7, ,"),
    "a dash among numbers": text().replace("7,,", "7,-,"),
    "day first": days("31/01/2024", "01/02/2024"),
    "month first": days("1/31/2024", "2/1/2024"),
    "dotted": days("31.01.2024", "01.02.2024"),
    "named months": days("31-Jan-2024", '"Feb 1, 2024"'),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.usefixtures("short_and_long")
def test_files_as_people_save_them(saved, name):
    assert read(saved(SAME[name])) == CLEAN


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (text().encode("gbk"), "not utf-8 text.*--encoding gbk", {"encoding": "gbk"}),
        (text().encode("utf-16"), "--encoding utf-16", {"encoding": "utf-16"}),
        (days("01/02/2024", "02/03/2024"), "'day'.*two ways.*--date-format", None),
        (days("31/01/24", "01/02/24"), "two-digit years", {"date_format": "%d/%m/%y"}),
        (text().replace("0.25", "about 3"), "'amount' has 1 of 2 cells.*'about 3'.*--type", None),
        (text().replace("7,,", "7,,,x,"), "line 3.*7 fields where the header has 5", None),
        (text().replace("7,,", "7,"), "line 3.*4 fields", None),
        (text().replace("北京", '"北京'), "line 3: a quote is left open", None),
        (text() + "Total,,1234.75,,2\n", "holds totals", None),
        ("\n", "is empty", None),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
@pytest.mark.usefixtures("short_and_long")
def test_doubtful_files_name_the_cause(saved, content, message, options):
    with pytest.raises(Bin2SqlError, match=message):
        read(saved(content))
    if options:
        assert read(saved(content), **options) == CLEAN


@pytest.mark.parametrize("cell", ["1.234", "1,234", "1.000"])
@pytest.mark.usefixtures("short_and_long")
def test_a_separator_that_may_be_a_decimal_mark(saved, cell):
    path = saved(f"x;y\n{cell};1\n5;0\n")
    with pytest.raises(Bin2SqlError, match=r"two ways.*--decimal"):
        read(path, ["x"])
    digits = int(cell[0] + cell[2:])
    assert read(path, ["x"], decimal=cell[1])["x"] == [digits / 1000, 5]
    assert read(path, ["x"], decimal=",."[cell[1] == ","])["x"] == [digits, 5]


@pytest.mark.usefixtures("short_and_long")
def test_a_type_that_shows_late(saved):
    path = saved("a,b,c,d\n" + "1,,7,1.5\n" * 150_000 + "5.7,2.5,A7,oops\n")
    found = read(path, ["a", "b", "c"])
    assert [(column[0], column[-1]) for column in found.values()] == [
        (1, 5.7),
        (None, 2.5),
        ("7", "A7"),
    ]
    with pytest.raises(Bin2SqlError, match="'oops'"):
        read(path, ["d"])
    assert read(path, ["d"], types={"d": "text"})["d"][-1] == "oops"


@pytest.mark.usefixtures("short_and_long")
def test_the_specs_types_decide_and_nothing_is_rounded(saved):
    path = saved("a,b,c,d\n1,007,9007199254740993.0,9007199254740993\n2,5.7,-,5.5\n")
    known = {"a": "text", "b": "integer", "c": "integer", "d": "integer"}
    big = 2**53 + 1
    assert read(path, list(known), known) == {
        "a": ["1", "2"],
        "b": [7, 5.7],
        "c": [big, None],
        "d": [big, 5.5],
    }
    with pytest.raises(Bin2SqlError, match="'a' has 2 of 2 cells that are not date values"):
        read(path, ["a"], {"a": "date"})


@pytest.mark.usefixtures("short_and_long")
def test_empty_text_is_not_null_and_long_ids_are_text(saved):
    path = saved('a,b\n"",123456789012345678901\n,2\nx,3\n')
    assert read(path, "ab") == {"a": ["", None, "x"], "b": ["123456789012345678901", "2", "3"]}


@pytest.mark.usefixtures("short_and_long")
def test_rows_of_gaps_stay_where_they_may_be_real(saved):
    assert read(saved("x\n1\n\n2\n"), "x") == {"x": [1, None, 2]}
    assert read(saved("x,y\n1,\n,\n,2\n"), "x") == {"x": [1, None, None]}


def test_other_formats(saved, tmp_path):
    frame = pd.DataFrame(CLEAN)
    frame.to_parquet(tmp_path / "a [1].parquet")
    frame.assign(day=[row[3] or None for row in ROWS]).to_json(
        tmp_path / "a.jsonl", orient="records", lines=True
    )
    frame.to_excel(tmp_path / "a.XLSX", startrow=2, index=False, engine="openpyxl")
    saved(gzip.compress(text().encode()), "a.csv.gz")
    for path in tmp_path.iterdir():
        assert read(path) == CLEAN, path.name


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz"])
@pytest.mark.usefixtures("short_and_long")
def test_a_gzip_file_cut_short_is_refused(saved, name):
    line = "{0},{0}\n" if "csv" in name else '{{"x": {0}}}\n'
    whole = gzip.compress(
        ("x,y\n" * ("csv" in name) + "".join(map(line.format, range(50_000)))).encode()
    )
    with pytest.raises(Bin2SqlError, match=name):
        read(saved(whole[: len(whole) // 2], name), "x")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx", "a.jsonl"])
def test_a_broken_file_is_one_message(saved, name):
    with pytest.raises(Bin2SqlError, match=f"cannot read .*{name}"):
        read(saved("not this format", name))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_partitioned_folders_and_globs(tmp_path, saved, suffix):
    for part, frame in {"007": {"x": [1], "y": [2]}, "a%20b": {"Y": [4], "x": [3]}}.items():
        path = saved(b"", f"t/part={part}/rows.{suffix}")
        getattr(pd.DataFrame(frame), f"to_{suffix}")(path, index=False)
    saved(b"", "t/_SUCCESS")
    expected = {"x": [1, 3], "y": [2, 4], "part": ["007", "a b"]}
    assert read(tmp_path / "t", list(expected)) == expected
    assert read(f"{tmp_path}/t/*/*.{suffix}", list(expected)) == expected
    assert read(tmp_path / "t", ["y"], where="part = '007' AND X < 2") == {"y": [2]}
    with pytest.raises(Bin2SqlError, match="was not found"):
        read(tmp_path / "t" / "*.tsv")


@pytest.mark.parametrize("cell", ["1.234", '"1,234"'])
@pytest.mark.usefixtures("short_and_long")
def test_a_list_in_another_column_does_not_decide_the_decimal_mark(saved, cell):
    with pytest.raises(Bin2SqlError, match="two ways"):
        read(saved(f'x,codes\n{cell},"1,2"\n4,3\n'), "x")
    assert read(saved("x;y\n1.234;1,2\n4;3\n"), "x") == {"x": [1234, 4]}


@pytest.mark.usefixtures("short_and_long")
def test_long_integers_are_never_rounded(saved):
    with pytest.raises(Bin2SqlError, match="cannot be read exactly"):
        read(saved("x\n9007199254740993\n1e3\n"), "x", {"x": "integer"})
    path = saved('{"x": 89014103211118510721}\n{"x": 89014103211118510720}\n', "a.jsonl")
    assert read(path, "x") == {"x": ["89014103211118510721", "89014103211118510720"]}


def test_a_column_that_some_parquet_files_lack(tmp_path):
    pd.DataFrame({"x": [0.7], "y": [1]}).astype({"x": "float32"}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"renamed": [1.0], "y": [0]}).to_parquet(tmp_path / "b.parquet")
    assert read(tmp_path, "y") == {"y": [1, 0]}
    with pytest.raises(Bin2SqlError, match=r"only 1 of the 2 files.*--type x=number"):
        read(tmp_path, "x")
    assert read(tmp_path, "x", types={"x": "number"}) == {"x": [0.699999988079071, None]}


def test_a_hidden_sheet_is_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"x": [1]}).to_excel(book, sheet_name="shown", index=False)
        pd.DataFrame({"x": [7, 8]}).to_excel(book, sheet_name="old", index=False)
        book.sheets["old"].hide()
    assert read(tmp_path / "a.xlsx", "x") == {"x": [1]}
    assert read(tmp_path / "a.xlsx", "x", sheet="old") == {"x": [7, 8]}


@pytest.mark.usefixtures("short_and_long")
def test_a_faulty_condition_is_blamed(saved):
    with pytest.raises(Bin2SqlError, match="cannot apply --where"):
        read(saved(text()), where="late = 'Yes'")


@pytest.mark.usefixtures("short_and_long")
def test_a_row_of_na_is_not_an_empty_row(saved):
    assert read(saved("x,y\n1,2\nNA,NA\n,\n3,4\n"), "x") == {"x": [1, None, 3]}


@pytest.mark.usefixtures("no_second_reading")
def test_a_plain_csv_is_read_only_once(saved):
    assert read(saved(SAME["NA among numbers"])) == CLEAN
    assert read(saved(text()), ["code"], where="amount > 1 AND late = 1") == {"code": ["007"]}


@pytest.mark.parametrize(
    ("early", "late"),
    [("1", "007"), ("1", "0x1f"), ("1", "1_000"), ("1", "A"), ("true", "yes"), ("true", "t")],
)
@pytest.mark.usefixtures("short_and_long")
def test_late_text_that_duckdb_would_cast(saved, early, late):
    path = saved("x,y\n" + f"{early},1\n" * 400 + f"{late},1\n")
    assert read(path, "x")["x"] == [early] * 400 + [late]


@pytest.mark.usefixtures("short_and_long")
def test_totals_under_times_with_a_zone(saved):
    with pytest.raises(Bin2SqlError, match="holds totals"):
        read(saved("t,at,x\na,2024-01-31T10:00:00Z,1\nTotal,,1\n"), "x")
    assert read(saved("t,at,x\na,2024-01-31T10:00:00Z,1\n"), "x") == {"x": [1]}


@pytest.mark.usefixtures("short_and_long")
def test_nan_is_missing_to_a_filter(saved):
    path = saved("x,y\n0.5,1\nNaN,2\n9.5,3\n")
    assert read(path, "y", where="x > 1") == {"y": [3]}
    assert read(path, "y", where="x IS NULL") == {"y": [2]}
