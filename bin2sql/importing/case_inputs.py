"""The input of a hand-written CASE as that of a feature: a column, or an expression."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from bin2sql.cases.branches import NotRead, without_brackets
from bin2sql.cases.constants import is_integer_division
from bin2sql.cases.lineage import Lineage
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.expressions.expression import columns_of

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_NARROW_FLOAT = re.compile(r"\bas\s+real\b|\(\s*real\b|\bfloat\s*\(", re.IGNORECASE)
_TO_DATE = (exp.TsOrDsToDate, exp.TimeStrToTime, exp.Date)
_DATE_PARTS = (exp.Year, exp.Month, exp.Day, exp.Hour)
_NOT_EXPRESSIBLE = (
    "tests {}, which a feature's expression cannot say exactly. Make that a column, in a subquery"
)


class Inputs:
    """Writes a script's SQL in terms of the columns that the script starts from.

    A column that the script computes in a way that no expression can, such as by a SUM, is left as
    it is. Each column that is left has `is_computed`, `is_whole` and `table` in its `meta`.
    """

    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self._expansions: dict[int, exp.Expr | None] = {}

    def fields(self, node: exp.Expr) -> dict[str, Any]:
        """The `column` or the `sql` of a feature that bins this input."""
        for column in node.find_all(exp.Column):
            if self.lineage.is_field(column):
                raise NotRead("tests {}, which is a field and not a column", column)
        inlined = self.inlined(node)
        for column in inlined.find_all(exp.Column):
            if self.lineage.script.restored(column.name) != column.name:
                raise NotRead("tests {}, and only the compiled SQL can say what that is", column)
        simplest = self._as_expression(inlined)
        if simplest is None:
            raise NotRead(_NOT_EXPRESSIBLE, node)
        if isinstance(simplest, exp.Column):
            return {"column": simplest.name}
        return {"sql": _text(simplest)}

    def inlined(self, node: exp.Expr, opened: Collection[int] = ()) -> exp.Expr:
        """A copy of some SQL with the definitions of its columns in their places.

        The columns whose ids are in `opened` give way to their definitions whatever those are.
        """
        copy = exp.Paren(this=node.copy())
        pairs = zip(node.find_all(exp.Column), list(copy.find_all(exp.Column)), strict=True)
        for column, copied in pairs:
            definition = self.lineage.definition(column)
            if definition is not None and id(column) in opened:
                copied.replace(exp.Paren(this=self.inlined(definition, opened)))
            elif definition is not None and (expansion := self._expansion(definition)):
                is_name = isinstance(expansion, exp.Column)
                copied.replace(expansion.copy() if is_name else exp.Paren(this=expansion.copy()))
            else:
                bare = exp.Column(this=column.this.copy())
                bare.meta.update(
                    is_computed=definition is not None,
                    is_whole=self.lineage.is_whole(column),
                    table=_joined_table(column),
                )
                copied.replace(bare)
        inlined: exp.Expr = copy.this.pop()
        return inlined

    def _expansion(self, definition: exp.Expr) -> exp.Expr | None:
        if id(definition) not in self._expansions:
            inlined = self.inlined(definition)
            self._expansions[id(definition)] = inlined if self._as_expression(inlined) else None
        return self._expansions[id(definition)]

    def _as_expression(self, node: exp.Expr) -> exp.Expr | None:
        """The same SQL in the language of expressions, or None if that cannot say it."""
        if any(is_integer_division(part) or isinstance(part, exp.AggFunc) for part in node.walk()):
            return None
        tree = node.copy()
        for cast in tree.find_all(exp.Cast):
            if cast.is_type("float") and self._float_is_double:
                cast.set("to", exp.DataType.build("double"))
        simplest = without_brackets(_respelled(tree))
        if isinstance(simplest, exp.Column):
            return simplest
        try:
            columns_of(_text(simplest))
        except (Bin2SqlError, SqlglotError):
            return None
        return simplest

    @cached_property
    def _float_is_double(self) -> bool:
        """Whether each FLOAT has 64 bits. sqlglot reads a REAL or a FLOAT(24) as a FLOAT too."""
        script = self.lineage.script
        has_narrow = any(map(_NARROW_FLOAT.search, script.lines))
        return script.language.written.types["double"] == "FLOAT" and not has_narrow


def _joined_table(column: exp.Column) -> tuple[int, str] | None:
    """What tells a column from its namesake in another table of the same join."""
    select = column.find_ancestor(exp.Select)
    is_joined = select is not None and select.args.get("joins") and column.table
    return (id(select), column.table.casefold()) if is_joined else None


def _respelled(node: exp.Expr) -> exp.Expr:
    """A tree without the casts and guards that an expression has no need of."""
    for part in list(node.iter_expressions()):
        if (respelled := _respelled(part)) is not part:
            part.replace(respelled)
    if isinstance(node, exp.Cast) and node.is_type("double"):
        if node.this.is_string:
            return exp.Literal.number(node.this.name) if _NUMBER.fullmatch(node.this.name) else node
        return node.this if isinstance(node.this, exp.Column | exp.Func) else exp.paren(node.this)
    if isinstance(node, exp.Div):  # in an expression, x / 0 is NULL anyway
        return exp.Div(this=node.this, expression=node.expression)
    if isinstance(node, exp.DateDiff) and node.text("unit").lower() in ("", "day"):
        days = [exp.Literal.string("day"), _moment(node.expression), _moment(node.this)]
        return exp.Anonymous(this="date_diff", expressions=days)
    if isinstance(node, exp.Sub) and all(map(_is_date, (node.this, node.expression))):
        return _respelled(exp.DateDiff(this=node.this, expression=node.expression))
    if isinstance(node, exp.Extract):
        return exp.Anonymous(this=node.name.lower(), expressions=[_moment(node.expression)])
    if isinstance(node, _DATE_PARTS):
        return exp.Anonymous(this=node.key, expressions=[_moment(node.this)])
    return node


def _is_date(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.is_type("date")


def _moment(node: exp.Expr) -> exp.Expr:
    """A column without the casts that make a date of it."""
    inner = node
    while _is_date(inner) or (isinstance(inner, _TO_DATE) and not inner.args.get("format")):
        inner = inner.this
    return inner if isinstance(inner, exp.Column | exp.Literal) else node


def _text(node: exp.Expr) -> str:
    return node.sql(
        "duckdb", comments=False, normalize_functions="lower", unsupported_level=ErrorLevel.RAISE
    )
