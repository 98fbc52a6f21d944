"""A binning policy holds inside the search, is remembered, and is checked again afterwards."""

import logging
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.fitting.fit import fit_bins
from bin2sql.sources.base import Request
from bin2sql.sources.frame import FrameSource
from bin2sql.spec.constraints import broken_limits
from bin2sql.spec.records import Target
from tests.fitting.samples import fit_one, ids, noisy, rows, with_rates
from tests.fitting.test_exact_searches import deviation, follows, iv

LEVELS = ["none", "low", "mid", "high", "top"]


def is_round(cut, step, digits):
    figures = str(abs(cut * 100)).strip("0")
    return not (step and cut % Fraction(str(step))) and not (digits and len(figures) > digits)


def events(feature):
    return [item.events for item in feature.counted.bins[: feature.size]]


def rates(feature):
    return [item.rate for item in feature.counted.bins[: feature.size]]


@pytest.mark.parametrize("seed", range(150))
def test_optimal_equals_brute_force_under_a_mix_of_limits(seed):
    random = np.random.default_rng(seed)

    def pick(*options):
        return options[random.integers(len(options))]

    shape, continuous, closed = pick("number", "integer", "text"), seed % 5 == 4, "left"
    unit = Fraction(1, 10) if shape == "number" else 1
    values = [unit * int(k) for k in sorted(random.choice(np.arange(-40, 140), 8, replace=False))]
    cell = np.append(np.arange(8), random.integers(8, size=pick(60, 400)))
    chances = np.sort(random.random(8)) if seed % 2 else random.random(8)
    y = random.normal(chances[cell]) if continuous else random.binomial(1, chances[cell])
    weights = pick(np.ones(len(y)), random.uniform(0.5, 2, len(y)))
    limits = {
        "trend": pick("monotonic", "ascending", "descending", "peak", "valley", "none"),
        "max_bins": pick(2, 3, 5, 8),
        "min_share": pick(0, 0.05, 0.15),
        "min_events": None if continuous else pick(0, 1, 3, 10),
    }
    starts, fixed = range(1, 8), set()
    if shape == "text":
        names = random.permutation(list("abcdefgh"))
        x, limits["order"] = names[cell], names.tolist()
    else:
        x, closed = np.array([float(value) for value in values])[cell], pick("left", "right")
        step, digits = pick(None, float(5 * unit), float(20 * unit), 2.5), pick(None, None, 1, 2)
        spacing = Fraction(1, 100) if shape == "number" else 1
        grid = [spacing * k for k in range(int(values[0] / spacing), int(values[-1] / spacing) + 1)]
        side = {"left": lambda value, cut: value < cut, "right": lambda value, cut: value <= cut}
        start_of = {cut: sum(side[closed](value, cut) for value in values) for cut in grid}
        must = pick([], [], [values[pick(2, 3, 4, 5)]])
        fixed = {start_of[cut] for cut in must}
        starts = ({start_of[c] for c in grid if is_round(c, step, digits)} | fixed) - {0, 8}
        limits |= {"step": step, "digits": digits, "closed": closed, "fixed": [*map(float, must)]}

    def worth(bins):
        sizes = np.bincount(bins, weights)
        rate = np.bincount(bins, weights * y) / sizes
        trends = (
            ["ascending", "descending"] if limits["trend"] == "monotonic" else [limits["trend"]]
        )
        rarer = 0 if continuous else min(np.bincount(bins, side).min() for side in (y, 1 - y))
        allowed = (
            len(sizes) <= limits["max_bins"]
            and sizes.min() >= limits["min_share"] * sizes.sum()
            and rarer >= (limits["min_events"] or 0)
            and any(follows(trend, rate) for trend in trends)
        )
        if not allowed:
            return -np.inf
        return -deviation(y, bins, weights) if continuous else iv(bins, y, weights)

    choices = (own for size in range(8) for own in combinations(sorted(starts), size))
    best = max(worth(np.searchsorted(own, cell, "right")) for own in choices if fixed <= set(own))
    if best == -np.inf:
        with pytest.raises(Bin2SqlError, match="conflicts with"):
            fit_one(x, y, "optimal", weights, **limits)
        return
    feature = fit_one(x, y, "optimal", weights, **limits)
    assert worth(ids(feature, x)) == pytest.approx(best, abs=1e-9)
    assert broken_limits(feature) == []
    if shape != "text":
        free = {Fraction(str(cut)) for cut in feature.cuts} - set(must)
        assert len(free) == len(feature.cuts) - len(must)
        assert all(is_round(cut, step, digits) for cut in free)


