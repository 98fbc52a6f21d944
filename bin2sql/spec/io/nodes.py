"""Reading and writing the values and the records that a spec file is made of.

A record's keys are the fields of its dataclass. A field with no default is a required key, and a
field's type says how it is read and written. So a new field of a plain type needs no code here.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.spec.io.yaml_reading import guess, is_blank
from bin2sql.spec.io.yaml_writing import Node, inline
from bin2sql.spec.records import BinWeight, CurveRecord, Strength
from bin2sql.spec.validation import as_list, under_key
from bin2sql.spec.values import Value, spell

Record = TypeVar("Record")
Reader = Callable[[Any], Any]


# Reading values


def read_entries(
    node: Any, keys: Collection[str], required: Collection[str] = ()
) -> dict[str, Any]:
    """The entries of a mapping that have a value. An unknown or a missing key is refused."""
    if not isinstance(node, dict):
        raise Bin2SqlError(f"expected `key: value` lines with keys among {', '.join(keys)}.")
    for key in node:
        if key not in keys:
            raise unknown("key", key, keys)
    entries = {key: value for key, value in node.items() if not is_blank(value)}
    for key in required:
        if key not in entries:
            raise Bin2SqlError(f"`{key}` is missing. Add it.")
    return entries


def read_text(node: Any) -> str:
    if not isinstance(node, str):
        raise Bin2SqlError("expected one value, not a list or a mapping.")
    return str(node)


def read_scalar(node: Any) -> Any:
    """One value of any type: text if it is in quotes, and otherwise as JSON would read it."""
    read_text(node)
    return guess(node)


def read_number(node: Any) -> float:
    try:
        return int(node) if node.lstrip("-").isdigit() else float(node)
    except (AttributeError, ValueError):
        raise Bin2SqlError(
            f"{node!r} is not a number. Undo the edit, or delete this key and its lines."
        ) from None


def read_whole(node: Any) -> int:
    value = read_scalar(node)
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 != 0:
        raise Bin2SqlError(f"{node!r} is not a whole number. Only those add up alike everywhere.")
    return int(value)


def read_switch(node: Any) -> bool:
    value = read_scalar(node)
    if not isinstance(value, bool):
        raise Bin2SqlError(f"expected true or false, and not {str(node)!r}.")
    return value


def read_row_count(node: Any) -> int:
    rows = read_number(node)
    if not isinstance(rows, int) or rows < 0:
        raise Bin2SqlError(f"{node!r} is not a number of rows. Undo the edit, or delete this key.")
    return rows


def read_amount(node: Any) -> float:
    """A weight, or a number of effective rows."""
    value = read_number(node)
    if not 0 <= value < math.inf:
        raise Bin2SqlError(f"{node!r} is not 0 or more. Undo the edit, or delete this key.")
    return value


def read_bin_weight(node: Any) -> BinWeight:
    if not isinstance(node, list) or len(node) != 2:
        raise Bin2SqlError(
            f"expected [weight, effective rows], not {node!r}. Undo the edit, or delete this key."
        )
    return BinWeight(*map(read_amount, node))


def _read_options(node: Any) -> Any:
    """A mapping with any keys and any JSON values."""
    return guess(node if isinstance(node, dict) else read_entries(node, keys=()))


def read_mapping(node: Any, contents: str) -> dict[str, Any]:
    """A mapping with any keys. `contents` completes the words "a mapping from"."""
    if not isinstance(node, dict):
        raise Bin2SqlError(f"expected a mapping from {contents}.")
    return node


def _read_texts(node: Any) -> dict[str, str]:
    reasons = read_mapping(node, "each name to its reason")
    return {str(name): read_text(reason) for name, reason in reasons.items()}


def as_it_is(node: Any) -> Any:
    """The reader of a value that its record checks."""
    return node


def list_of(read_item: Reader) -> Reader:
    """A reader of a list, which gives a tuple of its items."""
    return lambda node: tuple(map(read_item, as_list(node)))


# Writing values


def present(**nodes: Node | None) -> dict[str, Node]:
    """A mapping of those nodes that are not None or empty."""
    return {key: node for key, node in nodes.items() if node}


def optional(value: object) -> str | None:
    return None if value is None else inline(value)


def value_list(values: Iterable[Value]) -> tuple[str, ...]:
    """A list of a feature's values, of which text and times may need quotes."""
    return tuple(
        inline(spell(value)) if isinstance(value, str | datetime) else spell(value)
        for value in values
    )


