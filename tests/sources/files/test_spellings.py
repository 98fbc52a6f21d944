from datetime import date, datetime
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, fit
from bin2sql.sources.files.spellings import POINT

pytestmark = pytest.mark.usefixtures("short_and_long")


def column(*cells):
    return "x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["13.5%", "7 %", "-0.5%", "0", "NA"], [13.5, 7, -0.5, 0, None]),
        (["13,5\u00a0%", "7%"], [13.5, 7]),
        (["$1,200", "$950"], [1200, 950]),
        (["-$5", "$-6", "($1,200.50)", "$ 0.5", "12"], [-5, -6, -1200.5, 0.5, 12]),
        (["€ 1.200,50", "3 €", "-1 200,5 €"], [1200.5, 3, -1200.5]),
        (["£1,200,000", "£3"], [1_200_000, 3]),
    ],
)
def test_numbers_with_signs(saved, columns, cells, values):
    path = saved(column(*cells))
    assert columns(path, types={"x": "number"})["x"] == pytest.approx(values)
    assert columns(path, known={"x": "integer"})["x"] == pytest.approx(values)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€5"], "mixes units"),
        (["13.5%", "0.135"], "mixes units"),
        (["€1.200", "€5"], "two ways.*--decimal"),
        (["$5", "5$5"], r"'5\$5'"),
        (["$5", "$5k"], r"'\$5k'"),
    ],
)
def test_signs_that_leave_doubt(saved, columns, cells, message):
    with pytest.raises(Bin2SqlError, match=message):
        columns(saved(column(*cells)), types={"x": "number"})


def test_signs_are_dropped_only_when_asked(saved, columns):
    with pytest.raises(Bin2SqlError, match=r"per cent sign\. Pass --type x=number"):
        columns(saved(column(*(f"{i} %" for i in range(60)))))


@pytest.mark.parametrize("known", [{}, {"x": "date"}])
@pytest.mark.parametrize(
    ("cells", "date_format"),
    [
        (["03/01/2024", "01/13/2024"], "%d/%m/%Y"),
        (["01/14/2024", "01/13/2024"], "%d/%m/%Y"),
        (["03.01.2024", "13.01.2024"], "%m.%d.%Y"),
        (["2024-03-01", "2024-01-13"], "%Y-%d-%m"),
        (["13/01/2024", "01/13/2024"], "%d/%m/%Y"),
    ],
)
def test_a_given_date_format_is_never_swapped(saved, columns, cells, date_format, known):
    with pytest.raises(Bin2SqlError, match="--date-format"):
        columns(saved(column(*cells)), known, date_format=date_format)


def test_iso_dates_beside_those_of_a_given_format(saved, columns):
    found = columns(saved("a,b\n03/01/2024,2024-01-13\n"), date_format="%d/%m/%Y")
    assert found == {"a": [datetime(2024, 1, 3)], "b": [date(2024, 1, 13)]}


@pytest.mark.parametrize("cell", ["Mar-2021", "March 2021", "MAR2021"])
def test_named_months(saved, columns, cell):
    assert columns(saved(column(cell)))["x"] == [date(2021, 3, 1)]


@pytest.mark.parametrize(
    ("cell", "date_format"), [("2021-03", "%Y-%m"), ("03/2021", "%m/%Y"), ("Mar-21", "%b-%y")]
)
def test_months_that_may_be_labels(saved, columns, caplog, cell, date_format):
    assert columns(saved(column(cell)))["x"] == [cell]
    assert "--date-format" in caplog.text
    assert columns(saved(column(cell)), date_format=date_format)["x"] == [datetime(2021, 3, 1)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [(" 7 ", 7), (" true ", True), (" 2024-01-31 10:00 ", datetime(2024, 1, 31, 10))],
)
def test_padded_cells_beside_gaps(saved, columns, cell, value):
    gaps = ["- ", " - ", "-", "\u00a0N/A", "\\N", "."]
    assert columns(saved(column(cell, *gaps)))["x"] == [value, *[None] * len(gaps)]


