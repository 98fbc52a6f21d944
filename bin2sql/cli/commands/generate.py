"""`bin2sql generate`."""

from typing import Any

import click

from bin2sql.cli.options import (
    feature_option,
    name_case_option,
    output_option,
    period_options,
    spec_option,
    table_options,
    value_option,
)
from bin2sql.cli.printing import emit_generated
from bin2sql.disk import read_start, read_text
from bin2sql.errors import Bin2SqlError
from bin2sql.export.formats import FORMATS, get_format
from bin2sql.export.hand_edits import FileChange, report_check, report_written, require_no_edits
from bin2sql.export.header import Comment, as_file, header_lines, spec_named_in
from bin2sql.messages import notes
from bin2sql.spec.records import MAX_PSI

_FORMAT_LINES = "\n".join(f"{choice.name:<8} {choice.summary}" for choice in FORMATS)
_HELP = f"""Write the spec as SQL, dbt files, Python or PMML.

\b
{_FORMAT_LINES}

\b
Example:
  bin2sql generate --dialect hive
  bin2sql generate --dialect postgres --emit select --from flights --value woe
  bin2sql generate --dialect duckdb --dialect spark --emit dbt -o my_project
  bin2sql generate --dialect hive --emit select --from '${{db}}.flights' --templated
  bin2sql generate --emit python -o card.py
"""
_DRIFT_OPTIONS = ("by", "every", "max_psi", "count", "weight", "target")


@click.command("generate", help=_HELP)
@click.option(
    "--dialect",
    "dialects",
    multiple=True,
    metavar="NAME",
    help="See `bin2sql dialects`. May repeat with `--emit dbt`.",
)
@click.option(
    "--emit",
    type=click.Choice([choice.name for choice in FORMATS]),
    default="columns",
    show_default=True,
    help="What to generate.",
)
@value_option
@click.option("--from", "table", metavar="TABLE", help="The table or query for select and drift.")
@feature_option
@table_options
@name_case_option
@click.option(
    "--templated",
    is_flag=True,
    help="Leave ${db} or {{ params.table }} in --from and --schema for a scheduler to fill in.",
)
@click.option("--header-file", metavar="PATH", help="Start the output with this file's text.")
@period_options
@click.option("--max-psi", type=float, help=f"For drift: the limit.  [default: {MAX_PSI}]")
@click.option("--count", metavar="COL", help="For drift: how many rows each row stands for.")
@click.option("--weight", metavar="COL", help="For drift: the table's column of row weights.")
@click.option("--target", metavar="COL", help="For drift: the table's column of outcomes.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if -o is stale or was edited.")
@click.option("--force", is_flag=True, help="Replace generated files that were edited by hand.")
@spec_option
@output_option
def command(
    dialects: tuple[str, ...],
    emit: str,
    values: tuple[str, ...],
    features: tuple[str, ...],
    header_file: str | None,
    check: bool,
    force: bool,
    spec_path: str,
    output: str | None,
    **options: Any,
) -> None:
    from bin2sql.api.generate import generate
    from bin2sql.api.spec import load

    path = None if output == "-" else output
    if path is None and (check or emit == "dbt"):
        raise Bin2SqlError(f"{'--check' if check else '`--emit dbt`'} needs a path. Give -o.")
    if force and (check or path is None):
        raise Bin2SqlError("--force replaces files, so it needs -o and no --check.")
    spec = load(spec_path).select(features)
    header = None if header_file is None else read_text(header_file)
    if emit == "dbt":
        from bin2sql.api.generate_dbt import generate_dbt

        name_case = options.pop("name_case")
        _refuse_in_dbt(options)
        changed_files = generate_dbt(
            spec,
            dialects,
            str(path),
            values,
            check=check,
            force=force,
            name_case=name_case,
            header=header,
        )
        is_current = not changed_files
    elif len(dialects) > 1:
        raise Bin2SqlError("only `--emit dbt` takes several dialects. Give one --dialect.")
    else:
        dialect = dialects[0] if dialects else None
        text = generate(spec, dialect, emit, values, header=header, **options)
        comment = get_format(emit).comment
        if not check:
            _write(text, comment, spec.name, path, force)
            return
        is_current = _is_current(text, comment, spec.name, str(path))
    if is_current:
        notes.info(f"{path} is up to date.")
    elif check:
        click.get_current_context().exit(1)


def _refuse_in_dbt(options: dict[str, Any]) -> None:
    """Refuse the options that a dbt project sets in its own way."""
    if any(options[name] is not None for name in _DRIFT_OPTIONS):
        raise Bin2SqlError("in dbt, drift is set by vars such as bin2sql_drift_by. Use those.")
    if any(options.values()):
        raise Bin2SqlError(
            "`--emit dbt` takes no --from, --join-tables, --schema, --prefix or --templated."
        )


def _write(
    text: str, comment: Comment, spec_name: str | None, path: str | None, force: bool
) -> None:
    """Print the text, or write it to a file unless that would lose an edit or another spec's."""
    if path is None:
        emit_generated(text, comment)
        return
    change = FileChange(path, _generated_text(path, comment), text)
    if not force:
        if conflict := _other_specs_file(change, comment, spec_name):
            raise Bin2SqlError(conflict)
        require_no_edits([change])
    emit_generated(as_file(text, comment, spec_name), comment, path)
    if change.loses_edit:
        report_written([change])


def _is_current(text: str, comment: Comment, spec_name: str | None, path: str) -> bool:
    """Whether a file holds this text. If it does not, say why."""
    change = FileChange(path, _generated_text(path, comment), text)
    if conflict := _other_specs_file(change, comment, spec_name):
        notes.warning(conflict)
        return False
    if change.old is None and read_start(path).strip():
        notes.warning(f"{path} is not as bin2sql wrote it, or is another file. Move it away.")
    elif change.is_needed:
        report_check([change])
    return not change.is_needed


def _other_specs_file(change: FileChange, comment: Comment, spec_name: str | None) -> str | None:
    """A message if the file was generated from a spec of another name, and otherwise None."""
    owner = spec_named_in(change.old or "", comment)
    if owner is None or owner == spec_name:
        return None
    return (
        f"{change.name} was generated from another spec, named {owner}, whose output would be "
        "lost. Give -o another path, or generate with --force to replace it."
    )


def _generated_text(path: str, comment: Comment) -> str | None:
    """A file's text, if a comment of this kind says that bin2sql generated it."""
    text = read_start(path).decode("utf-8-sig", "replace")
    return None if header_lines(text, comment) is None else text
