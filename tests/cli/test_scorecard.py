"""From a file to a card, and then editing, comparing and showing it."""

import json
import re
from pathlib import Path

import duckdb
import jsonschema
import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

import bin2sql
from bin2sql.spec.io.schema import json_schema
from tests.scorecards.loans import carded, loans
from tests.spec.cards import CARD_VALUES

LOANS = loans()


@pytest.fixture(scope="module")
def first_run():
    """What the first test's two commands printed and saved, which the others start from."""
    return {}


@pytest.fixture
def printed(cli, first_run):
    LOANS.drop(columns=["n", "w"]).to_csv("loans.csv", index=False)
    if not first_run:
        cli("fit", "loans.csv", "--target", "bad")
        first_run["printed"] = cli("scorecard", "--pdo", "40", "--bands", "500,550").stdout
        first_run["spec"] = Path("bins.yml").read_text()
    Path("bins.yml").write_text(first_run["spec"])
    return first_run["printed"]


def edit(pattern, new, count=1):
    text, made = re.subn(pattern, new, Path("bins.yml").read_text(), count=count)
    assert made
    Path("bins.yml").write_text(text)


def scores(spec):
    return spec.transform(LOANS, "score").score


def test_two_commands_give_a_card(cli, printed):
    spec = bin2sql.load()
    auc = roc_auc_score(LOANS.bad, -scores(spec))
    assert re.search(rf"fitted +4,000 +{auc:.4f} +{2 * auc - 1:.4f}", printed)
    low = LOANS.bad[scores(spec) < 500]
    assert re.search(rf"under 500 +{len(low):,} +{low.mean():.2%}", printed)
    south = spec.transform(LOANS[LOANS.region == "south"], "points").region_points.iloc[0]
    assert re.search(rf" {south} +south\n", printed)
    assert re.search(r"noise +it shows no signal", printed)
    assert printed in cli("show").stdout
    jsonschema.validate(yaml.safe_load(Path("bins.yml").read_text()), json_schema())

    before = Path("bins.yml").read_text()
    shown = json.loads(cli("scorecard", "--json").stdout)
    assert Path("bins.yml").read_text() == before
    assert shown["performance"][0]["auc"] == pytest.approx(auc, abs=1e-6)
    assert [line["points"] for line in shown["points"]] == spec.points().points.tolist()


def test_a_failure_leaves_the_spec(cli, printed):
    before = Path("bins.yml").read_text()
    failure = cli("scorecard", "--holdout", "bad = 0 AND age < 20", status=2)
    assert "both classes" in failure.stderr
    assert Path("bins.yml").read_text() == before


def test_edited_points_are_the_model_and_are_not_lost(cli, printed):
    old = bin2sql.load()
    old.save("old.yml")
    was = old.scorecard.features["secured"].by_id[0]
    edit(rf"(?s)(scorecard:.*?secured:.*?points: ){was}", rf"\g<1>{was - 60}")
    hit = (old.transform(LOANS).secured_group == 0).to_numpy()
    assert (scores(bin2sql.load()) == scores(old) - 60 * hit).all()
    assert "AUC" not in cli("show").stdout.partition("Scorecard\n")[2]

    found = cli("diff", "old.yml", "--data", "loans.csv", status=1).stdout
    assert f"points of id 0: {was} -> {was - 60}" in found
    assert f"0 score higher and {hit.sum():,} lower, by -60 to +0 points" in found
    assert f"from {scores(old).mean():.1f} to {scores(old).mean() - 60 * hit.mean():.1f}" in found
    fell = (hit & scores(old).between(500, 549)).sum()
    assert re.search(rf"500 to 549 +under 500 +{fell:,} ", found)

    assert "--force" in cli("scorecard", status=2).stderr
    cli("scorecard", "--force")
    assert cli("diff", "old.yml").stdout == "No changes.\n"


def test_a_refit_is_compared_band_by_band(cli, printed):
    old = bin2sql.scorecard(bin2sql.load(), bands=3)
    new = bin2sql.scorecard(old, max_features=2)
    found = bin2sql.diff(old, new, "loans.csv")
    assert bin2sql.Change("region", "scorecard", "present", None) in found.changes
    ranks = [spec.transform(LOANS, "band").band.cat.codes for spec in (old, new)]
    assert old.scorecard.bands.cuts != new.scorecard.bands.cuts
    assert sum(move.rows for move in found.scores.bands) == (ranks[0] != ranks[1]).sum()
    assert found.scores.higher == (scores(new) > scores(old)).sum()


