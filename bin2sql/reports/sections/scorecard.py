"""The report's section on the scorecard: its performance, ROC, calibration, bands and points."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bin2sql.counts.tally import Tally
from bin2sql.errors import listing
from bin2sql.monitoring.calibration import Calibration
from bin2sql.monitoring.results import RateTest
from bin2sql.reports.charts import Plot, Series
from bin2sql.reports.coefficients import coefficient_table, method_sentences
from bin2sql.reports.doubts import card_doubts
from bin2sql.reports.drift_tables import grades_text
from bin2sql.reports.evidence import DEVELOPMENT, HOLDOUT, Dataset, Evidence
from bin2sql.reports.formatting import percentage
from bin2sql.reports.model import Finding, Section, Text, linked
from bin2sql.reports.performance import discrimination, loss_of_strength, rate_interval
from bin2sql.reports.scorecard_tables import (
    band_table,
    base_rate_text,
    card_heading,
    card_table,
    measured_sets,
    null_row_text,
    recount_text,
    recounted_ginis,
)
from bin2sql.reports.table_model import Mark, Marked, Record, Table, marked, table_of
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import MOST_LOSS, SCORE
from bin2sql.spec.fitted_outcomes import NO_OUTCOMES, score_outcomes
from bin2sql.spec.score_transform import probabilities
from bin2sql.spec.scorecard import Scorecard, score_bands
from bin2sql.spec.transform import Array
from bin2sql.wording import on_command_line

_RECORDED = {"fitted": DEVELOPMENT, "held out": HOLDOUT}  # a card's words for its samples
_RECORDED_TO = 1e-6
_CURVE_POINTS = 200
_LOSS = 0.1  # the part of its Gini that a card may lose without remark
_MARKS: dict[str, Mark] = {"watch": "watch", "miscalibrated": "alert"}  # by a test's state


def card_section(spec: Binning, evidence: Evidence) -> Section | None:
    if (card := spec.scorecard) is None:
        return None
    section = Section("scorecard", "Scorecard")
    fit_notes = card.fit.notes if card.fit else ()
    section.add(Text(card_heading(spec, card)), *(Text(note, "quiet") for note in fit_notes))
    with on_command_line():  # they are for the report's reader
        doubts = card_doubts(spec, card)
    for doubt in doubts:
        section.add(Text(doubt, "watch"))
        section.findings.append(Finding("watch", "Doubtful feature", doubt))
    if calibrated := base_rate_text(card):
        section.add(Text(calibrated))
    if by_hand := _hand_work(card):
        section.add(Text(by_hand, "watch"))
        section.findings.append(Finding("watch", "Scorecard", by_hand))
    if ginis := recounted_ginis(spec, card):
        fitted_gini, recounted_gini = ginis
        mark: Mark = "alert" if recounted_gini < (1 - MOST_LOSS) * fitted_gini else "watch"
        text = recount_text(fitted_gini, recounted_gini)
        section.add(Text(text, mark))
        section.findings.append(Finding(mark, "Scorecard", text))
    scored = [dataset for dataset in evidence.datasets.values() if dataset.scores]
    judged = [dataset for dataset in scored if _has_both_classes(dataset)]
    if null_row := null_row_text(spec, card):
        section.add(Text(null_row))
    if cause := spec.stale_cause:
        text = f"It is stale, as {cause}."
        section.add(Text(f"{text} No row was scored. Run `bin2sql scorecard`.", "alert"))
        section.findings.append(Finding("alert", "Scorecard", text))
    elif not judged:
        cause = "no rows with both outcomes were read"
        if not spec.target.name:
            cause = "the spec has no target. Run `bin2sql recount DATA`"
        section.add(Text(f"The ROC curve was not measured: {cause}.", "watch"))

    calibrations = {dataset.name: _calibration(spec, dataset) for dataset in scored}
    _add_performance(section, card, judged, calibrations)
    bands = {
        dataset.name: _bands(card, dataset, evidence.cuts, calibrations[dataset.name])
        for dataset in scored
    }
    if card.is_graded:
        for dataset in scored:
            section.findings += _grade_findings(dataset, bands[dataset.name][:-1])
    bands = _recorded_bands(card, set(bands)) | bands
    section.add(_roc(card, judged), _calibration_plot(bands))
    for name, records in bands.items():
        key = name.partition(",")[0]
        section.add(table_of(records, f"bands_{key}", f"Bands: {name}", totals=name == key))
    if scored and (judged or not card.bands):
        section.add(Text(_on_bands(card, scored[0]), "quiet"))
    section.add(_contributions(spec, card), *map(Text, method_sentences(card)))
    section.add(_points(spec, card))
    return section


def _hand_work(card: Scorecard) -> str | None:
    """A sentence on a card that was written by hand, or edited since its fit."""
    if card.fit is None:
        return "Its points were written by hand, and no fit stands behind them."
    if card.fit.fitted and not card.measured:
        return "Its points, base or scaling were edited by hand, so it is not the fitted card."
    return None


def _has_both_classes(dataset: Dataset) -> bool:
    return bool(dataset.scores and dataset.scores.tally.weights.sum(axis=1).all())


def _calibration(spec: Binning, dataset: Dataset) -> Calibration | None:
    """Return what a sample's outcomes are tested against, if it has any and the card predicts."""
    card, scores = spec.require_scorecard(), dataset.scores
    if not (scores and card.scaling and dataset.target.kind == "binary"):
        return None
    is_counted = all(feature.counted for feature in spec.features.values() if feature.points)
    fitted = (score_outcomes(spec) if is_counted else None) or NO_OUTCOMES
    if not dataset.target.weight:
        fitted = replace(fitted, row_variance=0.0)
    return Calibration.of(card, scores.values, scores.tally, fitted)


