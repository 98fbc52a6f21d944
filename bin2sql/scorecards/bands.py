"""A new card's bands: of equal size, at given scores, or grades at given probabilities."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.options import as_items, is_whole
from bin2sql.scorecards.points import ScoredCard, equal_bands, whole
from bin2sql.scorecards.scale import checked_probability, is_cleared
from bin2sql.spec.feature import Feature
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.score_transform import probabilities
from bin2sql.spec.scorecard import MAX_SCORE, MOST_BANDS, Scaling, Scorecard, score_bands
from bin2sql.wording import flag

_USUAL_COUNT = 10


@dataclass(frozen=True)
class Bands:
    """How to cut the score: by `grades` or by `cuts` if there are any, or else into `count`."""

    count: int = _USUAL_COUNT
    cuts: tuple[int, ...] | None = None
    cut_for: Scaling | None = None  # the scale of `cuts`, if that is not the new card's
    grades: tuple[float, ...] = ()
    labels: tuple[str, ...] | None = None  # from the lowest probability up; None keeps the last
    last: Scorecard | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], last: Scorecard | None) -> Self:
        """An option that is not among `options` is as it was for the `last` card."""
        grades = options.get("grades", "")
        if "bands" in options and not is_cleared(grades):
            raise Bin2SqlError(
                f"{flag('--bands')} and {flag('--grades')} both cut the score. Give one."
            )
        if "bands" in options:
            bands = cls._of_scores(options["bands"])
        elif not is_cleared(grades):
            bands = cls(grades=_checked_grades(grades))
        elif last is None or ("grades" in options and last.is_graded):
            bands = cls()
        else:
            bands = cls._as_for(last)
        labels = _checked_labels(options["labels"], bands.grades) if "labels" in options else None
        return replace(bands, labels=labels, last=last)

    @classmethod
    def _of_scores(cls, bands: Any) -> Self:
        """Bands from a count, or from their cuts."""
        if isinstance(bands, Iterable):
            cuts: Any = score_bands(bands).cuts
            return cls(cuts=cuts)
        if not (is_whole(bands) and 1 <= bands <= MOST_BANDS):
            raise Bin2SqlError(
                f"{flag('--bands')} takes a whole number from 1 to {MOST_BANDS}, or the cuts "
                f"between them, and not {bands!r}."
            )
        return cls(count=int(bands))

    @classmethod
    def _as_for(cls, last: Scorecard) -> Self:
        recorded = last.fit.settings if last.fit else {}
        if last.bands and not (last.fit and last.fit.cuts == last.bands.cuts):
            bands = cls._of_scores(last.bands.cuts)  # which were set by hand
        elif "grades" in recorded:
            return cls(grades=_checked_grades(recorded["grades"]))
        else:
            bands = cls._of_scores(recorded.get("bands", _USUAL_COUNT))
        if bands.cuts and last.scaling is None:
            raise Bin2SqlError(
                "the scorecard has no `scaling`, so its bands cannot be moved to the new card's. "
                f"Give {flag('--bands')}."
            )
        return replace(bands, cut_for=last.scaling)

    def record(self, cuts: Sequence[int]) -> dict[str, object]:
        """The settings that give these bands again, which came out with these cuts."""
        if self.grades:
            return {"grades": list(self.grades)}
        if self.cuts is not None:
            return {"bands": list(cuts)}
        return {} if self.count == _USUAL_COUNT else {"bands": self.count}

    def on(self, scored: ScoredCard) -> Feature:
        """The bands of a new card, with their labels."""
        scaling = scored.card.require_scaling()
        if self.grades:
            cuts = sorted(_cut_at(grade, scaling) for grade in self.grades)
        elif self.cuts is not None:
            cuts = rescaled_cuts(self.cuts, self.cut_for or scaling, scaling)
        else:
            cuts = equal_bands(scored.scores, scored.cells, self.count)
        if len(set(cuts)) < len(cuts):
            raise Bin2SqlError(
                f"at a {flag('--pdo')} of {scaling.pdo:g}, two of the bands' cuts would fall on "
                f"one score. Give a larger {flag('--pdo')} or {flag('--range')}, or new "
                f"{flag('--grades' if self.grades else '--bands')}."
            )
        labels = self._last_labels(cuts, scaling) if self.labels is None else self.labels
        labels = labels or _grade_labels(self.grades)
        return score_bands(cuts, _turned(labels, scaling.reverse) or None)

    def _last_labels(self, cuts: list[int], scaling: Scaling) -> tuple[str, ...]:
        """The labels that someone gave the last card's bands, if they fit the new ones."""
        last = self.last
        if not (last and last.bands and last.bands.labels):
            return ()
        labels = _turned([item.label for item in last.bands.bins if item.id >= 0], last.reverse)
        last_grades = (
            _checked_grades(last.fit.settings["grades"]) if last.fit and last.is_graded else ()
        )
        if labels == _grade_labels(last_grades):
            return ()
        if len(labels) != len(cuts) + 1:
            dropped = listing(last.bands.labels, len(labels))
            notes.warning(f"Dropped the bands' labels ({dropped}), which no longer fit.")
            return ()
        same_grades = self.grades and self.grades == last_grades
        if not same_grades and cuts != rescaled_cuts(
            band_cuts(last), last.scaling or scaling, scaling
        ):
            notes.warning("The bands moved, and their labels stayed. Check that they fit.")
        return labels


