"""Working into an existing spec: its target as the default, and its other features untouched."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.settings.refits import is_blind_default
from bin2sql.messages import notes
from bin2sql.options import TargetOptions
from bin2sql.scorecards.annotations import with_waiting_codes
from bin2sql.sources.base import Source
from bin2sql.sources.targets import column_name, find_target
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.feature import USERS_WORDS, Feature, stale_card
from bin2sql.spec.plan import Plan
from bin2sql.spec.records import DataRecord, Target
from bin2sql.spec.scorecard import Scorecard
from bin2sql.wording import command, flag, switch
from bin2sql.workflow.holdouts import having_seen_holdout, with_holdout_notes

_FEW_WEIGHTS = 3


def target_like(source: Source, spec: Binning, options: TargetOptions | None = None) -> Target:
    """The target that was asked for, with the spec's as the default and the source's weight."""
    options, recorded = options or TargetOptions(), spec.target
    name, positive, kind = column_name(options.target), options.positive, options.target_type
    if recorded.name is not None and (name is None or name.lower() == recorded.name.lower()):
        name = recorded.name
        if positive is None and kind in (None, recorded.kind) and not _kind_is_open(spec):
            positive, kind = recorded.positive, recorded.kind
    weight = source.weight
    if weight and recorded.weight and weight.lower() == recorded.weight.lower():
        weight = recorded.weight
    target = find_target(source, name, positive, weight, kind)
    if target.name and source.resolve(target.name) == source.key:
        raise Bin2SqlError(f"{target.name!r} is the target. Give {flag('--key')} another column.")
    if weight and not source.repeats and _looks_like_counts(source, weight):
        notes.warning(
            f"The weights in {weight} look like counts. If each row stands for that many, give it "
            f"as {flag('--count')}: size floors and tests of chance go by rows, and not by weight."
        )
    # An event of 1 equals one of True, but their digests would differ.
    return recorded if target == recorded else target


def _looks_like_counts(source: Source, weight: str) -> bool:
    """Whether weights are whole numbers, and more varied than the few that undo a sampling."""
    survey = source.survey(weight)
    whole = all(isinstance(value, int | float) and value % 1 == 0 for value in survey.distinct)
    return whole and len(survey.distinct) > _FEW_WEIGHTS


def _kind_is_open(spec: Binning) -> bool:
    """Whether the spec names a target, but nothing in it says what kind that is."""
    never_counted = not any(feature.statistics for feature in spec.features.values())
    return spec.target.kind == "continuous" and never_counted


def remembered_features(spec: Binning, target: Target) -> dict[str, Feature]:
    """The features to start from. A method that was only the default for no target is dropped."""
    if spec.target.name is not None or target.name is None:
        return dict(spec.features)
    return {
        name: replace(feature, fit=None) if is_blind_default(feature) else feature
        for name, feature in spec.features.items()
    }


def require_refittable(spec: Binning, names: Sequence[str], target: Target, force: bool) -> None:
    """Refuse to fit these features into a spec if that would lose or mix up anything."""
    left_open = _kind_is_open(spec) and spec.target.name == target.name
    if spec.target not in (Target(), target) and not left_open:
        raise Bin2SqlError(
            f"the spec is for {spec.target}, and this fit is for {target}. Give another "
            f"{flag('--spec')}, or first move it with "
            f"{command('bin2sql recount DATA --target COLUMN')}."
        )
    spelled = {name.lower(): name for name in spec.features}
    for name in names:
        if spelled.get(name.lower(), name) != name:
            raise Bin2SqlError(f"the spec calls {name!r} {spelled[name.lower()]!r}. Spell it so.")
    by_hand = [name for name in names if name in spec.features and spec.features[name].by_hand]
    if by_hand and not force:
        raise Bin2SqlError(
            f"the bins of {listing(by_hand)} were written or edited by hand. Replace them with "
            f"{switch('--force')}, or keep them and renew their statistics with "
            f"{command('bin2sql recount DATA')}."
        )


def _with_last_words(feature: Feature, spec: Binning) -> Feature:
    """A note or a reason is someone's own words, so it outlives the bins that it was for."""
    last = spec.features.get(feature.name)
    words = {
        key: getattr(last, key)
        for key in USERS_WORDS
        if getattr(last, key, None) and not getattr(feature, key)
    }
    return replace(feature, **words) if words else feature


