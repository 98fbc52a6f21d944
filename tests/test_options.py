"""An option is declared once, and is then a flag, a keyword and a key of a recipe."""

import inspect
from pathlib import Path

import pytest

import bin2sql
from bin2sql.cli.main import main
from bin2sql.options import (
    FIT_RECORDS,
    CardOptions,
    CompareOptions,
    ReadingOptions,
    RowOptions,
    options_of,
)
from bin2sql.workflow.rows import RowKeywords


@pytest.mark.parametrize(
    ("command", "records"),
    [
        ("fit", FIT_RECORDS),
        ("compare", (CompareOptions, ReadingOptions)),
        ("scorecard", (CardOptions, RowOptions)),
    ],
)
def test_each_option_is_a_flag_and_a_keyword(command, records):
    flags = {option.name for option in main.get_command(None, command).params}
    keywords = {
        *inspect.signature(getattr(bin2sql, command)).parameters,
        *RowKeywords.__annotations__,
    }
    assert options_of(*records).keys() <= flags & keywords


def test_the_keywords_of_the_rows_are_the_fields_of_their_records():
    assert RowKeywords.__annotations__.keys() == {"engine", *options_of(ReadingOptions, RowOptions)}


def test_a_recipe_takes_numbers_switches_and_conditions(cli):
    Path("t.csv").write_text("x,y\n" + "".join(f"{n},{n % 3 // 2}\n" for n in range(90)))
    Path("r.yml").write_text("target: y\nfolds: 3\nwhere: x < 60\nfeatures: [x]\n")
    cli("fit", "t.csv", "--recipe", "r.yml")
    counted = bin2sql.load().feature("x").counted
    assert (counted.rows, counted.strength.folds) == (60, 3)
    for line, message in [("all_columns: nope", "true or false"), ("force: true", "key 'force'")]:
        Path("r.yml").write_text(line)
        assert message in cli("fit", "--recipe", "r.yml", status=2).stderr
