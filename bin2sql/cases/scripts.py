"""A file of SQL as parsed statements, and the CASEs in it with their names and lines.

The file is only ever parsed. Jinja and a scheduler's variables become names that mean nothing.
"""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import dropwhile

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token

from bin2sql.cases.branches import Branch, NotRead, excerpt
from bin2sql.cases.steps import Case, Types, read_case
from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.user_sql import VARIABLE

MAX_BYTES = 5_000_000
MAX_NESTING = 32  # brackets and CASEs within each other

_STAND_IN = re.compile(r"bin2sql_variable_(\d+)_", re.IGNORECASE)
_TAG = "\f"  # stands where a Jinja tag was. To SQL it is a space.
# A `}}` ends nothing inside Jinja's own strings and mappings, as in a model's `post_hook`.
_TEMPLATE = re.compile(
    r"""\{\{ (?: "[^"]*" | '[^']*' | \{ (?: [^{}] | \{[^{}]*\} )*+ \} | [^{}"'] )*+ \}\} | """
    + VARIABLE.pattern,
    VARIABLE.flags,
)
_NO_SQL = re.compile(r"\{#|\{\{-?\s*config\s*\(")
_MACRO_CALL = re.compile(r"\{\{(?!-?\s*(?:ref|source|var)\s*\().*\(", re.DOTALL)
_LAYOUT = re.compile(r"\s*\n\s*")
_SHELL_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# Lines that are meant for a dialect's client, and not for its server. Each ends a statement.
_CLIENT_COMMANDS = {
    "tsql": r"GO\b[ \t\d]*",
    "fabric": r"GO\b[ \t\d]*",
    "oracle": r"/[ \t]*",
    "postgres": r"\\[a-z].*",
    "teradata": r"\.(?:logon|logoff|quit|exit|if|set|label|goto|run|export|import)\b.*",
}
_NEED_NO_SEMICOLON = ("tsql", "fabric")
_STATEMENT_WORDS = (
    *("SELECT", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "CREATE", "ALTER"),
    *("DROP", "DECLARE", "SET", "IF", "BEGIN", "END", "EXEC", "PRINT", "USE"),
)
_HAS_CASE = re.compile(r"(?is)(?>.*?\bcase\b)(?>.*?\bwhen\b)(?>.*?\bthen\b).*?\bend\b")
_QUOTED = (TokenType.STRING, TokenType.HEREDOC_STRING, TokenType.IDENTIFIER, TokenType.RAW_STRING)
_BY_JINJA = "is put together by Jinja. Give the compiled SQL"
_SELECT = Token(TokenType.SELECT, "SELECT")  # for a file that holds only some columns
_BEFORE_COLUMN = (TokenType.COMMA, TokenType.SELECT)
_AROUND_CASE = (exp.Paren, exp.Cast, exp.Coalesce)


@dataclass(frozen=True)
class Language:
    """A dialect that sqlglot reads, and the one that bin2sql writes in its place."""

    name: str
    written: Dialect

    @classmethod
    def named(cls, name: str) -> "Language":
        with suppress(Bin2SqlError):
            dialect = get_dialect(name)
            return cls(dialect.name, dialect)
        if str(name).lower() not in DIALECT_MODULE_NAMES:
            raise unknown("dialect", name, sorted(DIALECT_MODULE_NAMES))
        return cls(name.lower(), DUCKDB)


@dataclass
class Span:
    """Where a CASE stands in the text."""

    first: int  # the places of its CASE and END among the tokens
    last: int
    start: int  # and among the characters
    end: int
    line: int
    branch_lines: list[int] = field(default_factory=list)
    outer: "Span | None" = None


@dataclass(eq=False)
class WrittenCase:
    """A CASE in a script, other than one that is the whole result of a branch of another."""

    node: exp.Case | None  # None if it does not parse
    line: int
    name: str | None = None  # of the output that it gives, or is a part of
    output: exp.Expr | None = None  # the SQL of that output, if it is this CASE and little else
    is_templated: bool = False

    @property
    def parsed(self) -> exp.Case:
        if self.node is None:
            raise NotRead(_BY_JINJA if self.is_templated else "does not parse")
        return self.node


