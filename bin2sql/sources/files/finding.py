"""From a path, a folder or a glob to the data files that it names."""

import glob
import gzip
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from bin2sql.disk import DATABASE_SUFFIXES, PathLike
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.wording import flag

Format = Literal["csv", "parquet", "json", "excel", "sas", "stata"]

DAMAGED_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)
_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "csv": (".csv", ".tsv", ".tab", ".txt"),
    "parquet": (".parquet", ".pq"),
    "json": (".jsonl", ".ndjson", ".json"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "sas": (".sas7bdat", ".xpt"),
    "stata": (".dta",),
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_UNREAD_FORMATS = {
    "an SPSS": (".sav", ".zsav", ".por"),
    "an R": (".rds", ".rda", ".rdata"),
    "a SAS catalog or CPORT": (".sas7bcat", ".cpt"),
    "a Feather or Arrow": (".feather", ".arrow"),
    "an ORC": (".orc",),
    "an Avro": (".avro",),
    "a pickle": (".pkl", ".pickle"),
    "a numpy": (".npy", ".npz"),
    "an HDF5": (".h5", ".hdf5"),
    "a MATLAB": (".mat",),
    "an ARFF": (".arff",),
    "a dBase": (".dbf",),
    "an Access": (".mdb", ".accdb"),
    "an XML": (".xml",),
}


@dataclass(frozen=True)
class DataFile:
    path: Path
    partition: Mapping[str, str | None]  # from folders named key=value


@dataclass(frozen=True)
class FoundFiles:
    pattern: PathLike  # the file, folder or glob, as the user typed it
    format: Format
    files: Sequence[DataFile]


def is_gzip(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


def suffix_of(path: Path) -> str:
    """The suffix in lower case, under any `.gz`."""
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122


def format_of(path: Path) -> Format | None:
    return _FORMATS.get(suffix_of(path))


def find_files(pattern: PathLike) -> FoundFiles:
    """The files, in order of name, and the one format that they share."""
    if "://" in str(pattern):
        raise Bin2SqlError(
            f"DATA must be a local file. Pass a database's URL with {flag('--engine')}."
        )
    if not str(pattern):
        raise Bin2SqlError("DATA is empty. Name a file, a folder or a glob.")
    try:
        # Unlike pathlib's, this leaves the name of an unknown user as it is.
        files = _named_by(Path(os.path.expanduser(pattern)))  # noqa: PTH111
    except OSError as error:
        raise Bin2SqlError(f"cannot read {pattern!s:.200}: {error.strerror}.") from None
    for file in files:
        _require_readable(file.path)
    formats = {format_of(file.path) for file in files}
    if len(formats) > 1:
        kinds = listing(sorted({suffix_of(file.path) or "no suffix" for file in files}))
        raise Bin2SqlError(f"{pattern} mixes kinds of file ({kinds}). Use a glob such as *.csv.")
    return FoundFiles(pattern, formats.pop() or "csv", files)


def _named_by(path: Path) -> list[DataFile]:
    if path.exists() and not path.is_dir():
        return [DataFile(path, {})]
    root = next(p for p in (path, *path.parents) if p.is_dir() or p == p.parent)
    pattern = "**/*" if root == path else str(path.relative_to(root))
    matches = glob.glob(pattern, root_dir=root, recursive=True, include_hidden=root == path)  # noqa: PTH207
    paths = {}  # by their names under the root
    for name in map(Path, sorted(set(matches))):
        if not (match := root / name).is_dir():
            paths[name] = match
        elif root == path and not os.access(match, os.R_OK | os.X_OK):
            raise Bin2SqlError(f"cannot read {match}: Permission denied.")
    if any("_delta_log" in name.parts for name in paths):
        raise Bin2SqlError(
            f"{path} is a Delta table, whose files hold old rows too. Use {flag('--engine')}."
        )
    names = _without_bookkeeping(root, list(paths), Path(pattern).parts)
    if not names:
        cause = "holds no data files" if root == path else "was not found"
        raise Bin2SqlError(
            f"{path} {cause}. Check the path, or pass {flag('--engine')} for a table."
        )
    return [DataFile(paths[name], _partition(name)) for name in names]


def _without_bookkeeping(root: Path, names: Sequence[Path], typed: Sequence[str]) -> list[Path]:
    """Leave out what Spark, Hive and others keep beside the data, such as _SUCCESS."""

    def set_aside(name: Path) -> bool:
        folders = [part for part in name.parts[:-1] if part not in typed and "=" not in part]
        return name.name.startswith(".") or any(part.startswith(("_", ".")) for part in folders)

    in_view = [name for name in names if not set_aside(name)]
    usual = {format_of(name) for name in in_view if not name.name.startswith("_")}
    formats = usual or set(_SUFFIXES)
    kept = [name for name in in_view if not name.name.startswith("_") or format_of(name) in formats]
    if left := [root / name for name in sorted(set(names) - set(kept)) if format_of(name)]:
        notes.warning(f"Left out {listing(left, 3)}: a name in the path starts with _ or a dot.")
    return kept


def _require_readable(path: Path) -> None:
    suffix, unpacked_suffix = path.suffix.lower(), suffix_of(path)
    if not path.is_file():
        if not path.exists():
            raise Bin2SqlError(f"{path} is a link to a file that is not there. Mend or delete it.")
        raise Bin2SqlError(f"{path} is not a regular file. Save the data to a file first.")
    if suffix in DATABASE_SUFFIXES:
        raise Bin2SqlError(
            f"{path} is a database. Pass it as {flag('--engine')}, and name a table."
        )
    if suffix in (".zip", ".bz2", ".xz", ".zst", ".7z"):
        raise Bin2SqlError(f"{path} is compressed, and only .gz is read. Unpack it first.")
    if is_gzip(path) and format_of(path) in ("excel", "sas", "stata"):
        raise Bin2SqlError(f"{path} is compressed, and only text is read so. Unpack it first.")
    for kind, suffixes in _UNREAD_FORMATS.items():
        if unpacked_suffix in suffixes:
            raise Bin2SqlError(
                f"{path} is {kind} file, which bin2sql does not read. Save it as Parquet or CSV."
            )


def _partition(relative: Path) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in relative.parts[:-1] if "=" in folder)
    nulls = ("__HIVE_DEFAULT_PARTITION__", "NULL")
    return {unquote(key): None if value in nulls else unquote(value) for key, value in pairs}
