"""Dimension tables: one row for each category or interval, and for unseen and missing values."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, digest_of
from bin2sql.spec.outputs import STORED_KINDS, OutputKind, stored_kinds
from bin2sql.spec.rules import MISSING, UNSEEN, Grid, Intervals, Rule
from bin2sql.sql import literals
from bin2sql.sql.conditions import operand
from bin2sql.sql.constant_rows import Row, batches, listed_rows, within_limit
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import doubled
from bin2sql.sql.layout import filled, indent, query
from bin2sql.sql.names import is_table, quote, safe_names
from bin2sql.wording import flag

DEFAULT_PREFIX = "dim_"
VERSION = "bins_version"  # the column that says which bins a table was filled from
_EXPLODED_ROWS = 10_000
_PER_LINE = 10
_FEW_BINS = 50  # for which a CASE on the bin is quick
# Where the closed sides differ: 1 if an interval includes that bound, and 0 if not.
_SIDE_COLUMNS = ("holds_low", "holds_high")


@dataclass(frozen=True)
class Dimension:
    """A table's columns with their SQL types, and its rows as literals."""

    types: dict[str, str]
    rows: list[Row]
    keys: Sequence[str]  # the last columns, which differ between one kind of table and another


def table_names(
    spec: Binning,
    dialect: Dialect,
    schema: str | None = None,
    prefix: str | None = None,
    suffix: str = "group",
) -> dict[str, str]:
    """Each feature's table, as SQL. The schema is kept as typed.

    The spec's name starts the tables' names, unless a `prefix` is given.
    """
    if schema and not is_table(schema):
        raise Bin2SqlError(f"{schema!r} is not a schema's name. Quote it as you would in SQL.")
    place = f"{schema.strip()}." if schema else ""
    if prefix is None:
        prefix = f"{spec.name}_{DEFAULT_PREFIX}" if spec.name else DEFAULT_PREFIX
    if not re.fullmatch(r"([A-Za-z]\w*)?", prefix, re.ASCII):
        raise Bin2SqlError(f"the prefix {prefix!r} is no name. Use letters, digits and _.")
    longest = dialect.limits.table_name or dialect.limits.name
    tables = {}
    for name, safe in safe_names(spec.features).items():
        table = f"{prefix}{safe}_{suffix}"
        if len(table) > longest:
            raise Bin2SqlError(
                f"the table's name {table!r} is over {dialect.name}'s limit of {longest} "
                f"characters. Give a shorter {flag('--prefix')}, or give the feature a shorter "
                "name."
            )
        tables[name] = place + (table if dialect.tables.bare_names else quote(table, dialect))
    return tables


def outputs_digest(feature: Feature) -> str:
    """A text that changes whenever some value's id, label, value, WoE, rate or points could."""
    kinds = [kind.name for kind in STORED_KINDS if feature.has(kind)]
    values = [sorted(output.by_id.items()) for output in feature.outputs(kinds)]
    return digest_of(feature.bins_digest, values)


def table_version(feature: Feature) -> str:
    """What a feature's rows hold as their version. It is short, as each row has it."""
    return digest_of(feature.name, outputs_digest(feature))[:9]


def of_version(table: str, version: str, message: str, dialect: Dialect) -> str:
    """A table to follow FROM, whose rows of any other version stop the query with the message."""
    is_current = f"COALESCE(loaded.{VERSION}, '') = '{version}'"
    test = dialect.loading.require.format(whole=is_current, message=doubled(message))
    return f"{table} AS loaded\nWHERE {test}"


def lookup_columns(rule: Rule) -> list[str]:
    """The columns by which a value finds its row."""
    if isinstance(rule, Grid):
        return [f"id_{axis}" for axis in range(1, len(rule.axes) + 1)]
    if not isinstance(rule, Intervals):
        return ["category"]
    return [*_SIDE_COLUMNS, "low", "high"] if rule.has_both_sides else ["low", "high"]


