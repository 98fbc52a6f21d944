"""Cross-validating a feature: its bins are fitted again in each fold, and scored on the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bin2sql.counts.statistics import Shrunk, tally_bins, totals_of
from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.fit import Fitted, fit_bins, shrunk_bins
from bin2sql.fitting.folds import Fold, dealt_folds, usable_folds
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.crosses import CrossMethod
from bin2sql.fitting.methods.tree import DecisionTreeBinner, FullGrownTree
from bin2sql.fitting.metrics import Prediction, predictions, strength_and_z
from bin2sql.fitting.search.curve import Curve
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Strength, Target
from bin2sql.spec.transform import Array, bin_ids, bin_places

Refit = Callable[[Counts], Feature]  # the bins for a fold's training rows

_DECIMALS = 9  # sources add weights and amounts in different orders
# A fold is refitted on this many ranges of numbers, or on so many for each bin if that is more.
_RANGES = 1000
_RANGES_FOR_A_BIN = 50


def predict(feature: Feature, training: Counts, tested: Counts) -> Prediction:
    """The tested rows in a feature's bins, with what the training rows predict for each bin."""
    learned = tally_bins(feature.rule, training)
    rows = learned if tested is training else tally_bins(feature.rule, tested)
    return Prediction(rows, learned, shrunk_bins(feature, training, learned))


def strength_of(
    feature: Feature,
    counts: Counts,
    refit: Refit,
    folds: Sequence[Fold],
    weight_spread: Array | None,
) -> Strength:
    """A feature's IV, R² or AUC on all the rows, which are `counts`, and over the folds."""
    by_fold = [predict(refit(training), training, tested) for training, tested in folds]
    return _strength(predict(feature, counts, counts), by_fold, counts, weight_spread)


def strength_by_curve(
    feature: Feature, fitted: Fitted, wanted: int, weight_spread: Array | None
) -> Strength | None:
    """The same where the bins that were `fitted` follow a curve. None if rows are too few.

    A fold keeps the curve's prior and the levels that part its bins, which spares a search. It
    draws the curve again through its own rows, and puts each cell in the bin of that level.
    """
    bins, counts, smoothed = fitted
    assert smoothed is not None
    as_fitted = predict(bins, counts, counts)
    by_bin, cells, curve = as_fitted.rows, smoothed.cells.tally, smoothed.curve
    places = bin_places(bins.rule, bin_ids(bins.rule, smoothed.cells.column))
    rest = by_bin.minus(cells.pooled(places, len(by_bin)))  # missing and special rows, which stay
    staying = np.flatnonzero(rest.rows.any(axis=0))
    tally = cells.followed_by(rest.take(staying))
    if (folds := usable_folds(tally, wanted)) < 2:
        return None
    dealt = dealt_folds(tally, folds, weight_spread, few_rows=0)
    weights = np.array([training.weights.sum(axis=0) for training, _ in dealt])
    totals = np.array([totals_of(training) for training, _ in dealt])

    size = len(cells)
    drawn = curve.redrawn(cells, totals[:, :size], weights[:, :size])
    moved = _bins_at_levels(curve, drawn, places, bins.size)
    # A fold shrinks a rate by as much as the whole fit did.
    trust = np.append(
        curve.response if smoothed.is_shrunk else np.ones(size), _trust(as_fitted)[staying]
    )
    if_alike = weights * (totals.sum(axis=1) / weights.sum(axis=1))[:, None]
    shrunk_totals = if_alike + trust * (totals - if_alike)
    by_fold = []
    for (training, held), fold_places, fold_totals in zip(dealt, moved, shrunk_totals, strict=True):
        all_places = np.append(fold_places, staying)
        learned, rows = (part.pooled(all_places, len(by_bin)) for part in (training, held))
        shrunk = np.bincount(all_places, fold_totals, len(by_bin))
        by_fold.append(Prediction(rows, learned, Shrunk(shrunk, shrunk)))
    in_sample = as_fitted if feature.rule == bins.rule else predict(feature, counts, counts)
    return _strength(in_sample, by_fold, counts, weight_spread)


def _bins_at_levels(curve: Curve, drawn: Array, places: Array, regular: int) -> Array:
    """Each cell's bin under each of the `drawn` rates. Cells of reserved bins stay in them."""
    bins = np.unique(places[places < regular])
    if len(bins) < 2:
        return np.broadcast_to(places, drawn.shape)
    weighted_rates = np.bincount(places, curve.rates * curve.information)
    levels = weighted_rates[bins] / np.bincount(places, curve.information)[bins]
    bins, levels = bins[levels.argsort()], np.sort(levels)
    borders = (levels[1:] + levels[:-1]) / 2
    # A cell that a limit holds in another bin than that of its level stays there too.
    is_free = bins[borders.searchsorted(curve.rates)] == places
    return np.where(is_free, bins[borders.searchsorted(drawn)], places)


