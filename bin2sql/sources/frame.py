"""Sources that are counted in numpy: a DataFrame, a short file, or a batch of a long one."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from bin2sql.counts.columns import column_type, to_arrow, to_column, value_type, widely_read
from bin2sql.counts.tally import Counts, Tally
from bin2sql.errors import Bin2SqlError
from bin2sql.naming import ColumnNames
from bin2sql.sources.base import (
    BATCH_ROWS,
    Declared,
    Key,
    Request,
    Source,
    Survey,
    declared_by,
    key_columns,
    require_column_types,
)
from bin2sql.sources.coding import countable, grouped, levels_of
from bin2sql.sources.expressions import evaluate
from bin2sql.sources.outcomes import Outcomes
from bin2sql.sources.tallying import count_column
from bin2sql.sources.targets import ClippedTarget, class_of
from bin2sql.spec.feature import Combination, Feature, Input
from bin2sql.spec.records import Target
from bin2sql.spec.transform import (
    Array,
    Column,
    bin_ids,
    bin_places,
    combination_numbers,
    narrow_id_type,
)
from bin2sql.spec.values import ValueType


class ColumnSource(Source):
    """Counts in numpy, with few columns in memory at a time."""

    def __init__(self, names: ColumnNames) -> None:
        self.names = names
        self._recent: dict[str, Column] = {}
        self._surveys: dict[tuple[str, str | None], Survey] = {}  # by column and `repeats`

    @abstractmethod
    def _raw(self, name: str) -> Any:
        """One whole column, as anything that `to_column` takes."""

    def expect(self, names: Sequence[str]) -> None:
        """Hear that these columns will be read next, in this order."""

    def column(self, name: str) -> Column:
        if name not in self._recent:
            self._recent = dict(list(self._recent.items())[-2:])
            self._recent[name] = to_column(name, self._raw(name))
        return self._recent[name]

    def survey(self, name: str) -> Survey:
        if (key := (name, self.repeats)) not in self._surveys:
            request = Request(name, rough=True)
            counts = count_column(self.column(name), self.outcomes(Target()), request)
            self._surveys[key] = Survey.of(counts)
        return self._surveys[key]

    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        outcomes = self.outcomes(target)
        for request in requests:
            yield count_column(self.values(request.input, request.name), outcomes, request)

    def values(self, source: Input, name: str) -> Column:
        """Each row's value of an input, under a name."""
        if isinstance(source, str):
            column = self.column(source)
            return column if source == name else replace(column, name=name)
        if isinstance(source, Combination):
            columns = [self.values(axis.input, axis.name) for axis in source.axes]
            return Column(
                name, "integer", combination_numbers([a.rule for a in source.axes], columns)
            )
        arrays = {column: to_arrow(column, self._raw(column)) for column in source.columns}
        arrays = {c: pa.nulls(len(a)) if _has_no_values(a) else a for c, a in arrays.items()}
        require_column_types(source, {c: value_type(c, a.type) for c, a in arrays.items()})
        return to_column(name, evaluate(source, arrays))

    def ids(self, feature: Feature, dtype: DTypeLike = np.int64) -> Array:
        """Each row's bin."""
        name = feature.input if isinstance(feature.input, str) else feature.name
        if self.kept is None:
            return bin_ids(feature.rule, self.values(feature.input, name), dtype)
        digest, ids = self.kept.ids.get(feature.name, (None, None))
        if ids is None or digest != feature.bins_digest:
            ids = bin_ids(
                feature.rule, self.values(feature.input, name), narrow_id_type(feature.rule)
            )
            self.kept.ids[feature.name] = feature.bins_digest, ids
        return ids.astype(dtype, copy=False)

    def joint_tallies(
        self, sets: Sequence[Sequence[Key]], target: Target
    ) -> Iterator[tuple[list[Column], Tally]]:
        outcomes = self.outcomes(target)
        self.expect(key_columns(key for keys in sets for key in keys))
        for keys in sets:
            levels, places = zip(*map(self._levels, keys), strict=True)
            yield grouped(levels, list(map(outcomes.of_kept, places)), outcomes)

    def _levels(self, key: Key) -> tuple[Column, Array]:
        """The values that a key may take, and each row's place among them."""
        if isinstance(key, Feature):
            return Column(key.name, "integer", np.array(list(key.rule.keys))), self.places(key)
        return levels_of(self.values(key, key_columns([key])[0]))

    def places(self, feature: Feature) -> Array:
        """Where each row's bin is among the feature's bins."""
        return bin_places(feature.rule, self.ids(feature, narrow_id_type(feature.rule)))

    def numbers(self, name: str) -> Array:
        """A column as doubles, with NaN for its gaps."""
        column = self.column(name)
        values, missing = column.values.astype(np.float64), column.missing()
        if missing is not None:
            values[missing] = np.nan
        return column.per_row(values)

    def outcomes(self, target: Target) -> Outcomes:
        """The target and weight of each row that counts."""
        parts: dict[str, Any] = {}
        tests, origin = [], 0.0
        if target.weight is not None:
            parts["weights"] = self.numbers(target.weight)
            tests.append(parts["weights"] > 0)
        if self.repeats is not None:
            parts["repeats"] = self.numbers(self.repeats)
            tests.append(parts["repeats"] > 0)
            if target.weight is not None:
                parts["weights"] *= parts["repeats"]
        if target.name is not None:
            column = self.column(target.name)
            if (missing := column.missing()) is not None:
                tests.append(column.per_row(~missing))
            if target.kind == "continuous":
                amounts = self.numbers(target.name)
                if isinstance(target, ClippedTarget):
                    amounts = amounts.clip(target.low, target.high)
                origin = float(np.nanmin(amounts))
                parts["amounts"] = amounts - origin
            else:
                parts["classes"] = _classes(column, target)
        kept = np.logical_and.reduce(tests) if tests else None
        if kept is not None:
            parts = {name: part.compress(kept) for name, part in parts.items()}
        return Outcomes(target, kept, origin=origin, **parts)


