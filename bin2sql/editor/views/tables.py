"""The tables of a feature's page: its bins, its categories and a cross's combinations."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from bin2sql.counts.statistics import tally_bins
from bin2sql.editor.categories import Categories, homes_in
from bin2sql.editor.versions import Version, raw_rates
from bin2sql.editor.views.display import PAGE_OF_CATEGORIES, Display, Json, cut_text, name_of
from bin2sql.errors import several
from bin2sql.masking import printable
from bin2sql.reports.formatting import cell, sample
from bin2sql.reports.table_model import Marked, Record, table_of
from bin2sql.reports.tables import axis_labels
from bin2sql.spec.edits import own_labels
from bin2sql.spec.rules import RARE, UNSEEN, special_id
from bin2sql.spec.transform import Array
from bin2sql.spec.values import Value, spell

_ROOM = 30  # characters for a group's categories
_BLANK = ""  # an empty cell, which keeps its column in the table as None would not


def bins_table(version: Version, display: Display) -> Json:
    """A line for each bin. A reserved one keeps its line when it is merged into another."""
    feature, bins = version.feature, version.statistics.bins
    figures = _figures(_bin_records(version, display), display)
    contents, labels = (
        _contents(version),
        feature.written_labels | dict(enumerate(own_labels(feature))),
    )
    values = {i: "null" if n is None else spell(n) for i, n in feature.written_values.items()}
    widest = max((abs(item.woe or 0) for item in bins if item.rows), default=0) or 1
    lines: list[Json] = [
        {
            "id": item.id,
            "key": feature.rule.keys[item.id],
            "holds": contents[item.id],
            "guests": [key for key, home in feature.merge.items() if home == item.id],
            "label": labels.get(item.id, ""),  # None is NULL
            "value": values.get(item.id, ""),
            "empty": not item.rows,
            "figures": figures[place],
            "woe": round((item.woe or 0) / widest, 4),
        }
        for place, item in enumerate(bins)
    ]
    reserved = [*lines[feature.size :], *_merged_lines(version, contents, display)]
    reserved.sort(key=lambda line: -line["id"])
    lines = [*lines[: feature.size], *reserved]
    return {"columns": list(figures[0]), "lines": lines, "hasValues": bool(values)}


def _figures(records: Sequence[Record], display: Display) -> list[dict[str, str]]:
    """Return each record's texts by their headings, which is how the page looks them up."""
    table = table_of(records, means=display.target.kind == "continuous")
    return [dict(zip(table.headings, texts, strict=True)) for texts in table.texts]


def _bin_records(version: Version, display: Display) -> list[Record]:
    target, statistics = display.target, version.statistics
    rates: dict[str, Array] = {}
    if target.kind == "multiclass":
        for place, label in enumerate(target.classes):
            rates[f"class {name_of(label)}"] = raw_rates(version.tally, place)
    elif target.kind != "none":
        rates["rate"] = raw_rates(version.tally)
    records = []
    for place, item in enumerate(statistics.bins):
        record: Record = {"rows": item.rows, "share": item.weighted_rows / statistics.weighted_rows}
        record |= {"weight": item.weight, "events": item.events}
        record |= {key: _rate(by_bin[place]) for key, by_bin in rates.items()}
        if "rate" in rates and version.shrunk:
            record["shrunk"] = _rate(item.rate if item.rows else None)
        if target.kind == "binary":
            record["woe"] = item.woe if item.rows else _BLANK
            record["iv"] = item.iv if item.rows else _BLANK
        records.append(record)
    return records


def _rate(rate: float | None) -> Marked:
    """Mark a value to be formatted as a rate, whatever its column is called."""
    return Marked(_BLANK if rate is None or np.isnan(rate) else float(rate), like="rate")


def _rate_key(display: Display) -> str:
    if display.target.kind == "multiclass":
        return f"class {name_of(display.target.classes[display.of_class])}"
    return "rate"


def _merged_lines(version: Version, contents: dict[int, str], display: Display) -> list[Json]:
    """Return a line for each reserved bin that is merged, with the rows that it has by itself."""
    feature = version.feature
    if not feature.merge:
        return []
    apart = replace(feature.rule, merge={})
    tally = tally_bins(apart, version.counts)
    rows, rates = tally.rows.sum(axis=0), raw_rates(tally, display.of_class)
    lines = []
    for place, (bin_id, key) in enumerate(apart.keys.items()):
        if key not in feature.merge:
            continue
        record = {
            "rows": int(rows[place]),
            "share": float(tally.weights[:, place].sum() / tally.weights.sum()),
            _rate_key(display): _rate(rates[place] if display.rate_name else None),
        }
        [figures] = _figures([record], display)
        line = {"id": bin_id, "key": key, "holds": contents[bin_id], "sentTo": feature.merge[key]}
        lines.append({**line, "figures": figures})
    return lines


