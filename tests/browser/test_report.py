"""The HTML report in headless Chromium."""

import re
import subprocess
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bin2sql
from bin2sql.spec.records import OutputRecord
from tests.awkward import STRINGS
from tests.scorecards.loans import loans

HOSTILE = "</pre></title><script>console.error('ran')</script><img src=x>"


def test_the_page_works_offline(browser, flights, tmp_path):
    frame = flights[::10].copy()
    texts = [*STRINGS, HOSTILE]
    frame[HOSTILE] = [texts[i % len(texts)] for i in frame.flight]
    spec = bin2sql.fit(frame, "late", ["distance", "hour", "dest", HOSTILE])
    path = tmp_path / "bins.html"
    bin2sql.report(spec, path, frame[frame.day > 20], by="month", dialect="duckdb")

    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    problems, requests = [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    def listed():
        return page.locator("#features td:first-child").all_text_contents()

    by_iv = sorted(spec.features, key=lambda name: -spec.feature(name).counted.held_out)
    assert listed() == by_iv
    page.locator("#features").get_by_text("cross-validated IV").click()
    assert listed() == by_iv[::-1]
    page.locator("#features").get_by_role("button", name="feature", exact=True).click()
    assert listed() == sorted(by_iv)

    section = page.locator("section.feature").nth(by_iv.index(HOSTILE))
    section.scroll_into_view_if_needed()
    assert section.locator("svg:visible").count() == 3  # bins, PSI and Gini
    section.get_by_role("button", name="Copy").click()
    section.get_by_role("button", name="Copied").wait_for()
    sql = bin2sql.generate(spec.select([HOSTILE]), dialect="duckdb")
    assert page.evaluate("navigator.clipboard.readText()") == sql.rstrip()
    assert page.pdf().startswith(b"%PDF")
    assert (problems, requests) == ([], [path.as_uri()])


@pytest.fixture(scope="module")
def full(flights, tmp_path_factory):
    """A report with every section, wide tables, and long lists and SQL. It comes with its spec."""
    folder, frame = tmp_path_factory.mktemp("full"), flights[::4]
    frame.to_parquet(source := folder / "flights.parquet")
    features = {
        **dict.fromkeys(["hour", "dep_delay", "carrier", "tailnum"]),
        "slot": {"cross": ["hour", "origin"]},
        "a_name_so_long_that_it_has_to_be_broken_on_any_narrow_screen": {"column": "dest"},
    }
    options = {"weight": "distance", "where": "month <= 6", "holdout": 0.3}
    spec = bin2sql.scorecard(bin2sql.fit(source, "late", features, **options))
    bin2sql.report(spec, folder / "bins.html", source, by="month")
    return folder / "bins.html", spec


def opened(browser, path, width):
    page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
    page.goto(path.as_uri())
    return page


# The size at which each piece of text is drawn, which for a chart depends on its scale.
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("text, td, p")]
    .filter((own) => own.checkVisibility())
    .map((own) => parseFloat(getComputedStyle(own).fontSize) * (own.getScreenCTM?.().b
        || own.getScreenCTM?.().a || 1)).map(Math.abs))"""
CLIPPED = """() => [...document.querySelectorAll("section *")]
    .filter((own) => own.checkVisibility() && !own.closest("svg") && own.clientWidth)
    .filter((own) => own.getBoundingClientRect().right > innerWidth + 1
        || own.scrollHeight > own.clientHeight + 2 && getComputedStyle(own).overflowY != "visible")
    .map((own) => own.outerHTML.slice(0, 80))"""


def test_it_reads_on_a_phone(browser, full):
    page = opened(browser, full[0], 390)
    page.add_style_tag(content="section { content-visibility: visible !important }")
    page.evaluate("document.querySelectorAll('details').forEach((own) => { own.open = true; })")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(SMALLEST_TEXT) >= 11.5
    assert page.locator("#f-hour .narrow svg").is_visible()

    scroller = page.locator("#features .scroll")
    scroller.evaluate("(own) => { own.scrollLeft = own.scrollWidth; }")
    cells = scroller.locator("tbody tr").first.locator("td")
    name, last = cells.first.bounding_box(), cells.last.bounding_box()
    assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] <= 390 - last["width"]


def test_print_leaves_nothing_out(browser, full):
    path, spec = full
    page = opened(browser, path, 703)  # A4, within the margins
    folded = page.locator("details:not([open])").count()
    assert folded > len(spec.features)
    count = "window.folded = document.querySelectorAll('details:not([open])').length"
    page.evaluate(f"addEventListener('beforeprint', () => {{ {count}; }})")
    assert page.pdf(format="A4").count(b"/Type /Page\n") > 2 * len(spec.features)
    assert page.evaluate("folded") == 0
    assert page.locator("details:not([open])").count() == folded

    page.emulate_media(media="print")
    assert page.evaluate(CLIPPED) == []
    printed = page.locator("#f-tailnum").inner_text()
    assert all(printed.count(name) >= 2 for name in spec.feature("tailnum").listed)  # and its SQL
    assert "Each period" in printed


def test_a_reload_keeps_the_place_though_the_report_has_changed(browser, full, tmp_path):
    path, spec = tmp_path / "bins.html", full[1]
    path.write_bytes(full[0].read_bytes())
    page = opened(browser, path, 1200)
    page.locator("#features").get_by_role("button", name="feature", exact=True).click()
    page.locator("#features").get_by_role("link", name="carrier").click()
    page.locator("#f-carrier").get_by_text("Every category").click()

    def top():
        page.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done), 200))")
        return page.locator("#f-carrier").bounding_box()["y"]

    page.evaluate(
        "scrollBy(0, document.getElementById('f-carrier').getBoundingClientRect().y + 300)"
    )
    assert top() == pytest.approx(-300, abs=2)
    page.reload()
    assert top() == pytest.approx(-300, abs=2)
    bin2sql.report(spec.select(["carrier", "dep_delay", "tailnum"]), path)
    page.reload()
    assert top() == pytest.approx(-300, abs=2)
    assert page.locator("#f-carrier dl").is_visible()
    listed = page.locator("#features td:first-child").all_text_contents()
    assert listed == ["carrier", "dep_delay", "tailnum"]


def test_a_table_of_many_classes_fits_the_paper(browser, flights, tmp_path):
    spec = bin2sql.fit(flights[::20], "day", {"hour": "quantile"}, target_type="multiclass")
    bin2sql.report(spec, tmp_path / "bins.html")
    page = opened(browser, tmp_path / "bins.html", 703)
    page.emulate_media(media="print")
    assert page.locator("#f-hour [data-name=bins] th").count() > 31
    assert page.evaluate(CLIPPED) == []


@pytest.fixture
def written(browser, tmp_path):
    """Write a report, and open it with every section laid out and unfolded."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})

    def write(spec, *arguments, **options):
        bin2sql.report(spec, tmp_path / "bins.html", *arguments, **options)
        page.goto((tmp_path / "bins.html").as_uri())
        page.add_style_tag(content="section { content-visibility: visible !important }")
        page.evaluate("document.querySelectorAll('details').forEach((own) => { own.open = true })")
        return page

    yield write
    page.close()


