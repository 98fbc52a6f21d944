"""What a user may choose about a card's scale: its odds or range, its direction and its rate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.options import as_items, is_number
from bin2sql.spec.records import Target
from bin2sql.spec.scorecard import MAX_SCORE, MAX_SPAN, Scaling, Scorecard
from bin2sql.wording import flag, switch

_LEAST_PROBABILITY = 1e-6  # as a probability has six decimals
_COMMON_RATE = 0.55  # a little over that of a sample which was balanced
_MANY_DOUBLINGS = 20  # of the odds, from a card's lowest score to its highest


@dataclass(frozen=True)
class Scale:
    """With a `range`, the `points` and `pdo` of `scaling` only stand in until there is a model."""

    scaling: Scaling
    range: tuple[int, int] | None = None
    base_rate: float | None = None
    is_first: bool = True  # whether the spec has had no card

    @classmethod
    def of(cls, options: Mapping[str, Any], last: Scorecard | None) -> Self:
        """An option that is not among `options` is as it was for the `last` card."""
        recorded = dict(last.fit.settings) if last and last.fit else {}
        numbers = last.scaling.numbers if last and last.scaling else {}
        if "range" in recorded:  # whose points and pdo nobody chose
            numbers = {key: value for key, value in numbers.items() if key == "odds"}
        if fixed := [key for key in ("pdo", "points") if key in options]:
            if not is_cleared(options.get("range", "")):
                raise Bin2SqlError(
                    f"{flag('--range')} and {flag('--' + fixed[0])} both set the scale. Give one."
                )
            recorded.pop("range", None)
        numbers |= {key: options[key] for key in Scaling().numbers if key in options}
        reverse = options.get("reverse", bool(last and last.reverse))
        if not isinstance(reverse, bool):
            raise Bin2SqlError(f"`reverse` is true or false, and not {reverse!r}.")
        scaling = Scaling(**numbers, reverse=reverse)

        ends, rate = ({**recorded, **options}.get(key, "") for key in ("range", "base_rate"))
        base_rate = None if is_cleared(rate) else checked_probability(flag("--base-rate"), rate)
        if is_cleared(ends):
            return cls(scaling, None, base_rate, last is None)
        low, high = _checked_range(ends)
        scaling = replace(scaling, points=(low + high) // 2, pdo=(high - low) / _MANY_DOUBLINGS)
        return cls(scaling, (low, high), base_rate, last is None)

    @property
    def record(self) -> dict[str, object]:
        """What the card does not hold itself."""
        chosen = {"range": list(self.range or ()), "base_rate": self.base_rate}
        return {key: value for key, value in chosen.items() if value}

    def warn_if_upside_down(self, target: Target, fitted_rate: float) -> None:
        """Warn of odds, or of an event, that were probably meant the other way round."""
        odds, rate = self.scaling.odds, self.base_rate or fitted_rate
        if odds < 1 and rate < 0.5:
            notes.warning(
                f"{flag('--odds')} counts the non-events for each event, so {odds:.3g} stands for "
                f"an event rate of {1 / (1 + odds):.0%}, where the card's is {rate:.1%}. You may "
                f"mean {1 / odds:.3g}."
            )
        if rate > _COMMON_RATE and self.is_first and not self.scaling.reverse:
            notes.warning(
                f"The event of {target.name} has a rate of {rate:.1%}, and gets the lower scores. "
                f"If it is the good outcome, name the other one with {flag('--positive')}, or "
                f"give {switch('--reverse')}."
            )


def is_cleared(value: object) -> bool:
    """Whether an option was given as an empty text or list, which drops what was recorded."""
    return isinstance(value, str | list | tuple) and not value


def checked_probability(flag: str, value: Any) -> float:
    if not (is_number(value) and _LEAST_PROBABILITY <= value <= 1 - _LEAST_PROBABILITY):
        raise Bin2SqlError(
            f"{flag} takes a probability from 0.000001 to 0.999999, such as 0.05 for 5%, and not "
            f"{value!r}."
        )
    return float(value)


def _checked_range(value: Any) -> tuple[int, int]:
    ends = as_items(value)
    are_whole = all(isinstance(end, Real) and float(end).is_integer() for end in ends)
    if not (len(ends) == 2 and are_whole and ends[0] < ends[1]):
        raise Bin2SqlError(
            f"{flag('--range')} takes two whole numbers, the lower first, such as 300 and 850, "
            f"and not {value!r}. To turn the scores round, give {switch('--reverse')}."
        )
    low, high = map(int, ends)
    if high - low > MAX_SPAN or max(high, -low) > MAX_SCORE:
        raise Bin2SqlError(
            f"{flag('--range')} may span {MAX_SPAN:,} points, within ±{MAX_SCORE:,}. Give a "
            "smaller one."
        )
    return low, high