def test_the_quick_cast_takes_only_what_python_takes_for_a_number():
    signs = (product("-+.1e_ x(nf", repeat=length) for length in range(1, 5))
    cells = pa.table({"cell": ["".join(cell) for some in signs for cell in some]})
    query = f"SELECT cell, {POINT.quick.replace('§', 'cell')} AS quick"
    read = duckdb.from_arrow(cells).query("cells", f"{query} FROM cells WHERE quick IS NOT NULL")
    values = dict(read.fetchall())
    assert {"1.", "-.1", ".1e1"} <= values.keys()
    assert not any("_" in cell for cell in values)
    np.testing.assert_array_equal(list(values.values()), list(map(float, values)))


def test_codes_that_a_tab_guards_from_excel_stay_text(saved, columns):
    codes = ["110101199003071234\t", "110101199003071235\t"]
    assert columns(saved("x,y\n" + "".join(f"{code},1\n" for code in codes)))["x"] == codes


@pytest.mark.parametrize("number", ["2", "2.5"])
def test_the_nan_that_c_prints_is_missing(saved, number):
    spec = fit(saved(column(number, "-nan", "4", "nan")), None, {"x": {"cuts": [3]}})
    assert spec.feature("x").counted.bin_rows == {0: 1, 1: 1, -3: 2}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["\u22125", "7", "\u20132.5", "1e\u22122", "\u2013"], [-5, 7, -2.5, 0.01, None]),
        (["(5)", "7", " (1,200.50) ", " - "], [-5, 7, -1200.5, None]),
        (["5-", "7", "1.200,5-", "NA"], [-5, 7, -1200.5, None]),
        ([f"({n})" for n in range(1, 60)], [-n for n in range(1, 60)]),
        ([*range(400), "(3)"], [*range(400), -3]),
    ],
)
def test_negatives_as_ledgers_write_them(saved, columns, cells, values):
    path = saved(column(*cells))
    for known in (None, {"x": "number"}, {"x": "integer"}):
        assert columns(path, known)["x"] == values


def test_negative_amounts_of_money(saved, columns):
    path = saved(column("$ (5.50)", "\u2212$6", "$7-", "$8"))
    assert columns(path, types={"x": "number"})["x"] == [-5.5, -6, -7, 8]


def test_marks_that_are_no_negatives_stay_text(saved, columns, caplog):
    for cells in (["1-5", "6-", "7-9"], ["(-5)", "(-6)", "-7-"], ["(1)", "(2)", "(1)"]):
        assert columns(saved(column(*cells)))["x"] == cells
    assert "negative numbers, pass --type x=number" in caplog.text


def test_a_bracketed_thousand_is_as_doubtful_as_a_bare_one(saved, columns):
    path = saved(column("(1,200)", "3,400"))
    with pytest.raises(Bin2SqlError, match="can be read two ways"):
        columns(path)
    assert columns(path, decimal=".")["x"] == [-1200, 3400]


def test_a_spreadsheets_error_is_missing_among_numbers_and_dates(saved, columns):
    errors = ["#DIV/0!", "#NAME?", "#WERT!", "#¡REF!", "#####", "Err:502"]
    gaps = [None] * len(errors)
    assert columns(saved(column(1.5, *errors, 2)))["x"] == [1.5, *gaps, 2]
    assert columns(saved(column(*range(400), *errors)))["x"] == [*range(400), *gaps]
    assert columns(saved(column("2024-01-31", *errors)))["x"] == [date(2024, 1, 31), *gaps]
    assert columns(saved(column("red", *errors)))["x"] == ["red", *errors]


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ('"=""-{}"""', '"=""{}"""'),
        ("'-{}", "'{}"),
        ("'-{}", "{}"),
        ("{} CR", "{}"),
        ("{}Cr", "{} Dr"),
    ],
)
def test_guarded_numbers_and_credits_are_read_only_when_asked(saved, columns, negative, positive):
    amounts = [n + 0.5 for n in range(40)]
    path = saved(column(*map(negative.format, amounts), *map(positive.format, amounts), "NA"))
    with pytest.raises(Bin2SqlError, match=r"numbers written like .* Pass --type x=number"):
        columns(path)
    expected = [*(-amount for amount in amounts), *amounts, None]
    assert columns(path, types={"x": "number"})["x"] == expected


def test_guarded_codes_stay_text(saved, columns, caplog):
    codes = [f"'{n:05}" for n in range(60)]
    assert columns(saved(column(*codes)))["x"] == codes
    assert columns(saved(column("'1", "'2")))["x"] == ["'1", "'2"]
    assert caplog.text.count("--type x=number") == 1