def table(page, section, name):
    """The texts that a table shows, by its columns' keys and its rows' first cells."""
    element = page.locator(f"#{section} [data-name={name}]")
    keys = element.locator("th").evaluate_all("(all) => all.map((own) => own.dataset.key)")
    texts = np.reshape(element.locator("td").all_inner_texts(), (-1, len(keys)))
    return pd.DataFrame(texts, texts[:, 0], keys)


LOANS = loans(3000)


def test_rows_with_no_target_still_show_an_outage(written):
    spec = bin2sql.fit(LOANS, "bad", ["debt"])
    new = LOANS.assign(bad=LOANS.bad.where(LOANS.n < 2000))
    new["debt"] = new.debt.mask((new.n >= 2000) & (new.n % 10 < 3))
    shown = table(written(spec, new), "f-debt", "new").set_index("label")
    assert list(shown.loc["missing", ["new_rows", "with_target", "new_share"]]) == [
        "300",
        "0",
        "10.0%",
    ]
    assert shown.new_rate["total"] == f"{new.bad.mean():.2%}"


def test_a_card_can_be_fitted_again_from_the_page_and_an_edit_is_found(written, tmp_path):
    spec = bin2sql.scorecard(bin2sql.fit(LOANS, "bad", ["income", "age", "region"]), LOANS)
    page = written(spec, development=LOANS)
    assert "with a penalty for overfit" in page.inner_text("#scorecard")
    assert "by hand" not in page.inner_text("#findings")
    woe = spec.transform(LOANS, "woe")
    refit = LogisticRegression(C=np.inf, tol=1e-10).fit(woe, 1 - LOANS.bad)
    plain = table(page, "scorecard", "features").plain[list(spec.features)]
    assert list(plain.astype(float)) == pytest.approx(refit.coef_[0], abs=1e-4)

    spec.save(path := tmp_path / "bins.yml")
    path.write_text(re.sub(r"(id: 0, points:) -?\d+", r"\1 99", path.read_text(), count=1))
    page = written(bin2sql.load(path), development=LOANS)
    assert "edited by hand, so it is not the fitted card" in page.inner_text("#findings")
    assert "logistic regression" not in page.inner_text("#scorecard")


TEXT_OUTSIDE_ITS_CHART = """() => [...document.querySelectorAll("svg text")]
    .filter((text) => text.checkVisibility())
    .filter((text) => {
        const [own, chart] = [text, text.closest("svg")].map((x) => x.getBoundingClientRect());
        return own.left < chart.left - 0.5 || own.right > chart.right + 0.5;
    })
    .map((text) => text.textContent)"""


