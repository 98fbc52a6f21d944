"""Names of columns, tables and macros."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Literal, get_args

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import UNSEEN_CHARACTERS

SOURCE = "source"  # what every statement calls the user's rows
# A numbered word in the place of a template variable. No literal or column's name can hold one.
STAND_IN = "\x02{}\x03"

NameCase = Literal["keep", "lower", "upper"]
NAME_CASES: tuple[NameCase, ...] = get_args(NameCase)

_PART = r'(?:[\w$#\x02\x03-]+|"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\])'
_TABLE = re.compile(rf"{_PART}(?:\.\.?{_PART})*")  # db..table takes the default schema
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@lru_cache(maxsize=128)
def with_name_case(dialect: Dialect, name_case: str | None) -> Dialect:
    """The dialect, writing columns' names as they are given, or in lower or upper case."""
    if name_case is None:
        return dialect
    if name_case not in NAME_CASES:
        raise unknown("name case", name_case, NAME_CASES)
    return replace(dialect, name_case=name_case)


def cased(name: str, dialect: Dialect) -> str:
    """A name in the letter case that `quote` writes."""
    if dialect.name_case is None:
        return name.upper() if dialect.names.upper_case and _PLAIN.fullmatch(name) else name
    return {"keep": name, "lower": name.lower(), "upper": name.upper()}[dialect.name_case]


@lru_cache(maxsize=4096)
def quote(name: str, dialect: Dialect) -> str:
    """A column's or table's name, always quoted, or an error if the dialect cannot hold it."""
    name, limits = cased(name, dialect), dialect.limits
    if len(name.encode() if limits.name_unit == "bytes" else name) > limits.name:
        raise Bin2SqlError(
            f"the name {name!r} is over {dialect.name}'s limit of {limits.name} "
            f"{limits.name_unit}. Give the column a shorter name."
        )
    for pattern in filter(None, (f"[{UNSEEN_CHARACTERS}]", dialect.names.forbidden)):
        if forbidden := re.search(pattern, name):
            raise Bin2SqlError(
                f"a name in {dialect.name} cannot hold {forbidden[0]!r}, as {name!r} does. "
                "Rename the column."
            )
    from sqlglot import exp  # slow to import, and counting a file quotes no name

    return exp.to_identifier(name, quoted=True).sql(dialect.names.quoted_as or dialect.name)


def source_column(name: str, dialect: Dialect) -> str:
    """A column of the user's rows, which no alias or joined table can then shadow."""
    return f"{SOURCE}.{quote(name, dialect)}"


def reported_column(name: str, dialect: Dialect) -> str:
    """A column of the user's rows, by a name that the engine gave, whose case is therefore kept."""
    return source_column(name, with_name_case(dialect, "keep"))


def safe_name(name: str) -> str:
    """A feature's name as part of a macro's or table's: lower-case ASCII, the same every time.

    >>> [safe_name(name) for name in ("Trip km", "a/b", "größe", "距离")]
    ['trip_km', 'a_b', 'grosse', 'u8ddd_u79bb']
    """
    letters = unicodedata.normalize("NFKD", name.casefold())
    letters = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters)
    spelled = re.sub(r"[^\x00-\x7f]", lambda match: f" u{ord(match[0]):04x} ", letters)
    words = re.findall("[a-z0-9_]+", spelled)
    if not words:  # the name is all punctuation
        words = [f"u{ord(character):04x}" for character in name]
    return "_".join(words)


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """Each name's `safe_name`. Two that share one are an error."""
    owners: dict[str, str] = {}
    for name in names:
        if (owner := owners.setdefault(safe_name(name), name)) != name:
            raise Bin2SqlError(
                f"features {owner!r} and {name!r} would both be called {safe_name(name)!r} in "
                "the names of tables and macros. Rename one of the columns."
            )
    return {name: safe for safe, name in owners.items()}


def is_table(data: str) -> bool:
    """Whether text is a name, perhaps qualified or quoted, rather than a query."""
    return bool(_TABLE.fullmatch(data.strip()))
