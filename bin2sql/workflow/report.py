"""Measuring a spec for its report: on its development rows, its holdout, and new data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.counts.tally import Tally
from bin2sql.errors import Bin2SqlError, NoRowsError, listing
from bin2sql.messages import notes, repeated_step
from bin2sql.monitoring.counts import count_periods, known_target
from bin2sql.monitoring.states import judge
from bin2sql.options import CutoffOptions
from bin2sql.reports.evidence import (
    DEVELOPMENT,
    HOLDOUT,
    NEW,
    Correlations,
    Dataset,
    Evidence,
    ScoreTally,
)
from bin2sql.reports.performance import counted_tally
from bin2sql.reports.tables import mean_and_spread, observed_table, ranked
from bin2sql.scorecards import points
from bin2sql.scorecards.binned_rows import binned_rows
from bin2sql.scorecards.candidates import correlations, plain_moments
from bin2sql.scorecards.totals import BinnedRows, Model, ModelTerm
from bin2sql.sources.base import Request, Source
from bin2sql.sources.warehouse import EngineSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.transform import Array
from bin2sql.wording import command, flag, on_command_line
from bin2sql.workflow.counting import opened_at_cuts
from bin2sql.workflow.cutoffs import CutoffCounter
from bin2sql.workflow.holdouts import holdout_obstacle
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows

# The work grows with the square of these. An engine adds up every product for every row.
_MOST_LOCAL, _MOST_IN_ENGINE, _MOST_BY_BINS = 300, 35, 20
_MOST_BINS = 50  # of a feature whose bins are tabulated against another's
_CONSTANT = 1e-12  # a variance that is only rounding, of terms whose size is about 1
_BANDS = 10  # for a card that has none of its own


def gather_evidence(
    spec: Binning,
    fitted: Rows | None,
    new: Rows | None,
    by: str | None,
    every: str | None,
    cutoff: CutoffOptions,
) -> Evidence:
    """Measure a spec on the rows that it was `fitted` on, and on `new` rows by period."""
    spec.require_features()
    measurer = _Measurer(spec, Evidence(cutoff=cutoff))
    if fitted is None:
        measurer.evidence.gaps.append("The development rows were not read, as was asked.")
    else:
        measurer.measure_fitted(fitted)
    if new is not None:
        measurer.measure_new(new, by, every)
    return measurer.evidence


@dataclass
class _Measurer:
    """Measures one sample at a time, and adds the result, or why there is none, to `evidence`."""

    spec: Binning
    evidence: Evidence

    def measure_fitted(self, rows: Rows) -> None:
        """Measure the development rows and the holdout, in the data given or the recorded source.

        A reviewer may well have the spec and not its source, so only given data has to be readable.
        """
        if rows.data is None and not (self.spec.data and self.spec.data.source):
            self.evidence.gaps.append(
                "The development rows were not read, as the spec records no file or table."
            )
            return
        rows = replace(rows, is_spec_table=True)
        try:
            with repeated_step(), open_rows(rows, self.spec) as development:
                record = development.record
                changes = self._measure_development(development.source)
            if changes:
                self.evidence.gaps.append(changes)
                notes.warning(
                    f"{changes} Run {command('bin2sql recount')}, or give the rows with "
                    f"{flag('--development')}."
                )
            if obstacle := holdout_obstacle(self.spec, record):
                self.evidence.gaps.append(obstacle)
                notes.warning(obstacle)
            elif record.holdout:
                with repeated_step(), open_rows(rows, self.spec, "holdout") as holdout:
                    self._measure(holdout.source, HOLDOUT)
        except Bin2SqlError as error:
            if rows.data is not None:
                raise
            # The error itself may name folders and hosts, which a report should not pass on.
            unread = "holdout" if DEVELOPMENT in self.evidence.datasets else "development"
            gap = f"The {unread} rows could not be read from their source."
            empty = f"The source has no {unread} rows."
            self.evidence.gaps.append(empty if isinstance(error, NoRowsError) else gap)
            notes.warning(f"The report lacks the spec's {unread} rows: {error}")

    def measure_new(self, rows: Rows, by: str | None, every: str | None) -> None:
        with open_rows(rows, self.spec, "new") as opened:
            self._measure(opened.source, NEW, str(opened.record), by, every)

    def _measure_development(self, source: Source) -> str | None:
        """Measure the rows if they are those that the spec counted, or else say how they differ."""
        dataset = self._counted(source, DEVELOPMENT, "")
        changed = [
            name
            for name, feature in self.spec.features.items()
            if name not in self.spec.other_rows and not _agrees(feature, dataset.tallies[name])
        ]
        if changed:
            return (
                f"The source no longer gives the spec's counts for {listing(changed, 5)}, so its "
                f"{dataset.rows:,} rows were not used."
            )
        self._add(source, dataset)
        return None

    def _measure(
        self,
        source: Source,
        name: str,
        origin: str = "",
        by: str | None = None,
        every: str | None = None,
    ) -> None:
        dataset = self._counted(source, name, origin)
        counted = [key for key, feature in self.spec.features.items() if feature.counted]
        if counted or by or every:
            watched = self.spec.select(counted)  # with none, periods are refused for lack of counts
            counts = count_periods(watched, source, by, every)
            with on_command_line():  # the notes are for the report's reader
                periods = judge(watched, counts) if by else None
                dataset = replace(dataset, drift=judge(watched, counts.overall()), periods=periods)
        self._add(source, dataset)

    def _counted(self, source: Source, name: str, origin: str) -> Dataset:
        target = _target_in(source, self.spec.target)
        features = list(self.spec.features.values())
        counts = source.count(list(map(Request.of, features)), target)
        tallies = {
            f.name: tally_bins(f.rule, opened_at_cuts(f, feature_counts))
            for f, feature_counts in zip(features, counts, strict=True)
        }
        without_target = source.survey(target.name).nulls if target.name else 0
        dataset = Dataset(name, origin, target, without_target, tallies)
        if not dataset.rows:
            raise NoRowsError
        return dataset

    def _add(self, source: Source, dataset: Dataset) -> None:
        """Add a dataset to the evidence with its scores. The first also gives the correlations."""
        spec, evidence = self.spec, self.evidence
        if spec.target.name and not dataset.target.name:
            needed = spec.target.name
            gap = f"The {dataset.name} rows have no usable {needed}, so only shares are shown."
            evidence.gaps.append(gap)
            notes.info(gap)
        is_scored = spec.scorecard is not None and not spec.stale_points
        correlated = []
        if not evidence.datasets:
            correlated = _features_to_correlate(spec, isinstance(source, EngineSource))
        features = {name: f for name, f in spec.features.items() if is_scored and f.points}
        features |= {feature.name: feature for feature in correlated}
        if features:
            with binned_rows(source, list(features.values()), _two_classes(dataset.target)) as rows:
                if correlated:
                    evidence.correlations = _correlations(rows, spec, correlated, dataset.name)
                if is_scored:
                    dataset = replace(dataset, scores=self._scores(rows))
        if is_scored:
            counter = CutoffCounter(spec, evidence.cutoff)
            scored = counter.of_source(source, source, dataset.name, dataset.origin)
            dataset = replace(dataset, all_scores=scored)
        evidence.datasets[dataset.name] = dataset

    def _scores(self, rows: BinnedRows) -> ScoreTally:
        card = self.spec.require_scorecard()
        values, cells = points.scores_of(rows, self.spec)
        if not self.evidence.datasets:
            cuts = band_cuts(card) if card.bands else points.equal_bands(values, cells, _BANDS)
            self.evidence.cuts = tuple(cuts)
        return ScoreTally(values, cells.tally)


def _target_in(source: Source, fitted: Target) -> Target:
    """Return the spec's target as these rows spell it, less any column that they lack."""
    with repeated_step():  # the count for drift says what is lacking
        target = known_target(fitted, source)
    if fitted.kind == "multiclass" and fitted.name and source.names.places(fitted.name):
        classes = set(source.survey(fitted.name).distinct)
        if classes and classes <= set(fitted.classes):
            return replace(fitted, weight=target.weight)
    return target


