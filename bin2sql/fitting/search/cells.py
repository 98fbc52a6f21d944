"""Arithmetic on runs of cells that the methods share, and the rules that choose among scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.spec.transform import Array

# Scores that differ by less than this tie, and the leftmost candidate wins.
TOLERANCE = 1e-12


def running(amounts: Array, dtype: DTypeLike = np.float64) -> Array:
    """Totals before each cell, and after the last."""
    totals = np.zeros((*amounts.shape[:-1], amounts.shape[-1] + 1), amounts.dtype)
    np.cumsum(amounts, axis=-1, out=totals[..., 1:])
    return totals.astype(dtype, copy=False)


def first_reaching(totals: Array, thresholds: Array | float) -> Array:
    """The place of the first running total that is at least each threshold."""
    if totals.dtype.kind == "i":  # or numpy would copy all the totals as floats
        thresholds = np.ceil(thresholds).astype(totals.dtype)
    return np.asarray(totals.searchsorted(thresholds))


def first_best(scores: Array, tolerance: float = TOLERANCE) -> int:
    """The place of the first score that ties with the greatest."""
    return int((scores >= scores.max() - tolerance).argmax())


def with_first(starts: Sequence[int] | Array) -> Array:
    """The first cell of every bin, given those of the bins after the first."""
    return np.array([0, *sorted(starts)], dtype=np.intp)


def in_rows(tally: Tally) -> Array:
    """Weight per class and cell, scaled to average 1 a row so that its unit cannot matter."""
    if tally.weighted is None or not len(tally):
        return tally.rows
    return np.asarray(tally.weighted * (tally.rows.sum() / tally.weighted.sum()))


def class_weights(tally: Tally) -> Array:
    """Weight per cell of each class that occurs, scaled to average 1 a row."""
    present = tally.rows.any(axis=1)
    return in_rows(tally) if present.all() else in_rows(tally)[present]


def majority(weights: Array) -> Array:
    """Each cell's largest class, or the first of those that tie."""
    return np.asarray((weights >= weights.max(axis=0) * (1 - 1e-9)).argmax(axis=0))


def borders(weights: Array) -> Array:
    """The cells whose mix of classes differs from that of the cell before."""
    shares = weights / weights.sum(axis=0)
    return np.flatnonzero((np.abs(np.diff(shares)) > TOLERANCE).any(axis=0)) + 1


def rates(tally: Tally, totals: Array | None = None) -> Array:
    """Each cell's event rate, or its mean above the origin."""
    return np.asarray((totals_of(tally) if totals is None else totals) / tally.weights.sum(axis=0))


def deviations(tally: Tally) -> Array:
    """The squared deviations of each cell's rows from its rate. An event counts as 1."""
    squares = totals_of(tally) if tally.squares is None else tally.squares
    within = squares - totals_of(tally) * rates(tally)
    return np.where(within > TOLERANCE * squares, within, 0.0)


def rank_levels(scores: Array) -> tuple[Array, Array]:
    """The distinct scores in order, and each score's place there. Rounding makes no new level."""
    order = scores.argsort()
    ascending = scores[order]
    first = np.diff(ascending, prepend=-np.inf) > TOLERANCE * np.abs(ascending)
    places = np.empty_like(order)
    places[order] = np.cumsum(first) - 1
    return ascending[first], places


def as_numbers(values: Array) -> Array:
    """Ascending values of any ordered type as floats from -1 to 1, with their spacing kept."""
    if values.dtype.kind == "f":
        offsets = values / 2 - values[len(values) // 2] / 2
    else:  # subtracting first keeps neighbours beyond 2**53 apart
        whole = values.view(np.uint64)
        offsets = (whole - whole[0]).astype(np.float64)
    return np.asarray(offsets / (max(-offsets[0], offsets[-1]) or 1.0))


def elbow(scores: Array, floor: float) -> int:
    """The first size whose next gain is under half the mean gain or the floor; else the last."""
    gains = np.diff(scores)
    small = gains < max(gains.sum() / max(len(gains), 1) / 2, floor)
    return int(np.append(small, True).argmax())


def within_spread(scores: Array, spreads: Array) -> int:
    """The first size that is within the best size's spread of the best."""
    return first_best(scores, float(spreads[first_best(scores)]) + TOLERANCE)
