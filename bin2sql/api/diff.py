"""Comparing two specs."""

from typing import Unpack

from bin2sql.api.spec import Spec
from bin2sql.diffs.changes import changes_between
from bin2sql.diffs.markdown import Diff
from bin2sql.spec.binning import require_spec
from bin2sql.workflow.rows import Data, NewRowKeywords, Rows


def diff(
    old: Spec,
    new: Spec,
    data: Data | None = None,
    **options: Unpack[NewRowKeywords],
) -> Diff:
    """Changed cuts, categories, labels, WoE, rates and points and, given data, how rows move.

    `count` is a column that says how many rows each one stands for. Shares and mean scores follow
    the column `weight`. Each is by default that of the specs, if the data has it.
    """
    require_spec(old, new)
    rows = Rows.of(data, options, NewRowKeywords)
    rows.require_data_for_options()
    if data is None:
        return Diff(tuple(changes_between(old, new)), old=old, new=new)
    from bin2sql.workflow.diff import diff_on_rows

    return diff_on_rows(old, new, rows)
