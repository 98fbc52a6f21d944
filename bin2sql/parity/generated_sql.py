"""The freshly generated SQL that a check runs, for each feature and for a scorecard."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bin2sql.engines.base import Engine
from bin2sql.errors import Bin2SqlError
from bin2sql.parity.forms import (
    CardForm,
    FeatureForm,
    FeatureForms,
    Totals,
    totals_alone,
    written_out,
)
from bin2sql.parity.probes.values import as_probes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature
from bin2sql.spec.outputs import STORED_KINDS, Output
from bin2sql.spec.rules import Grid, Rule
from bin2sql.spec.score_columns import Scoring
from bin2sql.sql.case import too_large
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.dimension_tables import VERSION, lookup_columns, table_version
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Binner, Lookup
from bin2sql.sql.names import SOURCE, reported_column
from bin2sql.sql.scorecard import scored_columns
from bin2sql.sql.select import binner, case_binner, inline_columns
from bin2sql.sql.stages import Stages

# Probing IN-lists takes categories² steps, so past this only the join that `select` uses is run.
_LISTS_PROBED = 5_000
# With more intervals than this, planning each output for each type of column takes seconds.
_LONG_CASE = 100
_SHARE_FOR_SQL = 0.8  # of a statement, which must hold probes too


def generated_forms(
    spec: Binning,
    values: Sequence[str],
    dialect: Dialect,
    engine: Engine,
    tables: Mapping[str, str] | None,
    columns: Mapping[str, str],
    any_version: bool = False,
) -> list[FeatureForms]:
    """The forms of what `generate` gives: the form that `select` uses, and the CASE if it differs.

    `values` are kinds of features' own outputs, or none for the usual ones. `columns` has the exact
    name of each column that is read. With `any_version`, a table of other bins is joined too.
    """
    bins, cases = binner(spec, dialect, tables, any_version), case_binner(dialect)

    def form(feature: Feature, outputs: Sequence[Output], look_up: Binner) -> FeatureForm:
        inputs = part_values(feature, dialect, lambda n: reported_column(columns[n], dialect))
        return FeatureForm(
            feature, outputs, look_up(feature, outputs, inputs), dialect, engine, columns
        )

    by_feature = []
    for feature in spec.features.values():
        usual = [kind.name for kind in STORED_KINDS if feature.has(kind)]
        outputs = feature.outputs(values or usual)
        if not outputs:  # it has no points, or no values
            continue
        spared: Sequence[Output] = ()
        is_long = isinstance(feature.input, str) and len(feature.cuts or ()) >= _LONG_CASE
        if is_long and not (values or tables):
            outputs, spared = outputs[:1], outputs[1:]
        forms = [form(feature, outputs, bins)]
        is_small = len(feature.listed) <= _LISTS_PROBED and not too_large(feature.rule, dialect)
        if forms[0].lookup.joins and is_small and tables is None:
            forms.append(form(feature, outputs, cases))
        constants = _keys_in(tables[feature.name], feature.rule, engine) if tables else []
        # Every output has the same conditions, so ids are enough for the rows.
        if values or forms[0].lookup.joins:
            on_rows = form(feature, feature.outputs(), bins)
        else:
            ids = Lookup(forms[0].lookup.expressions[:1])
            on_rows = replace(forms[0], outputs=outputs[:1], lookup=ids)
        on_own_type = [form(feature, [output], bins) for output in spared]
        by_feature.append(FeatureForms(feature.name, forms, on_rows, constants, on_own_type))
    return by_feature


def generated_card_forms(
    scoring: Scoring, dialect: Dialect, engine: Engine, bins: Binner, columns: Mapping[str, str]
) -> list[CardForm]:
    """The totals as `select` gives them, and as `columns` does if that differs and can be had."""
    plan = totals_alone(scoring)
    columns = {name: columns[name] for name in plan.columns}

    def column(name: str) -> str:
        return reported_column(columns[name], dialect)

    def staged(source: str) -> tuple[Sequence[str], Stages]:
        return scored_columns(plan, dialect, source, bins, column)

    forms: list[Totals] = [staged]
    listed = max(len(feature.listed) for feature in scoring.features)
    with suppress(Bin2SqlError):  # `generate` refuses that form too
        inline = inline_columns(plan, dialect, column) if listed <= _LISTS_PROBED else None
        room = dialect.limits.statement_bytes * _SHARE_FOR_SQL
        if inline and inline != staged(SOURCE)[0] and len("".join(inline).encode()) <= room:
            forms.append(written_out(inline, dialect))
    return [CardForm(scoring, scoring.totals, sql, dialect, engine, columns) for sql in forms]


def outdated_tables(spec: Binning, tables: Mapping[str, str], engine: Engine) -> list[str]:
    """A sentence for each dimension table that was not filled from the spec's bins."""
    problems = []
    for name, table in tables.items():
        first_row = engine.dialect.first_rows.format(columns="*", source=table, count=1)
        versions = []
        if VERSION in map(str.lower, engine.query(first_row).column_names):
            versions = engine.query(f"SELECT DISTINCT {VERSION} FROM {table}")[0].to_pylist()
        if versions != [table_version(spec.features[name])]:
            problems.append(f"The table {table} is of another version of the spec. Load it again.")
    return problems


def _keys_in(table: str, rule: Rule, engine: Engine) -> list[Any]:
    """A dimension table's own categories or bounds, which a stale one has and the spec lacks."""
    if isinstance(rule, Grid):
        return []  # every combination is probed
    keys = []
    for column in lookup_columns(rule)[-2:]:  # any before those say which bounds are included
        stored = engine.query(f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL")
        keys += stored[0].to_pylist()
    return as_probes(keys, rule)
