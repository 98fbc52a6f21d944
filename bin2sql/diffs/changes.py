"""What changed between two specs."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from bin2sql.reports.tables import combination_labels, input_text
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import ById
from bin2sql.spec.rules import UNSEEN, Grid, Groups, Intervals
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.values import Value, spell

_SHAPES = {Intervals: "cuts", Groups: "groups", Grid: "cross"}
_ABSENT = object()


@dataclass(frozen=True, slots=True)
class Change:
    """One difference between two specs.

    `what` is a key of the spec, or `feature`, `input`, `cut`, `category`, `combination`, `label`,
    `value`, `woe` or `rate`. For a scorecard it is `points`, `reason`, `baseline`, `base`,
    `reverse`, `scaling` or `bands`.

    `subject` is the category, the combination of axis bins, or the bin id. A category's
    `old` and `new` are its ids.
    """

    feature: str | None
    what: str
    old: Any
    new: Any
    subject: Value | None = None
    axis: str | None = None  # for a change within one axis of a cross


@dataclass(frozen=True)
class Move:
    """Rows whose id changes."""

    feature: str
    old_id: int
    old_label: str
    new_id: int
    new_label: str
    rows: int
    share: float  # of the weight, or of the rows if they have none


@dataclass(frozen=True)
class BandMove:
    """Rows whose band changes."""

    old_band: str
    new_band: str
    rows: int
    share: float  # of the weight, or of the rows if they have none


@dataclass(frozen=True)
class ScoreMoves:
    """How the rows' scores move. A change is the new score less the old."""

    rows: int
    higher: int
    lower: int
    old_mean: float
    new_mean: float
    least_change: int
    greatest_change: int
    bands: tuple[BandMove, ...]


@dataclass(frozen=True)
class Differences:
    """How two specs differ. The public `Diff` adds its Markdown."""

    changes: tuple[Change, ...]
    moves: tuple[Move, ...] | None = None  # None without data
    scores: ScoreMoves | None = None  # None without data and two usable scorecards
    old: Binning = field(kw_only=True, compare=False, repr=False)
    new: Binning = field(kw_only=True, compare=False, repr=False)

    @property
    def ok(self) -> bool:
        """Whether the two specs give the same output for every value."""
        return not self.changes

    def __bool__(self) -> bool:
        return self.ok


def changes_between(old: Binning, new: Binning) -> Iterator[Change]:
    if old.target != new.target:
        yield Change(None, "target", str(old.target), str(new.target))
    if old.name != new.name:
        yield Change(None, "name", old.name, new.name)
    yield from _card_changes(old.scorecard, new.scorecard)
    old_order, new_order = _scored_in_both(old, new), _scored_in_both(new, old)
    if old_order != new_order:  # the order settles ties among the reasons
        yield Change(None, "order", ", ".join(old_order), ", ".join(new_order))
    cards = [spec.scorecard.features for spec in (old, new) if spec.scorecard]
    for name in dict.fromkeys(chain(old.features, new.features, *cards)):
        before, after = old.features.get(name), new.features.get(name)
        if (before is None) != (after is None):
            yield Change(name, "feature", name if before else None, name if after else None)
        elif before and after:
            yield from rule_changes(before, after)
            yield from _output_changes(before, after)
        yield from _points_changes(name, old.scorecard, new.scorecard)


def _scored_in_both(spec: Binning, other: Binning) -> list[str]:
    """Return the features that have points in both specs, in the order of the first."""
    return [
        name
        for name, feature in spec.features.items()
        if feature.points and name in other.features and other.features[name].points
    ]


def rule_changes(old: Feature, new: Feature) -> Iterator[Change]:
    """The changes that can give a value another id."""
    if old.cross and new.cross:
        yield from _cross_changes(old, new)
        return
    if old.input != new.input and input_text(old) != input_text(new):
        yield Change(old.name, "input", input_text(old), input_text(new))
    for key in ("type", "closed", "merge", "columns"):
        was, now = getattr(old, key), getattr(new, key)
        if isinstance(was, tuple) or isinstance(now, tuple):
            yield from _side_changes(old, new)
        elif was != now:
            yield Change(old.name, key, was, now)
    if type(old.rule) is not type(new.rule):
        yield Change(old.name, "bins", _SHAPES[type(old.rule)], _SHAPES[type(new.rule)])
        return
    before, after = set(old.cuts or ()), set(new.cuts or ())
    yield from (Change(old.name, "cut", cut, None) for cut in old.cuts or () if cut not in after)
    yield from (Change(old.name, "cut", None, cut) for cut in new.cuts or () if cut not in before)
    # None stands for "in its interval", for a special code that only one side has.
    old_unlisted, new_unlisted = (
        feature.rule.final_id(UNSEEN) if isinstance(feature.rule, Groups) else None
        for feature in (old, new)
    )
    old_ids, new_ids = old.listed, new.listed
    for value, was in old_ids.items():
        if was != (now := new_ids.get(value, new_unlisted)):
            yield Change(old.name, "category", was, now, value)
    for value, now in new_ids.items():
        if value not in old_ids and now != old_unlisted:
            yield Change(old.name, "category", old_unlisted, now, value)