def test_comparing_a_specs_features_leaves_its_pairs_alone(cli, printed):
    cli("scorecard", "--pairs", "1")
    before = bin2sql.load()
    [pair] = before.features.keys() - before.own_features
    cli("compare", "-m", "optimal", "--folds", "2", "--save")
    assert bin2sql.load().feature(pair) == before.feature(pair)


def test_editing_bins_makes_the_card_stale_until_it_is_fitted(cli, printed):
    edit(r"(?s)(scorecard:.*?    age:\n)", r"\1      reason: R12\n")
    edit(r"cuts: \[500, 550\]", "cuts: [480, 520]\n    labels: [C, B, A]")
    bin2sql.load().split("age", 70).save()
    assert "stale" in cli("generate", "--dialect", "hive", "--value", "points", status=2).stderr
    assert "The scorecard is stale: the bins of age" in cli("show").stdout
    cli("scorecard")
    spec = bin2sql.load()
    assert 70 in spec.feature("age").cuts
    assert (spec.scorecard.scaling.pdo, spec.scorecard.features["age"].reason) == (40, "R12")
    found = spec.transform(LOANS, ["score", "band"])
    assert ((found.band == "B") == found.score.between(480, 519)).all()


def test_bands_that_were_set_keep_their_probabilities_on_a_new_scale(cli, printed):
    cli("scorecard", "--points", "1000", "--odds", "25", "--pdo", "100")
    # 500 and 550 stood for odds of 50 / 2 ** 2.5 and 50 / 2 ** 1.25.
    assert bin2sql.load().scorecard.bands.cuts == (850, 975)
    cli("scorecard", "--points", "600", "--odds", "50", "--pdo", "40")
    assert bin2sql.load().scorecard.bands.cuts == (500, 550)
    cli("scorecard", "--pdo", "20", "--bands", "540,541")
    assert bin2sql.load().scorecard.bands.cuts == (540, 541)
    assert "fall on one score" in cli("scorecard", "--pdo", "5", status=2).stderr


def test_a_card_with_no_scaling_has_no_probability_anywhere(cli, printed):
    with_scaling = bin2sql.load()
    with_scaling.save("old.yml")
    edit(r"  scaling: .*\n", "")
    assert (scores(bin2sql.load()) == scores(with_scaling)).all()
    generate = ["generate", "--dialect", "hive"]
    for command in (["apply", "loans.csv", "-o", "out.csv"], generate, ["check"]):
        assert "no `scaling`" in cli(*command, "--value", "probability", status=2).stderr
    cli("recount")
    cli("check", "--data", "loans.csv")
    cli("report", "-o", "report.html", "--data", "loans.csv")
    shown, drifted = cli("show").stdout, cli("drift", "loans.csv").stdout
    for text in (shown, drifted, Path("report.html").read_text().partition("<body")[2]):
        assert not re.search("predicted rate|Brier|odds are 50|a probability of", text)
    assert json.loads(cli("show", "--json").stdout)["scorecard"]["scaling"] is None
    assert "scaling" in cli("diff", "old.yml", status=1).stdout
    assert "Give --bands" in cli("scorecard", "--force", status=2).stderr


@pytest.mark.parametrize("names_its_target", [True, False])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("positive: 1", "positive: 0"),
        ("target: bad", "target: secured"),
        ("positive: 1", "positive: 1\nweight: debt"),
    ],
)
def test_an_edit_to_the_target_makes_the_card_stale(cli, old, new, names_its_target):
    LOANS.to_parquet("loans.parquet")
    cli("fit", "loans.parquet", "--target", "bad", "-f", "age", "-f", "region")
    cli("scorecard", "--keep", "age")
    if not names_its_target:  # as in a spec from an earlier release
        edit(r"  target: \{.*\n", "")
    edit(f"\n{old}\n", f"\n{new}\n")
    for value in CARD_VALUES:
        with pytest.raises(bin2sql.Bin2SqlError, match="stale, as the target"):
            bin2sql.load().transform(LOANS, value)
    with pytest.raises(bin2sql.Bin2SqlError, match="stale, as the target"):
        bin2sql.generate_dbt(bin2sql.load(), "duckdb", ".")
    for command in (["recount"], ["generate", "--dialect", "hive", "--emit", "tables"]):
        assert "stale, as the target" in cli(*command, status=2).stderr
    assert "The scorecard is stale: the target" in cli("show").stdout

    cli("scorecard")
    spec = bin2sql.load()
    weights = LOANS.debt if spec.target.weight else None
    rate = np.average(LOANS[spec.target.name] == spec.target.positive, weights=weights)
    mean = np.average(spec.transform(LOANS, "probability").probability, weights=weights)
    assert mean == pytest.approx(rate, rel=0.05)


