"""Binning tables and mappings, as plain records that every view shares."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from operator import itemgetter
from typing import Any

from bin2sql.reports.formatting import heading
from bin2sql.reports.table_model import TEXT_ROOM, Record, Table, table_of
from bin2sql.spec.feature import Combination, Feature
from bin2sql.spec.labels import side_label
from bin2sql.spec.records import Statistics
from bin2sql.spec.rules import MISSING, UNSEEN, Grid
from bin2sql.spec.values import Value, spell

# What strength is measured by, for each kind of target.
MEASURES = {"binary": "iv", "multiclass": "auc", "continuous": "r2"}


def binning_table(feature: Feature) -> list[Record]:
    """Return a record for each bin, with its statistics unless they are stale."""
    records: dict[int, Record] = {b.id: {"id": b.id, "label": b.label} for b in feature.bins}
    if values := feature.written_values:
        for bin_id, record in records.items():
            record["value"] = values.get(bin_id)
    if (statistics := feature.counted) is not None:
        weight = statistics.weighted_rows
        for item in statistics.bins:
            record = records[item.id]
            record |= {"rows": item.rows, "share": item.weighted_rows / weight if weight else 0.0}
            for key, value in vars(item).items():
                if key == "classes" and value is not None:
                    names = (f"class {spell(label)}" for label in statistics.target.classes)
                    record |= zip(names, value, strict=True)
                elif value is not None:
                    record[key] = value
    if feature.listed or feature.merge:
        listed = members(feature)
        ranges = _rate_ranges(feature)
        for bin_id, record in records.items():
            if ranges:
                record["min_rate"], record["max_rate"] = ranges.get(bin_id, (None, None))
            if feature.merge:
                record["merged"] = [key for key, to in feature.merge.items() if to == bin_id]
            if feature.listed:
                record["values"] = listed.get(bin_id, [])
    return list(records.values())


def observed_table(feature: Feature) -> list[Record]:
    """Return a record for each bin, in which `rate` is what the counted rows showed.

    So an empty bin has no rate, and where the spec's rate is shrunk, that is `shrunk_rate`.
    """
    records = binning_table(feature)
    observed = _observed_rates(feature, records)
    labels, values = feature.written_labels, feature.written_values
    table = []
    for record in records:
        shown = {"id": record["id"], "label": record["label"], "merged": record.get("merged")}
        for key, value in record.items():
            if key != "rate":
                shown[key] = value
            elif observed is None:
                shown["rate"] = value if record["rows"] else None
            else:
                shown["rate"] = observed.get(record["id"])
                shown["shrunk_rate"] = value if record["rows"] else None
        if labels.get(record["id"], "") is None:
            shown["label"] += " as NULL"
        if values.get(record["id"], "") is None:
            shown["value"] = "NULL"
        table.append(shown)
    return table


def _observed_rates(feature: Feature, records: list[Record]) -> dict[int, float] | None:
    """Return each bin's raw rate where it is known, or None if no rate is shrunk."""
    if "shrunk_events" in records[0]:
        return {r["id"]: r["events"] / r.get("weight", r["rows"]) for r in records if r["rows"]}
    if feature.counted is None or feature.counted.target.kind != "continuous":
        return None
    # A spec holds no raw mean for a bin, but it does for each category, unless that is seldom seen.
    bin_of = {spell(value): bin_id for value, bin_id in feature.listed.items()}
    totals: dict[int, tuple[int, float, float]] = {}
    for name, rows, amount, *any_weight in feature.counted.categories:
        if name in bin_of:
            weight = any_weight[0] if any_weight else rows
            bin_rows, bin_amount, bin_weight = totals.get(bin_of[name], (0, 0.0, 0.0))
            totals[bin_of[name]] = bin_rows + rows, bin_amount + amount, bin_weight + weight
    means, is_shrunk = {}, False
    for record in filter(itemgetter("rows"), records):
        rows, amount, size = totals.get(record["id"], (0, 0.0, 0.0))
        if not rows:  # missing and unseen values are never shrunk
            means[record["id"]] = record["rate"]
        elif rows == record["rows"]:
            means[record["id"]] = amount / size
            if not math.isclose(amount / size, record["rate"], rel_tol=1e-9, abs_tol=1e-12):
                is_shrunk = True
    return means if is_shrunk else None


def with_totals(feature: Feature, records: Sequence[Record]) -> list[Record]:
    """Add a record of totals to those of the bins, and drop a cross's bins that have no rows."""
    if feature.counted is None:
        return list(records)
    added = ("rows", "share", "weight", "events", "shrunk_events", "iv")
    keys = [key for key in records[0] if key in added or key.startswith("class ")]
    totals: Record = {"label": "total", **{key: sum(r[key] for r in records) for key in keys}}
    if "rate" in records[0]:
        totals["rate"] = overall_rate(records)
    return [*(record for record in records if not is_vacant(feature, record)), totals]