def _contents(version: Version) -> dict[int, str]:
    """Describe what each bin holds, whatever its label. A group names its commonest categories."""
    feature = version.feature
    rows = {name: count for name, count, *_ in version.statistics.categories}

    def commonest(values: Sequence[Value]) -> str:
        return sample(sorted(values, key=lambda value: -rows.get(spell(value), 0)), _ROOM)

    contents = {bin_id: key for key, bin_id in feature.rule.reserved.items()}
    if feature.groups is None:
        contents |= {i: text for i, text in feature.default_labels.items() if i >= 0}
    for bin_id, group in enumerate(feature.groups or ()):
        contents[bin_id] = commonest(group)
    if feature.rare:
        contents[RARE] = f"rare: {commonest(feature.rare)}"
    for position, codes in enumerate(feature.special):
        contents[special_id(position)] = f"special: {sample(codes, _ROOM)}"
    return {bin_id: printable(text) for bin_id, text in contents.items()}


def categories_table(
    current: Version, saved: Version, categories: Categories, display: Display
) -> Json:
    """One page of the categories that the display's search finds."""
    matches = categories.matching(display.search, display.within)
    matches = categories.in_order(matches, display.order, display.descending, display.of_class)
    page = min(display.page, max(len(matches) - 1, 0) // PAGE_OF_CATEGORIES)
    first = page * PAGE_OF_CATEGORIES
    places = matches[first : first + PAGE_OF_CATEGORIES].tolist()
    last = first + len(places)
    rows, rates = categories.rows, raw_rates(categories.tally, display.of_class)
    saved_homes = homes_in(saved.feature)
    keys = {bin_id: key for key, bin_id in current.feature.rule.reserved.items()}

    def line(place: int) -> Json:
        value, home = categories.values[place], int(categories.homes[place])
        was_in = saved_homes.get(value, UNSEEN)
        return {
            "item": spell(value),
            "name": name_of(value),
            "id": home,
            "bin": keys.get(home, str(home)),
            "savedBin": "" if was_in == home else keys.get(was_in, str(was_in)),
            "rows": cell("rows", int(rows[place])),
            "rate": display.rate(rates[place]),
        }

    withheld = (
        f"Not listed: {several(categories.withheld, 'category', 'categories')} of under "
        f"{current.feature.min_listed} rows, or with personal details. Those count as unseen, so "
        "that their names stay out of the file. To list them, run a method with a min_listed of 1."
    )
    return {
        "lines": list(map(line, places)),
        "found": len(matches),
        "page": page,
        "isLast": last >= len(matches),
        "range": f"{first + 1:,} to {last:,} of {len(matches):,}" if places else "",
        "withheld": withheld if categories.withheld else None,
    }


def combinations_table(current: Version, saved: Version, display: Display) -> Json:
    """The last two axes against each other, once for each bin of the first if there are three."""
    feature, counts = current.feature, current.counts
    ids = feature.combinations
    tally = counts.tally.pooled(counts.values, len(ids))
    rows, rates = tally.rows.sum(axis=0), raw_rates(tally, display.of_class)
    bins, same_axes = current.tally, saved.counts is counts
    shades = raw_rates(bins, display.of_class) if display.rate_name else bins.rows.sum(axis=0)
    low, high = np.nanmin(shades), np.nanmax(shades)
    shades = np.nan_to_num((shades - low) / (high - low or 1))

    def combination(number: int) -> Json:
        return {
            "item": number,
            "id": ids[number],
            "moved": same_axes and ids[number] != saved.feature.combinations[number],
            "shade": round(float(shades[ids[number]]), 3),
            "rows": cell("rows", int(rows[number])) if rows[number] else "",
            "rate": display.rate(rates[number]),
        }

    *outer, down, across = (list(axis_labels(axis, feature).values()) for axis in feature.cross)
    names = [axis.name for axis in feature.cross]
    numbers = np.arange(len(ids)).reshape(-1, len(down), len(across)).tolist()
    return {
        "cuts": [
            {"axis": number, "name": axis.name, "texts": list(map(cut_text, axis.cuts))}
            for number, axis in enumerate(feature.cross)
            if axis.cuts is not None
        ],
        "down": {"name": names[-2], "labels": down},
        "across": {"name": names[-1], "labels": across},
        "layers": [
            {
                "title": f"{names[0]} {labels[0]}" if labels else "",
                "lines": [list(map(combination, line)) for line in layer],
            }
            for labels, layer in zip(product(*outer), numbers, strict=True)
        ],
    }
