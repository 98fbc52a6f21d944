"""What each cut-off of a score accepts, worked out from the totals at each score."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bin2sql.errors import Bin2SqlError
from bin2sql.options import CutoffOptions, is_number
from bin2sql.scorecards.scale import checked_probability
from bin2sql.spec.scorecard import Scorecard
from bin2sql.spec.transform import Array
from bin2sql.wording import flag

if TYPE_CHECKING:
    import pandas as pd

NON_EVENT, EVENT, NO_OUTCOME = range(3)
FEWEST_ROWS = 30  # of a group that is judged
_DIGITS = 9  # to which figures are compared, since sources add up in different orders


@dataclass(frozen=True)
class Cutoff:
    """What happens if the rows with this score, or a safer one, are accepted."""

    cutoff: int
    accepted: float  # the share of all the rows, with or without an outcome
    rate: float | None  # the event rate of the accepted rows that have an outcome
    events_avoided: float | None  # the share of all events that is turned away
    profit: float | None = None


@dataclass(frozen=True)
class SwapSet:
    """The rows that are accepted by `both` cards, the `new only`, the `old only` or `neither`."""

    accepted_by: str
    rows: int
    share: float
    rate: float | None


@dataclass(frozen=True)
class Swaps:
    """A cut-off against that of an older card which comes nearest to accepting as many."""

    old: Cutoff
    sets: tuple[SwapSet, ...]


@dataclass(frozen=True)
class GroupAcceptance:
    """One group at a cut-off. Its figures are None if it has too few rows to judge."""

    column: str
    group: str
    rows: int
    accepted: float | None = None
    ratio: float | None = None  # of `accepted` to the highest among the column's groups
    rate: float | None = None  # the event rate of its accepted rows


@dataclass(frozen=True)
class Cutoffs:
    """Every cut-off of a card on some rows, from the strictest to the one that accepts them all."""

    sample: str  # development, holdout or new
    source: str  # the data and its filter, in words
    rows: int
    known: int  # the rows that have an outcome
    rate: float | None  # the event rate that the figures assume
    cutoffs: tuple[Cutoff, ...] = field(repr=False)
    chosen: Cutoff | None = None
    swaps: Swaps | None = None
    groups: tuple[GroupAcceptance, ...] = ()
    groups_at: int | None = None  # the cut-off at which the groups are compared
    notes: tuple[str, ...] = ()

    def table(self) -> "pd.DataFrame":
        """A row for each score that some row has. It has `profit` if gains were given."""
        import pandas as pd

        table = pd.DataFrame(map(asdict, self.cutoffs), dtype=float).astype({"cutoff": int})
        return table.drop(columns="profit") if self.cutoffs[0].profit is None else table


class ScoreCells(NamedTuple):
    """Totals for each combination of a score, an outcome and a part that some rows have."""

    scores: Array
    outcomes: Array
    parts: Array  # an older card's score, or the id of a group
    rows: Array
    weights: Array
    profits: Array | None = None  # were the cell's rows accepted

    def weight_of(self, outcome: int) -> Array:
        return np.where(self.outcomes == outcome, self.weights, 0.0)

    def share(self, chosen: Array) -> float:
        return float(self.weights[chosen].sum() / self.weights.sum())

    def rate(self, chosen: Array | slice = slice(None)) -> float | None:
        events, others = (self.weight_of(outcome)[chosen].sum() for outcome in (EVENT, NON_EVENT))
        return _ratio(events, events + others)


@dataclass(frozen=True)
class ScoredRows:
    """All that was counted on one sample of rows."""

    sample: str
    source: str
    cells: ScoreCells  # by an older card's score, if there is one
    # For each column, its cells by group and the name of each group.
    groups: Mapping[str, tuple[ScoreCells, Mapping[int, str]]] = field(default_factory=dict)
    notes: Sequence[str] = ()


def require_sound(options: CutoffOptions, card: Scorecard) -> None:
    """Refuse options that are known to be wrong before any row is read."""
    accept, at = options.accept, options.at
    if accept is not None and at is not None:
        raise Bin2SqlError(
            f"{flag('--accept')} and {flag('--at')} each choose the cut-off. Give one of them."
        )
    if accept is not None and not (is_number(accept) and 0 < accept <= 1):
        raise Bin2SqlError(
            f"{flag('--accept')} is a share above 0 and up to 1, such as 0.8, not {accept!r}."
        )
    if at is not None and not (is_number(at) and at in range(card.lowest, card.highest + 1)):
        raise Bin2SqlError(
            f"{flag('--at')} is a whole score from {card.lowest} to {card.highest}, not {at!r}. "
            f"For a share of the rows, give {flag('--accept')}."
        )
    if options.base_rate is not None:
        checked_probability(flag("--base-rate"), options.base_rate)
    if (options.gain is None) != (options.loss is None):
        raise Bin2SqlError(
            f"profit needs both {flag('--gain')} and {flag('--loss')}. Either of them may be 0."
        )
    for option, amount in ((flag("--gain"), options.gain), (flag("--loss"), options.loss)):
        if not (isinstance(amount, str | None) or (is_number(amount) and amount >= 0)):
            raise Bin2SqlError(
                f"{option} is a column's name or a number of 0 or more, not {amount}."
            )


def cutoffs_of(
    scored: ScoredRows, card: Scorecard, options: CutoffOptions, old: Scorecard | None = None
) -> Cutoffs:
    """The table of cut-offs, with the one that the options choose and its comparisons."""
    cells = _at_rate(scored.cells, options.base_rate)
    every = _every_cutoff(cells, card)
    chosen = None
    if options.at is not None:
        chosen = _cutoff_at(int(options.at), every, card)
    elif options.accept is not None:
        chosen = nearest(every, options.accept)
    elif options.gain is not None:
        chosen = most_profitable(every)
    compared = chosen or nearest(every, 0.5)
    groups: list[GroupAcceptance] = []
    for column, (by_group, names) in scored.groups.items():
        is_accepted = card.risks(by_group.scores) <= card.risks(compared.cutoff)
        groups += _groups(column, names, _at_rate(by_group, options.base_rate), is_accepted)
    return Cutoffs(
        scored.sample,
        scored.source,
        rows=round(cells.rows.sum()),
        known=round(cells.rows[cells.outcomes != NO_OUTCOME].sum()),
        rate=cells.rate(),
        cutoffs=every,
        chosen=chosen,
        swaps=_swaps(cells, card, old, compared) if old else None,
        groups=tuple(groups),
        groups_at=compared.cutoff if groups else None,
        notes=tuple(scored.notes),
    )


def nearest(cutoffs: Sequence[Cutoff], share: float) -> Cutoff:
    """The cut-off that comes nearest to accepting a share. Of two as near, the stricter."""
    return min(cutoffs, key=lambda cutoff: round(abs(cutoff.accepted - share), _DIGITS))


def most_profitable(cutoffs: Sequence[Cutoff]) -> Cutoff:
    """The cut-off with the most profit. Of two with as much, the stricter."""
    return max(cutoffs, key=lambda cutoff: float(f"{cutoff.profit:.{_DIGITS}g}"))


def _at_rate(cells: ScoreCells, base_rate: float | None) -> ScoreCells:
    """The cells with each class weighted to give this event rate, and the same total weight."""
    if base_rate is None:
        return cells
    rate = cells.rate()
    if rate is None or not 0 < rate < 1:
        raise Bin2SqlError(
            f"{flag('--base-rate')} needs rows of both outcomes. Leave it out for these rows."
        )
    factors = np.array([(1 - base_rate) / (1 - rate), base_rate / rate, 1])[cells.outcomes]
    profits = None if cells.profits is None else cells.profits * factors
    return cells._replace(weights=cells.weights * factors, profits=profits)


def _every_cutoff(cells: ScoreCells, card: Scorecard) -> tuple[Cutoff, ...]:
    _, firsts, places = np.unique(card.risks(cells.scores), return_index=True, return_inverse=True)

    def accepted(amounts: Array) -> list[float]:
        return list(np.bincount(places, amounts).cumsum().tolist())

    weights = accepted(cells.weights)
    events, others = (accepted(cells.weight_of(outcome)) for outcome in (EVENT, NON_EVENT))
    profits = None if cells.profits is None else accepted(cells.profits)
    return tuple(
        Cutoff(
            score,
            accepted=weights[place] / weights[-1],
            rate=_ratio(events[place], events[place] + others[place]),
            events_avoided=_ratio(events[-1] - events[place], events[-1]),
            profit=profits[place] if profits else None,
        )
        for place, score in enumerate(cells.scores[firsts].tolist())
    )


def _cutoff_at(score: int, every: Sequence[Cutoff], card: Scorecard) -> Cutoff:
    """The figures at any score, which are those of the last score before it that a row has."""
    reached = [cutoff for cutoff in every if card.risks(cutoff.cutoff) <= card.risks(score)]
    if reached:
        return replace(reached[-1], cutoff=score)
    avoided = None if every[0].events_avoided is None else 1.0
    return Cutoff(score, 0.0, None, avoided, None if every[0].profit is None else 0.0)


def _swaps(cells: ScoreCells, card: Scorecard, old: Scorecard, chosen: Cutoff) -> Swaps:
    before = nearest(_every_cutoff(cells._replace(scores=cells.parts), old), chosen.accepted)
    by_new = card.risks(cells.scores) <= card.risks(chosen.cutoff)
    by_old = old.risks(cells.parts) <= old.risks(before.cutoff)
    members = {
        "both": by_new & by_old,
        "new only": by_new & ~by_old,
        "old only": by_old & ~by_new,
        "neither": ~by_new & ~by_old,
    }
    sets = (
        SwapSet(name, round(cells.rows[in_set].sum()), cells.share(in_set), cells.rate(in_set))
        for name, in_set in members.items()
    )
    return Swaps(before, tuple(sets))


def _groups(
    column: str, names: Mapping[int, str], cells: ScoreCells, is_accepted: Array
) -> list[GroupAcceptance]:
    groups = []
    for group_id, name in names.items():
        in_group = cells.parts == group_id
        rows, taken = round(cells.rows[in_group].sum()), in_group & is_accepted
        if rows >= FEWEST_ROWS:
            share = _ratio(cells.weights[taken].sum(), cells.weights[in_group].sum())
            groups.append(GroupAcceptance(column, name, rows, share, rate=cells.rate(taken)))
        elif rows:
            groups.append(GroupAcceptance(column, name, rows))
    highest = max(group.accepted or 0.0 for group in groups)
    return [
        group if group.accepted is None else replace(group, ratio=_ratio(group.accepted, highest))
        for group in groups
    ]


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
