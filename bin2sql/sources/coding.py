"""A column as its distinct values, and each row's place among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bin2sql.counts.tally import Tally
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.base import EXACT_VALUES
from bin2sql.sources.outcomes import Outcomes
from bin2sql.spec.transform import Array, Column, as_array
from bin2sql.spec.values import ValueType

# Integers that span no more than this are coded by position, with no sort.
_DENSE_SPAN = 1 << 18
_HASH_BITS = 20
_SAMPLE_ROWS = 120_000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over it


def countable(column: Column) -> tuple[ValueType, Column]:
    """A column's type, and the column with decimals and huge integers as machine numbers."""
    kind, values = column.type or "number", column.values
    if column.nulls is not None and column.nulls.all():
        blank = as_array(kind, []).dtype
        return kind, replace(column, values=np.zeros(len(values), dtype=blank))
    if values.dtype.kind != "O" or kind == "text":
        return kind, column
    try:
        return kind, replace(column, values=values.astype(as_array(kind, []).dtype))
    except OverflowError:
        raise Bin2SqlError(
            f"column {column.name!r} holds integers beyond 64 bits. Convert it to text or floats."
        ) from None


def coded(column: Column) -> tuple[Array, Array]:
    """Ascending values, not all of which need occur, and each row's place among them.

    A missing row's place is one past the last value.
    """
    return coded_without_sorting(column) or coded_by_sorting(column)


def coded_without_sorting(column: Column) -> tuple[Array, Array] | None:
    """What `coded` gives, or None if finding it would take a sort of the rows."""
    if column.codes is not None or column.values.dtype.kind == "O":
        return coded_by_sorting(column)
    return _coded_by_position(column) if len(column) else None


def _coded_by_position(column: Column) -> tuple[Array, Array] | None:
    values = column.values
    if values.dtype.kind not in "ib":
        return None
    low, high, missing = int(values.min()), int(values.max()), column.missing()
    if high - low > min(_DENSE_SPAN, 4 * len(values)):
        return None
    cells = values - np.int64(low) if low or missing is not None or values.dtype == bool else values
    if missing is not None:
        cells[missing] = high - low + 1
    return (np.arange(high - low + 1) + low).astype(values.dtype), cells


def coded_by_sorting(column: Column) -> tuple[Array, Array]:
    missing = column.missing()
    present = column.values if missing is None else column.values[~missing]
    if present.dtype.kind == "O":  # Python sorts text several times faster than numpy does
        ranks = {text: i for i, text in enumerate(sorted(set(present.tolist())))}
        values = np.array(list(ranks), dtype=object)
        places = np.array([ranks[text] for text in present.tolist()], dtype=np.intp)
    else:
        values, places = np.unique(present, return_inverse=True)
    if missing is None:
        return values, column.per_row(places)
    cells = np.full(len(missing), len(values))
    cells[~missing] = places
    return values, column.per_row(cells)


def levels_of(column: Column) -> tuple[Column, Array]:
    """A column of the ascending values and then NULL, and each row's place in that column."""
    values, places = coded(countable(column)[1])
    filler = values[-1:] if len(values) else np.zeros(1, dtype=values.dtype)
    is_null = np.arange(len(values) + 1) == len(values)
    return Column(column.name, column.type, np.append(values, filler), is_null), places


def grouped(
    levels: Sequence[Column], places: Sequence[Array], totals: Outcomes | Tally
) -> tuple[list[Column], Tally]:
    """The combinations of some keys that occur, in order, and the totals of each.

    Each key has its `levels`, which are the values that it may take, and the rows' `places` among
    those. `totals` has an entry for each row.
    """
    groups = places[0].astype(np.intp, copy=False)  # each row's, by the keys so far
    group_places = [np.arange(len(levels[0]))]  # for each of those keys, each group's level
    for key_levels, key_places in zip(levels[1:], places[1:], strict=True):
        size = len(key_levels)
        groups = groups * size + key_places
        possible = len(group_places[0]) * size
        if possible > len(groups):
            numbers, groups = np.unique(groups, return_inverse=True)
        else:
            numbers = np.arange(possible)
        earlier_groups, new_places = np.divmod(numbers, size)
        group_places = [*(earlier[earlier_groups] for earlier in group_places), new_places]
    tally = totals.pooled(groups, len(group_places[0]))
    occurring = np.flatnonzero(tally.rows.any(axis=0))
    columns = [
        _entries(key_levels, key_places[occurring])
        for key_levels, key_places in zip(levels, group_places, strict=True)
    ]
    return columns, tally.take(occurring)


def _entries(column: Column, places: Array) -> Column:
    nulls = None if column.nulls is None else column.nulls[places]
    return Column(column.name, column.type, column.values[places], nulls)


def hashed(values: Array) -> tuple[Array, Array]:
    """The distinct patterns of bits among 64-bit values, in any order, and each value's place."""
    # Buffers go to Arrow and back without pandas, which `pa.array` and `to_numpy` would import.
    data = pa.py_buffer(np.ascontiguousarray(values).view(np.int64))
    encoded = pa.Array.from_buffers(pa.int64(), len(values), [None, data]).dictionary_encode()
    distinct, places = encoded.dictionary, encoded.indices
    return (
        np.frombuffer(distinct.buffers()[1], values.dtype, len(distinct)),
        np.frombuffer(places.buffers()[1], np.int32, len(places)),
    )


def are_surely_many(values: Array) -> bool:
    """Whether 64-bit values are quickly seen to have over EXACT_VALUES distinct ones.

    Each marks the slot of its hash. Equal values mark the same slot, so there are at least as many
    distinct values as marks.
    """
    if len(values) <= EXACT_VALUES:
        return False
    marks, marked = np.zeros(1 << _HASH_BITS, dtype=bool), 0
    samples = max(1, len(values) // _SAMPLE_ROWS)
    for number in range(samples):
        # The top bits of the product depend on all of a value's bits: Fibonacci hashing.
        hashes = values.view(np.uint64)[number::samples] * _GOLDEN_RATIO
        hashes >>= np.uint64(64 - _HASH_BITS)
        marks[hashes.view(np.int64)] = True
        newly_marked = int(np.count_nonzero(marks)) - marked
        marked += newly_marked
        if marked > EXACT_VALUES + 1:  # 0.0 and -0.0 make two marks
            return True
        most_to_come = newly_marked * (samples - number - 1)  # later samples add ever fewer
        if marked + most_to_come <= EXACT_VALUES:
            break
    return False
