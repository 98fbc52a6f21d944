"""The fit of a scorecard's points: choose features, regress, add pairs, and round."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bin2sql.errors import Bin2SqlError, listing, several
from bin2sql.scorecards import candidates, points
from bin2sql.scorecards.candidates import Likeness
from bin2sql.scorecards.options import Settings
from bin2sql.scorecards.pairs import best_pairs
from bin2sql.scorecards.plain import PlainFit
from bin2sql.scorecards.points import ScoredCard, scaled_card
from bin2sql.scorecards.regression import Quadratic, Solution, narrowed, solve
from bin2sql.scorecards.selection import Selection
from bin2sql.scorecards.totals import BinnedRows
from bin2sql.spec.feature import Feature
from bin2sql.spec.score_columns import band_cuts
from bin2sql.spec.scorecard import CardFit, Scorecard
from bin2sql.wording import flag

# The steps of a coefficient after which pairs are looked for, and after which `--plain` is done.
_NEAR_ENOUGH_FOR_PAIRS, _EXACT = 0.05, 1e-6
_UNSETTLED = "The coefficients were still moving, as they do when features separate the classes."


class NoPointsError(Bin2SqlError):
    """No feature earns a place in the card."""


@dataclass
class PointsFit:
    """Fits points to counted features. Call `start`, and if it returns True, `finish`."""

    features: Sequence[Feature]
    settings: Settings
    rows: BinnedRows
    ruled_out: dict[str, str]  # the spec's other features, with their reasons for the record
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pairs: list[Feature] = field(default_factory=list)  # the crosses that it adds

    def start(self) -> bool:
        """Take the first pass, and tell whether these are the rows that were counted."""
        flat = [
            feature.name
            for feature in self.features
            if not candidates.spread(candidates.risk_term(feature))
        ]
        self.left_out = dict.fromkeys(flat, "all its rows have the same WoE")
        if useless := [name for name in self.settings.keep if name in flat]:
            raise Bin2SqlError(
                f"all the rows of {listing(useless)} have the same WoE, so {flag('--keep')} can "
                "give them no points. Fit other bins first."
            )
        usable = [feature for feature in self.features if feature.name not in flat]
        entrants = candidates.entrants(usable, self.settings.keep, self.settings.scale.scaling)
        if not entrants:
            raise self._nothing_usable()
        terms = [entrant.term for entrant in entrants]
        self._entrants, self._first = entrants, candidates.plain_moments(self.rows, terms)
        return candidates.agrees_with_counts(terms, self._first)

    def finish(self, taken: Collection[str], with_errors: bool) -> ScoredCard:
        """The card, with its bands and figures. A pair's name is none of those `taken`.

        Standard errors take passes of their own, and move no points unless `max_p` is set.
        """
        max_p, keep = self.settings.max_p, self.settings.keep
        likeness = Likeness.of([entrant.term for entrant in self._entrants], self._first)
        self._selection = Selection(self.settings, likeness)
        guess = candidates.first_guess(self._entrants, self._first)
        here = Quadratic.at(self.rows, self._entrants, guess)
        if self.settings.pairs:
            here = self._with_pairs(here, taken)
        while True:
            solution = self._solved(here)
            plain = PlainFit.of(self.rows, solution) if with_errors or max_p < 1 else None
            if plain and (removed := plain.insignificant(max_p, keep)):
                here = self._without(solution, removed)
                continue
            scored = scaled_card(self.rows, solution.model, self.settings.scale)
            used = scored.card.features if scored else {}
            if scored and len(used) == len(solution.candidates):
                break
            unused = [entrant.name for entrant in solution.candidates if entrant.name not in used]
            here = self._without(
                solution, dict.fromkeys(unused, "it would add less than one point")
            )
        self.pairs = [pair for pair in self.pairs if pair.name in used]
        self._explain(list(used))
        self._note_doubtful_coefficients(solution, plain)
        return scored._replace(card=self._measured(scored, solution, plain))

    def _solved(self, here: Quadratic) -> Solution:
        """The regression on the terms that are chosen. The penalty always has a part in that."""
        solution = solve(self.rows, here, self._selection.choose)
        if self.settings.plain:
            unpenalised = solution.last.unpenalised()
            solution = solve(self.rows, unpenalised, self._selection.choose, _EXACT)
        if not solution.candidates:
            self._explain([])
            raise self._nothing_usable()
        return solution

    def _without(self, solution: Solution, reasons: Mapping[str, str]) -> Quadratic:
        """A first pass for the regression without the features that have these reasons."""
        self._selection.reasons |= reasons
        stays = np.array([True, *(entrant.name not in reasons for entrant in solution.candidates)])
        return narrowed(self.rows, solution.candidates, solution.coefficients, stays)

    def _with_pairs(self, here: Quadratic, taken: Collection[str]) -> Quadratic:
        """A first pass for the regression on the chosen features and the best pairs."""
        selection, asked_for = self._selection, self.settings.pairs
        singles = solve(self.rows, here, selection.choose, _NEAR_ENOUGH_FOR_PAIRS)
        chosen = [entrant.name for entrant in singles.candidates]
        # A limit on features also limits the columns that pairs read.
        axes = [
            entrant.term.feature
            for entrant in self._entrants
            if entrant.name in chosen
            or not (self.settings.max_features or selection.repeats(entrant.name, chosen))
        ]
        pairs = best_pairs(self.rows, singles.model, axes, self.settings, taken)
        if len(pairs) < asked_for:
            self.notes.append(
                f"Of the {several(asked_for, 'pair')} asked for, {len(pairs)} did better than "
                "chance."
            )
        if not pairs:
            return singles.last
        self.pairs = [pair.term.feature for pair in pairs]
        terms = [entrant.term for entrant in (*self._entrants, *pairs)]
        selection.likeness = Likeness.of(terms, candidates.plain_moments(self.rows, terms))
        # Pairs often explain the same rows, so each starts with a part of its own estimate.
        starts = np.append(singles.coefficients, np.full(len(pairs), len(pairs) ** -0.5))
        return Quadratic.at(self.rows, [*singles.candidates, *pairs], starts)

    def _explain(self, chosen: Sequence[str]) -> None:
        """Give a reason to each feature that has no points."""
        reasons = self.left_out.copy()
        for entrant in self._entrants:
            if entrant.name not in chosen:
                reasons[entrant.name] = self._selection.why_left_out(entrant, chosen)
        self.left_out = {f.name: reasons[f.name] for f in self.features if f.name in reasons}

    def _note_doubtful_coefficients(self, solution: Solution, plain: PlainFit | None) -> None:
        if not solution.settled:
            self.notes.append(_UNSETTLED)
        self.notes += [
            f"{entrant.name} adds nothing, and has the fewest points that it can."
            for entrant, slope in zip(solution.candidates, solution.coefficients[1:], strict=True)
            if entrant.kept and slope <= entrant.least
        ]
        if plain and (unknown := plain.without_errors):
            self.notes.append(
                f"No standard error or p-value is given for {listing(unknown)}: some bins separate "
                "the classes, so a regression with no penalty has no finite coefficient."
            )

    def _measured(
        self, scored: ScoredCard, solution: Solution, plain: PlainFit | None
    ) -> Scorecard:
        """The card with its target, its bands and the record of this fit."""
        card, scores, cells = scored
        target = self.features[0].require_counted("target").target
        self.settings.scale.warn_if_upside_down(target, scored.rate)
        card = replace(card, bands=self.settings.bands.on(scored), target=target)
        cuts = band_cuts(card)
        fitted, estimated = points.performance(card, scores, cells, cuts), None
        if optimism := candidates.optimism(solution.candidates, solution.coefficients):
            estimated = points.estimated(fitted, scored, optimism)
        record = CardFit(
            self.settings.record(cuts),
            self.ruled_out | self.left_out,
            tuple(cuts),
            fitted=fitted,
            estimated=estimated,
            notes=tuple(self.notes),
            estimates=plain.estimates(self._selection.likeness) if plain else (),
            digest=card.digest,
            shift=card.shift or None,
        )
        return replace(card, fit=record)

    def _nothing_usable(self) -> NoPointsError:
        name, reason = next(iter(self.left_out.items()))
        return NoPointsError(
            f"no feature can give points. {name} cannot because {reason}. Fit other features, or "
            f"name one with {flag('--keep')}."
        )
