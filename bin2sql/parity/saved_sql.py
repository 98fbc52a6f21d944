"""A saved `--emit columns` file: which feature each column is for, and what it compares with.

Probes can prove a column if it is a CASE of constants whose conditions compare the input with
constants. Its answer then changes only at those, so probes at and around them try every case.
"""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any

import sqlglot
from sqlglot import TokenType, exp

from bin2sql.cases.branches import (
    ORDERINGS,
    NotRead,
    Test,
    at_any_depth,
    branches_of,
    excerpt,
    meaning,
    shape,
    varies,
)
from bin2sql.cases.constants import value_of
from bin2sql.cases.generated import generated_operands, generated_tests
from bin2sql.engines.base import Engine
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.parity.forms import CardForm, FeatureForm, FeatureForms, totals_alone, written_out
from bin2sql.parity.probes.values import as_probes
from bin2sql.spec.binning import Binning
from bin2sql.spec.feature import Feature, columns_read
from bin2sql.spec.outputs import KINDS, Output, stored_kinds
from bin2sql.spec.rules import Rule
from bin2sql.spec.score_columns import TOTAL_KINDS, Total, TotalKind
from bin2sql.spec.values import NUMERIC, TEMPORAL
from bin2sql.sql.case import output_case
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.inputs import part_values
from bin2sql.sql.joins import Lookup
from bin2sql.sql.names import quote
from bin2sql.sql.select import inline_columns
from bin2sql.sql.simulate import parse
from bin2sql.wording import command, flag

_WHOLE_QUERY = re.compile(r"(?:\s|--.*\n)*(?:SELECT|WITH)\b", re.IGNORECASE)
_REGENERATE = "Make the change in the spec, and generate the file again."

_NOT_COVERED = "tests {}, which probes cannot cover"


@dataclass
class _SavedFeature:
    """A feature's columns in the file, each as it is written there."""

    # The names that they read, in the case that the engine looks for.
    columns: dict[str, str] = field(default_factory=dict)
    outputs: list[Output] = field(default_factory=list)
    expressions: list[str] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)  # as values to probe around


@dataclass
class _SavedTotals:
    """A scorecard's totals in the file, each as it is written there."""

    columns: dict[str, str] = field(default_factory=dict)
    totals: list[Total] = field(default_factory=list)
    expressions: list[str] = field(default_factory=list)


class _Coverage:
    """Judges SQL for one feature. The column may be wrapped only as `generate` wraps it."""

    def __init__(self, rule: Rule, dialect: Dialect) -> None:
        self.rule, self.dialect = rule, dialect
        tests = generated_tests(rule, dialect)
        self._generated_tests = {shape(test.node) for test in tests}
        self._operands = set(map(shape, generated_operands(rule, dialect, tests)))

    def probe_points(self, tree: exp.Expr) -> list[Any]:
        """The values, beyond the spec's own, at which an expression's answer may change."""
        tree = tree.unnest()
        if not isinstance(tree, exp.Case):
            value_of(tree, self.dialect)  # which refuses a result that varies
            return []
        points = []
        for branch in at_any_depth(branches_of(tree)):
            for test in branch.tests:
                if not varies(test.operand):
                    value_of(test.node, self.dialect)
                elif shape(test.node) not in self._generated_tests:
                    points += self._points(test)
            if branch.result is not None and not branch.inner:
                value_of(branch.result, self.dialect)
        return points

    def _points(self, test: Test) -> list[Any]:
        ordered_text = self.rule.type == "text" and test.operator in ORDERINGS
        if not test.operator or ordered_text or shape(test.operand) not in self._operands:
            raise NotRead(_NOT_COVERED, test.node)
        points = []
        for constant in test.constants:
            value = value_of(constant, self.dialect)
            if self.rule.type == "boolean" or value is None or _is_non_finite(value):
                continue  # such values are always probed
            probes = as_probes([value], self.rule)
            if not probes or not _is_exact(value, probes[0], self.rule):
                raise NotRead(_NOT_COVERED, test.node)
            points += probes
            if self.rule.type == "text" and self.dialect.text.end:
                points.append(probes[0].removesuffix(self.dialect.text.end))
        return points


def saved_forms(
    text: str, spec: Binning, chosen: Binning, dialect: Dialect, engine: Engine
) -> tuple[list[FeatureForms], list[CardForm], list[str]]:
    """A saved file's columns, and the faults that show without running them."""
    saved, totals, problems = _read_columns(text, spec, dialect, list(chosen.features))
    by_feature = []
    for name, in_file in saved.items():
        feature = spec.features[name]
        columns = {
            column: in_file.columns.get(column, column) for column in columns_read(feature.input)
        }
        form = FeatureForm(
            feature, in_file.outputs, Lookup(in_file.expressions), dialect, engine, columns
        )
        by_feature.append(FeatureForms(name, [form], form, in_file.constants))
    if not totals.totals:
        return by_feature, [], problems
    scoring = spec.plan({total.kind.name: None for total in totals.totals}).scoring
    assert scoring is not None
    columns = {name: totals.columns.get(name, name) for name in totals_alone(scoring).columns}
    sql = written_out(totals.expressions, dialect)
    return by_feature, [CardForm(scoring, totals.totals, sql, dialect, engine, columns)], problems


