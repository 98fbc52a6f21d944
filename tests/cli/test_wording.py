"""A message names an option as its caller spells it."""

import ast
import re
from pathlib import Path

import pytest

import bin2sql

SOURCE = Path(bin2sql.__file__).parent
# These are read only by the command line, or are texts that are saved or shown as they are.
EXEMPT = (
    *("cli/", "options.py", "wording.py", "fitting/settings/recipe_file.py", "export/formats.py"),
    *("editor/views/", "reports/", "spec/io/schema.py", "sql/dialects/"),
    *("engines/dbt/project.py", "sources/files/spellings.py"),
)
PLAIN = re.compile(
    r"(?<![\w-])--(?!recipe)[a-z]|`bin2sql (fit|recount|generate|scorecard)\b(?! --recipe)"
)


def test_the_same_mistake_from_each_side(cli):
    spec = bin2sql.Spec.of([bin2sql.Feature("x", "number", cuts=[1])])
    spec.save()
    assert (
        "Give --from." in cli("generate", "--dialect", "hive", "--emit", "select", status=2).stderr
    )
    with pytest.raises(bin2sql.Bin2SqlError, match=r'`emit="select"` needs .* Give `table`\.'):
        bin2sql.generate(spec, "hive", "select")


def plain_flags(code):
    """The lines on which a text has a flag or a command with no mark."""
    tree, lines = ast.parse(code), code.splitlines()
    passed = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):  # a docstring
            passed.add(node.value)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("flag", "switch", "command"):
            passed.update(ast.walk(node))
    texts = [
        node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in passed
    ]
    return [
        text.lineno
        for text in texts
        if PLAIN.search(str(text.value)) and not lines[text.end_lineno - 1].endswith("# as typed")
    ]


def test_no_flag_reaches_a_caller_in_python():
    assert plain_flags('a = f"Give {flag(\'--at\')}."\nb = "Give --at."') == [2]
    names = [path.relative_to(SOURCE).as_posix() for path in SOURCE.rglob("*.py")]
    unmarked = [
        f"{name}:{line}"
        for name in names
        if not name.startswith(EXEMPT)
        for line in plain_flags((SOURCE / name).read_text())
    ]
    assert not unmarked


def test_a_users_text_stays_as_it_is_though_it_looks_like_a_flag(tmp_path):
    table = {"old --force": [1, 2] * 10, "y": [0, 1] * 10}
    with pytest.raises(bin2sql.Bin2SqlError, match=r"Choose from: old --force, y\."):
        bin2sql.fit(table, "y", ["zz"])
    with pytest.raises(bin2sql.Bin2SqlError, match=r"unknown column 'zz --skip 1'"):
        bin2sql.fit(table, "zz --skip 1")
    with pytest.raises(bin2sql.Bin2SqlError, match=r"new --fresh\.csv was not found.* `engine`"):
        bin2sql.fit(tmp_path / "new --fresh.csv")
    spec = bin2sql.Spec.of([bin2sql.Feature("km -f", "number", cuts=[1])])
    with pytest.raises(bin2sql.Bin2SqlError, match=r"Choose from: km -f\."):
        spec.feature("zzzzzzzz")
