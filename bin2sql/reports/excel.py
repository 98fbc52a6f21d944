"""The report as an Excel workbook: an index, and a sheet for each section and each feature."""

import io
import re
import textwrap
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import xlsxwriter
from rich.cells import cell_len
from xlsxwriter.utility import xl_range_abs

from bin2sql.errors import Bin2SqlError
from bin2sql.reports import tables
from bin2sql.reports.cautions import all_notes
from bin2sql.reports.charts import COLOURS, Plot
from bin2sql.reports.model import Block, Report, Section, Text
from bin2sql.reports.table_model import Cell, Record, Table
from bin2sql.reports.tables import has_means
from bin2sql.spec.feature import Feature
from bin2sql.spec.values import spell

_CELL_LENGTH = 32_767
_NAME_LENGTH = 31
_CREATED = datetime(2000, 1, 1)  # fixed, so that the same spec gives the same bytes
_LINE = 120  # characters, at which sentences wrap
# A spreadsheet keeps 15 digits, so a key or a cut with more is written as text.
_EXACT = ("category", "low", "high")
_WIDEST = 90  # characters, past which a column's text wraps
_MEASURED_ROWS = 200  # of a mapping, for the width of its columns
_CHART_ROWS, _CHART_WIDTH = 17, 460
_FIGURE = re.compile(r"-?[\d,]+(?:\.(\d+))?(%?)")
_LOOKS: dict[str, dict[str, Any]] = {
    "": {},
    "title": {"bold": True, "font_size": 14},
    "bold": {"bold": True},
    "heading": {"bold": True, "bottom": 1},
    "right": {"align": "right"},
    "total": {"bold": True, "top": 1},
    "wrapped": {"text_wrap": True},
    "link": {"font_color": "#2b5f9e", "underline": 1},
    "quiet": {"font_color": "#59636f"},
    "watch": {"bg_color": "#fdf0cf"},
    "alert": {"bg_color": "#fadbd5", "font_color": "#8f1d0b", "bold": True},
}


def report_workbook(report: Report) -> bytes:
    content = io.BytesIO()
    # Features keep their own names, and a section of the same name gives way.
    named = sorted(report.sections, key=lambda section: section.feature is None)
    titles = _sheet_names(section.title for section in named)
    names = {section.anchor: title for section, title in zip(named, titles, strict=True)}
    names |= {"features": "Index", "scorecard": "Scorecard"}
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        styles = _Styles(book)
        for section in sorted(report.sections, key=lambda section: section.anchor != "features"):
            sheet = _Sheet(book, names[section.anchor], styles, names)
            if section.feature:
                _write_feature(sheet, section, section.feature)
            elif section.anchor == "features":
                _write_index(sheet, section, report, names)
            else:
                sheet.line(section.title, "title")
                _write_blocks(sheet, section.blocks)
            sheet.finish()
    return content.getvalue()


def is_report_workbook(content: bytes) -> bool:
    """Whether this is such a workbook, and no spreadsheet program has saved it since."""
    try:
        properties = zipfile.ZipFile(io.BytesIO(content)).read("docProps/core.xml")
    except (zipfile.BadZipFile, KeyError):
        return False
    return f"{_CREATED.isoformat()}Z</dcterms:modified>".encode() in properties


def _sheet_names(features: Iterable[str]) -> list[str]:
    """A distinct name that Excel accepts for each feature.

    >>> _sheet_names(["a/b", "a_b", "index"])
    ['a_b', 'a_b 2', 'index 2']
    """
    taken, names = {"index", "history", "scorecard"}, []
    for feature in features:
        stem = re.sub(r"[][:*?/\\\x00-\x1f\U00010000-\U0010ffff]", "_", feature)
        name, number = stem[:_NAME_LENGTH].strip("' ") or "_", 1
        while name.lower() in taken:
            number += 1
            name = f"{stem[: _NAME_LENGTH - len(str(number)) - 1].strip(chr(39))} {number}"
        taken.add(name.lower())
        names.append(name)
    return names