def _read_columns(
    text: str, spec: Binning, dialect: Dialect, chosen: Sequence[str]
) -> tuple[dict[str, _SavedFeature], _SavedTotals, list[str]]:
    """The file's columns for the `chosen` features, its totals, and its faults."""
    saved = {name: _SavedFeature() for name in chosen}
    owners = {
        name.casefold(): (feature, kind)
        for feature in spec.features.values()
        for name, kind in _output_names(feature)
    }
    written = list(_columns(text, dialect))
    names_of_totals = _total_kinds(spec)
    of_card = [pair for pair in written if pair[1].alias.casefold() in names_of_totals]
    card_features = spec.scorecard.features.keys() & spec.features if spec.scorecard else set()
    has_whole_card = saved.keys() >= card_features
    totals, problems = _read_totals(of_card if has_whole_card else [], spec, dialect)
    refused = set()
    coverage = cache(lambda name: _Coverage(spec.features[name].rule, dialect))
    for sql, column in written:
        name = column.alias
        if name.casefold() in names_of_totals:
            continue
        if name.casefold() not in owners:
            problems.append(f"The file has a column {name!r} that the spec does not give.")
            continue
        feature, kind = owners[name.casefold()]
        if (in_file := saved.get(feature.name)) is None:
            continue
        output = next(o for o in feature.outputs(kind) if o.name.casefold() == name.casefold())
        fault = _fault_in_names(
            in_file.columns, columns_read(feature.input), _names_read(column.this, dialect)
        )
        fault = fault or ("is there twice." if output in in_file.outputs else None)
        if isinstance(feature.input, str):
            fault = fault or _fault_in_column(in_file, column.this, coverage(feature.name))
        else:
            fault = fault or _fault_in_computed(feature, output, column.this, dialect)
        if fault:
            problems.append(f"The file's {name!r} {fault}")
            refused.add(output.name)
        else:
            in_file.outputs.append(output)
            in_file.expressions.append(sql)
    problems += [
        f"The file has no usable column {name!r}."
        for name in _lacking(saved, spec, has_totals=bool(of_card))
        if name not in refused
    ]
    usable = {name: in_file for name, in_file in saved.items() if in_file.outputs}
    if not (usable or totals.totals or problems):
        raise Bin2SqlError(
            f"{flag('-f')} leaves nothing in the file to check, as a scorecard's totals need all "
            f"of its features. Leave out {flag('-f')}."
        )
    return usable, totals, problems


def _lacking(saved: dict[str, _SavedFeature], spec: Binning, has_totals: bool) -> Iterator[str]:
    """The columns that the file lacks, if each feature is to have the kinds that any has."""
    kinds = {output.kind.name for in_file in saved.values() for output in in_file.outputs}
    if not kinds and not has_totals:
        kinds = {"id"}
    for feature, in_file in saved.items():
        present = {output.name for output in in_file.outputs}
        for name, kind in _output_names(spec.features[feature]):
            if kind in kinds and name not in present:
                yield name


def _total_kinds(spec: Binning) -> dict[str, TotalKind]:
    """The kind of each column that the spec's card could give, by its name in lower case."""
    if (card := spec.scorecard) is None:
        return {}
    return {card.prefix + name: kind for kind in TOTAL_KINDS.values() for name in kind.columns}


def _read_totals(
    written: Sequence[tuple[str, exp.Alias]], spec: Binning, dialect: Dialect
) -> tuple[_SavedTotals, list[str]]:
    """Probes cannot cover an edit to a total, so there must be none."""
    saved, problems = _SavedTotals(), []
    if not written:
        return saved, []
    kinds = _total_kinds(spec)
    plan = spec.plan(kinds[column.alias.casefold()].name for _, column in written)
    fresh = dict(zip(plan.totals, inline_columns(plan, dialect), strict=True))
    by_name = {total.name.casefold(): total for total in fresh}
    for sql, column in written:
        total, read = by_name[column.alias.casefold()], _names_read(column.this, dialect)
        fault = _fault_in_names(saved.columns, plan.columns, read)
        fault = fault or ("is there twice." if total in saved.totals else None)
        if fault := fault or _fault_unless_same(column.this, fresh[total], dialect):
            problems.append(f"The file's {column.alias!r} {fault}")
        else:
            saved.totals.append(total)
            saved.expressions.append(sql)
    present = {column.alias.casefold() for _, column in written}
    absent = [total.name for name, total in by_name.items() if name not in present]
    return saved, [*problems, *(f"The file has no column {name!r}." for name in absent)]


