"""The fit, against scikit-learn, scipy and plain arithmetic."""

import itertools
import math
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, roc_curve

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.engines.duckdb import DuckDB
from bin2sql.scorecards import sql_totals as engine_rows
from bin2sql.scorecards.points import equal_bands
from bin2sql.scorecards.totals import Cells
from tests.scorecards.loans import RECIPE, carded, loans, same_card

LOANS = loans()


def regression(spec, frame, names, weight=None):
    woe = spec.select(names).transform(frame, "woe")
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    return model.fit(woe, frame.bad, sample_weight=weight), woe


def test_with_no_penalty_the_fit_is_scikit_learns():
    for weight in (None, "w"):
        spec = carded(LOANS, weight=weight, folds=0, points=500, odds=20, pdo=40)
        card, factor = spec.scorecard, 40 / math.log(2)
        assert list(card.features) == list(RECIPE)
        model, woe = regression(spec, LOANS, RECIPE, weight and LOANS.w)
        found = [own.coefficient for own in card.features.values()]
        assert found == pytest.approx(-model.coef_[0], abs=1e-6)
        assert card.base == round(500 - factor * (math.log(20) + model.intercept_[0]))
        points = spec.transform(LOANS, "points").to_numpy()
        assert (points == (-factor * model.coef_[0] * woe.to_numpy()).round()).all()
        chance = spec.transform(LOANS, "probability").probability
        assert np.abs(chance - model.predict_proba(woe)[:, 1]).max() < 0.013


def test_the_penalty_is_the_measured_overfit():
    recipe = {name: {"method": "optimal", **(how or {})} for name, how in RECIPE.items()}
    spec = carded(LOANS, {**recipe, "noise": "optimal", "postcode": "jenks"})
    x, y = -spec.transform(LOANS, "woe").to_numpy(), LOANS.bad.to_numpy()
    held_out = np.array([feature.counted.held_out for feature in spec.features.values()])
    penalties = np.maximum(0, (y - y.mean()) @ x - len(y) * y.var() * held_out)

    def cost(coefficients):
        log_odds = coefficients[0] + x @ coefficients[1:]
        return (np.logaddexp(0, log_odds) - y * log_odds).sum() + penalties @ coefficients[1:]

    bounds = [(None, None), *[(0, None)] * x.shape[1]]
    best = minimize(cost, np.zeros(len(bounds)), bounds=bounds, tol=1e-14).x[1:]
    card = spec.scorecard
    found = [card.features[n].coefficient if n in card.features else 0 for n in spec.features]
    assert found == pytest.approx(best, abs=2e-4)
    assert list(card.fit.left_out) == ["noise", "postcode"]


def test_a_feature_whose_sign_would_turn_is_left_out():
    random = np.random.default_rng(1)
    cause = random.normal(size=5000)
    proxy = cause + 0.7 * random.normal(size=5000)
    bad = random.random(5000) < 1 / (1 + np.exp(1 - 2 * cause + 0.7 * proxy))
    frame = pd.DataFrame({"cause": cause, "proxy": proxy, "bad": bad})
    spec = carded(frame, dict.fromkeys(["cause", "proxy"], "quantile"), folds=0)
    assert regression(spec, frame, ["cause", "proxy"])[0].coef_[0, 1] > 0
    assert "adds nothing beside cause (correlation 0." in spec.scorecard.fit.left_out["proxy"]

    kept = bin2sql.scorecard(spec, frame, keep="proxy")
    table = kept.table("proxy").assign(points=kept.scorecard.features["proxy"].by_id.values())
    assert table.sort_values("woe").points.is_monotonic_increasing
    assert np.ptp(table.points) in (1, 2, 3)
    assert "proxy adds nothing" in kept.scorecard.fit.notes[0]


