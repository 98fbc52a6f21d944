"""Which of a table's rows to use: those that meet a filter, on one side of a holdout."""

import hashlib
import math
import re
from dataclasses import dataclass

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.values import ValueType
from bin2sql.sql import literals
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.wording import flag

# The column that a share with no key needs: each row's place when all the columns are sorted.
RANK = "__rank"
# Multiples of the golden ratio spread evenly over 0 to 1, and fall in step with no period.
_GOLDEN = "0.6180339887498949e0"
_KEY_HASHES = 2**32
_EXACT_DOUBLES = 2**53
_CLOCK = re.compile(
    r"(?i)\b((current|utc)_(date|time|timestamp|datetime)|localtime(stamp)?|sysdate)\b"
    r"|\b(now(64)?|today|yesterday|age|ago|curdate|get(utc)?date|\w+_timestamp(?=\(\)))\W*\("
    r"|\b(unixepoch|date|sysdatetime|datetime|julianday)\s*\(\s*\)|'(now|today|yesterday)'"
)
# Engines differ in how they divide, match patterns, compare text and define their functions.
_UNPORTABLE = re.compile(r"(?i)/|\bi?like\b|'|\b(?!(in|and|or|not)\b)\w+\s*\(")
_OTHER_ROWS = re.compile(r"(?i)\b(select|_?rowid_?|ctid)\b")


@dataclass(frozen=True)
class RowChoice:
    """A filter, a holdout, and the side of that holdout to take.

    A holdout is a condition or a share. A share picks rows by a hash of their key or, with no key,
    by their rank in the whole table. Neither the filter nor the rows' order changes the pick.
    """

    where: str | None = None
    holdout: str | None = None
    key: str | None = None
    held_out: bool = False  # whether to take the rows that are set aside, and not the rest

    def __post_init__(self) -> None:
        if self.share is not None and not 0 < self.share < 1:
            raise Bin2SqlError(
                f"{flag('--holdout')} takes a condition, or a share between 0 and 1, and not "
                f"{self.holdout}."
            )

    def __bool__(self) -> bool:
        return bool(self.where or self.holdout)

    @property
    def share(self) -> float | None:
        try:
            share = float(self.holdout or "")
        except ValueError:
            return None
        return None if math.isnan(share) else share

    @property
    def hashed_key(self) -> str | None:
        """The key, if the holdout picks its rows by that."""
        return self.key if self.share else None

    @property
    def is_ranked(self) -> bool:
        """Whether the holdout is a share with no key."""
        return bool(self.share and not self.key)

    @property
    def reads_clock(self) -> bool:
        return any(map(_CLOCK.search, self.typed.values()))

    @property
    def holdout_can_move(self) -> bool:
        """Whether a row can change sides although its own values stay the same."""
        holdout = self.holdout or ""
        return bool(self.is_ranked or _CLOCK.search(holdout) or _OTHER_ROWS.search(holdout))

    @property
    def is_portable(self) -> bool:
        """Whether the holdout's condition picks the same rows on every engine."""
        without_dates = re.sub(r"'\d{4}-\d\d-\d\d'", "0", self.holdout or "")
        return not _UNPORTABLE.search(without_dates)

    @property
    def typed(self) -> dict[str, str]:
        """The user's own conditions, by their keywords."""
        holdout = self.holdout if self.share is None else None
        conditions = {"where": self.where, "holdout": holdout}
        return {keyword: sql for keyword, sql in conditions.items() if sql}

    def is_held(self, hashed_key: str | None = None) -> str:
        """SQL that is true of the rows set aside. A share with a key needs its `key_hash_sql`."""
        if self.share is None:
            return f"({self.holdout}\n)"
        if self.is_ranked:
            turns = f"{RANK} * {_GOLDEN}"
            return f"{turns} - FLOOR({turns}) < {self.share:.17e}"
        return f"{hashed_key} < {math.ceil(self.share * _KEY_HASHES)}"

    def condition(self, hashed_key: str | None = None) -> str | None:
        """SQL that is true of the rows to use. A row whose holdout is NULL is not set aside."""
        if not self.holdout:
            return self.where
        side = f"CASE WHEN {self.is_held(hashed_key)} THEN 1 ELSE 0 END = {int(self.held_out)}"
        return f"({self.where}\n) AND {side}" if self.where else side


def key_hash(key: object) -> int | None:
    """The first 32 bits of the SHA-256 of a key's text, which every dialect can work out too.

    Leading zeros and trailing spaces do not count, as readers differ in whether they keep them.

    >>> key_hash(42) == key_hash("0042 ") == 0x73475CB4
    True
    """
    if key is None:
        return None
    text = str(key).rstrip(" ").lstrip("0")
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4])


def key_hash_sql(name: str, column: str, kind: ValueType | None, dialect: Dialect) -> str:
    """SQL for the `key_hash` of the key column with this name, which is `column` in SQL."""
    if kind not in ("text", "integer", "number"):
        raise unusable_key(name, f"{kind} values" if kind else "no values")
    if kind == "number":  # as pandas holds integers that have gaps
        double = dialect.numbers.to_double.format(column)
        is_exact = f"ABS({double}) < {literals.double(_EXACT_DOUBLES, dialect)}"
        column = f"(CASE WHEN {is_exact} THEN {dialect.to_bigint(column)} END)"
    return dialect.counting.key_hash.format(column)


def unusable_key(name: str, holds: str) -> Bin2SqlError:
    return Bin2SqlError(
        f"key column {name!r} holds {holds}. Give {flag('--key')} a column of text or integers "
        "that names whom each row is about."
    )
