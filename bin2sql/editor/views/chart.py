"""The fine distribution under a feature's bins. Heights run from 0 to 1, and places along bars."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.editor.categories import Categories, homes_in
from bin2sql.editor.versions import Version, raw_rates
from bin2sql.editor.views.display import Display, Json, cut_text, name_of
from bin2sql.editor.views.scales import BARS, scales_of
from bin2sql.reports.axis import Axis, round_steps
from bin2sql.reports.formatting import cell
from bin2sql.spec.labels import bin_labels
from bin2sql.spec.rules import UNSEEN
from bin2sql.spec.transform import Array, as_values
from bin2sql.spec.values import Value, spell

_THIN_ROWS, _THIN_SHARE = 30, 0.002  # a smaller bar has too noisy a rate to set the axis by
_TICKS, _MARGIN = 6, 0.12


def _rate_axis(bars: Tally, bin_rates: Sequence[Array], display: Display) -> Axis:
    """Make an axis that holds the rates of the bins, and of the bars that have enough rows."""
    rows = bars.rows.sum(axis=0)
    has_enough_rows = rows >= max(_THIN_ROWS, _THIN_SHARE * rows.sum())
    rates = np.concatenate([raw_rates(bars, display.of_class)[has_enough_rows], *bin_rates])
    rates = rates[np.isfinite(rates)]
    low, high = (float(rates.min()), float(rates.max())) if len(rates) else (0.0, 1.0)
    if display.target.kind == "continuous":
        margin = _MARGIN * (high - low or abs(high) or 1)
        low, high = low - margin, high + margin
        ticks = round_steps(low, high, _TICKS)
    else:
        low, high = 0.0, (1 + _MARGIN) * (high or 1)
        ticks = [0.0, *round_steps(0.0, min(high, 1.0), _TICKS)]
    return Axis(low, high, ticks if display.rate_name else (), decimals=4)


def _height(rate: float, axis: Axis, display: Display) -> float | None:
    if not math.isfinite(rate) or display.rate_name is None:
        return None
    return axis.position(float(rate))


def intervals_chart(current: Version, saved: Version, display: Display) -> Json:
    scales = scales_of(current)
    scale = next((scale for scale in scales if scale.name == display.scale), scales[0])
    rates = [_bin_rates(version, display) for version in (current, saved)]
    axis = _rate_axis(scale.tally, rates, display)
    names = list(bin_labels(scale.rule, "notation").values())[: scale.rule.size]
    marks = _marks(scale.rule.cuts, scale.places(scale.rule.cuts))
    if scale.name == "values" and len(scale.cells) == scale.rule.size:
        names = list(map(cut_text, as_values(scale.cells.type, scale.cells.values)))
        marks = [{"at": place + 0.5, "text": name} for place, name in enumerate(names)]

    def spans(version: Version, bin_rates: Array) -> list[Json]:
        places = [0, *scale.cut_places(version.feature.rule), scale.rule.size]
        return [
            _span(bin_id, start, end, bin_rates[bin_id], axis, display)
            for bin_id, (start, end) in enumerate(pairwise(places))
        ]

    return {
        **_bars_and_axis(scale.tally, names, current, axis, display),
        "scale": scale.name,
        "scales": [scale.name for scale in scales],
        "marks": marks,
        "stops": _marks(scale.stops, scale.places(scale.stops)),
        "cuts": _marks(current.feature.cuts or (), scale.cut_places(current.feature.rule)),
        "spans": spans(current, rates[0]),
        "savedSpans": spans(saved, rates[1]) if saved is not current else [],
    }


def groups_chart(
    current: Version, saved: Version, categories: Categories, display: Display
) -> Json:
    """A bar for each of the commonest categories, by bin and rate, and one for a bin's others."""
    feature, rows = current.feature, categories.rows
    is_large = np.zeros(len(rows), dtype=bool)
    is_large[(-rows).argsort(kind="stable")[:BARS]] = True
    fine_rates = raw_rates(categories.tally, display.of_class)
    saved_homes = homes_in(saved.feature)
    saved_rates = dict(zip(saved.feature.rule.keys, _bin_rates(saved, display), strict=True))

    bar_of = np.full(len(rows), -1)
    names, shown, runs = list[str](), list[Value | None](), dict[int, tuple[int, int]]()
    for bin_id in range(feature.size):
        members, start = np.flatnonzero(categories.homes == bin_id), len(names)
        alone, others = members[is_large[members]], members[~is_large[members]]
        if len(others) == 1:
            alone, others = members, others[:0]
        for place in alone[fine_rates[alone].argsort(kind="stable")].tolist():
            bar_of[place] = len(names)
            names.append(name_of(categories.values[place]))
            shown.append(categories.values[place])
        if len(others):
            bar_of[others] = len(names)
            names.append(f"{len(others):,} {'others' if len(alone) else 'categories'}")
            shown.append(None)
        runs[bin_id] = start, len(names)

    tally = categories.tally.take(bar_of >= 0).pooled(bar_of[bar_of >= 0], len(names))
    rates = _bin_rates(current, display)
    axis = _rate_axis(tally, [rates, np.array(list(saved_rates.values()))], display)
    chart = _bars_and_axis(tally, names, current, axis, display)
    saved_spans = []
    for place, value in enumerate(shown):
        if value is not None:
            chart["bars"][place]["item"] = spell(value)
        if value is not None and saved is not current:
            was_in = saved.feature.rule.final_id(saved_homes.get(value, UNSEEN))
            saved_spans.append(_span(was_in, place, place + 1, saved_rates[was_in], axis, display))
    return {
        **chart,
        "marks": [{"at": place + 0.5, "text": name} for place, name in enumerate(names)],
        "spans": [
            _span(bin_id, *run, rates[bin_id], axis, display) for bin_id, run in runs.items()
        ],
        "savedSpans": saved_spans,
    }


