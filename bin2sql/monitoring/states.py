"""Holding the counts of new rows against those in a spec."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.errors import listing
from bin2sql.monitoring import ranking
from bin2sql.monitoring.calibration import Calibration
from bin2sql.monitoring.periods import BinCounts, PeriodCounts
from bin2sql.monitoring.results import (
    BinDrift,
    Drift,
    FeatureDrift,
    GradeDrift,
    Period,
    ScoreDrift,
    ScoreMove,
)
from bin2sql.spec.baseline import (
    Baseline,
    Unmerged,
    current_card,
    score_baseline,
    score_cuts,
    score_shares,
    unwatched,
)
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import SCORE, State, chance_psi, state_of
from bin2sql.spec.feature import Feature
from bin2sql.spec.fitted_outcomes import (
    NO_OUTCOMES,
    FittedOutcomes,
    feature_outcomes,
    score_outcomes,
)
from bin2sql.spec.measures import Shares, g_statistic, psi_parts
from bin2sql.spec.records import MAX_PSI, Statistics
from bin2sql.spec.rules import MISSING
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.scorecard import Scorecard, score_bands
from bin2sql.spec.transform import Array, bin_places
from bin2sql.wording import command


@dataclass(frozen=True)
class _Reference:
    """What the spec has for a feature or for the score."""

    name: str
    bins: Sequence[tuple[int, str, int]]  # each one's id, label and id after merges
    shares: Shares | None
    outcomes: FittedOutcomes | None


@dataclass(frozen=True)
class _Run:
    """The limits that all of a run's results share."""

    max_psi: float
    tests: int
    unwatched: Collection[str]
    weighted: bool  # whether the new rows have a weight column

    def of_shares(
        self, reference: _Reference, period: str | None, counts: BinCounts
    ) -> FeatureDrift:
        """Judge one period by its shares alone, which give the PSI and a state."""
        expected, actual, rows = reference.shares, counts.shares, int(counts.rows.sum())
        parts, psi, chance, limit = np.zeros(len(counts.rows)), None, None, None
        state: State = "not measured"
        if expected is not None and actual.weights.any():
            if self.weighted:
                actual = actual.as_uneven_as(expected)
            parts = psi_parts(expected.weights, actual.weights)
            psi, used = float(parts.sum()), int(np.count_nonzero(expected.weights + actual.weights))
            sizes = expected.size, actual.size
            chance = chance_psi(psi, g_statistic(expected, actual), used, sizes, self.tests)
            limit, state = max(self.max_psi, chance), state_of(psi, chance, rows, self.max_psi)
        fitted = reference.outcomes
        return FeatureDrift(
            reference.name,
            period,
            rows,
            psi,
            tuple(_bins(reference, counts, parts)),
            chance,
            limit,
            state,
            gini=None,
            expected_gini=fitted.gini if fitted else None,
            reversed=False,
            fair_gini=fitted.fair_gini if fitted else None,
            watched=reference.name not in self.unwatched,
        )

    def fitted(self, outcomes: FittedOutcomes | None) -> FittedOutcomes:
        """Return the fit's outcomes, less its uneven weights if the new rows have no weights."""
        fitted = outcomes or NO_OUTCOMES
        return fitted if self.weighted else replace(fitted, row_variance=0.0)

    def with_outcomes(
        self, result: FeatureDrift, reference: _Reference, outcomes: Tally | None, risks: Array
    ) -> FeatureDrift:
        """Add to a result how well the bins' fitted risks rank the new outcomes."""
        if outcomes is None:
            return result
        if outcomes.sums is not None and reference.shares:
            rows = reference.shares.size
            is_reversed = ranking.are_means_reversed(outcomes, risks, rows, self.tests)
            return _in_state(replace(result, reversed=is_reversed))
        if (gini := ranking.gini(outcomes, risks)) is None:
            return result
        fitted = self.fitted(reference.outcomes)
        is_reversed = ranking.is_reversed(outcomes, risks, gini, fitted, self.tests)
        is_weakened = not is_reversed and ranking.is_weakened(outcomes, gini, fitted, self.tests)
        return _in_state(replace(result, gini=gini, reversed=is_reversed, weakened=is_weakened))


def _in_state(result: FeatureDrift) -> FeatureDrift:
    """Make a result's gravest alarm its state, if it has any."""
    return replace(result, state=result.alarms[0]) if result.alarms else result


def _bins(reference: _Reference, counts: BinCounts, parts: Array) -> Iterator[BinDrift]:
    if reference.shares is None:
        return
    rates = [None] * len(parts) if counts.outcomes is None else ranking.rates(counts.outcomes)
    arrays = counts.rows, reference.shares.shares, counts.shares.shares, parts
    lines = zip(reference.bins, *(array.tolist() for array in arrays), rates, strict=True)
    for (bin_id, label, host), rows, expected, actual, part, rate in lines:
        yield BinDrift(bin_id, label, rows, expected, actual, part, host, rate)


