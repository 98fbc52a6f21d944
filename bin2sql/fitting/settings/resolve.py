"""From a recipe to the method that fits its feature, and that method's settings.

The method is the first of these that applies:

1. the feature's own method;
2. the method for all features, if it can bin this type of column;
3. the method of the feature's last fit, if it still suits the column and the target;
4. the default for the column and the target.

Its settings come from `resolve_settings`, which states their order of precedence. A limit that the
method lacks is then refused or warned of, or else a default method gives way to `smooth`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bin2sql.counts.tally import Counts
from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.methods.base import Method, about_feature
from bin2sql.fitting.methods.crosses import CrossMethod
from bin2sql.fitting.methods.jenks import JenksBreaksGrouper, ShrunkJenksGrouper
from bin2sql.fitting.methods.policy import LIMIT_KEYS, is_off
from bin2sql.fitting.methods.registry import (
    CROSS_METHODS,
    METHODS,
    default_cross_method,
    default_method,
    method_for_any_target,
)
from bin2sql.fitting.methods.smooth import SmoothBinner
from bin2sql.fitting.methods.tree import DecisionTreeBinner
from bin2sql.fitting.settings.choices import Choice, Recipe
from bin2sql.fitting.settings.constraints import (
    bearing_on,
    can_hold,
    cannot_honour,
    lacking_limits,
    leaves,
    makes_groups,
    refuse_idle,
    require_target_for,
    without_lifted,
)
from bin2sql.fitting.settings.refits import common_settings
from bin2sql.messages import notes
from bin2sql.sources.base import Request
from bin2sql.spec.feature import Input
from bin2sql.spec.records import Target
from bin2sql.spec.values import NUMERIC, ValueType

# Given a column's counts and whether to take integers for categories, a method and its settings.
Default = Callable[[Counts, bool], tuple[type[Method], Mapping[str, Any]]]

# A spec does not say whether its method was named, so on a refit these count as defaults.
_USUAL_METHODS = (DecisionTreeBinner, JenksBreaksGrouper, ShrunkJenksGrouper)


def resolve_settings(
    recipe: Recipe, method: type[Method] | None, method_settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Every setting of a feature. Each line below overrides those before it.

    1. What the last fit keeps under any method, such as special codes, if `method` has it.
    2. `method_settings`, which came with the method: from the last fit or from a default, and over
       those from the choice of a method for all features.
    3. The policy for all features, such as a `trend` at the top of a recipe file.
    4. The settings for all features, as in `--set max_bins=5`.
    5. The feature's own settings, as in `--set age.max_bins=5`.

    What none of them gives is left to the method's own default.
    """
    from_last_fit = common_settings(recipe.last) if recipe.last else {}
    if method is not None:
        declared = method.declared()
        from_last_fit = {key: value for key, value in from_last_fit.items() if key in declared}
    return {
        **from_last_fit,
        **method_settings,
        **recipe.policy,
        **recipe.shared,
        **recipe.own.settings,
    }


def _usual_default(counts: Counts, as_categories: bool) -> tuple[type[Method], dict[str, Any]]:
    return default_method(counts, as_categories), {}


def resolve_method(recipe: Recipe, counts: Counts, default: Default = _usual_default) -> Method:
    """The method for a column or an expression, now that its type is known."""
    method, method_settings, is_default = _choose_method(recipe, counts, default)
    settings = _settings_for_type(recipe, method, method_settings, counts.type)
    grouped = makes_groups(method, settings, counts.type)
    with about_feature(recipe.name):
        require_target_for(settings.keys() & recipe.asked_keys, counts.target)
        settings = bearing_on(counts, grouped, settings, recipe.own.settings)

    lacking = lacking_limits(method, settings)
    has_new_order = "order" in settings and "order" not in method_settings
    if lacking and is_default and counts.target.kind in SmoothBinner.targets:
        method, settings = SmoothBinner, _settings_for_smooth(recipe, settings, grouped)
    elif lacking:
        _refuse_or_warn(recipe, method, lacking, counts.target)
        settings = {key: value for key, value in settings.items() if key not in lacking}
    elif is_default and method is ShrunkJenksGrouper and has_new_order:
        method = JenksBreaksGrouper  # neighbours pool the small categories

    with about_feature(recipe.name):
        built = _build(recipe, method, settings)
        refuse_idle(built.idle, recipe.own.settings)
    return built


