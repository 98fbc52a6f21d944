"""A spec as files in a dbt project."""

from collections.abc import Iterable
from pathlib import Path

from bin2sql.api.spec import Spec
from bin2sql.disk import PathLike
from bin2sql.export.dbt.files import files
from bin2sql.export.dbt.names import SpecNames
from bin2sql.export.dbt.project import (
    Owner,
    Project,
    needed_changes,
    planned_changes,
    write_changes,
)
from bin2sql.export.formats import get_format
from bin2sql.export.hand_edits import Update, carry_out
from bin2sql.spec.binning import require_spec
from bin2sql.spec.plan import value_names
from bin2sql.spec.records import OutputRecord
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.names import NameCase, safe_name, with_name_case
from bin2sql.wording import on_command_line


def generate_dbt(
    spec: Spec,
    dialect: str | Iterable[str],
    project: PathLike,
    value: str | Iterable[str] = "id",
    *,
    check: bool = False,
    force: bool = False,
    join_tables: bool = False,
    name_case: NameCase | None = None,
    header: str | None = None,
) -> list[str]:
    """Write macros, models, tests and docs into a dbt project, for one or several dialects.

    Returns the paths that were added, changed or removed. With `check` nothing is written, and
    they are the paths that would be. A generated file that was edited by hand is an error, unless
    `force` is given. `name_case` and `header` are as for `generate`. With `join_tables`, every
    feature with groups gets a dimension model. Specs with different names live side by side in one
    project.
    """
    require_spec(spec)
    options = OutputRecord.of(
        dialect=dialect, value=value, join_tables=join_tables, name_case=name_case, to=project
    )
    return carry_out([dbt_update(spec, options, header)], check, force)


def dbt_update(spec: Spec, options: OutputRecord, header: str | None) -> Update:
    """What it takes to bring the spec's files in a dbt project up to date."""
    get_format("dbt").require_suitable(options)
    distinct = dict.fromkeys(map(get_dialect, options.dialect))
    dialects = [with_name_case(record, options.name_case) for record in distinct]
    values = value_names(options.value)
    dbt_project = Project.at(Path(options.to or "."))
    with on_command_line():  # the files hold messages, for whoever runs dbt
        texts = files(spec, dbt_project, dialects, values, options.join_tables)
    features = frozenset(map(safe_name, spec.features))
    owner = Owner(spec.name, spec.file.path, spec.target.name, features)
    changes = planned_changes(texts, dbt_project, owner, header)
    folder = SpecNames(spec.name, None).folder
    return Update(
        needed_changes(changes, dbt_project),
        write=lambda: write_changes(changes, dbt_project),
        place=dbt_project.folders["macros"][0] / folder,
    )
