"""The dialects of PostgreSQL and Redshift.

PostgreSQL's quirks were measured on the engine. Redshift follows its documentation.
"""

from bin2sql.sql.dialects import escaping
from bin2sql.sql.dialects.dialect import (
    CAST_TO_INTEGER,
    LATERAL,
    NEEDS_CREATE_SCHEMA,
    TYPES,
    UNIONS,
    Counting,
    Dialect,
    Limits,
    Loading,
    Numbers,
    Scores,
    Text,
    non_finite,
)
from bin2sql.sql.dialects.functions import (
    EXPANDED,
    EXPANDING,
    FULL_LOWER,
    FULL_UPPER,
    OVERFLOW,
    RARE_LETTERS,
    SPACES,
    UNKNOWN_CASES,
    Functions,
    date_parts,
)

_POSTGRES_SPACES = "E' " + "".join(f"\\u{ord(space):04x}" for space in SPACES[1:]) + "'"

_POSTGRES_FUNCTIONS = Functions(
    gaps=(
        OVERFLOW,
        EXPANDING,
        RARE_LETTERS,
        "`lower` and `upper` need a server built with ICU, as most are.",
        "`year` and `date_diff` of an infinite date stop the query.",
    ),
    nan_to_null="NULLIF({0}, 'NaN'::float8)",
    extremes_skip_null=True,
    utc_clock="({0} AT TIME ZONE 'UTC')",
    parts=date_parts(
        "CAST(EXTRACT({part} FROM {0}) AS INTEGER)",
        hour="CAST(EXTRACT(HOUR FROM CAST({0} AS TIMESTAMP)) AS INTEGER)",
        isodow="CAST(EXTRACT(ISODOW FROM {0}) AS INTEGER)",
    ),
    ordered_text='{0} COLLATE "C"',
    trim=f"BTRIM({{0}}, {_POSTGRES_SPACES})",
    # The database's own collation may fold only ASCII. Two explicit ones must not meet.
    lower="""(LOWER(TRANSLATE({0}, 'İΣ', 'iσ') COLLATE "und-x-icu") COLLATE "C")""",
    upper="""(UPPER(REPLACE({0}, 'ß', 'ẞ') COLLATE "und-x-icu") COLLATE "C")""",
    upper_gap=EXPANDED,
    in_duckdb={'x COLLATE "und-x-icu"': "x"},
)

POSTGRES = Dialect(
    name="postgres",
    title="PostgreSQL",
    adapters=("postgres",),
    functions=_POSTGRES_FUNCTIONS,
    run_on="PostgreSQL 18",
    gaps=("Text cannot hold the NUL character.",),
    types={**TYPES, "double": "DOUBLE PRECISION", "text": "TEXT"},
    numbers=Numbers(
        to_double="CAST({0} AS float8)",
        double="{!r}::float8".format,  # even 0.1e0 is a NUMERIC
        non_finite=non_finite("'{0}'::float8"),
    ),
    text=Text(
        literal=escaping.plain_or(escaping.prefixed("E", escaping.backslashed(r"\x{:02x}"))),
        holds_nul=False,
        # What a client gets. It has no collation, is no citext, and keeps a CHAR's padding.
        exact="textin(bpcharout({0}::bpchar))",
        from_hex="convert_from(decode({0}, 'hex'), 'UTF8')",
    ),
    loading=Loading(
        "postgres",
        # IF NOT EXISTS needs the right to create a schema, even when this one is there.
        create_schema="DO $bin2sql$ BEGIN IF to_regnamespace({name_text}) IS NULL"
        " THEN CREATE SCHEMA {name}; END IF; END $bin2sql$",
        begin=("BEGIN",),
        commit=("COMMIT",),
    ),
    # Without the OFFSET, each use of a value would be a copy of its SQL. sqlfluff needs the LIMIT.
    scores=Scores(lateral=LATERAL.replace("\n)", "\n  LIMIT ALL OFFSET 0\n)")),
    counting=Counting(
        fence="{0}\nOFFSET 0",
        key_hash="('x' || left(encode(sha256(convert_to(ltrim(rtrim({0}::text), '0'), 'UTF8')),"
        " 'hex'), 8))::bit(32)::bigint",
    ),
    limits=Limits(name=63, name_unit="bytes"),  # a longer name is cut short with no error
    in_duckdb={"textin(bpcharout(x::bpchar))": "CAST(x AS TEXT)"},
)

# Sources: pages of https://docs.aws.amazon.com/redshift/latest/dg/