def require_valid_settings(recipe: Recipe, method: type[Method]) -> None:
    """Refuse bad parameters of a method before any counting."""
    settings = _settings_for_type(recipe, method, {}, "number")
    lacking = lacking_limits(method, settings)
    with about_feature(recipe.name):
        _build(recipe, method, {key: settings[key] for key in settings if key not in lacking})


def _choose_method(
    recipe: Recipe, counts: Counts, default: Default
) -> tuple[type[Method], Mapping[str, Any], bool]:
    """A method, the settings that come with it, and whether it counts as a default."""
    general, last = recipe.general, recipe.last_choice
    if recipe.own.method:
        return recipe.own.method, {}, False
    if general.method and general.method.shapes_for(counts.type):
        return general.method, general.settings, False
    # The settings of a method that does not suit this column are passed over with it.
    general_settings = {} if general.method else general.settings
    shape = _asked_shape(recipe)
    if last.method and counts.target.kind in last.method.targets:
        shapes = last.method.shapes_for(counts.type)
        needs_other_shape = counts.type == "integer" and shape not in (None, *shapes)
        if shapes and not needs_other_shape:
            return last.method, {**last.settings, **general_settings}, last.method in _USUAL_METHODS
    as_categories = shape == "categories" or (shape is None and recipe.was_grouped)
    method, default_settings = default(counts, as_categories)
    if method is SmoothBinner:
        # A parameter such as `max_groups` or `min_samples_leaf` asks for the method that has it.
        other = method_for_any_target(counts, as_categories)
        keys_of_other = other.declared().keys() - method.declared().keys()
        if keys_of_other & {*recipe.asked_keys, *general_settings}:
            method = other
    return method, {**default_settings, **general_settings}, True


def _asked_shape(recipe: Recipe) -> Any:
    """Whether integers are to be `intervals` or `categories`, or None if nothing says."""
    if not is_off(recipe.own.settings.get("order")):
        return recipe.own.settings.get("as", "categories")
    return resolve_settings(recipe, None, recipe.general.settings).get("as")


def _settings_for_type(
    recipe: Recipe, method: type[Method], method_settings: Mapping[str, Any], kind: ValueType
) -> dict[str, Any]:
    """The resolved settings as they apply to a type of column, less the limits that were lifted."""
    settings = resolve_settings(recipe, method, method_settings)
    takes_either_shape = len(method.shapes_for(kind)) > 1
    if takes_either_shape and (recipe.was_grouped or _asked_shape(recipe) == "categories"):
        settings.setdefault("as", "categories")
    inherits_codes = "special" not in recipe.own.settings
    if inherits_codes and kind not in NUMERIC and not can_hold(kind, settings.get("special")):
        del settings["special"]  # codes such as -9, given for every column, mean no date
    return without_lifted(settings, method)


def _settings_for_smooth(
    recipe: Recipe, settings: Mapping[str, Any], grouped: bool
) -> dict[str, Any]:
    """A default method's settings, as far as `smooth` has them or the user insists."""
    keys = {*SmoothBinner.declared(), *recipe.own.settings}
    if "min_samples" not in recipe.asked_keys:  # the default of jenks, which smooth does not need
        keys.remove("min_samples")
    carried = {key: value for key, value in settings.items() if key in keys}
    if "max_groups" in settings:
        carried.setdefault("max_bins", settings["max_groups"])
    if grouped:
        carried["as"] = "categories"
    return carried


def _refuse_or_warn(
    recipe: Recipe, method: type[Method], lacking: list[str], target: Target
) -> None:
    """Refuse each limit that a method lacks, or warn where the limit was not meant for it."""
    for key in lacking:
        # Given bins are not searched for, and a trend for all is for the methods that have it.
        binds_method = method.learns and (recipe.strict or key != "trend")
        if key in recipe.own.settings or binds_method:
            raise cannot_honour(recipe.name, method, key, target, METHODS.values())
        notes.warning(f"{recipe.name}: {method.name} bins are not held to `{key}`.")


