"""Watching new data against a spec."""

from collections.abc import Iterable
from typing import Unpack

from bin2sql.api.spec import Spec
from bin2sql.monitoring.results import Drift
from bin2sql.options import as_items
from bin2sql.spec.binning import require_spec
from bin2sql.spec.records import MAX_PSI
from bin2sql.workflow.drift import measure_drift
from bin2sql.workflow.rows import Data, NewRowKeywords, Rows


def drift(
    spec: Spec,
    data: Data,
    by: str | None = None,
    every: str | None = None,
    max_psi: float = MAX_PSI,
    *,
    features: str | Iterable[str] = (),
    **options: Unpack[NewRowKeywords],
) -> Drift:
    """Each feature's PSI, and the score's, against the spec's counts.

    `by` names a period column. `every` (day, week, month, quarter or year) rounds its dates. The
    data needs no target, but with one the result has rates and Ginis too. `count` is a column that
    says how many rows each one stands for, and `weight` one that weighs them. Each is by default
    the spec's, if the data has it.

    The result is true if nothing has shifted, reversed or weakened, neither the score nor a grade
    is miscalibrated, and there were enough rows to tell. A feature to which the spec's card gives
    no points counts only if it is among `features`, which names the only ones to measure.
    """
    require_spec(spec)
    rows = Rows.of(data, options, NewRowKeywords)
    return measure_drift(spec, rows, by, every, max_psi, as_items(features))
