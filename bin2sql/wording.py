"""Naming an option as its caller spells it: a flag on the command line, a keyword in Python.

A message marks each option with `flag` or `switch`, and each command with `command`. The mark gives
the words for whoever is calling at that moment, so it belongs in a function and not in a constant.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bin2sql.options import RECORDS, options_of

_on_command_line = ContextVar("on_command_line", default=False)

# The flags whose keyword is not their own name.
_KEYWORDS = {
    "--from": "table",
    "--type": "types",
    "--set": "settings",
    "--spec": "into",
    "-f": "features",
}
_FIELDS_OF_DBT = {
    "--dbt-target": "target",
    "--project-dir": "project_dir",
    "--profiles-dir": "profiles_dir",
}
_QUOTED = re.compile(r"""\$?('.*'|".*")""")
_NUMBER = re.compile(r"\d+(\.\d+)?")


@contextmanager
def on_command_line() -> Iterator[None]:
    """Keep the flags in the messages that are made while the block runs."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def flag(name: str, value: object = None) -> str:
    """An option that takes a value, with or without one.

    >>> print(flag("--from"), flag("--skip", 1), flag("--where", ""), flag("--type", "zip=text"))
    `table` skip=1 where="" types={"zip": "text"}
    """
    typed = None if value is None else _as_typed(str(value))
    if _on_command_line.get():
        return name if typed is None else f"{name} {typed}"
    if name in _FIELDS_OF_DBT:
        return f"`Dbt({_FIELDS_OF_DBT[name]}={typed or '...'})`"
    if typed is None:
        return f"`{_keyword(name)}`"
    quoted = _QUOTED.fullmatch(typed)
    if name == "--type":
        column, _, kind = (typed[1:-1] if quoted else typed).rpartition("=")
        return f'types={{"{column}": "{kind}"}}'
    if typed == "spaces":  # our own word, which would pass for the text between the fields
        return f'{_keyword(name)}="spaces" (as {name} spaces)'
    if quoted:
        return f"{_keyword(name)}={quoted[1]}"
    return (
        f"{_keyword(name)}={typed}" if _NUMBER.fullmatch(typed) else f'{_keyword(name)}="{typed}"'
    )


def switch(name: str) -> str:
    """An option that takes no value.

    >>> print(switch("--join-tables"), switch("--no-header"))
    join_tables=True header=False
    """
    if _on_command_line.get():
        return name
    if name.startswith("--no-"):
        return f"{_keyword(name.removeprefix('--no-'))}=False"
    return f"{_keyword(name)}=True"


def command(line: str) -> str:
    """A command line, or the call that does the same, between backticks.

    >>> print(command("bin2sql recount DATA --target COLUMN"))
    `bin2sql.recount(spec, data, target="COLUMN")`
    """
    if _on_command_line.get():
        return f"`{line}`"
    start, *options = re.split(r" (?=--)", line.removeprefix("bin2sql "))
    name, _, data = start.partition(" ")
    arguments = [] if name == "fit" else ["spec"]
    if data or name == "scorecard":
        arguments.append("data")
    for option in options:
        option_name, _, value = option.partition(" ")
        if option_name != "--check":  # in Python, the caller has the text to compare
            arguments.append(flag(option_name, value) if value else switch(option_name))
    return f"`bin2sql.{name}({', '.join(arguments)})`"


def _keyword(name: str) -> str:
    return _KEYWORDS.get(name, name.lstrip("-").replace("-", "_"))


def _as_typed(value: str) -> str:
    """A value as a shell takes it, if it is empty or has a space."""
    needs_quotes = not value or (" " in value and not _QUOTED.fullmatch(value))
    return f'"{value}"' if needs_quotes else value


# For the messages that have no marks yet