def rescaled_cuts(cuts: Sequence[int], old: Scaling, new: Scaling) -> list[int]:
    """The nearest whole scores on the new scale that stand for the same probabilities.

    A band holds its lower cut. So where the scale turns round, each cut goes one above that score,
    which then stays with the band that it was in.

    >>> rescaled_cuts([560, 600], Scaling(600, 50, 20), Scaling(700, 50, 40))
    [620, 700]
    >>> rescaled_cuts([560, 600], Scaling(600, 50, 20), Scaling(600, 50, 20, reverse=True))
    [601, 641]
    """
    moved = [whole(new.offset + (cut - old.offset) / old.factor * new.factor) for cut in cuts]
    return moved if old.reverse == new.reverse else sorted(cut + 1 for cut in moved)


def _cut_at(probability: float, scaling: Scaling) -> int:
    """The cut between the scores whose probability is at least this, and all the others."""

    def is_past_cut(score: int) -> bool:
        is_riskier = probabilities(scaling, np.array(score)) >= probability
        return bool(is_riskier == scaling.reverse)

    scores = range(-2 * MAX_SCORE, 2 * MAX_SCORE)
    return scores.start + bisect_left(scores, True, key=is_past_cut)


def _turned(labels: Sequence[str], reverse: bool) -> tuple[str, ...]:
    """Labels in the order of the scores as they are in that of the probabilities, or back again."""
    return tuple(labels if reverse else labels[::-1])


def _grade_labels(grades: Sequence[float]) -> tuple[str, ...]:
    """The labels of grades that were given none.

    >>> _grade_labels([0.005, 0.02])
    ('under 0.5%', '0.5% to under 2%', '2% or more')
    """
    ends = [f"{100 * grade:g}%" for grade in grades]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    return (f"under {ends[0]}", *between, f"{ends[-1]} or more") if ends else ()


def _checked_grades(value: Any) -> tuple[float, ...]:
    grades = tuple(checked_probability(flag("--grades"), item) for item in as_items(value))
    if not 0 < len(grades) < MOST_BANDS or any(low >= high for low, high in pairwise(grades)):
        raise Bin2SqlError(
            f"{flag('--grades')} takes up to {MOST_BANDS - 1} probabilities, each larger than the "
            "one before."
        )
    return grades


def _checked_labels(value: Any, grades: Sequence[float]) -> tuple[str, ...]:
    if is_cleared(value):
        return ()
    if not grades:
        raise Bin2SqlError(
            f"{flag('--labels')} names grades, so it needs {flag('--grades')}. Label other bands "
            "in the spec's file."
        )
    labels = tuple(map(str, as_items(value)))
    if len(labels) != len(grades) + 1 or len(set(labels)) < len(labels) or not all(labels):
        raise Bin2SqlError(
            f"these {flag('--grades')} make {len(grades) + 1} bands, so {flag('--labels')} takes "
            "that many different labels. The first is for the lowest probability."
        )
    return labels
