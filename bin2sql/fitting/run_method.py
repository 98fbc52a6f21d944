"""Running a method on a sample, and turning what it finds into cuts or groups."""

from dataclasses import replace
from typing import Any

import numpy as np

from bin2sql.fitting.methods.base import Found, Method, Sample
from bin2sql.fitting.methods.ordered_categories import Order, is_sorted
from bin2sql.fitting.methods.policy import (
    LIMIT_KEYS,
    hosts_by_rate,
    idle_for_column,
    idle_for_target,
)
from bin2sql.fitting.round_cuts import AllowedCuts
from bin2sql.fitting.samples import fixed_cuts
from bin2sql.fitting.search.cells import with_first
from bin2sql.fitting.shrinkage import outcomes
from bin2sql.spec.rules import RARE
from bin2sql.spec.transform import as_values
from bin2sql.spec.values import Value, parse, spell

_MOST_BINS = ("max_bins", "max_groups")
_LIMITS_ON_TWO_BINS = {
    *("trend", "min_events", "min_group_size"),
    *("min_samples", "min_samples_leaf", "min_share"),
}


def search(method: Method, sample: Sample) -> Found:
    """The method's result, with the bins `stated` as a feature's fields."""
    counts = sample.counts
    if not method.learns:
        return method.find(sample)
    if not sample.grouped:
        step, digits = method.limit("step"), method.limit("digits")
        allowed = AllowedCuts(counts, method.closed, step, digits, fixed_cuts(method, counts.type))
        blocks = replace(sample, counts=allowed.blocks, fixed=allowed.fixed_starts)
        found = _find(method, sample, blocks)
        stated = found.stated or {"cuts": allowed.cuts(found, sample.only_for)}
        return replace(found, stated=stated)
    if method.limit("order") is not None:
        order = Order.of(method.limit("order"), counts, sample.blank)
        found = _find(
            method, sample, replace(sample, counts=counts.take(order.cells), ordered=True)
        )
        return replace(found, stated={"groups": order.groups(with_first(found.starts)[1:])})
    found = _find(method, sample, sample)
    groups = np.zeros(len(counts), np.intp) if found.groups is None else found.groups
    by_group = counts.values[groups.argsort(kind="stable")]
    ends = np.bincount(groups - RARE, minlength=1).cumsum()
    rare, *regular = (as_values(counts.type, part) for part in np.split(by_group, ends[:-1]))
    return replace(found, stated={"groups": regular, "rare": rare})


def _find(method: Method, sample: Sample, arranged: Sample) -> Found:
    """The method's bins for a sample whose cells may have been joined or put in order."""
    if len(sample.counts) < 2:
        cause = "one value" if len(sample.counts) else "no values"
        if sample.unlisted:
            cause += " common enough"
        return Found(warnings=(f"{cause} to bin",))
    if len(arranged.counts) < 2:
        return Found()
    if not has_two_values(method, sample):
        return method.find(arranged)
    # Each value keeps a bin, however seldom it is, unless the user's settings forbid that.
    allows_one_bin_only = any(method.limit(key) == 1 for key in _MOST_BINS)
    if method.settings.keys() & _LIMITS_ON_TWO_BINS or allows_one_bin_only:
        return method.without_usual_floors().find(arranged)
    if arranged.ordered or not sample.grouped:
        return Found([1])
    first_rate, second_rate = outcomes(sample.tally)[-1]
    return Found(groups=np.array([1, 0] if first_rate > second_rate else [0, 1]))


def has_two_values(method: Method, sample: Sample) -> bool:
    """Whether a sample has just two values, so that the method's usual size floors are waived."""
    return len(sample.counts) == 2 and bool(method.usual_floors) and not sample.unlisted


def recorded_parameters(method: Method, sample: Sample) -> dict[str, Any]:
    """The method's parameters as JSON values, less the limits that do not bear on the sample."""
    kind, order = sample.counts.type, method.limit("order")
    idle = idle_for_column(kind, sample.grouped, order is not None)
    idle |= idle_for_target(sample.counts.target)
    unused = {*idle} & {*LIMIT_KEYS, "shrink"}
    if has_two_values(method, sample):
        unused.update(method.usual_floors)
    parameters = {key: value for key, value in method.parameters.items() if key not in unused}
    if fixed := fixed_cuts(method, kind):
        parameters["fixed"] = list(map(_as_json, fixed))
    if is_sorted(order):
        parameters["order"] = "sorted"
    elif order is not None:
        Order.of(order, sample.counts, sample.blank)  # which refuses a faulty list
        parameters["order"] = [_as_json(parse(kind, category)) for category in order]
    if words := hosts_by_rate(method.merge):
        parameters["merge"] = words
    return parameters


def _as_json(value: Value) -> Any:
    return value if isinstance(value, int | float) else spell(value)
