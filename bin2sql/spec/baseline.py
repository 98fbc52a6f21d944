"""What drift compares new rows with: the shares of each bin before merges, and of each score."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.cross import MAX_COMBINATIONS
from bin2sql.spec.feature import Feature, digest_of
from bin2sql.spec.measures import Shares
from bin2sql.spec.records import BinWeight, Statistics
from bin2sql.spec.rules import MISSING, UNSEEN, Grid, Groups, combinations
from bin2sql.spec.scorecard import Scorecard, ScoreDistribution
from bin2sql.spec.values import parse
from bin2sql.wording import command


@dataclass(frozen=True)
class Unmerged:
    """A feature's bins, with missing, rare, unseen and special values in bins of their own."""

    feature: Feature
    hosts: Mapping[int, int]  # for each of those bins, the id that its rows have after merges

    @classmethod
    def of(cls, feature: Feature) -> "Unmerged":
        if feature.cross:
            return _unmerged_cross(feature)
        if not feature.merge:
            return cls.as_is(feature)
        apart = replace(feature, merge={}, fit=None, statistics=None)
        return cls(apart, {bin_id: feature.rule.final_id(bin_id) for bin_id in apart.rule.keys})

    @classmethod
    def as_is(cls, feature: Feature) -> "Unmerged":
        return cls(feature, {bin_id: bin_id for bin_id in feature.rule.keys})

    @property
    def differs(self) -> bool:
        return any(bin_id != host for bin_id, host in self.hosts.items())


def _unmerged_cross(cross: Feature) -> Unmerged:
    """Each bin, split by the first axis on which a row is missing, rare, unseen or special."""
    assert isinstance(cross.rule, Grid)
    axes = [Unmerged.of(axis) for axis in cross.cross]
    if math.prod(len(axis.hosts) for axis in axes) > MAX_COMBINATIONS:
        axes = [Unmerged.as_is(axis) for axis in cross.cross]
    parts = []  # for each combination: its bin, and then any axis and reserved id
    for ids in combinations(tuple(axis.feature.rule for axis in axes)):
        merged = tuple(axis.hosts[bin_id] for axis, bin_id in zip(axes, ids, strict=True))
        reserved = next(((place, bin_id) for place, bin_id in enumerate(ids) if bin_id < 0), ())
        parts.append((cross.rule.by_combination[merged], *reserved))

    # A bin's first part keeps its id, and the others are numbered after the last bin.
    id_of: dict[tuple[int, ...], int] = {}
    hosts: dict[int, int] = {}
    spare_id = cross.size
    for part in sorted(set(parts)):
        host = part[0]
        if host in hosts:
            id_of[part], spare_id = spare_id, spare_id + 1
        else:
            id_of[part] = host
        hosts[id_of[part]] = host
    if spare_id == cross.size:
        return Unmerged.as_is(cross)
    apart = Feature(
        cross.name,
        cross=[axis.feature for axis in axes],
        combinations=[id_of[part] for part in parts],
        label_style=cross.label_style,
    )
    return Unmerged(apart, dict(sorted(hosts.items())))


