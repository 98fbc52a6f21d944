"""A feature's macros: one CASE, in which each bin's line has its condition, label and points."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.jinja_text import (
    IS_BUILDING,
    NOT_UNIT_TEST,
    by_dialect,
    quoted,
    refusal,
    slot,
    template,
)
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import (
    ID,
    ONE_HOT,
    POINTS,
    RATE,
    VALUE,
    WOE,
    Output,
    OutputKind,
    stored_kinds,
)
from bin2sql.spec.rules import MISSING, RARE, UNSEEN, key_of, special_id
from bin2sql.spec.values import NUMERIC
from bin2sql.sql.case import results_case, too_large
from bin2sql.sql.conditions import operand
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.registry import DIALECTS
from bin2sql.sql.dimension_tables import (
    VERSION,
    cells_by_bin,
    lookup_columns,
    of_version,
    shared_columns,
)
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Lookup, by_table, join_conditions, left_join
from bin2sql.sql.names import quote
from bin2sql.templating import render_dbt
from bin2sql.wording import command

_COLUMN = slot("column")
# Every recount changes these long numbers, so they stand apart from the lines that people review.
_STATISTICS = (WOE, RATE)
# Why a column of each type is not compared as it stands.
_KEY_NOTES = {
    "text": "Text is converted so that case and spaces count, whatever its type or collation.",
    "number": "Numbers are cast so that they meet the cuts as Python's doubles do.",
    "integer": "The casts keep large integers exact, whatever the column's type.",
}
_TIME_NOTE = "Dates and times are converted so that they count to the microsecond, as in Python."


def value_kinds(spec: Binning) -> list[OutputKind]:
    """The values of each bin: those on its line, and then its statistics."""
    kinds = stored_kinds(spec.features.values())
    return [*(kind for kind in kinds if kind not in _STATISTICS), *_STATISTICS]


def runtime_macros(
    names: SpecNames,
    items: Collection[DbtFeature],
    dialects: Sequence[Dialect],
    kinds: Sequence[OutputKind],
) -> str:
    """The guard, and the few macros that every feature's macro calls. No refit changes them."""

    def current_rows(dialect: Dialect) -> str:
        message = f"{slot('dimension_name')} holds other bins than this model. Select both."
        return template(of_version(slot("relation"), slot("table_version"), message, dialect))

    places = {kind.name: place for place, kind in enumerate(kinds)}
    cells = [f"{{{place}}}" for place, kind in enumerate(kinds) if kind not in _STATISTICS]
    has_joins = any(item.dimension for item in items)
    return render_dbt(
        "runtime.sql.jinja",
        names=names,
        dialects=[dialect.name for dialect in dialects],
        relatives={a: d.name for d in DIALECTS.values() for a in d.adapters if a != d.name},
        places=json.dumps(places | {ONE_HOT.name: places[ID.name]}),
        # No SQL of ours holds a control character, so those can mark a line and its cells.
        line_format=json.dumps("\1" + "\t".join(cells) + "\1"),
        statistics_columns=json.dumps([kind.table_column for kind in _STATISTICS]),
        keys={bin_id: key_of(bin_id) for bin_id in (RARE, UNSEEN, MISSING)},
        first_special=special_id(0),
        has_crosses=any(item.feature.cross for item in items),
        version_column=VERSION,
        current_rows=by_dialect(names, dialects, current_rows) if has_joins else None,
        is_building=IS_BUILDING,
        not_unit_test=NOT_UNIT_TEST,
    )


def feature_macros(
    item: DbtFeature, dialects: Sequence[Dialect], kinds: Sequence[OutputKind]
) -> str:
    """`bin_<feature>`, and the macro that joins its dimension model, if it has one."""
    body = by_dialect(item.names, dialects, partial(_body, item, kinds))
    joins = item.dimension and by_dialect(item.names, dialects, partial(_joins, item))
    return render_dbt("feature.sql.jinja", item=item, body=body, joins=joins)


