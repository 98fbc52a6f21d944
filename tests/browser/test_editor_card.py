"""The card on the editor's page: it follows edits, and is saved with them."""

from pathlib import Path

import duckdb
import pytest
from playwright.sync_api import expect

import bin2sql
from tests.browser.editing import editing
from tests.editor.driving import assert_as_commands_give, loans

FEATURES = ["amount", "age", "region"]


@pytest.fixture
def before(tmp_path, monkeypatch):
    """The saved spec, which has a card and a holdout, and has left `income` out."""
    monkeypatch.chdir(tmp_path)
    loans(6000)[[*FEATURES, "income", "bad"]].to_parquet("loans.parquet")
    bin2sql.scorecard(bin2sql.fit("loans.parquet", "bad", holdout=0.3)).save()
    return bin2sql.load()


def holdout_gini(spec):
    return spec.scorecard.fit.held_out.gini


def test_an_edit_changes_the_card_and_the_saved_file_is_that_of_the_commands(browser, before):
    with editing(browser) as editor:
        page, gini = editor.page, editor.page.locator('[data-gini="holdout Gini"]')
        expect(gini).to_have_text(f"holdout Gini {holdout_gini(before):.4f}")
        for _ in range(4):
            editor.click("Merge bin 0 with bin 1")
        by_hand = before.merge_bins("amount", 0, 1, 2, 3, 4)
        after = bin2sql.scorecard(bin2sql.recount(by_hand))
        change = holdout_gini(after) - holdout_gini(before)
        expect(gini).to_have_text(f"holdout Gini {holdout_gini(after):.4f} {change:+.4f}")
        # Only the card says whether the edit was for the better.
        expect(page.locator(".down")).to_have_text([f"{change:+.4f}"])
        now, saved = (list(s.scorecard.features["amount"].by_id.values()) for s in (after, before))
        assert editor.column("points") == list(map(str, now))

        editor.keys("s")
        expect(page.locator('[data-feature="amount"] [data-column]')).to_have_text(
            [f"{min(points)} to {max(points)}" for points in (now, saved)]
        )
        for name, spec in (("now", after), ("saved", before)):
            cutoff = bin2sql.cutoffs(spec, accept=0.8).chosen
            expect(page.locator("#cutoffs tr", has_text=name).locator("td").first).to_have_text(
                str(cutoff.cutoff)
            )
            table = page.locator("#bands" if name == "now" else "#saved-bands")
            expect(table.locator("tbody td:nth-child(2)")).to_have_text(
                [str(band.rows) for band in spec.scorecard.fit.held_out.bands]
            )
        editor.click("Save")
        expect(page.get_by_role("status")).to_have_text("Saved bins.yml, with its new card.")
        assert_as_commands_give(by_hand)


def test_a_column_is_added_a_feature_is_taken_out_and_reasons_are_written(browser, before):
    with editing(browser) as editor:
        page = editor.page
        editor.keys("f", ["inc"])
        expect(page.locator("nav ul")).to_contain_text(f"Left out: {before.left_out['income']}.")
        editor.keys("Enter", "Enter")
        expect(page.locator("h2")).to_have_text("income")
        editor.keys("a", ["30000"], "Enter")
        page.get_by_label("Place of income").select_option("in")
        editor.click("Scorecard")
        page.get_by_label("Place of region").select_option("out")
        expect(page.locator("#card-line")).to_contain_text("in: income. Features out: region.")
        page.get_by_label("Reason of age", exact=True).fill("R1")
        editor.click("Bins of amount")
        page.get_by_label("Reason of amount missing").fill("R2")
        editor.keys("Control+s")
    card = bin2sql.load().require_scorecard()
    assert list(card.features) == ["amount", "age", "income"]
    assert (card.features["age"].reason, card.bin_reasons) == ("R1", [("amount", -3, "R2")])
    assert bin2sql.load().stale_points == []


def test_the_page_loads_a_changed_file_or_offers_to(browser, before):
    with editing(browser) as editor:
        page = editor.page
        theirs = bin2sql.scorecard(bin2sql.recount(before.split("amount", 123)), pdo=40)
        theirs.save()
        expect(page.get_by_role("status")).to_have_text("Loaded bins.yml, which had changed.")
        editor.settle()
        assert editor.cuts()[0] == "123"
        points = theirs.scorecard.features["amount"].by_id.values()
        assert editor.column("points") == list(map(str, points))

        page.get_by_label("Note").fill("policy")
        editor.keys("Tab")
        bin2sql.load().split("amount", 45).save()
        editor.click("Load it, and keep my changes")
        assert (editor.cuts()[0], page.get_by_label("Note").input_value()) == ("45", "policy")
        editor.click("Save")
    saved = bin2sql.load()
    assert (saved.feature("amount").cuts[0], saved.feature("amount").note) == (45, "policy")
    assert saved.stale_points == []


def test_data_that_has_gone_leaves_the_edits_and_says_why(browser, before):
    with editing(browser) as editor:
        page = editor.page
        Path("loans.parquet").rename("moved.parquet")
        editor.keys("a", ["777"], "Enter")
        expect(page.locator("#card-problem")).to_contain_text("loans.parquet")
        editor.click("Save")
        expect(page.get_by_role("dialog")).to_contain_text("bins.yml was not saved")
        editor.click("Cancel")
        assert ("777" in editor.cuts(), bin2sql.load().text) == (True, before.text)
        Path("moved.parquet").rename("loans.parquet")
        editor.click("Try again")
        expect(page.locator("#card-problem")).to_have_count(0)
        assert all(editor.column("points"))


def test_on_an_engines_table_the_card_is_fitted_on_a_button(browser, before):
    with duckdb.connect("bank.duckdb") as connection:
        connection.execute("CREATE TABLE loans AS FROM 'loans.parquet'")
    spec = bin2sql.fit("loans", "bad", FEATURES, engine="bank.duckdb", holdout="income > 28000")
    bin2sql.scorecard(spec).save(force=True)
    by_hand = bin2sql.load().merge_bins("amount", 0, 1)
    with editing(browser) as editor:
        page = editor.page
        editor.click("Merge bin 0 with bin 1")
        expect(page.locator("#card-line")).to_contain_text("Not fitted to your changes")
        assert not any(editor.column("points"))
        editor.click("Fit the card")
        shown = editor.column("points")
        editor.click("Scorecard")
        expect(page.locator("#cutoffs tbody th")).to_have_text(["now", "saved"])
        editor.click("Save")
    assert shown == list(map(str, bin2sql.load().scorecard.features["amount"].by_id.values()))
    assert_as_commands_give(by_hand)