def _trust(in_sample: Prediction) -> Array:
    """For each bin, the part of its own rate's distance from the overall that its rate keeps."""
    if in_sample.shrunk is None:
        return np.ones(len(in_sample.rows))
    counted = (predictions(in_sample.rows) - in_sample.overall)[-1]
    kept = np.divide(in_sample.lifts[-1], counted, out=np.ones(len(counted)), where=counted != 0)
    return np.asarray(kept.clip(0, 1).round(9))


def _strength(
    fitted: Prediction, by_fold: Sequence[Prediction], counts: Counts, weight_spread: Array | None
) -> Strength:
    in_sample, _ = strength_and_z([fitted], counts.target.kind)
    held_out, z = strength_and_z(by_fold, counts.target.kind)
    if weight_spread is not None:  # uneven weights tell less, and the rarest class decides
        rarity = 1 / np.maximum(counts.class_rows, 1)
        z /= float(1 + np.average(weight_spread, weights=rarity)) ** 0.5
    return Strength(_rounded(in_sample), _rounded(held_out), _rounded(z, 2), len(by_fold))


def discounted(strength: Strength, optimism: float, target: Target) -> Strength:
    """A cross-validated figure less what it is known to overstate. Its z falls in proportion."""
    by_chance = 0.5 if target.kind == "multiclass" else 0.0
    lift = strength.held_out - by_chance
    # An R² loses twice what the covariance behind its z does.
    lost = optimism / 2 if target.kind == "continuous" else optimism
    z = strength.z * (1 - lost / lift) if lift > 0 else strength.z
    return replace(strength, held_out=_rounded(strength.held_out - optimism), z=_rounded(z, 2))


def _rounded(figure: float, decimals: int = _DECIMALS) -> float:
    return round(figure, decimals) + 0.0  # adding 0.0 turns -0.0 into 0.0


def refit_by(method: Method, feature: Feature) -> Refit:
    """A function that fits other rows by the method that fitted a feature."""
    # Each fold chooses again the hosts that follow rates. Those that were given as ids stay.
    merges = dict(method.merge or {})
    merges_by_word = {key: host for key, host in merges.items() if isinstance(host, str)}
    merged_as_small = feature.fit.parameters.get("small", ()) if feature.fit else ()
    chosen_again = {*merges_by_word, *merged_as_small}
    merges_by_id = {key: host for key, host in feature.merge.items() if key not in chosen_again}
    method = replace(method.without_names(), merge=merges_by_word or None)
    if isinstance(method, DecisionTreeBinner):
        # The cuts are found again but their number is kept, which spares folds within folds.
        size = max(feature.size, min(method.min_bins, method.max_bins))
        method = FullGrownTree(**{**vars(method), "min_bins": size, "max_bins": size})

    def refit(training: Counts) -> Feature:
        try:
            refitted = fit_bins(method, training, quiet=True, explain=False)
            return _with_merges(refitted, merges_by_id, feature.size)
        except Bin2SqlError:  # fewer rows cannot meet the limits, so the fold learns nothing
            return _undivided(feature)

    return refit


def refit_cross_by(method: CrossMethod, axes: tuple[Feature, ...]) -> Refit:
    """A function that fits a cross to other rows, with its axes left as they are."""
    unnamed = method.without_names()
    return lambda training: fit_cross(unnamed, axes, training)


def _with_merges(fold: Feature, merges: dict[str, int], size: int) -> Feature:
    """A fold's bins with the merges of a feature of `size` bins. The last bin stays the last."""
    last = fold.size - 1
    moved = {key: last if host == size - 1 else min(host, last) for key, host in merges.items()}
    return replace(fold, merge={**fold.merge, **moved}) if moved else fold


def _undivided(feature: Feature) -> Feature:
    if feature.cuts is None:
        return Feature(feature.name, feature.type, groups=(), special=feature.special)
    return Feature(feature.name, feature.type, cuts=(), special=feature.special)


def in_few_ranges(counts: Counts, feature: Feature) -> Counts:
    """Many numbers in ranges of about equal rows, each of which stands as its least value."""
    ranges = max(_RANGES, _RANGES_FOR_A_BIN * feature.size)
    if feature.cuts is None or len(counts) <= ranges:
        return counts
    reached = counts.tally.rows.sum(axis=0).cumsum()
    # The values at the ranges' edges stay alone, so that one with many rows always does.
    alone = reached.searchsorted(np.linspace(0, reached[-1], ranges // 2 + 1).astype(np.int64))
    if feature.special:
        ids = bin_ids(replace(feature.rule, merge={}), counts.column)
        alone = np.append(alone, np.flatnonzero(ids < 0))
    return counts.runs(np.union1d(alone, alone + 1)[:-1])


def in_own_bins(counts: Counts, feature: Feature) -> Counts:
    """Numbers in as few ranges as give the same counts to intervals that will not change."""
    if feature.cuts is None or not len(counts):
        return counts
    ids = bin_ids(feature.rule, counts.column)
    return counts.runs(np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1))