@pytest.mark.parametrize("method", ["tree", "optimal"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_limits_hold_over_many_values(method, closed):
    x, y = noisy(1, 6000, decimals=4)
    feature = fit_one(x, y, method, min_events=150, step=0.01, fixed=[0.123], closed=closed)
    assert 0.123 in feature.cuts
    assert feature.size > 2
    assert all(cut == round(cut, 2) for cut in feature.cuts if cut != 0.123)
    assert min(*events(feature), *np.subtract(rows(feature), events(feature))) >= 150


def test_round_quantiles_need_no_target():
    assert fit_one(np.arange(1003), bins=4, step=50).cuts == (250, 500, 750)
    assert fit_one(np.arange(1003) / 1e6, bins=3, digits=1).cuts == (0.0003, 0.0007)


def test_round_cuts_are_found_inside_ranges():
    x = np.random.default_rng(0).uniform(0, 100, 20_000)
    source = FrameSource(pd.DataFrame({"x": x, "y": (x > 40) ^ (np.arange(20_000) % 9 == 0)}))
    (counts,) = source.count([Request("x")], Target("y", True))
    method = bin2sql.OptimalBinner(max_bins=2, step=10)
    starts = np.linspace(0, len(counts), 500, endpoint=False).astype(int)
    greatest = counts.values[np.append(starts[1:], len(counts)) - 1]
    tally = counts.tally.runs(starts)
    ranges = replace(counts, values=counts.values[starts], tally=tally, greatest=greatest)
    assert fit_bins(method, ranges).cuts == (40,)


def test_fixed_cuts_of_other_types():
    x, y = with_rates([0.1, 0.2, 0.3, 0.6])
    assert fit_one(x, y, "optimal", fixed=[0.5], max_bins=2).cuts == (0.5,)
    days = np.datetime64("2024-01-01") + x * 10
    assert str(fit_one(days, y, fixed=["2024-01-03"], max_bins=2).cuts[0]) == "2024-01-03"


@pytest.mark.parametrize("method", [None, "jenks", "shrunk_jenks", "optimal", "frequency"])
def test_only_neighbours_join(method):
    x, y = with_rates([0.02, 0.1, 0.025, 0.105, 0.3], 1000)
    most = {"max_bins" if method == "optimal" else "max_groups": 3}
    order = [*LEVELS[:2], "unused", *LEVELS[2:]]
    feature = fit_one(np.array(LEVELS)[x], y, method, order=order, **most)
    assert [level for group in feature.groups for level in group] == order
    assert feature.size == 3
    if method != "frequency":
        assert (feature.groups[0], feature.groups[2]) == (("none",), ("top",))


def test_an_order_makes_integers_categories_and_no_category_rare():
    x, y = with_rates([0.5, 0.1, 0.5, 0.1, 0.9], 30)
    feature = fit_one(x, y, order=[1, 3, 4, 0, 2], max_groups=2)
    assert (feature.groups, feature.rare) == (((1, 3), (4, 0, 2)), ())


@pytest.mark.parametrize(
    ("order", "message"),
    [(["a", "b"], "lacks c"), (["a", "b", "c", "a"], "'a' is listed twice"), ("up", "or sorted")],
)
def test_a_faulty_order_is_refused(order, message):
    with pytest.raises(Bin2SqlError, match=message):
        fit_one(list("abc") * 4, [0, 1] * 6, order=order)


def with_missing(rate, size=200):
    """Values whose rates are 0.1, 0.3 and 0.5, and missing ones of this rate."""
    x, y = with_rates([0.1, 0.3, 0.5])
    return {"x": [*x, *[np.nan] * size], "y": [*y, *(np.arange(size) < rate * size).astype(int)]}


@pytest.mark.parametrize("method", ["tree", "optimal", "quantile"])
def test_nearest_and_worst_are_chosen_again_on_a_refit(method):
    def fitted(word):
        how = {"method": method, "merge": {"missing": word}}
        return bin2sql.fit(with_missing(0.28), "y", {"x": how})

    assert fitted("worst").feature("x").merge == {"missing": 2}
    assert fitted("nearest").feature("x").merge == {"missing": 1}
    again = bin2sql.fit(with_missing(0.05), into=fitted("nearest"))
    assert again.feature("x").merge == {"missing": 0}
    assert bin2sql.fit(with_missing(0.6), into=again).feature("x").merge == {"missing": 2}


@pytest.mark.parametrize("trend", ["ascending", "monotonic"])
def test_the_trend_holds_with_the_rows_that_go_to_the_worst_bin(trend):
    feature = fit_one(**with_missing(0.05), trend=trend, merge={"missing": "worst"})
    # With the missing rows, the rate of 0.5 falls to 0.275, under its neighbour's.
    assert (feature.cuts, feature.merge) == ((1,), {"missing": 1})
    assert rates(feature) == pytest.approx([0.1, 170 / 600])


def test_small_bins_go_only_while_they_are_small():
    data = with_missing(0.3, size=20)
    data = {"x": data["x"] + [-9] * 100 + [-8] * 5, "y": data["y"] + [0, 1] * 50 + [1] * 5}
    how = {"method": "optimal", "small_bins": "nearest", "special": [[-9], [-8]]}
    spec = bin2sql.fit(data, "y", {"x": how})
    assert spec.feature("x").merge == {"missing": 1, "special_1": 2}
    again = bin2sql.fit(with_missing(0.3), into=spec, settings={"special": []})
    assert again.feature("x").merge == {}


def test_a_small_rare_bin_goes_to_the_worst_group():
    x, y = with_rates([0.1, 0.5])
    feature = fit_one([*map(str, x), "z", "z"], [*y, 0, 0], "jenks", small_bins="worst")
    assert ids(feature, ["z", "1"]).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("limits", "named", "innocent"),
    [
        ({"fixed": [1, 2], "max_bins": 2}, r"fixed=\[1, 2\] .* max_bins=2", "min_events"),
        ({"fixed": [1], "min_events": 30}, r"fixed=\[1\] .* min_events=30", "max_bins"),
        ({"fixed": [1], "min_share": 0.4}, r"fixed=\[1\] .* min_share=0.4", "trend"),
        ({"fixed": [1], "trend": "descending"}, r"fixed=\[1\] .* trend=descending", "min_share"),
        ({"fixed": [9]}, r"\[9, inf\) has no rows", "min_share"),
        ({"min_events": 500}, "min_events=500 .* 180 events", "fixed"),
    ],
)
def test_limits_in_conflict_are_named(limits, named, innocent):
    with pytest.raises(Bin2SqlError, match=named) as error:
        fit_one(*with_rates([0.1, 0.3, 0.5]), "optimal", **limits)
    assert innocent not in str(error.value)


@pytest.mark.parametrize(
    ("method", "limits", "reason"),
    [
        ("optimal", {"min_events": 100}, "no two bins meet min_events=100"),
        ("optimal", {"trend": "descending"}, "no two bins meet trend=descending"),
        ("tree", {"step": 10}, "no two bins meet step=10"),
        ("tree", {"min_samples_leaf": 0.4}, "no two bins meet min_samples_leaf=0.4"),
        ("tree", {"max_bins": 1}, "max_bins=1"),
        ("chimerge", {"alpha": 1e-30}, "no cut is strong enough for chimerge"),
    ],
)
def test_one_bin_comes_with_its_reason(method, limits, reason):
    feature = fit_one(*with_rates([0.1, 0.3, 0.5]), method, **limits)
    assert (feature.size, feature.fit.notes) == (1, (f"one bin: {reason}",))


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    amount, grade = random.lognormal(9, 0.6, 6000).round(), random.integers(7, size=6000)
    odds = np.exp(-3.5 + amount / 20_000 + np.array([0, 0.6, 0.3, 0.9, 1.5, 1.2, 2])[grade])
    columns = {
        "amount": amount,
        "grade": np.array(list("ABCDEFG"))[grade],
        "region": np.array(["north", "south", "east"])[
            (grade + random.integers(2, size=6000)) // 3
        ],
        "opened": np.datetime64("2024-01-01") + random.integers(300, size=6000),
        "kind": grade % 3,
    }
    return pd.DataFrame({**columns, "bad": random.binomial(1, odds / (1 + odds))})


@pytest.mark.parametrize(
    ("name", "how", "message"),
    [
        ("region", {"trend": "ascending"}, "`trend` would be ignored: the categories have no"),
        ("region", {"method": "optimal", "step": 5}, "`step` would be ignored"),
        ("region", {"as": "intervals"}, "`as` would be ignored"),
        ("opened", {"as": "categories"}, "`as` would be ignored"),
        ("opened", {"digits": 2}, "`digits` would be ignored"),
        ("opened", {"order": "sorted"}, "`order` would be ignored"),
        ("amount", {"strategy": "train", "cv_folds": 3}, "`cv_folds` would be ignored"),
        (
            "amount",
            {"method": "mdlp", "step": 5},
            "mdlp cannot honour `step`. Use smooth, tree, optimal",
        ),
        ("amount", {"method": "tree", "trend": "monotonic"}, "tree cannot honour `trend`"),
        ("amount", {"step": 0}, "step must be a number"),
        ("amount", {"merge": {"rare": "worst"}}, "unknown bin to merge 'rare'"),
        ("both", {"cross": ["amount", "grade"], "step": 5}, "belongs on one of its axes"),
        ("both", {"cross": ["amount", "grade"], "method": "grid", "min_events": 5}, "grid cannot"),
    ],
)
def test_what_would_be_ignored_is_refused(loans, name, how, message):
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.fit(loans, "bad", {name: how})


def test_a_limit_for_every_feature_is_never_dropped_in_silence(loans):
    def fit(features, target="bad", **settings):
        return bin2sql.fit(loans, target, features, settings=settings)

    with pytest.raises(Bin2SqlError, match="mdlp cannot honour `min_events`"):
        fit({"amount": "mdlp", "grade": None}, min_events=30)
    lifted = fit({"amount": {"method": "mdlp", "min_events": None}, "grade": None}, min_events=30)
    assert [f.fit.method for f in lifted.features.values()] == ["mdlp", "smooth"]
    with pytest.raises(Bin2SqlError, match="needs a binary target, and kind is multiclass"):
        fit(["amount"], "kind", min_events=30)
    with pytest.raises(Bin2SqlError, match="`step` bears on none"):
        fit({"grade": "optimal"}, step=5)


def test_a_cross_keeps_min_events(loans):
    def least(**limits):
        how = {"cross": ["amount", "grade"], **limits}
        return min(events(bin2sql.fit(loans, "bad", {"both": how}).feature("both")))

    assert least() < 80 <= least(min_events=80)


RECIPE = """
target: bad
trend: monotonic
min_events: 30
digits: 2
small_bins: worst
features:
  amount: {step: 500, fixed: [12345]}
  grade: {order: sorted}
  region:
  opened:
"""


def test_one_recipe_states_a_policy_and_a_refit_keeps_it(cli, loans):
    loans.to_parquet("loans.parquet")
    Path("recipe.yml").write_text(RECIPE)
    cli("fit", "loans.parquet", "--recipe", "recipe.yml")
    spec, text = bin2sql.load("bins.yml"), Path("bins.yml").read_text()
    amount, grade = spec.feature("amount"), spec.feature("grade")
    for feature in spec.features.values():
        bads = loans.bad.groupby(ids(replace(feature, name="x"), loans[feature.name]))
        assert bads.sum().min() >= 30
        assert bads.mean().is_monotonic_increasing or bads.mean().is_monotonic_decreasing
    assert [cut for cut in amount.cuts if not is_round(cut, 500, 2)] == [12345]
    assert "".join("".join(group) for group in grade.groups) == "ABCDEFG"
    assert min(amount.size, grade.size) > 3
    cli("fit")
    assert Path("bins.yml").read_text() == text


def test_a_method_on_the_command_line_keeps_the_policy_of_a_recipe(cli, loans):
    loans.to_parquet("loans.parquet")
    Path("recipe.yml").write_text("{target: bad, method: quantile, step: 1000, features: [amount]}")
    cli("fit", "loans.parquet", "--recipe", "recipe.yml", "--method", "optimal")
    amount = bin2sql.load("bins.yml").feature("amount")
    assert amount.fit.method == "optimal"
    assert {cut % 1000 for cut in amount.cuts} == {0}


def test_comparing_passes_over_methods_that_lack_a_limit_unless_they_are_named(loans):
    features = {"amount": None, "grade": None, "both": {"cross": ["amount", "grade"]}}
    found = bin2sql.compare(loans, "bad", features, settings={"min_events": 30})
    assert {(trial.feature, trial.method) for trial in found.trials} == {
        ("amount", "smooth"),
        ("amount", "tree"),
        ("amount", "optimal"),
        ("grade", "smooth"),
        ("grade", "optimal"),
        ("both", "optimal"),
    }
    for name in features:
        bins = found.best.feature(name).counted.bins
        assert min(own.events for own in bins if own.id >= 0) >= 30
    monotonic = bin2sql.compare(loans, "bad", ["amount"], settings={"trend": "monotonic"})
    assert [trial.method for trial in monotonic.trials] == ["smooth", "optimal"]
    with pytest.raises(Bin2SqlError, match="mdlp cannot honour `min_events`"):
        bin2sql.compare(loans, "bad", ["amount"], methods=["mdlp"], settings={"min_events": 30})


def test_a_remembered_default_gives_way_and_a_limit_can_be_lifted(loans):
    spec = bin2sql.fit(loans, "bad", {"amount": "tree"}, settings={"step": 1000})
    spec = bin2sql.fit(loans, features=["amount"], into=spec, settings={"trend": "monotonic"})
    assert spec.feature("amount").fit.method == "smooth"
    assert not any(cut % 1000 for cut in spec.feature("amount").cuts)
    spec = bin2sql.fit(loans, features=["amount"], into=spec, settings={"step": None})
    assert any(cut % 1000 for cut in spec.feature("amount").cuts)


def test_an_edit_and_a_recount_report_what_they_break(caplog):
    x, y = with_rates([0.1, 0.15, 0.5, 0.3])
    data = {"x": x * 100, "y": y}
    how = {"trend": "monotonic", "min_events": 30, "step": 100, "fixed": [200], "max_bins": 2}
    spec = bin2sql.fit(data, "y", {"x": how})
    assert spec.feature("x").cuts == (200,)
    assert broken_limits(spec.merge_bins("x", 0, 1).feature("x")) == [
        "fixed=[200]: there is no cut at 200"
    ]
    with caplog.at_level(logging.WARNING):
        bin2sql.recount(spec.split("x", 50).split("x", 300), data)
    assert [line for line in caplog.messages if "breaks" in line] == [
        "x breaks max_bins=2: there are 4 bins.",
        "x breaks step=100: the cut at 50 is no multiple of it.",
        "x breaks min_events=30: bin 0 has less.",
        "x breaks trend=monotonic: the rate rises, then falls.",
    ]


def test_moving_a_category_out_of_its_order_is_reported():
    x, y = with_rates([0.1, 0.1, 0.3, 0.5, 0.5])
    spec = bin2sql.fit({"x": np.array(LEVELS)[x], "y": y}, "y", {"x": {"order": LEVELS}})
    assert broken_limits(spec.feature("x")) == []
    assert broken_limits(spec.move("x", ["top"], 0).feature("x")) == [
        "order: the categories of bin 0 are not neighbours"
    ]
