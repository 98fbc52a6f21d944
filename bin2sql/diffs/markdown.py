"""A comparison of two specs as Markdown, for a pull request.

The user's text always stands in a code span. Backslashes would stop emphasis and HTML, but not
the links, mentions and emoji that GitHub and GitLab find in plain text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from bin2sql.diffs.changes import Change, Differences
from bin2sql.diffs.sentences import by_feature, change_lines, effect, moved_rows
from bin2sql.masking import printable
from bin2sql.reports.formatting import cell, heading, sample
from bin2sql.reports.tables import binning_table, has_means
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.labels import bin_labels
from bin2sql.spec.rules import Intervals

MOST_CHARACTERS = 60_000  # GitHub takes 65,536 in a comment
_MOST_LINES = 30  # of one table, or of one list
_CATEGORY_ROOM = 60
_TEXT_KEYS = ("id", "bin", "label")
_FIGURE_KEYS = ("value", "share", "rate", "woe", "points")
_INCIDENTAL = ("id", "share", "rate", "woe")  # which move in bins that nobody touched
_SHOWN = ("cut", "label", "value", "woe", "rate", "points")  # the changes that a table shows


class _Bin(NamedTuple):
    id: int
    holds: object  # equal for two bins that take the same values
    cells: dict[str, str]


class Diff(Differences):
    """What `bin2sql.diff` found."""

    def markdown(self, title: str | None = None) -> str:
        """For a pull request: the effect first, and then a table for each changed feature."""
        return _markdown(self, title)


def _markdown(difference: Differences, title: str | None) -> str:
    """The effect, and then a section for each feature until a comment would be too long."""
    parts = [] if title is None else [f"## {_code(title)}"]
    if difference.ok:
        return "\n\n".join([*parts, "No changes.\n"])
    parts.append(_bullets(effect(difference, _code)))
    sections = by_feature(difference)
    names = sorted(sections, key=lambda name: _rank(difference, name, sections[name]))
    length = sum(map(len, parts))
    for place, name in enumerate(names):
        section = "\n\n".join(filter(None, _section(difference, name, sections[name])))
        length += len(section) + 2
        if length > MOST_CHARACTERS:
            left = len(names) - place
            parts.append(f"{left:,} more did not fit in a comment. `bin2sql diff` lists them all.")
            break
        parts.append(section)
    return "\n\n".join(parts) + "\n"


def _rank(difference: Differences, name: str | None, changes: Sequence[Change]) -> int:
    """What changes ids comes first, then what changes points, so the rest is left out first."""
    if name is None or not _has_same_bins(difference, name):
        return 0
    return 1 if any(change.what in ("points", "scorecard") for change in changes) else 2


def _has_same_bins(difference: Differences, name: str) -> bool:
    old, new = (spec.features.get(name) for spec in (difference.old, difference.new))
    return old is not None and new is not None and old.bins_digest == new.bins_digest


def _section(difference: Differences, name: str | None, changes: Sequence[Change]) -> Iterator[str]:
    """A feature's heading and table, and then the changes that a table of bins cannot show."""
    if name is None:
        yield "### The spec"
        yield _bullets(change_lines(changes, _code))
        return
    yield f"### {_code(name)}"
    old, new = _bins(difference.old, name), _bins(difference.new, name)
    if difference.moves is not None and old and new and not _has_same_bins(difference, name):
        yield f"{moved_rows(difference, name).capitalize()}."
    if new:
        pairs = list(_paired(old or new, new))  # a new feature is shown as it is
        feature = difference.new.features[name]
        with_labels = bool(feature.written_labels) or any(c.what == "label" for c in changes)
        yield _bins_table(pairs, has_means(feature), with_labels)
    others = [change for change in changes if not new or change.axis or change.what not in _SHOWN]
    yield _bullets(change_lines(others, _code))


def _bins(spec: Binning, name: str) -> list[_Bin]:
    """Each bin of the feature, if the spec has it. Stale figures and points are left blank."""
    if (feature := spec.features.get(name)) is None:
        return []
    points = feature.points.by_id if feature.points and name not in spec.stale_points else {}
    descriptions, labels = _descriptions(feature), feature.outputs("label")[0].by_id
    bins = []
    for record in binning_table(feature):
        bin_id = record["id"]
        record["points"] = points.get(bin_id)
        if feature.written_values.get(bin_id, "") is None:
            record["value"] = "NULL"
        cells = {key: cell(key, record.get(key), has_means(feature)) for key in _FIGURE_KEYS}
        cells["id"], cells["bin"] = str(bin_id), _code(descriptions[bin_id])
        cells["label"] = "NULL" if labels[bin_id] is None else _code(str(labels[bin_id]))
        is_group = feature.groups is not None and bin_id >= 0
        holds = frozenset(record["values"]) if is_group else descriptions[bin_id]
        bins.append(_Bin(bin_id, holds, cells))
    return bins


