"""Imported scorecards against optbinning's own scores and probabilities."""

import re
from itertools import product

import numpy as np
import optbinning
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier

import bin2sql
from bin2sql import Bin2SqlError

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = ["debt", "age", "home"]
SCALES = {
    "pdo_odds": {"pdo": 25, "odds": 30, "scorecard_points": 650},
    "min_max": {"min": 300, "max": 850},
    None: None,
}
EMPIRICAL = {"metric_special": "empirical", "metric_missing": "empirical"}
BY_NAME = {"none": [], "refused": [-9, "refused"], "lost": -8}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    debt, age, noise = random.normal(size=(3, 4000))
    home = random.choice(np.array(["own", "rent", "other", "refused", None]), 4000)
    odd = random.choice([0, -9, -8, np.nan], 4000, p=[0.85, 0.05, 0.05, 0.05])
    risk = debt - 0.7 * age + (home == "rent") - pd.isna(home) + (odd == -9) + np.isnan(odd) - 1.5
    columns = {"debt": np.where(odd == 0, debt, odd), "age": age, "home": home, "noise": noise}
    return pd.DataFrame({**columns, "bad": (random.random(4000) < expit(risk)).astype(int)})


def fitted(frame, method="pdo_odds", *, metrics=EMPIRICAL, process=None, names=NAMES, **options):
    bins = {"special_codes": BY_NAME, "max_n_prebins": 6, **(process or {})}
    estimator = options.pop("estimator", LogisticRegression())
    card = optbinning.Scorecard(
        optbinning.BinningProcess(names, **bins), estimator, method, SCALES[method], **options
    )
    return card.fit(frame[names], frame.bad, **metrics)


def every_combination(spec):
    """Rows on and below each cut, with missing, special and unseen values."""
    values = [
        [*cuts, *np.nextafter(cuts, -np.inf), -9, -8, np.nan]
        for cuts in (spec.feature("debt").cuts, spec.feature("age").cuts)
    ]
    homes = ["own", "rent", "other", "refused", None, "boat"]
    return pd.DataFrame(product(*values, homes), columns=NAMES)


def stated(spec, words):
    return float(re.search(rf"{words} (\d+(\.\d+)?)", spec.scorecard.fit.notes[0])[1])


def assert_same_scores(model, spec):
    rows = every_combination(spec)
    gaps = np.abs(spec.transform(rows, "score").score - model.score(rows))
    if model.rounding:
        assert gaps.max() == 0
        assert "by nothing" in spec.scorecard.fit.notes[0]
        assert np.array_equal(spec.transform(rows, "points"), model.transform(rows))
    else:
        assert gaps.max() <= stated(spec, "at most") < min(gaps.max() + 0.01, 1.6)


def assert_same_odds(model, spec, frame, points):
    ours, theirs = spec.transform(frame, "probability"), model.predict_proba(frame)[:, 1]
    gaps = np.abs(logit(ours.probability) - logit(theirs))
    assert gaps.max() * abs(spec.scorecard.scaling.factor) < points


