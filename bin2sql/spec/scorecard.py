"""A scorecard: whole points for each bin of some features. All else about it follows from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, TypeVar

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import Feature, FeaturePoints, digest_of
from bin2sql.spec.labels import bin_labels
from bin2sql.spec.records import BinWeight, Target
from bin2sql.spec.rules import Grid, Groups, special_id
from bin2sql.spec.values import spell
from bin2sql.wording import command

MAX_SPAN = 100_000  # from the lowest score to the highest, so that `check` can try them all
MAX_SCORE = 1_000_000
MOST_BANDS = 50  # of equal size

Scores = TypeVar("Scores", bound=Any)  # one score, or an array of them


@dataclass(frozen=True)
class Scaling:
    """At `points`, non-events outnumber events by `odds`. Every `pdo` points double that.

    On a reversed card they halve it. Either way, the log odds of the event at a score are
    `(offset - score) / factor`.
    """

    points: float = 600
    odds: float = 50
    pdo: float = 20
    # A card sets this to its own `reverse`, which is the one that is saved.
    reverse: bool = field(default=False, repr=False, metadata={"saved": False})

    def __post_init__(self) -> None:
        for name, value in self.numbers.items():
            if isinstance(value, bool) or not isinstance(value, Real):
                raise Bin2SqlError(f"`{name}` must be a number, not {value!r}.")
            if not math.isfinite(value) or (name != "points" and value <= 0):
                above = "" if name == "points" else " above 0"
                raise Bin2SqlError(f"`{name}` must be a finite number{above}, not {value}.")
            object.__setattr__(self, name, int(value) if value % 1 == 0 else float(value))

    @property
    def numbers(self) -> dict[str, float]:
        return {"points": self.points, "odds": self.odds, "pdo": self.pdo}

    @property
    def factor(self) -> float:
        """Points for each unit of the non-events' log odds. On a reversed card it is negative."""
        return (-self.pdo if self.reverse else self.pdo) / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.odds)


@dataclass(frozen=True)
class BandCounts:
    """The rows whose score is in one band."""

    id: int
    rows: int
    rate: float | None = None
    predicted: float | None = None
    weight: float | None = None  # if the rows had a weight column
    uncalibrated: float | None = None  # on a calibrated card, `predicted` before the base was moved


@dataclass(frozen=True)
class Performance:
    """How well the whole-number scores rank and predict some rows."""

    rows: int
    auc: float
    ks: float
    bands: tuple[BandCounts, ...] = ()

    @property
    def gini(self) -> float:
        return 2 * self.auc - 1


@dataclass(frozen=True)
class Estimate:
    """A feature in the regression with no penalty, where it has a finite coefficient there."""

    feature: str
    vif: float
    plain: float | None = None
    std_error: float | None = None

    @property
    def p_value(self) -> float | None:
        if self.plain is None or not self.std_error:
            return None
        return p_value(self.plain / self.std_error)


def p_value(z: float) -> float:
    """The chance that a normal variable lies this many standard errors from 0, on either side."""
    return math.erfc(abs(z) / math.sqrt(2))


@dataclass(frozen=True)
class CardFit:
    """How a card came about. `digest` names the points that were measured."""

    settings: Mapping[str, Any] = field(default_factory=dict)  # JSON values only
    left_out: Mapping[str, str] = field(default_factory=dict)  # each feature's reason
    cuts: tuple[int, ...] = ()  # of the bands that were measured
    fitted: Performance | None = None
    held_out: Performance | None = None
    estimated: Performance | None = None  # for new rows, where none were held out
    notes: tuple[str, ...] = ()
    estimates: tuple[Estimate, ...] = ()
    digest: str = ""
    shift: float | None = None  # the points by which the setting `base_rate` moved the scores


@dataclass(frozen=True)
class ScoreDistribution:
    """For drift: all the rows, with or without a target, in about ten intervals of the score."""

    cuts: tuple[int, ...]  # the lowest score of each interval but the first
    rows: tuple[int, ...]
    digest: str = ""  # names the points and bins that gave the scores
    weights: tuple[BinWeight, ...] = ()  # of each interval, if the rows had a weight column
    gini: float | None = None  # on those of the rows that have a target

    def __post_init__(self) -> None:
        ascending = list(self.cuts) == sorted(set(self.cuts))
        complete = len(self.rows) == len(self.cuts) + 1 and len(self.weights) in (0, len(self.rows))
        weighs_nothing = self.weights and not any(item.weight for item in self.weights)
        if not (ascending and complete and any(self.rows)) or weighs_nothing:
            raise Bin2SqlError(
                "expected ascending `cuts`, and the `rows` of each interval. Undo the edit, or "
                f"delete this key and run {command('bin2sql recount DATA')}."
            )


