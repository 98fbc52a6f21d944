"""CSV files and workbooks as rows of cells, which DuckDB reads."""

import csv
import gzip
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

import duckdb

from bin2sql.errors import Bin2SqlError, listing, unknown
from bin2sql.messages import notes, progress
from bin2sql.sources.files.csv_layout import (
    MAX_LINE,
    Layout,
    find_layout,
    has_layout,
    read_footer,
    tidy_copy,
    utf8_copy,
)
from bin2sql.sources.files.database import (
    CORES,
    Scratch,
    insert_side_by_side,
    load_rows,
    make_room,
    text,
)
from bin2sql.sources.files.finding import DAMAGED_GZIP, DataFile, is_gzip
from bin2sql.sources.files.options import FileOptions, read_otherwise
from bin2sql.sources.files.stored import FILE, FILE_INDEX, Staged, partition_value, path_list
from bin2sql.sources.files.stray_rows import (
    HeaderCells,
    drop_header_rows,
    has_empty_rows,
    may_be_header,
)
from bin2sql.spec.values import spell
from bin2sql.wording import flag

_MANY_FILES = 200
_SMALL_BYTES = 1_000_000
# With fewer bytes than this to a column, setting up its parser takes longer than it saves.
_COLUMN_BYTES = 250_000
_FURTHER_FILE = 8  # each is sampled too, and needs this many times the bytes to pay for that


