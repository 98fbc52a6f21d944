"""A comparison of two specs in words, for the terminal and for Markdown.

`quoted` sets each piece of the user's own text, so that the medium shows it as it is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from bin2sql.diffs.cards import CardChanges
from bin2sql.diffs.changes import Change, Differences, ScoreMoves
from bin2sql.errors import listing
from bin2sql.reports.formatting import cell, figure, sample
from bin2sql.spec.values import spell
from bin2sql.wording import flag

Quoted = Callable[[str], str]

_HEADINGS = _ADDED, _REMOVED, _BINS, _POINTS, _OUTPUTS, _SPEC = (
    "Features added",
    "Features removed",
    "Bins changed",
    "Points changed",
    "Labels, rates or reasons changed",
    "Also changed",
)
_OF_BINS = ("input", "type", "closed", "merge", "columns", "bins", "cut", "category", "combination")


def effect(difference: Differences, quoted: Quoted) -> Iterator[str]:
    """A few lines on what has changed, on how many rows that moves, and on the card's Gini."""
    names: dict[str, dict[str, None]] = {heading: {} for heading in _HEADINGS}
    replaced = {change.feature for change in difference.changes if change.what == "feature"}
    for change in difference.changes:
        if change.what == "feature" or change.feature not in replaced - {None}:
            names[_heading(change)][quoted(change.feature or change.what)] = None
    for name in names[_BINS]:  # whose outputs change as a matter of course
        names[_OUTPUTS].pop(name, None)
    yield from (f"{heading}: {listing(names[heading], 5)}." for heading in names if names[heading])
    shares: dict[str, float] = defaultdict(float)
    for move in difference.moves or ():
        shares[move.feature] += move.share
    if shares:
        most_first = sorted(shares, key=lambda name: -shares[name])
        moved = [f"{cell('share', shares[name])} in {quoted(name)}" for name in most_first]
        yield f"Rows that change id: {listing(moved, 5)}."
    elif difference.moves is not None and names[_BINS]:
        yield "No row changes id."
    if difference.scores:
        yield from _score_lines(difference.scores)
    old, new = difference.old, difference.new
    if stale := new.stale_points:
        yield f"The points of {listing(map(quoted, stale), 5)} are stale, so there is no score."
    elif old.scorecard and new.scorecard:
        ginis = CardChanges.between(old.scorecard, new.scorecard).ginis
        yield from (str(gini) for gini in ginis if gini.old != gini.new)
    if difference.moves is None:
        yield f"To count the rows that this moves, give {flag('--data')}."


def by_feature(difference: Differences) -> dict[str | None, list[Change]]:
    """The changes to each feature, and under None those to the spec as a whole."""
    changes = defaultdict(list)
    for change in difference.changes:
        changes[change.feature].append(change)
    return dict(changes)


def change_lines(changes: Iterable[Change], quoted: Quoted) -> Iterator[str]:
    """One feature's changes, with those of one kind together."""
    for (axis, what), same in groupby(changes, lambda change: (change.axis, change.what)):
        for line in _lines(what, list(same), quoted):
            yield f"{quoted(axis)}: {line}" if axis else line


def moved_rows(difference: Differences, feature: str) -> str:
    """How many rows change their id in a feature."""
    moves = [move for move in difference.moves or () if move.feature == feature]
    rows, share = sum(move.rows for move in moves), sum(move.share for move in moves)
    return f"{rows:,} rows ({cell('share', share)}) change id" if moves else "no row changes id"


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


def _lines(what: str, changes: Sequence[Change], quoted: Quoted) -> Iterator[str]:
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
                yield f"cuts {verb}: {quoted(', '.join(spelled))}"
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
            yield f"moved from {was} to {now}: {quoted(some)}"
    else:
        for change in changes:
            was, now = (_shown(value, quoted) for value in (change.old, change.new))
            subject = "" if change.subject is None else f" of id {change.subject}"
            yield f"{'WoE' if what == 'woe' else what}{subject}: {was} -> {now}"


def _shown(value: object, quoted: Quoted) -> str:
    if isinstance(value, dict):
        parts = (f"{key} {'to id' if isinstance(v, int) else 'as'} {v}" for key, v in value.items())
        value = ", ".join(parts) or None
    if value is None:
        return "none"
    if isinstance(value, int | float):
        return figure(value) if isinstance(value, float) else str(value)
    return quoted(str(value))
