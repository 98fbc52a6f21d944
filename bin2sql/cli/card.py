"""A scorecard as text and as JSON, for `scorecard` and `show`."""

from typing import Any

from bin2sql.cli.printing import records_table
from bin2sql.masking import printable
from bin2sql.reports import scorecard_tables as tables
from bin2sql.spec.binning import Binning
from bin2sql.spec.scorecard import Scorecard


def card_text(spec: Binning, card: Scorecard) -> str:
    from bin2sql.reports.coefficients import coefficient_table, method_sentences
    from bin2sql.reports.doubts import card_doubts  # both load numpy, as --help must not

    texts = list(map(records_table, tables.card_tables(spec, card)))
    method = _lines(method_sentences(card))
    coefficients = records_table(coefficient_table(card)) if method else ""
    remarks, doubts = _lines(tables.card_remarks(spec, card)), _lines(card_doubts(spec, card))
    parts = [tables.card_heading(spec, card), *texts, coefficients, method, remarks, doubts]
    return "\n\n".join(filter(None, parts))


def _lines(sentences: list[str]) -> str:
    return "\n".join(map(printable, sentences))


def card_json(spec: Binning, card: Scorecard) -> dict[str, Any]:
    from bin2sql.reports.coefficients import coefficient_table, method_sentences
    from bin2sql.reports.doubts import card_doubts

    return {
        "scaling": card.scaling.numbers if card.scaling else None,
        "reverse": card.reverse,
        "base_rate": card.base_rate,
        "base": card.base,
        "points": tables.card_table(spec, card),
        "coefficients": coefficient_table(card),
        "method": " ".join(method_sentences(card)) or None,
        "null_row": tables.null_row(spec, card),
        "left_out": {row["left out"]: row["because"] for row in tables.left_out_table(spec, card)},
        "performance": tables.performance_table(card),
        "bands": tables.band_table(card),
        "stale": spec.stale_points,
        "notes": tables.card_remarks(spec, card),
        "doubts": card_doubts(spec, card),
    }
