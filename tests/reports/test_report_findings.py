"""What the report says of limits, edits, missing data, and bins that are easy to misread."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from tests.reports.reading import Written
from tests.scorecards.loans import loans

LOANS = loans(2000)
AGE_DOUBT = (
    "watch | Doubtful feature | age has points, but it seems to tell a person's age, which the law "
    "may protect. To remove it, give --protected 'age'."
)


@pytest.fixture
def saved(tmp_path):
    """A spec with a card, and its source, in a folder that is named after somebody."""
    (folder := tmp_path / "jdoe").mkdir()
    LOANS.to_parquet(source := folder / "loans.parquet")
    spec = bin2sql.fit(source, "bad", ["age", "secured"], holdout=0.3, folds=0)
    return bin2sql.scorecard(spec, bands=4), source


def test_a_source_that_is_gone_is_said_and_the_recorded_figures_stand(saved, tmp_path, caplog):
    spec, source = saved
    source.unlink()
    report = Written(tmp_path, spec)
    assert report.findings == [
        "watch | Data | The development rows could not be read from their source.",
        AGE_DOUBT,
    ]
    assert "loans.parquet" in caplog.text
    assert "jdoe" not in report.page.html
    assert "Not measured: no rows were read" in report.page.sentences["Correlations"]
    assert "Not measured" in report.page.sentences["Development against holdout"]
    assert "ROC curve was not measured" in report.page.sentences["Scorecard"]
    fit, recorded = spec.scorecard.fit, report.table("Scorecard", "performance", "sample")
    assert dict(recorded.auc) == {
        "development, as recorded": fit.fitted.auc,
        "holdout, as recorded": fit.held_out.auc,
    }
    assert list(report.table("Scorecard", "bands_holdout").rows) == [
        band.rows for band in fit.held_out.bands
    ]
    assert list(report.table("Data", "samples").rows) == [fit.fitted.rows]

    again = Written(tmp_path, spec, development=LOANS)
    measured = again.table("Scorecard", "performance", "sample").auc
    assert dict(measured) == pytest.approx(
        {"development": fit.fitted.auc, "holdout": fit.held_out.auc}, abs=1e-6
    )
    with pytest.raises(Bin2SqlError, match="nowhere"):
        bin2sql.report(spec, tmp_path / "a.html", development=tmp_path / "nowhere.csv")


@pytest.mark.parametrize("changed", [LOANS[1:], LOANS.assign(bad=1 - LOANS.bad)])
def test_a_source_that_changed_is_not_taken_for_the_development_rows(saved, tmp_path, changed):
    spec, source = saved
    changed.to_parquet(source)
    report = Written(tmp_path, spec)
    assert "no longer gives the spec's counts for age, secured" in report.findings[0]
    assert list(report.table("Data", "samples")["sample"]) == ["development, as recorded"]


def test_a_card_that_was_recounted_on_other_rows_gives_its_gini_there(saved, tmp_path, cli):
    spec, _ = saved
    whole = bin2sql.scorecard(bin2sql.fit(LOANS, "bad", ["age", "secured"], folds=0), LOANS)
    shuffled = LOANS.assign(bad=np.random.default_rng(0).permutation(LOANS.bad))
    recounted = bin2sql.recount(whole, shuffled, folds=0)
    gini = 2 * roc_auc_score(shuffled.bad, -whole.transform(shuffled, "score").score) - 1
    sentence = f"since been recounted on, its Gini is {gini:z.4f}."
    recounted.save()
    assert sentence in cli("show").stdout
    [finding] = [line for line in Written(tmp_path, recounted).findings if sentence in line]
    assert finding.startswith("alert | Scorecard | The card's recorded figures are of the rows")

    bin2sql.recount(spec, folds=0).save("same.yml")
    assert "recounted on" not in cli("show", "--spec", "same.yml").stdout


def test_an_empty_holdout_is_said(saved, tmp_path):
    spec = bin2sql.fit(saved[1], "bad", ["age"], holdout="n < 0", folds=0)
    assert Written(tmp_path, spec).findings == ["watch | Data | The source has no holdout rows."]


def test_the_source_can_be_left_unread(saved, cli, tmp_path):
    saved[0].save()
    cli("report", "-o", "a.html", "--no-recorded")
    assert "were not read, as was asked" in (tmp_path / "a.html").read_text()
    cli("report", "-o", "a.html", "--no-recorded", "--development", saved[1])
    assert "gave the spec&#39;s counts" in (tmp_path / "a.html").read_text()


def test_new_rows_without_the_target_give_shares_only(saved, tmp_path):
    report = Written(tmp_path, saved[0], LOANS.drop(columns="bad"))
    assert "watch | Data | The new rows have no usable bad, so only shares are shown." in (
        report.findings
    )
    assert list(report.table("Scorecard", "bands_new")) == ["band", "rows", "share"]
    assert "new_rate" not in report.table("age", "new")


def test_reversal_miscalibration_and_too_few_rows(saved, tmp_path):
    findings = Written(tmp_path, saved[0], LOANS.assign(bad=1 - LOANS.bad)).findings
    reversals = {found.split(" | ")[1] for found in findings if "order is reversed" in found}
    assert reversals == {"age", "secured", "Scorecard"}
    assert any(f"for the new rows, which have {1 - LOANS.bad.mean():.2%}" in f for f in findings)
    assert Written(tmp_path, saved[0], LOANS).findings == [AGE_DOUBT]
    report = Written(tmp_path, saved[0], LOANS[:12])
    assert set(report.table("Features", "overview").new_psi) == {"not measured"}
    assert "watch | Drift | The new rows are too few to measure it." in report.findings


def test_limits_edits_notes_and_what_was_left_out(tmp_path):
    frame = LOANS[["age", "debt", "income", "region", "secured", "noise", "bad"]]
    frame = frame.assign(debt=frame.debt + 3000 * frame.bad)
    spec = bin2sql.fit(frame, "bad", method="optimal", settings={"step": 5, "min_events": 20})
    spec = spec.split("age", 79).split("debt", 10_005)
    spec = bin2sql.recount(spec.set_labels("secured", ["no", "yes"]), frame)
    spec = spec.with_features([replace(spec.feature("age"), note="79 is <b>the</b> policy limit")])
    report = Written(tmp_path, spec.split("income", 5))

    limits = report.table("Limits", "limits", "limit").rename(lambda name: name.replace(".0", ""))
    assert list(limits.loc["step=5"]) == [3, 2, 1, 0]
    assert limits.not_judged["min_events=20"] == 1
    unmet = report.table("Limits", "unmet").set_index(["feature", "limit"])
    oldest = frame[frame.age >= 79].bad
    assert min(oldest.sum(), len(oldest) - oldest.sum()) < 20
    assert unmet.state["age", "min_events=20"] == "broken"
    assert unmet.state["income", "min_events=20"] == "not judged"
    assert set(report.table("region", "limits").state) == {"met"}

    edits = report.table("Manual edits", "edits", "feature")
    assert edits.to_dict("split")["data"] == [
        ["bins edited after optimal", "current", "79 is <b>the</b> policy limit"],
        ["bins edited after optimal", "current", "no note"],
        ["bins edited after optimal", "to be recounted", "no note"],
        ["labels edited after optimal", "current", None],
    ]
    assert "Note: 79 is <b>the</b> policy limit" in report.page.sentences["age"]
    assert "no cross-validated signal" in report.table("Left out", "columns", "column").why["noise"]
    assert report.findings[0].startswith("alert | age | It breaks ")


def test_a_close_pair_in_the_card_is_found_among_many_closer_ones(tmp_path):
    copies = {f"copy_{n}": {"column": "region"} for n in range(11)}
    frame = LOANS.assign(years=LOANS.age + LOANS.n % 9)
    spec = bin2sql.fit(frame, "bad", {"age": None, "years": None, **copies}, folds=0)
    spec = bin2sql.scorecard(spec, frame, keep=["age", "years"])
    report = Written(tmp_path, spec, development=frame)
    assert list(report.table("Correlations", "pairs").in_scorecard)[50:] == ["both"]
    assert sum("both have points" in finding for finding in report.findings) == 1


def test_an_edited_or_stale_card(saved, tmp_path):
    spec = saved[0]
    edited = replace(spec, scorecard=replace(spec.scorecard, base=spec.scorecard.base + 40))
    report = Written(tmp_path, edited)
    assert list(report.table("Manual edits", "edits").change) == ["points edited after their fit"]
    assert any("It predicts a rate of" in finding for finding in report.findings)
    stale = Written(tmp_path, bin2sql.recount(spec.split("age", 77)))
    assert any(found.startswith("alert | Scorecard | It is stale") for found in stale.findings)
    signed = [own.page.sentences["Sign-off"] for own in (report, stale, Written(tmp_path, spec))]
    assert len(set(signed)) == 3


@pytest.mark.parametrize("target", ["bad", "debt"])
def test_shrunk_rates_stand_beside_raw_ones_and_an_empty_bin_has_none(tmp_path, cli, target):
    frame = LOANS.assign(shop=[f"S{n % 60}" for n in LOANS.age])
    frame["debt"] += 100 * frame.age
    spec = bin2sql.fit(frame, target, {"shop": "shrunk_jenks"}, folds=0)
    found = spec.transform(frame, ["id", "rate"])
    groups = found.assign(raw=frame[target]).groupby(found.shop_group.rename("id"))
    expected = groups.agg(rate=("raw", "mean"), shrunk_rate=("shop_rate", "first"))
    assert not np.allclose(expected.rate, expected.shrunk_rate)
    expected.loc[-3] = None
    report = Written(tmp_path, spec)
    report.expect("shop", "bins", expected)
    assert report.table("shop", "bins", "label").rate["total"] == pytest.approx(
        frame[target].mean()
    )
    assert ">shrunk</text>" in report.page.html
    spec.save()
    shown = cli("show").stdout
    assert f"shrunk {'rate' if target == 'bad' else 'mean'}" in shown
    missing = next(line for line in shown.splitlines() if " missing " in line)
    assert f"{frame[target].mean():.2%}" not in missing


def test_a_merged_rare_bin_is_named_in_the_chart_the_table_and_its_list(tmp_path):
    feature = Feature("pet", "text", groups=[["cat"], ["dog"]], rare=["yak"], merge={"rare": 1})
    rows = {"pet": ["cat", "dog"] * 30 + ["yak"] * 3, "y": [0, 0, 1] * 21}
    report = Written(tmp_path, bin2sql.recount(Spec.of([feature]), rows, "y"))
    assert "group 1 + rare: dog, yak" in report.page.svg("f-pet", "Bins of").itertext()
    assert report.table("pet", "bins", "id").merged[1] == "rare"
    assert "Rare categories, merged into bin 1: group 1" in report.page.html
    assert report.table("pet", "rare").to_numpy().tolist() == [["yak", 3, pytest.approx(1 / 3)]]


def test_small_rates_keep_their_digits(tmp_path):
    rows = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1] * 2, "n": [999_896, 104, 999_857, 143]})
    spec = bin2sql.recount(Spec.of([Feature("x", "integer", cuts=[1])]), rows, "y", count="n")
    report = Written(tmp_path, spec, development=rows)
    assert list(report.page.tables["x", "bins"].rate[:2]) == ["0.0104%", "0.0143%"]
    [cell] = [c for c in next(report.book["x"].iter_rows(2, 2)) if c.value == 0.000104][1:]
    assert cell.number_format == "#,##0.0000%"
    assert list(report.table("Data", "samples").rows) == [2_000_000]


def test_no_chart_is_a_single_dot(tmp_path):
    frame = LOANS.assign(same=1, wave="only")
    spec = bin2sql.fit(frame, "bad", {"same": None, "secured": "jenks"}, folds=0)
    assert len(spec.feature("secured").fit.scores) <= 1
    page = Written(tmp_path, bin2sql.scorecard(spec, frame, bands=1), frame, by="wave").page
    titles = {svg.partition("</title>")[0] for svg in page.html.split("<title>")[2:]}
    drawn = {title for title in titles if ":" not in title}
    assert drawn == {"Bins of secured", "ROC", "Acceptance and risk"}
    assert "nothing to chart" in page.sentences["same"]
    assert list(page.tables["secured", "periods"].period) == ["only"]


def test_an_outage_among_rows_with_no_target_shows_in_the_features_table(tmp_path):
    spec = bin2sql.fit(LOANS, "bad", ["age"], folds=0)
    is_late = LOANS.n >= 1500
    new = LOANS.assign(bad=LOANS.bad.mask(is_late), age=LOANS.age.mask(LOANS.n >= 1700))
    table = Written(tmp_path, spec, new).table("age", "new", "label")
    assert list(table.loc["missing", ["new_rows", "with_target", "new_share"]]) == [300, 0, 0.15]
    assert list(table.loc["total", ["new_rows", "with_target"]]) == [2000, 1500]
    assert table.new_rate["total"] == pytest.approx(LOANS.bad[~is_late].mean())


def test_new_rows_with_no_weight_column_keep_their_outcomes(tmp_path):
    spec = bin2sql.fit(LOANS, "bad", ["age"], weight="w", folds=0)
    table = Written(tmp_path, spec, LOANS.drop(columns="w")).table("age", "new", "label")
    assert table.new_rate["total"] == pytest.approx(LOANS.bad.mean())


def test_edited_points_are_a_finding_and_are_not_called_fitted(saved, tmp_path):
    spec, _ = saved
    assert "Fitted by logistic" in Written(tmp_path, spec).page.sentences["Scorecard"]
    card = spec.scorecard
    first, *others = card.features["age"].bins
    age = replace(card.features["age"], bins=(replace(first, points=first.points + 9), *others))
    edited = replace(spec, scorecard=replace(card, features={**card.features, "age": age}))
    report = Written(tmp_path, edited)
    assert "Fitted by logistic" not in report.page.sentences["Scorecard"]
    assert any("Scorecard | Its points" in line and "by hand" in line for line in report.findings)


def test_a_card_that_weakened_and_is_miscalibrated_has_one_alert_for_each(saved, tmp_path):
    spec, _ = saved
    new = LOANS.assign(bad=(LOANS.n % 10 < 7).astype(int), month=LOANS.n // 1000)
    report = Written(tmp_path, spec, new, by="month")
    weakened, miscalibrated = (line for line in report.findings if "| Scorecard |" in line)
    assert weakened.startswith("alert | Scorecard | It has weakened: its Gini falls from ")
    assert f"{spec.scorecard.fit.fitted.gini:.3f} in development" in weakened
    assert miscalibrated.startswith("alert | Scorecard | It is miscalibrated")
    assert miscalibrated.endswith("which have 70.00%.")
    assert set(report.table("Drift", "periods").score_state) == {"weakened, miscalibrated"}
