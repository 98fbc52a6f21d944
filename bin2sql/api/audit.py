"""Finding the mistakes in hand-written CASE expressions."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from bin2sql.cases.audit import Audit
from bin2sql.cases.scripts import Language
from bin2sql.disk import PathLike
from bin2sql.errors import Bin2SqlError
from bin2sql.workflow.audit import run_audit
from bin2sql.workflow.rows import Data, DataOptions, Rows


def audit(
    text: str | os.PathLike[str] | Iterable[PathLike],
    dialect: str,
    data: Data | None = None,
    **options: Unpack[DataOptions],
) -> Audit:
    """Read the CASEs in some SQL, and find NULLs in a bin, gaps, overlaps and the like.

    `text` is the SQL itself, or the `Path` of a file or a folder, or a list of paths. The SQL is
    never run. With `data`, or with an `engine` that has the tables, each finding gets the number of
    rows that it touches. `types` may say which columns hold integers or dates.

    >>> [finding] = audit("CASE WHEN age < 30 THEN 'young' ELSE 'old' END", "oracle").findings
    >>> finding.kind, finding.example, finding.result
    ('null_in_bin', None, 'old')
    """
    rows = Rows.of(data, options)
    if rows.engine is None:
        reading = {keyword: value for keyword, value in rows.reading.items() if keyword != "types"}
        replace(rows, reading=reading).require_data_for_options()
    if isinstance(text, str):
        return run_audit(text, Language.named(dialect), rows)
    try:
        paths = [Path(text)] if isinstance(text, os.PathLike) else list(map(Path, text))
    except TypeError:
        raise Bin2SqlError("expected SQL as text, a Path or a list of paths.") from None
    return run_audit(paths, Language.named(dialect), rows)
