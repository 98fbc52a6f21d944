"""What a feature that is fitted again keeps from the last time."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from bin2sql.errors import listing
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.registry import CROSS_METHODS, METHODS
from bin2sql.fitting.methods.unsupervised import FrequencyGrouper, QuantileBinner
from bin2sql.messages import notes
from bin2sql.spec.edits import without_values
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import Intervals, special_id


def last_method(feature: Feature) -> tuple[type[Method] | None, dict[str, Any]]:
    """The method that fitted a feature, if it is one of ours, and that method's own settings."""
    known: Mapping[str, type[Method]] = CROSS_METHODS if feature.cross else METHODS
    if feature.fit is None or feature.fit.method not in known:
        return None, {}
    method = known[feature.fit.method]
    if not method.learns:
        return method, {key: getattr(feature, key) for key in ("cuts", "closed", "groups", "rare")}
    keys = method.declared().keys() - {"merge"}
    return method, {key: value for key, value in feature.fit.parameters.items() if key in keys}


def is_blind_default(feature: Feature) -> bool:
    """Whether a feature was fitted just as one is when neither method nor target is given."""
    method, settings = last_method(feature)
    return method in (QuantileBinner, FrequencyGrouper) and settings == method().parameters


def common_settings(feature: Feature) -> dict[str, Any]:
    """The settings that hold under any method that has them, but for those that name bins."""
    recorded = feature.fit.parameters if feature.fit else {}
    # Groups keep the labels that dashboards may filter on. For intervals, notation is no choice.
    keeps_style = feature.groups is not None or feature.label_style != "notation"
    return {
        **{key: recorded[key] for key in ("order", "merge") if key in recorded},
        "special": feature.special,
        "closed": feature.rule.usual_side if isinstance(feature.rule, Intervals) else "left",
        **({"label_style": feature.label_style} if keeps_style else {}),
        "min_listed": feature.min_listed,
    }


def with_last_names(new: Feature, old: Feature, given: Collection[str]) -> Feature:
    """The new bins with the old names and merges that still fit, but for the `given` keys."""
    kept: dict[str, Any] = {}
    keeps_merge = "merge" not in given
    if old.labels and "labels" not in given:
        # Words such as low and high give an interval's rank, while a number gives its edge.
        are_ranks = not re.search(r"\d", "".join(filter(None, old.labels)))
        kept["labels"] = old.labels if _still_fit("labels", new, old, are_ranks) else None
    if old.values and "values" not in given and _still_fit("values", new, old, are_ranks=True):
        kept["values"] = old.values
    if old.reserved and "reserved" not in given:
        reserved = _reserved(new, old)
        has_values = bool(new.values) or "values" in kept
        kept["reserved"] = reserved if has_values else without_values(reserved)
    if not isinstance(old.closed, str) and isinstance(new.closed, str) and new.cuts:
        notes.warning(f"{new.name}: its cuts had their own sides, and are now all {new.closed}.")
    if keeps_merge and old.merge:
        kept["merge"] = _merge(new, old)
    if not (kept and new.fit):
        return new
    # A bin that keeps the host that it was given needs none for being small.
    parameters = dict(new.fit.parameters)
    merged_by_id = _given_merge(old) if keeps_merge else {}
    if small := [key for key in parameters.pop("small", ()) if key not in merged_by_id]:
        parameters["small"] = small
    return replace(new, **kept).with_fit(replace(new.fit, parameters=parameters))


def _given_merge(feature: Feature) -> dict[str, int]:
    """The merges that were given as ids. Those that were chosen by rate are chosen again."""
    recorded = feature.fit.parameters if feature.fit else {}
    chosen = {*recorded.get("merge", ()), *recorded.get("small", ())}
    return {key: bin_id for key, bin_id in feature.merge.items() if key not in chosen}


def _still_fit(key: str, new: Feature, old: Feature, are_ranks: bool) -> bool:
    """Whether the old `labels` or `values` fit the new bins. If they may not, the user is told."""
    same_parts = list(map(_regular_bins, new.parts)) == list(map(_regular_bins, old.parts))
    if same_parts and new.combinations == old.combinations:
        return True
    as_many_intervals = None not in (new.cuts, old.cuts) and new.size == old.size
    if as_many_intervals and are_ranks:
        notes.warning(f"{new.name}: the cuts moved, and the {key} stayed. Check that they fit.")
        return True
    notes.warning(f"{new.name}: dropped the {key}, which no longer fit the bins.")
    return False


def _reserved(new: Feature, old: Feature) -> dict[str, Mapping[str, Any]]:
    """The old `reserved`, for the bins that remain. A special bin is known by its codes."""
    new_keys = {key: key for key, bin_id in new.rule.reserved.items() if bin_id > special_id(0)}
    by_codes = {frozenset(codes): f"special_{j}" for j, codes in enumerate(new.special)}
    for j, codes in enumerate(old.special):
        if frozenset(codes) in by_codes:
            new_keys[f"special_{j}"] = by_codes[frozenset(codes)]
    if lost := [key for key in old.reserved if key not in new_keys]:
        notes.warning(f"{new.name}: dropped `reserved` for {listing(lost)}, which is gone.")
    return {new_keys[key]: names for key, names in old.reserved.items() if key in new_keys}


def _regular_bins(feature: Feature) -> object:
    return feature.input, feature.cuts, feature.closed, list(map(set, feature.groups or ()))


def _merge(new: Feature, old: Feature) -> dict[str, int]:
    """The new bins' merges, with each one that the old bins were given by id and still fits."""
    merge = dict(new.merge)
    for key, old_id in _given_merge(old).items():
        if old_id < 0:
            new_id = old_id
            exists = old_id in new.rule.reserved.values()
        else:
            # The highest bin stays the highest, however many there now are.
            goes_last = old_id > 0 and (old_id == old.size - 1 or old_id >= new.size)
            new_id = new.size - 1 if goes_last else old_id
            exists = new_id in range(new.size)
        new_id = new.rule.final_id(new_id)
        if key not in new.rule.reserved or not exists:
            notes.warning(f"{new.name}: dropped the merge of {key}, which no longer fits the bins.")
            continue
        if old_id >= 0 and new_id != old_id:
            notes.warning(f"{new.name}: {key} now goes to the last bin, {new_id}, not {old_id}.")
        merge[key] = new_id
    return merge
