"""The labels that bins get when none is written for them: in notation, or in words.

The style `categories` is notation, except that a small group is named by what it holds.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal, Protocol

from bin2sql.spec.rules import Edge, Grid, Groups, Intervals, Rule, special_id
from bin2sql.spec.values import TEMPORAL, Value, spell

LabelStyle = Literal["notation", "categories", "words"]

NAMES_SHOWN = 4
_LONGEST_NAMES = 40  # the characters in the categories that name a small group
_YEARS = range(1900, 2101)


@dataclass(frozen=True)
class Bin:
    """A bin that values can land in. `key` is `0`, `rare`, `missing`, `special_0` and so on.

    `label` is what people read. Where the spec's label is null, it is the default one.
    """

    id: int
    key: str
    label: str


class Axis(Protocol):
    """What the labels of a cross read of each feature that is one of its axes."""

    @property
    def name(self) -> str: ...
    @property
    def rule(self) -> Rule: ...
    @property
    def labels(self) -> Sequence[str | None] | None: ...
    @property
    def written_labels(self) -> Mapping[int, str | None]: ...
    @property
    def label_style(self) -> LabelStyle: ...


def bin_labels(rule: Rule, style: LabelStyle) -> dict[int, str]:
    """A label for each id of intervals or groups."""
    if style == "words":
        return _distinct({bin_id: _in_words(rule, bin_id) for bin_id in rule.keys})
    labels = {bin_id: key.replace("_", " ") for bin_id, key in rule.keys.items()}
    for i in range(rule.size):
        labels[i] = _notation(rule, i, i) if isinstance(rule, Intervals) else f"group {i}"
    if style == "categories" and isinstance(rule, Groups):
        labels |= _small_groups_named(rule, labels)
    return labels


def _small_groups_named(rule: Groups, numbered: Mapping[int, str]) -> dict[int, str]:
    """The categories of each group that they name briefly, and as no other bin is named."""
    named = {
        bin_id: _in_words(rule, bin_id)
        for bin_id, group in enumerate(rule.groups)
        if len(group) <= NAMES_SHOWN and len(_names(group)) <= _LONGEST_NAMES
    }
    uses = Counter(map(_as_collated, [*named.values(), *numbered.values()]))
    return {
        bin_id: label
        for bin_id, label in named.items()
        if label.isprintable() and uses[_as_collated(label)] == 1
    }


def _as_collated(label: str) -> str:
    """A label without case, accents or outer spaces, which some engines' GROUP BY ignores."""
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", label.casefold())).strip()


def _ends(rule: Intervals, first: int, last: int) -> tuple[Edge | None, Edge | None]:
    """The edges around a run of intervals, with None for an open end."""
    low = rule.edges[first - 1] if first else None
    return low, rule.edges[last] if last < len(rule.cuts) else None


def _notation(rule: Intervals, first: int, last: int) -> str:
    low, high = _ends(rule, first, last)
    start, end = "(-inf", "inf)"
    if low:
        start = ("[" if low.closed == "left" else "(") + spell(low.cut)
    if high:
        end = spell(high.cut) + (")" if high.closed == "left" else "]")
    return f"{start}, {end}"


def _in_words(rule: Rule, bin_id: int) -> str:
    """What a bin holds, and what is merged into it."""
    merged = [rule.reserved[key] for key, home in rule.merge.items() if home == bin_id]
    return " or ".join(_unmerged_words(rule, part) for part in (bin_id, *merged))


def _unmerged_words(rule: Rule, bin_id: int) -> str:
    """What a bin holds before anything is merged into it."""
    if bin_id <= special_id(0):
        codes = rule.special[special_id(0) - bin_id]
        noun = "codes" if len(codes) > 1 else "code"
        return f"{noun} {_names(codes)}"
    if isinstance(rule, Intervals) and bin_id >= 0:
        return _range_in_words(rule, bin_id, bin_id)
    if isinstance(rule, Groups) and bin_id >= 0:
        return _names(rule.groups[bin_id])
    return next(key for key, reserved in rule.reserved.items() if reserved == bin_id)


def _names(values: Sequence[Value]) -> str:
    # A blank category could not be seen without quotes.
    names = [spell(value) if spell(value).strip() else repr(value) for value in values]
    if len(names) <= NAMES_SHOWN:
        return ", ".join(names)
    return f"{', '.join(names[: NAMES_SHOWN - 1])} and {len(names) - NAMES_SHOWN + 1:,} more"


