"""JSON files, with one object for each row, as the relation `stored`."""

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

import duckdb

from bin2sql.errors import Bin2SqlError
from bin2sql.sources.files.database import (
    Scratch,
    first_line,
    load_rows,
    make_room,
    require_width,
    text,
)
from bin2sql.sources.files.finding import DataFile, is_gzip
from bin2sql.sources.files.stored import Staged, Storage, described, path_list, select_stored

# What DuckDB makes of some strings. It would drop a time's zone and guess between day and month.
_GUESSED = r"TIME[A-Z_ ]*|DATE|UUID"
_NUMBERS = ("BIGINT", "UBIGINT", "HUGEINT", "DOUBLE")


def stage_json(scratch: Scratch, files: Sequence[DataFile]) -> Staged:
    files = [file for file in files if file.path.stat().st_size] or files  # Spark leaves empty ones
    paths = [file.path for file in files]
    file_types = [_types(scratch, [path]) for path in paths]
    column_types = (
        file_types[0]
        if all(types == file_types[0] for types in file_types)
        else _types(scratch, paths)
    )
    require_width(len(column_types), paths[0])
    make_room(scratch.connection, len(column_types))
    _require_distinct_keys(scratch, paths, list(column_types))

    source = _source(paths)

    def store(as_cells: Sequence[str]) -> list[Storage]:
        storage = [
            "cells" if name in as_cells else _storage(kind) for name, kind in column_types.items()
        ]
        columns = ", ".join(
            f"{text(name)}: {text(_with_strings(kind) if held == 'typed' else 'VARCHAR')}"
            for (name, kind), held in zip(column_types.items(), storage, strict=True)
        )
        reader = f"read_json({source}, records = true, columns = {{{columns}}})"
        rows = select_stored(files, reader, list(column_types))
        load_rows(scratch.connection, f"CREATE OR REPLACE TABLE stored AS {rows}")
        return storage

    storage = store(as_cells=())
    if rounded := _with_long_integers(scratch, source, column_types):
        storage = store(as_cells=rounded)

    lacking, clashes = {}, {}
    for place, name in enumerate(column_types):
        held = {
            path: types[name]
            for path, types in zip(paths, file_types, strict=True)
            if name in types
        }
        if len(held) < len(paths):
            lacking[place] = [path for path in paths if path not in held]
        if clash := _clash(held):
            clashes[place] = clash
    objects = f"read_json_objects({source}, format = 'auto')"
    names = list(column_types)
    return Staged.of(files, names, storage, objects=objects, lacking=lacking, clashes=clashes)


def _source(paths: Sequence[Path]) -> str:
    compression = "gzip" if all(map(is_gzip, paths)) else "auto_detect"
    return f"{path_list(paths)}, compression = '{compression}'"


def _types(scratch: Scratch, paths: Sequence[Path]) -> dict[str, str]:
    whole = "sample_size = -1, maximum_sample_files = -1, map_inference_threshold = -1"
    try:
        return described(scratch, f"read_json({_source(paths)}, records = true, {whole})")
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        if "maximum_object_size" in str(error):
            raise Bin2SqlError(
                f"{paths[0]} has an object over the limit of 16 MB. Save one object for each row."
            ) from None
        raise Bin2SqlError(
            f"cannot read {paths[0]} as JSON ({first_line(error)}). "
            "Save one object for each row, as UTF-8 with no byte-order mark and no empty key."
        ) from None


def _require_distinct_keys(scratch: Scratch, paths: Sequence[Path], names: Sequence[str]) -> None:
    """Beside x, DuckDB calls the key X `X_1`, and then finds no values for it."""
    lowered = {name.lower() for name in names}
    numbered = [n for n in names if (m := re.fullmatch(r"(.*)_\d+", n)) and m[1].lower() in lowered]
    if not numbered:
        return
    objects = f"read_json_objects({_source(paths)}, format = 'auto')"
    query = f"SELECT DISTINCT unnest(json_keys(json)) FROM {objects}"
    keys = {key for (key,) in scratch.connection.execute(query).fetchall()}
    for name in numbered:
        if name not in keys:
            key = name.rpartition("_")[0]
            raise Bin2SqlError(f"the key {key!r} is also there in another letter case. Rename one.")


def _with_long_integers(scratch: Scratch, source: str, types: Mapping[str, str]) -> list[str]:
    """The stored columns of doubles that hold integers which a double would round."""
    doubles = {name: place for place, (name, kind) in enumerate(types.items()) if kind == "DOUBLE"}
    if not doubles:
        return []
    tests = ", ".join(f"bool_or(abs(c{place}) >= 1e15)" for place in doubles.values())
    [are_large] = scratch.connection.execute(f"SELECT {tests} FROM stored").fetchall()
    if not (names := list(compress(doubles, are_large))):  # only those need be read again
        return []
    columns = ", ".join(f"{text(name)}: 'VARCHAR'" for name in names)
    reader = f"read_json({source}, records = true, columns = {{{columns}}})"
    query = f"SELECT bool_or(regexp_full_match(COLUMNS(*), '-?[0-9]{{16,}}')) FROM {reader}"
    return list(compress(names, scratch.connection.execute(query).fetchall()[0]))


def _storage(kind: str) -> Storage:
    if re.fullmatch(f"VARCHAR|{_GUESSED}", kind):
        return "strings"
    return "cells" if kind in ("JSON", "HUGEINT", '"NULL"') else "typed"


def _with_strings(kind: str) -> str:
    """A nested type whose strings stay strings.

    >>> _with_strings('STRUCT("DATE, due" DATE, seen TIMESTAMP WITH TIME ZONE[])')
    'STRUCT("DATE, due" VARCHAR, seen VARCHAR[])'
    """
    name_or_type = rf'("[^"]*")|(?:^|(?<= ))(?:{_GUESSED})(?=[,)\[])'
    return re.sub(name_or_type, lambda match: match[1] or "VARCHAR", kind)


def _clash(kinds: Mapping[Path, str]) -> str | None:
    """How two files differ in the kind of value that a key has, if any do."""
    examples: dict[str, Path] = {}
    for path, kind in kinds.items():
        if _storage(kind) == "strings":
            examples.setdefault("strings", path)
        elif kind in _NUMBERS:
            examples.setdefault("numbers", path)
        elif kind not in ("JSON", '"NULL"'):
            examples.setdefault("booleans" if kind == "BOOLEAN" else "nested values", path)
    if len(examples) < 2:
        return None
    return " and ".join(f"{kind} in {path}" for kind, path in examples.items())