def _write_index(
    sheet: "_Sheet", section: Section, report: Report, names: Mapping[str, str]
) -> None:
    """The overview from A1, with each feature's notes and sheet, so that a program can read it."""
    features = {other.anchor: other.feature for other in report.sections if other.feature}
    for table in (block for block in section.blocks if isinstance(block, Table)):
        rows = []
        for row in table.rows:
            anchor = row[0].link
            notes = Cell(None, "; ".join(all_notes(features[anchor])))
            rows.append([*row, notes, Cell(None, names[anchor], link=anchor)])
        sheet.table(replace(table, keys=[*table.keys, "notes", "sheet"], rows=rows), frozen=True)
        sheet.move_right()
        sheet.line(report.subtitle)
        _write_text(sheet, Text(table.caption, "quiet"))


def _write_feature(sheet: "_Sheet", section: Section, feature: Feature) -> None:
    """The mapping from A1, and to its right the binning table, with all else beneath that."""
    by_category = {record["category"]: record for record in tables.category_table(feature)}
    mapping = tables.mapping_table(feature)
    if feature.counted and feature.counted.categories:
        for record in mapping:
            counted = by_category.get(record["category"], {})
            record |= {"category_rows": counted.get("rows"), "category_rate": counted.get("rate")}
    sheet.exact_table("mapping", mapping, has_means(feature))
    sheet.move_right()
    blocks = sorted(section.blocks, key=lambda block: getattr(block, "name", "") != "bins")
    _write_blocks(sheet, blocks)
    on_axes = [
        {"axis": axis, "category": value, "bin": label}
        for axis, label, values in tables.axis_categories(feature)
        for value in values
    ]
    if on_axes:
        sheet.move_right()
        sheet.exact_table("axes", on_axes)


def _write_blocks(sheet: "_Sheet", blocks: Iterable[Block]) -> None:
    plots = []
    for block in blocks:
        if isinstance(block, Text):
            _write_text(sheet, block)
        elif isinstance(block, Table):
            sheet.skip()
            if block.title:
                sheet.line(block.title, "bold")
            sheet.table(block)
            _write_text(sheet, Text(block.caption, "quiet"))
            sheet.skip()
        elif isinstance(block, Plot):
            plots.append(block)
    sheet.plots(plots)


def _write_text(sheet: "_Sheet", text: Text) -> None:
    for line in textwrap.wrap(text.text, _LINE, break_on_hyphens=False):
        sheet.line(line, text.style)


def _number_format(text: str) -> str:
    """The format that shows a number with the digits that it has in this text.

    >>> [_number_format(text) for text in ("1,200", "0.0104%", "-0.50", "1e+20")]
    ['#,##0', '#,##0.0000%', '#,##0.00', 'General']
    """
    if not (match := _FIGURE.fullmatch(text)):
        return "0.000%" if text.endswith("%") else "General"
    decimals = "." + "0" * len(match[1]) if match[1] else ""
    return f"#,##0{decimals}{match[2]}"


class _Styles:
    """A workbook's formats, each made once."""

    def __init__(self, book: Any) -> None:
        self._book = book
        self._made: dict[tuple[str, ...], Any] = {}

    def __call__(self, digits: str, *looks: str) -> Any:
        """A look is a name, or a colour for the background."""
        if (key := (digits, *looks)) not in self._made:
            properties = {"num_format": digits, "valign": "top"}
            for look in looks:
                properties |= _LOOKS.get(look, {"bg_color": look})
            self._made[key] = self._book.add_format(properties)
        return self._made[key]


