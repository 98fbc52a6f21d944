"""The ways that a text cell can spell a number, a date or a truth value, as DuckDB SQL."""

import re
from dataclasses import dataclass, replace

from bin2sql.sources.files.database import text
from bin2sql.spec.values import NUMERIC, ValueType

_DASHES = "\u2212\u2013\u2014"  # the minus sign, and the dashes that editors put in its place
# What stands for a gap among numbers or dates, for Python's patterns and DuckDB's. In a text
# column these are text.
_GAP_WORDS = r"na|#?n/a|n\.a\.|-?nan|nat|null|none|<na>|\\n|--?|[.?]|" + '=""|' + f"[{_DASHES}]"
# Such as #DIV/0! and #NAME?, in any of Excel's languages, and LibreOffice's Err:502.
_SPREADSHEET_ERRORS = r"#[¡¿]?[A-Z/0]{3,12}[!?]|#N/[ABD]|#NV|#{3,}|Err:5\d\d"
GAP = f"(?:(?i:{_GAP_WORDS})|{_SPREADSHEET_ERRORS})?"
IS_GAP = rf"regexp_full_match(§, '\pZ*{GAP}\pZ*')"


@dataclass(frozen=True)
class Spelling:
    """In `fits` and `value`, § stands for the cell."""

    name: str
    type: ValueType
    fits: str
    value: str  # NULL for a gap
    flag: str = ""  # what settles it, where a rival spelling fits as well
    rival: str = ""
    signed: bool = False  # its cells may have a currency or per cent sign
    negated: bool = False  # its negatives may be written (5) or 5-, or with a dash
    quick: str = "NULL"  # the value of a cell that plainly fits, and NULL for any other


def _matches(pattern: str) -> str:
    return f"regexp_full_match(§, {text(f' *(?:{pattern}) *')})"


def _number(name: str, pattern: str, cell: str, flag: str = "", rival: str = "") -> Spelling:
    fits = _matches(rf"[-+]?(?:(?:{pattern})(?:[eE][-+]?\d+)?|(?i:inf|infinity))")
    return Spelling(name, "number", fits, f"TRY_CAST({cell} AS DOUBLE)", flag, rival)


def _dates(name: str, *days: str, flag: str = "", rival: str = "") -> Spelling:
    clocks = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
    formats = ", ".join(text(day + clock) for clock in clocks for day in days)
    value = f"try_strptime(trim(§), [{formats}])"
    # Trying every format is slow, so a cell must first be no number, and have a year and a day.
    likely = r"TRY_CAST(§ AS DOUBLE) IS NULL AND regexp_matches(§, '\d\D.*\d{4}|\d{4}\D+\d')"
    # %Y also takes a two-digit year, as the first century.
    fits = f"CASE WHEN {likely} THEN {value} > DATE '0100-01-01' END"
    return Spelling(name, "timestamp", fits, value, flag, rival)


def _months(name: str, *formats: str) -> Spelling:
    value = f"try_strptime(trim(§), [{', '.join(map(text, formats))}])::DATE"
    fits = f"CASE WHEN {_matches('[A-Za-z]+[- ]?[0-9]{4}')} THEN {value} IS NOT NULL END"
    return Spelling(name, "date", fits, value)


def _cast(name: str, kind: ValueType, pattern: str, storage: str, plain: str = "") -> Spelling:
    if kind in NUMERIC:  # DuckDB 1.5 reads the gap "- " as 0
        value = f"CASE WHEN NOT contains(§, '- ') THEN TRY_CAST(nullif(§, '-') AS {storage}) END"
    else:  # trimming is slow, and seldom needed
        value = f"coalesce(TRY_CAST(§ AS {storage}), TRY_CAST(trim(§) AS {storage}))"
    fits = f"CASE WHEN {_matches(pattern)} THEN {value} IS NOT NULL END"
    spelling = Spelling(name, kind, fits, value)
    return _hastened(spelling, plain, storage) if plain else spelling


def _hastened(spelling: Spelling, plain: str, storage: str) -> Spelling:
    """Patterns are slow, so a cell that passes the `plain` test fits if DuckDB can cast it."""
    quick = f"CASE WHEN {plain} THEN TRY_CAST(§ AS {storage}) END"
    fits = f"CASE WHEN {quick} IS NOT NULL THEN true ELSE {spelling.fits} END"
    return replace(spelling, fits=fits, quick=quick)


