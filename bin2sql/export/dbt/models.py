"""The models that hold a spec's dimension tables and bins, and the YAML that documents a spec."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bin2sql.export.dbt.jinja_text import by_dialect, quoted, slot, template
from bin2sql.export.dbt.macros import value_kinds
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.reports.tables import bins_table, input_text
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import digest_of
from bin2sql.spec.outputs import VALUE, stored_kinds
from bin2sql.sql import literals
from bin2sql.sql.constant_rows import select_rows, within_limit
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import UNSEEN_CHARACTERS
from bin2sql.sql.dimension_tables import (
    VERSION,
    bin_dimension,
    dimension_select,
    shared_columns,
    table_version,
)
from bin2sql.sql.drift_query import outcome_type
from bin2sql.sql.layout import run_on
from bin2sql.templating import render_dbt
from bin2sql.wording import flag

# What Jinja, Markdown or HTML would act on, and what YAML cannot hold.
_ACTIVE = re.compile(rf"[{{<&|*`~\\{UNSEEN_CHARACTERS}\ufffe\uffff]|\](?=\()|\b_|_\b")


def dimension_models(
    items: Mapping[str, DbtFeature], dialects: Sequence[Dialect]
) -> dict[str, str]:
    """Each model's text, by its name. For one dialect it is plain SQL, which parses fastest."""

    def sql(item: DbtFeature, dialect: Dialect) -> str:
        return template(dimension_select(item.feature, dialect))

    return {
        item.dimension: by_dialect(item.names, dialects, partial(sql, item)) + "\n"
        for item in items.values()
        if item.dimension
    }


def bins_model(
    spec: Binning, names: SpecNames, items: Mapping[str, DbtFeature], dialects: Sequence[Dialect]
) -> str:
    """One row for each bin of each feature. dbt reads the rows from the features' macros."""

    def jinja(dialect: Dialect) -> str:
        return render_dbt(
            "bins.sql.jinja",
            names=names,
            items=[(quoted(literals.text(name, dialect)), item) for name, item in items.items()],
            row=_bins_row(spec, dialect),
            statement=_bins_select(spec, dialect),
        )

    # With this in its text, the model changes when its rows do, and state:modified selects it.
    version = digest_of([item.table_version for item in items.values()])
    return (
        f"{{# The rows come from the features' macros, of version {version}. "
        "A first row of NULLs sets the types. -#}\n"
        f"{{% if {names.call('dialect')}() and execute -%}}\n"
        f"{by_dialect(names, dialects, jinja)}\n{{%- endif %}}\n"
    )


def _bins_row(spec: Binning, dialect: Dialect) -> str:
    """Jinja for the row of one bin, from the `cells` of its line."""
    places = {kind.name: place for place, kind in enumerate(value_kinds(spec))}
    cells = [slot("feature")]
    for kind in stored_kinds(spec.features.values()):
        cell = slot(f"cells[{places[kind.name]}]")
        # One feature's values may be integers, and another's doubles.
        is_mixed = kind.name == VALUE.name
        cells.append(dialect.cast(cell, dialect.types[kind.sql_type]) if is_mixed else cell)
    cells += [slot("heading.index(cells[0])"), f"'{slot('heading[0]')}'"]  # its place, and version
    listed = ", ".join(cells)
    return template(f"{dialect.rows.separator}\n  {dialect.rows.row.format(listed, listed)}")


def _bins_select(spec: Binning, dialect: Dialect) -> str:
    """Jinja for the SELECT of `more_rows`. A row of NULLs comes first, to give them their types."""
    kinds, text = stored_kinds(spec.features.values()), dialect.types["text"]
    types, rows = {"feature": text}, []
    for name, feature in spec.features.items():
        table = bin_dimension(feature, dialect, kinds)
        types |= table.types | {VERSION: text}
        version = literals.text(table_version(feature), dialect)
        rows += [(literals.text(name, dialect), *row, version) for row in table.rows]
    fewer = f"Pick fewer features with {flag('-f')}."
    within_limit(select_rows(dialect, types, rows), dialect, fewer)

    source = dialect.rows.source.replace("{count}", str(1 + len(rows)))
    form = replace(dialect.rows, source=source.replace("{rows}", "{rows}" + slot("more_rows")))
    select = select_rows(replace(dialect, rows=form), types, [["NULL"] * len(types)])
    return template(run_on(f"{select}\nWHERE feature IS NOT NULL"))


def macro_docs(spec: Binning, names: SpecNames, items: Collection[DbtFeature]) -> str:
    """The YAML that describes the macros that people call."""

    def describe(item: DbtFeature) -> str:
        feature = item.feature
        values = ", ".join(kind.name for kind in stored_kinds([feature]))
        column = "" if feature.cross else "`column` is other SQL to bin, and "
        use = f"The bins of {_plain(input_text(feature))}. {column}`value` is {values} or onehot."
        return json.dumps("\n".join([use, "", *_table(item)]), ensure_ascii=False)

    return render_dbt(
        "macros.yml.jinja", names=names, items=items, card=spec.scorecard, describe=describe
    )


def model_docs(
    spec: Binning, names: SpecNames, items: Collection[DbtFeature], with_drift: bool
) -> str:
    """The YAML that tags the models, and describes them and their columns."""
    stored = [kind.table_column for kind in stored_kinds(spec.features.values())]
    models = [
        (
            names.shared("bins"),
            "Every bin of every feature. Join it on `feature` and `group_id`.",
            ["feature", *stored, "sort_order", VERSION],
        ),
        (
            names.shared("drift"),
            f"How far the model named in the var `{names.shared('drift_model')}` has drifted.",
            _drift_columns(spec) if with_drift else [],
        ),
    ]
    for item in items:
        if item.dimension:
            use = (
                f"Join it with `{item.join_macro}()`, and read it with `{item.macro}(joined=true)`."
            )
            columns = [*shared_columns(item.feature), "category", VERSION]
            models.append((item.dimension, f"The bin of each category. {use}", columns))
    return render_dbt("models.yml.jinja", names=names, models=models)


def _drift_columns(spec: Binning) -> list[str]:
    columns = ["feature", "period", "psi", "row_count", "chance_psi", "state"]
    if spec.target.kind == "binary":
        columns += ["gini", "event_rate", "predicted_rate"]
    if outcome_type(spec.target):
        columns += ["is_reversed", "is_weakened", "is_miscalibrated"]
    return columns


def _table(item: DbtFeature) -> list[str]:
    """A feature's binning table, as lines of Markdown."""
    table = bins_table(item.feature)
    rule = ["---" if place in table.left else "---:" for place in range(len(table.headings))]
    return [f"| {' | '.join(map(_plain, row))} |" for row in (table.headings, rule, *table.texts)]


def _plain(text: str) -> str:
    """Text that dbt's docs show as it is."""
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", text)
