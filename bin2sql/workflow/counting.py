"""Counting features' inputs, and giving features their statistics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, NoRowsError
from bin2sql.fitting.diagnostics import LEAK
from bin2sql.fitting.fit import cuts_a_range, ranges_cut_by, with_counts
from bin2sql.fitting.screening import Screen, note_near_duplicates, note_unseen
from bin2sql.messages import notes, progress
from bin2sql.monitoring.baselines import count_all_rows
from bin2sql.reports.cautions import cautions, too_strong
from bin2sql.sources.base import Request, Source
from bin2sql.sources.ranges import RoughCounts
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target


def with_remarks(
    features: Iterable[Feature], suspected: Mapping[str, Sequence[str]]
) -> list[Feature]:
    """Warn of what was suspected of each counted feature, and keep that among its fit's notes."""
    remarked = []
    for feature in features:
        doubts = suspected.get(feature.name, ())
        if too_strong(feature):  # whose caution says that it may be a leak
            doubts = [doubt for doubt in doubts if LEAK not in doubt]
        for remark in (*doubts, *cautions(feature)):
            notes.warning(f"{feature.name}: {remark}.")
        fit = feature.fit
        remarked.append(
            feature.with_fit(replace(fit, notes=(*fit.notes, *doubts)))
            if doubts and fit
            else feature
        )
    return remarked


def count_each(
    source: Source, requests: Sequence[Request], target: Target, screen: Screen | None = None
) -> Iterator[Counts]:
    """Each request's counts, with progress. The `screen` may leave some out as unfit."""
    if not requests:
        return
    progress.info("Counting")
    for place, counts in enumerate(source.count(requests, target), start=1):
        _require_rows(counts)
        if not (screen and screen.rejects(counts)):
            progress.info(f"Working on {counts.name}, {place} of {len(requests)}")
            note_near_duplicates(counts)
            yield counts


def _require_rows(counts: Counts) -> None:
    if not counts.class_rows.any():
        raise NoRowsError
    if not counts.has_two_outcomes:
        raise Bin2SqlError(
            f"target {counts.target.name!r} has one class among the rows with any weight. "
            "Use data with at least two outcomes."
        )


def opened_at_cuts(feature: Feature, counts: Counts) -> Counts:
    """The counts, with every value of any range that the feature cuts, if its rows are at hand."""
    if isinstance(counts, RoughCounts) and len(cut := ranges_cut_by(feature, counts)):
        return counts.opened(cut)
    return counts


def with_exact_counts(feature: Feature, counts: Counts) -> Feature:
    """The feature with its statistics, if these counts give them exactly."""
    return feature if cuts_a_range(feature, counts) else with_counts(feature, counts)


def count_the_rest(source: Source, features: Sequence[Feature], target: Target) -> list[Feature]:
    """The features, with the data counted for those that have no statistics, and for drift."""
    done = {feature.name: feature for feature in features}
    requests = [Request.of(feature) for feature in features if feature.statistics is None]
    for counts in count_each(source, requests, target):
        feature = done[counts.name]
        note_unseen(feature, counts)
        done[feature.name] = with_counts(feature, opened_at_cuts(feature, counts))
    return count_all_rows(source, list(done.values()), target)