def _range_in_words(rule: Intervals, first: int, last: int) -> str:
    """A run of intervals. "A to B" includes both, and every other end says that it is left out.

    >>> rule = Intervals("integer", (1000, 5000))
    >>> [_range_in_words(rule, i, i) for i in range(3)]
    ['under 1,000', '1,000 to 4,999', '5,000 or more']
    """
    low, high = _ends(rule, first, last)
    under, over, less, more = ("under", "over", "less", "more")
    if rule.type in TEMPORAL:
        under, over, less, more = ("before", "after", "earlier", "later")

    def text(value: Value) -> str:
        return _edge(value, rule)

    if low is None:
        if high is None:
            return "any value"
        return (
            f"{under} {text(high.cut)}" if high.closed == "left" else f"{text(high.cut)} or {less}"
        )
    holds_low = low.closed == "left"
    if high is None:
        return f"{text(low.cut)} or {more}" if holds_low else f"{over} {text(low.cut)}"
    holds_high = high.closed == "right"
    least, most = low.cut, high.cut
    step: Any = {"integer": 1, "date": timedelta(days=1)}.get(rule.type)
    if step is not None and (holds_low or holds_high or most - least > step):
        least = least if holds_low else least + step
        most = most if holds_high else most - step
        holds_low = holds_high = True
    if holds_low and holds_high:
        return text(least) if least == most else f"{text(least)} to {text(most)}"
    if holds_low:
        return f"{text(least)} to {under} {text(most)}"
    return f"{over} {text(least)} {'up to' if holds_high else f'and {under}'} {text(most)}"


def _edge(value: Value, rule: Intervals) -> str:
    """A cut with all of its digits."""
    if isinstance(value, datetime):
        wall = value.replace(tzinfo=None)
        # A bare date would pass for the whole day at an end that is included.
        bare = wall.time() == time() and rule.closed == "left"
        text = str(wall.date()) if bare else str(wall).removesuffix(":00")
        return f"{text} UTC" if value.tzinfo else text
    if isinstance(value, date) or all(cut in _YEARS for cut in rule.cuts):
        return spell(value)
    digits = Decimal(spell(value))
    return f"{digits:,f}" if -7 < digits.adjusted() < 19 else spell(value)


def cross_labels(rule: Grid, axes: Sequence[Axis], style: LabelStyle) -> dict[int, str]:
    """A label for each bin of a cross. One that is no rectangle can only be numbered."""
    members: dict[int, list[tuple[int, ...]]] = {bin_id: [] for bin_id in rule.keys}
    for combination, bin_id in rule.by_combination.items():
        members[bin_id].append(combination)
    labels = {}
    for bin_id, combinations in members.items():
        sides = [list(dict.fromkeys(ids)) for ids in zip(*combinations, strict=True)]
        is_rectangle = math.prod(map(len, sides)) == len(combinations)
        if not is_rectangle:
            labels[bin_id] = f"group {bin_id}"
            continue
        parts = [
            f"{axis.name} {_shorter_side(axis, ids, style)}"
            for axis, ids in zip(axes, sides, strict=True)
            if len(ids) < len(axis.rule.keys)
        ]
        labels[bin_id] = " & ".join(parts) or "any values"
    return _distinct(labels)


def _shorter_side(axis: Axis, ids: Sequence[int], style: LabelStyle) -> str:
    """A label for some of an axis's bins. Groups are named by the others, if that is shorter."""
    named = side_label(axis, ids, style)
    others = [bin_id for bin_id in axis.rule.keys if bin_id not in ids]
    negated = f"other than {side_label(axis, others, style)}"
    return negated if isinstance(axis.rule, Groups) and len(negated) < len(named) else named


def side_label(axis: Axis, ids: Sequence[int], style: LabelStyle) -> str:
    """Some of an axis's bins, with neighbouring intervals as one range."""
    rule, regular = axis.rule, [bin_id for bin_id in ids if bin_id >= 0]
    written = axis.written_labels
    if axis.labels and all(written[bin_id] is not None for bin_id in regular):
        parts = [str(written[bin_id]) for bin_id in regular]
    elif isinstance(rule, Intervals):
        firsts = [i for i in regular if i - 1 not in regular]
        lasts = [i for i in regular if i + 1 not in regular]
        spelled = _range_in_words if "words" in (style, axis.label_style) else _notation
        parts = [spelled(rule, first, last) for first, last in zip(firsts, lasts, strict=True)]
    else:
        assert isinstance(rule, Groups)  # an axis is never a cross
        categories = [value for bin_id in regular for value in rule.groups[bin_id]]
        parts = [_names(categories)] if categories else []
    reserved = [bin_id for bin_id in ids if bin_id < 0]
    reserved += [rule.reserved[key] for key, home in rule.merge.items() if home in ids]
    parts += [written.get(bin_id) or _unmerged_words(rule, bin_id) for bin_id in reserved]
    return " or ".join(parts)


def _distinct(labels: dict[int, str]) -> dict[int, str]:
    """The labels, with its id after any that another bin has too, as a category `missing` would."""
    uses = Counter(labels.values())
    return {
        bin_id: f"{label} (bin {bin_id})" if uses[label] > 1 and bin_id >= 0 else label
        for bin_id, label in labels.items()
    }
