from typing import Any

import click

from bin2sql.cli.options import data_options, flags, row_options, spec_option, typed_options
from bin2sql.options import FitOptions, TargetOptions


@click.command()
@click.argument("data", required=False)
@flags(TargetOptions)
@click.option(
    "-f",
    "--feature",
    "features",
    multiple=True,
    metavar="NAME[:METHOD]",
    help="A column to bin; may repeat.  [default: the spec's features, or for a new spec every "
    "column with a cross-validated signal]",
)
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="[FEATURE.]KEY=VALUE",
    help="A parameter of one feature's method, or of every method that has it; may repeat.",
)
@click.option("--recipe", metavar="FILE", help="A YAML file of target, features and methods.")
@flags(FitOptions)
@row_options
@spec_option
@data_options
def command(
    data: str | None,
    features: tuple[str, ...],
    assignments: tuple[str, ...],
    recipe: str | None,
    spec_path: str,
    **options: Any,
) -> None:
    """Fit bins to DATA and write them to the spec.

    DATA is a file, folder or glob, or with --engine a table or a query. It defaults to the
    spec's source. A feature that is fitted again starts from its recorded method and settings, and
    the spec's other features stay as they are. `bin2sql methods` lists the methods.

    \b
    Example:
      bin2sql fit flights.csv --target late -f distance -f hour:jenks --set max_bins=5
      bin2sql fit -f pace --set "pace.sql=dep_delay / distance"
      bin2sql fit -f slot --set "slot.cross=[hour, origin]"
    """
    from bin2sql.api.fit import fit
    from bin2sql.cli.saving import existing_spec, save_spec
    from bin2sql.fitting.settings.recipe_file import (
        LIST_KEYS,
        read_features,
        read_recipe,
        read_settings,
    )
    from bin2sql.workflow.exclusions import as_texts

    keywords = read_recipe(recipe, options.pop("method")) if recipe else {}
    typed = typed_options(options)
    for key in typed.keys() & LIST_KEYS:  # which add to the recipe's, as they do to the spec's
        typed[key] = [*as_texts(keywords.get(key)), *typed[key]]
    keywords |= typed
    if features:
        keywords["features"] = read_features(features, keywords.get("features"))
    old = existing_spec(spec_path)
    spec = fit(data, settings=read_settings(assignments), into=old, **keywords)
    before = old.features
    fitted = [f for f in spec.features.values() if f.statistics and f is not before.get(f.name)]
    save_spec(spec, spec_path, fitted)