def _fault_in_names(spelled: dict[str, str], columns: Sequence[str], read: set[str]) -> str | None:
    """Note how the file spells some columns, or else say what is wrong with that."""
    expected = {name.casefold(): name for name in columns}
    if others := sorted(spelling for spelling in read if spelling.casefold() not in expected):
        return f"reads {others[0]!r}, not {listing(map(repr, expected.values()))}."
    for spelling in sorted(read):
        if (known := spelled.setdefault(expected[spelling.casefold()], spelling)) != spelling:
            first, second = sorted([known, spelling])
            return f"names its column in two ways: {first!r} and {second!r}."
    return None


def _fault_in_column(in_file: _SavedFeature, tree: exp.Expr, coverage: _Coverage) -> str | None:
    """Note the values that a column's CASE must be probed at, or say why none would prove it."""
    try:
        in_file.constants += coverage.probe_points(tree)
    except NotRead as error:
        sql = excerpt(error.part or tree, coverage.dialect.name)
        return (
            f"cannot be proved, because of {sql}. Probes "
            f"cover only a CASE that compares the column with constants. {_REGENERATE}"
        )
    return None


def _fault_in_computed(
    feature: Feature, output: Output, tree: exp.Expr, dialect: Dialect
) -> str | None:
    """Probes cannot cover an edit to the SQL of an expression or a cross, so there must be none."""
    values = part_values(feature, dialect, lambda name: quote(name, dialect))
    return _fault_unless_same(tree, output_case(feature, output, dialect, values), dialect)


def _fault_unless_same(tree: exp.Expr, fresh: str, dialect: Dialect) -> str | None:
    # With no SELECT, a call of REPLACE would be read as MySQL's statement.
    if meaning(tree) == meaning(parse(f"SELECT {fresh}", dialect).expressions[0]):
        return None
    return f"cannot be proved, because it is not what the spec gives. {_REGENERATE}"


def _names_read(tree: exp.Expr, dialect: Dialect) -> set[str]:
    """The columns that some SQL reads, each in the case to which the engine folds it."""
    rules = sqlglot.Dialect.get_or_raise(dialect.name)
    return {rules.normalize_identifier(c.this.copy()).name for c in tree.find_all(exp.Column)}


def _output_names(feature: Feature) -> Iterator[tuple[str, str]]:
    """Each column that the feature could give, and its kind."""
    for kind in KINDS.values():
        if feature.has(kind):
            yield from ((output.name, kind.name) for output in feature.outputs(kind.name))
        elif kind.name in [stored.name for stored in stored_kinds([feature])]:
            # It is named even when it is stale, so that the error can say why.
            yield f"{feature.name}_{kind.name}", kind.name


def _columns(text: str, dialect: Dialect) -> Iterator[tuple[str, exp.Alias]]:
    """Each column's expression exactly as typed, since reformatting could change its meaning."""
    if _WHOLE_QUERY.match(text):
        raise Bin2SqlError(
            f"{flag('--sql')} takes the output of `{flag('--emit', 'columns')}`, and this is a "
            f"whole query. Run `check` without {flag('--sql')} to prove the spec's SQL, and "
            f"{command('generate --check')} to compare the file."
        )
    whole = parse(f"SELECT {text}", dialect)
    parts = {key for key, part in whole.args.items() if part}
    if parts != {"expressions"} or not all(isinstance(c, exp.Alias) for c in whole.expressions):
        raise Bin2SqlError(
            f"{flag('--sql')} takes the output of `{flag('--emit', 'columns')}`: named "
            "expressions with commas between."
        )
    tokens = sqlglot.tokenize(text, dialect=dialect.name)
    if any(comment.startswith("!") for token in tokens for comment in token.comments):
        raise Bin2SqlError("the file has a /*! comment, which some engines run as SQL. Remove it.")
    commas, depth = [], 0
    for place, token in enumerate(tokens):
        kind = token.token_type
        if kind in (TokenType.L_PAREN, TokenType.L_BRACKET):
            depth += 1
        elif kind in (TokenType.R_PAREN, TokenType.R_BRACKET):
            depth -= 1
        elif kind == TokenType.COMMA and depth == 0:
            commas.append(place)
    bounds = zip([-1, *commas], [*commas, len(tokens)], strict=True)
    for column, (before, after) in zip(whole.expressions, bounds, strict=False):
        last = after - (3 if tokens[after - 2].token_type == TokenType.ALIAS else 2)
        yield text[tokens[before + 1].start : tokens[last].end + 1], column


def _is_non_finite(value: Any) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _is_exact(value: Any, point: Any, rule: Rule) -> bool:
    """Whether a probe can be this very value, rather than one beside it."""
    if rule.type in NUMERIC:
        subnormal = 0 < abs(point) < sys.float_info.min
        return not subnormal and (point == value or Decimal(repr(point)) == Decimal(value))
    return rule.type in TEMPORAL or isinstance(value, str | bytes)
