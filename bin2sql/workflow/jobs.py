"""Holding recipes against the data: which columns there are, and what each input comes to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.settings.choices import Choice, Recipe
from bin2sql.fitting.settings.resolve import count_request, with_column_settings
from bin2sql.sources.base import Request, Source
from bin2sql.spec.expressions.expression import Expression, columns_of, parse_expression
from bin2sql.spec.feature import Feature, Input, columns_read
from bin2sql.spec.records import Target
from bin2sql.spec.values import CATEGORICAL, WIDER, ValueType, comparable
from bin2sql.wording import flag


@dataclass(frozen=True)
class Job:
    """A recipe for a column or an expression, with its input as the data has it."""

    as_given: Recipe
    input: Input
    # The settings that its storage implies, as a Categorical does an order.
    declared: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, recipe: Recipe, source: Source, target: Target, role: str = "feature") -> "Job":
        try:
            job = cls(recipe, _input(recipe, source))
            require_predictors(source, job.input, target)
        except Bin2SqlError as error:
            if recipe.is_plain:
                raise
            raise Bin2SqlError(f"{role} {recipe.name!r}: {error}") from None
        return replace(job, declared=_declared_settings(source, job.input))

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe, with the column's declaration wherever the user said nothing else."""
        return with_column_settings(self.as_given, self.declared)

    def under(self, choice: Choice) -> "Job":
        """The same job for one of several methods to try. One that only cuts is left to cut."""
        groups = choice.method is None or "categories" in choice.method.shapes
        return Job(
            replace(self.as_given, general=choice), self.input, self.declared if groups else {}
        )

    @property
    def request(self) -> Request:
        return count_request(self.recipe, self.input)

    def completed(self, feature: Feature) -> Feature:
        """Bins that were fitted to the input's counts, with that input and their last names."""
        keys: dict[str, Any] = {"column": self.input}
        if not isinstance(self.input, str):
            keys = {"sql": self.recipe.sql, "columns": self._types_to_record(feature)}
        if feature.fit and not self.recipe.is_plain:
            feature = replace(feature, **keys).with_fit(feature.fit)
        return self.recipe.with_last_names(feature)

    def _types_to_record(self, feature: Feature) -> Mapping[str, ValueType]:
        """The columns' types, unless the expression alone would give the same."""
        assert isinstance(self.input, Expression)
        # One spelling for what pandas and a file would type differently.
        types = {name: WIDER.get(kind, kind) for name, kind in self.input.columns.items()}
        try:
            inferred = parse_expression(self.input.text, None, feature.rule.type).columns
        except Bin2SqlError:
            return types
        return {} if all(comparable(inferred[name], types[name]) for name in types) else types


def _declared_settings(source: Source, column: Input) -> dict[str, Any]:
    """The settings that follow from a column being stored as categories."""
    declared = source.declared(column) if isinstance(column, str) else None
    if declared is None or (kind := source.input_type(column)) not in CATEGORICAL:
        return {}
    settings: dict[str, Any] = {}
    if kind == "integer":
        settings["as"] = "categories"
    if declared.order:
        settings["order"] = declared.order
    return settings


def _input(recipe: Recipe, source: Source) -> Input:
    if recipe.sql is None:
        return recipe.column or recipe.name
    types = {name: source.type_of(name) for name in columns_of(recipe.sql)}
    return parse_expression(recipe.sql, {name: kind for name, kind in types.items() if kind})


def require_predictors(source: Source, feature_input: Input, target: Target) -> None:
    """Refuse an input that reads the target, the key, or a column that the data lacks."""
    for name in columns_read(feature_input):
        column = source.resolve(name)
        if target.name and column == source.resolve(target.name):
            raise Bin2SqlError(f"{name!r} is already the target, so no feature may read it.")
        if column == source.key:
            raise Bin2SqlError(
                f"{name!r} is the key, so no feature may read it. Give another {flag('--key')}, "
                f"or drop it with {flag('--key', '')}."
            )


def require_distinct(names: Iterable[str], source: Source) -> None:
    """Refuse two spellings of one column's name."""
    seen = set()
    for name in names:
        if (column := source.resolve(name)) in seen:
            raise Bin2SqlError(f"{name!r} is already a feature. Name it only once.")
        seen.add(column)
