"""Unsaved changes to a spec's bins and to its card, and the spec that they make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.versions import Version, same_bins
from bin2sql.options import FOLDS, CardOptions, TargetOptions
from bin2sql.scorecards.annotations import lasting_names
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, FeaturePoints
from bin2sql.spec.records import DataRecord
from bin2sql.spec.scorecard import bin_contents, bins_by_name
from bin2sql.workflow.exclusions import as_texts
from bin2sql.workflow.scorecard import with_scorecard
from bin2sql.workflow.spec_updates import merged

PLACES = {"in": "keep", "out": "exclude"}  # each with the option of `scorecard` that it stands for


class Choice(NamedTuple):
    """Something about the card that the user can set to a text. An empty text sets nothing.

    A feature's `place` is one of `PLACES`. A `reason` is the code of a feature, or of the bin that
    `holds` some values.
    """

    subject: Literal["place", "reason", "card"]
    feature: str = ""
    holds: str = ""

    def in_spec(self, spec: Binning) -> str:
        """The text that a spec has for this."""
        if (feature := spec.features.get(self.feature)) is None:
            return ""
        if self.subject == "place":
            has_it = (p for p in PLACES if self.feature.lower() in map(str.lower, _placed(spec, p)))
            return next(has_it, "")
        if not self.holds:
            return (feature.points or feature).reason or ""
        if feature.points:
            codes = (line.reason for line in feature.points.bins if line.holds == self.holds)
            return next(codes, None) or ""
        return next((feature.reasons[key] for key in _waiting_for(feature, self.holds)), "")


NEW_CARD = Choice("card")  # set to fit a card where there is none, or only one made by hand


@dataclass(frozen=True)
class Draft:
    """The changes that a new card depends on. Reasons are written on the card afterwards."""

    versions: tuple[Version, ...]
    places: tuple[tuple[str, str], ...]  # by feature
    is_for_saving: bool  # only then does the card need its standard errors

    def with_card(self, saved: Binning, cache: CountCache) -> Binning:
        """The spec that `recount` and then `scorecard` would give."""
        spec = counted_spec(saved, self.versions, cache, for_card=True)
        options = card_options(spec, dict(self.places))
        return with_scorecard(
            spec,
            cache.rows,
            TargetOptions(),
            options,
            force=True,
            opener=cache.opener,
            with_errors=self.is_for_saving,
        )


def card_options(spec: Binning, places: Mapping[str, str]) -> CardOptions:
    """The options that give these features their places, and leave the others theirs."""
    if not places:
        return CardOptions()
    moved = set(map(str.lower, places))

    def names_for(place: str) -> list[str]:
        staying = [name for name in _placed(spec, place) if name.lower() not in moved]
        return staying + [name for name in places if places[name] == place]

    kept = [name for name in names_for("in") if name in spec.features]
    # The empty name clears the recorded ones, and those that still hold are given again.
    return CardOptions(keep=kept, exclude=["", *names_for("out")])


def _placed(spec: Binning, place: str) -> list[str]:
    """The names and patterns to which a spec's card gives a place."""
    fit = spec.scorecard.fit if spec.scorecard else None
    return as_texts(fit.settings.get(PLACES[place]) if fit else None)


def with_versions(saved: Binning, versions: Iterable[Version]) -> Binning:
    """The spec with the edited features. Only one whose bins are the same keeps its statistics."""
    features = []
    for version in versions:
        mine, old = version.feature, saved.features.get(version.feature.name)
        if old is not None and same_bins(mine, old):
            features.append(replace(old, note=mine.note))
        else:
            features.append(mine.with_statistics(None))
    return saved.with_features(features)


def counted_spec(
    saved: Binning, versions: Iterable[Version], cache: CountCache, for_card: bool = False
) -> Binning:
    """The spec with the edited features, and whatever lacks statistics counted as by `recount`.

    A card weighs its features against each other, so for one all are counted in the same way.
    """
    spec, spec_rows = with_versions(saved, versions), saved.data or DataRecord()

    def needs_counting(feature: Feature) -> bool:
        if feature.counted is None or spec.target != cache.target:
            return True
        strength, rows = feature.counted.strength, feature.counted.data or spec_rows
        is_alike = strength and strength.folds == FOLDS and cache.record.same_rows(rows)
        return for_card and not is_alike and not feature.is_pair

    uncounted = list(filter(needs_counting, spec.features.values()))
    if not uncounted:
        return spec
    return merged(spec, cache.recounted(uncounted), cache.target, cache.record)


def with_reasons(spec: Binning, choices: Mapping[Choice, str]) -> Binning:
    """The spec with the chosen reason codes. Those of a feature with no points wait under it."""
    for (subject, name, holds), text in choices.items():
        if subject != "reason" or name not in spec.features:
            continue
        feature, card = spec.features[name], spec.scorecard
        if card and feature.points:
            points = _coded_points(feature, feature.points, holds, text or None)
            spec = replace(spec, scorecard=replace(card, features={**card.features, name: points}))
        else:
            spec = spec.with_features([_coded_feature(feature, holds, text or None)])
    return spec


def _coded_points(
    feature: Feature, points: FeaturePoints, holds: str, code: str | None
) -> FeaturePoints:
    if not holds:
        return replace(points, reason=code)
    contents = bin_contents(feature) if points.fits(feature) else {}
    lines = (
        replace(line, reason=code, holds=holds if code else None)
        if contents.get(line.id, line.holds) == holds
        else line
        for line in points.bins
    )
    return replace(points, bins=tuple(lines))


def _coded_feature(feature: Feature, holds: str, code: str | None) -> Feature:
    if not holds:
        return replace(feature, reason=code)
    replaced, names = _waiting_for(feature, holds), lasting_names(feature)
    codes = {key: other for key, other in feature.reasons.items() if key not in replaced}
    if code:
        codes |= {names[i]: code for i, text in bin_contents(feature).items() if text == holds}
    return replace(feature, reasons=codes)


def _waiting_for(feature: Feature, holds: str) -> list[str]:
    """The keys of a feature's `reasons` that name the bin which holds these values."""
    ids, contents = bins_by_name(feature), bin_contents(feature)
    return [key for key in feature.reasons if key in ids and contents[ids[key]] == holds]


def lost_reasons(spec: Binning, choices: Mapping[Choice, str]) -> list[str]:
    """A warning for each chosen reason code that `with_reasons` found no place for."""
    return [
        f"The reason {text!r} is left out, as {choice.feature} no longer has that bin."
        for choice, text in choices.items()
        if choice.subject == "reason" and text and choice.in_spec(spec) != text
    ]
