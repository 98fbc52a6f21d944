"""The report's section on how alike the features are."""

import numpy as np

from bin2sql.reports.cross_tables import shade
from bin2sql.reports.evidence import Correlations, Evidence
from bin2sql.reports.model import Finding, Section, Text, linked
from bin2sql.reports.table_model import Marked, Table, table_of
from bin2sql.scorecards.candidates import inflation_factors
from bin2sql.spec.binning import Binning

HIGH_CORRELATION, HIGH_VIF = 0.7, 5

_LISTED_FROM = 0.5
_FEWEST_PAIRS, _MOST_PAIRS, _MOST_IN_MATRIX = 5, 50, 20


def correlations_section(spec: Binning, evidence: Evidence) -> Section | None:
    if len(spec.features) < 2:
        return None
    section, correlations = Section("correlations", "Correlations"), evidence.correlations
    if correlations is None:
        cause = (
            "fewer than two features vary, have current statistics and are within the limits"
            if evidence.datasets
            else "no rows were read"
        )
        section.add(Text(f"Not measured: {cause}.", "watch"))
        return section
    section.add(Text(_description(spec, correlations)))
    _add_pairs(section, spec, correlations)
    section.add(_matrix(correlations))
    _add_inflation(section, spec, correlations)
    return section


def _description(spec: Binning, correlations: Correlations) -> str:
    values = "WoE" if spec.target.kind == "binary" else "bin means"
    measure, values = ("Cramér's V", "bins") if correlations.of_bins else ("Pearson's r", values)
    text = f"{measure} between the features' {values}, on the {correlations.sample} rows."
    if (covered := len(correlations.features)) < len(spec.features):
        text += (
            f" It covers {covered} of the {len(spec.features)} features. The rest are "
            "constant, lack statistics, or are past the limit on how many are compared."
        )
    return text


def _add_pairs(section: Section, spec: Binning, correlations: Correlations) -> None:
    firsts, seconds = np.triu_indices(len(correlations.features), 1)
    sizes = np.abs(correlations.matrix[firsts, seconds])
    listed = int(np.clip((sizes >= _LISTED_FROM).sum(), _FEWEST_PAIRS, _MOST_PAIRS))
    card, records = spec.scorecard, []
    order = np.argsort(-sizes.round(9), kind="stable")
    # A close pair within the card is listed, however many other pairs are closer.
    has_points = np.array([bool(spec.features[name].points) for name in correlations.features])
    of_card = has_points[firsts] & has_points[seconds] & (sizes >= HIGH_CORRELATION)
    for place in order[(np.arange(len(order)) < listed) | of_card[order]]:
        names = correlations.features[firsts[place]], correlations.features[seconds[place]]
        is_high = sizes[place] >= HIGH_CORRELATION
        value = float(correlations.matrix[firsts[place], seconds[place]])
        in_scorecard = None
        if card:
            in_scorecard = ("neither", "one", "both")[len(card.features.keys() & names)]
        records.append(
            {
                "feature": linked(names[0]),
                "other": linked(names[1]),
                "correlation": Marked(value, "watch" if is_high else ""),
                "in_scorecard": in_scorecard,
            }
        )
        if of_card[place]:
            text = f"Its correlation with {names[1]} is {value:.2f}, and both have points."
            section.findings.append(Finding("watch", names[0], text))
    high_pairs = int((sizes >= HIGH_CORRELATION).sum())
    caption = f"Pairs at {HIGH_CORRELATION} or more, either way: {high_pairs:,} of {len(sizes):,}."
    section.add(table_of(records, "pairs", "The most alike pairs", caption))
    if high_pairs and not card:
        section.findings.append(Finding("watch", "Correlations", caption))


def _matrix(correlations: Correlations) -> Table:
    names = correlations.features[:_MOST_IN_MATRIX]
    records = [
        {"number": row + 1, "feature": linked(name)}
        | {
            str(column + 1): Marked(value, shade=shade(abs(value)), like="correlation")
            for column, value in enumerate(correlations.matrix[row, :row].tolist())
        }
        for row, name in enumerate(names)
    ]
    caption = "Each column is the feature of that number."
    if len(names) < len(correlations.features):
        caption += f" These are the first {len(names)}: any that have points, then the strongest."
    return table_of(records, "matrix", "Matrix", caption)


def _add_inflation(section: Section, spec: Binning, correlations: Correlations) -> None:
    """The variance inflation factors of the scorecard's features."""
    places = [i for i, name in enumerate(correlations.features) if spec.features[name].points]
    if len(places) < 2 or correlations.of_bins:
        return
    factors = inflation_factors(correlations.matrix[np.ix_(places, places)])
    records = []
    for place, factor in zip(places, factors, strict=True):
        name, is_high = correlations.features[place], factor >= HIGH_VIF
        records.append({"feature": linked(name), "vif": Marked(factor, "watch" if is_high else "")})
        if is_high:
            text = f"The scorecard's other features nearly repeat it: its VIF is {factor:,.1f}."
            section.findings.append(Finding("watch", name, text))
    caption = "VIF is 1 ÷ (1 − R²), where the scorecard's other features predict a feature's WoE."
    section.add(table_of(records, "inflation", "Variance inflation in the scorecard", caption))
