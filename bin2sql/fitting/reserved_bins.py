"""Choosing the bin that takes a missing, rare or special bin's rows, by their rates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.fitting.methods.base import Found, Method, Sample
from bin2sql.fitting.methods.ordered_categories import Order
from bin2sql.fitting.methods.policy import hosts_by_rate
from bin2sql.fitting.run_method import search
from bin2sql.fitting.search.cells import TOLERANCE, first_best
from bin2sql.spec.constraints import under_floors
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import UNSEEN
from bin2sql.spec.transform import bin_ids


def merges_by_rate(method: Method, counted: Feature) -> tuple[dict[str, str], list[str]]:
    """`nearest` or `worst` for each bin that is to go there, and those that go for being small."""
    words, for_small = hosts_by_rate(method.merge), method.limit("small_bins")
    floors = method.size_floors(counted.require_counted("sizes").rows)
    small = _small_reserved(counted, floors) if for_small else []
    small = [key for key in small if key not in words]
    return dict.fromkeys(small, for_small) | words, small


def _small_reserved(counted: Feature, limits: Mapping[str, Any]) -> list[str]:
    """The keys of the missing, rare and special bins that are under a size floor."""
    bins = counted.require_counted("sizes").bins[counted.size :]
    small = set().union(*under_floors(counted, bins, limits).values())
    small |= {item.id for item in bins if item.rows < limits.get("min_samples", 0)}
    return [key for bin_id, key in counted.rule.keys.items() if bin_id in small - {UNSEEN}]


def with_hosts(counted: Feature, words: Mapping[str, str]) -> dict[str, int]:
    """A feature's `merge`, with an id for each bin that is to go to the `nearest` or `worst`."""
    statistics = counted.require_counted("rates")
    if statistics.bins[0].rate is None:
        raise Bin2SqlError("`nearest` and `worst` need a binary or continuous target. Give an id.")
    rate_of = {item.id: item.rate or 0.0 for item in statistics.bins}
    rates = np.array([rate_of[bin_id] for bin_id in range(counted.size)])
    merge = dict(counted.merge)
    for key, word in words.items():
        if key not in counted.rule.reserved:
            raise unknown("bin to merge", key, counted.rule.reserved)
        bin_id = counted.rule.reserved[key]
        if bin_id not in rate_of or not counted.size:  # no category is rare, or all are
            continue
        scores = rates if word == "worst" else -np.abs(rates - rate_of[bin_id])
        host = first_best(scores, TOLERANCE * float(np.abs(rates).max()))
        # What was sent to this bin follows it.
        merge = {
            other: host if old_host == bin_id else old_host for other, old_host in merge.items()
        } | {key: host}
    return merge


def search_with_guests(
    method: Method, sample: Sample, counted: Feature, counts: Counts, merge: Mapping[str, int]
) -> tuple[Found, dict[str, int]]:
    """The bins and their `merge`, searched for again with each merged bin's rows in its host.

    Rows of a low rate can pull the worst bin under its neighbour. So they join one of its cells,
    the outermost if it is an end bin, and the trend must then hold with them.
    """
    cells, last = sample.counts, counted.size - 1
    along = np.arange(len(cells))
    if sample.grouped:
        along = Order.of(method.limit("order"), cells, sample.blank).cells
    ids = bin_ids(counted.rule, cells.column)[along]
    cell_of = {}
    for key, host in merge.items():
        host_cells = along[ids == host]
        if key in counted.merge or not len(host_cells):
            continue
        if host == 0:
            cell_of[key] = int(host_cells[0])
        elif host == last:
            cell_of[key] = int(host_cells[-1])
        else:
            cell_of[key] = int(host_cells[len(host_cells) // 2])

    keys = list(counted.rule.keys.values())
    guests = tally_bins(counted.rule, counts).take(np.array([*map(keys.index, cell_of)], np.intp))
    places = np.array([*range(len(cells)), *cell_of.values()])
    cells = replace(cells, tally=cells.tally.followed_by(guests).pooled(places, len(cells)))
    if method.limit("trend") == "monotonic":  # the worst bin must stay at its end
        first, *_, final = (
            item.rate or 0 for item in counted.require_counted("rates").bins[: last + 1]
        )
        direction: dict[str, Any] = {"trend": "ascending" if first < final else "descending"}
        method = replace(method, **direction)
    found = search(method, replace(sample, counts=cells))
    bins = Feature(cells.name, cells.type, closed=counted.closed, **found.stated)
    new_ids = bin_ids(bins.rule, cells.column)
    return found, {**merge, **{key: int(new_ids[cell]) for key, cell in cell_of.items()}}
