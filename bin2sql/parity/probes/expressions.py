"""Rows that probe through an expression, in each type that its columns might have."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.parity.probes.solving import landing_rows
from bin2sql.parity.probes.values import Rows, as_table, candidates, distinct, storages_for
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.expressions.terms import ARITHMETIC, EQUALITIES, INEQUALITIES, Term
from bin2sql.spec.values import Value
from bin2sql.sql.dialects.dialect import Dialect

_GENERAL = 160  # rows of awkward inputs in a table
_POINTS = 80  # of the feature's, each of which takes three rows
_TEXT_POINTS = 40  # each of which takes seven
_INNER_TERMS = 6
_INNER_POINTS = 4
_COMPARING = (*EQUALITIES, *INEQUALITIES, "between", "in", "nullif", "switch")
_TEXT_FUNCTIONS = ("trim", "lower", "upper", "left", "substring")


def expression_probes(
    expression: Expression, points: Sequence[Value], dialect: Dialect
) -> list[tuple[str, pa.Table]]:
    """Tables of the expression's columns, each named for how it stores them.

    They hold awkward inputs, and inputs whose result is on or right beside each of `points`. All
    are values that the dialect's engine can hold, and none falls in one of its gaps.
    """
    return [
        (name, probe_table(expression, points, dialect, storages))
        for name, storages in storages_for(expression)
    ]


def probe_table(
    expression: Expression, points: Sequence[Value], dialect: Dialect, storages: Mapping[str, str]
) -> pa.Table:
    """The probes for one way of storing the columns."""
    choices = {
        column: candidates(expression, storage, dialect) for column, storage in storages.items()
    }
    general = _combinations(choices)
    rows = [*general]
    for part, aims in _aims(expression, points):
        rows += chain.from_iterable(landing_rows(part, aims, storages, general))
    if not dialect.text.holds_nul:
        rows = [row for row in rows if not any(_has_nul(value) for value in row)]
    table = as_table(distinct(rows), storages)
    return table.filter(pa.array(within_reach(expression, table, dialect)))


def _aims(expression: Expression, points: Sequence[Value]) -> list[tuple[Expression, list[Value]]]:
    """The values to land on: the feature's, and the literals that computed terms meet."""
    inner: dict[Term, list[Value]] = {}
    for term in expression.root.walk():
        if term.name in _COMPARING:
            subject, *others = term.arguments
            others = others[:-1:2] if term.name == "switch" else others
            if subject.name == "literal":
                subject, others = others[0], [subject]
            written = [item.value for item in others if item.name == "literal"]
            if subject.arguments:  # a bare column meets the literals among its candidates
                inner.setdefault(subject, []).extend(v for v in written if v is not None)
    parts = _spread([(term, aims) for term, aims in inner.items() if aims], _INNER_TERMS)
    most = _TEXT_POINTS if expression.type == "text" else _POINTS
    return [
        (expression, _spread(points, most)),
        *((expression.part(term), _spread(aims, _INNER_POINTS)) for term, aims in parts),
    ]


def _has_nul(value: object) -> bool:
    return isinstance(value, str) and "\0" in value


def _combinations(choices: Mapping[str, Sequence[Any]]) -> Rows:
    """Every value of each column, then the first few of each against each other, then chance."""
    columns = list(choices.values())
    chance = random.Random(0)
    if math.prod(map(len, columns)) <= _GENERAL:
        return list(product(*columns))
    present = [[value for value in values if value is not None] for values in columns]
    longest = max(map(len, columns))
    # Equal inputs, and then each value beside others that do not hide it by being missing.
    rows = [tuple(values[place % len(values)] for values in columns) for place in range(longest)]
    rows = _spread(rows, _GENERAL // 2, first=8)
    for column, values in enumerate(columns):
        for value in _spread(values, max(4, _GENERAL // len(columns)), first=4):
            others = [chance.choice(items) for items in present]
            rows.append((*others[:column], value, *others[column + 1 :]))
    return _spread(rows, _GENERAL * 3 // 2)


def _spread(items: Sequence[Any], count: int, first: int = 0) -> list[Any]:
    """At most `count` items: the first few, and the rest evenly spaced."""
    if len(items) <= count:
        return list(items)
    places = np.linspace(first, len(items) - 1, count - first).astype(int)
    return [*items[:first], *(items[place] for place in places)]


def within_reach(expression: Expression, table: pa.Table, dialect: Dialect) -> Any:
    """Which rows neither stop the dialect's query nor fall in one of its listed gaps."""
    functions = dialect.functions
    columns = dict(zip(table.column_names, table.columns, strict=True))
    usable = np.ones(len(table), dtype=bool)

    def values(term: Term) -> pa.ChunkedArray:
        return evaluate(expression.part(term), columns)

    for term in dict.fromkeys(expression.root.walk()):
        if term.name in ARITHMETIC:
            left, right = (
                _doubles(values(replace(item, type="number"))) for item in term.arguments
            )
            usable &= ~_leaves_range(term.name, left, right)
            if "nan" not in dialect.numbers.non_finite:
                # The engine makes NULL of inf - inf, unlike a simulation.
                usable &= ~(np.isinf(left) & np.isinf(right))
                usable &= ~(np.isinf(left) & (right == 0)) & ~((left == 0) & np.isinf(right))
        elif term.name in _TEXT_FUNCTIONS:
            case_gap = {"lower": functions.lower_gap, "upper": functions.upper_gap}.get(term.name)
            if gap := "|".join(filter(None, (case_gap, functions.text_gap))):
                texts = values(term.arguments[0]).to_pylist()
                usable &= np.array([not re.search(gap, text or "") for text in texts], dtype=bool)
    return usable


def _doubles(values: pa.ChunkedArray) -> Any:
    return np.array(values.to_pylist(), dtype=np.float64)


def _leaves_range(operator: str, left: Any, right: Any) -> Any:
    """Where finite operands give a result too large for a double, or too small for a normal one."""
    operations = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
    with np.errstate(all="ignore"):
        size = np.abs(operations[operator](left, right))
    ordinary = np.isfinite(left) & np.isfinite(right) & (left != 0) & (right != 0)
    vanishes = (size < np.finfo(np.float64).tiny) & ((size != 0) | (operator in "*/"))
    return ordinary & (np.isinf(size) | vanishes)
