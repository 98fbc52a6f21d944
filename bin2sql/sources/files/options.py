"""What the user can say about how to read a file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.options import ReadingOptions
from bin2sql.spec.values import TYPES
from bin2sql.wording import flag

SPACES = "spaces"  # as a delimiter: any run of them


@dataclass(frozen=True, kw_only=True)
class FileOptions(ReadingOptions):
    """The options for one file, checked and with their spellings made plain."""

    # Options that a spec's own file was read with, and that were not given for this one.
    recorded: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            name = codecs.lookup(self.encoding).name
            "".encode(name)
        except LookupError:
            common = ["utf-8", "utf-16", "cp1252", "latin-1", "gbk", "shift_jis"]
            raise unknown("encoding", self.encoding, common) from None
        vars(self)["encoding"] = "utf-8-sig" if name == "utf-8" else name
        if self.delimiter in ("\\t", "tab"):
            vars(self)["delimiter"] = "\t"
        mark = self.delimiter
        if mark not in (None, SPACES) and (len(mark or "") != 1 or mark in ('"', "\r", "\n")):
            raise Bin2SqlError(
                f"{flag('--delimiter')} takes one character, such as ';', or tab or spaces."
            )
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, [".", ","])
        for kind in self.types.values():
            if kind not in TYPES:
                raise unknown("type", kind, TYPES)

    def recorded_readings(self, column: str) -> dict[tuple[str, str], "FileOptions"]:
        """These options with each recorded one that bears on a column, by its name and value."""
        plain, readings = replace(self, recorded={}), {}
        if decimal := self.recorded.get("decimal"):
            readings["decimal", decimal] = replace(plain, decimal=decimal)
        if date_format := self.recorded.get("date_format"):
            readings["date-format", date_format] = replace(plain, date_format=date_format)
        for name, kind in self.recorded.get("types", {}).items():
            if name.casefold() == column.casefold():
                types = {**self.types, name: kind}
                readings["type", f"{name}={kind}"] = replace(plain, types=types)
        return readings


def read_otherwise(option: str, value: str, effect: str) -> Bin2SqlError:
    """The error for a file that one of a spec's recorded options would read otherwise."""
    name = f"--{option}"
    return Bin2SqlError(
        f"the spec's own file was read with {flag(name, value)}, which {effect}. Pass that here "
        f"too, or give {flag(name)} as this file needs it."
    )
