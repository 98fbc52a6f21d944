"""The keys of a binning policy: how methods declare them, and which features they bear on."""

from collections.abc import Mapping
from typing import Any, Literal

from bin2sql.fitting.methods.parameters import parameter
from bin2sql.spec.records import Target
from bin2sql.spec.values import NUMERIC, ValueType

CUT_KEYS = ("step", "digits", "fixed")
# A method that lacks one of these must refuse it, or give way to one that has it.
LIMIT_KEYS = ("min_events", "trend", *CUT_KEYS, "order", "small_bins")
POLICY_KEYS = (*LIMIT_KEYS, "merge")
HOSTS = ("nearest", "worst")  # the words that choose a reserved bin's host by its rate

MIN_EVENTS = "The fewest rows of events, and of non-events, in a bin."

Trend = Literal["auto", "monotonic", "ascending", "descending", "peak", "valley", "none"]


def rate_trend() -> Any:
    return parameter("auto", "The shape of the rate over intervals or ordered categories.")


def shrinking() -> Any:
    return parameter(
        "auto", "Whether to shrink categories' rates, where chance would inflate the IV."
    )


def cut_step() -> Any:
    return parameter(None, "Cuts are multiples of this.", 1e-15, 1e18)


def cut_digits() -> Any:
    return parameter(None, "Cuts have at most this many significant digits.", 1, 15)


def required_cuts() -> Any:
    return parameter(None, "Cuts that must be there: [5000].")


def category_order() -> Any:
    return parameter(None, "The categories in their order, or `sorted`. Only neighbours join.")


def small_bins_host() -> Any:
    return parameter(None, "Where a missing, rare or special bin under the floors goes.")


def is_off(value: object) -> bool:
    """Whether a policy key was given only to say that it does not hold."""
    return str(value).lower() in ("none", "null", "~", "", "[]", "()")


def hosts_by_rate(merge: object) -> dict[str, str]:
    """The entries of a `merge` that say `nearest` or `worst`."""
    entries = merge.items() if isinstance(merge, Mapping) else ()
    return {str(key): str(host) for key, host in entries if host in HOSTS}


def idle_for_target(target: Target) -> dict[str, str]:
    """The keys that mean nothing against this target, each with the reason."""
    actual = f"{target.name} is {target.kind}" if target.name else "none was named"
    idle = {}
    if target.kind != "binary":
        idle["min_events"] = f"it needs a binary target, and {actual}"
    if target.kind not in ("binary", "continuous"):
        needs_rates = f"it needs a binary or continuous target, and {actual}"
        idle |= {"trend": needs_rates, "small_bins": needs_rates}
    return idle


def idle_for_column(kind: ValueType, grouped: bool, ordered: bool) -> dict[str, str]:
    """The keys that mean nothing for a column of this type and shape, each with the reason."""
    if grouped:
        idle = dict.fromkeys((*CUT_KEYS, "closed"), "categories have no cuts")
        if ordered:
            return idle | {"shrink": "ordered categories are pooled with their neighbours"}
        return idle | {"trend": "the categories have no `order`"}
    keys = ("order", "shrink", "min_samples", "min_listed")
    idle = dict.fromkeys(keys, f"the {kind} values are cut into intervals")
    if kind not in NUMERIC:
        idle |= dict.fromkeys(("step", "digits"), f"it rounds numbers, and these are {kind} values")
    return idle