def _two_classes(target: Target) -> Target:
    """Return a binary target that keeps the same rows and weights, for code that needs one."""
    if target.kind in ("binary", "none"):
        return target
    return Target(target.name, target.classes[0] if target.classes else 0, weight=target.weight)


def _agrees(feature: Feature, tally: Tally) -> bool:
    """Whether a tally has the rows, and the events, classes or mean, of a feature's statistics."""
    if (statistics := feature.counted) is None:
        return True
    if [item.rows for item in statistics.bins] != tally.rows.sum(axis=0).tolist():
        return False
    if len(tally.rows) != statistics.target.width:
        return False
    if statistics.target.kind == "continuous":
        if tally.sums is None:
            return False
        means = tally.sums / np.where(tally.weights[0] > 0, tally.weights[0], 1) + tally.origin
        known = np.array([record["rate"] for record in observed_table(feature)], float)
        close = np.isclose(means, known, rtol=1e-9, atol=1e-9 * np.abs(means).max())
        return bool((close | np.isnan(known)).all())
    if statistics.target.kind == "none":
        return True
    counted = counted_tally(statistics).weights
    return bool(np.allclose(tally.weights, counted, rtol=1e-9, atol=1e-12 * counted.sum()))


def _features_to_correlate(spec: Binning, in_engine: bool) -> list[Feature]:
    """Choose the scorecard's features, and then as many of the strongest others as is quick."""
    features = sorted(ranked(spec.features.values()), key=lambda feature: not feature.points)
    if not _has_rates(spec):
        return [f for f in features if len(f.bins) <= _MOST_BINS][:_MOST_BY_BINS]
    features = [feature for feature in features if feature.counted]
    in_card = len([feature for feature in features if feature.points])
    return features[: max(in_card, _MOST_IN_ENGINE if in_engine else _MOST_LOCAL)]


