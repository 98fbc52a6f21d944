"""What was measured on rows for a report. All of it is totals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.monitoring.results import Drift, FeatureDrift
from bin2sql.options import CutoffOptions
from bin2sql.scorecards.cutoffs import ScoredRows
from bin2sql.spec.records import Target
from bin2sql.spec.transform import Array

DEVELOPMENT, HOLDOUT, NEW = "development", "holdout", "new"


@dataclass(frozen=True)
class ScoreTally:
    """Each score that some row has, in ascending order, with its rows by class."""

    values: Array
    tally: Tally


@dataclass(frozen=True)
class Dataset:
    """One sample of rows: the development rows, the holdout, or new data."""

    name: str
    origin: str  # its source and filter, in words
    target: Target  # as these rows spell it; with no name or no weight if they lack that
    without_target: int  # the rows that are in no tally for lack of one
    tallies: Mapping[str, Tally]  # by feature, in the order of its bins
    drift: Drift | None = None
    periods: Drift | None = None
    scores: ScoreTally | None = None
    all_scores: ScoredRows | None = None  # with the rows that have no target, and by group

    @property
    def whole(self) -> Tally:
        """All of its rows, by the bins of any feature."""
        return next(iter(self.tallies.values()))

    @property
    def rows(self) -> int:
        return int(self.whole.rows.sum())

    @property
    def rate(self) -> float | None:
        """The event rate, or a continuous target's mean."""
        if self.target.kind not in ("binary", "continuous"):
            return None
        return float(totals_of(self.whole).sum() / self.whole.weights.sum() + self.whole.origin)

    def drift_of(self, feature: str) -> FeatureDrift | None:
        """The drift of a feature, or of the score, in all of its rows together."""
        return next(iter(self._overall.get(feature, ())), None)

    def periods_of(self, feature: str) -> list[FeatureDrift]:
        return self._by_period.get(feature, [])

    @cached_property
    def _overall(self) -> dict[str, list[FeatureDrift]]:
        return _by_feature(self.drift)

    @cached_property
    def _by_period(self) -> dict[str, list[FeatureDrift]]:
        return _by_feature(self.periods)


def _by_feature(drift: Drift | None) -> dict[str, list[FeatureDrift]]:
    results: dict[str, list[FeatureDrift]] = {}
    for result in () if drift is None else (*drift.results, *drift.scores):
        results.setdefault(result.feature, []).append(result)
    return results


@dataclass(frozen=True)
class Correlations:
    sample: str
    features: list[str]
    matrix: Array
    of_bins: bool  # whether these are Cramér's V, and not Pearson's r of WoE or means


@dataclass
class Evidence:
    datasets: dict[str, Dataset] = field(default_factory=dict)
    cuts: tuple[int, ...] = ()  # between the bands in which scores were measured
    cutoff: CutoffOptions = field(default_factory=CutoffOptions)  # as the user chose it
    correlations: Correlations | None = None
    gaps: list[str] = field(default_factory=list)  # sentences on what could not be measured

    @property
    def compared(self) -> list[Dataset]:
        """The samples that the bins were not fitted on."""
        return [dataset for dataset in self.datasets.values() if dataset.name != DEVELOPMENT]
