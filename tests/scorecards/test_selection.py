"""Which features a card takes, and its coefficients, against statsmodels and plain arithmetic."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from openpyxl import load_workbook
from scipy.optimize import lsq_linear
from statsmodels.stats.outliers_influence import variance_inflation_factor

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.scorecards.regression import bounded_minimum
from tests.scorecards.loans import loans

LOANS = loans(2000)
NUMBERS = dict.fromkeys(["income", "debt", "age", "noise"], "quantile")
BINS = bin2sql.fit(LOANS, "bad", {**NUMBERS, "region": "jenks", "secured": "jenks"})


def textbook(spec, frame, names, **how):
    """statsmodels' regression of the event on minus each feature's WoE."""
    risks = -spec.transform(frame, "woe")[[f"{name}_woe" for name in names]]
    model = sm.GLM(frame.bad, sm.add_constant(risks), sm.families.Binomial(), **how)
    return model.fit(tol=1e-12, cov_type="HC0" if "var_weights" in how else "nonrobust")


def assert_textbook(table, expected):
    assert table.plain.tolist() == pytest.approx(expected.params.tolist()[1:], abs=1e-7)
    assert table.std_error.tolist() == pytest.approx(expected.bse.tolist()[1:], rel=1e-6)
    assert table.p_value.tolist() == pytest.approx(expected.pvalues.tolist()[1:], rel=1e-3, abs=0)


def quantiles(frame, **options):
    features = dict.fromkeys(frame.columns.drop("bad"), "quantile")
    return bin2sql.scorecard(bin2sql.fit(frame, "bad", features, folds=0), frame, **options)


def outcomes(random, log_odds):
    return (random.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(int)


def test_plain_is_the_textbook_regression_on_the_features_that_were_chosen():
    penalised = bin2sql.scorecard(BINS, LOANS)
    plain = bin2sql.scorecard(penalised, LOANS, plain=True)
    table = plain.coefficients()
    assert list(table) == ["feature", "coefficient", "plain", "std_error", "p_value", "vif"]
    assert table.feature.tolist() == list(penalised.scorecard.features)
    assert "noise" not in table.feature.tolist()
    expected = textbook(BINS, LOANS, table.feature)
    assert_textbook(table, expected)
    assert_textbook(penalised.coefficients(), expected)
    assert table.coefficient.tolist() == pytest.approx(table.plain.tolist(), abs=1e-6)
    assert (penalised.coefficients().coefficient - table.plain).abs().max() > 0.01
    vifs = [variance_inflation_factor(expected.model.exog, i + 1) for i in table.index]
    assert table.vif.tolist() == pytest.approx(vifs, rel=1e-6)

    assert bin2sql.scorecard(plain, LOANS) == plain
    assert bin2sql.scorecard(plain, LOANS, plain=False) == penalised


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("weight", [None, "w"])
def test_counts_are_repeated_rows_and_weights_give_sandwich_errors(weight, tmp_path):
    frame = LOANS.assign(k=LOANS.n % 3 + 1)
    spec = bin2sql.recount(BINS, frame, count="k", weight=weight, folds=0)
    repeated = frame.loc[frame.index.repeat(frame.k)].reset_index(drop=True)
    repeated = repeated[repeated.w > 0] if weight else repeated
    frame.to_parquet(tmp_path / "loans.parquet")
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("loans", connection)
        in_engine = {"data": "loans", "engine": connection, "types": {"secured": "boolean"}}
        for rows in ({"data": frame}, {"data": tmp_path / "loans.parquet"}, in_engine):
            table = bin2sql.scorecard(spec, **rows, count="k", plain=True).coefficients()
            how = {"var_weights": repeated.w} if weight else {}
            assert_textbook(table, textbook(spec, repeated, table.feature, **how))


def test_max_p_is_backward_elimination():
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.normal(size=(1500, 12))).add_prefix("x")
    frame["bad"] = outcomes(random, frame.to_numpy() @ np.linspace(0, 0.35, 12) - 1)
    every = quantiles(frame)
    names = list(every.scorecard.features)
    while (p_values := textbook(every, frame, names).pvalues[1:]).max() > 0.001:
        del names[p_values.argmax()]
    spec = bin2sql.scorecard(every, frame, max_p=0.001)
    assert list(spec.scorecard.features) == names
    assert 2 < len(names) < len(every.scorecard.features) - 2
    assert "which is over 0.001" in spec.scorecard.fit.left_out["x1"]
    assert "x1" in bin2sql.scorecard(spec, frame, keep="x1").scorecard.features
    assert bin2sql.scorecard(spec, frame, max_p=1) == every
    with pytest.raises(Bin2SqlError, match="no feature can give points"):
        bin2sql.scorecard(every, frame, max_p=1e-200)


@pytest.mark.parametrize("order", [["echo", "cause"], ["cause", "echo"]])
def test_of_two_features_that_correlate_the_one_that_adds_less_is_left_out(order):
    random = np.random.default_rng(0)
    cause = random.normal(size=4000)
    frame = pd.DataFrame({"cause": cause, "echo": cause + 0.4 * random.normal(size=4000)})[order]
    frame["bad"] = outcomes(random, frame.cause + 0.4 * frame.echo - 1)
    spec = quantiles(frame)
    r = spec.transform(frame, "woe").corr().iloc[0, 1]
    reason = f"it is too like cause (correlation {r:.2f}), which adds at least as much"
    assert spec.scorecard.fit.left_out == {"echo": reason}
    assert len(bin2sql.scorecard(spec, frame, max_correlation=r + 1e-4).scorecard.features) == 2
    assert len(bin2sql.scorecard(spec, frame, max_correlation=r - 1e-4).scorecard.features) == 1
    assert (
        "which is kept"
        in bin2sql.scorecard(spec, frame, keep="echo").scorecard.fit.left_out["cause"]
    )
    assert len(bin2sql.scorecard(spec, frame, keep=order).scorecard.features) == 2


@pytest.mark.parametrize("pdo", [20, 80])
def test_a_feature_needs_three_points_at_a_pdo_of_20(pdo):
    """Each flag is independent of the other, and changes the odds by just so many points."""
    cells = pd.DataFrame(list(np.ndindex(2, 2, 2)), columns=["under", "over", "bad"])
    odds = 2 ** ((2.9 * cells.under + 3.1 * cells.over) / 20)
    cells["k"] = (1e6 * np.where(cells.bad, odds, 1) / (1 + odds)).round().astype(int)
    recipe = {name: {"cuts": [1]} for name in ("under", "over")}
    spec = bin2sql.scorecard(bin2sql.fit(cells, "bad", recipe, count="k", folds=0), cells, pdo=pdo)
    assert spec.scorecard.fit.left_out == {"under": "its points would span under 3 at a pdo of 20"}


@pytest.mark.parametrize("seed", range(6))
def test_a_card_of_many_overlapping_features_keeps_every_rule(seed):
    random = np.random.default_rng(seed)
    causes = random.normal(size=(800, 4))
    values = causes @ random.normal(size=(4, 14)) ** 3 + random.normal(size=(800, 14))
    frame = pd.DataFrame(values).add_prefix("x").assign(bad=outcomes(random, causes.sum(axis=1)))
    spec = quantiles(frame, max_correlation=0.6, plain=seed % 2 == 1)
    card = spec.scorecard
    assert {*card.features, *card.fit.left_out} == set(spec.features)
    correlations = spec.select(card.features).transform(frame, "woe").corr().abs().to_numpy()
    assert np.triu(correlations, 1).max() <= 0.6
    for name, points in card.features.items():
        table = spec.table(name).assign(points=points.by_id.values())
        assert table.sort_values("woe").points.is_monotonic_increasing
        assert np.ptp(table.points) >= 3
    assert_textbook(spec.coefficients(), textbook(spec, frame, card.features))


def test_a_feature_that_separates_the_classes_has_no_error_and_the_others_do():
    frame = LOANS.assign(never=(LOANS.noise < -1) & (LOANS.bad == 0))
    spec = bin2sql.fit(frame, "bad", {"never": "jenks", "age": "quantile"}, folds=0)
    spec = bin2sql.scorecard(spec, frame, max_p=0.05)
    assert spec.coefficients().std_error.isna().tolist() == [True, False]
    assert "No standard error or p-value is given for never" in spec.scorecard.fit.notes[0]


@pytest.mark.parametrize("option", ["max_correlation", "max_p"])
@pytest.mark.parametrize("value", [0, 80, -0.5, float("nan"), "0.5", True])
def test_a_limit_must_be_a_fraction(option, value):
    with pytest.raises(Bin2SqlError, match=f"`{option}` takes a number above 0 and up to 1"):
        bin2sql.scorecard(BINS, LOANS, **{option: value})


def test_the_bounded_minimum_is_scipys():
    random = np.random.default_rng(0)
    for size in random.integers(1, 15, 60):
        matrix = random.normal(size=(size + 3, size)) + 2 * random.normal(size=(size + 3, 1))
        wanted, least = 3 * random.normal(size=size + 3), random.choice([-np.inf, 0, 0.2], size)
        most, near = random.choice([0.5, 1, np.inf], size), random.normal(size=size)
        expected = lsq_linear(matrix, wanted, (least, most), "bvls", tol=1e-14).x
        found = bounded_minimum(matrix.T @ matrix, matrix.T @ wanted, least, most, near)
        assert found == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("options", [{"plain": True}, {"max_features": 3}])
def test_a_hessian_that_is_only_updated_leads_to_the_same_card(monkeypatch, options):
    expected = bin2sql.scorecard(BINS, LOANS, **options)
    monkeypatch.setattr("bin2sql.scorecards.regression._MANY_TERMS", 0)
    with closing(sqlite3.connect(":memory:")) as connection:
        LOANS.to_sql("loans", connection)
        for rows in ({"data": LOANS}, {"data": "loans", "engine": connection}):
            spec = bin2sql.scorecard(BINS, **rows, **options)
            assert spec.scorecard.digest == expected.scorecard.digest
            pd.testing.assert_frame_equal(spec.coefficients(), expected.coefficients(), rtol=1e-4)


def test_the_card_and_the_report_give_the_coefficients_and_the_method(cli):
    LOANS.to_parquet("loans.parquet")
    BINS.save()
    printed = cli("scorecard", "loans.parquet", "--plain", "--max-p", "0.05").stdout
    table = bin2sql.load().coefficients()
    expected = textbook(BINS, LOANS, table.feature)
    name, slope, error = table.feature[0], expected.params.iloc[1], expected.bse.iloc[1]
    line = [name, f"{slope:.4f}", f"{slope:.4f}", f"{error:.4f}", "<0.0001", f"{table.vif[0]:.2f}"]
    for text in (printed, cli("show").stdout):
        assert line in [shown.split() for shown in text.splitlines()]
        assert "with no penalty. Rules: no wrong sign; no correlation over 0.8; no p-value" in text
    cli("report", "-o", "report.xlsx")
    cells = [cell for row in load_workbook("report.xlsx")["Scorecard"].values for cell in row]
    assert pytest.approx(error, rel=1e-6) in cells
    assert pytest.approx(expected.pvalues.iloc[1], rel=1e-3, abs=0) in cells
    assert "a penalty for overfit" in cli("scorecard", "loans.parquet", "--no-plain").stdout

    spec = bin2sql.load()
    edited = replace(spec, scorecard=replace(spec.scorecard, base=0))
    assert edited.coefficients().drop(columns="feature").isna().all(axis=None)
