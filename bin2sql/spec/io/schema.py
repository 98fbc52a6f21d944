"""The spec file's JSON Schema. Loading checks more, such as the order of the cuts."""

from collections.abc import Collection, Mapping
from typing import Any, get_args

from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import BinPoints, Feature, FeaturePoints
from bin2sql.spec.io.nodes import key_types, required_keys
from bin2sql.spec.io.reading import OUTPUT_KEYS, VERSION
from bin2sql.spec.labels import LabelStyle
from bin2sql.spec.records import DataRecord, OutputRecord
from bin2sql.spec.scorecard import Scaling, Scorecard
from bin2sql.spec.validation import MAX_BINS
from bin2sql.spec.values import CATEGORICAL, ORDERED, TYPES

Schema = dict[str, Any]

# An editor reads an unquoted category such as 007, true or null by YAML's own rules.
_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_WHOLE = {"type": "integer"}
_OBJECT = {"type": "object"}
_SIDE = {"enum": ["left", "right"]}
_BIN_VALUE = {"type": ["number", "null"]}
_RESERVED_KEY = {"pattern": r"^(missing|rare|unseen|special_\d+)$"}


def _about(description: str, schema: Schema = _SCALAR, **more: Any) -> Schema:
    return {"description": description, **schema, **more}


def _list(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _mapping(required: list[str], **properties: Any) -> Schema:
    closed = {"type": "object", "additionalProperties": False}
    return {**closed, "required": required, "properties": properties}


def _extended(mapping: Schema, **properties: Any) -> Schema:
    return {**mapping, "properties": {**mapping["properties"], **properties}}


def _record(kind: Any, but: Collection[str] = (), /, **keys: str | Schema) -> Schema:
    """The schema of a dataclass, `but` for some fields.

    Each of `keys` has a schema, or a description if its type gives the rest. Those come first.
    """
    types = {key: field_type for key, field_type in key_types(kind).items() if key not in but}
    given = {
        key: _about(about, _of_type(types[key])) if isinstance(about, str) else about
        for key, about in keys.items()
    }
    others = {key: _of_type(types[key]) for key in types if key not in keys}
    return _mapping([key for key in required_keys(kind) if key in types], **given, **others)


def _of_type(field_type: Any) -> Schema:
    if field_type == tuple[BinPoints, ...]:
        return _list(_record(BinPoints), minItems=1)
    schemas: dict[Any, Schema] = {
        bool: {"type": "boolean"},
        int: _WHOLE,
        float: {"type": "number"},
        str: _SCALAR,
        tuple[str, ...]: {"oneOf": [_SCALAR, _list(_SCALAR)]},
        Mapping[str, Any]: _OBJECT,
    }
    return schemas[field_type]


def _scorecard() -> Schema:
    feature = _record(
        FeaturePoints,
        reason="The code that stands for the feature among the reasons.",
        baseline="The points that reasons compare with, in place of the mean.",
        bins="The points of each bin, with any `reason` of its own.",
        coefficient="Of the feature's WoE, as fitted.",
        digest="Stands for the bins that the points were fitted for.",
    )
    return _record(
        Scorecard,
        target=_about(
            "The spec's target, event and weight that the points hold for.",
            _mapping(["name", "positive"], name=_SCALAR, positive=_SCALAR, weight=_SCALAR),
        ),
        reverse="A higher score is a higher chance of the event.",
        scaling=_about(
            "At `points` there are `odds` non-events to one event, and every `pdo` points double "
            "that, or with `reverse` halve it. A card with no scaling has no probability.",
            _record(Scaling),
        ),
        base="The points that every row starts with.",
        bands=_about(
            "Intervals of the score.", _mapping(["cuts"], cuts=_list(_WHOLE), labels=_list(_SCALAR))
        ),
        features={"type": "object", "minProperties": 1, "additionalProperties": feature},
        fit=_about("Written by `bin2sql scorecard`.", _OBJECT),
        distribution=_about(
            "The scores that drift compares with. Written by `scorecard` and `recount`.",
            _OBJECT,
        ),
    )


def _feature() -> Schema:
    sets = _list(_list(_SCALAR, minItems=1))
    axis = _record(
        Feature,
        ("name", "cross", "combinations", "reason", "reasons"),
        column="The column to bin, if it is not the feature's own name.",
        sql="An expression to bin, in DuckDB's SQL.",
        columns=_about(
            "The types of the columns that `sql` reads, where it does not show them.",
            {"type": "object", "additionalProperties": {"enum": list(TYPES)}},
        ),
        type=_about("The kind of value that the column holds.", {"enum": list(TYPES)}),
        cuts=_about("Ascending edges between intervals.", _list(_SCALAR, maxItems=MAX_BINS - 1)),
        groups=_about("A list of categories for each id, from 0.", sets),
        rare=_about("Categories with id -1. Any not listed at all has id -2.", _list(_SCALAR)),
        special=_about("Sets of codes, tested first, with ids -4, -5 and so on.", sets),
        closed=_about(
            "The end that an interval includes: one word for all the cuts, or one for each.",
            {"oneOf": [_SIDE, _list(_SIDE)]},
        ),
        labels=_about("A name for each interval or group.", _list(_SCALAR)),
        values=_about("A number for each interval or group.", _list(_BIN_VALUE)),
        reserved=_about(
            "The label and the value of missing, rare, unseen or special_0.",
            {
                "type": "object",
                "additionalProperties": _mapping([], label=_SCALAR, value=_BIN_VALUE),
            },
            propertyNames=_RESERVED_KEY,
        ),
        label_style=_about("How labels are made.", {"enum": list(get_args(LabelStyle))}),
        merge=_about(
            "Sends missing, rare, unseen or special_0 values to another bin's id.",
            {"type": "object", "additionalProperties": _WHOLE},
            propertyNames=_RESERVED_KEY,
        ),
        note="Free text for reviewers, such as why the bins were edited.",
        fit=_about("Written by `bin2sql fit`.", _OBJECT),
        statistics=_about("Written by `bin2sql fit` and `bin2sql recount`.", _OBJECT),
    )
    shapes = [{"required": ["type", "cuts"]}, {"required": ["type", "groups"]}]
    axis["oneOf"] = shapes
    axis["dependencies"] = {
        key: {"properties": {"type": {"enum": list(types)}}}
        for key, types in (("cuts", ORDERED), ("groups", CATEGORICAL))
    }
    named_axis = _extended(axis, name=_about("What labels call the axis."))
    feature = _extended(
        axis,
        cross=_about("The axes of a cross.", _list(named_axis, minItems=2, maxItems=3)),
        combinations=_about("A cross's id, by the bin of each axis in turn.", _OBJECT),
        reason=_about("A recipe's reason code for the feature, until a scorecard takes it."),
        reasons=_about("Its codes for bins, likewise.", _OBJECT, additionalProperties=_SCALAR),
    )
    feature["oneOf"] = [*shapes, {"required": ["cross"]}]
    return feature


def _data() -> Schema:
    return _record(
        DataRecord,
        source="A file's path from this folder, or a table or query.",
        engine="For a table or query: its database file, or its dialect.",
        dialect="The dialect of that database file, or of a dbt project.",
        where="The condition that the rows met.",
        options="How the file was read.",
        holdout="The condition, or the share, of the rows that were set aside.",
        holdout_digest="Stands for the very rows that were set aside.",
        key="The column that names whom a row is about.",
        count="The column that says how many rows each one stands for.",
    )


def _output() -> Schema:
    types = key_types(OutputRecord)
    return _mapping(["to"], **{key: _of_type(types[name]) for key, name in OUTPUT_KEYS.items()})


def json_schema() -> Schema:
    spec = _record(
        Binning,
        version=_about("The format's version.", {"const": VERSION}),
        name=_about("What the columns of the scorecard's totals start with, as in churn_score."),
        target=_about("The column that the statistics were counted against."),
        positive=_about("The target value that is the event."),
        classes=_about("A multiclass target's values.", _list(_SCALAR)),
        weight=_about("The column of row weights."),
        data=_about(
            "The rows that were counted. Written by `bin2sql fit` and `bin2sql recount`.", _data()
        ),
        exclude=_about(
            "Names or patterns of the columns that no feature may read.", _list(_SCALAR)
        ),
        protected=_about("The same, for columns whose groups are also compared.", _list(_SCALAR)),
        outputs=_about(
            "What `bin2sql generate` writes: its flags, and a path `to` from this folder.",
            _list(_output()),
        ),
        features=_about(
            "The bins, by the feature's name.",
            {"type": "object", "minProperties": 1, "additionalProperties": _feature()},
        ),
        left_out=_about("Why `bin2sql fit` left out each of these columns.", _OBJECT),
        scorecard=_about("Points for each bin. Written by `bin2sql scorecard`.", _scorecard()),
    )
    spec["required"] = ["version", "features"]
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "bin2sql spec", **spec}
