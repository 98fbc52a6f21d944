"""Trying SQL on rows that stay in an engine, of which only a summary leaves it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa

from bin2sql.counts.columns import from_column, value_type
from bin2sql.engines.base import Engine
from bin2sql.engines.storage import StoredValues, to_array
from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.naming import ColumnNames
from bin2sql.parity.compare import Answers, Comparison, compare, row_at
from bin2sql.parity.forms import FeatureForm, answers_for
from bin2sql.parity.results import SHOWN, CheckResult, Mismatch, add_mismatches
from bin2sql.spec.rules import Closed, Grid, Intervals, Rule
from bin2sql.spec.transform import Array, bin_ids, require_comparable
from bin2sql.sql.case import id_case
from bin2sql.sql.inputs import axis_ids, part_values
from bin2sql.sql.joins import Lookup
from bin2sql.sql.layout import group_by, query
from bin2sql.sql.names import NAME_CASES, SOURCE, cased, quote, reported_column, with_name_case
from bin2sql.wording import command, flag

MAX_FETCHED = 1_000_000


class _Verdict(NamedTuple):
    """The outcome of running one feature's SQL on the table."""

    rows: int
    wrong_rows: int
    mismatches: list[Mismatch]


@dataclass(frozen=True)
class _RowGroups:
    """Groups of rows to which SQL gave the same answers."""

    least: StoredValues
    greatest: StoredValues
    rows: Array
    filled: Array  # the rows that are not NULL
    answers: Sequence[pa.Array]  # one for each output
    copies: Array | None = None  # how many rows a join made of each; if None, one


