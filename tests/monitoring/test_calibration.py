"""The test of a card's predicted rates, in all and by grade, in `drift` and the report."""

import html
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import bin2sql
from tests.sql.drifting import assert_as_in_python

RATES = np.array([0.005, 0.02, 0.08, 0.3])
BINS = {"x": {"cuts": [1, 2, 3]}}
GRADES = {"grades": [0.01, 0.04, 0.15], "labels": list("ABCD")}


def totals(rows, seed, rates=RATES, kept=1.0):
    """Counts k for each x and outcome. Only a part of the non-events is `kept`, with weights w."""
    draw = np.random.default_rng(seed)
    sizes = draw.multinomial(rows, [0.4, 0.3, 0.2, 0.1])
    events = draw.binomial(sizes, rates)
    counts = [*draw.binomial(sizes - events, kept), *events]
    weights = np.repeat([1 / kept, 1], 4)
    return pd.DataFrame(
        {"x": [*range(4)] * 2, "bad": np.repeat([0, 1], 4), "k": counts, "w": weights}
    )


def card(rows, weight=None, **options):
    bins = bin2sql.fit(rows, "bad", BINS, count="k", weight=weight, folds=0)
    return bin2sql.scorecard(bins, rows, **options)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("weight", [None, "w"])
def test_one_miscalibrated_grade_fails_a_run_whose_overall_rate_holds(reverse, weight, tmp_path):
    kept = 0.2 if weight else 1
    spec = card(totals(100_000, 0, kept=kept), weight, reverse=reverse, **GRADES)
    new = totals(40_000, 1, [0.02, 0.02, 0.08, 0.24], kept)
    result = bin2sql.drift(spec, new)
    assert [(grade.grade, grade.state) for grade in result.grades] == [
        ("A", "miscalibrated"),
        ("B", "stable"),
        ("C", "stable"),
        ("D", "watch"),
    ]
    assert not result.failed
    assert not result.ok
    weights = (new.k * new.w).to_numpy().reshape(2, 4)
    assert [grade.rate for grade in result.grades] == pytest.approx(
        weights[1] / weights.sum(axis=0)
    )
    chances = spec.transform(new[:4], "probability").probability.tolist()
    assert [grade.predicted for grade in result.grades] == pytest.approx(chances)
    bin2sql.report(spec, tmp_path / "report.html", new)
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "it is miscalibrated in grade 'A'" in page
    assert "it misses its predicted rate in grade 'D'" in page


def test_a_grade_that_fails_in_one_period_is_named(cli):
    card(totals(100_000, 0), **GRADES).save()
    worse = totals(20_000, 1, [0.02, *RATES[1:]]).assign(month="June")
    pd.concat([worse, totals(400_000, 2).assign(month="May")]).to_csv("new.csv", index=False)
    sentence = "the predicted ones for grade 'A', in period June."
    assert sentence in cli("drift", "new.csv", "--by", "month", status=1).stdout
    cli("report", "--data", "new.csv", "--by", "month", "-o", "report.html")
    assert sentence in html.unescape(Path("report.html").read_text("utf-8"))


@pytest.mark.parametrize("weight", [None, "w"])
def test_grades_of_unchanged_rows_are_seldom_marked(weight):
    kept, marked = 0.2 if weight else 1, 0
    for seed in range(10):
        spec = card(totals(5000, seed, kept=kept), weight, **GRADES)
        sizes = enumerate([200, 1000, 5000, 100_000] * 3, 100 * seed + 100)
        new = pd.concat(totals(rows, n, kept=kept).assign(batch=n) for n, rows in sizes)
        states = {grade.state for grade in bin2sql.drift(spec, new, "batch").grades}
        assert "miscalibrated" not in states
        marked += "watch" in states
    assert marked <= 1


@pytest.mark.parametrize("scale", [{}, {"range": (0, 100), "reverse": True}])
def test_a_calibrated_card_is_not_miscalibrated_on_its_own_oversampled_rows(scale, tmp_path):
    rows = pd.concat(totals(50_000, n, kept=0.05).assign(part=n) for n in range(2))
    bins = bin2sql.fit(rows, "bad", BINS, count="k", holdout="part = 1", folds=0)
    spec = bin2sql.scorecard(bins, rows, base_rate=0.1, **GRADES, **scale)
    sql = bin2sql.generate(spec, "duckdb", "drift", table="t", target="bad", count="k")
    other = totals(50_000, 2, kept=0.05)
    for sample in (rows, rows[rows.part == 0], rows[rows.part == 1], other):
        result = bin2sql.drift(spec, sample)
        assert result.ok == (sample is not other)
        assert ("assume their own rate" in result.notes[-1]) == result.ok
        with duckdb.connect() as connection:
            connection.register("t", sample)
            assert_as_in_python(
                connection.sql(sql).df().replace({np.nan: None}).to_dict("records"), result
            )
    bin2sql.report(spec, tmp_path / "report.html", development=rows)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "calibrated to an event rate of 10.00%" in page
    assert "uncalibrated rate" in page
    assert "predicts a rate" not in page
    assert "in grade" not in page
