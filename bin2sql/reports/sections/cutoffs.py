"""The report's section on cut-offs: the curve, the chosen cut-off and the groups."""

from collections.abc import Mapping

from bin2sql.errors import listing
from bin2sql.options import CutoffOptions
from bin2sql.reports import cutoff_tables as tables
from bin2sql.reports.charts import Plot, Series
from bin2sql.reports.evidence import Evidence
from bin2sql.reports.model import Finding, Section, Text
from bin2sql.reports.table_model import table_of
from bin2sql.scorecards.cutoffs import Cutoffs, cutoffs_of, nearest
from bin2sql.spec.binning import Binning

_CURVE_POINTS = 50
_RATIO = (
    "Ratio is a group's accepted share over the highest group's, and rate is the event rate of "
    "its accepted rows."
)


def cutoffs_section(spec: Binning, evidence: Evidence) -> Section | None:
    """The cut-offs in each sample. The last sample, which is the newest, settles the chosen one."""
    if (card := spec.scorecard) is None:
        return None
    section = Section("cutoffs", "Cut-offs")
    samples = {name: d.all_scores for name, d in evidence.datasets.items() if d.all_scores}
    if not samples:
        if evidence.cutoff == CutoffOptions() and not spec.protected:
            return None
        text = "The cut-offs and the groups were not measured, as no rows were scored."
        section.add(Text(text, "watch"))
        section.findings.append(Finding("watch", "Cut-offs", text))
        return section
    last = cutoffs_of(list(samples.values())[-1], card, evidence.cutoff)
    same_cutoff = CutoffOptions(at=last.chosen.cutoff if last.chosen else None)
    results = {name: cutoffs_of(scored, card, same_cutoff) for name, scored in samples.items()}

    section.add(Text(tables.rule_text(card)))
    if last.chosen:
        effect = tables.effect_text(last.chosen, card)
        section.add(Text(f"In the {last.sample} rows, the card {effect}."))
    records = [
        {"sample": name, **tables.cutoff_record(result.chosen)}
        for name, result in results.items()
        if result.chosen
    ]
    section.add(table_of(records, "chosen", "The chosen cut-off"), _curve(results))
    title, caption = f"Cut-offs: {last.sample}", tables.rate_text(last, card)
    section.add(table_of(tables.short_table(last), "cutoffs", title, caption))
    section.add(*(Text(f"{last.sample.capitalize()} rows: {note}", "watch") for note in last.notes))
    # New rows often lack the protected columns, so each takes the last sample that has it.
    latest = {
        column: result for result in results.values() for column in tables.groups_by_column(result)
    }
    for place, (column, result) in enumerate(latest.items(), 1):
        _add_groups(section, f"groups_{place}", column, result)
    return section


def _curve(results: Mapping[str, Cutoffs]) -> Plot | None:
    series = []
    for name, result in results.items():
        steps = range(1, _CURVE_POINTS + 1)
        cutoffs = {nearest(result.cutoffs, step / _CURVE_POINTS) for step in steps}
        cutoffs.update(filter(None, [result.chosen]))
        rated = sorted((c for c in cutoffs if c.rate is not None), key=lambda c: c.accepted)
        chosen = [place for place, cutoff in enumerate(rated) if cutoff == result.chosen]
        if rated:
            shares, rates = [c.accepted for c in rated], [c.rate for c in rated]
            series.append(Series(name, shares, rates, marked=chosen))
    caption = "The event rate among the accepted rows, at each cut-off."
    if any(line.marked for line in series):
        caption += " A large dot is the chosen one."
    plot = Plot(
        "cutoffs",
        "Acceptance and risk",
        "accepted",
        "rate",
        series,
        caption,
        percent=True,
        diagonal=False,
    )
    return None if plot.is_a_dot else plot


def _add_groups(section: Section, name: str, column: str, result: Cutoffs) -> None:
    groups, title = tables.groups_by_column(result)[column], tables.groups_title(column, result)
    caption = f"These are the {result.sample} rows. {_RATIO}"
    section.add(table_of(tables.group_table(groups), name, title, caption))
    if small := tables.small_groups_text(groups):
        section.add(Text(small, "quiet"))
    if low := [group.group for group in groups if tables.is_low(group)]:
        text = (
            f"At {result.groups_at}, these groups of {column} are accepted under "
            f"{tables.LOW_RATIO} times as often as the highest: {listing(low, 5)}."
        )
        section.findings.append(Finding("watch", "Cut-offs", text))
