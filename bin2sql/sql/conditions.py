"""Conditions on a rule's input that are exact however the column is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from bin2sql.spec.rules import Closed, Intervals, Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL, Value, as_datetime
from bin2sql.sql import literals
from bin2sql.sql.dialects.dialect import Dialect, Time
from bin2sql.sql.layout import WIDTH, case, filled, indent

# Several engines compare a FLOAT with an integer in 32 bits, which is exact up to here.
_FLOAT_EXACT = 2**24
_DOUBLE_EXACT = 2**53
_BIGINT_END = 2.0**63
_MICROSECOND = timedelta(microseconds=1)
# What holds for the values on each side of a cut, by its closed side.
_UNDER = {"left": "<", "right": "<="}
_OVER = {"left": ">=", "right": ">"}


def operand(rule: Rule, dialect: Dialect, column: str) -> "Operand":
    """The conditions for a rule's type, on a column given as SQL."""
    if rule.type in TEMPORAL:
        return _Moment(rule, dialect, column)
    if rule.type != "integer":
        return Operand(rule, dialect, column)
    largest = max(map(abs, _integers(rule)), default=0)
    if largest <= _FLOAT_EXACT:
        return _SmallInteger(rule, dialect, column)
    if largest < _DOUBLE_EXACT:
        return _Integer(rule, dialect, column)
    return _HugeInteger(rule, dialect, column)


def _integers(rule: Rule) -> list[Any]:
    return [*_cuts(rule), *rule.listed]


def _cuts(rule: Rule) -> tuple[Value, ...]:
    return rule.cuts if isinstance(rule, Intervals) else ()


@dataclass(frozen=True)
class Operand:
    """Compares a column with literals, or with the columns of a dimension table.

    Upper bounds are tested with < and <=, which are false for NaN on every engine.
    """

    rule: Rule
    dialect: Dialect
    column: str

    @property
    def stored_type(self) -> str:
        """The type in which a dimension table holds the feature's values."""
        return literals.sql_type(self.rule.type, self.dialect)

    def stored(self, value: Any) -> str:
        """A value as a dimension table holds it."""
        return literals.literal(value, self.rule.type, self.dialect)

    @cached_property
    def present(self) -> str:
        """True unless the value is NULL or NaN."""
        kind, non_finite = self.rule.type, self.dialect.numbers.non_finite
        if kind in NUMERIC and self.dialect.numbers.not_nan:
            return self.dialect.numbers.not_nan.format(self.column)
        if kind in NUMERIC and "nan" in non_finite:
            return f"{self.dialect.numbers.to_double.format(self.column)} <= {non_finite['inf']}"
        return f"{self.column} IS NOT NULL"

    @cached_property
    def key(self) -> str:
        """The column, made comparable with the feature's values."""
        return self._double if self.rule.type == "number" else self._comparable(self.column)

    def below(self, cut: Any, closed: Closed) -> str:
        """True for the values on the low side of a cut."""
        return f"{self.key} {_UNDER[closed]} {self._literal(cut)}"

    def one_of(self, values: Sequence[Any]) -> str:
        items = [self._literal(value) for value in values]
        if len(items) == 1:
            return f"{self.key} = {items[0]}"
        line = f"{self._hashed} IN ({', '.join(items)})"
        return line if len(line) <= WIDTH else f"{self._hashed} IN (\n{indent(filled(items))}\n)"

    def case(self, branches: Sequence[str], otherwise: str, note: str = "") -> str:
        """A CASE on the column. NULL must be among the values that get `otherwise`."""
        if self.dialect.two_whens and len(branches) == 1:
            branches = [f"WHEN {self.column} IS NULL THEN {otherwise}", *branches]
        return case([*branches, f"ELSE {otherwise}{note}"])

    def matches(self, stored: str) -> str:
        """True where the column equals a dimension table's."""
        return f"{self._hashed} = {self._comparable(stored)}"

    def under(self, high: str, closed: Closed) -> str:
        """True for the values on the low side of a dimension table's bound."""
        return f"{self.key} {_UNDER[closed]} {self._comparable(high)}"

    def over(self, low: str, closed: Closed) -> str:
        """True for values on the high side of a dimension table's bound, and perhaps for NaN."""
        return f"{self.key} {_OVER[closed]} {self._comparable(low)}"

    def _comparable(self, sql: str) -> str:
        return self.dialect.text.exact.format(sql) if self.rule.type == "text" else sql

    def _literal(self, value: Any) -> str:
        return self.stored(value + self.dialect.text.end if isinstance(value, str) else value)

    @cached_property
    def _double(self) -> str:
        return self.dialect.numbers.nearest_double(self.column)

    @cached_property
    def _is_whole(self) -> str:
        floor, ceiling = f"FLOOR({self.column})", self.dialect.numbers.ceiling.format(self.column)
        if self.dialect.numbers.floors_to_bigint:
            return f"{self._if_it_fits(f'{ceiling} - {floor}', '0')} = 0"
        return f"{floor} = {ceiling}"

    def _if_it_fits(self, sql: str, otherwise: str) -> str:
        """SQL that must not run for NaN, or for a value that no BIGINT holds."""
        end = literals.double(_BIGINT_END, self.dialect)
        return f"CASE WHEN ABS({self._double}) < {end} THEN {sql} ELSE {otherwise} END"

    @cached_property
    def _hashed(self) -> str:
        """The key for IN and joins. Adding 0 turns -0.0 into 0.0."""
        has_zero = self.rule.type in NUMERIC and 0 in self.rule.listed
        return f"{self.key} + 0" if has_zero and self.dialect.numbers.signed_zero else self.key