def bins_table(feature: Feature, room: int = TEXT_ROOM, records: Sequence[Record] = ()) -> Table:
    """Format a feature's binning table, or these `records` of its bins, with a row of totals."""
    records = with_totals(feature, records or binning_table(feature))
    return table_of(records, "bins", means=has_means(feature), room=room)


def has_means(feature: Feature) -> bool:
    """Whether a feature's rates are the means of a continuous target."""
    return feature.statistics is not None and feature.statistics.target.kind == "continuous"


def overall_rate(records: Sequence[Record]) -> float | None:
    """Return the event rate or mean over all the bins, or None if one of them lacks a rate."""
    used = [record for record in records if record["rows"]]
    if not used or any(record.get("rate") is None for record in used):
        return None
    weights: list[float] = [record.get("weight") or record["rows"] for record in used]
    amounts = (r.get("events", r["rate"] * w) for r, w in zip(used, weights, strict=True))
    return float(sum(amounts) / sum(weights))


def mean_and_spread(statistics: Statistics) -> tuple[float, float]:
    """Return the mean and the standard deviation, over the rows, of their bin's rate."""
    pairs = [(item.weighted_rows, item.rate or 0) for item in statistics.bins]
    total = sum(weight for weight, _ in pairs)
    mean = sum(weight * rate for weight, rate in pairs) / total
    return mean, math.sqrt(sum(weight * (rate - mean) ** 2 for weight, rate in pairs) / total)


def category_table(feature: Feature) -> list[Record]:
    """Return a record for each listed value, with its rows and rate if they were counted."""
    counted = _category_counts(feature)
    return [
        {"category": value, "id": bin_id, **counted.get(spell(value), {})}
        for value, bin_id in feature.listed.items()
    ]


def rare_categories(feature: Feature) -> list[Record]:
    """Return the records of the rare categories, commonest first."""
    rare = set(feature.rare)
    records = [record for record in category_table(feature) if record["category"] in rare]
    return sorted(records, key=lambda record: -record.get("rows", 0))


def mapping_table(feature: Feature) -> list[Record]:
    """Return a record for each interval, listed value or combination, with the bin it goes to."""
    bins = {record["id"]: record for record in binning_table(feature)}
    label = feature.outputs("label")[0].by_id

    def record(what: str, bin_id: int, **rule: Any) -> Record:
        shared = {key: bins[bin_id][key] for key in ("value", "woe", "rate") if key in bins[bin_id]}
        return {"kind": what, **blank, **rule, "group_id": bin_id, "label": label[bin_id], **shared}

    if isinstance(feature.rule, Grid):
        labels = [axis_labels(axis, feature) for axis in feature.cross]
        blank: Record = {}
        return [
            record("combination", bin_id)
            | {
                f"{axis.name} bin": by_id[axis_id]
                for axis, by_id, axis_id in zip(feature.cross, labels, ids, strict=True)
            }
            for ids, bin_id in feature.rule.by_combination.items()
        ]
    blank = {"category": None} if feature.listed or feature.cuts is None else {}
    records = []
    if feature.cuts is not None:
        blank = {"low": None, "high": None, **blank}
        edges = [None, *feature.cuts, None]
        records = [
            record("interval", i, low=edges[i], high=edges[i + 1]) for i in range(feature.size)
        ]
        if not isinstance(feature.closed, str):
            blank |= {"holds_low": None, "holds_high": None}
            for line, (low, high) in zip(
                records, pairwise([None, *feature.closed, None]), strict=True
            ):
                line |= {"holds_low": low == "left", "holds_high": high == "right"}
    kinds: dict[Value, str] = dict.fromkeys(feature.rare, "rare")
    kinds |= {code: "special" for codes in feature.special for code in codes}
    records += [record(kinds.get(v, "category"), i, category=v) for v, i in feature.listed.items()]
    if feature.cuts is None:
        records.append(record("unseen", feature.rule.final_id(UNSEEN)))
    return [*records, record("missing", feature.rule.final_id(MISSING))]


def axis_labels(axis: Feature, cross: Feature) -> dict[int, str]:
    """Describe what each bin of a cross's axis holds, by the bin's id."""
    return {bin_id: side_label(axis, [bin_id], cross.label_style) for bin_id in axis.rule.keys}


def combination_labels(cross: Feature) -> dict[tuple[int, ...], str]:
    """Describe what each combination of a cross's axes holds, by the axes' ids."""
    sides = [
        {bin_id: f"{axis.name} {label}" for bin_id, label in axis_labels(axis, cross).items()}
        for axis in cross.cross
    ]
    return {
        ids: " & ".join(side[bin_id] for side, bin_id in zip(sides, ids, strict=True))
        for ids in product(*sides)
    }


