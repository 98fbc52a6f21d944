"""The dialects of Hive, Spark and Databricks.

The quirks of Hive and Spark were measured on those engines. Databricks follows its documentation.
"""

from dataclasses import replace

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
    Tables,
    Text,
    Time,
    floored_by,
    raising,
)
from bin2sql.sql.dialects.duckdb import UTC_IN_DUCKDB
from bin2sql.sql.dialects.functions import (
    EXPANDED,
    EXPANDING,
    FULL_LOWER,
    FULL_UPPER,
    RARE_LETTERS,
    SPACES_AT_ENDS,
    Functions,
    date_parts,
)

_HIVE_FUNCTIONS = Functions(
    gaps=(
        EXPANDING,
        RARE_LETTERS,
        "A condition that reads no column is refused.",
        "`date_diff` and `isodow` use the Julian calendar before 15 October 1582.",
        "`hour` moves a time that the JVM's zone skips into the next hour.",
    ),
    null_for_zero_divisor=True,
    constant_conditions=False,  # its optimizer makes NULL of `x OR NULL`
    equates_cases=False,  # and moves = into the branches of both, which gives NULL
    nullif=(),
    parts=date_parts(
        "{part}({0})",
        hour="HOUR(CAST({0} AS TIMESTAMP))",
        isodow="(PMOD(DATEDIFF({0}, '1970-01-05'), 7) + 1)",  # that was a Monday
    ),
    days_between="DATEDIFF({1}, {0})",
    sorted_item="SORT_ARRAY(ARRAY{0})[{skipped}]",
    trim=f"regexp_replace({{0}}, {SPACES_AT_ENDS}, '')",
    lower=FULL_LOWER,
    upper=FULL_UPPER,
    upper_gap=EXPANDED,
    # SUBSTR counts an emoji as two characters, and a pattern counts it as one.
    substring="regexp_extract({0}, '(?s)^.{{0,{skipped}}}(.{{0,{length}}})', 1)",
    rest="regexp_extract({0}, '(?s)^.{{0,{skipped}}}(.*)', 1)",
    in_duckdb={"PMOD(x, 7)": "(((x) % 7 + 7) % 7)"},
)

# Hive 2 reads a time in the JVM's zone, which moves a cut that falls in a skipped hour. Text
# sorts the same way and has no zone.
_HIVE_TEXT = "CAST(CAST({0} AS TIMESTAMP) AS STRING)"
_HIVE_TIME = Time(
    "'{time}'", "STRING", _HIVE_TEXT.format(f"substr({_HIVE_TEXT}, 1, 26)"), unfloored=_HIVE_TEXT
)

HIVE = Dialect(
    name="hive",
    title="Apache Hive",
    since="2.3",
    adapters=("hive",),
    functions=_HIVE_FUNCTIONS,
    run_on="Hive 2.3.10",
    gaps=("Hive 2 has no type for an instant, so `timestamptz` features are refused.",),
    names=Names(
        forbidden=r"[.:]|\$\{", pattern_setting="SET hive.support.quoted.identifiers=none;"
    ),
    types={**TYPES, "int": "INT", "float": "FLOAT", "text": "STRING"},
    times={
        "date": replace(_HIVE_TIME, stored="DATE '{date}'", stored_type="DATE"),
        "timestamp": replace(_HIVE_TIME, stored="TIMESTAMP '{time}'", stored_type="TIMESTAMP"),
    },
    numbers=Numbers(
        bigint="{0}L",
        # The vectorizer compares integers by subtracting, which overflows at the ends of BIGINT.
        integer_cut="{0}BD",
        signed_zero=True,
        floors_to_bigint=True,
    ),
    two_whens=True,  # it also turns a CASE with one into an IF that can give NULL
    text=Text(
        # '' ends one literal and starts another, ${x} is substituted, and " or ; confuse `hive -f`.
        # beeline takes a quote after any backslash as escaped: HiveStringUtils.removeComments
        literal=escaping.backslashed(r"\{:03o}", also=r'[$;"\\]'),
        exact="CAST(CAST({0} AS BINARY) AS STRING)",  # a plain cast strips a CHAR's padding
        from_hex="decode(unhex({0}), 'UTF-8')",
    ),
    rows=Rows("(SELECT stack({count},\n{rows}\n) AS ({names})) AS listed", "{0}"),
    tables=Tables(
        # Text files and INSERT ... VALUES both corrupt line breaks, \001 and \N.
        options=" STORED AS ORC",
        inserts_values=False,
        # Compiling slows with the square of a statement's literals, so a large group is one string.
        exploded="SELECT {shared}, CAST(item AS {type})\n"
        "FROM (SELECT explode(split(\n{text},\n  '{mark}'\n)) AS item) AS listed",
    ),
    loading=Loading(require="assert_true({whole}) IS NULL"),
    counting=Counting(
        sets="{keys} GROUPING SETS ({sets})",
        outside="CASE WHEN {0} IS NULL THEN 1 ELSE 0 END",  # Hive 2's GROUPING needs its optimizer
        # Hive 4 will not cast a time to a number: TimestampCastRestrictorResolver.java
        seconds=f"unix_timestamp(substr({_HIVE_TEXT}, 1, 19))"
        f" + CAST(concat('0', substr({_HIVE_TEXT}, 20)) AS DOUBLE)",
    ),
    scores=Scores(
        lateral="LATERAL VIEW inline(array(struct(\n{items}\n))) {alias} AS\n{names}",
        lateral_item="{0}",
        lateral_after_join=False,
    ),
    limits=Limits(
        listed=5_000, branches=5_000, inline_rows=10_000, batch=1_000, join_above=5_000, name=128
    ),
    in_duckdb={"CAST(CAST(x AS BINARY) AS STRING)": "CAST(x AS TEXT)"},
)

