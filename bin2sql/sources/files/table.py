"""One or many data files as a table with named, typed columns.

A column's type comes from all of its cells. But storing every cell as text takes longer than
reading the files, so a column of long CSV files is presumed to go on as it starts, and each cell is
held to that spelling as it is read. After any surprise, the files are read again as text. The
result is the same either way.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import duckdb
import pyarrow as pa

from bin2sql.counts.columns import OUTSIDE_DAYS, value_type
from bin2sql.errors import Bin2SqlError, listing
from bin2sql.messages import progress, repeated_step
from bin2sql.naming import ColumnNames
from bin2sql.sources.chosen_rows import TypedColumn, require_valid, settle
from bin2sql.sources.files.database import allow_long_rows, arrow_types, first_line, quoted
from bin2sql.sources.files.delimited import DelimitedFiles
from bin2sql.sources.files.inference import Inference, type_flag
from bin2sql.sources.files.options import FileOptions, read_otherwise
from bin2sql.sources.files.several import SeveralFiles
from bin2sql.sources.files.spellings import COMMA, DECIMAL, IS_GAP, SIGN, Spelling, checked
from bin2sql.sources.files.stored import FILE, OBJECT, Staged, in_files
from bin2sql.sources.files.stray_rows import data_rows
from bin2sql.spec.values import ValueType, comparable
from bin2sql.sql.row_choice import RowChoice
from bin2sql.wording import flag

_SMALL_CELLS = 2_000_000


class FileTable:
    """Columns are referred to by their place. Each is typed when it is first needed."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        staged: Staged,
        options: FileOptions,
        known: Mapping[str, ValueType],
        choice: RowChoice,
    ) -> None:
        self._choice, self._known = choice, known
        # The same cells, as each recorded option of the spec's own file would read them.
        self._as_recorded: dict[tuple[str, str], FileTable] = {}
        self._settled: dict[str, str] = {}  # for a relation, the table of which rows are chosen
        self._fingerprint: str | None = None
        self.connection, self.staged, self._options = connection, staged, options
        self.names = ColumnNames([name.strip() for name in staged.names])
        self.rows = self.row_bytes = 0  # until they are counted
        self._given_types: dict[int, ValueType] = {}
        for name, kind in options.types.items():
            if self._given_types.setdefault(self.names.place(name), kind) != kind:
                raise Bin2SqlError(
                    f"{flag('--type')} gives the column {name!r} two types. Give one."
                )
        self._wanted = {
            place: kind
            for name, kind in known.items()
            for place in self.names.places(name)
            if staged.storage[place] != "typed"
        } | self._given_types
        self._spellings: dict[int, Spelling | None] = {}
        self._parsed: set[int] = set()  # the text columns that `stored` holds as values
        self._inferences: dict[int | None, Inference] = {}

    def store(self, files: DelimitedFiles, parse: bool) -> None:
        """Read the files into `stored`. With `parse`, values may take the place of their cells."""
        presumed = self._presumed_spellings(files) if parse else {}
        parsed = {
            place: spelling for place, spelling in presumed.items() if spelling.type != "text"
        }
        parsers = {place: self._read(place, checked(parsed[place])) for place in parsed}
        if parsers and files.store(parsers):
            self._spellings |= parsed
            self._parsed = set(parsed)
        else:
            self._inferences.clear()
            files.store({})

    def stream(self, files: DelimitedFiles) -> bool:
        """Make `stored` a view of the files, for one query to copy, and say whether that can work.

        It can if the first rows show the spelling of every column that is given a type.
        """
        presumed = self._presumed_spellings(files)
        self._spellings |= {place: checked(spelling) for place, spelling in presumed.items()}
        return bool(presumed) and self._wanted.keys() <= presumed.keys()

    def _presumed_spellings(self, files: DelimitedFiles) -> dict[int, Spelling]:
        """By place, the spellings on which the first rows of every long file agree."""
        # Only the cells can show whether the options of the spec's own file read them alike.
        must_compare = self._options.recorded.keys() & {"decimal", "date_format", "types"}
        if must_compare or not files.are_long():
            return {}
        count = len(self.staged.paths)
        samples = []
        try:
            for number in [*range(count), None] if count > 1 else [None]:  # None is all of them
                files.view(number)
                samples.append(self._infer(number))
        except duckdb.InterruptException:
            raise
        except (duckdb.Error, UnicodeDecodeError):  # storing the files mends or explains this
            return {}
        presumed = {}
        for place in range(len(self.names)):
            spelling, *others = {sample.presumed(place) for sample in samples}
            if spelling and not others:
                presumed[place] = spelling
        return presumed

    def count_rows(self) -> None:
        [(self.rows,)] = self.connection.execute("SELECT count(*) FROM stored").fetchall()
        self.row_bytes = sum(path.stat().st_size for path in self.staged.paths) // (self.rows or 1)
        allow_long_rows(self.connection, self.row_bytes)

    def _infer(self, file: int | None = None) -> Inference:
        """For one file, or for all of them. Its sample is taken on the first call."""
        if file not in self._inferences:
            small = 0 < self.rows * len(self.names) <= _SMALL_CELLS
            self._inferences[file] = Inference(
                self.connection, self.staged, self._options, self._wanted, small, file
            )
        return self._inferences[file]

    @cached_property
    def _several(self) -> SeveralFiles:
        return SeveralFiles(self.connection, self.staged, self._infer(), self._infer)

    @cached_property
    def stored_types(self) -> list[pa.DataType]:
        return arrow_types(self.connection, "stored")[: len(self.names)]

    def is_spelled(self, place: int) -> bool:
        """Whether a column's values are read from text, rather than stored with a type."""
        self._require_in_every_file(place)
        self.require_one_type(place)
        if self.staged.storage[place] != "typed":
            return True
        wanted = self._wanted.get(place)
        return wanted is not None and wanted != self._stored_kind(place)

    def type_of(self, place: int) -> ValueType | None:
        """A column's type, or None if it has no values."""
        if not self.is_spelled(place):
            return self._stored_kind(place)
        spelling = self.spelling(place)
        return spelling.type if spelling else None

    def _stored_kind(self, place: int) -> ValueType | None:
        return value_type(self.names[place], self.stored_types[place])

    def _require_in_every_file(self, place: int) -> None:
        if place in self.staged.lacking and place not in self._given_types:
            name, lacking = self.names[place], self.staged.lacking[place]
            files = len(self.staged.paths)
            kind = self._wanted.get(place) or self._stored_kind(place)
            raise Bin2SqlError(
                f"column {name!r} is in only {files - len(lacking):,} of the {files:,} files, and "
                f"not in {lacking[0]}. Rename it in the others, or pass "
                f"{type_flag(name, str(kind))} to take it as missing there."
            )

    def require_one_type(self, place: int) -> None:
        """Refuse a column whose values change when its files are read as one."""
        if place not in self.staged.clashes:
            return
        name = self.names[place]
        as_text = self.stored_types[place] in (pa.string(), pa.large_string())
        if as_text and place in self._wanted:
            return
        fix = f"pass {type_flag(name, 'text')}" if as_text else "read them separately"
        raise Bin2SqlError(
            f"column {name!r} holds {self.staged.clashes[place]}. "
            f"Save it with one type in all the files, or {fix}."
        )

    def spelling(self, place: int) -> Spelling | None:
        """How a text column is spelled, or None if it has no values."""
        if place not in self._spellings:
            progress.info(f"Checking the values of {self.names[place]}")
            if len(self.staged.paths) > 1 and place < self.staged.own_columns:
                spelling = self._several.spelling(place, self._wanted.get(place))
            else:
                spelling = self._infer().spelling(place)
            if spelling and spelling.signed:
                self._require_one_unit(place)
            if spelling:
                self._require_read_as_recorded(place, spelling)
            self._spellings[place] = spelling
        return self._spellings[place]

    def _require_read_as_recorded(self, place: int, spelling: Spelling) -> None:
        """Refuse a column to which an option of the spec's own file would give other values."""
        name = self.names[place]
        for reading, options in self._options.recorded_readings(name).items():
            option, value = reading
            if reading not in self._as_recorded:
                table = FileTable(self.connection, self.staged, options, self._known, RowChoice())
                table.rows, self._as_recorded[reading] = self.rows, table
            try:
                with repeated_step():
                    other = self._as_recorded[reading].spelling(place)
            except Bin2SqlError:  # that option cannot read the column, so one reading is left
                continue
            if other is None or other == spelling:
                continue
            if other.type == "text" and not value.endswith("=text"):
                continue  # it makes nothing of the column
            differs = f"c{place} IS NOT NULL"
            if comparable(spelling.type, other.type):
                differs = f"{self._read(place, spelling)} <> {self._read(place, other)}"
            query = f"SELECT c{place} FROM stored WHERE {differs} LIMIT 1"
            for (cell,) in self.connection.execute(query).fetchall():
                effect = f"gives {cell!r} in column {name!r} another meaning"
                raise read_otherwise(option, value, effect)

    def _require_one_unit(self, place: int) -> None:
        """Refuse $5 beside €5, and 5% beside a bare 0.05."""
        query = (
            f"SELECT regexp_extract(§, '{SIGN}'), min(§) FROM stored "
            f"WHERE NOT {IS_GAP} AND regexp_matches(§, '[1-9]') GROUP BY 1 ORDER BY 1"
        )
        examples = dict(self.connection.execute(query.replace("§", f"c{place}")).fetchall())
        if "%" not in examples:
            examples.pop("", None)
        if len(examples) > 1:
            raise Bin2SqlError(
                f"column {self.names[place]!r} mixes units, as in "
                f"{listing(map(repr, examples.values()))}. Convert them to one."
            )

    def value(self, place: int) -> str:
        """SQL for a column's typed values."""
        if place in self._parsed:
            return f"c{place}"
        if not self.is_spelled(place):
            return _finite(f"c{place}", self.stored_types[place])
        spelling = self.spelling(place)
        return "NULL::DOUBLE" if spelling is None else self._read(place, spelling)

    def _read(self, place: int, spelling: Spelling) -> str:
        cell = f"c{place}::VARCHAR"
        if padded := [file for file, layout in enumerate(self.staged.layouts) if layout.padded]:
            trimmed = f"nullif(ltrim({cell}, ' '), '')"
            cell = f"(CASE WHEN {in_files(padded)} THEN {trimmed} ELSE {cell} END)"
        return spelling.value.replace("§", cell)

    def has_decimal_commas(self) -> bool:
        semicolons = any(layout.delimiter == ";" for layout in self.staged.layouts[:1])
        return self._options.decimal == "," or (semicolons and self._infer().marks == {COMMA.flag})

    def select(self, columns: Sequence[str], as_written: bool = False) -> str:
        """A query for expressions over the stored columns, on the rows that are chosen.

        `as_written` keeps the empty rows too.
        """
        rows = "stored" if as_written else self._data_rows
        relation, hidden = rows, [FILE]
        if OBJECT in columns:
            objects = f"(SELECT json::VARCHAR AS {OBJECT} FROM {self.staged.objects})"
            relation, hidden = f"{rows} POSITIONAL JOIN {objects}", [FILE, OBJECT]
        choice = self._choice
        if choice.share or choice.reads_clock or choice.holdout_can_move:
            relation = f"{relation} POSITIONAL JOIN {self._chosen_once(rows)} WHERE chosen"
        elif condition := choice.condition():
            relation = self._filtered(relation, hidden, condition)
        return f"SELECT {', '.join(columns)} FROM {relation}"

    def require_valid_conditions(self) -> None:
        if self._choice.typed:
            named = ", ".join([FILE, *self._named()])
            require_valid(self.connection, self._choice, f"(SELECT {named} FROM stored)")

    def _named(self) -> list[str]:
        """The typed values of the columns that the conditions read, under their own names."""
        places = self.names.named_in(*self._choice.typed.values())
        return [f"{self._operand(place)} AS {quoted(self.names[place])}" for place in places]

    def _operand(self, place: int) -> str:
        """`value`, but NULL for the gap "NaN", which DuckDB takes for the greatest number."""
        spelling = self.spelling(place) if self.is_spelled(place) else None
        is_double = spelling is not None and spelling.type == "number" and spelling != DECIMAL
        return f"nullif({self.value(place)}, 'NaN')" if is_double else self.value(place)

    def _filtered(self, relation: str, hidden: Sequence[str], condition: str) -> str:
        places = range(len(self.names))
        inner = ", ".join([*(f"c{i} AS __c{i}" for i in places), *self._named(), *hidden])
        outer = ", ".join([*(f"__c{i} AS c{i}" for i in places), *hidden])
        return f"(SELECT {outer} FROM (SELECT {inner} FROM {relation}) WHERE ({condition}\n))"

    def _chosen_once(self, rows: str) -> str:
        """A table of whether each row is chosen, where that is slow to find or could change."""
        if rows not in self._settled:
            name = self._settled[rows] = f"chosen_{len(self._settled)}"
            key = self._choice.hashed_key
            self._fingerprint = settle(
                self.connection,
                name,
                self._choice,
                rows,
                self._named(),
                self._typed(self.names.place(key)) if key else None,
                self._every_column() if self._choice.holdout_can_move else (),
            )
        return self._settled[rows]

    def holdout_fingerprint(self) -> str | None:
        """What stands for the rows that are set aside, if the holdout is one that can move."""
        if self._choice.holdout_can_move:
            self._chosen_once(self._data_rows)
        return self._fingerprint

    def _every_column(self) -> list[TypedColumn]:
        columns = []
        for place in range(len(self.names)):
            with suppress(Bin2SqlError):  # a column that cannot be binned does not rank rows either
                columns.append(self._typed(place))
        return columns

    def _typed(self, place: int) -> TypedColumn:
        value, kind = self._operand(place), self.type_of(place)
        if kind == "number" and not self.is_spelled(place):
            value = f"nullif({value}::DOUBLE, 'NaN')"
        return value, kind

    def batches(self, query: str, rows: int) -> Iterator[pa.Table]:
        """A query's result in order, about `rows` at a time, and at least one table."""
        reader = self.connection.sql(query).to_arrow_reader(rows)
        empty = True
        try:
            for batch in reader:
                empty = False
                yield pa.Table.from_batches([batch])
        except OSError as error:  # Arrow's wrapping of a DuckDB error
            raise Bin2SqlError(f"cannot read the data: {first_line(error)}") from None
        if empty:
            yield reader.schema.empty_table()

    @cached_property
    def _data_rows(self) -> str:
        return data_rows(self.connection, self.staged)


def _finite(column: str, storage: pa.DataType) -> str:
    """SQL that stops an infinite date where `to_column` does, as counting takes its seconds."""
    if not (pa.types.is_date(storage) or (pa.types.is_timestamp(storage) and storage.unit == "us")):
        return column
    first, last = OUTSIDE_DAYS
    return (
        f"CASE WHEN {column} < '{first}' THEN '{first}' "
        f"WHEN {column} > '{last}' THEN '{last}' ELSE {column} END"
    )
