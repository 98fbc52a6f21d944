"""Renewing the statistics and the cross-validated strength of bins that stay as they are."""

from collections.abc import Collection, Sequence
from functools import cache, partial

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.fit import Fitted, fit_with_curve, fits_jointly
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.smooth import SmoothBinner
from bin2sql.fitting.samples import refined
from bin2sql.fitting.screening import note_unseen
from bin2sql.fitting.settings.choices import Recipe
from bin2sql.fitting.settings.recipes import make_recipes
from bin2sql.fitting.settings.refits import last_method
from bin2sql.fitting.settings.resolve import resolve_cross_method, resolve_method
from bin2sql.messages import notes, repeated_step
from bin2sql.monitoring.baselines import with_distribution
from bin2sql.options import TargetOptions
from bin2sql.sources.base import Source
from bin2sql.spec.binning import AnySpec
from bin2sql.spec.constraints import broken_limits
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.workflow.counting import (
    count_each,
    count_the_rest,
    opened_at_cuts,
    with_exact_counts,
    with_remarks,
)
from bin2sql.workflow.cross_validation import Validator, request_for, require_folds
from bin2sql.workflow.crosses import count_crosses
from bin2sql.workflow.jobs import require_predictors
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import merged, target_like


def recount_spec(spec: AnySpec, rows: Rows, target_options: TargetOptions, folds: int) -> AnySpec:
    """The spec with the same bins and points, and with the statistics of these rows."""
    require_folds(folds)
    with open_rows(rows, spec) as opened:
        source = opened.source
        target = target_like(source, spec, target_options)
        for feature in spec.features.values():
            require_predictors(source, feature.input, target)
        counted = recount_features(source, list(spec.features.values()), target, folds)
        for feature in counted:
            for line in broken_limits(feature):
                notes.warning(f"{feature.name} breaks {line}.")
        return with_distribution(merged(spec, counted, target, opened.record), source)


def recount_features(
    source: Source, features: Sequence[Feature], target: Target, folds: int
) -> list[Feature]:
    """The features with fresh statistics, and a cross-validated figure for the bins as they stand.

    Bins that stay put in each fold are flattered by any rows that chose them. So where the method
    can be run again in each fold, its figure is taken if it is the lower one, or if the method
    gives these very bins on these rows.
    """
    as_they_stand, by_method = (Validator(source, target, folds) for _ in range(2))
    done = {feature.name: feature.with_statistics(None) for feature in features}
    refittable = {f.name for f in features if by_method.is_on and is_as_fitted(f, target)}
    reproduced = _measure_crosses(source, features, refittable, by_method)
    requests = [request_for(feature, feature.name in refittable) for feature in features]
    for rough in count_each(source, requests, target):
        feature = done[rough.name]
        counts = opened_at_cuts(feature, rough)
        note_unseen(feature, counts)
        done[feature.name] = with_exact_counts(feature, counts)
        can_refit = feature.name in refittable and not feature.cross
        if can_refit and (method := _recorded_method(feature, counts)):
            _measure_both_ways(feature, method, counts, rough, by_method, as_they_stand)
        elif feature.name not in reproduced:
            as_they_stand.measure(feature, counts, None)

    strengths = by_method.strengths()
    for name, strength in as_they_stand.strengths().items():
        figures = (strength, strengths.get(name, strength))
        strengths[name] = min(figures, key=lambda figure: figure.held_out)
    counted = count_the_rest(source, list(done.values()), target)
    return with_remarks(by_method.attached(counted), {})


def _measure_both_ways(
    feature: Feature,
    method: Method,
    counts: Counts,
    rough: Counts,
    by_method: Validator,
    as_they_stand: Validator,
) -> None:
    """Measure a feature by its method, and as it stands only if that figure is to be taken."""
    fit_again = cache(partial(_fitted_again, method, rough))
    curve = fit_again() if isinstance(method, SmoothBinner) else None
    by_method.measure(feature, counts, method, rough, curve)
    as_they_stand.measure(feature, counts, None)
    # The method's figure is usually the lower one, which spares fitting all the rows again.
    is_flattered = as_they_stand.held_out(feature.name) > by_method.held_out(feature.name)
    if is_flattered or _has_same_bins(fit_again(), feature):
        as_they_stand.forget(feature.name)


def _has_same_bins(again: Fitted | None, feature: Feature) -> bool:
    if again is None:
        return False
    return (again.feature.cuts, again.feature.groups) == (feature.cuts, feature.groups)


def _measure_crosses(
    source: Source, features: Sequence[Feature], refittable: Collection[str], validator: Validator
) -> set[str]:
    """Measure the crosses by their methods, and name those that come out just as they are."""
    crosses = {f.name: f for f in features if f.cross and f.name in refittable}
    recipes = make_recipes(dict.fromkeys(crosses), None, {}, crosses)
    methods = [(recipe, resolve_cross_method(recipe, validator.target)) for recipe in recipes]
    reproduced = set()
    for cross in count_crosses(source, methods, validator.target):
        refitted = fit_cross(cross.method, cross.axes, cross.counts)
        validator.measure_cross(refitted, cross)
        with repeated_step():
            if cross.completed(refitted).bins_digest == crosses[refitted.name].bins_digest:
                reproduced.add(refitted.name)
    return reproduced


def _fitted_again(method: Method, counts: Counts) -> Fitted | None:
    if fits_jointly(method):
        return None
    try:
        return fit_with_curve(method, refined(method, counts), quiet=True, explain=False)
    except Bin2SqlError:  # these rows cannot meet its limits
        return None


def is_as_fitted(feature: Feature, target: Target) -> bool:
    """Whether the bins are the unedited work of a method that can be run for this target."""
    method, _ = last_method(feature)
    return bool(method and method.learns and target.kind in method.targets and not feature.by_hand)


def _recorded_method(feature: Feature, counts: Counts) -> Method | None:
    try:
        return resolve_method(Recipe(feature.name, last=feature), counts)
    except Bin2SqlError:  # the record holds settings that this version cannot use
        return None