# Any conversion by way of the session's zone is ambiguous in the hour that comes twice.
_SPARK_UTC = "(TIMESTAMP_NTZ '1970-01-01' + make_dt_interval(0, 0, 0, unix_micros({0}) * 0.000001))"

_SPARK_FUNCTIONS = Functions(
    gaps=(EXPANDING, RARE_LETTERS),
    nan_to_null="NANVL({0}, NULL)",
    extremes_skip_null=True,
    utc_clock=_SPARK_UTC,
    parts=date_parts(
        "{part}({0})", hour="HOUR(CAST({0} AS TIMESTAMP_NTZ))", isodow="(WEEKDAY({0}) + 1)"
    ),
    days_between="DATEDIFF({1}, {0})",
    trim=_HIVE_FUNCTIONS.trim,
    sorted_item=_HIVE_FUNCTIONS.sorted_item,
    lower=FULL_LOWER,
    upper=FULL_UPPER,
    upper_gap=EXPANDED,
    in_duckdb={
        "NANVL(x, NULL)": "NULLIF(x, 'NaN'::DOUBLE)",
        _SPARK_UTC.format("x"): UTC_IN_DUCKDB,
        "WEEKDAY(x)": "(isodow(x) - 1)",
    },
)

SPARK = replace(
    HIVE,
    name="spark",
    title="Apache Spark",
    since="3.4",
    adapters=("spark", "glue", "fabricspark"),
    functions=_SPARK_FUNCTIONS,
    run_on="Spark 4.3",
    gaps=(),
    names=Names(forbidden=r"\$\{", newer_except="EXCEPT"),  # from Spark 4.0
    # A plain TIMESTAMP is an instant, read in the session's zone.
    times={
        "date": floored_by("CAST({0} AS TIMESTAMP_NTZ)", TIMES["date"]),
        "timestamp": floored_by(
            "CAST({0} AS TIMESTAMP_NTZ)", Time("TIMESTAMP_NTZ '{time}'", "TIMESTAMP_NTZ")
        ),
        "timestamptz": floored_by(
            "CAST({0} AS TIMESTAMP)", Time("TIMESTAMP '{time}+00:00'", "TIMESTAMP")
        ),
    },
    numbers=replace(HIVE.numbers, bigint="{0}", integer_cut="{0}"),
    two_whens=False,
    text=replace(
        HIVE.text,
        exact="CAST({0} AS STRING)",  # drops a collation, and keeps a CHAR's padding
    ),
    rows=Rows(),
    tables=Tables(options=" USING PARQUET"),
    loading=Loading(require=raising("raise_error")),
    counting=Counting("approx_count_distinct({0})", seconds="CAST({0} AS TIMESTAMP)"),
    # sqlfluff takes LATERAL for a function of one argument, and so needs more brackets.
    scores=Scores(lateral=LATERAL.replace("(", "((").replace(")", "))")),
    limits=Limits(branches=5_000, batch=10_000),
)

# Sources: pages of https://docs.databricks.com/sql/language-manual/data-types/
# NaN is above infinity, as in Spark: special-floating-point-values.html
# No source: the rest, which is as measured on Spark. That includes the octal and \u escapes, which
# string-type.html does not list.
DATABRICKS = replace(
    SPARK,
    name="databricks",
    title="Databricks",
    since="13.3",  # timestamp-ntz-type.html
    adapters=("databricks",),
    run_on=None,
    tables=replace(SPARK.tables, options=""),
    loading=replace(SPARK.loading, publish="replace"),  # Delta replaces a table in one commit
)