class EngineTable:
    """A table or a query in an engine."""

    def __init__(self, engine: Engine, source: str, storage: Mapping[str, pa.DataType]) -> None:
        self.engine, self.source, self.storage = engine, source, storage
        self.names = ColumnNames(storage)

    def without_nan(self) -> "EngineTable":
        """A DuckDB table with NULL for NaN, as an engine that has no NaN would hold it."""
        floats = [name for name, storage in self.storage.items() if pa.types.is_floating(storage)]
        if not floats:
            return self
        columns = [quote(name, self.engine.dialect) for name in floats]
        replaced = ", ".join(f"NULLIF({column}, 'NaN') AS {column}" for column in columns)
        source = f"(SELECT * REPLACE ({replaced}) FROM {self.source}) AS {SOURCE}"
        return EngineTable(self.engine, source, self.storage)

    def resolved(self, names: Sequence[str]) -> dict[str, str]:
        """The table's spelling of each name, with a warning if `generate` would miss one."""
        dialect = self.engine.dialect
        spellings = {name: self.names[self.names.place(name)] for name in names}
        other = next((name for name in names if cased(name, dialect) != spellings[name]), None)
        if other and not self._reaches(cased(other, dialect)):
            fitting = [
                case
                for case in NAME_CASES
                if all(
                    cased(name, with_name_case(dialect, case)) == spellings[name] for name in names
                )
            ]
            fix = (
                f"Give it {flag('--name-case', fitting[0])}" if fitting else "Rename it in the spec"
            )
            notes.warning(
                f"The table's column is {spellings[other]!r}, but {command('generate')} would "
                f"write {cased(other, dialect)!r}. {fix}."
            )
        return spellings

    def _reaches(self, spelling: str) -> bool:
        """Whether the engine takes this spelling for that of a column in another case."""
        if spelling in self.names:
            return False
        column = reported_column(spelling, self.engine.dialect)
        try:
            self.engine.query(query([column], self.source) + "\nWHERE 1 = 0")
        except Bin2SqlError:
            return False
        return True

    def try_rows(self, form: FeatureForm, result: CheckResult) -> None:
        """Run a feature's SQL on every row."""
        if isinstance(form.feature.input, str):
            verdict = self._column_rows(form, form.columns[form.feature.input])
        elif form.feature.cross:
            verdict = self._cross_rows(form)
        else:
            verdict = self._expression_rows(form)
        result.features[form.name].rows += verdict.rows
        result.features[form.name].wrong_rows += verdict.wrong_rows
        add_mismatches(result, verdict.mismatches)

    def _column_rows(self, form: FeatureForm, column: str) -> _Verdict:
        """The verdict on a feature of one column.

        Python's intervals are contiguous, so a group whose least and greatest values lie in the
        same one is right if they are. Only categories, or a failure, need the distinct values.
        """
        rule, name = form.feature.rule, self.names[self.names.place(column)]
        storage = self.engine.storage_for(self.storage[name], rule.type)
        if column_type := value_type(name, storage):
            require_comparable(rule, name, column_type)
        groups = self._grouped(form, name, storage, by_value=not isinstance(rule, Intervals))
        if form.lookup.joins and groups.rows.sum() != self._row_count:
            groups = self._joined_once(form, name, storage)
        elif isinstance(rule, Intervals) and not _proves_intervals(form, rule, groups):
            groups = self._grouped(form, name, storage, by_value=True)
        is_wrong, mismatches = _compare_groups(form, groups, str(storage))
        return self._verdict(form, groups.rows, int(groups.rows[is_wrong].sum()), mismatches)

    def _cross_rows(self, form: FeatureForm) -> _Verdict:
        """Each axis's ids are proved alone, and then the answer for each combination of them."""
        cross, dialect = form.feature, form.dialect
        values = part_values(cross, dialect, lambda n: reported_column(form.columns[n], dialect))
        ids = axis_ids(cross, dialect, values)
        wrong_rows, mismatches = 0, []
        for axis, sql in zip(cross.cross, ids, strict=True):
            alone = replace(form, feature=axis, outputs=axis.outputs(), lookup=Lookup([sql]))
            if isinstance(axis.input, str):
                verdict = self._column_rows(alone, form.columns[axis.input])
            else:
                verdict = self._expression_rows(alone)
            wrong_rows += verdict.wrong_rows
            mismatches += [replace(item, feature=cross.name) for item in verdict.mismatches]

        beside = replace(form, lookup=Lookup([*ids, *form.lookup.expressions], form.lookup.joins))
        grouped = group_by(beside.select([], self.source), beside.answer_names)
        *cells, rows = self.engine.cells(grouped)
        arrays, counts = [to_array(cross.name, column) for column in cells], _counts(rows)
        combinations = list(zip(*(axis.to_pylist() for axis in arrays[: len(ids)]), strict=True))
        assert isinstance(cross.rule, Grid)
        cross_ids = np.array([cross.rule.by_combination[key] for key in combinations], dtype=int)
        outputs = [
            Answers(output.name, answers_for(output, cross_ids), answers)
            for output, answers in zip(form.outputs, arrays[len(ids) :], strict=True)
        ]

        def ids_by_axis(place: int) -> dict[str, int]:
            names = [axis.name for axis in cross.cross]
            return dict(zip(names, combinations[place], strict=True))

        comparison = compare(cross.name, "axis ids", outputs, ids_by_axis, counts)
        wrong_rows += int(counts[comparison.is_wrong].sum())
        return self._verdict(form, counts, wrong_rows, mismatches + comparison.mismatches)

    def _expression_rows(self, form: FeatureForm) -> _Verdict:
        """Python must work the expression out too, so its columns' distinct values are fetched."""
        feature, storages, items = form.feature, {}, {}
        for place, (name, kind) in enumerate(feature.column_types):
            column = self.names[self.names.place(form.columns[name])]
            storages[name] = self.engine.storage_for(self.storage[column], kind)
            stored = self.engine.stored_sql(
                reported_column(column, self.engine.dialect), storages[name]
            )
            items[f"bin2sql_x_{place}"] = stored.value
            if stored.key:
                items[f"bin2sql_key_{place}"] = stored.key
        binned = form.select([f"{sql} AS {alias}" for alias, sql in items.items()], self.source)
        fetched = [f"bin2sql_x_{place}" for place in range(len(storages))]
        finer = [alias for alias in items if alias not in fetched]
        grouped = group_by(binned, [*fetched, *form.answer_names], finer=finer)
        *cells, rows = self.engine.cells(self.engine.dialect.bounded(grouped, MAX_FETCHED + 1))
        if len(rows) > MAX_FETCHED:
            raise Bin2SqlError(
                f"to check {feature.name!r}, each combination of its columns' values is fetched, "
                f"and there are over the limit of {MAX_FETCHED:,}. Pick some rows with "
                f"{flag('--where')}."
            )
        columns = {
            name: self.engine.stored_values(name, column, storage)
            for (name, storage), column in zip(storages.items(), cells, strict=False)
        }
        inputs = pa.table({name: from_column(values.column) for name, values in columns.items()})
        in_sql = [to_array(feature.name, column) for column in cells[len(storages) :]]
        outputs = list(map(Answers, form.output_names, form.expected(inputs), in_sql))
        counts = _counts(rows)
        stored_as = ", ".join(dict.fromkeys(map(str, storages.values())))
        is_wrong, mismatches = compare(
            feature.name, stored_as, outputs, partial(row_at, inputs), counts
        )
        for name, values in columns.items():  # a value that is not of its type has no answer
            is_wrong |= values.misfits
            mismatches += [
                Mismatch(
                    feature.name,
                    column=outputs[0].column,
                    input={name: values.cell(place)},
                    stored_as=stored_as,
                    python=f"no {values.column.type}",
                    sql=outputs[0].sql[place].as_py(),
                    rows=int(counts[place]),
                )
                for place in np.flatnonzero(values.misfits)[:SHOWN].tolist()
            ]
        return self._verdict(form, counts, int(counts[is_wrong].sum()), mismatches)

    def _verdict(
        self, form: FeatureForm, counts: Array, wrong_rows: int, mismatches: list[Mismatch]
    ) -> _Verdict:
        """A verdict that also counts the rows which a join has added or lost."""
        rows = int(counts.sum())
        if form.lookup.joins and rows != self._row_count:
            difference = abs(rows - self._row_count)
            miscount = Mismatch(
                form.name,
                column=form.outputs[0].name,
                input="all rows",
                stored_as="",
                python=f"{self._row_count} rows",
                sql=f"{rows} rows",
                rows=difference,
            )
            mismatches = [*mismatches, miscount]
            rows, wrong_rows = self._row_count, wrong_rows + difference
        return _Verdict(rows, min(wrong_rows, rows), mismatches)

    @cached_property
    def _row_count(self) -> int:
        return int(self.engine.query(query(["COUNT(*) AS n"], self.source))[0][0].as_py())

    def _grouped(
        self, form: FeatureForm, name: str, storage: pa.DataType, by_value: bool
    ) -> _RowGroups:
        column = reported_column(name, self.engine.dialect)
        stored = self.engine.stored_sql(column, storage)
        keys = [stored.key] if stored.key else []
        if not by_value:  # missing and special values lie outside the order of the intervals
            sides = _around_codes(form.feature.rule)
            keys += [id_case(side, self.engine.dialect, column) for side in sides]
        named = {f"bin2sql_key_{i}": key for i, key in enumerate(keys)}
        first = [f"{sql} AS {alias}" for alias, sql in {"bin2sql_x": stored.value, **named}.items()]
        binned, answers = form.select(first, self.source), form.answer_names
        ends = [] if by_value else ["MIN(bin2sql_x) AS low", "MAX(bin2sql_x) AS high"]
        selected = [*answers, "bin2sql_x"] if by_value else answers
        grouped = group_by(binned, selected, [*ends, "COUNT(bin2sql_x) AS filled"], list(named))
        *cells, filled, rows = self.engine.cells(grouped)
        values = [self.engine.stored_values(name, end, storage) for end in cells[len(answers) :]]
        in_sql = [to_array(name, column) for column in cells[: len(answers)]]
        return _RowGroups(values[0], values[-1], _counts(rows), _counts(filled), in_sql)

    def _joined_once(self, form: FeatureForm, name: str, storage: pa.DataType) -> _RowGroups:
        """Each distinct value, joined as one row, which shows those that a join repeats."""
        column = reported_column(name, self.engine.dialect)
        stored = self.engine.stored_sql(column, storage)
        distinct = query([column, "COUNT(*) AS bin2sql_rows"], self.source)
        distinct += f"\nGROUP BY {', '.join(filter(None, [column, stored.key]))}"
        first = [f"{stored.value} AS bin2sql_x", f"{SOURCE}.bin2sql_rows"]
        cells, rows, *answers = self.engine.cells(
            form.select(first, f"(\n{distinct}\n) AS {SOURCE}")
        )
        every_copy = self.engine.stored_values(name, cells, storage)
        spellings = [repr(every_copy.cell(place)) for place in range(len(rows))]
        _, firsts, copies = np.unique(spellings, return_index=True, return_counts=True)
        # The first copy of a value stands for all its rows.
        in_order = np.argsort(firsts)
        firsts, copies = firsts[in_order], copies[in_order]
        values = self.engine.stored_values(name, _taken(cells, firsts), storage)
        counts = _counts(rows)[firsts]
        in_sql = [to_array(name, column).take(firsts) for column in answers]
        return _RowGroups(values, values, counts, counts, in_sql, copies)


