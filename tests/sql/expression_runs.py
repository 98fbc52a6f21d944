"""Running many expressions in a dialect, and holding the answers against Python's."""

from datetime import datetime

import pyarrow as pa

from bin2sql import Bin2SqlError, Feature, generate
from bin2sql.parity.probes.expressions import probe_table
from bin2sql.parity.probes.values import storages_for
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import parse_expression
from bin2sql.spec.rules import MISSING, UNSEEN
from bin2sql.spec.values import TEMPORAL
from bin2sql.sql.expressions.translation import expression_sql
from bin2sql.sql.names import quote
from tests.expressions import CASED_TEXTS, COLUMNS, TEXTS, TYPES, plain, random_rows
from tests.sql.specs import spec_of

BATCH = 40


def rows_for(dialect, storage):
    """Rows that the dialect's engine can hold, and whose case it can change."""
    texts = TEXTS if dialect.functions.lower_gap else TEXTS + CASED_TEXTS
    rows = random_rows(storage, non_finite=dialect.numbers.non_finite, texts=texts)
    return rows if "timestamptz" in dialect.times else rows.drop_columns(COLUMNS["timestamptz"])


def translatable(texts, dialect):
    """The expressions that are not refused for the dialect, which must be most of them."""
    found = []
    for expression in (parse_expression(text, TYPES) for text in texts):
        try:
            expression_sql(expression, dialect, str)
            found.append(expression)
        except Bin2SqlError as error:
            assert dialect.name in str(error)
    assert len(found) > len(texts) / 3
    return found


def columns_in(table):
    return dict(zip(table.column_names, table.columns, strict=True))


def mismatches(expressions, dialect, rows, answers):
    """The first wrong row of each expression. `answers` runs SQL columns, giving `n` and theirs."""
    wrong = []
    for start in range(0, len(expressions), BATCH):
        batch = expressions[start : start + BATCH]
        table = answers([expression_sql(item, dialect, str) for item in batch]).sort_by("n")
        for expression, column in zip(batch, table.columns[1:], strict=True):
            expected = evaluate(expression, columns_in(rows)).to_pylist()
            for place, pair in enumerate(zip(expected, column.to_pylist(), strict=True)):
                if not _agree(expression.type, *pair):
                    inputs = {name: rows[name][place].as_py() for name in expression.columns}
                    wrong.append((expression.text, inputs, *pair))
                    break
    return wrong


def _agree(kind, python, sql):
    if kind in TEMPORAL and isinstance(sql, str):  # as Hive and SQLite carry times
        sql = datetime.fromisoformat(sql)
    if kind == "integer" and not isinstance(sql, int | None):
        return False
    return plain(python) == plain(sql)


# Expressions with columns of their own, and the type and the cuts or categories that bin them
BINNED = [
    ("floor(amount / 10) * 10", "integer", {"cuts": [-20, 0, 30, 2**40]}),
    ("debt / income", "number", {"cuts": [0, 0.2, 0.45]}),
    ("lower(trim(city))", "text", {"groups": [["paris", ""], ["new york"]]}),
    ("date_diff('day', opened, closed)", "integer", {"cuts": [0, 30, 365]}),
    ("isodow(seen)", "integer", {"groups": [[1, 2], [6, 7]]}),
    ("-least(p, q) * 2", "integer", {"groups": [[0], [3, 4]]}),
    ("case when u + v > 0.3 then 1 when u is null then 2 end", "integer", {"groups": [[1], [2]]}),
    ("high >= 2 * low", "boolean", {"groups": [[False], [True]]}),
    ("left(code, 2) in ('ab', 'a ') or flag", "boolean", {"groups": [[True]]}),
    ("coalesce(paid, due)", "timestamp", {"cuts": [datetime(2024, 1, 1), datetime(2024, 5, 1, 9)]}),
]


def side_by_side(tables):
    """The columns of several tables, with NULLs below the shorter ones, and `n` for the place."""
    count = max(map(len, tables))
    columns = {"n": pa.array(range(count))}
    for table in tables:
        for name, column in columns_in(table).items():
            columns[name] = pa.concat_arrays(
                [*column.chunks, pa.nulls(count - len(table), column.type)]
            )
    return pa.table(columns)


def binned_probes(dialect):
    """Pairs of an expression and a feature that bins it, and one table of all their probes."""
    cases, tables = [], []
    for text, kind, bins in BINNED:
        if dialect.functions.lower is None:
            text = text.replace("lower", "")
        expression = parse_expression(text, result=kind)
        points = bins.get("cuts") or [value for group in bins["groups"] for value in group]
        _, storages = storages_for(expression)[0]
        cases.append((expression, Feature("operand", kind, **bins)))
        tables.append(probe_table(expression, points, dialect, storages))
    return cases, side_by_side(tables)


def binning_sql(expression, feature, dialect):
    """The feature's CASE, on the expression in place of a column."""
    case = generate(spec_of(feature), dialect.name, value="id")
    case = case[case.index("CASE") : case.rindex("END") + len("END")]
    return case.replace(quote("operand", dialect), expression_sql(expression, dialect, str))


def wrong_bins(cases, dialect, rows, answers):
    table = answers([binning_sql(*case, dialect) for case in cases]).sort_by("n")
    wrong = []
    for (expression, feature), ids in zip(cases, table.columns[1:], strict=True):
        values = evaluate(expression, columns_in(rows)).to_pylist()
        for value, found in zip(values, ids.to_pylist(), strict=True):
            if found != _bin_id(feature, value):
                wrong.append((expression.text, value, found))
    return wrong


def _bin_id(feature, value):
    if value is None:
        return MISSING
    if feature.cuts is not None:
        return sum(plain(value) >= plain(cut) for cut in feature.cuts)
    return next((place for place, group in enumerate(feature.groups) if value in group), UNSEEN)
