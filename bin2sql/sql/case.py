"""A rule as one CASE expression, and a feature's outputs as such CASEs."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import Output
from bin2sql.spec.rules import (
    MISSING,
    RARE,
    UNSEEN,
    Edge,
    Grid,
    Groups,
    Intervals,
    Rule,
    special_id,
)
from bin2sql.sql import literals
from bin2sql.sql.conditions import Operand, operand
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.layout import WIDTH
from bin2sql.wording import flag, switch

# A longer run of intervals is split into nested CASEs, so that no value meets many comparisons.
_FLAT = 24
_FAN_OUT = 10

Interval = tuple[Edge | None, str]  # its upper edge, and its result


class _Branch(NamedTuple):
    test: str
    result: str
    note: str = ""


def output_case(feature: Feature, output: Output, dialect: Dialect, values: Sequence[str]) -> str:
    """The CASE for one output. `values` has SQL for the input of each of the feature's parts."""
    if all(value is None for value in output.by_id.values()):  # such a CASE would have no type
        return dialect.cast("NULL", dialect.types[output.kind.sql_type])
    results = {bin_id: literals.result(output, bin_id, dialect) for bin_id in output.by_id}
    return results_case(feature, results, dialect, values, compact=not output.kind.table_column)


def results_case(
    feature: Feature,
    results: Mapping[int, str],
    dialect: Dialect,
    values: Sequence[str],
    compact: bool = False,
) -> str:
    """The CASE that gives the SQL for each of a feature's ids."""
    require_small(feature, dialect)
    if isinstance(feature.rule, Grid):
        return _grid_case(feature.rule, results, dialect, values)
    return rule_case(feature.rule, results, dialect, values[0], compact)


def flag_case(
    feature: Feature, results: Mapping[int, str], dialect: Dialect, values: Sequence[str]
) -> str:
    """A short CASE that gives the SQL for each id, where most ids have the same."""
    if isinstance(feature.rule, Grid):
        return _grid_case(feature.rule, results, dialect, values)
    column = operand(feature.rule, dialect, values[0])
    branches, otherwise = _rule_branches(feature.rule, results, column, compact=True)
    while branches and branches[-1].result == otherwise:
        branches.pop()
    if not branches:
        return otherwise
    sql = column.case(
        [f"WHEN {branch.test} THEN {branch.result}" for branch in branches], otherwise
    )
    line = " ".join(part.strip() for part in sql.split("\n"))  # no literal holds a line break
    return line if len(line) <= 2 * WIDTH else sql


def id_case(rule: Rule, dialect: Dialect, value: str) -> str:
    """The CASE that gives the ids of intervals or groups."""
    return rule_case(rule, {bin_id: str(bin_id) for bin_id in rule.keys}, dialect, value)


def rule_case(
    rule: Rule, results: Mapping[int, str], dialect: Dialect, value: str, compact: bool = False
) -> str:
    """A CASE on `value`, which is a name or in brackets, that gives the SQL for its bin's id.

    A `compact` one leaves out the tests between bins that have the same result.
    """
    column = operand(rule, dialect, value)
    branches, otherwise = _rule_branches(rule, results, column, compact)
    return column.case(_spelled(branches), otherwise, "  -- missing")


def _rule_branches(
    rule: Rule, results: Mapping[int, str], column: Operand, compact: bool
) -> tuple[list[_Branch], str]:
    """The branches for values that are present, and the result for missing ones."""

    def result(bin_id: int) -> str:
        return results[rule.final_id(bin_id)]

    branches = [
        _Branch(column.one_of(codes), result(special_id(j)), f"  -- special {j}")
        for j, codes in enumerate(rule.special)
    ]
    if isinstance(rule, Groups):
        sets = [(i, group, "") for i, group in enumerate(rule.groups)]
        for bin_id, categories, note in (*sets, (RARE, rule.rare, "  -- rare")):
            is_needless = bool(categories) and compact and result(bin_id) == result(UNSEEN)
            if categories and not is_needless:
                branches.append(_Branch(column.one_of(categories), result(bin_id), note))
        branches.append(_Branch(column.present, result(UNSEEN), "  -- unseen"))
    elif isinstance(rule, Intervals):
        intervals = [(edge, result(i)) for i, edge in enumerate((*rule.edges, None))]
        below, top = _interval_branches(column, _joined(intervals) if compact else intervals)
        branches += [*below, _Branch(column.present, top)]
    return branches, result(MISSING)


