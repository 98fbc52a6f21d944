"""Constant rows, as a query or in batches that fit a statement."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from bin2sql.errors import Bin2SqlError
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.layout import filled, indent, query
from bin2sql.wording import flag, switch

Row = Sequence[str]  # literals


def listed_rows(
    dialect: Dialect, types: Mapping[str, str], rows: Sequence[Row], in_runs: bool = False
) -> str:
    """Rows as text to follow FROM. `types` has each column's plain name and SQL type.

    With `in_runs`, neighbours that have the same first cell share lines.
    """
    form = dialect.rows
    nulls = [dialect.cast("NULL", sql_type) for sql_type in types.values()]
    # Engines take a column's type from its first row.
    first = [null if cell == "NULL" else cell for cell, null in zip(rows[0], nulls, strict=True)]

    def named(cells: Row) -> str:
        return ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, types, strict=True))

    lines = [form.row.format(", ".join(first), named(first))]
    # Only the first row names its cells.
    lines += [form.row.format(cells, cells) for cells in map(", ".join, rows[1:])]
    if in_runs:
        runs = groupby(zip(rows, lines, strict=True), key=lambda pair: pair[0][0])
        lines = [filled((line for _, line in run), form.separator) for _, run in runs]
    body = indent((form.separator + "\n").join(lines))
    structure = dialect.text.literal(", ".join(map(" ".join, types.items())))
    return form.source.format(
        rows=body, count=len(rows), names=", ".join(types), structure=structure, nulls=named(nulls)
    )


def select_rows(
    dialect: Dialect, types: Mapping[str, str], rows: Sequence[Row], prefix: str = ""
) -> str:
    """A SELECT that gives these rows, in exactly these types, with a prefix to each name."""
    columns = [f"{dialect.cast(name, kind)} AS {prefix}{name}" for name, kind in types.items()]
    return query(columns, listed_rows(dialect, types, rows))


def batches(dialect: Dialect, rows: Sequence[Row], taken: int = 0) -> Iterator[Sequence[Row]]:
    """Runs of rows that each fit in a statement, of which `taken` bytes are already spent."""
    room = dialect.limits.statement_bytes * 0.9 - taken
    start = size = 0
    for place, row in enumerate(rows):
        length = len(", ".join(row).encode()) + 24
        is_full = place - start == dialect.limits.batch or size + length > room
        if is_full and place > start:
            yield rows[start:place]
            start, size = place, 0
        size += length
    yield rows[start:]


def within_limit(sql: str, dialect: Dialect, instead: str) -> str:
    """The statement, unless it is longer than the engine accepts."""
    size, limit = len(sql.encode()), dialect.limits.statement_bytes
    if size > limit:
        raise Bin2SqlError(
            f"the SQL would be {size:,} bytes long, and {dialect.name} accepts {limit:,}. {instead}"
        )
    return sql


def require_small_expression(sql: str, name: str, dialect: Dialect) -> None:
    """Refuse an output column whose SQL is larger than the engine's planner accepts."""
    limit, unit = dialect.limits.expression, dialect.limits.expression_unit
    if limit is None or len(sql) <= limit:  # each node takes a character at least
        return
    if (size := _expression_size(sql, dialect)) > limit:
        raise Bin2SqlError(
            f"{name!r} would be one expression of {size:,} {unit}, and {dialect.name} can take "
            f"{limit:,}. Join the dimension tables instead: load them with "
            f"`{flag('--emit', 'tables')}`, then use `{flag('--emit', 'select')} "
            f"{switch('--join-tables')}`."
        )


def _expression_size(sql: str, dialect: Dialect) -> int:
    from sqlglot import exp, parse_one

    [tree] = parse_one(f"SELECT {sql}", dialect=dialect.name).expressions
    if dialect.limits.expression_unit == "leaves":
        return len(list(tree.find_all(exp.Column, exp.Literal, exp.Boolean)))
    # A planner has no node for a name, a type, brackets or a WHEN.
    syntax = (exp.Identifier, exp.DataType, exp.Paren, exp.If)
    return len([node for node in tree.walk() if not isinstance(node, syntax)])
