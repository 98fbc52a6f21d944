"""A spec's output columns for an in-memory table."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from bin2sql.sources.frame import FrameSource
from bin2sql.spec.outputs import ID, Output
from bin2sql.spec.plan import Plan, Step
from bin2sql.spec.score_transform import Coded, total_columns
from bin2sql.spec.transform import Array, narrow_id_type, output_values, per_id


def binned_frame(plan: Plan, data: Any) -> Any:
    """The output columns as a table of `data`'s own library, or else of pandas."""
    library = type(data).__module__.partition(".")[0]
    if library in ("polars", "pyarrow"):
        table = binned_table(plan, data)
        return table if library == "pyarrow" else import_module("polars").from_arrow(table)

    import pandas as pd

    columns = {
        name: pd.Categorical.from_codes(values.codes, pd.Index(values.labels), validate=False)
        if isinstance(values, Coded)
        else values
        for name, values in binned_columns(plan, data)
    }
    return pd.DataFrame(columns, index=getattr(data, "index", None), copy=False)


def binned_table(plan: Plan, data: Any) -> pa.Table:
    """The output columns as an Arrow table."""
    columns = {}
    with_nulls = {output.name: output.kind for output in plan.outputs if output.may_be_null}
    for name, values in binned_columns(plan, data):
        if isinstance(values, Coded):
            codes = pa.array(values.codes, mask=values.codes < 0)
            columns[name] = pa.array(values.labels, pa.large_string()).take(codes)
        elif name in with_nulls:
            numbers = pa.array(values, mask=np.isnan(values))
            is_whole = with_nulls[name].sql_type == "int"
            columns[name] = numbers.cast(pa.int32()) if is_whole else numbers
        else:
            columns[name] = _as_arrow(values)
    return pa.table(columns)


def _as_arrow(numbers: Array) -> pa.Array:
    """`pa.array` would import pandas, which takes as long as binning a million rows."""
    buffer = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, buffer])


def binned_columns(plan: Plan, data: Any) -> Iterator[tuple[str, Array | Coded]]:
    """Each output column's name and values."""
    scored = {}
    for (feature, outputs), ids in step_ids(plan, data):
        for output in outputs:
            is_text = output.kind.dtype == "object"
            yield output.name, _coded_labels(output, ids) if is_text else output_values(output, ids)
        if plan.scoring and feature.points:
            scored[feature.name] = ids
    if plan.scoring:
        yield from total_columns(plan.scoring, scored).items()


def step_ids(plan: Plan, data: Any) -> Iterator[tuple[Step, Array]]:
    """Each step of the plan, with each row's id."""
    source = FrameSource(data)
    for step in plan:
        # Ids that are only looked up are quickest in the narrow type that they are found in.
        gives_ids = any(output.kind is ID for output in step.outputs)
        dtype = ID.dtype if gives_ids else narrow_id_type(step.feature.rule)
        yield step, source.ids(step.feature, dtype)


def _coded_labels(output: Output, ids: Array) -> Coded:
    """Each row's place among the distinct labels, and those labels."""
    labels = dict.fromkeys(label for label in output.by_id.values() if label is not None)
    places = {label: i for i, label in enumerate(labels)}
    codes = {
        bin_id: places[label] if label is not None else -1 for bin_id, label in output.by_id.items()
    }
    return Coded(per_id(codes, ids, np.int16), [str(label) for label in places])
