"""Bins that follow a smooth curve through the rates."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.fitting.cuts import roundest_cuts
from bin2sql.fitting.methods import policy
from bin2sql.fitting.methods.base import RATE_TARGETS, Found, Method, Sample, Smoothed, least_share
from bin2sql.fitting.methods.jenks import MIN_SAMPLES, common_categories, groups_of
from bin2sql.fitting.methods.parameters import parameter
from bin2sql.fitting.search.cells import TOLERANCE, rank_levels, with_first
from bin2sql.fitting.search.curve import (
    Observed,
    ordered_curve,
    rates_differ,
    unordered_curve,
)
from bin2sql.fitting.search.edges import Edges, fine_edges, quantile_edges, sharp_edges
from bin2sql.fitting.search.steps import Steps
from bin2sql.fitting.search.trend import allowed_runs
from bin2sql.fitting.shrinkage import Variances
from bin2sql.spec.records import FEW_CATEGORIES, NO_EVIDENCE, CurveRecord
from bin2sql.spec.transform import Array
from bin2sql.spec.values import Value

_QUANTILES, _COARSE_QUANTILES = 32, 12
# Unless the user sets floors, a bin has this share of the rows or this many, whichever is fewer,
# and has or would be expected to have so many events and non-events.
_USUAL_SHARE, _USUAL_ROWS, _USUAL_EVENTS = 0.03, 500, 5
# A further bin must explain this much more of the curve: in χ², and in the curve's variance.
_LEAST_GAIN, _LEAST_VARIANCE = 0.1, 0.0005
_LEAST_RISE = 0.3  # between neighbouring bins' own rates, in standard deviations of the curve
_LEAN_TO_ORDER = 2.0  # the evidence that grades may give up to stay in a monotonic order
_IN_ORDER = "the categories keep the order of their names"
_MOST_UNSHRUNK = 8  # categories
_RANKED_NAME = re.compile(r".*\d.*|[A-Za-z][+-]?", re.DOTALL)  # such as B, C4 or 10 years


class _Places(NamedTuple):
    """Where a sample's cells may be cut. The last two fields go by positions in the first."""

    firsts: Array  # 0, and each cell at which a bin may start
    cuts: Mapping[int, Value]  # the round cut before such a cell, if there is one
    sharp: Array
    is_second_best: Array


