"""The flags that several commands share, and those that follow from the records of options."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

from bin2sql.options import Option, ReadingOptions, RowOptions, options_of
from bin2sql.spec.plan import VALUES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def flags(record: type, *keywords: str, **callbacks: Callable[..., Any]) -> Decorator:
    """A flag for each of a record's options, or for those named. One left out arrives as None.

    A callback turns the text of the option with its name into the value that Python takes.
    """
    declared, decorators = options_of(record), []
    for keyword in keywords or declared:
        option = declared[keyword]
        settings: dict[str, Any] = {"help": option.about, "callback": callbacks.get(keyword)}
        if option.kind is bool:
            settings |= {"is_flag": True, "default": None}
        else:
            kind = _click_type(option)
            settings |= {"type": kind, "metavar": option.metavar, "multiple": option.repeats}
        name = keyword.replace("_", "-")
        flag = f"--{name}/--no-{name}" if option.negatable else f"--{name}"
        decorators.append(click.option(*(option.flags or [flag]), keyword, **settings))
    return together(*decorators)


def _click_type(option: Option) -> Any:
    if option.choices:
        return click.Choice(option.choices)
    return option.kind if option.least is None else click.IntRange(option.least)


def typed_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, so that Python's defaults hold for the others."""
    return {keyword: value for keyword, value in options.items() if value not in (None, ())}


spec_option = click.option(
    "--spec",
    "spec_path",
    default="bins.yml",
    show_default=True,
    metavar="PATH",
    help="The spec's file.",
)
output_option = click.option("-o", "--output", metavar="PATH", help="Write the result here.")
json_option = click.option("--json", "as_json", is_flag=True, help="Give the result as JSON.")
value_option = click.option(
    "--value",
    "values",
    multiple=True,
    type=click.Choice(VALUES),
    help="What to output for each feature; may repeat.  [default: id]",
)
row_options = flags(RowOptions, "holdout", "key", "count", "weight")
counting_options = flags(RowOptions, "count", "weight")  # for new rows, which are read whole
development_option = click.option(
    "--development",
    metavar="DATA",
    help="The data that the spec was fitted on, holdout included.  [default: the spec's source]",
)
period_options = together(
    click.option("--by", metavar="COL", help="Measure drift for each period in this column."),
    click.option(
        "--every",
        type=click.Choice(["day", "week", "month", "quarter", "year"]),
        help="The length of a period, where --by holds dates.",
    ),
)


def _types(_context: click.Context, _option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    """Each column's type, from `COL=TYPE` texts."""
    types: dict[str, str] = {}
    for pair in pairs:
        column, _, kind = pair.rpartition("=")
        if types.setdefault(column, kind) != kind:
            raise click.BadParameter(f"{column!r} is both {types[column]} and {kind}. Give one.")
    return types


def type_option(about: str) -> Decorator:
    return click.option(
        "--type", "types", multiple=True, metavar="COL=TYPE", callback=_types, help=about
    )


# These arrive as the keywords of `DataOptions`: take them as **options and pass them on.
file_options = together(flags(ReadingOptions, types=_types), flags(RowOptions, "where"))


def _note_for_dbt(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta.setdefault("dbt", {})[option.name] = value


def _dbt_option(flag: str, keyword: str, metavar: str, about: str) -> Decorator:
    """An option that reaches the command as a part of its `engine`."""
    settings: dict[str, Any] = {"is_eager": True, "expose_value": False, "callback": _note_for_dbt}
    return click.option(flag, f"dbt_{keyword}", metavar=metavar, help=about, **settings)


def _engine(context: click.Context, _option: click.Parameter, engine: str | None) -> object:
    """The engine as it was typed, or dbt with its options, which outrank BIN2SQL_ENGINE."""
    if "dbt" not in context.meta:
        return engine
    from bin2sql.engines.dbt.choice import dbt_choice

    typed = context.get_parameter_source("engine") is ParameterSource.COMMANDLINE
    choice = dbt_choice(engine if typed else "dbt")
    if choice is None:
        raise click.UsageError("--dbt-target, --project-dir and --profiles-dir need --engine dbt.")
    parts = {name.removeprefix("dbt_"): value for name, value in context.meta["dbt"].items()}
    return replace(choice, **parts)


data_options = together(
    click.option(
        "--engine",
        envvar="BIN2SQL_ENGINE",
        show_envvar=True,
        metavar="ENGINE",
        callback=_engine,
        help="The database that holds DATA, which is then a table or a query: duckdb, sqlite, "
        "clickhouse, spark, a .duckdb or .sqlite file, or a SQLAlchemy URL. With dbt, DATA is a "
        "model, seed or source.",
    ),
    _dbt_option("--dbt-target", "target", "NAME", "With --engine dbt, the profile's target."),
    _dbt_option(
        "--project-dir", "project_dir", "PATH", "The dbt project.  [default: here or above]"
    ),
    _dbt_option("--profiles-dir", "profiles_dir", "PATH", "The folder of dbt's profiles.yml."),
    file_options,
)


feature_option = click.option(
    "-f",
    "--feature",
    "features",
    multiple=True,
    metavar="NAME",
    help="Use only this feature; may repeat.",
)
name_case_option = click.option(
    "--name-case",
    type=click.Choice(["keep", "lower", "upper"]),
    help="How the SQL writes columns' names.  [default: keep; plain names upper on Snowflake]",
)
table_options = together(
    click.option("--join-tables", is_flag=True, help="Join the loaded dimension tables."),
    click.option("--schema", metavar="NAME", help="The dimension tables' schema."),
    click.option(
        "--prefix",
        metavar="TEXT",
        help="The start of their names.  [default: dim_, or NAME_dim_ if the spec has a name]",
    ),
)
