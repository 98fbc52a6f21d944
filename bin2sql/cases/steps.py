"""What a CASE over one input gives for every value.

Its answer changes only at its constants. So these part all values into pieces: each constant, the
values between two of them, those beyond the first and the last, and NULL. A set of pieces is an
integer with a bit for each, on which AND, OR and NOT are worked out for all values at once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

from sqlglot import exp

from bin2sql.cases.branches import (
    ORDERINGS,
    Branch,
    Logic,
    NotRead,
    Test,
    at_any_depth,
    branches_of,
    excerpt,
)
from bin2sql.cases.comparisons import (
    Comparison,
    by_input,
    comparison_of,
    settle_type,
    with_plain_integers,
)
from bin2sql.cases.constants import value_of
from bin2sql.errors import listing
from bin2sql.spec.values import NUMERIC, ValueType
from bin2sql.sql.dialects.dialect import Dialect

_DAY = timedelta(days=1)

Types = Mapping[str, ValueType]  # that the user has stated, by the columns' names in lower case


class Pieces:
    """The pieces into which some constants part all values, numbered in ascending order.

    The constant at place i is piece 2i + 1, and the even pieces lie between. NULL comes last.
    """

    def __init__(self, constants: Sequence[Any]) -> None:
        self.constants = constants
        self.count = 2 * len(constants) + 1  # without NULL
        self.number = {constant: 2 * place + 1 for place, constant in enumerate(constants)}
        self.null = 1 << self.count
        self.values = self.null - 1
        self.lowest, self.highest = 1, self.null >> 1

    def low(self, piece: int) -> Any:
        """The constant at or below a piece, or None below the first."""
        return self.constants[(piece - 1) // 2] if piece else None

    def high(self, piece: int) -> Any:
        """The constant at or above a piece, or None above the last."""
        return self.constants[piece // 2] if piece < self.count - 1 else None

    def whole_value(self, piece: int) -> Any:
        """A whole number, or a midnight, within a piece, or None if it holds none."""
        low, high = self.low(piece), self.high(piece)
        if piece % 2:
            return low if _floor(low) == low else None
        step: Any = _DAY if isinstance(self.constants[0], datetime) else 1
        try:
            if low is None:
                return _floor(high) if _floor(high) < high else high - step
            value = _floor(low) + step
        except OverflowError:
            return None
        return value if high is None or value < high else None

    @cached_property
    def whole(self) -> int:
        """The pieces that hold a whole number or a midnight."""
        return sum(1 << piece for piece in range(self.count) if self.whole_value(piece) is not None)

    def example(self, piece: int) -> Any:
        """A value within a piece of numbers or times, which is whole if it can be."""
        low, high = self.low(piece), self.high(piece)
        if piece % 2:
            return low
        if (whole := self.whole_value(piece)) is not None:
            return whole
        if low is None or high is None:
            return high if low is None else low
        if isinstance(low, datetime):
            return low + (high - low) / 2
        return float((Decimal(repr(low)) + Decimal(repr(high))) / 2)


def _floor(value: Any) -> Any:
    if isinstance(value, datetime):
        return datetime.combine(value, time(), value.tzinfo)
    return int(value // 1)


def members(pieces: int) -> Iterator[int]:
    """The numbers of the pieces in a set, in ascending order."""
    while pieces:
        lowest = pieces & -pieces
        yield lowest.bit_length() - 1
        pieces ^= lowest


@dataclass(slots=True, eq=False)
class Step:
    """A branch, with the pieces that it is for."""

    branch: Branch
    comparisons: list[Comparison]
    claims: int  # the pieces that reach its CASE and meet its condition
    takes: int  # those of them that no earlier branch has taken
    result: Any = None  # a constant's value, or else the parsed SQL
    inner: "list[Step]" = field(default_factory=list)

    @property
    def is_else(self) -> bool:
        return self.branch.condition is None

    @property
    def is_list(self) -> bool:
        """Whether it names its values one by one."""
        operators = {comparison.operator for comparison in self.comparisons}
        return operators <= {"in", "is"} and not self.is_else and not self.claims & 1


@dataclass
class Case:
    """A CASE that compares one input with constants."""

    input: exp.Expr
    type: ValueType  # `integer` and `date` describe the constants, and not the input
    pieces: Pieces
    steps: list[Step]
    comparisons: list[Comparison]

    @cached_property
    def is_ordered(self) -> bool:
        """Whether it has ranges, and not only categories."""
        return any(comparison.operator in ORDERINGS for comparison in self.comparisons)

    @cached_property
    def ends(self) -> list[Step]:
        """The steps that give a result, or for want of an ELSE give NULL, in written order."""
        return list(_ends(self.steps))

    @cached_property
    def end_of(self) -> list[Step]:
        """The step at which each piece ends up. The last is that of NULL."""
        by_piece = {piece: step for step in self.ends for piece in members(step.takes)}
        return [by_piece[piece] for piece in range(self.pieces.count + 1)]

    @property
    def computed_results(self) -> list[exp.Expr]:
        """Those of its results that are not constants."""
        return [step.result for step in self.ends if isinstance(step.result, exp.Expr)]

    @property
    def is_numeric(self) -> bool:
        return self.type in NUMERIC


def _ends(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield from _ends(step.inner) if step.inner else [step]


class SeveralInputs(NotRead):
    """A CASE that compares more than one input with constants."""

    def __init__(self, reading: "Reading") -> None:
        names = [excerpt(tests[0].input, reading.dialect.name) for tests in reading.inputs]
        super().__init__(f"tests several inputs: {listing(names, 3)}")
        self.reading = reading


class Reading:
    """The branches of a CASE with their tests read, whatever inputs those are about."""

    def __init__(self, branches: list[Branch], dialect: Dialect, types: Types) -> None:
        self.branches, self.dialect, self.types = branches, dialect, types
        tests = [test for branch in at_any_depth(branches) for test in branch.tests]
        self.comparisons = {id(test): comparison_of(test, dialect) for test in tests}
        self.inputs = by_input(list(self.comparisons.values()))

    def as_one_input(self) -> Case:
        """The CASE, if every test were about the commonest input."""
        if not self.inputs:
            raise NotRead("has no WHEN")
        comparisons = list(self.comparisons.values())
        subject = self.inputs[0][0].input
        stated = (
            self.types.get(subject.name.casefold()) if isinstance(subject, exp.Column) else None
        )
        kind = settle_type(comparisons, stated)
        constants = {value for test in comparisons for value in test.values}
        constants.update(test.in_place_of_null for test in comparisons)
        if kind == "boolean":
            constants |= {False, True}
        constants.discard(None)
        if not constants and kind not in NUMERIC:
            raise NotRead("tests only for NULL")
        pieces = Pieces(sorted(constants) or [0])  # any constant serves where it has none
        steps = self._steps(self.branches, pieces, pieces.values | pieces.null)
        return Case(subject, kind, pieces, steps, comparisons)

    def _steps(self, branches: list[Branch], pieces: Pieces, reaching: int) -> list[Step]:
        steps, left = [], reaching
        for branch in branches:
            claims = reaching
            if branch.condition:
                claims &= self._truth(branch.condition, pieces)[0]
            comparisons = [self.comparisons[id(test)] for test in branch.tests]
            step = Step(branch, comparisons, claims, claims & left)
            if branch.inner:
                step.inner = self._steps(branch.inner, pieces, step.takes)
            elif branch.result is not None:
                step.result = self._result(branch.result)
            steps.append(step)
            left &= ~claims
        return steps

    def _result(self, node: exp.Expr) -> Any:
        try:
            return value_of(node, self.dialect)
        except NotRead:
            return node

    def _truth(self, condition: Test | Logic, pieces: Pieces) -> tuple[int, int]:
        """The pieces for which a condition is true, and those for which it is false."""
        if isinstance(condition, Test):
            return _compared(self.comparisons[id(condition)], pieces)
        true, false = self._truth(condition.parts[0], pieces)
        for part in condition.parts[1:]:
            also_true, also_false = self._truth(part, pieces)
            if condition.operator == "and":
                true, false = true & also_true, false | also_false
            else:
                true, false = true | also_true, false & also_false
        return (false, true) if condition.operator == "not" else (true, false)


def _compared(comparison: Comparison, pieces: Pieces) -> tuple[int, int]:
    operator, values = comparison.operator, comparison.values
    if operator == "between":
        from_low, below_low = _against(">=", values[:1], pieces)
        to_high, above_high = _against("<=", values[1:], pieces)
        true, false = from_low & to_high, below_low | above_high
    else:
        true, false = _against(operator, values, pieces)
    if comparison.in_place_of_null is not None:
        stand_in = 1 << pieces.number[comparison.in_place_of_null]
        true = true | pieces.null if true & stand_in else true & pieces.values
        false = false | pieces.null if false & stand_in else false & pieces.values
    return true, false


def _against(operator: str, values: Sequence[Any], pieces: Pieces) -> tuple[int, int]:
    equal = sum(1 << pieces.number[value] for value in set(values) - {None})
    if operator in ("is", "is not"):
        same = equal or pieces.null
        other = (pieces.values | pieces.null) & ~same
        return (same, other) if operator == "is" else (other, same)
    if None in values:  # nothing equals NULL, and nothing is known to differ from it
        return equal, 0
    below = equal - 1
    above = pieces.values & ~(below | equal)
    true = {
        "in": equal,
        "<>": below | above,
        "<": below,
        "<=": below | equal,
        ">": above,
        ">=": above | equal,
    }[operator]
    return true, pieces.values & ~true


def read_case(node: exp.Case, dialect: Dialect, types: Types) -> Case:
    """What a CASE gives for every value. Raises `NotRead` if that cannot be known."""
    try:
        branches = branches_of(node)
        try:
            return _of_one_input(Reading(branches, dialect, types))
        except NotRead:
            if plain := with_plain_integers(branches, dialect):
                return _of_one_input(Reading(plain, dialect, types))
            raise
    except RecursionError:
        raise NotRead("has too long a chain of operations") from None


def _of_one_input(reading: Reading) -> Case:
    if len(reading.inputs) > 1:
        raise SeveralInputs(reading)
    return reading.as_one_input()
