"""What a user may choose about a scorecard, and what a card remembers of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.options import as_items, is_number, is_whole
from bin2sql.scorecards.bands import Bands
from bin2sql.scorecards.scale import Scale
from bin2sql.spec.scorecard import Scorecard
from bin2sql.wording import flag

MOST_PAIRS = 10


@dataclass(frozen=True)
class Settings:
    scale: Scale
    bands: Bands
    keep: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()  # names or patterns, besides the spec's own
    max_features: int = 0  # no limit
    max_correlation: float = 0.8
    max_p: float = 1  # no limit
    plain: bool = False
    pairs: int = 0

    @classmethod
    def of(cls, given: Mapping[str, Any], last: Scorecard | None) -> Self:
        """Whatever is None is as it was for the `last` card, or else the default."""
        options = {key: value for key, value in given.items() if value is not None}
        recorded = last.fit.settings if last and last.fit else {}
        chosen: dict[str, Any] = {
            k: v for k, v in {**recorded, **options}.items() if k in _PLAIN_KEYS
        }
        for key in chosen.keys() & {"keep", "exclude"}:
            chosen[key] = tuple(dict.fromkeys(filter(None, as_items(chosen[key]))))
        return cls(Scale.of(options, last), Bands.of(options, last), **chosen)

    def __post_init__(self) -> None:
        _require_count(flag("--max-features"), self.max_features, 0, None)
        _require_fraction(flag("--max-correlation"), self.max_correlation)
        _require_fraction(flag("--max-p"), self.max_p)
        if not isinstance(self.plain, bool):
            raise Bin2SqlError(f"`plain` is true or false, and not {self.plain!r}.")
        _require_count(flag("--pairs"), self.pairs, 0, MOST_PAIRS)
        if 0 < self.max_features < len(self.keep):
            raise Bin2SqlError(
                f"{flag('--keep')} names {len(self.keep)} features, and {flag('--max-features')} "
                f"allows {self.max_features}. Change either."
            )

    def record(self, cuts: Sequence[int]) -> dict[str, object]:
        """Those that are not the default, for a card whose bands have these cuts."""
        usual = Settings(self.scale, self.bands)
        changed = {k: v for k, v in vars(self).items() if v != getattr(usual, k)}
        record = {
            k: list(v) if isinstance(v, tuple) else np.asarray(v).item() for k, v in changed.items()
        }
        return record | self.scale.record | self.bands.record(cuts)


_PLAIN_KEYS = {field.name for field in fields(Settings)} - {"scale", "bands"}


def _require_count(option: str, value: Any, least: int, most: int | None) -> None:
    if not (is_whole(value) and least <= value <= (most or value)):
        span = f"from {least} to {most}" if most else f"of {least} or more"
        raise Bin2SqlError(f"{option} takes a whole number {span}, and not {value!r}.")


def _require_fraction(option: str, value: Any) -> None:
    if not (is_number(value) and 0 < value <= 1):
        raise Bin2SqlError(
            f"{option} takes a number above 0 and up to 1, which sets no limit, and not {value!r}."
        )
