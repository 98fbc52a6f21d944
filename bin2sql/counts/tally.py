"""Value counts: all that fitting and statistics ever see of the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bin2sql.counts.personal_values import personal_form
from bin2sql.spec.measures import effective_rows
from bin2sql.spec.records import FEW_CATEGORIES, MIN_LISTED, Target
from bin2sql.spec.transform import Array, Column
from bin2sql.spec.values import ValueType


@dataclass(frozen=True)
class Tally:
    """Totals for a run of cells. Every array has the cells on its last axis."""

    rows: Array  # int64, classes × cells; one class unless the target is binary or multiclass
    weighted: Array | None = None  # float64, classes × cells; None without a weight column
    sums: Array | None = None  # a continuous target's Σ w·(y - origin)
    squares: Array | None = None  # and Σ w·(y - origin)²
    origin: float = 0.0  # the least y, which keeps squares accurate under a large offset
    weight_squares: Array | None = None  # Σ w², classes × cells, in any count with a weight column

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    @property
    def weights(self) -> Array:
        """Weight per class and cell, which is the rows where there is no weight column."""
        return self.rows if self.weighted is None else self.weighted

    @property
    def squared_weights(self) -> Array:
        """Σ w² per class and cell. Unless it was counted, a cell's rows are taken as equal."""
        if self.weight_squares is not None:
            return self.weight_squares
        return np.asarray(self.weights * (self.weights / np.where(self.rows > 0, self.rows, 1)))

    @property
    def class_effective_rows(self) -> Array:
        """For each class, how many rows of equal weight would tell as much as its rows do."""
        return effective_rows(self.weights.sum(axis=1), self.squared_weights.sum(axis=1))

    def map(self, change: Callable[[Array], Array]) -> "Tally":
        """Apply one change along the cells to every array."""
        weighted = None if self.weighted is None else change(self.weighted)
        sums = None if self.sums is None else change(self.sums)
        squares = None if self.squares is None else change(self.squares)
        weight_squares = None if self.weight_squares is None else change(self.weight_squares)
        return Tally(change(self.rows), weighted, sums, squares, self.origin, weight_squares)

    def take(self, cells: Array | slice) -> "Tally":
        """The cells picked by a slice, a mask or positions."""
        if isinstance(cells, slice):
            return self.map(lambda part: part[..., cells])
        # Indexing would lay the classes side by side in memory, which slows every later sum.
        places = np.flatnonzero(cells) if np.asarray(cells).dtype == bool else cells
        return self.map(lambda part: part.take(places, axis=-1))

    def runs(self, starts: Array) -> "Tally":
        """Totals of the runs of cells that begin at each of the strictly ascending `starts`."""
        return self.map(lambda part: np.add.reduceat(part, starts, axis=-1))

    def pooled(self, places: Array, size: int) -> "Tally":
        """Totals for `size` new cells, where `places` gives each cell's new position."""

        def pool(part: Array) -> Array:
            lines = [np.bincount(places, line, size) for line in np.atleast_2d(part)]
            return np.array(lines, dtype=part.dtype).reshape(*part.shape[:-1], size)

        return self.map(pool)

    def followed_by(self, other: "Tally") -> "Tally":
        """These cells, then another tally's."""
        return self._with(other, lambda first, second: np.concatenate([first, second], axis=-1))

    def plus(self, other: "Tally") -> "Tally":
        """These totals and another tally's, cell for cell."""
        return self._with(other, np.add)

    def minus(self, other: "Tally") -> "Tally":
        """These totals less another tally's, cell for cell."""
        return self._with(other, np.subtract)

    def _with(self, other: "Tally", combine: Callable[[Array, Array], Array]) -> "Tally":
        parts = {
            name: combine(part, getattr(other, name))
            for name, part in vars(self).items()
            if isinstance(part, np.ndarray)
        }
        return Tally(**parts, origin=self.origin)


@dataclass(frozen=True)
class Counts:
    """A column reduced to ascending cells. A cell is one distinct value, or a range of them.

    Values are held as in `Column.values`, never as Decimal. Infinities are values; NULL, NaN and
    NaT are counted in `missing`. Rows with no target or with a weight of 0 are in neither.
    """

    name: str
    type: ValueType
    target: Target
    values: Array  # each cell's least value
    tally: Tally
    missing: Tally  # one cell
    greatest: Array | None = None  # each cell's greatest value, if a source counted in ranges

    def __len__(self) -> int:
        return len(self.values)

    @property
    def highs(self) -> Array:
        return self.values if self.greatest is None else self.greatest

    @property
    def class_rows(self) -> Array:
        """The rows of each class, those with a missing value included."""
        return np.asarray(self.tally.rows.sum(axis=1) + self.missing.rows[:, 0])

    @property
    def has_two_outcomes(self) -> bool:
        """Whether there are rows, and of two classes at least if the target has classes."""
        return bool(np.count_nonzero(self.class_rows) >= min(self.target.width, 2))

    @property
    def column(self) -> Column:
        """The cells' least values, for the transform."""
        return Column(self.name, self.type, self.values)

    def listable(self, min_listed: int = MIN_LISTED) -> Array:
        """Which categories may be written down: all of a few, or else those with enough rows.

        A stray personal value, such as an e-mail address among cities, may not. A column that is
        mostly such values is fitted only if the user names it, and is then listed like any other.
        """
        rows = self.tally.rows.sum(axis=0)
        listable: Array = rows >= (min_listed if len(self) > FEW_CATEGORIES else 0)
        if self.type == "text" and min_listed > 1:
            places = np.flatnonzero(listable).tolist()
            personal = [place for place in places if personal_form(self.values[place])]
            if rows[personal].sum() < rows.sum() / 2:
                listable[personal] = False
        return listable

    def take(self, cells: Array | slice) -> "Counts":
        """The cells picked by a slice, a mask or ascending positions."""
        greatest = None if self.greatest is None else self.greatest[cells]
        tally = self.tally.take(cells)
        return replace(self, values=self.values[cells], tally=tally, greatest=greatest)

    def runs(self, starts: Array) -> "Counts":
        """The runs of cells that begin at `starts`. Each run stands as its first value."""
        tally = self.tally.runs(starts)
        return replace(self, values=self.values[starts], tally=tally, greatest=None)


def narrowed(counts: Counts) -> Counts:
    """Counts of the `narrowest` type. Those in ranges hide their inner values, and stay as is."""
    if counts.greatest is not None:
        return counts
    kind, values = narrowest(counts.type, counts.values)
    return counts if kind == counts.type else replace(counts, type=kind, values=values)


def narrowest(kind: ValueType, values: Array) -> tuple[ValueType, Array]:
    """Whole floats under 2**53 as integers, and midnights as dates.

    pandas holds integers with gaps as floats and dates as timestamps, so without this the type
    would depend on the source.
    """
    if not len(values):
        return kind, values
    head_then_all = (values[:64], values)  # the head settles most columns
    if kind == "number" and all(map(_are_small_integers, head_then_all)):
        return "integer", values.astype(np.int64)
    if kind == "timestamp" and all(map(_are_midnights, head_then_all)):
        return "date", values
    return kind, values


def _are_small_integers(values: Array) -> bool:
    return bool((values == np.floor(values)).all() and max(-values.min(), values.max()) < 2**53)


def _are_midnights(values: Array) -> bool:
    return bool((values == values.astype("datetime64[D]")).all())
