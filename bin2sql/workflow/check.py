"""Running a check: choosing the engine and the SQL or module, and trying it on probes and rows."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from bin2sql.disk import PathLike, read_text
from bin2sql.engines.base import Engine
from bin2sql.engines.opening import open_engine
from bin2sql.errors import Bin2SqlError
from bin2sql.export.header import COMMENTS, dialect_named_in, header_lines, without_header
from bin2sql.export.python import module_text
from bin2sql.messages import notes, progress
from bin2sql.options import as_items
from bin2sql.parity.against import comparisons, text_columns, try_against
from bin2sql.parity.check_in_engine import EngineTable
from bin2sql.parity.check_in_memory import try_card_probes, try_probes, try_rows
from bin2sql.parity.check_scorecard_in_engine import try_card_rows
from bin2sql.parity.forms import Form
from bin2sql.parity.generated_sql import generated_card_forms, generated_forms, outdated_tables
from bin2sql.parity.python_module import try_module_probes, try_module_rows
from bin2sql.parity.results import MODULE, CheckResult
from bin2sql.parity.saved_sql import saved_forms
from bin2sql.sources.base import Source, key_columns
from bin2sql.sources.warehouse import EngineSource
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import stale_card
from bin2sql.spec.outputs import ID, POINTS, VALUE
from bin2sql.spec.plan import scoring_of, value_names
from bin2sql.spec.score_columns import TOTAL_KINDS, Scoring, usual_kinds
from bin2sql.spec.values import ValueType
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dialects.duckdb import DUCKDB
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.dimension_tables import table_names
from bin2sql.sql.names import NameCase, cased, with_name_case
from bin2sql.sql.select import binner
from bin2sql.sql.simulate import simulated
from bin2sql.wording import command, flag, switch
from bin2sql.workflow.open_rows import open_rows
from bin2sql.workflow.rows import Rows


def run_check(
    spec: Binning,
    chosen: Binning,
    dialect: str | None,
    rows: Rows,
    *,
    sql: PathLike | None,
    against: Mapping[str, str],
    value: str | Iterable[str],
    join_tables: bool,
    schema: str | None,
    prefix: str | None,
    name_case: NameCase | None,
) -> CheckResult:
    """Check the `chosen` part of a spec. The other arguments are those of `bin2sql.check`."""
    text = None if sql is None else read_text(sql)
    compared = comparisons(spec, against)
    with ExitStack() as stack:
        source, engine = _opened(stack, rows, spec, text_columns(compared) | spec.column_types)
        spelling = _dialect(dialect or dialect_named_in(text or ""), engine)
        result = CheckResult(spelling.name, engine.dialect.title, spelling is not engine.dialect)
        if source:
            try_against(compared, spec, source, result)
        if join_tables and result.simulated:
            raise Bin2SqlError(
                f"{switch('--join-tables')} cannot be simulated. Leave out {flag('--dialect')}."
            )
        table = None
        if isinstance(source, EngineSource):
            table = EngineTable(engine, source.relation, source.storage)
            if result.simulated and not spelling.numbers.holds_nan:
                table = table.without_nan()
        tables = table_names(chosen, spelling, schema, prefix) if join_tables else None
        # A table of other bins would stop the SQL, and so hide the values that it gets wrong.
        outdated = outdated_tables(chosen, tables, engine) if tables and text is None else []
        result.problems += outdated
        any_version = bool(outdated)
        if text is None:
            columns = _columns(
                list(chosen.column_types), with_name_case(spelling, name_case), table
            )
            values, scoring = _wanted(spec, chosen, value, result)
            forms = generated_forms(chosen, values, spelling, engine, tables, columns, any_version)
            bins = binner(chosen, spelling, tables, any_version)
            card = generated_card_forms(scoring, spelling, engine, bins, columns) if scoring else []
        else:
            forms, card, result.problems = saved_forms(
                without_header(text), spec, chosen, spelling, engine
            )
            if card and table:  # the totals on its rows are held against the ids
                known = {feature_forms.name for feature_forms in forms}
                rest = Binning.of(f for f in card[0].features if f.name not in known)
                forms += generated_forms(rest, [ID.name], spelling, engine, None, card[0].columns)
        try_probes(forms, result)
        if card:
            progress.info("Probing the scorecard")
            try_card_probes(card, result)
        on_rows = [feature_forms.on_rows for feature_forms in forms]
        if table:
            for form in on_rows:
                progress.info(f"Checking {form.feature.name} on the rows")
                table.try_rows(form, result)
            if card:
                progress.info("Checking the scorecard on the rows")
                bins = binner(spec, engine.dialect, tables, any_version)
                try_card_rows(card[0], table.source, bins, result)
        elif source:
            _try_locally([*on_rows, *card[:1]], source, result)
    tried = result.features.values()
    if source and tried and not any(tally.rows for tally in tried):
        raise Bin2SqlError(
            f"the data has no rows. To check the probes alone, leave out {flag('--data')}."
        )
    return result


def _opened(
    stack: ExitStack, rows: Rows, spec: Binning, types: Mapping[str, ValueType]
) -> tuple[Source | None, Engine]:
    """Any rows to check, and the engine to run the SQL on, to which other rows are sent."""
    source = None
    if rows.data is not None:
        is_engine_table = isinstance(rows.data, str) and rows.in_engine
        to_open = rows if is_engine_table else replace(rows, engine=None)
        source = stack.enter_context(open_rows(to_open, spec, "new", types)).source
    if isinstance(source, EngineSource):
        return source, source.engine
    return source, stack.enter_context(
        open_engine("duckdb" if rows.engine is None else rows.engine)
    )


def _wanted(
    spec: Binning, chosen: Binning, value: str | Iterable[str], result: CheckResult
) -> tuple[list[str], Scoring | None]:
    """The kinds of features' own outputs to check, or none for the usual ones, and the totals."""
    if names := as_items(value):
        of_features = [name for name in value_names(names) if name not in TOTAL_KINDS]
        totals = [name for name in names if name in TOTAL_KINDS]
        if VALUE.name in of_features:
            chosen.plan(VALUE.name)  # which refuses features that have none
        if not totals and POINTS.name not in of_features:
            return of_features, None
        # Totals are proved from each feature's bins.
        return of_features or [POINTS.name], chosen.plan([POINTS.name, *totals]).scoring
    for feature in chosen.features.values():
        try:
            feature.outputs(VALUE.name)
        except Bin2SqlError as error:
            notes.warning(f"Some values are not checked, as {error}")
    if cause := spec.stale_cause:
        result.problems.append(f"No total can be checked: {stale_card(cause)}")
    card = spec.scorecard
    if card is None or not chosen.features.keys() >= card.features.keys() or spec.stale_points:
        return [], None
    return [], scoring_of(chosen.features.values(), card, usual_kinds(card))


