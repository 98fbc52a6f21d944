"""Fitting a cross: the bins of its axes, and then the bins over their combinations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import listing
from bin2sql.fitting.methods.base import Found, Method, Sample
from bin2sql.fitting.methods.crosses import CrossMethod, OptimalCross
from bin2sql.fitting.methods.jenks import ShrunkJenksGrouper
from bin2sql.fitting.methods.optimal import OptimalBinner
from bin2sql.fitting.methods.policy import idle_for_target
from bin2sql.fitting.methods.registry import method_for_any_target
from bin2sql.fitting.methods.unsupervised import FrequencyGrouper, equal_shares
from bin2sql.fitting.search.cells import in_rows, running, with_first
from bin2sql.spec.constraints import spelled_limit
from bin2sql.spec.feature import Feature
from bin2sql.spec.labels import LabelStyle
from bin2sql.spec.records import FitRecord
from bin2sql.spec.rules import Intervals
from bin2sql.spec.transform import Array
from bin2sql.spec.values import ORDERED

_GRID_BINS = 5
_SIZE_KEYS = ("bins", "max_bins", "max_groups")
_CANDIDATES = 12  # more bins on an axis gain nothing on held-out rows
_BEST_BINS, _QUANTILES = 7, 6


@dataclass(frozen=True, repr=False)
class _CandidateCuts(Method):
    """The best cuts of the axis alone, and quantiles for what shows only beside the other axis."""

    name = "candidates"

    @property
    def scout(self) -> Method:
        return self

    def find(self, sample: Sample) -> Found:
        tally = sample.tally
        if len(tally) <= _CANDIDATES:
            return Found(range(1, len(tally)))
        quantiles = equal_shares(running(in_rows(tally).sum(axis=0), np.float64), _QUANTILES)
        best = OptimalBinner(max_bins=_BEST_BINS, trend="none").find(sample)
        cuts = {*quantiles.tolist(), *best.starts}
        return Found(sorted(cuts - {0, len(tally)}))


def axis_default(
    cross: CrossMethod, tuned: bool, counts: Counts, as_categories: bool
) -> tuple[type[Method], dict[str, object]]:
    """The method and settings for an axis that names none. `tuned` if it was given parameters."""
    ordered = counts.type in ORDERED and not (as_categories and counts.type == "integer")
    if isinstance(cross, OptimalCross) and not tuned:
        if ordered:
            return _CandidateCuts, {}
        if len(counts) <= _CANDIDATES:
            return FrequencyGrouper, {"max_groups": _CANDIDATES}
        return ShrunkJenksGrouper, {"max_groups": _CANDIDATES, "strategy": "max_gvf"}
    method = method_for_any_target(counts, as_categories)
    if not tuned and len(counts) <= _GRID_BINS:  # each value keeps a bin of its own
        method = _CandidateCuts if ordered else FrequencyGrouper
    return method, {key: _GRID_BINS for key in _SIZE_KEYS if key in method.declared()}


def fit_cross(method: CrossMethod, axes: Sequence[Feature], counts: Counts) -> Feature:
    """The cross that a method fits to the counts of the axes' combinations, with no statistics."""
    blank = Feature(counts.name, cross=axes)
    found = method.find(Sample(counts, counts.tally.runs(with_first(())), blank))
    # A cross names its axes' categories in every style.
    style: LabelStyle = "words" if method.label_style == "words" else "notation"
    feature = replace(blank, **found.stated, **method.names, label_style=style)
    idle = idle_for_target(counts.target)
    limits = {key: value for key, value in method.parameters.items() if key not in idle}
    notes: tuple[str, ...] = ()
    if feature.size < 2:
        spelled = listing(spelled_limit(key, value) for key, value in limits.items())
        notes = (f"one bin: no two bins of different rates meet {spelled or 'on its axes'}",)
    return feature.with_fit(FitRecord(method.name, limits, notes=notes))


def pruned(feature: Feature, counts: Counts, names: Collection[str]) -> tuple[Feature, Counts]:
    """The same cross and counts, less the named axes' cuts and groups that no bin tells apart."""
    sizes = [len(axis.rule.keys) for axis in feature.cross]
    table = np.reshape(feature.combinations, sizes)
    axes, places = [], list(np.unravel_index(counts.values, sizes))
    for number, axis in enumerate(feature.cross):
        is_by_bin = axis.labels or axis.values or axis.merge or not isinstance(axis.closed, str)
        if axis.name in names and axis.size > 1 and not is_by_bin:
            axis, new_places = _coarser(axis, np.moveaxis(table, number, 0))
            table = table.take(np.unique(new_places, return_index=True)[1], axis=number)
            places[number] = new_places[places[number]]
        axes.append(axis)
    coarser = replace(feature, cross=axes, combinations=table.ravel().tolist())
    values, cells = np.unique(np.ravel_multi_index(places, table.shape), return_inverse=True)
    pooled = replace(counts, values=values, tally=counts.tally.pooled(cells, len(values)))
    return coarser.with_fit(feature.fit) if feature.fit else coarser, pooled


def _coarser(axis: Feature, slices: Array) -> tuple[Feature, Array]:
    """An axis whose bins with the same ids all along are one, and each old bin's new place."""
    patterns = [ids.tobytes() for ids in slices[: axis.size]]
    if isinstance(axis.rule, Intervals):
        differs = [before != after for before, after in pairwise(patterns)]
        new_ids = np.cumsum([False, *differs]).tolist()
        cuts = [cut for cut, kept in zip(axis.rule.cuts, differs, strict=True) if kept]
        coarser = replace(axis, cuts=cuts)
    else:
        distinct = list(dict.fromkeys(patterns))
        new_ids = [distinct.index(pattern) for pattern in patterns]
        groups: list[list[object]] = [[] for _ in distinct]
        for new_id, group in zip(new_ids, axis.groups or (), strict=True):
            groups[new_id] += group
        coarser = replace(axis, groups=list(map(sorted, groups)))  # type: ignore[arg-type]
    reserved = range(coarser.size, len(coarser.rule.keys))
    return coarser, np.array([*new_ids, *reserved])
