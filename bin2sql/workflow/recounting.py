"""Renewing the statistics and the held-out strength of bins that stay as they are."""

from collections.abc import Sequence
from dataclasses import replace

from bin2sql.counting.counts import Counts
from bin2sql.counting.source import Request, Source
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.method import Method
from bin2sql.fitting.recipes import Recipe, make_recipes
from bin2sql.fitting.refitting import last_method
from bin2sql.fitting.screening import note_unseen
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import SAW_HOLDOUT, Feature
from bin2sql.spec.records import DataRecord, Target
from bin2sql.workflow.counting import count_each, count_the_rest, opened_at_cuts, with_exact_counts
from bin2sql.workflow.crosses import count_crosses
from bin2sql.workflow.remarks import with_remarks
from bin2sql.workflow.validating import Validator


def recount_features(
    source: Source, features: Sequence[Feature], target: Target, folds: int
) -> list[Feature]:
    """The features with fresh statistics. Those that are as fitted are refitted in each fold."""
    validator = Validator(source, target, folds)
    done = {feature.name: feature.with_statistics(None) for feature in features}
    refitted = {f.name for f in features if validator.is_on and is_as_fitted(f, target)}
    requests = [_request(feature, feature.name in refitted) for feature in features]
    for given in count_each(source, requests, target):
        feature = done[given.name]
        counts = opened_at_cuts(feature, given)
        note_unseen(feature, counts)
        done[feature.name] = with_exact_counts(feature, counts)
        if feature.name not in refitted:
            validator.measure(feature, counts, None)
        elif not feature.cross:
            validator.measure(feature, counts, _recorded_method(feature, counts), given)

    crosses = {f.name: f for f in features if f.cross and f.name in refitted}
    recipes = make_recipes(dict.fromkeys(crosses), None, {}, crosses)
    for cross in count_crosses(source, [(r, r.cross_method(target)) for r in recipes], target):
        validator.measure_cross(fit_cross(cross.method, cross.axes, cross.counts), cross)
    counted = count_the_rest(source, list(done.values()), target)
    return with_remarks(validator.attached(counted), {})


def is_as_fitted(feature: Feature, target: Target) -> bool:
    """Whether the bins are the unedited work of a method that can be run for this target."""
    method, _ = last_method(feature)
    return bool(method and method.learns and target.kind in method.targets and not feature.by_hand)


def saw_holdout(feature: Feature, spec: Binning, rows: DataRecord) -> bool:
    """Whether the bins may have been chosen from rows that are now to be held out."""
    if not (rows.holdout and feature.fit):
        return False
    before = (feature.statistics and feature.statistics.data) or spec.data
    return SAW_HOLDOUT in feature.fit.notes or (before and before.holdout) != rows.holdout


def noting_late_holdout(spec: Binning, rows: DataRecord) -> list[Feature]:
    """The spec's features, of which those that learned from the rows now held out say so."""
    features = []
    for feature in spec.features.values():
        method, _ = last_method(feature)
        recorded = feature.fit.notes if feature.fit else ()
        others = [note for note in recorded if note != SAW_HOLDOUT]
        late = method and method.learns and saw_holdout(feature, spec, rows)
        features.append(feature.with_fit_notes((*others, SAW_HOLDOUT) if late else tuple(others)))
    return features


def _request(feature: Feature, refitted: bool) -> Request:
    """Bins that are refitted are counted as their fit counted them, so as to get its folds."""
    request = Request.of(feature)
    return replace(request, apart=tuple(feature.listed)) if refitted and feature.cuts else request


def _recorded_method(feature: Feature, counts: Counts) -> Method | None:
    try:
        return Recipe(feature.name, last=feature).method(counts)
    except Bin2SqlError:  # the record holds settings that this version cannot use
        return None
