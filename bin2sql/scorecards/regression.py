"""Logistic regression whose coefficients keep to bounds and each pay a penalty, in few passes.

Among any coefficients the intercept comes first, so the first candidate's place is 1.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bin2sql.messages import progress
from bin2sql.scorecards.totals import BinnedRows, Model, ModelTerm, Moments
from bin2sql.spec.transform import Array

_MOST_STEPS = 6  # of those that are not under half as long as the one before
_MANY_TERMS = 40  # from which the Hessian is updated, and not measured at every step
_SETTLED = 3e-4  # a Newton step this short leaves an error of about its square
_LONGEST_STEP = 4.0  # in the log odds between one term's bins; a longer step has overshot
# Terms are chosen once a step moves the rows' log odds by less than this, or at this slow step.
_NEAR, _CHOOSING_STEP = 0.15, 3
_DAMPING = 1e-10  # keeps steps finite among terms that repeat one another, and moves no optimum
_SPARE_EXCHANGES = 3  # the rounds of pivoting that may make no progress


@dataclass(frozen=True)
class Candidate:
    """A term that may enter the model, with the bounds of its coefficient."""

    term: ModelTerm
    spread: float  # from the least to the greatest value that the term gives any row
    overfit: float  # the log-likelihood that a unit gains on the fitted rows alone
    least: float
    most: float
    penalised: bool = True  # whether each unit of its coefficient costs its `overfit`

    @property
    def name(self) -> str:
        return self.term.feature.name

    @property
    def kept(self) -> bool:
        """Whether it must have points."""
        return self.least > 0


@dataclass(frozen=True)
class Quadratic:
    """The penalised loss near some coefficients, as one pass over the rows shows it."""

    candidates: Sequence[Candidate]
    centre: Array
    moments: Moments

    @classmethod
    def at(cls, rows: BinnedRows, candidates: Sequence[Candidate], coefficients: Array) -> Self:
        return cls(candidates, coefficients, _pass(rows, candidates, coefficients))

    def moved(self, rows: BinnedRows, coefficients: Array, afresh: bool) -> Self:
        """A new pass at these coefficients.

        The Hessian of many terms is most of a pass's work. So unless it is asked for `afresh`, this
        one is updated from the change in the gradient, by the BFGS formula.
        """
        if afresh or len(self.candidates) < _MANY_TERMS:
            return self.at(rows, self.candidates, coefficients)
        moments = _pass(rows, self.candidates, coefficients, whole=False)
        step, change = coefficients - self.centre, moments.gradient - self.moments.gradient
        hessian = self.moments.hessian * (moments.hessian[0, 0] / self.moments.hessian[0, 0])
        foreseen = hessian @ step
        if min(change @ step, foreseen @ step) > 0:
            hessian += np.outer(change, change) / (change @ step)
            hessian -= np.outer(foreseen, foreseen) / (foreseen @ step)
        return replace(self, centre=coefficients, moments=replace(moments, hessian=hessian))

    @cached_property
    def cost(self) -> float:
        return float(self.moments.loss + self._penalties @ self.centre)

    @cached_property
    def spreads(self) -> Array:
        return np.array([0.0, *(candidate.spread for candidate in self.candidates)])

    def optimum(self, barred: Collection[int] = (), near: Array | None = None) -> Array:
        """The best coefficients with 0 at the `barred` places. The search starts from `near`."""
        least, most = (bound.copy() for bound in self._bounds)
        least[list(barred)] = most[list(barred)] = 0
        pull = self._hessian @ self.centre - self.moments.gradient - self._penalties
        return bounded_minimum(
            self._hessian, pull, least, most, self.centre if near is None else near
        )

    def covariances(self, places: Array) -> Array:
        """The inverse Hessian of the coefficients at these places, with the others held still."""
        return np.linalg.inv(self._hessian[np.ix_(places, places)])

    def distance(self, coefficients: Array) -> float:
        """The root mean square by which these coefficients would move the rows' log odds."""
        step = coefficients - self.centre
        return float(np.sqrt(abs(step @ self._hessian @ step) / self._hessian[0, 0]))

    def unpenalised(self) -> Self:
        return replace(self, candidates=[replace(c, penalised=False) for c in self.candidates])

    @cached_property
    def _hessian(self) -> Array:
        return damped(self.moments.hessian)

    @cached_property
    def _penalties(self) -> Array:
        return np.array([0.0, *(c.overfit if c.penalised else 0.0 for c in self.candidates)])

    @cached_property
    def _bounds(self) -> Array:
        return np.array([(-np.inf, np.inf), *((c.least, c.most) for c in self.candidates)]).T


