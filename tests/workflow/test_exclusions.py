"""`--exclude` and `--protected`: what they keep out, and how they are recorded and cleared."""

from pathlib import Path

import pytest

import bin2sql
from bin2sql import Bin2SqlError
from tests.scorecards.loans import loans

LOANS = loans(1500)[["income", "debt", "age", "region", "secured", "bad"]]
DERIVED = {
    "income": "quantile",
    "age": "quantile",
    "secured": "jenks",
    "years": {"column": "AGE", "method": "quantile"},
    "decade": {"sql": "age / 10", "method": "quantile"},
    "slot": {"cross": ["age", "secured"]},
}
BINS = bin2sql.fit(LOANS, "bad", DERIVED, folds=0)
FLAGS = {"exclude": "excluded", "protected": "protected"}


@pytest.mark.parametrize(("flag", "state"), FLAGS.items())
def test_fit_records_them_adds_to_them_and_clears_them(cli, flag, state):
    LOANS.to_parquet("loans.parquet")
    cli("fit", "loans.parquet", "--target", "bad", "--folds", "0", f"--{flag}", "*E")
    spec = bin2sql.load()
    assert list(spec.features) == ["debt", "region", "secured"]
    assert spec.left_out == dict.fromkeys(["income", "age"], f"it is {state}")

    said = cli("fit", "--folds", "0", "--all-columns", f"--{flag}", "debt").stderr
    assert "Removed debt from the spec" in said
    spec = bin2sql.load()
    assert (list(spec.features), getattr(spec, flag)) == (["region", "secured"], ("*E", "debt"))
    assert f'clear that with --{flag} ""' in cli("fit", "-f", "age", status=2).stderr

    said = cli("fit", "-f", "age", f"--{flag}", "", f"--{flag}", "debt").stderr
    assert "No longer ruled out: income." in said
    spec = bin2sql.load()
    assert (spec.left_out, getattr(spec, flag)) == ({"debt": f"it is {state}"}, ("debt",))


def test_a_flag_adds_to_a_recipe(cli):
    LOANS.to_parquet("loans.parquet")
    Path("r.yml").write_text("target: bad\nfolds: 0\nexclude: [debt, 're*']\nprotected: age\n")
    cli("fit", "loans.parquet", "--recipe", "r.yml", "--exclude", "income")
    spec = bin2sql.load()
    assert list(spec.features) == ["secured"]
    assert (spec.exclude, spec.protected) == (("debt", "re*", "income"), ("age",))
    Path("r.yml").write_text("exclude: {debt: 1}")
    assert "takes a name, or a list" in cli("fit", "--recipe", "r.yml", status=2).stderr


def test_nothing_that_reads_a_protected_column_gets_points_or_is_fitted():
    assert any(
        "age_by" in n
        for n in bin2sql.scorecard(BINS.select(["age", "secured"]), LOANS, pairs=1).features
    )
    spec = bin2sql.scorecard(BINS, LOANS, pairs=2, protected="age")
    assert spec.features == BINS.features
    assert list(spec.scorecard.features) == ["income", "secured"]
    assert spec.scorecard.fit.left_out["decade"] == "it reads age, which is protected"
    assert bin2sql.scorecard(spec, LOANS) == spec
    assert len(bin2sql.scorecard(spec, LOANS, protected="").scorecard.features) > 2

    refitted = bin2sql.fit(LOANS, into=BINS, folds=0, protected=["age"])
    assert list(refitted.features) == ["income", "secured"]
    for name in ("age", "years", "decade", "slot"):
        with pytest.raises(Bin2SqlError, match=f"cannot fit '{name}': it .*protected"):
            bin2sql.fit(LOANS, features={name: DERIVED[name]}, into=refitted)
    compared = bin2sql.compare(LOANS, spec=refitted, methods=["quantile"], all_columns=True)
    assert "age" not in compared.best.features


