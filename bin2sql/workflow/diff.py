"""The steps of `diff` on data: opening the rows, and counting how they move between two specs."""

from bin2sql.diffs.changes import changes_between, rule_changes
from bin2sql.diffs.markdown import Diff
from bin2sql.diffs.moves import bin_moves, score_moves
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.records import Target
from bin2sql.spec.values import comparable
from bin2sql.workflow.open_rows import is_recorded_source, open_rows
from bin2sql.workflow.rows import Rows


def diff_on_rows(old: Binning, new: Binning, rows: Rows) -> Diff:
    """The changes between two specs, and how the rows move between their bins and scores."""
    changes = tuple(changes_between(old, new))
    pairs = []
    for name, after in new.features.items():
        before = old.features.get(name)
        if before and _types_differ(before, after):
            notes.warning(f"{name} changed type, so no one column shows how its rows move.")
        elif before and any(rule_changes(before, after)):
            pairs.append((before, after))

    types = old.column_types | new.column_types
    with open_rows(rows, _knowing_most(rows, old, new), "new", types) as opened:
        moves, scores = tuple(bin_moves(opened.source, pairs)), None
        if old.scorecard and new.scorecard:
            scores = score_moves(opened.source, old, new)
        return Diff(changes, moves, scores, old=old, new=new)


def _knowing_most(rows: Rows, old: Binning, new: Binning) -> Binning:
    """A spec with the record that applies to these rows, and with either spec's weight."""
    records = [spec.data for spec in (new, old) if spec.data]
    of_these_rows = [record for record in records if is_recorded_source(rows, record)]
    weight = new.target.weight or old.target.weight
    return Binning({}, Target(weight=weight), next(iter(of_these_rows or records), None))


def _types_differ(old: Feature, new: Feature) -> bool:
    """Whether the two take some column for different types."""
    types = dict(old.column_types)
    return any(not comparable(types.get(name, kind), kind) for name, kind in new.column_types)
