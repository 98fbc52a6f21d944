"""Pairs of features that together explain what each alone does not."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from operator import itemgetter

import numpy as np

from bin2sql.counts.statistics import counted_bins
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.rectangles import best_rectangles, rectangle_totals, spans_of
from bin2sql.naming import matching
from bin2sql.scorecards.candidates import MOST_COEFFICIENT, spread, weights_by_class
from bin2sql.scorecards.options import Settings
from bin2sql.scorecards.regression import Candidate
from bin2sql.scorecards.totals import BinnedRows, Model, ModelTerm, Pair, PairTotals
from bin2sql.spec.cross import pair_name
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import woe_and_iv
from bin2sql.spec.records import PAIR_METHOD, FitRecord, Statistics
from bin2sql.spec.transform import Array

_MOST_FEATURES = 16  # the strongest, whose 120 pairs are tried
_MOST_BINS = 20  # on an axis, empty ones included
_SEARCHED = 5  # pairs that get the exact search, beyond those asked for
_LEAVES, _LEAST_SHARE = 6, 0.01
_RIDGE = 10  # as rows' curvature, which draws a small leaf's points toward 0
_LEAF_COST = 6
_MOST_OVERFIT = 100


@dataclass(frozen=True)
class _Table:
    """A pair's grid without its empty bins, and in an order in which neighbours may be joined."""

    pair: Pair
    grid: PairTotals
    places: tuple[Array, Array]
    amounts: Array  # the residuals, the curvature and the weight, scaled to a mean weight of 1

    @classmethod
    def of(cls, pair: Pair, grid: PairTotals) -> "_Table":
        weights = grid.cells.weights.sum(axis=0)
        amounts = np.array([grid.residuals, grid.curvature, weights])
        amounts *= grid.cells.rows.sum() / weights.sum()
        down, across = map(_in_order, pair)
        return cls(pair, grid, (down, across), amounts[:, down][:, :, across])

    @property
    def quick_gain(self) -> float:
        """The gain of the best cut of the grid into four quarters."""
        corner = self.amounts.cumsum(axis=1).cumsum(axis=2)
        left, top, whole = corner[:, -1:, :], corner[:, :, -1:], corner[:, -1:, -1:]
        quarters = corner, left - corner, top - corner, whole - left - top + corner
        return float(np.max(sum(map(_gain, quarters))))

    def leaves(self) -> tuple[list[tuple[slice, slice]], float]:
        """The rectangles that gain most, and their gain, less the cost of each after the first."""
        down, across = (spans_of(size) for size in self.amounts.shape[1:])
        totals = rectangle_totals(self.amounts, down, across)
        large = totals[2] >= _LEAST_SHARE * self.amounts[2].sum()
        net_gains = np.where(large, _gain(totals) - _LEAF_COST, -np.inf)
        rectangles = best_rectangles(net_gains, down, across, _LEAVES)
        gains = [
            _gain(self.amounts[:, rows, columns].sum(axis=(1, 2))) for rows, columns in rectangles
        ]
        return rectangles, float(sum(gains)) - _LEAF_COST * (len(rectangles) - 1)


def best_pairs(
    rows: BinnedRows,
    model: Model,
    features: Sequence[Feature],
    settings: Settings,
    taken: Collection[str],
) -> list[Candidate]:
    """The crosses asked for, with the log odds that their bins add. None has a `taken` name."""
    most, usable = settings.pairs, list(filter(_can_be_axis, features))
    strongest = sorted(usable, key=lambda f: -round(f.require_counted("IV").iv or 0.0, 9))
    chosen = {feature.name for feature in strongest[:_MOST_FEATURES]}
    pairs = [
        pair
        for pair in combinations([f for f in usable if f.name in chosen], 2)
        if not matching(settings.exclude, [pair_name([axis.name for axis in pair])])
    ]
    if not pairs:
        return []
    tables = list(map(_Table.of, pairs, rows.grids(model, pairs)))
    promising = sorted(tables, key=lambda table: -round(table.quick_gain, 6))[: most + _SEARCHED]
    by_chance = 2 * math.log(len(pairs))
    accepted = []
    for table in promising:
        leaves, gain = table.leaves()
        if len(leaves) > 1 and gain > by_chance:
            accepted.append((round(gain, 6), table, leaves))
    accepted.sort(key=itemgetter(0), reverse=True)
    return [_candidate(table, leaves, taken) for _, table, leaves in accepted[:most]]


