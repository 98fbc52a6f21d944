"""A feature's statistics, from its column's counts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import woe_and_iv
from bin2sql.spec.records import BinStatistics, CategoryCounts, Statistics, Target
from bin2sql.spec.rules import MISSING, Intervals, Rule
from bin2sql.spec.transform import Array, Column, as_values, bin_ids, bin_places
from bin2sql.spec.values import significant, spell

_DIGITS = 12
_BLOCK = 256
_FEW_CELLS = 4096


def tally_bins(rule: Rule, counts: Counts) -> Tally:
    """Totals for each of a rule's bins, in the order of its keys."""
    tally = counts.tally
    if isinstance(rule, Intervals) and len(counts) > _FEW_CELLS:
        starts, ids = _runs(rule, counts.column)
        tally = tally.runs(starts)
    else:
        ids = bin_ids(rule, counts.column)
    places = bin_places(rule, np.append(ids, rule.final_id(MISSING)))
    return tally.followed_by(counts.missing).pooled(places, len(rule.keys))


def _runs(rule: Intervals, ascending: Column) -> tuple[Array, Array]:
    """Where each run of values in one bin starts, and its id."""

    def changes(places: Array) -> tuple[Array, Array]:
        ids = bin_ids(rule, replace(ascending, values=ascending.values[places]))
        return np.flatnonzero(ids[1:] != ids[:-1]), ids

    # Without special codes ids only rise, so a block whose ends agree need not be looked at.
    last = len(ascending) - 1
    places = np.arange(0, last + 1, 1 if rule.special else _BLOCK)
    if not rule.special:
        blocks = places[changes(np.append(places, last))[0]]
        places = np.append(0, np.minimum(blocks[:, None] + np.arange(_BLOCK + 1), last))
    before_change, ids = changes(places)
    firsts = np.append(0, before_change + 1)
    return places[firsts], ids[firsts]


class Shrunk(NamedTuple):
    """The events or sums that decide some bins' rates, in place of those that were counted."""

    totals: Array
    basis: Array  # the events whose sum a WoE is measured against


def with_statistics(
    feature: Feature, counts: Counts, shrink: Callable[[Tally], Shrunk | None] = lambda _: None
) -> Feature:
    """The feature with fresh statistics. `shrink` may change the totals of its bins."""
    raw = tally_bins(feature.rule, counts)
    bins = counted_bins(feature, raw, counts.target, shrink(raw))
    categories: tuple[CategoryCounts, ...] = ()
    if feature.groups is not None:
        categories = _categories(counts.take(counts.listable(feature.min_listed)))
    return feature.with_statistics(Statistics(counts.target, bins, categories))


def counted_bins(
    feature: Feature, raw: Tally, target: Target, shrunk: Shrunk | None = None
) -> tuple[BinStatistics, ...]:
    """Each bin's statistics from its totals, and from its `shrunk` events or sum if it has any."""
    # A continuous target's sums need every digit, as they are measured from its least value.
    if raw.sums is None:
        raw = raw.map(_rounded)
        shrunk = None if shrunk is None else Shrunk(*map(_rounded, shrunk))
    fields: dict[str, Array] = {"rows": raw.rows.sum(axis=0)}
    if target.weight:
        fields["weight"] = _rounded(raw.weights.sum(axis=0))
    if target.kind == "multiclass":
        fields["classes"] = raw.weights.T
    elif target.kind != "none":
        fields |= rates_of(raw, shrunk)
    if target.kind == "binary":
        fields["events"] = totals_of(raw)
        if shrunk is not None:
            fields["shrunk_events"] = shrunk.totals

    columns = {name: _plain(array) for name, array in fields.items()}
    return tuple(
        BinStatistics(item.id, **{name: column[i] for name, column in columns.items()})
        for i, item in enumerate(feature.bins)
    )


def totals_of(tally: Tally) -> Array:
    """Each cell's events, or its sum above the origin."""
    return tally.weights[1] if tally.sums is None else tally.sums


def rates_of(raw: Tally, shrunk: Shrunk | None = None) -> dict[str, Array]:
    """The rate of some bins, and for a binary target their WoE and IV."""
    totals, weight = shrunk.totals if shrunk else totals_of(raw), raw.weights.sum(axis=0)
    overall = np.full(len(raw), totals_of(raw).sum() / weight.sum())
    rate = np.divide(totals, weight, out=overall, where=weight > 0) + raw.origin
    if raw.sums is not None:
        return {"rate": rate}
    woe, iv = woe_and_iv_of(raw, shrunk)
    return {"rate": rate, "woe": woe, "iv": iv}


def woe_and_iv_of(raw: Tally, shrunk: Shrunk | None = None) -> tuple[Array, Array]:
    """The WoE and the IV of each of some bins, for a binary target."""
    non_events, events = raw.weights
    totals, basis = shrunk or (events, events)
    class_totals = (non_events + (events - basis)).sum(), basis.sum()
    row_weight = (non_events + events).sum() / raw.rows.sum()
    return woe_and_iv(non_events + (events - totals), totals, class_totals, row_weight)


def _rounded(totals: Array) -> Array:
    """Sums of weights without their last digits, which depend on the order of the rows."""
    if totals.dtype.kind != "f":
        return totals
    values = totals.ravel().tolist()
    short = [value if value.is_integer() else significant(value, _DIGITS) for value in values]
    return np.reshape(short, totals.shape)


def _plain(array: Array) -> list[Any]:
    values: list[Any] = array.tolist()
    return [tuple(line) for line in values] if array.ndim == 2 else values


def _categories(counts: Counts) -> tuple[CategoryCounts, ...]:
    tally, target = counts.tally, counts.target
    columns, weight = [tally.rows.sum(axis=0)], tally.weights.sum(axis=0)
    if target.kind in ("binary", "continuous"):
        if tally.sums is None:
            columns.append(_rounded(totals_of(tally)))
        else:
            columns.append(tally.sums + tally.origin * weight)
        if target.weight:
            columns.append(_rounded(weight))
    names = map(spell, as_values(counts.type, counts.values))
    return tuple(zip(names, *(column.tolist() for column in columns), strict=True))
