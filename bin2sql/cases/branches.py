"""A parsed CASE as branches and tests. Whatever reads a CASE starts here."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from sqlglot import ErrorLevel, exp

TEXTS = (exp.Literal, exp.National, exp.ByteString, exp.RawString, exp.UnicodeString)
ORDERINGS = ("<", "<=", ">", ">=", "between")

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.EQ: "in",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Is: "is",
    exp.NullSafeEQ: "is",
    exp.NullSafeNEQ: "is not",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_VARYING = (exp.Column, exp.Parameter, exp.Placeholder, exp.AggFunc, exp.Window, exp.Query)
_PART_SHOWN = 80


class NotRead(Exception):
    """Some SQL whose meaning cannot be known exactly.

    `reason` follows the name of the CASE in a sentence, and has `{}` where any `part` is to stand.
    """

    def __init__(self, reason: str, part: exp.Expr | None = None) -> None:
        self.reason, self.part = reason, part


@dataclass(slots=True)
class Test:
    """A condition with no AND, OR or NOT. It has an `operator` if it compares with constants."""

    node: exp.Expr
    operator: str | None  # "in" stands for `=` too
    operand: exp.Expr
    constants: list[exp.Expr]


@dataclass(slots=True)
class Logic:
    operator: str  # "and", "or" or "not"
    parts: "list[Test | Logic]"


@dataclass(slots=True)
class Branch:
    """A WHEN, or the ELSE. A CASE with no ELSE ends in a branch with no condition and no result."""

    case: exp.Case
    place: int  # among the branches of its CASE
    condition: Test | Logic | None
    result: exp.Expr | None
    inner: "list[Branch]"  # those of the result, if that is a CASE

    @property
    def tests(self) -> list[Test]:
        tests, pending = [], [self.condition]
        while pending:
            part = pending.pop()
            if isinstance(part, Logic):
                pending += reversed(part.parts)
            elif part is not None:
                tests.append(part)
        return tests


def branches_of(case: exp.Case) -> list[Branch]:
    """The WHENs of either form of CASE, and then its ELSE."""
    subject = case.this.unnest() if case.this else None
    if isinstance(subject, exp.Boolean) and subject.this:  # CASE TRUE WHEN x < 5
        subject = None
    pairs: list[tuple[Test | Logic | None, exp.Expr | None]] = []
    for when in case.args.get("ifs") or ():
        if subject is None:
            condition = _condition(when.this)
        else:
            equality = exp.EQ(this=subject.copy(), expression=when.this.copy())
            condition = _comparison(equality, "in", subject, when.this.unnest())
        pairs.append((condition, when.args.get("true")))
    pairs.append((None, case.args.get("default")))
    branches = []
    for place, (test, written) in enumerate(pairs):
        result = None if written is None else without_brackets(written)
        inner = branches_of(result) if isinstance(result, exp.Case) else []
        branches.append(Branch(case, place, test, result, inner))
    return branches


def at_any_depth(branches: list[Branch]) -> Iterator[Branch]:
    """Each branch in the order in which it is written, those of inner CASEs included."""
    for branch in branches:
        yield branch
        yield from at_any_depth(branch.inner)


def _condition(node: exp.Expr) -> Test | Logic:
    node = without_brackets(node)
    if isinstance(node, exp.And | exp.Or):
        return Logic(node.key, [_condition(part) for part in node.flatten()])
    if isinstance(node, exp.Not):
        return Logic("not", [_condition(node.this)])
    test = _test(node)
    return Logic("not", [test]) if node.args.get("negate") else test


def _test(node: exp.Expr) -> Test:
    operator, others = "in", []
    if isinstance(node, exp.In):
        others = node.expressions
    elif isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):
        array = without_brackets(node.expression.this)  # which is how PostgreSQL saves an IN
        others = array.expressions if isinstance(array, exp.Array) else []
    elif type(node) in _OPERATORS:
        left, right = without_brackets(node.this), without_brackets(node.expression)
        return _comparison(node, _OPERATORS[type(node)], left, right)
    elif isinstance(node, exp.Between) and not node.args.get("symmetric"):
        operator, others = "between", [node.args["low"], node.args["high"]]
    elif isinstance(node, exp.Anonymous) and node.name.lower() == "isnull" and node.expressions:
        return Test(node, "is", without_brackets(node.expressions[0]), [exp.Null()])
    if others and varies(node.this) and not any(map(varies, others)):
        constants = [without_brackets(other) for other in others]
        return Test(node, operator, without_brackets(node.this), constants)
    return Test(node, None, node, [])


def _comparison(node: exp.Expr, operator: str, left: exp.Expr, right: exp.Expr) -> Test:
    left_varies, right_varies = varies(left), varies(right)
    if left_varies and not right_varies:
        return Test(node, operator, left, [right])
    if right_varies and not left_varies:
        return Test(node, _MIRRORED.get(operator, operator), right, [left])
    return Test(node, None, node, [])


def without_brackets(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def varies(node: exp.Expr) -> bool:
    """Whether some SQL reads a column, a parameter or other rows."""
    if isinstance(node, exp.Literal):
        return False
    return isinstance(node, exp.Column) or node.find(*_VARYING) is not None


def columns_in(node: exp.Expr) -> set[str]:
    """The names of the columns that some SQL reads, in lower case."""
    return {column.name.casefold() for column in node.find_all(exp.Column)}


def shape(node: Any) -> Hashable:
    """A tree without its columns' names, its comments, its brackets and the case of keywords."""
    if isinstance(node, list):
        return tuple(map(shape, node))
    if not isinstance(node, exp.Expr):
        return str(node).lower()
    if isinstance(node, exp.Paren):
        return shape(node.this)
    if isinstance(node, exp.Column):
        return exp.Column
    if isinstance(node, TEXTS) and not node.is_number:
        return type(node), node.name
    return type(node), frozenset((key, shape(part)) for key, part in node.args.items() if part)


def meaning(node: exp.Expr) -> Hashable:
    """What two trees share if they differ only in layout, comments, letter case and tables."""
    node = without_brackets(node)
    if isinstance(node, exp.Column):
        return node.name.casefold()
    columns = node.find_all(exp.Column, bfs=False)
    return shape(node), tuple(column.name.casefold() for column in columns)


def excerpt(node: exp.Expr, dialect: str) -> str:
    """Some SQL on one short line."""
    if isinstance(node, exp.Column):
        return node.name
    sql = node.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)
    return shorten(sql, _PART_SHOWN, placeholder=" ...")
