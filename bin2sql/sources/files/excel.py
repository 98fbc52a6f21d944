"""A spreadsheet as CSV, so that one reader handles titles, gaps and types for both."""

import csv
from functools import partial
from pathlib import Path

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.messages import notes
from bin2sql.sources.files.options import FileOptions, read_otherwise
from bin2sql.spec.values import spell
from bin2sql.wording import flag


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
        csv.writer(out).writerows([_spelled(cell, decimal) for cell in row] for row in rows)


def _spelled(cell: object, decimal: str) -> object:
    return spell(cell).replace(".", decimal) if isinstance(cell, float | bool) else cell
