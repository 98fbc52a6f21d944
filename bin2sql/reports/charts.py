"""Charts as SVG, for notebooks and the report."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rich.cells import cell_len, set_cell_size

from bin2sql.disk import PathLike, require_ours, write_text
from bin2sql.masking import printable
from bin2sql.reports.axis import Axis
from bin2sql.reports.formatting import cell, sample
from bin2sql.reports.table_model import Record
from bin2sql.reports.tables import has_means, is_vacant, observed_table
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import Intervals
from bin2sql.templating import render

COLOURS = ("#b4440e", "#1b2430", "#1f7a6d", "#6f4aa8", "#2b5f9e")  # of each series in turn

_CHARACTER = 6.8  # pixels, at the charts' font size
_WIDE, _NARROW = 860, 350  # the second fits a phone
_LABEL_CELLS = 44
_MOST_TICKS = 12

Rates = Mapping[int, float | None]  # by a bin's id


@dataclass(frozen=True, repr=False)
class Chart:
    svg: str

    def save(self, path: PathLike) -> None:
        require_ours(path, lambda old: b"<title>Bins of " in old, "a chart")
        write_text(path, self.svg)

    def _repr_svg_(self) -> str:
        return self.svg


def _shortened(label: str, cells: int) -> str:
    label = printable(label)
    return label if cell_len(label) <= cells else set_cell_size(label, cells - 1).rstrip() + "…"


def _uncrowded(marks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Ticks along a horizontal axis, thinned until their labels do not touch."""
    needed = _CHARACTER * (2 + max(len(text) for _, text in marks))
    return marks[:: math.ceil(needed / (marks[1][0] - marks[0][0]))]


def _widest_tick(axis: Axis, percent: bool) -> float:
    """The pixels that the longest of an axis's labels takes, with a character to spare."""
    return _CHARACTER * (1 + max(len(text) for _, text in axis.marks(percent)))


def _chart_label(record: Record) -> str:
    """A bin's label with what was merged into it. A numbered group names some categories."""
    label: str = record["label"]
    merged = [key for key in record["merged"] or () if key not in label]
    whole = " + ".join([label, *(key.replace("_", " ") for key in merged)])
    if label == f"group {record['id']}" and record.get("values"):
        return f"{whole}: {sample(record['values'], _LABEL_CELLS - len(whole) - 12)}"
    return whole


def _rate_series(
    records: Sequence[Record], others: Mapping[str, Rates]
) -> list[tuple[str, str, Rates]]:
    """Return the name, the shape of the marks and the rates of each series that has any rate."""
    counted = {record["id"]: record.get("rate") for record in records}
    shrunk = {record["id"]: record.get("shrunk_rate") for record in records}
    series: list[tuple[str, str, Rates]] = [
        ("development" if others else "counted", "dot", counted),
        ("shrunk", "tick", shrunk),
        *zip(others, ("diamond", "square"), others.values(), strict=False),
    ]
    return [
        (name, shape, rates)
        for name, shape, rates in series
        if any(rate is not None for rate in rates.values())
    ]


def bins_chart(
    feature: Feature, others: Mapping[str, Rates] | None = None, narrow: bool = False
) -> Chart:
    """Draw a row for each bin: a bar for its share, and a dot for its rate.

    `others` has the rates of other samples, by their names. If `narrow`, labels stand above.
    """
    feature.require_counted("chart")
    others, means = others or {}, has_means(feature)
    records = [
        record
        for record in observed_table(feature)
        if not is_vacant(feature, record)
        or any(rates.get(record["id"]) is not None for rates in others.values())
    ]
    series = _rate_series(records, others)
    all_rates = [rate for _, _, rates in series for rate in rates.values() if rate is not None]

    labels = [_shortened(_chart_label(record), _LABEL_CELLS) for record in records]
    has_legend = len(series) > 1
    head = 34 if has_legend else 16  # the line of the headings, which is beneath any legend
    if narrow:
        width, row_height, top, left = _NARROW, 38, head + 34, 2
    else:
        width, row_height, top = _WIDE, 22, head + 24
        left = round(16 + _CHARACTER * max(10, *map(cell_len, labels)))
    # The bars of shares lie left of the middle, and the rates right of it.
    middle = left + (width - left) * (0.4 if all_rates else 0.9)
    axis = None
    if all_rates:
        axis = Axis.covering(all_rates if means else [0, *all_rates], middle + 16, width)
        axis = replace(axis, end=width - 4 - _widest_tick(axis, percent=not means) / 2)
    share_of = "weight" if "weight" in records[0] else "rows"
    widest = max(record["share"] for record in records) or 1

    def row(place: int, record: Record) -> dict[str, Any]:
        dots = [(name, shape, rates.get(record["id"])) for name, shape, rates in series]
        figures = [f"{cell('share', record['share'])} of {share_of}"]
        figures += [f"{n} {cell('rate', rate, means)}" for n, _, rate in dots if rate is not None]
        return {
            "id": record["id"],
            "label": labels[place],
            "title": f"{printable(record['label'])}: {', '.join(figures)}",
            "merged": bool(record["merged"]),
            "y": top + row_height * place,
            "bar": round(record["share"] / widest * (middle - left - 50), 1),
            "share": cell("share", record["share"]),
            "marks": {
                shape: axis.position(rate) for _, shape, rate in dots if axis and rate is not None
            },
        }

    legend, x = [], 8.0 if narrow else middle + 22
    if has_legend:
        for name, shape, _ in series:
            legend.append((round(x), name, shape))
            x += _CHARACTER * len(name) + 28
    return Chart(
        render(
            "review/bins.svg.jinja",
            name=printable(feature.name),
            rows=[row(place, record) for place, record in enumerate(records)],
            narrow=narrow,
            head=head,
            share_of=share_of,
            left=left,
            width=width,
            height=top + row_height * (len(records) - 1) + 36,
            ticks=_uncrowded(axis.marks(percent=not means)) if axis else [],
            measure="Mean" if means else "Event rate",
            joined=isinstance(feature.rule, Intervals),
            legend=legend,
        )
    )


