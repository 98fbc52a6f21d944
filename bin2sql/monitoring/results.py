"""What a drift check finds."""

from dataclasses import dataclass

from bin2sql.spec.drift_limits import State
from bin2sql.spec.records import MAX_PSI

_BLAMED_SHARE = 0.75


@dataclass(frozen=True)
class BinDrift:
    """A bin before merges, so that missing, rare, unseen and special values stand apart."""

    id: int
    label: str
    rows: int
    expected: float  # share of the weight of the spec's rows, or of those rows if they have none
    actual: float  # the same share of the new rows
    psi: float
    bin_id: int  # the id that its rows have after merges
    rate: float | None = None  # of the new rows that have a target


@dataclass(frozen=True)
class FeatureDrift:
    """One feature in one period. With no rows, its PSI and limits are None."""

    feature: str
    period: str | None
    rows: int
    psi: float | None
    bins: tuple[BinDrift, ...]
    chance_psi: float | None  # the most that chance could give to so few rows
    limit: float | None  # the greater of that and `max_psi`
    state: State  # the first of `alarms`, if there is any
    gini: float | None  # of the fitted rates, on the new rows that have a target
    expected_gini: float | None
    reversed: bool  # the outcomes run against the fitted rates, by more than chance
    weakened: bool = False  # the Gini has lost over a third of `fair_gini`, and is not reversed
    miscalibrated: bool = False  # the odds are over twice, or under half, the score's
    fair_gini: float | None = None  # `expected_gini`, less the part that is fitted noise
    watched: bool = True  # whether an alarm fails the run

    @property
    def alarms(self) -> list[State]:
        """All that is wrong, gravest first."""
        raised: dict[State, bool] = {
            "shifted": self.state == "shifted",
            "reversed": self.reversed,
            "weakened": self.weakened,
            "miscalibrated": self.miscalibrated,
        }
        return [state for state, is_raised in raised.items() if is_raised]

    @property
    def responsible(self) -> list[BinDrift]:
        """The fewest bins that account for three quarters of the PSI, worst first."""
        blamed: list[BinDrift] = []
        left = _BLAMED_SHARE * (self.psi or 0.0)
        for item in sorted(self.bins, key=lambda item: -item.psi):
            if left <= 0:
                break
            blamed.append(item)
            left -= item.psi
        return blamed


@dataclass(frozen=True)
class ScoreMove:
    """How far one feature's new shares moved the mean score."""

    feature: str
    points: float


@dataclass(frozen=True, kw_only=True)
class ScoreDrift(FeatureDrift):
    """The score in one period. Its bins are the deciles of the spec's rows."""

    mean: float | None
    expected_mean: float
    moves: tuple[ScoreMove, ...]  # largest first; they add up to `mean` less `expected_mean`


@dataclass(frozen=True)
class Period:
    """One period's rows and outcomes. The rates are of the `known` rows, which have a target."""

    period: str | None
    rows: int
    known: int
    rate: float | None  # the event rate, or a continuous target's mean
    expected_rate: float | None
    predicted: float | None  # the scorecard's mean probability


@dataclass(frozen=True)
class RateTest:
    """The event rate of some rows that have a target, against the card's mean probability."""

    rows: int
    rate: float | None
    predicted: float | None
    state: State  # stable, watch, miscalibrated or not measured


@dataclass(frozen=True)
class GradeDrift(RateTest):
    """One grade of the card's rating scale in one period."""

    grade: str
    period: str | None


@dataclass(frozen=True)
class Drift:
    """`results` has one item for each feature and period, and `scores` one for each period."""

    results: tuple[FeatureDrift, ...]
    max_psi: float = MAX_PSI
    scores: tuple[ScoreDrift, ...] = ()
    periods: tuple[Period, ...] = ()
    notes: tuple[str, ...] = ()  # what the spec's counts could not show
    grades: tuple[GradeDrift, ...] = ()  # for each period, from the lowest probability up

    @property
    def shifted(self) -> list[FeatureDrift]:
        return [result for result in (*self.results, *self.scores) if result.state == "shifted"]

    @property
    def reversed(self) -> list[FeatureDrift]:
        return [result for result in (*self.results, *self.scores) if result.reversed]

    @property
    def weakened(self) -> list[FeatureDrift]:
        return [result for result in (*self.results, *self.scores) if result.weakened]

    @property
    def miscalibrated(self) -> list[ScoreDrift]:
        return [score for score in self.scores if score.miscalibrated]

    @property
    def miscalibrated_grades(self) -> list[GradeDrift]:
        return [grade for grade in self.grades if grade.state == "miscalibrated"]

    @property
    def failed(self) -> list[FeatureDrift]:
        """The results that fail the run. A feature with no points is one only if named."""
        results = (*self.results, *self.scores)
        return [result for result in results if result.alarms and result.watched]

    @property
    def measured(self) -> bool:
        """Whether any period had enough rows to judge."""
        return any(result.state != "not measured" for result in self.results)

    @property
    def ok(self) -> bool:
        return self.measured and not self.failed and not self.miscalibrated_grades

    def __bool__(self) -> bool:
        return self.ok
