"""Finding a CSV file's separator, header and footer, and tidying one that DuckDB will not parse."""

import csv
import gzip
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.sources.files.database import require_width
from bin2sql.sources.files.finding import DAMAGED_GZIP, is_gzip
from bin2sql.sources.files.options import SPACES, FileOptions
from bin2sql.sources.files.spellings import GAP
from bin2sql.wording import flag, switch

MAX_LINE = 2_000_000
_TOO_LONG = f"the row is over the limit of {MAX_LINE // 10**6} MB. Shorten it, or save as Parquet."
_HEAD_LINES = 100
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d(?:[eE][-+]?\d+)?\s*")
_UNUSUAL_DELIMITERS = {" ": "spaces", ":": ":", "~": "'~'", "^": "'^'", "\x01": "$'\\x01'"}
# Fewer rows than this say too little about what a column holds.
_TELLING_ROWS = 10
_TAIL_BYTES = 16_384
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)\s*")  # as psql and sqlcmd end their output
_LABEL = re.compile(r"[^\W\d].*:( |$)")  # Source: the ledger
_SENTENCE = re.compile(r"^[#*©]|\w\S* +\S+ +\S*\w")
_LETTER = re.compile(r"[^\W\d_]")

Rows = Sequence[Sequence[str]]
Records = list[tuple[int, list[str]]]  # the line that each starts on, and its cells


@dataclass(frozen=True)
class Layout:
    delimiter: str
    skip: int  # lines above the header
    names: tuple[str, ...]
    has_header: bool
    aligned: bool  # any run of spaces is one separator
    padded: bool  # a space follows every separator
    all_quoted: bool  # so "" is how this file spells NULL
    underline: tuple[str, ...]  # the cells of a line of dashes under the header, if there is one


@contextmanager
def _long_fields() -> Iterator[None]:
    limit = csv.field_size_limit(MAX_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@contextmanager
def _lines(path: Path, encoding: str) -> Iterator[IO[str]]:
    try:
        with (gzip.open if is_gzip(path) else open)(path, "rt", encoding=encoding, newline="") as f:
            yield f
    except UnicodeError:
        raise Bin2SqlError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Pass its encoding, such as "
            f"{flag('--encoding', 'cp1252')}, {flag('--encoding', 'utf-16')} or "
            f"{flag('--encoding', 'gbk')}."
        ) from None
    except DAMAGED_GZIP:
        raise Bin2SqlError(f"{path} is not a whole gzip file. Export it again.") from None


def find_layout(path: Path, options: FileOptions, shown: Path) -> Layout:
    """Work the layout out from the first lines, where the options do not give it.

    Messages name `shown`, which is the workbook if `path` is a copy of its sheet.
    """
    skip = options.skip or 0
    lines = _head(path, options.encoding, skip)
    aligned = options.delimiter == SPACES
    delimiter = " " if aligned else options.delimiter
    if lines and (stated := re.fullmatch(r"sep=(.)\s*", lines[0])):
        delimiter, skip, lines = delimiter or stated[1], skip + 1, lines[1:]
    if delimiter is None:
        delimiter, records = _likeliest_split(lines, shown)
    else:
        unpadded = [line.strip() for line in lines] if aligned else lines
        records = _records(unpadded, delimiter, aligned)
    if not records:
        raise Bin2SqlError(f"{shown} is empty. It needs a header line and rows.")

    has_header = options.header is not False
    if options.skip is None and has_header:
        records = records[_header_place([cells for _, cells in records]) :]
    start, first = records[0]
    end = len(lines) - len(_footer_of(lines[start + 1 :], delimiter, len(first)))
    records = [(line, cells) for line, cells in records if line < end]
    underline: tuple[str, ...] = ()
    if has_header and len(records) > 1 and _is_underline(records[1][1], len(first)):
        underline = tuple(records.pop(1)[1])
    rows = [cells for _, cells in records[1:]]
    require_width(len(first), shown)
    if options.header is None and rows:
        if options.skip is None:
            _refuse_missing_header(shown, first, rows)
        _refuse_second_header(shown, rows, line=skip + records[1][0] + 1)
    body = (lines[line].strip() for line, _ in records)
    return Layout(
        delimiter,
        skip + start,
        tuple(first) if has_header else tuple(f"column{i + 1}" for i in range(len(first))),
        has_header,
        aligned,
        padded=len(first) > 1 and all(cell.startswith(" ") for cell in first[1:]),
        # With one column, "" is the only way to write a row that is not a blank line.
        all_quoted=len(first) == 1
        or all(_all_quoted(line, delimiter) for line in body if line.count('"') % 2 == 0),
        underline=underline,
    )


