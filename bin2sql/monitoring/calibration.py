"""Whether rows have the event rate that a card predicts for them, in all and in each band."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.monitoring.results import RateTest
from bin2sql.spec import drift_limits as limits
from bin2sql.spec.drift_limits import MIN_ROWS, State, z_limit
from bin2sql.spec.fitted_outcomes import SAME_RATE, FittedOutcomes, calibrated_samples
from bin2sql.spec.measures import effective_rows
from bin2sql.spec.score_transform import probabilities
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.transform import Array


@dataclass(frozen=True)
class Calibration:
    """The probabilities against which the outcomes at some scores are tested."""

    scores: Array
    chances: Array
    fitted: FittedOutcomes
    # Whether these are the rows of a calibrated card's fit. Their rate is known not to be the one
    # that it assumes, so `chances` are as they were before the base was moved.
    is_uncalibrated: bool

    @classmethod
    def of(
        cls, card: Scorecard, scores: Array, outcomes: Tally, fitted: FittedOutcomes
    ) -> "Calibration":
        """`outcomes` has all the rows that are to be tested, with a cell for each score."""
        is_uncalibrated = any(
            rows == round(outcomes.rows.sum()) and abs(rate - _rate(outcomes)) < SAME_RATE
            for rows, rate in calibrated_samples(card)
        )
        shift = card.shift if is_uncalibrated else 0
        chances = probabilities(card.require_scaling(), scores - shift)
        return cls(scores, chances, fitted, is_uncalibrated)

    def overall(self, outcomes: Tally, tests: int = 1) -> RateTest:
        """Test the rows' rate, as one of so many tests in a run."""
        return _tested(outcomes, self.chances, self.fitted, tests)

    def by_band(self, outcomes: Tally, cuts: Sequence[int], samples: int = 1) -> list[RateTest]:
        """Test each band's rate, from the lowest scores up, as in so many samples in a run."""
        places, bands = np.searchsorted(cuts, self.scores, "right"), len(cuts) + 1
        weights = outcomes.weights.sum(axis=0)
        expected = np.array([weights * (1 - self.chances), weights * self.chances])
        results = []
        for in_band in (places == place for place in range(bands)):
            fitted = self.fitted
            if (classes := expected[:, in_band].sum(axis=1)).all():
                # Its odds are less sure than those of all the rows, by its share of each class.
                parts = np.array([1 - fitted.event_part, fitted.event_part])
                wider = float(parts @ (expected.sum(axis=1) / classes))
                share = classes.sum() / weights.sum()
                row_variance = fitted.row_variance * wider * share
                fitted = replace(
                    fitted, variance=fitted.variance * wider, row_variance=row_variance
                )
            band = outcomes.take(in_band)
            results.append(_tested(band, self.chances[in_band], fitted, bands * samples))
        return results


def _rate(outcomes: Tally) -> float:
    return float(outcomes.weights[1].sum() / outcomes.weights.sum())


def _tested(outcomes: Tally, chances: Array, fitted: FittedOutcomes, tests: int) -> RateTest:
    rows = round(outcomes.rows.sum())
    if not outcomes.weights.any():
        return RateTest(rows, None, None, "not measured")
    predicted = float(np.average(chances, weights=outcomes.weights.sum(axis=0)))
    state: State = "stable"
    if rows < MIN_ROWS:
        state = "not measured"
    elif _is_off(outcomes, predicted, limits.MOST_ODDS_RATIO, fitted, tests):
        state = "miscalibrated"
    elif _is_off(outcomes, predicted, limits.WATCH_ODDS_RATIO, fitted, tests):
        state = "watch"
    return RateTest(rows, _rate(outcomes), predicted, state)


def _is_off(
    outcomes: Tally, predicted: float, ratio: float, fitted: FittedOutcomes, tests: int
) -> bool:
    """Whether the odds miss a predicted rate's by over this ratio, and beyond chance."""
    rate = _rate(outcomes)
    factor = ratio if rate > predicted else 1 / ratio
    bound = factor * predicted / (1 - predicted + factor * predicted)
    rows = _rows_behind_rate(outcomes, rate)

    def error(expected: float) -> float:
        spread = expected * (1 - expected)
        if_uneven = spread**2 * fitted.row_variance / outcomes.rows.sum()
        variance = max(spread / rows, rate * (1 - rate) / rows, if_uneven)
        return math.sqrt(variance + spread**2 * fitted.variance)

    distance, limit = abs(rate - predicted), z_limit(limits.FALSE_MISCALIBRATIONS / 2, tests)
    is_past_bound = distance - abs(bound - predicted) > limits.Z_PAST_LIMIT * error(bound)
    return bool(is_past_bound and distance > limit * error(predicted))


def _rows_behind_rate(outcomes: Tally, rate: float) -> float:
    """How many rows of equal weight would give an event rate that is as sure as this one."""
    overall = float(effective_rows(outcomes.weights.sum(), outcomes.squared_weights.sum()))
    classes = outcomes.class_effective_rows
    if not 0 < rate < 1:
        return overall
    by_class = 1 / (rate * (1 - rate) * float((1 / classes).sum()))
    # A few rows of a class may all happen to be light, and so overstate how sure its total is.
    return by_class if classes.min() >= MIN_ROWS else min(by_class, overall)
