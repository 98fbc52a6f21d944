"""The models that hold a spec's dimension tables and bins, and the YAML that documents a spec."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from bin2sql.export.dbt.jinja_text import by_dialect, template
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.reports.tables import bins_table, input_text
from bin2sql.spec.binning import Binning
from bin2sql.spec.outputs import stored_kinds
from bin2sql.spec.scorecard import Scorecard
from bin2sql.sql import literals
from bin2sql.sql.constant_rows import select_rows, within_limit
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.escaping import UNSEEN_CHARACTERS
from bin2sql.sql.dimension_tables import VERSION, bin_dimension, dimension_select, table_version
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


def bins_model(spec: Binning, names: SpecNames, dialects: Sequence[Dialect]) -> str:
    """One row for each bin of each feature. On an adapter that was not generated, it is refused."""
    kinds = stored_kinds(spec.features.values())

    def sql(dialect: Dialect) -> str:
        types, rows = {"feature": dialect.types["text"]}, []
        for name, feature in spec.features.items():
            table = bin_dimension(feature, dialect, kinds)
            types |= table.types
            version = literals.text(table_version(feature), dialect)
            rows += [(literals.text(name, dialect), *row, version) for row in table.rows]
        select = select_rows(dialect, types | {VERSION: dialect.types["text"]}, rows)
        return template(within_limit(select, dialect, f"Pick fewer features with {flag('-f')}."))

    return f"{{% do {names.call('dialect')}() -%}}\n{by_dialect(names, dialects, sql)}\n"


def docs_yaml(
    kind: str, names: SpecNames, items: Sequence[DbtFeature], card: Scorecard | None
) -> str:
    """The YAML for the `macros` or for the `models`."""
    return render_dbt(
        f"{kind}.yml.jinja",
        names=names,
        items=items,
        card=card,
        table=_table,
        plain=_plain,
        describe=input_text,
    )


def _table(item: DbtFeature) -> list[str]:
    """A feature's binning table, as lines of Markdown."""
    table = bins_table(item.feature)
    rule = ["---" if place in table.left else "---:" for place in range(len(table.headings))]
    return [f"| {' | '.join(map(_plain, row))} |" for row in (table.headings, rule, *table.texts)]


def _plain(text: str) -> str:
    """Text that dbt's docs show as it is."""
    return _ACTIVE.sub(lambda match: f"&#{ord(match[0])};", text)
