"""What a scorecard's fit asks of the rows. Each answer takes one pass, and is only totals."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.spec.feature import Feature
from bin2sql.spec.transform import Array


class ModelTerm(NamedTuple):
    """A number for each row, looked up by its bin."""

    feature: Feature
    by_id: Mapping[int, float]


@dataclass(frozen=True)
class Model:
    """The log odds of the event are the first coefficient, plus each later one times its term."""

    terms: Sequence[ModelTerm]
    coefficients: Array


@dataclass(frozen=True)
class Moments:
    """A model's negative log-likelihood, with its derivatives by each coefficient."""

    loss: float
    gradient: Array
    hessian: Array


class Cells(NamedTuple):
    """Totals for each cell of a grouping. Each array has a row for non-events, then events."""

    rows: Array
    weights: Array
    weight_squares: Array | None = None  # only `BinnedRows.sums` gives them
    amounts: Sequence[Array] = ()  # and the weighted sum of each column that the rows came with

    @property
    def tally(self) -> Tally:
        return Tally(
            self.rows.round().astype("int64"), self.weights, weight_squares=self.weight_squares
        )

    @classmethod
    def of(cls, lines: Array) -> "Cells":
        """The cells from a matrix with two lines for each total, in the order of the fields."""
        rows, weights, weight_squares, *amounts = np.split(lines, len(lines) // 2)
        return cls(rows, weights, weight_squares, amounts)


class PairTotals(NamedTuple):
    """Totals for two features, by the places of their bins."""

    cells: Cells
    residuals: Array  # Σ w (y - p)
    curvature: Array  # Σ w p (1 - p)


Pair: TypeAlias = tuple[Feature, Feature]


class BinnedRows(ABC):
    """The rows that have a target and any weight."""

    @abstractmethod
    def moments(self, model: Model, whole: bool = True) -> Moments:
        """Unless they are `whole`, the Hessian has only its first cell, which is far less work."""

    @abstractmethod
    def gradient_squares(self, model: Model) -> Array:
        """The sum of each row's gradient times its transpose: the middle of a sandwich estimator.

        A row with a count is that many rows.
        """

    @abstractmethod
    def grids(self, model: Model, pairs: Sequence[Pair]) -> list[PairTotals]:
        """What the model leaves unexplained in each pair of features."""

    @abstractmethod
    def sums(self, sets: Sequence[Sequence[ModelTerm]]) -> tuple[Array, Cells]:
        """The rows, grouped by the sum of each set of whole-number terms.

        The keys have a row for each set.
        """

    def breakdowns(
        self, sets: Sequence[Sequence[ModelTerm]], parts: Sequence[Sequence[ModelTerm]]
    ) -> list[tuple[Array, Cells]]:
        """For each of the `parts`, the `sums` of the `sets` and then that part."""
        return [self.sums([*sets, part]) for part in parts]
