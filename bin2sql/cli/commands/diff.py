from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any

import click

from bin2sql.cli.options import (
    counting_options,
    data_options,
    json_option,
    output_option,
    spec_option,
)
from bin2sql.cli.printing import emit, emit_json, records_table
from bin2sql.diffs.changes import Change, Diff, ScoreMoves
from bin2sql.errors import listing
from bin2sql.masking import printable
from bin2sql.reports.formatting import cell, figure, sample
from bin2sql.spec.values import spell

_HEADINGS = _ADDED, _REMOVED, _BINS, _POINTS, _OUTPUTS, _SPEC = (
    "Features added",
    "Features removed",
    "Bins changed",
    "Points changed",
    "Labels, rates or reasons changed",
    "Also changed",
)
_OF_BINS = ("input", "type", "closed", "merge", "columns", "bins", "cut", "category", "combination")


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@click.option("--data", metavar="DATA", help="Also count the rows that change bin, score or band.")
@counting_options
@spec_option
@json_option
@output_option
@data_options
def command(
    old: str,
    new: str | None,
    spec_path: str,
    data: str | None,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Show what changed between two specs. Exits 1 if anything did.

    By default, NEW is the file that --spec names.

    \b
    Example:
      bin2sql diff approved.yml bins.yml --data flights.csv
    """
    from bin2sql import diff, load

    difference = diff(load(old), load(new or spec_path), data, **options)
    if as_json:
        emit_json({"ok": difference.ok, **asdict(difference)}, output)
    else:
        emit("\n\n".join(_sections(difference)) or "No changes.", output)
    click.get_current_context().exit(0 if difference.ok else 1)


def _sections(difference: Diff) -> Iterator[str]:
    if difference.ok:
        return
    yield "\n".join(map(printable, _effect(difference)))
    for name, changes in groupby(difference.changes, lambda change: change.feature):
        lines = [
            f"{axis}: {line}" if axis else line
            for (axis, what), same in groupby(changes, lambda c: (c.axis, c.what))
            for line in _lines(what, list(same))
        ]
        moves = [move for move in difference.moves or () if move.feature == name]
        lines = list(map(printable, lines))
        if moves:
            rows, share = sum(move.rows for move in moves), sum(move.share for move in moves)
            lines.append(f"{rows:,} rows ({cell('share', share)}) change id:")
            lines += records_table([{**vars(m), "feature": None} for m in moves]).splitlines()
        elif difference.moves is not None and name is not None:
            lines.append("no row changes id")
        yield "\n  ".join([printable(name or "spec"), *lines])
    if difference.scores and difference.scores.bands:
        moved = records_table([vars(move) for move in difference.scores.bands])
        yield "\n  ".join(["rows that change band", *moved.splitlines()])


def _effect(difference: Diff) -> Iterator[str]:
    """A few lines on what has changed, and on how many rows that moves."""
    names: dict[str, dict[str, None]] = {heading: {} for heading in _HEADINGS}
    replaced = {change.feature for change in difference.changes if change.what == "feature"}
    for change in difference.changes:
        if change.what == "feature" or change.feature not in replaced - {None}:
            names[_heading(change)][change.feature or change.what] = None
    for name in names[_BINS]:  # whose outputs change as a matter of course
        names[_OUTPUTS].pop(name, None)
    yield from (f"{heading}: {listing(names[heading], 5)}." for heading in names if names[heading])
    if difference.moves is None:
        yield "To count the rows that this moves, give --data."
    shares: dict[str, float] = defaultdict(float)
    for move in difference.moves or ():
        shares[move.feature] += move.share
    if shares:
        most_first = sorted(shares, key=lambda name: -shares[name])
        moved = [f"{cell('share', shares[name])} in {name}" for name in most_first]
        yield f"Rows that change id: {listing(moved, 5)}."
    elif difference.moves is not None and names[_BINS]:
        yield "No row changes id."
    if difference.scores:
        yield from _score_lines(difference.scores)


def _heading(change: Change) -> str:
    if change.feature is None:
        return _SPEC
    if change.what == "feature":
        return _ADDED if change.old is None else _REMOVED
    if change.what in ("scorecard", "points"):
        return _POINTS
    return _BINS if change.what in _OF_BINS else _OUTPUTS


def _score_lines(moves: ScoreMoves) -> Iterator[str]:
    if not (moves.higher or moves.lower):
        yield "No row's score changes."
    else:
        yield (
            f"Of {moves.rows:,} rows, {moves.higher:,} score higher and {moves.lower:,} lower, by "
            f"{moves.least_change:+} to {moves.greatest_change:+} points."
        )
        yield f"The mean score goes from {moves.old_mean:.1f} to {moves.new_mean:.1f}."
    if moves.bands:
        rows = sum(move.rows for move in moves.bands)
        share = sum(move.share for move in moves.bands)
        yield f"{rows:,} rows ({cell('share', share)}) change band."


def _lines(what: str, changes: Sequence[Change]) -> Iterator[str]:
    if what in ("feature", "scorecard"):
        verb = "added" if changes[0].old is None else "removed"
        owner = "points" if changes[0].feature else "scorecard"
        yield verb if what == "feature" else f"{owner} {verb}"
    elif what == "cut":
        for verb, cuts in (
            ("removed", [c.old for c in changes]),
            ("added", [c.new for c in changes]),
        ):
            if spelled := [spell(cut) for cut in cuts if cut is not None]:
                yield f"cuts {verb}: {', '.join(spelled)}"
    elif what in ("category", "combination"):
        moved: dict[tuple[object, object], list[Any]] = {}
        for change in changes:
            moved.setdefault((change.old, change.new), []).append(change.subject)
        for ids, values in moved.items():
            absent = "its interval" if what == "category" else "nowhere"
            was, now = (absent if i is None else f"id {i}" for i in ids)
            if what == "category":
                some = sample(values, 70)
            else:
                some = listing([f"({value})" for value in values], 4)
            yield f"moved from {was} to {now}: {some}"
    else:
        for change in changes:
            was, now = (_shown(value) for value in (change.old, change.new))
            subject = "" if change.subject is None else f" of id {change.subject}"
            yield f"{'WoE' if what == 'woe' else what}{subject}: {was} -> {now}"


def _shown(value: object) -> str:
    if isinstance(value, dict):
        parts = (f"{key} {'to id' if isinstance(v, int) else 'as'} {v}" for key, v in value.items())
        value = ", ".join(parts) or None
    return "none" if value is None else figure(value) if isinstance(value, float) else str(value)
