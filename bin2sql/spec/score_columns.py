"""The columns that come from a whole scorecard."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import Feature
from bin2sql.spec.scorecard import Scorecard

REASON_COUNT = 4
# A probability is FLOOR(p * MILLION + HALF) / MILLION. Engines' `exp` differs in the last bits, so
# HALF is a little over a half: some odds put p exactly between two millionths.
MILLION, HALF = 1e6, 0.5000001
MAX_LOG_ODDS = 30  # past this a probability rounds to 0 or 1, and `exp` may overflow


@dataclass(frozen=True)
class TotalKind:
    """A choice for `value` that takes the whole card."""

    name: str
    columns: tuple[str, ...]
    sql_type: str  # a key of `Dialect.types`


SCORE = TotalKind("score", ("score",), "int")
PROBABILITY = TotalKind("probability", ("probability",), "double")
BAND = TotalKind("band", ("band",), "text")
REASONS = TotalKind("reasons", tuple(f"reason_{n + 1}" for n in range(REASON_COUNT)), "text")

TOTAL_KINDS = {kind.name: kind for kind in (SCORE, PROBABILITY, BAND, REASONS)}


def usual_kinds(card: Scorecard) -> list[TotalKind]:
    """The totals that a card can give as it stands."""
    possible = {
        SCORE: True,
        PROBABILITY: card.scaling is not None,
        BAND: card.bands is not None,
        REASONS: all(points.usual is not None for points in card.features.values()),
    }
    return [kind for kind, is_possible in possible.items() if is_possible]


def band_cuts(card: Scorecard) -> list[int]:
    """The lowest score of each band but the first."""
    if card.bands is None:
        return []
    return [cut for cut in card.bands.cuts or () if isinstance(cut, int)]


class Total(NamedTuple):
    """An output column. `place` counts from 0 among those of its kind."""

    name: str
    kind: TotalKind
    place: int


@dataclass(frozen=True, eq=False)
class Reason:
    """The bins that share a code. It applies where their points are riskier than `baseline`."""

    code: str
    # For each feature that has such a bin, the points by id. A bin with another code counts as
    # the feature's baseline here, so that it adds no shortfall.
    points: Mapping[str, Mapping[int, int]]
    baseline: int  # the sum of those features' baselines

    @property
    def is_shared(self) -> bool:
        return len(self.points) > 1

    @cached_property
    def sums(self) -> dict[int, tuple[int, ...]]:
        """Each sum that its points can have, with a bin of each feature that gives it."""
        sums: dict[int, tuple[int, ...]] = {0: ()}
        for by_id in self.points.values():
            sums = {
                total + points: (*ids, bin_id)
                for total, ids in sums.items()
                for bin_id, points in by_id.items()
            }
        return sums


class Shortfall(NamedTuple):
    """A reason whose points add up to between `least` and `most`, past its baseline."""

    reason: Reason
    least: int
    most: int


@dataclass(frozen=True)
class Scoring:
    """A card that fits its features, and what is wanted of it."""

    card: Scorecard
    features: tuple[Feature, ...]  # the card's, in the spec's order
    kinds: tuple[TotalKind, ...]

    def __post_init__(self) -> None:
        if PROBABILITY in self.kinds:
            self.card.require_scaling()
        if BAND in self.kinds and self.card.bands is None:
            raise Bin2SqlError("the scorecard has no `bands`. Add them, as `bands: {cuts: [600]}`.")
        if REASONS in self.kinds:
            _ = self.baselines  # which refuses a feature with no baseline

    @property
    def totals(self) -> list[Total]:
        return [
            Total(self.card.prefix + name, kind, place)
            for kind in self.kinds
            for place, name in enumerate(kind.columns)
        ]

    @cached_property
    def baselines(self) -> dict[str, int]:
        """The points from which each feature's shortfall is measured."""
        baselines = {}
        for name in (feature.name for feature in self.features):
            baseline = self.card.features[name].usual
            if baseline is None:
                raise Bin2SqlError(
                    f"the scorecard has no `rows` for {name!r}, so reasons have nothing to "
                    "compare with. Give it a `baseline`."
                )
            baselines[name] = baseline
        return baselines

    @cached_property
    def codes(self) -> dict[str, dict[int, str]]:
        """The reason code of each bin of each feature."""
        return {f.name: self.card.features[f.name].codes(f.name) for f in self.features}

    def has_several_codes(self, name: str) -> bool:
        """Whether a feature's points alone may not tell which reason they count for."""
        return len(set(self.codes[name].values())) > 1

    @cached_property
    def reasons(self) -> list[Reason]:
        """One reason for each code, in the order in which they first appear, which breaks ties."""
        by_code: dict[str, dict[str, dict[int, int]]] = {}
        for name, codes in self.codes.items():
            for code in dict.fromkeys(codes.values()):
                by_code.setdefault(code, {})[name] = {
                    bin_id: points if codes[bin_id] == code else self.baselines[name]
                    for bin_id, points in self.card.features[name].by_id.items()
                }
        return [
            Reason(code, points, sum(self.baselines[name] for name in points))
            for code, points in by_code.items()
        ]

    @cached_property
    def shortfalls(self) -> list[Shortfall]:
        """Every shortfall, the largest first. A row's reasons are the first of these that it has.

        A shared code has many, so those of one that follow each other are joined into a range.
        """
        risks = self.card.risks
        sums = [
            (reason, total)
            for reason in self.reasons
            for total in reason.sums
            if risks(total - reason.baseline) > 0
        ]
        sums.sort(key=lambda pair: -risks(pair[1] - pair[0].baseline))
        shortfalls = []
        for reason, run in groupby(sums, key=lambda pair: pair[0]):
            totals = [total for _, total in run]
            if reason.is_shared:
                shortfalls.append(Shortfall(reason, min(totals), max(totals)))
            else:
                shortfalls += [Shortfall(reason, total, total) for total in totals]
        return shortfalls