class Script:
    """The statements of a text, and its CASEs. What does not parse is noted in `errors`."""

    def __init__(self, text: str, language: Language, types: Types) -> None:
        self.language = language
        self.types = {name.casefold(): kind for name, kind in types.items()}
        self.statements: list[exp.Expr] = []
        self.trees: list[exp.Expr] = []  # those, and the CASEs of any that do not parse
        self.cases: list[WrittenCase] = []
        self.errors: list[tuple[int, str]] = []  # each with its line
        self._variables: dict[str, int] = {}
        self._reader = sqlglot.Dialect.get_or_raise(language.name)
        self._originals: dict[int, exp.Case] = {}  # by the id of a copy
        self._read: dict[int, Case | NotRead] = {}
        if len(text) > MAX_BYTES:
            raise too_large()
        text = re.sub(r"\r\n?", "\n", text).replace(_TAG, " ")
        self.lines = text.split("\n")
        is_shell = text.startswith("#!")
        text = _TEMPLATE.sub(self._hidden, _SHELL_COMMENT.sub("", text) if is_shell else text)
        if commands := _CLIENT_COMMANDS.get(language.name):
            text = re.sub(rf"(?im)^[ \t]*{commands}$", ";", text)
        with _without_warnings():
            self._add(text, may_fail=is_shell)
        by_line = sorted(self.cases, key=lambda case: case.line)
        self.cases = [case for case in by_line if not self._spells_a_test(case)]

    def _spells_a_test(self, case: WrittenCase) -> bool:
        """Whether a CASE is only a part of the way in which `generate` compares a long integer."""
        outer = case.node
        while outer is not None and (outer := outer.find_ancestor(exp.Case)):
            with suppress(NotRead):
                if isinstance(self.read(outer).input, exp.Column):
                    return True
        return False

    def original(self, node: exp.Case) -> exp.Case:
        """The CASE among `cases` of which this one is a copy, or else this one."""
        return self._originals.get(id(node), node)

    def read(self, node: exp.Case) -> Case:
        """What one of the script's CASEs gives for every value. Raises `NotRead` if not known."""
        if id(node) not in self._read:
            try:
                self._read[id(node)] = self._read_once(node)
            except NotRead as error:
                self._read[id(node)] = error
        if isinstance(answer := self._read[id(node)], NotRead):
            raise answer
        return answer

    def _read_once(self, node: exp.Case) -> Case:
        if node.meta.get("has_tag"):
            raise NotRead(_BY_JINJA)
        if node.meta.get("has_variable"):
            for part in node.find_all(exp.Literal):
                if _STAND_IN.search(part.name):
                    raise NotRead("has {}, which is not a constant", part)
        if self.language.name == "oracle":
            for text in [part for part in node.find_all(exp.Literal) if not part.name]:
                text.replace(exp.Null())  # which is what Oracle takes '' for
        return read_case(node, self.language.written, self.types)

    def line_of(self, branch: Branch) -> int:
        lines = branch.case.meta.get("branch_lines") or [branch.case.meta.get("case_line", 1)]
        return int(lines[min(branch.place, len(lines) - 1)])

    def shown(self, node: exp.Expr) -> str:
        """Some of the script's SQL on one short line, with its variables as they were typed."""
        return self.restored(excerpt(node, self.language.name))

    def why(self, error: NotRead) -> str:
        if error.part is None:
            return self.restored(error.reason)
        return error.reason.replace("{}", self.shown(error.part))

    def restored(self, text: str) -> str:
        typed = {number: variable for variable, number in self._variables.items()}
        return _STAND_IN.sub(lambda name: typed.get(int(name[1]), name[0]), text)

    def _hidden(self, variable: re.Match[str]) -> str:
        typed = variable[0]
        breaks = "\n" * typed.count("\n")
        if typed.startswith("{%"):
            return _TAG + breaks
        if _NO_SQL.match(typed):
            return breaks
        number = self._variables.setdefault(" ".join(typed.split()), len(self._variables))
        return f"bin2sql_variable_{number}_{breaks}"

    def _add(self, text: str, may_fail: bool) -> None:
        """Take in a text's statements. With `may_fail`, it is no error if they do not parse."""
        tokenizer = self._reader.tokenizer()
        try:
            tokens = tokenizer.tokenize(text)
        except SqlglotError:
            tokens = tokenizer.tokens
            rest = text[tokens[-1].end + 1 :] if tokens else text
            line = text.count("\n", 0, len(text) - len(rest.lstrip())) + 1
            self.errors.append((line, "a quote or a comment is not closed"))
            may_fail = True
        start = 0
        for place, token in enumerate([*tokens, None]):
            if token is None or token.token_type == TokenType.SEMICOLON:
                unread = tokens[start:place]
                while unread:
                    unread = self._add_statement(text, unread, may_fail)
                start = place + 1
            elif token.token_type in _QUOTED and _HAS_CASE.match(token.text):
                # The body of a function, or what a shell script hands to its client.
                errors = len(self.errors)
                verbatim = text.rfind(token.text, 0, token.end + 1)
                lines_above = text.count("\n", 0, token.start if verbatim < 0 else verbatim)
                self._add("\n" * lines_above + token.text, may_fail=True)
                del self.errors[errors:]

    def _add_statement(self, text: str, tokens: list[Token], may_fail: bool) -> list[Token]:
        """Take in the first statement of some tokens, and return those of any that follow it."""
        tokens = _without_preamble(tokens)
        spans = _spans(tokens)
        is_columns = bool(spans) and all(t.text == "(" for t in tokens[: spans[0].first])
        try:
            statement = self._parsed(text, [_SELECT, *tokens] if is_columns else tokens)
        except ParseError as error:
            statement = None
            place = error.errors[0] if error.errors else {}
            line = place.get("line") or tokens[0].line
            following = self._next_statement(tokens, line)
            if following and not any(span.first < following <= span.last for span in spans):
                self._add_statement(text, tokens[:following], may_fail)
                return tokens[following:] if spans else []
            if not (may_fail or self._needs_jinja(text, tokens)):
                near = self.restored(str(place.get("highlight")))[:40]
                problem = f"cannot be read as {self.language.name} SQL, near {near!r}"
                self.errors.append((line, problem))
        if statement is not None and not isinstance(statement, exp.Command):
            self.statements.append(statement)
            self._add_cases(statement, text, spans)
            return []
        for span in spans:  # each CASE may still parse by itself
            if span.outer is None:
                try:
                    alone = self._parsed(text, _with_alias(tokens, span))
                    self._add_cases(alone, text, spans)
                except ParseError:
                    is_templated = self._needs_jinja(text, tokens[span.first : span.last + 1])
                    self.cases.append(WrittenCase(None, span.line, is_templated=is_templated))
        return []

    def _next_statement(self, tokens: Sequence[Token], line: int) -> int:
        """The place of the token that starts a line and, with no semicolon, a statement; or 0."""
        if self.language.name not in _NEED_NO_SEMICOLON:
            return 0
        first = next((place for place, token in enumerate(tokens) if token.line == line), 0)
        return first if tokens[first].text.upper() in _STATEMENT_WORDS else 0

    def _parsed(self, text: str, tokens: list[Token]) -> exp.Expr:
        try:
            statement = self._reader.parser().parse(tokens, text)[0]
        except ParseError:
            raise
        except Exception:  # sqlglot's builders of functions fail in many ways on odd arguments
            statement = None
        if statement is None:
            raise ParseError.new("", line=tokens[0].line, highlight=tokens[0].text)
        return statement

    def _needs_jinja(self, text: str, tokens: Sequence[Token]) -> bool:
        """Whether tags or macros write part of some SQL, so that it need not parse without them."""
        before = text[max(tokens[0].start - 200, 0) : tokens[0].start].rpartition(";")[2]
        sql = before + text[tokens[0].start : tokens[-1].end + 1]
        variables = (self.restored(name[0]) for name in _STAND_IN.finditer(sql))
        return _TAG in sql or any(map(_MACRO_CALL.match, variables))

    def _add_cases(self, tree: exp.Expr, text: str, spans: list[Span]) -> None:
        self.trees.append(tree)
        starts = [span.start for span in spans]
        copies: dict[tuple[int, str], list[WrittenCase]] = {}  # by their SELECT and their text
        for node in tree.find_all(exp.Case, bfs=False) if spans else ():
            span = _span_of(node, spans, starts)
            if span is None:  # sqlglot has made it of some function
                continue
            sql = text[span.start : span.end]
            node.meta.update(
                case_line=span.line,
                branch_lines=span.branch_lines,
                has_tag=_TAG in sql,
                has_variable="bin2sql_variable_" in sql,
            )
            if not _is_inner(node):
                key = id(node.find_ancestor(exp.Select)), _LAYOUT.sub(" ", sql)
                copies.setdefault(key, []).append(self._named(node, span.line))
        for same in copies.values():
            # A SELECT repeats a CASE where it cannot use an alias, as in a GROUP BY.
            originals = [case for case in same if case.output] or same[:1]
            self.cases += originals
            for case in same:
                if case not in originals:
                    self._originals[id(case.node)] = originals[0].parsed
        if _TAG in text:
            for column in tree.find_all(exp.Alias):
                places = [part.meta["start"] for part in column.walk() if "start" in part.meta]
                column.meta["has_tag"] = (
                    _TAG in text[min(places, default=0) : max(places, default=0)]
                )

    def _named(self, node: exp.Case, line: int) -> WrittenCase:
        output: exp.Expr = node
        while isinstance(output.parent, _AROUND_CASE) and output.arg_key == "this":
            output = output.parent
        holder = output.parent
        if isinstance(holder, exp.Alias):
            return WrittenCase(node, line, self.restored(holder.alias), output)
        if isinstance(holder, exp.EQ) and isinstance(holder.parent, exp.Update):
            return WrittenCase(node, line, self.restored(holder.this.name), output)
        if isinstance(holder, exp.Select) and output.arg_key == "expressions":
            return WrittenCase(node, line, None, output)
        holder = node.find_ancestor(exp.Alias, exp.Select)
        is_named = isinstance(holder, exp.Alias)
        return WrittenCase(node, line, self.restored(holder.alias) if holder and is_named else None)


