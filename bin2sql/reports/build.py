"""A spec and its evidence as one report: the summary, the overview, and then every section."""

from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version

from bin2sql.errors import several
from bin2sql.reports import tables
from bin2sql.reports.evidence import Evidence
from bin2sql.reports.model import Code, Finding, Report, Section, Text, anchor_of, linked
from bin2sql.reports.sections.controls import edits_section, left_out_section, limits_section
from bin2sql.reports.sections.correlations import correlations_section
from bin2sql.reports.sections.cutoffs import cutoffs_section
from bin2sql.reports.sections.drift import OUTCOME_STATES, STATES, drift_section, overview_record
from bin2sql.reports.sections.feature import feature_findings, feature_section
from bin2sql.reports.sections.samples import comparison_sections, data_section, development_ranking
from bin2sql.reports.sections.scorecard import card_section
from bin2sql.reports.table_model import Marked, table_of
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, digest_of

_TERMS = {
    "binary": {
        "WoE": "Weight of evidence: ln(share of non-events ÷ share of events), so a higher rate "
        "gives a lower WoE. Both shares of a bin with one class gain half a row of the rarer "
        "class.",
        "IV": "Information value: the sum over the bins of the difference of those shares times "
        "the WoE. Where a feature's rates are shrunk, so are its WoE and its development IV.",
        "AUC, Gini": "AUC is the chance that an event is ranked riskier than a non-event, with a "
        "tie as a half. Gini is 2 × AUC − 1.",
        "KS": "The widest gap between the two classes' cumulative shares, in order of risk.",
    },
    "multiclass": {"AUC": "The mean over the classes of each one's AUC against the rest."},
    "continuous": {
        "R2": "The share of the target's variance that the bins' means explain.",
        "spread": "The standard deviation, over the rows, of their bin's mean.",
    },
    "none": {},
}
_HELD_OUT = (
    "Measured within the development rows: each fold is scored by bins that were fitted without "
    "it. z says by how many standard errors that beats chance. The holdout has no part in it."
)
_PSI = (
    "Population stability index: the sum over the bins of (share − development share) × "
    "ln(share ÷ development share), with shares floored at 0.0001."
)


def build_report(spec: Binning, evidence: Evidence, sql: Mapping[str, Code]) -> Report:
    """Build every section of the report. A feature that is named in `sql` shows that code."""
    features = tables.ranked(spec.features.values())
    chapters = [
        data_section(spec, evidence),
        _overview(features, evidence),
        *comparison_sections(spec, evidence),
        drift_section(evidence),
        card_section(spec, evidence),
        cutoffs_section(spec, evidence),
        correlations_section(spec, evidence),
        limits_section(spec, evidence),
        edits_section(spec),
        left_out_section(spec),
        _terms(spec, evidence),
        _sign_off(spec),
    ]
    sections = list(filter(None, chapters))
    findings = [
        finding._replace(link=finding.link or section.anchor)
        for section in sections
        for finding in section.findings
    ]
    for feature in features:
        findings += feature_findings(spec, feature)
    findings.sort(key=lambda finding: finding.mark != "alert")
    by_link: dict[str, list[Finding]] = {}
    for finding in findings:
        by_link.setdefault(finding.link, []).append(finding)
    for feature in features:
        section = feature_section(feature, evidence, by_link.get(anchor_of(feature.name), []))
        section.add(sql.get(feature.name))
        sections.append(section)
    return Report(_subtitle(spec), [_summary(findings), *sections])


def _subtitle(spec: Binning) -> str:
    parts = [spec.name] if spec.name else []
    parts.append(several(len(spec.features), "feature"))
    if spec.scorecard:
        parts.append("a scorecard")
    parts.append(f"target {spec.target}" if spec.target.name else str(spec.target))
    return " · ".join(parts)


