"""Reading a text column of several files so that each file means what it would alone."""

from collections.abc import Callable, Mapping, Sequence

import duckdb

from bin2sql.errors import Bin2SqlError
from bin2sql.sources.files import spellings
from bin2sql.sources.files.inference import TEXT, Inference, type_flag
from bin2sql.sources.files.spellings import Spelling
from bin2sql.sources.files.stored import FILE, Staged, in_files
from bin2sql.spec.values import ValueType, comparable


class SeveralFiles:
    """One spelling serves all the files, but for those that might be read otherwise alone."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        staged: Staged,
        together: Inference,
        alone: Callable[[int], Inference],
    ) -> None:
        self._connection, self._staged = connection, staged
        self._together, self._alone = together, alone

    def spelling(self, column: int, wanted: ValueType | None) -> Spelling | None:
        """The column's spelling, which may differ from file to file."""
        try:
            shared = self._together.spelling(column)
        except Bin2SqlError:
            shared, doubtful = TEXT, self._files(column)
        else:
            doubtful = self._doubtful_files(column, shared) if shared else []
        if not doubtful or shared is None:
            return shared

        files: dict[Spelling, list[int]] = {}
        for file in self._files(column):
            file_spelling = self._spelling_alone(column, file) if file in doubtful else shared
            files.setdefault(file_spelling, []).append(file)
        return self._by_file(column, files, wanted) if len(files) > 1 else next(iter(files))

    def _files(self, column: int, having: str = "true", among: str = "true") -> list[int]:
        """The files that have values, and whose values pass a test of them as a whole."""
        query = (
            f"SELECT {FILE} FROM stored WHERE {among} AND NOT {spellings.IS_GAP} "
            f"GROUP BY {FILE} HAVING {having} ORDER BY {FILE}"
        )
        rows = self._connection.execute(query.replace("§", f"c{column}::VARCHAR")).fetchall()
        return [file for (file,) in rows]

    def _doubtful_files(self, column: int, shared: Spelling) -> list[int]:
        """The files that some other spelling may fit, with other values."""
        candidates = self._together.candidates(column)
        if shared == TEXT:
            others = [other for other in candidates if other.type != "text"]
        else:
            others = [s for s in candidates if s.name == shared.rival or s.rival == shared.name]
        files = self._with_ends_that_fit(column, others) if others else []
        if not files:
            return []
        if shared == TEXT:
            tests = [_fits_both_ends(other) for other in others]
        else:
            tests = [
                f"(bool_and(coalesce({other.fits}, false)) "
                f"AND bool_or({other.value} <> {shared.value}))"
                for other in others
            ]
        return self._files(column, " OR ".join(tests), in_files(files))

    def _with_ends_that_fit(self, column: int, others: Sequence[Spelling]) -> list[int]:
        """The files that their least and greatest cells do not rule out, which is quick to see."""
        fits = " OR ".join([spellings.IS_GAP, *(other.fits for other in others)])
        ends = f"SELECT {FILE}, unnest([min(§), max(§)]) AS cell FROM stored GROUP BY {FILE}"
        rows = self._connection.execute(
            f"SELECT {FILE} FROM ({ends.replace('§', f'c{column}::VARCHAR')}) "
            f"WHERE {fits.replace('§', 'cell')} GROUP BY {FILE} HAVING count(*) = 2"
        ).fetchall()
        return [file for (file,) in rows]

    def _spelling_alone(self, column: int, file: int) -> Spelling:
        try:
            return self._alone(file).spelling(column) or TEXT
        except Bin2SqlError as error:
            raise Bin2SqlError(f"in {self._staged.paths[file]}, {error}") from None

    def _by_file(
        self, column: int, files: Mapping[Spelling, Sequence[int]], wanted: ValueType | None
    ) -> Spelling:
        first, *others = files
        for other in others:
            # As doubles, the long integers of an integer feature would be rounded.
            exact = (s.type == "integer" or s == spellings.DECIMAL for s in (first, other))
            rounded = wanted == "integer" and any(exact)
            if rounded or not comparable(first.type, other.type):
                name = self._staged.names[column].strip()
                held = (f"{s.type} in {self._staged.paths[files[s][0]]}" for s in (first, other))
                raise Bin2SqlError(
                    f"column {name!r} is {' and '.join(held)}. Spell it alike in all the files, "
                    f"read them separately, or pass {type_flag(name, 'text')}."
                )
        kinds = {spelling.type for spelling in files}
        if kinds == {"text"}:
            return TEXT
        widest = next((kind for kind in kinds if kind in ("number", "timestamp")), first.type)
        cases = " ".join(f"WHEN {in_files(some)} THEN {s.value}" for s, some in files.items())
        signed = any(spelling.signed for spelling in files)
        return Spelling("by file", widest, "true", f"CASE {cases} END", signed=signed)


def _fits_both_ends(spelling: Spelling) -> str:
    least, greatest = (spelling.fits.replace("§", end) for end in ("min(§)", "max(§)"))
    return f"({least} AND {greatest})"