class DelimitedFiles:
    """Some files and their layouts. Each is referred to by its number among them."""

    def __init__(
        self, scratch: Scratch, files: Sequence[DataFile], options: FileOptions, excel: bool = False
    ) -> None:
        if excel:
            options = replace(options, encoding="utf-8", delimiter=",")
        self.connection, self._folder = scratch.connection, scratch.folder
        self._files, self._options = files, options
        self._paths: list[Path] = []  # a workbook's is that of its sheet's copy
        self._copies: dict[int, Path] = {}
        self._footers: dict[int, bytes] = {}  # of the files that were copied without one
        self._is_view = False  # whether `stored` is one
        layouts: list[Layout] = []
        for number, file in enumerate(files):
            path = scratch.folder / f"sheet{number}.csv" if excel else file.path
            if excel:
                progress.info(f"Reading {file.path}")
                sheet_to_csv(file.path, options, path)
            if layouts and has_layout(path, options, layouts[-1]):
                layouts.append(layouts[-1])
            else:
                layouts.append(find_layout(path, options, file.path))
            self._paths.append(path)

        self._layouts, names = layouts, layouts[0].names
        self.staged = Staged.of(files, names, ["cells"] * len(names), layouts=layouts)
        self._keys = self.staged.names[len(names) :]
        make_room(scratch.connection, len(self.staged.names), to_store=True)

    def note_titles(self) -> None:
        for file, layout in zip(self._files, self._layouts, strict=True):
            if layout.skip and self._options.skip is None and layout.has_header:
                notes.info(f"The header of {file.path} is taken from line {layout.skip + 1}.")

    def note_footers(self) -> None:
        for number, footer in self._footers.items():
            start = footer.decode().strip(f"{self._layouts[number].delimiter} \r\n").splitlines()[0]
            path = self._files[number].path
            notes.info(f"Passed over the text at the end of {path}, from {start!r:.60} on.")

    def _runs(self) -> Iterator[list[int]]:
        """Neighbouring files that one reader can take, which is much faster than one for each.

        Given more than two files, DuckDB may drop the rows after an open quote with no error.
        """
        kinds = [
            (layout, is_gzip(path), self._is_small_and_closed(number))
            for number, (layout, path) in enumerate(zip(self._layouts, self._paths, strict=True))
        ]
        for (*_, are_safe), alike in groupby(range(len(kinds)), kinds.__getitem__):
            numbers = list(alike)
            size = len(numbers) if are_safe else 2
            yield from (numbers[start : start + size] for start in range(0, len(numbers), size))

    def _is_small_and_closed(self, number: int) -> bool:
        """Whether a file is quick to look through, and its last quote cannot be an opening one."""
        if len(self._paths) <= 2 or self._layouts[number].aligned:
            return False
        path = self._in_utf8(number)
        try:
            with (gzip.open if is_gzip(path) else open)(path, "rb") as file:
                # Asking for much sets that much aside, which takes longer than the reading.
                content = file.read(_SMALL_BYTES // 16)
                content += file.read(_SMALL_BYTES) if file.peek(1) else b""
        except DAMAGED_GZIP:
            return False
        before, quote, _ = content.replace(b'""', b"").rpartition(b'"')
        field_starts = (b" ", b"\r", b"\n", self._layouts[number].delimiter.encode())
        return len(content) < _SMALL_BYTES and not (quote and before.endswith(field_starts))

    def _select(self, run: Sequence[int], tidied: Path | None = None) -> str:
        """A query for a run's cells, in the columns of `stored`."""
        first, files = run[0], [self._files[number] for number in run]
        progress.info(f"Reading {listing([file.path for file in files], 1)}")
        places = _places(self._layouts[0].names, self._layouts[first].names, files[0].path)
        cells = [f"cells.c{place}" for place in places]
        cells += [partition_value(files, key) for key in self._keys]
        columns = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells))
        sources = [tidied] if tidied else list(map(self._in_utf8, run))
        reader = _reader(sources, self._layouts[first])
        return f"SELECT {columns}, {first} + {FILE_INDEX} AS {FILE} FROM {reader} AS cells"

    def are_long(self) -> bool:
        """Whether it would pay to sample the files, so as to parse cells as they are read."""
        if any(layout.aligned for layout in self._layouts):  # which DuckDB cannot read unaided
            return False
        further_files = len(self._paths) - 1
        least_bytes = _COLUMN_BYTES * self.staged.own_columns * (1 + _FURTHER_FILE * further_files)
        return sum(path.stat().st_size for path in self._paths) >= least_bytes

    def view(self, number: int | None = None) -> None:
        """Make `stored` a view of one file, or of all of them."""
        runs = self._runs() if number is None else [[number]]
        query = " UNION ALL ".join(map(self._select, runs))
        self.connection.execute(f"CREATE OR REPLACE VIEW stored AS FROM ({query}) {self._guard}")
        self._is_view = True

    def store(self, parsers: Mapping[int, str]) -> bool:
        """Make the table `stored`, and say whether that worked.

        `parsers` has SQL for the values of some columns, and the others hold their cells as text.
        Only text can be mended or explained, so with parsers any surprise gives False.
        """
        places = range(len(self.staged.names))
        columns = ", ".join([*(f"{parsers.get(i, f'c{i}')} AS c{i}" for i in places), FILE])
        blanks = ", ".join([*(f"NULL::VARCHAR AS c{i}" for i in places), f"0 AS {FILE}"])
        if self._is_view:
            self.connection.execute("DROP VIEW stored")
            self._is_view = False
        self.connection.execute(
            f"CREATE OR REPLACE TABLE stored AS SELECT {columns} FROM (SELECT {blanks}) LIMIT 0"
        )
        if parsers:
            fitted = all(self._try_to_insert(columns, run, self._guard) for run in self._runs())
            # Only the cells can tell an empty row from one of NA.
            return fitted and not has_empty_rows(self.connection, self.staged)
        for run in self._runs():
            if not self._try_to_insert(columns, run):
                self._insert_mended(columns, run)
        drop_header_rows(self.connection, self._headers)
        return True

    @cached_property
    def _headers(self) -> list[HeaderCells]:
        """The files' headers and underlines, as they would stand among the rows of `stored`."""
        headers: list[HeaderCells] = []
        paths = {layout: f.path for layout, f in zip(self._layouts, self._files, strict=True)}
        for layout, path in paths.items():
            places = _places(self._layouts[0].names, layout.names, path)
            if layout.has_header and len(places) > 1:
                headers.append(tuple(layout.names[place] for place in places))
            if layout.underline:
                headers.append(tuple(layout.underline[place] for place in places))
        return list(dict.fromkeys(headers))

    @property
    def _guard(self) -> str:
        """A WHERE clause that stops a query at a row that may be a header."""
        condition = may_be_header(self._headers)
        return f"WHERE CASE WHEN {condition} THEN error('a header among the rows') ELSE true END"

    def _try_to_insert(self, columns: str, run: Sequence[int], where: str = "") -> bool:
        if self._layouts[run[0]].aligned:
            return False
        try:
            self._insert(columns, run, where)
        # DuckDB 1.5 may cut its message in the middle of a character.
        except (duckdb.InvalidInputException, duckdb.DataError, UnicodeDecodeError):
            return False
        return True

    def _insert_mended(self, columns: str, run: Sequence[int]) -> None:
        """DuckDB parses only strict CSV. A tidy copy mends a file, or says what is wrong."""
        for number in run:
            if len(run) > 1 and self._try_to_insert(columns, [number]):
                continue
            tidy, layout = self._folder / "tidy.csv", self._layouts[number]
            tidy_copy(self._bare_copy(number), layout, self._files[number].path, tidy)
            self._insert(columns, [number], tidied=tidy)

    def _insert(
        self, columns: str, run: Sequence[int], where: str = "", tidied: Path | None = None
    ) -> None:
        def statement(numbers: Sequence[int]) -> str:
            cells = self._select(numbers, tidied)
            return f"INSERT INTO stored SELECT {columns} FROM ({cells}) {where}"

        if len(run) < _MANY_FILES:
            load_rows(self.connection, statement(run))
            return
        size = math.ceil(len(run) / CORES)
        shares = [run[start : start + size] for start in range(0, len(run), size)]
        insert_side_by_side(self.connection, list(map(statement, shares)))

    def _in_utf8(self, number: int) -> Path:
        """The file if DuckDB can read it as it is, or else its `_bare_copy`."""
        path, layout = self._paths[number], self._layouts[number]
        if self._options.encoding != "utf-8-sig" or layout.skip:
            return self._bare_copy(number)
        # The end of a gzip file is slow to reach, so it is looked at only if DuckDB stumbles.
        if not is_gzip(path) and read_footer(path, layout.delimiter, len(layout.names)):
            return self._bare_copy(number)
        return path

    def _bare_copy(self, number: int) -> Path:
        """A copy in DuckDB's one encoding, with no title above its table and no footer below."""
        if number not in self._copies:
            copy, layout = self._folder / f"utf8_{number}.csv", self._layouts[number]
            utf8_copy(self._paths[number], layout.skip, self._options.encoding, copy)
            if footer := read_footer(copy, layout.delimiter, len(layout.names)):
                os.truncate(copy, copy.stat().st_size - len(footer))
                self._footers[number] = footer
            self._copies[number] = copy
        return self._copies[number]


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


