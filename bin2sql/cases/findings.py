"""The mistakes that a CASE can show by itself, with no spec and no data."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import Decimal
from itertools import groupby
from typing import Any, Literal

from sqlglot import exp

from bin2sql.cases.branches import ORDERINGS, NotRead, columns_in, meaning
from bin2sql.cases.lineage import Lineage
from bin2sql.cases.steps import Case, Reading, Step, members
from bin2sql.spec.values import TEMPORAL, spell
from bin2sql.wording import flag

Kind = Literal["null_in_bin", "gap", "overlap", "unreachable", "other_column"]

_EXTREME = re.compile("min|max")
_SAYS_UNKNOWN = re.compile(
    r"unknown|missing|invalid|other|null|none|error|undefined|\bn/?a\b|\bno(t|\b)|^\W*$|未知|缺失|其他",
    re.IGNORECASE,
)


@dataclass
class Finding:
    """A likely mistake in a CASE, with an input that shows it."""

    kind: Kind
    name: str | None  # of the output, if the SQL gives it one
    line: int
    input: str  # the column or the expression that the CASE tests
    example: Any  # a value of the input. None is NULL.
    result: Any  # what the CASE gives for that value
    message: str
    file: str | None = None
    rows: int | None = None  # that it touches, if data was given and has the input
    # The CASE and those of its pieces that are touched, from which the rows are counted.
    case: Case | None = field(default=None, repr=False, compare=False)
    touched: int = field(default=0, repr=False, compare=False)

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else f"line {self.line}"
        rows = "" if self.rows is None else f" Rows: {self.rows:,}."
        return f"{place}: {self.kind} in {self.name or 'a CASE'}: {self.message}{rows}"


def as_sql(value: Any) -> str:
    """A constant as people write it in SQL."""
    if value is None:
        return "NULL"
    return repr(value) if isinstance(value, str) else spell(plain(value))


def plain(value: Any) -> Any:
    """A constant in the simplest Python type that holds it."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    is_midnight = isinstance(value, datetime) and value.time() == time() and not value.tzinfo
    return value.date() if is_midnight else value


