"""Cross-validated strength, and the columns that a whole-table fit leaves out for want of it."""

import json
import logging
import re
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.fitting.folds import folds_of
from bin2sql.sources.base import Request
from bin2sql.sources.frame import FrameSource


def loans(rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    x, grade = rng.normal(size=rows).round(3), rng.integers(0, 6, rows)
    risk = x + grade / 3
    return pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.05, np.nan, x),
            "grade": np.array(list("ABCDEF"))[grade],
            "noise": rng.normal(size=rows),
            "shop": rng.integers(0, 40, rows).astype(str).astype(object) + "s",
            "bad": (risk + rng.logistic(size=rows) > 2).astype(int),
            "loss": risk + rng.normal(size=rows),
            "kind": np.array(list("abc"))[np.digitize(risk + rng.normal(size=rows), [0, 2])],
            "w": rng.lognormal(size=rows).round(2),
        }
    )


def noise(rows, columns, seed=1):
    rng = np.random.default_rng(seed)
    kinds = [
        lambda: rng.normal(size=rows),
        lambda: rng.integers(0, 12, rows),
        lambda: rng.random(rows) < 0.2,
        lambda: rng.integers(0, 8, rows).astype(str),
        lambda: rng.integers(0, 45, rows).astype(str),
    ]
    return pd.DataFrame({f"n{i}": kinds[i % len(kinds)]() for i in range(columns)})


def strengths(spec):
    return {name: feature.counted.strength for name, feature in spec.features.items()}


def test_the_held_out_iv_is_the_pooled_sum_under_each_folds_own_woe():
    frame = loans()
    spec = bin2sql.fit(frame, "bad", {"grade": {"groups": [[g] for g in "ABCDEF"]}})
    [counts] = FrameSource(frame).count([Request("grade")], spec.target)
    totals, expected, dealt = np.bincount(frame.bad), 0.0, 0
    for training, held in folds_of(counts, 5):
        good, bad = training.tally.rows / training.tally.rows.sum(axis=1, keepdims=True)
        expected += (held.tally.rows[0] / totals[0] - held.tally.rows[1] / totals[1]) @ np.log(
            good / bad
        )
        dealt += held.tally.rows
    assert dealt.tolist() == pd.crosstab(frame.bad, frame.grade).to_numpy().tolist()
    assert spec.feature("grade").counted.held_out == pytest.approx(expected, abs=1e-9)


def test_the_figures_foretell_those_of_new_rows():
    frame, new = loans(), loans(100_000, seed=5)
    how = {"x": None, "noise": {"method": "quantile", "bins": 100}}
    spec = bin2sql.fit(frame, "bad", how)
    woe = spec.transform(new, "woe")
    real = woe[new.bad == 0].mean() - woe[new.bad == 1].mean()
    assert spec.feature("x").counted.held_out == pytest.approx(real["x_woe"], rel=0.15)
    assert spec.feature("noise").counted.iv > 0.1
    assert spec.feature("noise").counted.held_out == pytest.approx(0, abs=0.04)

    spec = bin2sql.fit(frame, "loss", how)
    for name, strength in strengths(spec).items():
        on_old, on_new = (
            r2_score(f.loss, spec.transform(f, "rate")[f"{name}_rate"]) for f in (frame, new)
        )
        assert strength.in_sample == pytest.approx(on_old)
        assert strength.held_out == pytest.approx(on_new, abs=0.03)

    found = strengths(bin2sql.fit(frame, "kind", how))
    assert found["x"].held_out == pytest.approx(found["x"].in_sample, abs=0.02)
    assert found["noise"].in_sample > 0.57
    assert found["noise"].held_out == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize(
    ("target", "weight"), [("bad", None), ("bad", "w"), ("loss", None), ("kind", "w")]
)
def test_every_source_gives_the_same_figures(tmp_path, target, weight):
    frame = loans()
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "loans.csv", index=False)
    features = {
        "x": None,
        "shop": None,
        "sum": {"sql": "x + noise"},
        "pair": {"cross": ["x", "grade"]},
    }
    expected = strengths(bin2sql.fit(frame, target, features, weight=weight))
    assert all(expected[name].z > 5 for name in ("x", "sum", "pair"))
    with duckdb.connect() as connection:
        connection.register("loans", frame)
        for data, engine in ((tmp_path / "loans.csv", None), ("loans", connection)):
            spec = bin2sql.fit(data, target, features, weight=weight, engine=engine)
            assert strengths(spec) == expected
    assert strengths(bin2sql.recount(spec, frame)) == expected


