"""The objective of the exact searches, which is the sum of what each bin gains."""

import numpy as np

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import deviations, rates
from bin2sql.spec.measures import woe_and_iv
from bin2sql.spec.transform import Array


def rates_or_zero(bins: Tally) -> Array:
    """Each bin's rate, or its mean above the origin. One with no rows gets 0."""
    weight = bins.weights.sum(axis=0)
    return np.asarray(totals_of(bins) / np.where(weight > 0, weight, 1))


def worth_of(bins: Tally, whole: Tally) -> Array:
    """Each bin's IV, or the share of the variance that it explains. `whole` has all the rows."""
    if bins.sums is not None:
        spread = (rates_or_zero(bins) - rates(whole)[0]) ** 2
        return np.asarray(bins.weights[0] * spread / (deviations(whole)[0] or 1.0))
    row_weight = whole.weights.sum() / whole.rows.sum()
    non_events, events = whole.weights[:, 0]
    return woe_and_iv(bins.weights[0], bins.weights[1], (non_events, events), row_weight)[1]