# The flags whose keyword is not their own name.
_KEYWORDS_PLAIN = {
    "from": "table",
    "type": "types",
    "set": "settings",
    "spec": "into",
    "f": "features",
}
_OF_DBT = {"dbt-target": "target", "project-dir": "project_dir", "profiles-dir": "profiles_dir"}
_DECLARED = {name.replace("_", "-"): option for name, option in options_of(*RECORDS).items()}
_SWITCHES = (
    *(flag for flag, option in _DECLARED.items() if option.kind is bool),
    *("joint", "join-tables", "header", "templated"),
)
_NAME_IN_QUOTES = r"""("[^"]*"|'[^']*')"""
# What a message may give as a flag's value.
_VALUES = {
    "date-format": r"%[^\s,;`]*[^\s,.;`]",
    "dbt-target": r'""',
    "decimal": r"[.,]",
    "delimiter": r"'.'|[,;|:]|tab\b|spaces\b",
    "dialect": r"(?<=Use --dialect )\w+",
    "emit": r"\w+",
    "encoding": r"[a-z]+-?\d+\w*|gbk",
    "every": r"month\b",
    "exclude": _NAME_IN_QUOTES,
    "protected": _NAME_IN_QUOTES,
    "count": r'""',
    "folds": r"\d+",
    "holdout": r'"[^"]*"',
    "key": r'""',
    "max-psi": r"\d+\.\d+",
    "name-case": r"keep\b|lower\b|upper\b",
    "skip": r"\d+",
    "target": r"COLUMN\b",
    "type": r"'?[^=\n]{1,250}=(?:text|number|integer|date|timestamp|timestamptz|boolean)\b'?",
    "weight": r'""',
    "where": r'"[^"]*"',
}
_OTHERS = (
    *_DECLARED,
    *("by", "data", "engine", "prefix", "schema", "sheet", "sql", "value", "no-header"),
    *("development", "against"),
)
_NAMES = sorted({*_KEYWORDS_PLAIN, *_OF_DBT, *_SWITCHES, *_VALUES, *_OTHERS}, key=len, reverse=True)
_FLAG = re.compile(rf"(?<![\w'-])(?:--({'|'.join(_NAMES)})|-(f))(?![\w-])")
_COMMAND = re.compile(r"`(?:bin2sql )?(fit|recount|generate|scorecard)( DATA)?((?: [^`]*)?)`")
_QUOTED_PLAIN = r"""(?<!\w)(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")(?!\w)"""
# Only the rare texts that look like a flag or a command are held.
_users_texts: set[str] = set()


def keep_as_typed(text: str) -> None:
    """Hear of a user's name or path, which messages may show without quotes."""
    if _FLAG.search(text) or _COMMAND.search(text):
        _users_texts.add(text)


def is_on_command_line() -> bool:
    return _on_command_line.get()


def in_callers_words(message: str) -> str:
    """The message as it is on the command line, or else for Python.

    >>> print(in_callers_words("Give --from, or run `bin2sql recount DATA --target COLUMN`."))
    Give `table`, or run `bin2sql.recount(spec, data, target="COLUMN")`.
    >>> print(in_callers_words("Pass --type zip=text or --skip 1, with --force."))
    Pass types={"zip": "text"} or skip=1, with force=True.
    """
    if _on_command_line.get() or "(as --" in message:
        return message
    return _with_keywords(_with_calls(message))


def _our_own(pattern: re.Pattern[str], message: str) -> Iterator[re.Match[str]]:
    """The matches that do not start within a user's text."""
    names = [rf"(?<![\w-]){re.escape(text)}(?![\w-])" for text in _users_texts.copy()]
    spans = [text.span() for form in (_QUOTED_PLAIN, *names) for text in re.finditer(form, message)]
    for match in pattern.finditer(message):
        if not any(start <= match.start() < end for start, end in spans):
            yield match


def _with_calls(message: str) -> str:
    for command in reversed(list(_our_own(_COMMAND, message))):
        message = message[: command.start()] + _as_call(command) + message[command.end() :]
    return message


def _as_call(command: re.Match[str]) -> str:
    name, data, flags = command.groups()
    if "--recipe" in flags:  # which only the command line reads
        return command[0]
    flags = flags.replace(" --check", "")  # in Python, the caller has the text to compare
    arguments = [] if name == "fit" else ["spec"]
    if data or name == "scorecard":
        arguments.append("data")
    arguments += [_with_keywords(flag) for flag in re.split(r" (?=--)", flags) if flag.strip()]
    return f"`bin2sql.{name}({', '.join(arguments)})`"


def _with_keywords(message: str) -> str:
    pieces, done = [], 0
    for flag in _our_own(_FLAG, message):
        name = flag[1] or flag[2]
        value = re.compile(f" ({_VALUES.get(name, '(?!)')})").match(message, flag.end())
        if flag.start() >= done:
            pieces += [
                message[done : flag.start()],
                _keyword_plain(name, value[1] if value else None),
            ]
            done = (value or flag).end()
    return "".join(pieces) + message[done:]


def _keyword_plain(flag: str, value: str | None) -> str:
    keyword = _KEYWORDS_PLAIN.get(flag, flag.replace("-", "_"))
    if flag == "no-header":
        return "header=False"
    if flag in _OF_DBT:
        return f"`Dbt({_OF_DBT[flag]}={value or '...'})`"
    if value is None:
        return f"{keyword}=True" if flag in _SWITCHES else f"`{keyword}`"
    if flag == "type":
        column, _, kind = value.strip("'").rpartition("=")
        return f'types={{"{column}": "{kind}"}}'
    if value == "spaces":  # our own word, which would pass for the text between the fields
        return f'{keyword}="spaces" (as --{flag} spaces)'
    is_literal = value[0] in "'\"" or flag in ("skip", "max-psi", "folds")
    return f"{keyword}={value}" if is_literal else f'{keyword}="{value}"'