def _without_preamble(tokens: list[Token]) -> list[Token]:
    """A statement's tokens, less any variables before its first word, such as `{{ header }}`."""
    from_first_word = list(dropwhile(lambda token: _STAND_IN.fullmatch(token.text), tokens))
    if from_first_word and from_first_word[0].text.upper() in _STATEMENT_WORDS:
        return from_first_word
    return tokens


def _is_inner(node: exp.Case) -> bool:
    """Whether a CASE is the whole result of a branch of another."""
    part: exp.Expr = node
    while isinstance(part.parent, exp.Paren):
        part = part.parent
    if part.arg_key == "true":
        return part.parent is not None and part.parent.arg_key == "ifs"
    return part.arg_key == "default" and isinstance(part.parent, exp.Case)


def too_large() -> Bin2SqlError:
    return Bin2SqlError(f"the SQL is over the limit of {MAX_BYTES // 10**6} MB. Split it up.")


def _spans(tokens: Sequence[Token]) -> list[Span]:
    """Each CASE of a statement, in the order in which they start."""
    spans: list[Span] = []
    unclosed: list[Span] = []
    brackets = 0
    for place, token in enumerate(tokens):
        kind = token.token_type
        if kind == TokenType.L_PAREN:
            brackets += 1
        elif kind == TokenType.R_PAREN:
            brackets -= 1
        elif kind == TokenType.CASE and (not place or tokens[place - 1].text.upper() != "END"):
            outer = unclosed[-1] if unclosed else None
            spans.append(Span(place, place, token.start, token.end, token.line, outer=outer))
            unclosed.append(spans[-1])
        elif unclosed and kind in (TokenType.WHEN, TokenType.ELSE):
            unclosed[-1].branch_lines.append(token.line)
        elif unclosed and kind == TokenType.END:
            span = unclosed.pop()
            span.last, span.end = place, token.end + 1
        if brackets + len(unclosed) > MAX_NESTING:
            raise Bin2SqlError(
                f"line {token.line} has brackets and CASEs over the limit of {MAX_NESTING} deep. "
                "Split the SQL up."
            )
    return spans


def _span_of(node: exp.Case, spans: Sequence[Span], starts: Sequence[int]) -> Span | None:
    """sqlglot gives places only to names and literals, so a CASE is found by one of its own."""
    for part in node.walk(bfs=False, prune=lambda p: p is not node and isinstance(p, exp.Case)):
        if isinstance(part, exp.Identifier | exp.Literal) and "start" in part.meta:
            place = part.meta["start"]
            before = bisect_right(starts, place)
            span = spans[before - 1] if before else None
            while span and span.end <= place:
                span = span.outer
            return span
    return None


def _with_alias(tokens: list[Token], span: Span) -> list[Token]:
    """The tokens of a CASE, and of its alias if it is a whole column."""
    following = [token.token_type for token in tokens[span.last + 1 : span.last + 3]]
    alias_length = 0
    if span.first == 0 or tokens[span.first - 1].token_type in _BEFORE_COLUMN:
        if following[:1] == [TokenType.ALIAS]:
            alias_length = 2
        elif following[:1] in ([TokenType.VAR], [TokenType.IDENTIFIER]):
            alias_length = 1
    return tokens[span.first : span.last + 1 + alias_length]


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Keep sqlglot from logging each statement that it has no grammar for."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
