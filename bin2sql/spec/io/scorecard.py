"""Reading and writing the `scorecard` key of a spec file."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import BinPoints, Feature, FeaturePoints
from bin2sql.spec.io.nodes import (
    key_types,
    list_of,
    present,
    read_entries,
    read_fields,
    read_mapping,
    read_record,
    read_row_count,
    read_scalar,
    read_text,
    read_whole,
    record_node,
    required_keys,
    value_list,
)
from bin2sql.spec.io.yaml_reading import is_blank
from bin2sql.spec.io.yaml_writing import Node, inline
from bin2sql.spec.records import Target
from bin2sql.spec.scorecard import (
    CardFit,
    Performance,
    Scaling,
    Scorecard,
    ScoreDistribution,
    score_bands,
)
from bin2sql.spec.validation import require_name, under_key

_ORDER = ("target", "reverse", "scaling", "base", "bands", "features", "fit", "distribution")


def read_scorecard(node: Any) -> Scorecard:
    entries = read_entries(node, key_types(Scorecard), required_keys(Scorecard))
    features = _read_features(entries.pop("features"))
    fields = read_fields(
        Scorecard,
        entries,
        target=_read_target,
        scaling=lambda entry: None if entry == {} else read_record(Scaling, entry),
        base=read_whole,
        bands=lambda entry: score_bands(**read_entries(entry, ["cuts", "labels"], ["cuts"])),
        fit=_read_fit,
        distribution=_read_distribution,
    )
    return Scorecard(features=features, **fields)


def _read_target(node: Any) -> Target:
    entries = read_entries(node, ["name", "positive", "weight"], required=["name", "positive"])
    return read_record(Target, entries, positive=read_scalar)


def _read_features(node: Any) -> dict[str, FeaturePoints]:
    features, bins = {}, list_of(_read_bin_points)
    for name, points in read_mapping(node, "each feature's name to its points").items():
        with under_key(name):
            features[str(name)] = read_record(
                FeaturePoints, points, bins=bins, reason=_read_reason, baseline=read_whole
            )
    return features


def _read_reason(node: Any) -> str:
    reason = read_text(node)
    require_name(reason, "reason")
    return reason


def _read_bin_points(node: Any) -> BinPoints:
    line = read_record(BinPoints, node, id=read_whole, points=read_whole, reason=_read_reason)
    if line.rows is not None and not 0 <= line.rows < math.inf:
        raise Bin2SqlError(f"`rows` cannot be {line.rows}. Undo the edit.")
    return line


def _read_fit(node: Any) -> CardFit:
    measured = partial(read_record, Performance, rows=read_row_count)
    return read_record(CardFit, node, fitted=measured, held_out=measured, estimated=measured)


def _read_distribution(node: Any) -> ScoreDistribution:
    # Scores that all fall in one interval have no cuts, and so are saved without that key.
    if isinstance(node, dict) and is_blank(node.get("cuts", "")):
        node = {**node, "cuts": []}
    return read_record(ScoreDistribution, node, rows=list_of(read_row_count))


def scorecard_node(card: Scorecard, features: Mapping[str, Feature]) -> Node:
    """The card as a mapping. The spec's `features` give its lines their present labels."""
    points = {
        name: _points_node(lines, features.get(name)) for name, lines in card.features.items()
    }
    return record_node(
        card,
        _ORDER,
        target=_target_node(card.target) if card.target else None,
        scaling=inline(card.scaling.numbers) if card.scaling else None,
        bands=_bands_node(card.bands) if card.bands else None,
        features=points,
    )


def _target_node(target: Target) -> Node:
    weight = {"weight": target.weight} if target.weight else {}
    return inline({"name": target.name, "positive": target.positive, **weight})


def _bands_node(bands: Feature) -> Node:
    return {
        "cuts": value_list(bands.cuts or ()),
        **present(labels=tuple(map(inline, bands.labels or ()))),
    }


def _points_node(points: FeaturePoints, feature: Feature | None) -> Node:
    labels = {}
    if feature and points.fits(feature):
        labels = {item.id: item.label for item in feature.bins}
    lines: list[Node] = []
    for line in points.bins:
        entries = {**vars(line), "label": labels.get(line.id, line.label) or None}
        if labels:  # the feature's bins are still those of the line
            del entries["holds"]
        lines.append(inline({key: value for key, value in entries.items() if value is not None}))
    return record_node(points, ("reason", "baseline"), bins=lines)
