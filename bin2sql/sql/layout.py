"""Laying SQL out for people to read."""

from collections.abc import Iterable, Sequence

WIDTH = 88
_RUN_ON_WIDTH = 140
# The most terms in one sum or call. Engines limit an expression's depth and a call's arguments.
RUN = 50


def indent(sql: str, spaces: int = 2) -> str:
    """Move every line right. Safe for generated SQL, whose literals hold no line breaks."""
    margin = " " * spaces
    return margin + sql.replace("\n", "\n" + margin)


def filled(items: Iterable[str], separator: str = ",") -> str:
    """Items in a list, as many to a line as fit."""
    lines: list[list[str]] = []
    room = 0
    for item in items:
        if len(item) > room:
            lines.append([])
            room = WIDTH
        lines[-1].append(item)
        room -= len(item) + len(separator) + 1
    return f"{separator}\n".join(map(f"{separator} ".join, lines))


def run_on(sql: str) -> str:
    """SQL that nobody reviews, such as probes, on few lines. No literal holds a line break."""
    lines: list[str] = []
    for line in filter(None, map(str.strip, sql.split("\n"))):
        if lines and "--" not in lines[-1] and len(lines[-1]) + len(line) < _RUN_ON_WIDTH:
            lines[-1] += f" {line}"
        else:
            lines.append(line)
    return "\n".join(lines)


def bracketed(sql: str) -> str:
    return f"(\n{indent(sql)}\n)"


def runs(terms: Sequence[str]) -> list[Sequence[str]]:
    return [terms[start : start + RUN] for start in range(0, len(terms), RUN)]


def case(branches: Iterable[str]) -> str:
    return "CASE\n" + indent("\n".join(branches)) + "\nEND"


def query(items: Iterable[str], source: str, joins: Iterable[str] = ()) -> str:
    return "\n".join(["SELECT", indent(",\n".join(items)), f"FROM {source}", *joins])


def group_by(
    rows: str, keys: Sequence[str], totals: Sequence[str] = (), finer: Sequence[str] = ()
) -> str:
    """A query for the keys and totals of each group of another's rows, and last their count `n`.

    The columns in `finer` part the groups too, but are not selected.
    """
    selected = query([*keys, *totals, "COUNT(*) AS n"], f"(\n{rows}\n) AS grouped")
    return f"{selected}\nGROUP BY {', '.join([*keys, *finer])}"


def sum_sql(terms: Sequence[str]) -> str:
    """A sum, with a long one in bracketed runs, as engines limit the depth of an expression."""
    while len(terms) > RUN:
        terms = [bracketed("\n+ ".join(run)) for run in runs(terms)]
    return "\n+ ".join(terms)
