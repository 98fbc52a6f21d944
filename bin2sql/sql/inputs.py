"""Features' inputs as SQL, written out where they are used or worked out once beforehand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.feature import Feature, Input
from bin2sql.spec.rules import strides
from bin2sql.sql.case import id_case, rule_case, too_large
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.expressions.translation import expression_sql
from bin2sql.sql.layout import query
from bin2sql.sql.names import SOURCE, source_column

Columns = Callable[[str], str]  # from a column's name to its SQL


def input_sql(source: Input, dialect: Dialect, columns: Columns) -> str:
    """An input, as SQL that can stand as an operand."""
    if isinstance(source, str):
        return columns(source)
    if isinstance(source, Expression):
        return expression_sql(source, dialect, columns)
    terms = []
    rules = tuple(axis.rule for axis in source.axes)
    for axis, stride in zip(source.axes, strides(rules), strict=True):
        _require_small_axis(axis, dialect)
        steps = {bin_id: str(place * stride) for place, bin_id in enumerate(axis.rule.keys)}
        terms.append(rule_case(axis.rule, steps, dialect, input_sql(axis.input, dialect, columns)))
    return f"({' + '.join(terms)})"


def part_values(feature: Feature, dialect: Dialect, columns: Columns) -> list[str]:
    """SQL for the input of a feature, or for that of each axis of a cross."""
    try:
        return [input_sql(part.input, dialect, columns) for part in feature.parts]
    except Bin2SqlError as error:
        if all(isinstance(part.input, str) for part in feature.parts):
            raise
        raise Bin2SqlError(f"feature {feature.name!r}: {error}") from None


def axis_ids(cross: Feature, dialect: Dialect, values: Iterable[str]) -> list[str]:
    """The CASE that gives each axis's ids."""
    for axis in cross.cross:
        _require_small_axis(axis, dialect)
    return [
        id_case(axis.rule, dialect, value) for axis, value in zip(cross.cross, values, strict=True)
    ]


def _require_small_axis(axis: Feature, dialect: Dialect) -> None:
    if excess := too_large(axis.rule, dialect):
        raise Bin2SqlError(
            f"axis {axis.name!r} has {excess} in a CASE. List fewer, with min_listed."
        )


@dataclass
class Staging:
    """Expressions as columns of an inner SELECT, since a CASE repeats its operand in each test."""

    dialect: Dialect
    enabled: bool = True
    columns: Columns | None = None  # if they are not named as the spec has them
    names: dict[str, str] = field(default_factory=dict)  # by the expression's SQL

    def values(self, feature: Feature) -> list[str]:
        """SQL for a feature's input, or each axis's. The query must read from `self.relation`."""
        columns = self.columns or partial(source_column, dialect=self.dialect)
        values = part_values(feature, self.dialect, columns)
        for place, part in enumerate(feature.parts):
            if self.enabled and not isinstance(part.input, str):
                name = self.names.setdefault(values[place], f"bin2sql_input_{len(self.names) + 1}")
                values[place] = f"{SOURCE}.{name}"
        return values

    def relation(self, source: str) -> str:
        """The text to follow FROM, with the staged expressions beside the columns of `source`."""
        if not self.names:
            return source
        items = [f"{SOURCE}.*", *(f"{sql} AS {name}" for sql, name in self.names.items())]
        return f"(\n{query(items, source)}\n) AS {SOURCE}"
