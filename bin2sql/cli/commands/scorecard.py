from dataclasses import asdict
from typing import Any

import click

from bin2sql.cli.options import (
    data_options,
    flags,
    json_option,
    row_options,
    spec_option,
    typed_options,
)
from bin2sql.masking import printable
from bin2sql.options import CardOptions, TargetOptions


def _bands(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """A small number is a count. Anything else is cuts."""
    from bin2sql.spec.scorecard import MOST_BANDS

    if text is None:
        return None
    try:
        numbers = [int(part) for part in text.split(",") if part.strip()]
    except ValueError:
        raise click.BadParameter("give a count, such as 5, or cuts, such as 560,600.") from None
    is_count = "," not in text and numbers and numbers[0] <= MOST_BANDS
    return numbers[0] if is_count else numbers


def _numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """Numbers between commas. An empty text gives none, which clears what was recorded."""
    if text is None:
        return None
    try:
        numbers = [float(part) for part in text.split(",") if part.strip()]
    except ValueError:
        raise click.BadParameter(f"give plain numbers, such as 0.05, and not {text!r}.") from None
    numbers = [int(number) if number.is_integer() else number for number in numbers]
    return numbers[0] if len(numbers) == 1 else numbers


def _labels(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    return [label.strip() for label in text.split(",")] if text else text


@click.command()
@click.argument("data", required=False)
@flags(
    CardOptions, bands=_bands, range=_numbers, base_rate=_numbers, grades=_numbers, labels=_labels
)
@flags(TargetOptions, "target", "positive")
@row_options
@click.option("--force", is_flag=True, help="Replace points that were edited by hand.")
@spec_option
@json_option
@data_options
def command(data: str | None, spec_path: str, as_json: bool, **options: Any) -> None:
    """Give points to the spec's bins, and print the scorecard.

    By default, the card is fitted on the same rows, target and weight as the spec. An option that
    you leave out keeps its value from the spec's last scorecard, and the last lines say what has
    changed since that one.

    \b
    Example:
      bin2sql scorecard flights.csv --holdout 0.3 --max-features 8
    """
    from bin2sql.api.scorecard import scorecard
    from bin2sql.api.spec import load
    from bin2sql.cli.card import card_json, card_text
    from bin2sql.cli.printing import emit, emit_json
    from bin2sql.cli.saving import say_written, scoring_command
    from bin2sql.diffs.cards import CardChanges

    last = load(spec_path)
    spec = scorecard(last, data, **typed_options(options))
    spec.save(spec_path)
    card = spec.require_scorecard()
    changes = CardChanges.between(last.scorecard, card) if last.scorecard else None
    if as_json:
        emit_json(card_json(spec, card) | {"changes": asdict(changes) if changes else None})
    else:
        emit(card_text(spec, card))
        if changes:
            emit("\n  ".join(["\nSince the last card:", *map(printable, changes.sentences())]))
    say_written(spec_path, scoring_command(spec))
