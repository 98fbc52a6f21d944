"""Results on standard output or in a file: text, JSON and tables."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from bin2sql.cli.progress import end_progress
from bin2sql.disk import require_other_file, require_ours, require_text_name, write_text
from bin2sql.export.hand_edits import checksum_sentence
from bin2sql.masking import printable
from bin2sql.reports.table_model import TEXT_ROOM, Record, table_of

_INPUTS = ("spec_path", "data", "engine", "sql", "old", "new")
_UNESCAPED = re.compile("[\x7f-\x9f]")  # the control characters that JSON leaves as they are


def emit(text: str, output: str | None = None) -> None:
    """Give a result for people. In a file it ends with a line that shows any later edit."""
    mark = f"Written by bin2sql {click.get_current_context().command.name}."

    def is_unedited(old: bytes) -> bool:
        body, marked, checksum = old.decode("utf-8-sig", "replace").rstrip().rpartition(mark)
        return bool(marked) and checksum in ("", checksum_sentence(body))

    if output not in (None, "-"):
        body = f"{text.rstrip()}\n\n"
        text = body + mark + checksum_sentence(body)
    _emit(text, output, is_unedited)


def emit_json(result: Any, output: str | None = None) -> None:
    """Give a result as JSON. It may replace an earlier one, which has the same keys."""

    def same_keys(old: bytes) -> bool:
        try:
            return bool(json.loads(old).keys() == result.keys())
        except (ValueError, AttributeError):
            return False

    text = json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False, default=str)
    _emit(_UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text), output, same_keys)


def _emit(text: str, output: str | None, is_ours: Callable[[bytes], bool]) -> None:
    """Write text to `output`, or to standard output as UTF-8 whatever the locale."""
    end_progress()
    text = text if text.endswith("\n") else text + "\n"
    if output is None or output == "-":
        click.echo(text.encode(), nl=False)
        return
    parameters = click.get_current_context().params
    require_other_file(output, [parameters[key] for key in _INPUTS if key in parameters])
    require_text_name(output)
    require_ours(output, is_ours, "an earlier result")
    write_text(output, text)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)
) -> str:
    """Aligned text. Columns are set right, but for those at the positions in `left`."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, [("─" if sys.stdout.isatty() else "-") * width for width in widths])

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - cell_len(cell))
        return cell + gap if place in left else gap + cell

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in lines)


def records_table(records: Sequence[Record], means: bool = False) -> str:
    """Align records as text. With `means`, a rate is a continuous target's mean."""
    formatted = table_of(records, means=means, room=TEXT_ROOM)
    return table(formatted.headings, formatted.texts, formatted.left)