@pytest.mark.parametrize("rounding", [False, True])
@pytest.mark.parametrize("intercept_based", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("method", ["pdo_odds", "min_max"])
def test_a_scaled_card_keeps_its_scores(frame, method, reverse, intercept_based, rounding):
    options = {"reverse_scorecard": reverse, "intercept_based": intercept_based}
    model = fitted(frame, method, rounding=rounding, **options)
    spec = bin2sql.from_optbinning(model, data=frame)
    assert_same_scores(model, spec)
    assert_same_odds(model, spec, frame, points=2.5)
    largest = np.abs(spec.transform(frame, "score").score - model.score(frame)).max()
    assert stated(spec, "largest difference is") == pytest.approx(largest, abs=0.01)
    assert spec.scorecard.reverse == reverse


@pytest.mark.parametrize("special", [None, [-9, -8, "refused"], BY_NAME])
@pytest.mark.parametrize("metrics", [{}, {"metric_special": -3.5, "metric_missing": 4}])
def test_missing_and_special_values(frame, special, metrics):
    process = {"special_codes": special}
    model = fitted(frame, "min_max", metrics=metrics, process=process)
    spec = bin2sql.from_optbinning(model)
    assert_same_scores(model, spec)
    assert_same_odds(model, spec, frame, points=1.6)


@pytest.mark.parametrize(
    "process",
    [
        {"binning_fit_params": {"home": {"cat_unknown": 1, "cat_cutoff": 0.245}}},
        {"binning_transform_params": {"debt": {"metric_missing": 0, "metric_special": 0.5}}},
    ],
)
def test_one_variables_own_settings(frame, process):
    model = fitted(frame, process=process, rounding=True)
    assert_same_scores(model, bin2sql.from_optbinning(model))


@pytest.mark.parametrize(
    ("method", "options"),
    [(None, {}), (None, {"intercept_based": True}), ("min_max", {"reverse_scorecard": True})],
)
def test_another_scale(frame, method, options):
    model = fitted(frame, method, **options)
    spec = bin2sql.from_optbinning(model, data=frame, **({"pdo": 20} if method else {}))
    expected = 600 - 20 * np.log2(50 * np.exp(model.decision_function(frame)))
    largest = np.abs(spec.transform(frame, "score").score - expected).max()
    assert largest <= stated(spec, "largest difference is") < min(largest + 0.01, 1.6)


def test_it_is_saved_checked_and_kept(frame, tmp_path):
    process = {"selection_criteria": {"iv": {"min": 0.05}}}
    model = fitted(frame, process=process, names=[*NAMES, "noise"], rounding=True)
    bin2sql.from_optbinning(model).save(tmp_path / "bins.yml")
    spec = bin2sql.load(tmp_path / "bins.yml")
    assert list(spec.features) == NAMES
    assert list(spec.scorecard.fit.left_out) == ["noise"]
    assert spec.scorecard.scaling.numbers == {"points": 650, "odds": 30, "pdo": 25}
    ids = spec.transform(frame)
    for name, own in spec.scorecard.features.items():
        rows = {line.id: line.rows for line in own.bins if line.rows}
        assert rows == ids[f"{name}_group"].value_counts().to_dict()
    values = ["points", "score", "probability", "reasons"]
    assert bin2sql.check(spec, dialect="duckdb", data=every_combination(spec), value=values).ok
    assert bin2sql.recount(spec, frame, "bad").scorecard == spec.scorecard
    with pytest.raises(Bin2SqlError, match="imported"):
        bin2sql.scorecard(spec, frame, "bad")


def test_a_wrong_sign_stays_and_is_named(frame):
    # The sum rises with the rate, but beside debt it only adds age, which lowers the rate.
    echo = frame.debt.where(frame.debt > -5, 0) + frame.age
    rows = frame.assign(age=echo)
    model = fitted(rows, rounding=True)
    assert (model.estimator_.coef_[0] > 0).tolist() == [False, True, False]
    spec = bin2sql.from_optbinning(model)
    assert_same_scores(model, spec)
    assert "The points of age run against" in spec.scorecard.fit.notes[-1]


def test_what_is_refused(frame):
    continuous = fitted(frame.assign(bad=frame.age), None, estimator=LinearRegression())
    narrow = fitted(frame, "min_max").set_params(scaling_method_params={"min": 0, "max": 1})
    own_metric = {"binning_transform_params": {"age": {"metric": "woe"}}}
    cases = {
        "a continuous target": continuous,
        "not fitted": optbinning.Scorecard(continuous.binning_process, LogisticRegression()),
        "not log odds": fitted(frame, estimator=SGDClassifier(loss="modified_huber")),
        "too few for whole points": narrow.fit(frame, frame.bad),
        "`metric` of its own": fitted(frame, process=own_metric),
    }
    for message, model in cases.items():
        with pytest.raises(Bin2SqlError, match=message):
            bin2sql.from_optbinning(model)
    with pytest.raises(Bin2SqlError, match="only for a Scorecard"):
        bin2sql.from_optbinning(continuous.binning_process_, pdo=20)
    with pytest.raises(Bin2SqlError, match="must be a pandas DataFrame"):
        bin2sql.from_optbinning(fitted(frame), data=frame[["age"]])
