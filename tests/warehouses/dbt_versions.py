"""Projects that dbt-core 1.12 and dbt v2 run on DuckDB, each as a program of its own."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import duckdb

from bin2sql.engines.duckdb import DuckDB
from tests.export.dbt.projects import ROOT, Project, duckdb_output
from tests.warehouses import servers
from tests.warehouses.warehouses import DuckDBWarehouse

PROGRAMS = ROOT / ".venv-dbt" / "bin"  # which `make test-engines` installs
VERSIONS = ["1.12", "v2"]


@cache
def _dbt_core():
    """The process of dbt-core 1.12, which ends when this one closes its pipe."""
    command = [PROGRAMS / "python", "-P", Path(__file__).with_name("dbt_pipe.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _run_core(folder, arguments):
    process, log = _dbt_core(), folder / "printed.log"
    request = [str(folder), str(log), [*arguments, "--log-level-file=none"]]
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline()), log.read_text()


def _run_v2(folder, arguments):
    # With a network, v2 would try to download a driver instead of using the library.
    no_network = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    library = f"LD_LIBRARY_PATH={servers.installed('libduckdb') / 'lib'}"
    program = PROGRAMS / "dbt-core-experimental-parser"
    command = [*no_network, "env", library, "RUST_BACKTRACE=0", program, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode == 0, done.stdout + done.stderr


class VersionedProject(Project):
    """A project and its `warehouse`, whose file is let go of while dbt runs."""

    def __init__(self, folder, version, **settings):
        super().__init__(folder, **settings)
        self.version, self._connection = version, duckdb.connect()
        self._attach()
        self.warehouse = DuckDBWarehouse(DuckDB(self._connection), folder)

    def _attach(self):
        path = duckdb_output(self.folder)["path"]
        # The library that v2 loads is older than ours.
        self._connection.execute(f"ATTACH '{path}' AS warehouse (STORAGE_VERSION 'v1.4.0')")
        self._connection.execute("USE warehouse")

    @contextmanager
    def _detached(self):
        self._connection.execute("USE memory; DETACH warehouse")
        yield
        self._attach()

    def attempt(self, *arguments, manifest=None, strict=True):
        results = self.folder / "target" / "run_results.json"
        results.unlink(missing_ok=True)
        run = _run_core if self.version == "1.12" else _run_v2
        warnings = ["--warn-error"] if strict else []
        with self._detached():
            success, printed = run(self.folder, [*arguments, *warnings, "--profiles-dir", "."])
        listed = json.loads(results.read_text())["results"] if results.exists() else []
        return SimpleNamespace(
            success=success,
            exception=None if success else printed[-6000:],
            result=list(map(_result, listed)),
        )

    def inline(self, jinja, manifest=None, *arguments):
        self.write("analyses/inline.sql", jinja)
        outcome = self.attempt("compile", "--select", "inline", *arguments)
        (self.folder / "analyses" / "inline.sql").unlink()
        if not outcome.success:
            return " ".join(outcome.exception.split())
        return next(self.folder.glob("target/compiled/**/inline.sql")).read_text()


def _result(entry):
    """What `dbtRunner` would give for one node."""
    kind, _, name, *rest = entry["unique_id"].split(".")
    name = rest[0] if kind == "unit_test" else name  # which follows its model's name
    node = SimpleNamespace(name=name, resource_type=kind)
    failures = entry.get("failures") or 0
    return SimpleNamespace(
        node=node, status=entry["status"], failures=failures, message=entry.get("message")
    )
