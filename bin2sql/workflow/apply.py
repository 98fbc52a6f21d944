"""The steps of `apply`: reading a file's rows, binning them in batches, and writing them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa

from bin2sql.disk import PathLike, real_path, require_other_file
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import progress
from bin2sql.sources.binned import binned_table
from bin2sql.sources.files.finding import Format, find_files
from bin2sql.sources.files.opening import open_files, open_stream
from bin2sql.sources.files.table import FileTable
from bin2sql.sources.files.writing import (
    copied_rows,
    output_format,
    require_replaceable,
    write_file,
    write_text_rows,
)
from bin2sql.spec.binning import Binning
from bin2sql.workflow.open_rows import with_recorded
from bin2sql.workflow.open_source import file_options, require_sound_sql, row_choice
from bin2sql.workflow.rows import Rows


def apply_to_file(
    spec: Binning, rows: Rows, output: PathLike | IO[bytes], value: str | Iterable[str]
) -> int:
    """Write the rows of some files with their bin columns, and say how many there were."""
    value = list(value) if isinstance(value, Iterator) else value  # it may be read twice
    to_file = isinstance(output, str | os.PathLike)
    if isinstance(output, str | os.PathLike):
        output_format(output)  # which refuses an unknown suffix before any row is read
    if not rows.is_named or rows.in_engine:
        raise Bin2SqlError("`apply` reads files. For a DataFrame, use `spec.transform`.")
    rows = with_recorded(rows, spec, "new")
    require_sound_sql(rows, "duckdb")
    reading, files = file_options(rows), find_files(rows.data)

    if to_file and not rows.where:  # unlike a stream, a file can be started again
        # After any failure, the stored cells either give the result or name the cause. DuckDB 1.5
        # may cut its message in the middle of a character.
        with (
            suppress(Bin2SqlError, UnicodeDecodeError),
            open_stream(files, reading, spec.column_types) as stream,
        ):
            if stream is not None:
                return _write(spec, value, stream, output)
    with open_files(files, reading, spec.column_types, row_choice(rows), keep_cells=True) as table:
        return _write(spec, value, table, output)


def _write(
    spec: Binning, value: str | Iterable[str], table: FileTable, output: PathLike | IO[bytes]
) -> int:
    staged, plan = table.staged, spec.plan(value, beside=table.names)
    kind: Format = "csv"
    if isinstance(output, str | os.PathLike):
        kind = output_format(output)
        require_replaceable(output, table.names, plan.names)
        require_other_file(real_path(output), staged.paths)
    delimiter = staged.layouts[0].delimiter if staged.layouts else ","
    decimal = "," if kind == "csv" and table.has_decimal_commas() else "."
    read = {name: table.value(table.names.place(name)) for name in plan.columns}
    total = f" of {table.rows:,}" if table.rows else ""
    written = 0

    def tables() -> Iterator[pa.Table]:
        nonlocal written
        for cells, inputs in copied_rows(table, kind, read, len(plan.names)):
            bins = binned_table(plan, inputs)
            new = [_spelled(c, decimal) for c in bins.columns] if kind == "csv" else bins.columns
            yield pa.table([*cells.columns, *new], [*cells.column_names, *bins.column_names])
            written += len(cells)
            progress.info(f"Wrote {written:,}{total} rows")

    if isinstance(output, str | os.PathLike):
        write_file(tables(), output, delimiter)
    else:
        write_text_rows(tables(), output, delimiter)
    return written


def _spelled(column: Any, decimal: str) -> Any:
    """A column of floats as text. It has a value for each bin, so each is spelled only once."""
    if not pa.types.is_floating(column.type):
        return column
    coded = column.combine_chunks().dictionary_encode()
    texts = [repr(number).replace(".", decimal) for number in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)
