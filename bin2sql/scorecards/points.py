"""From a model of log odds to whole points whose probabilities still match the rows' rate."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.scorecards.candidates import weights_by_class
from bin2sql.scorecards.scale import Scale
from bin2sql.scorecards.totals import BinnedRows, Cells, Model, ModelTerm
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import BinPoints, FeaturePoints
from bin2sql.spec.measures import auc_and_ks
from bin2sql.spec.score_transform import probabilities
from bin2sql.spec.scorecard import MAX_SCORE, BandCounts, CardFit, Performance, Scaling, Scorecard
from bin2sql.spec.transform import Array
from bin2sql.spec.values import significant
from bin2sql.wording import flag

_DECIMALS = 6  # of what is recorded, since sources add up in different orders
_COEFFICIENT_DECIMALS = 8
_THINNEST_BAND = 0.01  # of the weight
# In log odds: a mean probability that misses the rate by more is corrected, or else refused.
_CLOSE, _TOLERABLE = math.log(1.05), math.log(1.1)
_MOST_NOISE = 0.5  # the standard deviation, in log odds, that rounding may add to a row's score
# What is added to all points before they are rounded. Each is under a half, so 0 stays 0.
_NUDGES = sorted((step / 20 for step in range(-9, 10)), key=abs)
_FINE_STEPS = 100  # to a point, for a scale that moves under the scores of a range
_PDO_DECIMALS = 4  # the most that a range takes
_FARTHEST = 100  # log odds past which a probability is 0 or 1 for any purpose


def whole(points: float) -> int:
    """The nearest whole number. Noise in the last digits does not decide a half."""
    return math.floor(round(points, _DECIMALS) + 0.5)


def feature_points(
    term: ModelTerm, coefficient: float, scaling: Scaling, nudge: float = 0
) -> FeaturePoints:
    """The points of a term of the model. `nudge` is added to each before it is rounded."""
    feature, counted = term.feature, term.feature.counted
    counted_bins = counted.bins if counted else ()
    sizes = {
        line.id: line.rows if line.weight is None else _tidy(line.weight) for line in counted_bins
    }
    per_unit = -scaling.factor * float(coefficient)  # numpy's own floats round slowly
    lines = tuple(
        BinPoints(
            item.id, whole(per_unit * term.by_id[item.id] + nudge), item.label, sizes.get(item.id)
        )
        for item in feature.bins
    )
    recorded = round(float(coefficient), _COEFFICIENT_DECIMALS)
    return FeaturePoints(lines, coefficient=recorded, digest=feature.bins_digest)


def base_points(model: Model, scaling: Scaling) -> int:
    """The points that every row gets, from the model's intercept."""
    return whole(scaling.offset - scaling.factor * model.coefficients[0])


def score_terms(spec: Binning) -> list[ModelTerm]:
    """What adds up to a row's score, but for the base. The card must not be stale."""
    return [ModelTerm(f, f.points.by_id) for f in spec.features.values() if f.points]


def scores_of(rows: BinnedRows, spec: Binning) -> tuple[Array, Cells]:
    """Each score that some row has, in ascending order, and its rows."""
    [sums], cells = rows.sums([score_terms(spec)])
    return sums + spec.require_scorecard().base, cells


def equal_bands(scores: Array, cells: Cells, count: int) -> list[int]:
    """The cuts that come nearest to giving bands of equal weight. Ties give fewer bands."""
    weights = cells.weights.sum(axis=0)
    below = (weights.cumsum() / weights.sum())[:-1].round(9)
    if not len(below):
        return []
    places = sorted({int(np.abs(below - part / count).argmin()) for part in range(1, count)})
    while True:
        shares = np.diff([0, *below[places], 1]).round(9)
        thinnest = int(shares.argmin())
        if shares[thinnest] >= _THINNEST_BAND:
            return [int(scores[place + 1]) for place in places]
        # A sliver between two large ties joins the smaller of its neighbours.
        lower, _, higher = np.pad(shares, 1, constant_values=np.inf)[thinnest : thinnest + 3]
        del places[thinnest - 1 if lower <= higher else thinnest]


def performance(card: Scorecard, scores: Array, cells: Cells, cuts: Sequence[int]) -> Performance:
    """A card's AUC and KS on some rows, and its counts in the bands that `cuts` make."""
    others, events = cells.weights
    auc, ks = auc_and_ks(others, events, card.risks(scores))
    predicted, uncalibrated = (
        (others + events) * probabilities(card.require_scaling(), scores - shift)
        for shift in (0, card.shift)
    )
    places = np.searchsorted(cuts, scores, "right")
    amounts = cells.rows.sum(axis=0), others + events, events, predicted, uncalibrated
    totals = zip(*(np.bincount(places, amount, len(cuts) + 1) for amount in amounts), strict=True)
    is_weighted = bool(card.target and card.target.weight)
    bands = []
    for place, (rows, weight, *sums) in enumerate(totals):
        rate, expected, before = (_tidy(total / weight) if weight else None for total in sums)
        recorded_weight = _tidy(weight) if is_weighted else None
        before = before if card.base_rate else None
        bands.append(BandCounts(place, round(rows), rate, expected, recorded_weight, before))
    return Performance(round(cells.rows.sum()), _tidy(auc), _tidy(ks), tuple(bands))