@pytest.mark.parametrize("most", [1, 2, 3])
def test_max_features_comes_near_the_best_set(most):
    spec = carded(LOANS, folds=0, max_features=most)

    def loss(names):
        model, woe = regression(spec, LOANS, names)
        return log_loss(LOANS.bad, model.predict_proba(woe))

    chosen = list(spec.scorecard.features)
    assert len(chosen) == most
    assert loss(chosen) < min(map(loss, itertools.combinations(RECIPE, most))) + 0.001
    found = [own.coefficient for own in spec.scorecard.features.values()]
    assert found == pytest.approx(-regression(spec, LOANS, chosen)[0].coef_[0], abs=1e-6)
    assert "region" in carded(LOANS, max_features=most, keep=["region"]).scorecard.features


def test_figures_are_those_of_the_whole_scores():
    spec = bin2sql.fit(LOANS, "bad", RECIPE, weight="w", holdout="n % 4 = 0")
    spec = bin2sql.scorecard(spec, LOANS, bands=4)
    rows = pd.concat([LOANS, spec.transform(LOANS, ["score", "probability", "band"])], axis=1)
    rows, fit = rows[rows.w > 0], spec.scorecard.fit
    for found, own in ((fit.fitted, rows[rows.n % 4 > 0]), (fit.held_out, rows[rows.n % 4 == 0])):
        ranking = {"y_true": own.bad, "y_score": -own.score, "sample_weight": own.w}
        false, true, _ = roc_curve(**ranking)
        assert found.rows == len(own)
        assert found.auc == pytest.approx(roc_auc_score(**ranking), abs=1e-6)
        assert found.ks == pytest.approx((true - false).max(), abs=1e-6)
        for band, (_, inside) in zip(found.bands, own.groupby("band", observed=True), strict=True):
            rates = np.average(inside[["bad", "probability"]], axis=0, weights=inside.w)
            assert band.rows == len(inside)
            assert (band.rate, band.predicted) == pytest.approx(tuple(rates), abs=1e-6)
            assert band.rows / len(own) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize(
    ("weights", "cuts"),
    [
        ([480, 4, 516], [2]),  # the sliver joins the smaller neighbour
        ([516, 4, 480], [1]),
        ([5, 990, 5], []),
        ([10, 980, 10], [1, 2]),
    ],
)
def test_tied_scores_give_fewer_bands_and_no_sliver(weights, cuts):
    by_class = np.array([weights, [0, 0, 0]], float)
    assert equal_bands(np.arange(3), Cells(np.ones((2, 3)), by_class), 50) == cuts


@pytest.mark.parametrize("pdo", [1.5, 2, 3, 5])
@pytest.mark.parametrize("points", [10, 10.4])
@pytest.mark.parametrize("weight", [None, "w"])
def test_coarse_points_keep_the_mean_probability_at_the_rate(pdo, points, weight):
    spec = carded(LOANS, weight=weight, folds=0, points=points, pdo=pdo)
    weights = LOANS[weight] if weight else None
    mean = np.average(spec.transform(LOANS, "probability").probability, weights=weights)
    rate = np.average(LOANS.bad, weights=weights)
    assert mean / (1 - mean) == pytest.approx(rate / (1 - rate), rel=0.05)
    assert sum(band.rows for band in spec.scorecard.fit.fitted.bands) >= 3900


def test_a_scale_that_is_too_coarse_is_refused():
    with pytest.raises(Bin2SqlError, match="too coarse"):
        carded(LOANS, pdo=0.3)
    # Two bins that lie one doubling apart round without noise, but no base comes near their odds.
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "bad": [0, 1, 0, 1], "n": [4000, 100, 4000, 200]})
    spec = bin2sql.fit(cells, "bad", {"x": {"cuts": [1]}}, count="n", folds=0)
    assert bin2sql.scorecard(spec, cells, odds=40, pdo=1).scorecard.highest == 600
    with pytest.raises(Bin2SqlError, match="too coarse"):
        bin2sql.scorecard(spec, cells, odds=28, pdo=1)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_left_out_feature_quotes_the_correlation_of_the_woe(weight):
    random = np.random.default_rng(1)
    cause = random.random(20_000) < 0.06
    echo = random.random(20_000) < np.where(cause, 0.9, 0.1)
    bad = random.random(20_000) < np.where(cause, 0.5, 0.03) * np.where(echo, 0.7, 1)
    frame = pd.DataFrame({"cause": cause, "echo": echo, "bad": bad, "w": np.where(bad, 1, 2.5)})
    spec = carded(frame, ["cause", "echo"], weight)
    covariances = np.cov(spec.transform(frame, "woe").T, aweights=frame.w if weight else None)
    pearson = covariances[0, 1] / np.sqrt(covariances[0, 0] * covariances[1, 1])
    assert f"beside cause (correlation {pearson:.2f})" in spec.scorecard.fit.left_out["echo"]


