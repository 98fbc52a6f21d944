from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from bin2sql.cli.options import (
    counting_options,
    data_options,
    feature_option,
    json_option,
    output_option,
    period_options,
    spec_option,
)
from bin2sql.cli.printing import emit, emit_json, records_table
from bin2sql.spec.records import MAX_PSI

if TYPE_CHECKING:
    from bin2sql.monitoring.results import Drift, FeatureDrift


@click.command()
@click.argument("data")
@period_options
@click.option(
    "--max-psi",
    type=float,
    default=MAX_PSI,
    show_default=True,
    help="The PSI above which a feature has shifted.",
)
@counting_options
@feature_option
@spec_option
@json_option
@output_option
@data_options
def command(
    data: str,
    features: tuple[str, ...],
    spec_path: str,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Measure how far DATA has moved from the spec's counts, as PSI.

    DATA needs no target. With one, it also gives rates and Ginis. The exit status is 1 if a feature
    or the score has shifted, reversed or weakened, if the score or a grade is miscalibrated, or if
    there were too few rows to tell. A feature that has no points in the card counts only if -f
    names it.

    \b
    Example:
      bin2sql drift this_year.csv --by flight_date --every month
    """
    from bin2sql import drift, load

    spec = load(spec_path)
    measured = drift(spec, data, features=features, **options)
    if as_json:
        emit_json(_document(measured), output)
    else:
        emit(_text(measured, means=spec.target.kind == "continuous"), output)
    click.get_current_context().exit(0 if measured.ok else 1)


def _text(drift: "Drift", means: bool) -> str:
    from bin2sql.reports.drift_tables import drift_table, grade_table, period_table, verdict

    tables = drift_table(drift), period_table(drift), grade_table(drift)
    blocks = [records_table(records, means) for records in tables if records]
    return "\n\n".join([*blocks, "\n".join(verdict(drift))])


def _document(drift: "Drift") -> dict[str, Any]:
    def entry(result: "FeatureDrift") -> dict[str, Any]:
        responsible = [item.id for item in result.responsible]
        return {**asdict(result), "alarms": result.alarms, "responsible": responsible}

    return {
        "ok": drift.ok,
        "measured": drift.measured,
        "max_psi": drift.max_psi,
        "results": list(map(entry, drift.results)),
        "scores": list(map(entry, drift.scores)),
        "periods": list(map(asdict, drift.periods)),
        "grades": list(map(asdict, drift.grades)),
        "notes": drift.notes,
    }
