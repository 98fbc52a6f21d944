"""What the user chose: a method with its settings, and all that was said of one feature."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from bin2sql.errors import Bin2SqlError
from bin2sql.fitting.methods.base import Method
from bin2sql.fitting.methods.registry import METHODS, method_named
from bin2sql.fitting.settings.refits import last_method, with_last_names
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.yaml_reading import is_blank

# A name, a class, an object, a mapping such as {"method": "tree", "max_bins": 5}, or the default.
MethodLike: TypeAlias = str | Method | type[Method] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Choice:
    """A method, or None for the default one, and settings that it must accept."""

    method: type[Method] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, raw: object) -> "Choice":
        """The choice that a `MethodLike` stands for."""
        if isinstance(raw, Method):
            return cls(type(raw), raw.settings)
        if isinstance(raw, type) and issubclass(raw, Method):
            return cls(raw)
        if raw is None or is_blank(raw):
            return cls()
        if isinstance(raw, str):
            return cls(method_named(raw))
        if isinstance(raw, Mapping):
            return cls().updated(raw)
        raise Bin2SqlError(
            f"{raw!r} is not a method. Give a name, such as tree, or {{method: tree, max_bins: 5}}."
        )

    def updated(self, changes: Mapping[str, Any]) -> "Choice":
        """This choice with other settings, or another `method`. Given bins imply `manual`."""
        base = Choice.of(changes["method"]) if "method" in changes else Choice(self.method)
        settings = {**self.settings, **base.settings, **changes}
        settings.pop("method", None)
        if base.method is None and ("cuts" in settings or "groups" in settings):
            return Choice(METHODS["manual"], settings)
        return Choice(base.method, settings)


@dataclass(frozen=True)
class Recipe:
    """How to fit one feature, or one axis of a cross. `resolve_method` makes a method of it."""

    name: str
    own: Choice = field(default_factory=Choice)  # given for this feature alone
    general: Choice = field(default_factory=Choice)  # stands in for `own.method`, if it suits
    shared: Mapping[str, Any] = field(default_factory=dict)  # for whichever method has them
    last: Feature | None = None  # the feature as it stands in the spec, if it is fitted again
    # The input: at most one of these is given, and with none it is the column of the same name.
    column: str | None = None
    sql: str | None = None
    axes: Sequence["Recipe"] = ()
    policy: Mapping[str, Any] = field(default_factory=dict)  # for every feature that it bears on
    strict: bool = False  # whether a `trend` for all features binds the methods that have none
    codes: Mapping[str, Any] = field(default_factory=dict)  # its `reason` and `reasons`, if given

    @property
    def is_plain(self) -> bool:
        """Whether it bins the column of its own name."""
        return self.column in (None, self.name) and self.sql is None and not self.axes

    @property
    def last_choice(self) -> Choice:
        """The method and settings of the feature's last fit."""
        return Choice() if self.last is None else Choice(*last_method(self.last))

    @property
    def names_a_method(self) -> bool:
        """Whether the feature has a method of its own, given now or kept from its last fit."""
        return bool(self.own.method or self.last_choice.method)

    @property
    def was_grouped(self) -> bool:
        return self.last is not None and self.last.groups is not None

    @property
    def asked_keys(self) -> set[str]:
        """The settings that were given for this fit, other than those of the general method."""
        return {*self.policy, *self.shared, *self.own.settings}

    def with_last_names(self, feature: Feature) -> Feature:
        """Newly fitted bins with the last ones' names and merges, unless others were given."""
        if self.last is None:
            return feature
        return with_last_names(feature, self.last, {*self.general.settings, *self.asked_keys})
