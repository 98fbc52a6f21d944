"""What a column's values suggest is wrong with its bins."""

import re
from dataclasses import replace

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.counts.tally import Counts
from bin2sql.fitting.dates import holds_dates
from bin2sql.fitting.leaks import pure_rows
from bin2sql.fitting.methods.base import RATE_TARGETS
from bin2sql.fitting.search.cells import deviations
from bin2sql.fitting.special_codes import advice_on, likely_codes
from bin2sql.spec.feature import Feature
from bin2sql.spec.transform import bin_ids
from bin2sql.spec.values import NUMERIC

# The words by which a card finds two of the remarks among a fit's notes.
LATER_DATES, LEAK = "later dates will all", "may be a leak"

_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(zip|zipcode|postcode|postal|code|cd|id|mcc|sic|naics|fips)\d?)$"
    r"|[a-z](Id|ID|Code)$"
)
_FEWEST_VALUES = 8
_MOST_CODES = 2000
# Values are jagged if they explain this many times what their intervals do, and surely so.
_JAGGED_GAIN, _JAGGED_Z = 3, 20


def suspicions(feature: Feature, counts: Counts) -> tuple[str, ...]:
    """Brief remarks on the bins that a method has fitted to these counts."""
    return (*_on_leaks(feature, counts), *_on_kind_of_values(feature, counts))


def _on_leaks(feature: Feature, counts: Counts) -> tuple[str, ...]:
    categories = np.full(len(counts), feature.cuts is None)
    if feature.special:
        categories |= bin_ids(replace(feature.rule, merge={}), counts.column) < 0
    pure, target = pure_rows(counts, categories), counts.target.name
    return (f"{pure}, which {LEAK}; check that it is known before {target} is",) if pure else ()


def _on_kind_of_values(feature: Feature, counts: Counts) -> tuple[str, ...]:
    if isinstance(feature.input, str) and feature.size > 1 and holds_dates(counts, feature.input):
        fate = "be unseen" if feature.cuts is None else "fall in the last bin"
        return (f"{LATER_DATES} {fate}; bin an age or a month with `sql`",)
    if feature.cuts is None:
        return ()
    if feature.special:
        counts = counts.take(bin_ids(replace(feature.rule, merge={}), counts.column) >= 0)
    if counts.type not in NUMERIC or len(counts) < _FEWEST_VALUES:
        return ()
    remarks = []
    if codes := likely_codes(counts):
        remarks.append(advice_on(codes))
    name = feature.input if isinstance(feature.input, str) else ""
    if counts.type == "integer" and _CODE_NAME.search(name):
        remarks.append("it is named like a code; if it is one, set as=categories")
    elif counts.type == "integer" and _is_jagged(feature, counts):
        remarks.append("its rate jumps about as a code's would; if it is one, set as=categories")
    return tuple(remarks)


def _is_jagged(feature: Feature, counts: Counts) -> bool:
    """Whether the rate jumps from each value to the next far more than it does between bins."""
    tally = counts.tally
    if counts.target.kind not in RATE_TARGETS or counts.target.weight or len(counts) > _MOST_CODES:
        return False
    present = replace(counts, missing=counts.missing.map(np.zeros_like))
    bins = tally_bins(feature.rule, present)
    bins = bins.take(np.flatnonzero(bins.rows.sum(axis=0)))
    whole, by_bin, by_value = (
        deviations(cells).sum() for cells in (tally.runs(np.array([0])), bins, tally)
    )
    freedom, spare_rows = len(tally) - len(bins), tally.rows.sum() - len(tally)
    if freedom < 1 or spare_rows < len(tally):
        return False
    variance = by_value / spare_rows
    beyond_chance = by_bin - by_value - freedom * variance
    sure = beyond_chance > _JAGGED_Z * variance * (2 * freedom) ** 0.5
    return bool(sure and beyond_chance > _JAGGED_GAIN * (whole - by_bin))
