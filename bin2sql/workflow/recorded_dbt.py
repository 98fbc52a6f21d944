"""A dbt source in a spec: the project's file as its engine, and the target that was read."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bin2sql.disk import DBT_PROJECT_FILE
from bin2sql.messages import notes
from bin2sql.spec.records import DBT_TARGET, DataRecord
from bin2sql.wording import flag

if TYPE_CHECKING:
    from bin2sql.engines.dbt.choice import Dbt
    from bin2sql.engines.dbt.project import DbtProject


def as_dbt(engine: Any) -> "Dbt | None":
    """`dbt_choice`, which a command that reads a file need not load."""
    if engine is None:
        return None
    from bin2sql.engines.dbt.choice import dbt_choice

    return dbt_choice(engine)


def is_project_file(engine: str | None) -> bool:
    return (engine or "").endswith(DBT_PROJECT_FILE)


def in_project(rows: DataRecord, project: "DbtProject") -> DataRecord:
    """The record with its project and target."""
    engine = str(project.folder / DBT_PROJECT_FILE)
    return replace(rows, engine=engine, options={**rows.options, DBT_TARGET: project.target})


def with_recorded_project(engine: Any, recorded: DataRecord) -> Any:
    """The engine, in the recorded project if it is dbt and names no other."""
    choice, earlier = as_dbt(engine), as_dbt(recorded.engine)
    if choice is None or earlier is None or choice.project_dir:
        return engine
    return replace(choice, project_dir=earlier.project_dir)


def with_recorded_target(engine: Any, recorded: DataRecord) -> Any:
    """The same for the target. Another one may well hold other rows."""
    choice, target = as_dbt(engine), recorded.options.get(DBT_TARGET)
    if choice is None or target is None or choice.target is not None:
        return engine
    notes.warning(f"Using the spec's dbt target, {target}; {flag('--dbt-target', '')} clears it.")
    return replace(choice, target=str(target))
