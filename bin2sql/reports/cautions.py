"""What a reviewer should be told of a feature, as its statistics stand now."""

import math
from collections.abc import Sequence

from bin2sql.errors import listing
from bin2sql.spec.constraints import broken_limits
from bin2sql.spec.feature import SAW_HOLDOUT, Feature
from bin2sql.spec.records import BinStatistics, Statistics

# Honest predictors seldom come near these cross-validated figures.
_TOO_GOOD = {"binary": ("IV", 3.0), "multiclass": ("AUC", 0.98), "continuous": ("R2", 0.9)}
_FEWEST_ROWS = 200  # in a smaller table every bin is thin, and every figure may be luck
_THIN_ROWS = 20
_FAR_WOE = 1.0
_STRAYS = 0.01  # a bin is pure if it has this part of the other class's usual share, or less
_NEARLY_PURE = 0.25
_SURPRISING = 20  # minus the log of the chance that the next bin's rate would give pure bins


def cautions(feature: Feature) -> list[str]:
    """Warn of bins that saw the holdout, of a likely leak of the target, and of thin bins."""
    statistics = feature.counted
    clauses = [SAW_HOLDOUT] if feature.fit and SAW_HOLDOUT in feature.fit.notes else []
    if statistics is None or statistics.target.name is None or statistics.rows < _FEWEST_ROWS:
        return clauses
    if leak := likely_leak(feature):
        clauses.append(leak)
    if thin := _thin_bins(statistics):
        keys = listing(feature.rule.keys[bin_id] for bin_id in thin)
        bins = f"bin {keys} has" if len(thin) == 1 else f"bins {keys} have"
        clauses.append(f"{bins} under {_THIN_ROWS} rows, too few to trust so extreme a rate")
    return clauses


def likely_leak(feature: Feature) -> str | None:
    """Why the feature seems to know the target already, if it does."""
    statistics = feature.counted
    if statistics is None or statistics.target.name is None or statistics.rows < _FEWEST_ROWS:
        return None
    advice = f"may be a leak; check that it is known before {statistics.target.name} is"
    measure, limit = _TOO_GOOD[statistics.target.kind]
    if (statistics.held_out or 0) >= limit:
        return f"a cross-validated {measure} of {statistics.held_out:.2f} {advice}"
    if statistics.target.kind != "binary":
        return None
    # Intervals overfit little, so without folds their own IV serves.
    if statistics.held_out is None and feature.cuts is not None and (statistics.iv or 0) >= limit:
        return f"an IV of {statistics.iv:.2f} {advice}"
    for outcome in ("events", "non-events"):
        if pure := _pure_bins(feature, statistics, outcome == "events"):
            keys = listing(feature.rule.keys[item.id] for item in pure)
            bins = f"bin {keys}" if len(pure) == 1 else f"bins {keys}"
            rows = sum(item.rows for item in pure)
            return f"the {rows:,} rows of {bins} are all or nearly all {outcome}, which {advice}"
    return None


def _pure_bins(feature: Feature, statistics: Statistics, of_events: bool) -> list[BinStatistics]:
    """The bins that hold one class alone, if the rates of the others do not lead up to that."""
    bins = [item for item in statistics.bins if item.weighted_rows]

    def share_of_class(some: Sequence[BinStatistics]) -> float:
        rate = sum(item.events or 0 for item in some) / sum(item.weighted_rows for item in some)
        return rate if of_events else 1 - rate

    usual = share_of_class(bins)
    pure = [item for item in bins if 1 - share_of_class([item]) <= _STRAYS * (1 - usual)]
    others = [item for item in bins if item not in pure and item.rows >= _THIN_ROWS]
    rows = sum(item.rows for item in pure)
    if rows < _THIN_ROWS or not others:
        return []
    nearest = max(share_of_class([item]) for item in others)
    if usual > 0.5 and 1 - nearest < _NEARLY_PURE * (1 - usual):
        return []  # an honest trend often ends with none of the rarer class
    surprise = -rows * math.log(max(nearest, 1 / statistics.rows))
    # Among many small categories some are pure by chance, and a method puts those together.
    pure_ids, categories = {item.id for item in pure}, feature.listed
    chosen = sum(bin_id in pure_ids for bin_id in categories.values())
    luck = chosen * math.log(math.e * len(categories) / chosen) if chosen else 0
    return pure if surprise - luck >= _SURPRISING else []


def all_notes(feature: Feature) -> list[str]:
    """The fit's own notes, the cautions, and the limits that are broken."""
    broken = (f"breaks {line}" for line in broken_limits(feature))
    return [*feature.fit_notes, *cautions(feature), *broken]


def _thin_bins(statistics: Statistics) -> list[int]:
    """The bins of few rows whose rates lie well beyond those of all the others."""
    rated = [(item, item.rate) for item in statistics.bins if item.rows and item.rate is not None]
    sound = [rate for item, rate in rated if item.rows >= _THIN_ROWS]
    if not sound:
        return []
    margin = 0 if statistics.target.kind == "binary" else (max(sound) - min(sound)) / 2
    return [
        item.id
        for item, rate in rated
        if item.rows < _THIN_ROWS
        and not min(sound) - margin <= rate <= max(sound) + margin
        and (item.woe is None or abs(item.woe) >= _FAR_WOE)
    ]
