"""sqlfluff parses what we generate, so that a model which uses it can still be linted."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from sqlfluff.core import Linter

import bin2sql
from bin2sql.sql.dialects.registry import DIALECTS
from tests.export.dbt.projects import EXAMPLE, example_project

VALUES = ["id", "woe", "score", "probability", "band", "reasons"]
OUTPUTS = {
    "select": {"emit": "select", "table": "flights", "value": VALUES},
    "joins": {"emit": "select", "table": "flights", "value": "score", "join_tables": True},
    "tables": {"emit": "tables"},
}
# What sqlfluff's grammars lack, and the engine has no other way to say.
GAPS = {
    ("sqlite", "select"): "COLLATE",
    ("sqlite", "joins"): "COLLATE",
    ("sqlite", "tables"): "SAVEPOINT",
    ("starrocks", "tables"): "SWAP WITH",
    ("doris", "tables"): "REPLACE WITH",
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_plain_sql_parses(dialect):
    spec = bin2sql.load(EXAMPLE / "lateness.yml")
    linter = Linter(dialect="sparksql" if dialect == "spark" else dialect)
    for name, options in OUTPUTS.items():
        sql = bin2sql.generate(spec, dialect, **options)
        errors = [error.desc() for error in linter.parse_string(sql).violations]
        if (dialect, name) in GAPS:
            assert errors and GAPS[dialect, name] in sql
        else:
            assert errors == [], name


def test_the_example_parses_as_dbt_compiles_it(tmp_path):
    project = example_project(tmp_path)
    project.write("models/broken.sql", "select {{ lateness_score() }} from from")
    # Errors of parsing are reported whichever rule is chosen.
    options = ["--rules=AL08", "--disregard-sqlfluffignores", "--format=json"]
    command = [sys.executable, "-m", "sqlfluff", "lint", *options, "--write-output=found.json"]
    subprocess.run([*command, "models"], cwd=tmp_path, capture_output=True)
    files = json.loads((tmp_path / "found.json").read_text())
    codes = {Path(f["filepath"]).stem: [error["code"] for error in f["violations"]] for f in files}
    assert codes.pop("broken") == ["PRS"]
    assert codes.keys() >= {
        "scored_flights",
        "explained_flights",
        "lateness_bins",
        "lateness_drift",
    }
    assert not any(codes.values())