def test_a_recount_with_another_weight_keeps_the_card_and_says_so(caplog):
    spec = carded(LOANS, weight="w")
    recounted = bin2sql.recount(spec, LOANS, weight="")
    assert "stay as they were fitted for bad = 1, weighted by w" in caplog.text
    assert (scores(recounted) == scores(spec)).all()


def test_bands_have_equal_shares_of_the_weight(cli):
    frame = LOANS.assign(w=np.where(LOANS.bad, 1.0, 9.5))
    spec = carded(frame, weight="w", bands=4)
    spec.save()
    bands = json.loads(cli("show", "--json").stdout)["scorecard"]["bands"]
    by_band = frame.assign(events=frame.w * frame.bad).groupby(spec.transform(frame, "band").band)
    shares, rates = by_band.w.sum() / frame.w.sum(), by_band.events.sum() / by_band.w.sum()
    assert [band["share"] for band in bands] == pytest.approx(list(shares))
    assert [band["rate"] for band in bands] == pytest.approx(list(rates), abs=1e-6)
    assert [band["rows"] for band in bands] == list(by_band.size())
    assert list(shares) == pytest.approx([0.25] * 4, abs=0.03)


def test_what_was_written_on_a_pair_outlasts_the_next_card(cli, printed):
    cli("scorecard", "--pairs", "1")
    plain = bin2sql.load()
    edit(
        r"\n  age_by_secured:\n", "\n  age_by_secured:\n    note: agreed\n    label_style: words\n"
    )
    edit(r"\n    age_by_secured:\n", "\n    age_by_secured:\n      reason: R9\n")
    cli("scorecard")
    spec = bin2sql.load()
    pair = spec.feature("age_by_secured")
    assert (pair.note, pair.label_style, pair.points.reason) == ("agreed", "words", "R9")
    assert spec.scorecard.digest == plain.scorecard.digest
    warned = cli("scorecard", "--pairs", "0").stderr
    assert "age_by_secured ('agreed')" in warned
    assert "age_by_secured ('R9')" in warned


def test_a_comment_on_a_feature_that_leaves_the_card_is_quoted(cli, printed):
    edit(r"\n    region:\n", "\n    region:  # ask legal\n")
    assert "ask legal" not in cli("scorecard", "--pdo", "20").stderr
    assert "# ask legal" in Path("bins.yml").read_text()
    assert "'# ask legal'" in cli("scorecard", "--max-features", "2").stderr


def test_a_pair_that_was_renamed_is_the_users_own(cli, printed):
    cli("scorecard", "--pairs", "1")
    edit("age_by_secured", "unsecured_youth", count=0)
    cli("scorecard", "--pairs", "0", "--force")
    assert "unsecured_youth" in bin2sql.load().features


def test_the_card_says_what_a_row_of_nulls_scores(cli):
    recipe = {
        "age": {"cuts": [45]},
        "income": {"cuts": [20_000]},
        "owed": {"sql": "coalesce(debt, 0)", "cuts": [7000]},
        "both": {"cross": ["age", "secured"]},
    }
    bins = bin2sql.fit(LOANS, "bad", recipe).send("age", "missing", 1)
    spec = bin2sql.scorecard(bins, LOANS, keep=list(recipe))
    spec.save()
    nulls = "NULL::INT AS age, NULL::DOUBLE AS income, NULL::DOUBLE AS debt, NULL::BOOL AS secured"
    values = ["score", "probability", "band"]
    sql = bin2sql.generate(spec, "duckdb", "select", values, table=f"SELECT {nulls}")
    [expected] = duckdb.sql(sql).df()[values].to_dict("records")
    assert spec.null_row() == expected
    assert json.loads(cli("show", "--json").stdout)["scorecard"]["null_row"] == expected
    cli("report", "-o", "report.html")
    sentence = (
        f"NULL scores {expected['score']}, for a probability of {expected['probability']:.2%}"
    )
    for text in (cli("show").stdout, Path("report.html").read_text(), spec._repr_html_()):
        assert sentence in text
    assert spec.points().query("feature == 'age'").merged.tolist() == [[], ["missing"]]


