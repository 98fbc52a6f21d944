"""The drift model and its test, which are off until the project names a model to measure."""

from collections.abc import Mapping, Sequence
from functools import partial

from bin2sql.dbt.jinja_text import by_dialect, quoted, refusal, slot, template
from bin2sql.dbt.macros import through_macros
from bin2sql.dbt.naming import DbtFeature, SpecNames
from bin2sql.errors import Bin2SqlError
from bin2sql.spec.binning import Binning
from bin2sql.spec.records import MAX_PSI
from bin2sql.spec.stability import MIN_ROWS, DriftOptions
from bin2sql.sql.dialect import Dialect
from bin2sql.sql.drift import drift_query
from bin2sql.sql.names import SOURCE, quote
from bin2sql.templating import render_dbt

_PERIOD, _COUNT = "bin2sql_period", "bin2sql_count"


def drift_model(
    spec: Binning, names: SpecNames, items: Mapping[str, DbtFeature], dialects: Sequence[Dialect]
) -> str:
    """The query of `--emit drift`, through the generated macros and set by the project's vars."""

    def var(word: str, default: str) -> str:
        return slot(f'var("{names.shared(word)}", "") or {quoted(default)}')

    max_psi = slot(f'var("{names.shared("max_psi")}", {MAX_PSI})')
    options = DriftOptions(by=_PERIOD, max_psi=max_psi, count=_COUNT)
    model = slot(f'ref(var("{names.shared("drift_model")}"))')

    def sql(dialect: Dialect) -> str:
        period = var("drift_by", dialect.cast("NULL", dialect.types["int"]))
        source = (
            f"(SELECT measured.*, {period} AS {quote(_PERIOD, dialect)},\n"
            f"    {var('drift_count', '1')} AS {quote(_COUNT, dialect)}\n"
            f"    FROM {model} AS measured WHERE {var('drift_where', '1 = 1')}) AS {SOURCE}"
        )
        query = drift_query(spec, dialect, source, partial(through_macros, items, dialect), options)
        return template(query.replace("\n\n", "\n"))

    try:
        statement, refused = by_dialect(names, dialects, sql), False
    except Bin2SqlError as error:
        # Ids and labels work without counts, so only a project that asks for drift is refused.
        statement, refused = refusal(f"{names.shared('drift')}: {error}"), True
    return render_dbt("drift.sql.jinja", names=names, statement=statement, refused=refused)


def drift_test(names: SpecNames) -> str:
    return render_dbt("drift_is_small.sql.jinja", names=names, max_psi=MAX_PSI, min_rows=MIN_ROWS)
