"""The formats that are one text of SQL. Each function is named for its choice of `--emit`."""

from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.spec.binning import Binning
from bin2sql.spec.drift_limits import DriftOptions, require_limit, require_period
from bin2sql.spec.outputs import POINTS
from bin2sql.spec.plan import value_names
from bin2sql.spec.records import MAX_PSI, OutputRecord
from bin2sql.spec.score_columns import TOTAL_KINDS
from bin2sql.sql import select as statements
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.dimension_tables import table_names
from bin2sql.sql.hoisting import hoisted
from bin2sql.sql.joins import Binner
from bin2sql.sql.names import with_name_case
from bin2sql.sql.partitions import Partitions
from bin2sql.sql.table_script import bin_table_script, table_script
from bin2sql.sql.user_sql import relation, selected_names
from bin2sql.wording import flag


def columns(spec: Binning, options: OutputRecord) -> str:
    dialect = _dialect(options)
    return statements.columns(spec.plan(options.value), dialect)


def select(spec: Binning, options: OutputRecord) -> str:
    dialect, binner = _dialect(options), _binner(spec, options)
    table = options.table or ""
    target_columns = [name for name in (spec.target.name, spec.target.weight) if name]
    plan = spec.plan(options.value, [*target_columns, *selected_names(table, dialect)])
    last = _partitions(spec, options) if options.partition_by else None
    sql = statements.select(plan, dialect, relation(table, dialect), binner, last)
    return hoisted(sql, dialect)


def first_statement(spec: Binning, options: OutputRecord) -> str | None:
    """The setting that the SQL needs. It must stand above the header, which may start an INSERT."""
    return _partitions(spec, options).setting if options.partition_by else None


def tables(spec: Binning, options: OutputRecord) -> str:
    dialect, names = _dialect(options), _table_names(spec, options, "group")
    _require_storable_values(spec, options)
    return table_script(spec, dialect, names)


def bins(spec: Binning, options: OutputRecord) -> str:
    dialect, names = _dialect(options), _table_names(spec, options, "bin")
    _require_storable_values(spec, options)
    return bin_table_script(spec, dialect, names)


def parity(spec: Binning, options: OutputRecord) -> str:
    from bin2sql.parity.query import parity_query  # loads numpy, which the other formats spare

    dialect, binner = _dialect(options), _binner(spec, options)
    return parity_query(spec.plan(options.value), dialect, binner)


def drift(spec: Binning, options: OutputRecord) -> str:
    from bin2sql.sql.drift_query import drift_query

    max_psi = MAX_PSI if options.max_psi is None else options.max_psi
    require_limit(max_psi)
    require_period(options.by, options.every)
    drift_options = DriftOptions(
        options.by, options.every, max_psi, options.count, options.weight, options.target
    )
    dialect, binner = _dialect(options), _binner(spec, options)
    _refuse_totals(options)
    source = relation(options.table or "", dialect)
    sql = hoisted(drift_query(spec, dialect, source, binner, drift_options), dialect)
    _note_unread_columns(spec, options)
    return sql


def _dialect(options: OutputRecord) -> Dialect:
    return with_name_case(get_dialect(options.dialect[0]), options.name_case)


def _partitions(spec: Binning, options: OutputRecord) -> Partitions:
    plan = spec.plan(options.value)
    partitions = Partitions(
        options.partition_by, plan.names, options.table or "", _dialect(options)
    )
    partitions.require_plain([*plan.names, *plan.columns])
    return partitions


def _table_names(spec: Binning, options: OutputRecord, suffix: str) -> dict[str, str]:
    """Each feature's dimension table. `name_case` is for columns, so it plays no part here."""
    dialect = get_dialect(options.dialect[0])
    return table_names(spec, dialect, options.schema, options.prefix, suffix)


def _binner(spec: Binning, options: OutputRecord) -> Binner:
    """The SQL that finds a value's bin, with or without a join to the dimension tables."""
    names = _table_names(spec, options, "group") if options.join_tables else None
    return statements.binner(spec, _dialect(options), names)


def _refuse_totals(options: OutputRecord) -> None:
    """Refuse a scorecard's totals in a format that is about single features."""
    if totals := [name for name in value_names(options.value) if name in TOTAL_KINDS]:
        raise Bin2SqlError(
            f"`{flag('--emit', options.emit)}` is about single features, so it has no "
            f"{totals[0]}. Use `{flag('--emit', 'select')}`, or leave out {flag('--value')}."
        )


def _require_storable_values(spec: Binning, options: OutputRecord) -> None:
    """Refuse a value that the dimension tables would lack."""
    _refuse_totals(options)
    spec.plan(options.value)  # a WoE or rate that would be NULL is an error
    if any(feature.points for feature in spec.features.values()):
        spec.plan(POINTS.name)  # and so are stale points


def _note_unread_columns(spec: Binning, options: OutputRecord) -> None:
    """Name the spec's columns that the drift query will not read, as it cannot see a table's."""
    count = spec.data.count if spec.data else None
    target = spec.target.name if spec.target.kind in ("binary", "continuous") else None
    roles = [
        (flag("--count"), options.count, count, "counts each row once"),
        (flag("--weight"), options.weight, spec.target.weight, "weighs each row 1"),
        (flag("--target"), options.target, target, "judges no outcomes"),
    ]
    for option, named, recorded, effect in roles:
        if recorded and named is None:
            notes.info(f"The query {effect}. If the table has {recorded}, name it with {option}.")
