"""Loggers for what bin2sql tells its user. The command line prints both on standard error."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bin2sql.masking import safe_message

# `info` for a choice made on the user's behalf, `warning` for one that may surprise them.
notes = logging.getLogger("bin2sql.notes")
# `info` with the step now starting. Each message replaces the one before.
progress = logging.getLogger("bin2sql.progress")


def _without_passwords(record: logging.LogRecord) -> bool:
    record.msg, record.args = safe_message(record.getMessage()), ()
    return True


notes.addFilter(_without_passwords)
progress.addFilter(_without_passwords)


@contextmanager
def repeated_step() -> Iterator[None]:
    """Hold back this thread's notes, as an earlier step has given them."""
    thread = threading.get_ident()

    def from_others(record: logging.LogRecord) -> bool:
        return record.thread != thread

    notes.addFilter(from_others)
    try:
        yield
    finally:
        notes.removeFilter(from_others)
