"""Parquet files as the relation `stored`, and what DuckDB would pad, round or drop with no word."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.errors import Bin2SqlError
from bin2sql.sources.base import Declared, declared_by
from bin2sql.sources.files.database import Scratch, arrow_types, make_room
from bin2sql.sources.files.finding import DataFile
from bin2sql.sources.files.stored import Staged, Storage, described, path_list, select_stored


def stage_parquet(scratch: Scratch, files: Sequence[DataFile], copies: Sequence[Path]) -> Staged:
    """`copies` hold the rows: they are the files themselves, unless those have another format."""
    reader = f"read_parquet({path_list(copies)}, union_by_name = true)"
    names = list(described(scratch, reader))
    make_room(scratch.connection, len(names))
    scratch.connection.execute(f"CREATE VIEW stored AS {select_stored(files, reader, names)}")

    paths = [file.path for file in files]
    lacking, clashes = {}, {}
    if len(files) > 1:
        each = [{field.name.lower(): field for field in schema_of(copy)} for copy in copies]
        read_as = arrow_types(scratch.connection, "stored")
        for place, name in enumerate(name.lower() for name in names):
            held = {number: fields[name] for number, fields in enumerate(each) if name in fields}
            if not held:
                raise Bin2SqlError(f"several columns are called {name.rpartition('_')[0]!r}.")
            if len(held) < len(files):
                lacking[place] = [path for number, path in enumerate(paths) if number not in held]
            if pair := _clashing_files(copies, held, read_as[place]):
                clashes[place] = " and ".join(f"{held[n].type} in {paths[n]}" for n in pair)
    elif any("_" in name and name.rpartition("_")[2].isdigit() for name in names):
        names = schema_of(copies[0]).names  # beside x, DuckDB calls X `X_1`
    typed: list[Storage] = ["typed"] * len(names)
    return Staged.of(files, names, typed, parquet=copies, lacking=lacking, clashes=clashes)


def open_parquet(path: Path) -> Any:
    import pyarrow.parquet as pq  # which a command that reads only text does without

    return pq.ParquetFile(path)


def schema_of(path: Path) -> pa.Schema:
    with open_parquet(path) as file:
        return file.schema_arrow


def _clashing_files(
    paths: Sequence[Path], held: Mapping[int, pa.Field], read_as: pa.DataType
) -> tuple[int, int] | None:
    """A file whose column changes when it is read as one type with the rest, and another."""
    if len({field.type for field in held.values()}) == 1:
        return None
    for number, field in held.items():
        if field.type != read_as and not _survives(paths[number], field, read_as):
            return number, next(other for other in held if held[other].type != field.type)
    return None


def _survives(path: Path, field: pa.Field, read_as: pa.DataType) -> bool:
    """Whether every value of a file's column is the same value in another type."""
    rounded = pa.types.is_decimal(field.type) and pa.types.is_floating(read_as)
    convertible = _kind(field.type) == _kind(read_as) and not rounded
    if convertible and _kind(read_as) == "text":
        return True
    with open_parquet(path) as file:
        for batch in file.iter_batches(columns=[field.name]):
            if batch[0].null_count == len(batch):
                continue
            if not convertible:
                return False
            try:
                batch[0].cast(read_as, safe=True)
            except pa.ArrowException:
                return False
    return True


def _kind(storage: pa.DataType) -> str:
    """A name that the types share whose values mean the same."""
    is_a = pa.types
    if is_a.is_dictionary(storage):
        return _kind(storage.value_type)
    if is_a.is_list(storage) or is_a.is_large_list(storage):
        return f"list of {_kind(storage.value_type)}"
    if is_a.is_integer(storage) or is_a.is_floating(storage) or is_a.is_decimal(storage):
        return "number"
    if is_a.is_timestamp(storage):
        return "timestamptz" if storage.tz else "timestamp"
    if storage in (pa.string(), pa.large_string(), pa.string_view()):
        return "text"
    return "date" if is_a.is_date(storage) else str(storage)


def types_to_restore(paths: Sequence[Path]) -> dict[str, pa.DataType]:
    """The columns whose unit or time zone, the same in every file, DuckDB does not keep."""
    held: dict[str, set[pa.DataType]] = {}
    for path in paths:
        for field in schema_of(path):
            held.setdefault(field.name, set()).add(field.type)
    agreed = {name: types.pop() for name, types in held.items() if len(types) == 1}
    return {
        name: storage
        for name, storage in agreed.items()
        if pa.types.is_duration(storage) or (pa.types.is_timestamp(storage) and storage.tz)
    }


def require_lossless(paths: Sequence[Path], read_as: Mapping[str, pa.DataType]) -> None:
    """Refuse to copy values that the types they are read as cannot hold."""
    for file in map(open_parquet, paths):
        for field in file.schema_arrow:
            held, read = field.type, read_as.get(field.name, field.type)
            rounded = pa.types.is_decimal(held) and not pa.types.is_decimal(read)
            is_in_nanos = pa.types.is_timestamp(held) and held.unit == "ns"
            if is_in_nanos and getattr(read, "unit", None) == "us":
                nanos = (pc.nanosecond(b[0]) for b in file.iter_batches(columns=[field.name]))
                rounded = any(pc.max(part).as_py() for part in nanos)
            if rounded:
                raise Bin2SqlError(
                    f"this DuckDB would round column {field.name!r} ({held}). "
                    "Upgrade duckdb, or store the column as text."
                )


def pandas_categoricals(paths: Sequence[Path]) -> dict[str, Declared]:
    """What the first file declares. An order is kept only if every file has the same."""
    try:
        columns = (schema_of(paths[0]).pandas_metadata or {}).get("columns", ())
    except json.JSONDecodeError:
        raise Bin2SqlError(
            f"the pandas metadata of {paths[0]} is damaged. Save it again."
        ) from None
    declared = {}
    for column in columns:
        if column.get("pandas_type") == "categorical" and (name := column.get("field_name")):
            ordered = (column.get("metadata") or {}).get("ordered")
            orders = {_order(path, name) for path in paths} if ordered else set()
            declared[name.strip()] = orders.pop() if len(orders) == 1 else Declared()
    return declared


def _order(path: Path, name: str) -> Declared:
    with open_parquet(path) as file:
        if name not in file.schema_arrow.names or not file.metadata.num_rows:
            return Declared()
        # Parquet keeps a dictionary of text, but not one of numbers.
        if not pa.types.is_dictionary(file.schema_arrow.field(name).type):
            return Declared("sorted")
        return declared_by(name, next(file.iter_batches(1024, columns=[name]))[0]) or Declared()