def shared_columns(feature: Feature) -> dict[str, str]:
    """The columns that come before a dimension table's keys, with their keys in `Dialect.types`."""
    kinds = stored_kinds([feature])
    return {**{str(kind.table_column): kind.sql_type for kind in kinds}, "kind": "text"}


def cells_by_bin(feature: Feature, dialect: Dialect, kinds: Sequence[OutputKind]) -> dict[int, Row]:
    """The literals that describe each bin. One is NULL if the spec has no value, or a stale one."""
    outputs = [
        replace(feature.outputs(kind.name)[0], kind=kind) if feature.has(kind) else None
        for kind in kinds
    ]
    return {
        bin_id: [
            literals.result(output, bin_id, dialect) if output else "NULL" for output in outputs
        ]
        for bin_id in feature.rule.keys
    }


def dimension(feature: Feature, dialect: Dialect) -> Dimension:
    """The table in which a feature's values find their bins, with its version in each row."""
    table = _unversioned(feature, dialect)
    first_key = len(table.types) - len(table.keys)
    columns = list(table.types.items())
    columns.insert(first_key, (VERSION, dialect.types["text"]))
    version = literals.text(table_version(feature), dialect)
    rows: list[Row] = [(*row[:first_key], version, *row[first_key:]) for row in table.rows]
    return Dimension(dict(columns), rows, table.keys)


def _unversioned(feature: Feature, dialect: Dialect) -> Dimension:
    rule, keys = feature.rule, lookup_columns(feature.rule)
    cells = cells_by_bin(feature, dialect, stored_kinds([feature]))
    types = {name: dialect.types[key] for name, key in shared_columns(feature).items()}

    def row(bin_id: int, kind: str, *values: str) -> Row:
        return (*cells[rule.final_id(bin_id)], f"'{kind}'", *values)

    if isinstance(rule, Grid):
        rows = [row(i, "combination", *map(str, ids)) for ids, i in rule.by_combination.items()]
        return Dimension(types | dict.fromkeys(keys, dialect.types["int"]), rows, keys)
    column = operand(rule, dialect, "")
    listed = [(bin_id, column.stored(value)) for value, bin_id in rule.listed.items()]
    if isinstance(rule, Intervals):
        ends = ["NULL", *map(column.stored, rule.cuts), "NULL"]
        sides = [None, *(edge.closed for edge in rule.edges), None]

        def holds(low: bool, high: bool) -> list[str]:
            return ["1" if held else "0" for held in (low, high)] if rule.has_both_sides else []

        rows = [row(bin_id, "special", *holds(True, True), code, code) for bin_id, code in listed]
        for i in range(rule.size):
            held = holds(sides[i] == "left", sides[i + 1] == "right")
            rows.append(row(i, "interval", *held, ends[i], ends[i + 1]))
    else:
        rows = [row(bin_id, "category", value) for bin_id, value in listed]
        rows.append(row(UNSEEN, "unseen", "NULL"))
    rows.append(row(MISSING, "missing", *["NULL"] * len(keys)))
    for key in keys:
        types[key] = dialect.types["int"] if key in _SIDE_COLUMNS else column.stored_type
    return Dimension(types, rows, keys)


def bin_dimension(feature: Feature, dialect: Dialect, kinds: Sequence[OutputKind]) -> Dimension:
    """A table with exactly one row for each bin, for a dashboard to join by id and to sort by."""
    cells = cells_by_bin(feature, dialect, kinds).values()
    types = {str(kind.table_column): dialect.types[kind.sql_type] for kind in kinds}
    types["sort_order"] = dialect.types["int"]
    rows: list[Row] = [(*bin_cells, str(place)) for place, bin_cells in enumerate(cells, 1)]
    return Dimension(types, rows, keys=["sort_order"])