def has_layout(path: Path, options: FileOptions, layout: Layout) -> bool:
    """Whether a file plainly has another's layout, which is far quicker to see than to find.

    A bare number in the first row shows that it is no second header, and that not all is quoted.
    """
    if layout.all_quoted or layout.skip != (options.skip or 0):
        return False
    lines = _head(path, options.encoding, layout.skip, 2)
    return (
        len(lines) == 2
        and _records(lines[:1], layout.delimiter) == [(0, list(layout.names))]
        and any(map(_NUMBER.fullmatch, _outside_quotes(lines[1], layout.delimiter)))
    )


def _head(path: Path, encoding: str, skip: int, count: int = _HEAD_LINES) -> list[str]:
    head = []
    with _lines(path, encoding) as file:
        lines = iter(lambda: file.readline(MAX_LINE + 1), "")
        for number, line in enumerate(islice(lines, skip, skip + count), skip + 1):
            if len(line) > MAX_LINE:
                raise Bin2SqlError(f"{path}, line {number:,}: {_TOO_LONG}")
            head.append(line)
    return head


def _likeliest_split(lines: Sequence[str], shown: Path) -> tuple[str, Records]:
    """The usual separator that parts the lines most regularly, and the records that it gives."""
    head = "".join(lines)
    splits = {mark: _records(lines, mark) for mark in ",;\t|" if mark == "," or mark in head}
    delimiter = max(splits, key=lambda mark: _regularity(splits[mark]))
    widths = [len(cells) for _, cells in splits[delimiter]]
    if widths.count(1) * 2 > len(widths):
        _refuse_other_delimiter(shown, lines)
    return delimiter, splits[delimiter]


def _all_quoted(line: str, delimiter: str) -> bool:
    return all(cell.startswith('"') for cell in _outside_quotes(line, delimiter))


def _outside_quotes(line: str, delimiter: str) -> list[str]:
    """A line's cells, with a lone quote in place of each quoted text."""
    return re.sub(r'"[^"]*"', '"', line).split(delimiter)


