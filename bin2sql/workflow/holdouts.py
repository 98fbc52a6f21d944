"""Keeping a holdout honest: no row that helped to choose a bin or a point counts as held out.

A spec records a digest of its holdout. When a command brings another holdout, the bins and the
points that were chosen before it get a note, and nothing with that note is measured on it.
"""

from collections.abc import Collection
from dataclasses import replace

from bin2sql.errors import listing
from bin2sql.fitting.settings.refits import last_method
from bin2sql.monitoring.baselines import row_changes
from bin2sql.sources.base import Source
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.feature import SAW_HOLDOUT, Feature, digest_of
from bin2sql.spec.records import DataRecord
from bin2sql.sql.row_choice import RowChoice

POINTS_SAW_HOLDOUT = "the points were fitted before this holdout was set aside"


def with_holdout_digest(
    record: DataRecord, source: Source, dialect: str, spec: Binning
) -> DataRecord:
    """The record with a digest of its holdout, and with the spec's if that proves the same."""
    record = replace(record, holdout_digest=_digest(record, source, dialect))
    last = spec.data or DataRecord()
    if not last.same_holdout(record) and _is_borne_out(last, record, source, spec):
        return replace(record, same_holdout_as=(last.holdout, last.holdout_digest))
    return record


def _digest(record: DataRecord, source: Source, dialect: str) -> str:
    """A digest of all that decides which side a row is on."""
    choice = RowChoice(holdout=record.holdout, key=record.key)
    parts: list[object] = [record.holdout, source.holdout_fingerprint]
    if key := choice.hashed_key:
        parts += [key.lower(), source.type_of(key) == "text"]  # 7.0 is 7 only as a number
    elif not choice.share:
        condition, options = str(record.holdout).lower(), record.options
        types = [pair for pair in options.get("types", {}).items() if pair[0].lower() in condition]
        parts += [options.get("decimal"), options.get("date_format"), sorted(types)]
        parts.append(None if choice.is_portable else dialect)
    return digest_of(*parts)


def _is_borne_out(last: DataRecord, record: DataRecord, source: Source, spec: Binning) -> bool:
    """Whether the spec's counts show a holdout to be its own, though the digests differ.

    A spec has no digest if it is older than digests, or if someone typed the holdout into it.
    """
    old, new = (RowChoice(holdout=one.holdout, key=one.key) for one in (last, record))
    if old.share != new.share or (not new.share and _unspaced(last) != _unspaced(record)):
        return False
    if last.holdout_digest and new.holdout_can_move:  # its digest is of the rows themselves
        return False
    changes = row_changes(source, spec)
    may_have_grown = not (last.holdout_digest or new.share or new.holdout_can_move)
    return bool(changes) and all(rows == 0 or (rows > 0 and may_have_grown) for rows in changes)


def _unspaced(record: DataRecord) -> str:
    return "".join(str(record.holdout).split())


def is_same_holdout(one: DataRecord | None, other: DataRecord | None) -> bool:
    return (one or DataRecord()).same_holdout(other or DataRecord())


def learned_from_rows(feature: Feature) -> bool:
    """Whether one of our methods chose the bins from rows, even if they were edited since."""
    method, _ = last_method(feature)
    return method is not None and method.learns


def saw_holdout(feature: Feature, spec: Binning, rows: DataRecord | None) -> bool:
    """Whether a spec's feature may have learned from the rows that this record holds out."""
    if not (rows and rows.holdout and feature.fit and learned_from_rows(feature)):
        return False
    counted_on = (feature.statistics and feature.statistics.data) or spec.data
    return SAW_HOLDOUT in feature.fit.notes or not is_same_holdout(counted_on, rows)


def having_seen_holdout(spec: Binning, rows: DataRecord | None) -> list[str]:
    """The names of the features that may have learned from the rows that this record holds out."""
    return [name for name, feature in spec.features.items() if saw_holdout(feature, spec, rows)]


def points_saw_holdout(spec: Binning, rows: DataRecord | None) -> bool:
    """Whether a scorecard's points may have learned from the rows that this record holds out."""
    if not (rows and rows.holdout and spec.scorecard and spec.scorecard.fit):
        return False
    return POINTS_SAW_HOLDOUT in spec.scorecard.fit.notes or not is_same_holdout(spec.data, rows)


def holdout_obstacle(spec: Binning, rows: DataRecord) -> str | None:
    """Say why the rows that this record holds out cannot test the spec, or return None."""
    if not rows.holdout:
        return None
    seen = having_seen_holdout(spec, rows)
    for name, feature in spec.features.items():  # whose WoE comes from the rows that were counted
        if feature.statistics and not is_same_holdout(feature.statistics.data or spec.data, rows):
            seen.append(name)
    if not is_same_holdout(spec.data, rows):
        cause = "the table has changed, and it is no longer the rows that the spec set aside"
        if not _can_tell_its_holdout(spec):
            cause = "the spec has no current counts to show which rows it set aside"
    elif seen:
        cause = f"{listing(dict.fromkeys(seen), 5)} learned from those rows"
    elif points_saw_holdout(spec, rows):
        cause = "the points were fitted on those rows"
    else:
        return None
    commands = "fit and scorecard" if spec.scorecard else "fit"
    if spec.target_edit:  # fit refuses a card that is for another target
        commands = "scorecard"
    return f"The holdout was not measured, as {cause}. Run {commands} again to measure it."


def _can_tell_its_holdout(spec: Binning) -> bool:
    """Whether a spec has a digest of its holdout, or else counts that a table can be held against.

    A hand edit of the target, or of its positive value, leaves no feature with current counts.
    """
    if spec.data and spec.data.holdout_digest:
        return True
    counted = (feature.counted for feature in spec.features.values())
    return any(statistics and statistics.all_rows and not statistics.data for statistics in counted)


def with_holdout_notes(
    new: AnySpec, old: Binning, rows: DataRecord, refitted: Collection[str]
) -> AnySpec:
    """The new spec, with a note on whatever may have learned from the rows that it holds out.

    It was made from the `old` one on these `rows`, from which alone the `refitted` bins come.
    """
    holds_out = bool(new.data and new.data.holdout)
    rows_leak = holds_out and not is_same_holdout(rows, new.data)
    features = []
    for name, feature in new.features.items():
        before = old.features.get(name)
        if before is None or name in refitted:
            saw = rows_leak
        else:
            was_edited = feature.bins_digest != before.bins_digest
            saw = saw_holdout(before, old, new.data) or (was_edited and rows_leak)
        saw = saw and learned_from_rows(feature)
        if feature.fit and saw != (SAW_HOLDOUT in feature.fit.notes):
            features.append(feature.with_fit_notes(_noting(feature.fit.notes, SAW_HOLDOUT, saw)))
    card = new.scorecard
    if card and card.fit:
        card_notes = _noting(card.fit.notes, POINTS_SAW_HOLDOUT, points_saw_holdout(old, new.data))
        card = replace(card, fit=replace(card.fit, notes=card_notes))
    return replace(new.with_features(features), scorecard=card)


def _noting(notes: tuple[str, ...], note: str, is_true: bool) -> tuple[str, ...]:
    others = tuple(other for other in notes if other != note)
    return (*others, note) if is_true else others