def _descriptions(feature: Feature) -> dict[int, str]:
    """What each bin holds, whatever its label says."""
    if feature.cross:
        return feature.default_labels
    descriptions = bin_labels(feature.rule, "words")
    if isinstance(feature.rule, Intervals):
        defaults = feature.default_labels
        return descriptions | {bin_id: defaults[bin_id] for bin_id in range(feature.size)}
    groups = enumerate(feature.groups or ())
    return descriptions | {bin_id: sample(group, _CATEGORY_ROOM) for bin_id, group in groups}


def _paired(old: list[_Bin], new: list[_Bin]) -> Iterator[tuple[_Bin | None, _Bin | None]]:
    """Each bin beside the one that holds the same values, or else the one in its place."""
    before, after = ([item for item in bins if item.id >= 0] for bins in (old, new))
    old_holdings, new_holdings = ([item.holds for item in bins] for bins in (before, after))
    matcher = SequenceMatcher(None, old_holdings, new_holdings, autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(before[old_start:old_end], after[new_start:new_end])
    was, now = ({item.id: item for item in bins if item.id < 0} for bins in (old, new))
    for bin_id in sorted(was | now, reverse=True):
        yield was.get(bin_id), now.get(bin_id)


def _bins_table(
    pairs: Sequence[tuple[_Bin | None, _Bin | None]], means: bool, with_labels: bool
) -> str:
    """A row for each bin. A long table keeps the bins whose changes matter most."""
    used = {key for pair in pairs for item in pair if item for key in item.cells if item.cells[key]}
    keys = [key for key in (*_TEXT_KEYS, *_FIGURE_KEYS) if key in used]
    if not with_labels:
        keys.remove("label")
    for telling in (keys, [key for key in keys if key not in _INCIDENTAL]):
        if len(pairs) > _MOST_LINES:
            pairs = [pair for pair in pairs if _differ(*pair, telling)] or pairs
    rows = [[_cell(key, old, new) for key in keys] for old, new in pairs]
    left = sum(key in _TEXT_KEYS for key in keys)
    return _table([heading(key, means) for key in keys], rows, left)


def _differ(old: _Bin | None, new: _Bin | None, keys: Sequence[str]) -> bool:
    if old is None or new is None:
        return True
    return old.holds != new.holds or any(old.cells[key] != new.cells[key] for key in keys)


def _cell(key: str, old: _Bin | None, new: _Bin | None) -> str:
    """A figure that changed is `old → **new**`. A bin that is gone is struck out."""
    was, now = (item.cells[key] if item else "" for item in (old, new))
    if was == now:
        return now
    if not now:
        return f"~~{was}~~"
    return f"{was} → **{now}**" if was else f"**{now}**"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], left: int) -> str:
    """A table whose first `left` columns are set left, and the others right."""
    rule = [":--" if place < left else "--:" for place in range(len(headings))]
    lines = [
        "| " + " | ".join(text.replace("|", r"\|") for text in row) + " |"
        for row in (headings, rule, *rows[:_MOST_LINES])
    ]
    if len(rows) > _MOST_LINES:
        lines.append(f"\nAnd {len(rows) - _MOST_LINES:,} more rows.")
    return "\n".join(lines)


def _bullets(lines: Iterable[str]) -> str:
    items = list(lines)
    if len(items) > _MOST_LINES:
        items[_MOST_LINES:] = [f"and {len(items) - _MOST_LINES:,} more"]
    return "\n".join(f"- {item}" for item in items)


def _code(text: str) -> str:
    """Text in a code span, whose fence is longer than any run of backticks in it.

    >>> print(_code("<b>@team"), _code("a`b"))
    `<b>@team` `` a`b ``
    """
    text = printable(text) if text.strip() else repr(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text or text != text.strip() else ""
    return f"{fence}{space}{text}{space}{fence}"
