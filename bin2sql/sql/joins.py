"""Three ways to give each row its bins: a CASE, a join to constant rows, a join to a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import ID, Output
from bin2sql.spec.rules import MISSING, UNSEEN, Grid, Groups, Intervals
from bin2sql.sql import literals
from bin2sql.sql.case import output_case, too_large
from bin2sql.sql.conditions import operand
from bin2sql.sql.constant_rows import select_rows
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dimension_tables import lookup_columns, of_version, shared_columns, table_version
from bin2sql.sql.inputs import axis_ids
from bin2sql.sql.layout import bracketed, case, filled, indent
from bin2sql.sql.names import safe_name

_FEW_BINS = 50


@dataclass(frozen=True)
class Lookup:
    """SQL for each of a feature's outputs, and the joins that it needs after FROM."""

    expressions: list[str]
    joins: tuple[str, ...] = ()


# Given a feature, its outputs and SQL for the input of each of its parts, the outputs' SQL.
Binner = Callable[[Feature, Sequence[Output], Sequence[str]], Lookup]


def by_case(
    feature: Feature, outputs: Sequence[Output], dialect: Dialect, values: Sequence[str]
) -> Lookup:
    return Lookup([output_case(feature, output, dialect, values) for output in outputs])


def self_contained(
    feature: Feature, outputs: Sequence[Output], dialect: Dialect, values: Sequence[str], alias: str
) -> Lookup:
    """A CASE, or a join to constant rows where that is faster or the CASE would be too large."""
    categories, limits = len(feature.listed), dialect.limits
    joins_better = categories > limits.join_above or too_large(feature.rule, dialect)
    if isinstance(feature.rule, Groups) and joins_better and categories <= limits.inline_rows:
        return _by_rows(feature, outputs, dialect, values[0], alias)
    return by_case(feature, outputs, dialect, values)


def by_table(
    feature: Feature,
    outputs: Sequence[Output],
    dialect: Dialect,
    values: Sequence[str],
    alias: str,
    table: str,
    any_version: bool = False,
) -> Lookup:
    """Joins to a dimension table. Each matches one row at most, and one of them always does.

    Unless `any_version`, the query stops if the table was filled from other bins.
    """
    joins = join_conditions(feature, dialect, values, alias)
    cell = partial(_cell, dialect=dialect)

    def value(output: Output) -> str:
        cells = [cell(join, _table_column(output)) for join in joins]
        matched = f"COALESCE({', '.join(cells)})" if len(cells) > 1 else cells[0]
        if len(cells) > 1 and output.may_be_null:
            is_listed = f"{cell(next(iter(joins)), 'kind')} IS NOT NULL"
            matched = f"CASE WHEN {is_listed} THEN {cells[0]} ELSE {cells[1]} END"
        return matched if output.kind.table_column else _one_hot(output, matched)

    def clause(join: str) -> str:
        tested = join == alias and not any_version  # every row has a match in this join
        rows = current_rows(feature, table, dialect) if tested else table
        if dialect.renames_clashes:
            names = [*shared_columns(feature), *lookup_columns(feature.rule)]
            renamed = filled(f"{name} AS {_prefix(join, dialect)}{name}" for name in names)
            rows = bracketed(f"SELECT\n{indent(renamed)}\nFROM {rows}")
        elif tested:
            rows = bracketed(f"SELECT * FROM {rows}")
        return left_join(f"{rows} AS {join}", joins[join])

    return Lookup([value(output) for output in outputs], tuple(map(clause, joins)))


def current_rows(feature: Feature, table: str, dialect: Dialect) -> str:
    """A feature's table to follow FROM, which stops the query if it holds other bins."""
    message = (
        f"The table of {safe_name(feature.name)} holds other bins than this query. "
        "Generate both from one spec, and load the table again."
    )
    return of_version(table, table_version(feature), message, dialect)


