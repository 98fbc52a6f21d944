"""What users wrote on a scorecard and its pairs, carried over to the card that replaces it.

Whatever the new card has no place for is quoted in a warning.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from bin2sql.errors import listing
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.edits import without_values
from bin2sql.spec.feature import Feature, FeaturePoints
from bin2sql.spec.scorecard import Scorecard, bin_contents, bins_by_name
from bin2sql.spec.values import spell

AnySpec = TypeVar("AnySpec", bound=Binning)


def with_annotations(new: AnySpec, old: Binning) -> AnySpec:
    """A spec whose card is new, with the old one's reason codes and notes."""
    card = new.require_scorecard()
    if old.scorecard:
        card = replace(card, features=_coded_points(new, old.scorecard))
        new = new.with_features(_features_taken_out(new, old.scorecard))
    return with_waiting_codes(
        replace(new.with_features(_annotated_pairs(new, old)), scorecard=card)
    )


def with_waiting_codes(spec: AnySpec) -> AnySpec:
    """The spec with its recipes' reason codes moved to the card, where that has their bins."""
    moved: dict[str, FeaturePoints] = {}
    for name, feature in spec.features.items():
        points = feature.points
        if not (points and points.fits(feature) and (feature.reason or feature.reasons)):
            continue
        ids = bins_by_name(feature)
        codes = {ids[key]: code for key, code in feature.reasons.items() if key in ids}
        if lost := {
            k: code for k, code in feature.reasons.items() if k not in ids or codes[ids[k]] != code
        }:
            notes.warning(
                f"Dropped the reason code of {_quoted(lost)}, as {name} has no bin for that alone."
            )
        moved[name] = _with_codes(points, feature.reason or points.reason, codes)
    if not moved:
        return spec
    card = spec.require_scorecard()
    emptied = (replace(spec.features[name], reason=None, reasons={}) for name in moved)
    card = replace(card, features={**card.features, **moved})
    return replace(spec.with_features(emptied), scorecard=card)


def _with_codes(
    points: FeaturePoints, reason: str | None, by_id: Mapping[int, str]
) -> FeaturePoints:
    lines = tuple(replace(line, reason=by_id.get(line.id, line.reason)) for line in points.bins)
    return replace(points, reason=reason, bins=lines)


def _coded_points(new: Binning, last: Scorecard) -> dict[str, FeaturePoints]:
    """Reason codes outlast a fit. A baseline does not, as the points around it have moved."""
    features = dict(new.require_scorecard().features)
    baselines = {n: p.baseline for n, p in last.features.items() if p.baseline is not None}
    if baselines:
        notes.warning(f"Dropped the baseline of {_quoted(baselines)}, as the points are new.")
    unused: dict[str, str] = {}
    for name, points in last.features.items():
        if name in features:
            codes = _surviving_codes(points, new.features[name])
            features[name] = _with_codes(features[name], points.reason, codes)
        if name in new.features:
            continue
        if points.reason:
            unused[name] = points.reason
        unused |= {f"{name} {line.label}": line.reason for line in points.bins if line.reason}
    if unused:
        notes.warning(f"Dropped the reason code of {_quoted(unused)}, now out of the spec.")
    return features


def _features_taken_out(new: Binning, last: Scorecard) -> Iterator[Feature]:
    """The features that have lost their points, with their codes waiting for the next ones."""
    for name, points in last.features.items():
        if (feature := new.features.get(name)) is None or feature.points:
            continue
        names = lasting_names(feature)
        codes = {names[i]: code for i, code in _surviving_codes(points, feature).items()}
        reason = feature.reason or points.reason
        yield replace(feature, reason=reason, reasons={**codes, **feature.reasons})


def lasting_names(feature: Feature) -> dict[int, str]:
    """By id, the name under which a bin's code waits in the feature's `reasons`."""
    # A group's default label is only its number, so a category names it more lastingly.
    names = {item.id: item.label for item in feature.bins}
    return names | {bin_id: spell(value) for value, bin_id in reversed(feature.listed.items())}


def _surviving_codes(last: FeaturePoints, feature: Feature) -> dict[int, str]:
    """The codes of the last card's bins that hold the same values as before, by their new ids."""
    coded = [(line, line.reason) for line in last.bins if line.reason]
    ids = {holds: bin_id for bin_id, holds in bin_contents(feature).items()} if coded else {}
    codes, lost = {}, {}
    for line, code in coded:
        # Bins that were edited in the file leave only the line's label to go by.
        bin_id = ids.get(line.holds or line.label)
        if bin_id is not None:
            codes[bin_id] = code
        elif code not in feature.reasons.values():  # which a recipe has given again
            lost[f"{feature.name} {line.label or line.id}"] = code
    if lost:
        notes.warning(
            f"Dropped the reason code of {_quoted(lost)}, as such a bin no longer exists."
        )
    return codes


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
