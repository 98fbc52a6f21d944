"""How `generate` spells its tests, so that a reader of CASEs can see through its casts.

Nothing here knows a dialect. It has `generate` write some CASEs, and looks at those.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cache

from sqlglot import exp

from bin2sql.cases.branches import Branch, Test, at_any_depth, branches_of, shape, varies
from bin2sql.spec.rules import Groups, Intervals, Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType
from bin2sql.sql.case import id_case
from bin2sql.sql.conditions import operand
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.simulate import has_shape, parse

_MOMENT = datetime(2024, 1, 31, 9)
# Between them, these take each of a dialect's ways to wrap a column and to spell a constant.
_SAMPLES: tuple[Rule, ...] = (
    Intervals("number", (0.5,), special=((0.0, 1.0),)),
    Intervals("integer", (2,), special=((0, 1),)),
    Groups("text", (("a",), ("it's\\\né", "b"))),
    Intervals("date", (date(2024, 1, 31),), special=((date(2024, 1, 1),),)),
    Intervals("timestamp", (_MOMENT,), special=((_MOMENT,),)),
    Intervals("timestamptz", (_MOMENT.replace(tzinfo=UTC),), special=((_MOMENT,),)),
)


def generated_branches(rule: Rule, dialect: Dialect) -> list[Branch]:
    """Every branch of the CASE that gives a rule's ids for a column `x`."""
    case = parse(id_case(rule, dialect, "x"), dialect)
    assert isinstance(case, exp.Case)
    return list(at_any_depth(branches_of(case)))


def generated_tests(rule: Rule, dialect: Dialect) -> list[Test]:
    return [test for branch in generated_branches(rule, dialect) for test in branch.tests]


def generated_operands(rule: Rule, dialect: Dialect, tests: list[Test]) -> list[exp.Expr]:
    """The forms in which a column `x` may be compared, given the rule's generated tests."""
    forms = ["x", operand(rule, dialect, "x").key]
    if rule.type in NUMERIC:
        forms.append(dialect.numbers.to_double.format("x"))
    return [
        *(parse(form, dialect) for form in forms),
        *(test.operand for test in tests if test.operator),
    ]


@dataclass
class _Spellings:
    """All that the samples show of one dialect."""

    # Each wrapping of a column, by its shape, with the types that it is for.
    wrappers: dict[Hashable, tuple[exp.Expr, set[ValueType]]] = field(default_factory=dict)
    presence_test: exp.Expr | None = None  # which says that a number is neither NULL nor NaN
    functions: set[str] = field(default_factory=set)


@cache
def _spellings(dialect: Dialect) -> _Spellings:
    spellings = _Spellings()
    for rule in _SAMPLES:
        if rule.type in TEMPORAL and rule.type not in dialect.times:
            continue
        tests = generated_tests(rule, dialect)
        if rule.type in NUMERIC and tests[-1].operator != "is":
            spellings.presence_test = tests.pop().node
        for form in generated_operands(rule, dialect, tests):
            if not isinstance(form := form.unnest(), exp.Column):
                spellings.wrappers.setdefault(shape(form), (form, set()))[1].add(rule.type)
        for constant in (constant for test in tests for constant in test.constants):
            spellings.functions.update(map(function_name, constant.walk()))
    for spelled in dialect.numbers.non_finite.values():
        spellings.functions.update(map(function_name, parse(spelled, dialect).walk()))
    return spellings


def unwrapped(node: exp.Expr, dialect: Dialect) -> tuple[exp.Expr, set[ValueType]]:
    """What stands inside one of `generate`'s wrappings, and the types that it wraps so.

    Any other SQL comes back as it is, with no types.
    """
    if not isinstance(node, exp.Column):
        for pattern, types in _spellings(dialect).wrappers.values():
            holes: dict[str, exp.Expr] = {}
            if has_shape(pattern, node, holes) and varies(holes["x"]):
                return holes["x"].unnest(), types
    return node, set()


def tested_for_presence(test: Test, dialect: Dialect) -> exp.Expr | None:
    """The number of which a test asks, in `generate`'s way, whether it is neither NULL nor NaN.

    Where that way is NOT IN, the test is what follows the NOT.
    """
    if isinstance(test.operand, exp.Column):
        return None
    pattern = _spellings(dialect).presence_test
    holes: dict[str, exp.Expr] = {}
    return holes["x"].unnest() if pattern and has_shape(pattern, test.node, holes) else None


def constant_functions(dialect: Dialect) -> set[str]:
    """The functions with which `generate` spells a constant."""
    return _spellings(dialect).functions


def function_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key
