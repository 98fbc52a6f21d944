"""Where a script's columns come from: a subquery, a CTE, or a table that it has filled."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from sqlglot import exp

from bin2sql.cases.branches import NotRead, meaning, without_brackets
from bin2sql.cases.scripts import Script

# Here a column may read the alias of one that stands before it in the same SELECT.
_READ_ALIASES = ("duckdb", "snowflake", "redshift", "spark", "databricks", "clickhouse", "teradata")
_COUNTS = (exp.Count, exp.CountIf, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile)
_WHOLE = (
    *_COUNTS,
    *(exp.Floor, exp.Ceil, exp.Length, exp.DateDiff, exp.TimestampDiff, exp.DatetimeDiff),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.Day, exp.DayOfWeek, exp.Hour, exp.IntDiv),
    *(exp.CurrentDate, exp.Date, exp.TsOrDsToDate, exp.Null),
)
# These are whole if their arguments are, and are never NULL if their arguments never are.
_ARITHMETIC = (exp.Paren, exp.Neg, exp.Abs, exp.Add, exp.Sub, exp.Mul, exp.Greatest, exp.Least)
_WHOLE_OF_WHOLE = (*_ARITHMETIC, exp.Mod, exp.Coalesce, exp.Nullif, exp.Sum, exp.Min, exp.Max)
_MOST_STEPS = 2_000  # of one question, as columns that are read twice can double at each stage


class _Filling(NamedTuple):
    """A query whose rows a table or an alias stands for, with any names for its columns."""

    query: exp.Expr
    names: Sequence[str]


class Lineage:
    """Answers questions about a script's columns."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self._steps = 0

    def definition(self, column: exp.Column) -> exp.Expr | None:
        """The SQL with which the script gives a column its values, if that is certain."""
        select = column.find_ancestor(exp.Select)
        if select is None:
            return None
        name = column.name.casefold()
        if definition := self._from_sources(select, column.table.casefold(), name):
            return definition
        if column.table or self.script.language.name not in _READ_ALIASES:
            return None
        reader: exp.Expr = column
        while reader.parent is not select and reader.parent is not None:
            reader = reader.parent
        for earlier in (
            select.expressions[: reader.index] if reader.arg_key == "expressions" else ()
        ):
            if isinstance(earlier, exp.Alias) and earlier.alias.casefold() == name:
                reads = {c.name.casefold() for c in earlier.find_all(exp.Column)}
                return None if name in reads else _defining(earlier)
        return None

    def resolved(self, node: exp.Expr) -> exp.Expr:
        """The SQL behind a column, through any number of renamings. Other SQL stays as it is."""
        node = without_brackets(node)
        while isinstance(node, exp.Column) and (definition := self.definition(node)):
            node = definition
        return node

    def source_table(self, node: exp.Expr) -> exp.Table | None:
        """The one table, which the script does not fill, whose rows a CASE is applied to."""
        select: exp.Expr | None = node.find_ancestor(exp.Select)
        while isinstance(select, exp.Select) and len(sources := _sources(select)) == 1:
            [(source, _)] = sources
            if (filling := self._filling(source)) is None:
                return source if isinstance(source, exp.Table) and source.name else None
            select = filling.query
        return None

    def _from_sources(self, select: exp.Select, table: str, name: str) -> exp.Expr | None:
        for source, may_be_absent in _sources(select):
            is_meant = table in ("", source.alias_or_name.casefold())
            filling = self._filling(source) if is_meant else None
            if filling and (definition := self._from_query(filling, name)):
                # A row with no match gets NULL, whatever the definition would give.
                return None if may_be_absent else definition
        return None

    def _from_query(self, filling: _Filling, name: str) -> exp.Expr | None:
        select = filling.query
        if not isinstance(select, exp.Select):
            return None
        if filling.names and (select.is_star or len(filling.names) != len(select.expressions)):
            return None
        names = filling.names or [column.alias_or_name for column in select.expressions]
        for column, output_name in zip(select.expressions, names, strict=True):
            if output_name.casefold() == name:
                return _defining(column)
        for column in (column for column in select.expressions if column.is_star):
            star = column.this if isinstance(column, exp.Column) else column
            for replaced in star.args.get("replace") or ():
                if replaced.alias.casefold() == name:
                    return _defining(replaced)
            if any(left.name.casefold() == name for left in star.args.get("except_") or ()):
                continue
            if definition := self._from_sources(select, column.text("table").casefold(), name):
                return definition
        return None

    def _filling(self, source: exp.Expr) -> _Filling | None:
        if isinstance(source, exp.Subquery):
            return _Filling(source.unnest(), source.alias_column_names)
        if not isinstance(source, exp.Table):
            return None
        for cte in () if source.db else _visible_ctes(source):
            if cte.alias.casefold() == source.name.casefold():
                return _Filling(cte.this.unnest(), cte.alias_column_names)
        root = source.root()
        place = next((n for n, other in enumerate(self.script.statements) if other is root), 0)
        earlier = [filling for n, filling in self._writes.get(_key(source), ()) if n < place]
        return earlier[0] if len(earlier) == 1 else None

    @cached_property
    def _writes(self) -> dict[str, list[tuple[int, _Filling | None]]]:
        """For each table, the statements that write its rows, each by its place in the script."""
        writes: dict[str, list[tuple[int, _Filling | None]]] = {}
        declared: dict[str, list[str]] = {}
        for place, statement in enumerate(self.script.statements):
            into = statement.args.get("into")
            is_write = isinstance(statement, exp.Create | exp.Insert | exp.Update | exp.Merge)
            target = into.this if into else statement.this if is_write else None
            table = target.this if isinstance(target, exp.Schema) else target
            if not isinstance(table, exp.Table):
                continue
            names = [c.name for c in target.expressions] if isinstance(target, exp.Schema) else []
            query = statement if into else statement.expression
            if isinstance(statement, exp.Create) and query is None:
                declared[_key(table)] = names
                continue
            filling = None
            if isinstance(query, exp.Query):
                filling = _Filling(query.unnest(), names or declared.get(_key(table), []))
            writes.setdefault(_key(table), []).append((place, filling))
        return writes

    def is_whole(self, node: exp.Expr) -> bool:
        """Whether some SQL surely gives whole numbers, or dates with no time of day."""
        self._steps = 0
        return self._is_whole(node)

    def _is_whole(self, node: exp.Expr) -> bool:
        self._steps += 1
        if isinstance(node, exp.Column):
            if kind := self.script.types.get(node.name.casefold()):
                return kind in ("integer", "date")
            definition = self.definition(node) if self._steps < _MOST_STEPS else None
            return definition is not None and self._is_whole(definition)
        if isinstance(node, exp.Cast):
            return node.is_type("date", *exp.DataType.INTEGER_TYPES)
        if isinstance(node, exp.Round):
            return node.text("decimals") in ("", "0")
        if isinstance(node, exp.Extract):
            return node.name.lower() not in ("epoch", "second")
        if isinstance(node, exp.Window):
            return self._is_whole(node.this)
        if isinstance(node, exp.Case):
            return all(result is None or self._is_whole(result) for result in _results(node))
        if isinstance(node, _WHOLE_OF_WHOLE):
            return all(map(self._is_whole, _arguments(node)))
        return node.is_int or (isinstance(node, _WHOLE) and not node.args.get("decimals"))

    def may_be_null(self, node: exp.Expr) -> bool:
        """Whether some SQL could give NULL, for all that the script shows."""
        self._steps = 0
        return self._may_be_null(node)

    def _may_be_null(self, node: exp.Expr) -> bool:
        self._steps += 1
        if isinstance(node, exp.Literal | exp.CurrentDate | exp.CurrentTimestamp):
            return False
        if isinstance(node, _COUNTS) or _is_filtered(node):
            return False
        if isinstance(node, exp.Column):
            definition = self.definition(node) if self._steps < _MOST_STEPS else None
            return definition is None or self._may_be_null(definition)
        if isinstance(node, exp.Coalesce):
            return all(map(self._may_be_null, _arguments(node)))
        if isinstance(node, exp.Case):
            return self._case_may_be_null(node)
        if isinstance(node, exp.Div) and node.expression.is_number:
            return self._may_be_null(node.this)
        if type(node) in (exp.Window, exp.Cast, exp.Floor, exp.Ceil, exp.Round, exp.Exp):
            return self._may_be_null(node.this)
        if isinstance(node, (*_ARITHMETIC, exp.Sum, exp.Min, exp.Max, exp.Avg)):
            return any(map(self._may_be_null, _arguments(node)))
        return True

    def _case_may_be_null(self, node: exp.Case) -> bool:
        try:
            return any(step.takes and step.result is None for step in self.script.read(node).ends)
        except NotRead:
            return any(result is None or self._may_be_null(result) for result in _results(node))


