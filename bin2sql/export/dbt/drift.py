"""The drift model and its test, which are off until the project names a model to measure."""

from collections.abc import Mapping, Sequence
from functools import partial

from bin2sql.errors import Bin2SqlError
from bin2sql.export.dbt.jinja_text import by_dialect, quoted, refusal, slot, template
from bin2sql.export.dbt.macros import through_macros
from bin2sql.export.dbt.names import DbtFeature, SpecNames
from bin2sql.export.dbt.project import SETTINGS_FILE, Project
from bin2sql.spec.baseline import unwatched
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import MIN_ROWS, DriftOptions
from bin2sql.spec.records import MAX_PSI
from bin2sql.sql import literals
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.drift_query import drift_query, outcome_type
from bin2sql.sql.names import SOURCE, quote
from bin2sql.templating import render_dbt

_PERIOD, _COUNT = "bin2sql_period", "bin2sql_count"
_WEIGHT, _TARGET = "bin2sql_weight", "bin2sql_target"
_UNWRITTEN = "the query is written only for a project that names"


def measures_drift(project: Project, names: SpecNames) -> bool:
    """Whether the project names the var that turns drift on, or has the query already.

    A scheduler may set that var on the command line, so a query that is there stays.
    """
    has_query = any(
        path.stem == names.shared("drift")
        and existing.generated
        and _UNWRITTEN not in existing.text
        for path, existing in project.files.items()
    )
    return has_query or names.shared("drift_model") in project.words


def drift_model(
    spec: Binning,
    names: SpecNames,
    items: Mapping[str, DbtFeature],
    dialects: Sequence[Dialect],
    is_wanted: bool,
) -> str:
    """The query of `--emit drift`, through the generated macros and set by the project's vars."""

    def refused(cause: object) -> str:
        statement = refusal(f"{names.shared('drift')}: {cause}")
        return render_dbt("drift.sql.jinja", names=names, statement=statement, refused=True)

    if not is_wanted:
        return refused(
            f"{_UNWRITTEN} {names.shared('drift_model')}. Put that var in {SETTINGS_FILE}, and "
            "generate again."
        )

    def var(word: str, default: str) -> str:
        return slot(f'var("{names.shared(word)}", "") or {quoted(default)}')

    max_psi = slot(f'var("{names.shared("max_psi")}", {MAX_PSI})')
    kind = outcome_type(spec.target)
    options = DriftOptions(
        by=_PERIOD,
        max_psi=max_psi,
        count=_COUNT,
        weight=_WEIGHT,
        target=_TARGET if kind else None,
        has_weight=slot(f'1 if var("{names.shared("drift_weight")}", "") else 0'),
    )
    model = slot(f'ref(var("{names.shared("drift_model")}"))')

    def sql(dialect: Dialect) -> str:
        columns = {
            _PERIOD: var("drift_by", dialect.cast("NULL", dialect.types["int"])),
            _COUNT: var("drift_count", "1"),
            _WEIGHT: var("drift_weight", "1"),
        }
        if kind:
            sql_type = dialect.types["double" if kind == "number" else kind]
            columns[_TARGET] = var("drift_target", dialect.cast("NULL", sql_type))
        items_sql = "".join(
            f",\n    {sql} AS {quote(name, dialect)}" for name, sql in columns.items()
        )
        source = (
            f"(SELECT measured.*{items_sql}\n"
            f"    FROM {model} AS measured WHERE {var('drift_where', '1 = 1')}) AS {SOURCE}"
        )
        query = drift_query(spec, dialect, source, partial(through_macros, items, dialect), options)
        return template(query.replace("\n\n", "\n"))

    try:
        statement = by_dialect(names, dialects, sql)
    except Bin2SqlError as error:
        # Ids and labels work without counts, so only a run that asks for drift is refused.
        return refused(error)
    return render_dbt("drift.sql.jinja", names=names, statement=statement, refused=False)


def drift_test(spec: Binning, names: SpecNames, dialects: Sequence[Dialect]) -> str:
    """A test that fails where `bin2sql drift` would."""

    def is_watched(dialect: Dialect) -> str:
        listed = ", ".join(literals.text(name, dialect) for name in unwatched(spec))
        return template(f"feature NOT IN ({listed})")

    return render_dbt(
        "drift_is_small.sql.jinja",
        names=names,
        max_psi=MAX_PSI,
        min_rows=MIN_ROWS,
        has_outcomes=outcome_type(spec.target) is not None,
        is_watched=by_dialect(names, dialects, is_watched) if unwatched(spec) else None,
    )
