"""How an engine spells the functions of expressions. The defaults are standard SQL.

`{0}` stands for an operand. Each template gives SQL that needs no brackets around it. Where it is
not known whether an engine expands ß or skips NULL in LEAST, its spelling is right either way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bin2sql.spec.values import TYPES, ValueType

# What `trim` removes, as in DuckDB: Unicode's space separators (Zs).
SPACES = " \u00a0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u202f\u205f\u3000"

# Gaps that several engines share
OVERFLOW = "Arithmetic in an expression that leaves the range of a double stops the query."
EXPANDING = (
    "`upper` expands ligatures such as ﬁ, and a few letters with marks such as ΐ, which Python "
    "keeps as one character."
)
RARE_LETTERS = (
    "`lower` and `upper` miss the letters that Unicode paired after the engine's tables were made, "
    "such as Georgian capitals."
)
UNKNOWN_CASES = "`lower` and `upper` may differ from Python's on rare letters beyond ASCII."

# The characters, besides ß, whose full upper case is longer than one: SpecialCasing.txt
EXPANDED = "[\u0149\u01f0\u0390\u03b0\u0587\u1e96-\u1e9a\u1f50-\u1f56\u1f80-\u1ffc\ufb00-\ufb17]"
# Full case mapping gives İ a dot, ends a word with ς, and turns ß into SS. DuckDB's does none.
FULL_LOWER = "LOWER(REPLACE(REPLACE({0}, 'İ', 'i'), 'Σ', 'σ'))"
FULL_UPPER = "UPPER(REPLACE({0}, 'ß', 'ẞ'))"
# The pattern for `trim`, as a literal of an engine that needs its backslashes doubled.
SPACES_AT_ENDS = r"'^\\p{{Zs}}+|\\p{{Zs}}+\\z'"


def date_parts(template: str, **others: str) -> dict[str, str]:
    """A template for each part of a date, most of them from one that has `{part}`."""
    parts = ("year", "month", "day", "hour")
    return {**{part: template.replace("{part}", part.upper()) for part in parts}, **others}


@dataclass(frozen=True)
class Functions:
    """One engine's spellings. None marks what it cannot do exactly, which is refused for it."""

    gaps: tuple[str, ...] = ()

    # Numbers
    nan_to_null: str | None = None  # if there is a shorter way than a CASE
    sealed: str | None = None  # keeps a planner from rearranging one operation on doubles
    null_for_zero_divisor: bool = False  # whatever the settings
    to_bigint: str | None = None  # for a whole double, if a plain CAST will not do
    extremes: tuple[str, str] | None = ("LEAST", "GREATEST")  # without them, a CASE
    extremes_skip_null: bool = False

    # Conditions
    conditions_are_values: bool = True
    constant_conditions: bool = True  # it gets them right in AND, OR and WHEN
    equates_cases: bool = True  # it gets = right between two CASEs
    nullif: tuple[ValueType, ...] = TYPES  # the types for which it is exact; the rest get a CASE

    # Dates and times. The first three make the operands of `parts` and `days_between`.
    stored_clock: str = "{0}"  # from a column with no zone
    clock: str = "{0}"  # from one as `Time.operand` gives it, or from a literal
    utc_clock: str | None = None  # from an instant, as `Time.unfloored` or `Time.operand` gives it
    parts: Mapping[str, str] = field(default_factory=dict)  # each gives an integer
    parts_round: bool = False  # they round nanoseconds, even into the next day
    days_between: str = "(CAST({1} AS DATE) - CAST({0} AS DATE))"
    gives_instants: bool = True  # `Time.operand` can be applied to its own result

    # Text
    ordered_text: str | None = "{0}"  # after `Text.exact`, makes < go by code points
    one_collation: str | None = None  # lets CASE and COALESCE choose between any two columns
    trim: str = "TRIM({0}, {spaces})"
    lower: str | None = "LOWER({0})"
    upper: str | None = "UPPER({0})"
    # Patterns for the characters that those two get wrong or refuse.
    lower_gap: str | None = None
    upper_gap: str | None = None
    # `{skipped}` is one less than `{start}`.
    sorted_item: str | None = None  # the text that stands at `{start}` once some are sorted
    substring: str = "SUBSTR({0}, {start}, {length})"
    rest: str = "SUBSTR({0}, {start})"
    text_gap: str | None = None  # a pattern for what any function of text may get wrong

    # For simulation, as in `Dialect.in_duckdb`
    in_duckdb: Mapping[str, str] = field(default_factory=dict)
