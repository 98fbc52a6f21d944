"""A feature's macros: a table of its bins' values, and one CASE that picks a row of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.jinja_text import by_dialect, quoted, refusal, slot, template
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import ID, ONE_HOT, POINTS, VALUE, Output, OutputKind
from bin2sql.spec.rules import MISSING, RARE, UNSEEN, key_of, special_id
from bin2sql.sql import literals
from bin2sql.sql.case import results_case, too_large
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.registry import DIALECTS
from bin2sql.sql.dimension_tables import VERSION, lookup_columns, of_version, shared_columns
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Lookup, by_table, join_conditions, left_join
from bin2sql.sql.names import quote
from bin2sql.templating import render_dbt
from bin2sql.wording import command

_COLUMN = slot("column")


def runtime_macros(
    names: SpecNames, dialects: Sequence[Dialect], kinds: Sequence[OutputKind]
) -> str:
    """The few macros that every feature's macro calls. No refit changes them."""

    def current_rows(dialect: Dialect) -> str:
        message = f"{slot('dimension_name')} holds other bins than this model. Select both."
        return template(of_version(slot("model"), slot("table_version"), message, dialect))

    return render_dbt(
        "runtime.sql.jinja",
        names=names,
        dialects=[dialect.name for dialect in dialects],
        relatives={a: d.name for d in DIALECTS.values() for a in d.adapters if a != d.name},
        kinds=[kind.name for kind in kinds],
        stored=[kind.table_column for kind in kinds],
        keys={bin_id: key_of(bin_id) for bin_id in (RARE, UNSEEN, MISSING)},
        first_special=special_id(0),
        version_column=VERSION,
        current_rows=by_dialect(names, dialects, current_rows),
    )


def feature_macros(
    item: DbtFeature, dialects: Sequence[Dialect], kinds: Sequence[OutputKind]
) -> str:
    """`bin_<feature>`, and for groups the macro that joins their dimension model."""
    body = by_dialect(item.names, dialects, partial(_body, item, kinds))
    joins = item.dimension and by_dialect(item.names, dialects, partial(_joins, item))
    return render_dbt("feature.sql.jinja", item=item, body=body, joins=joins)


def through_macros(
    items: Mapping[str, DbtFeature],
    dialect: Dialect,
    feature: Feature,
    outputs: Sequence[Output],
    values: Sequence[str],
) -> Lookup:
    """Given its first two arguments, a `Binner` that calls each feature's macros."""
    item = items[feature.name]
    column = [] if feature.cross else [quoted(values[0])]
    joined = ["joined=true"] if item.joins_better(dialect) else []

    def call(macro: str, *arguments: str) -> str:
        return slot(f"{item.names.qualified(macro)}({', '.join([*column, *arguments])})")

    calls = [call(item.macro, f'value="{output.kind.name}"', *joined) for output in outputs]
    return Lookup(calls, (call(item.join_macro),) if joined else ())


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


def macro_case(feature: Feature, dialect: Dialect) -> str:
    """The CASE, with slots for its input and for each bin's value."""
    results = {item.id: slot(f"bin[{item.id}]") for item in feature.bins}
    values, _ = _inputs(feature, dialect)
    return results_case(feature, results, dialect, values if feature.cross else [_COLUMN])


def _body(item: DbtFeature, kinds: Sequence[OutputKind], dialect: Dialect) -> str:
    feature = item.feature
    offered = [*kinds, ONE_HOT]  # which needs no column of the table, as it tests the id
    refused = {kind.name: why for kind in offered if (why := why_not(feature, kind, dialect))}
    columns = [_values(feature, kind, dialect, kind.name in refused) for kind in kinds]
    reasons = [
        f'"{name}": {quoted(why + " Then generate again.")}' for name, why in refused.items()
    ]
    if item.dimension and too_large(feature.rule, dialect):
        case = refusal(
            f"{item.macro}: there are too many categories for a CASE on this warehouse. "
            f"Put {item.join_macro}() after FROM, and pass joined=true."
        )
    else:
        case = template(macro_case(feature, dialect))
    return render_dbt(
        "bins.sql.jinja",
        item=item,
        table=zip(*columns, strict=True),
        expressions=_inputs(feature, dialect)[1],
        own=_own_input(feature, dialect),
        refused=f", {{{', '.join(reasons)}}}" if refused else "",
        joined=item.dimension and template(_joined_value(item, dialect)),
        case=case,
    )


def _values(feature: Feature, kind: OutputKind, dialect: Dialect, refused: bool) -> list[str]:
    """One column of the table, as Jinja: the output's name, and then its SQL for each bin."""
    if refused:
        return ["none"] * (1 + len(feature.bins))
    [output] = feature.outputs(kind.name)
    results = [literals.result(output, item.id, dialect) for item in feature.bins]
    cells = results if kind.sql_type == "int" and not output.may_be_null else map(quoted, results)
    return [quoted(quote(output.name, dialect)), *cells]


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


def _joined_value(item: DbtFeature, dialect: Dialect) -> str:
    """The SQL that reads whichever column is wanted from the joined dimension model."""
    written = [*item.feature.written_labels.values(), *item.feature.written_values.values()]
    stand_in = {0: None} if None in written else {}  # which says whether the column may be NULL
    wanted = Output("", replace(ID, table_column=slot("bin.stored")), stand_in)
    lookup = by_table(item.feature, [wanted], _renaming(dialect), [_COLUMN], item.alias, "")
    return lookup.expressions[0]


def _joins(item: DbtFeature, dialect: Dialect) -> str:
    feature, names = item.feature, item.names
    stored = json.dumps([*shared_columns(feature), *lookup_columns(feature.rule)])
    _, expressions = _inputs(feature, dialect)
    lines = [
        *(f"{{% set {name} %}}{sql}{{% endset -%}}" for name, sql in expressions.items()),
        f"{{% set column = {names.call('input')}(column, {_own_input(feature, dialect)}) -%}}",
        f"{{% set model, stored = {item.reference}, {stored} -%}}",
    ]
    for alias, tests in join_conditions(feature, _renaming(dialect), [_COLUMN], item.alias).items():
        arguments = ["model", "stored", quoted(alias)]
        if alias == item.alias:  # every row has a match in this join, so it tests the version
            arguments += [quoted(str(item.dimension)), quoted(item.table_version)]
        rows = slot(f"{names.call('renamed')}({', '.join(arguments)})")
        lines.append(template(left_join(rows, tests)))
    return "\n".join(lines)
