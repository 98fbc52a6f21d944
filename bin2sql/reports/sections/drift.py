"""Drift in the report: its own section, and its part in the overview and in each feature's."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bin2sql.errors import listing, several
from bin2sql.monitoring.results import Drift, FeatureDrift, Period, ScoreDrift
from bin2sql.reports.charts import Plot, Series
from bin2sql.reports.drift_tables import moves_text, responsible_text, state_text
from bin2sql.reports.evidence import Dataset, Evidence
from bin2sql.reports.formatting import percentage
from bin2sql.reports.model import Finding, Section, Text, anchor_of, linked
from bin2sql.reports.table_model import Mark, Marked, Record, Table, table_of
from bin2sql.spec.drift_limits import MIN_ROWS, state_of
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import MAX_PSI, WATCH_PSI

_MARKS: dict[str, Mark] = {"shifted": "alert", "watch": "watch", "unclear": "watch"}  # of a PSI
_UNMEASURED = "not measured"
_MOST_UNSTABLE = 100
_ON_MOVES = "Each feature's move is its part of the change in the mean score, in points."
STATES = (
    f"Under {WATCH_PSI} is stable, from there it is to watch, and over {MAX_PSI} it has shifted. A "
    f"high PSI that chance could give to so few rows is unclear. Under {MIN_ROWS} are not measured."
)
OUTCOME_STATES = (
    "Reversed: the outcomes run against the fitted order. Weakened: the Gini has lost over a third "
    "of what cross-validation led one to expect. Miscalibrated: the odds are over twice, or under "
    "half, those that the score predicts. Each must be beyond chance."
)


def _psi_state(result: FeatureDrift) -> str:
    """The state that a result's shares give, whatever its outcomes are."""
    if result.psi is None or result.chance_psi is None:
        return _UNMEASURED
    return state_of(result.psi, result.chance_psi, result.rows, MAX_PSI)


def _psi(result: FeatureDrift | None) -> Marked | None:
    if result is None:
        return None
    if (state := _psi_state(result)) == _UNMEASURED:
        return Marked(_UNMEASURED)
    return Marked(result.psi, _MARKS.get(state, ""))


def _state(result: FeatureDrift) -> Marked:
    mark = _level(result) if result.alarms else _MARKS.get(result.state, "")
    return Marked(state_text(result), mark)


def _level(result: FeatureDrift) -> Mark:
    """Return how grave an alarm is, which is less so for a feature that has no points."""
    return "alert" if result.watched else "watch"


def _gini(result: FeatureDrift) -> Marked:
    return Marked(result.gini, _level(result) if result.reversed or result.weakened else "")


def psi_record(result: FeatureDrift | None) -> Record:
    if result is None:
        return {}
    psi = None if _psi_state(result) == _UNMEASURED else _psi(result)
    return {"psi": psi, "state": _state(result)}


def _worst(results: Sequence[FeatureDrift]) -> FeatureDrift | None:
    """Return the gravest result. A shift outranks a higher PSI that may be chance."""

    def gravity(result: FeatureDrift) -> tuple[bool, bool, float]:
        return result.state == "shifted", result.state != _UNMEASURED, result.psi or 0.0

    return max(results, key=gravity, default=None)


def overview_record(feature: str, evidence: Evidence) -> Record:
    record: Record = {
        f"{dataset.name}_psi": _psi(dataset.drift_of(feature)) for dataset in evidence.compared
    }
    for dataset in evidence.compared:
        if worst := _worst(dataset.periods_of(feature)):
            period = None if worst.state == _UNMEASURED else worst.period
            record |= {"worst_psi": _psi(worst), "worst_period": period}
    return record


def _has_merged_rows(result: FeatureDrift) -> bool:
    """Whether drift keeps apart some rows that the feature merges into another bin."""
    return any(item.id != item.bin_id and (item.rows or item.expected) for item in result.bins)


def psi_by_bin(feature: Feature, dataset: Dataset) -> dict[int, float]:
    """Return each bin's part of the PSI, or nothing if drift keeps merged values apart."""
    result = dataset.drift_of(feature.name)
    if result is None or result.state == _UNMEASURED or _has_merged_rows(result):
        return {}
    return {item.id: item.psi for item in result.bins}


