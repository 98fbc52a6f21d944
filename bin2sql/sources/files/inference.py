"""Deciding how each text column is spelled, from every one of its cells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import duckdb

from bin2sql.errors import Bin2SqlError
from bin2sql.messages import notes
from bin2sql.sources.files import spellings
from bin2sql.sources.files.options import FileOptions
from bin2sql.sources.files.spellings import Spelling
from bin2sql.sources.files.stored import Staged, in_files
from bin2sql.spec.values import TEMPORAL, ValueType, comparable
from bin2sql.wording import flag

_SAMPLE_ROWS = 300
# If this share of the sample's values recur in it, the column has few, and each is judged once.
_RECURRING_SHARE = 0.04
# Stray cells up to this share are taken for mistakes in a column of numbers or dates.
_STRAY_SHARE = 0.2
# With more distinct values than this, whole numbers are a measure and not a set of codes.
_MANY_VALUES = 50
TEXT = Spelling("text", "text", "true", "§")


@dataclass(frozen=True)
class _Verdict:
    """How one spelling fared on one whole column."""

    filled: int
    misfits: int
    example: str | None


class Inference:
    """A sample shortlists the spellings of each column; the whole column must then fit one."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        staged: Staged,
        options: FileOptions,
        wanted: Mapping[int, ValueType],
        together: bool,
        file: int | None = None,
    ) -> None:
        """With `file`, only the rows of that one count."""
        self._rows = "stored" if file is None else f"(FROM stored WHERE {in_files([file])})"
        # Semicolons part the fields where decimals have commas.
        self._semicolons = bool(staged.layouts) and staged.layouts[file or 0].delimiter == ";"
        self._connection, self._staged, self._options = connection, staged, options
        self._wanted = wanted
        self._together = together  # try a spelling on all its columns in one query
        self._trials: dict[tuple[int, Spelling], _Verdict] = {}
        self._disproved: set[tuple[int, Spelling]] = set()  # by the sample
        self._recurring: dict[int, float] = {}  # for each column with any values in the sample
        self._maybe_marked: set[int] = set()  # the columns whose sample fits `spellings.MARKED`
        self._shortlists, self.marks = self._sample()

    def spelling(self, column: int) -> Spelling | None:
        """The column's spelling, or None if it has no values."""
        shortlist = self._shortlists[column]
        for spelling in shortlist:
            if (column, spelling) in self._disproved:
                continue
            trial = self._try(column, spelling)
            if not trial.filled and column not in self._wanted:
                return TEXT if self._value(f"count(nullif(trim(c{column}), ''))") else None
            if not trial.filled:
                notes.warning(f"Column {self._name(column)!r} has no values: every row is missing.")
            if not trial.misfits:
                self._require_given_format(column, spelling)
                if spelling.negated and column not in self._wanted and self._are_labels(column):
                    return TEXT
                return self._unrivalled(column, spelling)
        if column in self._maybe_marked and column not in self._wanted and self._are_marked(column):
            return TEXT
        return self._as_text(column, shortlist) if shortlist else TEXT

    def presumed(self, column: int) -> Spelling | None:
        """What `spelling` would give if all the cells fitted it, where the sample shows that."""
        if self._wanted.get(column) == "text":
            return TEXT
        possible = [s for s in self._shortlists[column] if (column, s) not in self._disproved]
        if column not in self._recurring or not possible:
            return None
        first = possible[0]
        has_rival = first.rival in {other.name for other in possible}
        needs_format_check = bool(self._options.date_format) and first.type in TEMPORAL
        needs_more = has_rival or needs_format_check or first.negated or first.type == "text"
        return None if needs_more else first

    def candidates(self, column: int) -> list[Spelling]:
        """The spellings that the column may have, in order of preference."""
        options, wanted = self._options, self._wanted.get(column)
        dates = list(spellings.DATES)
        if options.date_format:
            dates = [spellings.given_dates(options.date_format), *dates]
        numbers = [spellings.POINT, spellings.COMMA, spellings.THOUSANDS]
        if options.decimal:
            numbers = [s for s in numbers if s.flag.endswith(options.decimal)]
        whole = [spellings.PADDED_INTEGER if wanted else spellings.INTEGER]
        signed = list(map(spellings.with_signs, numbers))
        # Imported bins may cut a column of booleans as 0 and 1. Any other rule then refuses it.
        is_typed = self._name(column).casefold() in map(str.casefold, options.types)
        flags = [] if is_typed else [spellings.BOOLEAN]
        if wanted == "integer":
            exact = [spellings.DECIMAL] if spellings.POINT in numbers else []
            return [
                *whole,
                *map(spellings.unrounded, numbers),
                *exact,
                *map(spellings.unrounded, signed),
                *flags,
            ]
        if wanted == "number":
            return whole + numbers + signed + flags
        if wanted in TEMPORAL:
            return [s for s in dates if wanted and comparable(s.type, wanted)]
        if wanted is not None:
            return [spellings.LOOSE_BOOLEAN] if wanted == "boolean" else []
        if self._staged.storage[column] == "strings":
            return [*dates, spellings.CODE, spellings.POINT, spellings.MONTHS]
        stated_dates = dates[:1] if options.date_format else []
        unread = [spellings.SHORT_YEAR, spellings.UNITS, spellings.MONTHS]
        return [
            *stated_dates,
            *whole,
            spellings.CODE,
            *numbers,
            *map(spellings.with_negatives, numbers),
            spellings.BOOLEAN,
            *spellings.DATES,
            *unread,
        ]

    def _sample(self) -> tuple[dict[int, list[Spelling]], set[str]]:
        """Each column's likely spellings, and the decimal marks that some column plainly uses."""
        held = enumerate(self._staged.storage)
        candidates = {i: self.candidates(i) for i, s in held if s != "typed" or i in self._wanted}
        if not candidates:
            return {}, set()
        marked = (spellings.POINT, spellings.COMMA, spellings.THOUSANDS)
        groups = (marked, [spellings.MARKED], *candidates.values())
        every = list(dict.fromkeys(spelling for group in groups for spelling in group))
        fitting = "".join(f", count(*) FILTER ({s.fits})" for s in every)
        cells = _cells(self._rows, list(candidates), f"LIMIT {_SAMPLE_ROWS}")
        rows = self._connection.execute(
            f"SELECT place, count(*), count(*) FILTER (n > 1){fitting} FROM ({_tallied(cells)}) "
            f"WHERE NOT {spellings.IS_GAP} GROUP BY place".replace("§", "cell")
        ).fetchall()
        marks = set()
        for place, filled, recurring, *counts in rows:
            fits = dict(zip(every, counts, strict=True))
            likely = [s for s in candidates[place] if fits[s] * 2 >= filled]
            if place not in self._wanted:
                candidates[place] = likely
            self._disproved |= {(place, s) for s in candidates[place] if fits[s] < filled}
            self._recurring[place] = recurring / filled
            if fits[spellings.MARKED] == filled:
                self._maybe_marked.add(place)
            fitting_marks = {s.flag for s in marked if fits[s] == filled}
            if len(fitting_marks) == 1:
                marks |= fitting_marks
        return candidates, marks

    def _try(self, column: int, spelling: Spelling) -> _Verdict:
        if (column, spelling) not in self._trials:
            others = self._shortlists.items() if self._together else ()
            likely = (i for i, some in others if spelling in some)
            columns = sorted({column, *(i for i in likely if (i, spelling) not in self._disproved)})
            few = all(self._recurring.get(i, 0) >= _RECURRING_SHARE for i in columns)
            cells = _cells(self._rows, columns)
            cells = _tallied(cells) if few else f"SELECT *, 1 AS n FROM ({cells})"
            verdict = f"CASE WHEN {spelling.fits} THEN 0 WHEN NOT {spellings.IS_GAP} THEN 1 END"
            rows = self._connection.execute(
                "SELECT place, sum(if(bad IS NULL, 0, n)), sum(if(bad = 1, n, 0)), "
                "min(cell) FILTER (bad = 1) "
                f"FROM (SELECT *, {verdict.replace('§', 'cell')} AS bad FROM ({cells})) "
                "GROUP BY place"
            ).fetchall()
            self._trials |= {(i, spelling): _Verdict(0, 0, None) for i in columns}
            self._trials |= {(place, spelling): _Verdict(*rest) for place, *rest in rows}
        return self._trials[column, spelling]

    def _value(self, aggregate: str) -> int:
        query = f"SELECT {aggregate} FROM {self._rows}"
        return int(self._connection.execute(query).fetchall()[0][0])

    def _many_values(self, column: int) -> bool:
        cells = f"SELECT DISTINCT c{column} FROM {self._rows} LIMIT {_MANY_VALUES + 1}"
        return len(self._connection.execute(cells).fetchall()) > _MANY_VALUES

    def _are_labels(self, column: int) -> bool:
        """Whether cells such as (1) and 2- are labels: they are few, and none is a bare number."""
        unmarked = rf"count(*) FILTER (regexp_matches(c{column}, '^[^(]*\d *$'))"
        if self._value(unmarked) or self._many_values(column):
            return False
        name = self._name(column)
        notes.warning(
            f"Column {name!r} is read as text. If its values are negative numbers, pass "
            f"{type_flag(name, 'number')}."
        )
        return True

    def _are_marked(self, column: int) -> bool:
        """Whether the cells are a few labels such as ="5" or 5 CR. Many such are refused."""
        has_mark = f"regexp_matches(c{column}, '(?i)[=''r]')"
        is_gap = spellings.IS_GAP.replace("§", f"c{column}")
        query = f"SELECT c{column} FROM {self._rows} WHERE {has_mark} AND NOT {is_gap} LIMIT 1"
        examples = self._connection.execute(query).fetchall()
        if not examples or self._try(column, spellings.MARKED).misfits:
            return False
        name, [(example,)] = self._name(column), examples
        advice = f"{type_flag(name, 'number')} to read them"
        if example.strip()[-1].isalpha():
            advice += " with CR as negative"
        if self._many_values(column):
            raise self._refusal(column, f"holds numbers written like {example!r}. Pass {advice}")
        notes.warning(f"Column {name!r} has numbers like {example!r}, kept as text. Pass {advice}.")
        return True

    def _unrivalled(self, column: int, spelling: Spelling) -> Spelling:
        """The spelling, unless another fits every cell too and reads some of them otherwise."""
        if spelling in (spellings.SHORT_YEAR, spellings.UNITS, spellings.MONTHS):
            return self._unread(column, spelling)
        quoted = spelling == spellings.CODE and self._staged.storage[column] == "strings"
        if quoted and self._many_values(column):
            fix = type_flag(self._name(column), "integer")
            notes.warning(
                f"Column {self._name(column)!r} is quoted digits, read as text. See {fix}."
            )
        rival = next((s for s in self._shortlists[column] if s.name == spelling.rival), None)
        if rival is None or (column, rival) in self._disproved or self._try(column, rival).misfits:
            return spelling
        differing = f"SELECT § FROM {self._rows} WHERE {spelling.value} <> {rival.value} LIMIT 1"
        examples = self._connection.execute(differing.replace("§", f"c{column}")).fetchall()
        if not examples:
            return spelling
        [(example,)] = examples
        # Other columns may show the file's decimal mark. A lone "1,2" could be a list, though,
        # so commas count only where semicolons back them up.
        marks = self.marks or self._usual_mark(spelling, example)
        settled = [s for s in (spelling, rival) if s.flag in marks]
        if len(settled) == 1 and (self._semicolons or settled[0].flag != spellings.COMMA.flag):
            if self.marks and not settled[0].name.startswith(spellings.POINT.name):
                notes.info(
                    f"Going by other columns, {example!r} in {self._name(column)!r} is read as "
                    f"with {_settling_flag(settled[0])}."
                )
            return settled[0]
        raise self._refusal(
            column,
            f"has values such as {example!r}, which can be read two ways. "
            f"Pass {_settling_flag(spelling)} or {_settling_flag(rival)}",
        )

    def _usual_mark(self, spelling: Spelling, cell: str) -> set[str]:
        """The decimal mark to take where no column shows one, if there is a safe one."""
        point = {spellings.POINT.flag}
        if self._semicolons or "€" in cell:
            return set()
        return point if re.search("[$£¥₹]", cell) else point & {spelling.flag}

    def _unread(self, column: int, spelling: Spelling) -> Spelling:
        """Text or a refusal, for cells that are read only when the user says how."""
        name = self._name(column)
        if spelling == spellings.MONTHS:
            notes.warning(
                f"Column {name!r} holds months, which are read as text. To read them as dates, "
                f"pass their form, such as {flag('--date-format', '%Y-%m')} or "
                f"{flag('--date-format', '%b-%y')}."
            )
        elif spelling == spellings.SHORT_YEAR:
            raise self._refusal(
                column,
                f"holds {spelling.name}. Pass their order, such as "
                f"{flag('--date-format', '%d/%m/%y')}",
            )
        elif self._many_values(column):
            raise self._refusal(column, f"holds {spelling.name}. Pass {type_flag(name, 'number')}")
        return TEXT

    def _require_given_format(self, column: int, spelling: Spelling) -> None:
        """Another spelling of dates may stand in for --date-format only where that has no say."""
        date_format = self._options.date_format
        if not date_format or spelling not in spellings.DATES:
            return
        trial = self._try(column, spellings.given_dates(date_format))
        partly_fits = 0 < trial.misfits < trial.filled
        if partly_fits or (trial.misfits and spellings.contradicts(date_format, spelling)):
            raise Bin2SqlError(
                f"column {self._name(column)!r} has {trial.misfits:,} of {trial.filled:,} cells "
                f"that do not fit {flag('--date-format', date_format)}, such as "
                f"{trial.example!r:.60}. Mend those, or the format."
            )

    def _as_text(self, column: int, shortlist: Sequence[Spelling]) -> Spelling:
        """Text, unless the column is plainly of another type but for a few stray cells."""
        best = min(shortlist, key=lambda spelling: self._try(column, spelling).misfits)
        trial, wanted = self._try(column, best), self._wanted.get(column)
        kind = wanted or ("number" if best.type == "text" else best.type)
        strays = f"has {trial.misfits:,} of {trial.filled:,} cells that are not {kind} values"
        strays += f", such as {trial.example!r:.60}"
        if wanted == "integer" and not self._try(column, spellings.POINT).misfits:
            raise Bin2SqlError(
                f"column {self._name(column)!r} mixes integers of over 15 digits with values such "
                "as 1e3 or inf, so it cannot be read exactly. Write those as plain digits."
            )
        if wanted:
            fix = (
                f"pass {flag('--date-format')}"
                if wanted in TEMPORAL
                else "check that it is the right column"
            )
            raise Bin2SqlError(f"column {self._name(column)!r} {strays}. Mend those, or {fix}.")
        if best.name == "given":
            raise self._refusal(column, f"{strays}. Mend those or {flag('--date-format')}")
        if trial.misfits > max(1, _STRAY_SHARE * trial.filled) or best == spellings.CODE:
            return TEXT
        if best.type not in ("integer", "boolean", "text") or self._many_values(column):
            raise self._refusal(column, f"{strays}. Mend those")
        notes.warning(f"Column {self._name(column)!r} {strays}, so it is read as text.")
        return TEXT

    def _name(self, column: int) -> str:
        return self._staged.names[column].strip()

    def _refusal(self, column: int, problem: str) -> Bin2SqlError:
        name = self._name(column)
        return Bin2SqlError(f"column {name!r} {problem}, or {type_flag(name, 'text')}.")


