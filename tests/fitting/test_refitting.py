"""What a spec remembers: each feature's settings, and the rows that it was counted on."""

import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import bin2sql

FIT = ("fit", "loans.csv", "--target", "bad")
CODES = ("--set", "x.special=[[-9]]", "--set", "x.merge={missing: 0}", "--set", "x.closed=right")


@pytest.fixture
def loans(cli):
    i = np.arange(3000)
    table = pd.DataFrame({"x": i % 50 - 9, "code": i % 7, "part": i % 3, "bad": i % 50 > i % 97})
    table.to_csv("loans.csv", index=False)
    return table


def saved(name="x", path="bins.yml"):
    return bin2sql.load(path).feature(name)


def test_a_setting_changes_and_the_rest_stays(cli, loans):
    cli(*FIT, "-f", "x:optimal", "--set", "min_share=0.1", "--where", "part > 0", *CODES)
    said = cli("fit", "-f", "x", "--set", "max_bins=4").stderr
    assert "loans.csv" in said and "part > 0" in said
    x = saved()
    assert (x.fit.method, x.special, x.merge, x.closed) == (
        "optimal",
        ((-9,),),
        {"missing": 0},
        "right",
    )
    assert (x.size, x.fit.parameters["min_share"], x.counted.rows) == (4, 0.1, 2000)
    assert not x.by_hand


def test_naming_a_method_replaces_its_own_settings_and_fresh_all(cli, loans):
    cli(*FIT, "-f", "x:optimal", "--set", "max_bins=2", *CODES)
    cli("fit", "-f", "x:tree")
    assert (saved().fit.parameters["max_bins"], saved().special) == (7, ((-9,),))
    cli("fit", "-f", "x:optimal", "--set", "special=[]")
    assert (saved().special, saved().merge) == ((), {"missing": 0})
    cli("fit", "--fresh")
    assert (saved().fit.method, saved().merge, saved().closed) == ("smooth", {}, "left")


def test_fitting_again_changes_nothing(cli, loans):
    groups = (
        "--set",
        "code.as=categories",
        "--set",
        "part.cuts=[1]",
        "--set",
        "part.labels=[a, b]",
    )
    cli(*FIT, "-f", "x:quantile", "-f", "code:optimal", "-f", "part", *groups, *CODES)
    before = Path("bins.yml").read_text()
    cli("fit")
    cli("fit", "loans.csv")
    cli("recount")
    assert Path("bins.yml").read_text() == before


def test_a_forgotten_target_does_not_leave_blind_bins(cli, loans):
    cli("fit", "loans.csv", "-f", "x", "-f", "code:kmeans")
    cli(*FIT, "-f", "x", "-f", "code")
    assert (saved().fit.method, saved("code").fit.method) == ("smooth", "kmeans")


@pytest.mark.parametrize(
    ("labels", "change", "kept"),
    [
        ("[low, high]", ("--where", "x > 0"), True),
        ("[under 16, the rest]", ("--where", "x > 0"), False),
        ("[low, high]", ("--set", "bins=3"), False),
    ],
)
def test_labels_stay_only_while_they_fit(cli, loans, labels, change, kept):
    cli(*FIT, "-f", "x:quantile", "--set", "bins=2", "--set", f"labels={labels}")
    assert "labels" in cli("fit", *change).stderr
    assert (saved().labels is not None) == kept


def test_a_merge_into_the_last_bin_follows_it(cli, loans):
    cli(*FIT, "-f", "x:quantile", "--set", "bins=5", "--set", "merge={missing: 4}")
    cli("fit", "--set", "bins=3")
    assert saved().merge == {"missing": 2}


def test_compare_keeps_codes_and_rows(cli, loans):
    cli(*FIT, "-f", "x", "--where", "part = 1", *CODES)
    cli("compare", "-m", "quantile", "--save")
    x = saved()
    assert (x.fit.method, x.special, x.merge) == ("quantile", ((-9,),), {"missing": 0})
    assert x.counted.rows == 1000


def test_the_filter_belongs_to_its_source(cli, loans):
    cli(*FIT, "-f", "x", "--where", "part = 1")
    shutil.copy("loans.csv", "other.csv")
    steps = [(["./loans.csv"], 1000), (["--where", ""], 3000), ([], 3000)]
    steps += [(["--where", "part < 2"], 2000), (["other.csv"], 3000)]
    for arguments, rows in steps:
        cli("recount", *arguments)
        assert saved().counted.rows == rows
    assert "data: {source: other.csv}\n" in Path("bins.yml").read_text()


def test_a_feature_counted_on_other_rows_is_marked_and_keeps_them(cli, loans):
    cli(*FIT, "-f", "x", "-f", "part")
    cli("fit", "-f", "code", "--where", "part = 0")
    cli("fit", "-f", "code", "--set", "max_bins=3")
    assert cli("show").stdout.count("other rows") == 1
    assert "1,000 rows of loans.csv where part = 0" in cli("show", "code").stdout
    cli("recount")
    assert bin2sql.load().other_rows == {}


def test_the_source_is_found_from_any_folder_and_read_as_before(cli, loans, monkeypatch):
    loans.to_csv("loans.csv", index=False, encoding="utf-16")
    cli(*FIT, "-f", "x", "--encoding", "utf-16", "--spec", "models/bins.yml")
    assert 'source: "../loans.csv"' in Path("models/bins.yml").read_text()
    monkeypatch.chdir("models")
    assert bin2sql.recount(bin2sql.load()).feature("x").counted.rows == 3000


