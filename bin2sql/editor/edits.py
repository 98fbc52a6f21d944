"""The changes that the page can ask for. Each gives the new feature, and words for Undo."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.editor.categories import categories_of
from bin2sql.editor.methods import refitted, unshrunk
from bin2sql.editor.request import PageRequest
from bin2sql.editor.versions import Version, raw_rates
from bin2sql.editor.views.scales import scales_of
from bin2sql.errors import Bin2SqlError, listing, unknown
from bin2sql.fitting.search.cells import first_best, running
from bin2sql.fitting.search.objective import worth_of
from bin2sql.messages import notes
from bin2sql.spec import edits as editing
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import UNSEEN, Intervals
from bin2sql.spec.values import NUMERIC, spell

Edited = tuple[Feature, str]

_LEAST_SHARE = 0.05  # that a proposed cut leaves on each side, unless the fit had its own floor
_FEW_STOPS = 5
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


def edited(version: Version, request: PageRequest) -> Edited:
    """Make the edit that a request names, and return the new feature with words for Undo."""
    kind = request.get("kind", str)
    if kind not in _EDITS:
        raise unknown("edit", kind, _EDITS)
    return _EDITS[kind](version, request)


def _typed(feature: Feature, text: str) -> str:
    """A value as people write it: 5,000 is a number, and a time with no zone is in UTC."""
    text = text.strip()
    if feature.type in NUMERIC and _THOUSANDS.fullmatch(text):
        return text.replace(",", "")
    if feature.type == "timestamptz" and not re.search(r":.*[Z+-]", text):
        return text + ("+00:00" if ":" in text else " 00:00+00:00")
    return text


def _add_cut(version: Version, request: PageRequest) -> Edited:
    at = _typed(version.feature, request.get("at", str))
    return editing.split(version.feature, at), f"added a cut at {at}"


def _move_cut(version: Version, request: PageRequest) -> Edited:
    feature, place = version.feature, request.get("cut", int)
    to = _typed(feature, request.get("to", str))
    moved = editing.move_cut(feature, place, to)
    beside = editing.own_labels(feature)[place : place + 2]
    numbered = [label for label in beside if label and re.search(r"\d", label)]
    kept = [label for label in numbered if label in (moved.labels or ())]
    if kept and moved.cuts != feature.cuts:
        notes.warning(f"The cut moved, so check that this still fits: {listing(kept)}.")
    return moved, f"moved a cut to {to}"


def _nudge_cut(version: Version, request: PageRequest) -> Edited:
    """Move a cut by some stops of a scale, but not as far as its neighbour."""
    place, by = request.get("cut", int), request.get("by", int)
    cuts: list[Any] = list(version.feature.cuts or ())
    if place not in range(len(cuts)):
        raise Bin2SqlError(f"there is no cut {place}. Reload the page.")
    scales = scales_of(version)
    scale = next((s for s in scales if s.name == request.optional("scale", str)), scales[0])
    cut_below, cut_above = cuts[:place][-1:], cuts[place + 1 :][:1]  # empty at an open end
    stops = scale.stops_between(cut_below, cut_above)
    if by > 0:
        passed = [stop for stop in stops if stop > cuts[place]][:by]
    else:
        passed = [stop for stop in reversed(stops) if stop < cuts[place]][:-by]
    to = spell(passed[-1] if passed else cuts[place])
    return _move_cut(version, PageRequest({"cut": place, "to": to}))


def _cut_axis(version: Version, request: PageRequest) -> Edited:
    """Add, move or remove a cut on one axis of a cross."""
    feature, number, place = version.feature, request.get("axis", int), request.optional("cut", int)
    if number not in range(len(feature.cross)):
        raise Bin2SqlError(f"there is no axis {number}. Reload the page.")
    axis = feature.cross[number]
    to = _typed(axis, request.get("to", str))
    if place is None:
        new, words = editing.split(axis, to), f"added a cut at {to}"
    elif request.get("to", str).strip():
        new, words = editing.move_cut(axis, place, to), f"moved a cut to {to}"
    else:
        new, words = editing.merge_bins(axis, [place, place + 1]), "removed a cut"
    return editing.with_axis(feature, number, new), f"{words} on {axis.name}"


def _split_bin(version: Version, request: PageRequest) -> Edited:
    """Cut an interval where that gains most, or with no rates to go by, at its median."""
    feature, bin_id = version.feature, request.get("bin", int)
    if not isinstance(feature.rule, Intervals) or bin_id not in range(feature.size):
        raise Bin2SqlError(f"bin {bin_id} is no interval, so it cannot be split.")
    cuts = list(feature.rule.cuts)
    low, high = cuts[:bin_id][-1:], cuts[bin_id:][:1]
    scale = scales_of(version)[0]
    stops = scale.stops_between(low, high)
    if len(stops) < _FEW_STOPS:
        stops = scale.finer_stops(low, high)
    sides = [edge.closed for edge in feature.rule.edges]
    closed = (*sides[:bin_id][-1:], *[feature.rule.usual_side] * len(stops), *sides[bin_id:][:1])
    rule = replace(feature.rule, cuts=(*low, *stops, *high), closed=closed, merge={})
    slices = tally_bins(rule, version.counts).take(slice(len(low), rule.size - len(high)))
    below = slices.map(lambda part: running(part, part.dtype)[..., 1:-1])
    above = slices.map(lambda part: running(part[..., ::-1], part.dtype)[..., -2:0:-1])
    smaller = np.minimum(below.weights.sum(axis=0), above.weights.sum(axis=0))
    if not smaller.any():
        raise Bin2SqlError(f"bin {bin_id} has no two values that a cut could part.")
    gains = smaller
    least_weight = _least_share(feature) * version.counts.tally.weights.sum()
    large_enough = smaller >= max(least_weight, smaller.max() * 1e-9)
    if version.counts.target.kind in ("binary", "continuous") and large_enough.any():
        whole = version.tally.runs(np.array([0]))
        gains = np.where(large_enough, worth_of(below, whole) + worth_of(above, whole), -np.inf)
    at = stops[first_best(gains)]
    return editing.split(feature, at), f"added a cut at {spell(at)}"


def _least_share(feature: Feature) -> float:
    recorded = feature.fit.parameters.get("min_share") if feature.fit else None
    return recorded if isinstance(recorded, float) else _LEAST_SHARE


def _merge_bins(version: Version, request: PageRequest) -> Edited:
    ids = request.list_of("bins", int)
    return editing.merge_bins(version.feature, ids), f"merged bins {listing(sorted(ids))}"


def _move(version: Version, request: PageRequest) -> Edited:
    """Move a cross's combinations, named categories, or all the categories that a search finds."""
    feature, destination = version.feature, request.get("to", str)
    to = int(destination) if destination.isascii() and destination.isdigit() else destination
    where = {"new": "a new bin", "rare": "rare"}.get(destination, f"bin {destination}")
    if feature.cross:
        numbers = request.list_of("items", int)
        what = "a combination" if len(numbers) == 1 else f"{len(numbers):,} combinations"
        return editing.move_combinations(feature, numbers, to), f"moved {what} to {where}"
    if feature.groups is None:
        raise Bin2SqlError("intervals have no categories to move. Split or merge them.")
    categories = categories_of(version)
    if request.optional("matching", dict) is None:
        place_of = {spell(value): place for place, value in enumerate(categories.values)}
        names = request.list_of("items", str)
        if lacking := [name for name in names if name not in place_of]:
            raise Bin2SqlError(
                f"{lacking[0]!r} is not in the data, or too seldom seen to be listed."
            )
        places = [place_of[name] for name in names]
    else:
        search = request.part("matching")
        matches = categories.matching(search.get("search", str), search.optional("within", int))
        places = matches.tolist()
    moved = [categories.values[place] for place in places if categories.homes[place] >= UNSEEN]
    if len(moved) < len(places):
        notes.warning("Special codes keep their own bins. Send those bins to another instead.")
    what = spell(moved[0]) if len(moved) == 1 else f"{len(moved):,} categories"
    return editing.regroup(feature, moved, to), f"moved {what} to {where}"


