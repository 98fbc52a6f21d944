"""Turning a curve into steps: the plainest trend that it follows, and the steps nearest to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.trend import MOVES, TrendSearch, all_runs, between_edges
from bin2sql.spec.transform import Array

# How far a curve may stray from a trend that is still taken: in χ², or as a share of its variation.
_MONOTONIC_ERROR, _MONOTONIC_SHARE = 2.0, 0.03
_TURN_ERROR, _TURN_SHARE = 8.0, 0.1
_PREFERENCE = 0.002  # the share of the curve's variation that a preferred cut may give up
_SURE_GAIN = 16.0  # in χ²


@dataclass(frozen=True)
class Steps:
    """Some cells in their order, with a curve's value and its precision at each."""

    cells: Tally
    values: Array
    information: Array
    totals: Array  # the events or sums by which a bin's rate is held to a trend
    to_curve: Callable[[Array], Array]  # from rates to the curve's scale
    is_second_best: Array | bool = False  # whether a cut before each cell costs a little more

    def pooled(self, taken: Array, places: Array) -> "Steps":
        """The cells that a mask has `taken`, joined into new ones at these places."""
        information = np.bincount(places, self.information[taken])
        values = np.bincount(places, (self.values * self.information)[taken]) / information
        cells = self.cells.take(taken).pooled(places, len(values))
        totals = np.bincount(places, self.totals[taken])
        return Steps(cells, values, information, totals, self.to_curve)

    @cached_property
    def runs(self) -> Tally:
        return all_runs(self.cells)

    def best(
        self, allowed: Array, trend: str, most: int, least_gain: float, least_rise: float = 0
    ) -> list[int]:
        """The inner edges of the steps with the least squared distance from the curve.

        There are at most `most` steps, each is an `allowed` run and costs `least_gain`, and their
        rates follow the trend, each by over `least_rise` of the curve's standard deviation. The
        search is exact.
        """
        costs = np.full(len(allowed), least_gain)
        costs[:-1] += self.is_second_best * (_PREFERENCE * self._variation)
        worth = np.where(allowed, self._explained - costs[:, None], -np.inf)
        # Rounding keeps the last digits of sums from deciding a tie, or from making a step.
        worth = (worth / max(self._variation, 1)).round(12)
        gap = least_rise * (self._variation / self.information.sum()) ** 0.5
        levels = self.to_curve(self._run_rates).round(9)
        return TrendSearch(worth, levels, round(gap, 6)).best(MOVES[trend], most)[1]

    @property
    def stands_out(self) -> Array:
        """Whether each run differs from the rest beyond doubt, and holds most of the variation."""
        return np.asarray(self._explained > max(_SURE_GAIN, self._variation / 2))

    def plainest_trend(self, asked: str) -> str:
        """The monotonic trend that suits the curve, or under `auto` a freer one if it must be."""
        size = len(self.values)
        error, trend = min(
            (self._error(1, 0, size), "ascending"), (self._error(-1, 0, size), "descending")
        )
        if asked != "auto" or error <= max(_MONOTONIC_ERROR, _MONOTONIC_SHARE * self._variation):
            return trend
        top, bottom = int(self.values.argmax()), int(self.values.argmin())
        error, trend = min(
            (self._error(1, 0, top) + self._error(-1, top, size), "peak"),
            (self._error(-1, 0, bottom) + self._error(1, bottom, size), "valley"),
        )
        return trend if error <= max(_TURN_ERROR, _TURN_SHARE * self._variation) else "none"

    def trend_of(self, inner: list[int]) -> str:
        """The name of the trend that the bins with these inner edges follow."""
        rates = self._run_rates[[0, *inner], [*inner, -1]].tolist()
        moves = [move for move, _ in groupby(1 if b > a else -1 for a, b in pairwise(rates))]
        return next((name for name in MOVES if MOVES[name] == moves), "none")

    def _error(self, direction: int, low: int, high: int) -> float:
        """The χ² between part of the curve and the nearest one that moves only in one direction.

        At each cell, that isotonic regression is the greatest over the starts of the least over the
        ends of the means of the runs that hold the cell.
        """
        means = direction * self._run_means[low:high, low + 1 : high + 1]
        least_from_start = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        nearest = np.maximum.accumulate(least_from_start, axis=0).diagonal()
        return float((means.diagonal() - nearest) ** 2 @ self.information[low:high])

    @cached_property
    def _centred(self) -> Array:
        return np.asarray(self.values - self.values @ self.information / self.information.sum())

    @cached_property
    def _variation(self) -> float:
        return float(self._centred**2 @ self.information)

    @cached_property
    def _run_information(self) -> Array:
        return between_edges(self.information)

    @cached_property
    def _run_means(self) -> Array:
        sums = between_edges(self._centred * self.information)
        return np.asarray(sums / np.maximum(self._run_information, np.finfo(float).tiny))

    @cached_property
    def _explained(self) -> Array:
        return np.asarray(self._run_means**2 * self._run_information)

    @cached_property
    def _run_rates(self) -> Array:
        weight = self.runs.weights.sum(axis=0)
        return np.asarray(between_edges(self.totals) / np.where(weight > 0, weight, 1))
