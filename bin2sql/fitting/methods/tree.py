"""A one-column decision tree, whose size is chosen by cross-validation."""

# ruff: noqa: RUF009  (`parameter` returns a dataclass field)

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from typing import Any, Literal

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.fitting.folds import deal, usable_folds
from bin2sql.fitting.methods import policy
from bin2sql.fitting.methods.base import CLASS_TARGETS, WIDE_BIN, Found, Method, Sample, bin_count
from bin2sql.fitting.methods.parameters import parameter, size_floor
from bin2sql.fitting.metrics import metric_of, predictions, score
from bin2sql.fitting.search.cells import (
    as_numbers,
    elbow,
    first_best,
    in_rows,
    running,
    with_first,
    within_spread,
)
from bin2sql.fitting.search.split import Scanner, Split, best_first, explained, gini
from bin2sql.spec.records import Score
from bin2sql.spec.transform import Array


class Tree:
    """Grows CART trees on a column's cells."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._scanner, self._classes = _scanner(tally), tally.sums is None
        if tally.weighted is None and self._classes:
            self.rows: Array = reduce(np.add, self._scanner.totals)  # the rows before each cell
        else:
            self.rows = running(tally.rows.sum(axis=0), np.int64)

    @cached_property
    def _class_rows(self) -> Array:
        """Each class's rows before each cell."""
        unweighted = self._tally.weighted is None
        return self._scanner.totals if unweighted else running(self._tally.rows, np.int64)

    def leaving_each_class(self, rows: int, low: int, high: int) -> tuple[int, int]:
        """The first and last cut of a part that leave so many rows of each class on both sides."""
        firsts = (line.searchsorted(line[low] + rows) for line in self._class_rows)
        ends = (line.searchsorted(line[high] - rows, "right") for line in self._class_rows)
        return int(max(firsts)), int(min(ends)) - 1

    def grow(
        self, leaves: int, min_leaf: float, min_events: int = 0, fixed: Sequence[int] = ()
    ) -> list[int]:
        """The cuts in the order they are made. A `min_leaf` under 1 is a share of the rows."""
        rows, scanner, total = self.rows, self._scanner, int(self.rows[-1])
        floor = max(1, math.ceil(min_leaf * total if min_leaf < 1 else min(min_leaf, total)))

        def propose(low: int, high: int) -> Split | None:
            first, end = rows.searchsorted((rows[low] + floor, rows[high] - floor + 1)).tolist()
            if min_events:
                first_allowed, last_allowed = self.leaving_each_class(min_events, low, high)
                first, end = max(first, first_allowed), min(end, last_allowed + 1)
            if first >= end:
                return None
            split = scanner.best(low, high, first, end - 1)
            # Like scikit-learn, cut a part of mixed classes even for no gain.
            if split.gain or (self._classes and np.count_nonzero(scanner.part(low, high)) > 1):
                return split
            return None

        return list(islice(best_first(propose, len(rows) - 1, fixed), leaves - 1))

    def centred(self, starts: list[int], values: Array) -> list[int]:
        """The cuts, moved so that each empty cell is on the side that its value is nearer."""
        before = self.rows.searchsorted(self.rows[starts], "left") - 1
        after = self.rows.searchsorted(self.rows[starts], "right") - 1
        middles = values.searchsorted((values[before] + values[after]) / 2, "right")
        return list(np.clip(middles, before + 1, after).tolist())


def _scanner(tally: Tally) -> Scanner:
    if tally.sums is None:
        return Scanner(in_rows(tally), gini)
    weight = in_rows(tally)[0]
    sums = tally.sums * (weight.sum() / (np.abs(tally.sums).sum() or 1.0))
    return Scanner(np.array([weight, sums]), explained)


def _scores(starts: list[int], sizes: range, training: Tally, held: Tally) -> Array:
    """The score on `held` of each size of one tree."""
    leaves = with_first(starts)
    training, held = training.runs(leaves), held.runs(leaves)
    # Lay the sizes end to end, and mark the leaves at which each one's bins begin.
    begins = (np.argsort([0, *starts]) < np.array(sizes)[:, None]).ravel()
    bins = training.map(lambda part: np.tile(part, len(sizes))).runs(np.flatnonzero(begins))
    predicted = predictions(bins)[:, np.cumsum(begins) - 1]
    return score(predicted.reshape(-1, len(sizes), len(leaves)), held)