def _sort_bins(version: Version, _: PageRequest) -> Edited:
    size = version.feature.size
    rates = np.array([item.rate for item in version.statistics.bins[:size]], dtype=np.float64)
    if np.isnan(rates).any():
        rates = raw_rates(version.tally)[:size]
    by_rate = rates.argsort(kind="stable").tolist()
    return editing.reorder(version.feature, by_rate), "numbered the bins by rate"


def _send(version: Version, request: PageRequest) -> Edited:
    which, to = request.get("which", str), request.optional("to", int)
    words = f"set {which} apart" if to is None else f"sent {which} to bin {to}"
    return editing.send(version.feature, which, to), words


def _add_special(version: Version, request: PageRequest) -> Edited:
    typed = request.get("codes", str).strip()
    texts = [typed] if _THOUSANDS.fullmatch(typed) else typed.split(",")
    codes = [_typed(version.feature, text) for text in texts]
    return editing.add_special(version.feature, codes), f"made {listing(codes)} special"


def _remove_special(version: Version, request: PageRequest) -> Edited:
    position = request.get("special", int)
    return editing.remove_special(version.feature, position), f"removed special_{position}"


def _label(version: Version, request: PageRequest) -> Edited:
    bin_id, text = request.get("bin", int), request.get("text", str).strip()
    return editing.set_label(version.feature, bin_id, text), f"labelled bin {bin_id}"


def _value(version: Version, request: PageRequest) -> Edited:
    bin_id, text = request.get("bin", int), request.get("text", str).strip()
    value = None if text.lower() == "null" else text
    return editing.set_value(version.feature, bin_id, value), f"set the value of bin {bin_id}"


def _note(version: Version, request: PageRequest) -> Edited:
    return replace(version.feature, note=request.get("text", str).strip() or None), "wrote the note"


def _refit(version: Version, request: PageRequest) -> Edited:
    method = request.get("method", str)
    return refitted(version, method, request.texts("settings")), f"ran {method}"


def _unshrink(version: Version, _: PageRequest) -> Edited:
    return unshrunk(version.feature), "took the counted rates"


_EDITS: dict[str, Callable[[Version, PageRequest], Edited]] = {
    "add_cut": _add_cut,
    "move_cut": _move_cut,
    "nudge_cut": _nudge_cut,
    "cut_axis": _cut_axis,
    "split_bin": _split_bin,
    "merge_bins": _merge_bins,
    "move": _move,
    "sort_bins": _sort_bins,
    "send": _send,
    "add_special": _add_special,
    "remove_special": _remove_special,
    "label": _label,
    "value": _value,
    "note": _note,
    "refit": _refit,
    "unshrink": _unshrink,
}
