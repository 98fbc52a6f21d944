"""How the bins and the scores of a source's rows differ between two specs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from bin2sql.diffs.changes import BandMove, Move, ScoreMoves
from bin2sql.errors import NoRowsError, listing
from bin2sql.messages import notes
from bin2sql.scorecards.binned_rows import binned_rows, has_weightless_rows
from bin2sql.scorecards.points import score_terms
from bin2sql.sources.base import Source
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.transform import Array


def bin_moves(source: Source, pairs: Sequence[tuple[Feature, Feature]]) -> Iterator[Move]:
    """For each old and new form of a feature, the rows whose id differs."""
    weighed = everyone = list(source.joint_tallies(pairs, Target(weight=source.weight)))
    if has_weightless_rows(source, Target(weight=source.weight)):
        everyone = list(source.joint_tallies(pairs, Target()))
    for pair, (ids, tally), (weighed_ids, weights) in zip(pairs, everyone, weighed, strict=True):
        if not len(tally):
            raise NoRowsError
        before, after = ({item.id: item.label for item in feature.bins} for feature in pair)
        ends, weighed_ends = ([key.values for key in keys] for keys in (ids, weighed_ids))
        shares = _by_route(weighed_ends, weights.weights[0] / weights.weights.sum())
        for (was, now), rows in _by_route(ends, tally.rows[0]).items():
            if was != now:
                share = shares.get((was, now), 0.0)
                yield Move(pair[0].name, was, before[was], now, after[now], rows, share)


def score_moves(source: Source, old: Binning, new: Binning) -> ScoreMoves | None:
    """Measure how the rows' scores move between two cards, or return None if either is stale."""
    if stale := old.stale_points + new.stale_points:
        notes.warning(
            f"The points of {listing(dict.fromkeys(stale))} are stale, so no scores are compared."
        )
        return None
    weighed = everyone = _scores(source, old, new, Target(weight=source.weight))
    if has_weightless_rows(source, Target(weight=source.weight)):
        everyone = _scores(source, old, new, Target())
    rows, change = everyone.rows, everyone.after - everyone.before
    cards = old.require_scorecard(), new.require_scorecard()
    return ScoreMoves(
        rows=int(rows.sum()),
        higher=int(rows[change > 0].sum()),
        lower=int(rows[change < 0].sum()),
        old_mean=float(np.average(weighed.before, weights=weighed.weights)),
        new_mean=float(np.average(weighed.after, weights=weighed.weights)),
        least_change=int(change.min()),
        greatest_change=int(change.max()),
        bands=tuple(_band_moves(*cards, everyone, weighed)),
    )


class _Scores(NamedTuple):
    """Each pair of an old and a new score that some rows have, with their number and weight."""

    before: Array
    after: Array
    rows: Array
    weights: Array


def _scores(source: Source, old: Binning, new: Binning, target: Target) -> _Scores:
    terms = [score_terms(old), score_terms(new)]
    with binned_rows(source, [term.feature for term in chain(*terms)], target) as rows:
        (before, after), cells = rows.sums(terms)
    if not cells.rows.any():
        raise NoRowsError
    return _Scores(
        before + old.require_scorecard().base,
        after + new.require_scorecard().base,
        cells.tally.rows.sum(axis=0),
        cells.weights.sum(axis=0),
    )


def _band_moves(
    old_card: Scorecard, new_card: Scorecard, everyone: _Scores, weighed: _Scores
) -> Iterator[BandMove]:
    """Among as many bands as before, a row stays if its band has the same rank by risk."""
    old, new = old_card.bands, new_card.bands
    if old is None or new is None:
        return

    def places(scores: _Scores) -> list[Array]:
        sides = ((old, scores.before), (new, scores.after))
        return [np.searchsorted(np.array(bands.cuts), side, "right") for bands, side in sides]

    shares = _by_route(places(weighed), weighed.weights / weighed.weights.sum())
    for (was, now), rows in _by_route(places(everyone), everyone.rows).items():
        labels = old.bins[was].label, new.bins[now].label
        same_rank = was if old_card.reverse == new_card.reverse else old.size - 1 - was
        has_moved = now != same_rank if old.size == new.size else labels[0] != labels[1]
        if has_moved:
            yield BandMove(*labels, rows, shares.get((was, now), 0.0))


def _by_route(ends: Sequence[Array], amounts: Array) -> dict[tuple[int, int], Any]:
    """The total of some amounts for each distinct pair of an old and a new place, in order."""
    totals = Counter[tuple[int, int]]()
    for was, now, amount in zip(ends[0].tolist(), ends[1].tolist(), amounts.tolist(), strict=True):
        totals[was, now] += amount
    return dict(sorted(totals.items()))
