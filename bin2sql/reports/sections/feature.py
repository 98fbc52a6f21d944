"""The report's section on one feature."""

from collections.abc import Sequence

from bin2sql.errors import several
from bin2sql.reports import tables
from bin2sql.reports.cautions import cautions
from bin2sql.reports.charts import Plot, Series
from bin2sql.reports.cross_tables import heat_maps
from bin2sql.reports.evidence import Dataset, Evidence
from bin2sql.reports.formatting import shown
from bin2sql.reports.model import Categories, Drawing, Finding, Section, Text, anchor_of
from bin2sql.reports.performance import sample_bins
from bin2sql.reports.sections.controls import limits_table
from bin2sql.reports.sections.drift import add_periods, psi_by_bin, stability_table
from bin2sql.reports.table_model import Mark, Marked, Record, Table, table_of
from bin2sql.reports.tables import has_means
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.yaml_writing import inline
from bin2sql.spec.records import FEW_CATEGORIES
from bin2sql.spec.rules import RARE, UNSEEN
from bin2sql.spec.values import spell

_RARE_SHOWN = 15
_MERGED_SHADE = "#ebe4f7"


def feature_findings(spec: Binning, feature: Feature) -> list[Finding]:
    remarks: list[tuple[Mark, str]] = [
        ("watch", f"{clause[0].upper()}{clause[1:]}.") for clause in cautions(feature)
    ]
    if other_rows := spec.other_rows.get(feature.name):
        remarks.append(("watch", f"Counted on other rows than the rest: {other_rows}."))
    if feature.counted is None:
        remarks.append(
            ("alert", "Its bins have no current statistics. Run `bin2sql recount DATA`.")
        )
    return [Finding(mark, feature.name, text, anchor_of(feature.name)) for mark, text in remarks]


def feature_section(feature: Feature, evidence: Evidence, findings: Sequence[Finding]) -> Section:
    """Build a feature's section, which repeats the report's `findings` on that feature."""
    section = Section(anchor_of(feature.name), feature.name, feature=feature)
    section.add(*_description(feature), *(Text(finding.text, finding.mark) for finding in findings))
    if feature.cross:
        section.add(*heat_maps(feature))
    section.add(_drawing(feature, evidence), _binning_table(feature))
    for dataset in evidence.compared:
        section.add(_against(feature, dataset), stability_table(feature, dataset))
    section.add(_rare_table(feature), limits_table(feature, evidence), _choice(feature))
    for dataset in evidence.compared:
        add_periods(section, dataset, feature.name)
    section.add(_categories(feature))
    return section


def _description(feature: Feature) -> list[Text]:
    source = [] if feature.input == feature.name else [tables.input_text(feature)]
    parameters = inline(feature.fit.parameters)[1:-1] if feature.fit else ""
    method = tables.summary(feature)["method"] + (f" ({parameters})" if parameters else "")
    about = Text(" · ".join([*source, feature.type, method, *feature.fit_notes]), "quiet")
    return [about, Text(f"Note: {feature.note}")] if feature.note else [about]


def _drawing(feature: Feature, evidence: Evidence) -> Drawing | Text | None:
    if feature.counted is None:
        return None
    if sum(item.rows > 0 for item in feature.counted.bins) < 2:
        return Text("All the rows are in one bin, so there is nothing to chart.", "quiet")
    others = {
        dataset.name: {item.id: item.rate for item in sample_bins(feature, dataset)}
        for dataset in evidence.compared
    }
    return Drawing(feature, others)


def _binning_table(feature: Feature) -> Table:
    records, remarks = tables.observed_table(feature), []
    points = feature.points.by_id if feature.points and feature.points.fits(feature) else {}
    for record in records:
        values = record.pop("values", None)
        if record["merged"]:
            record["merged"] = Marked(record["merged"], shade=_MERGED_SHADE)
        record |= {"points": points.get(record["id"]), "values": values}
    word = "mean" if has_means(feature) else "rate"
    if any(record.get("shrunk_rate") is not None for record in records):
        remarks.append(
            f"The {word} is what the rows showed. The shrunk {word} draws small categories toward "
            "the whole, and the outputs follow it"
            + ("." if has_means(feature) else ", as does IV.")
        )
    if "rate" in records[0] and any(not record["rows"] for record in records):
        remarks.append(f"An empty bin has no {word}, so outputs give it the overall one.")
    return table_of(
        tables.with_totals(feature, records),
        "bins",
        caption=" ".join(remarks),
        means=has_means(feature),
        totals=feature.counted is not None,
    )