def _side_changes(old: Feature, new: Feature) -> Iterator[Change]:
    """Where cuts have their own closed sides, a change for each shared cut that has another."""
    before, after = _sides_by_cut(old), _sides_by_cut(new)
    for cut, was in before.items():
        if was != (now := after.get(cut, was)):
            yield Change(old.name, "closed", f"{was} at {spell(cut)}", f"{now} at {spell(cut)}")


def _sides_by_cut(feature: Feature) -> dict[Value, str]:
    sides: dict[Value, str] = {}
    for cut, closed in feature.rule.edges if isinstance(feature.rule, Intervals) else ():
        sides[cut] = "left and right" if cut in sides else closed
    return sides


def _cross_changes(old: Feature, new: Feature) -> Iterator[Change]:
    if [axis.name for axis in old.cross] != [axis.name for axis in new.cross]:
        yield Change(old.name, "input", input_text(old), input_text(new))
        return
    for before, after in zip(old.cross, new.cross, strict=True):
        for change in rule_changes(before, after):
            yield replace(change, feature=old.name, axis=before.name)
    assert isinstance(old.rule, Grid) and isinstance(new.rule, Grid)
    words = combination_labels(old) | combination_labels(new)
    for ids in words:
        was, now = old.rule.by_combination.get(ids), new.rule.by_combination.get(ids)
        if was != now:
            yield Change(old.name, "combination", was, now, words[ids])


def _output_changes(old: Feature, new: Feature) -> Iterator[Change]:
    # A default label follows its bin, and also the order in which a group lists its categories.
    follows_bins = old.label_style == new.label_style and old.bins_digest != new.bins_digest
    if any(map(_has_own_labels, (old, new))) or not follows_bins:
        old_labels, new_labels = (feature.outputs("label")[0].by_id for feature in (old, new))
        yield from _changes_by_bin(old.name, "label", old_labels, new_labels)
    yield from _changes_by_bin(old.name, "value", old.written_values, new.written_values)
    if old.counted is None or new.counted is None:
        if old.counted or new.counted:
            states = ["counted" if feature.counted else "not counted" for feature in (old, new)]
            yield Change(old.name, "statistics", *states)
        return
    for key in ("woe", "rate"):
        old_figures = {item.id: getattr(item, key) for item in old.counted.bins}
        new_figures = {item.id: getattr(item, key) for item in new.counted.bins}
        for bin_id in old_figures | new_figures:
            before, after = old_figures.get(bin_id), new_figures.get(bin_id)
            if before != after and not _nearly(before, after):
                yield Change(old.name, key, before, after, bin_id)


def _has_own_labels(feature: Feature) -> bool:
    return any(part.written_labels for part in (feature, *feature.cross))


def _changes_by_bin(name: str, what: str, old: ById, new: ById) -> Iterator[Change]:
    """The labels or values that differ. As None stands for an absent one, NULL is spelled out."""
    for bin_id in {**old, **new}:
        if old.get(bin_id, _ABSENT) != new.get(bin_id, _ABSENT):
            was, now = (
                "NULL" if by_id.get(bin_id, _ABSENT) is None else by_id.get(bin_id)
                for by_id in (old, new)
            )
            yield Change(name, what, was, now, bin_id)


def _card_changes(old: Scorecard | None, new: Scorecard | None) -> Iterator[Change]:
    if old is None or new is None:
        if old or new:
            yield Change(None, "scorecard", _presence(old), _presence(new))
        return
    for key, describe in _CARD_KEYS.items():
        if describe(old) != describe(new):
            yield Change(None, key, describe(old), describe(new))


def _points_changes(name: str, old: Scorecard | None, new: Scorecard | None) -> Iterator[Change]:
    if old is None or new is None:
        return
    before, after = (card.features.get(name) for card in (old, new))
    if before is None or after is None:
        if before or after:
            yield Change(name, "scorecard", _presence(before), _presence(after))
        return
    for bin_id in {**before.by_id, **after.by_id}:
        if (was := before.by_id.get(bin_id)) != (now := after.by_id.get(bin_id)):
            yield Change(name, "points", was, now, bin_id)
    if before.reason != after.reason:
        yield Change(name, "reason", before.reason, after.reason)
    old_codes, new_codes = ({line.id: line.reason for line in p.bins} for p in (before, after))
    for bin_id in old_codes | new_codes:
        if old_codes.get(bin_id) != new_codes.get(bin_id):
            yield Change(name, "reason", old_codes.get(bin_id), new_codes.get(bin_id), bin_id)
    if before.usual != after.usual:
        yield Change(name, "baseline", before.usual, after.usual)


def _presence(part: object) -> str | None:
    return None if part is None else "present"


def scaling_text(card: Scorecard) -> str | None:
    if card.scaling is None:
        return None
    return "{points} points at odds {odds}, pdo {pdo}".format(**card.scaling.numbers)


def _bands_text(card: Scorecard) -> str | None:
    if card.bands is None:
        return None
    labels = f" ({', '.join(map(str, card.bands.labels))})" if card.bands.labels else ""
    return f"cut at {', '.join(map(str, card.bands.cuts or ()))}{labels}"


_CARD_KEYS: dict[str, Callable[[Scorecard], object]] = {
    "base": lambda card: card.base,
    "reverse": lambda card: card.reverse,
    "scaling": scaling_text,
    "bands": _bands_text,
}


def _nearly(one: float | None, other: float | None) -> bool:
    """Equal but for the order in which weights were added up."""
    return one is not None and other is not None and math.isclose(one, other, abs_tol=1e-12)
