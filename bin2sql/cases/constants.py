"""The values of the constants in a CASE."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlglot import exp

from bin2sql.cases.branches import TEXTS, NotRead
from bin2sql.cases.generated import constant_functions, function_name
from bin2sql.errors import Bin2SqlError
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.simulate import to_duckdb

# What a constant may be made of, besides the functions with which `generate` spells one.
_CONSTANT_PARTS = (
    *TEXTS,
    *(exp.Null, exp.Boolean, exp.HexString, exp.Introducer, exp.Identifier, exp.Paren),
    *(exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.DPipe, exp.Concat),
    *(exp.Cast, exp.DataType, exp.DataTypeParam, exp.DateStrToDate, exp.StrToDate),
)
_FINER_THAN_MICROSECONDS = re.compile(r":\d\d\.\d{7}")
_NOT_CONSTANT = "has {}, which is not a constant"


def value_of(constant: exp.Expr, dialect: Dialect) -> Any:
    """A constant's value. It must be the same on every day, and in every database."""
    if isinstance(constant, TEXTS):
        return _number(constant) if constant.is_number else constant.name
    if isinstance(constant, exp.Null):
        return None
    if isinstance(constant, exp.Boolean):
        return constant.this
    if isinstance(constant, exp.Neg) and constant.is_number:
        size = value_of(constant.this, dialect)
        return size.copy_negate() if isinstance(size, Decimal) else -size
    if isinstance(constant, exp.Cast) and constant.this.is_string:
        with suppress(ValueError):  # these two are common, and DuckDB is slow to load
            if constant.is_type("date"):
                return date.fromisoformat(constant.this.name)
            if constant.is_type("double"):
                return float(constant.this.name)
    for node in constant.walk():
        if not isinstance(node, _CONSTANT_PARTS):
            if function_name(node) not in constant_functions(dialect):
                raise NotRead(_NOT_CONSTANT, constant)
        elif is_integer_division(node):
            raise NotRead("has {}, which this dialect may round down", constant)
    return computed(constant, dialect)


def computed(constant: exp.Expr, dialect: Dialect) -> Any:
    """What DuckDB makes of SQL that reads nothing."""
    from bin2sql.sources.expressions import run_on

    with suppress(Bin2SqlError, OverflowError):
        return run_on(None, f"SELECT {to_duckdb(constant, dialect)}")[0][0].as_py()
    raise NotRead(_NOT_CONSTANT, constant)


def is_integer_division(node: exp.Expr) -> bool:
    """Whether this is a `/` that drops its fraction, should its columns hold integers."""
    if not (isinstance(node, exp.Div) and node.args.get("typed")):
        return False
    for part in node.walk():
        if isinstance(part, exp.Literal) and part.is_number and not part.is_int:
            return False
        if isinstance(part, exp.Cast) and part.is_type(*exp.DataType.REAL_TYPES):
            return False
    return True


def _number(literal: exp.Expr) -> Decimal | float:
    try:
        return float(literal.name) if "e" in literal.name.lower() else Decimal(literal.name)
    except (ValueError, ArithmeticError):
        raise NotRead(_NOT_CONSTANT, literal) from None


def as_moment(constant: Any) -> datetime:
    """A date, a time, their text or seconds since 1970, as a time. Any zone becomes UTC."""
    if isinstance(constant, Decimal):
        micros = constant * 10**6
        if micros % 1:
            raise ValueError
        return datetime(1970, 1, 1) + timedelta(microseconds=int(micros))
    if _FINER_THAN_MICROSECONDS.search(str(constant)):
        raise ValueError
    moment = datetime.fromisoformat(str(constant).removesuffix(" UTC"))
    return moment.astimezone(UTC) if moment.tzinfo else moment
