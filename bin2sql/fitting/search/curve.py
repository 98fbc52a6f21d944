"""The smooth curve through some cells' rates, and the evidence that it is not flat.

A curve is in log odds, or in standard deviations of a continuous target, and is 0 at the overall
rate. It has a Gaussian prior. Several priors are tried, from nearly flat to strongly bent, and
their results are averaged by how well each predicts the counts.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bin2sql.counts.statistics import totals_of
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.cells import TOLERANCE, deviations, rates
from bin2sql.spec.transform import Array

# The standard deviations that the priors give to a straight trend, and to a bend away from it.
_TRENDS, _BENDS = np.array(list(product((0.05, 0.2, 0.8), (0, 0.1, 0.2, 0.4, 0.8, 1.6)))).T
# And those that they give to cells that have no order.
_SPREADS = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6])[:, None]
_BEND_LENGTH = 2.0  # in standard deviations of the cells' positions
_LEVEL, _JUMP = 10.0, 1.0  # the prior standard deviations of the mean level, and of a sharp edge
_PILOT_BEND = 0.4
# A step of Newton's method that is under `_SETTLED` leaves an error of about half its square.
_NEWTON_STEPS, _LONGEST_STEP, _SETTLED = 10, 1.5, 0.5
_ROWS_FOR_A_VARIANCE = 10
_LEAST_RATE = 1e-15  # which stands for 0 in log odds


@dataclass(frozen=True)
class Observed:
    """Cells as a curve sees them: each one's rate, and how many equal rows that rate is worth.

    The cells must each have rows, and differ in their rates.
    """

    rates: Array
    rows: Array
    overall: float
    scale: float | None = None  # a continuous target's standard deviation

    @classmethod
    def of(cls, tally: Tally) -> "Observed":
        weight, cell_rates = tally.weights.sum(axis=0), rates(tally)
        overall = float(cell_rates @ weight / weight.sum())
        rows = weight / row_weights(tally)
        if tally.sums is None:
            return cls(cell_rates, rows, overall)
        variances = deviations(tally) / weight
        between = float((cell_rates - overall) ** 2 @ weight / weight.sum())
        within = _typical_variance(variances, rows, between)
        # A cell that holds an outlier tells less than its rows suggest.
        rows = rows * (within + between) / np.maximum(variances, within)
        return cls(cell_rates, rows, overall, (within + between) ** 0.5)

    def slope(self, rates: Array | float) -> Array:
        """How fast each rate rises with the curve."""
        return np.asarray(np.full_like(rates, self.scale) if self.scale else rates * (1 - rates))

    def information(self, rates: Array | float) -> Array:
        """The precision with which one row that has each rate measures the curve."""
        return np.ones_like(rates) if self.scale else self.slope(rates)

    def rates_at(self, curve: Array) -> Array:
        """The rates that a curve stands for."""
        if self.scale:
            return self.overall + self.scale * curve
        odds = self.overall / (1 - self.overall) * np.exp(curve)
        return np.asarray(odds / (1 + odds))

    def curve_at(self, rates: Array) -> Array:
        """The curve that stands for some rates."""
        if self.scale:
            return (rates - self.overall) / self.scale
        rates = rates.clip(_LEAST_RATE, 1 - _LEAST_RATE)
        return np.asarray(np.log(rates / (1 - rates) * ((1 - self.overall) / self.overall)))

    def divergence(self, rates: Array) -> Array:
        """The log likelihood that one row with each rate gains over the overall rate."""
        if self.scale:
            return self.curve_at(rates) ** 2 / 2
        return np.asarray(rates * self.curve_at(rates) + np.log((1 - rates) / (1 - self.overall)))

    def trust(self, spread: Array | float) -> Array:
        """The weight of each cell's own rate against the overall, under a prior of this spread."""
        return np.asarray(
            self.rows / (self.rows + 1 / (spread**2 * self.information(self.overall)))
        )

    def shrunk(self, trust: Array) -> Array:
        return self.overall + trust * (self.rates - self.overall)


def rates_differ(tally: Tally) -> bool:
    """Whether some cells, which all have rows, differ in their rates by more than rounding."""
    cell_rates = rates(tally)
    return len(tally) > 1 and bool(np.ptp(cell_rates) > TOLERANCE * np.abs(cell_rates).max())


