"""The target and weight of rows in memory, and their totals by cell."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeVar

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array

Result = TypeVar("Result")

_PART_ROWS = 1 << 17
_ROWS_FOR_A_TOTAL = 25
_LIGHT_PARTS = 32  # fewer are done before threads would have paid for their start
_MOST_THREADS = 8  # numpy lets go of Python's lock only within each call, so more gain nothing


def in_parts(
    work: Callable[[slice], Result], rows: int, totals: int = 0, light: bool = False
) -> Iterator[Result]:
    """What `work` makes of each part of the rows, in order.

    A part has many rows for each of the `totals` that it makes. Its length does not depend on
    the machine, so neither does the rounding of a sum. `light` work takes a step or two a row.
    """
    length = max(_PART_ROWS, _ROWS_FOR_A_TOTAL * totals)
    parts = [slice(start, min(start + length, rows)) for start in range(0, max(rows, 1), length)]
    if len(parts) < (_LIGHT_PARTS if light else 2):
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        yield from pool.map(work, parts)


@dataclass(frozen=True)
class Outcomes:
    """The target and weight of each row that counts."""

    target: Target
    kept: Array | None = None  # which rows count, if not all; the arrays below hold only those
    classes: Array | None = None  # uint8
    amounts: Array | None = None  # a continuous target, less `origin`
    weights: Array | None = None
    origin: float = 0.0
    repeats: Array | None = None  # how many rows each stands for, which `weights` already allow for

    @property
    def are_plain(self) -> bool:
        """Whether a row has nothing to it but one of at most two classes."""
        numbers = (self.weights, self.amounts, self.repeats)
        return all(array is None for array in numbers) and self.target.width <= 2

    def of_kept(self, per_row: Array) -> Array:
        """Something known of every row, for only those that count."""
        return per_row if self.kept is None else per_row.compress(self.kept)

    def take(self, rows: Array | slice) -> "Outcomes":
        """Those at some positions among the rows that count."""
        arrays = {name: vars(self)[name] for name in ("classes", "amounts", "weights", "repeats")}
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, kept=None, **taken)

    def pooled(self, places: Array, size: int) -> Tally:
        """Totals for `size` cells, given each row's cell."""

        def of_part(part: slice) -> Tally:
            return self.take(part)._pooled(places[part], size)

        totals = self.target.width * size
        return reduce(Tally.plus, in_parts(of_part, len(places), totals, light=True))

    def _pooled(self, places: Array, size: int) -> Tally:
        width = self.target.width
        slots = places if self.classes is None else places + self.classes * np.intp(size)

        def total(amounts: Array | None) -> Array:
            return np.bincount(slots, amounts, width * size).reshape(width, size)

        tally = Tally(total(self.repeats).astype(np.int64, copy=False))
        if self.weights is not None:
            row_weights = self.weights if self.repeats is None else self.weights / self.repeats
            weight_squares = total(self.weights * row_weights)
            tally = replace(tally, weighted=total(self.weights), weight_squares=weight_squares)
        if self.amounts is None:
            return tally
        scale = self.repeats if self.weights is None else self.weights
        sums = self.amounts if scale is None else self.amounts * scale
        squares = total(sums * self.amounts)[0]
        return replace(tally, sums=total(sums)[0], squares=squares, origin=self.origin)
