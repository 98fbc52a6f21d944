"""What the user can say about how to read a file."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.options import ReadingOptions
from bin2sql.spec.values import TYPES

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
            raise Bin2SqlError("--delimiter takes one character, such as ';', or tab or spaces.")
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, [".", ","])
        for kind in self.types.values():
            if kind not in TYPES:
                raise unknown("type", kind, TYPES)

    def recorded_readings(self, column: str) -> dict[str, "FileOptions"]:
        """These options with each recorded one that bears on a column's cells, by its flag."""
        plain, readings = replace(self, recorded={}), {}
        if decimal := self.recorded.get("decimal"):
            readings[f"--decimal {decimal}"] = replace(plain, decimal=decimal)
        if date_format := self.recorded.get("date_format"):
            readings[f"--date-format {date_format}"] = replace(plain, date_format=date_format)
        for name, kind in self.recorded.get("types", {}).items():
            if name.casefold() == column.casefold():
                readings[f"--type {name}={kind}"] = replace(plain, types={**self.types, name: kind})
        return readings


def read_otherwise(flag: str, effect: str) -> Bin2SqlError:
    """The error for a file that one of a spec's recorded options would read otherwise."""
    return Bin2SqlError(
        f"the spec's own file was read with {flag}, which {effect}. Pass that here too, or give "
        f"{flag.split()[0]} as this file needs it."
    )
