"""`bin2sql audit`."""

from typing import Any

import click
from click.core import ParameterSource

from bin2sql.cli.options import data_options, json_option, output_option
from bin2sql.cli.printing import emit, emit_json
from bin2sql.masking import printable


@click.command("audit")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--dialect", required=True, metavar="NAME", help="Any dialect that sqlglot reads.")
@click.option("--data", metavar="DATA", help="Count the rows here that each finding touches.")
@click.option("-q", "--quiet", is_flag=True, help="Do not list the CASEs that were passed over.")
@data_options
@json_option
@output_option
def command(
    paths: tuple[str, ...], quiet: bool, as_json: bool, output: str | None, **options: Any
) -> None:
    """Find the mistakes in hand-written CASE expressions.

    It reads SQL files, and the .sql and .hql files in folders, and runs none of them. It finds
    NULLs that fall into a bin, gaps, overlaps, branches that nothing reaches, and branches that
    test the wrong column. With --engine and no --data, rows are counted in the tables that the SQL
    reads. Exits 1 on a finding, and 2 if some SQL does not parse.

    \b
    Example:
      bin2sql audit models --dialect snowflake
      bin2sql audit bands.sql --dialect hive --data loans.csv
    """
    from bin2sql.api.audit import audit

    context = click.get_current_context()
    is_from_environment = context.get_parameter_source("engine") is ParameterSource.ENVIRONMENT
    if options["data"] is None and is_from_environment and "dbt" not in context.meta:
        options["engine"] = None  # a hook must not log in to a warehouse unasked
    result = audit(paths, **options)
    if as_json:
        emit_json(result.to_dict(), output)
    else:
        remarks = [*([] if quiet else result.passed_over), *result.errors, *result.findings]
        emit("\n".join([*(printable(str(remark)) for remark in remarks), result.verdict]), output)
    context.exit(2 if result.errors else 1 if result.findings else 0)