class Inspection:
    """Looks for mistakes in one CASE over one input."""

    def __init__(self, case: Case, name: str | None, lineage: Lineage) -> None:
        self.case, self.name, self.lineage = case, name, lineage
        self.script, self.pieces = lineage.script, case.pieces

    def findings(self) -> list[Finding]:
        findings = list(self._shadowed(self.case.steps))
        # One that hands on its input cleans or caps it, and leaves values out on purpose.
        hands_on = meaning(self.case.input) in map(meaning, self.case.computed_results)
        if self.case.is_ordered and not hands_on:
            findings += self._left_over()
        return sorted(findings, key=lambda finding: finding.line)

    def finding(self, kind: Kind, step: Step, touched: int, message: str) -> Finding:
        """A finding at a step. `message` follows a sentence that gives the example."""
        piece = self.clearest(touched)
        example, result = self._example(piece), self.case.end_of[piece].result
        subject = self.script.shown(self.case.input)
        if isinstance(result, exp.Expr):
            result = spelled = self.script.shown(result)
        else:
            spelled = as_sql(result)
        if touched:
            message = f"{subject} = {as_sql(example)} gets {spelled}{message}"
        line = self.script.line_of(step.branch)
        shown = (subject, plain(example), plain(result), message)
        return Finding(kind, self.name, line, *shown, case=self.case, touched=touched)

    def clearest(self, touched: int) -> int:
        """The piece among some that makes the best example. That of NULL is the last resort."""
        pieces, values = self.pieces, touched & self.pieces.values
        if not values:
            return pieces.count
        if self.case.is_ordered:
            return next(members(values & pieces.whole or values))
        return next((piece for piece in members(values) if piece % 2), next(members(values)))

    def _example(self, piece: int) -> Any:
        if piece == self.pieces.count:
            return None
        if piece % 2 or self.case.is_ordered or self.case.is_numeric:
            return self.pieces.example(piece)
        return "any other value"

    def _possible(self, pieces: int) -> int:
        """Some pieces, less those of fractions if the input has none."""
        if not self.case.is_ordered or not pieces & self.pieces.values & ~self.pieces.whole:
            return pieces
        is_whole = self.lineage.is_whole(self.case.input)
        return pieces & (self.pieces.whole | self.pieces.null) if is_whole else pieces

    def _shadowed(self, steps: Sequence[Step]) -> Iterator[Finding]:
        """The branches that lose all of their values, or some, to earlier ones."""
        tails = self.pieces.lowest | self.pieces.highest
        claimed = {True: 0, False: 0}  # by lists, and by two-sided ranges
        for place, step in enumerate(steps):
            if place and _repeats(step, steps[place - 1]):
                continue  # which is harmless, and is how `generate` gives Hive a second WHEN
            if not step.takes and not step.is_else:
                message = "no value meets this branch's condition."
                if step.claims:
                    taker = self._line_that_takes(steps, step.claims)
                    message = f" from line {taker}, and no value is left for this branch."
                yield self.finding("unreachable", step, step.claims, message)
            elif step.takes:
                yield from self._shadowed(step.inner)
            if step.is_else or step.claims & tails:
                continue
            shared = step.claims & claimed[step.is_list] & self.pieces.values
            claimed[step.is_list] |= step.claims
            if shared and step.takes:
                for earlier in steps[:place]:
                    if self._is_rung_below(earlier, step):
                        shared &= ~earlier.claims
                if shared := self._possible(shared):
                    taker = self._line_that_takes(steps, shared)
                    message = f" from line {taker}, though this branch claims it too."
                    yield self.finding("overlap", step, shared, message)

    def _is_rung_below(self, earlier: Step, later: Step) -> bool:
        """Whether two ranges share an end, as `x > 0 AND x < 5` and `x > 0 AND x < 9` do."""
        inner, outer = earlier.claims & self.pieces.values, later.claims & self.pieces.values
        if later.is_list or inner & ~outer:
            return False
        return inner & -inner == outer & -outer or inner.bit_length() == outer.bit_length()

    def _line_that_takes(self, steps: Sequence[Step], pieces: int) -> int:
        piece = 1 << self.clearest(pieces)
        return self.script.line_of(next(step for step in steps if step.takes & piece).branch)

    def _left_over(self) -> Iterator[Finding]:
        """The mistakes among the values that no WHEN takes."""
        last = self.case.steps[-1]
        while last.inner:  # ELSE CASE ... END goes on with the same ladder
            last = last.inner[-1]
        unclaimed = last.takes
        for step in self.case.ends:
            if step.branch.result is None:
                unclaimed |= step.takes
        runs = _runs(unclaimed & self.pieces.values)
        between = [run for run in runs if self._is_between_ranges(run)]
        is_middle_bin = len(runs) == 1 and between and self._is_middle_bin(last, runs[0])
        if not is_middle_bin:
            yield from self._gaps(between)
        is_bin = last.result not in (None, "") and not isinstance(last.result, exp.Expr)
        if last.takes & self.pieces.null and is_bin:
            ordinary = runs[0] if is_middle_bin else self._end_bin(last, runs)
            if ordinary and not self._is_counted() and self.lineage.may_be_null(self.case.input):
                # The value next to the other bins is the likeliest to be an ordinary one.
                nearest = ordinary[-1] if ordinary[0] == 0 else ordinary[0]
                example = as_sql(self.pieces.example(nearest))
                message = f", just as {example} does. Add a branch for NULL."
                yield self.finding("null_in_bin", last, self.pieces.null, message)

    def _gaps(self, runs: Sequence[range]) -> Iterator[Finding]:
        """A finding for each gap, but only one for all that lie between two whole numbers."""
        fractions, step_above = 0, None
        for run in runs:
            touched = self._possible(self._as_set(run))
            below, above = self.case.end_of[run[0] - 1], self.case.end_of[run[-1] + 1]
            low, high = self.pieces.low(run[0]), self.pieces.high(run[-1])
            has_whole_ends = self.pieces.whole >> run[0] - 1 & 0b111 == 0b101 and len(run) == 1
            if touched and not has_whole_ends:
                span = f"between {as_sql(low)} and {as_sql(high)}"
                message = f", as no branch takes {'it' if low == high else f'the values {span}'}."
                yield self.finding("gap", above, touched, message)
            elif touched and not (below.is_list or above.is_list):
                fractions, step_above = fractions | touched, step_above or above
        if step_above:
            what, kind = "fractions", "integer"
            if self.case.type in TEMPORAL:
                what, kind = "times of day", "date"
            names = [self.script.restored(c.name) for c in self.case.input.find_all(exp.Column)]
            fix = ""
            if len(names) == 1:
                fix = f" If there are none, give {flag('--type', f'{names[0]}={kind}')}."
            message = f", as no branch takes the {what} between two ranges.{fix}"
            yield self.finding("gap", step_above, fractions, message)

    def _is_between_ranges(self, run: range) -> bool:
        """Whether there is a range on each side, and not only a code such as -1 or 999."""
        if run[0] == 0 or run[-1] == self.pieces.count - 1:
            return False
        end_of = self.case.end_of
        if end_of[run[0] - 1] is end_of[run[-1] + 1]:  # which leaves the run out on purpose
            return False
        ranges = 0
        for step in self.case.ends:
            if not (step.is_list or step.is_else):
                ranges |= step.takes & self.pieces.values
        if ranges >> run[-1] and ranges % (1 << run[0]):
            return True
        low, high = self.pieces.low(run[0]), self.pieces.high(run[-1])
        return self.case.is_numeric and low >= 0 and high - low <= 2

    def _is_middle_bin(self, last: Step, run: range) -> bool:
        """Whether the ELSE is meant for a run, as in `x < 10`, `x > 20`, ELSE."""
        if last.result is None or self._has_two_sided_range():
            return False
        low, high = self.pieces.low(run[0]), self.pieces.high(run[-1])
        if not self.case.is_numeric:
            return bool((high - low).days > 1)
        ends = [Decimal(repr(low)), Decimal(repr(high))]
        last_digit = Decimal(10) ** max(int(end.as_tuple().exponent) for end in ends)
        return ends[1] - ends[0] > last_digit or low == high == 0

    def _has_two_sided_range(self) -> bool:
        tails = self.pieces.lowest | self.pieces.highest
        return any(
            step.claims & self.pieces.values and not (step.is_list or step.claims & tails)
            for step in self.case.steps
        )

    def _end_bin(self, last: Step, runs: Sequence[range]) -> range | None:
        """The highest or lowest values, if the ELSE is their bin and not one for bad input."""
        top = [run for run in runs if run[-1] == self.pieces.count - 1]
        bottom = [run for run in runs if run[0] == 0]
        if self._has_two_sided_range():
            if isinstance(last.result, str) and _SAYS_UNKNOWN.search(last.result):
                return None
            if bottom and self.case.is_numeric:  # negative numbers are taken to be bad input
                bound, above = self.pieces.high(bottom[0][-1]), self.case.end_of[bottom[0].stop]
                if bound in (0, -1) or (bound < 0 and above.is_list):
                    bottom = []
        ends = [run for run in (*top, *bottom) if last.takes & self._as_set(run)]
        return ends[0] if ends else None

    def _is_counted(self) -> bool:
        """Whether it is a condition to count rows by, as in SUM(CASE ... THEN 1 ELSE 0 END)."""
        steps = self.case.steps
        holder = steps[0].branch.case.find_ancestor(exp.AggFunc, exp.Select)
        return len(steps) == 2 and isinstance(holder, exp.AggFunc)

    @staticmethod
    def _as_set(run: range) -> int:
        return (1 << run.stop) - (1 << run.start)


