"""The queries that count a warehouse's rows, so that only totals leave it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from bin2sql.spec.records import Target
from bin2sql.spec.rules import Intervals, Rule
from bin2sql.spec.values import NUMERIC, TEMPORAL, ValueType, parse
from bin2sql.sql import literals
from bin2sql.sql.case import id_case
from bin2sql.sql.conditions import Operand, operand
from bin2sql.sql.constant_rows import select_rows
from bin2sql.sql.dialects.dialect import Dialect
from bin2sql.sql.layout import query


@dataclass(frozen=True)
class Segment:
    """A range in equal cells. A value's cell is floor((x - low) * scale)."""

    low: float
    high: float
    scale: float
    cells: int


# The branches of each CASE that searches a grid. SQL Server allows only ten levels of CASE.
_FAN_OUT = 4


@dataclass(frozen=True)
class Field:
    """A column of the user's rows, or SQL over them."""

    sql: str
    type: ValueType
    dialect: Dialect

    def _operand(self, *listed: object) -> Operand:
        codes = tuple((parse(self.type, value),) for value in listed)
        return operand(Intervals(self.type, special=codes), self.dialect, self.sql)

    @property
    def present(self) -> str:
        # A column of an integer type holds no NaN.
        return f"{self.sql} IS NOT NULL" if self.type == "integer" else self._operand().present

    @property
    def exact(self) -> str:
        """The value in a form that is grouped and fetched exactly."""
        return self._operand().key

    @property
    def value(self) -> str:
        """The exact value, with NULL for NaN."""
        is_number = self.type == "number"
        return f"CASE WHEN {self.present} THEN {self.exact} END" if is_number else self.exact

    @property
    def position(self) -> str:
        """A double that never falls as the value rises."""
        seconds = self.dialect.counting.seconds if self.type in TEMPORAL else "{0}"
        return self.dialect.numbers.to_double.format(seconds.format(self.sql))

    @property
    def finite(self) -> str:
        """`position`, or NULL if that is infinite or NaN."""
        infinity = self.dialect.numbers.non_finite.get("inf")
        if self.type != "number":
            return self.position
        if self.dialect.numbers.not_nan:
            largest = literals.double(sys.float_info.max, self.dialect)
            return f"CASE WHEN ABS({self.position}) <= {largest} THEN {self.position} END"
        if infinity is None:
            return self.position
        return f"CASE WHEN ABS({self.position}) < {infinity} THEN {self.position} END"

    def equals(self, value: object) -> str:
        if self.type == "integer":
            return f"{self.sql} = {int(str(value))}"
        column = self._operand(value)
        return column.one_of(list(column.rule.listed))

    def bin_id(self, rule: Rule) -> str:
        return id_case(rule, self.dialect, self.sql)

    def cell(self, grid: Sequence[Segment]) -> str:
        """The number of the value's cell. Each infinity has its own, and a missing value none."""
        x, dialect = self.position, self.dialect
        offsets = [0, *accumulate(segment.cells + 1 for segment in grid)]

        def search(first: int, end: int) -> str:
            if end - first > 1:
                starts = {first + (end - first) * part // _FAN_OUT for part in range(_FAN_OUT + 1)}
                *lower, top = pairwise(sorted(starts))
                branches = [
                    f"WHEN {x} < {literals.double(grid[stop].low, dialect)} "
                    f"THEN {search(start, stop)}\n"
                    for start, stop in lower
                ]
                return f"CASE {''.join(branches)}ELSE {search(*top)} END"
            if not grid[first].scale:
                return str(offsets[first])
            low, scale = (literals.double(v, dialect) for v in (grid[first].low, grid[first].scale))
            return f"{offsets[first]} + " + dialect.counting.floor.format(
                f"({x} - ({low})) * {scale}"
            )

        low, high = (literals.double(end, dialect) for end in (grid[0].low, grid[-1].high))
        cell = (
            f"CASE WHEN {x} < {low} THEN -1\nWHEN {x} <= {high} THEN {search(0, len(grid))}\n"
            f"WHEN {self.present} THEN {offsets[-1]} END"
        )
        return dialect.counting.small.format(cell) if offsets[-1] < 2**15 else cell


@dataclass(frozen=True)
class ClippedField(Field):
    """A number whose position is held between two limits."""

    low: float
    high: float

    @property
    def position(self) -> str:
        x = super().position
        low, high = (literals.double(limit, self.dialect) for limit in (self.low, self.high))
        return f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"


@dataclass(frozen=True)
class Measures:
    """What to add up for each group. `totals` use the names that `inputs` define."""

    inputs: Sequence[str] = ()
    conditions: Sequence[str] = ()
    totals: Sequence[str] = ("COUNT(*)",)


def measures(
    target: Target,
    outcome: Field | None,
    weight: Field | None,
    origin: float,
    repeats: Field | None,
) -> Measures:
    """What a query adds up for each group of rows.

    The totals come in this order: the rows; the rows of each class but the first; with a weight,
    each class's weight and then each one's sum of squared weights; and for a continuous target,
    the sums and the squares. In the SQL, `y` is a row's class or its target less `origin`, `w` its
    weight, and `n` the rows that it stands for.
    """
    inputs, conditions, totals = [], [], ["COUNT(*)"]
    later = range(1, target.width)
    if repeats:
        inputs.append(f"{repeats.position} AS n")
        totals = ["SUM(n)", *(f"SUM(CASE WHEN y = {k} THEN n ELSE 0 END)" for k in later)]
    elif target.width == 2:
        totals.append("SUM(y)")
    else:
        totals += [f"COUNT(CASE WHEN y = {label} THEN 1 END)" for label in later]
    scale = " * ".join(name for name, column in (("w", weight), ("n", repeats)) if column)
    if weight:
        inputs.append(f"{weight.position} AS w")
        conditions.append(f"{weight.position} > 0")
        for amount in (scale, f"w * {scale}"):
            by_class = (f"CASE WHEN y = {k} THEN {amount} ELSE 0 END" for k in range(target.width))
            totals += [f"SUM({term})" for term in (by_class if later else [amount])]
    if outcome:
        conditions.append(outcome.present)
    if outcome and later:
        labels = target.classes[1:] or [target.positive]
        inputs.append(f"{_class_number(outcome, labels)} AS y")
    elif outcome:
        inputs.append(f"{outcome.position} - ({literals.double(origin, outcome.dialect)}) AS y")
        amount = f"y * {scale}" if scale else "y"
        totals += [f"SUM({amount})", f"SUM({amount} * y)"]
    return Measures(inputs, conditions, totals)


def _class_number(outcome: Field, labels: Sequence[object]) -> str:
    """Each label's place, from 1, and 0 for any other value."""
    if len(labels) == 1:
        return outcome.dialect.counting.flag.format(outcome.equals(labels[0]))
    tests = " ".join(f"WHEN {outcome.equals(v)} THEN {k}" for k, v in enumerate(labels, 1))
    return f"CASE {tests} ELSE 0 END"


def row_total(repeats: Field | None) -> str:
    return f"SUM({repeats.position})" if repeats else "COUNT(*)"


@dataclass(frozen=True)
class Grouping:
    """One GROUP BY, with the least and the greatest of each of `ranged`.

    Those are NULL where the first key is, which spares testing each row for NaN again.
    """

    keys: Sequence[str]
    ranged: Sequence[str] = ()

    @property
    def width(self) -> int:
        return len(self.keys) + 2 * len(self.ranged)


def grouped_query(
    groupings: Sequence[Grouping], added: Measures, source: str, dialect: Dialect
) -> str:
    """Several GROUP BYs in one scan.

    The columns are each grouping's keys and ranges, then the totals, and then, if there are
    several groupings, a flag for each that is 0 on its own rows.
    """
    inputs, columns, sets = list(added.inputs), [], []
    for i, grouping in enumerate(groupings):
        keys = [f"k{i}_{j}" for j in range(len(grouping.keys))]
        ranged = [f"v{i}_{j}" for j in range(len(grouping.ranged))]
        defined = zip((*grouping.keys, *grouping.ranged), keys + ranged, strict=True)
        inputs += [f"{sql} AS {name}" for sql, name in defined]
        ends = [f"{end}({name})" for name in ranged for end in ("MIN", "MAX")]
        columns += [*keys, *(f"CASE WHEN {keys[0]} IS NOT NULL THEN {end} END" for end in ends)]
        sets.append(keys)
    columns += added.totals
    by = ", ".join(sets[0])
    if len(sets) > 1:
        for i, grouping in enumerate(groupings):
            # Not a constant, which Hive would fold into every set.
            inputs.append(f"CASE WHEN ({grouping.keys[0]}) IS NULL THEN 0 ELSE 1 END AS s{i}")
            columns.append(dialect.counting.outside.format(f"s{i}"))
        key_lists = [", ".join([f"s{i}", *keys]) for i, keys in enumerate(sets)]
        by = str(dialect.counting.sets).format(
            keys=", ".join(key_lists), sets=", ".join(f"({keys})" for keys in key_lists)
        )
    where = f"\nWHERE {' AND '.join(added.conditions)}" if added.conditions else ""
    rows = "SELECT " + ",\n".join(inputs) + f"\nFROM {source}{where}"
    return f"SELECT {_numbered(columns)}\nFROM (\n{rows}\n) AS keyed\nGROUP BY {by}"


def profile_query(fields: Sequence[Field], source: str, totals: Sequence[str] = ()) -> str:
    """The `totals`, and then about how many values each field has, and its finite range."""
    columns = list(totals)
    for field in fields:
        ordered = field.type in NUMERIC + TEMPORAL
        columns.append(field.dialect.counting.distinct.format(field.value))
        columns += [f"{end}({field.finite})" if ordered else "0" for end in ("MIN", "MAX")]
    return f"SELECT {_numbered(columns)}\nFROM {source}"


def first_values_query(field: Field, source: str, rows: int) -> str:
    """The distinct values among the first rows that have one."""
    head = field.dialect.first_rows.format(
        columns=f"{field.value} AS v", source=f"{source}\nWHERE {field.present}", count=rows
    )
    return f"SELECT DISTINCT v FROM (\n{head}\n) AS head"


def extent_query(field: Field, source: str, repeats: Field | None) -> str:
    """The rows, those with a value, and the least and the greatest value."""
    filled = f"COUNT({field.value})"
    if repeats:
        filled = f"SUM(CASE WHEN {field.present} THEN {repeats.position} ELSE 0 END)"
    totals = [row_total(repeats), filled, f"MIN({field.value})", f"MAX({field.value})"]
    return f"SELECT {_numbered(totals)}\nFROM {source}"


def outline_query(listed: Sequence[Field], ranged: Sequence[Field], source: str, most: int) -> str:
    """Each field's least and greatest value in each of a few groups of rows, from one scan.

    A group has one kind of number in each `ranged` field, and one value of one `listed` field, with
    NULL for the others. Only a listed field's first `most` values and its last are given.
    """
    fields = [*listed, *ranged]
    dialect = fields[0].dialect
    inputs = [f"{field.value} AS v{place}" for place, field in enumerate(fields)]
    kinds = [f"kind{place}" for place in range(len(ranged))]
    inputs += [f"{_kind_of_number(f)} AS {kind}" for f, kind in zip(ranged, kinds, strict=True)]
    inputs.append(f"CASE WHEN {fields[0].present} THEN 1 ELSE 0 END AS side")
    # Each row is repeated for each listed field, and once more to give the ranged fields' ends.
    # Hive refuses a join with no equality, so the parts are listed for both sides.
    count = len(listed) + 1 if ranged else len(listed)
    types = dict.fromkeys(["part_side", "part"], dialect.types["int"])
    parts = select_rows(dialect, types, [(side, str(i)) for side in "01" for i in range(count)])
    join = f"JOIN (\n{parts}\n) AS parts ON part_side = side"
    keys = [f"k{place}" for place in range(len(listed))]
    masked = [f"CASE WHEN part = {i} THEN v{i} END AS {key}" for i, key in enumerate(keys)]
    amounts = [f"v{place}" for place in range(len(listed), len(fields))]
    sets = ["part", *kinds]
    rows = query([*sets, *masked, *amounts], f"(\n{query(inputs, source)}\n) AS inputs", [join])

    ends = [key for key in keys for _ in range(2)]
    ends += [f"{end}({amount})" for amount in amounts for end in ("MIN", "MAX")]
    grouping = f"GROUP BY {', '.join([*sets, *keys])}"
    groups = query([*sets, _numbered(ends)], f"(\n{rows}\n) AS keyed", [grouping])
    results, window = [f"r{place}" for place in range(len(ends))], f"PARTITION BY {', '.join(sets)}"
    ranks = [f"ROW_NUMBER() OVER ({window} ORDER BY {', '.join(results[::2])}) AS place"]
    ranks.append(f"COUNT(*) OVER ({window}) AS places")
    ranked = query([*results, *ranks], f"(\n{groups}\n) AS grouped")
    # NULL comes first in some engines, and last in others.
    wanted = f"WHERE place <= {most + 1} OR place >= places - 1"
    return query(results, f"(\n{ranked}\n) AS ranked", [wanted])


def _kind_of_number(field: Field) -> str:
    x, dialect = field.position, field.dialect
    # Hive's FLOOR gives a BIGINT, which it refuses to compare with a double.
    floor = dialect.numbers.to_double.format(dialect.counting.floor.format(x))
    kind = f"CASE WHEN {x} <= 0 THEN 1 WHEN {x} = {floor} THEN 2 ELSE 3 END"
    return f"CASE WHEN {field.present} THEN {kind} ELSE 0 END"


def _numbered(columns: Sequence[str]) -> str:
    return ", ".join(f"{sql} AS r{place}" for place, sql in enumerate(columns))
