"""Binning a file's rows into another file."""

from collections.abc import Iterable
from typing import IO, Unpack

from bin2sql.api.spec import Spec
from bin2sql.disk import PathLike
from bin2sql.spec.binning import require_spec
from bin2sql.workflow.apply import apply_to_file
from bin2sql.workflow.rows import DataOptions, Rows


def apply(
    spec: Spec,
    data: PathLike,
    output: PathLike | IO[bytes],
    value: str | Iterable[str] = "id",
    **options: Unpack[DataOptions],
) -> int:
    """Write a file's rows, in order and as they were, plus the bin columns. Returns the rows.

    `output` is a path ending in .csv, .tsv, .jsonl or .parquet, or a binary stream for CSV.
    """
    require_spec(spec)
    return apply_to_file(spec, Rows.of(data, options), output, value)
