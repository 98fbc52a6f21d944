"""From a path to a table of its rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bin2sql.messages import progress
from bin2sql.sources.files.database import Scratch, scratch_database
from bin2sql.sources.files.delimited import DelimitedFiles
from bin2sql.sources.files.finding import FoundFiles
from bin2sql.sources.files.json_rows import stage_json
from bin2sql.sources.files.options import FileOptions
from bin2sql.sources.files.parquet import stage_parquet
from bin2sql.sources.files.stored import Staged
from bin2sql.sources.files.table import FileTable
from bin2sql.spec.values import ValueType
from bin2sql.sql.row_choice import RowChoice


@contextmanager
def open_files(
    data: FoundFiles,
    options: FileOptions,
    known: Mapping[str, ValueType],
    choice: RowChoice,
    keep_cells: bool = False,
) -> Iterator[FileTable]:
    """Read files into a table. With `keep_cells`, every cell can also be fetched as it was."""
    with scratch_database(f"cannot read {data.pattern}") as scratch:
        if data.format in ("csv", "excel"):
            files = DelimitedFiles(scratch, data.files, options, data.format == "excel")
            files.note_titles()
            table = FileTable(scratch.connection, files.staged, options, known, choice)
            table.store(files, parse=data.format == "csv" and not keep_cells)
            files.note_footers()
        else:
            staged = _stage(scratch, data, options, known)
            table = FileTable(scratch.connection, staged, options, known, choice)
        table.count_rows()
        table.require_valid_conditions()
        yield table


@contextmanager
def open_stream(
    data: FoundFiles, options: FileOptions, known: Mapping[str, ValueType]
) -> Iterator[FileTable | None]:
    """Long CSV files as a table that is never stored, or None for files that must be.

    Its rows are not counted, and a query fails at any cell that is unlike the first ones.
    """
    if data.format != "csv":
        yield None
        return
    with scratch_database(f"cannot read {data.pattern}") as scratch:
        files = DelimitedFiles(scratch, data.files, options)
        table = FileTable(scratch.connection, files.staged, options, known, RowChoice())
        if not table.stream(files):
            yield None
            return
        yield table
        files.note_titles()
        files.note_footers()


def _stage(
    scratch: Scratch, data: FoundFiles, options: FileOptions, known: Mapping[str, ValueType]
) -> Staged:
    """JSON, Parquet, SAS or Stata files as the relation `stored`."""
    kind, files = data.format, data.files
    if kind == "json":
        return stage_json(scratch, files)
    if kind == "parquet":
        return stage_parquet(scratch, files, [file.path for file in files])

    from bin2sql.sources.files.sas_stata import copy_as_parquet  # loads pandas

    copies = [scratch.folder / f"{number}.parquet" for number in range(len(files))]
    for file, copy in zip(files, copies, strict=True):
        progress.info(f"Reading {file.path}")
        copy_as_parquet(file.path, copy, options.encoding, {**known, **options.types})
    return stage_parquet(scratch, files, copies)