def test_reports_hold_the_card(cli, printed):
    spec = bin2sql.load()
    cli("report", "-o", "report.html")
    assert f"A score is {spec.scorecard.base} plus" in Path("report.html").read_text()
    assert f"{spec.scorecard.fit.fitted.auc:.4f}" in spec._repr_html_()
    cli("report", "-o", "report.xlsx")
    sheet = openpyxl.load_workbook("report.xlsx")["Scorecard"]
    [(_, cells)] = sheet.defined_names["points"].destinations
    points = [line[2].value for line in sheet[cells]]
    assert points == ["points", spec.scorecard.base, *spec.points().points]


def test_a_name_keeps_the_totals_apart_from_a_column_called_score(cli):
    frame = LOANS[["age", "secured", "bad"]].assign(score=LOANS.income)
    frame.to_parquet("loans.parquet")
    cli("fit", "loans.parquet", "--target", "bad")
    cli("scorecard")
    values = ["--value", "score", "--value", "reasons"]
    scoring = ["apply", "loans.parquet", "-o", "out.parquet", *values]
    assert "`name: risk`" in cli(*scoring, status=2).stderr
    edit("version: 1\n", "version: 1\nname: risk\n")
    cli("scorecard")
    cli(*scoring)
    model = bin2sql.ScorecardClassifier().fit(frame.drop(columns="bad"), frame.bad)
    expected = model.score_rows(frame.drop(columns="bad")).score.tolist()
    assert pd.read_parquet("out.parquet").risk_score.tolist() == expected
    sql = bin2sql.generate(bin2sql.load(), "duckdb", "select", ["score"], table="frame")
    assert duckdb.sql(sql).df().risk_score.tolist() == expected

    cli("generate", "--dialect", "duckdb", *values, "-o", "score.sql")
    cli("check", "--data", "loans.parquet")
    cli("check", "--sql", "score.sql")
    base = bin2sql.load().scorecard.base
    Path("score.sql").write_text(Path("score.sql").read_text().replace(str(base), str(base + 1)))
    assert "risk_score" in cli("check", "--sql", "score.sql", status=1).stdout


def test_a_refit_says_what_changed(cli, printed):
    assert "Since the last card" not in printed
    old = bin2sql.load()
    assert "Since the last card:\n  The points are the same.\n" in cli("scorecard").stdout

    old.split("age", 20).save("bins.yml")
    said = cli("scorecard", "--exclude", "region", "--pdo", "60").stdout.partition("Since the")[2]
    new = bin2sql.load()
    before, after = (spec.points().set_index(["feature", "label"]).points for spec in (old, new))
    most = (after.income - before.income).abs().idxmax()
    assert "Features out: region.\n" in said
    assert f"Points of income, {most}: {before.income[most]} -> {after.income[most]}.\n" in said
    ends = {"lowest": min, "highest": max}
    name, end = max(ends.items(), key=lambda e: abs(e[1](after.age) - e[1](before.age)))
    assert f"Points of age, {name}: {end(before.age)} -> {end(after.age)}.\n" in said
    was, now = (2 * roc_auc_score(LOANS.bad, -scores(spec)) - 1 for spec in (old, new))
    assert f"Gini, fitted: {was:.4f} -> {now:.4f}.\n" in said

    edit(r"base: \d+", "base: 1")
    again = cli("scorecard", "--exclude", "", "--reverse", "--force", "--json")
    changes = json.loads(again.stdout)["changes"]
    scale = "600 points at odds 50, pdo 60"
    assert changes["scale"] == [scale, f"{scale}, reversed"]
    assert (changes["added"], changes["removed"], changes["old_base"]) == (["region"], [], 1)
    assert changes["ginis"][0]["old"] is None
    said = cli("scorecard", "--where", "age < 70").stdout
    assert re.search(r"Gini, fitted: [\d.]+ -> [\d.]+, on other rows", said)
