"""Auditing files of SQL, and counting the rows that each finding touches."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bin2sql.cases.audit import Audit, Remark
from bin2sql.cases.findings import Finding
from bin2sql.cases.lineage import Lineage
from bin2sql.cases.scripts import MAX_BYTES, Language, Script, too_large
from bin2sql.disk import DBT_PROJECT_FILE, PathLike, exists, read_text
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.messages import progress
from bin2sql.spec.values import TYPES, ValueType
from bin2sql.workflow.rows import Rows

SUFFIXES = (".sql", ".hql")
_WRITTEN_BY_DBT = ("target", "dbt_packages")
_DBT_MODEL = re.compile(r"\{\{-? *ref *\( *['\"](\w+)['\"] *\) *-?\}\}")


def read_script(sql: str | PathLike, language: Language, types: Mapping[str, ValueType]) -> Lineage:
    """Parse some SQL, or the file at a path."""
    for kind in types.values():
        if kind not in TYPES:
            raise unknown("type", kind, TYPES)
    if isinstance(sql, os.PathLike):
        if exists(sql) and Path(sql).stat().st_size > MAX_BYTES:
            raise too_large()
        sql = read_text(sql)
    elif not isinstance(sql, str):
        raise Bin2SqlError(f"expected SQL as text, or a Path, and not a {type(sql).__name__}.")
    elif sql.lower().endswith(SUFFIXES) and exists(sql):
        raise Bin2SqlError(f"{sql!r} is taken for SQL. To read that file, give it as a Path.")
    return Lineage(Script(sql, language, types))


def run_audit(sql: str | Sequence[Path], language: Language, rows: Rows) -> Audit:
    """Audit some SQL, or the files at some paths. A file that cannot be read stops no other."""
    types = rows.reading.get("types", {})
    read_script("", language, types)  # which refuses a wrong type once, and not for each file
    sources: list[str | Path] = [sql] if isinstance(sql, str) else sorted({*_files(sql)})
    audit = Audit(files=0 if isinstance(sql, str) else len(sources))
    is_counted = rows.data is not None or rows.engine is not None
    by_table: dict[str | None, list[tuple[Finding, Lineage]]] = {}
    for source in sources:
        file = None if isinstance(source, str) else str(source)
        progress.info(f"Reading {file or 'the SQL'}")
        try:
            lineage = read_script(source, language, types)
        except Bin2SqlError as error:
            if file is None:
                raise
            audit.errors.append(Remark(file, None, None, str(error)))
            continue
        earlier = len(audit.findings)
        audit.add(lineage, file)
        for finding in audit.findings[earlier:]:
            if not is_counted:
                finding.case = None  # or it would keep the whole file's tree
            else:
                table = _table_read(finding, lineage) if rows.data is None else None
                by_table.setdefault(table, []).append((finding, lineage))
    if by_table:
        from bin2sql.workflow.touched_rows import count_by_table

        count_by_table(by_table, rows)
    return audit


def _table_read(finding: Finding, lineage: Lineage) -> str | None:
    table = lineage.source_table(finding.case.input) if finding.case else None
    if table is None:
        return None
    name = ".".join(part.sql(lineage.script.language.name, comments=False) for part in table.parts)
    typed = lineage.script.restored(name)
    if model := _DBT_MODEL.fullmatch(typed):
        return model[1]
    return name if typed == name else None


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """Each file that is named, and the SQL files in each folder."""
    for path in paths:
        if not exists(path):
            raise Bin2SqlError(f"there is no file or folder {path}.")
        files = list(_sql_files(path)) if path.is_dir() else [path]
        if not files:
            raise Bin2SqlError(f"{path} holds no {' or '.join(SUFFIXES)} file. Name the files.")
        yield from files


def _sql_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        skipped = _WRITTEN_BY_DBT if DBT_PROJECT_FILE in names else ()
        folders[:] = sorted(name for name in folders if name not in skipped and name[0] != ".")
        yield from (Path(parent, name) for name in sorted(names) if name.lower().endswith(SUFFIXES))
