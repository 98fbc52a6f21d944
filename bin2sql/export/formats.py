"""The registry of the formats that `generate` writes, and the options that each one takes.

To add a format, write a module in this package with a function `(spec, options) -> str`, and list
it in `FORMATS`. The module is imported only when its format is asked for, so the help stays quick.
"""

from dataclasses import dataclass, replace
from pkgutil import resolve_name

from bin2sql.errors import Bin2SqlError, unknown
from bin2sql.export.header import COMMENTS, Comment
from bin2sql.spec.binning import Binning
from bin2sql.spec.records import OutputRecord
from bin2sql.wording import flag, switch


@dataclass(frozen=True)
class Format:
    """One choice of `--emit`."""

    name: str
    summary: str  # its line in the command's help
    # The function that gives its text, as `module:function` within this package. A format that
    # is a folder of files has none.
    renderer: str | None
    language: str = "sql"  # a key of `COMMENTS`. Only SQL takes a dialect
    reads_table: bool = False  # it needs --from
    creates_tables: bool = False  # it takes --schema and --prefix without --join-tables
    can_join: bool = True
    measures_drift: bool = False

    @property
    def is_sql(self) -> bool:
        return self.language == "sql"

    @property
    def comment(self) -> Comment:
        """How its language writes the line that marks a file as generated."""
        return COMMENTS[self.language]

    def render(self, spec: Binning, options: OutputRecord) -> str:
        """The text that goes below the line that marks a file as generated."""
        text: str = resolve_name(f"{__package__}.{self.renderer}")(spec, options)
        return text

    def require_suitable(self, options: OutputRecord) -> None:
        """Refuse an option that this format does not take, or the lack of one that it needs."""
        if options.partition_by and self.name != "select":
            raise Bin2SqlError(f"{flag('--partition-by')} is for `{flag('--emit', 'select')}`.")
        if self.renderer is None:
            _require_suitable_for_dbt(options)
            return
        if self.is_sql:
            self._require_suitable_for_sql(options)
        elif sql_flags := _sql_flags(options):
            raise Bin2SqlError(
                f"`{flag('--emit', self.name)}` writes no SQL. Drop {', '.join(sql_flags)}."
            )
        if _sets_drift(options) and not self.measures_drift:
            raise Bin2SqlError(
                f"{flag('--by')}, {flag('--every')}, {flag('--max-psi')}, {flag('--count')}, "
                f"{flag('--weight')} and {flag('--target')} are for `{flag('--emit', 'drift')}`."
            )

    def _require_suitable_for_sql(self, options: OutputRecord) -> None:
        emit = f"`{flag('--emit', self.name)}`"
        if len(options.dialect) > 1:
            raise Bin2SqlError(f"only `{flag('--emit', 'dbt')}` takes several dialects. Give one.")
        if not options.dialect:
            raise Bin2SqlError(
                f"{emit} writes SQL, so it needs a dialect. Give {flag('--dialect')}."
            )
        if self.reads_table and not options.table:
            raise Bin2SqlError(f"{emit} needs a table or query to read. Give {flag('--from')}.")
        if options.table and not self.reads_table:
            raise Bin2SqlError(
                f"{emit} reads no table. Drop {flag('--from')}, or use "
                f"`{flag('--emit', 'select')}`."
            )
        if options.join_tables and not self.can_join:
            raise Bin2SqlError(f"{self.name} cannot hold a join. Use `{flag('--emit', 'select')}`.")
        if _names_tables(options) and not (options.join_tables or self.creates_tables):
            raise Bin2SqlError(
                f"{flag('--schema')} and {flag('--prefix')} name dimension tables. Use "
                f"`{flag('--emit', 'tables')}` or {switch('--join-tables')}."
            )


def _require_suitable_for_dbt(options: OutputRecord) -> None:
    """Refuse the options that a dbt project sets in its own way."""
    if _sets_drift(options):
        raise Bin2SqlError("in dbt, drift is set by vars such as bin2sql_drift_by. Use those.")
    if unsuited := _sql_flags(replace(options, dialect=(), name_case=None, join_tables=False)):
        raise Bin2SqlError(f"`{flag('--emit', 'dbt')}` takes no {', '.join(unsuited)}.")


def _names_tables(options: OutputRecord) -> bool:
    """Whether the caller said what the dimension tables are called."""
    return options.schema is not None or options.prefix is not None


def _sets_drift(options: OutputRecord) -> bool:
    """Whether the caller set any option of the drift query."""
    columns = (options.by, options.count, options.weight, options.target)
    return any(columns) or bool(options.every) or options.max_psi is not None


def _sql_flags(options: OutputRecord) -> list[str]:
    """The flags of the options that were set and that only SQL has a use for."""
    values = {
        flag("--dialect"): options.dialect,
        flag("--from"): options.table,
        switch("--join-tables"): options.join_tables,
        flag("--schema"): options.schema,
        flag("--prefix"): options.prefix,
        flag("--name-case"): options.name_case,
        switch("--templated"): options.templated,
    }
    return [name for name, value in values.items() if value not in (None, False, ())]


FORMATS = (
    Format(
        "columns",
        "CASE expressions, to stand between SELECT and FROM",
        "sql:columns",
        can_join=False,
    ),
    Format(
        "select",
        "every column of --from, plus the bin columns",  # as typed
        "sql:select",
        reads_table=True,
    ),
    Format(
        "tables",
        "a script that creates and fills the dimension tables",
        "sql:tables",
        creates_tables=True,
    ),
    Format(
        "bins",
        "a script for tables with one row for each bin, for dashboards",
        "sql:bins",
        creates_tables=True,
    ),
    Format("dbt", "macros, models, tests and docs, in the dbt project at -o", renderer=None),
    Format("parity", "a query that returns no rows where SQL agrees with Python", "sql:parity"),
    Format(
        "drift",
        "a query that gives each feature's PSI and state on --from",  # as typed
        "sql:drift",
        reads_table=True,
        measures_drift=True,
    ),
    Format(
        "python", "a module that scores one record, with no dependency", "python:render", "python"
    ),
    Format("pmml", "the scorecard as PMML 4.4, with its reason codes", "pmml:render", "xml"),
)


def get_format(name: str) -> Format:
    """The format that `--emit` calls by this name."""
    for output_format in FORMATS:
        if output_format.name == name:
            return output_format
    raise unknown("kind of output", name, [output_format.name for output_format in FORMATS])
