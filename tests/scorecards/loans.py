"""Generated loans, whose risk has a known shape."""

import numpy as np
import pandas as pd

import bin2sql

RECIPE = {
    "income": {"special": [[-1]]},
    "age": None,
    "region": None,
    "burden": {"sql": "debt / income"},
    "secured": None,
}


def loans(rows=4000, seed=0):
    """Age matters only where a loan is unsecured. `noise` and `postcode` never matter."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 0.5, rows).round()
    debt, age = (income * random.gamma(2, 0.15, rows)).round(), random.integers(18, 80, rows)
    region = random.choice(["north", "south", "O'Hare", "east"], rows)
    secured = random.random(rows) < 0.5
    log_odds = -1.5 - (np.log(income) - 10) + 2 * debt / income + 0.7 * (region == "south")
    log_odds += np.where(secured, -1, 1.3 * np.sign(45.5 - age))
    bad = (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int)
    income[random.random(rows) < 0.03] = -1
    income[random.random(rows) < 0.05] = np.nan
    columns = {"income": income, "debt": debt, "age": age, "region": region, "secured": secured}
    others = {
        "n": np.arange(rows),
        "noise": random.normal(size=rows),
        "postcode": [f"P{code}" for code in random.integers(300, size=rows)],
        "w": random.choice([0, 0.5, 1, 3], rows, p=[0.01, 0.33, 0.33, 0.33]),
    }
    return pd.DataFrame({**columns, **others, "bad": bad})


def carded(frame, recipe=RECIPE, weight=None, folds=5, **options):
    spec = bin2sql.fit(frame, "bad", recipe, weight=weight, folds=folds)
    return bin2sql.scorecard(spec, frame, **options)


def same_card(one, other):
    """Assert that two cards differ at most in the last digits of what they record."""
    assert one.digest == other.digest
    assert (one.bands.cuts, one.fit.left_out) == (other.bands.cuts, other.fit.left_out)
    for name, own in one.features.items():
        assert abs(own.coefficient - other.features[name].coefficient) < 1e-7
        assert own.usual == other.features[name].usual
    for mine, theirs in zip(one.fit.estimates, other.fit.estimates, strict=True):
        for figure in ("plain", "std_error", "vif"):
            assert abs(getattr(mine, figure) - getattr(theirs, figure)) < 1e-6
    assert abs(one.fit.fitted.auc - other.fit.fitted.auc) < 2e-6
    assert [b.rows for b in one.fit.fitted.bands] == [b.rows for b in other.fit.fitted.bands]
