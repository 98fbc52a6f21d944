"""`bin2sql check`."""

from textwrap import shorten
from typing import TYPE_CHECKING, Any

import click

from bin2sql.cli.options import (
    data_options,
    feature_option,
    json_option,
    name_case_option,
    output_option,
    spec_option,
    table_options,
)
from bin2sql.cli.printing import emit, emit_json, table
from bin2sql.spec.plan import VALUES

if TYPE_CHECKING:
    from bin2sql.parity.results import CheckResult, Mismatch

_INPUT_WIDTH = 60  # for a scorecard's row, which --json gives whole


def _outputs(_context: click.Context, _option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    """The SQL for each output, from `OUTPUT=SQL` texts."""
    against: dict[str, str] = {}
    for pair in pairs:
        output, equals, sql = pair.partition("=")
        if not equals or against.setdefault(output.strip(), sql) != sql:
            raise click.BadParameter("give each output once, as in score=old_score.")
    return against


@click.command("check")
@click.option("--dialect", metavar="NAME", help="The SQL to check.  [default: the engine's]")
@click.option("--data", metavar="DATA", help="Check these rows too.")
@click.option("--sql", metavar="FILE", help="Check this saved `--emit columns` file.")
@click.option("--emit", type=click.Choice(["python"]), help="Check the Python module, and no SQL.")
@click.option("--python", metavar="FILE", help="Run and check this saved `--emit python` file.")
@click.option(
    "--against",
    multiple=True,
    metavar="OUTPUT=SQL",
    callback=_outputs,
    help="Compare an output with a column of --data, or with an expression; may repeat.",
)
@click.option(
    "--value",
    multiple=True,
    type=click.Choice(VALUES),
    help="The outputs to check; may repeat.  [default: all but onehot]",
)
@feature_option
@table_options
@name_case_option
@data_options
@spec_option
@json_option
@output_option
def command(spec_path: str, as_json: bool, output: str | None, **options: Any) -> None:
    """Prove that the SQL gives Python's answers.

    The SQL runs on values at and around every cut and category, and on the rows of --data. With no
    --engine it runs on DuckDB, which simulates any other dialect. A scorecard's points and totals
    are checked too. Exits 1 on a mismatch.

    \b
    Example:
      bin2sql check --data flights.csv
      bin2sql check --sql bins.sql
      bin2sql check --python card.py
      bin2sql check --data scored.csv --against score=old_score
      bin2sql check --engine postgresql://me@localhost/shop --data orders
    """
    from bin2sql.api.check import check
    from bin2sql.api.spec import load

    result = check(load(spec_path), **options)
    if as_json:
        emit_json(result.to_dict(), output)
    else:
        emit(_text(result), output)
    click.get_current_context().exit(0 if result.ok else 1)


def _text(result: "CheckResult") -> str:
    from bin2sql.parity.results import MODULE

    counts = [
        [
            name,
            *(f"{n:,}" for n in (tried.probes, tried.rows, tried.wrong_probes + tried.wrong_rows)),
        ]
        for name, tried in result.features.items()
    ]
    parts = [table(["feature", "probes", "rows", "mismatches"], counts)] if counts else []
    if result.mismatches:
        sides = ["spec", "module"] if result.dialect == MODULE else ["Python", "SQL"]
        headings = ["feature", "input", *sides, "column", "stored as", "rows"]
        parts.append(table(headings, map(_mismatch_line, result.mismatches), left=(0, 1, 4, 5)))
    if result.differences:
        headings = ["output", "spec", "data", "rows", "for example"]
        parts.append(table(headings, map(_difference_line, result.differences), left=(0, 1, 2, 4)))
    return "\n\n".join([*parts, str(result)])


def _difference_line(item: "Mismatch") -> list[str]:
    from bin2sql.parity.results import shown

    return [item.feature, shown(item.python), shown(item.sql), f"{item.rows:,}", shown(item.input)]


def _mismatch_line(item: "Mismatch") -> list[str]:
    from bin2sql.parity.results import CARD, shown

    probe, python, sql = map(shown, (item.input, item.python, item.sql))
    if item.feature == CARD:
        probe = shorten(probe, _INPUT_WIDTH)
    rows = f"{item.rows:,}" if item.rows else "probe"
    return [item.feature, probe, python, sql, item.column, item.stored_as, rows]