def _card_for(spec: Binning, target: Target) -> Scorecard | None:
    """A spec's scorecard, once its rows are counted for this target. Only the weight may differ."""
    card = spec.scorecard
    fitted_for = (card.target if card else None) or spec.target
    if card is None or fitted_for.name is None:
        return card
    if spec.target_edit:
        raise stale_card(spec.target_edit)
    if (fitted_for.name, fitted_for.positive) != (target.name, target.positive):
        raise Bin2SqlError(
            f"the spec's scorecard is for {fitted_for}, and not for {target}. Fit a new one with "
            f"{command('bin2sql scorecard --target COLUMN')}, or delete it from the spec."
        )
    if fitted_for.weight == target.weight:
        return card
    notes.warning(
        f"The scorecard's points and probabilities stay as they were fitted for {fitted_for}. To "
        f"fit them to these rows, run {command('bin2sql scorecard')}."
    )
    return replace(card, target=target)


def merged(
    spec: AnySpec,
    features: Sequence[Feature],
    target: Target,
    rows: DataRecord,
    left_out: Mapping[str, str] | None = None,
    refitted: Collection[str] = (),
) -> AnySpec:
    """The spec with these features, which were counted on `rows`, beside any others that it has.

    `refitted` names those among them whose bins were chosen from these rows alone.
    """
    original = spec
    card = _card_for(spec, target)
    names = {feature.name for feature in features}
    stale = [f for f in spec.features.values() if f.statistics and f.name not in names]
    if stale and spec.target != target:
        notes.warning(
            f"The statistics of {listing(f.name for f in stale)} had no target. Run "
            f"{command('bin2sql recount DATA')} to renew them."
        )
        spec = spec.with_features(feature.with_statistics(None) for feature in stale)
    data, marked = _record_with(spec, [_with_last_words(f, spec) for f in features], rows)
    every_feature = {**spec.features, **{feature.name: feature for feature in marked}}
    if not all(feature.input == feature.name for feature in features):
        # Refuse a name whose output would be another's, or a column's that is needed.
        Plan.of(every_feature.values(), "id", filter(None, (target.name, target.weight)))
    reasons = {**spec.left_out, **(left_out or {})}
    reasons = {name: reason for name, reason in reasons.items() if name not in every_feature}
    result = replace(
        spec, features=every_feature, target=target, data=data, left_out=reasons, scorecard=card
    )
    if result.stale_points and not spec.stale_points:
        notes.warning(
            f"The scorecard is now stale, as bins changed. Run {command('bin2sql scorecard')}."
        )
    result = with_holdout_notes(result, original, rows, refitted)
    seen_before = set(having_seen_holdout(original, original.data))
    if newly_seen := [n for n in having_seen_holdout(result, data) if n not in seen_before]:
        notes.warning(
            f"The bins of {listing(newly_seen)} saw the held-out rows, so nothing is measured on "
            "those until the bins are fitted again."
        )
    return with_waiting_codes(result)


def _record_with(
    spec: Binning, counted: Sequence[Feature], rows: DataRecord
) -> tuple[DataRecord | None, list[Feature]]:
    """The spec's record once these features join it, and them, marked if their rows are others."""
    names = {feature.name for feature in counted}
    others_stay = any(f.statistics and f.name not in names for f in spec.features.values())
    if not others_stay or spec.data is None or spec.data.same_rows(rows):
        return (rows if rows != DataRecord() else None), list(counted)
    notes.warning(f"These were counted on {rows}, and the spec's other features on {spec.data}.")
    data = spec.data
    if rows.key and not (data.key or data.holdout):  # which is then no feature of the spec either
        data = replace(data, key=rows.key)
    return data, [
        feature.with_statistics(replace(feature.require_counted("rows"), data=rows))
        for feature in counted
    ]
