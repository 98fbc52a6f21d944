"""Writing a Binning as the text of a spec file."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from bin2sql.disk import portable_path, real_path
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.cross import nested_ids
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.nodes import key_types, optional, present, record_node, value_list
from bin2sql.spec.io.reading import (
    OUTPUT_KEYS,
    VERSION,
    axis_name,
    from_document,
    path_key,
    read_spec,
)
from bin2sql.spec.io.scorecard import scorecard_node
from bin2sql.spec.io.yaml_reading import BlockMapping, guess, parse_yaml
from bin2sql.spec.io.yaml_writing import (
    BareKey,
    Node,
    comments_in,
    dump,
    inline,
    patch,
    without_aliases,
)
from bin2sql.spec.records import DataRecord, OutputRecord, Statistics
from bin2sql.spec.rules import Grid, key_of

# The order of the keys in the file. Any that is not listed follows these.
_TOP_ORDER = (
    *("version", "name", "target", "positive", "classes", "weight", "data", "exclude"),
    *("protected", "outputs", "features", "left_out", "scorecard"),
)
_FEATURE_ORDER = (
    *("column", "sql", "columns", "cross", "combinations", "type", "cuts", "groups", "rare"),
    *("special", "closed", "labels", "values", "reserved", "label_style", "merge", "note"),
    *("reason", "reasons", "fit", "statistics"),
)
_STATISTICS_ORDER = ("data", "strength", "bins", "all_rows", "all_weights", "effective_rows")


def write_spec(binning: Binning, folder: Path = Path()) -> str:
    """The spec as YAML, for a file in `folder`. A loaded one keeps its comments and layout."""
    if not binning.features:
        raise Bin2SqlError("a spec needs at least one feature.")
    folder = real_path(folder)
    document = _document(binning, folder)
    if binning.text is None:
        return dump(document)
    # An edit to a YAML anchor would change its other uses too, unless those are spelled out.
    patched = _patched(binning.text, document, folder)
    if patched is None:
        patched = _patched(without_aliases(binning.text), document, folder)
    if patched is not None:
        return patched
    # The layout cannot be kept, but the comments can, at the top.
    return "".join(f"{line}\n" for line in comments_in(binning.text)) + dump(document)


def write_json(binning: Binning, folder: Path = Path()) -> str:
    """The same spec as JSON."""
    document = guess(parse_yaml(write_spec(replace(binning, text=None), folder)))
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _patched(text: str, document: dict[str, Node], folder: Path) -> str | None:
    """The text, edited to mean the document, if reading it back shows that it then does."""
    parsed = parse_yaml(text)
    if not isinstance(parsed, BlockMapping):
        return None
    old_document = _document(from_document(parsed, folder), folder)
    patched = patch(text, parsed, old_document, document)
    try:
        read_back = _document(read_spec(patched, folder), folder)
    except Bin2SqlError:
        return None
    same_order = list(read_back["features"]) == list(document["features"])
    return patched if read_back == document and same_order else None


def _document(binning: Binning, folder: Path) -> dict[str, Node]:
    target, card = binning.target, binning.scorecard
    return record_node(
        binning,
        _TOP_ORDER,
        version=inline(VERSION),
        target=optional(target.name),
        positive=optional(target.positive),
        classes=tuple(map(inline, target.classes)),
        weight=optional(target.weight),
        data=_data(binning.data, folder),
        exclude=value_list(binning.exclude),
        protected=value_list(binning.protected),
        outputs=[_output(output, folder) for output in binning.outputs],
        features={name: _feature(feature, folder) for name, feature in binning.features.items()},
        scorecard=scorecard_node(card, binning.features) if card else None,
    )


def _data(record: DataRecord | None, folder: Path) -> str | None:
    if record is None:
        return None
    entries = {key: getattr(record, key) for key in key_types(DataRecord) if getattr(record, key)}
    if key := path_key(entries):
        entries[key] = portable_path(Path(entries[key]), folder)
    return inline(entries)


def _output(output: OutputRecord, folder: Path) -> Node:
    """One line with the options that were given."""
    options = vars(output.with_paths(lambda path: portable_path(Path(path), folder)))
    entries = {
        key: options[name]
        for key, name in OUTPUT_KEYS.items()
        if options[name] not in (None, ()) and options[name] is not False
    }
    if len(output.dialect) == 1 and output.emit != "dbt":
        entries["dialect"] = output.dialect[0]
    return inline(entries)


def _feature(feature: Feature, folder: Path) -> dict[str, Node]:
    rule = feature.rule
    ids = nested_ids(rule.ids, rule.axes) if isinstance(rule, Grid) else None
    return record_node(
        feature,
        _FEATURE_ORDER,
        name=None,
        cross=[_axis(axis, folder) for axis in feature.cross],
        combinations=_combinations(ids) if ids else None,
        cuts=None if feature.cuts is None else value_list(feature.cuts) or "[]",
        groups=None if feature.groups is None else list(map(value_list, feature.groups)) or "[]",
        rare=value_list(feature.rare),
        special=tuple(f"[{', '.join(value_list(codes))}]" for codes in feature.special),
        reserved={key: inline(names) for key, names in feature.reserved.items()},
        statistics=_statistics(feature.statistics, folder) if feature.statistics else None,
    )


def _axis(axis: Feature, folder: Path) -> Node:
    column = axis.input if isinstance(axis.input, str) else None
    named = axis.name != axis_name({"column": column, "sql": axis.sql})
    first = present(name=inline(axis.name) if named else None, column=optional(column))
    bins = _feature(axis.with_statistics(None), folder)
    return first | {key: node for key, node in bins.items() if key not in ("reason", "reasons")}


def _combinations(table: dict[str, Any]) -> Node:
    """A line for each bin of the first axes, which gives the id for each bin of the last."""
    if isinstance(next(iter(table.values())), int):
        return "{" + ", ".join(f"{key}: {bin_id}" for key, bin_id in table.items()) + "}"
    return {BareKey(key): _combinations(row) for key, row in table.items()}


def _statistics(statistics: Statistics, folder: Path) -> Node:
    return record_node(
        statistics,
        _STATISTICS_ORDER,
        data=_data(statistics.data, folder),
        all_rows=_all_rows(statistics),
        all_weights={
            BareKey(key_of(bin_id)): inline(list(weight))
            for bin_id, weight in (statistics.all_weights or {}).items()
        },
        categories=tuple(
            f"[{inline(name)}, {', '.join(map(repr, counts))}]"
            for name, *counts in statistics.categories
        ),
    )


def _all_rows(statistics: Statistics) -> str | None:
    """The rows of each bin, or only their total if they are the same as under `bins`."""
    if statistics.all_rows is None:
        return None
    if statistics.all_rows == statistics.bin_rows:
        return inline(statistics.rows)
    pairs = (f"{key_of(bin_id)}: {rows}" for bin_id, rows in statistics.all_rows.items())
    return "{" + ", ".join(pairs) + "}"
