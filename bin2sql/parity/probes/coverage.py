"""Whether probes can prove a saved expression, and which values they must then include.

They can if it is a CASE of constants whose conditions compare the column with constants. Its
answer then changes only at those constants, so probes at and around them try every case.
"""

import math
import re
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlglot import exp

from bin2sql.engines.duckdb import DuckDB
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.rules import Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL
from bin2sql.sql.case import id_case
from bin2sql.sql.conditions import operand
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.simulate import parse, to_duckdb

_EQUALITIES = (exp.EQ, exp.NEQ, exp.In, exp.Is)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_TEXTS = (exp.Literal, exp.National, exp.ByteString, exp.RawString, exp.UnicodeString)
# What a constant may be made of, besides the functions with which the dialect spells one.
_CONSTANT_PARTS = (
    *_TEXTS,
    *(exp.Null, exp.Boolean, exp.HexString, exp.Introducer, exp.Identifier, exp.Paren),
    *(exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.DPipe, exp.Concat),
    *(exp.Cast, exp.DataType, exp.DataTypeParam),
)
_AWKWARD_TEXT = "it's\\\né"  # takes each of a dialect's ways to spell text
_FINER_THAN_PROBES = re.compile(r":\d\d\.\d{7}")


class NotCovered(Exception):
    """Some SQL that no set of probes can prove."""

    def __init__(self, part: exp.Expr) -> None:
        self.part = part


class Coverage:
    """Judges SQL for one feature. The column may be wrapped only as `generate` wraps it."""

    def __init__(self, rule: Rule, dialect: Dialect, duckdb: DuckDB) -> None:
        self.rule, self.dialect, self.duckdb = rule, dialect, duckdb
        generated = parse(id_case(rule, dialect, "x"), dialect)
        tests = [test for test in _parts(generated) if _reads_column(test)]
        self._generated_tests = set(map(_shape, tests))
        forms = ["x", operand(rule, dialect, "x").key]
        forms += [dialect.numbers.to_double.format("x")] * (rule.type in NUMERIC)
        operands = [parse(form, dialect) for form in forms]
        constants = [parse(dialect.text.literal(_AWKWARD_TEXT), dialect)]
        constants += [part for part in _parts(generated) if not _reads_column(part)]
        for compared, others in filter(None, map(_sides, tests)):
            operands.append(compared)
            constants += others
        self._operands = {_shape(operand) for operand in operands}
        self._functions = {_kind(node) for constant in constants for node in constant.walk()}

    def probe_points(self, tree: exp.Expr) -> list[Any]:
        """The values, beyond the spec's own, at which an expression's answer may change."""
        points = []
        for part in _parts(tree):
            if not _reads_column(part):
                self._value(part)
            elif _shape(part) not in self._generated_tests:
                points += self._points(part)
        return points

    def _points(self, test: exp.Expr) -> list[Any]:
        sides = _sides(test)
        ordered_text = self.rule.type == "text" and isinstance(test, _ORDERINGS)
        if not sides or ordered_text or _shape(sides[0]) not in self._operands:
            raise NotCovered(test)
        points = []
        for constant in sides[1]:
            value = self._value(constant)
            if self.rule.type == "boolean" or value is None or _is_non_finite(value):
                continue  # such values are always probed
            probes = as_probes([value], self.rule)
            if not probes or not _is_exact(value, probes[0], self.rule):
                raise NotCovered(test)
            points += probes
            if self.rule.type == "text" and self.dialect.text.end:
                points.append(probes[0].removesuffix(self.dialect.text.end))
        return points

    def _value(self, constant: exp.Expr) -> Any:
        """A constant's value. It must be the same on every day, and in every database."""
        if isinstance(constant, _TEXTS):
            return _number(constant.name) if constant.is_number else constant.name
        for node in constant.walk():
            if not isinstance(node, _CONSTANT_PARTS) and _kind(node) not in self._functions:
                raise NotCovered(constant)
        if constant.is_number:  # a negative one
            return -self._value(constant.this)
        with suppress(Bin2SqlError, OverflowError):
            return self.duckdb.query(f"SELECT {to_duckdb(constant, self.dialect)}")[0][0].as_py()
        raise NotCovered(constant)