def judge(
    spec: Binning, counts: PeriodCounts, max_psi: float = MAX_PSI, named: Collection[str] = ()
) -> Drift:
    """Judge each feature's drift, and the score's, in each period that was counted.

    The features that are `named` can fail the run even if the spec's card gives them no points.
    """
    baselines = [Baseline.of(feature) for feature in spec.features.values()]
    card = current_card(spec)
    subjects = len(baselines) + 1 if card else len(baselines)
    excused = set(unwatched(spec)) - set(named)
    run = _Run(max_psi, subjects * len(counts.periods), excused, counts.weighted)
    results = {
        baseline.feature.name: list(_feature_results(run, baseline, counts))
        for baseline in baselines
    }
    scores: tuple[ScoreDrift, ...] = ()
    grades: tuple[GradeDrift, ...] = ()
    calibration = _calibration(run, spec, counts) if card else None
    notes = list(_notes(spec, baselines, counts))
    if card:
        scores = tuple(_score_results(run, spec, counts, baselines, results, calibration))
    if card and calibration and card.is_graded:
        grades = tuple(_grade_results(card, counts, calibration))
    if card and calibration and card.base_rate:
        notes.append(_on_base_rate(card.base_rate, calibration))
    return Drift(
        tuple(result for by_period in results.values() for result in by_period),
        max_psi,
        scores,
        tuple(_periods(spec, counts, calibration)),
        tuple(notes),
        grades,
    )


def _calibration(run: _Run, spec: Binning, counts: PeriodCounts) -> Calibration | None:
    """What the new outcomes are tested against, if there are any and the card predicts them."""
    card, [whole] = spec.require_scorecard(), counts.overall().scores
    if card.scaling is None or whole.outcomes is None or not whole.outcomes.weights.any():
        return None
    scores = np.arange(card.lowest, card.highest + 1)
    return Calibration.of(card, scores, whole.outcomes, run.fitted(score_outcomes(spec)))


def _on_base_rate(base_rate: float, calibration: Calibration) -> str:
    calibrated = f"The card is calibrated to an event rate of {100 * base_rate:g}%"
    if calibration.is_uncalibrated:
        return (
            f"{calibrated}. These are the rows that it was fitted on, so the predicted rates here "
            "assume their own rate instead."
        )
    return f"{calibrated}, which the predicted rates assume."


def _grade_results(
    card: Scorecard, counts: PeriodCounts, calibration: Calibration
) -> Iterator[GradeDrift]:
    assert card.bands
    for period, by_score in zip(counts.periods, counts.scores, strict=True):
        if by_score.outcomes is None:
            continue
        tests = calibration.by_band(by_score.outcomes, band_cuts(card), len(counts.periods))
        for place in sorted(range(len(tests)), key=card.risks):
            yield GradeDrift(
                **vars(tests[place]), grade=card.bands.bins[place].label, period=period
            )


def _feature_results(run: _Run, baseline: Baseline, counts: PeriodCounts) -> Iterator[FeatureDrift]:
    feature, hosts = baseline.feature, baseline.bins.hosts
    reference = _Reference(
        feature.name,
        [(item.id, item.label, hosts[item.id]) for item in baseline.bins.feature.bins],
        baseline.shares,
        feature_outcomes(feature),
    )
    risks = np.array(baseline.risks)
    by_period = counts.features[feature.name]
    if len(by_period[0].rows) > len(hosts):  # the spec has counts only for the merged bins
        places = bin_places(feature.rule, np.array(list(Unmerged.of(feature).hosts.values())))
        by_period = [unmerged.pooled(places, len(hosts)) for unmerged in by_period]
    for period, by_bin in zip(counts.periods, by_period, strict=True):
        result = run.of_shares(reference, period, by_bin)
        yield run.with_outcomes(result, reference, by_bin.outcomes, risks)


