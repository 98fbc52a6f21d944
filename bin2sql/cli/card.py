"""A scorecard as text and as JSON, for `scorecard` and `show`."""

from typing import Any

from bin2sql.cli.printing import records_table
from bin2sql.masking import printable
from bin2sql.reports import scorecard_tables as tables
from bin2sql.spec.binning import Binning
from bin2sql.spec.scorecard import Scorecard


def card_text(spec: Binning, card: Scorecard) -> str:
    parts = [tables.card_heading(spec, card), *map(records_table, tables.card_tables(spec, card))]
    remarks = "\n".join(map(printable, tables.card_remarks(spec, card)))
    return "\n\n".join(filter(None, [*parts, remarks]))


def card_json(spec: Binning, card: Scorecard) -> dict[str, Any]:
    return {
        "scaling": card.scaling.numbers if card.scaling else None,
        "reverse": card.reverse,
        "base_rate": card.base_rate,
        "base": card.base,
        "points": tables.card_table(spec, card),
        "null_row": tables.null_row(spec, card),
        "left_out": {row["left out"]: row["because"] for row in tables.left_out_table(spec, card)},
        "performance": tables.performance_table(card),
        "bands": tables.band_table(card),
        "stale": spec.stale_points,
        "notes": tables.card_remarks(spec, card),
    }
