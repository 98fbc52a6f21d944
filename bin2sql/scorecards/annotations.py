"""What users wrote on a scorecard and its pairs, carried over to the card that replaces it.

Whatever the new card has no place for is quoted in a warning.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from bin2sql.errors import listing
from bin2sql.messages import notes
from bin2sql.scorecards.options import rescaled_cuts
from bin2sql.spec.binning import Binning
from bin2sql.spec.edits import without_values
from bin2sql.spec.feature import Feature, FeaturePoints
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.scorecard import Scorecard

AnySpec = TypeVar("AnySpec", bound=Binning)


def with_annotations(new: AnySpec, old: Binning) -> AnySpec:
    """A spec whose card is new, with the old one's reason codes, labels and notes."""
    card = new.require_scorecard()
    if old.scorecard:
        bands = _labelled_bands(card, old.scorecard)
        card = replace(card, features=_coded_points(card, old.scorecard), bands=bands)
    return replace(new.with_features(_annotated_pairs(new, old)), scorecard=card)


def _coded_points(card: Scorecard, last: Scorecard) -> dict[str, FeaturePoints]:
    """Reason codes outlast a fit. A baseline does not, as the points around it have moved."""
    baselines = {n: p.baseline for n, p in last.features.items() if p.baseline is not None}
    codes = {name: points.reason for name, points in last.features.items() if points.reason}
    if baselines:
        notes.warning(f"Dropped the baseline of {_quoted(baselines)}, as the points are new.")
    if unused := {name: code for name, code in codes.items() if name not in card.features}:
        notes.warning(f"Dropped the reason code of {_quoted(unused)}, now out of the scorecard.")
    return {name: replace(points, reason=codes.get(name)) for name, points in card.features.items()}


def _labelled_bands(card: Scorecard, last: Scorecard) -> Feature | None:
    labels = last.bands.labels if last.bands else None
    if not (labels and card.bands):
        return card.bands
    if len(labels) != card.bands.size:
        dropped = listing(labels, len(labels))
        notes.warning(f"Dropped the bands' labels ({dropped}), which no longer fit.")
        return card.bands
    cuts, scaling = band_cuts(last), card.require_scaling()
    if band_cuts(card) != rescaled_cuts(cuts, last.scaling or scaling, scaling):
        notes.warning("The bands moved, and their labels stayed. Check that they fit.")
    return replace(card.bands, labels=labels)


def _annotated_pairs(new: Binning, old: Binning) -> list[Feature]:
    """Each new pair that crosses the same features as an old one, with what was written on that."""
    successors = {_crossed(pair): pair for pair in new.features.values() if pair.is_pair}
    annotated = []
    lost_notes: dict[str, str] = {}
    for last in (feature for feature in old.features.values() if feature.is_pair):
        pair = successors.get(_crossed(last))
        if pair is None:
            if last.note:
                lost_notes[last.name] = last.note
            continue
        if last.note and pair.bins_digest != last.bins_digest:
            notes.warning(
                f"The bins of {pair.name} moved, and its note stayed. Check that it fits."
            )
        last_axes = {axis.name: axis for axis in last.cross}
        axes = [_annotated_axis(axis, last_axes[axis.name]) for axis in pair.cross]
        annotated.append(replace(pair, cross=axes, note=last.note, label_style=last.label_style))
    if lost_notes:
        notes.warning(f"Dropped the note of {_quoted(lost_notes)}, now out of the scorecard.")
    return annotated


def _crossed(pair: Feature) -> frozenset[str]:
    return frozenset(axis.name for axis in pair.cross)


def _annotated_axis(axis: Feature, last: Feature) -> Feature:
    """An axis is a copy of a feature, whose own labels and note come first."""
    if last.bins_digest == axis.bins_digest:
        reserved = {**without_values(last.reserved), **axis.reserved}
        axis = replace(axis, labels=axis.labels or last.labels, reserved=reserved)
    return replace(axis, note=axis.note or last.note)


def _quoted(by_feature: Mapping[str, object]) -> str:
    return listing([f"{name} ({words!r})" for name, words in by_feature.items()], len(by_feature))
