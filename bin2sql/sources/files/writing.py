"""Copying a table's rows in batches, and streaming them to a CSV, JSON Lines or Parquet file."""

import csv
import gzip
import io
import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from bin2sql.disk import PathLike, absolute_path, replacing
from bin2sql.errors import Bin2SqlError
from bin2sql.sources.files.database import VECTOR_ROWS, make_room, quoted, scratch_database, text
from bin2sql.sources.files.finding import DAMAGED_GZIP, Format, format_of, is_gzip, suffix_of
from bin2sql.sources.files.parquet import require_lossless, schema_of, types_to_restore
from bin2sql.sources.files.stored import OBJECT
from bin2sql.sources.files.table import FileTable

_BATCH_CELLS = 4_000_000
_BATCH_BYTES = 40_000_000
_TEXT_BATCH_ROWS = 65_000  # few enough that each batch reuses the memory of the last
_HEAD_BYTES = 20_000_000  # more than the longest row
# How the name of a column that `apply` adds can end, whatever the spec and its values.
_OUTPUT_COLUMN = re.compile(
    r"(_(group|label|woe|rate|points|is_\w+)|(^|_)(score|probability|band|reason_\d+))$"
)


def copied_rows(
    table: FileTable, output: Format, inputs: Mapping[str, str], added: int
) -> Iterator[tuple[pa.Table, dict[str, pa.ChunkedArray]]]:
    """Batches of cells, each beside the values of `inputs`, which are SQL by name.

    `added` is the number of columns that the caller will add.
    """
    staged = table.staged
    names, cells = list(staged.names), [_cell(table, i, output) for i in range(len(staged.names))]
    require_lossless(staged.parquet, dict(zip(staged.names, table.stored_types, strict=True)))
    if staged.objects and output == "json":
        file_columns = staged.own_columns
        names, cells = [OBJECT, *names[file_columns:]], [OBJECT, *cells[file_columns:]]
    restored = types_to_restore(staged.parquet) if output == "parquet" else {}

    selected = list(dict.fromkeys([*cells, *inputs.values()]))
    places = {name: selected.index(sql) for name, sql in inputs.items()}
    fetched_rows = min(VECTOR_ROWS, _BATCH_BYTES // (table.row_bytes + 1) + 1)
    fetched = table.batches(table.select(selected, as_written=True), fetched_rows)
    most_rows = _BATCH_CELLS // (len(selected) + added) + 1
    if output != "parquet":  # in which each batch is a row group
        most_rows = min(most_rows, _TEXT_BATCH_ROWS)
    for batch in _regrouped(fetched, most_rows):
        columns = [
            column.cast(restored[name]) if name in restored else column
            for name, column in zip(names, batch.columns, strict=False)
        ]
        yield pa.table(columns, names), {name: batch[place] for name, place in places.items()}


def _cell(table: FileTable, place: int, output: Format) -> str:
    if table.staged.storage[place] != "typed":
        return f"c{place}"
    table.require_one_type(place)
    # In CSV, DuckDB's own spelling of a list cannot tell 1 from "1".
    as_json = output == "csv" and pa.types.is_nested(table.stored_types[place])
    return f"to_json(c{place})::VARCHAR" if as_json else f"c{place}"


def _regrouped(tables: Iterator[pa.Table], most_rows: int) -> Iterator[pa.Table]:
    """The same rows, in tables that end once they reach `most_rows` or the most bytes."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        pieces = table.get_total_buffer_size() // _BATCH_BYTES + 1
        piece_rows = len(table) // pieces + 1
        for start in range(0, len(table) or 1, piece_rows):
            waiting.append(table.slice(start, piece_rows))
            rows += len(waiting[-1])
            size += table.get_total_buffer_size() // pieces
            if rows >= most_rows or size >= _BATCH_BYTES // 2:
                yield pa.concat_tables(waiting)
                waiting, rows, size = [], 0, 0
    if waiting:
        yield pa.concat_tables(waiting)


def output_format(path: PathLike) -> Format:
    kind = format_of(Path(path))
    if kind not in ("csv", "json", "parquet") or (kind == "parquet" and is_gzip(Path(path))):
        raise Bin2SqlError(
            f"cannot write {path}. End the name in .csv, .tsv or .jsonl (or .csv.gz), or .parquet."
        )
    return kind


def require_replaceable(path: PathLike, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Refuse to write over a file that is not an earlier output of the kind that its name says.

    `inputs` are the columns that are read, and `outputs` those that are added to them.
    """
    try:
        old = absolute_path(path)
        if not old.stat().st_size or not old.is_file():
            return
        with (gzip.open if is_gzip(old) else open)(old, "rb") as file:
            first_line, more = file.readline(_HEAD_BYTES), file.read(100_000)
    except FileNotFoundError:
        return
    except ValueError as error:
        raise Bin2SqlError(f"cannot write {path!r:.200}: {error}.") from None
    except DAMAGED_GZIP:
        is_data = False
    except OSError as error:
        raise Bin2SqlError(f"cannot write {path!s:.200}: {error.strerror}.") from None
    else:
        linked_elsewhere = format_of(old.resolve()) != format_of(old)
        is_data = not linked_elsewhere and _is_data(old, first_line, more, [*inputs, *outputs])
    if not is_data:
        raise Bin2SqlError(
            f"{path} holds something other than rows of data, and would be lost. "
            "Write to another file, or delete it first."
        )
    last_column = _last_column(old, first_line, more)
    if last_column is None or last_column in outputs:
        return
    if last_column in inputs or not _OUTPUT_COLUMN.search(last_column):
        raise Bin2SqlError(
            f"{path} holds rows that `apply` did not write, and would be lost. "
            "Write to another file, or delete it first."
        )


def _last_column(path: Path, first_line: bytes, more: bytes) -> str | None:
    """The name of a data file's last column, or None if the file has no rows to lose."""
    if format_of(path) == "parquet":
        try:
            return str(schema_of(path).names[-1])
        except (pa.ArrowException, OSError, IndexError):
            return ""
    if format_of(path) == "json":
        return str(next(reversed(json.loads(first_line)), ""))
    header = first_line.decode(errors="replace").rstrip('"\r\n')
    return re.split(r'[,;\t|"]', header)[-1] if more.strip() else None


def _is_data(path: Path, first_line: bytes, more: bytes, names: Sequence[str]) -> bool:
    if format_of(path) == "parquet":
        return first_line.startswith(b"PAR1")
    if format_of(path) == "json":
        try:
            row = json.loads(first_line)
        except (ValueError, RecursionError):
            return False
        if not isinstance(row, dict) or _is_spec(row):
            return False
        # One object in a .json file may as well be someone's settings.
        return suffix_of(path) != ".json" or bool(more.strip()) or any(n in row for n in names)
    if suffix_of(path) == ".txt":  # which may as well be someone's notes
        header = re.split(r'[,;\t|"]', first_line.decode(errors="replace").strip())
        return len(header) > 1 and any(name in header for name in names if name)
    spec_keys = set(re.findall(rb"(?m)^(version|features):\s", first_line + more))
    return b"\0" not in first_line and len(spec_keys) < 2


def _is_spec(document: Mapping[str, object]) -> bool:
    return "version" in document and isinstance(document.get("features"), dict)


def write_file(tables: Iterator[pa.Table], path: PathLike, delimiter: str = ",") -> None:
    """Write one or more tables with the same columns as one file, whole or not at all."""
    kind, final = output_format(path), Path(path)
    if suffix_of(final) in (".tsv", ".tab"):
        delimiter = "\t"
    elif suffix_of(final) == ".csv" and delimiter in ("\t", " "):
        delimiter = ","
    with replacing(path) as scratch, scratch.open("wb") as out:
        if kind == "parquet":
            write_parquet(tables, out)
        elif is_gzip(final):
            with gzip.GzipFile("", "wb", 3, out, mtime=0) as packed:
                write_text_rows(tables, packed, delimiter if kind == "csv" else None)
        else:
            write_text_rows(tables, out, delimiter if kind == "csv" else None)


def write_parquet(tables: Iterator[pa.Table], out: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    first = next(tables)
    # A dictionary costs time and saves nothing on measurements.
    repetitive = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(out, first.schema, use_dictionary=repetitive) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_text_rows(
    tables: Iterator[pa.Table], out: IO[bytes] | gzip.GzipFile, delimiter: str | None
) -> None:
    """Write CSV, or JSON Lines if there is no delimiter.

    A first column called `OBJECT` holds JSON objects, to which the other columns are added.
    """
    with scratch_database("cannot write the output") as scratch:
        part = scratch.folder / "part"
        for number, table in enumerate(tables):
            names = table.column_names
            if number == 0:
                make_room(scratch.connection, len(names))
            if delimiter is not None:
                copy_as, columns = f"FORMAT csv, HEADER false, DELIMITER {text(delimiter)}", "*"
                if number == 0:  # DuckDB would rename empty and repeated names
                    header = io.StringIO()
                    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
                    out.write(header.getvalue().encode())
                if (unquoted := _unquoted_csv(table, delimiter)) is not None:
                    out.write(unquoted)
                    continue
            elif names[0] == OBJECT:
                copy_as, columns = "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''", _extended(names)
            else:
                copy_as = "FORMAT json"
                columns = ", ".join(f"c{i} AS {quoted(n or '_')}" for i, n in enumerate(names))
            rows = table.rename_columns([f"c{i}" for i in range(len(names))])
            scratch.connection.register("part", rows)
            scratch.connection.execute(
                f"COPY (SELECT {columns} FROM part) TO {text(str(part))} ({copy_as})"
            )
            with part.open("rb") as written:
                shutil.copyfileobj(written, out)


def _unquoted_csv(table: pa.Table, delimiter: str) -> memoryview | None:
    """The rows as CSV, if no cell needs quotes or formatting. Arrow writes those far faster."""
    others = [column for column in table.columns if not pa.types.is_integer(column.type)]
    if delimiter not in ",;\t|" or not all(map(_is_filled_text, others)):
        return None
    rows = pa.BufferOutputStream()
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="none"
    )
    try:
        arrow_csv.write_csv(table, rows, options)
    except pa.ArrowInvalid:  # a cell holds a quote, the delimiter or a line end
        return None
    return memoryview(rows.getvalue())


def _is_filled_text(column: pa.ChunkedArray) -> bool:
    """Empty text needs quotes to differ from NULL."""
    is_text = column.type in (pa.string(), pa.large_string())
    return is_text and pc.min(pc.binary_length(column)).as_py() != 0


def _extended(names: Sequence[str]) -> str:
    """SQL for the object in c0, on one line, with the other columns as its last members."""
    one_line = r"regexp_replace(c0, '[\r\n]\s*', '', 'g')"  # no JSON string holds a line end
    if len(names) == 1:
        return one_line
    added = ", ".join(f"{text(name)}, c{i}" for i, name in enumerate(names) if i)
    is_empty = r"regexp_full_match(c0, 'null|\{\s*\}')"
    opening = f"CASE WHEN {is_empty} THEN '{{' ELSE left({one_line}, -1) || ',' END"
    return f"{opening} || substr(json_object({added})::VARCHAR, 2)"
