"""Keeping the columns of `--exclude` and `--protected` out of a spec's features and its card."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from bin2sql.errors import Bin2SqlError, listing, unknown
from bin2sql.fitting.settings.choices import Recipe
from bin2sql.messages import notes
from bin2sql.naming import matching
from bin2sql.options import as_items
from bin2sql.sources.base import Source
from bin2sql.spec.binning import AnySpec, Binning
from bin2sql.spec.expressions.expression import columns_of
from bin2sql.spec.feature import columns_read
from bin2sql.spec.records import Target
from bin2sql.wording import command, flag, switch

_EXCLUDED, _PROTECTED = "it is excluded", "it is protected"


def as_texts(typed: Any) -> list[str]:
    """One name, several or None, as a list."""
    return [str(name) for name in as_items(typed)]


def with_patterns(recorded: Sequence[str], typed: Any, known: Sequence[str]) -> tuple[str, ...]:
    """The recorded names and patterns, and those that were typed. An empty one clears the record.

    They add up, so that ruling out a second column never lets the first back in.
    """
    if typed is None:
        return tuple(recorded)
    texts = as_texts(typed)
    patterns = [text for text in texts if text]
    for pattern in patterns:
        if pattern not in recorded and not matching([pattern], known):
            raise unknown("column", pattern, known)
    clears = not texts or "" in texts
    return tuple(dict.fromkeys(patterns if clears else [*recorded, *patterns]))


def with_exclusions(
    spec: AnySpec, source: Source, target: Target, exclude: Any, protected: Any
) -> AnySpec:
    """The spec with these names recorded, and with a reason for each column that they rule out."""
    spec = replace(
        spec,
        exclude=with_patterns(spec.exclude, exclude, [*source.names, *spec.features]),
        protected=with_patterns(spec.protected, protected, source.names),
    )
    if target.name and spec.protected_columns([target.name]):
        raise Bin2SqlError(
            f"{target.name!r} is the target. Give {flag('--protected')} other columns."
        )
    others = {n: why for n, why in spec.left_out.items() if why not in (_EXCLUDED, _PROTECTED)}
    names = [name for name in (*source.names, *spec.left_out) if name not in spec.features]
    reasons = {name: why for name in names if (why := why_ruled_out(spec, name))}
    return replace(spec, left_out=others | reasons)


def why_ruled_out(
    spec: Binning, name: str, columns: Sequence[str] = (), is_derived: bool = False
) -> str | None:
    """Why a column, or a feature that reads these columns, may not be used.

    An expression or a cross is derived, and may read a column that is only excluded.
    """
    for patterns, state in ((spec.protected, "protected"), (spec.exclude, "excluded")):
        if matching(patterns, [name]):
            return f"it is {state}"
        if (state == "protected" or not is_derived) and (read := matching(patterns, columns)):
            return f"it reads {read[0]}, which is {state}"
    return None


def ruled_out_features(spec: Binning, card_exclude: Sequence[str] = ()) -> dict[str, str]:
    """The spec's features that may not be used, or that its card may not use, with the reasons."""
    if not (spec.exclude or spec.protected or card_exclude):
        return {}
    spec = replace(spec, exclude=(*spec.exclude, *card_exclude))
    reasons = {
        name: why_ruled_out(spec, name, columns_read(f.input), bool(f.sql or f.cross))
        for name, f in spec.features.items()
    }
    return {name: reason for name, reason in reasons.items() if reason}


def without_ruled_out(spec: AnySpec, force: bool) -> AnySpec:
    """The spec without the features that may not be used. Losing hand-made bins needs `force`."""
    reasons = ruled_out_features(spec)
    if not force and (by_hand := [name for name in reasons if spec.features[name].by_hand]):
        raise Bin2SqlError(
            f"the bins of {listing(by_hand)} were written or edited by hand, and are now ruled "
            f"out. Remove them with {switch('--force')}."
        )
    for name, reason in reasons.items():
        notes.warning(f"Removed {name} from the spec: {reason}.")
    features = {name: f for name, f in spec.features.items() if name not in reasons}
    if spec.scorecard and spec.scorecard.features.keys() & reasons:
        notes.warning(
            f"The scorecard is now stale, as it loses features. Run {command('bin2sql scorecard')}."
        )
    columns = {name: why for name, why in reasons.items() if why in (_EXCLUDED, _PROTECTED)}
    return replace(spec, features=features, left_out={**spec.left_out, **columns})


def require_allowed(spec: Binning, recipes: Iterable[Recipe]) -> None:
    """Refuse to fit a feature that is ruled out, or that reads a column that is."""
    for recipe in recipes if spec.exclude or spec.protected else ():
        is_derived = bool(recipe.sql or recipe.axes)
        if reason := why_ruled_out(spec, recipe.name, _columns_of(recipe), is_derived):
            clearing = flag("--protected" if reason.endswith("protected") else "--exclude", "")
            raise Bin2SqlError(
                f"cannot fit {recipe.name!r}: {reason}. "
                f"Leave it out, or clear that with {clearing}."
            )


def nothing_left() -> Bin2SqlError:
    return Bin2SqlError(
        f"{flag('--exclude')} and {flag('--protected')} leave no column to use. Name fewer."
    )


def _columns_of(recipe: Recipe) -> list[str]:
    if recipe.axes:
        return [column for axis in recipe.axes for column in _columns_of(axis)]
    if recipe.sql is None:
        return [recipe.column or recipe.name]
    return list(columns_of(recipe.sql))