def _records(lines: Sequence[str], delimiter: str, aligned: bool = False) -> Records:
    """The records that are not empty."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=aligned)
    records, start = [], 0
    with _long_fields(), suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip():
                records.append((start, cells))
            start = reader.line_num
    return records


def _regularity(records: Records) -> tuple[int, int]:
    """How many records share the commonest width above 1, and that width."""
    widths = Counter(len(cells) for _, cells in records if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_place(records: Sequence[list[str]]) -> int:
    """The first record that names most of the columns. Those above it are titles or notes."""
    width = Counter(map(len, reversed(records))).most_common(1)[0][0]
    body = [cells for cells in records if len(cells) == width]
    used = sum(any(cells[i].strip() for cells in body) for i in range(width))
    for place, cells in enumerate(records):
        first = cells[0].strip()
        # pandas leaves its index column unnamed.
        named = 1 + sum(bool(cell.strip()) for cell in cells[1:])
        if named > used * 0.6 and len(cells) >= width - 1 and not first.endswith(":"):
            # If this looks like data, the lines above it were no title: do not lose them.
            return 0 if all(_NUMBER.fullmatch(cell) or not cell for cell in cells) else place
    return 0


def utf8_copy(path: Path, skip: int, encoding: str, copy: Path) -> None:
    """Copy all but the first lines, in the one encoding that DuckDB reads."""
    with _lines(path, encoding) as lines, copy.open("w", encoding="utf-8", newline="") as out:
        for _ in range(skip):
            lines.readline()
        shutil.copyfileobj(lines, out)


def tidy_copy(table: Path, layout: Layout, shown: Path, copy: Path) -> None:
    """Copy a `utf8_copy` with plain line ends and no blank lines, or name the bad line.

    Messages name `shown`, the file that it was made from, and count that file's lines.
    """
    width = len(layout.names)
    pending: list[str] = []  # the lines of the record being read
    line, size = layout.skip + 1, 0  # where that record starts, and its bytes so far

    def refusal(problem: str) -> Bin2SqlError:
        return Bin2SqlError(f"{shown}, line {line:,}: {problem}")

    def remembered(lines: IO[str]) -> Iterator[str]:
        nonlocal size
        for text in lines:
            size += len(text) if text.isascii() else len(text.encode())
            if size > MAX_LINE:
                raise refusal(f"a quote is left open, or {_TOO_LONG}" if pending else _TOO_LONG)
            pending.append(text)
            yield text.strip() if layout.aligned else text

    with (
        _long_fields(),
        _lines(table, "utf-8") as lines,
        copy.open("w", encoding="utf-8", newline="") as out,
    ):
        reader = csv.reader(
            remembered(lines),
            delimiter=layout.delimiter,
            skipinitialspace=layout.aligned or layout.delimiter != " ",
            strict=True,
        )
        writer = csv.writer(out, delimiter=layout.delimiter, lineterminator="\n")
        try:
            for cells in reader:
                record = "".join(pending).rstrip("\r\n")
                if layout.aligned and len(cells) == width:
                    writer.writerow(cells)
                elif len(cells) == width or (width == 1 and not cells):
                    out.write(record + "\n")
                elif len(cells) > width and not "".join(cells[width:]).strip():
                    out.write(record.rsplit(layout.delimiter, len(cells) - width)[0] + "\n")
                elif "".join(cells).strip():
                    first_row = line == layout.skip + 2
                    raise refusal(_wrong_width(record, len(cells), width, first_row))
                line, size = line + len(pending), 0
                pending.clear()
        except csv.Error:
            raise refusal('a quote is left open, or is not doubled ("") inside a field.') from None


def _wrong_width(record: str, fields: int, width: int, first_row: bool) -> str:
    problem = f"{record[:60]!r} has {fields} fields where the header has {width}."
    if first_row and fields == width + 1:
        return (
            f"{problem} If the first holds R's row names, save with row.names = FALSE, or "
            f"pass {flag('--skip', 1)} {switch('--no-header')}. Otherwise mend the line."
        )
    return (
        f"{problem} Mend the line, or pass {flag('--delimiter')} or {flag('--skip')} if those "
        "were misread."
    )


def _refuse_other_delimiter(path: Path, lines: Sequence[str]) -> None:
    """Refuse a file of one column if every line holds a mark that could part fields."""
    unquoted = [re.sub(r'"[^"]*"', '""', line).strip() for line in lines if line.strip()]
    for mark, typed in _UNUSUAL_DELIMITERS.items():
        if len(unquoted) > 1 and all(mark in line for line in unquoted):
            raise Bin2SqlError(
                f"{path} has no commas, semicolons, tabs or bars between its fields. Pass "
                f"{flag('--delimiter', typed)}, or {flag('--delimiter', ',')} if it has only one "
                "column."
            )


def _refuse_missing_header(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Refuse a first line that is like the rows below it."""
    rows = [row for row in rows if len(row) == len(header) and row != header]
    names = [name.strip() for name in header]
    numbered = list(map(str, range(len(names))))
    if not rows or names in (numbered, ["", *numbered[:-1]]):  # as pandas names columns
        return
    over_numbers = [names[place] for place in _number_columns(rows)]
    if over_numbers:
        # pandas leaves its index column unnamed, so a blank alone is no sign of data.
        like_rows = any(map(_is_number, over_numbers)) and not any(map(is_word, over_numbers))
    else:
        like_rows = all(_recurs(header, rows))
    if like_rows:
        start = [repr(name[:30]) for name in names]
        raise Bin2SqlError(
            f"{path} seems to have no header: it starts with {listing(start, 3)}. Pass "
            f"{switch('--no-header')}, or {switch('--header')} if those are the columns' names."
        )


