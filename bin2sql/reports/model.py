"""The report as sections of text, tables and charts. The page and the workbook only lay it out."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from bin2sql.reports.charts import Plot, Rates
from bin2sql.reports.cross_tables import HeatMap
from bin2sql.reports.table_model import Mark, Marked, Table
from bin2sql.spec.feature import Feature


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["", "quiet", "watch", "alert"] = ""


@dataclass(frozen=True)
class Drawing:
    """A chart of a feature's binning table, with the rates of other samples by their names."""

    feature: Feature
    others: Mapping[str, Rates]


@dataclass(frozen=True)
class Categories:
    """Each bin's label, how many categories it has, and their names."""

    bins: list[tuple[str, int, str]]
    others: list[str]  # sentences on the bin that a category gets if it is not listed


@dataclass(frozen=True)
class Code:
    title: str
    text: str


# The last four are the page's alone. In their place a sheet has the feature's whole mapping.
Block: TypeAlias = Text | Table | Plot | Drawing | HeatMap | Categories | Code


class Finding(NamedTuple):
    """What a reviewer should look at before signing."""

    mark: Mark
    subject: str
    text: str
    link: str = ""  # by default, the section that found it


@dataclass
class Section:
    anchor: str
    title: str
    blocks: list[Block] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    feature: Feature | None = None

    def add(self, *blocks: Block | None) -> None:
        """Add blocks, and pass over None and any table that has no rows."""
        for block in blocks:
            is_empty_table = isinstance(block, Table) and not block.rows
            if block is not None and not is_empty_table:
                self.blocks.append(block)


@dataclass(frozen=True)
class Report:
    subtitle: str
    sections: list[Section]


def anchor_of(feature: str) -> str:
    """Return the anchor of a feature's section, which depends on nothing but its name.

    >>> anchor_of("loan_amount"), anchor_of("loan amount")
    ('f-loan_amount', 'f-loan-amount-27b37580')
    """
    slug = re.sub(r"[^A-Za-z0-9_]", "-", feature)
    if "-" in slug:
        slug += "-" + hashlib.sha256(feature.encode(errors="replace")).hexdigest()[:8]
    return f"f-{slug}"


def linked(feature: str) -> Marked:
    return Marked(feature, link=anchor_of(feature))
