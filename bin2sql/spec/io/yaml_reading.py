"""YAML as mappings, lists and text, with no guess at what a scalar means."""

import json
import re
from typing import Any

import yaml

from bin2sql.errors import Bin2SqlError

Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 20
# Aliases may stand for this many characters in all, or this many times the document's own.
_ALIASED_SIZE, _ALIASED_TIMES = 1_000_000, 20
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)


class Quoted(str):
    """A scalar that was written in quotes."""

    __slots__ = ()


class BlockMapping(dict[str, Any]):
    """A mapping written one key per line. `spans` has each entry's place in the text."""

    spans: list[tuple[int, int]]


class BlockList(list[Any]):
    """A list written one item per line. `spans` has each item's place in the text."""

    spans: list[tuple[int, int]]


def parse_yaml(text: str) -> Any:
    """The document, in which every scalar is text.

    >>> parse_yaml("codes: [NO, 007, 1e-07]")
    {'codes': ['NO', '007', '1e-07']}
    """
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise Bin2SqlError(
            f"line {line} is not valid YAML ({error.problem}). "
            "Check its indentation, brackets and quotes."
        ) from None
    except yaml.YAMLError:
        raise Bin2SqlError("it holds a control character, so it is not valid YAML.") from None


def guess(node: Any) -> Any:
    """A node whose type no feature decides, with unquoted scalars read as JSON reads them."""
    if isinstance(node, dict):
        return {str(key): guess(value) for key, value in node.items()}
    if isinstance(node, list):
        return [guess(item) for item in node]
    if isinstance(node, Quoted) or not _JSON_SCALAR.fullmatch(node):
        return str(node)
    return json.loads(node)


def is_blank(node: Any) -> bool:
    """Whether a key was given no value."""
    return type(node) is str and node in ("", "~", "null")


def with_nulls(node: Any) -> Any:
    """The node, with None for each `null` that is not in quotes."""
    if isinstance(node, dict):
        return {key: with_nulls(item) for key, item in node.items()}
    if isinstance(node, list):
        return [with_nulls(item) for item in node]
    return None if is_blank(node) else node


class _Reader:
    """Builds nodes straight from parser events: several times as fast as `yaml.compose`."""

    def __init__(self, text: str) -> None:
        # JSON writes an emoji as two escapes, which YAML parsers refuse.
        if text.lstrip().startswith("{") and re.search(r"\\ud[89ab]", text, re.IGNORECASE):
            text = re.sub(r"\\\\|(\\ud[89ab]..\\ud[c-f]..)", _joined, text, flags=re.IGNORECASE)
        self.next = Parser(text).get_event
        self.anchors: dict[str, Any] = {}
        self.room = max(_ALIASED_SIZE, _ALIASED_TIMES * len(text))  # left for aliases
        self.last: Any = None  # the latest event that ends on text of its own

    def document(self) -> Any:
        self.next()
        if isinstance(self.next(), yaml.StreamEndEvent):
            return ""
        root = self.node(self.next(), 0)
        self.next()
        if not isinstance(self.next(), yaml.StreamEndEvent):
            raise Bin2SqlError("it holds several YAML documents. Remove the second `---`.")
        return root

    def node(self, event: Any, depth: int) -> Any:
        kind, node = type(event), None
        if kind is yaml.ScalarEvent:
            self.last, node = event, Quoted(event.value) if event.style else event.value
        elif kind is yaml.AliasEvent:
            self.last, node = event, self.anchors.get(event.anchor)
            if node is None:
                raise _at(event, f"*{event.anchor} has no anchor. If it is text, quote it.")
            self.expand(event, node, depth)
            return node
        elif depth > _MAX_DEPTH:
            raise _at(event, f"nesting is over the limit of {_MAX_DEPTH} levels.")
        else:
            node = self.collection(event, depth + 1)
        if event.tag or (event.anchor and node == ""):
            raise _at(event, "text that starts with ! or & must be in quotes.")
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def expand(self, alias: Any, node: Any, depth: int) -> None:
        """Hold what an alias stands for to the limits, as if it were written out."""
        self.room -= len(node) + len(", ''") if isinstance(node, str) else 1
        if self.room < 0 or depth > _MAX_DEPTH:
            raise _at(alias, "aliases repeat or nest too much. Write the values out instead.")
        if not isinstance(node, str):
            for item in node.values() if isinstance(node, dict) else node:
                self.expand(alias, item, depth + 1)

    def collection(self, start: Any, depth: int) -> Any:
        is_list, flow = type(start) is yaml.SequenceStartEvent, start.flow_style
        end = yaml.SequenceEndEvent if is_list else yaml.MappingEndEvent
        node: Any = ([] if flow else BlockList()) if is_list else ({} if flow else BlockMapping())
        spans = []
        while type(event := self.next()) is not end:
            item = self.node(event, depth)
            if is_list:
                node.append(item)
            elif not isinstance(item, str):
                raise _at(event, "a key must be text. Put it in quotes.")
            elif item in node:
                raise _at(event, f"{item!r} is given twice. Remove one.")
            else:
                node[str(item)] = self.node(self.next(), depth)
            if not flow:
                spans.append((event.start_mark.index, self.last.end_mark.index))
        if flow:
            self.last = event
        else:
            node.spans = spans
        return node


def _joined(match: re.Match[str]) -> str:
    return str(json.loads(f'"{match[1]}"')) if match[1] else match[0]


def _at(event: Any, problem: str) -> Bin2SqlError:
    return Bin2SqlError(f"line {event.start_mark.line + 1}: {problem}")
