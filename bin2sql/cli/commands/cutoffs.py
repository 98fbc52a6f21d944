import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from bin2sql.cli.options import (
    counting_options,
    data_options,
    development_option,
    flags,
    json_option,
    output_option,
    spec_option,
)
from bin2sql.cli.printing import emit, emit_json, records_table
from bin2sql.masking import printable
from bin2sql.options import CutoffOptions

if TYPE_CHECKING:
    from bin2sql.scorecards.cutoffs import Cutoffs, GroupAcceptance
    from bin2sql.spec.scorecard import Scorecard

_MOST_GROUPS = 12  # that are printed for one column
_WIDTH = 100


def _amount(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
    """A number if the text is one, and otherwise a column's name."""
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


@click.command()
@click.argument("data", required=False)
@flags(CutoffOptions, gain=_amount, loss=_amount)
@click.option("--against", "old", metavar="SPEC", help="An older spec, for the swap sets.")
@click.option(
    "--by", multiple=True, metavar="COL", help="Compare this column's groups too; may repeat."
)
@development_option
@counting_options
@spec_option
@json_option
@output_option
@data_options
def command(
    old: str | None, spec_path: str, as_json: bool, output: str | None, **options: Any
) -> None:
    """Show what each cut-off of the score accepts, and at what event rate.

    The rows are all those of DATA. Without it they are the spec's holdout, or else the rows that
    the spec was fitted on. The groups of any protected column are compared too.

    \b
    Example:
      bin2sql cutoffs --accept 0.8 --gain 120 --loss amount --against approved.yml
    """
    from bin2sql import cutoffs, load

    spec, against = load(spec_path), load(old) if old else None
    result = cutoffs(spec, against=against, **options)
    if as_json:
        emit_json(asdict(result), output)
        return
    old_card = against.scorecard if against else None
    blocks = _blocks(result, spec.require_scorecard(), old_card, options["base_rate"] is not None)
    emit("\n\n".join(blocks), output)


def _blocks(
    result: "Cutoffs", card: "Scorecard", old: "Scorecard | None", is_reweighted: bool
) -> Iterator[str]:
    from bin2sql.reports import cutoff_tables as tables

    heading = f"{tables.rows_text(result, card)} {tables.rate_text(result, card, is_reweighted)}"
    if card.base_rate is not None and result.rate is not None and not is_reweighted:
        heading += f" To assume the card's, give --base-rate {card.base_rate:g}."
    yield textwrap.fill(printable(heading), _WIDTH, break_on_hyphens=False)
    yield f"{tables.rule_text(card)}\n{records_table(tables.short_table(result))}"
    if result.chosen:
        lines = [f"The card {tables.effect_text(result.chosen, card)}."]
        if result.swaps and old:
            lines.append(f"The old card {tables.effect_text(result.swaps.old, old)}.")
            lines.append(records_table(tables.swap_table(result.swaps)))
        yield "\n".join(lines)
    for column, groups in tables.groups_by_column(result).items():
        title = printable(tables.groups_title(column, result))
        yield "\n".join([f"{title}:", *_group_lines(groups)])


def _group_lines(groups: Sequence["GroupAcceptance"]) -> Iterator[str]:
    from bin2sql.reports.cutoff_tables import group_table, small_groups_text

    judged = [group for group in groups if group.accepted is not None]
    left_out = len(judged) - _MOST_GROUPS
    if left_out > 0:
        judged.sort(key=lambda group: -(group.accepted or 0))
        del judged[1 : 1 + left_out]
    if judged:
        yield records_table(group_table(judged))
    if left_out > 0:
        yield f"These are the highest and the lowest. --json has {left_out:,} more between them."
    if small := small_groups_text(groups):
        yield printable(small)
