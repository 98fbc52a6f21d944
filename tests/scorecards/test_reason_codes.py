"""Reason codes that a recipe gives, and those of bins after the bins have changed."""

from dataclasses import astuple
from pathlib import Path

import pytest

import bin2sql
from tests.scorecards.loans import loans

LOANS = loans(2000)
RECIPE = """\
target: bad
folds: 0
features:
  income:
    cuts: [15000, 22000, 35000]
    special: [[-1]]
    reason: R01
    reasons: {0: 007, missing: R09, -1: R09}
  region:
    groups: [[north, east], [south], [O'Hare]]
    reasons: {south: R05}
"""
CODES = [("income", 0, "007"), ("income", -3, "R09"), ("income", -4, "R09"), ("region", 1, "R05")]


@pytest.fixture
def coded(cli):
    LOANS.to_csv("loans.csv", index=False)
    Path("recipe.yml").write_text(RECIPE)
    cli("fit", "loans.csv", "--recipe", "recipe.yml")
    cli("fit", "--folds", "0")
    cli("scorecard", "--keep", "region")
    return cli


def test_a_recipe_gives_codes_to_a_feature_and_its_bins(coded):
    spec = bin2sql.load()
    assert spec.scorecard.bin_reasons == CODES
    reasons = spec.transform(LOANS, "reasons")[LOANS.region == "north"].reason_1
    poor = LOANS.income.between(0, 15_000, inclusive="left")
    assert set(reasons[poor]) == {"007"}
    assert set(reasons[LOANS.income.between(15_000, 21_999)]) == {"R01"}


def test_a_new_code_reaches_a_current_card_at_once_and_an_edit_of_it_lasts(coded):
    coded("fit", "-f", "income", "--set", "reasons={1: R02, absent: R03}")
    assert ("income", 1, "R02") in bin2sql.load().scorecard.bin_reasons
    Path("bins.yml").write_text(Path("bins.yml").read_text().replace("R02", "R22"))
    coded("scorecard")
    assert ("income", 1, "R22") in bin2sql.load().scorecard.bin_reasons


def test_a_code_for_no_bin_is_named(coded):
    result = coded("fit", "-f", "income", "--set", "reasons={mising: R03}")
    assert "mising ('R03')" in result.stderr


def test_a_code_follows_its_bin_through_a_refit_or_is_named(coded):
    groups = "region.groups=[[south], [north], [east, O'Hare]]"
    coded("fit", "--set", groups, "--set", "income.cuts=[12000, 22000]")
    result = coded("scorecard")
    assert bin2sql.load().scorecard.bin_reasons == [*CODES[1:3], ("region", 0, "R05")]
    assert "income (-inf, 15000) ('007')" in result.stderr.replace(".0", "")
    assert "holds" not in Path("bins.yml").read_text()


def test_a_group_that_only_keeps_its_id_loses_its_code(coded):
    coded("fit", "--set", "region.groups=[[north], [south, east], [O'Hare]]")
    assert "R05" in coded("scorecard").stderr
    assert bin2sql.load().scorecard.bin_reasons == CODES[:3]


def test_a_changed_code_is_a_change_of_the_outputs(coded):
    old = bin2sql.load()
    Path("bins.yml").write_text(Path("bins.yml").read_text().replace("R05", "R06"))
    [change] = bin2sql.diff(old, bin2sql.load()).changes
    assert astuple(change) == ("region", "reason", "R05", "R06", 1, None)


def test_the_codes_of_a_feature_that_goes_out_come_back_with_it(coded):
    for name in ("income", "region"):
        assert "Dropped" not in coded("scorecard", "--exclude", "", "--exclude", name).stderr
        assert name not in bin2sql.load().scorecard.features
    coded("fit", "--set", "region.groups=[[south], [north], [east, O'Hare]]")
    coded("scorecard", "--exclude", "")
    card = bin2sql.load().scorecard
    assert card.bin_reasons == [*CODES[:3], ("region", 0, "R05")]
    assert card.features["income"].reason == "R01"


def test_a_recipe_may_call_a_named_group_by_its_number(coded):
    Path("more.yml").write_text(RECIPE.replace("{south: R05}", "{group 0: R07}"))
    coded("fit", "--recipe", "more.yml")
    coded("scorecard", "--keep", "region")
    assert ("region", 0, "R07") in bin2sql.load().scorecard.bin_reasons
