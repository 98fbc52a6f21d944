"""Whether a feature's bins still meet the limits that they were fitted under."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Any, Literal, NamedTuple

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import BinStatistics, Statistics
from bin2sql.spec.rules import UNSEEN
from bin2sql.spec.values import NUMERIC, Value, parse, spell

Limits = Mapping[str, Any]
Breach = tuple[str, str]  # a limit's key, and what breaks it

_NUMBERS = ("max_bins", "max_groups", "min_share", "min_samples_leaf", "min_events")
_NUMBERS_OF_CUTS = ("step", "digits")
_KEYS_OF_COUNTS = ("min_share", "min_samples_leaf", "min_events", "small_bins", "trend")
_KEYS = ("max_bins", "max_groups", "fixed", *_NUMBERS_OF_CUTS, "order", *_KEYS_OF_COUNTS)
# The ways in which the rate may move under each trend: 1 is up and -1 is down.
_MOVES = {
    "ascending": [[1]],
    "descending": [[-1]],
    "monotonic": [[1], [-1]],
    "peak": [[1], [-1], [1, -1]],
    "valley": [[1], [-1], [-1, 1]],
}
_ROUNDING = 1e-9  # amounts that differ by a smaller part than this are equal


class Verdict(NamedTuple):
    limit: str  # as `--set` would give it
    state: Literal["met", "broken", "not judged"]
    why: str | None = None


def broken_limits(feature: Feature) -> list[str]:
    """A line for each recorded limit that the bins break, such as after an edit or a recount.

    Limits on sizes and rates are judged only by statistics that were counted for these bins.

    >>> from bin2sql.spec.records import FitRecord
    >>> record = FitRecord("optimal", {"step": 500, "fixed": [2000]})
    >>> broken_limits(Feature("amount", "integer", cuts=[750, 1500], fit=record))
    ['fixed=[2000]: there is no cut at 2000', 'step=500: the cut at 750 is no multiple of it']
    """
    broken = [verdict for verdict in judged_limits(feature) if verdict.state == "broken"]
    return [f"{verdict.limit}: {verdict.why}" for verdict in broken]


def judged_limits(feature: Feature, rarer_rows: Sequence[int] = ()) -> list[Verdict]:
    """A verdict on each limit that is recorded for a feature, or for an axis of a cross.

    `rarer_rows` has the rows of each bin's rarer class, which weighted statistics do not tell.
    """
    limits = _recorded(feature)
    breaches = dict(_of_the_bins(feature, limits))
    if feature.counted:
        breaches |= _of_the_counts(feature, feature.counted, limits)
    least_events = limits.get("min_events", 0)
    if small := [i for i, rows in enumerate(rarer_rows[: feature.size]) if rows < least_events]:
        breaches["min_events"] = _have_less(small)
    verdicts = []
    for key in _KEYS:
        if key in breaches:
            verdicts.append(Verdict(spelled_limit(key, limits[key]), "broken", breaches[key]))
        elif _binds(feature, key, limits):
            doubt = None if rarer_rows and key == "min_events" else _doubt(feature, key, limits)
            state: Any = "not judged" if doubt else "met"
            verdicts.append(Verdict(spelled_limit(key, limits[key]), state, doubt))
    for axis in feature.cross:
        # An axis has no statistics of its own, so most of its limits cannot be judged.
        for verdict in judged_limits(axis):
            if verdict.state != "not judged":
                verdicts.append(verdict._replace(limit=f"{axis.name}, {verdict.limit}"))
    return verdicts


def _binds(feature: Feature, key: str, limits: Limits) -> bool:
    """Whether a recorded parameter asks anything of these bins."""
    if key == "trend":
        return str(limits.get(key)) in _MOVES and (feature.cuts is not None or "order" in limits)
    if key in ("fixed", *_NUMBERS_OF_CUTS) and feature.cuts is None:
        return False
    return bool(limits.get(key))


def _doubt(feature: Feature, key: str, limits: Limits) -> str | None:
    """Why a limit that is not certainly broken is not certainly met either."""
    if key not in _KEYS_OF_COUNTS:
        return None
    if feature.counted is None:
        return "the bins have no current statistics"
    regular = feature.counted.bins[: feature.size]
    if not any(item.rows for item in regular):
        return "the bins have no rows"
    if key == "min_events" and feature.counted.target.weight and limits[key] > 1:
        return "weighted events do not tell their rows"
    if key in ("min_share", "min_samples_leaf") and limits[key] < 1:
        sizes = [item.weighted_rows if key == "min_share" else item.rows for item in regular]
        if min(sizes) < limits[key] * sum(sizes) * (1 - _ROUNDING):
            return "the counts include rows that were merged in"
    return None


def spelled_limit(key: str, value: Any) -> str:
    """A limit as `--set` would give it."""
    if isinstance(value, list | tuple):
        return key if key == "order" else f"{key}=[{listing(map(spell, value))}]"
    return f"{key}={spell(value)}"


def _recorded(feature: Feature) -> Limits:
    """The fit's parameters, less any number that an edit has turned into something else."""
    parameters = feature.fit.parameters if feature.fit else {}
    return {
        key: value
        for key, value in parameters.items()
        if key not in _NUMBERS + _NUMBERS_OF_CUTS or (isinstance(value, int | float) and value > 0)
    }


def _values(feature: Feature, recorded: object) -> list[Value]:
    """The recorded values that the feature's type can hold."""
    values = []
    for item in recorded if isinstance(recorded, list | tuple) else ():
        with suppress(Bin2SqlError):
            values.append(parse(feature.rule.type, item))
    return values


