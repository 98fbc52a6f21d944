"""Holding the scans of one source against each other, as they must all see the same rows."""

import math
from collections.abc import Hashable, Sequence

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.base import Survey
from bin2sql.spec.records import Target
from bin2sql.sql import literals
from bin2sql.sql.count_queries import Field
from bin2sql.wording import flag

# Engines add doubles in any order, so a sum of the same values can differ by this share.
_ROUNDING = 1e-8
_LARGEST_SUMMED = 1e100  # so that no sum overflows


def checksum_term(field: Field) -> str:
    """SQL for a number whose sum tells two samples of the same size apart."""
    size, largest = f"ABS({field.position})", literals.double(_LARGEST_SUMMED, field.dialect)
    return f"CASE WHEN {size} < {largest} THEN {size} ELSE 0 END"


class ScanRecord:
    """What the scans have found so far. One that finds otherwise is an error."""

    def __init__(self) -> None:
        self.surveys: dict[str, Survey] = {}
        self.value_rows: dict[str, list[int]] = {}  # for each surveyed column that has few values
        self._rows: dict[tuple[str, ...], int] = {}  # by the scan's conditions
        self._sums: dict[tuple[str, ...], float] = {}
        self._classes: dict[Hashable, list[int]] = {}

    def confirm_totals(self, conditions: Sequence[str], rows: int, checksum: float | None) -> None:
        key = tuple(conditions)
        _require(self._rows.setdefault(key, rows) == rows)
        if rows and checksum is not None:
            first = self._sums.setdefault(() if self._is_all(rows) else key, checksum)
            _require(math.isclose(first, checksum, rel_tol=_ROUNDING))

    def confirm_classes(self, target: Target, class_rows: list[int]) -> None:
        """Hold the rows of each class against other counts, and against the target's survey."""
        _require(self._classes.setdefault(target, class_rows) == class_rows)
        survey, weights = (self.surveys.get(name or "") for name in (target.name, target.weight))
        all_counted = not target.weight or (weights and weights.least)  # no weight is 0
        if survey and all_counted:
            _require(sum(class_rows) == survey.rows - survey.nulls)
            surveyed = self.value_rows.get(target.name or "", [])
            if len(surveyed) == len(class_rows) and all(class_rows):
                _require(sorted(surveyed) == sorted(class_rows))

    def confirm_range(self, counts: Counts, low: float, high: float) -> None:
        """Hold a column of numbers against the finite range that an earlier scan found."""
        if not len(counts):
            return
        greatest = counts.values if counts.greatest is None else counts.greatest
        all_rows = self._is_all(int(counts.tally.rows.sum() + counts.missing.rows.sum()))
        for counted, expected in ((float(counts.values[0]), low), (float(greatest[-1]), high)):
            if math.isfinite(counted) and not math.isclose(counted, expected):
                _require(not all_rows and low <= counted <= high)

    def _is_all(self, rows: int) -> bool:
        return rows == self._rows.get(())


def _require(same: bool) -> None:
    if not same:
        raise Bin2SqlError(
            "the rows changed between scans, so the counts would not agree. If the view or query "
            "uses random() or the clock, replace that: sample by a key, as in "
            f"{flag('--where', 'id % 10 = 0')}. If the table is being written to, pin its rows, "
            f"as in {flag('--where', 'id <= 5000000')}, or use a copy."
        )
