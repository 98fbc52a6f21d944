"""What a reviewer should be told of a feature, as its statistics stand now."""

from bin2sql.errors import listing
from bin2sql.spec.constraints import broken_limits
from bin2sql.spec.feature import SAW_HOLDOUT, Feature
from bin2sql.spec.records import Statistics

# Honest predictors seldom come near these cross-validated figures.
_TOO_GOOD = {"binary": ("IV", 3.0), "multiclass": ("AUC", 0.98), "continuous": ("R2", 0.9)}
_FEWEST_ROWS = 200  # in a smaller table every bin is thin, and every figure may be luck
_THIN_ROWS = 20
_FAR_WOE = 1.0


def cautions(feature: Feature) -> list[str]:
    """Warn of bins that saw the holdout, of a likely leak of the target, and of thin bins."""
    statistics = feature.counted
    clauses = [SAW_HOLDOUT] if feature.fit and SAW_HOLDOUT in feature.fit.notes else []
    if statistics is None or statistics.target.name is None or statistics.rows < _FEWEST_ROWS:
        return clauses
    if leak := too_strong(feature):
        clauses.append(leak)
    if thin := _thin_bins(statistics):
        keys = listing(feature.rule.keys[bin_id] for bin_id in thin)
        bins = f"bin {keys} has" if len(thin) == 1 else f"bins {keys} have"
        clauses.append(f"{bins} under {_THIN_ROWS} rows, too few to trust so extreme a rate")
    return clauses


def too_strong(feature: Feature) -> str | None:
    """Words for a strength that suggests a leak of the target, if the feature has one."""
    statistics = feature.counted
    if statistics is None or statistics.target.name is None or statistics.rows < _FEWEST_ROWS:
        return None
    advice = f"may be a leak; check that it is known before {statistics.target.name} is"
    measure, limit = _TOO_GOOD[statistics.target.kind]
    if (statistics.held_out or 0) >= limit:
        return f"a cross-validated {measure} of {statistics.held_out:.2f} {advice}"
    # Intervals overfit little, so without folds their own IV serves.
    iv = statistics.iv if statistics.held_out is None and measure == "IV" else None
    if iv and iv >= limit and feature.cuts is not None:
        return f"an IV of {iv:.2f} {advice}"
    return None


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
