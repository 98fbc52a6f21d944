"""The textbook regression on a card's features, which gives their errors and p-values."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bin2sql.scorecards.candidates import MOST_COEFFICIENT, Likeness, inflation_factors
from bin2sql.scorecards.regression import Quadratic, Solution, model_of, solve
from bin2sql.scorecards.totals import BinnedRows
from bin2sql.spec.scorecard import Estimate, p_value
from bin2sql.spec.transform import Array
from bin2sql.spec.values import significant

_DIGITS = 8  # of what is recorded, since sources add up in different orders
_SURELY_OVER = 2  # times the limit: a p-value this large needs no new pass to confirm it


@dataclass(frozen=True)
class PlainFit:
    """A regression with no penalty and no bounds.

    A term that separates the classes by itself has no finite optimum. It is held where the card
    has it, and gets no figures.
    """

    solution: Solution
    gradient_squares: Array | None  # for the sandwich errors of weighted rows

    @classmethod
    def of(cls, rows: BinnedRows, card: Solution) -> Self:
        freed = []
        for candidate, coefficient in zip(card.candidates, card.coefficients[1:], strict=True):
            separates = candidate.most < MOST_COEFFICIENT
            least, most = (coefficient, coefficient) if separates else (-np.inf, np.inf)
            freed.append(replace(candidate, least=least, most=most, penalised=False))
        solution = solve(rows, replace(card.last, candidates=freed))
        if solution.settled:  # the errors need the Hessian that is measured at the very optimum
            last = Quadratic.at(rows, freed, solution.coefficients)
            solution = Solution(last.optimum(), last, settled=True)
        model = model_of(freed, solution.coefficients)
        is_weighted = freed[0].term.feature.require_counted("weight").target.weight
        return cls(solution, rows.gradient_squares(model) if is_weighted else None)

    @cached_property
    def errors(self) -> dict[int, float]:
        """The standard errors, by place. A regression that did not settle has none."""
        return self._errors_without(()) if self.solution.settled else {}

    @property
    def without_errors(self) -> list[str]:
        places = enumerate(self.solution.candidates, 1)
        return [candidate.name for place, candidate in places if place not in self.errors]

    def estimates(self, likeness: Likeness) -> tuple[Estimate, ...]:
        names = [candidate.name for candidate in self.solution.candidates]
        vifs, estimates = inflation_factors(likeness.between(names, names)), []
        for place, (name, vif) in enumerate(zip(names, vifs, strict=True), 1):
            plain = error = None
            if place in self.errors:
                plain = round(float(self.solution.coefficients[place]), _DIGITS)
                error = significant(self.errors[place], _DIGITS)
            estimates.append(Estimate(name, significant(vif, _DIGITS), plain, error))
        return tuple(estimates)

    def insignificant(self, most: float, kept: Collection[str]) -> dict[str, str]:
        """The features that backward elimination removes next, each with its reason.

        The first p-value is exact. Later ones are as the last pass foretells them, so only those
        that are far over the limit are acted on.
        """
        last, coefficients, errors = self.solution.last, self.solution.coefficients, self.errors
        removed: dict[int, float] = {}
        while sureness := {
            place: abs(coefficients[place] / error)
            for place, error in errors.items()
            if last.candidates[place - 1].name not in kept
        }:
            weakest = min(sureness, key=sureness.__getitem__)
            p = p_value(sureness[weakest])
            if p <= (most * _SURELY_OVER if removed else most):
                break
            removed[weakest] = p
            coefficients, errors = last.optimum(removed), self._errors_without(removed)
        names = [candidate.name for candidate in last.candidates]
        return {
            names[place - 1]: f"its p-value was about {p:.2g}, which is over {most:g}"
            for place, p in removed.items()
        }

    def _errors_without(self, removed: Collection[int]) -> dict[int, float]:
        free = [
            place
            for place, candidate in enumerate(self.solution.candidates, 1)
            if candidate.least < candidate.most and place not in removed
        ]
        places = np.array([0, *free])
        covariances = self.solution.last.covariances(places)
        if self.gradient_squares is not None:
            covariances = covariances @ self.gradient_squares[np.ix_(places, places)] @ covariances
        return dict(zip(free, np.sqrt(np.abs(covariances.diagonal()[1:])).tolist(), strict=True))
