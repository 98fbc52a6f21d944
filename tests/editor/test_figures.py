"""What the page is shown, against pandas and scikit-learn."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score, roc_curve

import bin2sql
from bin2sql import Feature, Spec, Target
from bin2sql.sources.frame import ColumnSource
from tests.editor.driving import assert_as_recounted, column, editing


def write(*features, target=None):
    Spec.of(features, target or Target("bad", 1)).save()


def measures(shown):
    return {own["name"]: float(own["value"]) for own in shown["measures"]}


def amount_bins(frame, *cuts):
    return pd.cut(frame.amount, [-np.inf, *cuts, np.inf], right=False, labels=False).fillna(99)


def test_a_moved_cut_beside_the_saved_one(frame):
    write(Feature("amount", "number", cuts=[2000, 4000]), target=Target("bad", 1, weight="w"))
    with editing(frame) as page:
        shown = page.edit("amount", "move_cut", cut=1, to="5,000")
    for side, cuts in {"current": (2000, 5000), "saved": (2000, 4000)}.items():
        bins = amount_bins(frame, *cuts)
        events, others = ((frame.w * (frame.bad == y)).groupby(bins).sum() for y in (1, 0))
        woe = np.log(others / others.sum() / (events / events.sum()))
        iv = (others / others.sum() - events / events.sum()) * woe
        rates = events / (events + others)
        assert column(shown, "rows", side) == bins.value_counts().sort_index().tolist()
        shares = 100 * (events + others) / frame.w.sum()
        assert column(shown, "share", side) == pytest.approx(list(shares), abs=0.051)
        assert column(shown, "rate", side) == pytest.approx(list(100 * rates), abs=0.0051)
        assert column(shown, "WoE", side) == pytest.approx(list(woe), abs=5.1e-5)
        assert column(shown, "IV", side) == pytest.approx(list(iv), abs=5.1e-5)
        ids = duckdb.sql(f"SELECT {shown[side]['sql']} FROM frame").df().amount_group
        assert ids.tolist() == bins.replace(99, -3).tolist()
        if side == "current":
            scored = {"y_true": frame.bad, "y_score": bins.map(rates), "sample_weight": frame.w}
            false, true, _ = roc_curve(**scored)
            gini, ks = 2 * roc_auc_score(**scored) - 1, max(true - false)
            expected = {"IV": iv.sum(), "Gini": gini, "KS": ks, "bins": 3}
            assert measures(shown) == pytest.approx(expected, abs=5.1e-5)
        else:
            assert float(shown["measures"][0]["saved"]) == pytest.approx(iv.sum(), abs=5.1e-5)


def test_a_continuous_target_has_means(frame):
    write(Feature("amount", "number", cuts=[2000]), target=Target("loss"))
    with editing(frame) as page:
        shown = page.edit("amount", "add_cut", at="4000")
    by_bin = frame.loss.groupby(amount_bins(frame, 2000, 4000))
    assert column(shown, "mean") == pytest.approx(by_bin.mean().tolist(), abs=1e-3)
    r2 = r2_score(frame.loss, by_bin.transform("mean"))
    assert measures(shown)["R²"] == pytest.approx(r2, abs=5.1e-5)


def test_classes_have_their_shares(frame):
    write(Feature("amount", "number", cuts=[3000]), target=Target("grade", classes=tuple("abc")))
    with editing(frame) as page:
        shown = page.view("amount", **{"class": 1})
    bins = amount_bins(frame, 3000)
    shares = pd.crosstab(bins, frame.grade, normalize="index")
    for name in "abc":
        assert column(shown, f"class {name}") == pytest.approx(list(100 * shares[name]), abs=0.0051)
    assert [span["text"] for span in shown["chart"]["spans"]] == [
        f"{s:.2%}" for s in shares.b.loc[[0, 1]]
    ]
    auc = roc_auc_score(frame.grade, shares.loc[bins], multi_class="ovr")
    assert measures(shown)["AUC"] == pytest.approx(auc, abs=5.1e-5)


@pytest.mark.parametrize("scale", ["steps", "rows"])
@pytest.mark.parametrize("name", ["amount", "age", "opened"])
def test_the_fine_bars_hold_the_rows_between_their_marks(frame, name, scale):
    write(
        Feature("amount", "number", cuts=[2000]),
        Feature("age", "integer", cuts=[40], special=[[-9]]),
        Feature("opened", "date", cuts=["2024-01-01"]),
    )
    with editing(frame) as page:
        chart = page.view(name, scale=scale)["chart"]
    read = pd.Timestamp if name == "opened" else float
    kept = frame[frame[name].notna() & (frame[name] != -9)]
    edges = [read(mark["text"]) for mark in chart["marks"]]
    bars = kept.bad.groupby(pd.Index(edges).searchsorted(kept[name], "right"))
    assert chart["scale"] == scale
    assert 15 < len(chart["bars"]) <= 64
    for place, outcomes in bars:
        words = f": {len(outcomes):,} rows, event rate {outcomes.mean():.2%}"
        assert chart["bars"][place]["text"].endswith(words)
        assert chart["bars"][place]["height"] == round(len(outcomes) / bars.size().max(), 4)
    [cut] = chart["cuts"]
    under = sum(edge < read(cut["text"]) for edge in edges)
    assert under <= cut["at"] <= under + 1
    places = [stop["at"] for stop in chart["stops"]]
    assert places == sorted(places)


def test_a_merged_bin_still_shows_its_own_rows_and_a_broken_limit_is_named(frame):
    how = {"method": "optimal", "trend": "ascending", "max_bins": 3}
    bin2sql.fit(frame, "bad", {"amount": how}, folds=0).save()
    with editing(frame) as page:
        page.edit("amount", "send", which="missing", to=0)
        shown = page.edit("amount", "add_cut", at="500")
    missing = frame.bad[frame.amount.isna()]
    figures = shown["current"]["table"]["lines"][-1]["figures"]
    assert (figures["rows"], figures["rate"]) == (str(len(missing)), f"{missing.mean():.2%}")
    assert shown["current"]["broken"][0] == "max_bins=3: there are 4 bins"
    assert shown["current"]["broken"][-1] == "trend=ascending: the rate falls, then rises"
    assert (shown["current"]["trend"], shown["saved"]["trend"]) == ("valley", "ascending")
    assert shown["saved"]["broken"] == []


def test_a_cross_shows_each_combination(frame):
    axes = [Feature("age", "integer", cuts=[40]), Feature("amount", "number", cuts=[3000])]
    write(Feature("both", cross=axes))
    with editing(frame) as page:
        [layer] = page.view("both")["grid"]["layers"]
    by_cell = frame.bad.groupby([(frame.age >= 40).astype(int), amount_bins(frame, 3000)])
    cells = [(own["rows"], own["rate"]) for line in layer["lines"][:2] for own in line]
    assert cells == [(f"{len(own):,}", f"{own.mean():.2%}") for _, own in by_cell]


def test_a_cut_inside_a_range_is_approximate_until_it_is_saved():
    random = np.random.default_rng(1)
    x = random.normal(size=110_000)
    data = {"x": x, "y": (random.random(len(x)) < 0.2).astype(int)}
    write(Feature("x", "number", cuts=[0.5]), target=Target("y", 1))
    with editing(data) as page:
        assert page.view("x")["approximate"] is None
        counts = page.session.current("x").counts
        cell = counts.tally.rows.sum(axis=0)[: len(counts) // 2].argmax()
        cut = float(counts.values[cell] + counts.greatest[cell]) / 2
        shown = page.edit("x", "add_cut", at=repr(cut))
        in_cell = ((x >= counts.values[cell]) & (x <= counts.greatest[cell])).sum()
        assert f"up to {in_cell} of its 110,000 rows" in shown["approximate"]
        assert 0 < column(shown, "rows")[0] - (x < cut).sum() < in_cell
        shown = page.do("save", "x")["feature"]
        assert (shown["approximate"], shown["remark"]) == (None, None)
        assert column(shown, "rows")[0] == (x < cut).sum()
    assert bin2sql.load().table("x").rows[0] == (x < cut).sum()


def test_only_the_first_of_many_features_is_counted_at_the_start_and_none_twice(frame, monkeypatch):
    many = (Feature(f"f{i}", "number", cuts=[i], column="amount") for i in range(200))
    Spec.of(many, Target("bad", 1)).save()
    counted, count = [], ColumnSource.count

    def spy(source, requests, target):
        counted.extend(request.name for request in requests)
        return count(source, requests, target)

    monkeypatch.setattr(ColumnSource, "count", spy)
    with editing(frame) as page:
        assert len(page.do("view")["overview"]["features"]) == 200
        assert counted == ["f0"]
        page.edit("f7", "add_cut", at="3000")
        page.edit("f7", "refit", method="optimal", settings={})
        page.do("undo")
        assert counted == ["f0", "f7"]
        turns = iter([False] * 25 + [True])
        page.session.cache.worker.work_until(
            SimpleNamespace(is_set=turns.__next__), page.session.do_chore
        )
    assert counted[2:] == [f"f{i}" for i in range(8, 32)]


def test_an_engine_is_asked_nothing_after_the_first_count(frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame[["amount", "region", "bad"]].to_sql("loans", connection, index=False)
        rows = {"engine": connection, "where": "region <> 'north'"}
        bin2sql.fit("loans", "bad", "amount", **rows).save()
        with editing(engine=connection) as page:
            queries = []
            connection.set_trace_callback(queries.append)
            shown = page.edit("amount", "add_cut", at="123")
            assert sum(column(shown, "rows")) == (frame.region != "north").sum()
            page.do("save")
            assert queries == []
        assert_as_recounted(engine=connection)


ODD = {
    "empty": ([None] * 60, Feature("x", "number", cuts=[1])),
    "no groups": ([None] * 60, Feature("x", "text", groups=[])),
    "one value": ([5] * 60, Feature("x", "integer", cuts=[])),
    "infinite": ([-np.inf, np.inf, *range(58)], Feature("x", "number", cuts=[9], closed="right")),
    "huge": (np.linspace(-1, 1, 60) * 1.7e308, Feature("x", "number", cuts=[0])),
    "tiny": (np.arange(60) * 5e-324, Feature("x", "number", cuts=[1e-322])),
    "long": (np.arange(60) + 2**62, Feature("x", "integer", cuts=[2**62 + 9])),
    "fractions": (np.arange(60) / 7, Feature("x", "integer", cuts=[4])),
    "grouped fractions": (np.arange(60) / 2, Feature("x", "integer", groups=[[4], [5, 999]])),
    "flag": ([True, False, False] * 20, Feature("x", "number", cuts=[0.5])),
    "boolean": ([True, False, False] * 20, Feature("x", "boolean", groups=[[True], [False]])),
    "zoned": (
        pd.date_range("2024", periods=60, freq="7min", tz="Asia/Tokyo"),
        Feature("x", "timestamptz", cuts=[]),
    ),
    "times": (pd.date_range("2024", periods=60, freq="5h"), Feature("x", "date", cuts=[])),
}


@pytest.mark.parametrize(("values", "feature"), ODD.values(), ids=ODD)
def test_odd_columns_are_shown_and_every_stop_is_a_cut(values, feature):
    data = pd.DataFrame({"x": values, "y": [0, 1, 1, 0] * 15})
    write(feature, target=Target("y", 1))
    with editing(data) as page:
        for scale in ("steps", "rows"):
            shown = page.view("x", scale=scale)
            json.dumps(shown, allow_nan=False)
            assert sum(column(shown, "rows")) == 60
            stops = [stop["text"] for stop in shown["chart"].get("stops", ())]
            cuts = [cut["text"] for cut in shown["chart"].get("cuts", ())]
            for stop in {*stops[:1], *stops[-1:]} - {*cuts}:
                assert stop in [
                    c["text"] for c in page.edit("x", "add_cut", at=stop)["chart"]["cuts"]
                ]
