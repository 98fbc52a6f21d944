"""One version of a feature's bins, with what the held counts say of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bin2sql.counts.statistics import Shrunk, tally_bins, totals_of
from bin2sql.counts.tally import Counts, Tally
from bin2sql.fitting.fit import shrunk_bins, with_counts
from bin2sql.fitting.metrics import predictions, score
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import auc_and_ks
from bin2sql.spec.records import Statistics
from bin2sql.spec.rules import Intervals
from bin2sql.spec.transform import Array, as_array, bin_ids


@dataclass(frozen=True, eq=False)
class Version:
    feature: Feature  # with the statistics of `counts`
    counts: Counts

    @classmethod
    def of(cls, feature: Feature, counts: Counts) -> "Version":
        return cls(with_counts(feature, counts), counts)

    @property
    def statistics(self) -> Statistics:
        return self.feature.require_counted("statistics")

    @cached_property
    def tally(self) -> Tally:
        """The totals of each bin, in the order of the feature's."""
        return tally_bins(self.feature.rule, self.counts)

    @cached_property
    def shrunk(self) -> Shrunk | None:
        return shrunk_bins(self.feature, self.counts, self.tally)

    @property
    def has_shrunk_categories(self) -> bool:
        """Whether the regular bins' rates are shrunk, and not only those of thin reserved bins."""
        return self.shrunk is not None and not np.array_equal(
            self.shrunk.basis, totals_of(self.tally)
        )

    @cached_property
    def measures(self) -> dict[str, float]:
        """How well the bins predict these rows, with the chief figure first."""
        kind, tally = self.counts.target.kind, self.tally
        if kind == "none":
            return {}
        if kind == "binary":
            rates = np.array([item.rate for item in self.statistics.bins])
            auc, ks = auc_and_ks(tally.weights[0], tally.weights[1], rates)
            return {"IV": self.statistics.iv or 0.0, "Gini": 2 * auc - 1, "KS": ks}
        if kind == "multiclass":
            return {"AUC": float(score(predictions(tally)[:, None], tally)[0])}
        means = np.array([item.rate for item in self.statistics.bins]) - tally.origin
        return {"R²": float(score(means[None, None], tally)[0])}

    @cached_property
    def doubtful_rows(self) -> int:
        """The rows of the ranges that hold a cut or a special code, whose bin is not certain."""
        counts, rule = self.counts, self.feature.rule
        if counts.greatest is None or not isinstance(rule, Intervals):
            return 0
        plain = replace(rule, special=(), merge={})
        tops = replace(counts.column, values=counts.greatest)
        parted = bin_ids(plain, counts.column) != bin_ids(plain, tops)
        for code in as_array(rule.type, rule.listed):
            holds_it = (counts.values <= code) & (code <= counts.greatest)
            parted |= holds_it & (counts.values < counts.greatest)
        return int(counts.tally.rows[:, parted].sum())


def raw_rates(tally: Tally, of_class: int = -1) -> Array:
    """Each cell's event rate, mean, or share of one class. A cell with no rows gets NaN."""
    rates = predictions(tally)[of_class] + tally.origin if tally.rows.any() else np.nan
    return np.where(tally.rows.any(axis=0), rates, np.nan)


def same_terms(one: Version, other: Version) -> bool:
    """Whether two versions give each row the same WoE, and so are the same to a card."""
    woes = [[item.woe for item in version.statistics.bins] for version in (one, other)]
    return one.feature.bins_digest == other.feature.bins_digest and woes[0] == woes[1]


def same_bins(one: Feature, other: Feature) -> bool:
    """Whether two features differ in nothing but their statistics and their notes."""

    def definition(feature: Feature) -> object:
        names = [(part.labels, part.values, part.reserved) for part in (feature, *feature.cross)]
        return feature.bins_digest, names, feature.label_style, feature.fit

    return definition(one) == definition(other)


def same_feature(one: Feature | None, other: Feature | None) -> bool:
    """Whether two features differ in nothing but their statistics."""
    if one is None or other is None:
        return one is other
    return one.note == other.note and same_bins(one, other)