def statistics_macros(
    names: SpecNames, items: Collection[DbtFeature], dialects: Sequence[Dialect]
) -> str:
    """A macro for each feature, so that state:modified finds only the models that use it.

    Each is plain text, which dbt parses much faster than a list in Jinja.
    """

    def body(item: DbtFeature, dialect: Dialect) -> str:
        cells = cells_by_bin(item.feature, dialect, (ID, *_STATISTICS))
        return " | ".join([item.table_version, *map("; ".join, cells.values())])

    bodies = [(item, by_dialect(names, dialects, partial(body, item))) for item in items]
    return render_dbt("statistics.sql.jinja", bodies=bodies)


def through_macros(
    items: Mapping[str, DbtFeature],
    dialect: Dialect,
    feature: Feature,
    outputs: Sequence[Output],
    values: Sequence[str],
) -> Lookup:
    """Given its first two arguments, a `Binner` that calls each feature's macros.

    In a unit test a CASE takes the place of a join, so that no dimension model has to be mocked.
    """
    item = items[feature.name]
    column = [] if feature.cross else [quoted(values[0])]

    def call(macro: str, *arguments: str) -> str:
        return f"{item.names.qualified(macro)}({', '.join([*column, *arguments])})"

    kinds = [f'value="{output.kind.name}"' for output in outputs]
    if not item.joins_better(dialect):
        return Lookup([slot(call(item.macro, kind)) for kind in kinds])
    joined = "true" if too_large(feature.rule, dialect) else NOT_UNIT_TEST
    calls = [slot(call(item.macro, kind, f"joined={joined}")) for kind in kinds]
    return Lookup(calls, (slot(f'{call(item.join_macro)} if {joined} else ""'),))


def why_not(feature: Feature, kind: OutputKind, dialect: Dialect) -> str | None:
    """Why a feature has no such value, if it has none."""
    if kind is POINTS and not feature.points:
        return f"the feature is not in the scorecard. Add it with {command('bin2sql scorecard')}."
    if kind.name == VALUE.name and not feature.written_values:
        return "the feature has no `values`. Add them to the spec."
    try:
        for output in feature.outputs(kind.name):
            quote(output.name, dialect)
    except Bin2SqlError as error:
        return str(error)
    return None


def macro_case(feature: Feature, results: Mapping[int, str], dialect: Dialect) -> str:
    """The CASE that gives the SQL for each id, with slots for its input."""
    values, _ = _inputs(feature, dialect)
    return results_case(feature, results, dialect, values if feature.cross else [_COLUMN])


def _body(item: DbtFeature, kinds: Sequence[OutputKind], dialect: Dialect) -> str:
    feature = item.feature
    offered = [*kinds, ONE_HOT]  # which needs no cell, as it tests the id
    refused = {kind.name: why for kind in offered if (why := why_not(feature, kind, dialect))}
    # A feature's values are integers if its own are whole, whatever those of the others.
    own_values = feature.written_values.values()
    on_line = [
        VALUE.typed_for(own_values) if kind.name == VALUE.name else kind
        for kind in kinds
        if kind not in _STATISTICS
    ]
    results = {
        bin_id: slot(f"bin.format({', '.join(map(_as_jinja, cells))})")
        for bin_id, cells in cells_by_bin(feature, dialect, on_line).items()
    }
    is_only_joined = item.dimension and too_large(feature.rule, dialect)
    if is_only_joined:
        case = refusal(
            f"{item.macro}: there are too many categories for a CASE on this warehouse. "
            f"Put {item.join_macro}() after FROM, and pass joined=true."
        )
    else:
        case = template(macro_case(feature, results, dialect))

    def alias(kind: OutputKind) -> str:
        if kind.name in refused:
            return "none"
        return quoted(quote(feature.outputs(kind.name)[0].name, dialect))

    facts = [
        _own_input(feature, dialect),
        f"[{', '.join(map(alias, kinds))}]",
        f"{item.names.qualified(item.statistics_macro)}()",
    ]
    if refused:
        reasons = (
            f'"{name}": {quoted(why + " Then generate again.")}' for name, why in refused.items()
        )
        facts.append(f"{{{', '.join(reasons)}}}")
    if item.dimension:
        facts.append(f'dimension_model=none if joined else "{item.dimension}"')
    legend = f"Each bin's {', '.join(kind.name for kind in on_line)}."
    return render_dbt(
        "case.sql.jinja",
        item=item,
        expressions=_inputs(feature, dialect)[1],
        facts=facts,
        notes=" ".join([legend, *_notes(feature, dialect)]),
        joined=item.dimension and template(_joined_value(item, on_line, dialect)),
        case=case,
        lines=template("\n".join(results.values())) if is_only_joined else None,
    )


