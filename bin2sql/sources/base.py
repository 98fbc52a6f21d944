"""What every source of rows offers, whether it is a DataFrame, a file or a warehouse table."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import to_arrow, widely_read
from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError
from bin2sql.naming import ColumnNames
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.feature import Combination, Feature, Input, columns_read
from bin2sql.spec.records import FEW_CATEGORIES, Target
from bin2sql.spec.rules import Intervals
from bin2sql.spec.transform import Array, Column, as_values, require_comparable
from bin2sql.spec.values import NUMERIC, Value, ValueType, comparable, parse
from bin2sql.wording import flag

EXACT_VALUES = 100_000
CELLS = 20_000  # about how many ranges stand in for more values than that
MAX_CLASSES = 100
BATCH_ROWS = 500_000
MAX_ROWS = 2**53 - 1  # counts are added up as doubles

Key: TypeAlias = Input | Feature


@dataclass(frozen=True)
class Declared:
    """Says that a column is stored as categories, with their order if they have one."""

    order: tuple[Any, ...] | Literal["sorted"] | None = None

    @classmethod
    def in_order(cls, categories: pa.Array) -> "Declared":
        """An order is written into the spec, so one that may list people is not kept."""
        if not 0 < len(categories) <= FEW_CATEGORIES:
            return cls()
        return cls(tuple(categories.drop_null().to_pylist()))


def declared_by(name: str, data: Any) -> Declared | None:
    """What a pandas or an Arrow column declares, if anything."""
    if getattr(getattr(data, "dtype", None), "name", None) == "category":
        categories = to_arrow(name, data.dtype.categories)
        return Declared.in_order(categories) if data.dtype.ordered else Declared()
    if not (isinstance(data, pa.Array | pa.ChunkedArray) and pa.types.is_dictionary(data.type)):
        return None
    chunks = pa.chunked_array(widely_read(data)).chunks if data.type.ordered else []
    if chunks and all(chunk.dictionary == chunks[0].dictionary for chunk in chunks):
        return Declared.in_order(chunks[0].dictionary)
    return Declared()


@dataclass(frozen=True)
class Request:
    """An input to count. Past EXACT_VALUES distinct numbers a source may count in ranges."""

    name: str  # of the counts, and of the column to count unless `other` is given
    # Values that no range may contain unless it holds nothing else: special codes, known cuts.
    apart: Sequence[object] = field(default_factory=tuple)
    exact: bool = False  # the values are categories, so ranges will not do
    other: Input | None = None
    rough: bool = False  # rows in memory too may come in ranges, as `RoughCounts`

    @classmethod
    def of(cls, feature: Feature) -> "Request":
        """The request whose counts can be added up exactly into a feature's bins."""
        if isinstance(feature.rule, Intervals):
            apart = (*feature.rule.cuts, *feature.listed)
            return cls(feature.name, apart, other=feature.input, rough=True)
        return cls(feature.name, exact=True, other=feature.input)

    @property
    def input(self) -> Input:
        return self.name if self.other is None else self.other

    def apart_as(self, kind: ValueType) -> list[Any]:
        """Values of a column's own type that part its values just as those of `apart` do."""
        values: set[Value] = set()
        for value in self.apart:
            try:
                values.add(parse("timestamp" if kind == "date" else kind, value))
            except Bin2SqlError:
                with suppress(Bin2SqlError):  # 5.5 parts integers as the range after 5 does
                    values.add(parse(kind, math.floor(float(str(parse("number", value))))))
        return sorted(values)


def key_columns(keys: Iterable[Key]) -> list[str]:
    """The columns that these keys read."""
    inputs = (key.input if isinstance(key, Feature) else key for key in keys)
    return list(dict.fromkeys(name for source in inputs for name in columns_read(source)))


def require_column_types(
    expression: Expression, column_types: Mapping[str, ValueType | None]
) -> None:
    for name, wanted in expression.columns.items():
        if (kind := column_types[name]) and not comparable(wanted, kind):
            raise Bin2SqlError(
                f"column {name!r} holds {kind} values, but `{expression.text}` takes it for "
                f"{wanted}. Convert it, or give the feature `columns: {{{name}: {kind}}}`."
            )


@dataclass(frozen=True)
class Survey:
    """What a source can tell about a target or weight column before counting."""

    type: ValueType | None
    rows: int
    nulls: int  # NULL or NaN
    distinct: Sequence[Value]  # sorted; cut short once there are more than MAX_CLASSES
    least: float | None = None  # numbers only, infinities included
    greatest: float | None = None

    @classmethod
    def of(cls, counts: Counts) -> "Survey":
        """The survey that a column's counts against no target give."""
        nulls = int(counts.missing.rows.sum())
        distinct = as_values(counts.type, counts.values[: MAX_CLASSES + 1])
        has_ends = counts.type in NUMERIC and len(counts) > 0
        ends = [counts.values.item(0), counts.highs.item(-1)] if has_ends else []
        return cls(counts.type, int(counts.tally.rows.sum()) + nulls, nulls, distinct, *ends)