def estimated(fitted: Performance, scored: "ScoredCard", optimism: float) -> Performance:
    """The performance if the classes' mean log odds lay closer by `optimism`.

    For normal scores, the AUC's and the KS's normal quantiles are proportional to that gap.
    """
    others, events = (np.average(scored.scores, weights=side) for side in scored.cells.weights)
    gap = (others - events) / scored.card.require_scaling().factor
    share, normal = 1 - optimism / max(gap, optimism), NormalDist()

    def shrunk(chance: float) -> float:
        return normal.cdf(normal.inv_cdf(chance) * share) if 0 < chance < 1 else chance

    auc, ks = shrunk(fitted.auc), 2 * shrunk((1 + fitted.ks) / 2) - 1
    return Performance(fitted.rows, _tidy(auc), _tidy(ks))


def _tidy(figure: float) -> float:
    """A figure rounded for the record. One under 0.1 keeps its significant digits."""
    return round(float(figure), _DECIMALS) if figure >= 0.1 else significant(figure, _DECIMALS)


class ScoredCard(NamedTuple):
    """A card, each score that it gives some row, in ascending order, and the rows of each."""

    card: Scorecard
    scores: Array
    cells: Cells

    @property
    def rate(self) -> float:
        """The rows' event rate."""
        return float(self.cells.weights[1].sum() / self.cells.weights.sum())

    def with_base(self, base: int) -> "ScoredCard":
        scores = self.scores + (base - self.card.base)
        return ScoredCard(replace(self.card, base=base), scores, self.cells)

    def with_scale_moved(self, points: float) -> "ScoredCard":
        """The same scores, with the probabilities that they would have if raised by `points`."""
        scaling = self.card.require_scaling()
        scaling = replace(scaling, points=round(scaling.points - points, _DECIMALS))
        return self._replace(card=replace(self.card, scaling=scaling))

    def miss(self, raised_by: float = 0, rate: float | None = None) -> float:
        """The log odds of the rows' mean probability, less those of a rate or else their own."""
        scaling, weights = self.card.require_scaling(), self.cells.weights
        log_odds = (scaling.offset - self.scores - raised_by) / scaling.factor
        odds = np.exp(log_odds.clip(-_FARTHEST, _FARTHEST))
        expected_others = weights.sum(axis=0) / (1 + odds)
        others, events = weights.sum(axis=1) if rate is None else (1 - rate, rate)
        ratio = (expected_others @ odds / expected_others.sum()) / (events / others)
        return round(math.log(ratio), 9)  # as sources add up in different orders

    def best_move(self, rate: float | None = None, per_point: int = 1) -> float:
        """The points, in steps of `1 / per_point`, that leave the least `miss` when added."""
        card, scaling = self.card, self.card.require_scaling()
        farthest = max(abs(score - scaling.offset) for score in (card.lowest, card.highest))
        reach = per_point * math.ceil(farthest + _FARTHEST * abs(scaling.factor))
        steps = range(-reach, reach)
        enough = steps.start + bisect_left(
            steps, 0.0, key=lambda step: card.risks(self.miss(step / per_point, rate))
        )
        moves = (enough - 1) / per_point, enough / per_point
        return min(moves, key=lambda move: abs(self.miss(move, rate)))


def scaled_card(rows: BinnedRows, model: Model, scale: Scale) -> ScoredCard | None:
    """The model in whole points, or None if no feature's points would differ by one.

    A card that is calibrated to a base rate has a `fit`, with only the record of that.
    """
    scored: ScoredCard | None
    if scale.range:
        scored = _ranged_card(rows, model, scale.scaling, *scale.range)
    else:
        scored = _rounded_card(rows, model, scale.scaling)
    if scored is None or scale.base_rate is None:
        return scored
    if scale.range:  # whose scores cannot move
        shift = scored.best_move(scale.base_rate, _FINE_STEPS)
        scored = scored.with_scale_moved(shift)
    else:
        shift = round(scored.best_move(scale.base_rate))
        scored = scored.with_base(scored.card.base + shift)
    if abs(scored.miss(rate=scale.base_rate)) > _TOLERABLE:
        raise _too_coarse(scale.scaling)
    return scored._replace(card=replace(scored.card, fit=CardFit(scale.record, shift=shift)))


