"""From a column's counts and a method to a feature of the spec."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bin2sql.counts.statistics import Shrunk, totals_of, with_statistics
from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.fitting.joint import Joint
from bin2sql.fitting.methods.base import (
    RATE_TARGETS,
    Found,
    Method,
    Sample,
    Smoothed,
    about_feature,
)
from bin2sql.fitting.methods.chi_square import Chi2Binner, with_alphas
from bin2sql.fitting.methods.policy import hosts_by_rate
from bin2sql.fitting.methods.registry import METHODS
from bin2sql.fitting.methods.smooth import SmoothBinner, curve_record
from bin2sql.fitting.personal import personal_details
from bin2sql.fitting.reserved_bins import merges_by_rate, search_with_guests, with_hosts
from bin2sql.fitting.run_method import recorded_parameters, search
from bin2sql.fitting.samples import sample_of
from bin2sql.fitting.shortfalls import conflict_of, only_fixed, why_one_bin
from bin2sql.fitting.shrinkage import thin_bins_shrunk
from bin2sql.messages import notes
from bin2sql.spec.constraints import broken_limits, trend_fault
from bin2sql.spec.feature import Feature
from bin2sql.spec.labels import LabelStyle
from bin2sql.spec.records import FitRecord, Target
from bin2sql.spec.rules import RARE, Rule
from bin2sql.spec.transform import Array, bin_ids, bin_places
from bin2sql.spec.validation import MAX_CATEGORIES
from bin2sql.wording import flag


def require_target(method: type[Method], target: Target) -> None:
    """Refuse a target that the method is not defined for."""
    if target.kind not in method.targets:
        others = listing(name for name, other in METHODS.items() if target.kind in other.targets)
        actual = f"{target.name} is {target.kind}" if target.name else "none was named"
        fix = "Use" if target.name else f"Give {flag('--target')}, or use"
        raise Bin2SqlError(
            f"{method.name} needs a {' or '.join(method.targets)} target, and {actual}. "
            f"{fix} one of: {others}."
        )


class Fitted(NamedTuple):
    feature: Feature
    counts: Counts  # those that it was fitted to
    smoothed: Smoothed | None  # the curve that its bins follow, if they follow one


def fit_bins(
    method: Method,
    counts: Counts,
    quiet: bool = False,
    explain: bool = True,
    only_for: Array | None = None,
) -> Feature:
    """The feature that a method fits, with the record of the fit but no statistics."""
    return fit_with_curve(method, counts, quiet, explain, only_for).feature


def fit_with_curve(
    method: Method,
    counts: Counts,
    quiet: bool = False,
    explain: bool = True,
    only_for: Array | None = None,
) -> Fitted:
    """The feature that a method fits, and any curve behind its bins.

    Limits that cannot all be met are an error. A `quiet` fit, such as a fold's, only notes them.
    To `explain` a single bin takes further searches. Bins that are `only_for` scoring some
    ascending values need no short cuts, and are quicker without.
    """
    with about_feature(counts.name):
        sample = replace(sample_of(method, counts), only_for=only_for)
        if sample.grouped and len(sample.counts) > MAX_CATEGORIES and method.learns:
            raise Bin2SqlError(
                f"feature {counts.name!r} has {len(sample.counts):,} categories, over the limit of "
                f"{MAX_CATEGORIES:,}. Leave it out, or coarsen it first."
            )
        parameters = recorded_parameters(method, sample)
        if conflict := conflict_of(method, sample, parameters):
            if not quiet and (method.limit("fixed") or _lacks_events(method, sample)):
                raise Bin2SqlError(f"{conflict}. Change a limit.")
            found = Found(stated=only_fixed(method, sample), warnings=(conflict,))
        else:
            found = search(method, sample)
        merges_follow_rates = bool(hosts_by_rate(method.merge) or method.limit("small_bins"))
        if quiet and not explain and not merges_follow_rates:
            # Nobody keeps such bins, so their record needs no digest.
            record = _record(method, parameters, sample, found)
            return Fitted(_feature(method, sample, found, record), counts, found.smoothed)
        feature = _feature(method, sample, found)
        if merges_follow_rates:
            counted = with_counts(feature.with_fit(FitRecord(method.name, parameters)), counts)
            words, small = merges_by_rate(method, counted)
            parameters |= {"small": small} if small else {}
            merge = with_hosts(counted, words)
            if "worst" in words.values() and _bends_trend(counted, merge, counts):
                found, merge = search_with_guests(method, sample, counted, counts, merge)
            feature = replace(_feature(method, sample, found), merge=merge)
    if explain and method.learns and feature.size < 2 and not (found.notes or found.warnings):
        found = _with_reason(found, method, sample, feature.size)
    feature = feature.with_fit(_record(method, parameters, sample, found))
    if not quiet:
        _warn(feature, found, counts)
    return Fitted(feature, counts, found.smoothed)


def _bends_trend(feature: Feature, merge: Mapping[str, int], counts: Counts) -> bool:
    return trend_fault(with_counts(replace(feature, merge=merge), counts)) is not None


def _lacks_events(method: Method, sample: Sample) -> bool:
    """Whether the whole table is under `min_events`, and not just one sparse column of it."""
    return bool(sample.whole.rows.min() < (method.limit("min_events") or 0))


def _feature(method: Method, sample: Sample, found: Found, fit: FitRecord | None = None) -> Feature:
    merge, by_rate = method.merge or {}, hosts_by_rate(method.merge)
    return Feature(
        sample.counts.name,
        **{"type": sample.counts.type, **found.stated},
        special=sample.blank.special,
        closed="left" if sample.grouped else method.closed,
        **method.names,
        reserved=_reserved_names(method, sample),
        label_style=method.label_style if fit else _label_style(method, sample),
        fit=fit,
        merge={key: host for key, host in merge.items() if key not in by_rate}
        if by_rate
        else merge,
    )


def _reserved_names(method: Method, sample: Sample) -> Any:
    """The method's `reserved`. Names that are given for all features may be of groups alone."""
    names = method.reserved or {}
    if sample.grouped or not isinstance(names, Mapping):
        return names
    return {key: item for key, item in names.items() if key not in ("rare", "unseen")}