class _Sheet:
    """A worksheet that is written from the top down. `sheets` names the sheet of each anchor."""

    def __init__(self, book: Any, name: str, styles: _Styles, sheets: Mapping[str, str]) -> None:
        self._book, self._sheet, self._name = book, book.add_worksheet(name), name
        self._styles, self._sheets = styles, sheets
        self._row = self._left = 0
        self._skipped = True
        self._widths: dict[int, int] = {}

    def skip(self) -> None:
        """Leave one empty row, unless there is one already."""
        if not self._skipped:
            self._row += 1
        self._skipped = True

    def move_right(self) -> None:
        """Go on from the top, beside what has been written."""
        self._row, self._left, self._skipped = 0, max(self._widths, default=-2) + 2, True

    def line(self, text: str, look: str = "") -> None:
        self._text(self._left, text, look)
        self._next_row()

    def table(self, table: Table, frozen: bool = False) -> None:
        if frozen:
            self._sheet.freeze_panes(1, 1)
        figures = [place for place in range(len(table.keys)) if place not in table.left]
        self._headings(table.name, table.keys, len(table.rows), figures)
        for place, row in enumerate(table.rows, 1):
            look = "total" if table.totals and place == len(table.rows) else ""
            for column, cell in enumerate(row, self._left):
                self._cell(column, cell, look)
            self._next_row()

    def exact_table(self, name: str, records: Sequence[Record], means: bool = False) -> None:
        """A table for programs, whose categories and cuts are just as the spec has them."""
        self._sheet.freeze_panes(1, 0)
        keys = list(records[0])
        self._headings(name, keys, len(records))
        rate = "General" if means else "0.00##%"
        digits = {"rate": rate, "category_rate": rate, "woe": "0.0000"}
        columns = [(key, self._styles(digits.get(key, "General"))) for key in keys]
        for place, record in enumerate(records):
            for column, (key, style) in enumerate(columns, self._left):
                value = record[key]
                if type(value) in (int, float) and (key not in _EXACT or _fits_excel(value)):
                    self._sheet.write_number(self._row, column, value, style)
                elif value is not None:
                    self._text(column, spell(value))
                    if place < _MEASURED_ROWS:
                        self._widen(column, spell(value)[: _WIDEST // 2])
            self._next_row()

    def plots(self, plots: Sequence[Plot]) -> None:
        """The charts side by side, and beneath them the figures that they draw."""
        self.skip()
        top = self._row
        self._row += _CHART_ROWS if plots else 0
        for place, plot in enumerate(plots):
            chart = self._chart(plot)
            self._sheet.insert_chart(top, self._left, chart, {"x_offset": place * _CHART_WIDTH})

    def finish(self) -> None:
        for column, width in self._widths.items():
            self._sheet.set_column(column, column, width + 2)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)

    def _chart(self, plot: Plot) -> Any:
        kind = {"type": "line"} if plot.steps else {"type": "scatter", "subtype": "straight"}
        chart, digits = self._book.add_chart(kind), "0.00%" if plot.percent else "0.0000"
        self.line(plot.title, "bold")
        points = sum(len(series.xs) for series in plot.series)
        self._headings(f"{plot.name}_plot", ["series", plot.x_title, plot.y_title], points, [1, 2])
        x_column, y_column = self._left + 1, self._left + 2
        dots: list[tuple[int, str]] = []
        for series, colour in zip(plot.series, COLOURS, strict=False):
            first = self._row
            for x, y in zip(series.xs, series.ys, strict=True):
                self._text(self._left, series.name)
                if plot.steps:
                    self._text(x_column, plot.steps[int(x)], "right")
                else:
                    self._sheet.write_number(self._row, x_column, x, self._styles(digits))
                if y is not None:
                    self._sheet.write_number(self._row, y_column, y, self._styles(digits))
                self._next_row()
            self._widen(self._left, series.name)
            line = {"name": series.name, "line": {"color": colour, "width": 1.5}}
            chart.add_series(line | self._ranges(first, self._row - 1))
            if not plot.steps:
                dots += [(first + place, colour) for place in series.marked]
        # A point that stands out is a series of its own, which every spreadsheet draws alike.
        for row, colour in dots:
            paint = {"fill": {"color": colour}, "border": {"color": colour}}
            marker = {"type": "circle", "size": 8, **paint}
            chart.add_series({"marker": marker, "line": {"color": colour}} | self._ranges(row, row))
        self.skip()
        chart.set_title({"name": plot.title, "name_font": {"size": 11}})
        shares = {"min": 0, "max": 1, "major_unit": 0.2}
        x_ends = shares if plot.name in ("roc", "cutoffs") else {}
        y_ends = shares if plot.name == "roc" else {}
        y_ticks = {"num_format": "0.0%"} if plot.percent else {}
        x_ticks = {} if plot.steps else y_ticks
        chart.set_x_axis({"name": plot.x_title, **x_ends, **x_ticks})
        chart.set_y_axis({"name": plot.y_title, **y_ends, **y_ticks})
        unnamed = list(range(len(plot.series), len(plot.series) + len(dots)))
        chart.set_legend({"position": "bottom", "delete_series": unnamed})
        chart.set_size({"width": _CHART_WIDTH - 10, "height": 20 * (_CHART_ROWS - 1)})
        return chart

    def _ranges(self, first: int, last: int) -> dict[str, Any]:
        """The cells of a chart's series, whose figures are in these rows."""
        x, y = ([self._name, first, self._left + n, last, self._left + n] for n in (1, 2))
        return {"categories": x, "values": y}

    def _headings(
        self, name: str, keys: Sequence[str], rows: int, right: Sequence[int] = ()
    ) -> None:
        cells = xl_range_abs(self._row, self._left, self._row + rows, self._left + len(keys) - 1)
        sheet = _quoted(self._name)
        self._book.define_name(f"{sheet}!{name}", f"={sheet}!{cells}")
        for place, key in enumerate(keys):
            self._text(self._left + place, key, "heading", "right" if place in right else "")
            self._widen(self._left + place, key)
        self._next_row()

    def _cell(self, column: int, cell: Cell, look: str) -> None:
        looks = [look, cell.mark, cell.shade]
        self._widen(column, cell.text)
        if cell.number is not None:
            style = self._styles(_number_format(cell.text), *looks)
            self._sheet.write_number(self._row, column, cell.number, style)
            return
        if cell.link in self._sheets:
            address = f"internal:{_quoted(self._sheets[cell.link])}!A1"
            self._sheet.write_url(self._row, column, address)  # whose text is then written over
            looks.append("link")
        if not cell.text:
            self._sheet.write_blank(self._row, column, None, self._styles("@", *looks))
        else:
            # Beside a mapping, a taller row would stretch that too.
            wraps = not self._left and cell_len(cell.text) > _WIDEST
            self._text(column, cell.text, *looks, "wrapped" if wraps else "")

    def _text(self, column: int, text: str, *looks: str) -> None:
        if len(text) > _CELL_LENGTH:
            raise Bin2SqlError(
                f"{text[:20]!r}... is over Excel's limit of {_CELL_LENGTH:,} characters. "
                "Write an .html report instead."
            )
        style = self._styles("@", *looks)
        if text.startswith("<r>"):  # XlsxWriter would pass this through as its own XML
            self._sheet.write_rich_string(self._row, column, "<", style, text[1:], style)
        else:
            self._sheet.write_string(self._row, column, text, style)

    def _widen(self, column: int, text: str) -> None:
        self._widths[column] = max(self._widths.get(column, 7), min(_WIDEST, cell_len(text)))

    def _next_row(self) -> None:
        self._row, self._skipped = self._row + 1, False


def _quoted(sheet: str) -> str:
    return "'" + sheet.replace("'", "''") + "'"


def _fits_excel(value: float) -> bool:
    return abs(value) < 1e15 and float(f"{value:.15g}") == value
