"""Values whose rows are all of one class, as those of a column that is filled in afterwards are.

They are looked for among the counts, since a method's floors may hide them in a larger bin.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.spec.transform import Array

_FEWEST_ROWS = 20
# Of the other class's usual share, what pure rows may have, and what the rows beside them must.
_MOST_STRAYS, _LEAST_BESIDE = 0.01, 0.25
_SURPRISING = 20  # minus the log of the chance that rows like those beside them would be pure


class _Part(NamedTuple):
    """Pure rows, and the rows to compare them with, each as [strays, rows of the class]."""

    where: str
    rows: Array
    beside: Array
    luck: float = 0  # the log of the number of ways in which they could have been picked


def pure_rows(counts: Counts, categories: Array) -> str | None:
    """Words for some rows that are all but purely of one class, if no trend or chance explains it.

    `categories` marks the cells that have no place in an order. The others are numbers or dates.
    """
    if counts.target.kind != "binary":
        return None
    for outcome, strays_first in (("events", slice(None)), ("non-events", slice(None, None, -1))):
        cells, missing = counts.tally.rows[strays_first], counts.missing.rows[strays_first, 0]
        usual = (cells[0].sum() + missing[0]) / (cells.sum() + missing.sum())
        for part in _parts(cells, missing, categories, _MOST_STRAYS * usual):
            rows, others = int(part.rows.sum()), int(part.beside.sum())
            if min(rows, others) < _FEWEST_ROWS or part.beside[0] < _LEAST_BESIDE * usual * others:
                continue
            surprise = -rows * math.log(max(part.beside[1], 1) / others)
            if surprise - part.luck >= _SURPRISING:
                return f"its {rows:,} rows {part.where} are all or nearly all {outcome}"
    return None


def _parts(cells: Array, missing: Array, categories: Array, most_strays: float) -> Iterator[_Part]:
    """The pure rows among the missing ones, among the categories, and at each end of the order."""
    total, ordered = cells.sum(axis=1) + missing, cells
    if missing[0] <= most_strays * missing.sum():
        yield _Part("with no value", missing, total - missing)
    if categories.any():
        listed, ordered = cells[:, categories], cells[:, ~categories]
        purest_first = listed[:, np.argsort(listed[0] / np.maximum(listed.sum(axis=0), 1))]
        if chosen := _pure_cells(purest_first, most_strays):
            # Among many small categories, some are pure by chance.
            luck = chosen * math.log(math.e * listed.shape[1] / chosen)
            yield _Part("with certain values", *_split(purest_first, chosen, total), luck)
    for end, inward in (("the lowest values", ordered), ("the highest values", ordered[:, ::-1])):
        if length := _pure_cells(inward, most_strays):
            where = end if length < cells.shape[1] else "any value"
            yield _Part(f"with {where}", *_split(inward, length, total))


def _pure_cells(cells: Array, most_strays: float) -> int:
    """The length of the longest run of first cells that is pure, and that ends in a pure one."""
    # Each cell's strays, less those that it may have.
    excess = cells[0] * (1 - most_strays) - cells[1] * most_strays
    ends = np.flatnonzero((excess.cumsum() <= 0) & (excess <= 0))
    return int(ends[-1]) + 1 if len(ends) else 0


def _split(cells: Array, length: int, total: Array) -> tuple[Array, Array]:
    """The rows of the first cells, and about as many of the next ones, or else all other rows."""
    rows = cells[:, :length].sum(axis=1)
    following = cells[:, length : length + rows.sum()].cumsum(axis=1)  # no cell is empty
    enough = np.flatnonzero(following.sum(axis=0) >= rows.sum())
    return rows, following[:, enough[0]] if len(enough) else total - rows
