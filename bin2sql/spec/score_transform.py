"""Bin ids to a scorecard's totals. This is their definition, to which all SQL is held."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bin2sql.spec.score_columns import (
    BAND,
    HALF,
    MAX_LOG_ODDS,
    MILLION,
    PROBABILITY,
    REASON_COUNT,
    REASONS,
    Scoring,
    TotalKind,
)
from bin2sql.spec.scorecard import Scaling, Scorecard
from bin2sql.spec.transform import Array, Column, bin_ids, look_up, per_id


class Coded(NamedTuple):
    """A column of text: each row's place among `labels`, or -1 for NULL."""

    codes: Array
    labels: Sequence[str]


def decoded(values: Array | Coded) -> Array:
    """A column as one array, with any text as objects. The code -1 takes the None at the end."""
    if isinstance(values, Coded):
        return np.array([*values.labels, None], dtype=object).take(values.codes)
    return values


def total_columns(scoring: Scoring, ids: Mapping[str, Array]) -> dict[str, Array | Coded]:
    """Each total's values by its name, from each feature's bin ids."""
    scores = row_scores(scoring.card, ids)
    values: list[Array | Coded] = []
    for kind in scoring.kinds:
        if kind is REASONS:
            values += _reasons(scoring, ids)
        else:
            values.append(of_scores(scoring.card, kind, scores))
    return dict(zip((total.name for total in scoring.totals), values, strict=True))


def row_scores(card: Scorecard, ids: Mapping[str, Array]) -> Array:
    by_feature = {name: points.by_id for name, points in card.features.items()}
    return _sum_of_points(by_feature, ids, card.base)


def _sum_of_points(
    by_feature: Mapping[str, Mapping[int, int]], ids: Mapping[str, Array], start: int
) -> Array:
    points = (per_id(by_id, ids[name], np.int32) for name, by_id in by_feature.items())
    sums = next(points) + start
    for more in points:
        sums += more
    return sums


def of_scores(card: Scorecard, kind: TotalKind, scores: Array) -> Array | Coded:
    """A value that follows from the score alone."""
    if kind is PROBABILITY:
        every = probabilities(card.require_scaling(), np.arange(card.lowest, card.highest + 1))
        return look_up(every, scores - card.lowest)
    if kind is BAND and card.bands:
        ids = bin_ids(card.bands.rule, Column("score", "integer", scores), np.int16)
        return _coded(ids, (item.label for item in card.bands.bins if item.id >= 0))
    return scores


def probabilities(scaling: Scaling, scores: Array) -> Array:
    """The probability of the event at each score, to six decimals.

    >>> probabilities(Scaling(points=600, odds=50, pdo=20), np.array([600, 580])).tolist()
    [0.019608, 0.038462]
    """
    log_odds = np.clip((scores - scaling.offset) / scaling.factor, -MAX_LOG_ODDS, MAX_LOG_ODDS)
    rounded: Array = np.floor(1 / (1 + np.exp(log_odds)) * MILLION + HALF) / MILLION
    return rounded


def _reasons(scoring: Scoring, ids: Mapping[str, Array]) -> list[Coded]:
    """A column for each row's first reason, its second, and so on."""
    shortfalls = scoring.shortfalls
    no_rank = len(shortfalls)  # that of a reason which does not apply, after all the others
    dtype = np.min_scalar_type(no_rank)
    rows = len(next(iter(ids.values())))
    first_ranks = np.full((REASON_COUNT, rows), no_rank, dtype)
    for reason in scoring.reasons:
        lowest = min(reason.sums)
        rank_by_sum = np.full(max(reason.sums) - lowest + 1, no_rank, dtype)
        for rank, shortfall in enumerate(shortfalls):
            if shortfall.reason is reason:
                rank_by_sum[shortfall.least - lowest : shortfall.most - lowest + 1] = rank
        waiting = look_up(rank_by_sum, _sum_of_points(reason.points, ids, -lowest))
        for ranks in first_ranks:  # an insertion sort, of all rows at once
            later = np.maximum(ranks, waiting)
            np.minimum(ranks, waiting, out=ranks)
            waiting = later
    codes = [shortfall.reason.code for shortfall in shortfalls]
    return [_coded(ranks, codes) for ranks in first_ranks]


def _coded(places: Array, texts: Iterable[str]) -> Coded:
    """The text at each place, or NULL just past the last. Equal texts share a code."""
    labels: dict[str, int] = {}
    codes = [labels.setdefault(text, len(labels)) for text in texts]
    return Coded(look_up(np.array([*codes, -1], np.int16), places), list(labels))