def _predictions(
    card: Scorecard, scores: Array, tally: Tally, test: RateTest, is_uncalibrated: bool
) -> Record:
    """Return some rows' predicted rates, with any mark on the one that was tested."""
    tested = Marked(test.predicted, _MARKS.get(test.state, ""))
    if not is_uncalibrated:
        return {"predicted_rate": tested}
    chances = probabilities(card.require_scaling(), scores)
    predicted = float(np.average(chances, weights=tally.weights.sum(axis=0)))
    return {"predicted_rate": predicted, "uncalibrated_rate": tested}


def _tested_rate(record: Record) -> Marked:
    """Return the predicted rate in a record that its observed one is compared with."""
    return marked(record.get("uncalibrated_rate") or record.get("predicted_rate"))


def _grade_findings(dataset: Dataset, grades: Sequence[Record]) -> list[Finding]:
    findings = []
    for mark, miss in (("alert", "is miscalibrated"), ("watch", "misses its predicted rate")):
        if off := [grade for grade in grades if _tested_rate(grade).mark == mark]:
            names = [
                f"{grade['band']!r} ({percentage(grade['rate'])} against "
                f"{percentage(_tested_rate(grade).value)})"
                for grade in off
            ]
            text = f"In the {dataset.name} rows it {miss} in grade {listing(names, 5)}."
            findings.append(Finding(_tested_rate(off[0]).mark, "Scorecard", text))
    by_period = [] if dataset.periods is None else dataset.periods.miscalibrated_grades
    if by_period and not any(finding.mark == "alert" for finding in findings):
        findings.append(Finding("alert", "Scorecard", grades_text(by_period)))
    return findings


