"""Deciding a target's kind and its event, and pulling in a continuous one's extreme amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import get_args

import numpy as np

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError, NoRowsError, listing, unknown
from bin2sql.messages import notes
from bin2sql.sources.base import MAX_CLASSES, Request, Source, Survey
from bin2sql.spec.records import Label, Target, TargetType
from bin2sql.spec.transform import Array
from bin2sql.spec.values import NUMERIC, TEMPORAL, Value, spell
from bin2sql.wording import flag

TARGET_TYPES = get_args(TargetType)
# Whole numbers with up to this many values are taken for classes.
_FEW_CLASSES = 10
_EVENT_WORDS = {
    *("true", "t", "yes", "y", "positive", "event", "bad", "default", "defaulted"),
    *("fraud", "churn", "churned"),
}
# A class with this share or more is too nearly half to be called the rarer one.
_NEARLY_HALF = 0.45
_CLIPPED_SHARE = 0.1  # of the rows on each side of the median
_HEAVY = 0.4  # the share of the variance that clipping must remove. A normal target loses 0.17


class UnclearEventError(Bin2SqlError):
    """Neither of a target's two classes is named as an event, and they are about as common."""


def find_target(
    source: Source,
    name: str | int | None,
    positive: object = None,
    weight: str | int | None = None,
    kind: str | None = None,
) -> Target:
    """The target to count against, checked against the data."""
    name, weight = column_name(name), column_name(weight)
    if kind not in (None, *TARGET_TYPES):
        raise unknown("target type", kind, TARGET_TYPES)
    if weight is not None:
        require_weights(weight, source.survey(weight))
    if name is None:
        if positive is not None or kind is not None:
            raise Bin2SqlError("a positive class or a target type needs a target. Name one.")
        return Target(weight=weight)

    survey = source.survey(name)
    _check_target(name, survey)
    classes = [_label(value) for value in survey.distinct]
    if positive is not None and kind not in (None, "binary"):
        raise Bin2SqlError(f"a {kind} target has no positive class. Give only one of the two.")
    if positive is not None:
        event = _named_class(name, classes, positive)
        if len(others := [spell(label) for label in classes if label != event]) > 1:
            notes.warning(
                f"{name} has {len(classes)} values; {listing(others, 5)} all count as non-events."
            )
        return Target(name, event, weight=weight)
    target_type = kind or _kind_of(survey, classes)
    if target_type == "binary":
        return Target(name, _event_class(source, name, classes, weight), weight=weight)
    if kind is None:
        notes.info(
            f"Target {name} is taken as {target_type}; {flag('--target-type')} or "
            f"{flag('--positive')} changes that."
        )
    if target_type == "multiclass":
        _require_few(name, classes)
        return Target(name, classes=tuple(classes), weight=weight)
    if survey.type not in NUMERIC or not _finite(survey):
        raise Bin2SqlError(f"continuous target {name!r} must hold finite numbers. Clean it first.")
    return Target(name, weight=weight)


def column_name(label: object) -> str | None:
    """A target's or a weight's name. A DataFrame's columns may have numbers for labels."""
    if isinstance(label, bool) or not isinstance(label, str | Integral | None):
        raise Bin2SqlError(
            f"a target or a weight is a column's name, not a {type(label).__name__}. "
            "For X and y apart, use BinningPipeline."
        )
    return None if label is None else str(label)


def class_of(target: Target, value: Value) -> int:
    """Where a target value stands among a tally's classes."""
    label = _label(value)
    if target.kind == "binary":
        return int(label == target.positive)
    return target.classes.index(label)


def _label(value: Value) -> Label:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Label) else spell(value)


def _finite(survey: Survey) -> bool:
    return all(abs(end or 0) < float("inf") for end in (survey.least, survey.greatest))


def require_weights(name: str, survey: Survey) -> None:
    usable = survey.type in NUMERIC and not survey.nulls and _finite(survey)
    if not usable or (survey.least or 0) < 0 or not survey.greatest:
        raise Bin2SqlError(
            f"weight column {name!r} must hold finite numbers of 0 or more, with no gaps and "
            "not all 0. Fill or filter the other rows."
        )


