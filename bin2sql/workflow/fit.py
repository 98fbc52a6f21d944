"""The steps of `fit`: choosing the features, and fitting each one's recipe to a source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.diagnostics import suspicions
from bin2sql.fitting.fit import (
    cuts_a_range,
    fit_with_curve,
    fits_jointly,
    require_target,
    settle_jointly,
)
from bin2sql.fitting.joint import Joint
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.samples import refined
from bin2sql.fitting.screening import Screen, require_no_numbers_as_text
from bin2sql.fitting.settings.choices import Recipe
from bin2sql.fitting.settings.recipes import (
    Features,
    features_defined_in,
    make_recipes,
    named_features,
    require_used,
)
from bin2sql.fitting.settings.resolve import resolve_cross_method, resolve_method
from bin2sql.fitting.special_codes import with_codes_apart
from bin2sql.messages import notes
from bin2sql.options import FitOptions, TargetOptions
from bin2sql.sources.base import Source
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.wording import flag
from bin2sql.workflow.counting import (
    count_each,
    count_the_rest,
    opened_at_cuts,
    with_exact_counts,
    with_remarks,
)
from bin2sql.workflow.cross_validation import Validator, require_folds
from bin2sql.workflow.crosses import count_crosses
from bin2sql.workflow.exclusions import (
    nothing_left,
    require_allowed,
    ruled_out_features,
    why_ruled_out,
    with_exclusions,
    without_ruled_out,
)
from bin2sql.workflow.jobs import Job, require_distinct
from bin2sql.workflow.open_rows import on_rows_of, open_rows
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import (
    merged,
    remembered_features,
    require_refittable,
    target_like,
)


def fit_spec(
    spec: AnySpec,
    rows: Rows,
    target_options: TargetOptions,
    features: Features | None,
    options: FitOptions,
) -> AnySpec:
    """The spec with these features fitted to the rows, and added to it or replaced in it."""
    require_folds(options.folds)
    left_out = spec.left_out
    if options.name is not None:
        spec = replace(spec, name=options.name)
    with open_rows(rows, on_rows_of(spec, features), types={}) as opened:
        source, settings = opened.source, options.settings
        target = target_like(source, spec, target_options)
        spec = with_exclusions(spec, source, target, options.exclude, options.protected)
        named, screen = chosen_features(
            source, spec, features, settings, target, options.all_columns
        )
        if features is None or options.exclude is not None or options.protected is not None:
            spec = without_ruled_out(spec, options.force)
        remembered = remembered_features(spec, target)
        recipes = make_recipes(named, options.method, settings, remembered, options.fresh)
        require_allowed(spec, recipes)
        require_refittable(spec, list(named), target, options.force)
        fitted = fit_recipes(source, recipes, target, screen, options.folds)
        spec = merged(spec, fitted, target, opened.record, screen.left_out, refitted=named)
    if freed := [n for n in left_out if n not in spec.left_out and n not in spec.features]:
        notes.warning(
            f"No longer ruled out: {listing(freed)}. To give them bins, add {flag('-f')} for each."
        )
    return spec


def chosen_features(
    source: Source,
    spec: Binning,
    features: Features | None,
    settings: Mapping[str, Any],
    target: Target,
    all_columns: bool = False,
) -> tuple[dict[str, object], Screen]:
    """How each feature is to be fitted, and the screen for the columns that nobody named.

    With no `features` they are the spec's. The table's other columns are looked at only if the
    spec has none, or for `all_columns`. What is excluded or protected is passed over.
    """
    named = named_features(spec.own_features if features is None else features)
    screen, looks_at_others = Screen(), all_columns or (features is None and not named)
    unusable_columns = [name for name in source.names if why_ruled_out(spec, name)]
    unusable_features = ruled_out_features(spec) if features is None else {}
    named = {name: how for name, how in named.items() if name not in unusable_features}
    if looks_at_others:
        others = screen.usable_columns(source, target, but=[*named, *unusable_columns])
        tuned = [name for name in others if any(key.startswith(f"{name}.") for key in settings)]
        screen.unnamed = set(others) - set(tuned)
        named |= dict.fromkeys(others)
    named |= {name: named.get(name) for name in features_defined_in(settings)}
    if not named and (unusable_columns or unusable_features):
        raise nothing_left()
    return named, screen


def single_jobs(source: Source, recipes: Sequence[Recipe], target: Target) -> dict[str, Job]:
    """The jobs for the recipes that are no crosses, by name."""
    jobs = {r.name: Job.of(r, source, target) for r in recipes if not r.axes}
    require_distinct((recipe.name for recipe in recipes if recipe.is_plain), source)
    return jobs


def no_features() -> Bin2SqlError:
    return Bin2SqlError(f"there is no column to fit. Name one with {flag('-f')}.")


def fit_recipes(
    source: Source, recipes: Sequence[Recipe], target: Target, screen: Screen, folds: int
) -> list[Feature]:
    """The features, in the recipes' order and with their statistics."""
    jobs = single_jobs(source, recipes, target)
    for job in jobs.values():
        if chosen := job.recipe.own.method or job.recipe.general.method:
            require_target(chosen, target)
    crosses = [(recipe, resolve_cross_method(recipe, target)) for recipe in recipes if recipe.axes]

    validator = Validator(source, target, folds)
    fitted, methods, suspected = _fit_singles(source, jobs, target, screen, validator)
    for cross in count_crosses(source, crosses, target):
        feature = fit_cross(cross.method, cross.axes, cross.counts)
        validator.measure_cross(feature, cross)
        suspected[feature.name] = cross.suspected
        fitted[feature.name] = cross.completed(feature)
        methods += [cross.method, *cross.axis_methods]
    if not fitted:
        raise no_features()
    require_used(recipes[0].shared, methods)
    fitted = screen.with_signal(fitted, validator.strengths(), validator.has_heavy_tails)
    for recipe in recipes:
        if recipe.codes and recipe.name in fitted:
            fitted[recipe.name] = replace(fitted[recipe.name], **recipe.codes)
    ordered = [fitted[recipe.name] for recipe in recipes if recipe.name in fitted]
    return with_remarks(validator.attached(count_the_rest(source, ordered, target)), suspected)