# No source: AT TIME ZONE, BTRIM and overflow, which are taken to be as in PostgreSQL.
_REDSHIFT_FUNCTIONS = Functions(
    gaps=(OVERFLOW, UNKNOWN_CASES, "An expression cannot put text in order."),
    extremes_skip_null=True,  # r_GREATEST_LEAST.html
    utc_clock="({0} AT TIME ZONE 'UTC')",
    parts=date_parts(  # r_EXTRACT_function.html
        "EXTRACT({part} FROM CAST({0} AS TIMESTAMP))",
        isodow="((EXTRACT(DOW FROM CAST({0} AS TIMESTAMP)) + 6) % 7 + 1)",
    ),
    days_between="DATEDIFF(DAY, CAST({0} AS DATE), CAST({1} AS DATE))",
    ordered_text=None,  # the mark that makes trailing spaces count would upset the order
    one_collation="COLLATE({0}, 'case_sensitive')",  # r_CREATE_DATABASE.html, on collation
    trim="BTRIM({0}, {spaces})",
    lower=FULL_LOWER,  # it takes UTF-8: r_LOWER.html
    upper=FULL_UPPER,
    upper_gap=EXPANDED,
    substring="SUBSTRING({0}, {start}, {length})",
    rest="SUBSTRING({0}, {start})",
)

_REDSHIFT_HEX = "FROM_VARBYTE(FROM_HEX('{0}'), 'utf8')"  # r_FROM_VARBYTE.html

# No source: NaN, infinity and the NUL character, which are taken to be as in PostgreSQL, offsets
# in times, and how many UNIONs a query takes.
REDSHIFT = Dialect(
    name="redshift",
    title="Amazon Redshift",
    adapters=("redshift",),
    functions=_REDSHIFT_FUNCTIONS,
    gaps=(
        "Text cannot hold the NUL character.",
        "A CHAR(n) column is compared without its padding. Cast it to VARCHAR before you fit.",
        "When a feature's type changes, drop its dimension table before you load it again.",
        # c_sql-functions-leader-node.html
        "`--emit parity` reads no table, so it runs on the leader node alone. To prove the SQL on "
        "the compute nodes, which score your rows, run `check --engine URL --data TABLE`.",
        # r_CREATE_DATABASE.html, "Database collation limitations"
        "A case-insensitive database may refuse the probes of text, as they read no table.",
        NEEDS_CREATE_SCHEMA,
    ),
    # r_Numeric_types201.html and r_Character_types.html
    types={**TYPES, "double": "DOUBLE PRECISION", "text": "VARCHAR(65535)"},
    numbers=Numbers(
        to_double="CAST({0} AS float8)",
        double="'{!r}'::float8".format,
        non_finite=non_finite("'{0}'::float8"),
    ),
    text=Text(
        literal=escaping.plain_or(escaping.hexadecimal(_REDSHIFT_HEX)),
        holds_nul=False,
        # Trailing blanks do not count, even in a VARCHAR: r_Character_types.html
        # A column or a whole database may ignore case: r_COLLATE.html
        exact="COLLATE({0} || '|', 'case_sensitive')",
        end="|",
        has_concat=False,  # CONCAT takes only two: r_CONCAT.html
        hex_cell=_REDSHIFT_HEX,  # it takes a literal, not a column: r_FROM_HEX.html
        from_hex="{0}",
    ),
    rows=UNIONS,  # VALUES is no table: c_unsupported-postgresql-features.html
    # A view that reads a table prevents its DROP: r_DROP_TABLE.html
    loading=Loading(
        "redshift",
        CAST_TO_INTEGER,
        create_schema="CREATE SCHEMA IF NOT EXISTS {name}",
        begin=("BEGIN",),
        commit=("COMMIT",),
    ),
    # EXTRACT gives an INTEGER, too small after 2038: r_EXTRACT_function.html,
    # r_DATE_PART_function.html and r_GROUP_BY_aggregation-extensions.html
    counting=Counting(
        seconds="DATE_PART('epoch', {0})",
        # r_LTRIM.html. No page was opened for STRTOL or SHA2.
        key_hash="STRTOL(LEFT(SHA2(LTRIM(RTRIM({0}::VARCHAR(65535)), '0'), 256), 8), 16)",
    ),
    # c_redshift-sql.html and r_names.html
    limits=Limits(16_000_000, inline_rows=1_000, join_above=1_000_000, name=127, name_unit="bytes"),
    in_duckdb={
        "FROM_VARBYTE(FROM_HEX(x), 'utf8')": "decode(unhex(x))",
        "COLLATE(x, 'case_sensitive')": "(x)",
    },
)