@dataclass(frozen=True, repr=False)
class SmoothBinner(Method):
    """The steps that best follow a smooth curve through the rates, with round cuts."""

    name = "smooth"
    shapes = ("intervals", "categories")
    targets = RATE_TARGETS

    max_bins: int = parameter(8, "The most bins.", 1, 100)
    min_share: float | None = least_share(None)
    trend: policy.Trend = policy.rate_trend()
    min_samples: int = parameter(0, MIN_SAMPLES)
    min_events: int | None = parameter(None, policy.MIN_EVENTS)
    step: float | None = policy.cut_step()
    digits: int | None = policy.cut_digits()
    fixed: Any = policy.required_cuts()
    order: Any = policy.category_order()
    small_bins: Literal["nearest", "worst"] | None = policy.small_bins_host()
    shrink: Literal["auto", "never"] = policy.shrinking()

    @classmethod
    def may_shrink(cls, parameters: Mapping[str, Any]) -> bool:
        return parameters.get("shrink") == "auto" and not parameters.get("by_name")

    @classmethod
    def shrunk_totals(cls, tally: Tally) -> Array | None:
        if not _needs_shrinking(tally):
            return None
        return np.asarray(unordered_curve(Observed.of(tally)).rates * tally.weights.sum(axis=0))

    @property
    def scout(self) -> Method:
        return _SharpEdges(max_bins=self.max_bins)

    def size_floors(self, rows: int) -> dict[str, Any]:
        return {"min_share": self._least_share(rows), "min_events": _USUAL_EVENTS} | self.parameters

    def find(self, sample: Sample) -> Found:
        if not rates_differ(sample.tally):
            return Found(sample.fixed)
        if sample.grouped and not sample.ordered:
            return self._of_categories(sample)
        return self._along_order(sample)

    def _along_order(self, sample: Sample) -> Found:
        """The best runs of neighbouring values or categories."""
        places = self._places_to_cut(sample)
        firsts = places.firsts
        cells = sample.counts.runs(firsts)
        if not rates_differ(cells.tally):
            return Found(sample.fixed)

        observed = Observed.of(cells.tally)
        curve = (
            ordered_curve(observed, places.sharp) if len(cells) > 2 else unordered_curve(observed)
        )
        steps = Steps(
            cells.tally,
            curve.values,
            curve.information,
            totals_of(cells.tally),
            observed.curve_at,
            places.is_second_best,
        )
        is_chosen = self.trend in ("auto", "monotonic")
        trend = steps.plainest_trend(self.trend) if is_chosen else self.trend
        least_rows = self.min_samples if sample.ordered else 0
        inner = self._best(steps, trend, sample, firsts.searchsorted(sample.fixed), least_rows)
        is_noted = is_chosen and len(inner) > 0 and len(cells) > 2
        return Found(
            firsts[inner].tolist() or sample.fixed,
            cuts=places.cuts,
            smoothed=Smoothed(cells, curve),
            notes=(f"trend: {steps.trend_of(inner)}",) if is_noted else (),
        )

    def _places_to_cut(self, sample: Sample) -> _Places:
        weights = sample.tally.weights.sum(axis=0)
        sharp = sharp_edges(sample.tally, self.max_bins - 1)
        # The coarse edges have the room to be rounder than the fine ones, and so are preferred.
        preferred = sharp.followed_by(quantile_edges(weights, _COARSE_QUANTILES))
        edges = preferred.followed_by(self._fine_edges(weights, sample.tally))
        starts, cuts = (
            (edges.best, {}) if sample.ordered else roundest_cuts(sample.counts, edges, self.closed)
        )
        firsts = with_first(list({*starts.tolist(), *sample.fixed}))
        favourites = [0, *starts[: len(preferred.best)], *sample.fixed]
        is_second_best = np.full(len(firsts), len(firsts) < len(weights))
        is_second_best[firsts.searchsorted(favourites)] = False
        return _Places(firsts, cuts, firsts.searchsorted(starts[: len(sharp.best)]), is_second_best)

    def _of_categories(self, sample: Sample) -> Found:
        """Groups by rate, unless the categories' names give an order that the rates bear out."""
        observed = Observed.of(sample.tally)
        curve = unordered_curve(observed)
        common = common_categories(sample.tally, self.min_samples)
        if common.all() and (in_order := self._in_order_of_names(sample, curve.evidence)):
            return in_order

        is_shrunk = self.shrink == "auto" and _needs_shrinking(sample.tally)
        weight = sample.tally.weights.sum(axis=0)
        totals = curve.rates * weight if is_shrunk else totals_of(sample.tally)
        levels, places = rank_levels(curve.values[common].round(9))
        starts: list[int] = []
        if len(levels) > 1:
            by_category = Steps(
                sample.tally, curve.values, curve.information, totals, observed.curve_at
            )
            weights = np.bincount(places, weight[common])
            firsts = np.union1d(0, self._fine_edges(weights, sample.tally).best)
            steps = by_category.pooled(common, firsts.searchsorted(places, "right") - 1)
            starts = firsts[self._best(steps, "ascending", sample)].tolist()
        return Found(
            groups=groups_of(common, places, starts),
            smoothed=Smoothed(sample.counts, curve, is_shrunk),
            notes=("the rates are shrunk",) if is_shrunk and starts else (),
        )

    def _in_order_of_names(self, sample: Sample, evidence_by_rate: float) -> Found | None:
        """Runs of categories such as grades, unless their rates are better taken as unordered."""
        if (along := _order_of_names(sample.counts.values)) is None:
            return None
        runs = self._along_order(replace(sample, counts=sample.counts.take(along), ordered=True))
        is_monotonic = runs.notes in (("trend: ascending",), ("trend: descending",))
        to_beat = evidence_by_rate - _LEAN_TO_ORDER if is_monotonic else evidence_by_rate
        if runs.smoothed is None or runs.smoothed.curve.evidence <= to_beat:
            return None
        return replace(
            runs,
            groups=np.searchsorted(runs.starts, along.argsort(), "right"),
            recorded={"by_name": True},
            notes=(_IN_ORDER, *runs.notes) if len(runs.starts) else (),
        )

    def _fine_edges(self, weights: Array, tally: Tally) -> Edges:
        parts = max(_QUANTILES, 2 * self.max_bins)
        return fine_edges(weights, parts, self._least_share(int(tally.rows.sum())))

    def _least_share(self, rows: int) -> float:
        if self.min_share is not None:
            return self.min_share
        return min(_USUAL_SHARE, _USUAL_ROWS / max(rows, 1))

    def _best(
        self,
        steps: Steps,
        trend: str,
        sample: Sample,
        fixed_edges: Sequence[int] | Array = (),
        least_rows: int = 0,
    ) -> list[int]:
        """The inner edges of the best steps that meet the limits."""
        runs = steps.runs
        min_share, min_events = self.min_share or 0, self.min_events or 0
        allowed = allowed_runs(runs, min_share, min_events, least_rows, fixed_edges)
        if len(sample.counts) == 2:  # each value keeps a bin, unless the user's limits forbid that
            return steps.best(allowed, trend, self.max_bins, least_gain=-1.0)

        rows = runs.rows.sum(axis=0)
        large_enough = np.ones(rows.shape, dtype=bool)
        if self.min_share is None:
            large_enough &= rows >= self._least_share(rows[0, -1]) * rows[0, -1] * (1 - TOLERANCE)
            large_enough |= steps.stands_out  # as the few rows with any arrears may
        if self.min_events is None and runs.sums is None:
            class_rows = runs.rows[:, :1, -1:]
            expected = rows * (class_rows / rows[0, -1])
            floor = min(_USUAL_EVENTS, class_rows.min() / 4)  # so that a tiny table can be cut
            large_enough &= (np.maximum(runs.rows, expected) >= floor).all(axis=0)
        required = [0, *fixed_edges, -1]  # a usual floor gives way to a fixed cut
        large_enough[required[:-1], required[1:]] = True
        least_gain = max(_LEAST_GAIN, _LEAST_VARIANCE * float(steps.information.sum()))
        least_rise = 0 if len(fixed_edges) else _LEAST_RISE
        return steps.best(allowed & large_enough, trend, self.max_bins, least_gain, least_rise)


