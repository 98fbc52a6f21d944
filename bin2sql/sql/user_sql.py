"""The SQL that a user types: a table, a query or a condition.

It is checked, set in a query as it was typed, and may hold a scheduler's template variables, such
as `${db}` or `{{ params.table }}`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from bin2sql.errors import Bin2SqlError
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import TEMPLATE_START
from bin2sql.sql.names import SOURCE, STAND_IN, is_table
from bin2sql.wording import switch

_RANDOM_FUNCTIONS = {
    *("random", "rand", "randn", "rand32", "rand64", "randcanonical", "randuniform", "randnormal"),
    *("randomblob", "random_normal", "crypt_gen_random", "shuffle", "nextval", "clock_timestamp"),
    *("uuid", "uuidv4", "uuidv7", "gen_random_uuid", "generate_uuid", "generateuuidv4", "newid"),
    *("uuid_string", "uuid_generate_v4"),
}
_SEEDS = {"repeatable", "seed"}
# Functions that sqlglot does not know, but that read only their arguments.
_HARMLESS = {
    *("hash", "hashtext", "crc32", "checksum", "cityhash64", "xxhash64", "fnv_hash", "pmod"),
    *("date_part", "datepart", "julianday", "isodow", "isfinite", "today", "now", "strlen"),
}


def require_repeatable(sql: str, dialect: str) -> None:
    """Refuse SQL that picks rows by chance. Each scan would draw its own."""
    try:
        tokens = sqlglot.tokenize(sql, dialect=dialect)
    except SqlglotError:
        return  # whatever runs it says what is wrong
    seeded = any(token.text.lower() in _SEEDS for token in tokens)
    for token, following in pairwise(tokens):
        word = token.text.lower()
        called = following.token_type == TokenType.L_PAREN and word in _RANDOM_FUNCTIONS
        if called or (_starts_sample(token, following) and not seeded):
            culprit = f"{token.text}()" if called else "a sample"
            raise Bin2SqlError(
                f"{culprit} picks other rows each time that the data is scanned. Sample by a "
                "column instead, as with `id % 10 < 7` or `hash(id) % 10 < 7`, or save the sample."
            )


def _starts_sample(token: Token, following: Token) -> bool:
    words = (token.text.lower(), following.text.lower())
    bare = token.token_type not in (TokenType.STRING, TokenType.IDENTIFIER)
    sized = following.token_type in (TokenType.L_PAREN, TokenType.NUMBER)
    if not bare:
        return False
    if words[0] == "sample":
        return sized
    return words[0] == "tablesample" or words == ("using", "sample")


def is_self_contained(sql: str, dialect: str, *, tables: bool = False) -> bool:
    """Whether a condition surely reads only its own rows, or with `tables` a query only tables."""
    try:
        tree = sqlglot.parse_one(sql, dialect=dialect)
    except SqlglotError:
        return False
    changes = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Block, exp.NextValueFor)
    for node in tree.walk():
        unknown = isinstance(node, exp.Anonymous) and node.name.lower() not in _HARMLESS
        if unknown or isinstance(node, (*changes, exp.ReadCSV, exp.ReadParquet)):
            return False
        in_table = isinstance(node, exp.In) and node.args.get("field")
        if not tables and (in_table or isinstance(node, exp.Query | exp.Table)):
            return False
    return True


_QUERY_STARTS = {TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.L_PAREN}


def relation(data: str, dialect: Dialect, where: str | None = None) -> str:
    """A table or a query, with an optional condition, as text to follow FROM. It is `source`.

    The user's SQL is kept as typed, so never indent the result: its strings may span lines.
    """
    rows = data.strip()
    if not is_table(rows):
        query, first = _one_statement(rows, dialect)
        if first not in _QUERY_STARTS:
            raise Bin2SqlError(
                f"{data!r} is neither a table's name nor a SELECT. "
                "Quote a name that has spaces or punctuation, as you would in SQL."
            )
        rows = f"(\n{query}\n)"
    if where:
        rows = f"(SELECT * FROM {rows} AS {SOURCE} WHERE (\n{_one_statement(where, dialect)[0]}\n))"
    return f"{rows} AS {SOURCE}"


def one_expression(sql: str, dialect: Dialect) -> str:
    """An expression as it was typed, in brackets."""
    return f"(\n{_one_statement(sql, dialect)[0]}\n)"


def selected_names(data: str, dialect: Dialect) -> list[str]:
    """The columns that a query names. A table's, or those behind a `*`, cannot be known."""
    query = _parsed_query(data, dialect)
    return query.named_selects if query else []