def _reader(paths: Sequence[Path], layout: Layout) -> str:
    """A table function for the cells of UTF-8 files that start with their table."""
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(layout.names)))
    return (
        f"read_csv({path_list(paths)}, auto_detect = false, header = {layout.has_header}, "
        f"columns = {{{columns}}}, quote = '\"', escape = '\"', delim = {text(layout.delimiter)}, "
        f"allow_quoted_nulls = {layout.all_quoted}, "
        f"compression = '{'gzip' if is_gzip(paths[0]) else 'uncompressed'}', "
        f"max_line_size = {MAX_LINE})"
    )


def sheet_to_csv(path: Path, options: FileOptions, copy: Path) -> None:
    """Copy the sheet that the options name, or else the visible one with the most rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheet, decimal = options.sheet, options.decimal or "."
    try:
        with (
            path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as book,
        ):
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise unknown("sheet", sheet, names)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            read = partial(book.get_sheet_by_name, load_merged_cells=False)
            longest = max(
                map(read, [sheet] if sheet else shown or names), key=lambda one: one.height
            )
            chosen, rows = longest.name, longest.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise Bin2SqlError(f"cannot read {path} as a workbook ({error}). Save it again.") from None
    if (recorded := options.recorded.get("sheet")) in names and recorded != chosen:
        raise read_otherwise("sheet", repr(recorded), f"is not the longest sheet of {path}")
    if sheet is None and len(names) > 1:
        notes.info(f"Reading sheet {chosen!r} of {path}; {flag('--sheet')} picks another.")
    with copy.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([_cell_as_text(cell, decimal) for cell in row] for row in rows)


def _cell_as_text(cell: object, decimal: str) -> object:
    return spell(cell).replace(".", decimal) if isinstance(cell, float | bool) else cell