def join_conditions(
    feature: Feature, dialect: Dialect, values: Sequence[str], alias: str
) -> dict[str, list[str]]:
    """The conditions of each join, by its alias. The first that matches has the row's bin."""
    rule, cell = feature.rule, partial(_cell, dialect=dialect)
    if isinstance(rule, Grid):
        keys = zip(lookup_columns(rule), axis_ids(feature, dialect, values), strict=True)
        return {alias: [f"{cell(alias, key)} = {bin_id}" for key, bin_id in keys]}
    column = operand(rule, dialect, values[0])
    listed = f"{alias}_listed"
    # Hive and BigQuery refuse an outer join with no equality, which `kind` provides.
    present = "unseen" if isinstance(rule, Groups) else "interval"
    kind = column.case([f"WHEN {column.present} THEN '{present}'"], "'missing'")
    rest = [f"{cell(alias, 'kind')} = {kind}"]
    if isinstance(rule, Groups):
        return {listed: [column.matches(cell(listed, "category"))], alias: rest}
    low, high = cell(alias, "low"), cell(alias, "high")
    assert isinstance(rule, Intervals)
    if isinstance(rule.closed, str):
        over, under = column.over(low, rule.closed), column.under(high, rule.closed)
    else:
        at_low = f"{cell(alias, 'holds_low')} = 1 AND ({column.over(low, 'left')})"
        at_high = f"{cell(alias, 'holds_high')} = 1 AND ({column.under(high, 'right')})"
        over = f"{column.over(low, 'right')} OR ({at_low})"
        under = f"{column.under(high, 'left')} OR ({at_high})"
    rest += [f"({low} IS NULL OR {over})", f"({high} IS NULL OR {under})"]
    if not rule.special:
        return {alias: rest}
    special = [f"{cell(listed, 'kind')} = 'special'", column.matches(cell(listed, "low"))]
    return {listed: special, alias: rest}


def _by_rows(
    feature: Feature, outputs: Sequence[Output], dialect: Dialect, input_sql: str, alias: str
) -> Lookup:
    """A join to constant rows, one for each category that the feature lists."""
    column = operand(feature.rule, dialect, input_sql)
    [ids] = feature.outputs("id")
    # The rows carry a column for each output, but 0/1 outputs all read the id.
    carried = {
        _table_column(output): output if output.kind.table_column else ids for output in outputs
    }
    cells = {
        bin_id: [literals.result(output, bin_id, dialect) for output in carried.values()]
        for bin_id in ids.by_id
    }
    types = {"category": column.stored_type}
    types |= {name: dialect.types[output.kind.sql_type] for name, output in carried.items()}
    prefix = _prefix(alias, dialect)
    if dialect.unnested and len(cells) <= _FEW_BINS:
        members: dict[int, list[str]] = {}
        for category, bin_id in feature.listed.items():
            members.setdefault(bin_id, []).append(column.stored(category))
        selects = []
        for bin_id, categories in members.items():
            unnested = dialect.unnested.format(items=indent(filled(categories)))
            selects.append(_typed([unnested, *cells[bin_id]], types, dialect, prefix))
        listed = "\nUNION ALL\n".join(selects)
    else:
        rows = [(column.stored(value), *cells[bin_id]) for value, bin_id in feature.listed.items()]
        listed = select_rows(dialect, types, rows, prefix)

    def value(output: Output) -> str:
        name = _table_column(output)
        unseen, missing = (
            literals.result(carried[name], feature.rule.final_id(bin_id), dialect)
            for bin_id in (UNSEEN, MISSING)
        )
        matched = _cell(alias, name, dialect)
        sign_of_match = _cell(alias, "category", dialect) if output.may_be_null else matched
        chosen = case(
            [
                f"WHEN {sign_of_match} IS NOT NULL THEN {matched}",
                f"WHEN {column.present} THEN {unseen}  -- unseen",
                f"ELSE {missing}  -- missing",
            ]
        )
        return chosen if output.kind.table_column else _one_hot(output, chosen)

    join = left_join(
        f"(\n{indent(listed)}\n) AS {alias}", [column.matches(_cell(alias, "category", dialect))]
    )
    return Lookup([value(output) for output in outputs], (join,))


def _typed(cells: Sequence[str], types: Mapping[str, str], dialect: Dialect, prefix: str) -> str:
    pairs = zip(cells, types.items(), strict=True)
    return "SELECT " + ", ".join(
        f"{dialect.cast(cell, kind)} AS {prefix}{name}" for cell, (name, kind) in pairs
    )


def _prefix(join: str, dialect: Dialect) -> str:
    """What keeps a joined table's columns apart from the user's, where that is needed."""
    return f"{join}_" if dialect.renames_clashes else ""


def _cell(join: str, name: str, dialect: Dialect) -> str:
    return f"{join}.{_prefix(join, dialect)}{name}"


def _table_column(output: Output) -> str:
    return output.kind.table_column or str(ID.table_column)


def _one_hot(output: Output, bin_id: str) -> str:
    hot = next(key for key, value in output.by_id.items() if value)
    return f"CASE {bin_id} WHEN {hot} THEN 1 ELSE 0 END"


def left_join(rows: str, conditions: Sequence[str]) -> str:
    return f"LEFT JOIN {rows}\n" + indent("ON " + "\nAND ".join(conditions))