@dataclass(frozen=True)
class Scorecard:
    """A row's score is `base` plus the points of its bins.

    A higher score is a lower chance of the event, or with `reverse` a higher one.
    """

    base: int
    features: Mapping[str, FeaturePoints]
    scaling: Scaling | None = None  # without one, a score stands for no probability
    bands: Feature | None = None  # intervals of the score, with their labels
    fit: CardFit | None = None
    # The start of its totals' columns, which the spec's name gives.
    prefix: str = field(default="", compare=False, metadata={"saved": False})
    # Of the rows that were last counted. Possibly stale: read it through `score_baseline`.
    distribution: ScoreDistribution | None = field(default=None, compare=False)
    # The spec's target, event and weight that it holds for, if it was fitted.
    target: Target | None = field(default=None, compare=False)
    reverse: bool = False

    def __post_init__(self) -> None:
        if self.scaling:
            object.__setattr__(self, "scaling", replace(self.scaling, reverse=self.reverse))
        if not self.features:
            raise Bin2SqlError("a scorecard needs the points of at least one feature.")
        for name, points in self.features.items():
            if not points.bins or len(points.by_id) < len(points.bins):
                raise Bin2SqlError(f"feature {name!r} needs one line of points for each bin.")
        if self.highest - self.lowest > MAX_SPAN or max(self.highest, -self.lowest) > MAX_SCORE:
            raise Bin2SqlError(
                f"scores would run from {self.lowest:,} to {self.highest:,}. They may span "
                f"{MAX_SPAN:,} points, within ±{MAX_SCORE:,}. Use smaller `points` or `pdo`."
            )

    @cached_property
    def lowest(self) -> int:
        return self.base + sum(min(points.by_id.values()) for points in self.features.values())

    @cached_property
    def highest(self) -> int:
        return self.base + sum(max(points.by_id.values()) for points in self.features.values())

    def risks(self, scores: Scores) -> Scores:
        """Scores, or differences of them, with the sign that makes a higher one a higher risk."""
        risks: Scores = scores if self.reverse else -scores
        return risks

    @cached_property
    def digest(self) -> str:
        """Stands for all that decides each row's score and probability."""
        lines = {name: sorted(points.by_id.items()) for name, points in self.features.items()}
        # Saved specs hold this digest, in which the default scaling stands for none.
        scaling = [float(value) for value in (self.scaling or Scaling()).numbers.values()]
        direction = ["reverse"] if self.reverse else []
        return digest_of(self.base, sorted(lines.items()), scaling, *direction)

    @property
    def bin_reasons(self) -> list[tuple[str, int, str]]:
        """The feature, the id and the code of each bin that has a reason of its own."""
        return [
            (name, line.id, line.reason)
            for name, points in self.features.items()
            for line in points.bins
            if line.reason
        ]

    def require_scaling(self) -> Scaling:
        if self.scaling is None:
            raise Bin2SqlError(
                "the scorecard has no `scaling`, so its scores stand for no probability. If you "
                "know its scale, add it, as `scaling: {points: 600, odds: 50, pdo: 20}`."
            )
        return self.scaling

    @property
    def base_rate(self) -> float | None:
        """The event rate that its fit calibrated it to, if that was not the fitted rows' own."""
        rate = self.fit.settings.get("base_rate") if self.fit else None
        return rate if isinstance(rate, float) else None

    @property
    def shift(self) -> float:
        """A score less this stands for the probability that the fitted rows themselves gave."""
        return (self.fit.shift or 0) if self.fit else 0

    @property
    def is_graded(self) -> bool:
        """Whether its bands are a rating scale, which was cut at probabilities."""
        return bool(self.bands and self.scaling and self.fit and "grades" in self.fit.settings)

    @property
    def measured(self) -> CardFit | None:
        """The record of the fit, unless the card was edited after it was measured."""
        return self.fit if self.fit and self.fit.digest == self.digest else None


def score_bands(cuts: Any, labels: Any = None) -> Feature:
    """Intervals of the score. Each includes its lower cut."""
    return Feature("band", "integer", cuts, labels=labels, label_style="words")


def no_card() -> Bin2SqlError:
    return Bin2SqlError(f"the spec has no scorecard. Run {command('bin2sql scorecard')}.")


def bins_by_name(feature: Feature) -> dict[str, int]:
    """Each bin's id, by what a recipe may call it: its label, a value that it lists, or its key."""
    keys = {item.key: item.id for item in feature.bins}
    values = {spell(value): bin_id for value, bin_id in feature.listed.items()}
    numbered = {f"group {bin_id}": bin_id for bin_id in range(len(feature.groups or ()))}
    return keys | numbered | values | {item.label: item.id for item in feature.bins}


def bin_contents(feature: Feature) -> dict[int, str]:
    """For each id, a text that stays the same for as long as the bin holds the same values."""
    rule = feature.rule
    if isinstance(rule, Grid):
        return {bin_id: digest_of(feature.bins_digest, bin_id) for bin_id in rule.keys}
    listed = {special_id(place): codes for place, codes in enumerate(rule.special)}
    if isinstance(rule, Groups):
        listed |= dict(enumerate(rule.groups))
    digests = {bin_id: digest_of(sorted(map(spell, values))) for bin_id, values in listed.items()}
    return bin_labels(rule, "notation") | digests


def with_bin_contents(card: Scorecard, features: Mapping[str, Feature]) -> Scorecard:
    """The card, with a record of what each bin that has a reason holds, in case the bins change."""
    recorded: dict[str, FeaturePoints] = {}
    for name, points in card.features.items():
        has_codes = any(line.reason for line in points.bins)
        if has_codes and name in features and points.fits(features[name]):
            contents = bin_contents(features[name])
            lines = (replace(x, holds=contents[x.id] if x.reason else None) for x in points.bins)
            recorded[name] = replace(points, bins=tuple(lines))
    return replace(card, features={**card.features, **recorded}) if recorded else card