def _defining(column: exp.Expr) -> exp.Expr | None:
    """The SQL of a SELECT's column, unless Jinja puts it together."""
    return None if column.meta.get("has_tag") else without_brackets(column.unalias())


def _sources(select: exp.Select) -> list[tuple[exp.Expr, bool]]:
    """What a SELECT reads, each with whether an outer join may find no row in it."""
    first = select.args.get("from_")
    joins = select.args.get("joins") or []
    is_any_optional = any(join.side in ("RIGHT", "FULL") for join in joins)
    joined = [(join.this, is_any_optional or join.side == "LEFT") for join in joins]
    return [(first.this, is_any_optional), *joined] if first else []


def _visible_ctes(node: exp.Expr) -> Iterator[exp.CTE]:
    """The CTEs that a table's name could mean, the nearest first."""
    while (parent := node.parent) is not None:
        if isinstance(parent, exp.With):
            yield from reversed(parent.expressions[: node.index])
        elif node.arg_key != "with_" and (ctes := parent.args.get("with_")):
            yield from ctes.expressions
        node = parent


def _key(table: exp.Table) -> str:
    return ".".join(part.name.casefold() for part in table.parts)


def _results(case: exp.Case) -> list[exp.Expr | None]:
    return [*(when.args.get("true") for when in case.args["ifs"]), case.args.get("default")]


def _arguments(node: exp.Expr) -> Iterator[exp.Expr]:
    """A function's arguments, or all the terms of a sum, which may be too many to recurse on."""
    return node.flatten() if isinstance(node, exp.Add) else node.iter_expressions()


def _is_filtered(node: exp.Expr) -> bool:
    """Whether the WHERE of its own SELECT drops the rows in which some SQL is NULL."""
    select = node.find_ancestor(exp.Select)
    where = select.args.get("where") if select else None
    if where is None:
        return False
    condition = without_brackets(where.this)
    for test in condition.flatten() if isinstance(condition, exp.And) else [condition]:
        is_negated = isinstance(test, exp.Not)
        if is_negated:
            test = without_brackets(test.this)
        if isinstance(test, exp.Is):
            drops_null = isinstance(test.expression, exp.Null) and (
                is_negated != bool(test.args.get("negate"))
            )
        else:
            drops_null = type(test) in (
                *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In),
            )
        if drops_null and meaning(test.this) == meaning(node):
            return True
    return False
