from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway
from sklearn.metrics import roc_auc_score

import bin2sql
from tests.fitting.samples import fit_one, ids, with_rates


def test_hours_at_three_levels_give_three_groups():
    random = np.random.default_rng(0)
    levels = np.array([0] * 8 + [2, 2] + [1] * 7 + [2, 2] + [1] * 5)
    for _ in range(10):
        hours = random.integers(24, size=40_000)
        feature = fit_one(
            hours, random.binomial(1, np.array([0.1, 0.25, 0.5])[levels[hours]]), "jenks"
        )
        assert ids(feature, np.arange(24)).tolist() == levels.tolist()


def test_few_categories_are_really_grouped():
    weekdays = fit_one(*with_rates([0.1, 0.11, 0.1, 0.12, 0.3, 0.5, 0.51]), "jenks")
    assert weekdays.groups == ((0, 1, 2, 3), (4,), (5, 6))
    assert fit_one(*with_rates([0.4, 0.1]), "jenks").groups == ((1,), (0,))
    assert fit_one(*with_rates([0.4, 0.4, 0.4]), "jenks").groups == ((0, 1, 2),)


def test_jenks_strategies():
    x, y = with_rates(np.random.default_rng(1).random(30))
    fits = np.array([score.train for score in fit_one(x, y, "jenks").fit.scores])
    near = 3 + np.flatnonzero(fits >= fits.max() - np.diff(fits).std())[0]
    assert fit_one(x, y, "jenks", strategy="max_gvf").size == 7
    assert fit_one(x, y, "jenks", strategy="one_se").size == near < 7
    assert fit_one(x, y, "jenks", strategy="one_se", max_groups=4).size == 4


def test_a_groups_rate_is_pooled_over_its_rows():
    x = np.repeat(["small", "large", "other"], [50, 10_000, 100])
    y = np.concatenate([np.arange(50) < 10, np.arange(10_000) < 1000, np.arange(100) < 90])
    feature = fit_one(x, y, "jenks", max_groups=2)
    assert feature.groups[0] == ("large", "small")
    assert feature.counted.bins[0].rate == pytest.approx(1010 / 10_050)


def test_rare_unseen_missing_and_special_categories():
    x = ["a"] * 60 + ["b"] * 60 + ["c"] * 49 + [None] * 5 + ["n/a"] * 70
    feature = fit_one(x, np.arange(len(x)) % 7 < np.arange(len(x)) / 40, "jenks", special=[["n/a"]])
    assert ids(feature, ["a", "b", "c", "z", None, "n/a"]).tolist() == [0, 1, -1, -2, -3, -4]


def test_it_says_when_every_category_is_rare():
    feature = fit_one(list("abac"), [0, 1, 0, 1], "jenks")
    assert (feature.groups, feature.rare) == ((), ("a", "b", "c"))
    assert "min_samples" in feature.fit.notes[0]


def test_frequency_keeps_the_commonest():
    feature = fit_one(list("cccbbaadde"), method="frequency", max_groups=3)
    assert (feature.groups, feature.rare) == ((("c",), ("a",), ("b",)), ("d", "e"))


def many_categories(seed, spread, size=40_000):
    effects = np.random.default_rng(0).normal(0, spread, 4000)
    random = np.random.default_rng(seed)
    x = random.integers(4000, size=size)
    return {"x": x, "y": random.binomial(1, np.clip(0.3 + effects[x], 0, 1))}


def test_no_spread_gives_one_group():
    assert fit_one(**many_categories(1, 0), method="shrunk_jenks").size == 1


def test_shrunk_rates_hold_on_new_data_and_stay_shrunk():
    old, new = many_categories(1, 0.06), many_categories(2, 0.06, 400_000)
    spec = bin2sql.fit(old, "y", {"x": "shrunk_jenks"})
    feature = spec.feature("x")
    fresh = np.bincount(ids(feature, new["x"]) + 2, new["y"])[2:]
    fresh = fresh / np.bincount(ids(feature, new["x"]) + 2)[2:]
    bins = feature.counted.bins[: feature.size]
    assert [item.rate for item in bins] == pytest.approx(fresh, abs=0.015)
    assert bins[-1].events / bins[-1].rows > fresh[-1] + 0.1
    assert bin2sql.recount(spec, old) == spec


def test_shrinking_ranks_new_flights_better(flights):
    known = flights.dropna(subset="late")
    training = known.sample(frac=0.15, random_state=0)
    held = known.drop(training.index)

    def auc(method):
        spec = bin2sql.fit(training, "late", {"tailnum": method})
        return roc_auc_score(held.late, spec.transform(held, "rate").tailnum_rate)

    assert auc("shrunk_jenks") > auc("jenks") + 0.02


def noise(categories, seed=0):
    random = np.random.default_rng(seed)
    return random.integers(categories, size=20_000).astype(str), random.binomial(1, 0.03, 20_000)