def _text_lines(texts: Mapping[str, str]) -> Node:
    return {key: inline(text) for key, text in texts.items()}


def _any_value(value: Any) -> Node:
    """A value on one line, or a list that may wrap."""
    return tuple(map(inline, value)) if isinstance(value, tuple) else inline(value)


# Records


@dataclass(frozen=True)
class _Form:
    """How a field of one type is read and written."""

    read: Reader
    write: Callable[[Any], Node | None]


_FORMS: dict[Any, _Form] = {
    bool: _Form(read_switch, inline),
    int: _Form(read_number, inline),
    float: _Form(read_number, inline),
    str: _Form(read_text, inline),
    tuple[int, ...]: _Form(list_of(read_whole), value_list),
    tuple[float, ...]: _Form(list_of(read_number), value_list),
    tuple[str, ...]: _Form(list_of(read_text), lambda texts: [inline(text) for text in texts]),
    tuple[BinWeight, ...]: _Form(list_of(read_bin_weight), lambda pairs: tuple(map(inline, pairs))),
    Mapping[str, str]: _Form(_read_texts, _text_lines),
    Mapping[str, Any]: _Form(_read_options, inline),
}
_ON_ONE_LINE = (CurveRecord, Strength)


@cache
def _form_of(field_type: Any) -> _Form:
    """The form of a type. A value of a type that has none is left for its record to check."""
    if field_type in _FORMS:
        return _FORMS[field_type]
    if isinstance(field_type, type) and is_dataclass(field_type):
        write = record_line if field_type in _ON_ONE_LINE else record_node
        return _Form(lambda node: read_record(field_type, node), write)
    if get_origin(field_type) is tuple:
        read_item = _form_of(get_args(field_type)[0]).read
        return _Form(list_of(read_item), lambda records: list(map(record_line, records)))
    return _Form(as_it_is, _any_value)


@cache
def key_types(kind: Any) -> dict[str, Any]:
    """The keys of a kind of record, each with the type of its value when it has one."""
    return {
        field.name: get_args(field.type)[0] if isinstance(field.type, UnionType) else field.type
        for field in fields(kind)
        if field.init and field.metadata.get("saved", True)
    }


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    """The value of each field when its key is absent, or `MISSING` if the key is required."""
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(kind)
    }


@cache
def required_keys(kind: Any) -> list[str]:
    return [key for key in key_types(kind) if _defaults(kind)[key] is MISSING]


def read_record(kind: Callable[..., Record], node: Any, **readers: Reader) -> Record:
    """A record from a mapping. A key among `readers` is read by that, and not by its type."""
    entries = read_entries(node, key_types(kind), required_keys(kind))
    return kind(**{key: _reader(kind, key, readers)(entry) for key, entry in entries.items()})


def read_fields(kind: Any, entries: Mapping[str, Any], **readers: Reader) -> dict[str, Any]:
    """Some fields of a large record, read as `read_record` reads them. An error names its key."""
    values = {}
    for key, entry in entries.items():
        with under_key(key):
            values[key] = _reader(kind, key, readers)(entry)
    return values


def _reader(kind: Any, key: str, readers: Mapping[str, Reader]) -> Reader:
    return readers.get(key) or _form_of(key_types(kind)[key]).read


def record_node(record: Any, order: Sequence[str] = (), /, **nodes: Node | None) -> dict[str, Node]:
    """A record as a mapping, without the fields that have their defaults.

    The keys in `order` come first, and any digest last. A key among `nodes` is written as that
    node, and not by its type.
    """
    types, defaults = key_types(record.__class__), _defaults(record.__class__)
    for key, field_type in types.items():
        if key not in nodes and (value := getattr(record, key)) != defaults[key]:
            nodes[key] = _form_of(field_type).write(value)
    others = [key for key in types if key not in (*order, "digest")]
    return present(**{key: nodes.get(key) for key in (*order, *others, "digest")})


def record_line(record: object) -> str:
    """A record on one line, without the fields that are None."""
    return inline({key: value for key, value in vars(record).items() if value is not None})