class Solution(NamedTuple):
    """A regression's coefficients, and its last pass, from which they are one step away."""

    coefficients: Array
    last: Quadratic
    settled: bool

    @property
    def candidates(self) -> Sequence[Candidate]:
        return self.last.candidates

    @property
    def model(self) -> Model:
        return model_of(self.candidates, self.coefficients)


def solve(
    rows: BinnedRows,
    here: Quadratic,
    choose: Callable[[Quadratic, Array], Array] | None = None,
    tolerance: float = _SETTLED,
) -> Solution:
    """Newton's method, from a first pass over the rows.

    `choose` turns a pass's optimum into one with 0 for the terms to remove. Later passes leave
    those out, and so do less work.
    """
    is_near, steps, last_distance = False, 1, np.inf
    while True:
        best = here.optimum()
        distance = here.distance(best)
        is_near = is_near or steps >= _CHOOSING_STEP or distance < _NEAR
        if choose and is_near:
            best = choose(here, best)
        step = best - here.centre
        reached = here.centre + step / max(1, np.abs(step * here.spreads).max() / _LONGEST_STEP)
        if choose and is_near and not best[1:].all():
            here, last_distance = narrowed(rows, here.candidates, reached, best != 0), np.inf
            continue
        settled = bool(np.abs(step).max() < tolerance)
        if settled or steps >= _MOST_STEPS:
            return Solution(reached, here, settled)
        # Steps that keep halving cannot go on for long, so only the others count.
        is_slow = distance >= last_distance / 2
        lower = _descended(rows, here, reached, afresh=is_slow)
        if lower is None:
            return Solution(here.centre, here, settled=False)
        here, last_distance = lower, distance
        if is_slow:
            steps += 1


def narrowed(
    rows: BinnedRows, candidates: Sequence[Candidate], coefficients: Array, stays: Array
) -> Quadratic:
    """A pass with only the intercept and the terms that `stays` marks."""
    places = [place for place in range(1, len(stays)) if stays[place]]
    staying = [candidates[place - 1] for place in places]
    return Quadratic.at(rows, staying, coefficients[[0, *places]])


def _descended(
    rows: BinnedRows, here: Quadratic, coefficients: Array, afresh: bool
) -> Quadratic | None:
    """A pass at these coefficients, or part of the way to them if their cost is higher."""
    for _ in range(_MOST_STEPS):
        there = here.moved(rows, coefficients, afresh)
        if there.cost <= here.cost * (1 + 1e-12):
            return there
        coefficients = (here.centre + coefficients) / 2
    return None


def _pass(
    rows: BinnedRows, candidates: Sequence[Candidate], coefficients: Array, whole: bool = True
) -> Moments:
    progress.info(f"Fitting the scorecard, on {len(candidates)} of its features")
    return rows.moments(model_of(candidates, coefficients), whole)


def model_of(candidates: Sequence[Candidate], coefficients: Array) -> Model:
    return Model([candidate.term for candidate in candidates], coefficients)


def damped(hessian: Array) -> Array:
    return np.asarray(hessian + _DAMPING * np.diag(hessian.diagonal()))


def bounded_minimum(hessian: Array, pull: Array, least: Array, most: Array, near: Array) -> Array:
    """The x within bounds at which x·Hx / 2 − pull·x is least, by block principal pivoting.

    Each round solves for the values that are not held at a bound. It then holds those that went
    past one, and frees those that are drawn off theirs. scipy's solver moves one value in a round,
    which takes seconds for 300 of them.
    """
    at_least, at_most = near <= least, (near >= most) & (near > least)
    fewest_wrong, spare = len(pull) + 1, _SPARE_EXCHANGES
    for _ in range(100 * len(pull)):  # only rounding errors could make it go round for ever
        free = ~(at_least | at_most)
        x = np.where(at_least, least, np.where(at_most, most, 0.0))
        x[free] = np.linalg.solve(hessian[np.ix_(free, free)], (pull - hessian @ x)[free])
        slope = hessian @ x - pull
        drawn_off = ((at_least & (slope < 0)) | (at_most & (slope > 0))) & (least < most)
        wrong = np.flatnonzero(drawn_off | (x < least) | (x > most))
        if not len(wrong):
            break
        if len(wrong) < fewest_wrong:
            fewest_wrong, spare = len(wrong), _SPARE_EXCHANGES
        elif (spare := spare - 1) < 0:
            wrong = wrong[-1:]  # one at a time is slow, but cannot cycle
        at_least[wrong], at_most[wrong] = (x < least)[wrong], (x > most)[wrong]
    return np.asarray(x.clip(least, most))
