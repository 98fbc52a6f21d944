"""`diff --git REF --markdown`, read back by a Markdown parser."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import bin2sql
from bin2sql import Feature, Spec

CARD = """version: 1
features:
  age: {type: integer, cuts: [18, 65]}
  town: {type: text, groups: [[a, b], [c]]}
scorecard:
  base: 500
  features:
    age: {bins: [{id: 0, points: -5}, {id: 1, points: 3}, {id: 2, points: 9}, {id: -3, points: 0}]}
"""
MARKUP = ["a|b", r"a\|b", "`x`", "``", "<b>x</b>", "*x*", "[x](y)", "~~x~~", "@team #1", "&amp;"]


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    git("add", ".")
    git("commit", "--no-gpg-sign", "-m", "A spec")


def blocks(markdown):
    """The tokens of each heading, item and paragraph, and of each cell of each table's rows."""
    texts, tables = [], []
    parser = MarkdownIt().enable(["table", "strikethrough"])
    in_table = False
    for token in parser.parse(markdown):
        if token.type in ("table_open", "table_close"):
            in_table = token.type == "table_open"
            tables += [[]] if in_table else []
        elif token.type == "tr_open":
            tables[-1].append([])
        elif token.type == "inline":
            (tables[-1][-1] if in_table else texts).append(token)
    return texts, tables


def tables_in(markdown):
    return [[[cell.content for cell in row] for row in table] for table in blocks(markdown)[1]]


@pytest.fixture
def repository(cli, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:  # as a hook sets them
        monkeypatch.delenv(name)
    git("init", "-b", "main")
    commit("specs/card.yml", CARD)


def test_the_effect_comes_first_and_then_a_table_for_each_changed_feature(repository, cli):
    new = CARD.replace("[18, 65]", "[18, 60]").replace("points: 9", "points: 12")
    Path("specs/card.yml").write_text(new)
    Path("rows.csv").write_text("age,town\n10,a\n30,b\n62,c\n70,c\n")
    line = ["diff", "--git", "main", "--spec", "specs/card.yml", "--markdown", "--data", "rows.csv"]
    markdown = cli(*line, status=1).stdout
    assert markdown.split("\n\n")[1].splitlines() == [
        "- Bins changed: `age`.",
        "- Points changed: `age`.",
        "- Rows that change id: 25.0% in `age`.",
        "- Of 4 rows, 2 score higher and 0 lower, by +0 to +9 points.",
        "- The mean score goes from 502.5 to 505.5.",
    ]
    assert tables_in(markdown) == [
        [
            ["id", "bin", "points"],
            ["0", "`(-inf, 18)`", "-5"],
            ["1", "`[18, 65)` → **`[18, 60)`**", "3"],
            ["2", "`[65, inf)` → **`[60, inf)`**", "9 → **12**"],
            ["-3", "`missing`", "0"],
        ]
    ]


def test_a_bin_is_compared_with_the_one_that_holds_the_same_values():
    rows = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [0.5, 1.5, 3, 5, 10, 20, 30, 50]})
    old = bin2sql.recount(Spec.of([Feature("x", "integer", cuts=[3, 5, 7])]), rows, "y")
    new = bin2sql.recount(old.merge_bins("x", 0, 1), rows)
    assert tables_in(bin2sql.diff(old, new).markdown())[0][:5] == [
        ["id", "bin", "share", "mean"],
        ["0", "`(-inf, 3)` → **`(-inf, 5)`**", "25.0% → **50.0%**", "1 → **2.5**"],
        ["~~1~~", "~~`[3, 5)`~~", "~~25.0%~~", "~~4~~"],
        ["2 → **1**", "`[5, 7)`", "25.0%", "15"],
        ["3 → **2**", "`[7, inf)`", "25.0%", "40"],
    ]


