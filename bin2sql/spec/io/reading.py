"""Reading the text of a spec file as a Binning."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bin2sql.disk import DATABASE_SUFFIXES, DBT_PROJECT_FILE, absolute_path
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.nodes import (
    Reader,
    as_it_is,
    key_types,
    list_of,
    read_amount,
    read_bin_weight,
    read_entries,
    read_fields,
    read_number,
    read_record,
    read_row_count,
    read_scalar,
    read_text,
    required_keys,
)
from bin2sql.spec.io.scorecard import read_scorecard
from bin2sql.spec.io.yaml_reading import parse_yaml, with_nulls
from bin2sql.spec.records import CategoryCounts, DataRecord, OutputRecord, Statistics, Target
from bin2sql.spec.rules import id_of
from bin2sql.spec.validation import MAX_NAME

VERSION = 1
# The keys at the top that make up the target, and its field for each.
_TARGET_KEYS = {"target": "name", "positive": "positive", "classes": "classes", "weight": "weight"}
TOP_KEYS = ("version", *dict.fromkeys([*_TARGET_KEYS, *key_types(Binning)]))
# Each key of an output, and its field. `from` is no name that a field can have.
OUTPUT_KEYS = {"from" if name == "table" else name: name for name in key_types(OutputRecord)}
FEATURE_KEYS = [key for key in key_types(Feature) if key != "name"]
_NOT_OF_AN_AXIS = ("cross", "combinations", "statistics", "reason", "reasons")
_AXIS_KEYS = [key for key in key_types(Feature) if key not in _NOT_OF_AN_AXIS]


def read_spec(text: str, folder: Path = Path()) -> Binning:
    """The spec of a file in `folder`, from which its paths lead."""
    return from_document(parse_yaml(text), folder, text)


def from_document(document: Any, folder: Path, text: str | None = None) -> Binning:
    """A Binning from `parse_yaml`'s result."""
    if not isinstance(document, dict) or "version" not in document:
        raise Bin2SqlError(
            "a spec starts with `version: 1` and has `features`. "
            "If this is a recipe, pass it to `bin2sql fit --recipe`."
        )
    if document["version"] != str(VERSION):
        raise Bin2SqlError(
            f"`version` is {document['version']}, and this bin2sql reads version {VERSION}. "
            "For a newer spec, upgrade bin2sql."
        )
    entries = read_entries(document, TOP_KEYS)
    target = _target(entries)
    nodes = entries.pop("features", None)
    if not isinstance(nodes, dict) or not nodes:
        raise Bin2SqlError("`features` must map at least one column name to its bins.")
    features = {name: _feature(name, node, target, folder) for name, node in nodes.items()}
    fields = read_fields(
        Binning,
        {key: entry for key, entry in entries.items() if key not in ("version", *_TARGET_KEYS)},
        data=partial(_data, folder=folder),
        outputs=list_of(partial(_output, folder=folder)),
        scorecard=read_scorecard,
    )
    return Binning(features, target, text=text, **fields)


def _target(entries: Mapping[str, Any]) -> Target:
    readers = {"target": read_text, "positive": read_scalar, "classes": list_of(read_scalar)}
    given = {key: entries[key] for key in _TARGET_KEYS if key in entries}
    fields = read_fields(Target, given, **readers)
    return Target(**{_TARGET_KEYS[key]: value for key, value in fields.items()})


def _data(node: Any, folder: Path) -> DataRecord:
    """A `data` record, with its path made absolute."""
    record = read_record(DataRecord, node)
    if key := path_key(vars(record)):
        absolute: Any = str(_path_from(folder, getattr(record, key)))
        return replace(record, **{key: absolute})
    return record