def _as_jinja(sql: str) -> str:
    return sql if sql.lstrip("-").isdecimal() else quoted(sql)


def _notes(feature: Feature, dialect: Dialect) -> list[str]:
    """Sentences that give the reason for whatever looks odd in a feature's conditions."""
    notes = []
    for part in feature.parts:
        column = operand(part.rule, dialect, "x")
        if column.key != "x":
            notes.append(_KEY_NOTES.get(part.rule.type, _TIME_NOTE))
        if part.rule.type in NUMERIC and column.present != "x IS NOT NULL":
            notes.append("The last WHEN holds for any number, but not for NULL or NaN.")
    return list(dict.fromkeys(notes))


def _inputs(feature: Feature, dialect: Dialect) -> tuple[list[str], dict[str, str]]:
    """SQL for each part's input. An expression is a slot, and its Jinja is given by that name."""
    values = part_values(feature, dialect, partial(quote, dialect=dialect))
    expressions = {}
    for place, part in enumerate(feature.parts):
        if not isinstance(part.input, str):
            name = f"axis_{place + 1}" if feature.cross else "expression"
            expressions[name], values[place] = template(values[place]), slot(name)
    return values, expressions


def _own_input(feature: Feature, dialect: Dialect) -> str:
    """Jinja for what is binned if the caller gives no `column`. A cross takes none."""
    if isinstance(feature.input, str):
        return quoted(quote(feature.input, dialect))
    return "none" if feature.cross else "expression"


def _renaming(dialect: Dialect) -> Dialect:
    """A join's columns are renamed, as the user's model may have a `category` or a `rate` too."""
    return replace(dialect, renames_clashes=True)


def _joined_value(item: DbtFeature, kinds: Sequence[OutputKind], dialect: Dialect) -> str:
    """The SQL that reads whichever column is wanted from the joined dimension model."""
    written = [*item.feature.written_labels.values(), *item.feature.written_values.values()]
    stand_in = {0: None} if None in written else {}  # which says whether the column may be NULL
    columns = ", ".join(f'"{kind.table_column}"' for kind in kinds)
    wanted = Output("", replace(ID, table_column=slot(f"bin.format({columns})")), stand_in)
    lookup = by_table(item.feature, [wanted], _renaming(dialect), [_COLUMN], item.alias, "")
    return lookup.expressions[0]


def _joins(item: DbtFeature, dialect: Dialect) -> str:
    feature, names = item.feature, item.names
    stored = json.dumps([*shared_columns(feature), *lookup_columns(feature.rule)])
    _, expressions = _inputs(feature, dialect)
    own = _own_input(feature, dialect)
    lines = [
        *(f"{{% set {name} %}}{sql}{{% endset -%}}" for name, sql in expressions.items()),
        f"{{% set column = {own} if column is none else {names.call('input')}(column) -%}}",
        f"{{% set relation, stored = {item.reference}, {stored} -%}}",
    ]
    for alias, tests in join_conditions(feature, _renaming(dialect), [_COLUMN], item.alias).items():
        arguments = ["relation", "stored", quoted(alias)]
        if alias == item.alias:  # every row has a match in this join, so it tests the version
            arguments += [
                quoted(str(item.dimension)),
                f"{names.qualified(item.statistics_macro)}().split()[0]",
            ]
        rows = slot(f"{names.call('renamed')}({', '.join(arguments)})")
        lines.append(template(left_join(rows, tests)))
    return "\n".join(lines)
