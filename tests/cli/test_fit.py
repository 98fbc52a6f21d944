import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bin2sql
from bin2sql.fitting.methods.registry import METHODS
from tests.fitting.samples import iris, noisy


@pytest.fixture
def data(cli):
    x, y = noisy(0, 2000)
    frame = pd.DataFrame(
        {"x": x, "hour": (x + 9).astype(int), "code": np.where(x > 0, "NO", "007")}
    )
    frame = frame.assign(late=y)
    frame.to_csv("data.csv", index=False)
    return frame


def test_fit_gives_what_python_gives(cli, data):
    arguments = [
        "-f",
        "x",
        "-f",
        "hour:jenks",
        "--set",
        "max_bins=4",
        "--set",
        "hour.min_samples=0",
    ]
    result = cli("fit", "data.csv", "--target", "late", *arguments)
    features = {"x": {"max_bins": 4}, "hour": bin2sql.JenksBreaksGrouper(min_samples=0)}
    spec = bin2sql.fit(data, "late", features)
    assert bin2sql.load() == spec
    assert f"{spec.feature('x').counted.iv:.4f}" in result.stdout
    assert "bin2sql show" in result.stderr


def test_a_recipe_reads_values_by_their_columns_type(cli, data):
    Path("recipe.yml").write_text(
        "target: late\nfeatures:\n  x: {method: optimal, trend: none, special: [[0]]}\n"
        "  code: {groups: [[NO], [007]]}\n  hour:\n"
    )
    cli("fit", "data.csv", "--recipe", "recipe.yml", "--set", "x.max_bins=3")
    x, code, hour = bin2sql.load().features.values()
    assert (x.size, x.special, x.fit.parameters["trend"]) == (3, ((0.0,),), "none")
    assert (code.groups, hour.fit.method) == ((("NO",), ("007",)), "smooth")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("targt: late", "Did you mean 'target'"),
        ("version: 1", "no `version`"),
        ("target: [a]", "one value"),
        ("features: {x: [tree]}", "not a method"),
        ("features: {x: {bins: [1]}}", "whole number|unknown"),
    ],
)
def test_a_bad_recipe_writes_nothing(cli, data, recipe, message):
    Path("recipe.yml").write_text(recipe)
    error = cli("fit", "data.csv", "--recipe", "recipe.yml", status=2).stderr
    assert any(part in error for part in message.split("|"))
    assert not Path("bins.yml").exists()


def test_fitting_into_a_spec_keeps_what_was_done_by_hand(cli, data):
    Path("bins.yml").write_text("# agreed\nversion: 1\nfeatures:\n  x: {type: number, cuts: [1]}\n")
    cli("fit", "data.csv", "--target", "late", "-f", "hour")
    kept = Path("bins.yml").read_text()
    assert kept.startswith("# agreed")
    assert "--force" in cli("fit", "data.csv", "-f", "x", status=2).stderr
    assert (
        "--force"
        in cli("compare", "data.csv", "--target", "late", "-m", "zeta", "--save", status=2).stderr
    )
    assert (
        "is for late"
        in cli(
            "fit", "data.csv", "--target", "code", "--positive", "NO", "-f", "hour", status=2
        ).stderr
    )
    assert Path("bins.yml").read_text() == kept

    cli("recount", "data.csv")
    assert bin2sql.load().feature("x").counted.bins[0].rows == (data.x < 1).sum()
    cli("fit", "data.csv", "-f", "x", status=2)
    cli("fit", "data.csv", "-f", "x", "--force")
    assert bin2sql.load() == bin2sql.fit(data, "late", ["x", "hour"])


def test_fit_loads_no_heavy_library(data):
    script = (
        "import sys; from bin2sql.cli.main import main\n"
        "main(['fit', 'data.csv', '--target', 'late'], standalone_mode=False)\n"
        "print({'pandas', 'sklearn', 'scipy', 'sqlglot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")


def test_methods_lists_every_method_and_parameter(cli):
    text = cli("methods").stdout
    assert all(name in text for method in METHODS.values() for name in method.declared())
    assert all(getattr(bin2sql, m.__name__) is m and m.__name__ in text for m in METHODS.values())
    assert "jenks" not in cli("methods", "tree").stdout


def test_compare_prints_and_saves_the_best(cli):
    iris().to_csv("iris.csv", index=False)
    arguments = ["compare", "iris.csv", "--target", "species", "-f", "petal_length"]
    found = json.loads(cli(*arguments, "--json", "--joint", "--save").stdout)
    [best] = [trial for trial in found["trials"] if trial["best"]]
    saved = bin2sql.load().feature("petal_length")
    assert (saved.fit.method, saved.size) == (best["method"], best["bins"])
    assert best["accuracy"] > 0.9
    assert found["joint_inconsistency"] == {
        t["method"]: t["inconsistency"] for t in found["trials"]
    }
    assert "accuracy" in cli(*arguments, "-m", "mdlp").stdout
