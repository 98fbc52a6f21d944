"""Recording what drift compares new rows with: all the rows of each bin, and of each score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.scorecards import points
from bin2sql.scorecards.binned_rows import count_scores, has_weightless_rows, leaves_rows_out
from bin2sql.scorecards.totals import Cells
from bin2sql.sources.base import Source
from bin2sql.spec.baseline import Unmerged, score_digest
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import auc_and_ks, effective_rows
from bin2sql.spec.records import BinWeight, Target
from bin2sql.spec.scorecard import ScoreDistribution
from bin2sql.spec.transform import Array, bin_places
from bin2sql.spec.values import significant

_DECILES = 10
# The significant digits that are recorded, since sources add up in different orders.
_WEIGHT_DIGITS, _OTHER_DIGITS = 12, 6


def count_all_rows(
    source: Source, features: Sequence[Feature], target: Target, left_out: bool | None = None
) -> list[Feature]:
    """Give features that were counted on this source their `all_rows` and any `all_weights`.

    `left_out` is whether the target leaves some rows out of a count, if that is already known.
    """
    done = {feature.name: feature for feature in features}
    lacking = [feature for feature in features if _lacks_baseline(feature)]
    if not lacking:
        return list(features)
    if left_out is None:
        left_out = leaves_rows_out(source, target)
    if target.weight:
        renewed = _with_weights(source, lacking, target, left_out)
    else:
        renewed = _with_rows(source, lacking, left_out)
    return list((done | {feature.name: feature for feature in renewed}).values())


def row_changes(source: Source, spec: Binning) -> list[int]:
    """For every bin that a spec has counted, how many more rows this source has in it."""
    recorded = {
        name: feature.counted.all_rows
        for name, feature in spec.features.items()
        if feature.counted and feature.counted.all_rows and not feature.counted.data
    }
    tallies = _unmerged_tallies(source, [spec.features[name] for name in recorded], Target())
    changes = []
    for name, tally in tallies.items():
        before, now = recorded[name], _rows_by_id(spec.features[name], tally)
        changes += [now.get(bin_id, 0) - before.get(bin_id, 0) for bin_id in {*before, *now}]
    return changes


def _lacks_baseline(feature: Feature) -> bool:
    counted = feature.require_counted("rows")
    return counted.all_rows is None or bool(counted.target.weight and counted.all_weights is None)


def _with_rows(source: Source, features: Sequence[Feature], left_out: bool) -> list[Feature]:
    """Rows are read again only for the features with merges, unless some were `left_out`."""
    unread = [feature for feature in features if left_out or Unmerged.of(feature).differs]
    tallies = _unmerged_tallies(source, unread, Target())
    renewed = []
    for feature in features:
        counted = feature.require_counted("rows")
        all_rows = counted.bin_rows
        if feature.name in tallies:
            all_rows = _rows_by_id(feature, tallies[feature.name])
        renewed.append(feature.with_statistics(replace(counted, all_rows=all_rows)))
    return renewed


def _with_weights(
    source: Source, features: Sequence[Feature], target: Target, left_out: bool
) -> list[Feature]:
    """One count serves for the rows, their weights and their classes, unless some were left out."""
    by_class = target if target.kind == "binary" else Target(weight=target.weight)
    outcomes = weighed = everyone = _unmerged_tallies(source, features, by_class)
    if left_out and by_class.name:
        weighed = everyone = _unmerged_tallies(source, features, Target(weight=target.weight))
    if has_weightless_rows(source, target):
        everyone = _unmerged_tallies(source, features, Target())
    renewed = []
    for feature in features:
        weights = zip(Unmerged.of(feature).hosts, _bin_weights(weighed[feature.name]), strict=True)
        classes = outcomes[feature.name].class_effective_rows.tolist() if by_class.name else []
        counted = replace(
            feature.require_counted("rows"),
            all_rows=_rows_by_id(feature, everyone[feature.name]),
            all_weights={bin_id: item for bin_id, item in weights if item.weight},
            effective_rows=tuple(significant(rows, _OTHER_DIGITS) for rows in classes),
        )
        renewed.append(feature.with_statistics(counted))
    return renewed


def _unmerged_tallies(
    source: Source, features: Sequence[Feature], target: Target
) -> dict[str, Tally]:
    """Each feature's totals, with a cell for each bin that it has before merges."""
    unmerged = [Unmerged.of(feature).feature for feature in features]
    groups = source.joint_tallies([[feature] for feature in unmerged], target) if features else ()
    return {
        feature.name: tally.pooled(bin_places(feature.rule, ids.values), len(feature.rule.keys))
        for feature, ([ids], tally) in zip(unmerged, groups, strict=True)
    }


