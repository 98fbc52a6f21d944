"""`bin2sql edit` in headless Chromium, as its own process."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import bin2sql
from tests.browser.editing import visiting
from tests.editor.driving import assert_as_recounted, loans

HOSTILE = "</pre></title><script>console.error('ran')</script><img src=x>{{7*7}}"
FEATURES = {
    "amount": {"method": "manual", "cuts": [2000, 4000]},
    "age": {"method": "manual", "cuts": [30, 60], "special": [[-9]]},
    "region": {"method": "manual", "groups": [["north", "south"], ["east", "west"], ["centre"]]},
    "both": {"cross": ["age", "region"], "method": "grid"},
    HOSTILE: {"method": "frequency", "max_groups": 3},
}


@pytest.fixture(scope="module")
def frame():
    frame = loans(12_000)
    frame[HOSTILE] = [f"{i % 2000:04} {HOSTILE}" for i in range(len(frame))]
    return frame


@pytest.fixture
def editor(browser, frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_parquet("loans.parquet")
    bin2sql.fit("loans.parquet", "bad", FEATURES).save()
    text = Path("bins.yml").read_text().replace("[2000, 4000]\n", "[2000, 4000]  # policy\n")
    Path("bins.yml").write_text(f"# approved\n{text}")
    command = [sys.executable, "-m", "bin2sql", "edit", "--no-browser", "--dialect", "duckdb"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            with visiting(browser, address) as editor:
                editor.process = process
                yield editor
        finally:
            process.kill()


def test_edits_with_the_mouse_an_undo_and_a_save(editor, frame):
    page = editor.page

    def amounts(*cuts):
        known = frame.amount.dropna()
        return [*np.bincount(np.digitize(known, cuts)).tolist(), len(frame) - len(known)]

    assert editor.rows() == amounts(2000, 4000)
    low, high = (page.locator(f"#cut-{i} .reach").bounding_box() for i in (0, 1))

    def point(amount):
        across = (high["x"] - low["x"]) * (amount - 2000) / 2000
        return low["x"] + low["width"] / 2 + across, low["y"] + 150

    page.locator("#cut-1").hover()
    page.mouse.down()
    page.mouse.move(*point(5000), steps=3)
    editor.settle()
    assert editor.rows() == amounts(2000, 5000)  # while the cut is still held
    expect(page.locator("#unsaved")).to_have_text("No changes")
    page.mouse.up()
    editor.settle()
    assert editor.cuts() == ["2000", "5000"]
    expect(page.locator("#sql-now .differs")).to_contain_text("5000")
    expect(page.locator("#sql-saved .differs")).to_contain_text("4000")
    expect(page.locator("#saved-bins .gone")).to_have_count(2)

    page.mouse.dblclick(*point(1000))
    editor.settle()
    editor.click("Merge bin 2 with bin 3")
    assert editor.rows() == amounts(1000, 2000)
    editor.click("Undo")
    assert editor.rows() == amounts(1000, 2000, 5000)
    page.get_by_label("Where missing goes").select_option("0")
    page.get_by_label("Label of bin 0").fill("small or unknown")
    page.get_by_label("Note").fill("5,000 is the limit")

    editor.open("region")
    page.locator('.chart [data-item="west"]').drag_to(page.locator('#bins [data-bin="2"]'))
    editor.settle()
    page.get_by_label("isles", exact=True).check()
    editor.click("To a new bin")
    editor.open("both")
    page.locator("#combination-1").drag_to(page.locator("#combination-0"))
    editor.settle()
    size = bin2sql.load().feature("both").size
    editor.click("Save")
    expect(page.get_by_role("status")).to_have_text("Saved bins.yml.")

    saved = bin2sql.load()
    amount = saved.feature("amount")
    assert (amount.merge, amount.note) == ({"missing": 0}, "5,000 is the limit")
    assert amount.labels[:2] == ("small or unknown", "[1000, 2000)")
    assert saved.feature("region").groups[1:] == (("east",), ("centre", "west"), ("isles",))
    assert saved.feature("both").size == size - 1
    assert editor.rows() == saved.table("both").rows.tolist()
    assert saved.text.startswith("# approved\n")
    assert "cuts: [1000, 2000, 5000]  # policy\n" in saved.text
    assert_as_recounted()
    editor.click("Close")
    assert editor.process.wait(30) == 0


def test_edits_by_keyboard_alone_and_text_that_stays_text(editor, frame):
    page = editor.page
    editor.keys("j", "c", "ArrowRight", "ArrowRight", "Tab", "Shift+ArrowLeft")
    assert editor.cuts() == ["32", "50"]
    editor.keys("Enter", ["55"], "Enter", "Escape", "a", ["forty"], "Enter")
    expect(page.get_by_role("status")).to_contain_text("'forty' is not a 64-bit whole number")
    editor.keys(["40"], "Enter", "Escape", "c", "Delete")
    assert editor.cuts() == ["40", "55"]
    editor.keys("Control+z")
    assert editor.cuts() == ["32", "40", "55"]
    editor.keys("Control+Shift+Z", "k", "m", ["optimal"], "Tab", ["2"], "Enter")
    assert len(editor.cuts()) == 1
    editor.keys("Escape", "a", ["100"], "Enter")
    expect(page.locator(".remarks .bad").first).to_have_text("Breaks max_bins=2: there are 3 bins")

    editor.keys("Escape", "f", ["</pre>"], "Enter")
    expect(page.locator("h2")).to_have_text(HOSTILE)
    editor.keys("/", ["123"])
    found = sorted(name for name in set(frame[HOSTILE]) if "123" in name)
    assert page.locator("#categories .holds").all_text_contents() == found
    editor.keys("ArrowDown", "Space", "ArrowDown", "Space", "n")
    page.get_by_label("Label of bin 0").focus()
    editor.keys([HOSTILE], "Control+s")  # which must first take what is typed

    saved = bin2sql.load()
    assert saved.feature("age").cuts == (40, 55)
    assert saved.feature("amount").fit.parameters["max_bins"] == 2
    assert saved.feature(HOSTILE).groups[-1] == tuple(found[:2])
    assert saved.feature(HOSTILE).labels[0] == HOSTILE
    assert page.locator("img, #app script").count() == 0
    assert_as_recounted()


def test_a_conflict_and_leaving_lose_nothing(editor):
    page = editor.page
    editor.keys("a", ["123"], "Enter")
    bin2sql.load().split("amount", 999).split("age", 77).save()
    theirs = Path("bins.yml").read_text()
    editor.keys("Control+s")
    expect(page.get_by_role("dialog")).to_contain_text("You changed amount too")
    editor.click("Cancel")
    assert Path("bins.yml").read_text() == theirs

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    page.reload()
    editor.settle()
    assert (asked, editor.cuts()) == (["beforeunload"], ["123", "2000", "4000"])

    editor.click("Save")
    editor.click("Combine and save")
    saved = bin2sql.load()
    assert saved.feature("amount").cuts == (123, 2000, 4000)
    assert saved.feature("age").cuts == (30, 60, 77)
    assert Path("bins.theirs.yml").read_text() == theirs
    assert_as_recounted()
    page.reload()
    editor.settle()
    assert len(asked) == 1

    editor.keys("a", ["456"], "Enter")
    editor.click("Close")
    expect(page.get_by_role("dialog")).to_contain_text("unsaved changes to amount")
    editor.keys("Escape")
    editor.process.send_signal(signal.SIGTERM)
    assert "bins.mine.yml" in editor.process.communicate(timeout=30)[1]
    assert bin2sql.load("bins.mine.yml").feature("amount").cuts[1] == 456
    assert bin2sql.load().text == saved.text
