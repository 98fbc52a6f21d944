"""Fitting a spec's scorecard to a source, and measuring it there."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.screening import Screen
from bin2sql.fitting.settings.recipes import make_recipes
from bin2sql.messages import notes, repeated_step
from bin2sql.monitoring.baselines import ready_for_drift
from bin2sql.options import FOLDS, CardOptions, TargetOptions
from bin2sql.scorecards import points
from bin2sql.scorecards.annotations import with_annotations
from bin2sql.scorecards.binned_rows import binned_rows, count_scores
from bin2sql.scorecards.fit import PointsFit
from bin2sql.scorecards.options import Settings
from bin2sql.sources.base import Source
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.records import DataRecord, Target
from bin2sql.wording import command, flag, switch
from bin2sql.workflow.exclusions import (
    nothing_left,
    ruled_out_features,
    with_exclusions,
    with_patterns,
)
from bin2sql.workflow.fit import fit_recipes
from bin2sql.workflow.holdouts import having_seen_holdout, is_same_holdout
from bin2sql.workflow.jobs import require_predictors
from bin2sql.workflow.open_rows import OpenRows, Sample, open_rows
from bin2sql.workflow.recount import is_as_fitted, recount_features
from bin2sql.workflow.rows import Rows
from bin2sql.workflow.spec_updates import merged, target_like

MOST_FEATURES = 300


def with_scorecard(
    last: AnySpec,
    rows: Rows,
    target_options: TargetOptions,
    options: CardOptions,
    force: bool,
    opener: Callable[[Rows, Binning, Sample], AbstractContextManager[OpenRows]] = open_rows,
    with_errors: bool = True,
) -> AnySpec:
    """The spec with a new card for these rows, which is measured on their holdout if it can be.

    A caller that fits many cards gives an `opener` whose rows stay open. It gets the same points
    sooner if it does without standard errors.
    """
    about_points = {k: v for k, v in vars(options).items() if k not in ("exclude", "protected")}
    settings = Settings.of(about_points, last.scorecard)
    spec = _without_pairs(last)
    _require_scorable(spec, force)
    with opener(rows, spec, "development") as opened:
        target = spec.target
        if target_options != TargetOptions() or rows.weight is not None or target.kind != "binary":
            target = target_like(opened.source, spec, target_options)
        _require_binary(target)
        spec = with_exclusions(spec, opened.source, target, None, options.protected)
        settings = _with_exclude(settings, options, spec, [*opened.source.names, *last.features])
        scored = _with_new_card(spec, opened, target, settings, with_errors)
    scored = with_annotations(scored, last)
    if not _can_be_held_out(scored):
        return scored
    with repeated_step(), opener(rows, spec, "holdout") as holdout:
        return _with_held_out(scored, holdout.source)


def _without_pairs(spec: AnySpec) -> AnySpec:
    """The spec without the crosses that its last card added."""
    return replace(spec, features={name: spec.features[name] for name in spec.own_features})


def _require_scorable(spec: Binning, force: bool) -> None:
    """Refuse what is known to be wrong before any row is read."""
    if not 0 < len(spec.features) <= MOST_FEATURES:
        raise Bin2SqlError(
            f"a scorecard is fitted from 1 to {MOST_FEATURES} features, and the spec has "
            f"{len(spec.features)}. Run {command('bin2sql fit DATA --target COLUMN')} on that "
            "many columns."
        )
    if spec.scorecard and not spec.scorecard.measured and not force:
        raise Bin2SqlError(
            "the scorecard's points were written, edited or imported. Replace them with "
            f"{switch('--force')}."
        )


def _require_binary(target: Target) -> None:
    if target.kind != "binary":
        cause = f"{target.name!r} is {target.kind}" if target.name else "the spec has none"
        raise Bin2SqlError(
            f"a scorecard needs a target with two classes, and {cause}. Give one to "
            f"{command('bin2sql fit')}, or name the event with {flag('--positive')}."
        )


def _with_exclude(
    settings: Settings, options: CardOptions, spec: Binning, known: Sequence[str]
) -> Settings:
    """The settings with any new `--exclude`, and without an earlier `--keep` that cannot hold."""
    settings = replace(settings, exclude=with_patterns(settings.exclude, options.exclude, known))
    ruled_out = ruled_out_features(spec, settings.exclude)
    if len(ruled_out) == len(spec.features):
        raise nothing_left()
    if options.keep is not None:
        for name in settings.keep:
            if spec.feature(name).name in ruled_out:
                raise Bin2SqlError(
                    f"{flag('--keep')} cannot give points to {name!r}: {ruled_out[name]}."
                )
    keep = tuple(name for name in settings.keep if name in spec.features and name not in ruled_out)
    return replace(settings, keep=keep)


def _with_new_card(
    spec: AnySpec, opened: OpenRows, target: Target, settings: Settings, with_errors: bool
) -> AnySpec:
    """The spec with a card for these rows.

    Its bins stay, unless a method chose them from rows that are now held out.
    """
    source, record = opened.source, opened.record
    for feature in spec.features.values():
        require_predictors(source, feature.input, target)
    seen = [n for n in having_seen_holdout(spec, record) if is_as_fitted(spec.features[n], target)]
    if seen or not is_same_holdout(spec.data, record):
        spec = _recounted(spec, source, record, target, refit=seen)
    elif record.key != (recorded := spec.data or DataRecord()).key:
        spec = replace(spec, data=replace(recorded, key=record.key))
    ruled_out = ruled_out_features(spec, settings.exclude)
    names = [name for name in spec.features if name not in ruled_out]
    with binned_rows(source, [spec.features[name] for name in names], target) as rows:
        fit = PointsFit([spec.features[name] for name in names], settings, rows, ruled_out)
        counted = spec.target == target and all(f.counted for f in spec.features.values())
        if not (counted and fit.start()):
            spec = _recounted(spec, source, record, target)
            fit = PointsFit([spec.features[name] for name in names], settings, rows, ruled_out)
            if not fit.start():
                raise Bin2SqlError("the rows changed while they were read. Use a copy of them.")
        card, scores, cells = fit.finish([*spec.features, *source.names], with_errors)
    spec = replace(spec.with_features(fit.pairs), scorecard=card)
    return ready_for_drift(spec, source, scores, cells)


def _can_be_held_out(spec: Binning) -> bool:
    """Whether a new card has a holdout that none of its features' bins has seen."""
    card = spec.require_scorecard()
    axes = {axis.name for name in card.features for axis in spec.features[name].cross}
    seen = [
        name for name in having_seen_holdout(spec, spec.data) if name in {*card.features, *axes}
    ]
    if seen:
        notes.warning(
            f"The card is not measured on the holdout, as the bins of {listing(seen)} saw those "
            f"rows and were then edited. Replace them with {command('bin2sql fit --force')}."
        )
    return bool(spec.data and spec.data.holdout and not seen)


