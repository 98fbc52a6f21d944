"""The methods of a cross, which give a bin to each combination of its axes' bins."""

from dataclasses import Field, dataclass
from typing import Any

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.methods.base import (
    ANY_TARGET,
    RATE_TARGETS,
    Found,
    Method,
    Sample,
    least_share,
)
from bin2sql.fitting.methods.parameters import parameter
from bin2sql.fitting.methods.policy import MIN_EVENTS
from bin2sql.fitting.search.cells import TOLERANCE, rates
from bin2sql.fitting.search.objective import rates_or_zero, worth_of
from bin2sql.fitting.search.rectangles import best_rectangles, rectangle_totals, spans_of
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array

_SHARED_WITH_COLUMNS = ("labels", "values", "label_style")
_DECIMALS = 12  # so that the order in which weights were added breaks no tie


@dataclass(frozen=True, repr=False)
class CrossMethod(Method):
    """Its sample's values are the combinations' numbers, and `blank` has the axes."""

    shapes = ()

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        """Special codes, merges and the like belong to the axes."""
        fields = super().declared().items()
        return {
            key: item for key, item in fields if not item.kw_only or key in _SHARED_WITH_COLUMNS
        }

    def require_suited(self, axes: int, target: Target) -> None:
        """Refuse a number of axes or a target that the method is not defined for."""


@dataclass(frozen=True, repr=False)
class GridCross(CrossMethod):
    """A bin for each combination of the axes' bins."""

    name = "grid"
    targets = ANY_TARGET

    def find(self, sample: Sample) -> Found:
        return Found()


@dataclass(frozen=True, repr=False)
class OptimalCross(CrossMethod):
    """The rectangles over two axes that have the greatest IV, or the least squared error."""

    name = "optimal"
    targets = RATE_TARGETS

    max_bins: int = parameter(8, "The most bins.", 1, 30)
    min_share: float = least_share(0.05)
    min_events: int = parameter(1, MIN_EVENTS)

    def require_suited(self, axes: int, target: Target) -> None:
        if axes != 2:
            raise Bin2SqlError("optimal joins two axes. For three, use grid.")
        if target.kind not in self.targets:
            raise Bin2SqlError("optimal needs a binary or continuous target. Give one or use grid.")

    def find(self, sample: Sample) -> Found:
        axes = sample.blank.cross
        sizes = [len(axis.rule.keys) for axis in axes]
        tally, places = sample.tally, np.unravel_index(sample.counts.values, sizes)
        # Each bin of an axis gets a position in the order along which rectangles run.
        down, across = (
            self._positions(axis, tally.pooled(on_axis, size))
            for axis, on_axis, size in zip(axes, places, sizes, strict=True)
        )
        shape = (int(down.max()) + 1, int(across.max()) + 1)
        cells = np.ravel_multi_index((down[places[0]], across[places[1]]), shape)
        table = self._search(tally.pooled(cells, shape[0] * shape[1]), shape, sample.whole)

        # Ids ascend by rate.
        by_rectangle = tally.pooled(table.ravel()[cells], table.max() + 1)
        ids = _ranks(rates_or_zero(by_rectangle))[table]
        return Found(stated={"combinations": ids[np.ix_(down, across)].ravel().tolist()})

    def _positions(self, axis: Feature, margins: Tally) -> Array:
        """Intervals and ordered groups keep their order, and other groups go by rate.

        A bin with no rows shares the position of the one whose rate is the most ordinary. Beside
        intervals, a reserved bin goes at an end, or if it is too small to stand alone there, with
        the interval of the nearest rate.
        """
        weight = margins.weights.sum(axis=0)
        overall = rates(margins.runs(np.array([0])))[0]
        rate = np.where(weight > 0, rates_or_zero(margins), overall)
        places, has_rows = np.arange(len(weight)), weight > 0
        if axis.cuts is not None or (axis.fit and "order" in axis.fit.parameters):
            is_regular = places < axis.size
            stands_alone = is_regular | (has_rows & (weight >= self.min_share * weight.sum()))
            nearer_first = np.abs(rate - rate[0]) < np.abs(rate - rate[axis.size - 1])
            order = np.where(~is_regular & nearer_first, -places, places)
        else:
            stands_alone, order = has_rows, _ranks(rate)

        hosts = np.flatnonzero(stands_alone & has_rows)
        if not len(hosts):
            hosts = np.flatnonzero(stands_alone)
        distances = np.abs(rate[:, None] - rate[hosts]).round(_DECIMALS)
        nearest_host = hosts[distances.argmin(axis=1)]
        order = np.where(stands_alone, order, order[nearest_host])
        _, without_gaps = np.unique(order, return_inverse=True)
        return without_gaps

    def _search(self, grid: Tally, shape: tuple[int, int], whole: Tally) -> Array:
        """The number of each cell's rectangle."""
        down, across = map(spans_of, shape)
        bins = grid.map(
            lambda part: rectangle_totals(part.reshape(*part.shape[:-1], *shape), down, across)
        )
        weight = bins.weights.sum(axis=0)
        allowed = weight >= self.min_share * whole.weights.sum() * (1 - TOLERANCE)
        allowed &= weight > 0
        if bins.sums is None:
            allowed &= (bins.rows >= self.min_events).all(axis=0)
        gains = np.where(allowed, worth_of(bins, whole), -np.inf)
        table = np.zeros(shape, dtype=np.intp)
        for number, rectangle in enumerate(best_rectangles(gains, down, across, self.max_bins)):
            table[rectangle] = number
        return table


def _ranks(values: Array) -> Array:
    """Each value's place from the lowest. Equal ones keep their order."""
    return values.round(_DECIMALS).argsort(kind="stable").argsort()
