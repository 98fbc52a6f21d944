"""The report's sections on how the bins came about: limits, manual edits and what was left out."""

from collections import Counter

from bin2sql.errors import several
from bin2sql.reports.evidence import DEVELOPMENT, Evidence
from bin2sql.reports.model import Finding, Section, Text, anchor_of, linked
from bin2sql.reports.table_model import Mark, Marked, Table, table_of
from bin2sql.spec.binning import Binning
from bin2sql.spec.constraints import Verdict, judged_limits
from bin2sql.spec.feature import Feature, digest_of

_MARKS: dict[str, Mark] = {"met": "", "broken": "alert", "not judged": "watch"}


def limits_section(spec: Binning, evidence: Evidence) -> Section:
    section = Section("limits", "Limits")
    judged = [
        (name, verdict)
        for name, feature in spec.features.items()
        for verdict in _verdicts(feature, evidence)
    ]
    if not judged:
        section.add(Text("No feature records a limit on its bins."))
        return section
    states: dict[str, Counter[str]] = {}
    for _, verdict in judged:
        states.setdefault(verdict.limit, Counter())[verdict.state] += 1
    records = [
        {"limit": limit, "features": by_state.total()}
        | {
            state.replace(" ", "_"): Marked(by_state[state], mark if by_state[state] else "")
            for state, mark in _MARKS.items()
        }
        for limit, by_state in states.items()
    ]
    unmet = [(name, verdict) for name, verdict in judged if verdict.state != "met"]
    lines = [{"feature": linked(name), **_verdict_record(verdict)} for name, verdict in unmet]
    caption = "The limits that each feature was fitted under, held against its bins as they are."
    section.add(
        table_of(records, "limits", caption=caption),
        table_of(lines, "unmet", "Broken or not judged"),
        None if unmet else Text("Every limit is met."),
    )
    section.findings += [
        Finding("alert", name, f"It breaks {verdict.limit}: {verdict.why}.", anchor_of(name))
        for name, verdict in unmet
        if verdict.state == "broken"
    ]
    return section


def limits_table(feature: Feature, evidence: Evidence) -> Table:
    return table_of(list(map(_verdict_record, _verdicts(feature, evidence))), "limits", "Limits")


def _verdicts(feature: Feature, evidence: Evidence) -> list[Verdict]:
    """Judge a feature's limits, with the development rows if they are those that it counted."""
    development, counted = evidence.datasets.get(DEVELOPMENT), feature.counted
    if not (development and counted and counted.target.kind == "binary") or counted.data:
        return judged_limits(feature)
    return judged_limits(feature, development.tallies[feature.name].rows.min(axis=0).tolist())


def _verdict_record(verdict: Verdict) -> dict[str, object]:
    state = Marked(verdict.state, _MARKS[verdict.state])
    return {"limit": verdict.limit, "state": state, "why": verdict.why}


def edits_section(spec: Binning) -> Section:
    section, records = Section("edits", "Manual edits"), []
    for name, feature in spec.features.items():
        if not (feature.by_hand or feature.note):
            continue
        note: object = feature.note
        if _has_edited_bins(feature) and not feature.note:
            note = Marked("no note", "watch")
            text = "It was edited, and it has no note that says why."
            section.findings.append(Finding("watch", name, text))
        counts = "current" if feature.counted else Marked("to be recounted", "alert")
        records.append(
            {
                "feature": linked(name),
                "change": _change(feature),
                "statistics": counts,
                "note": note,
            }
        )
    card = spec.scorecard
    if card and not card.measured:
        fitted = card.fit and card.fit.fitted
        change = "points edited after their fit" if fitted else "points written by hand or imported"
        records.append({"feature": Marked("the scorecard", link="scorecard"), "change": change})
    section.add(table_of(records, "edits"))
    if not records:
        section.add(Text("Nothing was edited by hand. Every bin is as its method left it."))
    return section


def _has_edited_bins(feature: Feature) -> bool:
    """Whether more than labels changed after a fit."""
    if feature.fit is None or not feature.by_hand:
        return False
    return feature.fit.digest != digest_of(feature.bins_digest, None)


def _change(feature: Feature) -> str:
    if feature.fit is None:
        return "bins written by hand or imported"
    if not feature.by_hand:
        return "none"
    # The digest cannot tell an edit of the bins from one of labels that the fit itself gave.
    names = "labels or values" if feature.values else "labels"
    bins = f"bins or {names}" if feature.written_labels or feature.values else "bins"
    return f"{bins if _has_edited_bins(feature) else names} edited after {feature.fit.method}"


def left_out_section(spec: Binning) -> Section:
    section = Section("left-out", "Left out")
    columns = {name: why for name, why in spec.left_out.items() if name != spec.target.name}
    records = [{"column": name, "why": why} for name, why in columns.items()]
    title = f"{several(len(records), 'column')} with no bins"
    section.add(table_of(records, "columns", title))
    if not records:
        section.add(Text("The spec records no column as left out. Only a whole-table fit does."))
    if card := spec.scorecard:
        reasons = dict.fromkeys(spec.features, "no reason is recorded")
        reasons |= card.fit.left_out if card.fit else {}
        unused = [
            {"feature": linked(name) if name in spec.features else name, "why": why}
            for name, why in reasons.items()
            if name not in card.features and name not in columns
        ]
        title = f"{several(len(unused), 'feature')} with no points"
        section.add(table_of(unused, "features", title))
    return section
