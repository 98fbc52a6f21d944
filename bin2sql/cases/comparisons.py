"""The tests of a CASE as comparisons of one input with Python values of one type."""

import math
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, time, timedelta
from decimal import Decimal
from typing import Any

from sqlglot import exp

from bin2sql.cases.branches import (
    ORDERINGS,
    Branch,
    Logic,
    NotRead,
    Test,
    at_any_depth,
    columns_in,
    meaning,
    shape,
    varies,
    without_brackets,
)
from bin2sql.cases.constants import as_moment, value_of
from bin2sql.cases.generated import generated_branches, tested_for_presence, unwrapped
from bin2sql.spec.rules import Intervals
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType
from bin2sql.sql.dialects.dialect import Dialect

_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:.+)?")
_DOUBLE_EXACT = 2**53
_FLOAT_EXACT = 2**24
_LARGEST_INTEGER = 2**64
_MICROSECOND = timedelta(microseconds=1)
# These are NULL just where the column within them is.
_KEEPING_NULL = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul),
    *(exp.Abs, exp.Floor, exp.Ceil, exp.Round, exp.Lower, exp.Upper, exp.Trim, exp.Length),
    *(exp.Year, exp.Month, exp.Day, exp.Extract, exp.Var, exp.DateDiff, exp.CurrentDate),
    *(exp.Cast, exp.DataType, exp.DataTypeParam, exp.TsOrDsToDate, exp.Div),
)


@dataclass(slots=True)
class Comparison:
    """A test, with the input that it is about and its constants' values."""

    input: exp.Expr
    key: Hashable  # the same for each spelling of the input
    operator: str
    values: list[Any]
    in_place_of_null: Any = None  # what COALESCE gives the test for a NULL
    # The types for which `generate` wraps the input as this test does, if it does.
    wrapped_as: set[ValueType] = field(default_factory=set)

    @property
    def is_null_test(self) -> bool:
        return self.operator in ("is", "is not") and self.values == [None]


def comparison_of(test: Test, dialect: Dialect) -> Comparison:
    """Read one test. `dialect` is the nearest that bin2sql writes."""
    if isinstance(test.node, exp.Column) and test.operator is None:
        return Comparison(test.node, meaning(test.node), "in", [True])
    if test.operator is None:
        raise NotRead("tests {}, which is no comparison with constants", test.node)
    if number := tested_for_presence(test, dialect):
        operator = "is" if test.operator == "in" else "is not"
        return Comparison(number, meaning(number), operator, [None])
    values = [value_of(constant, dialect) for constant in test.constants]
    subject, wrapped_as = unwrapped(test.operand, dialect)
    in_place_of_null = None
    if isinstance(subject, exp.Coalesce) and len(subject.expressions) == 1:
        fallback = without_brackets(subject.expressions[0])
        if not varies(fallback) and not (wrapped_as - set(NUMERIC)):
            subject, in_place_of_null = without_brackets(subject.this), value_of(fallback, dialect)
    if "text" in wrapped_as and (end := dialect.text.end):
        if not all(str(value).endswith(end) for value in values):
            raise NotRead("tests {}, which can never hold", test.node)
        values = [value.removesuffix(end) for value in values]
    return Comparison(
        subject, meaning(subject), test.operator, values, in_place_of_null, wrapped_as
    )


def by_input(comparisons: Sequence[Comparison]) -> list[list[Comparison]]:
    """The comparisons of each input, with the commonest input first.

    `x IS NULL` counts as a test of `floor(x)`, and of whatever else is NULL just where x is.
    """
    inputs: dict[Hashable, list[Comparison]] = {}
    for comparison in comparisons:
        inputs.setdefault(comparison.key, []).append(comparison)
    for key, tests in list(inputs.items()):
        if all(test.is_null_test and test.in_place_of_null is None for test in tests):
            for others in inputs.values():
                if others is not tests and _null_with(others[0].input) == key:
                    others += inputs.pop(key)
                    break
    groups = []
    for tests in inputs.values():  # a.x and b.x are two columns, and a bare x may be either
        tables = [_tables(test.input) for test in tests]
        named = list(dict.fromkeys(filter(None, tables))) or [""]
        pairs = list(zip(tests, tables, strict=True))
        groups += [[test for test, table in pairs if (table or named[0]) == n] for n in named]
    return sorted(groups, key=len, reverse=True)


def _tables(node: exp.Expr) -> str:
    if isinstance(node, exp.Column):
        return node.table.casefold()
    return " ".join(column.table.casefold() for column in node.find_all(exp.Column)).strip()


def _null_with(node: exp.Expr) -> str | None:
    """The name of the one column whose NULLs are just those of an expression, if it has one."""
    names = columns_in(node)
    for part in node.walk():
        may_divide_by_zero = isinstance(part, exp.Div) and varies(part.expression)
        if may_divide_by_zero or not isinstance(part, _KEEPING_NULL):
            return None
    return names.pop() if len(names) == 1 else None