def _fit_singles(
    source: Source, jobs: Mapping[str, Job], target: Target, screen: Screen, validator: Validator
) -> tuple[dict[str, Feature], list[Method], dict[str, Sequence[str]]]:
    """The features, the methods that were used, and what is suspected of each column."""
    suspected: dict[str, Sequence[str]] = {}

    def fitted_by(method: Method, rough: Counts) -> Feature:
        job = jobs[rough.name]
        method, remarks = with_codes_apart(job.recipe, method, rough)
        counts = refined(method, rough)
        fitted = fit_with_curve(method, counts)
        feature = job.completed(fitted.feature)
        validator.measure(feature, counts, method, rough, fitted)
        suspected[feature.name] = (*remarks, *suspicions(feature, counts)) if method.learns else ()
        if cuts_a_range(feature, counts):  # as a round cut may
            counts = opened_at_cuts(feature, rough)
        return with_exact_counts(feature, counts)

    fitted: dict[str, Feature] = {}
    methods, waiting = [], []
    requests = [replace(job.request, rough=True) for job in jobs.values()]
    for counts in count_each(source, requests, target, screen):
        recipe = jobs[counts.name].recipe
        if not recipe.names_a_method:
            require_no_numbers_as_text(counts)
        methods.append(method := resolve_method(recipe, counts))
        if fits_jointly(method):
            waiting.append((method, refined(method, counts)))
        else:
            fitted[counts.name] = fitted_by(method, counts)
    if waiting:
        inputs = {counts.name: jobs[counts.name].input for _, counts in waiting}
        settled = settle_jointly(waiting, Joint.count(source, inputs, target))
        fitted |= {counts.name: fitted_by(settled[counts.name], counts) for _, counts in waiting}
    return fitted, methods, suspected
