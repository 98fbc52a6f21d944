"""A plan as whole SQL: a list of named columns, or a SELECT."""

from collections.abc import Mapping, Sequence
from functools import partial

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import Output
from bin2sql.spec.plan import Plan
from bin2sql.sql.constant_rows import require_small_expression, within_limit
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import Columns, Staging, part_values
from bin2sql.sql.joins import Binner, Lookup, by_case, by_table, self_contained
from bin2sql.sql.names import SOURCE, quote, safe_name
from bin2sql.sql.partitions import Partitions
from bin2sql.sql.scorecard import scored_columns
from bin2sql.sql.stages import Stages
from bin2sql.wording import flag, switch


def use_tables() -> str:
    """The advice for SQL that is too long for its engine."""
    return (
        f"Load the mappings with `{flag('--emit', 'tables')}` and use "
        f"`{flag('--emit', 'select')} {switch('--join-tables')}`, or pick fewer features with "
        f"{flag('-f')}."
    )


def _use_select() -> str:
    return f"Use `{flag('--emit', 'select')}`, which works out each feature's points only once."


def binner(
    spec: Binning,
    dialect: Dialect,
    tables: Mapping[str, str] | None = None,
    any_version: bool = False,
) -> Binner:
    """Joins to each feature's table if `tables` names them, and otherwise SQL that needs none.

    A table that was filled from other bins stops the query, unless `any_version` is set.
    """
    # Short and distinct, whatever the names are.
    aliases = {name: f"bins{i}_{safe_name(name)[:24]}" for i, name in enumerate(spec.features, 1)}

    def look_up(feature: Feature, outputs: Sequence[Output], values: Sequence[str]) -> Lookup:
        alias = aliases[feature.name]
        if tables is None:
            return self_contained(feature, outputs, dialect, values, alias)
        return by_table(feature, outputs, dialect, values, alias, tables[feature.name], any_version)

    return look_up


def case_binner(dialect: Dialect) -> Binner:
    """CASE expressions alone."""
    return lambda feature, outputs, values: by_case(feature, outputs, dialect, values)


def columns(plan: Plan, dialect: Dialect) -> str:
    """Named CASE expressions, to stand between SELECT and FROM."""
    if plan.scoring:
        expressions, instead = inline_columns(plan, dialect), _use_select()
    else:
        expressions, instead = [], use_tables()
        for feature, outputs in plan:
            values = part_values(feature, dialect, lambda name: quote(name, dialect))
            expressions += by_case(feature, outputs, dialect, values).expressions
    return within_limit(",\n".join(_named(expressions, plan, dialect)) + "\n", dialect, instead)


def inline_columns(plan: Plan, dialect: Dialect, columns: Columns | None = None) -> list[str]:
    """SQL for each column of a plan with totals, which reads nothing but the user's columns."""
    columns = columns or partial(quote, dialect=dialect)
    sql, _ = scored_columns(plan, dialect, SOURCE, case_binner(dialect), columns, staged=False)
    limit = dialect.scores.most_branches
    for name, expression in zip(plan.names, sql, strict=True):
        branches = expression.count("WHEN ") + expression.count("ELSE ")
        if limit and branches > limit:
            raise Bin2SqlError(
                f"{name!r} would have {branches:,} branches in one expression, and {dialect.name} "
                f"can take {limit:,}. {_use_select()}"
            )
    return sql


def select(
    plan: Plan, dialect: Dialect, source: str, bins: Binner, last: Partitions | None = None
) -> str:
    """A SELECT of the user's columns and then the plan's. `source` is the text to follow FROM."""
    expressions, stages = staged_columns(plan, dialect, source, bins)
    named = _named(expressions, plan, dialect)
    sql = stages.query([stages.star, *named] if last is None else last.items(stages, named))
    return within_limit(sql + "\n", dialect, use_tables())


def staged_columns(
    plan: Plan, dialect: Dialect, source: str, bins: Binner, columns: Columns | None = None
) -> tuple[list[str], Stages]:
    """SQL for each column of a plan, and what must then follow FROM."""
    if plan.scoring:
        return scored_columns(plan, dialect, source, bins, columns)
    # Staged columns would show among the user's, unless the dialect can leave them out.
    staging = Staging(dialect, enabled=dialect.star_except is not None, columns=columns)
    expressions, joins = list[str](), list[str]()
    for feature, outputs in plan:
        lookup = bins(feature, outputs, staging.values(feature))
        expressions += lookup.expressions
        joins += lookup.joins
    return expressions, Stages(dialect, staging.relation(source), joins, [*staging.names.values()])


def _named(expressions: Sequence[str], plan: Plan, dialect: Dialect) -> list[str]:
    named = []
    for sql, name in zip(expressions, plan.names, strict=True):
        require_small_expression(sql, name, dialect)
        named.append(f"{sql} AS {quote(name, dialect)}")
    return named