def _correlations(
    rows: BinnedRows, spec: Binning, features: Sequence[Feature], sample: str
) -> Correlations | None:
    """Correlate each pair of features, leaving out any feature that is the same in every row."""
    if len(features) < 2:
        return None
    matrix, varies = _pearson(rows, features) if _has_rates(spec) else _cramer(rows, features)
    names = [feature.name for feature, kept in zip(features, varies, strict=True) if kept]
    if len(names) < 2:
        return None
    return Correlations(sample, names, matrix[varies][:, varies], not _has_rates(spec))


def _has_rates(spec: Binning) -> bool:
    return spec.target.kind in ("binary", "continuous")


def _term(feature: Feature) -> ModelTerm:
    """Give each bin its WoE, or its mean, standardised so that squares keep their digits."""
    statistics = feature.require_counted("rates")
    if statistics.target.kind == "binary":
        return ModelTerm(feature, {item.id: item.woe or 0.0 for item in statistics.bins})
    centre, spread = mean_and_spread(statistics)
    # Means that differ only by rounding are one constant.
    spread = spread if spread > _CONSTANT * abs(centre) else math.inf
    return ModelTerm(feature, {b.id: ((b.rate or 0.0) - centre) / spread for b in statistics.bins})


def _pearson(rows: BinnedRows, features: Sequence[Feature]) -> tuple[Array, Array]:
    moments = plain_moments(rows, list(map(_term, features)))
    products = moments.hessian / moments.hessian[0, 0]
    varies = products.diagonal()[1:] - products[0, 1:] ** 2 > _CONSTANT
    with np.errstate(over="ignore"):  # in the lines of constant terms
        return correlations(moments).clip(-1, 1), varies


def _cramer(rows: BinnedRows, features: Sequence[Feature]) -> tuple[Array, Array]:
    places = list(combinations(range(len(features)), 2))
    grids = rows.grids(Model([], np.zeros(1)), [(features[a], features[b]) for a, b in places])
    matrix, varies = np.eye(len(features)), np.zeros(len(features), bool)
    for (a, b), grid in zip(places, grids, strict=True):
        table = grid.cells.weights.sum(axis=0)
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        varies[a], varies[b] = (size > 1 for size in table.shape)
        if min(table.shape) > 1:
            phi_squared = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
            matrix[a, b] = matrix[b, a] = np.sqrt(max(phi_squared, 0) / (min(table.shape) - 1))
    return matrix, varies
