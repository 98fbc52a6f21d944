"""`bin2sql generate`."""

from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from bin2sql.cli.options import (
    feature_option,
    name_case_option,
    output_option,
    period_options,
    table_options,
    value_option,
)
from bin2sql.cli.printing import emit
from bin2sql.disk import absolute_path, real_path
from bin2sql.errors import Bin2SqlError
from bin2sql.export.formats import FORMATS
from bin2sql.messages import notes
from bin2sql.spec.records import MAX_PSI, OutputRecord

if TYPE_CHECKING:
    from bin2sql.api.spec import Spec

_FORMAT_LINES = "\n".join(f"{choice.name:<8} {choice.summary}" for choice in FORMATS)
_HELP = f"""Write the spec as SQL, dbt files, Python or PMML.

With no --dialect or --emit, it writes every output that --save has recorded in the spec.

\b
{_FORMAT_LINES}

\b
Example:
  bin2sql generate --dialect hive
  bin2sql generate --dialect postgres --emit select --from flights --value woe
  bin2sql generate --dialect duckdb --dialect spark --emit dbt -o my_project
  bin2sql generate --dialect hive --emit select --from '${{db}}.flights' --templated
  bin2sql generate --emit python -o card.py --save
  bin2sql generate --spec churn.yml --spec risk.yml --check
"""


@click.command("generate", help=_HELP)
@click.option(
    "--dialect",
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
@click.option(
    "--partition-by",
    multiple=True,
    metavar="COL",
    help="For select: put this column last, for a dynamic-partition INSERT; may repeat.",
)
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
@click.option("--save", is_flag=True, help="Also record this output in the spec.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a file is stale or edited.")
@click.option("--force", is_flag=True, help="Replace generated files that were edited by hand.")
@click.option(
    "--spec",
    "spec_paths",
    multiple=True,
    default=["bins.yml"],
    metavar="PATH",
    help="The spec's file; may repeat.  [default: bins.yml]",
)
@output_option
def command(
    spec_paths: tuple[str, ...], save: bool, check: bool, force: bool, **options: Any
) -> None:
    from bin2sql.api.generate import generated_text
    from bin2sql.api.generate_recorded import generate_outputs, generate_recorded, header_of
    from bin2sql.api.spec import load

    if check and (force or save):
        raise Bin2SqlError("--check writes nothing, so it takes no --force or --save.")
    context = click.get_current_context()
    has_flags = any(context.get_parameter_source(k) is not ParameterSource.DEFAULT for k in options)
    path, values = options.pop("output"), options.pop("values")
    output = OutputRecord(**options, value=values, to=None if path == "-" else path)
    specs = {name: load(name) for name in {real_path(name): name for name in spec_paths}.values()}

    if not has_flags and not save:
        _require_recorded(specs)
        changed = generate_recorded(*specs.values(), check=check, force=force)
    elif output.to is None:
        _require_printable(output, {"--save": save, "--check": check, "--force": force}, len(specs))
        (spec,) = specs.values()
        emit(generated_text(spec.select(output.features), output, header_of(output)))
        return
    else:
        to_save = {name: spec.record_output(**vars(output)) for name, spec in specs.items() if save}
        changed = generate_outputs([(spec, output) for spec in specs.values()], check, force)
        for name, spec in to_save.items():
            spec.save(name)
            notes.info(f"Recorded the output in {name}.")
        if not save:
            _warn_of_other_records(specs, output)
    if check and changed:
        context.exit(1)


def _require_recorded(specs: dict[str, "Spec"]) -> None:
    if bare := [name for name, spec in specs.items() if not spec.outputs]:
        raise Bin2SqlError(
            f"{bare[0]} records no outputs, so `generate` needs a dialect. Give --dialect, and to "
            "record the output add -o PATH --save."
        )


def _require_printable(output: OutputRecord, switches: dict[str, bool], specs: int) -> None:
    """Refuse whatever has no meaning on standard output."""
    causes = switches | {"`--emit dbt`": output.emit == "dbt", "a second --spec": specs > 1}
    for cause, is_given in causes.items():
        if is_given:
            raise Bin2SqlError(
                f"{cause} needs a path. Give -o, or for the recorded outputs give no other options."
            )


def _warn_of_other_records(specs: dict[str, "Spec"], output: OutputRecord) -> None:
    """Say so if a spec records this path with other options, which its own check would expect."""
    typed = output.with_paths(absolute_path)
    for name, spec in specs.items():
        if any(recorded.to == typed.to and recorded != typed for recorded in spec.outputs):
            notes.warning(f"{name} records other options for {output.to}. --save replaces them.")
