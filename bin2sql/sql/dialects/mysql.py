"""MySQL's dialect, whose quirks were measured on the engine."""

from bin2sql.spec.values import NUMERIC
from bin2sql.sql.dialects import escaping
from bin2sql.sql.dialects.dialect import (
    LATERAL,
    TIMES,
    TYPES,
    Counting,
    Dialect,
    Limits,
    Loading,
    Names,
    Numbers,
    Rows,
    Scores,
    Text,
    Time,
)
from bin2sql.sql.dialects.functions import FULL_UPPER, OVERFLOW, RARE_LETTERS, Functions, date_parts

# A pattern with no backslash means the same in every sql_mode.
_MYSQL_TRIM = "REGEXP_REPLACE({0}, '^[[:Zs:]]+|[[:Zs:]]+(?!(?s:.))', '')"

_MYSQL_FUNCTIONS = Functions(
    gaps=(
        OVERFLOW,
        RARE_LETTERS,
        "An expression cannot give a `timestamptz`, though it can read one.",
    ),
    nullif=(*NUMERIC, "text", "boolean"),  # it rounds a time to the second
    utc_clock="(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL FLOOR({0}) SECOND)",
    parts=date_parts("{part}({0})", isodow="(WEEKDAY({0}) + 1)"),
    days_between="DATEDIFF({1}, {0})",
    gives_instants=False,
    trim=_MYSQL_TRIM,
    upper=FULL_UPPER,
    in_duckdb={"WEEKDAY(x)": "(isodow(x) - 1)", _MYSQL_TRIM.format("x"): "trim(x)"},
)

MYSQL = Dialect(
    name="mysql",
    title="MySQL",
    since="8.0.19",
    adapters=("mysql", "mariadb"),
    functions=_MYSQL_FUNCTIONS,
    run_on="MySQL 9.6",
    gaps=(
        "MariaDB has no VALUES ROW, and old versions lack the collation. There, use CASE forms.",
    ),
    names=Names(forbidden=r"[\U00010000-\U0010ffff]| $"),
    types={**TYPES, "float": "FLOAT", "text": "LONGTEXT CHARACTER SET utf8mb4"},
    casts={
        "INTEGER": "SIGNED",
        "BIGINT": "SIGNED",
        "BOOLEAN": "SIGNED",
        "LONGTEXT CHARACTER SET utf8mb4": "CHAR CHARACTER SET utf8mb4",
    },
    stand_ins={"boolean": "integer"},
    times={
        "date": TIMES["date"],
        "timestamp": Time("TIMESTAMP '{time}'", "DATETIME(6)"),
        # A TIMESTAMP column is compared in the session's zone, where an hour can come twice.
        "timestamptz": Time(
            "{epoch}", "DECIMAL(20, 6)", "UNIX_TIMESTAMP({0})", "TIMESTAMP '{time}+00:00'"
        ),
    },
    numbers=Numbers(
        non_finite={},
        to_bigint="CAST({0} + 0 AS SIGNED)",  # a bare DOUBLE column is rounded up near 2**63
    ),
    text=Text(
        # What a backslash means depends on sql_mode.
        literal=escaping.plain_or(escaping.hexadecimal("_utf8mb4 X'{}'")),
        # The default collations ignore case and accents, and utf8mb4_bin ignores trailing spaces.
        exact="CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin",
        from_hex="CONVERT(UNHEX({0}) USING utf8mb4)",
    ),
    rows=Rows(row="ROW({0})"),
    # A bad cast is only a warning in some modes, but a subquery of two rows is always an error.
    loading=Loading("rename", "(SELECT 1 UNION ALL SELECT 2 FROM DUAL WHERE NOT ({whole})) = 1"),
    counting=Counting(
        sets=None,
        seconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
        fence=f"{{0}}\nLIMIT {2**63 - 1}",
        key_hash="CAST(CONV(LEFT(SHA2(TRIM(LEADING '0' FROM RTRIM(CONVERT({0} USING utf8mb4))),"
        " 256), 8), 16, 10) AS SIGNED)",
    ),
    # sqlfluff takes LATERAL for a function of one argument, and so needs more brackets.
    scores=Scores(lateral=LATERAL.replace("(", "((").replace(")", "))")),
    limits=Limits(statement_bytes=64 * 2**20, join_above=1_000_000, name=64),
    in_duckdb={
        "CONVERT(x USING utf8mb4) COLLATE utf8mb4_0900_bin": "x",
        "CAST(x AS CHAR CHARACTER SET utf8mb4)": "CAST(x AS TEXT)",
        "TIMESTAMP 'x'": "CAST(x AS TIMESTAMP)",
        "UNIX_TIMESTAMP(x)": "(epoch_us(x) * 0.000001)",
    },
)
