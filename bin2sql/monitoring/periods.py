"""Splitting rows into periods, by a column's values or the calendar, and each period's counts."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import cached_property

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.base import Request, Source
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import Shares
from bin2sql.spec.records import Target
from bin2sql.spec.rules import MISSING
from bin2sql.spec.transform import Array, as_values
from bin2sql.spec.values import ORDERED, TEMPORAL, spell
from bin2sql.wording import flag

_MAX_PERIODS = 1000

# A numpy unit, how many of them make a period, how far the first period is from 1970, and its name.
_CALENDAR: dict[str, tuple[str, int, int, Callable[[date], str]]] = {
    "day": ("D", 1, 0, str),
    "week": ("D", 7, 4, lambda start: "{:04}-W{:02}".format(*start.isocalendar())),
    "month": ("M", 1, 0, lambda start: f"{start.year:04}-{start.month:02}"),
    "quarter": ("M", 3, 0, lambda start: f"{start.year:04}-Q{(start.month + 2) // 3}"),
    "year": ("Y", 1, 0, lambda start: f"{start.year:04}"),
}


@dataclass(frozen=True)
class BinCounts:
    """One period's rows in each of some bins, their weight, and the totals of any outcomes."""

    rows: Array
    weighed: Tally  # of the rows that have any weight, with or without a target
    outcomes: Tally | None = None  # of those that have a target too

    @cached_property
    def shares(self) -> Shares:
        weights, squares = self.weighed.weights, self.weighed.squared_weights
        return Shares(weights.sum(axis=0), squares.sum(axis=0), int(self.rows.sum()))

    def pooled(self, places: Array, size: int) -> "BinCounts":
        """Counts for `size` new bins, where `places` gives each bin's new position."""
        rows = np.bincount(places, self.rows, size).astype(np.int64)
        outcomes = None if self.outcomes is None else self.outcomes.pooled(places, size)
        return BinCounts(rows, self.weighed.pooled(places, size), outcomes)

    def __add__(self, other: "BinCounts") -> "BinCounts":
        outcomes = None
        if self.outcomes is not None and other.outcomes is not None:
            outcomes = self.outcomes.plus(other.outcomes)
        return BinCounts(self.rows + other.rows, self.weighed.plus(other.weighed), outcomes)

    def take(self, bins: slice) -> "BinCounts":
        outcomes = None if self.outcomes is None else self.outcomes.take(bins)
        return BinCounts(self.rows[bins], self.weighed.take(bins), outcomes)


@dataclass(frozen=True)
class PeriodCounts:
    """New rows' counts, with an item for each period. Unsplit rows have one period, named None."""

    periods: Sequence[str | None]
    features: Mapping[str, Sequence[BinCounts]]  # for each one's bins before merges
    scores: Sequence[BinCounts] = ()  # for each score from the card's lowest
    weighted: bool = False  # whether the rows had a weight column

    def overall(self) -> "PeriodCounts":
        """The same rows as one sample."""
        return replace(
            self,
            periods=[None],
            features={name: [sum(counts[1:], counts[0])] for name, counts in self.features.items()},
            scores=[sum(self.scores[1:], self.scores[0])] if self.scores else (),
        )


@dataclass(frozen=True)
class Periods:
    """A feature whose bins are periods, and their names by id, in order."""

    feature: Feature
    names: Mapping[int, str]


def find_periods(source: Source, column: str, every: str | None) -> Periods | None:
    """Find the periods that a column's rows fall in, or return None if there are no rows."""
    [counts] = source.count([Request(column)], Target())
    if not len(counts) and not counts.missing.rows.any():
        return None
    feature, names = _by_calendar(counts, every) if every else _by_value(counts)
    return Periods(feature, {**dict(enumerate(names)), MISSING: "missing"})


def _by_value(counts: Counts) -> tuple[Feature, list[str]]:
    if len(counts) > _MAX_PERIODS:
        raise Bin2SqlError(
            f"{counts.name!r} has over {_MAX_PERIODS:,} periods. For dates, add "
            f"{flag('--every', 'month')}."
        )
    values = as_values(counts.type, counts.values)
    if counts.type in ORDERED:
        cuts = [sys.float_info.max if value == math.inf else value for value in values[1:]]
        feature = Feature("period", counts.type, cuts, column=counts.name)
    else:
        groups = [[value] for value in values]
        feature = Feature("period", counts.type, groups=groups, column=counts.name)
    return feature, [spell(value).removesuffix(" 00:00:00") for value in values]


def _by_calendar(counts: Counts, every: str) -> tuple[Feature, list[str]]:
    column = counts.name
    if counts.type not in TEMPORAL or not len(counts):
        raise Bin2SqlError(
            f"{flag('--every')} needs dates, and column {column!r} has none. Leave it out."
        )
    unit, length, offset, name = _CALENDAR[every]
    calendar_ends = np.datetime64(datetime.min), np.datetime64(datetime.max)
    low, high = (
        (ends.clip(*calendar_ends).astype(f"datetime64[{unit}]").astype(np.int64) - offset)
        // length
        for ends in (counts.values, counts.highs)
    )
    spans = set(zip(low.tolist(), high.tolist(), strict=True))
    periods = sorted({period for first, last in spans for period in range(first, last + 1)})
    if len(periods) > _MAX_PERIODS:
        raise Bin2SqlError(
            f"{column!r} spans over {_MAX_PERIODS:,} periods. Use a longer {flag('--every')}."
        )
    starts = (np.array(periods) * length + offset).astype(f"datetime64[{unit}]")
    days = starts.astype("datetime64[D]").tolist()
    zone = UTC if counts.type == "timestamptz" else None
    cuts = [datetime.combine(day, time(), zone) for day in days[1:]]
    return Feature("period", counts.type, cuts, column=column), list(map(name, days))