_DAY = r"\d{4}-\d\d?-\d\d?"
_CLOCK = r"[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_SPACE = "[ '\u00a0\u202f]"
SIGN = "[$€£¥₹%]"
_BLANKS = "[ \u00a0\u202f]*"

_ZEROS = r"(?:\.(?:0{0,2}|0{4,}))?"  # not 1.000, which is a thousand under a decimal comma

_PLAIN_INTEGER = "(strlen(§) = 1 AND § >= '0') OR TRY_CAST(§ AS BIGINT)::VARCHAR = §"

INTEGER = _cast("integer", "integer", rf"[-+]?(?:0|[1-9]\d*){_ZEROS}", "BIGINT", _PLAIN_INTEGER)
PADDED_INTEGER = _cast("padded integer", "integer", rf"[-+]?\d+{_ZEROS}", "BIGINT", _PLAIN_INTEGER)
# 007, or an id too long for 64 bits.
CODE = Spelling("code", "text", _matches(r"[-+]?\d+"), "§")
POINT = _hastened(
    _number("point", r"\d+\.?\d*|\.\d+", "§", "--decimal .", "comma"),
    "§ >= '-' AND contains(§, '.') AND NOT contains(§, '_')",  # and so not +-1.5 or 1_0.5
    "DOUBLE",
)
COMMA = _number(
    "comma",
    rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:\.|{_SPACE})\d{{3}})+)(?:,\d+)?",
    f"replace(regexp_replace(§, {text(f'[.]|{_SPACE}')}, '', 'g'), ',', '.')",
    "--decimal ,",
    "thousands",
)
THOUSANDS = _number(
    "thousands",
    rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:,|{_SPACE})\d{{3}})+)(?:\.\d+)?",
    f"regexp_replace(§, {text(f',|{_SPACE}')}, '', 'g')",
    "--decimal .",
)
# An integer feature compares exactly, so fractions beside huge integers cannot be doubles.
DECIMAL = _cast("decimal", "number", r"[-+]?\d{1,20}(?:\.\d{0,18})?", "DECIMAL(38, 18)")
BOOLEAN = _cast("boolean", "boolean", "(?i:true|false)", "BOOLEAN", plain="strlen(§) > 3")
LOOSE_BOOLEAN = _cast("loose boolean", "boolean", "(?i:true|false|t|f|yes|no|0|1)", "BOOLEAN")
DATES = (
    _cast("iso date", "date", _DAY, "DATE", plain="§ >= '0' AND § LIKE '____-__-__'"),
    _cast("iso time", "timestamp", f"{_DAY}(?:{_CLOCK})?", "TIMESTAMP"),
    _cast(
        "iso instant",
        "timestamptz",
        rf"{_DAY}{_CLOCK}(?:Z| UTC|[-+]\d\d:?(?:\d\d)?)",
        "TIMESTAMPTZ",
    ),
    _dates("year first", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    _dates("day first", "%d/%m/%Y", "%d-%m-%Y", flag="--date-format %d/%m/%Y", rival="month first"),
    _dates("month first", "%m/%d/%Y", "%m-%d-%Y", flag="--date-format %m/%d/%Y"),
    _dates("dotted", "%d.%m.%Y"),
    _dates("named month", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
    _months("named month and year", "%b-%Y", "%b %Y", "%B-%Y", "%B %Y", "%b%Y"),
)
# These fit cells that we can recognise but not read.
SHORT_YEAR = Spelling(
    "dates with two-digit years",
    "text",
    _matches(r"\d\d?(?:/\d\d?/|-(?:\d\d?|[A-Za-z]{3})-|\.\d\d\.)\d\d(?: \d\d?:.*)?"),
    "§",
)
UNITS = Spelling(
    "numbers with a currency or per cent sign",
    "text",
    _matches(
        rf"[-+({_DASHES}]?(?:{SIGN}{_BLANKS})?[-({_DASHES}]?\.?\d(?:[\d,.]|{_SPACE})*{SIGN}?[-)]?"
    )
    + f" AND regexp_matches(§, '{SIGN}')",
    "§",
)
# Numbers that are guarded from Excel, as ="5" or '5, or that have a ledger's CR or DR. Bare ones
# may stand among them. A guarded 007 or a long id is a code, and does not fit.
_UNPADDED = r"[-+]?(?:0|[1-9]\d{0,14})(?:[.,]\d+)*(?:[eE][-+]?\d+)?"
MARKED = Spelling(
    "marked numbers",
    "text",
    _matches(f"""="{_UNPADDED}"|'{_UNPADDED}|{_UNPADDED} *(?i:CR|DR)?"""),
    "§",
)
# These may as well be labels, such as the season 2011-12, so they stay text.
MONTHS = Spelling(
    "months",
    "text",
    _matches(
        r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/](?:19|20)\d\d"
        r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[- ]\d\d"
    ),
    "§",
)
# Which of the day and the month comes first, in the spellings that give both as numbers.
_DAY_FIRST = {"day first": True, "dotted": True, "month first": False}


def with_negatives(number: Spelling) -> Spelling:
    """A spelling of numbers that also reads (5), 5-, and 5 after any dash as -5."""
    hyphened = f"regexp_replace(§, '[{_DASHES}]', '-', 'g')"
    bracketed, trailing = rf"({SIGN}?){_BLANKS}\((.*)\)", r"([^-]*\d[^-]*)-"
    plain = rf"regexp_replace({hyphened}, '^ *(?:{bracketed}|{trailing}) *$', '-\1\2\3')"
    return replace(_after(plain, number, "with negatives"), negated=True)


def with_signs(number: Spelling) -> Spelling:
    """A spelling of numbers that also reads 13.5% as 13.5, and -$5, ($5) or 5 CR as -5.

    It reads ="5", '5 and 5 DR as 5.
    """
    before, after = rf"^( *[-+]?){SIGN}{_BLANKS}", rf"{_BLANKS}{SIGN} *$"
    bare = rf"regexp_replace(§, '{before}|{after}', '\1')"
    signed = with_negatives(_after(bare, number, "with signs"))
    marks = text(r"""(?i)^ *(?:="(.*)"|'(.*)|(.*\d) *DR) *$""")
    unmarked = rf"regexp_replace(§, {marks}, '\1\2\3')"
    unmarked = rf"regexp_replace({unmarked}, '(?i)^ *([^-+(]*\d) *CR *$', '-\1')"
    return replace(_after(unmarked, signed, "and marks"), signed=True)


def _after(rewriting: str, number: Spelling, suffix: str) -> Spelling:
    """The spelling of cells that are numbers once some SQL has rewritten them."""
    return replace(
        number,
        name=f"{number.name} {suffix}",
        fits=number.fits.replace("§", rewriting),
        value=number.value.replace("§", rewriting),
        rival=f"{number.rival} {suffix}" if number.rival else "",
    )


def checked(spelling: Spelling) -> Spelling:
    """The same spelling, whose `value` stops the query at a cell that neither fits nor is a gap."""
    if spelling.type == "text":
        return spelling
    misfit = "error('a cell is spelled unlike the first ones')"
    value = f"CASE WHEN {spelling.fits} THEN {spelling.value} WHEN NOT {IS_GAP} THEN {misfit} END"
    return replace(spelling, value=f"coalesce({spelling.quick}, {value})")


def contradicts(date_format: str, spelling: Spelling) -> bool:
    """Whether a spelling has the day and the month the other way round than --date-format."""
    order = re.match(r"%-?([dm]).?%-?[dm]", date_format)
    if order is None or spelling.name not in _DAY_FIRST:
        return False
    return _DAY_FIRST[spelling.name] != (order[1] == "d")


def unrounded(number: Spelling) -> Spelling:
    """A spelling of doubles that fits no integer too long for one."""
    fits = f"{number.fits} AND NOT regexp_matches(§, '^[^0-9.,]*[0-9]{{16}}')"
    return replace(number, fits=fits, quick="NULL")


def given_dates(date_format: str) -> Spelling:
    """The spelling that --date-format names, with or without a time of day."""
    if "%z" in date_format or "%H" in date_format or "%I" in date_format:
        value = f"try_strptime(trim(§), {text(date_format)})"
    else:
        value = _dates("", date_format).value
    kind: ValueType = "timestamptz" if "%z" in date_format else "timestamp"
    # %Y%m%d would also read a short number such as 111.
    return Spelling("given", kind, f"length(§) >= 6 AND {value} > DATE '1000-01-01'", value)
