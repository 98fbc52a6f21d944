"""A card's range, direction, base rate and grades, and what a later fit keeps of them."""

import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bin2sql
from tests.scorecards.loans import loans, same_card

LOANS = loans()
BINS = {
    "income": {"cuts": [15_000, 22_000, 35_000], "special": [[-1]]},
    "age": {"cuts": [30, 46]},
    "region": {"groups": [["south"], ["north", "east"], ["O'Hare"]]},
    "secured": {"groups": [[False], [True]]},
}
SPEC = bin2sql.fit(LOANS, "bad", BINS, folds=0)
PLAIN = bin2sql.scorecard(SPEC, LOANS)
GRADES = {"grades": [0.05, 0.2, 0.5], "labels": list("ABCD")}
SCALES = [{}, {"reverse": True}, {"range": (300, 850)}, {"range": (0, 100), "reverse": True}]


def totals(spec, rows=LOANS):
    return spec.transform(rows, ["score", "probability", "band", "reasons"])


def test_a_reversed_card_is_the_mirror_of_the_plain_one():
    turned = bin2sql.scorecard(SPEC, LOANS, reverse=True)
    before, after = totals(PLAIN), totals(turned)
    assert (before.score + after.score == 1200).all()
    assert before.probability.equals(after.probability)
    assert before.reason_1.astype(object).equals(after.reason_1.astype(object))
    assert turned.scorecard.fit.fitted.auc == PLAIN.scorecard.fit.fitted.auc > 0.7
    [old], [new] = (bin2sql.drift(spec, loans(seed=1)).scores for spec in (PLAIN, turned))
    assert (new.gini, new.fair_gini) == pytest.approx((old.gini, old.fair_gini))
    assert not new.alarms


@pytest.mark.parametrize("seed", range(12))
def test_a_range_is_met_exactly_and_the_card_stays_calibrated(seed):
    draw = np.random.default_rng(seed)
    low = int(draw.integers(-500, 500))
    high = low + int(2 ** draw.uniform(5, 16))
    spec = bin2sql.scorecard(SPEC, LOANS, range=(low, high), reverse=seed % 2 == 0)
    by_feature = spec.points().groupby("feature").points
    ends = [
        spec.scorecard.base + extremes.sum() for extremes in (by_feature.min(), by_feature.max())
    ]
    assert ends == [low, high]
    assert totals(spec).probability.mean() == pytest.approx(LOANS.bad.mean(), rel=0.002)


def test_a_range_is_met_where_two_bins_round_up_together():
    rows = pd.DataFrame({"x": [0, 0, 1, 1], "bad": [0, 1, 0, 1], "k": [300, 100, 100, 300]})
    spec = bin2sql.fit(rows, "bad", {"x": {"cuts": [1]}}, count="k", folds=0)
    assert totals(bin2sql.scorecard(spec, rows, range=(0, 101)), rows).score.tolist()[::2] == [
        101,
        0,
    ]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("weight", [None, "w"])
def test_the_mean_probability_is_the_base_rate(scale, weight):
    bins = bin2sql.fit(LOANS, "bad", BINS, weight=weight, folds=0)
    before, after = (bin2sql.scorecard(bins, LOANS, base_rate=rate, **scale) for rate in ("", 0.02))
    mean = np.average(totals(after).probability, weights=weight and LOANS[weight])
    assert mean == pytest.approx(0.02, rel=0.018)  # half a point, at a pdo of 20
    assert after.scorecard.features == before.scorecard.features
    bands = after.scorecard.fit.fitted.bands
    assert [band.uncalibrated for band in bands] == pytest.approx(
        [band.predicted for band in before.scorecard.fit.fitted.bands], abs=2e-6
    )


@pytest.mark.parametrize("scale", [*SCALES, {"base_rate": 0.1, "pdo": 50}])
def test_grades_are_cut_at_their_probabilities_on_any_later_scale(scale):
    spec = bin2sql.scorecard(bin2sql.scorecard(SPEC, LOANS, **GRADES), LOANS, **scale)
    scored = totals(spec)
    expected = pd.cut(
        scored.probability, [0, *GRADES["grades"], 1], right=False, labels=list("ABCD")
    )
    assert scored.band.tolist() == expected.tolist()
    assert scored.band.nunique() > 2


@pytest.mark.parametrize("reverse", [False, True])
def test_a_probability_on_a_cut_is_in_the_riskier_grade(reverse):
    edge = totals(PLAIN).probability[0]
    spec = bin2sql.scorecard(SPEC, LOANS, grades=edge, labels=["low", "high"], reverse=reverse)
    scored = totals(spec)
    assert ((scored.band == "high") == (scored.probability >= edge)).all()