def test_stale_points_are_not_shown_as_the_new_ones(repository):
    old = bin2sql.load("specs/card.yml", git="HEAD")
    markdown = bin2sql.diff(old, old.split("age", 40)).markdown()
    assert "The points of `age` are stale" in markdown
    assert [row[-1] for row in tables_in(markdown)[0][1:]] == [
        *("~~-5~~", "~~3~~", "", "~~9~~", "~~0~~")
    ]


@pytest.mark.parametrize("text", [*MARKUP, " a", "a ", "end\\", "北京"])
def test_a_users_text_stays_text(text):
    old = Spec.of([Feature(text, "text", groups=[["p", text], ["q"]], labels=["one", "two"])])
    new = old.move(text, [text], "new").set_labels(text, ["one", text, "three"])
    texts, (table,) = blocks(bin2sql.diff(old, new).markdown(title=text))
    assert {len(row) for row in table} == {3}
    spans = [
        span for token in [*texts, *(c for row in table for c in row)] for span in token.children
    ]
    assert {span.type for span in spans} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not [
        span for span in spans if span.type == "text" and text in MARKUP and text in span.content
    ]
    assert texts[0].children[0].content == text
    assert text in [span.content for span in table[2][2].children]


def test_a_long_comparison_fits_in_a_comment_and_keeps_the_changed_bins():
    def spec(label, last_cut):
        cuts = [[*range(40), last_cut if place == 199 else 50] for place in range(200)]
        labels = [f"{label} {place}" for place in range(42)]
        return Spec.of([Feature(f"x{i}", "integer", c, labels=labels) for i, c in enumerate(cuts)])

    markdown = bin2sql.diff(spec("old", 50), spec("new", 60)).markdown()
    shown = markdown.count("### ")
    assert len(markdown) < 65_536
    assert markdown.split("### ")[1].startswith("`x199`")
    assert f"{200 - shown} more did not fit" in markdown


def test_a_long_table_shows_the_cut_that_moved_though_every_share_did():
    def counted(last_cut, rows):
        spec = Spec.of([Feature("x", "integer", cuts=[*range(1, 40), last_cut])])
        return bin2sql.recount(spec, {"x": list(range(rows))})

    (table,) = tables_in(bin2sql.diff(counted(45, 50), counted(47, 80)).markdown())
    assert [row[0] for row in table] == ["id", "39", "40"]


def test_which_files_git_compares(repository, cli):
    assert cli("diff", "--git", "main", "specs/card.yml").stdout == "No changes.\n"
    git("mv", "specs", "cards")
    assert (
        cli("diff", "--git", "main", "specs/card.yml", "cards/card.yml").stdout == "No changes.\n"
    )
    os.chdir("cards")
    added = cli("diff", "--git", "main", "card.yml", "--markdown", status=1)
    assert "main has no card.yml, so all of it is new" in added.stderr
    assert len(tables_in(added.stdout)) == 2
    commit("card.yml", CARD.replace("base: 500", "base: 510"))
    Path("card.yml").write_text(CARD)
    changes = json.loads(cli("diff", "--git", "HEAD", "card.yml", "--json", status=1).stdout)
    assert [(c["what"], c["old"], c["new"]) for c in changes["changes"]] == [("base", 510, 500)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--git mian specs/card.yml", "git knows no branch, tag or commit 'mian'"),
        ("--git=--all specs/card.yml", "git knows no branch, tag or commit '--all'"),
        ("--git main specs/crad.yml specs/card.yml", "main has no file specs/crad.yml"),
        ("--git main specs/crad.yml", "there is no spec at specs/crad.yml"),
        ("--git main specs/card.yml --markdown --json", "Give one"),
        ("--markdown", "nothing to compare with"),
    ],
)
def test_refusals(repository, cli, line, message):
    assert message in cli("diff", *line.split(), status=2).stderr


def test_inside_a_git_hook(repository, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))
    assert cli("diff", "--git", "main", "specs/card.yml").stdout == "No changes.\n"


def test_outside_a_repository(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    Path("bins.yml").write_text(CARD)
    assert "git cannot read bins.yml in main" in cli("diff", "--git", "main", status=2).stderr
