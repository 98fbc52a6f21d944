"""Running a method again on held counts, and the form that asks for its limits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bin2sql.editor.versions import Version
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.fitting.crosses import fit_cross
from bin2sql.fitting.diagnostics import suspicions
from bin2sql.fitting.fit import fit_bins, fits_jointly
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.crosses import CrossMethod
from bin2sql.fitting.methods.jenks import JenksBreaksGrouper, ShrunkJenksGrouper
from bin2sql.fitting.methods.parameters import choices, describe
from bin2sql.fitting.methods.policy import idle_for_column, idle_for_target
from bin2sql.fitting.methods.registry import (
    CROSS_METHODS,
    METHODS,
    default_cross_method,
    default_method,
)
from bin2sql.fitting.settings.recipe_file import read_settings
from bin2sql.fitting.settings.recipes import make_recipes
from bin2sql.fitting.settings.resolve import resolve_cross_method, resolve_method
from bin2sql.spec.feature import USERS_WORDS, Feature
from bin2sql.spec.io.yaml_writing import inline
from bin2sql.workflow.jobs import Job


def usable_methods(version: Version) -> dict[str, type[Method]]:
    """The methods that can give a feature of this shape for this target."""
    feature, kind = version.feature, version.counts.target.kind
    if feature.cross:
        fitting = (m for m in CROSS_METHODS.values() if m.name == "grid" or len(feature.cross) == 2)
        return {method.name: method for method in fitting if kind in method.targets}
    shape = "categories" if feature.cuts is None else "intervals"
    return {
        name: method
        for name, method in METHODS.items()
        if method.learns and kind in method.targets and shape in method.shapes
    }


def method_forms(version: Version) -> dict[str, Any]:
    """Each method's parameters, filled in from the feature's last fit, and which one to offer."""
    methods, fit = usable_methods(version), version.feature.fit
    last = fit.method if fit and fit.method in methods else None
    forms = {}
    for name, method in methods.items():
        # As on the command line, another method starts from its own defaults and the order.
        recorded = dict(fit.parameters) if fit else {}
        kept = recorded if name == last else {k: recorded.get(k) for k in ("order", "min_listed")}
        fields = [_field(method, key, kept.get(key)) for key in _offered(method, version)]
        forms[name] = {"about": (method.__doc__ or "").splitlines()[0], "fields": fields}
    return {"chosen": last or _usual_method(version).name, "forms": forms}


def _usual_method(version: Version) -> type[Method]:
    feature, counts = version.feature, version.counts
    if feature.cross:
        return default_cross_method(len(feature.cross), counts.target)
    return default_method(counts, as_categories=feature.groups is not None)


def unshrunk(feature: Feature) -> Feature:
    """The same groups, with a record by which their rates are counted and not shrunk."""
    fit = feature.fit
    if fit is None or feature.groups is None:
        raise Bin2SqlError("it has no categories whose rates are shrunk.")
    if fit.method == ShrunkJenksGrouper.name:
        fit = replace(fit, method=JenksBreaksGrouper.name)
    else:
        fit = replace(fit, parameters={**fit.parameters, "shrink": "never"})
    # The method would not give these groups under the new record, so they count as edited.
    return replace(feature, fit=replace(fit, digest=""))


def refitted(version: Version, name: str, texts: Mapping[str, str]) -> Feature:
    """The bins that a method gives, as `fit` would. A cross keeps its axes as they are."""
    feature, counts, methods = version.feature, version.counts, usable_methods(version)
    if name not in methods:
        raise unknown("method", name, methods)
    how = {"method": name, **_settings(methods[name], texts)}
    last = feature.with_statistics(None)
    [recipe] = make_recipes({feature.name: how}, None, {}, {feature.name: last})
    words: dict[str, Any] = {key: getattr(feature, key) for key in USERS_WORDS}
    method: Method
    if feature.cross:
        method = resolve_cross_method(recipe, counts.target)
        method.require_suited(len(feature.cross), counts.target)
        fitted = recipe.with_last_names(fit_cross(method, feature.cross, counts))
        return replace(fitted, **words)
    if fits_jointly(method := resolve_method(recipe, counts)):
        raise Bin2SqlError(f"{name} needs `alpha` here, as it sees this feature alone. Give one.")
    fitted = Job(recipe, feature.input).completed(fit_bins(method, counts))
    assert fitted.fit is not None
    record = replace(fitted.fit, notes=(*fitted.fit.notes, *suspicions(fitted, counts)))
    return replace(fitted.with_fit(record), **words)


def _offered(method: type[Method], version: Version) -> list[str]:
    """The method's own parameters that can bear on this feature."""
    feature, counts = version.feature, version.counts
    keys = [key for key, declared in method.declared().items() if not declared.kw_only]
    idle = {*idle_for_target(counts.target)}
    if not issubclass(method, CrossMethod):
        column = feature.rule.type, feature.groups is not None
        # A key that is idle only with an `order`, or only without one, is offered.
        idle |= idle_for_column(*column, True).keys() & idle_for_column(*column, False).keys()
        keys.append("min_listed")
    return [key for key in keys if key not in idle]


def _field(method: type[Method], key: str, recorded: object) -> dict[str, Any]:
    declared = method.declared()[key]
    _, default, _ = describe(declared)
    value = ""
    if recorded is not None:
        value = recorded if isinstance(recorded, str) else inline(recorded)
    takes_numbers = "int" in str(declared.type) or "float" in str(declared.type)
    return {
        "key": key,
        "value": "" if value == default else value,
        "default": default,
        "about": declared.metadata["about"],
        "choices": () if takes_numbers else choices(declared),
    }


def _settings(method: type[Method], texts: Mapping[str, str]) -> dict[str, Any]:
    """What was typed, as `--set` reads it. An empty field means the default."""
    settings = read_settings(f"{key}={text}" for key, text in texts.items() if text.strip())
    # These two would otherwise be kept from the last fit.
    for key in ("order", "min_listed"):
        if key in texts and key not in settings and key in method.declared():
            settings[key] = method.declared()[key].default
    return settings
