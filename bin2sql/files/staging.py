"""Data files of any format as the relation `stored`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import duckdb

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.files.csv_layout import MAX_LINE, Layout, find_layout, has_layout, tidy_copy, utf8_copy
from bin2sql.files.database import Scratch, load_rows, make_room, text
from bin2sql.files.excel import sheet_to_csv
from bin2sql.files.finding import DataFile, Format, is_gzip
from bin2sql.files.json_rows import stage_json
from bin2sql.files.options import FileOptions
from bin2sql.files.parquet import stage_parquet
from bin2sql.files.stored import (
    FILE,
    FILE_INDEX,
    Staged,
    Storage,
    partition_keys,
    partition_value,
    path_list,
)
from bin2sql.messages import notes, progress
from bin2sql.spec.values import ValueType


def stage(
    scratch: Scratch,
    kind: Format,
    files: Sequence[DataFile],
    options: FileOptions,
    known: Mapping[str, ValueType],
) -> Staged:
    if kind == "json":
        return stage_json(scratch, files)
    if kind == "parquet":
        return stage_parquet(scratch, files, [file.path for file in files])
    if kind in ("sas", "stata"):
        from bin2sql.files.sas_stata import copy_as_parquet  # loads pandas

        copies = [scratch.folder / f"{number}.parquet" for number in range(len(files))]
        for file, copy in zip(files, copies, strict=True):
            progress.info(f"Reading {file.path}")
            copy_as_parquet(file.path, copy, options.encoding, {**known, **options.types})
        return stage_parquet(scratch, files, copies)
    return _stage_delimited(scratch, files, options, kind == "excel")


def _stage_delimited(
    scratch: Scratch, files: Sequence[DataFile], options: FileOptions, excel: bool
) -> Staged:
    if excel:
        options = replace(options, encoding="utf-8", delimiter=",")
    paths, layouts = list[Path](), list[Layout]()
    for number, file in enumerate(files):
        path = scratch.folder / f"sheet{number}.csv" if excel else file.path
        if excel:
            progress.info(f"Reading {file.path}")
            sheet_to_csv(file.path, options.sheet, options.decimal or ".", path)
        as_before = layouts and has_layout(path, options, layouts[-1])
        layout = layouts[-1] if as_before else find_layout(path, options, file.path)
        if layout.skip and options.skip is None and layout.has_header:
            notes.info(f"The header of {file.path} is taken from line {layout.skip + 1}.")
        paths.append(path)
        layouts.append(layout)

    keys = partition_keys(files, layouts[0].names)
    names = [*layouts[0].names, *keys]
    make_room(scratch.connection, len(names))
    columns = ", ".join(f"c{i} VARCHAR" for i in range(len(names)))
    scratch.connection.execute(f"CREATE TABLE stored ({columns}, {FILE} INTEGER)")

    def insert(numbers: Sequence[int], sources: Sequence[Path]) -> None:
        first = numbers[0]
        progress.info(f"Reading {listing([files[n].path for n in numbers], 1)}")
        places = _places(layouts[0].names, layouts[first].names, files[first].path)
        picked = [f"c{place}" for place in places]
        picked += [partition_value([files[n] for n in numbers], key) for key in keys]
        picked.append(f"{first} + {FILE_INDEX}")
        reader = csv_reader(sources, layouts[first])
        load_rows(
            scratch.connection, f"INSERT INTO stored SELECT {', '.join(picked)} FROM {reader}"
        )

    @cache
    def readable(number: int) -> Path:
        if options.encoding == "utf-8-sig" and not layouts[number].skip:
            return paths[number]
        copy = scratch.folder / f"utf8_{number}.csv"
        utf8_copy(paths[number], layouts[number].skip, options.encoding, copy)
        return copy

    def inserted_as_they_are(numbers: Sequence[int]) -> bool:
        if layouts[numbers[0]].aligned:
            return False
        try:
            insert(numbers, list(map(readable, numbers)))
        except (duckdb.InvalidInputException, UnicodeDecodeError):  # a message cut mid-character
            return False
        return True

    # One statement reads a run of like files much faster than one for each.
    for _, run in groupby(range(len(files)), lambda n: (layouts[n], is_gzip(paths[n]))):
        numbers = list(run)
        if len(numbers) > 1 and inserted_as_they_are(numbers):
            continue
        for number in numbers:
            if not inserted_as_they_are([number]):
                # DuckDB parses only strict CSV. The copy mends the file or says what is wrong.
                tidy = scratch.folder / "tidy.csv"
                tidy_copy(paths[number], layouts[number], options.encoding, tidy)
                insert([number], [tidy])
    storage: list[Storage] = ["cells"] * len(names)
    return Staged([file.path for file in files], names, storage, len(keys), layouts)


def _places(wanted: Sequence[str], header: Sequence[str], path: Path) -> list[int]:
    """Where each of the first file's columns stands in another's header."""
    if sorted(wanted) == sorted(header) and len(set(wanted)) == len(wanted):
        ours, theirs = list(wanted), list(header)  # which keeps x apart from X
    else:
        ours, theirs = ([name.strip().casefold() for name in names] for names in (wanted, header))
    if ours == theirs:
        return list(range(len(ours)))
    if sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours):
        differing = listing(sorted(set(ours) ^ set(theirs)) or header)
        raise Bin2SqlError(
            f"{path} has other columns than the first file ({differing}). Read them separately."
        )
    return [theirs.index(name) for name in ours]


def csv_reader(paths: Sequence[Path], layout: Layout) -> str:
    """A table function for the cells of UTF-8 files that start with their table."""
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(layout.names)))
    return (
        f"read_csv({path_list(paths)}, auto_detect = false, header = {layout.has_header}, "
        f"columns = {{{columns}}}, quote = '\"', escape = '\"', delim = {text(layout.delimiter)}, "
        f"allow_quoted_nulls = {layout.all_quoted}, "
        f"compression = '{'gzip' if is_gzip(paths[0]) else 'uncompressed'}', "
        f"max_line_size = {MAX_LINE})"
    )