def row_weights(tally: Tally) -> Array:
    """The weight in each cell that tells as much as one row would with no weights.

    A cell's own heavy rows count, and so do those that it may lack only by chance.
    """
    if tally.weighted is None:
        return np.ones(len(tally))
    weights, squares = tally.weights, tally.squared_weights
    in_cell = np.divide(squares, weights, out=np.zeros_like(squares), where=weights > 0)
    if tally.sums is not None:
        return np.asarray(in_cell[0])
    rate = weights[1].sum() / weights.sum()
    in_class = (squares.sum(axis=1) / weights.sum(axis=1))[:, None]
    heaviness = (tally.rows * in_cell / in_class).sum(axis=0) / tally.rows.sum(axis=0)
    non_events, events = np.maximum(in_cell, in_class * heaviness)
    return np.asarray(rate * non_events + (1 - rate) * events)


def _typical_variance(variances: Array, rows: Array, between: float) -> float:
    """The variance within most cells. It is the median, which an outlier cannot move."""
    telling = (rows >= _ROWS_FOR_A_VARIANCE) & (variances > 0)
    if rows[telling].sum() > rows.sum() / 2:
        order = variances[telling].argsort()
        reached = rows[telling][order].cumsum()
        return float(variances[telling][order][reached.searchsorted(reached[-1] / 2)])
    spare_rows = rows.sum() - len(rows)
    return float(max((variances @ rows + between) / (spare_rows + 1), 1e-6 * between))


class Curve(NamedTuple):
    """A fitted curve. Its arrays have an entry for each cell."""

    values: Array
    rates: Array  # which the values stand for
    information: Array  # the precision with which each cell measures its value
    evidence: float  # the log Bayes factor against a flat curve
    # If the cells' own rates lay further above `centre`, `rates` would rise by `response` times
    # that much. It is a matrix, or only its diagonal if each cell answers to itself alone.
    centre: Array | float
    response: Array
    freedom: float  # the effective number of parameters, beside the overall rate

    def redrawn(self, cells: Tally, totals: Array, weights: Array) -> Array:
        """The rates under the same prior for each of several samples of the `cells`' rows.

        Each line of `totals` and `weights` has one sample's events or sums, and its weights.
        """
        weight, share = cells.weights.sum(axis=0), weights.sum(axis=1)[:, None]
        excess = (totals - self.centre * weights) * (weight.sum() / share)
        changes = (excess - (totals_of(cells) - self.centre * weight)) / weight
        is_diagonal = self.response.ndim == 1
        return np.asarray(
            self.rates + (changes * self.response if is_diagonal else changes @ self.response.T)
        )


def unordered_curve(observed: Observed) -> Curve:
    """The curve of cells that say nothing of one another, such as categories."""
    overall, rows, trust = observed.overall, observed.rows, observed.trust(_SPREADS)
    shrunk = observed.shrunk(trust)
    # This is Laplace's approximation, for a prior that is worth some rows at the overall rate.
    narrowing = observed.information(shrunk) / observed.information(overall) / (1 - trust)
    by_cell = rows / trust * observed.divergence(shrunk) - np.log(narrowing) / 2
    if not observed.scale:  # the next term of Stirling's series, which matters if cells are tiny
        before, after = rows / trust - rows, rows / trust
        by_cell += (_stirling(after, shrunk) - _stirling(before, overall)) / 12
    # The overall rate was measured on these very cells, so one of them costs nothing.
    refund = np.log((trust / (1 - trust)).sum(axis=1) / trust.sum(axis=1)) / 2
    evidence, chances = _averaged(by_cell.sum(axis=1) + refund)

    rates, response = chances @ shrunk, chances @ trust
    freedom = float(response.sum() - response @ response / response.sum())
    information = rows * observed.information(rates)
    return Curve(observed.curve_at(rates), rates, information, evidence, overall, response, freedom)


def _stirling(rows: Array, rate: Array | float) -> Array:
    return np.asarray((1 / (rate * (1 - rate)) - 1) / rows)