def all_selected_names(data: str, dialect: Dialect) -> list[str] | None:
    """A query's columns as the engine spells them, or None unless it names every one."""
    if (query := _parsed_query(data, dialect)) is None:
        return None
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers  # slow to import

    names = []
    for column in normalize_identifiers(query, dialect=dialect.name).selects:
        is_named = isinstance(column, exp.Alias | exp.Column) and not column.is_star
        if not is_named or _HIDDEN.search(column.output_name):  # a variable may stand for several
            return None
        names.append(column.output_name)
    return names


def _parsed_query(data: str, dialect: Dialect) -> exp.Query | None:
    try:
        query = None if is_table(data) else sqlglot.parse_one(data, dialect=dialect.name)
    except SqlglotError:
        return None  # the engine has the last word on its own SQL
    return query if isinstance(query, exp.Query) else None


def _one_statement(sql: str, dialect: Dialect) -> tuple[str, TokenType]:
    """The SQL without a final semicolon, and the type of its first token."""
    try:
        tokens = sqlglot.tokenize(sql, dialect=dialect.name)
    except SqlglotError:
        raise Bin2SqlError(f"cannot read {sql!r} as SQL. Close its quotes.") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        sql = sql[: tokens.pop().start]
    if len(tokens) > 1 and tokens[0].token_type == TokenType.SEMICOLON:  # T-SQL's habit: ;WITH
        return _one_statement(sql[tokens[0].end + 1 :], dialect)
    if not tokens or any(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise Bin2SqlError(f"expected one table, query or condition, not {sql!r}.")
    return sql.strip(), tokens[0].token_type


VARIABLE = re.compile(
    r"\{\{.*?\}\} | \{%.*?%\} | \{\#.*?\#\}"  # Jinja, as in Airflow
    r"| [$!]\{ (?: [^{}] | \{[^{}]*\} )* \}"  # Hive, Spark and DolphinScheduler; one may nest
    r"| \$\[ [^\]]* \]",  # DolphinScheduler's dates
    re.DOTALL | re.VERBOSE,
)
_HIDDEN = re.compile(STAND_IN.format(r"(\d+)"))
_HIDDEN_IN_MESSAGE = re.compile(re.escape(repr(STAND_IN)[1:-1]).replace(r"\{\}", r"(\d+)"))


class Variables:
    """Puts a plain word in each variable's place while SQL is made, and the variable back after."""

    def __init__(self, allowed: bool) -> None:
        self._allowed = allowed
        self._typed: list[str] = []

    def hidden(self, text: str | None, flag: str) -> str | None:
        """An option's text, with a plain word in place of each variable if those are allowed.

        If they are not, one in a table's name is refused. A query is kept as typed, with any in it.
        """
        if text is None or not (variable := VARIABLE.search(text)):
            return text
        if self._allowed:
            return VARIABLE.sub(self._stand_in, text)
        if is_table(VARIABLE.sub("x", text)) and not is_table(text):
            raise Bin2SqlError(
                f"{flag} holds the template variable {variable[0]}. To leave it for a scheduler "
                f"to fill in, add {switch('--templated')}."
            )
        return text

    def restored(self, sql: str) -> str:
        return _HIDDEN.sub(self._variable, sql) if self._typed else sql

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Have a message show the variables, as the user typed them."""
        try:
            yield
        except Bin2SqlError as error:
            if self._typed:
                error.args = (_HIDDEN_IN_MESSAGE.sub(self._variable, str(error)),)
            raise

    def _stand_in(self, variable: re.Match[str]) -> str:
        self._typed.append(variable[0])
        return STAND_IN.format(len(self._typed) - 1)

    def _variable(self, stand_in: re.Match[str]) -> str:
        place = int(stand_in[1])
        return self._typed[place] if place < len(self._typed) else stand_in[0]


def has_variable(text: str | None) -> bool:
    return bool(VARIABLE.search(text or ""))


def require_plain_name(name: str) -> None:
    """Refuse a column's name that a scheduler would rewrite. Unlike a string, it has no escape."""
    if start := re.search(f"(?:{TEMPLATE_START}).", name):
        raise Bin2SqlError(
            f"the name {name!r} holds {start[0]}, which a scheduler would take for the start of a "
            "template. Rename the column or the feature."
        )
