"""Proof that the SQL gives Python's answers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, Unpack

from bin2sql.api.spec import Spec
from bin2sql.disk import PathLike
from bin2sql.errors import Bin2SqlError
from bin2sql.parity.results import CheckResult
from bin2sql.spec.binning import Binning, require_spec
from bin2sql.sql.names import NameCase
from bin2sql.wording import flag, switch
from bin2sql.workflow.check import run_check, run_python_check
from bin2sql.workflow.rows import Data, DataOptions, Rows


def check(
    spec: Spec,
    dialect: str | None = None,
    data: Data | None = None,
    *,
    emit: Literal["python"] | None = None,
    sql: PathLike | None = None,
    python: PathLike | None = None,
    against: Mapping[str, str] | None = None,
    value: str | Iterable[str] = (),
    features: str | Iterable[str] = (),
    join_tables: bool = False,
    schema: str | None = None,
    prefix: str | None = None,
    name_case: NameCase | None = None,
    **options: Unpack[DataOptions],
) -> CheckResult:
    """Run the spec's SQL on probes and on `data`, and compare every answer with Python's.

    The SQL runs on `engine`, or else on DuckDB, which simulates any other `dialect`. `sql` is the
    path of a saved `--emit columns` file to check in place of fresh SQL. With `join_tables` the
    engine's own dimension tables are checked. By default every output but `onehot` is, with a
    scorecard's totals if all of its features are.
    `name_case` is as for `generate`. Without it, columns are named as the engine's table has them.
    `against` holds outputs against what `data` already has: each one's name, with a column or SQL.

    With `emit="python"`, the module that `generate` gives is checked in place of SQL. `python` is
    the path of a saved module, which is run.
    """
    require_spec(spec)
    chosen = spec.select(features)
    shaped = bool(value or name_case)
    rows = replace(Rows.of(data, options), count="", weight="")  # each stored row counts once
    _check_options(chosen, rows, sql, shaped, join_tables, schema or prefix)
    if emit is not None or python is not None:
        if emit not in (None, "python"):
            raise Bin2SqlError(
                f"{emit!r} cannot be checked. Use `{flag('--emit', 'python')}`, or leave it out."
            )
        if dialect or sql or against or join_tables or name_case:
            raise Bin2SqlError(
                f"a Python module runs no SQL. Leave out {flag('--dialect')} and the like."
            )
        if python is not None and value:
            raise Bin2SqlError(f"a saved module is checked as it is. Leave out {flag('--value')}.")
        return run_python_check(spec, chosen, rows, python, value)
    if against and rows.data is None:
        raise Bin2SqlError(
            f"{flag('--against')} compares an output with the rows. Give {flag('--data')}."
        )
    if not isinstance(against, Mapping | None):
        raise Bin2SqlError('`against` is a mapping, such as {"score": "old_score"}.')
    return run_check(
        spec,
        chosen,
        dialect,
        rows,
        sql=sql,
        against=against or {},
        value=value,
        join_tables=join_tables,
        schema=schema,
        prefix=prefix,
        name_case=name_case,
    )


def _check_options(
    spec: Binning,
    rows: Rows,
    sql: PathLike | None,
    shaped: bool,
    join_tables: bool,
    table_name: str | None,
) -> None:
    rows.require_data_for_options()
    spec.require_features()
    if sql == "":
        raise Bin2SqlError(
            f"{flag('--sql')} is empty. Give the path of a saved file, or leave it out."
        )
    if isinstance(rows.data, str) and not rows.data.strip():
        raise Bin2SqlError(
            f"{flag('--data')} is empty. Give a file, a table or a query, or leave it out."
        )
    if sql is not None and (shaped or join_tables):
        raise Bin2SqlError(
            f"{flag('--sql')} checks the file as it is. Leave out {flag('--value')}, "
            f"{flag('--name-case')} and {switch('--join-tables')}."
        )
    if join_tables and rows.engine is None:
        raise Bin2SqlError(
            f"{switch('--join-tables')} checks the tables in an engine. Give {flag('--engine')}."
        )
    if table_name and not join_tables:
        raise Bin2SqlError(
            f"{flag('--schema')} and {flag('--prefix')} name dimension tables. Add "
            f"{switch('--join-tables')}."
        )
