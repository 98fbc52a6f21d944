"""What the formats that score one record at a time, outside SQL, have in common."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bin2sql.options import as_items
from bin2sql.spec.binning import Binning
from bin2sql.spec.rules import MISSING, RARE, UNSEEN, Edge, Groups, Intervals, Rule, special_id
from bin2sql.spec.score_columns import usual_kinds
from bin2sql.spec.values import Value


class Branch(NamedTuple):
    """A test of an input, and the id of the values that pass it before any other.

    With neither `values` nor an edge, it takes every value that is left.
    """

    id: int
    is_missing: bool = False
    values: tuple[Value, ...] = ()
    low: Edge | None = None
    high: Edge | None = None


def branches(rule: Rule) -> Iterator[Branch]:
    """The tests of intervals or groups, in the order in which they must be tried."""
    yield Branch(rule.final_id(MISSING), is_missing=True)
    for position, codes in enumerate(rule.special):
        yield Branch(rule.final_id(special_id(position)), values=codes)
    if isinstance(rule, Intervals):
        edges = [None, *rule.edges, None]
        for bin_id in range(rule.size):
            yield Branch(bin_id, low=edges[bin_id], high=edges[bin_id + 1])
    elif isinstance(rule, Groups):
        for bin_id, categories in enumerate(rule.groups):
            yield Branch(bin_id, values=categories)
        if rule.rare:
            yield Branch(rule.final_id(RARE), values=rule.rare)
        yield Branch(rule.final_id(UNSEEN))


def record_values(spec: Binning, value: str | Iterable[str]) -> list[str]:
    """The choices of `--value`. By default they are a scorecard's totals, or with none the ids."""
    if names := as_items(value):
        return list(dict.fromkeys(names))
    return [kind.name for kind in usual_kinds(spec.scorecard)] if spec.scorecard else ["id"]
