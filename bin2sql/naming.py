"""Finding a column by its name, in any letter case that is unambiguous."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from bin2sql.errors import Bin2SqlError, listing, unknown


class ColumnNames(list[str]):
    """A table's column names, in order."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names)
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(self):
            self._places.setdefault(name.strip().casefold(), []).append(place)

    def places(self, name: str) -> list[int]:
        """The columns spelled exactly so, or else those that differ only in case and padding."""
        candidates = self._places.get(str(name).strip().casefold(), [])
        return [place for place in candidates if self[place] == name] or candidates

    def place(self, name: str) -> int:
        """The one column that the name means."""
        matches = self.places(name)
        if not matches:
            raise unknown("column", name, self)
        if len(matches) > 1:
            spellings = listing(self[place] for place in matches)
            raise Bin2SqlError(
                f"several columns are called {name!r} ({spellings}). Rename all but one."
            )
        return matches[0]

    def named_in(self, *sql: str) -> list[int]:
        """The places of the columns that some SQL may read, as their names are words in it."""
        text = "\n".join(sql)
        return [
            place
            for place, name in enumerate(self)
            if name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
        ]


def matching(patterns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The names that fit any of the patterns, in any letter case. `*` stands for any text.

    >>> matching(["pay_*", "AGE"], ["age", "wage", "pay_1", "pay_2"])
    ['age', 'pay_1', 'pay_2']
    """
    # Of fnmatch's other wildcards, `?` and `[` are common in the names of columns.
    globs = [re.sub(r"[?[]", r"[\g<0>]", pattern.strip().casefold()) for pattern in patterns]
    return [
        name for name in names if any(fnmatchcase(name.strip().casefold(), glob) for glob in globs)
    ]
