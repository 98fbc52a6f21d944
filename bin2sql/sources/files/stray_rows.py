"""The rows that exports leave in a text file, and that are no data: gaps, totals and headers."""

import re
from collections.abc import Sequence

import duckdb

from bin2sql.errors import Bin2SqlError, several
from bin2sql.messages import notes
from bin2sql.sources.files.csv_layout import is_word
from bin2sql.sources.files.database import text
from bin2sql.sources.files.stored import FILE, Staged, in_files

HeaderCells = tuple[str, ...]  # a header's names, or the dashes under them
_COMPARED_CELLS = 20  # so many that match are enough to know a header by


def may_be_header(headers: Sequence[HeaderCells]) -> str:
    """A condition for the rows that repeat one of these headers."""
    conditions = [_matches(cells) for cells in headers if _telling_places(cells)]
    return " OR ".join(conditions) or "false"


def drop_header_rows(connection: duckdb.DuckDBPyConnection, headers: Sequence[HeaderCells]) -> None:
    """Delete the stored rows that repeat a header, as where files were joined end to end.

    Such a row is kept if each of its words is also a value in other rows of that column.
    """
    dropped = 0
    for cells in filter(_telling_places, headers):
        is_header = _matches(cells)
        if not connection.execute(f"SELECT 1 FROM stored WHERE {is_header} LIMIT 1").fetchall():
            continue
        uses = ", ".join(
            f"count(*) FILTER (c{place} = {text(cells[place])})" for place in _telling_places(cells)
        )
        query = f"SELECT {uses} FROM stored WHERE {is_header} IS NOT TRUE"
        if 0 in connection.execute(query).fetchall()[0]:
            [(rows,)] = connection.execute(f"DELETE FROM stored WHERE {is_header}").fetchall()
            dropped += rows
    if dropped:
        lines = several(dropped, "line")
        notes.warning(f"Passed over {lines} that only repeated or underlined the header.")


def _telling_places(cells: HeaderCells) -> list[int]:
    """Where a header has words. One of numbers alone cannot be told from a row."""
    return [place for place, cell in enumerate(cells[:_COMPARED_CELLS]) if is_word(cell)]


def _matches(cells: HeaderCells) -> str:
    """A condition for the rows with these cells. The first may follow a byte-order mark."""
    tests = []
    for place, cell in enumerate(cells[:_COMPARED_CELLS]):
        forms = [cell, f"\ufeff{cell}", f'\ufeff"{cell}"'] if place == 0 else [cell]
        if cell and "\0" not in cell:
            tests.append(f"c{place} IN ({', '.join(map(text, forms))})")
    return f"({' AND '.join(tests) or 'false'})"


def _is_empty_row(width: int) -> str:
    return f"({' AND '.join(f'c{place} IS NULL' for place in range(width))})"


def has_empty_rows(connection: duckdb.DuckDBPyConnection, staged: Staged) -> bool:
    query = f"SELECT 1 FROM stored WHERE {_is_empty_row(staged.own_columns)} LIMIT 1"
    return bool(connection.execute(query).fetchall())


def data_rows(connection: duckdb.DuckDBPyConnection, staged: Staged) -> str:
    """The stored rows, less the empty ones. Each file is judged as it would be alone."""
    width = staged.own_columns if staged.layouts else 0
    if width < 2:
        return "stored"
    cells = [f"c{place}" for place in range(width)]
    empty_row = _is_empty_row(width)
    files = connection.execute(
        f"SELECT {FILE}, count_if({empty_row}), count(*), max(if({empty_row}, NULL, rowid)) "
        f"FROM stored GROUP BY {FILE}"
    ).fetchall()
    _refuse_totals(connection, staged, [last for *_, last in files if last is not None])

    padded: dict[int, int] = {}  # the empty rows of each file that has them as padding
    for file, empty, rows, _ in files:
        if empty:
            totals = ", ".join(f"count({cell})" for cell in cells)
            query = f"SELECT {totals} FROM stored WHERE {in_files([file])}"
            # If every column has gaps elsewhere, a row of gaps may be a real one.
            if rows - empty in connection.execute(query).fetchall()[0]:
                padded[file] = empty
    if not padded:
        return "stored"
    total = sum(rows for _, _, rows, _ in files)
    notes.warning(f"Left out {sum(padded.values()):,} of {total:,} rows that are wholly empty.")
    return f"(SELECT * FROM stored WHERE NOT ({empty_row} AND {in_files(list(padded))}))"


def _refuse_totals(
    connection: duckdb.DuckDBPyConnection, staged: Staged, last_rows: list[int]
) -> None:
    if not last_rows:
        return
    query = (
        "SELECT COLUMNS(*)::VARCHAR FROM stored "
        f"WHERE rowid IN (SELECT unnest('{last_rows}'::BIGINT[])) ORDER BY rowid"
    )
    for *row, number in connection.execute(query).fetchall():
        file = int(number)
        cells = row[: staged.own_columns]
        words = {i: cell for i, cell in enumerate(cells) if cell and _has_a_word(cell)}
        if len(words) != 1:
            continue
        ((place, word),) = words.items()
        if re.fullmatch(r" *(grand )?totals?:? *", word, re.IGNORECASE):
            uses = f"SELECT count(*) FROM stored WHERE c{place} = '{word}' AND {in_files([file])}"
            if connection.execute(uses).fetchall() == [(1,)]:
                raise Bin2SqlError(
                    f"the last row of {staged.paths[file]} ({word.strip()!r}) holds totals. "
                    "Delete it."
                )


def _has_a_word(cell: str) -> bool:
    """Whether a cell has letters, other than those of 1e3, inf or a gap such as NA."""
    return bool(re.search(r"[^\W\d]", cell)) and is_word(cell)