@pytest.mark.parametrize("method", [None, "optimal", "shrunk_jenks"])
@pytest.mark.parametrize("categories", [20, 50, 51, 3000])
def test_noise_has_no_iv_at_any_number_of_categories(method, categories):
    assert fit_one(*noise(categories), method).counted.iv < 0.02


def test_optimal_can_be_told_not_to_shrink():
    assert fit_one(*noise(50), "optimal", shrink="never").counted.iv > 0.05


@pytest.mark.parametrize("method", [None, "optimal", "shrunk_jenks", "jenks"])
def test_unequal_weights_seldom_pass_for_signal(method):
    """A bar of two standard deviations lets a few noise columns in a hundred through."""
    weights = np.random.default_rng(9).lognormal(0, 1.5, 20_000)
    ivs = [fit_one(*noise(300, seed), method, weights).counted.iv for seed in range(10)]
    assert sorted(ivs)[-2] < 0.02


def test_weights_that_follow_the_category_cost_no_signal():
    x, y = with_rates(np.linspace(0.1, 0.4, 40), 100)
    plain, weighted = (fit_one(x, y, "shrunk_jenks", w) for w in (None, 1.0 + x % 2 * 9))
    assert weighted.counted.iv == pytest.approx(plain.counted.iv, rel=0.1)


def test_optimal_keeps_the_signal_in_small_categories_at_its_true_size():
    old, new = many_categories(1, 0.06), many_categories(2, 0.06, 400_000)
    feature = fit_one(old["x"].astype(str), old["y"], "optimal", max_bins=4)
    found = ids(feature, new["x"].astype(str))
    fresh = [new["y"][found == group].mean() for group in range(4)]
    assert [item.rate for item in feature.counted.bins[:4]] == pytest.approx(fresh, abs=0.015)
    assert fresh[-1] > fresh[0] + 0.04


def test_an_optimal_fit_that_recorded_no_shrinking_is_recounted_as_it_was():
    data = dict(zip("xy", noise(50), strict=True))
    feature = fit_one(**data, method="optimal", shrink="never")
    parameters = {"max_bins": 7, "min_share": 0.05, "trend": "auto", "min_samples": 0}
    older = feature.with_fit(replace(feature.fit, parameters=parameters))
    spec = bin2sql.recount(bin2sql.Spec.of([older]), data, "y")
    assert spec.feature("x").counted.bins == feature.counted.bins


@pytest.mark.parametrize("shops", [24, 300])
def test_text_is_grouped_by_its_class_shares(shops):
    random = np.random.default_rng(0)
    shop = random.integers(shops, size=12_000)
    y = np.where(random.random(12_000) < 0.7, shop % 4, random.integers(4, size=12_000))
    groups = fit_one(shop.astype(str), y).groups
    assert sorted(sorted(map(int, group)) for group in groups) == [
        list(range(kind, shops, 4)) for kind in range(4)
    ]


@pytest.mark.parametrize(("spread", "expected"), [(0, False), (0.06, True)])
def test_a_heavier_class_neither_makes_nor_hides_signal(spread, expected):
    data = many_categories(1, spread)
    weights = np.where(data["y"], 1, 20)
    assert (fit_one(**data, method="shrunk_jenks", weights=weights).size > 1) == expected


@pytest.mark.parametrize("in_engine", [False, True])
@pytest.mark.parametrize("target", ["event", "amount"])
def test_each_category_has_its_own_effective_rows(target, in_engine):
    """Kish's size is 200 for 200 equal weights, and 2,199² / 4,000,199 = 1.2 with one of 2,000."""
    x, event = with_rates([0.1, 0.3, 0.5, 0.0])
    weights = np.array([50.0, 7.0, 0.1, 1.0])[x]
    weights[-1] = 2000
    data = pd.DataFrame({"x": x.astype(str), "event": event, "amount": event + x / 7, "w": weights})
    for min_samples, rare in ((1, ()), (2, ("3",)), (200, ("3",))):
        how = {"x": {"method": "jenks", "min_samples": min_samples}}
        spec = bin2sql.fit(duckdb.from_df(data) if in_engine else data, target, how, weight="w")
        assert tuple(spec.feature("x").rare) == rare


def test_shrunk_rates_are_those_of_an_unbalanced_analysis_of_variance():
    sizes, events = np.array([40, 100, 360]), np.array([20, 10, 108])
    x = np.repeat(["a", "b", "c"], sizes)
    y = np.concatenate([np.arange(size) < n for size, n in zip(sizes, events, strict=True)])
    ratio = f_oneway(*(y[x == name] for name in "abc")).statistic
    typical_size = (500 - (40**2 + 100**2 + 360**2) / 500) / 2
    prior_rows = typical_size / (ratio - 1)
    expected = (events + prior_rows * y.mean()) / (sizes + prior_rows)
    feature = fit_one(x, y.astype(int), "shrunk_jenks", strategy="max_gvf")
    assert feature.size == 3
    assert [item.rate for item in feature.counted.bins[:3]] == pytest.approx(sorted(expected))