def _refuse_second_header(path: Path, rows: Rows, line: int) -> None:
    """Refuse a first row, on this line, that has only words where the others have numbers."""
    first, others = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    over_numbers = [first[place] for place in _number_columns(others)]
    words = [cell for cell in over_numbers if is_word(cell)]
    if not words or any(map(_is_number, over_numbers)):
        return
    unlike_the_rest = len(others) >= _TELLING_ROWS and not any(_recurs(first, others))
    if len(words) > 1 or (unlike_the_rest and len(first) > 1):
        shown = listing((f"{word!r:.60}" for word in words), 5)
        raise Bin2SqlError(
            f"{path}, line {line:,} seems to be a second header: it has {shown} above numbers. "
            f"Pass {flag('--skip', line - 1)} to take the names from it, or delete it, or pass "
            f"{switch('--header')} if it is a row."
        )


def _is_underline(cells: Sequence[str], width: int) -> bool:
    """Whether a row is only a rule such as `---,---`. One or two dashes in every cell are gaps."""
    are_rules = all(re.fullmatch(r" *(?::?-+:?|=+)? *", cell) for cell in cells)
    return len(cells) == width and are_rules and any(len(cell.strip()) > 2 for cell in cells)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    if _is_number(cell) or re.fullmatch(GAP, cell.strip()):
        return False
    # $1,200, 1 200 and inf are numbers in some other spelling.
    plain = re.sub(r"[\W_]", "", cell).lower()
    return not plain.isdigit() and plain not in ("inf", "infinity")


def _number_columns(rows: Rows) -> Iterator[int]:
    for place, cells in enumerate(zip(*rows, strict=True)):
        others = list(filterfalse(_NUMBER.fullmatch, cells))
        if len(others) < len(cells) and not any(map(is_word, others)):
            yield place


def _recurs(cells: Sequence[str], rows: Rows) -> list[bool]:
    """For each cell, whether its column holds the same again."""
    return [any(row[place] == cell for row in rows) for place, cell in enumerate(cells)]


def read_footer(path: Path, delimiter: str, width: int) -> bytes:
    """The last bytes of an uncompressed UTF-8 file that are its footer, if it has one."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().splitlines(keepends=True)[1:]  # the first may be part of a line
    texts = [line.decode(errors="replace") for line in lines]
    return b"".join(lines[len(lines) - len(_footer_of(texts, delimiter, width)) :])


def _footer_of(lines: Sequence[str], delimiter: str, width: int) -> Sequence[str]:
    """The last of these lines, from a blank one on, if they are prose and none could be a row."""
    if width < 2:  # where any line is a row, a blank one too
        return []
    start, has_prose = len(lines), False
    for place in reversed(range(len(lines))):
        line = lines[place]
        # A line with an odd quote may end a cell of several lines.
        if line.count('"') % 2 or len(line) > _TAIL_BYTES:
            break
        [cells] = csv.reader([line], delimiter=delimiter)
        filled = [cell for cell in cells if cell.strip()]
        if _ROW_COUNT.fullmatch(line):
            start, has_prose = place, True
        elif not filled:
            start = place if has_prose else start
        elif _may_be_a_row(cells, filled, width):
            break
        elif len(cells) == 1 or _LABEL.search(filled[0]) or _SENTENCE.search(filled[0]):
            has_prose = True
    return lines[start:]


def _may_be_a_row(cells: Sequence[str], filled: Sequence[str], width: int) -> bool:
    """Whether a line may be data, whole or damaged, so that it must not be passed over."""
    if not _LETTER.search(filled[0]):
        return True
    is_labelled = bool(_LABEL.search(filled[0]))
    if len(cells) == width:  # a spreadsheet pads its notes with empty cells
        most_filled = 2 if is_labelled and width > 2 else 1
        return len(filled) > most_filled or not cells[0].strip()
    # A comma within a sentence has a space after it.
    fields = [cell for cell in filled if not cell.startswith(" ")]
    return not is_labelled and len(fields) > 2