def _taken(cells: Any, places: Array) -> Any:
    """Some of a column's cells, which a driver gave as an Arrow array or as Python's values."""
    if isinstance(cells, pa.Array):
        return cells.take(places)
    return [cells[place] for place in places.tolist()]


def _counts(cells: Sequence[int]) -> Array:
    return np.asarray(to_array("rows", cells).cast(pa.int64()).to_numpy())


def _around_codes(rule: Rule) -> list[Intervals]:
    """Rules whose ids together tell a special code from the values on either side of it."""
    codes = tuple(sorted(rule.listed))
    sides = get_args(Closed) if codes else get_args(Closed)[:1]
    return [Intervals(rule.type, codes, side) for side in sides]


def _proves_intervals(form: FeatureForm, rule: Intervals, groups: _RowGroups) -> bool:
    """Whether each group lies within one of Python's bins, and SQL's answers are that bin's."""
    least, greatest = groups.least, groups.greatest
    intervals = Intervals(rule.type, rule.cuts, rule.closed)
    within_one = all(
        np.array_equal(bin_ids(parts, least.column), bin_ids(parts, greatest.column))
        for parts in (intervals, *_around_codes(rule))
    )
    hides_nulls = (groups.filled > 0) & (groups.filled < groups.rows)  # MIN and MAX skip them
    doubtful = hides_nulls | greatest.misfits | _compare_groups(form, groups, "").is_wrong
    return within_one and not doubtful.any()


def _compare_groups(form: FeatureForm, groups: _RowGroups, storage: str) -> Comparison:
    """Judge each group by its least value."""
    feature, values = form.feature, groups.least
    ids = bin_ids(feature.rule, values.column)
    outputs = []
    for output, sql in zip(form.outputs, groups.answers, strict=True):
        python = answers_for(output, ids)
        if values.misfits.any():  # a value that is not of the feature's type has no bin
            python = python.astype(object)
            python[values.misfits] = f"no {feature.type}"
        outputs.append(Answers(output.name, python, sql))
    return compare(feature.name, storage, outputs, values.cell, groups.rows, groups.copies)