def _spelled(branches: Sequence[_Branch]) -> list[str]:
    return [f"WHEN {test} THEN {result}{note}" for test, result, note in branches]


def _grid_case(
    grid: Grid, results: Mapping[int, str], dialect: Dialect, values: Sequence[str]
) -> str:
    """One axis's CASE, whose results are the next one's. A row meets each axis's tests once."""
    order = _nesting(grid)

    def nested(chosen: dict[int, int]) -> str:
        if len(chosen) == len(order):
            return results[grid.by_combination[tuple(chosen[a] for a in range(len(order)))]]
        axis = order[len(chosen)]
        rule = grid.axes[axis]
        inner = {bin_id: nested({**chosen, axis: bin_id}) for bin_id in rule.keys}
        if len(distinct := set(inner.values())) == 1:
            return distinct.pop()
        return rule_case(rule, inner, dialect, values[axis], compact=True)

    return nested({})


def _nesting(grid: Grid) -> list[int]:
    """The axes from the outermost in. Inner CASEs are repeated, so long lists go outside."""
    lengths = [len(axis.listed) for axis in grid.axes]
    long_axes = [axis for axis, length in enumerate(lengths) if length > _FLAT]
    short_axes = [axis for axis, length in enumerate(lengths) if length <= _FLAT]
    return sorted(long_axes, key=lambda axis: -lengths[axis]) + short_axes


def too_large(rule: Rule, dialect: Dialect) -> str | None:
    """What makes a rule too large for a CASE in this dialect, if anything does."""
    categories, branches, unit = len(rule.listed), rule.size, "bins"
    if isinstance(rule, Grid):
        categories, branches, unit = 0, 1, "combinations"
        for axis in (rule.axes[place] for place in _nesting(rule)):
            categories += branches * len(axis.listed)
            branches *= len(axis.keys)
    sizes = (
        (categories, dialect.limits.listed, "categories"),
        (branches, dialect.limits.branches, unit),
    )
    for size, limit, name in sizes:
        if size > limit:
            return f"{size:,} {name}, and {dialect.name} can take {limit:,}"
    return None


def require_small(feature: Feature, dialect: Dialect) -> None:
    if excess := too_large(feature.rule, dialect):
        raise Bin2SqlError(
            f"feature {feature.name!r} has {excess} in a CASE. Join its dimension table instead: "
            f"load it with `{flag('--emit', 'tables')}`, then use `{flag('--emit', 'select')} "
            f"{switch('--join-tables')}`."
        )


def _joined(intervals: Sequence[Interval]) -> list[Interval]:
    """Neighbouring intervals with the same result as one."""
    following = [*(result for _, result in intervals[1:]), None]
    pairs = zip(intervals, following, strict=True)
    return [(edge, result) for (edge, result), next_result in pairs if result != next_result]


def _interval_branches(column: Operand, intervals: Sequence[Interval]) -> tuple[list[_Branch], str]:
    """A branch for each interval but the highest, and the result for that one."""
    if len(intervals) > _FLAT:
        size = max(_FAN_OUT, math.ceil(len(intervals) / _FAN_OUT))
        runs = [intervals[start : start + size] for start in range(0, len(intervals), size)]
        intervals = [(run[-1][0], _nested(column, run)) for run in runs]
    *lower, (_, top) = intervals
    return [_Branch(column.below(*edge), result) for edge, result in lower if edge], top


def _nested(column: Operand, run: Sequence[Interval]) -> str:
    """The CASE that tells a run of intervals apart, or the result of a lone one."""
    if all(result == "NULL" for _, result in run):  # a CASE of nothing but NULL has no type
        return "NULL"
    branches, top = _interval_branches(column, run)
    return column.case(_spelled(branches), top) if branches else top
