"""A message names an option as its caller spells it."""

import ast
import re
from pathlib import Path

import pytest

import bin2sql
from bin2sql.wording import in_callers_words

SOURCE = Path(bin2sql.__file__).parent
# These are read only by the command line, or are no messages.
EXEMPT = ("engines/dbt/project.py", "cli/", "wording.py", "recipe_text.py")


def test_the_same_mistake_from_each_side(cli):
    spec = bin2sql.Spec.of([bin2sql.Feature("x", "number", cuts=[1])])
    spec.save()
    assert (
        "Give --from." in cli("generate", "--dialect", "hive", "--emit", "select", status=2).stderr
    )
    with pytest.raises(bin2sql.Bin2SqlError, match=r'`emit="select"` needs .* Give `table`\.'):
        bin2sql.generate(spec, "hive", "select")


def test_no_flag_reaches_a_caller_in_python():
    texts = [
        node.value
        for path in SOURCE.rglob("*.py")
        if not any(part in path.as_posix() for part in EXEMPT)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    flags = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
    assert sum(bool(flags.search(text)) for text in texts) > 50
    left = {flag for text in texts for flag in flags.findall(in_callers_words(text))}
    assert left == {"--check", "--recipe", "--empty"}  # the second is dbt's own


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
    assert (
        in_callers_words("The spec's 'run `fit` -f' isn't the rows' own. Give --force.")
        == "The spec's 'run `fit` -f' isn't the rows' own. Give force=True."
    )