@dataclass(frozen=True)
class Series:
    name: str
    xs: Sequence[float]
    ys: Sequence[float | None]
    spread: Sequence[float] = ()  # of a band around the line
    marked: Sequence[int] = ()  # the places of the points that stand out

    @property
    def band(self) -> list[tuple[float, float, float]]:
        """Each point's x, with the bottom and the top of the band there."""
        points = zip(self.xs, self.ys, self.spread, strict=False)
        return [(x, (y or 0) - spread, (y or 0) + spread) for x, y, spread in points]


@dataclass(frozen=True)
class Plot:
    """Lines over numbers or, with `steps`, over the names that 0, 1 and so on stand for."""

    name: str  # an identifier, distinct within its section
    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    caption: str = ""
    steps: Sequence[str] = ()
    percent: bool = False
    limit: float | None = None  # a level, drawn dashed
    diagonal: bool = True  # whether one over numbers has a diagonal, and one scale both ways

    @property
    def is_a_dot(self) -> bool:
        """Whether no line has two points, so that there is nothing to draw."""
        return all(sum(y is not None for y in line.ys) < 2 for line in self.series)


def plot_svg(plot: Plot) -> str:
    """Draw a plot."""
    height = 210 if plot.steps else 320
    y_axis = Axis.covering(_plotted_values(plot), height - 42, 28)
    left, right = max(58, round(_widest_tick(y_axis, plot.percent)) + 8), _NARROW - 20
    if plot.steps:
        x_axis = Axis(-0.5, len(plot.steps) - 0.5, start=left, end=right)
        x_marks = _step_marks(plot.steps, x_axis)
    else:
        xs = [x for series in plot.series for x in series.xs]
        x_axis = Axis.covering(_plotted_values(plot) if plot.diagonal else [0, *xs], left, right)
        x_marks = _uncrowded(x_axis.marks(plot.percent))

    def point(x: float, y: float) -> tuple[float, float]:
        return x_axis.position(x), y_axis.position(y)

    lines, legend_x = [], 10.0
    for series, colour in zip(plot.series, COLOURS, strict=False):
        pairs = enumerate(zip(series.xs, series.ys, strict=True))
        lower_edge = [point(x, low) for x, low, _ in series.band]
        upper_edge = [point(x, high) for x, _, high in series.band]
        lines.append(
            {
                "name": series.name,
                "colour": colour,
                "points": {place: point(x, y) for place, (x, y) in pairs if y is not None},
                "marked": series.marked,
                "band": lower_edge + upper_edge[::-1],
                "legend_x": round(legend_x),
            }
        )
        legend_x += _CHARACTER * len(series.name) + 34
    return render(
        "review/line.svg.jinja",
        plot=plot,
        width=_NARROW,
        height=height,
        left=left,
        right=right,
        ticks=y_axis.marks(plot.percent),
        steps=x_marks,
        lines=lines,
        limit=None if plot.limit is None else y_axis.position(plot.limit),
    )


def _plotted_values(plot: Plot) -> list[float]:
    """Return all the values that a plot's vertical axis has to hold."""
    values = [y for series in plot.series for y in series.ys if y is not None]
    for series in plot.series:
        for _, low, high in series.band:
            values += [low, high]
    if plot.limit is not None:
        values += [0, plot.limit]
    if not plot.steps:
        values.append(0)
        if plot.diagonal:
            values += [x for series in plot.series for x in series.xs]
    return values


def _step_marks(steps: Sequence[str], axis: Axis) -> list[tuple[float, str]]:
    """Return the positions and names of as many steps as fit along an axis."""
    names = [_shortened(step, 12) for step in steps]
    name_width = _CHARACTER * (max(map(cell_len, names)) + 1)
    most = min(_MOST_TICKS, int((axis.end - axis.start) / name_width))
    marks = [(axis.position(place), name) for place, name in enumerate(names)]
    return marks[:: math.ceil(len(names) / most)]