def _rows_by_id(feature: Feature, tally: Tally) -> dict[int, int]:
    by_id = zip(Unmerged.of(feature).hosts, tally.rows.sum(axis=0).tolist(), strict=True)
    return {bin_id: rows for bin_id, rows in by_id if rows}


def _bin_weights(tally: Tally) -> list[BinWeight]:
    weights = tally.weights.sum(axis=0)
    effective = effective_rows(weights, tally.squared_weights.sum(axis=0))
    return [
        BinWeight(significant(weight, _WEIGHT_DIGITS), significant(rows, _OTHER_DIGITS))
        for weight, rows in zip(weights.tolist(), effective.tolist(), strict=True)
    ]


def ready_for_drift(spec: AnySpec, source: Source, scores: Array, cells: Cells) -> AnySpec:
    """Give a spec whose card is new the drift baselines of its pairs and of its score.

    `scores` and `cells` are those of the rows that the card was fitted on.
    """
    features = list(spec.features.values())
    counted = [f.counted for f in features if f.counted and f.counted.all_rows is not None]
    left_out = any(sum((item.all_rows or {}).values()) > item.rows for item in counted)
    if not counted:
        left_out = leaves_rows_out(source, spec.target)
    spec = spec.with_features(count_all_rows(source, features, spec.target, left_out))
    if left_out:
        scores, cells = count_scores(spec, source, Target(weight=spec.target.weight))
    return _with_scores(spec, _distribution(spec, source, scores, cells))


def with_distribution(spec: AnySpec, source: Source) -> AnySpec:
    """The spec with the distribution and Gini of these rows' scores, if its card is not stale."""
    if spec.scorecard is None or spec.stale_points:
        return spec
    target, gini = spec.target, None
    if target.kind == "binary":
        scores, cells = count_scores(spec, source, target)
        auc, _ = auc_and_ks(cells.weights[0], cells.weights[1], spec.scorecard.risks(scores))
        gini = round(2 * auc - 1, _OTHER_DIGITS)
    if gini is None or leaves_rows_out(source, target):
        scores, cells = count_scores(spec, source, Target(weight=target.weight))
    return _with_scores(spec, replace(_distribution(spec, source, scores, cells), gini=gini))


def _distribution(spec: AnySpec, source: Source, scores: Array, cells: Cells) -> ScoreDistribution:
    """Ten intervals of about equal weight, from the scores of all the rows that have any."""
    cuts = points.equal_bands(scores, cells, _DECILES)

    def by_interval(scores: Array, cells: Cells) -> Tally:
        return cells.tally.pooled(np.searchsorted(cuts, scores, "right"), len(cuts) + 1)

    weighed = everyone = by_interval(scores, cells)
    if has_weightless_rows(source, spec.target):
        everyone = by_interval(*count_scores(spec, source, Target()))
    weights = _bin_weights(weighed) if spec.target.weight else []
    rows = everyone.rows.sum(axis=0).tolist()
    return ScoreDistribution(tuple(cuts), tuple(rows), score_digest(spec), tuple(weights))


def _with_scores(spec: AnySpec, distribution: ScoreDistribution) -> AnySpec:
    return replace(spec, scorecard=replace(spec.require_scorecard(), distribution=distribution))
