"""What a spec's macros, models and features are called in a dbt project."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.sql.case import too_large
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dimension_tables import DEFAULT_PREFIX, table_version
from bin2sql.sql.names import safe_name, safe_names

FOLDER = "bin2sql"  # within the project's folders for macros, models and tests
# The variables of the generated Jinja. One of them would hide a project of the same name.
VARIABLES = frozenset(
    """alias aliases axis_1 axis_2 axis_3 bin bins built caller cells chosen column column_name
    dialect differs dimension_model dimension_name expected expression feature figures given heading
    id ids in_card join joined key kind kinds label line lines loop model more_rows name named
    needed not_in_card outputs own parent parent_id periods piece pieces place places probed probes
    refused relation row rows score severity sql statistics storage stored table table_version
    table_versions value values version versions wanted ways""".split()  # noqa: SIM905
)

# dbt takes longer to parse a model than a feature's macro, and builds it on every run.
_MOST_DIMENSIONS = 50  # of those that only make a query faster
_MANY_CATEGORIES = 200
_LONGEST_FILE_NAME = 100  # a test's file holds two features' names, in at most 255 bytes
_LONGEST_ALIAS = 47  # with "_listed_category" after it, that is all of PostgreSQL's 63 bytes


@dataclass(frozen=True)
class SpecNames:
    """The names of a spec, if it has one, and of the project that it is written into."""

    spec: str | None
    project: str | None

    @property
    def folder(self) -> str:
        return f"{FOLDER}/{self.spec}" if self.spec else FOLDER

    @property
    def tags(self) -> list[str]:
        """The tags of the generated models and tests."""
        return [FOLDER, self.spec] if self.spec else [FOLDER]

    def shared(self, word: str) -> str:
        """A macro, model, test or var that is about the whole spec."""
        return f"{self.spec or 'bin2sql'}_{word}"

    def own(self, name: str) -> str:
        """A feature's macro or model."""
        return f"{self.spec}_{name}" if self.spec else name

    def qualified(self, macro: str) -> str:
        """A macro, as a project that installs this one can find it too."""
        usable = self.project and self.project not in VARIABLES
        return f"{self.project}.{macro}" if usable else macro

    def call(self, word: str) -> str:
        return self.qualified(self.shared(word))

    def ref(self, model: str) -> str:
        return f'ref("{self.project}", "{model}")' if self.project else f'ref("{model}")'


@dataclass(frozen=True)
class DbtFeature:
    """A feature, with the names that it has in dbt."""

    feature: Feature
    names: SpecNames
    has_dimension: bool = False

    @cached_property
    def name(self) -> str:
        return safe_name(self.feature.name)

    @property
    def macro(self) -> str:
        return self.names.own(f"bin_{self.name}")

    @property
    def statistics_macro(self) -> str:
        return self.names.shared(f"statistics_{self.name}")

    @property
    def join_macro(self) -> str:
        return self.names.shared(f"join_{self.name}")

    @property
    def dimension(self) -> str | None:
        return self.names.own(f"{DEFAULT_PREFIX}{self.name}_group") if self.has_dimension else None

    @cached_property
    def table_version(self) -> str:
        """What its rows hold as their version, in its dimension model and in the model of bins."""
        return table_version(self.feature)

    @property
    def reference(self) -> str:
        """Jinja for its dimension model. Without `render`, `dbt build --empty` would empty it."""
        return self.names.ref(str(self.dimension)) + ".render()"

    @property
    def alias(self) -> str:
        """What a join calls its dimension model."""
        name = str(self.dimension)
        if len(name) <= _LONGEST_ALIAS:
            return name
        return f"{name[: _LONGEST_ALIAS - 9]}_{zlib.crc32(name.encode()):08x}"

    def is_joined_in(self, words: Collection[str]) -> bool:
        return self.dimension in words or self.join_macro in words

    def joins_better(self, dialect: Dialect) -> bool:
        """Whether a join to its dimension model is faster than a CASE, or the only way."""
        many = len(self.feature.listed) > dialect.limits.join_above
        return self.has_dimension and bool(many or too_large(self.feature.rule, dialect))


def dbt_features(
    spec: Binning,
    names: SpecNames,
    dialects: Sequence[Dialect],
    words_in_use: Collection[str],
    join_tables: bool,
) -> dict[str, DbtFeature]:
    """Each feature by its name.

    A feature with groups gets a dimension model if it is large, if the project names that model,
    or with `join_tables`. Intervals never do, as a CASE beats a range join.
    """
    for name, safe in safe_names(spec.features).items():
        if len(safe) > _LONGEST_FILE_NAME:
            raise Bin2SqlError(
                f"feature {name!r} would need file names of over {_LONGEST_FILE_NAME} characters, "
                "once spelled in ASCII. Give the column a shorter name."
            )
    grouped = {
        name: DbtFeature(feature, names, has_dimension=True)
        for name, feature in spec.features.items()
        if feature.groups is not None
    }
    faster = {name for name, item in grouped.items() if any(map(item.joins_better, dialects))}
    with_dimension = {
        name
        for name, item in grouped.items()
        if join_tables
        or item.is_joined_in(words_in_use)
        or len(item.feature.listed) > _MANY_CATEGORIES
        or any(too_large(item.feature.rule, dialect) for dialect in dialects)
    }
    if len(faster) <= _MOST_DIMENSIONS:
        with_dimension |= faster
    return {
        name: DbtFeature(feature, names, name in with_dimension)
        for name, feature in spec.features.items()
    }
