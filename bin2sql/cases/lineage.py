"""Where a script's columns come from: a subquery, a CTE, or a table that it has filled."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from sqlglot import exp

from bin2sql.cases.branches import NotRead, columns_in, meaning, without_brackets
from bin2sql.cases.generated import function_name
from bin2sql.cases.scripts import Script

# Here a column may read the alias of one that stands before it in the same SELECT.
_READ_ALIASES = ("duckdb", "snowflake", "redshift", "spark", "databricks", "clickhouse", "teradata")
_COUNTS = (exp.Count, exp.CountIf, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile)
_NEVER_NULL = (
    *_COUNTS,
    *(exp.Literal, exp.CurrentDate, exp.CurrentTimestamp, exp.PercentRank, exp.CumeDist),
)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between, exp.In)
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


class _Source(NamedTuple):
    """A table or a query that a SELECT reads."""

    node: exp.Expr
    may_be_absent: bool  # whether an outer join may find no row in it


class Lineage:
    """Answers questions about a script's columns."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self._steps = 0
        self._outputs: dict[tuple[int, str], exp.Expr | None] = {}  # by a query's id and a name

    def definition(self, column: exp.Column) -> exp.Expr | None:
        """The SQL with which the script gives a column its values, if that is certain."""
        select = column.find_ancestor(exp.Select)
        if select is None:
            return None
        name = column.name.casefold()
        if definition := self._from_sources(_sources_seen_by(column), column.table, name):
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
                return None if name in columns_in(earlier) else _defining(earlier)
        return None

    def is_field(self, column: exp.Column) -> bool:
        """Whether `a.b` is a field of a struct, since its SELECT reads no table `a`."""
        names = [source.alias_or_name for source, _ in _sources_seen_by(column)]
        if not (names and column.table):
            return False
        is_templated = any(self.script.restored(name) != name for name in names)
        return not is_templated and column.table.casefold() not in map(str.casefold, names)

    def source_table(self, node: exp.Expr) -> exp.Table | None:
        """The one table, which the script does not fill, whose rows a CASE is applied to."""
        *_, first = [None, *self._stages(node)]
        sources = _sources(first) if first else []
        if len(sources) != 1:
            return None
        [(source, _)] = sources
        if not isinstance(source, exp.Table) or not source.name or self._filling(source):
            return None
        return source

    def _stages(self, node: exp.Expr) -> Iterator[exp.Select]:
        """The SELECT that holds some SQL, and then each that is the only source of the last."""
        select: exp.Expr | None = node.find_ancestor(exp.Select)
        while isinstance(select, exp.Select):
            yield select
            sources = _sources(select)
            filling = self._filling(sources[0].node) if len(sources) == 1 else None
            select = filling.query if filling else None

    def _from_sources(self, sources: list[_Source], table: str, name: str) -> exp.Expr | None:
        for source, may_be_absent in sources:
            if table.casefold() not in ("", source.alias_or_name.casefold()):
                continue
            filling = self._filling(source)
            definition = self._from_query(filling, name) if filling else _one_row(source).get(name)
            if definition:
                # A row with no match gets NULL, whatever the definition would give.
                return None if may_be_absent else definition
        return None

    def _from_query(self, filling: _Filling, name: str) -> exp.Expr | None:
        key = id(filling.query), name
        if key not in self._outputs:
            self._outputs[key] = self._output(filling, name)
        return self._outputs[key]

    def _output(self, filling: _Filling, name: str) -> exp.Expr | None:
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
            if definition := self._from_sources(_sources(select), column.text("table"), name):
                return definition
        return None

    def _filling(self, source: exp.Expr) -> _Filling | None:
        if isinstance(source, exp.Lateral) and isinstance(source.this, exp.Subquery):
            return _Filling(source.this.unnest(), source.alias_column_names)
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
        if isinstance(node, exp.Case | exp.If):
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
        if isinstance(node, _NEVER_NULL) or function_name(node) == "zeroifnull":
            return False
        if _drops_null(node.find_ancestor(exp.Select), node):
            return False
        if isinstance(node, exp.Column):
            definition = self.definition(node) if self._steps < _MOST_STEPS else None
            if definition is None:  # so any earlier stage hands it on as it is
                return not any(_drops_null(select, node) for select in self._stages(node))
            return self._may_be_null(definition)
        if isinstance(node, exp.Coalesce):
            return all(map(self._may_be_null, _arguments(node)))
        if isinstance(node, exp.Case | exp.If):
            return self._choice_may_be_null(node)
        if isinstance(node, exp.Div) and (node.expression.is_number or logistic_argument(node)):
            return any(map(self._may_be_null, _arguments(node)))
        if type(node) in (exp.Window, exp.Cast, exp.Floor, exp.Ceil, exp.Round, exp.Exp):
            return self._may_be_null(node.this)
        if isinstance(node, (*_ARITHMETIC, exp.Sum, exp.Min, exp.Max, exp.Avg)):
            return any(map(self._may_be_null, _arguments(node)))
        return True

    def _choice_may_be_null(self, node: exp.Case | exp.If) -> bool:
        if isinstance(node, exp.Case):
            with suppress(NotRead):
                if not (case := self.script.read(node)).computed_results:
                    return any(step.takes and step.result is None for step in case.ends)
        # In `WHEN x IS NULL THEN 0 ELSE x`, the result x is never NULL.
        tests = [when.this for when in node.args.get("ifs", [node])]
        guarded = {meaning(test.this) for test in tests if _null_test(test) == "is null"}
        return any(
            result is None or (meaning(result) not in guarded and self._may_be_null(result))
            for result in _results(node)
        )


