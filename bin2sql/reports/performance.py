"""How well a feature's bins, or a card's scores, rank and predict some rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bin2sql.counts.statistics import counted_bins
from bin2sql.counts.tally import Tally
from bin2sql.fitting.metrics import predictions, score
from bin2sql.reports.evidence import Dataset
from bin2sql.reports.formatting import heading
from bin2sql.spec.feature import Feature
from bin2sql.spec.fitted_outcomes import counted_weights
from bin2sql.spec.measures import auc_and_ks
from bin2sql.spec.records import BinStatistics, Statistics
from bin2sql.spec.transform import Array

Z_95 = 1.959963984540054

_BY_CHANCE = {"gini": 0.0, "auc": 0.5, "r2": 0.0}  # each measure, for bins that tell nothing
_LEAST_LOSS = 0.02


def counted_tally(statistics: Statistics) -> Tally:
    """Rebuild a tally of each bin's classes from statistics of a binary or multiclass target."""
    if statistics.target.kind == "multiclass":
        weights = np.array([item.classes for item in statistics.bins], float).T
    else:
        weights = counted_weights(statistics)
    # A spec does not part a bin's rows by class, so with weights they are taken in proportion.
    rows = np.array([item.rows for item in statistics.bins])
    sizes = weights.sum(axis=0)
    return Tally(weights * rows / np.where(sizes > 0, sizes, 1), weights)


def counted_ranking(statistics: Statistics) -> dict[str, float]:
    """Measure how well the bins rank the rows that the spec counted. This gives no R²."""
    if statistics.target.kind not in ("binary", "multiclass"):
        return {}
    return ranking(statistics, counted_tally(statistics))


def ranking(statistics: Statistics, tally: Tally) -> dict[str, float]:
    """Measure how well a spec's rates or class shares predict a tally of the same bins.

    It is empty if those rows have only one outcome.
    """
    rates = np.array([item.rate for item in statistics.bins], float)
    if statistics.target.kind == "continuous":
        if tally.squares is None or not tally.squares.any():
            return {}
        return {"r2": float(score((rates - tally.origin)[None, None], tally)[0])}
    if np.count_nonzero(tally.weights.sum(axis=1)) < 2:
        return {}
    if statistics.target.kind == "multiclass":
        shares = predictions(counted_tally(statistics))
        return {"auc": float(score(shares[:, None], tally)[0])}
    return discrimination(tally, rates)


def discrimination(tally: Tally, risks: Array) -> dict[str, float]:
    """Return the AUC, Gini and KS of a binary tally, whose cells are ranked by these risks."""
    auc, ks = auc_and_ks(tally.weights[0], tally.weights[1], risks)
    margin = 2 * Z_95 * _auc_error(tally, risks, auc)
    return {"auc": auc, "gini": 2 * auc - 1, "gini_margin": margin, "ks": ks}


def _auc_error(tally: Tally, risks: Array, auc: float) -> float:
    """DeLong's standard error. The rows of one class in one cell count as equal in weight."""
    _, rank = np.unique(risks, return_inverse=True)
    shares = tally.weights / tally.weights.sum(axis=1, keepdims=True)
    others, events = (np.bincount(rank, class_shares) for class_shares in shares)
    # For each row, the share of the other class that it is ranked rightly against.
    beaten = [(1 - events.cumsum() + events / 2)[rank], (others.cumsum() - others / 2)[rank]]
    variance = 0.0
    for cell_shares, rows, placement in zip(shares, tally.rows, beaten, strict=True):
        squared_weights = np.divide(cell_shares**2, rows, out=np.zeros(len(rows)), where=rows > 0)
        variance += squared_weights @ (placement - auc) ** 2 * rows.sum() / max(rows.sum() - 1, 1)
    return float(variance**0.5)


def rate_interval(events: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval for an event rate."""
    z = Z_95
    centre = (events + z**2 / 2) / (rows + z**2)
    half = z * (events * (rows - events) / rows + z**2 / 4) ** 0.5 / (rows + z**2)
    return (centre - half if events else 0.0), (centre + half if events < rows else 1.0)


def sample_bins(feature: Feature, dataset: Dataset) -> list[BinStatistics]:
    """Return a feature's statistics on another sample, where an empty bin has no rate or WoE."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a sample of one class has no WoE
        bins = counted_bins(feature, dataset.tallies[feature.name], dataset.target)
    if not dataset.whole.weights.sum(axis=1).all():
        bins = tuple(replace(item, woe=None, iv=None) for item in bins)
    return [item if item.rows else replace(item, rate=None, woe=None) for item in bins]


def loss_of_strength(
    before: Mapping[str, float], after: Mapping[str, float], dataset: Dataset, part: float
) -> str | None:
    """Say how far a Gini, AUC or R² fell on another sample, if by over `part` and beyond chance."""
    key = next((key for key in _BY_CHANCE if key in before and key in after), None)
    if key is None:
        return None
    if key == "gini":
        noise = math.hypot(before["gini_margin"], after["gini_margin"])
    elif key == "r2":  # whose standard error is under 2√(R² ÷ rows), for a normal target
        noise = Z_95 * 2 * math.sqrt(max(before[key], 0) / dataset.rows)
    else:  # about that of the AUC of the smallest class, were it ranked at random
        classes = dataset.whole.rows.sum(axis=1)
        noise = Z_95 / math.sqrt(12 * classes[classes > 0].min())
    allowed = max(noise, _LEAST_LOSS, part * (before[key] - _BY_CHANCE[key]))
    if before[key] - after[key] <= allowed:
        return None
    return (
        f"Its {heading(key)} falls from {before[key]:z.3f} in development to {after[key]:z.3f} "
        f"in the {dataset.name} rows."
    )