def test_an_expression_or_a_cross_may_read_an_excluded_column(caplog):
    spec = bin2sql.fit(LOANS, into=BINS, folds=0, exclude="age")
    assert list(spec.features) == ["income", "secured", "decade", "slot"]
    assert "slot" in bin2sql.scorecard(spec, LOANS).scorecard.features
    assert "rules out" not in caplog.text
    assert "half" in bin2sql.fit(LOANS, features={"half": {"sql": "age / 2"}}, into=spec).features
    with pytest.raises(Bin2SqlError, match="cannot fit 'years': it reads AGE, which is excluded"):
        bin2sql.fit(LOANS, features={"years": DERIVED["years"]}, into=spec)

    card = bin2sql.scorecard(BINS, LOANS, exclude=["age", "slot"], pairs=2).scorecard
    assert "decade" in card.features
    assert not [name for name in card.features if "age" in name or "years" in name]
    assert card.fit.left_out["years"] == "it reads AGE, which is excluded"


def test_a_cards_exclude_leaves_the_bins_and_its_protected_holds_for_the_next_fit():
    spec = bin2sql.scorecard(BINS, LOANS, exclude="income", protected="age")
    assert list(spec.scorecard.features) == ["secured"]
    assert list(bin2sql.fit(LOANS, into=spec, folds=0).features) == ["income", "secured"]


def test_a_pair_can_be_excluded_by_its_name():
    spec = bin2sql.scorecard(BINS.select(["age", "secured"]), LOANS, pairs=1)
    assert list(bin2sql.scorecard(spec, LOANS, exclude="age_by_secured").features) == [
        "age",
        "secured",
    ]


def test_exclude_outranks_only_an_earlier_keep():
    kept = bin2sql.scorecard(BINS, LOANS, keep="income")
    assert "income" not in bin2sql.scorecard(kept, LOANS, exclude="income").scorecard.features
    refitted = bin2sql.fit(LOANS, into=kept, exclude="income", folds=0)
    assert "keep" not in bin2sql.scorecard(refitted, LOANS).scorecard.fit.settings
    with pytest.raises(Bin2SqlError, match="cannot give points to 'income': it is excluded"):
        bin2sql.scorecard(BINS, LOANS, keep="income", exclude="income")


def test_removing_a_feature_makes_the_card_stale_and_hand_made_bins_need_force():
    spec = bin2sql.scorecard(BINS, LOANS).split("income", 12345)
    with pytest.raises(Bin2SqlError, match="income were written or edited by hand"):
        bin2sql.fit(LOANS, features="secured", into=spec, exclude="income")
    spec = bin2sql.fit(LOANS, features="secured", into=spec, exclude="income", force=True)
    assert ("income" in spec.features, spec.stale_points) == (False, ["income"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "incme"}, "unknown column 'incme'. Did you mean 'income'"),
        ({"protected": "sex*"}, r"unknown column 'sex\*'"),
        ({"protected": "decade"}, "unknown column 'decade'"),
        ({"protected": "bad"}, "'bad' is the target"),
        ({"exclude": "*"}, "leave no column to use"),
        ({"exclude": ["*e", "debt", "region"], "protected": "secured"}, "leave no column to use"),
    ],
)
def test_bad_names_are_refused(options, message):
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.fit(LOANS, "bad", **options)
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.fit(LOANS, into=BINS, **options)
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.scorecard(BINS, LOANS, **options)


def test_the_classifier_takes_both():
    X, y = LOANS.drop(columns="bad"), LOANS.bad
    model = bin2sql.ScorecardClassifier(exclude=["re*"], protected="age", folds=0).fit(X, y)
    assert list(model.spec_.features) == ["income", "debt", "secured"]
    assert model.spec_.protected == ("age",)
    saved = bin2sql.scorecard(BINS, LOANS, protected="age")
    again = bin2sql.ScorecardClassifier(spec=saved, folds=0).fit(X, y)
    assert list(again.spec_.scorecard.features) == ["income", "secured"]
