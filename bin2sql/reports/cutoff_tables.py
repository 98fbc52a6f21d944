"""Cut-offs in sentences and tables, for the terminal and the report."""

from collections.abc import Sequence

from bin2sql.errors import listing, several
from bin2sql.reports.formatting import cell, percentage
from bin2sql.reports.table_model import Marked, Record
from bin2sql.scorecards.cutoffs import (
    FEWEST_ROWS,
    Cutoff,
    Cutoffs,
    GroupAcceptance,
    Swaps,
    most_profitable,
    nearest,
)
from bin2sql.spec.scorecard import Scorecard

LOW_RATIO = 0.8  # the four-fifths rule
_STEPS = 10


def rows_text(result: Cutoffs, card: Scorecard) -> str:
    """Say which rows the figures are of."""
    rows = several(result.rows, "row" if result.sample == "new" else f"{result.sample} row")
    text = f"The figures are of {rows} of {result.source}."
    if result.sample == "development" and card.fit:
        text += " A card looks its best on the rows that it was fitted on."
    return text


def rate_text(result: Cutoffs, card: Scorecard, is_reweighted: bool = False) -> str:
    """Say which event rate the figures assume, if the rows have outcomes."""
    if result.rate is None:
        return ""
    rows = "The rows"
    if result.known < result.rows:
        rows = f"Rates are of the {result.known:,} rows with an outcome, which"
    if is_reweighted:
        return f"{rows} are weighted to an event rate of {percentage(result.rate)}."
    text = f"{rows} have an event rate of {percentage(result.rate)}."
    if card.base_rate is not None:
        text += f" The figures assume that, not the card's base rate, {percentage(card.base_rate)}."
    return text


def rule_text(card: Scorecard) -> str:
    return f"A row is accepted if its score is the cut-off or {_safer(card)}."


def _safer(card: Scorecard) -> str:
    return "lower" if card.reverse else "higher"


def cutoff_record(cutoff: Cutoff) -> Record:
    return {
        "cutoff": cutoff.cutoff,
        "accepted": Marked(cutoff.accepted, like="share"),
        "rate": cutoff.rate,
        "events_avoided": Marked(cutoff.events_avoided, like="share"),
        "profit": cutoff.profit,
    }


def short_table(result: Cutoffs) -> list[Record]:
    """The cut-offs nearest to each tenth of the rows, the chosen one and the most profitable."""
    steps = [nearest(result.cutoffs, step / _STEPS) for step in range(1, _STEPS + 1)]
    remarks: dict[Cutoff, list[str]] = {cutoff: [] for cutoff in steps}
    if result.chosen:
        remarks.setdefault(result.chosen, []).append("chosen")
    if result.cutoffs[0].profit is not None:
        remarks.setdefault(most_profitable(result.cutoffs), []).append("most profit")
    return [
        cutoff_record(cutoff) | {"note": ", ".join(remarks[cutoff]) or None}
        for cutoff in sorted(remarks, key=lambda cutoff: cutoff.accepted)
    ]


def effect_text(cutoff: Cutoff, card: Scorecard) -> str:
    """Say what a cut-off does, in words that can follow the name of a card."""
    text = f"accepts {cell('share', cutoff.accepted)} at {cutoff.cutoff} or {_safer(card)}"
    if cutoff.rate is not None:
        text += f", with an event rate of {percentage(cutoff.rate)}"
    if cutoff.profit is not None:
        text += f" and a profit of {cell('profit', cutoff.profit)}"
    return text


def swap_table(swaps: Swaps) -> list[Record]:
    return [vars(swap_set) for swap_set in swaps.sets]


def groups_by_column(result: Cutoffs) -> dict[str, list[GroupAcceptance]]:
    columns: dict[str, list[GroupAcceptance]] = {}
    for group in result.groups:
        columns.setdefault(group.column, []).append(group)
    return columns


def groups_title(column: str, result: Cutoffs) -> str:
    title = f"Groups of {column} at {result.groups_at}"
    return title if result.chosen else f"{title}, which is nearest to accepting half"


def is_low(group: GroupAcceptance) -> bool:
    return group.ratio is not None and round(group.ratio, 9) < LOW_RATIO


def group_table(groups: Sequence[GroupAcceptance]) -> list[Record]:
    """A record for each group that has enough rows to judge."""
    return [
        {
            "group": group.group,
            "rows": group.rows,
            "accepted": Marked(group.accepted, like="share"),
            "ratio": Marked(group.ratio, "watch" if is_low(group) else ""),
            "rate": group.rate,
            "note": f"under {LOW_RATIO}" if is_low(group) else None,
        }
        for group in groups
        if group.accepted is not None
    ]


def small_groups_text(groups: Sequence[GroupAcceptance]) -> str | None:
    small = [group.group for group in groups if group.accepted is None]
    if not small:
        return None
    names, column = listing(small, 5), groups[0].column
    return f"Groups of {column} with under {FEWEST_ROWS} rows are not measured: {names}."
