"""Which bin a reason code is meant for: one that a recipe names, or one of a card's old bins."""

from collections.abc import Mapping
from dataclasses import replace

from bin2sql.spec.feature import Feature, FeaturePoints, digest_of
from bin2sql.spec.labels import bin_labels
from bin2sql.spec.rules import Grid, Groups, special_id
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.values import spell


def bins_by_name(feature: Feature) -> dict[str, int]:
    """Each bin's id, by what a recipe may call it: its label, a value that it lists, or its key."""
    keys = {item.key: item.id for item in feature.bins}
    values = {spell(value): bin_id for value, bin_id in feature.listed.items()}
    return keys | values | {item.label: item.id for item in feature.bins}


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