def _output(node: Any, folder: Path) -> OutputRecord:
    """A recorded output, with its paths made absolute. One name may stand for a list of one."""
    entries = {}
    for key, entry in read_entries(node, OUTPUT_KEYS, required=["to"]).items():
        name = OUTPUT_KEYS[key]
        is_listed = key_types(OutputRecord)[name] == tuple[str, ...]
        entries[name] = [entry] if is_listed and isinstance(entry, str) else entry
    return read_record(OutputRecord, entries).with_paths(lambda path: _path_from(folder, path))


def _path_from(folder: Path, path: str) -> Path:
    return absolute_path(path if path.startswith("~/") else folder / path)


def path_key(data: Mapping[str, Any]) -> str | None:
    """Which entry of a `data` record is a file's path, if any is."""
    if engine := data.get("engine"):
        is_file = engine.lower().endswith((*DATABASE_SUFFIXES, DBT_PROJECT_FILE))
        return "engine" if is_file else None
    return "source" if data.get("source") else None


def _feature(name: str, node: Any, target: Target, folder: Path) -> Feature:
    statistics = partial(_statistics, target=target, folder=folder)
    try:
        fields = _feature_fields(node, FEATURE_KEYS, cross=list_of(_axis), statistics=statistics)
    except Bin2SqlError as error:
        raise Bin2SqlError(f"feature {name!r}, {error}") from None
    return Feature(name, **fields)


def _feature_fields(node: Any, keys: Collection[str], **readers: Reader) -> dict[str, Any]:
    """The fields of a feature or an axis. It checks most of them itself, as it knows their type."""
    readers |= dict.fromkeys(("type", "label_style"), read_text)
    readers |= dict.fromkeys(("labels", "values", "reserved"), with_nulls)
    readers |= dict.fromkeys(("reason", "reasons"), as_it_is)
    return read_fields(Feature, read_entries(node, keys), **readers)


def _axis(node: Any) -> Feature:
    entries = _feature_fields(node, _AXIS_KEYS)
    if "column" not in entries and "sql" not in entries:
        raise Bin2SqlError("each axis needs a `column` or `sql`, with its `type` and bins.")
    name = entries.pop("name", None) or axis_name(entries)
    return Feature(name, **entries)


def axis_name(keys: Mapping[str, Any]) -> str:
    """What an axis is called if it is given no name."""
    return str(keys.get("column") or " ".join(str(keys.get("sql")).split())[:MAX_NAME])


def _statistics(node: Any, target: Target, folder: Path) -> Statistics:
    fields = read_fields(
        Statistics,
        read_entries(node, key_types(Statistics), required_keys(Statistics)),
        data=partial(_data, folder=folder),
        all_rows=_all_rows,
        all_weights=partial(_by_bin, read=read_bin_weight),
        effective_rows=list_of(read_amount),
        categories=list_of(_category_counts),
    )
    statistics = Statistics(target, **fields)
    if isinstance(total := fields.get("all_rows"), int):
        # A bare total stands for the rows under `bins`, if those add up to it.
        all_rows = statistics.bin_rows if total == statistics.rows else None
        return replace(statistics, all_rows=all_rows)
    return statistics


def _category_counts(node: Any) -> CategoryCounts:
    if not isinstance(node, list) or len(node) < 2:
        raise Bin2SqlError(f"expected [category, rows, events], not {node!r}.")
    return (str(node[0]), *map(read_number, node[1:]))


def _all_rows(node: Any) -> dict[int, int] | int:
    return _by_bin(node, read_row_count) if isinstance(node, dict) else read_row_count(node)


def _by_bin(node: Any, read: Reader) -> dict[int, Any]:
    """A mapping from bins' keys, such as 0 or missing, as one from their ids."""
    if not isinstance(node, dict):
        raise Bin2SqlError("expected a value for each bin. Undo the edit, or delete this key.")
    by_id = {}
    for key, value in node.items():
        if (bin_id := id_of(str(key))) is None:
            raise Bin2SqlError(f"{key!r} is no bin. Undo the edit, or delete this key.")
        by_id[bin_id] = read(value)
    return by_id
