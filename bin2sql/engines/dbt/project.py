"""A dbt project, as dbt itself reads it: its connection, and the SQL for its models and sources."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from bin2sql.disk import scratch_folder
from bin2sql.engines.dbt.choice import Dbt, profiles_folder, project_folder
from bin2sql.errors import Bin2SqlError, shortened
from bin2sql.masking import masked, secrets_among
from bin2sql.messages import progress
from bin2sql.wording import flag

# dbt's settings and the working folder both belong to the whole process.
_IN_USE = threading.RLock()
# These outrank the project's flags and dbt's variables.
_QUIETLY = (
    *("--no-send-anonymous-usage-stats", "--no-upload-to-artifacts-ingest-api", "--no-write-json"),
    *("--log-level=none", "--log-level-file=none", "--no-print", "--no-populate-cache"),
)
# An error in a profile may quote any of its values, so only these parts of one are repeated.
_PROFILE_FAULTS = re.compile(
    r"Could not find profile named '[^']*'"
    r"|The profile '[^']*' does not have a target named '[^']*'"
    r"|Env var required but not provided: '\w*'"
    r"|'\w+' is a required property"
)
_TARGETS = re.compile(r"valid target names for this profile are:((?:\s+- .*)+)")
_INLINE_QUERY = re.compile(r"Sql_Operation '[^']*' \(from remote system\.sql\)")
_NO_ADAPTER = re.compile(r"Could not find adapter type (\w+)")
_ERROR_KIND = re.compile(r"^\s*(?:Runtime|Compilation|Parsing|Database) Error\b.*\n", re.MULTILINE)


class DbtProject:
    """A parsed project. dbt writes only into `scratch`."""

    def __init__(self, choice: Dbt, scratch: Path) -> None:
        self.folder = self.working_folder = project_folder(choice)
        self.chosen_target = choice.target or None
        self.secrets: Sequence[str] = ()
        self.manifest: Any = None
        self.adapter: Any = None
        self._flags = [f"--project-dir={self.folder}", *_QUIETLY]
        self._flags += [f"--target-path={scratch}", f"--log-path={scratch}"]
        if self.chosen_target:
            self._flags.append(f"--target={self.chosen_target}")
        if profiles := profiles_folder(choice):
            self._flags.append(f"--profiles-dir={profiles}")

    @property
    def target(self) -> str:
        return str(self.adapter.config.target_name)

    def build_command(self, selection: str | None = None) -> str:
        """What the user would run to fill this target."""
        select = f" --select +{selection}" if selection else ""
        target = f" -t {self.chosen_target}" if self.chosen_target else ""
        return f"`dbt build{select}{target}`"

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Work in the folder from which the project's relative paths start."""
        with _IN_USE, chdir(self.working_folder):
            yield

    def parse(self) -> None:
        """Read the project, from what dbt's last run left if possible, as a large one is slow."""
        output = os.environ.get("DBT_ENGINE_TARGET_PATH") or os.environ.get("DBT_TARGET_PATH")
        earlier = self.folder / (output or "target") / "partial_parse.msgpack"
        reuse = [f"--partial-parse-file-path={earlier}"] if earlier.is_file() else []
        self.manifest = self._invoke("parse", *reuse)

    def compiled(self, query: str) -> str:
        """A query with its Jinja filled in, and with any ephemeral model in a WITH clause."""
        results = self._invoke("compile", "--no-empty", f"--inline={query}")
        [node] = [item.node for item in results if item.node.resource_type == "sql_operation"]
        return str(node.compiled_code).strip()

    def _invoke(self, *arguments: str) -> Any:
        with self.entered():
            runner = _dbt_runner()  # in the project, as dbt reads a .env file when it is imported
            adapters = import_module("dbt.adapters.factory")
            adapters.reset_adapters()
            outcome = runner(self.manifest).invoke([*arguments, *self._flags])
            adapter = next(iter(adapters.FACTORY.adapters.values()), None)
        if adapter:
            self.adapter, self.secrets = adapter, _secrets(adapter.config.credentials)
        if outcome.success:
            return outcome.result
        error = outcome.exception
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt
        if not adapter:
            raise Bin2SqlError(_unloaded(str(error)))
        if "Error parsing inline query" in str(error):
            error = error.__context__
        said = _ERROR_KIND.sub(_with_place, masked(str(error), self.secrets)).strip()
        said = _INLINE_QUERY.sub("the query", said)
        raise Bin2SqlError(f"dbt says: {shortened(said)}")


@contextmanager
def open_project(choice: Dbt) -> Iterator[DbtProject]:
    """The parsed project. Variables that dbt loads from a .env file last as long as the block."""
    with scratch_folder() as scratch:
        project, before = DbtProject(choice, scratch), set(os.environ)
        progress.info("Reading the dbt project")
        loaded: set[str] = set()
        try:
            try:
                project.parse()
            finally:
                loaded = set(os.environ) - before
            yield project
        finally:
            for name in loaded:
                os.environ.pop(name, None)


def _dbt_runner() -> Any:
    handlers = list(logging.root.handlers)
    try:
        return import_module("dbt.cli.main").dbtRunner
    except ImportError as error:
        if not (error.name or "").startswith("dbt"):
            raise
    finally:
        logging.root.handlers[:] = handlers  # its tracker adds one, which would repeat every note
    elsewhere = (
        " The dbt program on your PATH will not do: it is v2, or is in another environment."
        if shutil.which("dbt")
        else ""
    )
    raise Bin2SqlError(
        f"this engine needs dbt-core, in the same Python environment as bin2sql.{elsewhere} Run "
        f"`pip install dbt-core dbt-postgres`, with your own adapter, or give {flag('--engine')} "
        "a URL."
    )


def _secrets(credentials: Any) -> list[str]:
    hidden = [value for name, value in os.environ.items() if name.startswith("DBT_ENV_SECRET")]
    return [*hidden, *secrets_among(vars(credentials))]


def _with_place(heading: re.Match[str]) -> str:
    """Of a line such as `Compilation Error in model x (models/x.sql)`, only the place is news."""
    place = heading[0].partition(" in ")[2].strip()
    return f"in {place}: " if place and "inline" not in place else ""


def _unloaded(said: str) -> str:
    """The message for a failure that came before the profile's secrets were known."""
    if adapter := _NO_ADAPTER.search(said):
        return f"the profile needs the adapter dbt-{adapter[1]}. Run: pip install dbt-{adapter[1]}"
    fault = _PROFILE_FAULTS.search(said)
    if not fault:
        return (
            "dbt cannot load dbt_project.yml or profiles.yml. Its message may hold a password, so "
            "run `dbt parse` to see it."
        )
    if targets := _TARGETS.search(said):
        names = ", ".join(re.findall(r"- (.*)", targets[1]))
        return f"dbt says: {fault[0]}. Give {flag('--dbt-target')} one of: {names}."
    if "find profile" in fault[0]:
        return (
            f"dbt says: {fault[0]}. Give {flag('--profiles-dir')} the folder of its profiles.yml."
        )
    return f"dbt says: {fault[0]}."