def stability_table(feature: Feature, dataset: Dataset) -> Table | None:
    result = dataset.drift_of(feature.name)
    if result is None or result.state == _UNMEASURED or not _has_merged_rows(result):
        return None
    return _shares_table(result, dataset.name, "PSI", "PSI keeps merged values apart.")


def _shares_table(result: FeatureDrift, sample: str, title: str, caption: str = "") -> Table:
    share = f"{sample}_share"
    records: list[Record] = [
        {"label": item.label, "share": item.expected, share: item.actual, "psi": item.psi}
        for item in result.bins
        if item.expected or item.actual
    ]
    records.append({"label": "total", "share": 1.0, share: 1.0, "psi": _psi(result)})
    title = f"{title} of the {sample} rows"
    return table_of(records, f"{sample}_psi", title, caption, totals=True, folded=True)


def _result_record(result: FeatureDrift) -> Record:
    record = {"period": result.period, "rows": result.rows, **psi_record(result)}
    return record | {"gini": _gini(result), "bins_responsible": responsible_text(result)}


def _plots(results: Sequence[FeatureDrift], title_start: str = "") -> list[Plot]:
    """PSI and Gini over the periods, where there are enough of those for a line."""
    places, steps = range(len(results)), [str(result.period) for result in results]
    psis = [None if _psi_state(result) == _UNMEASURED else result.psi for result in results]
    shifted = [place for place in places if results[place].state == "shifted"]
    alarmed = [place for place in places if _gini(results[place]).mark]
    psi = Series("PSI", places, psis, marked=shifted)
    gini = Series("Gini", places, [result.gini for result in results], marked=alarmed)
    on_psi = f"The dashed line is {MAX_PSI}, and a large dot is a shift."
    on_gini = "The dashed line is the development Gini, and a large dot is reversed or weakened."
    fitted_gini = results[0].expected_gini
    plots = [
        Plot(
            "psi",
            f"{title_start}PSI by period",
            "period",
            "PSI",
            [psi],
            on_psi,
            steps,
            limit=MAX_PSI,
        ),
        Plot(
            "gini",
            f"{title_start}Gini by period",
            "period",
            "Gini",
            [gini],
            on_gini,
            steps,
            limit=fitted_gini,
        ),
    ]
    return [plot for plot in plots if not plot.is_a_dot]


def add_periods(section: Section, dataset: Dataset, feature: str) -> None:
    if results := dataset.periods_of(feature):
        records = list(map(_result_record, results))
        section.add(*_plots(results), table_of(records, "periods", "Each period", folded=True))


def drift_section(evidence: Evidence) -> Section | None:
    section = Section("drift", "Drift")
    drifts = [
        (dataset, dataset.drift) for dataset in evidence.compared if dataset.drift is not None
    ]
    if not drifts:
        return None
    scores = [(dataset.name, score) for dataset, drift in drifts for score in drift.scores]
    records = [{"sample": name, **_score_record(score)} for name, score in scores]
    section.add(table_of(records, "score", "The score", _ON_MOVES))
    for name, score in scores:
        if _psi_state(score) != _UNMEASURED:
            section.add(_shares_table(score, name, "Score PSI"))
    unstable: list[Record] = []
    for dataset, drift in drifts:
        periods = drift if dataset.periods is None else dataset.periods
        if dataset.periods is not None:
            _add_timeline(section, dataset.periods, dataset.target.kind == "continuous")
        section.add(*(Text(note, "quiet") for note in drift.notes))
        section.findings += _findings(dataset.name, drift, periods)
        results = [*drift.results, *(() if periods is drift else periods.results)]
        unstable += [
            {"feature": linked(result.feature), "sample": dataset.name, **_result_record(result)}
            for result in results
            if result.state in _MARKS or result.alarms
        ]
    caption = ""
    if len(unstable) > _MOST_UNSTABLE:
        caption = f"The gravest of {len(unstable):,}. Each feature's section has all of its own."
        unstable.sort(key=lambda record: record["state"].mark != "alert")
    listed = unstable[:_MOST_UNSTABLE]
    section.add(table_of(listed, "unstable", "Features that are not stable", caption))
    if not unstable:
        measured = any(drift.measured for _, drift in drifts)
        section.add(Text("No feature drifted." if measured else "There are too few rows to tell."))
    return section


def _score_record(score: ScoreDrift) -> Record:
    means = {"development_mean": score.expected_mean, "mean": score.mean}
    moves = {"points_moved_by": moves_text(score.moves)}
    return {"rows": score.rows, **psi_record(score), **means, **moves}


