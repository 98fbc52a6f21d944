"""dbt projects in temporary folders, run in this process."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import yaml
from dbt.cli.main import dbtRunner
from dbt_common.tests import enable_test_caching

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "example_dbt_project"
SCHEMA = "built_by_dbt"
enable_test_caching()  # so that a macro's text is parsed only once in this process


def duckdb_output(folder):
    return {"type": "duckdb", "path": str(folder / "warehouse.duckdb")}


class Project:
    """A project that builds tables in SCHEMA, by default on DuckDB."""

    def __init__(self, folder, output=None, **settings):
        self.folder = folder
        target = {"schema": SCHEMA, **(output or duckdb_output(folder))}
        self.write("profiles.yml", {"tested": {"target": "only", "outputs": {"only": target}}})
        self.settings = {
            "name": "tested",
            "profile": "tested",
            "flags": {"send_anonymous_usage_stats": False, "validate_macro_args": True},
            **settings,
        }
        self.configure()

    def configure(self, **settings):
        self.settings |= settings
        self.write("dbt_project.yml", self.settings)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        path.write_text(text, encoding="utf-8")

    def add_package(self, name="bin2sql", folder=ROOT):
        """What `dbt deps` does for a local package."""
        self.write("packages.yml", {"packages": [{"local": str(folder)}]})
        self.write("package-lock.yml", {"packages": [{"name": name, "local": str(folder)}]})
        (self.folder / "dbt_packages").mkdir()
        (self.folder / "dbt_packages" / name).symlink_to(folder)

    def attempt(self, *arguments, manifest=None, strict=True):
        with chdir(self.folder):
            warnings = ["--warn-error"] if strict else []
            options = [*warnings, "--log-level=none", "--log-level-file=none"]
            places = ["--project-dir", str(self.folder), "--profiles-dir", str(self.folder)]
            return dbtRunner(manifest).invoke([*arguments, *options, *places])

    def run(self, *arguments, **options):
        outcome = self.attempt(*arguments, **options)
        assert outcome.success, outcome.exception or [
            (item.node.name, item.message)
            for item in outcome.result
            if item.status in ("error", "fail")
        ]
        return outcome.result

    def errors(self, calls):
        """The error that each Jinja expression gives, all in one run, which takes a second."""
        for place, call in enumerate(calls):
            model = f"{{% if execute %}}{{{{ {call} }}}}{{% endif %}}"
            self.write(f"models/refused/call_{place}.sql", model)
        results = self.attempt("run", "--select", "path:models/refused").result
        shutil.rmtree(self.folder / "models" / "refused")
        messages = {item.node.name: " ".join(item.message.split()) for item in results}
        return {call: messages[f"call_{place}"] for place, call in enumerate(calls)}

    def inline(self, jinja, manifest, *arguments):
        """The SQL that Jinja compiles to, or the text of the error."""
        flags = ["--no-populate-cache", "--no-write-json", *arguments]
        outcome = self.attempt("compile", "--inline", jinja, *flags, manifest=manifest)
        if outcome.success:
            return outcome.result[0].node.compiled_code
        return " ".join(f"{outcome.exception} {outcome.exception.__context__}".split())


def jinja(value):
    """A Python value as Jinja, with dates and times as text."""
    return json.dumps(value, ensure_ascii=False, default=str).replace(": null", ": none")


def example_project(folder, output=None, make=Project):
    """A copy of the example, without what running it has left behind."""
    left = shutil.ignore_patterns("dbt_packages", "target", "logs", "*.duckdb*", "package-lock.yml")
    shutil.copytree(EXAMPLE, folder, ignore=left, dirs_exist_ok=True)
    settings = yaml.safe_load((folder / "dbt_project.yml").read_text())
    project = make(folder, output=output, **{**settings, "profile": "tested"})
    project.add_package()
    return project
