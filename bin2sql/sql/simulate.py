"""Another dialect's SQL as DuckDB's. This keeps its logic, and loses its engine's quirks."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import ParseError, SqlglotError

from bin2sql.errors import Bin2SqlError
from bin2sql.sql.dialects.dialect import Dialect, Limits
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.wording import flag

_HOLE = re.compile(r"\b([xyz])\b")


def simulated(dialect: Dialect) -> Dialect:
    """The dialect with DuckDB's constant rows, as sqlglot cannot translate every engine's."""
    limits = replace(
        dialect.limits,
        statement_bytes=Limits.statement_bytes,
        inline_rows=Limits.inline_rows,
        join_above=min(dialect.limits.join_above, Limits.join_above),
    )
    scores = replace(dialect.scores, probe_fence="")
    # Lateral joins become inner SELECTs, which mean the same.
    star_except = "EXCEPT" if scores.lateral else dialect.star_except
    return replace(dialect, rows=DUCKDB.rows, limits=limits, scores=scores, star_except=star_except)


def parse(sql: str, dialect: Dialect) -> exp.Expr:
    try:
        return sqlglot.parse_one(sql, dialect=dialect.name)
    except ParseError as error:
        place = error.errors[0] if error.errors else {}
        cause = f"line {place.get('line')}, near {place.get('highlight')!r}"
    except (SqlglotError, RecursionError):
        cause = "a quote or a bracket is not closed"
    raise Bin2SqlError(
        f"cannot read the SQL as {dialect.name}: {cause}. Check {flag('--dialect')}."
    )


def to_duckdb(tree: exp.Expr, dialect: Dialect) -> str:
    """A parsed expression or clause as DuckDB's SQL."""
    # Where 0.5 is a double, DuckDB must not read it as a DECIMAL.
    doubles = "0.5e0" not in dialect.numbers.double(0.5)

    def translated(node: exp.Expr) -> exp.Expr:
        for pattern, replacement in _rules(dialect):
            holes: dict[str, exp.Expr] = {}
            if has_shape(pattern, node, holes):
                inner = {name: to_duckdb(part, dialect) for name, part in holes.items()}
                return exp.Var(this="".join(inner.get(p, p) for p in _HOLE.split(replacement)))
        if isinstance(node, exp.Concat | exp.Anonymous) and (text := _spelled(node)):
            # Two codes in a row may be the halves of one character.
            whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return exp.Var(this=DUCKDB.text.literal(whole))
        if isinstance(node, exp.Introducer) and isinstance(node.expression, exp.HexString):
            return exp.Var(this=f"decode(unhex('{node.expression.name}'))")
        if isinstance(node, exp.ByteString | exp.National | exp.Literal):
            if not node.is_number:
                spelled = DUCKDB.text.literal(node.name)
                return exp.Var(this=spelled) if spelled[0] == "(" else exp.Literal.string(node.name)
            if doubles and "." in node.name and "e" not in node.name.lower():
                return exp.Literal.number(node.name + "e0")
        return node

    try:
        return tree.transform(translated).sql(
            "duckdb", copy=False, comments=False, unsupported_level=ErrorLevel.RAISE
        )
    except SqlglotError as error:
        raise Bin2SqlError(
            f"DuckDB cannot simulate this SQL: {error}. Use {flag('--engine')}."
        ) from None


def _spelled(node: exp.Expr) -> str | None:
    """The text of a T-SQL string that is put together from literals and NCHAR codes."""
    if isinstance(node, exp.National):
        return node.name
    if isinstance(node, exp.Concat):
        parts = [_spelled(part) for part in node.expressions]
        return None if None in parts else "".join(map(str, parts))
    if isinstance(node, exp.Anonymous) and node.name.upper() == "NCHAR" and node.expressions:
        code = node.expressions[0]
        return chr(int(code.name)) if code.is_int and 0 <= code.to_py() <= 0xFFFF else None
    return None


@cache
def _rules(dialect: Dialect) -> list[tuple[exp.Expr, str]]:
    spellings = {**dialect.functions.in_duckdb, **dialect.in_duckdb}
    return [(parse(ours, dialect), theirs) for ours, theirs in spellings.items()]


def has_shape(pattern: Any, node: Any, holes: dict[str, exp.Expr]) -> bool:
    """Whether a tree has a pattern's shape. What stands at x, y and z is noted in `holes`."""
    if isinstance(pattern, exp.Column | exp.Literal) and _HOLE.fullmatch(pattern.name):
        return isinstance(node, exp.Expr) and holes.setdefault(pattern.name, node) == node
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, list):
        pairs = zip(pattern, node, strict=False)
        return len(pattern) == len(node) and all(has_shape(*pair, holes) for pair in pairs)
    if not isinstance(pattern, exp.Expr):
        return str(pattern).lower() == str(node).lower()
    keys = {*pattern.args, *node.args}
    return all(
        has_shape(pattern.args.get(k) or None, node.args.get(k) or None, holes) for k in keys
    )