def axis_categories(cross: Feature) -> list[tuple[str, str, list[Value]]]:
    """Return the axis, the label and the values of each bin of a cross's axes that lists any.

    A label names only the first few, so this is where a reviewer finds the rest.
    """
    listed = []
    for axis in cross.cross:
        by_id = members(axis)
        for bin_id, label in axis_labels(axis, cross).items():
            if bin_id in by_id:
                listed.append((axis.name, label, by_id[bin_id]))
    return listed


def is_vacant(feature: Feature, record: Record) -> bool:
    """Whether this is a cross's bin with no rows. A grid has many, which would bury the rest."""
    return bool(feature.cross) and record.get("rows") == 0


def input_text(feature: Feature) -> str:
    """Name the column, the expression or the axes that a feature bins."""
    if isinstance(feature.input, Combination):
        return " by ".join(input_text(axis).removeprefix("column ") for axis in feature.cross)
    if isinstance(feature.input, str):
        return f"column {feature.input}"
    return " ".join(feature.input.text.split())


def score_table(feature: Feature) -> list[Record]:
    """Return a record for each count of bins that the fit tried, with the chosen one marked."""
    if (fit := feature.fit) is None:
        return []
    mark = f"chosen by {fit.parameters['strategy']}" if "strategy" in fit.parameters else "chosen"
    return [
        {**vars(score), "": mark if score.bins == feature.size else None} for score in fit.scores
    ]


def summary(feature: Feature) -> Record:
    """Sum a feature up in one record: its type, method, size and strength."""
    statistics = feature.counted
    method = "by hand" if feature.fit is None else feature.fit.method
    return {
        "feature": feature.name,
        "type": feature.type,
        "method": method + (", edited" if feature.fit and feature.by_hand else ""),
        "bins": feature.size,
        "rows": statistics.rows if statistics else None,
        "iv": statistics.iv if statistics else None,
        **strength_record(feature),
    }


def strength_record(feature: Feature) -> Record:
    """Return the in-sample and cross-validated strength, keyed by the target's measure."""
    if feature.statistics is None or feature.statistics.target.kind not in MEASURES:
        return {}
    measure, statistics = MEASURES[feature.statistics.target.kind], feature.counted
    strength = statistics.strength if statistics else None
    in_sample = strength.in_sample if strength else None
    if statistics and measure == "iv":
        in_sample = statistics.iv
    return {
        measure: in_sample,
        f"held_out_{measure}": strength.held_out if strength else None,
        "z": strength.z if strength else None,
    }


def strength_text(feature: Feature) -> str | None:
    """Say the in-sample and the cross-validated strength in a sentence, if they were measured."""
    if feature.counted is None or (strength := feature.counted.strength) is None:
        return None
    (measure, in_sample), *_ = strength_record(feature).items()
    return (
        f"{heading(measure)} is {in_sample:z.4f} in sample and {strength.held_out:z.4f} "
        f"cross-validated ({strength.folds} folds, z = {strength.z:z.1f})."
    )


def ranked(features: Iterable[Feature]) -> list[Feature]:
    """Sort features by falling cross-validated strength, with those that lack it last."""

    def strength(feature: Feature) -> tuple[bool, float]:
        if (statistics := feature.counted) is None:
            return False, -1.0
        if statistics.held_out is not None:
            return True, statistics.held_out
        if statistics.target.kind == "continuous":
            return False, mean_and_spread(statistics)[1]
        if statistics.target.kind == "multiclass":
            from bin2sql.reports.performance import counted_ranking

            return False, counted_ranking(statistics)["auc"]
        return False, statistics.iv or 0.0

    return sorted(features, key=strength, reverse=True)


def aligned(records: list[Record]) -> list[Record]:
    """Give each record every key that any of them has, with None for a missing value."""
    blank = dict.fromkeys(key for record in records for key in record)
    return [blank | record for record in records]


def members(feature: Feature) -> dict[int, list[Value]]:
    """Return the values that each bin lists, by its id."""
    by_id: dict[int, list[Value]] = {}
    for value, bin_id in feature.listed.items():
        by_id.setdefault(bin_id, []).append(value)
    return by_id


def _category_counts(feature: Feature) -> dict[str, Record]:
    """Return the rows, and any rate, that the statistics have for each category by its name."""
    records: dict[str, Record] = {}
    for name, rows, *totals in feature.counted.categories if feature.counted else ():
        records[name] = {"rows": rows}
        if totals:
            amount, *any_weight = totals
            records[name]["rate"] = amount / (any_weight[0] if any_weight else rows)
    return records


def _rate_ranges(feature: Feature) -> dict[int, tuple[float, float]]:
    rates: dict[int, list[float]] = {}
    for record in category_table(feature):
        if "rate" in record:
            rates.setdefault(record["id"], []).append(record["rate"])
    return {bin_id: (min(bin_rates), max(bin_rates)) for bin_id, bin_rates in rates.items()}