def _add_timeline(section: Section, drift: Drift, means: bool) -> None:
    scores = {score.period: score for score in drift.scores}
    shifted = Counter(result.period for result in drift.results if result.state == "shifted")
    records = []
    for period in drift.periods:
        record: Record = {"period": period.period, "rows": period.rows}
        record |= {"with_target": period.known or None, "rate": period.rate}
        record |= {"predicted_rate": period.predicted}
        count = shifted[period.period]
        shifts = Marked(count, "alert" if count else "")
        record["features_shifted"] = shifts if period.rows >= MIN_ROWS else _UNMEASURED
        if score := scores.get(period.period):
            record |= {"score_gini": _gini(score), "score_psi": _psi(score)}
            record |= {"score_state": _state(score), "mean_score": score.mean}
            record["points_moved_by"] = moves_text(score.moves)
        records.append(record)
    section.add(table_of(records, "periods", "Each period", means=means))

    places, word = range(len(records)), "mean" if means else "rate"
    lines = {word: "rate", "predicted": "predicted_rate"}
    series = [Series(name, places, [r[key] for r in records]) for name, key in lines.items()]
    rates = Plot(
        "rate",
        f"{word.capitalize()} by period",
        "period",
        word,
        [line for line in series if any(y is not None for y in line.ys)],
        f"The dashed grey line is the development {word}.",
        [str(record["period"]) for record in records],
        percent=not means,
        limit=drift.periods[0].expected_rate,
    )
    section.add(None if rates.is_a_dot else rates)
    if drift.scores:
        section.add(*_plots(drift.scores, "Score "))


def _findings(sample: str, whole: Drift, periods: Drift) -> list[Finding]:
    """Return a finding for each kind of alarm that each feature, or the score, raised."""
    by_subject: dict[tuple[str, str], list[FeatureDrift]] = {}
    parts = [whole] if periods is whole else [whole, periods]
    for drift in parts:
        for score in drift.scores:
            by_subject.setdefault(("Scorecard", "drift"), []).append(score)
        for result in drift.results:
            by_subject.setdefault((result.feature, anchor_of(result.feature)), []).append(result)
    findings = []
    for (subject, link), results in by_subject.items():
        shifted = [result for result in results if result.state == "shifted"]
        if worst := _worst(shifted):
            place = f"period {worst.period} of the" if worst.period else "the"
            text = f"It has shifted, with a PSI of {worst.psi:.3f} in {place} {sample} rows"
            others = len([result for result in shifted if result.period and result is not worst])
            text += f", and in {several(others, 'other period')}." if others else "."
            findings.append(Finding(_level(worst), subject, text, link))
        texts = _on_outcomes(sample, results, whole.periods[0])
        findings += [Finding(_level(results[0]), subject, text, link) for text in texts]
    if not whole.measured:
        findings.append(Finding("watch", "Drift", f"The {sample} rows are too few to measure it."))
    return findings


def _on_outcomes(sample: str, results: Sequence[FeatureDrift], totals: Period) -> Iterator[str]:
    """A sentence for each alarm on outcomes: in the whole sample, or else in some of its periods.

    `results` are those of one feature or the score, with the one for the whole sample first.
    """
    whole = results[0]

    def periods_with(alarm: str) -> str:
        return listing([r.period for r in results if alarm in r.alarms and r.period], 5)

    if whole.reversed:
        if not isinstance(whole, ScoreDrift):  # the scorecard's own section tells of that
            yield f"Its order is reversed in the {sample} rows."
    elif periods := periods_with("reversed"):
        yield f"Its order is reversed in period {periods}."
    if whole.weakened:
        yield (
            f"It has weakened: its Gini falls from {whole.expected_gini:z.3f} in development to "
            f"{whole.gini:z.3f} in the {sample} rows."
        )
    elif periods := periods_with("weakened"):
        yield f"It has weakened, and lost over a third of its Gini, in period {periods}."
    if whole.miscalibrated:
        predicted, rate = percentage(totals.predicted or 0), percentage(totals.rate or 0)
        yield (
            f"It is miscalibrated: it predicts a rate of {predicted} for the {sample} rows, which "
            f"have {rate}."
        )
    elif periods := periods_with("miscalibrated"):
        yield f"It is miscalibrated, with over twice or under half its odds, in period {periods}."