def type_flag(column: str, kind: str) -> str:
    """The option that gives a column a type, for a message."""
    return flag("--type", _quoted(f"{column}={kind}"))


def _settling_flag(spelling: Spelling) -> str:
    """The option that chooses a spelling over its rival, for a message."""
    name, value = spelling.flag.split(" ", 1)
    return flag(name, _quoted(value))


def _quoted(value: str) -> str:
    """An option's value as it would be typed in a shell."""
    return value if value.replace("=", "").isidentifier() else repr(value)


def _cells(relation: str, columns: Sequence[int], limit: str = "") -> str:
    """A query for the columns' cells, one to a row, beside the column's place."""
    if len(columns) == 1:
        (place,) = columns
        return f"SELECT {place} AS place, c{place}::VARCHAR AS cell FROM {relation} {limit}"
    cells = ", ".join(f"c{i}::VARCHAR" for i in columns)
    rows = f"(SELECT [{cells}] AS cells FROM {relation} {limit})"
    return f"SELECT unnest({list(columns)}) AS place, unnest(cells) AS cell FROM {rows}"


def _tallied(cells: str) -> str:
    """A query for each column's distinct cells, and the `n` times that each occurs."""
    return f"SELECT place, cell, count(*) AS n FROM ({cells}) GROUP BY place, cell"
