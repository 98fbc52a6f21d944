"""How the page is looking at a feature, and figures as it shows them."""

import math
from dataclasses import dataclass
from typing import Any

from bin2sql.editor.request import PageRequest
from bin2sql.masking import printable
from bin2sql.reports.formatting import cell, shown
from bin2sql.spec.records import Target
from bin2sql.spec.values import Value, spell

Json = dict[str, Any]  # what the page is sent
PAGE_OF_CATEGORIES = 50


@dataclass(frozen=True)
class Display:
    """What the user has chosen to see of a feature: its scale, class, search and order."""

    target: Target
    dialect: str
    scale: str | None = None  # None for the most telling
    of_class: int = -1  # whose share stands for the rate, where the target has classes
    search: str = ""
    within: int | None = None  # the one bin whose categories are listed
    order: str = "rows"
    descending: bool = True
    page: int = 0

    @classmethod
    def of(cls, request: PageRequest, target: Target, dialect: str) -> "Display":
        of_class = request.optional("class", int)
        return cls(
            target=target,
            dialect=request.optional("dialect", str) or dialect,
            scale=request.optional("scale", str),
            of_class=(of_class or 0) % target.width if target.kind == "multiclass" else -1,
            search=request.optional("search", str) or "",
            within=request.optional("within", int),
            order=request.optional("order", str) or "rows",
            descending=not request.optional("ascending", bool),
            page=max(request.optional("page", int) or 0, 0),
        )

    @property
    def rate_name(self) -> str | None:
        if self.target.kind == "multiclass":
            return f"share of {name_of(self.target.classes[self.of_class])}"
        return {"binary": "event rate", "continuous": "mean"}.get(self.target.kind)

    def rate(self, value: float | None) -> str:
        if value is None or math.isnan(value) or self.rate_name is None:
            return ""
        return cell("rate", float(value), means=self.target.kind == "continuous")

    def summary(self, rows: int, rate: float) -> str:
        """Describe some rows by their number and any rate."""
        if rate_text := self.rate(rate):
            return f"{rows:,} rows, {self.rate_name} {rate_text}"
        return f"{rows:,} rows"


def measure(name: str, figure: float, saved: float | None) -> Json:
    """A figure, with the saved one and the change if they differ."""
    form = "d" if isinstance(figure, int) else ".4f"
    change = f"{0 if saved is None else figure - saved:+{form}}"
    changed = float(change) != 0
    return {
        "name": name,
        "value": f"{figure + 0:{form}}",
        "saved": f"{saved:{form}}" if changed else None,
        "change": change if changed else None,
    }


def sentence(message: str) -> str:
    """A message with a capital, unless it starts with a name such as max_bins."""
    return message if "_" in message.partition(" ")[0] else message[:1].upper() + message[1:]


def cut_text(cut: Value) -> str:
    """A cut as it can be typed, with no zone, and with no time if that is midnight."""
    return spell(cut).removesuffix("+00:00").removesuffix(" 00:00:00")


def name_of(value: Value) -> str:
    """A category or a class, quoted only if its ends or its characters could not be seen."""
    text = spell(value)
    return text if text and text == printable(text).strip() else shown(value)