def _score_results(
    run: _Run,
    spec: Binning,
    counts: PeriodCounts,
    baselines: Sequence[Baseline],
    results: Mapping[str, Sequence[FeatureDrift]],
    calibration: Calibration | None,
) -> Iterator[ScoreDrift]:
    card, cuts = spec.require_scorecard(), score_cuts(spec)
    deciles = [item for item in score_bands(cuts).bins if item.id >= 0]
    bins = [(item.id, item.label, item.id) for item in deciles]
    reference = _Reference(SCORE, bins, score_shares(spec), score_outcomes(spec))
    scores = np.arange(card.lowest, card.highest + 1)
    places = np.searchsorted(cuts, scores, "right")
    points = {baseline.feature.name: baseline.points for baseline in baselines if baseline.points}
    expected_mean = card.base + sum(
        item.expected * points[name][item.id] for name in points for item in results[name][0].bins
    )
    for place, (period, by_score) in enumerate(zip(counts.periods, counts.scores, strict=True)):
        outcomes, shares = by_score.outcomes, by_score.shares.shares
        result = run.of_shares(reference, period, by_score.pooled(places, len(deciles)))
        result = run.with_outcomes(result, reference, outcomes, card.risks(scores))
        if outcomes is not None and calibration:
            is_off = calibration.overall(outcomes, len(counts.periods)).state == "miscalibrated"
            result = _in_state(replace(result, miscalibrated=is_off))
        moves = [_move(results[name][place], points[name]) for name in points if shares.any()]
        yield ScoreDrift(
            **vars(result),
            mean=float(scores @ shares) if shares.any() else None,
            expected_mean=expected_mean,
            moves=tuple(sorted(moves, key=lambda move: -abs(move.points))),
        )


def _move(result: FeatureDrift, points: Mapping[int, int]) -> ScoreMove:
    moved = sum((item.actual - item.expected) * points[item.id] for item in result.bins)
    return ScoreMove(result.feature, moved)


def _periods(
    spec: Binning, counts: PeriodCounts, calibration: Calibration | None
) -> Iterator[Period]:
    first = next(iter(spec.features.values()))  # any feature's bins hold all the rows
    expected = _fitted_rate(first.require_counted("counts"))
    for place, (period, by_bin) in enumerate(
        zip(counts.periods, counts.features[first.name], strict=True)
    ):
        known, rate, predicted = 0, None, None
        if by_bin.outcomes is not None:
            known = int(by_bin.outcomes.rows.sum())
            [rate] = ranking.rates(by_bin.outcomes.runs(np.array([0])))
        if calibration and (by_score := counts.scores[place].outcomes) is not None:
            predicted = calibration.overall(by_score).predicted
        yield Period(period, int(by_bin.rows.sum()), known, rate, expected, predicted)


def _fitted_rate(counted: Statistics) -> float | None:
    if counted.target.kind not in ("binary", "continuous"):
        return None
    weights = [item.weighted_rows for item in counted.bins]
    totals = (
        (item.rate or 0.0) * weight if item.events is None else item.events
        for item, weight in zip(counted.bins, weights, strict=True)
    )
    return sum(totals) / sum(weights)


def _notes(spec: Binning, baselines: Sequence[Baseline], counts: PeriodCounts) -> Iterator[str]:
    """Yield a sentence on each thing that the spec lacks for drift, and on how to add it."""
    recount = f"Run {command('bin2sql recount DATA')} on the fitted rows to add"
    older = [b for b in baselines if b.feature.require_counted("counts").all_rows is None]
    merged = [b.feature for b in older if not b.bins.differs and Unmerged.of(b.feature).differs]
    if merged:
        names = listing(_with_missing_share(feature, counts) for feature in merged)
        yield (
            f"An outage can hide in {names}, whose counts in the spec are after merges. "
            f"{recount} those before."
        )
    if older and (spec.target.name or spec.target.weight):
        lacking = spec.target.name or spec.target.weight
        yield (
            f"The spec's counts leave out any rows with no {lacking}, so such rows may read as "
            f"drift. {recount} them."
        )
    distribution = score_baseline(spec)
    statistics = [baseline.feature.require_counted("counts") for baseline in baselines]
    if spec.target.weight and any(counted.all_weights is None for counted in statistics):
        yield (
            "The spec does not say how uneven its weights were, so what chance could give is a "
            f"guess. {recount} that."
        )
    if distribution and score_shares(spec) is None:
        yield (
            "The score has no PSI, as the spec has the rows of its scores and not their weights. "
            f"{recount} them."
        )
    if spec.stale_points:
        yield (
            f"The score is not measured, as the points of {listing(spec.stale_points)} are stale "
            "or left out."
        )
    elif spec.scorecard and not distribution:
        yield (
            f"The score has no PSI, as the spec has no distribution for these points. {recount} it."
        )


def _with_missing_share(feature: Feature, counts: PeriodCounts) -> str:
    rows = sum(by_bin.rows for by_bin in counts.features[feature.name])
    by_id = dict(zip(Unmerged.of(feature).hosts, np.asarray(rows).tolist(), strict=True))
    if "missing" not in feature.merge or not by_id[MISSING]:
        return feature.name
    return f"{feature.name} (now {by_id[MISSING] / sum(by_id.values()):.1%} missing)"