def _check_target(name: str, survey: Survey) -> None:
    if not survey.rows:
        raise NoRowsError
    if len(survey.distinct) < 2:
        held = f"only the value {spell(survey.distinct[0])}" if survey.distinct else "no values"
        raise Bin2SqlError(f"target {name!r} has {held}. Use data with at least two outcomes.")
    if survey.type in TEMPORAL:
        raise Bin2SqlError(f"target {name!r} holds dates. Use a column of classes or numbers.")
    if survey.nulls:
        notes.warning(f"Left out {survey.nulls:,} of {survey.rows:,} rows that have no {name}.")


def _require_few(name: str, classes: Sequence[Label]) -> None:
    if len(classes) > MAX_CLASSES:
        raise Bin2SqlError(
            f"target {name!r} has more than the limit of {MAX_CLASSES} classes. "
            "Check that it is the right column."
        )


def _kind_of(survey: Survey, classes: Sequence[Label]) -> str:
    if len(classes) == 2:
        return "binary"
    if survey.type not in NUMERIC:
        return "multiclass"
    few = len(classes) <= _FEW_CLASSES and all(isinstance(label, int) for label in classes)
    return "multiclass" if few else "continuous"


def _named_class(name: str, classes: Sequence[Label], positive: object) -> Label:
    _require_few(name, classes)
    wanted = str(positive)
    same = [label for label in classes if label == positive or spell(label) == wanted]
    # A file may spell the class Yes, TRUE or 1.0 where the user typed yes, true or 1.
    loose = {wanted.lower(), wanted.removesuffix(".0")}
    for synonyms in ({"1", "true", "yes"}, {"0", "false", "no"}):
        loose |= synonyms if loose & synonyms else set()
    same = same or [label for label in classes if spell(label).lower() in loose]
    if len(same) != 1:
        raise unknown(f"class of target {name!r}:", wanted, map(spell, classes))
    return same[0]


def _event_class(source: Source, name: str, classes: Sequence[Label], weight: str | None) -> Label:
    """The class that its name marks as the event, or else the rarer one."""
    if len(classes) != 2:
        raise Bin2SqlError(
            f"target {name!r} has more than two classes ({listing(classes, 5)}). Name the event "
            f"with {flag('--positive')}."
        )
    words = [spell(label).strip().lower() for label in classes]
    if set(words) in ({"0", "1"}, {"-1", "1"}):
        return classes[words.index("1")]
    named = [label for label, word in zip(classes, words, strict=True) if word in _EVENT_WORDS]
    if len(named) == 1:
        notes.info(f"The event is {name} = {spell(named[0])}; {flag('--positive')} changes that.")
        return named[0]

    [counts] = source.count([Request(name, exact=True)], Target(weight=weight))
    sizes = counts.tally.weights[0]
    share = sizes.min() / sizes.sum()
    if len(sizes) < 2 or share >= _NEARLY_HALF:
        raise UnclearEventError(
            f"cannot tell which class of {name!r} is the event, as neither {spell(classes[0])!r} "
            f"nor {spell(classes[1])!r} is clearly the rarer. Name it with {flag('--positive')}."
        )
    rarer = classes[int(sizes.argmin())]
    notes.warning(
        f"The event is {name} = {spell(rarer)}, the rarer class ({share:.1%}); "
        f"{flag('--positive')} changes that."
    )
    return rarer


@dataclass(frozen=True, kw_only=True)
class ClippedTarget(Target):
    """Sources count an amount beyond a limit as that limit. No spec holds such a target."""

    low: float
    high: float


def clipped_if_heavy_tailed(target: Target, amounts: Counts) -> ClippedTarget | None:
    """The target with limits, if its tails hold much of its variance. `amounts` are its values.

    Rows that tie with the median are on neither side, so a target that is mostly 0 keeps its shape.
    """
    values, rows = amounts.values.astype(np.float64), amounts.tally.rows[0]
    reached = rows.cumsum()
    middle = reached.searchsorted(reached[-1] / 2)
    below, above = reached[middle] - rows[middle], reached[-1] - reached[middle]
    low = values[reached.searchsorted(_CLIPPED_SHARE * below, "right")]
    high = values[reached.searchsorted(reached[-1] - _CLIPPED_SHARE * above)]
    if _variance(values.clip(low, high), rows) >= (1 - _HEAVY) * _variance(values, rows):
        return None
    return ClippedTarget(target.name, weight=target.weight, low=float(low), high=float(high))


def _variance(values: Array, rows: Array) -> float:
    return float(np.average((values - np.average(values, weights=rows)) ** 2, weights=rows))
