"""Writing a spec up for reviewers."""

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from bin2sql.api.generate import generate
from bin2sql.api.spec import Spec
from bin2sql.disk import PathLike, replacing, require_ours
from bin2sql.errors import Bin2SqlError
from bin2sql.options import CutoffOptions
from bin2sql.spec.binning import require_spec
from bin2sql.sql.dialects.registry import get_dialect, recorded_dialect
from bin2sql.wording import flag
from bin2sql.workflow.rows import Data, NewRowKeywords, Rows

if TYPE_CHECKING:
    from bin2sql.reports.model import Code


def report(
    spec: Spec,
    path: PathLike,
    data: Data | None = None,
    by: str | None = None,
    every: str | None = None,
    dialect: str | None = None,
    *,
    development: Data | None = None,
    recorded: bool = True,
    accept: float | None = None,
    at: int | None = None,
    **options: Unpack[NewRowKeywords],
) -> None:
    """Write an `.html` page or an `.xlsx` workbook. Both hold the same tables.

    The development rows and the holdout are read from the spec's recorded source, if it can be
    reached and `recorded` is true. `development` gives that table in its place: a DataFrame, say.
    `data` is new rows to compare with, by period if `by` names a column. `accept`, a share of
    the rows, or `at`, a score, chooses the cut-off that the report shows. `dialect` is that of
    the page's SQL: by default the one that the spec is used in, or else Hive's.

    `options`, `count` and `weight` say how to read `data`, or `development` if there is no `data`.
    The count and the weight are by default the spec's, if the data has them.
    """
    from bin2sql.reports.build import build_report
    from bin2sql.scorecards.cutoffs import require_sound
    from bin2sql.workflow.report import gather_evidence

    require_spec(spec)
    rows = Rows.of(development if data is None else data, options, NewRowKeywords)
    rows.require_data_for_options()
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".xlsx"):
        raise Bin2SqlError(f"cannot write {path}. End the name in .html or .xlsx.")
    if data is None and (by or every):
        raise Bin2SqlError(f"drift by period needs rows. Pass {flag('--data')}.")
    cutoff = CutoffOptions(accept=accept, at=at)
    if cutoff != CutoffOptions():
        require_sound(cutoff, spec.require_scorecard())
    dialect = get_dialect(dialect or recorded_dialect(spec) or "hive").name
    fitted_rows, new_rows = rows, None
    if data is not None:  # then only the engine is shared, and only by a table's name
        is_named = development is None or isinstance(development, str)
        fitted_rows, new_rows = Rows(development, rows.engine if is_named else None), rows
    reads_fitted_rows = recorded or development is not None
    samples = (fitted_rows if reads_fitted_rows else None, new_rows)
    if suffix == ".xlsx":
        from bin2sql.reports.excel import is_report_workbook, report_workbook

        require_ours(path, is_report_workbook, "a workbook")
        evidence = gather_evidence(spec, *samples, by, every, cutoff)
        content = report_workbook(build_report(spec, evidence, {}))
    else:
        from bin2sql.reports.html import is_report_page, report_page

        require_ours(path, is_report_page, "a report")
        evidence = gather_evidence(spec, *samples, by, every, cutoff)
        sql = {name: _sql(spec, name, dialect) for name in spec.features}
        content = report_page(build_report(spec, evidence, sql)).encode()
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _sql(spec: Spec, name: str, dialect: str) -> "Code":
    """The CASE for a feature's points or else its ids, or a comment on why the dialect has none."""
    from bin2sql.reports.model import Code

    has_points = spec.features[name].points and not spec.stale_points
    try:
        value = "points" if has_points else "id"
        text = generate(spec.select([name]), dialect=dialect, value=value).rstrip()
    except Bin2SqlError as error:
        text = f"-- {error}"
    return Code(f"SQL for its {'points' if has_points else 'ids'}, in {dialect}", text)