class FrameSource(ColumnSource):
    """A pandas DataFrame, a mapping of columns, or any table that Arrow can import."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, Mapping) or (hasattr(data, "iloc") and hasattr(data, "columns")):
            self._labels = list(data.keys())
            if isinstance(data, Mapping) and not _even(list(data.values())):
                raise Bin2SqlError("the columns must be lists or arrays, all of one length.")
        elif hasattr(data, "__arrow_c_stream__") and not hasattr(data, "iloc"):
            try:
                data = data if isinstance(data, pa.Table) else pa.table(data)
            except pa.ArrowException as error:
                raise Bin2SqlError(
                    f"Arrow cannot read a column ({error}). Cast it first."
                ) from None
            self._labels = data.column_names
        else:
            raise Bin2SqlError(
                f"cannot read a {type(data).__name__} as a table. "
                "Give a DataFrame, an Arrow table or a file path."
            )
        super().__init__(ColumnNames(map(str, self._labels)))
        self._data = data
        self._chosen: Array | None = None

    @property
    def rows(self) -> int:
        """How many rows are stored."""
        return len(self._data[self._labels[0]]) if self._labels else 0

    def keep(self, rows: Array) -> None:
        """From now on, use only the rows at these positions."""
        self._chosen, self._recent, self._surveys = rows, {}, {}

    def _stored(self, name: str) -> Any:
        return self._data[self._labels[self.names.place(name)]]

    def _raw(self, name: str) -> Any:
        stored = self._stored(name)
        if self._chosen is None:
            return stored
        if hasattr(stored, "iloc") or isinstance(stored, np.ndarray):
            return stored.take(self._chosen)
        return widely_read(to_arrow(name, stored)).take(self._chosen)

    def declared(self, name: str) -> Declared | None:
        return declared_by(name, self._stored(name))

    def arrow(self, name: str) -> Any:
        return widely_read(to_arrow(name, self._raw(name)))

    def type_of(self, name: str) -> ValueType | None:
        stored = self._stored(name)
        kind = column_type(name, stored)
        # pandas reads an empty column as floats, whatever it would have held.
        if kind == "number" and len(stored) and _is_all_nan(stored):
            return None
        return kind

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        table = pa.table({name: self.arrow(name) for name in names})
        for start in range(0, len(table), BATCH_ROWS):
            yield table.slice(start, BATCH_ROWS)


def _is_all_nan(numbers: Any) -> bool:
    """Whether a column of numbers holds nothing but NULL and NaN."""
    first = numbers.iloc[:1] if hasattr(numbers, "iloc") else numbers[:1]
    for part in (first, numbers):  # the first row settles most columns
        missing = to_column("numbers", part).missing()
        if missing is None or not missing.all():
            return False
    return True


def _has_no_values(array: Any) -> bool:
    is_float = pa.types.is_floating(array.type)
    return bool(array.null_count == len(array) or (is_float and _is_all_nan(array)))


def _even(columns: Sequence[Any]) -> bool:
    sized = all(isinstance(column, Sized) and not isinstance(column, str) for column in columns)
    return sized and len({len(column) for column in columns}) <= 1


def _classes(column: Column, target: Target) -> Array:
    values = countable(column)[1].values
    if target.kind == "binary":
        return column.per_row(np.asarray(values == target.positive).view(np.uint8))
    classes = np.zeros(len(values), dtype=np.uint8)
    for label in target.classes:
        classes[values == label] = class_of(target, label)
    return column.per_row(classes)


def parts_in_memory(source: Source, keys: Iterable[Key], target: Target) -> Iterator[ColumnSource]:
    """The source itself if it is in memory, or else batches of the columns that are needed."""
    if isinstance(source, ColumnSource):
        yield source
        return
    roles = filter(None, (target.name, target.weight, source.repeats))
    names = dict.fromkeys(map(source.resolve, [*key_columns(keys), *roles]))
    for batch in source.batches(list(names)):
        part = FrameSource(batch)
        part.repeats = source.repeats
        yield part
