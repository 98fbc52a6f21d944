from typing import Any

import click

from bin2sql.cli.options import data_options, flags, spec_option, typed_options
from bin2sql.cli.progress import end_progress
from bin2sql.options import RowOptions


@click.command()
@click.argument("data", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1.  [default: any that is free]",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--dialect", metavar="NAME", help="The SQL shown.  [default: the engine's, or hive]")
@flags(RowOptions, "holdout", "key", "count")
@spec_option
@data_options
def command(data: str | None, no_browser: bool, spec_path: str, **options: Any) -> None:
    """Adjust the bins by eye, on a page in your browser.

    By default, DATA is the rows that the spec was fitted on. Any scorecard is fitted again as you
    edit. Saving writes the bins, their exact statistics and the card, and keeps your comments.

    \b
    Example:
      bin2sql edit
      bin2sql edit flights.csv --port 8400 --no-browser
    """
    from bin2sql.api.edit import edit

    def announce(address: str) -> None:
        end_progress()
        click.echo(address)
        click.echo("To stop, close the editor on that page, or press Ctrl-C.", err=True)

    edit(spec_path, data, browser=not no_browser, ready=announce, **typed_options(options))
