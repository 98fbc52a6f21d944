"""Counting one in-memory column against a target."""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bin2sql.counts.tally import Counts, Tally, narrowed, narrowest
from bin2sql.sources.base import EXACT_VALUES, Request
from bin2sql.sources.coding import (
    are_surely_many,
    coded_by_sorting,
    coded_without_sorting,
    countable,
    hashed,
)
from bin2sql.sources.outcomes import Outcomes
from bin2sql.sources.ranges import RoughCounts, ranges_of
from bin2sql.spec.transform import Array, Column
from bin2sql.spec.values import ORDERED

_MOST_TOTALS = 10_000_000  # values times classes


def count_column(column: Column, outcomes: Outcomes, request: Request | None = None) -> Counts:
    """Reduce a column to its distinct values and their totals.

    Many values are reduced to ranges if the request is rough, or if it is not exact and their
    totals would take too much memory.
    """
    return _Rows(column, outcomes).counts(request or Request(column.name, exact=True))


class _Present(NamedTuple):
    """The rows that count and are not missing, and the totals of those that are."""

    values: Array
    outcomes: Outcomes
    missing: Tally


class _Rows:
    """A column and its outcomes, with what is known so far of its values."""

    def __init__(self, column: Column, outcomes: Outcomes) -> None:
        self._kind, self._column = countable(column)
        self._outcomes = outcomes
        self._coding = coded_without_sorting(self._column)

    def counts(self, request: Request) -> Counts:
        if request.exact or self._kind not in ORDERED:
            return self._by_value()
        if (request.rough and self._are_surely_many) or self._are_too_many():
            return self._in_ranges(request)
        counts = self._by_value()
        # Many values end in ranges even if that was not plain at once, so that their order and
        # their storage have no say in the counts.
        return self._in_ranges(request) if request.rough and len(counts) > EXACT_VALUES else counts

    @cached_property
    def _present(self) -> _Present:
        column, outcomes = self._column, self._outcomes
        values, marks = outcomes.of_kept(column.per_row(column.values)), column.missing()
        absent = np.zeros(0, dtype=np.intp)
        if marks is not None:
            is_missing = outcomes.of_kept(column.per_row(marks))
            absent, rest = np.flatnonzero(is_missing), np.flatnonzero(~is_missing)
            values, outcomes = values.take(rest), outcomes.take(rest)
        missing = self._outcomes.take(absent).pooled(np.zeros(len(absent), dtype=np.intp), 1)
        return _Present(values, outcomes, missing)

    @cached_property
    def _present_coding(self) -> tuple[Array, Array]:
        """The distinct values of the rows that are present, and each row's place among them."""
        distinct, codes = hashed(self._present.values)
        return coded_by_sorting(Column(self._column.name, self._kind, distinct, codes=codes))

    @cached_property
    def _are_surely_many(self) -> bool:
        return self._coding is None and are_surely_many(self._present.values)

    def _repeat_often(self) -> bool:
        """Whether many rows share few values, which are then quicker to hash than to sort."""
        return len(self._present.values) > EXACT_VALUES and not self._are_surely_many

    def _are_too_many(self) -> bool:
        """Whether a cell for each value would make too many totals to hold."""
        if self._coding is None and self._outcomes.are_plain:
            return False  # these totals take about as much room as the column does
        most = max(EXACT_VALUES, _MOST_TOTALS / self._outcomes.target.width)
        if len(self._column) <= most:
            return False
        distinct, _ = self._coding or self._present_coding
        return len(distinct) > most and len(self._present.values) > most

    def _by_value(self) -> Counts:
        name, target = self._column.name, self._outcomes.target
        return narrowed(Counts(name, self._kind, target, *self._totals()))

    def _totals(self) -> tuple[Array, Tally, Tally]:
        """The distinct values, their totals, and those of the missing rows."""
        if self._coding:
            values, places = self._coding
            tally = self._outcomes.pooled(self._outcomes.of_kept(places), len(values) + 1)
            tally, missing = tally.take(slice(-1)), tally.take(slice(-1, None))
            occurring = np.flatnonzero(tally.rows.any(axis=0))
            values, tally = values[occurring], tally.take(occurring)
        elif self._outcomes.are_plain and not self._repeat_often():
            present, outcomes, missing = self._present
            values, tally = _class_counts(present, outcomes.classes)
        else:
            _, outcomes, missing = self._present
            values, places = self._present_coding
            tally = outcomes.pooled(places, len(values))
        if self._kind == "number":
            zero = values.searchsorted(0.0)
            values[zero : zero + 1] += 0.0  # -0.0 becomes 0.0
        return values, tally, missing

    def _in_ranges(self, request: Request) -> Counts:
        name, (values, outcomes, missing) = self._column.name, self._present
        kind, values = narrowest(self._kind, values)
        ranges = ranges_of(kind, values, outcomes, request)
        fields = (name, kind, outcomes.target, ranges.least, ranges.tally, missing, ranges.greatest)
        if not request.rough:
            return Counts(*fields)

        def inside(some: Array) -> tuple[Array, Tally]:
            rows = ranges.within(some)
            return _Rows(Column(name, kind, values[rows]), outcomes.take(rows))._totals()[:2]

        exactly = partial(self.counts, replace(request, rough=False))
        return RoughCounts(*fields, inside=inside, exactly=exactly)


def _class_counts(values: Array, classes: Array | None) -> tuple[Array, Tally]:
    """The distinct values, and their rows in class 0 and in any class 1.

    Each class is sorted alone, which is several times quicker than finding each row's place.
    """
    if classes is None:
        distinct, rows = np.unique(values, return_counts=True)
        return distinct, Tally(rows[np.newaxis])
    others = values.compress(classes == 0)
    both = np.concatenate([others, values.compress(classes)])
    both[: len(others)].sort()
    both[len(others) :].sort()
    order = both.argsort(kind="stable")  # which only has to merge the two runs
    ordered, is_event = both.take(order), order >= len(others)
    by_class = np.stack([~is_event, is_event])
    is_first = np.ones(len(ordered), dtype=bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    if is_first.all():
        return ordered, Tally(by_class.astype(np.int64))
    firsts = np.flatnonzero(is_first)
    return ordered.take(firsts), Tally(np.add.reduceat(by_class, firsts, axis=1, dtype=np.int64))
