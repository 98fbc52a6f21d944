"""Loggers for what bin2sql tells its user. The command line prints both on standard error."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from bin2sql.masking import safe_message

# `info` for a choice made on the user's behalf, `warning` for one that may surprise them.
notes = logging.getLogger("bin2sql.notes")
# `info` with the step now starting. Each message replaces the one before.
progress = logging.getLogger("bin2sql.progress")
_gathered = ContextVar[list[str] | None]("gathered", default=None)


def _without_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = safe_message(record.getMessage()), ()
    return True


def _unless_gathered(record: logging.LogRecord) -> bool:
    if (gathered := _gathered.get()) is not None:
        gathered.append(record.getMessage())
    return gathered is None


notes.addFilter(_without_passwords)
notes.addFilter(_unless_gathered)
progress.addFilter(_without_passwords)


@contextmanager
def gathered_notes() -> Iterator[list[str]]:
    """Gather the block's notes in a list, in place of giving them to the user."""
    gathered: list[str] = []
    token = _gathered.set(gathered)
    try:
        yield gathered
    finally:
        _gathered.reset(token)


def repeated_step() -> AbstractContextManager[object]:
    """Hold back the block's notes, as an earlier step has given them."""
    return gathered_notes()
