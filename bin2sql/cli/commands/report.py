from typing import Any

import click

from bin2sql.cli.options import (
    counting_options,
    data_options,
    development_option,
    flags,
    period_options,
    spec_option,
)
from bin2sql.messages import notes
from bin2sql.options import CutoffOptions


@click.command()
@click.option("-o", "--output", required=True, metavar="FILE", help="An .html or .xlsx file.")
@click.option("--data", metavar="DATA", help="New rows, to compare with the development rows.")
@development_option
@click.option("--no-recorded", is_flag=True, help="Do not read the spec's source again.")
@flags(CutoffOptions, "accept", "at")
@period_options
@counting_options
@click.option("--dialect", help="That of the SQL shown. By default, the spec's own, or else hive.")
@spec_option
@data_options
def command(output: str, spec_path: str, no_recorded: bool, **options: Any) -> None:
    """Write a page or a workbook for reviewers.

    \b
    Example:
      bin2sql report -o bins.html --data recent.csv --by month
    """
    from bin2sql import load, report

    report(load(spec_path), output, recorded=not no_recorded, **options)
    notes.info(f"Wrote {output}.")
