"""A hand-written CASE as a feature with the same bins, faults included."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import Any

from bin2sql.cases.branches import NotRead
from bin2sql.cases.steps import Case, Step, members
from bin2sql.spec.feature import Feature
from bin2sql.spec.rules import Edge, id_of
from bin2sql.spec.values import CATEGORICAL

_DOUBLE_EXACT = 2**53


@dataclass
class Bins:
    """The bins of a CASE, each with the step of the CASE that gives its result."""

    fields: dict[str, Any]  # the keys of a feature that say which value goes where
    regular: list[Step]
    reserved: dict[str, Step] = field(default_factory=dict)  # by key, without those merged

    @property
    def by_id(self) -> dict[Any, Step]:
        reserved = {id_of(key): step for key, step in self.reserved.items()}
        return dict(enumerate(self.regular)) | reserved

    def feature(
        self, name: str, source: Mapping[str, Any], result_of: Callable[[Step], Any]
    ) -> Feature:
        """A feature that gives these results as its labels, or as its values."""
        types = {type(result_of(step)) for step in self.by_id.values()} - {type(None)}
        if types == {str}:
            key = "label"
        elif types and types <= {int, float, Decimal}:
            key = "value"
        else:
            raise NotRead("does not give only text, or only numbers")
        names: dict[str, Any] = {
            f"{key}s": list(map(result_of, self.regular)),
            "reserved": {which: {key: result_of(step)} for which, step in self.reserved.items()},
        }
        return Feature(name, **source, **self.fields, **names)


def bins_of(case: Case, is_whole: bool, may_be_null: bool) -> Bins:
    """Intervals or groups that part the values as a CASE does."""
    if case.is_ordered or case.type not in CATEGORICAL:
        bins = _intervals(case, is_whole)
    else:
        bins = _groups(case)
    bins.reserved["missing"] = case.end_of[-1]
    merge, is_generated = {}, _is_generated(case)
    for key, step in list(bins.reserved.items()):
        # What `generate` writes has a branch for each reserved bin, merged or not.
        for bin_id, other in bins.by_id.items():
            has_same_result = step.result is not None and step.result == other.result
            is_same = other is step if bin_id >= 0 else False
            if is_generated and has_same_result and bin_id != id_of(key):
                is_same = bin_id >= 0 or step.result == bin_id
            if is_same:
                merge[key] = bin_id
                del bins.reserved[key]
                break
    if not may_be_null and "missing" in bins.reserved and case.end_of[-1].result is None:
        merge["missing"] = 0  # no row is there, and a card needs points for every bin
        del bins.reserved["missing"]
    bins.fields["merge"] = merge
    return bins


def _intervals(case: Case, is_whole: bool) -> Bins:
    pieces = case.pieces
    possible = pieces.whole if is_whole else pieces.values
    special = [step for step in case.ends if _is_special(case, step, possible)]
    for step in special:
        possible &= ~step.takes
    in_order = list(members(possible))
    regular, edges = [case.end_of[in_order[0]]], []
    for below, above in pairwise(in_order):
        if case.end_of[above] is not case.end_of[below]:
            regular.append(case.end_of[above])
            edges.append(_edge(case, below, above))
    kind = case.type
    is_long = kind == "integer" and max(map(abs, pieces.constants)) >= _DOUBLE_EXACT
    if kind == "number" and is_whole and all(isinstance(c, int) for c in pieces.constants):
        kind = "integer"
    elif kind == "integer" and not (is_whole or is_long or _is_generated(case)):
        kind = "number"  # whole cuts say nothing of the column
    fields = {
        "type": kind,
        "cuts": [edge.cut for edge in edges],
        "closed": [edge.closed for edge in edges],
        "special": [_listed(case, step) for step in special],
    }
    return Bins(fields, regular, {f"special_{j}": step for j, step in enumerate(special)})


def _is_special(case: Case, step: Step, possible: int) -> bool:
    """Whether a step names codes that stand apart from the order of the intervals."""
    codes = step.takes & case.pieces.values
    if not (codes and step.is_list):
        return False
    if _remark(step) == "special":
        return True
    for piece in members(codes & possible):
        below = (possible % (1 << piece)).bit_length() - 1
        above = piece + 1 + next(members(possible >> piece + 1))
        if case.end_of[below] is case.end_of[above] is not step:
            return True
    return False


def _edge(case: Case, below: int, above: int) -> Edge:
    """The edge between two pieces. Any others between them hold no value that it must place."""
    pieces = case.pieces
    if above % 2:
        return Edge(pieces.high(above), "left")
    if below % 2:
        return Edge(pieces.low(below), "right")
    cut = pieces.high(below)
    is_right = any(test.operator in ("<=", ">") and cut in test.values for test in case.comparisons)
    return Edge(cut, "right" if is_right else "left")


def _groups(case: Case) -> Bins:
    bins = Bins({"type": case.type, "groups": [], "special": []}, [])
    for step in case.ends:
        if not (categories := _listed(case, step)):
            continue
        if _remark(step) == "special":
            bins.reserved[f"special_{len(bins.fields['special'])}"] = step
            bins.fields["special"].append(categories)
        elif _remark(step) == "rare" and "rare" not in bins.reserved:
            bins.reserved["rare"], bins.fields["rare"] = step, categories
        else:
            bins.regular.append(step)
            bins.fields["groups"].append(categories)
    bins.reserved["unseen"] = case.end_of[0]
    return bins


def _listed(case: Case, step: Step) -> list[Any]:
    """The constants that end up at a step, in the order in which it names them."""
    taken = [
        case.pieces.low(piece) for piece in members(step.takes & case.pieces.values) if piece % 2
    ]
    named = (value for test in step.comparisons for value in test.values)
    places = {value: place for place, value in enumerate(dict.fromkeys(named))}
    return sorted(taken, key=lambda value: places.get(value, len(places)))


def _remark(step: Step) -> str:
    """The first word of the comment after a step's result, by which `generate` marks some."""
    nodes = step.branch.result.walk() if step.branch.result else ()
    words = " ".join(comment for node in nodes for comment in node.comments or ()).split()
    return words[0] if words else ""


def _is_generated(case: Case) -> bool:
    """Whether it ends as `generate` ends a CASE, with a branch for all that is not missing."""
    last_when = case.steps[-2]
    return last_when.claims == case.pieces.values and len(last_when.comparisons) == 1
