"""Naming an option as its caller spells it: a flag on the command line, a keyword in Python.

A message marks each option with `flag` or `switch`, and each command with `command`. The mark gives
the words for whoever is calling at that moment, so it belongs in a function and not in a constant.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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


def is_on_command_line() -> bool:
    return _on_command_line.get()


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
