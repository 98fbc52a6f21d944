"""Sorting the features, method and settings that the user gave into a recipe for each feature."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.crosses import CrossMethod
from bin2sql.fitting.methods.policy import CUT_KEYS, LIMIT_KEYS, POLICY_KEYS, is_off
from bin2sql.fitting.methods.registry import (
    CROSS_METHODS,
    METHODS,
)
from bin2sql.fitting.settings.choices import Choice, MethodLike, Recipe
from bin2sql.fitting.settings.resolve import require_valid_settings
from bin2sql.spec.cross import require_axis_names
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.reading import axis_name
from bin2sql.spec.validation import as_list

# One name, several, or a mapping from each name to how it is fitted.
Features: TypeAlias = str | Iterable[str | int] | Mapping[Any, MethodLike]

INPUT_KEYS = ("column", "sql", "cross")
_CODE_KEYS = ("reason", "reasons")
_OWN_KEYS = (*INPUT_KEYS, *_CODE_KEYS)  # which are said of one feature, and are no method's
_KEYS = dict.fromkeys(
    [*(key for method in METHODS.values() for key in method.declared()), "method", *_OWN_KEYS]
)


def named_features(features: object) -> dict[str, object]:
    """A name, a list of names or a mapping, as a mapping from names to how each is fitted."""
    if isinstance(features, Mapping):
        return {str(name): how for name, how in features.items()}
    names = [features] if isinstance(features, str) else as_list(features, "[distance, carrier]")
    return dict.fromkeys(map(str, names))


def features_defined_in(settings: Mapping[str, Any]) -> list[str]:
    """The features to which settings such as `burden.sql` give an input."""
    paths = (path.rpartition(".") for path in settings)
    return [name for name, _, key in paths if name and key in INPUT_KEYS]


def make_recipes(
    features: Mapping[str, object],
    method: object,
    settings: Mapping[str, Any],
    existing: Mapping[str, Feature],
    fresh: bool = False,
) -> list[Recipe]:
    """A recipe for each feature. A setting's key is `KEY`, `FEATURE.KEY` or `FEATURE.AXIS.KEY`.

    An `existing` feature keeps its input, and unless `fresh` starts from its method and settings.
    """
    shared, by_feature = _sort_settings(settings, features)
    named = Choice.of(method)
    general = Choice.of(shared.pop("method")) if "method" in shared else named
    # A policy beside `method` also holds for the features that have another method.
    beside_method = {**named.settings, **general.settings}
    policy = {key: value for key, value in beside_method.items() if key in POLICY_KEYS}
    parameters = {key: value for key, value in general.settings.items() if key not in policy}
    base = Recipe("", general=Choice(general.method, parameters), shared=shared, policy=policy)
    return [
        _recipe(replace(base, name=name), how, by_feature[name], existing.get(name), fresh)
        for name, how in features.items()
    ]


def _sort_settings(
    settings: Mapping[str, Any], names: Collection[str]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The settings for all features, and each feature's own by `KEY` or `AXIS.KEY`."""
    shared: dict[str, Any] = {}
    by_feature: dict[str, dict[str, Any]] = {name: {} for name in names}
    for path, value in settings.items():
        prefix, dot, key = path.rpartition(".")
        if key not in _KEYS:
            raise unknown("parameter", key, _KEYS)
        if dot:
            # A feature's name may hold dots, so the longest that matches is meant.
            matches = [name for name in names if f"{prefix}.".startswith(f"{name}.")]
            if not matches:
                raise unknown("feature", prefix, by_feature)
            name = max(matches, key=len)
            by_feature[name][path.removeprefix(f"{name}.")] = value
        elif key in _OWN_KEYS:
            if len(names) != 1:
                raise Bin2SqlError(f"`{key}` belongs to one feature. Set FEATURE.{key}.")
            [name] = names
            by_feature[name][key] = value
        else:
            shared[key] = value
    return shared, by_feature


