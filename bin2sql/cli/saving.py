"""What the commands that write a spec share: the existing one, and a summary of the new one."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

import click

from bin2sql.api.spec import Spec, load
from bin2sql.cli.printing import emit, records_table
from bin2sql.disk import exists
from bin2sql.masking import safe_message
from bin2sql.reports.table_model import Record
from bin2sql.reports.tables import ranked, summary
from bin2sql.spec.feature import Feature
from bin2sql.spec.io.file import SpecFile
from bin2sql.spec.records import DataRecord
from bin2sql.sql.dialects.registry import recorded_dialect
from bin2sql.sql.names import is_table
from bin2sql.workflow.open_rows import is_project_file


def existing_spec(path: str) -> Spec:
    """The spec to write into, which has no features if the file is absent or empty."""
    if exists(path) and Path(path).stat().st_size:
        return load(path)
    return Spec({}, file=SpecFile.absent(path))


def save_spec(spec: Spec, path: str, summarised: Iterable[Feature] = ()) -> None:
    """Write the spec, then print a line for each of some features, and what to run next."""
    spec.save(path)
    if lines := [_line(feature) for feature in ranked(summarised)]:
        emit(records_table(lines))
    say_written(path, "show")


def say_written(path: str, next_command: str) -> None:
    flag = "" if path == "bins.yml" else f" --spec {shlex.quote(path)}"
    click.echo(safe_message(f"Wrote {path}. Next: bin2sql {next_command}{flag}"), err=True)


def scoring_command(spec: Spec) -> str:
    """The command that renews the outputs, or else writes the score's SQL for the fit's engine."""
    if spec.outputs:
        return "generate"
    recorded = spec.data or DataRecord()
    dialect = recorded_dialect(spec) or "duckdb"
    if recorded.engine and is_project_file(recorded.engine):
        project = os.path.relpath(Path(recorded.engine).parent)
        return f"generate --dialect {dialect} --emit dbt -o {shlex.quote(project)} --save"
    table = recorded.source if recorded.engine and is_table(str(recorded.source)) else "TABLE"
    return (
        f"generate --dialect {dialect} --emit select --from {shlex.quote(str(table))} --value score"
    )


def _line(feature: Feature) -> Record:
    remarks = "; ".join(feature.fit_notes) or None
    return {**summary(feature), "rows": None, "z": None, "notes": remarks}