def _bars_and_axis(
    tally: Tally, names: Sequence[str], current: Version, axis: Axis, display: Display
) -> Json:
    whole = current.tally.runs(np.array([0]))
    rows, weights = tally.rows.sum(axis=0), tally.weights.sum(axis=0)
    fine_rates = raw_rates(tally, display.of_class)
    bars = [
        {
            "height": round(float(weights[place] / (weights.max() or 1)), 4),
            "rate": _height(fine_rates[place], axis, display),
            "thin": bool(rows[place] < _THIN_ROWS),
            "text": f"{name}: {display.summary(int(rows[place]), fine_rates[place])}",
        }
        for place, name in enumerate(names)
    ]
    rates, total = _bin_rates(current, display), current.statistics.weighted_rows
    reserved = [
        {
            "id": item.id,
            "name": item.label,
            "share": cell("share", counted.weighted_rows / total),
            "height": _height(rate, axis, display),
            "text": display.rate(rate),
        }
        for item, counted, rate in zip(
            current.feature.bins, current.statistics.bins, rates, strict=True
        )
        if item.id < 0 and counted.rows
    ]
    ticks = axis.marks(percent=display.target.kind != "continuous")
    return {
        "bars": bars,
        "reserved": reserved,
        "ticks": [{"height": height, "text": text} for height, text in ticks],
        "rateName": display.rate_name,
        "overall": _height(raw_rates(whole, display.of_class)[0], axis, display),
    }


def _bin_rates(version: Version, display: Display) -> Array:
    """Each bin's rate as the spec will hold it, which may be shrunk. An empty one gets NaN."""
    raw = raw_rates(version.tally, display.of_class)
    if version.shrunk is None:
        return raw
    return np.where(np.isnan(raw), np.nan, np.array([b.rate for b in version.statistics.bins]))


def _span(bin_id: int, start: float, end: float, rate: float, axis: Axis, display: Display) -> Json:
    text = display.rate(rate)
    return {
        "id": bin_id,
        "from": start,
        "to": end,
        "height": _height(rate, axis, display),
        "text": text,
    }


def _marks(values: Sequence[Value], places: Sequence[float]) -> list[Json]:
    pairs = zip(places, values, strict=True)
    return [{"at": place, "text": cut_text(value)} for place, value in pairs]
