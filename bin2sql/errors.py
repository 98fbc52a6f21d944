"""The exception that bin2sql raises, and wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

from bin2sql.masking import safe_message

_MESSAGE_LENGTH = 400


class Bin2SqlError(ValueError):
    """Bad input or a failed engine. The message names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(safe_message(message))


class NoRowsError(Bin2SqlError):
    """The data is empty, or its filter or holdout leaves nothing."""

    def __init__(self, message: str = "the data has no rows.") -> None:
        super().__init__(message)


def unknown(what: str, name: object, known: Iterable[str]) -> Bin2SqlError:
    """The error for a name that is not among `known`, suggesting the nearest.

    >>> print(unknown("method", "jenk", ["tree", "jenks"]))
    unknown method 'jenk'. Did you mean 'jenks'?
    """
    names = {choice.lower(): choice for choice in known}
    if near := get_close_matches(str(name).lower(), names, n=1):
        fix = f"Did you mean {names[near[0]]!r}?"
    else:
        fix = f"Choose from: {listing(names.values())}." if names else "There are none."
    return Bin2SqlError(f"unknown {what} {name!r}. {fix}")


def several(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 row" and "2,000 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 20) -> str:
    """Items separated by commas, cut short after `most`."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def shortened(message: str) -> str:
    """The start of a message from a driver or from dbt, on one line."""
    # What follows is the statement, a query plan or a stack trace.
    for marker in ("\nLINE ", "\n\n", "\n'", "\n\tat ", "\n== ", " In scope ", " Stack trace"):
        message = message.partition(marker)[0]
    message = " ".join(dict.fromkeys(line.strip() for line in message.splitlines()))
    return message[:_MESSAGE_LENGTH] + "..." if len(message) > _MESSAGE_LENGTH else message
