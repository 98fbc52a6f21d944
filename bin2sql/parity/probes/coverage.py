"""Whether probes can prove a saved expression, and which values they must then include.

They can if it is a CASE of constants whose conditions compare the column with constants. Its
answer then changes only at those constants, so probes at and around them try every case.
"""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from sqlglot import exp

from bin2sql.cases.branches import (
    ORDERINGS,
    NotRead,
    Test,
    at_any_depth,
    branches_of,
    shape,
    varies,
)
from bin2sql.cases.constants import as_moment, value_of
from bin2sql.cases.generated import generated_operands, generated_tests
from bin2sql.spec.rules import Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL
from bin2sql.sql.dialects.dialect import Dialect

_NOT_COVERED = "tests {}, which probes cannot cover"


class Coverage:
    """Judges SQL for one feature. The column may be wrapped only as `generate` wraps it."""

    def __init__(self, rule: Rule, dialect: Dialect) -> None:
        self.rule, self.dialect = rule, dialect
        tests = generated_tests(rule, dialect)
        self._generated_tests = {shape(test.node) for test in tests}
        self._operands = set(map(shape, generated_operands(rule, dialect, tests)))

    def probe_points(self, tree: exp.Expr) -> list[Any]:
        """The values, beyond the spec's own, at which an expression's answer may change."""
        tree = tree.unnest()
        if not isinstance(tree, exp.Case):
            value_of(tree, self.dialect)  # which refuses a result that varies
            return []
        points = []
        for branch in at_any_depth(branches_of(tree)):
            for test in branch.tests:
                if not varies(test.operand):
                    value_of(test.node, self.dialect)
                elif shape(test.node) not in self._generated_tests:
                    points += self._points(test)
            if branch.result is not None and not branch.inner:
                value_of(branch.result, self.dialect)
        return points

    def _points(self, test: Test) -> list[Any]:
        ordered_text = self.rule.type == "text" and test.operator in ORDERINGS
        if not test.operator or ordered_text or shape(test.operand) not in self._operands:
            raise NotRead(_NOT_COVERED, test.node)
        points = []
        for constant in test.constants:
            value = value_of(constant, self.dialect)
            if self.rule.type == "boolean" or value is None or _is_non_finite(value):
                continue  # such values are always probed
            probes = as_probes([value], self.rule)
            if not probes or not _is_exact(value, probes[0], self.rule):
                raise NotRead(_NOT_COVERED, test.node)
            points += probes
            if self.rule.type == "text" and self.dialect.text.end:
                points.append(probes[0].removesuffix(self.dialect.text.end))
        return points


def _is_non_finite(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _is_exact(value: Any, point: Any, rule: Rule) -> bool:
    """Whether a probe can be this very value, rather than one beside it."""
    if rule.type in NUMERIC:
        subnormal = 0 < abs(point) < sys.float_info.min
        return not subnormal and (point == value or Decimal(repr(point)) == Decimal(value))
    return rule.type in TEMPORAL or isinstance(value, str | bytes)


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
        return [as_moment(constant)]
    text = constant.decode() if isinstance(constant, bytes) else str(constant)
    return [text] if rule.type == "text" else []
