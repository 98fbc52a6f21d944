"""The card follows the edits, and is saved as `recount` and `scorecard` would leave it."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score

import bin2sql
from bin2sql.editor.worker import Worker
from tests.editor.driving import assert_as_commands_give, editing

FEATURES = ["amount", "age", "region"]


def fitted(data, options=None, **rows):
    spec = bin2sql.fit(data, "bad", FEATURES, **rows)
    bin2sql.scorecard(spec, data, engine=rows.get("engine"), **options or {}).save()
    return bin2sql.load()


def line(card, name):
    return next(feature for feature in card["features"] if feature["name"] == name)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ({"holdout": 0.3, "weight": "w", "where": "age > 20"}, {"pdo": 40, "bands": 3}),
        ({"count": "times", "folds": 0}, {"reverse": True, "grades": [0.1, 0.3], "plain": True}),
        ({}, {"pairs": 1, "base_rate": 0.05, "keep": "region"}),
    ],
    ids=["holdout and weight", "counts and no folds", "pairs"],
)
def test_a_saved_edit_has_the_card_of_the_commands(frame, rows, options):
    interplay = frame.bad | ((frame.age > 60) & (frame.amount < 2000))
    frame.assign(times=[1, 2, 3] * 1000, bad=interplay).to_parquet("loans.parquet")
    before = fitted("loans.parquet", options, **rows)
    assert any(feature.is_pair for feature in before.features.values()) == ("pairs" in options)
    with editing() as page:
        page.edit("amount", "add_cut", at="777")
        page.edit("age", "merge_bins", bins=[0, 1])
        shown = line(page.card(), "amount")["points"]
        assert page.do("save")["overview"]["canSave"] is False
    assert bin2sql.load().scorecard.features["amount"].by_id == shown
    assert_as_commands_give(before.split("amount", 777).merge_bins("age", 0, 1))


def test_the_ginis_and_the_curve_are_those_of_the_holdouts_scores(frame):
    before, held = fitted(frame, holdout="w > 1.5"), frame[frame.w > 1.5]
    with editing(frame) as page:
        page.do("place", of="age", to="out")
        card = page.card()
        page.do("save")
    for spec, gini, curve in (
        (bin2sql.load(), card["ginis"][0]["value"], card["curve"]["now"]),
        (before, card["ginis"][0]["saved"], card["curve"]["saved"]),
    ):
        scores = spec.transform(held, "score").score
        assert float(gini) == pytest.approx(2 * roc_auc_score(held.bad, -scores) - 1, abs=6e-5)
        cutoff, accepted, rate, _ = curve[15]["figures"]
        assert accepted == f"{(scores >= cutoff).mean():.1%}"
        assert rate == f"{held.bad[scores >= cutoff].mean():.2%}"
    assert card["changes"][0] == "Features out: age."
    assert sum(int(band[1]) for band in card["bands"]["lines"]) == len(held)


def test_on_other_rows_the_card_is_theirs_and_its_gini_is_not_compared(frame):
    before = fitted(frame)
    with editing(frame[:2000]) as page:
        page.edit("amount", "add_cut", at="777")
        assert [gini["change"] for gini in page.card()["ginis"]] == [None, None]
        page.do("save")
    assert_as_commands_give(before.split("amount", 777), frame[:2000])


def test_places_and_an_added_column_are_saved_as_options_and_a_fit(frame):
    before = fitted(frame, {"exclude": ["age", "reg*"]})
    with editing(frame) as page:
        assert "it is excluded" in page.ask("place", of="region", to="in")["error"]
        assert "no column that can be added" in page.ask("add", column="bad")["error"]
        page.do("place", of="age", to="")
        page.do("add", column="grade")
        page.do("place", of="grade", to="in")
        page.do("add", column="opened")
        page.do("undo")
        page.do("save")
        assert list(bin2sql.load().features) == [*FEATURES, "grade"]
        with_grade = bin2sql.fit(frame, features="grade", into=before)
        assert_as_commands_give(with_grade, frame, keep="grade", exclude=["", "reg*"])
        page.do("undo")  # past the save
        assert line(page.card(), "grade")["place"] == ""


def test_reasons_and_labels_leave_the_points_and_follow_their_bins(frame):
    before = fitted(frame)
    with editing(frame) as page:
        first, *_, last = [x["holds"] for x in line(page.card(), "amount")["bins"]][:-1]
        page.do("reason", of="age", text="R1")
        page.do("reason", of="amount", holds=first, text="R2")
        page.do("reason", of="amount", holds=last, text="R3")
        page.edit("age", "label", bin=0, text="young")
        assert page.do("save")["said"] == "Saved bins.yml."
        card, size = bin2sql.load().scorecard, before.feature("amount").size
        assert (card.digest, card.features["age"].reason) == (before.scorecard.digest, "R1")
        assert card.bin_reasons == [("amount", 0, "R2"), ("amount", size - 1, "R3")]

        page.do("reason", of="age", text="")
        page.do("reason", of="region", text="R4")
        page.do("reason", of="region", holds="missing", text="R5")
        page.do("place", of="region", to="out")
        page.do("reason", of="amount", holds=last, text="R6")
        page.edit("amount", "add_cut", at="123")
        page.edit("amount", "add_cut", at="12345")
        dropped, lost = page.card()["cautions"][:2]
        assert ("'R2'" in dropped, "'R6'" in lost) == (True, True)
        page.do("undo")
        assert ["'R2'" in note for note in page.do("save")["notes"]] == [True]
        card = bin2sql.load().scorecard
        assert (card.features["age"].reason, card.bin_reasons) == (None, [("amount", size, "R6")])

        page.do("place", of="region", to="")  # whose codes have waited for it
        page.do("save")
    region = bin2sql.load().scorecard.features["region"]
    assert (region.reason, region.bins[-1].reason) == ("R4", "R5")


def test_points_edited_by_hand_are_replaced_only_on_request(frame):
    base = fitted(frame).scorecard.base
    Path("bins.yml").write_text(Path("bins.yml").read_text().replace(f"base: {base}", "base: 1"))
    with editing(frame) as page:
        page.edit("age", "add_cut", at="77")
        assert "stale, as the bins of age" in page.card()["problem"]
        page.do("save")
        assert (bin2sql.load().scorecard.base, bin2sql.load().stale_points) == (1, ["age"])
        before = bin2sql.load()
        page.do("new_card")
        page.do("save")
    assert_as_commands_give(before, frame, force=True)


def test_a_first_card_and_a_stale_one_are_fitted_too(frame):
    before = bin2sql.fit(frame, "bad", FEATURES)
    before.save()
    with editing(frame) as page:
        assert not page.card()["exists"]
        page.do("new_card")
        page.do("save")
    assert_as_commands_give(before, frame)
    stale = bin2sql.load().split("age", 77)
    stale.save()
    with editing(frame) as page:
        assert page.do("view")["overview"]["canSave"]
        page.do("save")
    assert_as_commands_give(stale, frame)


def test_a_refit_that_fails_leaves_the_edits_and_says_why(frame):
    before = fitted(frame)
    with editing(frame) as page:
        page.edit("age", "merge_bins", bins=list(range(before.feature("age").size)))
        page.edit("age", "remove_special", special=0)
        page.do("place", of="age", to="in")
        assert "all the rows of age have the same WoE" in page.card()["problem"]
        assert "the card cannot be fitted" in page.ask("save")["error"].lower()
        assert bin2sql.load().text == before.text
        assert page.do("save", binsAlone=True)["overview"]["changed"] == ["age"]
        assert bin2sql.load().stale_points == ["age"]
        page.do("place", of="age", to="")
        assert page.card()["changes"][0] == "Features out: age."


def test_data_that_has_gone_leaves_the_edits_until_it_is_back(frame):
    frame.to_parquet("loans.parquet")
    before = fitted("loans.parquet")
    with editing() as page:
        page.card()
        Path("loans.parquet").rename("moved.parquet")
        page.edit("amount", "add_cut", at="777")
        assert "loans.parquet" in page.card()["problem"]
        assert "loans.parquet" in page.ask("save")["error"]
        Path("moved.parquet").rename("loans.parquet")
        page.do("save")
    assert_as_commands_give(before.split("amount", 777))


def test_an_engine_is_asked_for_a_card_only_on_request_or_to_save(frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame[[*FEATURES, "w", "bad"]].to_sql("loans", connection, index=False)
        before, queries = fitted("loans", engine=connection, holdout="w > 1.5"), []
        with editing(engine=connection) as page:
            page.card()
            connection.set_trace_callback(queries.append)
            page.edit("amount", "add_cut", at="777")
            card = page.card()
            assert (card["isBehind"], card["canFit"], queries) == (True, True, [])
            page.do("fit_card")
            assert line(page.card(), "amount")["points"]
            queries.clear()
            page.do("save")
            assert queries == []
        assert_as_commands_give(before.split("amount", 777), engine=connection)


def test_a_job_ends_a_chore_which_then_starts_again():
    worker, stopped, in_chore, events = Worker(), threading.Event(), threading.Event(), []

    def chore():
        events.append("chore")
        in_chore.set()
        while "job" not in events:
            worker.give_way()
        stopped.set()
        return True

    def ask():
        in_chore.wait()
        worker.run(lambda: events.append("job"))

    threading.Thread(target=ask).start()
    worker.work_until(stopped, chore)
    assert events == ["chore", "job", "chore"]
