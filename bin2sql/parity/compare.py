"""Holding SQL's answers against Python's. Every kind of check is judged by `compare`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import cell_at
from bin2sql.parity.results import SHOWN, CheckResult, FeatureResult, Mismatch, add_mismatches
from bin2sql.spec.transform import Array


class Answers(NamedTuple):
    """One output column as Python and SQL give it, with one value for each input."""

    column: str
    python: Array
    sql: pa.Array | pa.ChunkedArray


class Comparison(NamedTuple):
    """Whether SQL got each input wrong, and the first few of those in full."""

    is_wrong: Array
    mismatches: list[Mismatch]


def compare(
    feature: str,
    stored_as: str,
    outputs: Sequence[Answers],
    input_at: Callable[[int], Any],
    rows: Array | None = None,
    copies: Array | None = None,
) -> Comparison:
    """Find the inputs for which SQL's answer to any output is not exactly Python's.

    `input_at` gives the input at a position. `rows` says how many rows of the data each input
    stands for, and is None for probes. `copies` says how many rows the SQL made of each input:
    one that a join lost or repeated is wrong, whatever its answers.
    """
    differs = np.array([_differ(output.python, output.sql) for output in outputs])
    is_wrong = np.asarray(differs.any(axis=0))
    if copies is not None:
        is_wrong |= copies != 1

    mismatches = []
    for place in np.flatnonzero(is_wrong)[:SHOWN].tolist():
        if copies is not None and copies[place] != 1:
            output = outputs[0]
            python, sql = "1 row", f"{copies[place]} rows"
        else:
            output = outputs[int(differs[:, place].argmax())]  # the first one that differs
            python, sql = output.python.item(place), output.sql[place].as_py()
        count = None if rows is None else int(rows[place])
        mismatches.append(
            Mismatch(feature, output.column, input_at(place), stored_as, python, sql, count)
        )
    return Comparison(is_wrong, mismatches)


def record(
    result: CheckResult, feature: str, comparison: Comparison, rows: Array | None = None
) -> None:
    """Add a comparison to a result: of probes, or of values that each stand for some `rows`."""
    tally, is_wrong = result.features.setdefault(feature, FeatureResult()), comparison.is_wrong
    if rows is None:
        tally.probes += len(is_wrong)
        tally.wrong_probes += int(is_wrong.sum())
    else:
        tally.rows += int(rows.sum())
        tally.wrong_rows += int(rows[is_wrong].sum())
    add_mismatches(result, comparison.mismatches)


def row_at(inputs: pa.Table, place: int) -> Any:
    """A row's values by column, or its value alone if there is one column."""
    values = {name: cell_at(inputs[name], place) for name in inputs.column_names}
    return values if len(values) > 1 else values.popitem()[1]


def _differ(python: Array, sql: pa.Array | pa.ChunkedArray) -> Array:
    """Where two columns are not exactly equal. Text equals no number, and NULL only None."""
    if sql.null_count and python.dtype == object:
        is_null = sql.is_null().to_numpy(zero_copy_only=False)
        differs = np.array([wanted is not None for wanted in python])
        differs[~is_null] = _differ(python[~is_null], sql.drop_null())
        return differs
    if pa.types.is_decimal(sql.type):
        pairs = zip(python, sql.to_pylist(), strict=True)
        return np.array([got is None or float(got) != wanted for wanted, got in pairs], bool)
    if pa.types.is_boolean(sql.type):  # numpy would take true for 1
        return np.ones(len(python), dtype=bool)
    return np.asarray(python != sql.to_numpy(zero_copy_only=False))
