"""Comparing a spec's outputs with what the data already has, such as an old model's columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa

from bin2sql.counts.columns import nan_as_null
from bin2sql.engines.base import Engine
from bin2sql.engines.duckdb import open_duckdb
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.messages import progress
from bin2sql.naming import ColumnNames
from bin2sql.parity.check_in_engine import MAX_FETCHED
from bin2sql.parity.results import SHOWN, CheckResult, FeatureResult, Mismatch
from bin2sql.sources.base import Source
from bin2sql.sources.warehouse import EngineSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.outputs import BIN_KINDS, KINDS, POINTS
from bin2sql.spec.plan import Plan
from bin2sql.spec.score_columns import MILLION, PROBABILITY, TOTAL_KINDS
from bin2sql.spec.values import ValueType
from bin2sql.sql.layout import group_by
from bin2sql.sql.names import SOURCE, reported_column
from bin2sql.sql.select import binner, staged_columns
from bin2sql.sql.user_sql import one_expression
from bin2sql.wording import flag

_LAST_DECIMAL = 0.5001 / MILLION  # a probability is rounded to six decimals


class Against(NamedTuple):
    """An output of the spec, and the column or the SQL that should equal it."""

    output: str
    sql: str
    plan: Plan  # which gives that output
    is_text: bool


class _Pair(NamedTuple):
    """The rows to which the spec gives one value and the data another, or the same."""

    ours: Any
    theirs: Any
    rows: int
    example: dict[str, Any]  # the column of one of them, if the output reads only one


def comparisons(spec: Binning, against: Mapping[str, str]) -> list[Against]:
    """Find each output that is named. This needs no data, so a mistake in a name shows at once."""
    if not against:
        return []
    outputs: dict[str, tuple[Plan, bool]] = {}
    alone = [(Binning.of([feature]), BIN_KINDS) for feature in spec.features.values()]
    for part, values in [(spec, [POINTS.name, *TOTAL_KINDS]), *alone]:
        for value in values:
            with suppress(Bin2SqlError):  # it has no such output
                plan = part.plan(value)
                texts = {o.name for o in plan.outputs if o.kind.sql_type == "text"}
                texts |= {t.name for t in plan.totals if t.kind.sql_type == "text"}
                outputs |= {name: (plan, name in texts) for name in plan.names}
    names = ColumnNames(outputs)
    wanted = []
    for name, sql in against.items():
        if not isinstance(sql, str) or not sql.strip():
            raise Bin2SqlError(
                f"{flag('--against')} needs a column or some SQL to compare {name!r} with."
            )
        if not names.places(name):
            _explain_refusal(name, spec)
            raise unknown("output", name, outputs)
        output = names[names.place(name)]
        wanted.append(Against(output, sql.strip(), *outputs[output]))
    return wanted


def _explain_refusal(output: str, spec: Binning) -> None:
    """Raise whatever keeps a feature from giving an output, such as a bin with no value."""
    name, _, kind = output.rpartition("_")
    if name in spec.features and kind in KINDS:
        spec.features[name].outputs(kind)


def text_columns(wanted: Sequence[Against]) -> dict[str, ValueType]:
    """The columns to read as text, even if a file's cells look like numbers."""
    return {item.sql: "text" for item in wanted if item.is_text}


def try_against(
    wanted: Sequence[Against], spec: Binning, source: Source, result: CheckResult
) -> None:
    """Count the rows on which each output differs from what it is held against."""
    for item in wanted:
        progress.info(f"Comparing {item.output} with {item.sql}")
        tally = result.against[item.output] = FeatureResult()
        wrong: dict[tuple[Any, Any], _Pair] = {}
        for pair in _all_pairs(item, spec, source):
            tally.rows += pair.rows
            if not _agree(pair.ours, pair.theirs, item):
                tally.wrong_rows += pair.rows
                known = wrong.get(pair[:2], pair._replace(rows=0))
                wrong[pair[:2]] = known._replace(rows=known.rows + pair.rows)
        for pair in sorted(wrong.values(), key=lambda pair: (-pair.rows, repr(pair)))[:SHOWN]:
            shown = (pair.example, "", pair.ours, pair.theirs, pair.rows)
            result.differences.append(Mismatch(item.output, item.sql, *shown))


def _all_pairs(item: Against, spec: Binning, source: Source) -> Iterator[_Pair]:
    for step in item.plan:
        source.require_fit_for(step.feature)
    if isinstance(source, EngineSource):
        yield from _pairs(item, spec, source.engine, source.relation, source.names)
        return
    words = [source.names[place] for place in source.names.named_in(item.sql)]
    names = ColumnNames(dict.fromkeys([*map(source.resolve, item.plan.columns), *words]))
    if item.sql.isidentifier() and item.sql.lower() not in ("null", "true", "false"):
        source.resolve(item.sql)  # which suggests the nearest name
    with open_duckdb() as duckdb:
        for batch in source.batches(names):
            columns = [nan_as_null(column) for column in batch.columns]
            duckdb.connection.register("bin2sql_rows", pa.table(columns, names))
            yield from _pairs(item, spec, duckdb, f"bin2sql_rows AS {SOURCE}", names)


def _pairs(
    item: Against, spec: Binning, engine: Engine, relation: str, names: ColumnNames
) -> Iterator[_Pair]:
    """Each pair of values that the rows have, as the engine counts them."""
    dialect = engine.dialect

    def column(name: str) -> str:
        return reported_column(names[names.place(name)], dialect)

    theirs = column(item.sql) if names.places(item.sql) else one_expression(item.sql, dialect)
    expressions, stages = staged_columns(
        item.plan, dialect, relation, binner(spec, dialect), column
    )
    keys = {"ours": expressions[item.plan.names.index(item.output)], "theirs": theirs}
    if item.is_text and dialect.text.exact != "{0}":  # or GROUP BY may ignore letter case
        keys["theirs_exactly"] = dialect.text.exact.format(theirs)
    types = Binning.of(step.feature for step in item.plan).column_types
    has_example = len(types) == 1 and "boolean" not in types.values()
    items = [f"{sql} AS bin2sql_{key}" for key, sql in keys.items()]
    totals = []
    if has_example:
        items.append(f"{column(next(iter(types)))} AS bin2sql_input")
        totals.append("MIN(bin2sql_input) AS example")
    names_of_keys = [f"bin2sql_{key}" for key in keys]
    grouped = group_by(stages.query(items), names_of_keys[:2], totals, finer=names_of_keys[2:])
    try:
        cells = engine.cells(dialect.bounded(grouped, MAX_FETCHED + 1))
    except Bin2SqlError as error:
        raise Bin2SqlError(f"cannot compare {item.output} with {item.sql}: {error}") from None
    if len(cells[0]) > MAX_FETCHED:
        raise Bin2SqlError(
            f"{item.sql} has over {MAX_FETCHED:,} values, so it is not what {item.output} gives."
        )
    lists = [cell.to_pylist() if isinstance(cell, pa.Array) else cell for cell in cells]
    for ours, other, *example, rows in zip(*lists, strict=True):
        yield _Pair(_plain(ours), _plain(other), int(rows), dict(zip(types, example, strict=False)))


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    return None if value != value else value


def _agree(ours: Any, theirs: Any, item: Against) -> bool:
    is_probability = any(total.kind is PROBABILITY for total in item.plan.totals)
    if is_probability and isinstance(ours, float) and isinstance(theirs, float):
        return abs(ours - theirs) <= _LAST_DECIMAL
    return bool(ours == theirs)
