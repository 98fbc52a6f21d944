"""A source that sends GROUP BY queries to an engine."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from bin2sql.counts.tally import Counts, Tally
from bin2sql.engines.base import Engine
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import progress
from bin2sql.naming import ColumnNames
from bin2sql.sources import grids
from bin2sql.sources.base import (
    EXACT_VALUES,
    MAX_CLASSES,
    Key,
    Request,
    Source,
    Survey,
    key_columns,
)
from bin2sql.sources.coding import grouped, levels_of
from bin2sql.sources.scans import (
    ScanRecord,
    checksum_term,
    fetched_column,
    fetched_counts,
    fetched_tally,
    numbers,
)
from bin2sql.sources.targets import ClippedTarget
from bin2sql.spec.feature import Combination, Feature, Input
from bin2sql.spec.outputs import Output
from bin2sql.spec.records import Target
from bin2sql.spec.rules import Closed, Grid, Intervals, Rule
from bin2sql.spec.transform import Column, as_values, bin_ids
from bin2sql.spec.validation import MAX_CATEGORIES
from bin2sql.spec.values import NUMERIC, ORDERED, TEMPORAL, ValueType
from bin2sql.sql import count_queries as sql
from bin2sql.sql import literals
from bin2sql.sql.case import too_large
from bin2sql.sql.count_queries import ClippedField, Field, Grouping, Measures, Segment
from bin2sql.sql.dialects.dialect import Counting
from bin2sql.sql.inputs import input_sql, part_values
from bin2sql.sql.joins import self_contained
from bin2sql.sql.layout import query as select_query
from bin2sql.sql.names import SOURCE
from bin2sql.wording import flag, switch

_LONG_LIST = 50
_HEAD_ROWS = 20_000
_PROFILED_TOGETHER = 100
# An engine's estimate of the distinct values is well within this factor of the truth.
_ESTIMATE_MARGIN = 2


@dataclass(frozen=True)
class _Profile:
    distinct: int
    low: float
    high: float


class TooManyGroupsError(Bin2SqlError):
    """A GROUP BY gave more rows than were to be fetched."""


class SqlSource(Source):
    """Fetches totals only: one row for each category or number, or a bounded number of ranges."""

    # Whether the rows could change with their number the same, so that each scan sums a column.
    checksummed = False
    max_combinations: int | None = None  # of inputs' values, that one query may fetch

    def __init__(self, engine: Engine, names: ColumnNames, together: int) -> None:
        self.engine, self.dialect, self.names = engine, engine.dialect, names
        self.together = together  # how many columns one scan counts
        self._profiles: dict[Input, _Profile] = {}
        self._scans = ScanRecord()
        self._summed_column: str | None = None  # whose sum shows whether the rows changed

    @abstractmethod
    def _column(self, name: str) -> str:
        """SQL for a column of `_relation`."""

    @abstractmethod
    def _relation(self, names: Sequence[str]) -> str:
        """Text to follow FROM, with at least these columns."""

    def _counted_rows(self, names: Sequence[str]) -> str:
        """`_relation`, less any rows that stand for none."""
        if self._repeats is None:
            return self._relation(names)
        rows = self._relation([*names, str(self.repeats)])
        return f"(SELECT * FROM {rows} WHERE {self._repeats.position} > 0) AS {SOURCE}"

    @property
    def _repeats(self) -> Field | None:
        return self._field(self.repeats) if self.repeats else None

    def repeat_by(self, name: str) -> None:
        super().repeat_by(name)
        self._profiles, self._scans, self._summed_column = {}, ScanRecord(), None

    def _field(self, source: Input) -> Field:
        kind = self.input_type(source) or "number"
        return Field(input_sql(source, self.dialect, self._column), kind, self.dialect)

    def _values(self, source: Input, name: str, array: Any) -> Column:
        return fetched_column(self.engine, name, self.input_type(source) or "number", array)

    def survey(self, name: str) -> Survey:
        if name not in self._scans.surveys:
            progress.info(f"Looking over {name}")
            self._scans.surveys[name] = self._survey(name)
        return self._scans.surveys[name]

    def _survey(self, name: str) -> Survey:
        field, relation = self._field(name), self._counted_rows([name])
        head = self.engine.query(sql.first_values_query(field, relation, _HEAD_ROWS))[0]
        if len(head) <= MAX_CLASSES:
            counts = next(self._count([Request(name)], Target(), {name: None}))
            self._scans.value_rows[name] = counts.tally.rows[0].tolist()
            return Survey.of(counts)
        column = self._values(name, name, head)
        some = np.sort(column.per_row(column.values))[: MAX_CLASSES + 1]
        return replace(self._extent(name), distinct=as_values(column.type or field.type, some))

    def _extent(self, name: str) -> Survey:
        """A survey without its distinct values."""
        field, relation = self._field(name), self._counted_rows([name])
        extent = self.engine.query(sql.extent_query(field, relation, self._repeats))
        rows, filled = (int(numbers(extent[i])[0]) for i in (0, 1))
        self._scans.confirm_totals((), rows, None)
        ends = [float(numbers(extent[i])[0]) for i in (2, 3)] if field.type in NUMERIC else []
        return Survey(field.type, rows, rows - filled, (), *ends)

    def overfull(self, names: Sequence[str], target: Target) -> list[str]:
        self._profile(names)
        texts = [name for name in names if self.type_of(name) == "text"]
        return [name for name in texts if self._profiles[name].distinct > MAX_CATEGORIES]

    def _profile(self, inputs: Sequence[Input]) -> None:
        self._choose_summed_column(key_columns(inputs))
        # Combinations are few, so they need no sizing up.
        wanted = [s for s in inputs if s not in self._profiles and not isinstance(s, Combination)]
        for some in _chunks(list(dict.fromkeys(wanted)), _PROFILED_TOGETHER):
            names = key_columns(some)
            progress.info(f"Sizing up {listing(names, 3)}")
            totals = [sql.row_total(self._repeats), f"SUM({self._checksum_term()})"]
            fields = list(map(self._field, some))
            query = sql.profile_query(fields, self._counted_rows(names), totals)
            rows, checksum, *figures = (
                float(numbers(c)[0]) for c in self.engine.query(query).columns
            )
            self._scans.confirm_totals((), int(rows), checksum if self._summed_column else None)
            for source, (distinct, low, high) in zip(some, _chunks(figures, 3), strict=True):
                self._profiles[source] = _Profile(int(distinct), low, high)

    def count(self, requests: Sequence[Request], target: Target) -> Iterator[Counts]:
        self._profile([request.input for request in requests])
        self._choose_summed_column([target.name] if target.name else [])
        grid_of = {request.name: self._first_grid(request) for request in requests}
        for some in _chunks(requests, self.together):
            yield from self._count(some, target, grid_of)

    def _surely(self, distinct: float) -> float:
        """The fewest distinct values that the engine's figure could stand for."""
        estimated = self.dialect.counting.distinct != Counting.distinct
        return distinct / (_ESTIMATE_MARGIN if estimated else 1)

    def _first_grid(self, request: Request) -> list[Segment] | None:
        if (profile := self._profiles.get(request.input)) is None:
            return None
        surely = self._surely(profile.distinct)
        if self.input_type(request.input) in ORDERED and not request.exact:
            return grids.first_grid(profile.low, profile.high) if surely > EXACT_VALUES else None
        if surely > MAX_CATEGORIES:
            raise Bin2SqlError(
                f"column {request.name!r} has about {profile.distinct:,} categories, over the "
                f"limit of {MAX_CATEGORIES:,}. Leave it out."
            )
        return None

    def _count(
        self,
        requests: Sequence[Request],
        target: Target,
        grid_of: dict[str, list[Segment] | None],
        most: int | None = None,
    ) -> Iterator[Counts]:
        roles = [name for name in (target.name, target.weight) if name]
        added, origin = self._measures(target)
        done: dict[str, Counts] = {}
        pending = list(requests)
        for _ in range(grids.MAX_PASSES):
            names = key_columns(request.input for request in pending)
            progress.info(f"Counting {listing(names, 3)}")
            groupings = [self._grouping(request, grid_of[request.name]) for request in pending]
            results = self._grouped(groupings, added, [*names, *roles], most)
            for request, (keys, ends, totals) in zip(pending, results, strict=True):
                name, source = request.name, request.input
                tally = fetched_tally(totals, target, origin)
                self._scans.confirm_classes(target, tally.rows.sum(axis=1).tolist())
                least = self._values(source, name, ends[0] if ends else keys[0])
                greatest = self._values(source, name, ends[1]) if ends else None
                done[name] = fetched_counts(least, greatest, tally, target)
                if (profile := self._profiles.get(source)) and self.input_type(source) == "number":
                    self._scans.confirm_range(done[name], profile.low, profile.high)
                if ends:
                    lows, highs = numbers(ends[-2]), numbers(ends[-1])
                    order = np.argsort(lows)
                    grid_of[name] = grids.finer_grid(
                        lows[order], highs[order], numbers(totals[0])[order]
                    )
            if not (pending := [request for request in pending if grid_of[request.name]]):
                break
        return (done[request.name] for request in requests)

    def _grouping(self, request: Request, grid: list[Segment] | None) -> Grouping:
        field = self._field(request.input)
        if grid is None:
            return Grouping([field.value])
        keys = [field.cell(grid)]
        # Cutting on both sides of a value leaves it alone in its cell.
        if apart := request.apart_as(field.type):
            kind: ValueType = "timestamp" if field.type == "date" else field.type
            keys += [field.bin_id(Intervals(kind, tuple(apart), side)) for side in get_args(Closed)]
        return Grouping(
            keys, [field.exact, field.position] if field.type in TEMPORAL else [field.exact]
        )

    def _grouped(
        self,
        groupings: Sequence[Grouping],
        added: Measures,
        names: Sequence[str],
        most: int | None = None,
    ) -> Iterator[tuple[list[Any], list[Any], list[Any]]]:
        """Each grouping's keys, range ends and totals, from one scan."""
        if self._summed_column:
            inputs, totals = (
                [*added.inputs, f"{self._checksum_term()} AS c"],
                [*added.totals, "SUM(c)"],
            )
            added = replace(added, inputs=inputs, totals=totals)
        query = sql.grouped_query(groupings, added, self._counted_rows(names), self.dialect)
        table = self.engine.query(self.dialect.bounded(query, most + 1) if most else query)
        if most and len(table) > most:
            raise _too_many_combinations(most)
        start, first_total = 0, sum(grouping.width for grouping in groupings)
        flags = first_total + len(added.totals)
        for i, grouping in enumerate(groupings):
            groups = table.filter(numbers(table[flags + i]) == 0) if len(groupings) > 1 else table
            middle, end = start + len(grouping.keys), start + grouping.width
            total_columns = groups.columns[first_total:flags]
            checksum = float(numbers(total_columns.pop()).sum()) if self._summed_column else None
            self._scans.confirm_totals(
                added.conditions, int(numbers(total_columns[0]).sum()), checksum
            )
            yield groups.columns[start:middle], groups.columns[middle:end], total_columns
            start = end

    def joint_tallies(
        self, sets: Sequence[Sequence[Key]], target: Target
    ) -> Iterator[tuple[list[Column], Tally]]:
        roles = [name for name in (target.name, target.weight) if name]
        added, origin = self._measures(target)
        self._choose_summed_column(key_columns(key for keys in sets for key in keys))
        for chunk in _chunks(sets, self.together):
            every_key = [key for keys in chunk for key in keys]
            most = self._combination_limit(every_key)
            names = key_columns(every_key)
            progress.info(f"Counting {listing(names, 3)}")
            groupings = [Grouping([self._key(key) for key in keys]) for keys in chunk]
            results = self._grouped(groupings, added, [*names, *roles], most)
            for keys, (arrays, _, totals) in zip(chunk, results, strict=True):
                columns = [self._joint_column(*pair) for pair in zip(keys, arrays, strict=True)]
                # Groups that the engine keeps apart may be one here, such as two values of a bin.
                levels, places = zip(*map(levels_of, columns), strict=True)
                yield grouped(levels, places, fetched_tally(totals, target, origin))

    def _combination_limit(self, keys: Sequence[Key]) -> int | None:
        """The most groups to fetch, which is refused at once if one input surely has more values.

        Bins are few, so features alone have no limit.
        """
        most = self.max_combinations
        inputs = [key for key in keys if not isinstance(key, Feature)]
        if most is None or not inputs:
            return None
        profiles = [self._profiles[source] for source in inputs if source in self._profiles]
        if any(self._surely(profile.distinct) > most for profile in profiles):
            raise _too_many_combinations(most)
        return most

    def _measures(self, target: Target) -> tuple[Measures, float]:
        """What to add up against a target, and the origin of a continuous one."""
        outcome, weight = (self._field(n) if n else None for n in (target.name, target.weight))
        continuous = target.kind == "continuous"
        origin = (self.survey(str(target.name)).least or 0.0) if continuous else 0.0
        if outcome and isinstance(target, ClippedTarget):
            origin = target.low
            outcome = ClippedField(outcome.sql, outcome.type, self.dialect, target.low, target.high)
        stored = _as_stored(target, outcome)
        return sql.measures(stored, outcome, weight, origin, self._repeats), origin

    def _key(self, key: Key) -> str:
        if not isinstance(key, Feature):
            return self._field(key).value
        self.require_fit_for(key)
        field = self._field(key.input)
        return field.value if self._by_value(key.rule) else field.bin_id(key.rule)

    def _by_value(self, rule: Rule) -> bool:
        """Whether to fetch an input's values and bin them here, as long lists are slow in SQL."""
        long = len(rule.listed) > _LONG_LIST or too_large(rule, self.dialect) is not None
        return long or isinstance(rule, Grid)

    def _joint_column(self, key: Key, array: Any) -> Column:
        if not isinstance(key, Feature):
            return self._values(key, key_columns([key])[0], array)
        if not self._by_value(key.rule):
            return Column(key.name, "integer", numbers(array).astype(np.int64))
        values = self._values(key.input, key.name, array)
        return Column(key.name, "integer", bin_ids(key.rule, values))

    def labelled_rows(
        self, outputs: Sequence[tuple[Feature, Output]], target: Target, amounts: Sequence[str] = ()
    ) -> str:
        """A SELECT of some outputs for each row that counts toward a binary target, or none.

        After them come y, which is 1 for an event, the weight w, and the n rows that it stands for.
        The finite values of any columns of `amounts` follow as a0, a1 and so on.
        """
        joining = replace(self.dialect, renames_clashes=True)
        items, joins = list[str](), list[str]()
        for feature, output in outputs:
            self.require_fit_for(feature)
            values = part_values(feature, self.dialect, self._column)
            lookup = self_contained(feature, [output], joining, values, f"bins_{output.name}")
            items.append(f"{lookup.expressions[0]} AS {output.name}")
            joins += lookup.joins
        scales = [self._field(name).position for name in (self.repeats, target.weight) if name]
        conditions, is_event = [f"{scale} > 0" for scale in scales], "1 = 0"
        if target.name:
            outcome = self._field(target.name)
            is_event = outcome.equals(_as_stored(target, outcome).positive)
            conditions.append(outcome.present)
        one = literals.double(1, self.dialect)
        items.append(f"CASE WHEN {is_event} THEN 1 ELSE 0 END AS y")
        items += [f"{' * '.join(scales) or one} AS w", f"{scales[0] if self.repeats else one} AS n"]
        items += [f"{self._field(name).finite} AS a{i}" for i, name in enumerate(amounts)]
        where = [f"WHERE {' AND '.join(conditions)}"] if conditions else []
        roles = filter(None, (target.name, target.weight, self.repeats, *amounts))
        relation = self._relation([*key_columns(feature for feature, _ in outputs), *roles])
        return select_query(items, relation, [*joins, *where])

    def _choose_summed_column(self, names: Sequence[str]) -> None:
        """Settle, once, on a column that is read anyway. Fractions are the likeliest to vary."""
        if self.checksummed and not self._summed_column:
            ordered = [name for name in names if self.type_of(name) in ORDERED]
            self._summed_column = min(
                ordered, key=lambda n: self.type_of(n) != "number", default=None
            )

    def _checksum_term(self) -> str:
        return checksum_term(self._field(self._summed_column)) if self._summed_column else "0"


def _as_stored(target: Target, outcome: Field | None) -> Target:
    """The target, with an event of 1 or true spelled as its column does. They are one class."""
    if outcome is None or not isinstance(target.positive, int):
        return target
    spelled = bool if outcome.type == "boolean" else int
    return replace(target, positive=spelled(target.positive))


def _too_many_combinations(most: int) -> Bin2SqlError:
    return TooManyGroupsError(
        f"chi2 and {switch('--joint')} fetch each combination of the columns' values, and there "
        f"are over the limit of {most:,} for an engine. Use fewer or rounded columns, take a "
        f"sample by a key, as with {flag('--where', 'id % 100 = 0')}, or use chimerge, which fits "
        "each column alone."
    )


def _chunks(items: Sequence[Any], size: int) -> Iterator[Any]:
    return (items[start : start + size] for start in range(0, len(items), size))