def _label_style(method: Method, sample: Sample) -> LabelStyle:
    """Only groups are named by categories, and not by people's, as a label goes to other rows."""
    if method.label_style != "categories":
        return method.label_style
    return "categories" if sample.grouped and not personal_details(sample.counts) else "notation"


def _with_reason(found: Found, method: Method, sample: Sample, bins: int) -> Found:
    if not bins:
        all_rare = "every category is rare; lower min_samples, or use shrunk_jenks"
        return replace(found, warnings=(all_rare,))
    return replace(found, notes=(f"one bin: {why_one_bin(method, sample, found)}",))


def _record(
    method: Method, parameters: Mapping[str, Any], sample: Sample, found: Found
) -> FitRecord:
    remarks = found.notes + found.warnings
    if sample.unlisted:
        withheld = f"of under {method.min_listed} rows, or that identify someone,"
        remarks += (f"{sample.unlisted:,} categories {withheld} are unseen",)
    curve = curve_record(sample, found) if isinstance(method, SmoothBinner) else None
    parameters = {**parameters, **found.recorded}
    return FitRecord(method.name, parameters, found.metric, found.scores, remarks, curve=curve)


def _warn(feature: Feature, found: Found, counts: Counts) -> None:
    for warning in found.warnings:
        notes.warning(f"{feature.name}: {warning}.")
    if feature.merge and not found.warnings:  # rows that go to a given id can bend a trend
        for line in broken_limits(with_counts(feature, counts)):
            notes.warning(f"{feature.name} breaks {line}.")


def shrunk_bins(feature: Feature, counts: Counts, by_bin: Tally) -> Shrunk | None:
    """The bins' totals as the feature's method shrinks them, if it does. `by_bin` has the raw."""
    method = METHODS.get(feature.fit.method) if feature.fit else None
    if feature.fit is None or method is None or counts.target.kind not in RATE_TARGETS:
        return None
    totals = None
    if feature.groups is not None and method.may_shrink(feature.fit.parameters):
        totals = _with_shrunk_categories(method, feature.rule, counts, by_bin)
    basis = totals_of(by_bin) if totals is None else totals
    steadied = thin_bins_shrunk(by_bin, basis, feature.size) if method is SmoothBinner else None
    totals = totals if steadied is None else steadied
    return None if totals is None else Shrunk(totals, basis)


def _with_shrunk_categories(
    method: type[Method], rule: Rule, counts: Counts, by_bin: Tally
) -> Array | None:
    """Each bin's events or sum once its categories are shrunk, or None if they need not be."""
    # Special codes stand apart, and unseen categories were pooled with no regard to their rates.
    regular = bin_ids(replace(rule, merge={}) if rule.merge else rule, counts.column) >= RARE
    categories = counts.tally.take(regular)
    shrunk = method.shrunk_totals(categories) if regular.any() else None
    if shrunk is None:
        return None
    places = bin_places(rule, bin_ids(rule, counts.column))[regular]
    changes = np.bincount(places, shrunk - totals_of(categories), len(by_bin))
    return np.asarray(totals_of(by_bin) + changes)


def with_counts(feature: Feature, counts: Counts) -> Feature:
    """The feature with fresh statistics, shrunk if its method shrinks."""
    return with_statistics(feature, counts, partial(shrunk_bins, feature, counts))


def cuts_a_range(feature: Feature, counts: Counts) -> bool:
    """Whether a cut falls inside a cell, so that these counts cannot give exact statistics."""
    return counts.greatest is not None and len(ranges_cut_by(feature, counts)) > 0


def ranges_cut_by(feature: Feature, counts: Counts) -> Array:
    """The positions of the cells whose ends are in different bins."""
    tops = replace(counts.column, values=counts.highs)
    return np.flatnonzero(bin_ids(feature.rule, counts.column) != bin_ids(feature.rule, tops))


def fits_jointly(method: Method) -> bool:
    """Whether a method must see its columns together before it can fit any of them."""
    return isinstance(method, Chi2Binner) and method.alpha is None


def settle_jointly(jobs: Sequence[tuple[Any, Counts]], joint: Joint) -> Mapping[str, Method]:
    """For columns whose method must see them together, a method that fits each one alone."""
    methods, names = [method for method, _ in jobs], [counts.name for _, counts in jobs]
    samples = [sample_of(method, counts) for method, counts in jobs]
    return dict(zip(names, with_alphas(methods, samples, joint), strict=True))