@dataclass(frozen=True)
class Baseline:
    """The bins on which a feature's drift is measured, and the rows that each had."""

    feature: Feature  # as the spec has it
    bins: Unmerged
    rows: Mapping[int, int]  # for every one of `bins`, in their order

    @classmethod
    def of(cls, feature: Feature) -> "Baseline":
        """A feature's baseline.

        An older spec does not record the rows before merges. They are then worked out from its
        categories, or else drift is measured on the merged bins.
        """
        counted = feature.require_counted("counts to measure drift against")
        bins, rows = Unmerged.of(feature), counted.all_rows
        if rows is None and bins.differs and counted.categories:
            rows = _rows_by_categories(feature, bins, counted)
        elif rows is None:
            bins, rows = Unmerged.as_is(feature), counted.bin_rows
        weights = counted.all_weights or {}
        has_weight = not weights or any(item.weight for item in weights.values())
        all_bins_exist = {*rows, *weights} <= bins.hosts.keys()
        if not (any(rows.values()) and has_weight and all_bins_exist):
            raise Bin2SqlError(
                f"feature {feature.name!r} has no rows counted for its bins. Run "
                f"{command('bin2sql recount DATA')}."
            )
        return cls(feature, bins, {bin_id: rows.get(bin_id, 0) for bin_id in bins.hosts})

    @property
    def shares(self) -> Shares:
        """How the fitted rows were spread over the bins.

        If the spec records no weights before merges, each row weighs the mean of its merged bin.
        """
        counted = self.feature.require_counted("counts")
        if counted.all_weights and counted.all_rows is not None:
            weights = [counted.all_weights.get(bin_id, BinWeight(0, 0)) for bin_id in self.rows]
            return _shares_of(weights, self.rows.values())
        mean_weights = {b.id: b.weighted_rows / b.rows for b in counted.bins if b.rows}
        overall = counted.weighted_rows / (counted.rows or 1)
        weights = [
            BinWeight(rows * mean_weights.get(self.bins.hosts[bin_id], overall), rows)
            for bin_id, rows in self.rows.items()
        ]
        return _shares_of(weights, self.rows.values())

    @property
    def risks(self) -> list[float]:
        """Each bin's fitted rate or mean, by which it ranks new outcomes."""
        rates = {item.id: item.rate for item in self.feature.require_counted("counts").bins}
        return [rates[host] or 0.0 for host in self.bins.hosts.values()]

    @property
    def points(self) -> dict[int, int]:
        """Each bin's points, if the feature is in a scorecard."""
        if self.feature.points is None:
            return {}
        by_id = self.feature.points.by_id
        return {bin_id: by_id[host] for bin_id, host in self.bins.hosts.items()}


def _shares_of(bins: Sequence[BinWeight], rows: Iterable[int]) -> Shares:
    weights, effective = np.array(bins, float).T
    return Shares(weights, weights * (weights / np.where(effective > 0, effective, 1)), sum(rows))


def _rows_by_categories(feature: Feature, bins: Unmerged, counted: Statistics) -> Counter[int]:
    """Each category's rows go to its own bin. What that leaves of a bin was missing or unseen."""
    rule = bins.feature.rule
    assert isinstance(rule, Groups)
    rows, left = Counter[int](), Counter(counted.bin_rows)
    for name, category_rows, *_ in counted.categories:
        bin_id = rule.listed.get(parse(rule.type, name), UNSEEN)
        rows[bin_id] += category_rows
        left[bins.hosts[bin_id]] -= category_rows
    for host, unlisted_rows in left.items():
        merged_in = (
            bin_id for bin_id in (MISSING, UNSEEN) if feature.rule.final_id(bin_id) == host
        )
        if unlisted_rows > 0:
            rows[next(merged_in, host)] += unlisted_rows
    return rows


def score_digest(spec: Binning) -> str:
    """Stands for all that decides each row's score."""
    card = spec.require_scorecard()
    return digest_of(
        card.digest, [spec.feature(name).bins_digest for name in sorted(card.features)]
    )


def current_card(spec: Binning) -> Scorecard | None:
    """Return the spec's scorecard, unless it is stale and so can score no row."""
    return None if spec.stale_points else spec.scorecard


def score_baseline(spec: Binning) -> ScoreDistribution | None:
    """The distribution of the scores, if it was counted for the card as it stands."""
    if spec.scorecard is None or spec.scorecard.distribution is None or spec.stale_points:
        return None
    distribution = spec.scorecard.distribution
    return distribution if distribution.digest == score_digest(spec) else None


def score_cuts(spec: Binning) -> tuple[int, ...]:
    """Return the cuts between the score's intervals. With no distribution there is one interval."""
    distribution = score_baseline(spec)
    return distribution.cuts if distribution else ()


def score_shares(spec: Binning) -> Shares | None:
    """Return the shares of the score's intervals, if the spec has them for the card as it stands.

    A weighted spec that has only the intervals' rows, and not their weights, has no shares.
    """
    if (distribution := score_baseline(spec)) is None:
        return None
    if distribution.weights:
        return _shares_of(distribution.weights, distribution.rows)
    if spec.target.weight:
        return None
    return _shares_of([BinWeight(rows, rows) for rows in distribution.rows], distribution.rows)


def unwatched(spec: Binning) -> list[str]:
    """The features that fail no drift check unless they are named: those that a card left out.

    A spec that lacks some of its card's features was chosen by name, so it has none.
    """
    if spec.scorecard is None or not spec.scorecard.features.keys() <= spec.features.keys():
        return []
    return [name for name in spec.features if name not in spec.scorecard.features]
