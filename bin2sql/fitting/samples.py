"""From a column's counts to the cells that a method is to fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.methods.base import WIDE_BIN, Method, Sample, about_feature
from bin2sql.fitting.methods.ordered_categories import is_sorted
from bin2sql.fitting.methods.registry import METHODS
from bin2sql.fitting.search.cells import with_first
from bin2sql.sources.ranges import RoughCounts
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import Rule, special_id
from bin2sql.spec.transform import Array, bin_ids
from bin2sql.spec.validation import as_list, under_key
from bin2sql.spec.values import CATEGORICAL, ORDERED, Value, ValueType, parse

_REACH = 2  # how many ranges are opened on each side of a cut


def refined(method: Method, counts: Counts) -> Counts:
    """Counts on which the method can put a cut between any two values that it would want to.

    A first search, on the ranges, shows where those are.
    """
    if not isinstance(counts, RoughCounts):
        return counts
    with about_feature(counts.name):
        sample = sample_of(method, counts)
        if method.scout is None or not _ranges_suffice(method, sample, counts):
            return counts.exactly()
        firsts = sample.counts.values[np.array(method.scout.find(sample).starts, dtype=np.intp)]
    # The end values are wanted too, as they may be codes that the user should hear of.
    starts = np.array([0, *counts.values.searchsorted(firsts), len(counts)])
    near = starts[:, None] + np.arange(-_REACH, _REACH)
    return counts.opened(np.unique(near.clip(0, len(counts) - 1)))


def _ranges_suffice(method: Method, sample: Sample, counts: Counts) -> bool:
    placed_by_limits = any(method.limit(key) is not None for key in ("step", "digits", "fixed"))
    # A special code such as 0.5 makes numbers of integers.
    if placed_by_limits or sample.grouped or sample.counts.type != counts.type:
        return False
    # No grid parts integers that are too large for doubles to tell apart.
    rows = sample.tally.rows.sum(axis=0)
    fullest = rows[sample.counts.values < sample.counts.highs].max(initial=0)
    return bool(fullest <= rows.sum() * WIDE_BIN / 2)


def sample_of(method: Method, counts: Counts) -> Sample:
    """The cells that the method is to fit."""
    grouped = is_grouped(method, counts)
    if not len(counts) and counts.type not in (CATEGORICAL if grouped else ORDERED):
        counts = replace(counts, type="text" if grouped else "number")
    intervals = {"cuts": vars(method).get("cuts", ()), "closed": method.closed}
    bins: dict[str, Any] = {"groups": ()} if grouped else intervals
    try:
        fixed_cuts(method, counts.type)
        blank = Feature(counts.name, counts.type, special=method.special, **bins)
    except Bin2SqlError:
        if grouped or counts.type not in ("integer", "date"):
            raise
        return sample_of(method, _widened(counts))
    whole = counts.tally.map(lambda part: part.sum(axis=-1, keepdims=True))
    whole = whole.followed_by(counts.missing).runs(with_first(()))
    kept = _regular(blank.rule, counts) if blank.special else None
    aside = counts.missing if kept is None else counts.tally.take(~kept).followed_by(counts.missing)
    unlisted = 0
    all_named = method.limit("order") is not None and not is_sorted(method.limit("order"))
    may_be_unlisted = grouped and method.learns and not all_named
    if may_be_unlisted and not (listable := counts.listable(method.min_listed)).all():
        kept = np.ones(len(counts), dtype=bool) if kept is None else kept
        unlisted = int(np.count_nonzero(kept & ~listable))
        kept &= listable
    if kept is not None:
        counts = counts.take(kept)
    if counts.type == "number":
        first = int(counts.values.searchsorted(-np.inf, "right"))
        counts = counts.take(slice(first, int(counts.highs.searchsorted(np.inf))))
    return Sample(counts, whole, blank, aside, unlisted)


def fixed_cuts(method: Method, kind: ValueType) -> list[Value]:
    """The cuts that must be there, in ascending order."""
    if (cuts := method.limit("fixed")) is None:
        return []
    with under_key("fixed"):
        return sorted({parse(kind, cut) for cut in as_list(cuts, "[5000]")})


def is_grouped(method: Method, counts: Counts) -> bool:
    """Whether the column is to be binned as categories. One with no values suits any method."""
    shapes = method.shapes_for(counts.type)
    if not shapes and not len(counts):
        shapes = list(method.shapes)
    if not shapes:
        others = [
            name
            for name, other in METHODS.items()
            if other.shapes_for(counts.type) and counts.target.kind in other.targets
        ]
        raise Bin2SqlError(
            f"feature {counts.name!r} holds {counts.type} values, which {method.name} cannot bin. "
            f"Use one of: {listing(others)}."
        )
    wanted = method.shape_of(counts.type) or shapes[0]
    if wanted not in (shapes if len(counts) else method.shapes):
        raise Bin2SqlError(
            f"feature {counts.name!r} holds {counts.type} values, which {method.name} bins as "
            f"{shapes[0]} and not as {wanted}. Change the method or its settings."
        )
    return wanted == "categories"


def _widened(counts: Counts) -> Counts:
    """Integers as numbers, or dates as timestamps, for a cut or code that needs the wider type."""
    if counts.type == "date":
        return replace(counts, type="timestamp")
    greatest = None if counts.greatest is None else counts.greatest.astype(np.float64)
    values = counts.values.astype(np.float64)
    return replace(counts, type="number", values=values, greatest=greatest)


def _regular(rule: Rule, counts: Counts) -> Array:
    """Which cells are not special codes."""
    return np.asarray(bin_ids(rule, counts.column) > special_id(0))