def test_a_long_column_gives_the_same_figure_when_an_engine_counts_it_in_ranges():
    rng, rows = np.random.default_rng(0), 300_000
    x = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "skewed": np.where(rng.random(rows) < 0.02, -9, np.exp(2 * x)),
            "moment": pd.Timestamp("2020-01-01") + pd.to_timedelta((x * 1e12).astype(int), "us"),
            "y": (x + rng.logistic(size=rows) > 2).astype(int),
        }
    )
    how = {"skewed": {"special": [[-9]]}, "moment": "optimal"}
    ours = strengths(bin2sql.fit(frame, "y", how))
    theirs = strengths(bin2sql.fit(duckdb.from_df(frame), "y", how))
    for name in how:
        assert (theirs[name].held_out, theirs[name].z) == (ours[name].held_out, ours[name].z)


@pytest.mark.parametrize(
    ("target", "weight"),
    [("bad", None), ("bad", "w"), ("loss", None), ("loss", "w"), ("kind", None)],
)
def test_a_whole_table_fit_keeps_signal_and_leaves_out_noise(target, weight):
    frame = loans()[["x", "grade", target, *filter(None, [weight])]].join(noise(4000, 40))
    spec = bin2sql.fit(frame, target, weight=weight)
    assert list(spec.features)[:2] == ["x", "grade"]
    assert len(spec.features) <= 2 + 5
    assert {*spec.features, *spec.left_out} == set(frame) - {target, weight}
    assert all(re.match("it shows no .*signal", reason) for reason in spec.left_out.values())


def heavy_tailed(kind, rows=2000):
    """A target that follows x and its sign, with a few amounts that dwarf the rest."""
    rng = np.random.default_rng(4)
    x = rng.normal(size=rows).round(2)
    ordinary = 0.5 * x + rng.normal(size=rows)
    amounts = {
        "outlier": np.append(ordinary[:-1], 1e5),
        "low outlier": np.append(ordinary[:-1], -1e9),
        "lognormal": np.exp(2.5 * ordinary),
        "mostly 0": np.where(ordinary > 1.5, rng.lognormal(5, 2, rows), 0),
    }
    return pd.DataFrame({"x": x, "sign": np.where(x > 0, "plus", "minus"), "y": amounts[kind]})


@pytest.mark.parametrize("kind", ["outlier", "low outlier", "lognormal", "mostly 0"])
def test_extreme_amounts_neither_make_nor_hide_signal(kind):
    rng = np.random.default_rng(0)
    chance = pd.DataFrame({f"n{i}": rng.integers(0, 400, 2000) for i in range(60)})
    frame = heavy_tailed(kind).join(chance)
    figures = strengths(bin2sql.fit(frame, "y", ["x", "sign", *chance]))
    assert min(figures["x"].z, figures["sign"].z) > 3
    assert len([name for name in chance if figures[name].z >= 2.33]) <= 6
    assert max(figures[name].held_out for name in chance) < 0.005


@pytest.mark.parametrize("roles", [{}, {"weight": "n"}, {"count": "n"}], ids=str)
def test_a_heavy_tailed_target_has_the_same_figures_on_every_source(tmp_path, roles):
    frame = heavy_tailed("lognormal").assign(n=[1, 2] * 1000)
    frame.loc[:9, "y"] = np.nan
    frame.to_parquet(tmp_path / "claims.parquet")
    spec = bin2sql.fit(frame, "y", ["x", "sign"], **roles)
    for data in (tmp_path / "claims.parquet", duckdb.from_df(frame)):
        assert strengths(bin2sql.fit(data, "y", ["x", "sign"], **roles)) == strengths(spec)
    assert strengths(bin2sql.recount(spec, frame)) == strengths(spec)


def test_the_weak_columns_share_one_line(cli):
    loans()[["x", "noise", "bad"]].assign(flat=1).to_csv("loans.csv", index=False)
    said = cli("fit", "loans.csv", "--target", "bad").stderr.splitlines()
    assert [line for line in said if line.startswith("Left out")] == [
        "Left out, with no signal: noise, flat."
    ]