def _can_be_axis(feature: Feature) -> bool:
    """Whether a feature may be paired: it is no cross, has few bins and is not overfitted.

    A pair would take up again what the penalty kept out of an overfitted feature.
    """
    counted, (others, events) = feature.require_counted("IV"), weights_by_class(feature)
    row_weight = (others.sum() + events.sum()) / counted.rows
    _, unshrunk = woe_and_iv(others, events, (others.sum(), events.sum()), row_weight)
    excess = 0.0 if counted.held_out is None else unshrunk.sum() - counted.held_out
    rate = events.sum() / (others.sum() + events.sum())
    overfit = excess * counted.rows * rate * (1 - rate)  # on the scale of `_gain`
    return not feature.cross and len(feature.rule.keys) <= _MOST_BINS and overfit <= _MOST_OVERFIT


def _gain(amounts: Array) -> Array:
    """Twice the log-likelihood that a leaf's own constant would add."""
    return np.asarray(amounts[0] ** 2 / (amounts[1] + _RIDGE))


def _in_order(feature: Feature) -> Array:
    """The places of the bins with rows. Intervals keep their order, and the rest go by WoE."""
    woe = np.array([item.woe for item in feature.require_counted("WoE").bins]).round(9)
    filled = np.flatnonzero(weights_by_class(feature).sum(axis=0) > 0)
    intervals = [] if feature.cuts is None else [place for place in filled if place < feature.size]
    others = sorted(set(filled) - set(intervals), key=lambda place: (woe[place], place))
    if not intervals:
        return np.array(others)
    first, last = woe[intervals[0]], woe[intervals[-1]]
    before = [place for place in others if abs(woe[place] - first) < abs(woe[place] - last)]
    return np.array([*before, *intervals, *(place for place in others if place not in before)])


def _candidate(
    table: _Table, leaves: Sequence[tuple[slice, slice]], taken: Collection[str]
) -> Candidate:
    # Combinations with a bin that no row had share a last bin, which adds nothing.
    ids = np.full(table.grid.residuals.shape, len(leaves))
    log_odds = {len(leaves): 0.0}
    for bin_id, (down, across) in enumerate(leaves):
        ids[np.ix_(table.places[0][down], table.places[1][across])] = bin_id
        residuals, curvature, _ = table.amounts[:, down, across].sum(axis=(1, 2))
        log_odds[bin_id] = float(residuals / (curvature + _RIDGE))

    name = pair_name([axis.name for axis in table.pair])
    while name.lower() in {other.lower() for other in taken}:
        name += "_pair"
    axes = [replace(axis, fit=None, statistics=None) for axis in table.pair]
    cross = Feature(name, cross=axes, combinations=ids.ravel().tolist())
    rows, weights = (
        np.array([np.bincount(ids.ravel(), of_class.ravel()) for of_class in by_class])
        for by_class in table.grid.cells[:2]
    )
    target = table.pair[0].require_counted("target").target
    tally = Tally(rows.round().astype(np.int64), weights if target.weight else None)
    statistics = Statistics(target, counted_bins(cross, tally, target))
    cross = cross.with_fit(FitRecord(PAIR_METHOD)).with_statistics(statistics)
    term = ModelTerm(cross, {bin_id: log_odds[bin_id] for bin_id in cross.rule.keys})
    mean_weight = weights.sum() / rows.sum()
    overfit = _LEAF_COST * (len(leaves) - 1) * mean_weight
    return Candidate(term, spread(term), overfit, 0.0, MOST_COEFFICIENT, penalised=False)
