"""`bin2sql.edit`: a spec's bins on a page, to adjust by eye."""

import logging
import os
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Unpack

from bin2sql.api.spec import Spec, load
from bin2sql.disk import PathLike
from bin2sql.editor.actions import Editor
from bin2sql.editor.saving import open_session
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import progress
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.workflow.rows import Data, DataOptions, RowKeywords, Rows


def _print_address(address: str) -> None:
    print(f"The editor is at {address}", flush=True)


def edit(
    path: PathLike = "bins.yml",
    data: Data | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    dialect: str | None = None,
    holdout: str | float | None = None,
    key: str | None = None,
    count: str | None = None,
    ready: Callable[[str], object] = _print_address,
    **options: Unpack[DataOptions],
) -> Spec:
    """Edit the spec at `path` in a browser. Returns what the file holds once the page is closed.

    The data, its filter, holdout, key and count default to the spec's, as for `recount`. `port` 0
    takes any that is free, and `ready` is given the page's address. `dialect` is that of the SQL
    shown: by default the engine's, or else Hive's.
    """
    from bin2sql.editor.server import listening, serving

    if not isinstance(path, str | os.PathLike):
        raise Bin2SqlError("the editor works on a spec's file. Save the spec, and give its path.")
    chosen = get_dialect(dialect).name if dialect else None
    rows = Rows.of(data, {**options, "holdout": holdout, "key": key, "count": count}, RowKeywords)
    with listening(port) as listener, open_session(path, rows) as session:
        editor = Editor(session, chosen or session.cache.dialect or "hive")
        with _without_progress(), serving(editor, listener) as address:
            ready(address)
            if browser:  # some browsers do not return until they are closed
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            session.cache.worker.work_until(editor.closed, session.do_chore)
    return load(path)


@contextmanager
def _without_progress() -> Iterator[None]:
    """The page shows when it waits, and a terminal would show the last step for ever."""

    def nothing(_: logging.LogRecord) -> bool:
        return False

    progress.addFilter(nothing)
    try:
        yield
    finally:
        progress.removeFilter(nothing)