def loads(table: Dimension, dialect: Dialect) -> Iterator[str]:
    """What follows INSERT INTO and the table's name, for each statement that fills it."""
    rest: list[Row] = []
    for _, run in groupby(table.rows, key=lambda row: row[:-1]):
        rows = list(run)
        selects = []
        if dialect.tables.exploded and len(rows) > dialect.limits.batch / 2:
            selects = _exploded(rows, table.types[table.keys[-1]], dialect)
        if selects:
            yield from selects
        else:
            rest += rows
    for batch in batches(dialect, rest):
        if dialect.tables.inserts_values:
            yield "VALUES\n" + indent(",\n".join(f"({', '.join(row)})" for row in batch))
        else:
            yield f"SELECT * FROM {listed_rows(dialect, table.types, batch)}"


def _exploded(rows: Sequence[Row], sql_type: str, dialect: Dialect) -> list[str]:
    """SELECTs for one bin's categories as adjacent strings, if they can be written so."""
    cells = [row[-1] for row in rows]
    items = [cell[1:-1] if cell[0] == "'" else cell.removesuffix("L") for cell in cells]
    # No escape, regular expression or template gives these marks a meaning.
    mark = next((mark for mark in ",~=@" if not any(mark in item for item in items)), None)
    if mark is None or any(cell[0] == "(" for cell in cells):
        return []
    selects = []
    for start in range(0, len(items), _EXPLODED_ROWS):
        part = items[start : start + _EXPLODED_ROWS]
        lines = [mark.join(part[i : i + _PER_LINE]) for i in range(0, len(part), _PER_LINE)]
        text = indent("'" + f"{mark}'\n'".join(lines) + "'")
        shared = ", ".join(rows[0][:-1])
        selects.append(
            str(dialect.tables.exploded).format(shared=shared, type=sql_type, text=text, mark=mark)
        )
    return selects


def dimension_select(feature: Feature, dialect: Dialect) -> str:
    """A grouped feature's table as one SELECT of constants, which says its version only once."""
    table, limit = _unversioned(feature, dialect), dialect.limits.inline_rows
    instead = f"Load the table for {feature.name!r} in batches, with `{flag('--emit', 'tables')}`."
    if len(table.rows) > limit:
        raise Bin2SqlError(f"{dialect.name} can take {limit:,} constant rows in a query. {instead}")
    if feature.size <= _FEW_BINS and len(table.rows) > 1.5 * len(feature.bins):
        columns, rows = _by_bin_once(table, [*feature.listed.values(), UNSEEN, MISSING], dialect)
    else:
        columns = [f"{dialect.cast(name, kind)} AS {name}" for name, kind in table.types.items()]
        rows = listed_rows(dialect, table.types, table.rows)
    version = dialect.cast(literals.text(table_version(feature), dialect), dialect.types["text"])
    return within_limit(query([*columns, f"{version} AS {VERSION}"], rows), dialect, instead)


def _by_bin_once(
    table: Dimension, bin_ids: Sequence[int], dialect: Dialect
) -> tuple[list[str], str]:
    """Columns, and rows for FROM, that give each bin's values once. New WoEs change few lines."""
    *shared, key = table.types
    by_bin = dict(zip(bin_ids, table.rows, strict=True))
    columns = []
    for place, name in enumerate(shared):
        results = {bin_id: row[place] for bin_id, row in by_bin.items()}
        columns.append(f"{dialect.cast(_by_bin(results), table.types[name])} AS {name}")
    columns.append(f"{dialect.cast(key, table.types[key])} AS {key}")
    types = {"bin_id": dialect.types["int"], key: table.types[key]}
    rows = [(str(bin_id), row[-1]) for bin_id, row in zip(bin_ids, table.rows, strict=True)]
    return columns, listed_rows(dialect, types, rows, in_runs=True)


def _by_bin(results: Mapping[int, str]) -> str:
    """SQL that gives each `bin_id` its result."""
    if all(str(bin_id) == result for bin_id, result in results.items()):
        return "bin_id"
    [(usual, _)] = Counter(reversed([*results.values()])).most_common(1)  # or else the last
    branches = [f"WHEN {i} THEN {result}" for i, result in results.items() if result != usual]
    if not branches:
        return usual
    return "CASE bin_id\n" + indent(filled([*branches, f"ELSE {usual} END"], separator=""))