class _Moment(Operand):
    """Dates and times, which count to the microsecond however fine the column is."""

    @cached_property
    def present(self) -> str:
        return f"{self._unfloored or self.key} IS NOT NULL"

    @cached_property
    def key(self) -> str:
        return self._time.operand.format(self.column)

    def below(self, cut: Any, closed: Closed) -> str:
        if not self._unfloored:
            return super().below(cut, closed)
        if closed == "left":
            return f"{self._unfloored} < {self._literal(cut)}"
        moment = as_datetime(cut)
        if moment.replace(tzinfo=None) == datetime.max:
            return super().below(cut, closed)
        kind = "timestamp" if self.rule.type == "date" else self.rule.type
        return f"{self._unfloored} < {literals.literal(moment + _MICROSECOND, kind, self.dialect)}"

    def under(self, high: str, closed: Closed) -> str:
        if self._unfloored and closed == "left":
            return f"{self._unfloored} < {high}"
        return super().under(high, closed)

    def over(self, low: str, closed: Closed) -> str:
        if self._unfloored and closed == "left":
            return f"{self._unfloored} >= {low}"
        return super().over(low, closed)

    @cached_property
    def _time(self) -> Time:
        return literals.time_of(self.rule.type, self.dialect)

    @cached_property
    def _unfloored(self) -> str | None:
        """The shorter operand, if the dialect has one that is exact at these cuts."""
        fractions = (getattr(cut, "microsecond", 0) for cut in _cuts(self.rule))
        is_exact = all(fraction % self._time.unfloored_step == 0 for fraction in fractions)
        if not self._time.unfloored or not is_exact:
            return None
        return self._time.unfloored.format(self.column)


class _SmallInteger(Operand):
    """The bare column against a bare integer is exact for every numeric type."""

    @property
    def stored_type(self) -> str:
        return self.dialect.types["int"]  # Hive will not compare a BIGINT with a DOUBLE

    def stored(self, value: Any) -> str:
        return str(value)

    def below(self, cut: Any, closed: Closed) -> str:
        return f"{self.key} {_UNDER[closed]} {self.dialect.numbers.integer_cut.format(cut)}"


