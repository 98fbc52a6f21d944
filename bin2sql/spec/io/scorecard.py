"""Reading and writing the `scorecard` key of a spec file."""

import math
from collections.abc import Mapping
from typing import Any

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import BinPoints, Feature, FeaturePoints
from bin2sql.spec.io.nodes import (
    list_of,
    present,
    read_entries,
    read_record,
    read_row_count,
    read_scalar,
    read_switch,
    read_text,
    read_whole,
    record_node,
    text_lines,
    value_list,
)
from bin2sql.spec.io.yaml_reading import guess, is_blank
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

_CARD_KEYS = ("target", "reverse", "scaling", "base", "bands", "features", "fit", "distribution")


def read_scorecard(node: Any) -> Scorecard:
    with under_key("scorecard"):
        entries = read_entries(node, _CARD_KEYS, required=["base", "features"])
        with under_key("base"):
            base = read_whole(entries["base"])
        scaling = _read_scaling(entries.get("scaling", {}))
        target = _read_target(entries["target"]) if "target" in entries else None
        features = _read_features(entries["features"])
        bands = _read_bands(entries["bands"]) if "bands" in entries else None
        fit = _read_fit(entries["fit"]) if "fit" in entries else None
        scores = _read_distribution(entries["distribution"]) if "distribution" in entries else None
        with under_key("reverse"):
            reverse = "reverse" in entries and read_switch(entries["reverse"])
        return Scorecard(
            base, features, scaling, bands, fit, distribution=scores, target=target, reverse=reverse
        )


def _read_scaling(node: Any) -> Scaling | None:
    with under_key("scaling"):
        return None if node == {} else read_record(Scaling, node)


def _read_target(node: Any) -> Target:
    with under_key("target"):
        entries = read_entries(node, ["name", "positive", "weight"], required=["name", "positive"])
        weight = read_text(entries["weight"]) if "weight" in entries else None
        return Target(read_text(entries["name"]), read_scalar(entries["positive"]), weight=weight)


def _read_features(node: Any) -> dict[str, FeaturePoints]:
    features = {}
    for name, points in _mapping(node, "each feature's name to its points").items():
        with under_key(name):
            features[str(name)] = read_record(
                FeaturePoints,
                points,
                bins=list_of(_read_bin_points),
                reason=_read_reason,
                baseline=read_whole,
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


def _read_bands(node: Any) -> Feature:
    with under_key("bands"):
        entries = read_entries(node, ["cuts", "labels"], required=["cuts"])
    return score_bands(entries["cuts"], entries.get("labels"))


def _read_fit(node: Any) -> CardFit:
    with under_key("fit"):
        return read_record(
            CardFit,
            node,
            settings=lambda entry: guess(_mapping(entry, "each setting to its value")),
            left_out=_read_left_out,
            fitted=_read_performance,
            held_out=_read_performance,
            estimated=_read_performance,
        )


def _read_left_out(node: Any) -> dict[str, str]:
    reasons = _mapping(node, "each feature to its reason")
    return {str(name): read_text(reason) for name, reason in reasons.items()}


def _read_performance(node: Any) -> Performance:
    return read_record(Performance, node, rows=read_row_count)


def _read_distribution(node: Any) -> ScoreDistribution:
    # Scores that all fall in one interval have no cuts, and so are saved without that key.
    if isinstance(node, dict) and is_blank(node.get("cuts", "")):
        node = {**node, "cuts": []}
    with under_key("distribution"):
        return read_record(ScoreDistribution, node, rows=list_of(read_row_count))


def _mapping(node: Any, contents: str) -> dict[str, Any]:
    if not isinstance(node, dict):
        raise Bin2SqlError(f"expected a mapping from {contents}.")
    return node


def scorecard_node(card: Scorecard, features: Mapping[str, Feature]) -> Node:
    """The card as a mapping. The spec's `features` give its lines their present labels."""
    return present(
        target=_target_node(card.target) if card.target else None,
        reverse=inline(True) if card.reverse else None,
        scaling=inline(card.scaling.numbers) if card.scaling else None,
        base=inline(card.base),
        bands=_bands_node(card.bands) if card.bands else None,
        features={
            name: _points_node(points, features.get(name)) for name, points in card.features.items()
        },
        fit=record_node(card.fit, left_out=text_lines(card.fit.left_out)) if card.fit else None,
        distribution=record_node(card.distribution) if card.distribution else None,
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
    digest = inline(points.digest) if points.digest else None
    return record_node(points, first=("reason", "baseline"), bins=lines, digest=digest)