def _parts(tree: exp.Expr) -> Iterator[exp.Expr]:
    """A CASE's results and its single tests, at any depth."""
    tree = tree.unnest()
    if not isinstance(tree, exp.Case):
        if _reads_column(tree):  # a result that varies with the value
            raise NotCovered(tree)
        yield tree
        return
    for branch in tree.args["ifs"]:
        if tree.this:  # CASE x WHEN 1
            yield exp.EQ(this=tree.this.copy(), expression=branch.this.copy())
        else:
            yield from _tests(branch.this)
        yield from _parts(branch.args["true"])
    if default := tree.args.get("default"):
        yield from _parts(default)


def _tests(condition: exp.Expr) -> Iterator[exp.Expr]:
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, exp.And | exp.Or | exp.Not | exp.Paren):
            pending += node.iter_expressions()
        else:
            yield node


def _sides(test: exp.Expr) -> tuple[exp.Expr, list[exp.Expr]] | None:
    """What a test compares with constants, and those, if that is what it does."""
    if not isinstance(test, _EQUALITIES + _ORDERINGS):
        return None
    sides = [side.unnest() for side in test.iter_expressions()]
    varying = [side for side in sides if _reads_column(side)]
    if len(varying) != 1:
        return None
    return varying[0], [side for side in sides if side is not varying[0]]


def _reads_column(tree: exp.Expr) -> bool:
    return tree.find(exp.Column) is not None


def _kind(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def means_the_same(one: exp.Expr, other: exp.Expr) -> bool:
    """Whether two trees differ only in layout, comments and letter case."""
    names = [
        [c.name.casefold() for c in tree.find_all(exp.Column, bfs=False)] for tree in (one, other)
    ]
    return _shape(one) == _shape(other) and names[0] == names[1]


def _shape(node: Any) -> Hashable:
    """A tree without what changes no meaning: comments, brackets, and the case of keywords."""
    if isinstance(node, list):
        return tuple(map(_shape, node))
    if not isinstance(node, exp.Expr):
        return str(node).lower()
    if isinstance(node, exp.Paren):
        return _shape(node.this)
    if isinstance(node, exp.Column):
        return exp.Column
    if isinstance(node, _TEXTS) and not node.is_number:
        return type(node), node.name
    return type(node), frozenset((key, _shape(part)) for key, part in node.args.items() if part)


def _number(digits: str) -> Decimal | float:
    return float(digits) if "e" in digits.lower() else Decimal(digits)


def _is_non_finite(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _is_exact(value: Any, point: Any, rule: Rule) -> bool:
    """Whether a probe can be this very value, rather than one beside it."""
    if rule.type in NUMERIC:
        subnormal = 0 < abs(point) < sys.float_info.min
        return not subnormal and (point == value or Decimal(repr(point)) == Decimal(value))
    if rule.type in TEMPORAL:
        whole_micros = not isinstance(value, Decimal) or value * 10**6 % 1 == 0
        return whole_micros and not _FINER_THAN_PROBES.search(str(value))
    return isinstance(value, str | bytes)


def as_probes(constants: Sequence[Any], rule: Rule) -> list[Any]:
    """The constants from some SQL that can be read as values of the feature's type."""
    probes = []
    for constant in constants:
        with suppress(ValueError, ArithmeticError, TypeError):  # it is no value of this type
            probes += _as_probe(constant, rule)
    return probes


def _as_probe(constant: Any, rule: Rule) -> list[Any]:
    if rule.type in NUMERIC:
        exact = Decimal(constant)
        whole = exact == int(exact) and abs(exact) <= 2**63
        return [int(exact) if whole else float(exact)] if abs(float(exact)) < float("inf") else []
    if rule.type in TEMPORAL:
        if isinstance(constant, Decimal):  # seconds since 1970
            return [datetime(1970, 1, 1) + timedelta(microseconds=int(constant * 10**6))]
        moment = datetime.fromisoformat(str(constant).removesuffix(" UTC"))
        return [moment.astimezone(UTC) if moment.tzinfo else moment]
    text = constant.decode() if isinstance(constant, bytes) else str(constant)
    return [text] if rule.type == "text" else []
