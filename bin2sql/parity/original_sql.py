"""Proving an imported spec against the SQL that it came from, which DuckDB runs on probes."""

import math
import random
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
from sqlglot import exp

from bin2sql.cases.branches import NotRead
from bin2sql.cases.constants import computed
from bin2sql.cases.scripts import Language
from bin2sql.counts.columns import ARROW_TYPES
from bin2sql.errors import Bin2SqlError
from bin2sql.parity.probes.features import probe_rows
from bin2sql.parity.results import shown
from bin2sql.sources.expressions import run_on
from bin2sql.spec.feature import Feature
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.simulate import to_duckdb

_DOUBLE_EXACT = 2**53
_DOUBLE_DIGITS = 15
_LARGEST_INPUT = 1e12  # of an expression, as a whole result of 10^18 or more is missing
_SMALLEST_INPUT = 1e-6
_DIVIDE_TO_INFINITY = ("duckdb", "clickhouse")  # the others give NULL for x / 0, or stop


def probes_for(feature: Feature, constants: Sequence[Any], original: exp.Expr) -> pa.Table:
    """Rows at and around the feature's values and the original's constants.

    They hold no NaN, which a spec takes for missing, and no fraction in a column that has none.
    """
    ways = probe_rows(feature, DUCKDB, constants, most=None)
    is_column = isinstance(feature.input, str)
    rows = ways[0].rows
    if is_column:
        is_long = feature.type == "integer" and max(map(abs, constants)) >= _DOUBLE_EXACT
        kind = {"integer": "number", "date": "timestamp"}.get(feature.type, feature.type)
        storage = ARROW_TYPES["integer" if is_long else kind]  # type: ignore[index]
        rows = next(way.rows for way in ways if way.rows.schema.types == [storage])
    whole = {c.name.casefold() for c in original.find_all(exp.Column) if c.meta.get("is_whole")}

    def is_possible(name: str, value: Any) -> bool:
        if name.casefold() in whole and hasattr(value, "microsecond"):
            return not (value.hour or value.minute or value.second or value.microsecond)
        if not isinstance(value, float):
            return True
        return value.is_integer() if name.casefold() in whole else math.isfinite(value)

    possible = _where_all(rows, is_possible)
    return possible if is_column else _where_all(possible, _is_ordinary)


def _is_ordinary(_name: str, value: Any) -> bool:
    """Whether a value is no number so large or so small that arithmetic on it is unsafe."""
    if not isinstance(value, float) or value == 0:
        return True
    return _SMALLEST_INPUT < abs(value) < _LARGEST_INPUT


def _where_all(rows: pa.Table, is_kept: Callable[[str, Any], bool]) -> pa.Table:
    return rows.filter(pa.array([all(map(is_kept, row, row.values())) for row in rows.to_pylist()]))


def side_by_side(tables: Sequence[pa.Table]) -> pa.Table:
    """Every probe of each feature, beside probes of the others that are picked by a fixed seed."""
    chance = random.Random(0)
    tables = [_where_all(table, _is_ordinary) for table in tables]  # an expression may share them
    columns: dict[str, pa.ChunkedArray] = {}
    for table in reversed(tables):
        columns |= {name.casefold(): table[name] for name in table.column_names}
    blocks = []
    for table in tables:
        varied = {name.casefold(): table[name] for name in table.column_names}
        block = {
            name: varied[name].cast(cells.type, safe=False)
            if name in varied
            else cells.take(chance.choices(range(len(cells)), k=len(table)))
            for name, cells in columns.items()
        }
        blocks.append(pa.table(block))
    return pa.concat_tables(blocks)


def require_same(
    original: exp.Expr,
    language: Language,
    rows: pa.Table,
    expected: Sequence[Any],
    agree: Callable[[Any, Any], bool] | None = None,
) -> None:
    """Raise `NotRead` unless the original SQL gives the expected value for each of the rows."""
    try:
        sql = to_duckdb(_as_its_engine_reads(original, language), language.written)
        answers = run_on(rows, f"SELECT {sql} FROM inputs")[0].to_pylist()
    except Bin2SqlError as error:
        raise NotRead(f"cannot be proved, as DuckDB says: {str(error).rstrip('.')}") from None
    for place, (answer, wanted) in enumerate(zip(answers, expected, strict=True)):
        answer = float(answer) if isinstance(answer, Decimal) else answer
        if answer != wanted and not (agree and answer is not None and agree(answer, wanted)):
            example = shown(rows.slice(place, 1).to_pylist()[0])
            raise NotRead(
                f"gives {shown(answer)} for {example}, where a spec would give {shown(wanted)}"
            )


def _as_its_engine_reads(original: exp.Expr, language: Language) -> exp.Expr:
    tree = original.copy()
    for division in tree.find_all(exp.Div):
        division.set("safe", language.name not in _DIVIDE_TO_INFINITY)
    for literal in _long_decimals(tree):
        if language.name != "duckdb" or not literal.find_ancestor(exp.Predicate):
            literal.set("this", f"{literal.name}e0")
    return tree


def as_compared(numbers: Sequence[Any], original: exp.Expr, language: Language) -> list[Any]:
    """Some constants of a CASE as its engine compares them with a double.

    DuckDB does not always make the nearest double of a long decimal.
    """
    doubles: dict[float, float] = {}
    for literal in _long_decimals(original) if language.name == "duckdb" else ():
        double = computed(exp.cast(literal.copy(), "double"), DUCKDB)
        doubles |= {float(literal.name): double, -float(literal.name): -double}
    return [doubles.get(number, number) for number in numbers]


def _long_decimals(tree: exp.Expr) -> list[exp.Literal]:
    numbers = (literal for literal in tree.find_all(exp.Literal) if literal.is_number)
    fractions = (n for n in numbers if "." in n.name and "e" not in n.name.lower())
    return [literal for literal in fractions if len(literal.name) > _DOUBLE_DIGITS + 1]
