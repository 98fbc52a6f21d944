"""Reading the text of a spec file as a Binning."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bin2sql.disk import DATABASE_SUFFIXES, DBT_PROJECT_FILE, absolute_path
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.nodes import (
    Reader,
    key_types,
    list_of,
    read_amount,
    read_bin_weight,
    read_entries,
    read_number,
    read_record,
    read_row_count,
    read_scalar,
    read_text,
)
from bin2sql.spec.io.scorecard import read_scorecard
from bin2sql.spec.io.yaml_reading import is_blank, parse_yaml
from bin2sql.spec.records import (
    BinStatistics,
    BinWeight,
    CategoryCounts,
    DataRecord,
    FitRecord,
    OutputRecord,
    Statistics,
    Strength,
    Target,
)
from bin2sql.spec.rules import id_of
from bin2sql.spec.validation import MAX_NAME, as_list, under_key

VERSION = 1
TOP_KEYS = (
    "version",
    "name",
    "target",
    "positive",
    "classes",
    "weight",
    "data",
    "exclude",
    "protected",
    "outputs",
    "features",
    "left_out",
    "scorecard",
)
FEATURE_KEYS = tuple(field.name for field in fields(Feature) if field.init and field.name != "name")
# Each key of an output, and its field. `from` is no name that a field can have.
OUTPUT_KEYS = {"from" if name == "table" else name: name for name in key_types(OutputRecord)}
_NOT_OF_AN_AXIS = ("cross", "combinations", "statistics", "reason", "reasons")
_AXIS_KEYS = ("name", *(key for key in FEATURE_KEYS if key not in _NOT_OF_AN_AXIS))
# A Feature checks its other keys itself, as it knows the type of their values.
_FEATURE_TEXT_KEYS = ("name", "type", "column", "sql", "label_style", "note")
_STATISTICS_KEYS = (
    "data",
    "strength",
    "bins",
    "all_rows",
    "all_weights",
    "effective_rows",
    "categories",
    "digest",
)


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
    nodes = entries.get("features")
    if not isinstance(nodes, dict) or not nodes:
        raise Bin2SqlError("`features` must map at least one column name to its bins.")
    features = {name: _feature(name, node, target, folder) for name, node in nodes.items()}
    spec_name = _optional(entries, "name", read_text)
    card = read_scorecard(entries["scorecard"]) if "scorecard" in entries else None
    left_out = _optional(entries, "left_out", _left_out) or {}
    data = _data(entries, folder)
    return Binning(
        features,
        target,
        data,
        text,
        left_out=left_out,
        scorecard=card,
        name=spec_name,
        exclude=_optional(entries, "exclude", list_of(read_text)) or (),
        protected=_optional(entries, "protected", list_of(read_text)) or (),
        outputs=_optional(entries, "outputs", list_of(lambda node: _output(node, folder))) or (),
    )


def _optional(entries: Mapping[str, Any], key: str, read: Reader) -> Any:
    """The value of a key, or None without it. An error names the key."""
    if key not in entries:
        return None
    with under_key(key):
        return read(entries[key])


def _left_out(node: Any) -> dict[str, str]:
    if not isinstance(node, dict):
        raise Bin2SqlError("expected `column: reason` lines.")
    return {str(name): read_text(reason) for name, reason in node.items()}


def _target(entries: Mapping[str, Any]) -> Target:
    return Target(
        name=_optional(entries, "target", read_text),
        positive=_optional(entries, "positive", read_scalar),
        weight=_optional(entries, "weight", read_text),
        classes=_optional(entries, "classes", list_of(read_scalar)) or (),
    )


def _data(entries: Mapping[str, Any], folder: Path) -> DataRecord | None:
    """The `data` record among these entries, with its path made absolute."""
    if "data" not in entries:
        return None
    with under_key("data"):
        record = read_record(DataRecord, entries["data"])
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
    try:
        entries = _feature_entries(node, FEATURE_KEYS)
        if "cross" in entries:
            with under_key("cross"):
                entries["cross"] = [_axis(item) for item in as_list(entries["cross"])]
        if "statistics" in entries:
            with under_key("statistics"):
                entries["statistics"] = _statistics(entries["statistics"], target, folder)
    except Bin2SqlError as error:
        raise Bin2SqlError(f"feature {name!r}, {error}") from None
    return Feature(name, **entries)


def _feature_entries(node: Any, keys: Collection[str]) -> dict[str, Any]:
    """The entries of a feature or an axis, with its texts and its `fit` read."""
    entries = read_entries(node, keys)
    for key in _FEATURE_TEXT_KEYS:
        if key in entries:
            with under_key(key):
                entries[key] = read_text(entries[key])
    for key in ("labels", "values", "reserved"):
        if key in entries:
            entries[key] = _with_nulls(entries[key])
    if "fit" in entries:
        with under_key("fit"):
            entries["fit"] = read_record(FitRecord, entries["fit"])
    return entries


def _with_nulls(node: Any) -> Any:
    """The node, with None for each `null` that is not in quotes."""
    if isinstance(node, dict):
        return {key: _with_nulls(item) for key, item in node.items()}
    if isinstance(node, list):
        return [_with_nulls(item) for item in node]
    return None if is_blank(node) else node


def _axis(node: Any) -> Feature:
    entries = _feature_entries(node, _AXIS_KEYS)
    if "column" not in entries and "sql" not in entries:
        raise Bin2SqlError("each axis needs a `column` or `sql`, with its `type` and bins.")
    name = entries.pop("name", None) or axis_name(entries)
    return Feature(name, **entries)


def axis_name(keys: Mapping[str, Any]) -> str:
    """What an axis is called if it is given no name."""
    return str(keys.get("column") or " ".join(str(keys.get("sql")).split())[:MAX_NAME])


def _statistics(node: Any, target: Target, folder: Path) -> Statistics:
    entries = read_entries(node, _STATISTICS_KEYS, required=["bins"])
    statistics = Statistics(
        target,
        bins=tuple(read_record(BinStatistics, line) for line in as_list(entries["bins"])),
        categories=tuple(map(_category_counts, as_list(entries.get("categories", ())))),
        digest=read_text(entries.get("digest", "")),
        data=_data(entries, folder),
        strength=read_record(Strength, entries["strength"]) if "strength" in entries else None,
        effective_rows=_optional(entries, "effective_rows", list_of(read_amount)) or (),
        all_weights=_optional(entries, "all_weights", _all_weights),
    )
    all_rows = _optional(entries, "all_rows", lambda entry: _all_rows(entry, statistics))
    return replace(statistics, all_rows=all_rows)


def _category_counts(node: Any) -> CategoryCounts:
    if not isinstance(node, list) or len(node) < 2:
        raise Bin2SqlError(f"expected [category, rows, events], not {node!r}.")
    return (str(node[0]), *map(read_number, node[1:]))


def _all_weights(node: Any) -> dict[int, BinWeight]:
    return _by_bin(node, read_bin_weight)


def _all_rows(node: Any, statistics: Statistics) -> dict[int, int] | None:
    """The rows by bin. A bare total stands for the rows under `bins`, if those add up to it."""
    if isinstance(node, dict):
        return _by_bin(node, read_row_count)
    return statistics.bin_rows if read_row_count(node) == statistics.rows else None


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
