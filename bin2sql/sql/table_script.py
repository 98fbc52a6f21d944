"""The script that loads dimension tables, and is safe to run again.

A table's rows go to a staging table, and take the old ones' place only if all of them arrived.
That holds whether the client stops at an error or carries on.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from bin2sql.spec.binning import Binning
from bin2sql.spec.outputs import stored_kinds
from bin2sql.spec.plan import Plan
from bin2sql.sql.constant_rows import batches, select_rows
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import doubled
from bin2sql.sql.dimension_tables import Dimension, bin_dimension, dimension, loads
from bin2sql.sql.names import SOURCE, quote
from bin2sql.sql.select import binner, select
from bin2sql.templating import render

_NOT_WHOLE = "Some rows were not loaded, so the old table stays. See the error before this one."
# A schema as the user typed it: perhaps a database and a dot, and then its own name.
_SCHEMA = re.compile(r'(.*?)("(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\]|[^."`\]]*)')


def table_script(spec: Binning, dialect: Dialect, tables: Mapping[str, str]) -> str:
    """Statements that replace each feature's table, with the join to use in a comment."""
    bins, scripts = binner(spec, dialect, tables), []
    for name, feature in spec.features.items():
        example = select(Plan.of([feature], "id"), dialect, f"your_table AS {SOURCE}", bins)
        scripts.append(_replacement(dimension(feature, dialect), tables[name], dialect, example))
    return "".join([_opening(tables, dialect), *scripts, _closing(tables, dialect)])


def bin_table_script(spec: Binning, dialect: Dialect, tables: Mapping[str, str]) -> str:
    """Statements that replace each feature's table of bins, which has one row for each."""
    scripts = []
    for name, feature in spec.features.items():
        ids = quote(feature.outputs()[0].name, dialect)
        example = f"JOIN {tables[name]} AS bins ON bins.group_id = your_table.{ids}"
        table = bin_dimension(feature, dialect, stored_kinds([feature]))
        scripts.append(_replacement(table, tables[name], dialect, example))
    return "".join([_opening(tables, dialect), *scripts, _closing(tables, dialect)])


def _opening(tables: Mapping[str, str], dialect: Dialect) -> str:
    """What comes before the first table. The schema is made first, as that may be forbidden."""
    loading, statements = dialect.loading, []
    for schema in dict.fromkeys(map(_schema_of, tables.values())):
        if schema and loading.create_schema:
            database, name = _split(schema)
            statements.append(
                loading.create_schema.format(
                    schema=schema,
                    database=database,
                    name=name,
                    name_text=doubled(name),
                    create_text=doubled(f"CREATE SCHEMA {name}"),
                )
            )
    return _statements([*statements, *loading.begin])


def _closing(tables: Mapping[str, str], dialect: Dialect) -> str:
    statements = [sql.format(tables=len(tables)) for sql in dialect.loading.commit]
    return "\n" + _statements(statements) if statements else ""


def _replacement(content: Dimension, table: str, dialect: Dialect, example: str) -> str:
    """The statements that replace one feature's table, with a query for it in a comment."""
    loading, schema = dialect.loading, _schema_of(table)
    # A run clears what an interrupted one left, and never loads into columns of another type.
    digest = zlib.crc32(f"{table} {content.types}".encode())
    scratch = f"{schema}{'.' if schema else ''}bin2sql_{digest:08x}"
    count = len(content.rows)
    seed, inserts = _filling(content, dialect)
    return render(
        "sql/table.sql.jinja",
        table=table,
        staging=f"{scratch}_staging",
        checked=f"{scratch}_checked",
        database=_split(schema)[0],
        example=example.splitlines(),
        types=content.types,
        keys=content.keys,
        tested_key="low" if "low" in content.keys else content.keys[-1],
        options=dialect.tables.options,
        seed=seed,
        loads=inserts,
        count=count,
        message=_NOT_WHOLE,
        require=loading.require.format(whole=f"loaded = {count}", message=doubled(_NOT_WHOLE)),
        publish=loading.publish,
        replace_options=loading.replace_options,
        swap=loading.swap,
        drop=lambda name: loading.drop.format(
            name=name, drop_text=doubled(f"DROP TABLE IF EXISTS {name}")
        ),
        string=doubled,
    )


def _filling(content: Dimension, dialect: Dialect) -> tuple[str | None, list[str]]:
    """The query that makes the staging table, if one does, and the INSERTs that complete it."""
    if not dialect.loading.seeded:
        return None, list(loads(content, dialect))
    first_batch = next(batches(dialect, content.rows))
    if len(first_batch) == len(content.rows):
        return select_rows(dialect, content.types, content.rows), []
    rest = replace(content, rows=content.rows[:-1])
    return select_rows(dialect, content.types, content.rows[-1:]), list(loads(rest, dialect))


def _schema_of(table: str) -> str:
    return table.rpartition(".")[0]  # the table's own name holds no dot


def _split(schema: str) -> tuple[str, str]:
    """A schema's database with its dot, if it has one, and its own name.

    >>> _split("bins"), _split('sales."a.b"')
    (('', 'bins'), ('sales.', '"a.b"'))
    """
    match = _SCHEMA.fullmatch(schema)
    return (match[1], match[2]) if match else ("", schema)


def _statements(statements: Iterable[str]) -> str:
    return "".join(f"{sql};\n" for sql in statements)