def _of_the_bins(feature: Feature, limits: Limits) -> Iterator[Breach]:
    for key in ("max_bins", "max_groups"):
        if feature.size > limits.get(key, feature.size):
            yield key, f"there are {feature.size} bins"
    if feature.cuts is not None:
        yield from _of_the_cuts(feature, feature.cuts, limits)
    if feature.groups is not None and "order" in limits:
        ids = _ids_in_order(feature, limits["order"])
        if parted := sorted({bin_id for bin_id in ids if ids.count(bin_id) > 1}):
            yield "order", f"the categories of {_bins(parted)} are not neighbours"


def _of_the_cuts(feature: Feature, cuts: Sequence[Value], limits: Limits) -> Iterator[Breach]:
    fixed = _values(feature, limits.get("fixed"))
    if lacking := [cut for cut in fixed if cut not in cuts]:
        yield "fixed", f"there is no cut at {listing(map(spell, lacking))}"
    free = [spell(cut) for cut in cuts if cut not in fixed] if feature.type in NUMERIC else []
    step, digits = limits.get("step"), limits.get("digits")
    if step:
        off_step = [cut for cut in free if Fraction(cut) % Fraction(str(step)) != 0]
        if off_step:
            yield "step", f"the cut at {listing(off_step)} is no multiple of it"
    if digits:
        too_long = [cut for cut in free if _significant_digits(cut) > digits]
        if too_long:
            yield "digits", f"the cut at {listing(too_long)} has more"


def _significant_digits(number: str) -> int:
    return len(Decimal(number).normalize().as_tuple().digits)


def _ids_in_order(feature: Feature, order: object) -> list[int]:
    """The group of each run of categories along the order."""
    group_of: dict[Any, int] = {
        category: bin_id for bin_id, group in enumerate(feature.groups or ()) for category in group
    }
    categories = sorted(group_of) if order == "sorted" else _values(feature, order)
    ids = (group_of[category] for category in categories if category in group_of)
    return [bin_id for bin_id, _ in groupby(ids)]


def _of_the_counts(feature: Feature, counted: Statistics, limits: Limits) -> Iterator[Breach]:
    regular = counted.bins[: feature.size]
    if not any(item.rows for item in regular):
        return  # a column with no values has nothing to judge
    for key, small in under_floors(feature, regular, limits).items():
        yield key, _have_less(small)
    if "small_bins" in limits:
        reserved = [item for item in counted.bins[feature.size :] if item.id != UNSEEN]
        if small_ids := set().union(*under_floors(feature, reserved, limits).values()):
            keys = [key for bin_id, key in feature.rule.keys.items() if bin_id in small_ids]
            yield "small_bins", f"{listing(keys)} is under the floors and stands alone"
    if fault := trend_fault(feature):
        yield "trend", fault


def trend_fault(feature: Feature) -> str | None:
    """How a counted feature's rate moves, if its recorded trend forbids that."""
    limits, bins = _recorded(feature), feature.require_counted("rates").bins
    trend = str(limits.get("trend"))
    if trend not in _MOVES or (feature.cuts is None and "order" not in limits):
        return None
    ids = _ids_in_order(feature, limits["order"]) if feature.groups else range(feature.size)
    moves = _moves([bins[bin_id] for bin_id in ids])
    if not moves or moves in _MOVES[trend]:
        return None
    return "the rate " + ", then ".join("rises" if move > 0 else "falls" for move in moves)


def under_floors(
    feature: Feature, bins: Sequence[BinStatistics], limits: Limits
) -> dict[str, list[int]]:
    """The ids of those among a counted feature's `bins` that are under each size floor."""
    # A share is of the rows that were binned. Statistics cannot tell those from the rows that were
    # merged in, so bins that took any are left out, and only a certain breach is found.
    regular = feature.require_counted("sizes").bins[: feature.size]
    unmerged = [item for item in regular if item.id not in feature.merge.values()]
    least_weight = (
        limits.get("min_share", 0) * sum(item.weighted_rows for item in unmerged) * (1 - _ROUNDING)
    )
    least_rows = limits.get("min_samples_leaf", 0)
    if least_rows < 1:
        least_rows *= sum(item.rows for item in unmerged)
    least_events = limits.get("min_events", 0)
    small = {
        "min_share": [item.id for item in bins if item.weighted_rows < least_weight],
        "min_samples_leaf": [item.id for item in bins if item.rows < least_rows],
        "min_events": [item.id for item in bins if _lacks_a_class(item, least_events)],
    }
    return {key: ids for key, ids in small.items() if ids}


def _lacks_a_class(item: BinStatistics, least: int) -> bool:
    """Whether a bin certainly has under `least` rows of events, or of non-events."""
    if item.events is None or not least:
        return False
    rarer = min(item.events, item.weighted_rows - item.events)
    if item.weight is None:
        return rarer < least
    return rarer <= 0 or item.rows < 2 * least  # weighted events do not tell their rows


def _moves(bins: Sequence[BinStatistics]) -> list[int]:
    """Each stretch of rising rates as 1, and of falling ones as -1."""
    rates = [item.rate for item in bins if item.rows and item.rate is not None]
    changes = [after - before for before, after in pairwise(rates)]
    least = _ROUNDING * max(map(abs, changes), default=0)
    signs = (1 if change > 0 else -1 for change in changes if abs(change) > least)
    return [sign for sign, _ in groupby(signs)]


def _have_less(ids: Sequence[int]) -> str:
    return f"{_bins(ids)} {'has' if len(ids) == 1 else 'have'} less"


def _bins(ids: Sequence[int]) -> str:
    return f"{'bin' if len(ids) == 1 else 'bins'} {listing(ids)}"
