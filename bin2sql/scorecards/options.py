"""What a user may choose about a scorecard, and what a card remembers of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.scorecards.points import whole
from bin2sql.spec.scorecard import MOST_BANDS, Scaling, Scorecard, score_bands

MOST_PAIRS = 10


@dataclass(frozen=True)
class Settings:
    scaling: Scaling
    keep: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # names or patterns, besides the spec's own
    max_features: int = 0  # no limit
    max_correlation: float = 0.8
    max_p: float = 1  # no limit
    plain: bool = False
    pairs: int = 0
    bands: int | tuple[int, ...] = 10  # how many of equal size, or their cuts

    @classmethod
    def of(cls, given: Mapping[str, Any], last: Scorecard | None) -> Self:
        """Whatever is None is as it was for the `last` card, or else the default."""
        chosen = _remembered(last) | {k: v for k, v in given.items() if v is not None}
        scaling = Scaling(**{key: chosen.pop(key) for key in Scaling().numbers if key in chosen})
        keep, bands = chosen.pop("keep", ()), chosen.pop("bands", cls.bands)
        chosen["exclude"] = tuple(chosen.get("exclude", ()))
        names = [keep] if isinstance(keep, str) else keep
        if isinstance(bands, Iterable):
            bands = score_bands(bands).cuts
            if bands and last and given.get("bands") is None:
                bands = _cuts_on_new_scale(bands, last, scaling)
        return cls(scaling, tuple(dict.fromkeys(filter(None, names))), bands=bands, **chosen)

    def __post_init__(self) -> None:
        _require_count("--max-features", self.max_features, 0, None)
        _require_fraction("--max-correlation", self.max_correlation)
        _require_fraction("--max-p", self.max_p)
        if not isinstance(self.plain, bool):
            raise Bin2SqlError(f"`plain` is true or false, and not {self.plain!r}.")
        _require_count("--pairs", self.pairs, 0, MOST_PAIRS)
        if not isinstance(self.bands, tuple):
            _require_count("--bands", self.bands, 1, MOST_BANDS, ", or the cuts between them")
        if 0 < self.max_features < len(self.keep):
            raise Bin2SqlError(
                f"--keep names {len(self.keep)} features, and --max-features allows "
                f"{self.max_features}. Change either."
            )

    @property
    def record(self) -> dict[str, object]:
        """Those that are not the default, but for the scaling, which the card holds itself."""
        usual = Settings(self.scaling)
        changed = {k: v for k, v in vars(self).items() if v != getattr(usual, k)}
        return {
            k: list(v) if isinstance(v, tuple) else np.asarray(v).item() for k, v in changed.items()
        }


def _remembered(last: Scorecard | None) -> dict[str, Any]:
    if last is None:
        return {}
    known = {field.name for field in fields(Settings)} - {"scaling"}
    found = {k: v for k, v in (last.fit.settings if last.fit else {}).items() if k in known}
    if last.bands and not (last.fit and last.fit.cuts == last.bands.cuts):
        found["bands"] = last.bands.cuts  # which were set by hand
    return found | (last.scaling or Scaling()).numbers


def rescaled_cuts(cuts: Sequence[int], old: Scaling, new: Scaling) -> list[int]:
    """The nearest whole scores on the new scale that stand for the same probabilities.

    >>> rescaled_cuts([560, 600], Scaling(600, 50, 20), Scaling(700, 50, 40))
    [620, 700]
    """
    return [whole(new.offset + (cut - old.offset) / old.factor * new.factor) for cut in cuts]


def _cuts_on_new_scale(cuts: Sequence[Any], last: Scorecard, scaling: Scaling) -> tuple[int, ...]:
    if last.scaling is None:
        raise Bin2SqlError(
            "the scorecard has no `scaling`, so its bands cannot be moved to the new card's. "
            "Give --bands."
        )
    moved = rescaled_cuts(cuts, last.scaling, scaling)
    if len(set(moved)) < len(moved):
        raise Bin2SqlError(
            f"at a --pdo of {scaling.pdo:g}, two of the bands' cuts would fall on one score. "
            "Give a larger --pdo, or new --bands."
        )
    return tuple(moved)


def _require_count(flag: str, value: Any, least: int, most: int | None, other: str = "") -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= (most or value)):
        span = f"from {least} to {most}" if most else f"of {least} or more"
        raise Bin2SqlError(f"{flag} takes a whole number {span}{other}, and not {value!r}.")


def _require_fraction(flag: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise Bin2SqlError(
            f"{flag} takes a number above 0 and up to 1, which sets no limit, and not {value!r}."
        )