def _scored(rows: BinnedRows, model: Model, card: Scorecard) -> ScoredCard:
    features = {term.feature.name: term.feature for term in model.terms}
    terms = [ModelTerm(features[name], points.by_id) for name, points in card.features.items()]
    [sums], cells = rows.sums([terms])
    return ScoredCard(card, sums + card.base, cells)


def _rounded_card(rows: BinnedRows, model: Model, scaling: Scaling) -> ScoredCard | None:
    """A card on this scale, in which each number is rounded to the nearest.

    If the errors add up and move the mean probability, the base is moved. On a coarse scale one
    point of the base is too long a step, so other ways to round are tried too, each in a pass.
    """
    if _noise(model, scaling) > _MOST_NOISE:
        raise _too_coarse(scaling)
    tried = []
    for points in _roundings(model, scaling):
        card = Scorecard(base_points(model, scaling), points, scaling, reverse=scaling.reverse)
        scored = _scored(rows, model, card)
        if abs(scored.miss()) > _CLOSE:
            scored = scored.with_base(card.base + round(scored.best_move()))
        if abs(scored.miss()) <= _CLOSE:
            return scored
        tried.append(scored)
    best = min(tried, key=lambda scored: abs(scored.miss()), default=None)
    if best and abs(best.miss()) > _TOLERABLE:
        raise _too_coarse(scaling)
    return best


def _ranged_card(
    rows: BinnedRows, model: Model, scaling: Scaling, low: int, high: int
) -> ScoredCard:
    """A card whose lowest and highest scores are exactly these. Its scaling follows from that."""

    def rounded(pdo: float) -> dict[str, FeaturePoints]:
        return next(_roundings(model, replace(scaling, pdo=pdo)), {})

    def span(pdo: float) -> int:
        return sum(map(_spread, rounded(pdo).values()))

    # The span grows with the pdo, so search for the one with the fewest decimals that fills it.
    for per_point in (10**decimals for decimals in range(_PDO_DECIMALS + 1)):
        steps = range(1, MAX_SCORE * per_point)
        step = 1 + bisect_left(steps, high - low, key=lambda step: span(step / per_point))
        if span(pdo := step / per_point) == high - low:
            break
    scaling, points = replace(scaling, pdo=pdo), rounded(pdo)
    if not points or _noise(model, scaling) > _MOST_NOISE:
        raise Bin2SqlError(
            f"{high - low} whole points are too few to give these rows the right probabilities. "
            f"Give a wider {flag('--range')}."
        )
    # Bins that round up at the same pdo can overshoot together.
    for _ in range(span(pdo) - (high - low)):
        widest = max(points, key=lambda name: _spread(points[name]))
        top = max(points[widest].by_id.values())
        lines = (replace(line, points=min(line.points, top - 1)) for line in points[widest].bins)
        points[widest] = replace(points[widest], bins=tuple(lines))
    base = low - sum(min(feature.by_id.values()) for feature in points.values())
    scored = _scored(rows, model, Scorecard(base, points, scaling, reverse=scaling.reverse))
    return scored.with_scale_moved(scored.best_move(per_point=_FINE_STEPS))


def _spread(points: FeaturePoints) -> int:
    return max(points.by_id.values()) - min(points.by_id.values())


def _roundings(model: Model, scaling: Scaling) -> Iterator[dict[str, FeaturePoints]]:
    """Distinct ways to round the features that earn a whole point, the plainest first."""
    earning = [
        (term, coefficient)
        for term, coefficient in zip(model.terms, model.coefficients[1:], strict=True)
        if _varies(feature_points(term, coefficient, scaling))
    ]
    seen = []
    for nudge in _NUDGES:
        points = {t.feature.name: feature_points(t, c, scaling, nudge) for t, c in earning}
        if points and points not in seen and all(map(_varies, points.values())):
            seen.append(points)
            yield points


def _varies(points: FeaturePoints) -> bool:
    return len({line.points for line in points.bins if line.rows}) > 1


def _noise(model: Model, scaling: Scaling) -> float:
    """The standard deviation of the rows' rounding errors, in log odds, were those independent."""
    variance = 0.0
    for term, coefficient in zip(model.terms, model.coefficients[1:], strict=True):
        errors = [
            line.points / scaling.factor + coefficient * term.by_id[line.id]
            for line in feature_points(term, coefficient, scaling).bins
        ]
        weights = weights_by_class(term.feature).sum(axis=0)
        variance += np.average((errors - np.average(errors, weights=weights)) ** 2, weights=weights)
    return math.sqrt(variance)


def _too_coarse(scaling: Scaling) -> Bin2SqlError:
    return Bin2SqlError(
        f"at a {flag('--pdo')} of {scaling.pdo:g}, whole points are too coarse to give these rows "
        f"the right probabilities. Give a larger {flag('--pdo')}, such as 20."
    )
