"""Probes for a whole feature, as rows of the columns that it reads."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bin2sql.parity.probes.expressions import expression_probes, within_reach
from bin2sql.parity.probes.values import probes
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.expressions.expression import Expression
from bin2sql.spec.feature import Combination, Feature, columns_read
from bin2sql.spec.transform import Array
from bin2sql.sql.dialects.dialect import Dialect

_SOLVED_POINTS = 200  # cuts and categories for which an expression's inputs are worked out


class ProbeRows(NamedTuple):
    """A feature's probes in one way of storing its columns."""

    storage: str  # how the columns hold their values
    rows: pa.Table


def probe_rows(
    feature: Feature, dialect: Dialect, extra: Iterable[Any] = (), most: int | None = None
) -> list[ProbeRows]:
    """Probes at and around the feature's values and `extra` ones, in each way to store them.

    With `most`, only about that many of the listed categories are probed.
    """
    source = feature.input
    if isinstance(source, str):
        return [
            ProbeRows(probe_set.storage, pa.table({source: probe_set.array}))
            for probe_set in probes(feature.rule, dialect, extra, most)
        ]
    if isinstance(source, Combination):
        by_axis = [probe_rows(axis, dialect, most=most) for axis in source.axes]
        # An axis with fewer ways to store its values goes through them again.
        return [
            _crossed(feature, [ways[turn % len(ways)] for ways in by_axis], dialect)
            for turn in range(max(map(len, by_axis)))
        ]
    points = [*(feature.cuts or ()), *feature.listed, *extra]
    spread = points[:: len(points) // (most or _SOLVED_POINTS) + 1]
    return [ProbeRows(*pair) for pair in expression_probes(source, spread, dialect)]


def _crossed(cross: Feature, axes: Sequence[ProbeRows], dialect: Dialect) -> ProbeRows:
    """A row for each combination of bins, and each axis's every probe beside others' examples."""
    examples = [
        np.unique(FrameSource(axis_probes.rows).ids(axis), return_index=True)[1]
        for axis, axis_probes in zip(cross.cross, axes, strict=True)
    ]
    blocks = [_joined(axes, list(np.array(list(product(*examples))).T), first=0)]
    for varied, axis_probes in enumerate(axes):
        every = np.arange(len(axis_probes.rows))
        picks = [
            every if i == varied else some[every % len(some)] for i, some in enumerate(examples)
        ]
        blocks.append(_joined(axes, picks, first=varied))
    # Axes that share a column may store it differently, and then the first one's way is taken.
    names, schema = columns_read(cross.input), blocks[0].schema
    rows = pa.concat_tables(
        block.select(names)
        for block in blocks
        if block.select(names).schema == pa.schema(map(schema.field, names))
    )
    return ProbeRows(
        " and ".join(dict.fromkeys(axis_probes.storage for axis_probes in axes)),
        in_reach(cross, rows, dialect),
    )


def _joined(axes: Sequence[ProbeRows], picks: Sequence[Array], first: int) -> pa.Table:
    """Each axis's picked rows side by side. A column that they share comes from the `first`."""
    columns: dict[str, pa.ChunkedArray] = {}
    for place in (first, *range(len(axes))):
        taken = axes[place].rows.take(picks[place])
        for name in taken.column_names:
            columns.setdefault(name, taken[name])
    return pa.table(columns)


def in_reach(feature: Feature, rows: pa.Table, dialect: Dialect) -> pa.Table:
    """The rows on which the dialect can work out the feature's expressions as Python does."""
    for part in feature.parts:
        if isinstance(part.input, Expression):
            inputs = rows.select(list(part.input.columns))
            rows = rows.filter(pa.array(within_reach(part.input, inputs, dialect)))
    return rows