def test_bands_set_by_hand_keep_their_rows_and_labels_when_the_card_turns_round():
    cuts = sorted(totals(PLAIN).score.unique()[:2].tolist())
    bands = replace(PLAIN.scorecard.bands, cuts=cuts, labels=["refuse", "refer", "accept"])
    spec = replace(PLAIN, scorecard=replace(PLAIN.scorecard, bands=bands))
    turned = bin2sql.scorecard(spec, LOANS, reverse=True)
    assert totals(turned).band.tolist() == totals(spec).band.tolist()
    assert bin2sql.diff(spec, turned, LOANS).scores.bands == ()
    assert bin2sql.scorecard(turned, LOANS, reverse=False).scorecard.bands == bands


def test_an_engine_gives_the_same_card():
    options = {"range": (300, 850), "reverse": True, "base_rate": 0.03, **GRADES}
    rows = LOANS.assign(secured=LOANS.secured.astype(int))
    bins = bin2sql.fit(rows, "bad", {**BINS, "secured": {"cuts": [1]}}, folds=0)
    connection = sqlite3.connect(":memory:")
    rows.to_sql("loans", connection)
    in_engine = bin2sql.scorecard(bins, "loans", engine=connection, **options)
    connection.close()
    same_card(in_engine.scorecard, bin2sql.scorecard(bins, rows, **options).scorecard)


@pytest.fixture
def fitted(cli):
    LOANS.to_csv("loans.csv", index=False)
    bin2sql.fit("loans.csv", "bad", BINS, folds=0).save()
    return cli


def test_the_options_are_recorded_and_can_be_cleared(fitted):
    fitted("scorecard")
    plain = bin2sql.load().scorecard
    flags = [
        "--range",
        "300,850",
        "--reverse",
        "--base-rate",
        "0.03",
        "--grades",
        "0.01,0.05",
        "--labels",
        "A,B,C",
    ]
    printed = fitted("scorecard", *flags).stdout
    assert printed.startswith("A higher score means a higher chance that bad is 1. ")
    assert "calibrated to an event rate of 3.00%" in printed
    first = Path("bins.yml").read_text()
    fitted("fit", "--folds", "0")
    assert fitted("scorecard").stdout.startswith(printed.partition("Since the last card")[0])
    assert Path("bins.yml").read_text() == first
    Path("edited.yml").write_text(first.replace("  base: ", "  base: 1"))
    assert "3.00%, but was then edited" in fitted("show", "--spec", "edited.yml").stdout

    fitted("scorecard", "--grades", "0.02,0.1", "--labels", "")
    fitted("scorecard", "--grades", "0.02,0.3")
    assert bin2sql.load().scorecard.bands.labels == ("under 2%", "2% to under 30%", "30% or more")
    fitted("scorecard", "--range", "", "--no-reverse", "--base-rate", "", "--grades", "")
    assert bin2sql.load().scorecard == plain


def test_a_pdo_replaces_a_recorded_range():
    ranged = bin2sql.scorecard(SPEC, LOANS, range=(0, 100))
    assert bin2sql.scorecard(ranged, LOANS, pdo=20) == PLAIN


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--range 0,100 --pdo 20", "--range and --pdo both set the scale"),
        ("--range 850,300", "the lower first"),
        ("--range 300", "two whole numbers"),
        ("--range 0,1e9", "may span 100,000 points"),
        ("--range 0,1", "Give a wider --range"),
        ("--base-rate 5", "--base-rate takes a probability"),
        ("--base-rate 0", "--base-rate takes a probability"),
        ("--base-rate nan", "--base-rate takes a probability"),
        ("--base-rate 5%", "give plain numbers"),
        ("--grades 0.1,0.05", "each larger than the one before"),
        ("--grades 0.1,0.10001", "would fall on one score"),
        ("--grades 0.1 --bands 3", "--bands and --grades both"),
        ("--grades 0.1 --labels A,B,C", "make 2 bands"),
        ("--labels A,B", "needs --grades"),
    ],
)
def test_a_bad_scale_is_refused_and_the_spec_is_untouched(fitted, flags, message):
    before = Path("bins.yml").read_text()
    assert message in fitted("scorecard", *flags.split(), status=2).stderr
    assert Path("bins.yml").read_text() == before


def test_upside_down_odds_and_events_get_a_hint(caplog):
    bin2sql.scorecard(SPEC, LOANS, odds=19)
    assert "You may mean" not in caplog.text
    bin2sql.scorecard(SPEC, LOANS, odds=1 / 19)
    assert "You may mean 19." in caplog.text
    good = LOANS.assign(good=1 - LOANS.bad)
    bins = bin2sql.fit(good, "good", BINS, folds=0)
    bin2sql.scorecard(bins, good, reverse=True)
    assert "good outcome" not in caplog.text
    bin2sql.scorecard(bins, good)
    assert "If it is the good outcome" in caplog.text


def test_the_classifier_predicts_alike_on_a_reversed_card():
    plain, turned = (
        bin2sql.ScorecardClassifier(BINS, folds=0, reverse=reverse, base_rate=0.1)
        .fit(LOANS[list(BINS)], LOANS.bad)
        .decision_function(LOANS[list(BINS)])
        for reverse in (False, True)
    )
    assert turned == pytest.approx(plain)
    assert np.mean(1 / (1 + np.exp(-turned))) == pytest.approx(0.1, rel=0.018)