def _add_performance(
    section: Section,
    card: Scorecard,
    judged: Sequence[Dataset],
    calibrations: Mapping[str, Calibration | None],
) -> None:
    measured = {
        dataset.name: _performance(card, dataset, calibrations[dataset.name]) for dataset in judged
    }
    records = [{"sample": name, **figures} for name, figures in measured.items()]
    for record, dataset in zip(records, judged, strict=True):
        name, figures = dataset.name, measured[dataset.name]
        drift = dataset.drift_of(SCORE)  # whose own section has a finding for each alarm
        if figures["gini"] + figures["gini_margin"] < 0:
            text = f"Its order is reversed in the {name} rows: the Gini is {figures['gini']:.3f}."
            section.findings.append(Finding("alert", "Scorecard", text))
            record["gini"] = Marked(record["gini"], "alert")
        elif drift and drift.weakened:
            record["gini"] = Marked(record["gini"], "alert")
        elif loss := loss_of_strength(measured.get(DEVELOPMENT, {}), figures, dataset, _LOSS):
            section.findings.append(Finding("watch", "Scorecard", loss))
            record["gini"] = Marked(record["gini"], "watch")
        if (tested := _tested_rate(figures)).mark and not (drift and drift.miscalibrated):
            predicted, rate = percentage(tested.value), percentage(figures["rate"])
            text = f"It predicts a rate of {predicted} for the {name} rows, which have {rate}."
            section.findings.append(Finding(tested.mark, "Scorecard", text))
    for sample, recorded in measured_sets(card).items():
        now = measured.get(_RECORDED.get(sample, ""))
        if not (
            now and now["rows"] == recorded.rows and abs(now["auc"] - recorded.auc) < _RECORDED_TO
        ):
            figures = {
                "rows": recorded.rows,
                "auc": recorded.auc,
                "gini": recorded.gini,
                "ks": recorded.ks,
            }
            records.append({"sample": _as_recorded(sample), **figures})
    caption = "Gini margin is half of its 95% interval."
    if card.scaling:
        caption += " Brier is the mean squared error of the probability."
    section.add(table_of(records, "performance", "Performance", caption if judged else ""))


def _as_recorded(sample: str) -> str:
    return (
        f"{_RECORDED[sample]}, as recorded" if sample in _RECORDED else "cross-validated estimate"
    )


def _performance(card: Scorecard, dataset: Dataset, calibration: Calibration | None) -> Record:
    assert dataset.scores
    scores, tally = dataset.scores.values, dataset.scores.tally
    (others, events), weight = tally.weights, tally.weights.sum()
    predictions, brier = {}, None
    if calibration:
        chance, test = calibration.chances, calibration.overall(tally)
        predictions = _predictions(card, scores, tally, test, calibration.is_uncalibrated)
        brier = float((others @ chance**2 + events @ (1 - chance) ** 2) / weight)
    return {
        "rows": round(tally.rows.sum()),
        "rate": float(events.sum() / weight),
        **predictions,
        **discrimination(tally, card.risks(scores)),
        "brier": brier,
    }


def _bands(
    card: Scorecard, dataset: Dataset, cuts: Sequence[int], calibration: Calibration | None
) -> list[Record]:
    """Return a record for each band, from the lowest scores up, and then one of the totals."""
    assert dataset.scores and dataset.all_scores
    scores, tally = dataset.scores.values, dataset.scores.tally
    labels = [item.label for item in (card.bands or score_bands(cuts, None)).bins if item.id >= 0]
    places = np.searchsorted(cuts, scores, "right")
    # Rows with no target are in a band's size, though not in its rates.
    everyone = dataset.all_scores.cells
    all_places = np.searchsorted(cuts, everyone.scores, "right")
    tests = [*calibration.by_band(tally, cuts), calibration.overall(tally)] if calibration else []

    def band_record(place: int, label: str, in_band: Array, all_in_band: Array) -> Record:
        rows_with_target = round(tally.rows[:, in_band].sum())
        record = {
            "band": label,
            "rows": round(everyone.rows[all_in_band].sum()),
            "share": everyone.share(all_in_band),
            "with_target": rows_with_target if dataset.without_target else None,
        }
        if not rows_with_target or dataset.target.kind != "binary":
            return record
        band = tally.take(in_band)
        record |= _outcomes(band, bool(dataset.target.weight))
        if calibration:
            record |= _predictions(
                card, scores[in_band], band, tests[place], calibration.is_uncalibrated
            )
        return record

    records = []
    for place, label in enumerate(labels):
        record = band_record(place, label, places == place, all_places == place)
        if _has_both_classes(dataset):
            events, as_risky = tally.weights[1], card.risks(places) >= card.risks(place)
            record["cumulative_event_share"] = float(events[as_risky].sum() / events.sum())
        records.append(record)
    return [*records, band_record(len(labels), "total", places >= 0, all_places >= 0)]


