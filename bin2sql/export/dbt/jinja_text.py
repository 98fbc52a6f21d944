"""Finished SQL as the text of a dbt file, in which no user's text is ever evaluated."""

import json
import re
from collections.abc import Callable, Mapping, Sequence

from bin2sql.export.dbt.names import SpecNames
from bin2sql.sql.dialects.dialect import Dialect

# Generated SQL holds no control character but the line break, so no user's text can pass for this.
_SLOT_MARK = "\0"
# A brace that Jinja would read as part of a tag, alone or with a slot after it.
_ACTIVE_BRACE = re.compile(r"\{(?=[{%#]|\Z)|(?<=[%#])\}")

# Conditions in Jinja. A model is also compiled for the docs, and for a unit test.
IS_BUILDING = (
    'execute and flags.WHICH in ["build", "run", "snapshot", "retry"]'
    ' and model.resource_type in ["model", "snapshot"]'
)
NOT_UNIT_TEST = 'model.resource_type != "unit_test"'


def slot(expression: str) -> str:
    """A stand-in, within SQL, for a Jinja expression that dbt works out when it compiles."""
    return f"{_SLOT_MARK}{expression}{_SLOT_MARK}"


def template(sql: str) -> str:
    """SQL as Jinja that gives exactly that text, with its slots filled.

    >>> print(template(slot("column") + " IN ('{a}', '{{b}}')"))
    {{ column }} IN ('{a}', '{{ "{" }}{b}}')
    """
    parts = sql.rstrip().split(_SLOT_MARK)
    parts[0::2] = [_ACTIVE_BRACE.sub(r'{{ "\g<0>" }}', text) for text in parts[0::2]]
    parts[1::2] = [f"{{{{ {expression} }}}}" for expression in parts[1::2]]
    return "".join(parts)


def quoted(text: str) -> str:
    """Text as a Jinja string. Its line breaks stay, so that a diff shows the lines that changed.

    >>> print(quoted("'it''s'"), quoted('"km"'))
    "'it''s'" '"km"'
    """
    escaped = "\n".join(json.dumps(line, ensure_ascii=False)[1:-1] for line in text.split("\n"))
    if '"' in text and "'" not in text and "\\" not in text:
        return "'" + escaped.replace('\\"', '"') + "'"
    return f'"{escaped}"'


def refusal(message: str) -> str:
    """Jinja that stops the compilation."""
    return f"{{{{ exceptions.raise_compiler_error({quoted(message)}) }}}}"


def branches(by_condition: Mapping[str, str], otherwise: str | None = None) -> str:
    """Jinja that gives the text of the first condition that holds, and no blank lines."""
    lines: list[str] = []
    for condition, text in by_condition.items():
        lines.append(_branch(f"{{%{'- elif' if lines else ' if'} {condition} -%}}", text))
    if otherwise is not None:
        lines.append(_branch("{%- else -%}", otherwise))
    return "\n".join([*lines, "{%- endif %}"])


def _branch(tag: str, text: str) -> str:
    return f"{tag}\n{text}" if "\n" in text else f"{tag} {text.lstrip()}"


def by_dialect(
    names: SpecNames, dialects: Sequence[Dialect], jinja: Callable[[Dialect], str]
) -> str:
    """The Jinja for the adapter in use. Dialects that agree share one copy."""
    sharing: dict[str, list[str]] = {}
    for dialect in dialects:
        sharing.setdefault(jinja(dialect).rstrip(), []).append(dialect.name)
    if len(sharing) == 1:
        return next(iter(sharing))
    in_use = names.call("dialect") + "()"
    return branches({f"{in_use} in {json.dumps(users)}": text for text, users in sharing.items()})