def _summary(findings: Sequence[Finding]) -> Section:
    records = [
        {
            "level": Marked(finding.mark, finding.mark),
            "subject": Marked(finding.subject, link=finding.link),
            "finding": finding.text,
        }
        for finding in findings
    ]
    summary = Section("findings", "Findings")
    summary.add(table_of(records, "findings"))
    if not findings:
        summary.add(Text("None of the checks in this report found anything to remark on."))
    return summary


def _overview(features: Sequence[Feature], evidence: Evidence) -> Section:
    records = []
    for feature in features:
        about = tables.summary(feature)
        drift = overview_record(feature.name, evidence)
        # The figures come first, as a narrow screen shows only a few columns.
        record = {"feature": linked(feature.name), **tables.strength_record(feature), **drift}
        record |= development_ranking(feature, evidence) | {"gini_margin": None}
        if feature.counted and feature.counted.target.kind == "continuous":
            _, record["spread"] = tables.mean_and_spread(feature.counted)
        records.append(record | {key: about[key] for key in ("bins", "rows", "type", "method")})
    # As `ranked` orders them.
    keys = ("held_out_iv", "held_out_auc", "held_out_r2", "iv", "auc", "spread")
    key = next((key for key in keys if records and records[0].get(key) is not None), None)
    caption = "Strength is that on the development rows." if key else ""
    section = Section("features", "Features")
    section.add(table_of(records, "overview", caption=caption, sortable=True, ranked_by=key))
    return section


def _terms(spec: Binning, evidence: Evidence) -> Section:
    terms = {
        "development": "The rows that the bins were fitted and counted on.",
        "holdout": "Rows of the same source that were set aside from the spec's counts.",
        **_TERMS[spec.target.kind],
    }
    if any(f.counted and f.counted.strength for f in spec.features.values()):
        terms["cross-validated, z"] = _HELD_OUT
    if evidence.compared:
        terms["PSI"] = f"{_PSI} {STATES}"
    if any(dataset.target.name for dataset in evidence.compared):
        terms["state"] = OUTCOME_STATES
    if spec.target.weight:
        terms["weight"] = (
            "Shares, PSI, events, rates, mean scores and strength are weighted, and rows are not. "
            "In a sample with no weight column, each row weighs 1."
        )
    terms["[a, b)"] = "An interval. A square bracket includes its end."
    section = Section("terms", "Terms")
    section.add(table_of([{"term": k, "meaning": v} for k, v in terms.items()], "terms"))
    return section


def fingerprint(spec: Binning) -> str:
    """Return a digest of all that decides a spec's outputs, and of nothing else."""
    parts: list[object] = []
    for name, feature in sorted(spec.features.items()):
        learned = [(b.rate, b.woe) for b in feature.counted.bins] if feature.counted else None
        parts.append([name, feature.bins_digest, [item.label for item in feature.bins], learned])
        if feature.written_values or None in feature.written_labels.values():
            parts.append([feature.written_labels, feature.written_values])
    if card := spec.scorecard:
        # Reasons break ties by the features' order.
        scored = [(name, f.points) for name, f in spec.features.items() if f.points]
        reasons = [(name, points.reason, points.usual) for name, points in scored]
        bands = [card.bands.cuts, card.bands.labels] if card.bands else None
        parts += [card.digest, reasons, bands, *card.bin_reasons]
    return digest_of(spec.name, *parts)


def _program() -> str:
    try:
        return f"bin2sql {version('bin2sql')}"
    except PackageNotFoundError:  # a copy that is on the path, but not installed
        return "bin2sql"


def _sign_off(spec: Binning) -> Section:
    section = Section("sign-off", "Sign-off")
    blank = dict.fromkeys(("name", "decision", "date", "signature"), "")
    roles = [{"role": role, **blank} for role in ("Developer", "Validator", "Approver")]
    section.add(
        Text(
            f"This report is on the spec with the fingerprint {fingerprint(spec)}, which changes "
            f"with any bin, label, rate or point. It was written by {_program()}."
        ),
        table_of(roles, "signatures"),
    )
    return section