@dataclass(frozen=True, repr=False)
class _SharpEdges(SmoothBinner):
    """Finds only the sharp edges, as no other cut needs a look at single values."""

    def find(self, sample: Sample) -> Found:
        return Found(sharp_edges(sample.tally, self.max_bins - 1).best)


def curve_record(sample: Sample, found: Found) -> CurveRecord:
    """The evidence that a column tells anything, and how many parameters were spent on it.

    Its values may tell something, or being missing or special may, or both.
    """
    is_divided = len(found.stated.get("cuts", ())) > 0 or len(found.stated.get("groups", ())) > 1
    curves = [found.smoothed.curve] if found.smoothed and is_divided else []
    if sample.aside is not None and sample.aside.rows.any():
        all_values = sample.tally.pooled(np.zeros(len(sample.tally), np.intp), 1)
        kinds = all_values.followed_by(sample.aside)
        kinds = kinds.take(np.flatnonzero(kinds.rows.any(axis=0)))
        if rates_differ(kinds):
            curves.append(unordered_curve(Observed.of(kinds)))
    log_factors = [curve.evidence for curve in curves] or [NO_EVIDENCE]
    if len(log_factors) > 1:
        log_factors.append(sum(log_factors))
    evidence = float(np.logaddexp.reduce(log_factors)) - math.log(len(log_factors))
    freedom = sum((curve.freedom for curve in curves), 0.0)
    return CurveRecord(round(evidence, 1) + 0.0, round(freedom, 1) + 0.0)


def _needs_shrinking(tally: Tally) -> bool:
    return (
        len(tally) > _MOST_UNSHRUNK and rates_differ(tally) and Variances.of(tally).chance_matters
    )


def _order_of_names(categories: Array) -> Array | None:
    """The categories' places in the order of their names, if all look like grades or amounts.

    Numbers within the names are compared as numbers.

    >>> _order_of_names(np.array(["A10", "A2", "B1"], dtype=object)).tolist()
    [1, 0, 2]
    """
    names = categories.tolist()
    if not 2 < len(names) <= FEW_CATEGORIES or not isinstance(names[0], str):
        return None
    if not all(map(_RANKED_NAME.fullmatch, names)):
        return None
    parts = [re.split(r"(\d+)", name) for name in names]
    keys = [[piece.zfill(30) if piece.isdigit() else piece for piece in name] for name in parts]
    return np.array(sorted(range(len(names)), key=keys.__getitem__))
