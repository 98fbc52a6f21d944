"""The rules that take features out of a card's regression, and the reason that each is given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bin2sql.scorecards.candidates import Likeness, has_no_signal
from bin2sql.scorecards.options import Settings
from bin2sql.scorecards.regression import Candidate, Quadratic
from bin2sql.spec.transform import Array

_LEAST_POINTS, _AT_PDO = 3, 20
_LEAST_SPAN = _LEAST_POINTS / _AT_PDO * math.log(2)  # in log odds, so that it holds on any scale
_SLIGHT = f"its points would span under {_LEAST_POINTS} at a pdo of {_AT_PDO}"
_TWINS = 0.9999  # terms that correlate more say the same, so no limit lets both in
_WORTH_NAMING = 0.3  # the correlation from which one feature is said to stand in for another


@dataclass
class Selection:
    """Chooses among a regression's terms. It works on one pass's totals, and reads no rows."""

    settings: Settings
    likeness: Likeness
    reasons: dict[str, str] = field(default_factory=dict)

    def choose(self, here: Quadratic, best: Array) -> Array:
        """The optimum once the terms that break a rule are at 0."""
        barred: set[int] = set()
        while removed := (
            self._repeated(here, best) or _slight(here, best) or self._surplus(here, best)
        ):
            for place in removed.keys() - barred:
                self.reasons[here.candidates[place - 1].name] = removed[place]
            barred |= removed.keys()
            best = here.optimum(barred, best)
        return best

    def repeats(self, name: str, others: Sequence[str]) -> bool:
        """Whether a feature correlates with any of the others by more than the limit."""
        return bool(self._too_alike([name], others).any())

    def why_left_out(self, entrant: Candidate, chosen: Sequence[str]) -> str:
        """The rule that removed a feature, or else why its coefficient came to 0."""
        if entrant.name in self.reasons:
            return self.reasons[entrant.name]
        if has_no_signal(entrant):
            return "it shows no more signal than its overfit"
        [line] = self.likeness.between([entrant.name], chosen).round(2)
        if not chosen or line.max() < _WORTH_NAMING:
            return "it adds nothing beside the others"
        nearest = chosen[line.argmax()]
        return f"it adds nothing beside {nearest} (correlation {line.max():.2f}) and the rest"

    def _too_alike(self, names: Sequence[str], others: Sequence[str]) -> Array:
        sizes = np.abs(self.likeness.between(names, others)).round(9)
        return np.asarray(sizes > min(self.settings.max_correlation, _TWINS))

    def _repeated(self, here: Quadratic, best: Array) -> dict[int, str]:
        """The rivals of each term that can best do without them. Rivals correlate too much."""
        names = [candidate.name for candidate in here.candidates]
        kept = np.array([False, *(candidate.kept for candidate in here.candidates)])
        rivalry = np.pad(self._too_alike(names, names), (1, 0))
        np.fill_diagonal(rivalry, False)
        rivalry[np.ix_(kept, kept)] = False
        inside = _inside(best)
        rivals_inside = rivalry[np.ix_(inside, inside)]
        if not rivals_inside.any():
            return {}
        covariances = here.covariances(inside)
        losses = {
            int(place): _loss_without(rivals, best[inside], covariances)
            for place, rivals in zip(inside, rivals_inside, strict=True)
            if rivals.any()
        }
        removed: dict[int, str] = {}
        for place in sorted(losses, key=lambda place: (not kept[place], losses[place])):
            rivals = np.flatnonzero(rivalry[place]).tolist()
            if removed.keys() & {place, *rivals}:
                continue  # its loss has changed, so it waits for the next round
            winner = names[place - 1]
            merit = "is kept" if kept[place] else "adds at least as much"
            for rival in rivals:
                r = self.likeness.between([names[rival - 1]], [winner]).item()
                removed[rival] = f"it is too like {winner} (correlation {r:.2f}), which {merit}"
        return removed

    def _surplus(self, here: Quadratic, best: Array) -> dict[int, str]:
        """The term whose loss costs least, if there are too many. Pairs do not count."""
        inside, most = _inside(best), self.settings.max_features
        counted = [p for p in inside[1:] if not here.candidates[p - 1].term.feature.is_pair]
        if not 0 < most < len(counted):
            return {}
        variances = here.covariances(inside).diagonal()
        losses = dict(zip(inside, best[inside] ** 2 / variances, strict=True))
        optional = [place for place in counted if not here.candidates[place - 1].kept]
        return {int(min(optional, key=losses.__getitem__)): f"it is not among the best {most}"}


def _slight(here: Quadratic, best: Array) -> dict[int, str]:
    """The lesser half of the terms that are worth too few points. The rest may then gain enough."""
    spans = (best * here.spreads).round(9)
    slight = [
        place
        for place, candidate in enumerate(here.candidates, 1)
        if best[place] and spans[place] < _LEAST_SPAN and not candidate.kept
    ]
    slight.sort(key=spans.__getitem__)
    return dict.fromkeys(slight[: math.ceil(len(slight) / 2)], _SLIGHT)


def _inside(coefficients: Array) -> Array:
    """The places of the intercept and of the terms that are in the model."""
    return np.array([0, *np.flatnonzero(coefficients[1:]) + 1])


def _loss_without(removed: Array, coefficients: Array, covariances: Array) -> float:
    """How much worse the rest would fit without some terms, against the intercept's precision.

    It is rounded so that twins tie, whichever source added up their totals.
    """
    slopes = coefficients[removed]
    wald = slopes @ np.linalg.solve(covariances[np.ix_(removed, removed)], slopes)
    return round(float(wald * covariances[0, 0]), 7)
