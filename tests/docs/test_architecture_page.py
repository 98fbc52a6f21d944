"""The architecture page describes the code as it stands."""

import re
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from bin2sql.cli.main import main

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docs/architecture.md").read_text()


def first_column(heading):
    """Return the names in backticks that start each row of the table under a heading."""
    section = TEXT.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return [re.findall(r"`(\w+)`", cell) for cell in cells]


def test_every_path_exists():
    words = re.findall(r"`([\w./]+)`", TEXT + (ROOT / "docs/contributing.md").read_text())
    paths = [word for word in words if "/" in word or word.endswith((".py", ".pyi", ".toml"))]
    assert "spec/transform.py" in paths
    folders = [ROOT / "bin2sql", ROOT]
    assert [path for path in paths if not any((folder / path).exists() for folder in folders)] == []


def test_every_command_has_a_row():
    commands = [name for (name,) in first_column("Where each command is")]
    assert sorted(commands) == sorted(main.list_commands(None))


def test_the_packages_are_listed_in_their_import_order():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    contracts = project["tool"]["importlinter"]["contracts"]
    layers = next(item["layers"] for item in contracts if item.get("containers") == ["bin2sql"])
    assert first_column("Packages") == [re.findall(r"\w+", layer) for layer in layers]


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("bin2sql", cache_dir=None)  # with the imports inside functions
    imported = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "bin2sql.spec.rules" in imported["bin2sql.spec.feature"]
    TopologicalSorter(imported).prepare()  # which raises, and names a circle