def test_what_is_named_or_in_the_spec_or_cannot_be_judged_stays(caplog):
    frame = loans()[["x", "noise", "bad"]]
    assert list(bin2sql.fit(frame, "bad").features) == ["x"]
    named = bin2sql.fit(frame, "bad", ["noise"])
    assert set(bin2sql.fit(frame, into=named, all_columns=True).features) == {"x", "noise"}
    assert len(bin2sql.fit(frame, "bad", settings={"noise.max_bins": 4}).features) == 2
    assert len(bin2sql.fit(frame[:60], "bad").features) == 2
    assert list(bin2sql.fit(frame[["noise", "bad"]], "bad").features) == ["noise"]
    assert "No column shows a signal" in caplog.text
    unmeasured = bin2sql.fit(frame, "bad", folds=0)
    assert [f.counted.held_out for f in unmeasured.features.values()] == [None, None]
    with pytest.raises(Bin2SqlError, match="`folds` takes a whole number from 2 to 100"):
        bin2sql.fit(frame, "bad", folds=1)


def test_account_numbers_are_ids_and_amounts_are_not(caplog):
    caplog.set_level(logging.INFO)
    numbers = 600_000_000 + np.random.default_rng(0).choice(10**8, 500, replace=False)
    frame = pd.DataFrame({"CLIENTNUM": numbers, "turnover": numbers, "y": numbers % 2})
    assert list(bin2sql.fit(frame, "y", folds=0).features) == ["turnover"]
    assert "CLIENTNUM: it looks like an id" in caplog.text


def test_recount_refits_fitted_bins_in_each_fold_and_leaves_edited_ones():
    frame = loans()
    how = {"method": "optimal", "trend": "none", "max_bins": 20, "min_share": 0.01}
    fitted = bin2sql.fit(frame, "bad", {"noise": how})
    assert strengths(bin2sql.recount(fitted, frame)) == strengths(fitted)
    assert fitted.feature("noise").counted.strength.z < 2.33
    # Taken as given, cuts that were chosen on these very rows do seem to hold up.
    given = fitted.with_features([replace(fitted.feature("noise"), fit=None)])
    assert bin2sql.recount(given, frame).feature("noise").counted.strength.z > 3
    assert fitted.split("noise", 9).summary().held_out_iv.isna().all()


def test_it_is_saved_outside_the_digest_and_shown_and_ranked_by(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    frame = loans()[["noise", "grade", "shop", "bad"]]
    frame.to_csv("loans.csv", index=False)
    many = ["--set", "noise.method=quantile", "--set", "noise.bins=400"]
    printed = cli("fit", "loans.csv", "--target", "bad", *many).stdout
    spec = bin2sql.load()
    noisy, grade = (spec.feature(name).counted for name in ("noise", "grade"))
    assert noisy.iv > grade.iv > grade.held_out > noisy.held_out
    assert list(spec.summary().feature) == ["grade", "noise"]
    assert re.search(
        rf"cross-validated IV.*grade .*{grade.iv:.4f} +{grade.held_out:.4f}.*noise",
        printed,
        re.DOTALL,
    )
    assert (
        f"{grade.iv:.4f} in sample and {grade.held_out:.4f} cross-validated" in cli("show").stdout
    )
    shown = json.loads(cli("show", "--json").stdout)
    assert shown["features"]["grade"]["held_out_iv"] == grade.held_out
    assert list(shown["left_out"]) == ["shop"]
    bin2sql.report(spec, "bins.html")
    page = (tmp_path / "bins.html").read_text()
    assert page.index(f">{grade.held_out:.4f}<") < page.index(f">{noisy.iv:.4f}<")
    assert re.search(">shop</td><td[^>]*>it shows no signal", page)
    bin2sql.report(spec, "bins.xlsx")
    assert pd.read_excel("bins.xlsx", engine="openpyxl").held_out_iv[0] == pytest.approx(
        grade.held_out
    )

    path = tmp_path / "bins.yml"
    path.write_text(re.sub(r" *strength: .*\n", "", path.read_text()))
    assert bin2sql.load().feature("grade").counted == replace(grade, strength=None)
