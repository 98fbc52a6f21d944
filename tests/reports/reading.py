"""A report in both formats, read back as tables by section and name."""

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bin2sql


class Page(HTMLParser):
    """Each table's cells as texts, and the class of each as `marks`."""

    def __init__(self, html):
        super().__init__()
        self.html, self.tables, self.marks, self.sentences = html, {}, {}, {}
        self._rows = self._text = None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "table" and "data-name" in attrs:
            self._name, self._keys, self._rows = attrs["data-name"], [], []
        elif tag == "th" and self._rows is not None:
            self._keys.append(attrs["data-key"])
        elif tag == "tr" and self._rows is not None and self._keys:
            self._rows.append([])
        elif tag in ("td", "h2", "p"):
            self._text = ""
            self._mark = "".join({"watch", "alert"} & set(attrs.get("class", "").split()))

    def handle_data(self, data):
        if self._text is not None:
            self._text += data

    def handle_endtag(self, tag):
        if tag == "h2":
            self._section = self._text
            self.sentences[self._section] = ""
        elif tag == "p" and self.sentences:
            self.sentences[self._section] += self._text + " "
        elif tag == "td" and self._rows is not None:
            self._rows[-1].append((self._text, self._mark))
        elif tag == "table" and self._rows is not None:
            for place, found in enumerate((self.tables, self.marks)):
                cells = [[cell[place] for cell in row] for row in self._rows]
                found[self._section, self._name] = pd.DataFrame(cells, columns=self._keys)
            self._rows = None
        if tag in ("td", "h2", "p"):
            self._text = None

    def svg(self, anchor, title):
        section = self.html.partition(f'<section id="{anchor}"')[2].partition("</section>")[0]
        drawn = [svg for svg in re.findall("<svg.*?</svg>", section, re.S) if title in svg]
        return ElementTree.fromstring(re.sub(' xmlns="[^"]*"', "", drawn[0])) if drawn else None


def shows(text, number):
    """Whether a cell's text is this number, rounded."""
    if number is None or number != number:
        return text == ""
    if text == "<0.1%":
        return 0 < number < 0.001
    if text == "<0.0001":
        return 0 <= number < 0.0001
    digits = text.replace(",", "").removesuffix("%")
    mantissa, _, exponent = digits.partition("e")
    step = 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))
    return abs(float(digits) - number * (100 if text.endswith("%") else 1)) <= step * 0.50001


def drawn_lines(svg):
    """The points of each line of a plot, in the units of its labelled ticks."""

    def scale(anchor, axis):
        labels = [t for t in svg.findall("text") if t.get("text-anchor") == anchor]
        ticks = [t for t in labels if re.fullmatch(r"-?[\d.]+%?", t.text)]
        values = [float(t.text.rstrip("%")) / (100 if "%" in t.text else 1) for t in ticks]
        pixels = [float(t.get(axis)) - 4 * (axis == "y") for t in ticks]  # a label's baseline
        return np.poly1d(np.polyfit(pixels, values, 1))

    across, up = scale("middle", "x"), scale("end", "y")
    lines = [re.findall(r"(\S+),(\S+)", line.get("points")) for line in svg.iter("polyline")]
    return [np.array([(across(float(x)), up(float(y))) for x, y in line]) for line in lines]


class Written:
    """Writes a report in both formats, and requires that they agree."""

    def __init__(self, folder, spec, *arguments, **options):
        paths = Path(folder, "report.html"), Path(folder, "report.xlsx")
        for path in paths:
            bin2sql.report(spec, path, *arguments, **options)
        self.page, self.book = Page(paths[0].read_text()), openpyxl.load_workbook(paths[1])
        self.tables, self._cells = {}, {}
        for sheet in self.book:
            for name, defined in sheet.defined_names.items():
                headings, *rows = sheet[defined.attr_text.rpartition("!")[2].replace("$", "")]
                key = "Features" if sheet.title == "Index" else sheet.title, name
                values = [[cell.value for cell in row] for row in rows]
                self.tables[key] = pd.DataFrame(values, None, [c.value for c in headings], object)
                self._cells[key] = rows
        self._require_agreement()

    def _require_agreement(self):
        shared = {key for key in self.tables if not re.match(r"mapping|axes|\w+_plot", key[1])}
        assert shared == self.page.tables.keys()
        colours = {"FFFDF0CF": "watch", "FFFADBD5": "alert"}
        for key, texts in self.page.tables.items():
            assert list(self.tables[key])[: texts.shape[1]] == list(texts), key
            marks = self.page.marks[key].to_numpy()
            for own in zip(texts.to_numpy(), marks, self._cells[key], strict=True):
                for text, mark, cell in zip(*own, strict=False):
                    is_text = isinstance(cell.value, str)
                    assert text == cell.value if is_text else shows(text, cell.value), (key, text)
                    assert mark == colours.get(cell.fill.fgColor.rgb, ""), (key, text)
        for section in self.page.sentences.keys() - {"Features"}:
            rows = self.book[section].values
            words = " ".join(v for row in rows for v in row if isinstance(v, str)).split()
            assert set(self.page.sentences[section].split()) <= set(words), section

    def table(self, section, name, index=None):
        table = self.tables[section, name]
        return table.set_index(index) if index else table

    def expect(self, section, name, expected, rel=1e-9):
        """Both formats hold these figures, in the rows that the frame's named index picks."""
        index, values = expected.index.name, self.tables[section, name]
        texts = self.page.tables[section, name]
        assert len(expected)
        for label, figures in expected.iterrows():
            [row] = values.index[values[index] == label]
            for key, figure in figures.items():
                found, where = values[key][row], (section, name, label, key)
                wanted = None if pd.isna(figure) else pytest.approx(figure, rel=rel, abs=1e-12)
                assert found == wanted, where
                assert shows(texts[key][row], figure), where

    @property
    def findings(self):
        table = self.tables.get(("Findings", "findings"), pd.DataFrame())
        return [" | ".join(row) for row in table.to_numpy()]
