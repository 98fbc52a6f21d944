"""`bin2sql import`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bin2sql.cli.options import spec_option, type_option
from bin2sql.cli.printing import emit, table
from bin2sql.errors import Bin2SqlError, listing, several
from bin2sql.masking import printable
from bin2sql.spec.values import ValueType

if TYPE_CHECKING:
    from bin2sql.api.spec import Spec
    from bin2sql.spec.binning import Binning


@click.command("import")
@click.argument("sql", metavar="FILE")
@click.option("--dialect", required=True, metavar="NAME", help="Any dialect that sqlglot reads.")
@type_option("Say that a column holds only integers, or only dates; may repeat.")
@click.option("--force", is_flag=True, help="Replace the spec's features and card of those names.")
@spec_option
def command(
    sql: str, dialect: str, types: dict[str, ValueType], force: bool, spec_path: str
) -> None:
    """Make a spec that does what the CASEs in a SQL file do.

    Each CASE becomes a feature with the name of its alias, and a sum of CASEs becomes the
    scorecard. They are proved against the SQL first, and keep its faults, which are printed. What
    cannot be imported exactly is passed over, with the reason.

    \b
    Example:
      bin2sql import bands.sql --dialect oracle
      bin2sql import score.hql --dialect hive --type age=integer --spec score.yml
    """
    from bin2sql.cases.scripts import Language
    from bin2sql.cli.saving import existing_spec, say_written
    from bin2sql.workflow.audit import read_script
    from bin2sql.workflow.import_sql import import_script

    old = existing_spec(spec_path)
    imported = import_script(read_script(Path(sql), Language.named(dialect), types), sql)
    spec = _joined(old, imported.spec, force)
    spec.save(spec_path)
    prefix = spec.scorecard.prefix if spec.scorecard else ""
    lines = [
        [name, output if name in imported.spec.features else prefix + output]
        for name, output in imported.outputs.items()
    ]
    parts = [table(["in the SQL", "in the spec"], lines, left=(0, 1))] if lines else []
    what = several(len(imported.spec.features), "feature")
    what += " and a scorecard" if imported.spec.scorecard else ""
    verdict = f"Imported {what}, with 0 mismatches in {several(imported.probes, 'probe')}."
    emit("\n\n".join([*parts, "\n".join([*map(printable, imported.remarks), verdict])]))
    say_written(spec_path, "show")


def _joined(old: "Spec", new: "Binning", force: bool) -> "Spec":
    """The spec with the imported features and card. Only `force` replaces what it has."""
    old_names = {name.casefold(): name for name in old.features}
    same = [f for f in new.features.values() if old.features.get(f.name) == f]
    changed = [f for f in new.features.values() if f not in same]
    replaced = [old_names[f.name.casefold()] for f in changed if f.name.casefold() in old_names]
    clashes = list(map(repr, replaced))
    if old.scorecard and new.scorecard and old.scorecard != new.scorecard:
        clashes.append("a scorecard")
    if clashes and not force:
        raise Bin2SqlError(
            f"the spec already has {listing(clashes)}. Give --force to replace what it has, or "
            "name another file with --spec."
        )
    kept = {n: f for n, f in old.features.items() if n in new.features or n not in replaced}
    spec = replace(old, features=kept, scorecard=new.scorecard or old.scorecard)
    return spec.with_features(changed)