@dataclass(frozen=True, repr=False)
class DecisionTreeBinner(Method):
    """A decision tree on the one column, with its size chosen by cross-validation."""

    name = "tree"
    targets = (*CLASS_TARGETS, "continuous")

    min_bins: int = bin_count(3, "The fewest bins to try.")
    max_bins: int = parameter(7, "The most bins to try.", 1, 1000)
    min_samples_leaf: float = size_floor(0.01, "The fewest rows in a bin; under 1, a share.")
    cv_folds: int = parameter(5, "The number of folds.", 2, 100)
    strategy: Literal["one_se", "cv", "elbow", "train"] = parameter(
        "one_se", "How the number of bins is chosen."
    )
    random_state: int = parameter(42, "The seed that deals the folds.", 0, 2**32)
    min_events: int | None = parameter(None, policy.MIN_EVENTS)
    step: float | None = policy.cut_step()
    digits: int | None = policy.cut_digits()
    fixed: Any = policy.required_cuts()
    small_bins: Literal["nearest", "worst"] | None = policy.small_bins_host()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_ordered("min_bins", "max_bins")

    @property
    def idle(self) -> dict[str, str]:
        of_folds = ("cv_folds", "random_state") if self.strategy == "train" else ()
        return dict.fromkeys(of_folds, "`strategy: train` uses no folds")

    @property
    def scout(self) -> Method | None:
        """The cuts of every size are among those of the largest."""
        return FullGrownTree(**vars(self)) if WIDE_BIN <= self.min_samples_leaf < 1 else None

    def _grown(self, tree: Tree, leaves: int, sample: Sample) -> list[int]:
        return tree.grow(leaves, self.min_samples_leaf, self.min_events or 0, sample.fixed)

    def find(self, sample: Sample) -> Found:
        tally = sample.tally
        starts = self._grown(Tree(tally), self.max_bins, sample)
        if not starts:
            return Found()
        fewest = max(self.min_bins, len(sample.fixed) + 1)
        sizes = range(min(fewest, len(starts) + 1), len(starts) + 2)
        columns = [_scores(starts, sizes, tally, tally)]
        warnings: tuple[str, ...] = ()
        if self.strategy == "train":
            chosen = first_best(columns[0])
        elif (folds := usable_folds(tally, self.cv_folds)) < 2:
            chosen = 0
            warnings = ("too few rows of a class to cross-validate; took the fewest bins",)
        else:
            columns += self._validate(sample, sizes, folds)
            chosen = self._choose(columns[1], columns[2], sizes)
            if folds < self.cv_folds:
                warnings = (f"too few rows of a class for {self.cv_folds} folds; used {folds}",)
        lines = zip(sizes, np.array(columns).T.round(6).tolist(), strict=True)
        scores = tuple(Score(size, *line) for size, line in lines)
        return Found(
            starts[: sizes[chosen] - 1], metric=metric_of(tally), scores=scores, warnings=warnings
        )

    def _validate(self, sample: Sample, sizes: range, folds: int) -> list[Array]:
        """Each size's mean score over the folds, and its standard deviation."""
        values, scores = as_numbers(sample.counts.values), []
        in_ranges = sample.counts.greatest is not None
        for training, held in deal(sample.tally, folds, self.random_state, in_ranges):
            tree = Tree(training)
            free = self._grown(tree, sizes[-1], sample)[len(sample.fixed) :]
            starts = [*sample.fixed, *tree.centred(free, values)]
            scores.append(_scores(starts, sizes, training, held))
        return [np.mean(scores, axis=0), np.std(scores, axis=0)]

    def _choose(self, means: Array, spreads: Array, sizes: range) -> int:
        if self.strategy == "elbow":
            return elbow(means, 0.001)
        if self.strategy == "cv" and sizes[first_best(means)] < self.max_bins:
            return first_best(means)
        return within_spread(means, spreads)


@dataclass(frozen=True, repr=False)
class FullGrownTree(DecisionTreeBinner):
    """A tree whose size is settled as `max_bins`, so that no size need be scored."""

    def find(self, sample: Sample) -> Found:
        return Found(self._grown(Tree(sample.tally), self.max_bins, sample))