class _Integer(Operand):
    """Doubles hold these values exactly, and rounding a BIGINT cannot carry it past one.

    Rounding a long DECIMAL can, so it loses its fraction first, on the side that keeps its bin.
    """

    @cached_property
    def key(self) -> str:
        return self._double

    def below(self, cut: Any, closed: Closed) -> str:
        return f"{self._rounded(closed)} {_UNDER[closed]} {self._literal(cut)}"

    def under(self, high: str, closed: Closed) -> str:
        return f"{self._rounded(closed)} {_UNDER[closed]} {self._comparable(high)}"

    def over(self, low: str, closed: Closed) -> str:
        return f"{self._rounded(closed)} {_OVER[closed]} {self._comparable(low)}"

    def one_of(self, values: Sequence[Any]) -> str:
        return self._if_whole(super().one_of(values))

    def matches(self, stored: str) -> str:
        return self._if_whole(super().matches(stored))

    def _if_whole(self, condition: str) -> str:
        if not self.dialect.numbers.has_decimals:
            return condition
        return f"{condition} AND {self._is_whole}"

    def _rounded(self, closed: Closed) -> str:
        if not self.dialect.numbers.has_decimals:
            return self._double
        rounding = "FLOOR({0})" if closed == "left" else self.dialect.numbers.ceiling
        rounded = self.dialect.numbers.nearest_double(rounding.format(self.column))
        if self.dialect.numbers.floors_to_bigint:
            return self._if_it_fits(rounded, self._double)
        return rounded

    def _comparable(self, sql: str) -> str:
        return self.dialect.numbers.to_double.format(sql)

    def _literal(self, value: Any) -> str:
        return literals.double(value, self.dialect)


class _HugeInteger(Operand):
    """Doubles settle most comparisons, and BIGINTs the ties, where the cast cannot overflow."""

    @cached_property
    def key(self) -> str:
        low, high = (literals.double(end, self.dialect) for end in self._ends)
        return self._whole(f"{self._double} BETWEEN {low} AND {high} AND {self._is_whole}")

    def below(self, cut: Any, closed: Closed) -> str:
        return self._below(literals.double(cut, self.dialect), self.stored(cut), closed)

    def under(self, high: str, closed: Closed) -> str:
        return self._below(self.dialect.numbers.to_double.format(high), high, closed)

    def over(self, low: str, closed: Closed) -> str:
        return f"CASE WHEN {self.under(low, closed)} THEN 1 END IS NULL"

    def _below(self, near: str, exact: str, closed: Closed) -> str:
        tie = self._whole(f"{self._double} = {near}")
        if self.dialect.numbers.has_decimals:
            # The cast may have rounded a fraction towards the cut.
            step, side = ("-", "<") if closed == "left" else ("+", ">")
            tie += f"\n    {step} CASE WHEN {self.column} - {tie} {side} 0 THEN 1 ELSE 0 END"
        return f"{self._double} < {near}\n  OR {tie} {_UNDER[closed]} {exact}"

    def _whole(self, condition: str) -> str:
        """The column as a BIGINT where the condition holds, and otherwise NULL."""
        dialect, column = self.dialect, self.column
        whole = dialect.to_bigint(column)
        # At the ends of the range a float, which absorbs a 1, could overflow the cast.
        low, high = self._ends
        at_low, at_high = (f"{self._double} = {literals.double(e, dialect)}" for e in self._ends)
        if low == -_BIGINT_END:
            least = f"CASE WHEN {column} + 1 = {column} THEN {self.stored(int(low))} END"
            whole = f"COALESCE(CASE WHEN {at_low} THEN {least} END, {whole})"
        if high == _BIGINT_END:
            beyond = f"CASE WHEN {at_high} THEN CASE WHEN {column} - 1 = {column} THEN 1 END END"
            whole = f"CASE WHEN {beyond} IS NULL THEN {whole} END"
        return f"CASE WHEN {condition} THEN {whole} END"

    @cached_property
    def _ends(self) -> tuple[float, float]:
        values = _integers(self.rule)
        return float(min(values)), float(max(values))
