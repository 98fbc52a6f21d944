"""Unsaved changes to a spec's bins and to its card, and the spec that they make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from bin2sql.editor.count_cache import CountCache
from bin2sql.editor.versions import Version, same_bins
from bin2sql.options import FOLDS, CardOptions, TargetOptions
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import DataRecord
from bin2sql.spec.scorecard import bin_contents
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
        feature, card = spec.features.get(self.feature), spec.scorecard
        if feature is None or card is None:
            return ""
        if self.subject == "place":
            has_it = (p for p in PLACES if self.feature.lower() in map(str.lower, _placed(spec, p)))
            return next(has_it, "")
        if feature.points and self.holds:
            lines = (line for line in feature.points.bins if line.holds == self.holds)
            return next((line.reason or "" for line in lines), "")
        return "" if self.holds else (feature.points or feature).reason or ""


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
    """The spec with the chosen reason codes, as far as its card has their features and bins."""
    if spec.scorecard is None:
        return spec
    features = dict(spec.scorecard.features)
    for (subject, name, holds), text in choices.items():
        if subject != "reason" or name not in features:
            continue
        points, code = features[name], text or None
        if not holds:
            features[name] = replace(points, reason=code)
        elif name not in spec.stale_points:
            contents = bin_contents(spec.features[name])
            lines = (
                replace(line, reason=code, holds=None) if contents[line.id] == holds else line
                for line in points.bins
            )
            features[name] = replace(points, bins=tuple(lines))
    return replace(spec, scorecard=replace(spec.scorecard, features=features))


def lost_reasons(spec: Binning, choices: Mapping[Choice, str]) -> list[str]:
    """A warning for each chosen reason code that `with_reasons` found no place for."""
    return [
        f"The reason {text!r} is left out, as the card has no such points of {choice.feature}."
        for choice, text in choices.items()
        if choice.subject == "reason" and text and choice.in_spec(spec) != text
    ]