def ordered_curve(observed: Observed, sharp_starts: Array) -> Curve:
    """The curve of cells whose neighbours are alike. It may jump before each of `sharp_starts`."""
    positions = _positions(observed.rows)
    likeness = np.exp(-np.abs(positions - positions[:, None]) / _BEND_LENGTH)
    jumps = np.arange(len(positions)) >= sharp_starts[:, None]
    # Beside its bend, the curve holds some amount of each of these shapes.
    shapes = np.vstack([np.full(len(positions), _LEVEL), positions, _JUMP * jumps])
    pilot = _pilot_rates(observed, shapes.T @ shapes + _PILOT_BEND**2 * likeness)
    targets, information = _linearised(observed, pilot)

    # Along the eigenvectors, both the noise and the bend are independent, under every prior.
    root = np.sqrt(information)
    eigenvalues, eigenvectors = np.linalg.eigh(likeness * root * root[:, None])
    to_eigenvectors = root[:, None] * eigenvectors
    evidence, noise_part = _over_the_priors(
        targets @ to_eigenvectors, shapes @ to_eigenvectors, eigenvalues
    )
    smoother = np.eye(len(root)) - (eigenvectors / root[:, None]) @ noise_part @ to_eigenvectors.T

    values = smoother @ targets
    rates = observed.rates_at(values)
    information = observed.rows * observed.information(rates)
    response = observed.slope(rates)[:, None] * smoother / observed.slope(pilot)
    return Curve(values, rates, information, evidence, rates, response, float(smoother.trace() - 1))


def _positions(rows: Array) -> Array:
    """Where each cell lies: midway between its rank's normal score and its place in the order."""
    shares = rows / rows.sum()
    ranks = (shares.cumsum() - shares / 2).clip(1e-6, 1 - 1e-6)
    scales = np.array([np.log(ranks / (1 - ranks)), np.arange(len(rows))])
    return _standardised(_standardised(scales, shares).sum(axis=0), shares)


def _standardised(values: Array, shares: Array) -> Array:
    centred = values - (values @ shares)[..., None]
    return np.asarray(centred / np.sqrt(centred**2 @ shares)[..., None])


def _linearised(observed: Observed, near: Array) -> tuple[Array, Array]:
    """Each cell's value and precision in a Gaussian likelihood that is right near some rates."""
    targets = observed.curve_at(near) + (observed.rates - near) / observed.slope(near)
    return targets, observed.rows * observed.information(near)


def _pilot_rates(observed: Observed, covariance: Array) -> Array:
    """Rates near those of the best curve under one loose prior, by Newton's method."""
    if observed.scale:  # the likelihood is Gaussian already, so any rates will do
        return observed.rates
    near = observed.shrunk(observed.trust(_PILOT_BEND))
    for _ in range(_NEWTON_STEPS):
        targets, information = _linearised(observed, near)
        best = covariance @ np.linalg.solve(covariance + np.diag(1 / information), targets)
        curve = observed.curve_at(near)
        near = observed.rates_at(best.clip(curve - _LONGEST_STEP, curve + _LONGEST_STEP))
        if np.abs(best - curve).max() < _SETTLED:
            break
    return near


def _over_the_priors(seen: Array, shapes: Array, eigenvalues: Array) -> tuple[float, Array]:
    """The evidence, and the matrix that takes from `seen` what the priors hold to be noise.

    All are along the bend's eigenvectors, where the noise has a variance of 1. The first shape is
    the level, and the second the trend. The few shapes are solved for by Woodbury's identity.
    """
    precisions = 1 / (1 + _BENDS[:, None] ** 2 * eigenvalues)
    scaled = np.repeat(shapes[None], len(_TRENDS), axis=0)
    scaled[:, 1] *= _TRENDS[:, None]
    weighted = scaled * precisions[:, None]
    normal = weighted @ scaled.transpose(0, 2, 1) + np.eye(len(shapes))
    solved = np.linalg.inv(normal) @ weighted
    misfits = precisions @ seen**2 - ((solved @ seen) * (weighted @ seen)).sum(axis=1)
    costs = misfits + np.linalg.slogdet(normal)[1] - np.log(precisions).sum(axis=1)

    level_precision = 1 + shapes[0] @ shapes[0]
    flat_cost = seen @ seen - (shapes[0] @ seen) ** 2 / level_precision + np.log(level_precision)
    evidence, chances = _averaged((flat_cost - costs) / 2)
    likely = (chances[:, None, None] * weighted).reshape(-1, len(seen))
    return evidence, np.diag(chances @ precisions) - likely.T @ solved.reshape(-1, len(seen))


def _averaged(log_factors: Array) -> tuple[float, Array]:
    """The log of the priors' mean Bayes factor, and each prior's chance given the counts."""
    relative = np.exp(log_factors - log_factors.max())
    return float(log_factors.max() + np.log(relative.mean())), relative / relative.sum()