def _recipe(
    base: Recipe, how: object, changes: Mapping[str, Any], old: Feature | None, fresh: bool
) -> Recipe:
    """`base` with one feature's method and input: `how` it was named, and `changes` over that."""
    for_axes = {path: value for path, value in changes.items() if "." in path}
    for_feature = {key: value for key, value in changes.items() if key not in for_axes}
    choice = Choice.of(how).updated(for_feature)
    settings = {key: value for key, value in choice.settings.items() if key not in _OWN_KEYS}
    inputs = {key: value for key in INPUT_KEYS if (value := choice.settings.get(key)) is not None}
    if len(inputs) > 1:
        raise Bin2SqlError(f"feature {base.name!r} has {' and '.join(inputs)}. Give only one.")
    if old and not inputs:
        inputs = _input_keys(old)
    is_cross = "cross" in inputs
    is_refit = old is not None and not fresh and bool(old.cross) == is_cross
    codes = {key: choice.settings[key] for key in _CODE_KEYS if key in choice.settings}
    last = old if is_refit else None
    recipe = replace(base, own=Choice(choice.method, settings), last=last, codes=codes)
    if is_cross:
        return replace(recipe, axes=_axes(recipe, inputs["cross"], for_axes))
    if for_axes:
        axis = next(iter(for_axes)).rpartition(".")[0]
        raise unknown("feature", f"{base.name}.{axis}", [base.name])
    if choice.method and issubclass(choice.method, CrossMethod):
        raise Bin2SqlError(f"feature {base.name!r}: grid needs axes. Give `cross: [age, region]`.")
    if choice.method:
        require_valid_settings(recipe, choice.method)
    for key in settings:
        if not choice.method and key not in _KEYS:  # a misspelt `sql` is no missing column
            raise Bin2SqlError(f"feature {base.name!r}: {unknown('parameter', key, _KEYS)}")
    texts = {key: str(value) for key, value in inputs.items()}
    return replace(recipe, column=texts.get("column"), sql=texts.get("sql"))


def _input_keys(feature: Feature) -> dict[str, Any]:
    if feature.cross:
        return {"cross": [{"name": axis.name, **_input_keys(axis)} for axis in feature.cross]}
    return {"column": feature.input} if isinstance(feature.input, str) else {"sql": feature.sql}


def _axes(cross: Recipe, raw: object, changes: Mapping[str, Any]) -> list[Recipe]:
    try:
        keys_by_axis = [_axis_keys(item) for item in as_list(raw, "[age, region]")]
        names = [str(keys.pop("name", None) or axis_name(keys)) for keys in keys_by_axis]
        require_axis_names(names)
        for path in changes:
            if path.rpartition(".")[0] not in names:
                raise unknown("axis", path.rpartition(".")[0], names)
    except Bin2SqlError as error:
        raise Bin2SqlError(f"feature {cross.name!r}, `cross`: {error}") from None
    old = {axis.name: axis for axis in cross.last.cross} if cross.last else {}
    # What a cross's own method could take is not passed on.
    cross_keys = {key for method in CROSS_METHODS.values() for key in method.declared()}
    for_all = {**cross.policy, **cross.shared}
    shared = {key: value for key, value in for_all.items() if key not in cross_keys}
    changes_by_axis: dict[str, dict[str, Any]] = {name: {} for name in names}
    for path, value in changes.items():
        name, _, key = path.rpartition(".")
        changes_by_axis[name][key] = value
    axes = []
    for name, keys in zip(names, keys_by_axis, strict=True):
        base = Recipe(name, shared=shared)
        axes.append(_recipe(base, keys, changes_by_axis[name], old.get(name), fresh=False))
    if any(axis.codes for axis in axes):
        raise Bin2SqlError(f"feature {cross.name!r}: an axis has no reason. Give it to the cross.")
    return axes


def _axis_keys(item: object) -> dict[str, Any]:
    keys = dict(item) if isinstance(item, Mapping) else {"column": str(item)}
    if "cross" in keys or not keys.keys() & {"column", "sql"}:
        raise Bin2SqlError("each axis is a column's name, or has a `column` or `sql`.")
    return keys


def require_used(shared: Mapping[str, Any], methods: Iterable[Method]) -> None:
    """Refuse a setting for all features that none of their methods has."""
    used = list(methods)
    names = list(dict.fromkeys(method.name for method in used))
    for key, value in shared.items():
        if key in LIMIT_KEYS and is_off(value):
            continue
        if key in (*CUT_KEYS, "order") and all(method.limit(key) is None for method in used):
            raise Bin2SqlError(f"`{key}` bears on none of these features. Remove it.")
        if not any(key in method.declared() for method in used):
            raise Bin2SqlError(
                f"no method in use ({', '.join(names)}) has the parameter {key!r}. "
                f"See `bin2sql methods {names[0]}`."
            )
