"""The steps of `drift`: counting new rows by period, and judging them against the spec."""

from collections.abc import Sequence

from bin2sql.messages import notes
from bin2sql.monitoring.counts import count_periods
from bin2sql.monitoring.results import Drift
from bin2sql.monitoring.states import judge
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import require_limit
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows


def measure_drift(
    spec: Binning, rows: Rows, by: str | None, every: str | None, limit: float, named: Sequence[str]
) -> Drift:
    """The drift of the `named` features, or of all, where a PSI above the `limit` is a shift."""
    require_limit(limit)
    spec = spec.select(named)
    with open_rows(rows, spec, "new") as opened:
        result = judge(spec, count_periods(spec, opened.source, by, every), limit, named)
    for note in result.notes:
        notes.warning(note)
    return result
