from typing import Any

import click

from bin2sql.cli.options import (
    data_options,
    flags,
    json_option,
    output_option,
    row_options,
    spec_option,
    typed_options,
)
from bin2sql.cli.printing import emit, emit_json, table
from bin2sql.options import CompareOptions, TargetOptions
from bin2sql.spec.records import DataRecord

_HEADINGS = {
    "auc": "AUC",
    "r2": "R2",
    "standard_error": "s.e.",
    "train_iv": "train IV",
    "held_out_iv": "capped held-out IV",
    "best": "",
}


@click.command()
@click.argument("data", required=False)
@flags(TargetOptions)
@click.option(
    "-f",
    "--feature",
    "features",
    multiple=True,
    metavar="NAME",
    help="A column to try; may repeat.  [default: the spec's features, or every usable column]",
)
@flags(CompareOptions, "all_columns", "methods")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="[FEATURE.]KEY=VALUE",
    help="A parameter of every method that has it; may repeat.",
)
@flags(CompareOptions, "folds", "joint")
@click.option("--save", is_flag=True, help="Write each column's best bins to the spec.")
@click.option("--force", is_flag=True, help="With --save, replace bins edited by hand.")
@flags(CompareOptions, "fresh")
@row_options
@spec_option
@json_option
@output_option
@data_options
def command(
    data: str | None,
    features: tuple[str, ...],
    assignments: tuple[str, ...],
    save: bool,
    force: bool,
    spec_path: str,
    as_json: bool,
    output: str | None,
    **options: Any,
) -> None:
    """Cross-validate the methods on each column of DATA.

    The best method is the one with the fewest bins, among those that score near the top and do
    not overfit. By default, DATA and the target are those that the spec was fitted on.

    \b
    Example:
      bin2sql compare flights.csv --target late -f distance -f dest --save
    """
    from bin2sql.api.compare import compare
    from bin2sql.cli.saving import existing_spec, save_spec
    from bin2sql.fitting.settings.recipe_file import read_settings
    from bin2sql.workflow.spec_updates import merged, require_refittable

    old = existing_spec(spec_path)
    settings = read_settings(assignments)
    options = typed_options(options)
    comparison = compare(data, features=features or None, settings=settings, spec=old, **options)
    records, joint, best = comparison.records(), comparison.joint_inconsistency, comparison.best
    if as_json:
        emit_json({"trials": records, "joint_inconsistency": joint}, output)
    else:
        headings = [_HEADINGS.get(key, key) for key in records[0]]
        parts = [table(headings, ([*map(_cell, line.values())] for line in records), (0, 1))]
        if joint:
            lines = ([label, _cell(rows)] for label, rows in joint.items())
            parts.append(table(["method", "joint inconsistency"], lines))
        emit("\n\n".join(parts), output)
    if save:
        require_refittable(old, list(best.features), best.target, force)
        rows = best.data or DataRecord()
        winners = list(best.features.values())
        save_spec(merged(old, winners, best.target, rows, refitted=best.features), spec_path)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "best" if value else ""
    return format(value, {int: ",", float: "z.4f"}.get(type(value), ""))
