"""A spec as text, in one of the formats that `export/formats.py` lists."""

from collections.abc import Iterable
from dataclasses import replace

from bin2sql.api.spec import Spec
from bin2sql.errors import Bin2SqlError
from bin2sql.export.formats import get_format
from bin2sql.export.header import headed, header_text
from bin2sql.export.sql import first_statement
from bin2sql.spec.binning import Binning, require_spec
from bin2sql.spec.records import OutputRecord
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.names import NameCase
from bin2sql.sql.user_sql import Variables, has_variable, require_plain_name
from bin2sql.wording import flag


def generate(
    spec: Spec,
    dialect: str | None = None,
    emit: str = "columns",
    value: str | Iterable[str] = (),
    *,
    table: str | None = None,
    partition_by: str | Iterable[str] = (),
    join_tables: bool = False,
    schema: str | None = None,
    prefix: str | None = None,
    name_case: NameCase | None = None,
    templated: bool = False,
    header: str | None = None,
    by: str | None = None,
    every: str | None = None,
    max_psi: float | None = None,
    count: str | None = None,
    weight: str | None = None,
    target: str | None = None,
) -> str:
    """The spec's SQL in a dialect, or with no dialect its Python module or PMML.

    `emit` is `columns`, `select`, `tables`, `bins`, `parity`, `drift`, `python` or `pmml`. `value`
    is one or several of `id`, `label`, `value`, `woe`, `rate` and `onehot`, or with a scorecard of
    `points`, `score`, `probability`, `band` and `reasons`. By default it is `id`, but for `python`
    and `pmml` it is a scorecard's totals. `table` is the table or query that `select` and `drift`
    read. `partition_by` names the columns that `select` must give last, in that order.

    With `join_tables` the SQL joins the dimension tables, which `schema` and `prefix` name.
    `name_case` writes columns' names as the spec does (`keep`), or in `lower` or `upper` case.
    With `templated`, variables such as `${db}` in `table` and `schema` are left for a scheduler to
    fill in. `header` is text of your own, which goes above the SQL as it is. `by`, `every`,
    `max_psi`, `count` and `weight` are for `drift`, and are those of `bin2sql.drift`. `target`
    names the table's column of outcomes, by which `drift` then judges too.
    """
    keywords = {key: given for key, given in locals().items() if key not in ("spec", "header")}
    require_spec(spec)
    return generated_text(spec, OutputRecord.of(**keywords), header)


def generated_text(spec: Binning, options: OutputRecord, header: str | None) -> str:
    """The whole text of an output that is one file."""
    output_format = get_format(options.emit)
    if output_format.renderer is None:
        raise Bin2SqlError(
            f"{options.emit} output is several files. Call bin2sql.generate_{options.emit}."
        )
    spec.require_features()
    output_format.require_suitable(options)
    if not output_format.is_sql:
        text = output_format.render(spec, options)
        return headed(text, options.emit, header, output_format.comment)

    typed = (options.table, options.schema, header_text(header))
    if options.templated or any(map(has_variable, typed)):
        _require_plain_names(spec, options)
    variables = Variables(allowed=options.templated)
    options = replace(
        options,
        schema=variables.hidden(options.schema, flag("--schema")),
        table=variables.hidden(options.table, flag("--from")),
    )
    with variables.named_in_errors():
        sql = output_format.render(spec, options)
    if setting := first_statement(spec, options):
        header = f"{setting}\n{header_text(header)}"
    return headed(variables.restored(sql), get_dialect(options.dialect[0]).name, header)


def _require_plain_names(spec: Binning, options: OutputRecord) -> None:
    """Refuse a feature or column whose name a scheduler would take for a template variable."""
    drift_columns = filter(None, (options.by, options.count, options.weight, options.target))
    for name in (*spec.features, *spec.column_types, *options.partition_by, *drift_columns):
        require_plain_name(name)