def test_the_estimate_is_near_what_new_rows_show():
    def auc(spec, rows):
        return roc_auc_score(rows.bad, -spec.transform(rows, "score").score)

    errors, new, other_card = [], loans(30_000, seed=99), carded(LOANS)
    for seed in range(1, 13):
        sample = loans(1000, seed)
        spec = carded(sample, {**RECIPE, "noise": "optimal"})
        # Any card does better or worse on one sample by luck, which no estimate can know.
        expected = auc(spec, new) + auc(other_card, sample) - auc(other_card, new)
        fit = spec.scorecard.fit
        errors.append((fit.fitted.auc - expected, fit.estimated.auc - expected))
    fitted, estimated = np.mean(errors, axis=0)
    assert fitted > 0.015
    assert abs(estimated) < fitted / 2


def test_a_new_holdout_takes_no_part_in_the_bins():
    recipe = {"postcode": "jenks", "age": None}
    late = carded(LOANS, recipe, keep="postcode", holdout=0.3)
    spec = bin2sql.fit(LOANS, "bad", recipe, holdout=0.3)
    assert late == bin2sql.scorecard(spec, LOANS, keep="postcode")
    assert late.scorecard.fit.held_out.rows == pytest.approx(1200, abs=2)


def test_other_rows_are_recounted_and_keep_the_bins(caplog):
    other = loans(seed=1)
    spec = bin2sql.fit(LOANS, "bad", RECIPE)
    assert bin2sql.scorecard(spec, LOANS).features == spec.features
    assert "recounted" not in caplog.text
    for rows in (other, LOANS.assign(age=LOANS.age[::-1].to_numpy())):
        assert bin2sql.scorecard(spec, rows) == bin2sql.scorecard(bin2sql.recount(spec, rows), rows)


def test_a_count_stands_for_its_rows():
    names = ["age", "region", "secured"]
    totals = LOANS.groupby([*names, "bad"]).size().reset_index(name="k")
    spec = bin2sql.scorecard(bin2sql.fit(totals, "bad", names, count="k"), totals, pairs=1)
    same_card(spec.scorecard, carded(LOANS, names, pairs=1).scorecard)


def test_a_pair_finds_the_interaction():
    plain, new = carded(LOANS), loans(20_000, seed=5)
    paired = bin2sql.scorecard(plain, LOANS, pairs=3)
    assert list(paired.features) == [*RECIPE, "age_by_secured"]
    assert paired.feature("age_by_secured").counted.bins == (
        bin2sql.recount(paired, LOANS).feature("age_by_secured").counted.bins
    )
    aucs = [roc_auc_score(new.bad, -s.transform(new, "score").score) for s in (plain, paired)]
    assert aucs[1] > aucs[0] + 0.005
    assert bin2sql.scorecard(paired, LOANS) == paired
    assert bin2sql.scorecard(paired, LOANS, pairs=0) == plain


