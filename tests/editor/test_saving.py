"""Saving gives what recount gives, and loses nobody's work."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pytest

import bin2sql
from tests.editor.driving import assert_as_recounted, column, editing

FEATURES = {
    "amount": None,
    "region": None,
    "opened": None,
    "burden": {"sql": "amount / income"},
    "both": {"cross": ["age", "region"], "method": "grid"},
}


@pytest.mark.parametrize(
    "rows",
    [
        {"target": "bad", "weight": "w", "where": "age > 20", "holdout": 0.3},
        {"target": "loss", "holdout": "age > 70"},
        {"target": "grade", "count": "times"},
        {},
    ],
    ids=["binary", "continuous", "multiclass", "none"],
)
def test_the_saved_spec_is_what_recount_gives(frame, rows):
    frame[:900].assign(times=[1, 2, 3] * 300).to_parquet("loans.parquet")
    bin2sql.fit("loans.parquet", features=FEATURES, folds=0, **rows).save()
    with editing() as page:
        page.edit("amount", "split_bin", bin=0)
        page.edit("amount", "send", which="missing", to=1)
        page.edit("region", "move", items=["east"], to="new")
        page.edit("opened", "add_cut", at="2023-02-03")
        page.edit("burden", "add_cut", at="0.123")
        page.edit("both", "merge_bins", bins=[0, 2])
        shown = {name: column(page.view(name), "rows") for name in FEATURES}
        assert page.do("save")["overview"]["canSave"] is False
    saved = bin2sql.load()
    assert {name: saved.table(name).rows.tolist() for name in FEATURES} == shown
    assert_as_recounted()


def test_an_engines_ranges_are_counted_again_for_the_new_cuts():
    with duckdb.connect() as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT sin(i) AS x, (hash(i) % 100 < 20 + 10 * x)::INT AS y "
            "FROM range(250000) AS rows(i)"
        )
        features = {"typed": {"column": "x"}, "refitted": {"column": "x"}}
        bin2sql.fit("t", "y", features, method="quantile", engine=connection, folds=0).save()
        with editing(engine=connection) as page:
            assert page.edit("typed", "add_cut", at="-0.99999")["approximate"]
            page.edit("refitted", "refit", method="optimal", settings={"step": "0.07"})
            page.do("save")
            assert [page.view(name)["approximate"] for name in features] == [None, None]
        [(under,)] = connection.sql("SELECT count(*) FROM t WHERE x < -0.99999").fetchall()
        assert bin2sql.load().table("typed").rows[0] == under
        assert_as_recounted(engine=connection)


def test_ranges_in_memory_are_counted_again_too():
    x = np.sin(np.arange(130_000))
    rows = {"x": x, "y": np.random.default_rng(0).random(len(x)) < 0.2 + x / 10}
    bin2sql.fit(rows, "y", ["x"], method="quantile", folds=0).save()
    with editing(rows) as page:
        assert page.edit("x", "refit", method="optimal", settings={"step": "0.07"})["approximate"]
        page.do("save")
        assert page.view("x")["approximate"] is None


@pytest.fixture
def page(frame):
    bin2sql.fit(frame, "bad", ["amount", "age", "region"], folds=0).save()
    rewrite("  age:\n", "  age:  # years\n")
    with editing(frame) as page:
        page.edit("amount", "add_cut", at="123")
        yield page


def rewrite(old, new):
    text = Path("bins.yml").read_text()
    assert old in text
    Path("bins.yml").write_text(text.replace(old, new))
    return Path("bins.yml").read_text()


def test_other_features_keep_their_text(page):
    before = Path("bins.yml").read_text()
    page.do("save")
    after = Path("bins.yml").read_text()
    assert after != before
    assert after.partition("  age:")[2] == before.partition("  age:")[2]


def test_a_changed_file_is_left_alone_and_then_combined(page):
    bin2sql.load().split("age", 77).save()
    theirs = rewrite("version: 1", "# approved\nversion: 1")
    assert page.do("save")["conflict"] == {"changed": ["age"], "byBoth": [], "obstacle": None}
    assert Path("bins.yml").read_text() == theirs
    page.do("save", combine=True)
    saved = bin2sql.load()
    assert (saved.feature("amount").cuts[0], saved.feature("age").cuts[-1]) == (123, 77)
    assert saved.feature("age").counted
    assert saved.text.startswith("# approved")
    assert page.feature("age").cuts[-1] == 77
    assert [path.name for path in Path().iterdir()] == ["bins.yml"]


def test_where_both_changed_a_feature_the_other_version_is_kept(page):
    Path("bins.theirs.yml").write_text("an earlier one")
    bin2sql.load().split("amount", 77).save()
    theirs = Path("bins.yml").read_text()
    assert page.do("save")["conflict"]["byBoth"] == ["amount"]
    assert page.do("save", combine=True)["notes"] == [
        "The other version is kept as bins.theirs-2.yml."
    ]
    assert Path("bins.theirs-2.yml").read_text() == theirs
    assert Path("bins.theirs.yml").read_text() == "an earlier one"
    assert bin2sql.load().feature("amount").cuts[0] == 123


@pytest.mark.parametrize(
    ("old", "new"), [("features:", "<<<<<<< HEAD\nfeatures:"), ("target: bad", "target: w")]
)
def test_changes_that_cannot_join_the_file_go_to_another(page, old, new):
    theirs = rewrite(old, new)
    assert page.do("save")["conflict"]["obstacle"]
    assert "cannot join" in page.ask("save", combine=True)["error"]
    assert page.do("save_copy")["overview"]["unsaved"] is False
    assert Path("bins.yml").read_text() == theirs
    mine = bin2sql.load("bins.mine.yml").feature("amount")
    assert (mine.cuts[0], bool(mine.counted)) == (123, True)


def test_an_interrupt_keeps_unsaved_work_and_discarding_does_not(frame):
    bin2sql.fit(frame, "bad", "amount", folds=0).save()
    with editing(frame) as page:
        page.edit("amount", "add_cut", at="5")
        assert "unsaved changes" in page.ask("close")["error"]
        page.do("close", discard=True)
    assert not Path("bins.mine.yml").exists()
    with pytest.raises(KeyboardInterrupt), editing(frame) as page:
        page.edit("amount", "add_cut", at="5")
        raise KeyboardInterrupt
    assert bin2sql.load("bins.mine.yml").feature("amount").cuts[0] == 5
    assert bin2sql.load().feature("amount").cuts[0] != 5


def test_on_other_rows_the_page_says_so_and_a_note_leaves_the_statistics(frame):
    spec = bin2sql.fit(frame, "bad", ["amount", "age"], folds=0)
    spec.save()
    with editing(frame[:1000]) as page:
        assert "other rows (3,000 of them)" in page.view("age")["remark"]
        page.edit("age", "note", text="Policy: no #tags, {{ or }}\nsecond line")
        page.edit("amount", "add_cut", at="123")
        page.do("save")
    saved = bin2sql.load()
    assert saved.feature("age").note == "Policy: no #tags, {{ or }}\nsecond line"
    assert saved.feature("age").counted == spec.feature("age").counted
    assert saved.feature("amount").counted.rows == 1000


def test_other_outcomes_on_the_same_rows_are_noticed(frame):
    bin2sql.fit(frame, "bad", "age", folds=0).save()
    for data, differs in ((frame, False), (frame.assign(bad=frame.bad.to_numpy()[::-1]), True)):
        with editing(data) as page:
            assert bool(page.view("age")["remark"]) == differs


@pytest.mark.parametrize("note_is_mine", [True, False])
def test_a_note_and_cuts_of_one_feature_do_not_clash(page, note_is_mine):
    theirs = bin2sql.load()
    if note_is_mine:
        page.edit("age", "note", text="policy")
        theirs.split("age", 77).save()
    else:
        page.edit("age", "add_cut", at="77")
        theirs.set_note("age", "policy").save()
    assert page.do("save")["conflict"]["byBoth"] == []
    page.do("save", combine=True)
    age = bin2sql.load().feature("age")
    assert (age.note, age.cuts[-1], bool(age.counted)) == ("policy", 77, True)
    assert [path.name for path in Path().iterdir()] == ["bins.yml"]


def test_a_changed_file_is_loaded_with_its_own_rows_unless_there_are_changes(frame):
    bin2sql.fit(frame, "bad", ["amount", "age"], folds=0).save()
    with editing(frame) as page:
        bin2sql.fit(frame, "bad", ["amount", "age"], holdout="age > 60").save(force=True)
        assert sum(column(page.view("amount"), "rows")) == sum(frame.age <= 60)
        page.edit("amount", "add_cut", at="123")
        bin2sql.load().split("age", 19).save()
        assert page.do("view")["overview"]["fileChanged"]
        assert 19 not in page.feature("age").cuts
        assert not page.do("load")["overview"]["fileChanged"]
        assert (page.feature("amount").cuts[0], page.feature("age").cuts[0]) == (123, 19)
        page.do("undo")
        assert page.do("view")["overview"]["changed"] == []


def test_work_outlives_its_data(frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame[["amount", "bad"]].to_sql("loans", connection, index=False)
        bin2sql.fit("loans", "bad", "amount", engine=connection, folds=0).save()
        before = Path("bins.yml").read_text()
        with editing(engine=connection) as page:
            connection.execute("DROP TABLE loans")
            page.edit("amount", "send", which="missing", to=0)
            assert "loans" in page.ask("save")["error"]
            assert "needs `bin2sql recount`" in page.do("save_copy")["notes"][-1]
    assert Path("bins.yml").read_text() == before
    assert bin2sql.load("bins.mine.yml").feature("amount").merge == {"missing": 0}
