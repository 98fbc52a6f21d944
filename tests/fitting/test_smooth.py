"""The default method, held to brute force, to scikit-learn and to shapes that are known."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression

import bin2sql
from bin2sql.counts.tally import Tally
from bin2sql.fitting.search.curve import Observed, ordered_curve, unordered_curve
from bin2sql.fitting.search.steps import Steps
from tests.fitting.test_exact_searches import TRENDS, deviation, follows, partitions


def outcomes(log_odds, seed=0):
    chances = 1 / (1 + np.exp(-np.asarray(log_odds, float)))
    return (np.random.default_rng([seed, 1]).random(len(chances)) < chances).astype(int)


def normal(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def fitted(x, y, **settings):
    """The default feature of one column, and its table."""
    spec = bin2sql.fit({"x": x, "y": y}, "y", {"x": settings or None})
    return spec.feature("x"), spec.table("x").set_index("id")


def rates(table):
    return table.rate[table.index >= 0].to_numpy()


def random_steps(seed, size=9):
    random = np.random.default_rng(seed)
    cells = Tally(random.integers(1, 40, (2, size)))
    values, information = random.normal(size=size), random.uniform(1, 9, size)
    return Steps(cells, values, information, cells.rows[1], to_curve=lambda rates: 10 * rates)


@pytest.mark.parametrize("trend", TRENDS)
@pytest.mark.parametrize("seed", range(6))
def test_the_steps_equal_brute_force(seed, trend):
    steps, most, price, fewest_rows = random_steps(seed), 2 + seed % 4, 0.4 * seed, 20 * seed
    rows, events = steps.cells.rows.sum(axis=0), steps.cells.rows[1]

    rise = seed % 3 * 0.4
    mean = np.average(steps.values, weights=steps.information)
    gap = rise * np.average((steps.values - mean) ** 2, weights=steps.information) ** 0.5

    def cost(bins):
        return deviation(steps.values, bins, steps.information) + price * bins.max()

    def is_allowed(bins):
        sizes = np.bincount(bins, rows)
        levels = 10 * np.bincount(bins, events) / sizes
        are_apart = trend == "none" or (abs(np.diff(levels)) > gap).all()
        return sizes.min() >= fewest_rows and follows(trend, levels) and are_apart

    every = (bins for count in range(1, most + 1) for bins in partitions(9, count))
    allowed = np.triu(steps.runs.rows.sum(axis=0) >= fewest_rows, 1)
    inner = steps.best(allowed, trend, most, price, rise)
    found = np.searchsorted(inner, np.arange(9), "right")
    assert is_allowed(found)
    assert cost(found) == pytest.approx(min(map(cost, filter(is_allowed, every))))


@pytest.mark.parametrize("seed", range(8))
def test_the_monotonic_trend_is_that_of_the_nearer_isotonic_regression(seed):
    steps = random_steps(seed)
    errors = {}
    for trend, rises in (("ascending", True), ("descending", False)):
        model = IsotonicRegression(increasing=rises)
        nearest = model.fit_transform(np.arange(9), steps.values, sample_weight=steps.information)
        errors[trend] = steps.information @ (steps.values - nearest) ** 2
    assert steps.plainest_trend("monotonic") == min(errors, key=errors.get)


def test_with_many_rows_both_curves_are_the_cells_own_log_odds():
    events = np.array([100, 300, 200, 500, 450]) * 1000
    observed = Observed.of(Tally(np.array([1_000_000 - events, events])))
    log_odds = np.log(events / (1_000_000 - events)) - np.log(events.sum() / (5e6 - events.sum()))
    for curve in (unordered_curve(observed), ordered_curve(observed, np.array([], int))):
        assert curve.values == pytest.approx(log_odds, abs=0.002)
        assert curve.freedom == pytest.approx(4, abs=0.01)


def test_a_strong_column_gets_more_bins_than_a_weak_one_and_both_are_monotonic():
    x = normal(5000)
    (strong, strong_table), (weak, weak_table) = (
        fitted(x, outcomes(slope * x - 2)) for slope in (1, -0.12)
    )
    assert strong.size == 8
    assert 2 <= weak.size <= 5
    assert follows("ascending", rates(strong_table))
    assert follows("descending", rates(weak_table))
    assert all(cut == round(cut, 2) for cut in strong.cuts)


def test_a_clear_turn_is_kept_unless_a_monotonic_trend_is_asked_for():
    x = normal(5000)
    y = outcomes(0.5 * x**2 + 0.2 * x - 2)
    feature, table = fitted(x, y)
    assert feature.fit.notes == ("trend: valley",)
    assert follows("valley", rates(table))
    assert follows("ascending", rates(fitted(x, y, trend="monotonic")[1]))


@pytest.mark.parametrize("rows", [5000, 300_000])
def test_a_sharp_edge_is_cut_where_it_lies(rows):
    x = np.random.default_rng(0).uniform(0, 100, rows)
    feature, _ = fitted(x, outcomes(np.where(x < 37.37, -3, 0)))
    assert min(abs(cut - 37.37) for cut in feature.cuts) < 1500 / rows


@pytest.mark.parametrize(("rate", "bins"), [(1, 2), (0.3, 2), (0.05, 1)])
def test_a_few_rows_get_a_bin_only_if_they_stand_out(rate, bins):
    write_offs = np.repeat([0, 1, 2, 3], [19_835, 100, 45, 20])
    y = np.random.default_rng(0).random(20_000) < np.where(write_offs > 0, rate, 0.05)
    assert fitted(write_offs, y)[0].cuts == (1,) * (bins - 1)
    assert fitted(write_offs, y, min_share=0.03)[0].cuts == ()


def test_dates_are_cut_on_the_first_of_a_month():
    days = np.random.default_rng(0).integers(0, 3650, 5000)
    feature, _ = fitted(np.datetime64("2010-01-01") + days, outcomes(days / 1500 - 3))
    assert feature.size > 4
    assert {cut.day for cut in feature.cuts} == {1}


def test_grades_stay_in_order_and_other_names_go_by_rate():
    grades = np.array([f"{letter}{digit}" for letter in "ABCDEFG" for digit in range(1, 6)])
    ranks = np.random.default_rng(0).integers(0, 35, 3000)
    y = outcomes(ranks / 15 - 3.5)
    feature, table = fitted(grades[ranks], y)
    assert [grade for group in feature.groups for grade in group] == grades.tolist()
    assert follows("ascending", rates(table))

    shuffled, table = fitted(np.random.default_rng(1).permutation(grades)[ranks], y)
    assert [grade for group in shuffled.groups for grade in group] != grades.tolist()
    assert follows("ascending", rates(table))


def test_limits_hold_together():
    x = np.exp(normal(4000) + 8).round()
    y = outcomes(np.log(x) - 10.5)
    limits = {"max_bins": 4, "min_share": 0.1, "min_events": 40, "step": 500, "fixed": [7777]}
    feature, _ = fitted(x, y, **limits)
    bins = np.searchsorted(feature.cuts, x, "right")
    assert 7777 in feature.cuts
    assert feature.size == 4
    assert all(cut % 500 == 0 for cut in set(feature.cuts) - {7777})
    assert np.bincount(bins).min() >= 400
    assert np.bincount(bins, y).min() >= 40


def test_a_continuous_target_gets_the_same_bins_on_any_scale():
    x = normal(3000)
    amounts = np.tanh(x) + normal(3000, seed=1)
    feature, table = fitted(x, amounts)
    assert feature.size >= 6
    assert rates(table) == pytest.approx(
        pd.Series(amounts).groupby(np.searchsorted(feature.cuts, x, "right")).mean()
    )
    assert fitted(x, 1e9 + 1000 * amounts)[0].cuts == feature.cuts


def test_counts_stand_for_rows_and_weights_add_no_evidence():
    x = (normal(3000) * 10).round()
    rows = pd.DataFrame({"x": x, "y": outcomes(x / 40 - 1), "w": 1000.0})
    plain = bin2sql.fit(rows, "y", "x").feature("x")
    totals = rows.groupby(["x", "y"]).size().reset_index(name="n")
    for other in (
        bin2sql.fit(totals, "y", "x", count="n"),
        bin2sql.fit(rows, "y", "x", weight="w"),
    ):
        assert other.feature("x").cuts == plain.cuts
        assert other.feature("x").curve == plain.curve


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("target", ["y", "amount"])
def test_a_frame_a_file_and_two_engines_give_the_same_features(tmp_path, target, weight):
    random = np.random.default_rng(0)
    x, ranks = normal(2000), random.integers(0, 12, 2000)
    log_odds = np.tanh(x) + ranks / 8 - 2
    rows = pd.DataFrame(
        {
            "x": np.where(random.random(2000) < 0.05, np.nan, x),
            "months": np.where(random.random(2000) < 0.1, -9, ranks * 7),
            "grade": [f"G{rank}" for rank in ranks],
            "town": [f"town {'abcdefghijkl'[rank * 5 % 12]}" for rank in ranks],
            "y": outcomes(log_odds),
            "amount": (log_odds + random.normal(size=2000)).round(2),
            "w": random.choice([0.5, 1, 3], 2000),
        }
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)

    def features(data, **options):
        spec = bin2sql.fit(data, target, ["x", "months", "grade", "town"], weight=weight, **options)
        return [(feature.rule, feature.fit) for feature in spec.features.values()]

    expected = features(rows)
    assert features(tmp_path / "rows.csv") == expected
    with closing(sqlite3.connect(":memory:")) as sqlite, duckdb.connect() as duck:
        rows.to_sql("t", sqlite, index=False)
        duck.register("t", rows)
        assert features("t", engine=sqlite) == features("t", engine=duck) == expected


def test_a_long_column_gets_the_same_cuts_in_an_engine():
    x = normal(150_000)
    rows = pd.DataFrame({"x": x, "y": outcomes(np.tanh(x) - 2)})
    with duckdb.connect() as duck:
        duck.register("t", rows)
        in_engine = bin2sql.fit("t", "y", "x", engine=duck).feature("x")
    assert in_engine.cuts == bin2sql.fit(rows, "y", "x").feature("x").cuts


@pytest.mark.parametrize(
    ("values", "codes", "expected"),
    [
        (range(200), [-9, -8, -7], [-9, -8, -7]),
        (range(-15_000, 0), [365_243], [365_243]),
        (range(12), [98, 99], [98, 99]),
        (range(18, 95), [999], [999]),
        (range(-20, 40), [], []),  # temperatures
        (range(100), [100], []),  # a percentage
    ],
)
def test_codes_at_an_end_get_bins_of_their_own(values, codes, expected):
    x = np.append(np.random.default_rng(0).choice(values, 2000), np.repeat(codes, 100))
    feature, _ = fitted(x, outcomes(np.zeros(len(x))))
    assert feature.special == tuple((code,) for code in expected)


def test_codes_that_the_user_cleared_stay_cleared(caplog):
    rows = {"x": [*range(1000), *[-9] * 100], "y": outcomes(np.zeros(1100))}
    spec = bin2sql.fit(rows, "y", "x")
    assert "-9 stands apart as a code would" in caplog.text
    cleared = bin2sql.fit(rows, "y", {"x": {"special": []}}, into=spec)
    assert bin2sql.fit(rows, "y", into=cleared).feature("x").special == ()
    assert bin2sql.fit(rows, "y", into=spec).feature("x").special == ((-9,),)


def test_a_thin_missing_bin_is_extreme_only_if_its_rows_prove_it():
    x = normal(5000)
    y = outcomes(x / 2 - 3)
    for rows, outcome, is_extreme in ((16, 0, False), (2, 1, False), (16, 1, True)):
        _, table = fitted(np.append(x, [np.nan] * rows), np.append(y, [outcome] * rows))
        ordinary = table.woe[table.index >= 0]
        assert (not ordinary.min() <= table.woe[-3] <= ordinary.max()) == is_extreme


def test_a_pure_code_of_many_rows_is_no_milder_than_a_bin_of_nine_events_in_ten():
    x = np.repeat([0, 1, 2, 3, 99_999], [9000, 300, 300, 300, 150])
    y = np.random.default_rng(0).random(len(x)) < np.array([0.2, 0.3, 0.6, 0.93, 1])[x.clip(0, 4)]
    _, table = fitted(x, y)
    assert table.woe[-4] <= table.woe[3]


@pytest.mark.parametrize(("rows", "rate", "weight"), [(600, 0.3, None), (4000, 0.05, "w")])
def test_noise_gets_no_points_and_a_weak_column_does(rows, rate, weight):
    random = np.random.default_rng(rows)
    makers = (
        lambda: random.normal(size=rows),
        lambda: random.poisson(2, rows),
        lambda: random.choice(list("klmnopqrstuvwxyz"), rows) + "x",
        lambda: np.where(random.random(rows) < 0.2, np.nan, random.lognormal(size=rows)),
    )
    frame = pd.DataFrame({f"noise{place}": makers[place % 4]() for place in range(100)})
    strong, weak = random.normal(size=(2, rows))
    slope = 6 / np.sqrt(rows * rate * (1 - rate))  # six standard errors, if it stood alone
    y = outcomes(np.log(rate / (1 - rate)) + 0.7 * strong + slope * weak)
    frame = frame.assign(strong=strong, weak=weak, y=y)
    if weight:
        frame[weight] = random.lognormal(0, 0.5, rows)
    card = bin2sql.scorecard(bin2sql.fit(frame, "y", weight=weight), frame).scorecard
    assert {"strong", "weak"} <= set(card.features)
    assert len(card.features) - 2 <= 5


def test_a_few_huge_amounts_make_no_signal_of_noise_and_hide_none():
    random = np.random.default_rng(1)
    towns = [f"town {letter}" for letter in "abcdefghijklmnop"]
    frame = pd.DataFrame({f"noise{place}": random.choice(towns, 3000) for place in range(30)})
    real = random.normal(size=3000)
    frame = frame.assign(real=real, amount=random.pareto(1.2, 3000) * np.exp(real / 2))
    kept = bin2sql.fit(frame, "amount").features
    assert "real" in kept
    assert len(kept) <= 3
