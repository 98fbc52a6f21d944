"""`bin2sql diff`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from bin2sql.cli.options import (
    counting_options,
    data_options,
    json_option,
    output_option,
    spec_option,
)
from bin2sql.cli.printing import emit, emit_json, records_table
from bin2sql.diffs.markdown import Diff
from bin2sql.diffs.sentences import by_feature, change_lines, effect, moved_rows
from bin2sql.errors import Bin2SqlError
from bin2sql.masking import printable
from bin2sql.messages import notes
from bin2sql.spec.io.git import NotInCommit

if TYPE_CHECKING:
    from bin2sql.api.spec import Spec


@click.command()
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--git", metavar="REF", help="Read OLD as it is in this branch, tag or commit.")
@click.option("--data", metavar="DATA", help="Also count the rows that change bin, score or band.")
@counting_options
@spec_option
@click.option("--markdown", is_flag=True, help="Give the result as Markdown, for a pull request.")
@json_option
@output_option
@data_options
def command(
    old: str | None,
    new: str | None,
    git: str | None,
    spec_path: str,
    data: str | None,
    markdown: bool,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Show what changed between two specs. Exits 1 if anything did.

    By default, NEW is the file that --spec names. With --git, one file serves as both OLD and NEW.

    \b
    Example:
      bin2sql diff approved.yml bins.yml --data flights.csv
      bin2sql diff --git origin/main --markdown
    """
    from bin2sql import diff, load

    if old is None and git is None:
        raise Bin2SqlError("there is nothing to compare with. Give the older spec, or --git REF.")
    if markdown and as_json:
        raise Bin2SqlError("--markdown and --json are two forms of the result. Give one.")
    context = click.get_current_context()
    if git is not None and context.get_parameter_source("spec_path") is ParameterSource.DEFAULT:
        spec_path = old or spec_path
    new = new or spec_path
    before = _earlier_spec(old or new, git, may_be_new=old in (None, new))
    difference = diff(before, load(new), data, **options)
    if as_json:
        emit_json(_as_json(difference), output)
    elif markdown:
        emit(difference.markdown(title=new), output)
    else:
        emit("\n\n".join(_sections(difference)) or "No changes.", output)
    context.exit(0 if difference.ok else 1)


def _earlier_spec(path: str, git: str | None, may_be_new: bool) -> "Spec":
    """The old spec. One that the commit does not have yet counts as having no features."""
    from bin2sql import Spec, load

    try:
        return load(path, git=git)
    except NotInCommit:
        if not may_be_new:
            raise
    notes.info(f"{git} has no {path}, so all of it is new.")
    return Spec({})


def _as_json(difference: Diff) -> dict[str, Any]:
    moves, scores = difference.moves, difference.scores
    return {
        "ok": difference.ok,
        "changes": list(map(asdict, difference.changes)),
        "moves": None if moves is None else list(map(asdict, moves)),
        "scores": None if scores is None else asdict(scores),
    }


def _sections(difference: Diff) -> Iterator[str]:
    if difference.ok:
        return
    yield "\n".join(effect(difference, printable))
    for name, changes in by_feature(difference).items():
        lines = list(change_lines(changes, printable))
        if moves := [move for move in difference.moves or () if move.feature == name]:
            lines.append(f"{moved_rows(difference, moves[0].feature)}:")
            lines += records_table([{**vars(m), "feature": None} for m in moves]).splitlines()
        elif difference.moves is not None and name is not None:
            lines.append(moved_rows(difference, name))
        yield "\n  ".join([printable(name or "spec"), *lines])
    if difference.scores and difference.scores.bands:
        moved = records_table([vars(move) for move in difference.scores.bands])
        yield "\n  ".join(["rows that change band", *moved.splitlines()])
