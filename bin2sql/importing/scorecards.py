"""Another library's model as a scorecard, and how far that can be from the original."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.sources.binned import binned_columns
from bin2sql.spec.feature import BinPoints, Feature, FeaturePoints
from bin2sql.spec.plan import Plan
from bin2sql.spec.scorecard import CardFit, Scaling, Scorecard
from bin2sql.spec.transform import Array

_DECIMALS = 9  # past these, a fraction is only the noise of the arithmetic
_NOISE = 1e-6  # in points


class ExactPoints(NamedTuple):
    """A feature's points before rounding, and the rows that they were fitted on, by bin id."""

    feature: Feature
    points: Mapping[int, float]
    rows: Mapping[int, float]


class Compared(NamedTuple):
    """Some rows, and the original's own scores for them."""

    data: Any
    scores: Array


@dataclass(frozen=True)
class Original:
    """A model whose score is `base` plus its features' points, on the scale of `scaling`."""

    source: str
    base: float
    features: Sequence[ExactPoints]
    scaling: Scaling
    scorer: Callable[[Any], Compared]  # runs the model itself
    wrong_signs: Sequence[str] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


def imported_card(original: Original, data: Any) -> Scorecard:
    """The card, with notes on how it differs. It has no digest, so it counts as the user's own."""
    whole = rounded(
        original.base, {exact.feature.name: exact.points for exact in original.features}
    )
    if whole.worst and original.scaling.pdo < 1:
        raise Bin2SqlError(
            f"{original.scaling.pdo:.2g} points double the odds, which is too few for whole "
            "points. Give a larger `pdo`, such as 20."
        )
    features = {
        exact.feature.name: _feature_points(exact, whole.points[exact.feature.name])
        for exact in original.features
    }
    card = Scorecard(whole.base, features, original.scaling, reverse=original.scaling.reverse)

    bound = f"at most {_figure(whole.worst)} points" if whole.worst else "nothing"
    difference = f"Imported from {original.source}. Scores differ from the original's by {bound}."
    if data is not None:
        gaps = _gaps(original, card, data, whole.worst)
        difference += (
            f" On {len(gaps):,} rows, the largest difference is {_figure(gaps.max())} and the "
            f"mean is {_figure(gaps.mean())}."
        )
    remarks = list(original.notes)
    if wrong := original.wrong_signs:
        remarks.append(
            f"The points of {listing(wrong, len(wrong))} run against the event rate, as they do "
            "in the original."
        )
    (notes.warning if whole.worst else notes.info)(difference)
    for remark in remarks:
        notes.warning(remark)
    return replace(card, fit=CardFit(left_out=original.left_out, notes=(difference, *remarks)))


def _feature_points(exact: ExactPoints, whole: Mapping[int, int]) -> FeaturePoints:
    lines = (
        BinPoints(b.id, whole[b.id], b.label, exact.rows.get(b.id)) for b in exact.feature.bins
    )
    return FeaturePoints(tuple(lines), digest=exact.feature.bins_digest)


def _gaps(original: Original, card: Scorecard, data: Any, worst: float) -> Array:
    """How far each row's score is from the one that the original gives it."""
    theirs = original.scorer(data)
    features = [
        exact.feature.with_points(card.features[exact.feature.name]) for exact in original.features
    ]
    [(_, ours)] = binned_columns(
        Plan.of(features, "score", card=replace(card, prefix="bin2sql_")), theirs.data
    )
    gaps: Array = np.abs(np.asarray(ours) - theirs.scores)
    unexplained = np.flatnonzero(~(gaps <= worst + _NOISE))
    if len(unexplained):
        raise Bin2SqlError(
            f"{len(unexplained):,} rows differ from the original by more than rounding explains, "
            f"the first at position {unexplained[0]}. Give the columns the types that they had "
            "when it was fitted."
        )
    return gaps


def _figure(points: float) -> str:
    """To two decimals, rounded up so that a bound stays one."""
    return f"{math.ceil(round(points * 100, 4)) / 100:g}"


class Rounded(NamedTuple):
    """Whole points. `worst` is their largest error in the score, over all combinations of bins."""

    base: int
    points: dict[str, dict[int, int]]
    worst: float


class _Way(NamedTuple):
    """One way to round a feature's points, with its least and its greatest error."""

    points: dict[int, int]
    low: float
    high: float


def rounded(base: float, points: Mapping[str, Mapping[int, float]]) -> Rounded:
    """Each bin's points go up or down to a whole number. Whole ones stay, and no two change places.

    The base takes up whatever a feature's errors have in common, so only their spread counts.
    Here, rounding to the nearest would be wrong by 0.45 for each feature:

    >>> rounded(0, {"a": {0: 1.45, 1: 2.55}, "b": {0: 0.45, 1: 4.55}})
    Rounded(base=1, points={'a': {0: 1, 1: 2}, 'b': {0: 0, 1: 4}}, worst=0.1)
    """
    ways = {name: _ways(by_bin) for name, by_bin in points.items()}
    chosen = {name: min(ways[name], key=lambda way: way.high - way.low) for name in ways}
    # The base is whole too, so a wider spread may centre the sum better.
    while True:
        low = sum(way.low for way in chosen.values()) - base
        high = sum(way.high for way in chosen.values()) - base
        worst, whole_base = _centred(low, high)
        swaps = (
            (_centred(low - now.low + way.low, high - now.high + way.high)[0], name, way)
            for name, now in chosen.items()
            for way in ways[name]
        )
        best, name, way = min(swaps, key=lambda swap: swap[0])
        if best >= worst:
            return Rounded(whole_base, {name: way.points for name, way in chosen.items()}, worst)
        chosen[name] = way


def _ways(points: Mapping[int, float]) -> list[_Way]:
    """Fractions up to some limit go down, and the others go up. Each limit is a way."""
    parts = {bin_id: divmod(round(value, _DECIMALS), 1) for bin_id, value in points.items()}
    ways = []
    for limit in sorted({0.0, *(fraction for _, fraction in parts.values())}, reverse=True):
        whole = {
            bin_id: int(floor) + 1 if fraction > limit else int(floor)
            for bin_id, (floor, fraction) in parts.items()
        }
        errors = [whole[bin_id] - value for bin_id, value in points.items()]
        ways.append(_Way(whole, min(errors), max(errors)))
    return ways


def _centred(low: float, high: float) -> tuple[float, int]:
    """The worst error once the best whole number is added to this range, and that number."""
    shift = math.floor(0.5 - (low + high) / 2)
    return round(max(high + shift, -low - shift), _DECIMALS), shift
