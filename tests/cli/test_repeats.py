"""No value on a command line is lost to a later one."""

from pathlib import Path

import click
import pytest

import bin2sql
from bin2sql.cli.main import main

_CONTEXT = click.Context(main)
SINGLE_VALUED = [
    (name, option.opts[-1])
    for name in main.list_commands(_CONTEXT)
    for option in main.get_command(_CONTEXT, name).params
    if isinstance(option, click.Option) and not option.multiple and not option.is_flag
]
FIT = ["fit", "rows.csv", "-f", "x"]


@pytest.fixture(autouse=True)
def _rows(cli):
    Path("rows.csv").write_text("x\n" + "".join(f"{i}\n" for i in range(60)))


def test_every_option_of_one_value_refuses_a_second(cli):
    assert ("fit", "--spec") in SINGLE_VALUED
    for command, flag in SINGLE_VALUED:
        refusal = cli(command, flag, "1", f"{flag}=2", status=2).stderr
        assert f"{flag} is given more than once, but `{command}` takes only one" in refusal


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("show -o a.txt --output b.txt", "--output is given more than once"),
        ("fit rows.csv --header --no-header", "--header and --no-header are opposites"),
        ("fit rows.csv --set bins=2 --set bins=3", "--set gives bins two values"),
        ("compare rows.csv --set x.special=[1] --set x.special=[2]", "x.special two values"),
        ("fit rows.csv --type x=text --type x=number", "'x' is both text and number"),
        ("fit rows.csv --type x=text --type X=number", "the column 'X' two types"),
        ("fit rows.csv -f x:quantile -f x:jenks", "-f names 'x' twice"),
    ],
)
def test_a_second_value_is_refused_and_nothing_is_written(cli, line, message):
    assert message in cli(*line.split(), status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]


def test_the_same_value_may_be_said_twice(cli):
    twice = ["--method", "quantile", "--set", "bins=3", "--type", "x=integer", "--force"] * 2
    cli(*FIT, *twice)
    assert bin2sql.load("bins.yml").feature("x").cuts == (20, 40)


def test_a_value_that_looks_like_an_option_is_no_repeat(cli):
    cli(*FIT, "--spec", "--spec")
    assert list(bin2sql.load("--spec").features) == ["x"]
