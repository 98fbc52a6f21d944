"""Counting the rows that an audit's findings touch. The source counts them, as it does bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bin2sql.cases.branches import NotRead
from bin2sql.cases.findings import Finding
from bin2sql.cases.lineage import Lineage
from bin2sql.cases.steps import Step
from bin2sql.engines.opening import open_engine
from bin2sql.errors import Bin2SqlError
from bin2sql.importing.case_features import bins_of
from bin2sql.importing.case_inputs import Inputs
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.wording import flag
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows

Findings = Sequence[tuple[Finding, Lineage]]  # each with that of its script


def count_by_table(by_table: Mapping[str | None, Findings], rows: Rows) -> None:
    """Count on the data that was given, or else on each table that the SQL reads."""
    if rows.data is not None:
        _count_touched(by_table[None], rows)
        return
    with open_engine(rows.engine) as engine:
        for table, findings in by_table.items():
            try:
                if table is None:
                    raise Bin2SqlError(f"it reads no single table. Give {flag('--data')}.")
                _count_touched(findings, replace(rows, data=table, engine=engine))
            except Bin2SqlError as error:  # such as for a model that is not built yet
                for finding, _ in findings:
                    _note_uncounted(finding, error)


def _count_touched(findings: Findings, rows: Rows) -> None:
    """Give each finding its `rows`, or else note why the data cannot say."""
    marking = []
    for finding, lineage in findings:
        try:
            marking.append((finding, _marking_feature(finding, lineage)))
        except (NotRead, Bin2SqlError) as error:
            cause = f"it {lineage.script.why(error)}." if isinstance(error, NotRead) else error
            _note_uncounted(finding, cause)
    if not marking:
        return
    types = {name: kind for _, feature in marking for name, kind in feature.column_types}
    with open_rows(rows, Binning({}), "new", types) as opened:
        for finding, feature in marking:
            try:
                opened.source.require_fit_for(feature)
            except Bin2SqlError as error:
                _note_uncounted(finding, error)
                continue
            [([ids], tally)] = opened.source.joint_tallies([[feature]], Target())
            is_touched = [bool(feature.written_values[i]) for i in ids.per_row(ids.values)]
            finding.rows = int(tally.rows.sum(axis=0)[is_touched].sum())


def _marking_feature(finding: Finding, lineage: Lineage) -> Feature:
    """A feature whose value is 1 for the rows that a finding touches, and 0 for the others."""
    assert finding.case is not None
    case, branch = finding.case, finding.case.steps[-1].branch
    others = (case.pieces.values | case.pieces.null) & ~finding.touched
    steps = [Step(branch, [], 0, finding.touched, 1), Step(branch, [], 0, others, 0)]
    bins = bins_of(replace(case, steps=steps), is_whole=False, may_be_null=True)
    return bins.feature("touched", Inputs(lineage).fields(case.input), lambda step: step.result)


def _note_uncounted(finding: Finding, cause: object) -> None:
    notes.warning(f"The rows of {finding.name or 'a CASE'} are not counted: {cause}")
