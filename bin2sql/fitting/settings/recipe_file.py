"""Recipes as text: a recipe's file, and what `-f` and `--set` are given."""

from collections.abc import Iterable
from typing import Any

from bin2sql.disk import PathLike, read_text
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.fitting.methods.policy import POLICY_KEYS
from bin2sql.fitting.settings.recipes import named_features
from bin2sql.options import FIT_RECORDS, options_of
from bin2sql.spec.io.yaml_reading import guess, is_blank, parse_yaml, with_nulls

_OPTIONS = {name: option for name, option in options_of(*FIT_RECORDS).items() if option.in_recipe}
_RECIPE_KEYS = (*_OPTIONS, "features")
LIST_KEYS = tuple(name for name, option in _OPTIONS.items() if option.repeats)
_TEXT_KEYS = ("sql", "column")  # whose quotes and colons are not YAML's
_NAME_KEYS = ("labels", "values", "reserved")  # within which `null` is NULL, as in a spec


def read_features(texts: Iterable[str], recipe: object = None) -> dict[str, object]:
    """`NAME[:METHOD]` texts. One with no method is fitted as a recipe's `features` says.

    A name that holds a colon needs a method after it, or a final colon.
    """
    known = named_features(recipe or ())
    features: dict[str, object] = {}
    for text in texts:
        name, _, method = text.rpartition(":") if ":" in text else (text, "", "")
        if name in features:
            raise Bin2SqlError(
                f"-f names {name!r} twice. For other bins of it, use --set OTHER.column={name}."
            )
        features[name] = method or known.get(name)
    return features


def read_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """`[FEATURE.]KEY=VALUE` texts, whose values are YAML."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, value = assignment.partition("=")
        if not (equals and value.strip()):
            raise Bin2SqlError(f"--set takes KEY=VALUE, such as max_bins=5, not {assignment!r}.")
        path = path.strip()
        key = path.rpartition(".")[2]
        try:
            setting = value.strip() if key in _TEXT_KEYS else _read_nulls(key, parse_yaml(value))
        except Bin2SqlError as error:
            raise Bin2SqlError(f"--set {path}: {error}") from None
        if settings.setdefault(path, setting) != setting:
            raise Bin2SqlError(
                f"--set gives {path} two values. Give it once, and any list whole, as in [1, 2]."
            )
    return settings


def read_recipe(path: PathLike, method: str | None = None) -> dict[str, Any]:
    """A recipe file, as keywords for `bin2sql.fit`. `method` replaces its own, not its policy."""
    text = read_text(path)
    try:
        recipe = parse_yaml(text)
        if not isinstance(recipe, dict) or "version" in recipe:
            raise Bin2SqlError("a recipe has `target` and `features`, and no `version`.")
        for key, value in recipe.items():
            if key not in (*_RECIPE_KEYS, *POLICY_KEYS):
                raise unknown("key", key, (*_RECIPE_KEYS, *POLICY_KEYS))
            if key in LIST_KEYS:
                items = value if isinstance(value, list) else [value]
                if not all(isinstance(item, str) for item in items):
                    raise Bin2SqlError(f"`{key}` takes a name, or a list such as [sex, age].")
            elif key not in ("method", "features", *POLICY_KEYS) and not isinstance(value, str):
                raise Bin2SqlError(f"`{key}` takes one value, not a list or a mapping.")
            is_switch = key in _OPTIONS and _OPTIONS[key].kind is bool
            if is_switch and not (is_blank(value) or isinstance(guess(value), bool)):
                raise Bin2SqlError(f"`{key}` takes true or false, and not {str(value)!r}.")
    except Bin2SqlError as error:
        raise Bin2SqlError(f"{path}: {error}") from None
    given = {key: _read_nulls(key, value) for key, value in recipe.items() if not is_blank(value)}
    for key in given.keys() & _OPTIONS.keys():
        if _OPTIONS[key].kind is not str:
            given[key] = guess(given[key])
    if method is not None:
        given["method"] = method
    if policy := {key: given.pop(key) for key in POLICY_KEYS if key in given}:
        given["method"] = {**policy, **_as_mapping(given.get("method"))}
    return {key: str(value) if isinstance(value, str) else value for key, value in given.items()}


def _read_nulls(key: str, node: Any) -> Any:
    """A setting, with None for each `null` in the names of bins, however deep those lie in it."""
    if key in _NAME_KEYS:
        return with_nulls(node)
    if isinstance(node, list):
        return [_read_nulls(key, item) for item in node]
    if isinstance(node, dict):
        return {inner: _read_nulls(inner, item) for inner, item in node.items()}
    return node


def _as_mapping(method: object) -> dict[str, Any]:
    return method if isinstance(method, dict) else {"method": method}