@pytest.mark.parametrize("options", [{}, {"pairs": 2, "max_features": 4}])
def test_every_source_gives_the_same_card(tmp_path, monkeypatch, options):
    def card(data, **where):
        spec = bin2sql.fit(data, "bad", RECIPE, weight="w", holdout="n % 4 = 0", **where)
        return bin2sql.scorecard(spec, data, **where, **options).scorecard

    expected, path = card(LOANS), tmp_path / "loans.parquet"
    LOANS.to_parquet(path)
    same_card(card(path), expected)
    monkeypatch.setattr("bin2sql.workflow.open_source.SHORT_FILE_ROWS", 0)
    monkeypatch.setattr("bin2sql.sources.file.BATCH_ROWS", 700)
    same_card(card(path), expected)
    with closing(sqlite3.connect(":memory:")) as connection:
        LOANS.to_sql("loans", connection)
        same_card(card("loans", engine=connection, types={"secured": "boolean"}), expected)
    monkeypatch.setattr(engine_rows, "_MOST_SUMS", 14)
    same_card(card(f"SELECT * FROM '{path}'", engine="duckdb"), expected)


@pytest.mark.parametrize("groups", [3, 60])
def test_duckdb_joins_a_long_list_of_categories_to_its_rows(groups):
    """Few bins are joined as lists, and many as rows. `category` is also the join's own name."""
    frame = LOANS.rename(columns={"postcode": "category"})
    codes = [f"P{code}" for code in range(280)]
    recipe = {"age": None, "category": {"groups": [codes[i::groups] for i in range(groups)]}}
    spec = bin2sql.fit(frame, "bad", recipe)
    old, new = (bin2sql.scorecard(spec, frame, keep="category", pdo=pdo) for pdo in (20, 40))
    with duckdb.connect() as connection:
        connection.from_df(frame).create("loans")
        fitted = bin2sql.scorecard(spec, "loans", engine=connection, keep="category")
        moves = bin2sql.diff(old, new, "loans", engine=connection).scores
        [scores] = bin2sql.drift(old, "loans", engine=connection).scores
    same_card(fitted.scorecard, old.scorecard)
    assert moves == bin2sql.diff(old, new, frame).scores
    assert scores.psi == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"pairs": 3}, {"max_features": 2}])
def test_an_engine_is_scanned_a_few_times(monkeypatch, options):
    connection, fetched = duckdb.connect(), []
    connection.from_df(LOANS).create("loans")
    spec = bin2sql.fit("loans", "bad", RECIPE, holdout="n % 4 = 0", engine=connection)
    run = DuckDB._run

    def counted(engine, sql):
        table = run(engine, sql)
        fetched.append(len(table))
        return table

    monkeypatch.setattr(DuckDB, "_run", counted)
    bin2sql.scorecard(spec, "loans", engine=connection, **options)
    assert 4 <= np.count_nonzero(fetched) <= (15 if "pairs" in options else 11)
    assert max(fetched) < 300


def test_twins_and_flat_features():
    frame = LOANS.assign(twin=LOANS.age * 12, flat=1.0)
    card = carded(frame, ["age", "twin", "flat", "secured"], folds=0).scorecard
    assert card.fit.left_out == {
        "twin": "it is too like age (correlation 1.00), which adds at least as much",
        "flat": "all its rows have the same WoE",
    }
    assert card.digest == carded(frame, ["age", "secured"], folds=0).scorecard.digest


@pytest.mark.parametrize("names", [["leak"], ["leak", "age"], ["a", "b"], ["never", "age"]])
def test_separation_gives_finite_points(names):
    half, low = LOANS.n % 2, LOANS.noise < 0
    frame = LOANS.assign(leak=LOANS.bad, a=LOANS.bad * half, b=LOANS.bad * (1 - half))
    spec = carded(frame.assign(never=low & (LOANS.bad == 0)), names, folds=0)
    card = spec.scorecard
    assert card.highest - card.lowest < 1000
    scores = spec.transform(frame.assign(never=low & (LOANS.bad == 0)), "score").score
    assert roc_auc_score(frame.bad, -scores) > (0.75 if "never" in names else 0.9999)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": LOANS.assign(bad=0)}, "has only the value 0"),
        ({"data": LOANS[:0]}, "no rows"),
        ({"data": LOANS.drop(columns="age")}, "unknown column 'age'"),
        ({"target": "noise"}, "needs a target with two classes, and 'noise' is continuous"),
        ({"target": "region"}, "needs a target with two classes, and 'region' is multiclass"),
        ({"keep": "agee"}, "unknown feature 'agee'. Did you mean 'age'"),
        ({"keep": ["age", "region"], "max_features": 1}, "`keep` names 2 features"),
        ({"pdo": 0}, "`pdo` must be a finite number above 0"),
        ({"pdo": 1e6}, "may span 100,000 points"),
        ({"pdo": 0.01}, "whole points are too coarse"),
        ({"pairs": -1}, "`pairs` takes a whole number from 0 to 10"),
        ({"bands": 600}, "from 1 to 50, or the cuts between them"),
        ({"bands": [600, 500]}, "cuts"),
        ({"holdout": "bad = 0 AND n < 50"}, "held-out rows do not have both classes"),
    ],
)
def test_what_cannot_be_fitted_is_named(change, message):
    spec = bin2sql.fit(LOANS, "bad", RECIPE, folds=0)
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.scorecard(spec, **{"data": LOANS, **change})


