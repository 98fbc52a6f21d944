"""What sets one engine's SQL apart. The defaults are standard SQL; `{0}` stands for an operand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from bin2sql.spec.values import ValueType
from bin2sql.sql.dialects import escaping
from bin2sql.sql.dialects.functions import Functions


@dataclass(frozen=True)
class Names:
    """How columns and tables are named."""

    quoted_as: str | None = None  # another dialect whose quotes are safer here
    forbidden: str | None = None  # a pattern for what no name may hold, even in quotes
    upper_case: bool = False  # plain names are stored in upper case, and quotes are exact
    # Two ways to leave a partition column out of a.*, for a dialect that has no `star_except`.
    newer_except: str | None = None  # that word, in versions later than `since`
    pattern_setting: str | None = None  # the statement after which a quoted name is a pattern


@dataclass(frozen=True)
class Numbers:
    """How numbers are written, cast and compared."""

    to_double: str = "CAST({0} AS DOUBLE)"
    decimal_to_double: str | None = None  # for any number, where `to_double` is off on some
    double: Callable[[float], str] = escaping.with_exponent
    non_finite: Mapping[str, str] = field(  # by Python's repr; only those that it can hold
        default_factory=lambda: non_finite("CAST('{0}' AS DOUBLE)")
    )
    bigint: str = "{0}"
    to_bigint: str | None = None  # if a plain CAST will not do
    integer_cut: str = "{0}"  # a small one, for < and <=
    signed_zero: bool = False  # IN and joins tell -0.0 from 0.0
    not_nan: str | None = None  # for an engine that holds NaN, but has no literal for infinity
    has_decimals: bool = True
    ceiling: str = "CEIL({0})"
    floors_to_bigint: bool = False  # so FLOOR and CEIL can overflow, and make 0 of NaN
    ln: str = "LN({0})"
    booleans: tuple[str, str] = ("FALSE", "TRUE")

    @property
    def holds_nan(self) -> bool:
        return "nan" in self.non_finite or self.not_nan is not None

    def nearest_double(self, number: str) -> str:
        """SQL for the double that is nearest to a number of any type."""
        return (self.decimal_to_double or self.to_double).format(number)


@dataclass(frozen=True)
class Text:
    """How text is written and compared, and how probes carry it in hexadecimal."""

    literal: escaping.Speller = escaping.doubled
    holds_nul: bool = True
    exact: str = "{0}"  # makes case, accents and trailing spaces count, whatever the column
    end: str = ""  # what `exact` appends, so literals must too
    has_concat: bool = True  # of any number of texts; otherwise ||
    hex_encoding: str = "utf-8"
    hex_cell: str = "'{0}'"
    from_hex: str = "from_utf8(from_hex({0}))"


@dataclass(frozen=True)
class Tables:
    """How dimension tables are created and filled."""

    options: str = ""
    bare_names: bool = False  # as DDL and queries have different quotes
    inserts_values: bool = True  # otherwise INSERT ... SELECT
    # A SELECT of `{shared}` cells beside each `{type}` item of a `{text}` split at a `{mark}`
    exploded: str | None = None


@dataclass(frozen=True)
class Time:
    """How dates or times of one type are compared.

    A literal may use `{date}`, `{time}` (with no trailing zeros), `{micros}` (with six decimals),
    `{iso}` (the same with a T) and `{epoch}` (in seconds).

    Python drops what is finer than a microsecond, so `operand` must too. Where that takes work,
    `unfloored` is a shorter operand that keeps it, which is enough for a test with `<`.
    """

    literal: str
    type: str  # the literal's
    operand: str = "{0}"  # makes a column comparable with the literal
    stored: str | None = None  # a value as a column holds it, if that is not as the literal does
    stored_type: str | None = None  # its type, where a NULL of the literal's would not go with it
    unfloored: str | None = None
    unfloored_step: int = 1  # it is exact only against multiples of this many microseconds


@dataclass(frozen=True)
class Rows:
    """How constant rows follow FROM.

    `source` may use `{rows}`, `{count}`, `{names}`, `{structure}` (names and types, as a string)
    and `{nulls}` (a typed and named NULL for each column). In `row`, `{0}` is the cells, and `{1}`
    is the same with names in the first row.
    """

    source: str = "(VALUES\n{rows}\n) AS listed ({names})"
    row: str = "({0})"
    separator: str = ","


@dataclass(frozen=True)
class Counting:
    """How rows are counted for a fit."""

    distinct: str = "COUNT(DISTINCT {0})"  # may be an estimate
    sets: str | None = "GROUPING SETS ({sets})"  # follows GROUP BY; may use `{keys}`
    outside: str = "GROUPING({0})"  # 0 in the sets that have this key, which is never NULL
    seconds: str = "EXTRACT(EPOCH FROM {0})"  # any number that grows with a date or time
    floor: str = "FLOOR({0})"
    small: str = "{0}"  # a whole number that fits 16 bits, in the type that groups fastest
    flag: str = "CASE WHEN {0} THEN 1 ELSE 0 END"  # for a condition that is never NULL
    fence: str = "{0}"  # a SELECT whose columns' SQL is not to be copied to each of their uses
    # `row_choice.key_hash`, of a text or an integer. The default is Hive's spelling.
    key_hash: str = (
        "CAST(conv(substr(sha2(regexp_replace(rtrim(CAST({0} AS STRING)), '^0+', ''), 256), 1, 8),"
        " 16, 10) AS BIGINT)"
    )


@dataclass(frozen=True)
class Loading:
    """How a script puts a dimension table's staged rows in the old ones' place.

    `create_schema` may use `{schema}`, its parts `{database}` (with the dot) and `{name}`, and the
    strings `{name_text}` and `{create_text}`. `drop` may use `{name}` and the string `{drop_text}`.
    """

    publish: str = "copy"  # a file in templates/sql/publish
    # True if `{whole}` holds, and otherwise an error, with the string `{message}` if possible.
    # A join tests a table's version with it too.
    require: str = "CAST(CASE WHEN {whole} THEN 'true'\n  ELSE {message}\nEND AS BOOLEAN)"
    create_schema: str | None = "CREATE SCHEMA IF NOT EXISTS {schema}"
    drop: str = "DROP TABLE IF EXISTS {name}"
    begin: tuple[str, ...] = ()
    commit: tuple[str, ...] = ()  # may use the number of `{tables}`
    replace_options: str = ""  # for "replace"
    swap: str = "SWAP WITH"  # for "swap"

    @property
    def seeded(self) -> bool:
        """Whether the staging table is made by a query, with rows in it."""
        return self.publish == "copy"


@dataclass(frozen=True)
class Scores:
    """How a scorecard's query works a value out once, and how it handles the reasons' text.

    `lateral` joins a row of `{items}` with these `{names}` as `{alias}`. In `lateral_item`, `{0}`
    is a value and `{1}` its name. A dialect that has `star_except` uses inner SELECTs instead.
    """

    lateral: str | None = None
    lateral_item: str = "{0} AS {1}"
    lateral_after_join: bool = True
    probe_fence: str = ""  # follows constant rows, so that the SQL is not copied for each of them
    most_branches: int | None = None  # in one expression; with a limit, parts are always staged
    negatives: str | None = None  # those of `{items}` as a sorted list, if that beats text


@dataclass(frozen=True)
class Limits:
    """Sizes past which an engine fails or stalls."""

    statement_bytes: int = 200_000_000
    listed: int = 1_000_000  # one feature's categories in IN-lists
    branches: int = 10_000  # one feature's bins in a CASE
    expression: int | None = None  # the size of one whole expression, in `expression_unit`
    expression_unit: str = "nodes"  # or "leaves", which are its columns and constants
    inline_rows: int = 1_000_000  # one feature's categories as constant rows
    batch: int = 5_000  # rows in one INSERT
    join_above: int = 1_000  # categories past which a join beats IN-lists
    name: int = 255  # the length of a name, in `name_unit`
    name_unit: str = "characters"
    table_name: int | None = None  # if a table's name must be shorter than a column's


TYPES = {
    "int": "INTEGER",
    "bigint": "BIGINT",
    "double": "DOUBLE",
    "float": "REAL",
    "decimal": "DECIMAL({}, {})",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
}
TIMES: Mapping[ValueType, Time] = {
    "date": Time("DATE '{date}'", "DATE"),
    "timestamp": Time("TIMESTAMP '{time}'", "TIMESTAMP"),
    "timestamptz": Time("TIMESTAMPTZ '{time}+00:00'", "TIMESTAMPTZ"),
}

# `Scores.lateral`, in standard SQL.
LATERAL = "CROSS JOIN LATERAL (\n  SELECT\n{items}\n) AS {alias}"
# `Dialect.rows`, for an engine that cannot select from VALUES.
UNIONS = Rows(
    "(SELECT {nulls} WHERE 1 = 0 UNION ALL\n{rows}\n) AS listed", "SELECT {0}", " UNION ALL"
)
# `Loading.require`, for an engine that casts no text to a boolean.
CAST_TO_INTEGER = "CAST(CASE WHEN {whole} THEN '1'\n  ELSE {message}\nEND AS INTEGER) = 1"

# From users' reports: https://github.com/dbt-labs/dbt-external-tables/issues/214 for Snowflake, and
# https://github.com/dataform-co/dataform/issues/689 for Redshift
NEEDS_CREATE_SCHEMA = (
    "With `--schema`, a script starts with CREATE SCHEMA IF NOT EXISTS, which needs the right to "
    "create one even if it exists. Without that right, delete the statement."
)


@dataclass(frozen=True, eq=False)
class Dialect:
    """One engine's spellings and limits, and how far they are verified."""

    name: str  # also sqlglot's name for it
    title: str
    adapters: tuple[str, ...]  # dbt's names for it
    since: str | None = None  # the oldest version that has all the syntax used
    run_on: str | None = None  # the engine that the tests run it on, if there is one
    gaps: tuple[str, ...] = ()

    names: Names = field(default_factory=Names)
    name_case: str | None = None  # the user's choice, over `upper_case`: see `with_name_case`

    # Values
    types: Mapping[str, str] = field(default_factory=lambda: TYPES)
    casts: Mapping[str, str] = field(default_factory=dict)  # types that CAST spells otherwise
    stand_ins: Mapping[ValueType, ValueType] = field(default_factory=dict)  # for types it lacks
    times: Mapping[ValueType, Time] = field(default_factory=lambda: TIMES)
    numbers: Numbers = field(default_factory=Numbers)
    text: Text = field(default_factory=Text)

    # Statements
    rows: Rows = field(default_factory=Rows)
    two_whens: bool = False  # a CASE with an ELSE needs that many
    renames_clashes: bool = False  # a.* gives a column as `a.x` if a joined table has an x too
    star_except: str | None = None  # the word between a.* and the columns to leave out
    unnested: str | None = None  # a row for each of a list's `{items}`, if that beats VALUES
    first_rows: str = "SELECT {columns} FROM {source} LIMIT {count}"
    tables: Tables = field(default_factory=Tables)
    loading: Loading = field(default_factory=Loading)
    counting: Counting = field(default_factory=Counting)
    scores: Scores = field(default_factory=Scores)
    limits: Limits = field(default_factory=Limits)
    functions: Functions = field(default_factory=Functions)  # of expressions

    # For simulation: spellings that sqlglot does not translate, as DuckDB's.
    # x, y and z stand for any expressions.
    in_duckdb: Mapping[str, str] = field(default_factory=dict)

    def cast(self, operand: str, sql_type: str) -> str:
        return f"CAST({operand} AS {self.casts.get(sql_type, sql_type)})"

    def bounded(self, query: str, most: int) -> str:
        """A query for at most so many of another's rows."""
        return self.first_rows.format(columns="*", source=f"(\n{query}\n) AS bounded", count=most)

    def to_bigint(self, number: str) -> str:
        """SQL for a column of any numeric type as a BIGINT."""
        if self.numbers.to_bigint:
            return self.numbers.to_bigint.format(number)
        return self.cast(number, self.types["bigint"])


def raising(function: str) -> str:
    """`Loading.require`, for an engine with a function that raises an error."""
    return f"CASE WHEN {{whole}} THEN TRUE\n  ELSE {function}({{message}})\nEND"


def floored_by(operand: str, time: Time) -> Time:
    """A type of time whose columns can be finer than a microsecond, and need no other cast."""
    return replace(time, operand=operand, unfloored="{0}")


def non_finite(template: str) -> dict[str, str]:
    """The three doubles that are not finite. Hive and Trino do not read `inf` or `nan`."""
    words = {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}
    return {key: template.format(word) for key, word in words.items()}