@pytest.mark.parametrize("width", [1200, 390])
def test_long_ticks_and_four_samples_fit_their_charts(written, width):
    frame = LOANS.assign(month=LOANS.n % 4, town=LOANS.postcode.str[-2:] + " on the wide river")
    frame["price"] = 4000 * frame.debt + 1e7 * (frame.town < "3")
    spec = bin2sql.fit(frame, "price", ["debt", "town"], holdout=0.3)
    page = written(spec, frame, by="month", development=frame)
    page.set_viewport_size({"width": width, "height": 800})
    assert "30,000,000" in page.locator("#drift svg text").all_text_contents()
    legend = page.locator("#f-town svg:visible").first.locator("text").all_text_contents()
    assert {"development", "shrunk", "holdout", "new"} <= set(legend)
    assert page.evaluate(TEXT_OUTSIDE_ITS_CHART) == []


def test_periods_sort_by_their_numbers(written):
    periods = [10, -2, 3, -11, 4.5]
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 5)), columns=list("abcde"))
    spec = bin2sql.fit(frame, features=dict.fromkeys(frame, "quantile"))
    shifted = frame + np.tile(np.eye(5), (400, 1))
    page = written(spec, shifted.assign(month=periods * 400), by="month")
    page.locator("#features").get_by_role("button", name="worst period").click()
    shown = table(page, "features", "overview").worst_period
    assert list(shown.astype(float)) == sorted(periods)


def test_every_category_has_a_bin_or_a_reason(written):
    towns = [f"T{n % 120}" for n in LOANS.n[:-9]] + ["Tiny"] * 6 + ["Lone"] * 3
    recipe = {"town": {"min_samples": 10}}
    spec = bin2sql.fit(LOANS.assign(town=towns), "bad", recipe).send("town", "unseen", to=-1)
    listed = written(spec).locator("#f-town details", has_text="Every category")
    assert "Tiny" in listed.locator("dt:has-text('rare') + dd").inner_text()
    said = listed.inner_text()
    assert "Lone" not in said
    assert "Any other value of town is in the bin 'rare" in said
    assert "with under 5 rows in a column of over 100 categories" in said


def test_a_long_table_is_printed_large_and_with_its_headings_on_each_page(written, tmp_path):
    spec = bin2sql.fit(LOANS, "bad", {"debt": {"method": "quantile", "bins": 90}})
    page = written(spec, LOANS.assign(day=LOANS.n % 70), by="day")
    page.pdf(path=tmp_path / "bins.pdf", format="A4")
    command = ["pdftotext", "-layout", tmp_path / "bins.pdf", "-"]
    sheets = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\f")
    for row, heading in ((r"\d+ +\[\d+, \d+\)", "id +label"), (r"\d+ +4[23] ", "period +rows")):
        with_rows = [sheet for sheet in sheets if re.search(rf"^ *{row}", sheet, re.M)]
        assert len(with_rows) >= 4
        assert all(re.search(heading, sheet) for sheet in with_rows)
    page.emulate_media(media="print")
    points = "(cell) => parseFloat(getComputedStyle(cell).fontSize) * cell.currentCSSZoom * 0.75"
    assert page.locator("#f-debt [data-name=bins] td").first.evaluate(points) >= 8


def test_a_card_shows_the_sql_of_its_points_in_the_dialect_of_its_engine(written, tmp_path):
    with duckdb.connect(database := tmp_path / "bank.duckdb") as connection:
        connection.from_df(LOANS).create("loans")
    spec = bin2sql.fit("loans", "bad", ["age", "region"], engine=database)
    spec = bin2sql.scorecard(spec, exclude="region")
    page = written(spec)
    assert "SQL for its points, in duckdb" in page.inner_text("#f-age")
    for name, value in (("age", "points"), ("region", "id")):
        sql = page.locator(f"#f-{name} pre").inner_text()
        [shown] = duckdb.from_df(LOANS).query("t", f"SELECT {sql} FROM t").df().T.to_numpy()
        [expected] = spec.select([name]).transform(LOANS, value).T.to_numpy()
        assert list(shown) == list(expected)
    shipped = replace(spec, outputs=(OutputRecord(dialect=("trino",), to="bins.sql"),))
    assert "SQL for its points, in trino" in written(shipped, recorded=False).inner_text("#f-age")


def test_the_least_events_are_judged_by_rows_in_a_weighted_spec(written):
    frame = LOANS.assign(w=np.where(LOANS.bad, 50.0, 1.0))
    spec = bin2sql.fit(frame, "bad", {"debt": {"min_events": 40}}, weight="w")

    def verdict(spec, **options):
        return list(table(written(spec, **options), "f-debt", "limits").loc["min_events=40"])[1:]

    assert verdict(spec)[0] == "not judged"
    assert verdict(spec, development=frame) == ["met"]
    cut = frame.debt[frame.bad == 1].nsmallest(40).max()  # which has 39 events beneath it
    edited = bin2sql.recount(spec.split("debt", cut), frame)
    state, why = verdict(edited, development=frame)
    assert (state, why.startswith(("bin 0", "bins 0"))) == ("broken", True)