def test_no_signal_and_no_target():
    with pytest.raises(Bin2SqlError, match=r"no feature can give points\. postcode cannot"):
        carded(LOANS, {"postcode": "jenks"})
    with pytest.raises(Bin2SqlError, match="two classes, and the spec has none"):
        bin2sql.scorecard(bin2sql.fit(LOANS, features=["age"]), LOANS)


def test_a_card_stays_with_its_target():
    spec, frame = carded(LOANS), LOANS.assign(late=LOANS.age < 30)
    with pytest.raises(Bin2SqlError, match="scorecard is for bad = 1, and not for late"):
        bin2sql.recount(spec, frame, "late")
    assert next(iter(bin2sql.scorecard(spec, frame, "late").scorecard.features)) in RECIPE
    assert bin2sql.recount(spec, loans(seed=3)).scorecard == spec.scorecard


@settings(max_examples=40)
@given(
    cells=st.lists(st.tuples(*[st.integers(0, 2)] * 3, st.integers(0, 1)), min_size=4, max_size=60),
    scale=st.sampled_from([1e-9, 1, 1e9]),
)
def test_any_small_table_gives_a_sound_card_or_an_error(cells, scale):
    frame = pd.DataFrame(cells, columns=[*"abc", "bad"]).assign(w=scale)
    recipe = {name: {"cuts": [1, 2]} for name in "abc"}
    try:
        spec = carded(frame, recipe, weight="w", folds=0)
    except Bin2SqlError:
        return
    for name, own in spec.scorecard.features.items():
        table = spec.table(name).assign(points=own.by_id.values())
        assert table.sort_values(["woe", "points"]).points.is_monotonic_increasing
    chance = spec.transform(frame, "probability").probability.clip(1e-6, 1 - 1e-6)
    assert (
        log_loss(frame.bad, chance) <= log_loss(frame.bad, [frame.bad.mean()] * len(frame)) + 0.01
    )


@pytest.mark.parametrize("most_sums", [700, 14])
def test_an_engine_with_no_rows_to_fit_or_to_hold_out(monkeypatch, most_sums):
    monkeypatch.setattr(engine_rows, "_MOST_SUMS", most_sums)
    spec = bin2sql.fit(LOANS, "bad", RECIPE, folds=0)
    with closing(sqlite3.connect(":memory:")) as connection:
        LOANS.to_sql("loans", connection)
        with pytest.raises(Bin2SqlError, match="no rows"):
            bin2sql.scorecard(spec, "loans", engine=connection, where="n < 0")
        with pytest.raises(Bin2SqlError, match="held-out rows do not have both"):
            bin2sql.scorecard(spec, "loans", engine=connection, holdout="n < 0")


def test_a_fit_says_when_it_makes_the_card_stale(caplog):
    spec = carded(LOANS)
    bin2sql.fit(LOANS, into=spec)
    assert "stale" not in caplog.text
    assert bin2sql.fit(LOANS, features={"age": "quantile"}, into=spec).stale_points == ["age"]
    assert "The scorecard is now stale" in caplog.text