def _against(feature: Feature, dataset: Dataset) -> Table:
    """Each bin in the development rows and in another sample.

    Rows and shares are of all the rows, and rates are of those that have a target.
    """
    name, psi = dataset.name, psi_by_bin(feature, dataset)
    classes = [f"{name} class {spell(label)}" for label in dataset.target.classes]
    observed, records, sizes = tables.observed_table(feature), [], _sizes(feature, dataset)
    for fitted, item in zip(observed, sample_bins(feature, dataset), strict=True):
        rows, share, fitted_share = sizes[item.id]
        if fitted.get("rows") == 0 and not (rows or fitted_share):
            continue
        record = {"id": item.id, "label": fitted["label"], f"{name}_rows": rows}
        record["with_target"] = item.rows if dataset.without_target else None
        record |= {f"{name}_events": item.events, "share": fitted_share}
        record |= {f"{name}_share": share, "psi": psi.get(item.id)}
        record |= zip(classes, item.classes or (), strict=False)
        if dataset.target.name:
            record |= {"rate": fitted.get("rate"), f"{name}_rate": item.rate}
            record |= {"woe": fitted.get("woe"), f"{name}_woe": item.woe}
        records.append(record)
    added = [f"{name}_rows", "with_target", f"{name}_events", "share", f"{name}_share", "psi"]
    totals: Record = {"label": "total"}
    for key in (*added, *classes):
        known = [record[key] for record in records if record[key] is not None]
        totals[key] = sum(known) if known else None
    if dataset.rate is not None:
        totals["rate"] = tables.overall_rate(observed) if feature.counted else None
        totals[f"{name}_rate"] = dataset.rate
    title = f"Development against {name} data" if dataset.origin else f"Development against {name}"
    caption = ""
    if dataset.without_target:
        caption = "Shares are of all the rows, and rates are of those that have a target."
    return table_of([*records, totals], name, title, caption, means=has_means(feature), totals=True)


def _sizes(feature: Feature, dataset: Dataset) -> dict[int, tuple[int, float, float | None]]:
    """For each bin, its rows and share in a sample, and its share of the development rows."""
    if (drift := dataset.drift_of(feature.name)) is None:  # the feature has no statistics
        tally = dataset.tallies[feature.name]
        rows, shares = tally.rows.sum(axis=0), tally.weights.sum(axis=0) / tally.weights.sum()
        lines = zip(feature.rule.keys, rows.tolist(), shares.tolist(), strict=True)
        return {bin_id: (count, share, None) for bin_id, count, share in lines}
    totals = dict.fromkeys(feature.rule.keys, (0, 0.0, 0.0))
    for item in drift.bins:
        count, share, fitted_share = totals[item.bin_id]
        totals[item.bin_id] = count + item.rows, share + item.actual, fitted_share + item.expected
    return dict(totals)


def _rare_table(feature: Feature) -> Table | None:
    if not (records := tables.rare_categories(feature)):
        return None
    home = feature.rule.final_id(RARE)
    label = next(item.label for item in feature.bins if item.id == home)
    title = "Rare categories" + ("" if home == RARE else f", merged into bin {home}: {label}")
    caption = several(len(records), "category", "categories")
    if feature.counted and feature.counted.categories:
        rows = sum(record.get("rows", 0) for record in records)
        caption += f", with {several(rows, 'row')} in all"
    caption += f". These are the commonest {_RARE_SHOWN}." if len(records) > _RARE_SHOWN else "."
    listed = [{**record, "id": None} for record in records[:_RARE_SHOWN]]
    return table_of(listed, "rare", title, caption, means=has_means(feature))


def _choice(feature: Feature) -> Plot | None:
    """The scores behind the count of bins, if more than one count was tried."""
    fit = feature.fit
    if fit is None or len(fit.scores) < 2:
        return None
    places = range(len(fit.scores))
    chosen = [i for i in places if fit.scores[i].bins == feature.size and not feature.by_hand]
    train = [score.train for score in fit.scores]
    series, caption = [Series("training", places, train, marked=chosen)], ""
    if all(score.validation is not None for score in fit.scores):
        means, spread = zip(*((s.validation, s.std or 0.0) for s in fit.scores), strict=True)
        series = [Series("validation", places, means, spread, chosen)]
        series.append(Series("training", places, train))
        caption = "The band is one standard deviation over the folds. "
    caption += "The large dot is the count chosen." if chosen else "The bins have since changed."
    steps = [str(score.bins) for score in fit.scores]
    title = f"{fit.metric} by bin count"
    return Plot("bin_count", title, "bins", str(fit.metric), series, caption, steps)


def _categories(feature: Feature) -> Categories | None:
    """Every category that the feature or its axes list, by its bin, and the bin of any other."""
    grouped = [part for part in feature.parts if part.groups is not None]
    if not grouped:
        return None
    bins, others = [], []
    for part in grouped:
        labels = {item.id: item.label for item in part.bins}
        if feature.cross:
            labels = {i: f"{part.name} {x}" for i, x in tables.axis_labels(part, feature).items()}
        members = tables.members(part)
        bins += [
            (label, len(members[bin_id]), ", ".join(map(shown, members[bin_id])))
            for bin_id, label in labels.items()
            if bin_id in members
        ]
        unseen = labels[part.rule.final_id(UNSEEN)]
        others.append(f"Any other value of {part.name} is in the bin {unseen!r}.")
    if feature.fit and feature.min_listed > 1:
        others.append(
            "A value that looks personal is not listed, and nor is one with under "
            f"{feature.min_listed} rows in a column of over {FEW_CATEGORIES} categories."
        )
    return Categories(bins, others)
