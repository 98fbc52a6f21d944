"""What a card says is doubtful about its own features: leaks, dates and protected traits."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bin2sql
from bin2sql.reports.doubts import card_doubts

ROWS = 2000
RANDOM = np.random.default_rng(0)
RISK = RANDOM.integers(0, 1500, ROWS)
BAD = RANDOM.random(ROWS) < 0.05 + RISK / 5000
SOME = RANDOM.random(ROWS) < 0.3
DAYS = pd.Series(pd.Timestamp("2012-01-01") + pd.to_timedelta(RISK, unit="D"))


def doubts(name, values, how="tree"):
    frame = pd.DataFrame({name: values, "bad": BAD})
    spec = bin2sql.fit(frame, "bad", {name: how}, folds=0)
    spec = bin2sql.scorecard(spec, frame, keep=name)
    return " ".join(card_doubts(spec, spec.scorecard))


def spelled(form):
    return DAYS.dt.strftime(form)


@pytest.mark.parametrize(
    ("name", "values", "is_date"),
    [
        ("x", DAYS, True),
        ("x", spelled("%Y%m%d").astype(int), True),
        ("x", spelled("%Y%m%d").astype(float).mask(SOME), True),
        ("x", spelled("%Y%m%d").astype(int).mask(SOME, 0), True),
        ("x", spelled("%Y%m").astype(int).mask(SOME, 999912), True),
        ("x", spelled("%Y%m%d093000").astype(int), True),
        ("x", spelled("%b-%Y"), True),
        ("x", spelled("%Y-%m"), True),
        ("created_at", 1_400_000_000 + RISK * 86_400, True),
        ("IssueYear", DAYS.dt.year, True),
        ("x", DAYS.dt.year, False),
        ("x", 1_400_000_000 + RISK * 86_400, False),
        ("x", 20_120_000 + RISK * 37, False),
        ("x", 200_000 + RISK, False),
        ("rent_per_year", 1800 + RISK, False),
        ("x", spelled("%Y").radd("plan "), False),
    ],
)
def test_dates_are_known_however_they_are_stored(name, values, is_date):
    how = "jenks" if pd.api.types.is_string_dtype(values) else "tree"
    assert ("holds dates" in doubts(name, values, how)) == is_date


@pytest.mark.parametrize(
    ("values", "said"),
    [
        (np.where(BAD & SOME, RISK + 1.0, 0), f"{(BAD & SOME).sum()} rows with the highest values"),
        (np.where(BAD & SOME, -1, RISK), "with the lowest values are all or nearly all events"),
        (np.where(BAD & SOME, np.nan, RISK), "with no value are all or nearly all events"),
        (np.where(BAD & SOME, RISK, np.nan), "with any value are all or nearly all events"),
        (np.where(~BAD & SOME, "repaid", "open"), "are all or nearly all non-events"),
        (np.where(BAD, 0, 5000) + RISK, "an IV of"),
        (RISK, None),
        (np.where(BAD & (BAD.cumsum() < 10), np.nan, RISK), None),
        (np.char.add("shop ", (np.arange(ROWS) // 6).astype(str)), None),
    ],
)
def test_pure_rows_are_a_leak_unless_chance_explains_them(values, said):
    text = doubts("x", values, "jenks" if values.dtype.kind == "U" else "tree")
    assert said in text if said else not text


def test_a_leak_is_found_inside_a_larger_bin():
    status = np.where(BAD & (BAD.cumsum() <= 40), "written off", np.where(RISK > 700, "a", "b"))
    text = doubts("status", status, {"method": "optimal", "min_share": 0.2})
    assert "its 40 rows with certain values" in text


@pytest.mark.parametrize(
    ("trait", "names"),
    [
        ("sex", "SEX CODE_GENDER isFemale"),
        ("race or origin", "race ethnicity native-country foreign_worker black"),
        ("marital status", "MaritalStatus maritalstatus MARRIAGE NAME_FAMILY_STATUS"),
        ("age", "age applicant_age AgeInYears agegroup DAYS_BIRTH dob SeniorCitizen"),
        (None, "loan_age age_of_oldest_trade mortgage page essex terrace black_list foreign_fees"),
    ],
)
def test_a_trait_is_known_by_the_columns_name(trait, names):
    frame = pd.DataFrame({"x": RISK, "bad": BAD})
    card = bin2sql.scorecard(bin2sql.fit(frame, "bad", {"x": "tree"}, folds=0), frame).scorecard
    for name in names.split():
        spec = bin2sql.Spec.of([bin2sql.Feature("x", "number", cuts=[1], column=name)])
        said = card_doubts(spec, card)
        assert [f"person's {trait}," in text for text in said] == ([True] if trait else []), name


def test_a_trend_that_ends_with_no_events_is_no_leak():
    events = [0, 40, 300, 700, 1000]
    cells = pd.DataFrame(
        [(x, bad, n if bad else 2000 - n) for x, n in enumerate(events) for bad in (0, 1)],
        columns=["x", "bad", "k"],
    )
    spec = bin2sql.fit(cells, "bad", {"x": "tree"}, count="k", folds=0)
    assert "leak" not in str(spec.feature("x").fit_notes)


def test_a_trait_is_known_by_its_categories():
    assert "person's sex" in doubts("role", np.where(RISK > 700, "Husband", "Wife"), "jenks")


def test_each_doubt_is_shown_everywhere_with_a_flag_that_removes_it(cli, caplog):
    columns = {
        "opened on": spelled("%Y%m%d").astype(int),
        "fee": np.where(BAD & SOME, 1, 0),
        "age": RANDOM.normal(np.where(BAD, 40, 48), 10),
        "debt": RANDOM.normal(BAD, 2),
    }
    pd.DataFrame({**columns, "bad": BAD}).to_csv("loans.csv", index=False)
    features = ["-f", "opened on", "-f", "fee", "-f", "debt", "--set", "decade.sql=age / 10"]
    cli("fit", "loans.csv", "--target", "bad", "--method", "tree", *features)
    lines = [line for line in cli("scorecard").stdout.splitlines() if "has points, but" in line]
    flags = [shlex.split(line.partition("give ")[2].rstrip(".")) for line in lines]
    assert flags == [["--exclude", "opened on"], ["--exclude", "fee"], ["--protected", "age"]]
    assert json.loads(cli("show", "--json").stdout)["scorecard"]["doubts"] == lines
    assert lines[1] in cli("show").stdout
    cli("report", "-o", "report.html")
    assert "fee has points, but" in Path("report.html").read_text("utf-8")
    caplog.clear()
    bin2sql.scorecard(bin2sql.load())
    assert "give protected='age'." in caplog.text

    for flag in flags:
        printed = cli("scorecard", *flag).stdout
    assert "has points, but" not in printed
    assert list(bin2sql.load().scorecard.features) == ["debt"]

    edited = replace(bin2sql.load(), protected=("DEBT",))
    assert "but the spec rules out debt" in card_doubts(edited, edited.scorecard)[0]