def _with_held_out(spec: AnySpec, source: Source) -> AnySpec:
    """The spec, with its card's performance on these rows."""
    card = spec.scorecard
    assert card and card.fit
    scores, cells = count_scores(spec, source, spec.target)
    if not cells.weights.sum(axis=1).all():
        raise Bin2SqlError(
            f"the held-out rows do not have both classes. Give another {flag('--holdout')}."
        )
    held_out = points.performance(card, scores, cells, card.fit.cuts)
    return replace(
        spec, scorecard=replace(card, fit=replace(card.fit, held_out=held_out, estimated=None))
    )


def _recounted(
    spec: AnySpec, source: Source, record: DataRecord, target: Target, refit: Sequence[str] = ()
) -> AnySpec:
    """The spec with no card, counted on these rows, and with new bins for those to `refit`."""
    target = target_like(source, spec, TargetOptions(target.name, target.positive))
    features = []
    if refit:
        notes.warning(
            f"The bins of {listing(refit)} saw the held-out rows, so they are fitted again."
        )
        recipes = make_recipes(dict.fromkeys(refit), None, {}, spec.features)
        features = fit_recipes(source, recipes, target, Screen(), FOLDS)
    if others := [feature for name, feature in spec.features.items() if name not in refit]:
        notes.warning(
            "The spec's statistics were not for these bins and rows, so they are recounted."
        )
        features += recount_features(source, others, target, FOLDS)
    return merged(replace(spec, scorecard=None), features, target, record, refitted=refit)