def logistic_argument(node: exp.Expr) -> tuple[exp.Expr, int] | None:
    """The z of `1 / (1 + exp(z))` or `exp(z) / (1 + exp(z))`, with its sign in the log odds."""
    if isinstance(node, exp.Cast) and node.is_type("double", "float"):
        node = without_brackets(node.this)
    if not isinstance(node, exp.Div):
        return None
    above, below = without_brackets(node.this), without_brackets(node.expression)
    if not isinstance(below, exp.Add):
        return None
    sides = [without_brackets(side) for side in (below.this, below.expression)]
    one, power = sorted(sides, key=lambda side: isinstance(side, exp.Exp))
    if not (isinstance(power, exp.Exp) and _is_one(one)):
        return None
    if _is_one(above):
        return power.this, -1
    return (power.this, 1) if above == power else None


def _is_one(node: exp.Expr) -> bool:
    return node.is_number and node.to_py() == 1


def _defining(column: exp.Expr) -> exp.Expr | None:
    """The SQL of a SELECT's column, unless Jinja puts it together."""
    return None if column.meta.get("has_tag") else without_brackets(column.unalias())


def _sources(select: exp.Select) -> list[_Source]:
    first = select.args.get("from_")
    if first is None:
        return []
    joins = select.args.get("joins") or []
    is_any_optional = any(join.side in ("RIGHT", "FULL") for join in joins)
    return [
        _Source(first.this, is_any_optional),
        *(_Source(join.this, is_any_optional or join.side == "LEFT") for join in joins),
        *(_Source(view, False) for view in select.args.get("laterals") or ()),
    ]


def _sources_seen_by(column: exp.Column) -> list[_Source]:
    """What a column's SELECT reads. One in a lateral join sees the sources before that join."""
    holder = column.find_ancestor(exp.Select, exp.Lateral, exp.Unnest)
    if isinstance(holder, exp.Select):
        if sources := _sources(holder):
            return sources
        holder = holder.find_ancestor(exp.Lateral)
    select = holder.find_ancestor(exp.Select) if holder else None
    sources = _sources(select) if select else []
    return list(takewhile(lambda source: source.node is not holder, sources))


def _one_row(source: exp.Expr) -> dict[str, exp.Expr]:
    """The columns of `UNNEST(ARRAY[a], ARRAY[b])` or `inline(array(struct(a, b)))`, by name."""
    cells = []
    if isinstance(source, exp.Unnest):
        cells = [_only_element(array) for array in source.expressions]
    elif isinstance(source, exp.Lateral) and isinstance(source.this, exp.Inline):
        row = _only_element(source.this.this)
        fields = row.expressions if isinstance(row, exp.Struct) else []
        cells = [f.expression if isinstance(f, exp.PropertyEQ) else f for f in fields]
    pairs = zip(source.alias_column_names, cells, strict=False)
    return {name.casefold(): without_brackets(cell) for name, cell in pairs if cell}


def _only_element(array: exp.Expr) -> exp.Expr | None:
    has_one = isinstance(array, exp.Array) and len(array.expressions) == 1
    return array.expressions[0] if has_one else None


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


def _results(choice: exp.Case | exp.If) -> list[exp.Expr | None]:
    if isinstance(choice, exp.If):
        return [choice.args.get("true"), choice.args.get("false")]
    return [*(when.args.get("true") for when in choice.args["ifs"]), choice.args.get("default")]


def _arguments(node: exp.Expr) -> Iterator[exp.Expr]:
    """A function's arguments, or all the terms of a sum, which may be too many to recurse on."""
    return node.flatten() if isinstance(node, exp.Add) else node.iter_expressions()


def _drops_null(select: exp.Select | None, node: exp.Expr) -> bool:
    """Whether the WHERE of a SELECT drops the rows in which some SQL is NULL."""
    where = select.args.get("where") if select else None
    if where is None:
        return False
    condition = without_brackets(where.this)
    for test in condition.flatten() if isinstance(condition, exp.And) else [condition]:
        tested = without_brackets(test.this) if isinstance(test, exp.Not) else test
        needs_value = type(tested) in _COMPARISONS or _null_test(test) == "is not null"
        if needs_value and meaning(tested.this) == meaning(node):
            return True
    return False


def _null_test(test: exp.Expr) -> str | None:
    """Whether a condition is an `is null` or an `is not null`, if it is either."""
    is_negated = isinstance(test, exp.Not)
    if is_negated:
        test = without_brackets(test.this)
    if not (isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)):
        return None
    return "is null" if is_negated == bool(test.args.get("negate")) else "is not null"