def _repeats(step: Step, earlier: Step) -> bool:
    """Whether a branch gives the same constant for the same values as an earlier one."""
    has_result = step.result is not None and not step.is_else
    return has_result and (step.claims, step.result) == (earlier.claims, earlier.result)


def _runs(pieces: int) -> list[range]:
    """A set of pieces as runs of neighbours."""
    runs = []
    for _, pairs in groupby(enumerate(members(pieces)), lambda pair: pair[1] - pair[0]):
        numbers = [piece for _, piece in pairs]
        runs.append(range(numbers[0], numbers[-1] + 1))
    return runs


def other_column(reading: Reading, name: str | None, lineage: Lineage) -> Finding | None:
    """The finding on a CASE over two inputs, if one branch seems to name the wrong one.

    It does if the CASE would be sound with the usual input in its place. A branch that makes an
    exception for some rows, such as `WHEN income > 9000` above a ladder of ages, does not fit so.
    """
    if len(reading.inputs) != 2 or any(branch.inner for branch in reading.branches):
        return None
    usual, odd = reading.inputs
    script = lineage.script
    names = [script.shown(tests[0].input) for tests in (odd, usual)]
    stems = {_EXTREME.sub("", name.casefold()) for name in names}
    if len(stems) == 1 and names[0].casefold() != names[1].casefold():
        return None  # a score for the worse of pulse_min and pulse_max
    if columns_in(odd[0].input) < columns_in(usual[0].input):
        return None  # a guard on weight, above a ladder of weight / height
    try:
        case = reading.as_one_input()
    except NotRead:
        return None
    if case.computed_results:
        return None
    odd_ids = set(map(id, odd))
    whens = case.steps[:-1]
    suspects = [step for step in whens if odd_ids & set(map(id, step.comparisons))]
    if len(suspects) != 1 or len(whens) < 3 or not all(step.takes for step in whens):
        return None
    [suspect] = suspects
    if all(test.is_null_test for test in odd):
        fits = not any(test.is_null_test for test in usual)
        touched = case.pieces.null & suspect.takes
    else:
        fits = _is_like_the_rest(case, suspect, usual, odd)
        touched = suspect.takes
    if not (fits and touched):
        return None

    inspection = Inspection(case, name, lineage)
    finding = inspection.finding("other_column", suspect, touched, "")
    piece = 1 << inspection.clearest(touched)
    instead = next(step for step in case.steps if step is not suspect and step.claims & piece)
    if meaning(odd[0].input) == meaning(usual[0].input):  # of two tables
        names = [tests[0].input.sql(comments=False) for tests in (odd, usual)]
    finding.result = plain(instead.result)
    finding.message = (
        f"this branch tests {names[0]}, and the others test {names[1]}. So {finding.input} = "
        f"{as_sql(finding.example)} can get {as_sql(instead.result)}, and not "
        f"{as_sql(suspect.result)}."
    )
    return finding


def _is_like_the_rest(case: Case, suspect: Step, usual: Sequence[Any], odd: Sequence[Any]) -> bool:
    """Whether a branch has the form of the others, and is no further condition or exception."""
    is_range = {any(test.operator in ORDERINGS for test in tests) for tests in (usual, odd)}
    if len(is_range) == 2 or any(test.is_null_test for test in odd):
        return False
    if len(suspect.comparisons) > len(odd):  # then the two must be the ends of one range
        tails = case.pieces.lowest | case.pieces.highest
        return case.is_ordered and len(suspect.comparisons) == 2 and not suspect.claims & tails
    if suspect is not case.steps[0] or not case.is_numeric:
        return True
    constants = [value for test in usual for value in test.values if value is not None]
    reach = 3 * (max(constants) - min(constants)) if constants else 0
    values = [value for test in odd for value in test.values if value is not None]
    return all(min(constants) - reach <= value <= max(constants) + reach for value in values)
