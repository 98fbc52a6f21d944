"""Which dbt project, profiles and target `--engine dbt` means. Nothing here needs dbt."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bin2sql.disk import DBT_PROJECT_FILE, PathLike, real_path
from bin2sql.errors import Bin2SqlError
from bin2sql.wording import flag


@dataclass(frozen=True)
class Dbt:
    """The warehouse of a dbt project, as an `engine`. `engine="dbt"` is short for `Dbt()`.

    What is left out is found as dbt finds it: from DBT_TARGET, DBT_PROJECT_DIR and
    DBT_PROFILES_DIR, or else from the working folder.
    """

    target: str | None = None
    project_dir: PathLike | None = None
    profiles_dir: PathLike | None = None


def dbt_choice(engine: Any) -> Dbt | None:
    """What an engine and dbt's own variables settle, or None if the engine is not dbt."""
    if isinstance(engine, str | os.PathLike):
        named = Path(os.fspath(engine).strip())
        if named.name == DBT_PROJECT_FILE:
            engine = Dbt(project_dir=named.parent)
        elif str(named).lower() == "dbt":
            engine = Dbt()
    if not isinstance(engine, Dbt):
        return None
    unset = [key for key, value in vars(engine).items() if value is None]
    return replace(engine, **{key: _variable(key.upper()) for key in unset})


def _variable(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}") or None


def project_folder(choice: Dbt) -> Path:
    """The chosen folder, or else the nearest project at or above the working folder."""
    if choice.project_dir:
        folder = real_path(choice.project_dir)
        if not (folder / DBT_PROJECT_FILE).is_file():
            raise Bin2SqlError(
                f"{choice.project_dir} has no {DBT_PROJECT_FILE}. Give {flag('--project-dir')} "
                "the folder of a dbt project."
            )
        return folder
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / DBT_PROJECT_FILE).is_file():
            return folder
    raise Bin2SqlError(
        f"there is no {DBT_PROJECT_FILE} here or in a folder above. Go to a dbt project, or give "
        f"{flag('--project-dir')}."
    )


def profiles_folder(choice: Dbt) -> Path | None:
    """The chosen folder, or the working one. With neither, dbt looks in the project and ~/.dbt."""
    if not choice.profiles_dir:
        return Path.cwd() if Path("profiles.yml").is_file() else None
    folder = real_path(choice.profiles_dir)
    if not (folder / "profiles.yml").is_file():
        raise Bin2SqlError(
            f"{choice.profiles_dir} has no profiles.yml. Give {flag('--profiles-dir')} the folder "
            "that has."
        )
    return folder