def settle_type(comparisons: Sequence[Comparison], stated: ValueType | None) -> ValueType:
    """The type that the constants give their input. Their values become values of that type.

    The `stated` type of a column settles what the constants leave open, such as whether 1 is true.
    """
    written = [
        value
        for test in comparisons
        for value in (*test.values, test.in_place_of_null)
        if value is not None
    ]
    wrapped_as = {kind for test in comparisons for kind in test.wrapped_as}
    is_ordered = any(test.operator in ORDERINGS for test in comparisons)
    if not written and stated not in (None, *NUMERIC):
        raise NotRead("tests only for NULL")
    kind = _type_of(written, wrapped_as, is_ordered)
    if stated in TEMPORAL and kind in (*TEMPORAL, "text"):
        kind = "timestamptz" if stated == "timestamptz" else "timestamp"
    elif stated == "boolean" and set(written) <= {0, 1} and not is_ordered:
        kind = "boolean"
    for test in comparisons:
        try:
            test.values = [_as_type(value, kind) for value in test.values]
            test.in_place_of_null = _as_type(test.in_place_of_null, kind)
        except (ValueError, ArithmeticError):
            raise NotRead("compares {} with a constant that no spec holds", test.input) from None
        if kind in TEMPORAL and test.operator == "<":
            [moment] = test.values
            if moment and moment.microsecond % 1000 == 1:  # which is how `generate` writes <=
                test.operator, test.values = "<=", [moment - _MICROSECOND]
    moments = [value for test in comparisons for value in test.values if value]
    is_written_as_time = not wrapped_as and any(value in moments for value in written)
    if kind != "timestamp" or stated == "timestamp" or is_written_as_time:
        return kind
    return "date" if all(moment.time() == time() for moment in moments) else kind


def _type_of(written: Sequence[Any], wrapped_as: set[ValueType], is_ordered: bool) -> ValueType:
    if wrapped_as and wrapped_as <= set(TEMPORAL):
        return "timestamptz" if wrapped_as == {"timestamptz"} else "timestamp"
    if not written:  # it tests only for NULL
        return "number"
    if all(isinstance(value, bool) for value in written) and not is_ordered:
        return "boolean"
    if all(type(value) in (Decimal, float, int) for value in written):
        if wrapped_as <= set(NUMERIC):
            is_integer = all(type(value) is not float and value % 1 == 0 for value in written)
            return "integer" if is_integer and "number" not in wrapped_as else "number"
    elif all(isinstance(value, str | bytes) for value in written) and not is_ordered:
        if wrapped_as <= {"text"}:
            return "text"
    elif all(isinstance(value, date) or _ISO_TIME.fullmatch(str(value)) for value in written):
        try:
            is_zoned = any(as_moment(value).tzinfo for value in written)
        except ValueError:
            raise NotRead("compares with a time that no spec holds") from None
        return "timestamptz" if is_zoned else "timestamp"
    elif all(isinstance(value, str) for value in written):
        raise NotRead("puts text in order, which depends on the column's type and collation")
    raise NotRead("compares values of different types")


def _as_type(value: Any, kind: ValueType) -> Any:
    if value is None:
        return None
    if kind == "boolean":
        return bool(value)
    if kind == "text":
        return value.decode() if isinstance(value, bytes) else value
    if kind in TEMPORAL:
        return as_moment(value).replace(tzinfo=UTC if kind == "timestamptz" else None)
    if not math.isfinite(value):
        raise ValueError
    is_exact_integer = value == int(value) and (kind == "integer" or abs(value) < _DOUBLE_EXACT)
    return int(value) if is_exact_integer else float(value)


def with_plain_integers(branches: list[Branch], dialect: Dialect) -> list[Branch] | None:
    """The branches with plain tests in place of those that `generate` writes for long integers.

    Those tests are too involved to take apart. So their cuts and categories are guessed, and the
    guess stands if `generate` writes the same tests for it. Otherwise the answer is None.
    """
    whens = [branch for branch in at_any_depth(branches) if branch.condition]
    guesses = {id(branch): _guess(branch, dialect) for branch in whens}
    tests = [test for test in guesses.values() if test]
    sides = {"<": "left", "<=": "right"}
    edges = sorted({(t[1][0], sides[t[0]]) for t in tests if t[0] in sides})
    lists = [tuple(numbers) for operator, numbers in tests if operator == "in"]
    largest = max((abs(number) for _, numbers in tests for number in numbers), default=0)
    if not _FLOAT_EXACT < largest <= _LARGEST_INTEGER:
        return None
    closed: Any = tuple(side for _, side in edges)
    rule = Intervals("integer", tuple(cut for cut, _ in edges), closed, special=tuple(lists))
    regenerated = {_shapes(branch) for branch in generated_branches(rule, dialect)}
    columns = [c for b in whens for test in b.tests for c in test.node.find_all(exp.Column)]
    is_generated = all(_shapes(branch) in regenerated for branch in whens)
    if not is_generated or len(set(map(meaning, columns))) != 1:
        return None

    def plain(branch: Branch) -> Branch:
        condition = branch.condition
        if guess := guesses.get(id(branch)):
            constants: list[exp.Expr] = [exp.Literal.number(number) for number in guess[1]]
            condition = Test(columns[0], guess[0], columns[0], constants)
        return replace(branch, condition=condition, inner=list(map(plain, branch.inner)))

    return list(map(plain, branches))


def _guess(branch: Branch, dialect: Dialect) -> tuple[str, list[int]] | None:
    """The operator and the integers of a branch, if it is one of `generate`'s for integers."""
    is_either = isinstance(branch.condition, Logic) and branch.condition.operator == "or"
    test = branch.tests[-1 if is_either else 0]
    if test.operator not in ("<", "<=", "in"):
        return None
    try:
        return test.operator, [int(value_of(constant, dialect)) for constant in test.constants]
    except (NotRead, ValueError, TypeError, ArithmeticError):
        return None


def _shapes(branch: Branch) -> Hashable:
    operator = branch.condition.operator if isinstance(branch.condition, Logic) else None
    return operator, tuple(shape(test.node) for test in branch.tests)
