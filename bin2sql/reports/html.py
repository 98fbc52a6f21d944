"""The report as one self-contained HTML page, and a spec's tables for a notebook."""

from bin2sql.masking import printable
from bin2sql.reports import tables
from bin2sql.reports.charts import bins_chart, plot_svg
from bin2sql.reports.model import Report
from bin2sql.reports.scorecard_tables import card_heading, card_remarks, card_tables
from bin2sql.reports.table_model import PAGE_ROOM, Table, table_of
from bin2sql.spec.binning import Binning
from bin2sql.templating import render

_LONG, _WRAPPED = 24, 16  # the characters past which a cell wraps, and those that it then takes
_NOTEBOOK_TABLES = 20


def report_page(report: Report) -> str:
    return render(
        "review/report.html.jinja",
        report=report,
        kind=lambda block: type(block).__name__,
        bins_chart=bins_chart,
        plot_svg=plot_svg,
        least_width=_least_width,
        printable=printable,
    )


def _least_width(table: Table) -> int:
    """The characters that a table needs across, once its headings and long cells have wrapped."""
    width = 0
    for heading, *texts in zip(table.headings, *table.texts, strict=True):
        lengths = (_WRAPPED if len(text) > _LONG else len(text) for text in texts)
        width += 1 + max([*map(len, heading.replace("-", "- ").split()), *lengths])
    return width


def is_report_page(content: bytes) -> bool:
    return b"<title>Binning report</title>" in content


def notebook_tables(binning: Binning) -> str:
    """Render an overview and, folded beneath it, the strongest features' binning tables."""
    features, card = tables.ranked(binning.features.values()), binning.scorecard
    shown_card = None
    if card:
        shown_card = {
            "heading": card_heading(binning, card),
            "tables": [table_of(records, "card") for records in card_tables(binning, card)],
            "remarks": card_remarks(binning, card),
        }
    return render(
        "review/notebook.html.jinja",
        overview=table_of([tables.summary(feature) for feature in features], "overview"),
        card=shown_card,
        bins={
            feature.name: tables.bins_table(feature, PAGE_ROOM, tables.observed_table(feature))
            for feature in features[:_NOTEBOOK_TABLES]
        },
        printable=printable,
    )