def _dialect(name: str | None, engine: Engine) -> Dialect:
    dialect = get_dialect(name) if name else engine.dialect
    if dialect is engine.dialect:
        return dialect
    if engine.dialect is not DUCKDB:
        raise Bin2SqlError(
            f"{engine.dialect.title} cannot run {dialect.name} SQL. Use "
            f"{flag('--dialect', engine.dialect.name)}, or leave out {flag('--engine')} to "
            "simulate it."
        )
    return simulated(dialect)


def _columns(names: Sequence[str], dialect: Dialect, table: EngineTable | None) -> dict[str, str]:
    """How the SQL spells each column."""
    if table and dialect.name_case is None:
        return table.resolved(names)
    return {name: cased(name, dialect) for name in names}


def _try_locally(forms: Sequence[Form], source: Source, result: CheckResult) -> None:
    names, done = key_columns(feature for form in forms for feature in form.features), 0
    for batch in source.batches(names) if names else ():
        progress.info(f"Checking the rows from {done:,}")
        try_rows(forms, batch, result)
        done += len(batch)


def run_python_check(
    spec: Binning, chosen: Binning, rows: Rows, path: PathLike | None, value: str | Iterable[str]
) -> CheckResult:
    """Check the module for the `chosen` part of a spec, or the one that is saved at `path`."""
    if isinstance(rows.data, str) and rows.in_engine:
        raise Bin2SqlError(
            f"a Python module cannot run in an engine. Give {flag('--data')} a file."
        )
    result = CheckResult(MODULE, "Python", simulated=False)
    tree = ast.parse(module_text(chosen, value)) if path is None else _saved_module(path)
    values = _values_of(tree)
    plan = chosen.plan(values)
    if path is not None and ast.dump(tree) != ast.dump(ast.parse(module_text(chosen, values))):
        # Probes lie around the spec's own values, so they could miss a test that was added.
        result.problems.append(f"The code in {path} is not what the spec gives. {_regenerate()}")

    module: dict[str, Any] = {"__name__": "bin2sql_module"}
    try:
        exec(compile(tree, str(path or "<the module>"), "exec"), module)
        progress.info("Probing the module")
        try_module_probes(module, plan, result)
        if rows.data is not None:
            with open_rows(replace(rows, engine=None), spec, "new") as opened:
                for batch in opened.source.batches(plan.columns):
                    try_module_rows(module, plan, batch, result)
    except Bin2SqlError:
        raise
    except Exception as error:
        if not result.problems:  # so the code is our own
            raise
        result.problems.append(f"It stopped with {type(error).__name__}: {error}")
    return result


def _saved_module(path: PathLike) -> ast.Module:
    """The code in a file. One that `generate` did not write is refused, and so never run."""
    text = read_text(path)
    if header_lines(text, COMMENTS["python"]) is None:
        raise Bin2SqlError(
            f"{path} is not a module that {command('generate --emit python')} wrote."
        )
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Bin2SqlError(f"{path} is not valid Python: {error}. {_regenerate()}") from None


def _values_of(tree: ast.Module) -> list[str]:
    """The choices of `--value` that a module says it was generated with."""
    for statement in tree.body:
        match statement:
            case ast.Assign(targets=[ast.Name("VALUES")], value=ast.List(items)):
                return [str(item.value) for item in items if isinstance(item, ast.Constant)]
    raise Bin2SqlError(f"the module has lost its list of VALUES. {_regenerate()}")


def _regenerate() -> str:
    return f"Generate it again with `{flag('--emit', 'python')}`."