def _build(recipe: Recipe, method: type[Method], settings: Mapping[str, Any]) -> Method:
    """The method with these settings, less those for all features that belong to other methods."""
    for_others = recipe.shared.keys() - method.declared().keys() - recipe.own.settings.keys()
    return method.of({key: value for key, value in settings.items() if key not in for_others})


def resolve_cross_method(recipe: Recipe, target: Target) -> CrossMethod:
    """The method for a cross."""
    default = default_cross_method(len(recipe.axes), target)
    method, method_settings = _choose_cross_method(recipe, default)
    declared = method.declared()
    keys_of_axes = {*Method.declared(), *LIMIT_KEYS} - {*declared, "min_events"}
    for key in recipe.own.settings:
        if key in keys_of_axes:
            raise Bin2SqlError(f"feature {recipe.name!r}: `{key}` belongs on one of its axes.")
    settings = without_lifted(resolve_settings(recipe, method, method_settings), method)
    with about_feature(recipe.name):
        if "min_events" in settings and "min_events" in recipe.asked_keys:
            if "min_events" not in declared:
                raise cannot_honour(recipe.name, method, "min_events", target, [default])
            require_target_for(["min_events"], target)
        keys = {*declared, *recipe.own.settings}
        return method.of({key: value for key, value in settings.items() if key in keys})


def _choose_cross_method(
    recipe: Recipe, default: type[CrossMethod]
) -> tuple[type[CrossMethod], Mapping[str, Any]]:
    """A cross's method, and the settings that come with it."""
    if recipe.own.method:
        name = recipe.own.method.name
        if name not in CROSS_METHODS:
            raise Bin2SqlError(
                f"feature {recipe.name!r} is a cross, which {name} cannot bin. "
                f"Use {' or '.join(CROSS_METHODS)}, and give {name} to an axis."
            )
        return CROSS_METHODS[name], {}
    for choice in (recipe.general, recipe.last_choice):
        if choice.method and choice.method.name in ("grid", default.name):
            return CROSS_METHODS[choice.method.name], choice.settings
    return default, {}


def count_request(recipe: Recipe, feature_input: Input) -> Request:
    """What a source must count for a recipe. The column's type is not known yet."""
    method, method_settings = recipe.own.method, {}
    if method is None:
        choice = recipe.general if recipe.general.method else recipe.last_choice
        method, method_settings = choice.method, {**choice.settings, **recipe.general.settings}
    settings = resolve_settings(recipe, None, method_settings)
    named_values = leaves([settings.get(key) for key in ("special", "cuts", "fixed")])
    may_be_grouped = (
        recipe.was_grouped
        or _asked_shape(recipe) == "categories"
        or settings.get("groups") is not None
        or (method is not None and "intervals" not in method.shapes)
    )
    return Request(recipe.name, named_values, may_be_grouped, feature_input)


def with_column_settings(recipe: Recipe, column_settings: Mapping[str, Any]) -> Recipe:
    """A recipe with the settings that its column implies, as a Categorical does an order.

    They rank below all that the user gave, and do not apply to a feature that was fitted before.
    """
    user_settings = resolve_settings(recipe, None, recipe.general.settings)
    was_fitted = recipe.last is not None and recipe.last.fit is not None
    if not column_settings or was_fitted or user_settings.get("as") == "intervals":
        return recipe
    method = recipe.own.method or recipe.general.method
    if method and "categories" not in method.shapes:
        if recipe.own.method:
            return recipe
        # As for text, the default takes the place of a method for all that only cuts.
        method, recipe = None, replace(recipe, general=Choice())
    if method and not method.learns:
        return recipe
    implied = {key: value for key, value in column_settings.items() if key not in user_settings}
    if method and "order" not in method.declared():
        implied.pop("order", None)
    return replace(recipe, policy={**recipe.policy, **implied})