@dataclass
class Kept:
    """What a source that stays open remembers, so that each fit redoes only what has changed."""

    give_way: Callable[[], None]  # which long work calls between steps, to let other work in
    # Each feature's last ids, with the digest of the bins that gave them.
    ids: dict[str, tuple[str, Array]] = field(default_factory=dict)
    # The last card's terms, each with its place in the matrix of their summed products.
    terms: dict[Hashable, int] = field(default_factory=dict)
    products: Array = field(default_factory=lambda: np.empty((0, 0)))


class Source(ABC):
    """Rows that can be counted. Columns may be named in any letter case that is unambiguous."""

    names: ColumnNames
    # The columns that have a role, which whoever opens the source assigns.
    repeats: str | None = None  # how many rows each stored row stands for
    weight: str | None = None
    key: str | None = None  # whom a row is about
    # What stands for the rows that are set aside, if the holdout is one that can move.
    holdout_fingerprint: str | None = None
    kept: Kept | None = None  # only if it stays open for one fit after another

    @abstractmethod
    def type_of(self, name: str) -> ValueType | None:
        """A column's type, or None if it holds only NULL. Raises for one that cannot be binned."""

    def declared(self, name: str) -> Declared | None:
        """Whether a column is stored as categories, and in what order."""
        return None

    def input_type(self, source: Input) -> ValueType | None:
        """`type_of` for any input. Raises if a column is not of the type that it is taken for."""
        if isinstance(source, str):
            return self.type_of(source)
        if isinstance(source, Combination):
            for axis in source.axes:
                self.require_fit_for(axis)
            return "integer"
        require_column_types(source, {name: self.type_of(name) for name in source.columns})
        return source.type

    def require_fit_for(self, feature: Feature) -> None:
        """Refuse columns whose values a feature would misread."""
        if kind := self.input_type(feature.input):
            name = feature.input if isinstance(feature.input, str) else feature.name
            require_comparable(feature.rule, name, kind)

    @abstractmethod
    def survey(self, name: str) -> Survey:
        """Look over a target or weight column."""

    @abstractmethod
    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        """Each requested column's counts, in order, `narrowed`, and named as requested."""

    @abstractmethod
    def joint_tallies(
        self, sets: Sequence[Sequence[Key]], target: Target
    ) -> Iterator[tuple[list[Column], Tally]]:
        """GROUP BY each set of keys: a column for each key, and the totals of each combination.

        An input stands for its values, and a feature for its bin ids. Each combination that occurs
        is listed once. With a weight, the totals have `weight_squares`.
        """

    def outline(self, names: Sequence[str], amounts: Sequence[str]) -> "Source":
        """A source in which the columns `names` have the same survey, but for rows and NULLs.

        Its columns of `amounts` pass for counts or weights only if those of this source do. It
        need have no other columns, and any name that this source lacks is passed over.
        """
        return self

    def repeat_by(self, name: str) -> None:
        """From now on, count each row as often as this column says. `batches` does not repeat."""
        survey = self.survey(name)
        usable = survey.type in NUMERIC and not survey.nulls and (survey.least or 0) >= 0
        most = survey.rows * (survey.greatest or 0)
        if usable and most > MAX_ROWS and self._total(name) > MAX_ROWS:
            raise Bin2SqlError(
                f"count column {name!r} adds up to over {MAX_ROWS:,} rows, which cannot be "
                "counted exactly. Check that it is the right column, or give it as "
                f"{flag('--weight')}."
            )
        if survey.rows and not (usable and survey.greatest and self.holds_whole_numbers(name)):
            raise Bin2SqlError(
                f"count column {name!r} must hold whole numbers of 0 or more, with no gaps and "
                f"not all 0. For fractions, use {flag('--weight')}."
            )
        self.repeats = name

    def _total(self, name: str) -> float:
        """A column's sum, as a double so that it cannot wrap round."""
        [counts] = self.count([Request(name)], Target(weight=name))
        return float(counts.tally.weights.sum())

    def holds_whole_numbers(self, name: str) -> bool:
        [counts] = self.count([Request(name)], Target())
        ends = np.append(counts.values, counts.highs)
        return bool(((ends == np.floor(ends)) & (np.abs(ends) < 2**53)).all())

    def overfull(self, names: Sequence[str], target: Target) -> list[str]:
        """The text columns among these that have too many values to fetch.

        The others are about to be counted against the target.
        """
        return []

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """The rows of these columns, a bounded number at a time, in their own storage types."""

    def resolve(self, name: str) -> str:
        """The source's own spelling of a column name."""
        return self.names[self.names.place(name)]
