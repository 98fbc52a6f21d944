"""Whether the order that a fit gave its bins still holds for new outcomes."""

import math

import numpy as np

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.spec import drift_limits as limits
from bin2sql.spec.drift_limits import MIN_ROWS, z_limit
from bin2sql.spec.fitted_outcomes import FittedOutcomes
from bin2sql.spec.measures import auc_and_ks
from bin2sql.spec.transform import Array


def gini(outcomes: Tally, risks: Array) -> float | None:
    """How well each bin's fitted risk ranks two classes. None unless both are there."""
    if len(outcomes.rows) != 2 or not outcomes.weights.sum(axis=1).all():
        return None
    non_events, events = outcomes.weights
    auc, _ = auc_and_ks(non_events, events, risks)
    return 2 * auc - 1


def is_reversed(
    outcomes: Tally, risks: Array, new_gini: float, fitted: FittedOutcomes, tests: int
) -> bool:
    """Whether events fall as the fitted risks rise, beyond chance in a run of so many tests.

    The fit's own chance counts too: few rows may give a weak feature the wrong order to begin with.
    """
    if new_gini >= -limits.LEAST_CHANGE or outcomes.rows.sum() < MIN_ROWS:
        return False
    limit = z_limit(limits.FALSE_REVERSALS, tests)
    has_changed = fitted.fair_gini - new_gini > limit * math.sqrt(fitted.fair_variance / 3)
    return has_changed and _trend(outcomes, risks)[1] < -limit


def are_means_reversed(outcomes: Tally, risks: Array, fitted_rows: float, tests: int) -> bool:
    """Whether a continuous target falls as the fitted means rise, beyond both samples' chance."""
    if outcomes.rows.sum() < MIN_ROWS:
        return False
    (correlation, z), limit = _trend(outcomes, risks), z_limit(limits.FALSE_REVERSALS, tests)
    return z < -limit and -correlation > max(limits.LEAST_CHANGE, limit / math.sqrt(fitted_rows))


def _trend(outcomes: Tally, risks: Array) -> tuple[float, float]:
    """The correlation of the outcome with the risk's rank, and its z.

    Each class's weights are first scaled to add up to its effective rows.
    """
    class_weights = outcomes.weights.sum(axis=1)
    scales = outcomes.class_effective_rows / np.where(class_weights > 0, class_weights, 1)
    rows = scales @ outcomes.weights
    row_weights = np.ones(len(rows))
    if outcomes.sums is None or outcomes.squares is None:
        sums = squares = scales[1] * outcomes.weights[1]
    else:
        sums, squares = scales[0] * outcomes.sums, scales[0] * outcomes.squares
        row_weights = scales[0] ** 2 * outcomes.squared_weights[0] / np.where(rows > 0, rows, 1)
    _, order = np.unique(risks, return_inverse=True)
    shares = np.bincount(order, rows) / rows.sum()
    ranks = (shares.cumsum() - shares / 2 - 0.5)[order]  # with a mean of 0 over the rows
    mean = sums.sum() / rows.sum()
    deviations = np.maximum(squares - 2 * mean * sums + rows * mean**2, 0)
    covariance, spread = float(ranks @ sums), float((ranks**2 @ rows) * deviations.sum())
    if spread <= 0 or np.count_nonzero(shares) < 2 or rows.sum() <= 1:
        return 0.0, 0.0
    # The second variance is the larger where a few rows in a small bin make the whole trend.
    variance = max(spread / (rows.sum() - 1), float(ranks**2 @ (deviations * row_weights)))
    return covariance / math.sqrt(spread), covariance / math.sqrt(variance)


def is_weakened(outcomes: Tally, new_gini: float, fitted: FittedOutcomes, tests: int) -> bool:
    """Whether the Gini has lost over a third of its fair value, beyond chance in so many tests.

    A Gini's variance is taken as that of a ranking with no power and no ties, which is a third of
    the sum of 1 / effective rows of each class. Few events would understate their own.
    """
    fair = fitted.fair_gini
    if fair <= limits.LEAST_CHANGE or outcomes.rows.sum() < MIN_ROWS:
        return False
    variance = float((1 / outcomes.class_effective_rows).sum())
    variance = max(variance, fitted.row_variance / outcomes.rows.sum())
    error = math.sqrt((variance + fitted.fair_variance) / 3)
    has_fallen = fair - new_gini > z_limit(limits.FALSE_WEAKENINGS, tests) * error
    return has_fallen and (1 - limits.MOST_LOSS) * fair - new_gini > limits.Z_PAST_LIMIT * error


def rates(outcomes: Tally) -> list[float | None]:
    """Each bin's event rate or mean, or None if it has no row."""
    pairs = zip(totals_of(outcomes).tolist(), outcomes.weights.sum(axis=0).tolist(), strict=True)
    return [total / weight + outcomes.origin if weight else None for total, weight in pairs]
