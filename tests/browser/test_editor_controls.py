"""The editor's fields, buttons and layout do what a person sees them do."""

import numpy as np
import pytest
from playwright.sync_api import expect

import bin2sql
from tests.browser.editing import editing
from tests.editor.driving import loans

FEATURES = {
    "amount": {"method": "manual", "cuts": [2000, 4000, 6000]},
    "region": {"method": "manual", "groups": [["north", "south"], ["east", "west"], ["centre"]]},
    "state": None,
    "age": None,
}
# The least contrast of any heading or text of a table with the page, by WCAG's formula.
LEAST_CONTRAST = """() => {
  const rgb = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(Number);
  const light = (parts) => parts.map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, place) => sum + part * [0.2126, 0.7152, 0.0722][place], 0.05);
  const page = rgb(getComputedStyle(document.body).backgroundColor);
  const nodes = [...document.querySelectorAll("main :is(h2, h3, h4, th, td, dt)")];
  return Math.min(...nodes.map((node) => {
    let opacity = 1;
    for (let up = node; up; up = up.parentElement) opacity *= getComputedStyle(up).opacity;
    const ink = rgb(getComputedStyle(node).color);
    const seen = ink.map((part, place) => opacity * part + (1 - opacity) * page[place]);
    return Math.max(light(seen) / light(page), light(page) / light(seen));
  }));
}"""


@pytest.fixture(scope="module")
def frame():
    frame = loans(6000)
    frame["state"] = [f"S{i % 120:03}" for i in range(len(frame) - 1)] + ["seen once"]
    return frame


@pytest.fixture(autouse=True)
def spec(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bin2sql.scorecard(bin2sql.fit(frame, "bad", FEATURES), frame).save()
    return bin2sql.load()


def assert_in_view(page, *selectors):
    """Each element is within the window from side to side, and nothing covers its middle."""
    for selector in selectors:
        assert page.locator(selector).last.evaluate("""(node) => {
          const box = node.getBoundingClientRect();
          const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
          return node.contains(top) && box.right <= innerWidth;
        }"""), selector


def test_a_refused_cut_stops_a_save_and_typing_is_taken_before_closing(browser, frame, spec):
    with editing(browser, frame) as editor:
        page, status = editor.page, editor.page.get_by_role("status")
        editor.click("Merge bin 2 with bin 3")
        page.locator("#edge-0").fill("10,5")
        editor.keys("Control+s")
        expect(status).to_contain_text("Not saved. '10,5' is not")
        expect(page.locator("#edge-0")).to_have_value("2000")
        page.get_by_label("Add a cut at").fill("12%")
        editor.click("Save")
        expect(status).to_contain_text("Not saved. '12%' is not")
        assert bin2sql.load().text == spec.text
        editor.click("Save")
        assert bin2sql.load().feature("amount").cuts == (2000, 4000)

        page.get_by_label("Label of bin 0").fill("small")
        editor.click("Close")
        expect(page.get_by_role("dialog")).to_contain_text("unsaved changes to amount")
        expect(status).to_have_text("Labelled bin 0.")


def test_a_double_click_acts_once_and_a_bin_against_the_trend_is_marked(browser, frame):
    with editing(browser, frame) as editor:
        page = editor.page
        page.get_by_label("Merge bin 0 with bin 1").dblclick(delay=60)
        editor.settle()
        assert editor.cuts() == ["4000", "6000"]
        page.get_by_label("Split bin 0").dblclick(delay=60)
        editor.settle()
        assert len(editor.cuts()) == 3
        expect(page.locator(".against")).to_have_count(0)

        for cut in (5000, 5050, 5100):
            editor.keys("Escape", "a", [str(cut)], "Enter")
        known = frame.dropna(subset="amount")
        rates = known.bad.groupby(np.digitize(known.amount, list(map(float, editor.cuts())))).mean()
        expect(page.locator('[data-measure="trend"] .value')).to_have_text("uneven")
        expect(page.locator("#bins tr:has(.against) th")).to_have_text(
            [str(bin_id) for bin_id in rates.index[rates.diff() < 0]]
        )


def test_the_category_that_is_seen_is_the_one_that_moves(browser, frame):
    with editing(browser, frame) as editor:
        editor.open("region")
        editor.page.get_by_label("north", exact=True).check()
        editor.keys("/", ["west"], "ArrowDown", "2")
        editor.keys("/", ["th"], "Enter", "1", "Control+s")
    groups = bin2sql.load().feature("region").groups
    assert list(map(set, groups)) == [{"east", "north", "south"}, {"centre", "west"}]


def test_shrunk_groups_can_take_their_counted_rates_with_all_in_view(browser, frame):
    with editing(browser, frame, size=(1280, 720)) as editor:
        page = editor.page
        editor.open("state")
        expect(page.locator(".categories")).to_contain_text("Not listed: 1 category of under")
        editor.keys("/", ["S00"], "Enter", "n")
        assert_in_view(page, "#search", "#category-3", "#bins tbody tr", ".measures", "#card-line")
        editor.click("Use the counted rates")
        moved, last = frame.state.str.startswith("S00"), len(editor.rows()) - 3
        events, others = frame.bad[moved].sum(), (1 - frame.bad[moved]).sum()
        woe = np.log(others / (1 - frame.bad).sum() / (events / frame.bad.sum()))
        assert float(editor.column("WoE")[last]) == pytest.approx(woe, abs=1e-3)
        editor.click("Save")
    assert bin2sql.load().table("state").woe[last] == pytest.approx(woe, abs=1e-3)


def test_a_tablet_shows_whole_tables_and_drags_a_cut_by_touch(browser, frame):
    with editing(browser, frame, size=(820, 1180), has_touch=True) as editor:
        page = editor.page
        box, touch = (
            page.locator("#cut-0 .reach").bounding_box(),
            page.context.new_cdp_session(page),
        )
        for kind, by in (("Start", 0), ("Move", 20), ("Move", 40), ("Move", 60), ("End", None)):
            points = [] if by is None else [{"x": box["x"] + 7 + by, "y": box["y"] + 100}]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        expect(page.locator("#unsaved")).to_have_text("Changed amount")
        assert 2500 < float(editor.cuts()[0]) < 4000

        editor.open("age")
        for width in (810, 900, 1024, 1101):
            page.set_viewport_size({"width": width, "height": 1180})
            first = "#bins tbody tr:first-child"
            assert_in_view(page, f'{first} [data-column="IV"]', f"{first} .actions button")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_headings_can_be_read_and_messages_have_no_backticks(browser, frame, scheme):
    with editing(browser, frame, color_scheme=scheme) as editor:
        page = editor.page
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
        editor.click("Merge bin 0 with bin 1")
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
        editor.keys("m")
        expect(page.locator("#method")).to_have_value("smooth")
        editor.click("Scorecard")
        page.get_by_label("Reason of age").fill("R" * 999)
        editor.keys("Enter")
        expect(page.get_by_role("status").locator("code")).to_have_text("reason")
        assert "`" not in page.locator("#app").inner_text()
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