def _outcomes(tally: Tally, weighted: bool) -> Record:
    """Return a band's events and rates. Only rows with no weights give a rate an interval."""
    weight, events = float(tally.weights.sum()), float(tally.weights[1].sum())
    rate = events / weight
    if weighted:
        return {"weight": weight, "events": events, "rate": rate}
    low, high = rate_interval(events, weight)
    return {"events": round(events), "rate": rate, "low_rate": low, "high_rate": high}


def _recorded_bands(card: Scorecard, measured: set[str]) -> dict[str, list[Record]]:
    """The bands that the card's fit recorded, for the samples that were not measured again."""
    bands: dict[str, list[Record]] = {}
    for record in band_table(card):
        if _RECORDED[sample := record.pop("sample")] not in measured:
            bands.setdefault(_as_recorded(sample), []).append(record)
    return bands


def _on_bands(card: Scorecard, first: Dataset) -> str:
    sentences = []
    if not card.bands:
        sentences.append(f"The card has no bands, so these are tenths of the {first.name} rows.")
    if first.target.kind == "binary" and not first.target.weight:
        sentences.append("Low and high are the ends of the rate's 95% interval.")
    if first.target.kind == "binary" and card.scaling:
        sentences.append(
            "A predicted rate is marked if the band's odds miss it by over a tenth, and beyond "
            "chance."
        )
    return " ".join(sentences)


def _roc(card: Scorecard, judged: Sequence[Dataset]) -> Plot | None:
    series = []
    for dataset in judged:
        assert dataset.scores
        riskiest_first = np.argsort(-card.risks(dataset.scores.values))
        weights = dataset.scores.tally.weights[:, riskiest_first]
        reached = np.hstack([np.zeros((2, 1)), weights.cumsum(axis=1)])
        false, true = _thinned(reached / reached[:, -1:])
        series.append(Series(dataset.name, false.tolist(), true.tolist()))
    side = "over" if card.reverse else "under"
    caption = f"The share of each class at or {side} each score. The diagonal is chance."
    plot = Plot("roc", "ROC", "non-events", "events", series, caption, percent=True)
    return plot if series else None


def _thinned(curve: Array) -> Array:
    """Some of a curve's points, evenly spread along it."""
    if curve.shape[1] <= _CURVE_POINTS:
        return curve
    along = curve.sum(axis=0)
    return curve[:, np.unique(np.searchsorted(along, np.linspace(0, along[-1], _CURVE_POINTS)))]


def _calibration_plot(bands: dict[str, list[Record]]) -> Plot | None:
    series = []
    for name, records in bands.items():
        bands_alone = records if "," in name else records[:-1]  # measured ones end with totals
        rated = [record for record in bands_alone if record.get("predicted_rate") is not None]
        predicted = [_tested_rate(record).value for record in rated]
        if rated:
            series.append(Series(name.partition(",")[0], predicted, [r["rate"] for r in rated]))
    caption = "A point for each band. Above the diagonal, the card understates the risk."
    plot = Plot("calibration", "Calibration", "predicted", "rate", series, caption, percent=True)
    return None if plot.is_a_dot else plot


def _contributions(spec: Binning, card: Scorecard) -> Table:
    records: list[Record] = [
        {
            "feature": linked(name) if name in spec.features else name,
            "reason": points.reason,
            **{key: figure for key, figure in figures.items() if key != "feature"},
            "least_points": min(points.by_id.values()),
            "most_points": max(points.by_id.values()),
            "baseline": points.usual,
        }
        for (name, points), figures in zip(
            card.features.items(), coefficient_table(card), strict=True
        )
    ]
    records.sort(key=lambda record: record["least_points"] - record["most_points"])
    side = "Over" if card.reverse else "Under"
    caption = f"The widest range of points comes first. {side} its baseline, a feature is a reason."
    return table_of(records, "features", "Features", caption)


def _points(spec: Binning, card: Scorecard) -> Table:
    keys: tuple[str, ...] = (
        "feature",
        "label",
        "points",
        "id",
        "share",
        "rate",
        "values",
        "merged",
    )
    if card.bin_reasons:
        keys += ("reason",)
    base = dict.fromkeys(keys) | {"feature": "base", "points": card.base}
    lines = [{key: line[key] for key in keys} for line in card_table(spec, card)]
    return table_of([base, *lines], "points", "Points")
