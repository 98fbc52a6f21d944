"""The relation `stored`, whose columns c0, c1, ... hold the files' cells as they were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bin2sql.sources.files.csv_layout import Layout
from bin2sql.sources.files.database import Scratch, path_text, text
from bin2sql.sources.files.finding import DataFile

# The last column of `stored`: the place, among the files, of the one that a row came from.
FILE = "__file"
# DuckDB's own count of a reader's files, which naming columns by place keeps apart from a user's.
FILE_INDEX = "file_index::INTEGER"
# A column that can be selected beside those: a JSON file's row, as it was written.
OBJECT = "__object"

# `cells` may spell any type; `strings` are JSON's; `typed` have the file's own type.
Storage = Literal["cells", "strings", "typed"]


@dataclass(frozen=True)
class Staged:
    paths: Sequence[Path]
    names: Sequence[str]
    storage: Sequence[Storage]
    folder_columns: int  # how many of the last columns come from the folders' names
    layouts: Sequence[Layout] = ()  # of each file, if they are CSV or spreadsheets
    parquet: Sequence[Path] = ()  # the files, if they are Parquet, or their Parquet copies
    objects: str | None = None  # a table function for each row's text, if they are JSON
    lacking: Mapping[int, Sequence[Path]] = field(default_factory=dict)  # files, by column
    clashes: Mapping[int, str] = field(default_factory=dict)  # how the files' types differ

    @classmethod
    def of(
        cls,
        files: Sequence[DataFile],
        names: Sequence[str],
        storage: Sequence[Storage],
        **more: Any,
    ) -> "Staged":
        """The files' own columns, followed by those that the names of their folders give."""
        keys = partition_keys(files, names)
        cells: list[Storage] = ["cells"] * len(keys)
        paths = [file.path for file in files]
        return cls(paths, [*names, *keys], [*storage, *cells], len(keys), **more)

    @property
    def own_columns(self) -> int:
        """How many of the first columns are in the files themselves."""
        return len(self.names) - self.folder_columns


def in_files(files: Sequence[int]) -> str:
    """A condition for the rows of these files."""
    return f"{FILE} IN ({', '.join(map(str, files))})"


def partition_keys(files: Sequence[DataFile], names: Sequence[str]) -> list[str]:
    taken = {name.casefold() for name in names}
    keys = dict.fromkeys(key for file in files for key in file.partition)
    return [key for key in keys if key.casefold() not in taken]


def select_stored(files: Sequence[DataFile], reader: str, names: Sequence[str]) -> str:
    """A SELECT over a reader of several files, with their partition columns at the end."""
    file_columns = ", ".join(f"c{place}" for place in range(len(names)))
    columns = [file_columns]
    for place, key in enumerate(partition_keys(files, names), len(names)):
        columns.append(f"{partition_value(files, key)} AS c{place}")
    columns.append(f"{FILE_INDEX} AS {FILE}")
    return f"SELECT {', '.join(columns)} FROM {reader} AS files({file_columns})"


def partition_value(files: Sequence[DataFile], key: str) -> str:
    """SQL for a column from the folders' names, over a reader of these files."""
    values = ", ".join(text(file.partition.get(key)) for file in files)
    return f"list_extract([{values}]::VARCHAR[], {FILE_INDEX} + 1)"


def described(scratch: Scratch, reader: str) -> dict[str, str]:
    """DuckDB's type for each column of a table function."""
    rows = scratch.connection.execute(f"DESCRIBE SELECT * FROM {reader}").fetchall()
    return {name: storage for name, storage, *_ in rows}


def path_list(paths: Sequence[Path]) -> str:
    """The first arguments of a table function that reads these files."""
    return f"[{', '.join(map(path_text, paths))}], hive_partitioning = false"
