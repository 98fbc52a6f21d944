"""When a move is an alarm. Python and SQL both judge by these limits and formulas.

A PSI is set against chance by the likelihood-ratio statistic G of the same counts. In a small
sample one empty bin gives a large PSI, whereas G still follows the chi-square distribution.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.spec.records import MAX_PSI, WATCH_PSI
from bin2sql.wording import flag

State = Literal[
    "stable", "watch", "unclear", "not measured", "shifted", "reversed", "weakened", "miscalibrated"
]

SCORE = "(score)"  # stands where a feature's name does, and a feature may be called score
EVERY = ("day", "week", "month", "quarter", "year")
MIN_ROWS = 30

MOST_LOSS = 1 / 3  # the part of its Gini that a feature or the score may lose
MOST_ODDS_RATIO = 2.0  # between the observed and the predicted odds, either way round
WATCH_ODDS_RATIO = 1.1  # past which that ratio is marked, though it fails nothing
LEAST_CHANGE = 0.02  # a Gini or a correlation this near 0 is no signal, however many rows show it
Z_PAST_LIMIT = 1.645  # the standard errors by which a Gini or a rate must be past its limit

# How often a whole run on unchanged data may raise each alarm. Together that is one run in twenty.
FALSE_SHIFTS, FALSE_REVERSALS, FALSE_WEAKENINGS, FALSE_MISCALIBRATIONS = 0.03, 0.01, 0.005, 0.005
# By chance a bin adds 1 to G on average if it has many rows, and up to this much if it has few.
MOST_PER_BIN = 7 / 6
# For the normal quantile: Abramowitz and Stegun, formula 26.2.22. Its error is under 0.003.
QUANTILE_TERMS = (2.30753, 0.27061, 0.99229, 0.04481)


@dataclass(frozen=True)
class DriftOptions:
    """The options of `bin2sql drift` that its SQL query takes too."""

    by: str | None = None
    every: str | None = None
    max_psi: float | str = MAX_PSI  # a text is SQL
    count: str | None = None
    weight: str | None = None
    target: str | None = None
    has_weight: str = "1"  # SQL that is 0 if the column `weight` only stands in for one, with 1s


def require_limit(max_psi: float) -> None:
    if not (isinstance(max_psi, Real) and 0 <= max_psi < math.inf):
        raise Bin2SqlError(f"{flag('--max-psi')} must be a number of 0 or more, such as {MAX_PSI}.")


def require_period(by: str | None, every: str | None) -> None:
    if every and not by:
        raise Bin2SqlError(f"{flag('--every')} needs a date column. Name it with {flag('--by')}.")
    if every and every not in EVERY:
        raise unknown("period", every, EVERY)


def z_limit(false_alarms: float, tests: int) -> float:
    """The standard errors that any of so many tests passes by chance at most this often.

    >>> round(z_limit(0.05, 2), 2)
    1.96
    """
    a, b, c, d = QUANTILE_TERMS
    t = math.sqrt(2 * math.log(tests / false_alarms))
    return t - (a + b * t) / (1 + c * t + d * t * t)


def chance_psi(psi: float, g: float, bins: int, sizes: tuple[float, float], tests: int) -> float:
    """The PSI that chance could give to a move like this one, in a run of so many tests.

    `bins` counts those with any rows, and `sizes` are the effective rows of the two samples.
    """
    freedom = MOST_PER_BIN * bins - 1
    # Wilson and Hilferty: the cube root of a chi-square is nearly normal, with this variance.
    variance = 2 / (9 * freedom)
    root = 1 - variance + z_limit(FALSE_SHIFTS, tests) * math.sqrt(variance)
    # Where next to nothing moved, the ratio is taken at its limit.
    psi_per_g = psi / g if g > 1 else 1 / sizes[0] + 1 / sizes[1]
    return freedom * root**3 * psi_per_g


def state_of(psi: float, chance: float, rows: int, max_psi: float) -> State:
    """The state that the shares alone give."""
    if psi > max_psi and psi > chance:
        return "shifted"
    if rows < MIN_ROWS:
        return "not measured"
    if psi < WATCH_PSI and psi <= max_psi:
        return "stable"
    return "watch" if psi > chance else "unclear"
