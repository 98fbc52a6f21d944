"""SAS and Stata files as Parquet, read by pandas."""

import mmap
import re
import struct
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import notes
from bin2sql.naming import ColumnNames
from bin2sql.sources.files.finding import suffix_of
from bin2sql.sources.files.writing import write_parquet
from bin2sql.spec.values import NUMERIC, ValueType, spell
from bin2sql.wording import flag

_CHUNK_BYTES = 30_000_000
_SAS_EPOCH = pd.Timestamp("1960-01-01").as_unit("s")
_XPORT_CARD = 80  # bytes. A transport file is padded with blanks to a whole number of cards.
_XPORT_MEMBER = b"HEADER RECORD*******MEMBER  HEADER RECORD"
_XPORT_ZERO = 2.0**-260  # what pandas makes of a transport file's 0
# What pandas raises on a file that is cut short or of another format.
_BAD_FILE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    AssertionError,
    ArithmeticError,
    RuntimeError,
    struct.error,
)


def copy_as_parquet(path: Path, copy: Path, encoding: str, wanted: Mapping[str, ValueType]) -> None:
    """Copy the rows. Every kind of missing value, and blank text, becomes NULL."""
    if suffix_of(path) == ".dta":
        kind, frames = "a Stata file", _stata(path, wanted)
    elif suffix_of(path) == ".xpt":
        kind, frames = "a SAS transport file of version 5", _xport(path, encoding)
    else:
        kind, frames = "a SAS data set", _sas7bdat(path, encoding)
    try:
        with warnings.catch_warnings(), copy.open("wb") as out:
            warnings.simplefilter("ignore")  # pandas advises on its own arguments
            write_parquet(map(_as_arrow, frames), out)
    except Bin2SqlError:
        raise
    except UnicodeError:
        raise Bin2SqlError(
            f"the text in {path} has another encoding. Pass it, such as "
            f"{flag('--encoding', 'cp1252')}."
        ) from None
    except _BAD_FILE as error:
        raise Bin2SqlError(
            f"cannot read {path} as {kind} ({error!s:.80}). Export it again, or as Parquet or CSV."
        ) from None


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, values in frame.items():
        column = pa.array(values, from_pandas=True)
        if values.dtype.kind == "O":
            column = column.cast(pa.string())
            column = pc.if_else(pc.equal(column, ""), None, column)
        elif values.dtype == "datetime64[s]":  # pandas gives times a finer unit than dates
            column = column.cast(pa.date32(), safe=False)
        columns.append(column)
    return pa.table(columns, list(frame.columns))


def _stata(path: Path, wanted: Mapping[str, ValueType]) -> Iterator[pd.DataFrame]:
    # pandas' own conversion refuses repeated labels, and mixes labels with unlabelled numbers.
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame = reader.read()
        label_sets = reader.value_labels()
        set_names = dict(zip(frame.columns, reader._lbllist, strict=True))
        formats = dict(zip(frame.columns, reader._fmtlist, strict=True))
    for name, shown_as in formats.items():
        if re.match("%(d|t[cdwmqhy])", shown_as) and frame[name].dtype.kind in "MO":
            unit = "ms" if shown_as.startswith("%tc") else "s"  # as from pandas 3 on
            frame[name] = frame[name].astype(f"datetime64[{unit}]")
    names = ColumnNames(frame.columns)
    kinds = {names[place]: kind for name, kind in wanted.items() for place in names.places(name)}
    partly_labelled = []
    for name, set_name in set_names.items():
        labels, values = label_sets.get(set_name), frame[name]
        if not labels or values.dtype.kind not in "if" or kinds.get(name) in (*NUMERIC, "boolean"):
            continue
        codes = values.dropna().unique().tolist()
        if kinds.get(name) == "text" or all(code in labels for code in codes):
            texts = {code: labels.get(code) or spell(code) for code in codes}
            frame[name] = values.map(texts).astype(object)
        elif any(code in labels for code in codes):
            partly_labelled.append(name)
    if partly_labelled:
        notes.info(
            f"In {path}, only some values of {listing(partly_labelled, 5)} have labels, so the "
            f"numbers are read; {flag('--type', 'COL=text')} reads the labels."
        )
    yield frame


def _sas7bdat(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    stated = "infer" if encoding == "utf-8-sig" else encoding  # the file records its own
    reader: Any
    with pd.read_sas(path, format="sas7bdat", encoding=stated, iterator=True) as reader:
        if not reader.row_count:
            raise Bin2SqlError(f"{path} has no rows.")
        if not all(reader.column_names):  # and so would give them all one column's values
            raise ValueError("pandas cannot find its columns' names")
        size, rows = _CHUNK_BYTES // reader.row_length + 1, 0
        while len(frame := reader.read(size)):
            rows += len(frame)
            yield frame
        if rows < reader.row_count:
            raise ValueError("it is cut short")


def _xport(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    from pandas.io.sas.sas_constants import sas_date_formats, sas_datetime_formats

    reader: Any
    with pd.read_sas(path, format="xport", encoding=encoding, iterator=True) as reader:
        reader.nobs = _xport_rows(path, reader.record_start, reader.record_length)
        size = _CHUNK_BYTES // reader.record_length + 1
        for _ in range(0, reader.nobs, size):
            frame = reader.read(size)
            for name, field in zip(reader.columns, reader.fields, strict=True):
                if field["ntype"] != "numeric":
                    continue
                numbers = frame[name].replace(_XPORT_ZERO, 0.0)
                shown_as = field["nform"].decode().upper()
                if shown_as in sas_date_formats:
                    numbers = _SAS_EPOCH + (numbers // 1 * 86_400).astype("timedelta64[s]")
                elif shown_as in sas_datetime_formats:
                    numbers = _SAS_EPOCH + (numbers * 1e6).round().astype("timedelta64[us]")
                frame[name] = numbers
            yield frame


def _xport_rows(path: Path, start: int, row_bytes: int) -> int:
    """The number of rows. pandas takes blank text in the last ones for padding, and drops them."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(_XPORT_MEMBER, start) >= 0:
            raise Bin2SqlError(f"{path} holds several data sets. Export one to a file.")
        size, last_card = len(content) - start, content[-_XPORT_CARD:]
    if not size:
        raise Bin2SqlError(f"{path} has no rows.")
    padding = min(_XPORT_CARD - 1, len(last_card) - len(last_card.rstrip(b" ")))
    if size % _XPORT_CARD or size % row_bytes > padding:
        raise ValueError("it is cut short")
    return (size - padding + row_bytes - 1) // row_bytes