def test_a_source_in_the_home_folder_names_no_user(cli, loans, monkeypatch):
    Path("someone").mkdir()
    monkeypatch.setenv("HOME", str(Path("someone").resolve()))
    shutil.move("loans.csv", "someone")
    cli("fit", "someone/loans.csv", "-f", "x")
    assert 'source: "~/loans.csv"' in Path("bins.yml").read_text()
    cli("recount")


def test_a_table_in_an_engine_is_remembered(cli, loans):
    with duckdb.connect("shop.duckdb") as connection:
        connection.execute("CREATE TABLE loans AS FROM 'loans.csv'")
        spec = bin2sql.fit("loans", "bad", ["x"], where="part = 0", engine=connection)
        assert bin2sql.recount(spec, engine=connection).feature("x").counted.rows == 1000
        with pytest.raises(bin2sql.Bin2SqlError, match=r"loans, in duckdb. Give .*engine"):
            bin2sql.recount(spec)
    cli("fit", "loans", "--engine", "shop.duckdb", "-f", "x", "--where", "hash(x) % 1 = part")
    cli("recount")
    assert saved().counted.rows == 1000


@pytest.mark.parametrize(
    "where",
    ["x IN (SELECT x FROM 'loans.csv')", "getvariable('a') IS NULL", "x IN (FROM range(9))"],
)
def test_a_filter_that_reads_more_must_be_typed_again(cli, loans, where):
    cli(*FIT, "-f", "x", "--where", where)
    assert "type it again" in cli("recount", status=2).stderr
    cli("recount", "--where", where)


def test_without_data_or_a_source_it_says_so(cli):
    assert "Name the data" in cli("fit", status=2).stderr


@pytest.mark.parametrize("command", ["recount", "fit"])
def test_a_target_written_by_hand_takes_its_kind_from_the_data(cli, loans, command):
    Path("bins.yml").write_text(
        "version: 1\ntarget: bad\nfeatures:\n  x: {type: number, cuts: [5]}"
    )
    cli(command, "loans.csv", *(["-f", "code"] if command == "fit" else []))
    assert bin2sql.load().target.positive is True


def test_a_weight_in_another_letter_case_is_the_specs_own():
    rows = {"x": [1, 2, 3, 4] * 25, "y": [0, 0, 1, 1] * 25, "w": [1, 2] * 50}
    spec = bin2sql.fit(rows, "y", ["x"], weight="w")
    assert bin2sql.fit(rows, "Y", ["x"], weight="W", into=spec) == spec


def test_each_source_of_a_setting_overrides_the_less_particular_ones(cli, loans):
    def step_after(*arguments):
        cli(*FIT, "--folds", "0", *arguments)
        return bin2sql.load().feature("x").fit.parameters["step"]

    Path("recipe.yml").write_text("step: 4\nfeatures: [x]\n")
    assert step_after("-f", "x", "--set", "step=5") == 5
    assert step_after("-f", "x") == 5
    assert step_after("--recipe", "recipe.yml") == 4
    assert step_after("--recipe", "recipe.yml", "--set", "step=3") == 3
    assert step_after("--recipe", "recipe.yml", "--set", "x.step=2", "--set", "step=3") == 2


def test_values_and_reserved_names_are_hand_work_that_a_refit_keeps_or_reports(cli, loans):
    cli(*FIT, "-f", "x:quantile", "--set", "bins=3")
    spec = bin2sql.load().set_values("x", [3, 2, 1])
    spec.set_reserved("x", "missing", label="Unknown", value=0).save()
    assert "edited by hand" in cli("fit", "-f", "x", status=2).stderr
    assert "the values stayed" in cli("fit", "-f", "x", "--where", "x > 9", "--force").stderr
    assert saved().written_values == {0: 3, 1: 2, 2: 1, -3: 0}
    assert "dropped the values" in cli("fit", "-f", "x", "--set", "bins=2").stderr
    assert (saved().values, saved().reserved) == (None, {"missing": {"label": "Unknown"}})


def test_a_fit_takes_values_and_reserved_names_which_its_folds_do_without(cli, loans):
    Path("recipe.yml").write_text("""
features:
  x: {method: quantile, bins: 3, values: [3, null, 1], labels: ["null", null, high]}
  code: {as: categories}
""")
    for_all = "reserved={missing: {label: Unknown}, unseen: {label: null}}"
    cli(*FIT, "--recipe", "recipe.yml", "--set", for_all)
    assert saved().written_values == {0: 3, 1: None, 2: 1}
    assert saved().written_labels == {0: "null", 1: None, 2: "high", -3: "Unknown"}
    assert saved("code").written_labels == {-2: None, -3: "Unknown"}
    unnamed = bin2sql.fit(loans, "bad", {"x": {"method": "quantile", "bins": 3}}).feature("x")
    assert saved().counted.strength == unnamed.counted.strength
    cli("fit", "-f", "x", "--set", "values=[7, 8, 9]")
    assert (saved().values, saved().reserved) == ((7, 8, 9), {"missing": {"label": "Unknown"}})
    cli("fit", "-f", "x", "--set", "values=[]", "--set", "reserved={}")
    assert (saved().values, saved().reserved) == (None, {})


def test_cuts_with_their_own_sides_are_counted_kept_by_manual_and_reported_when_lost(cli, loans):
    sides = ("--set", "cuts=[0, 0, 5]", "--set", "closed=[left, right, right]")
    cli(*FIT, "-f", "x:manual", *sides)
    cli("fit", "-f", "x")
    expected = [(loans.x < 0).sum(), (loans.x == 0).sum(), loans.x.between(1, 5).sum()]
    assert [item.rows for item in saved().counted.bins[:3]] == expected
    assert "are now all left" in cli("fit", "-f", "x:quantile").stderr
