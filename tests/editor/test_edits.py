"""Each change that the page can ask for, and undoing it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bin2sql
from bin2sql import Feature, Spec, Target
from tests.editor.driving import assert_as_recounted, column, editing

GROUPS = [["north", "south"], ["east"], ["west", "centre"]]


@pytest.fixture
def page(frame):
    amount = Feature("amount", "number", cuts=[2000, 4000])
    region = Feature("region", "text", groups=GROUPS, rare=["isles"])
    age = Feature("age", "integer", cuts=[30, 60])
    Spec.of([amount, region, age, Feature("both", cross=[age, region])], Target("bad", 1)).save()
    with editing(frame) as page:
        yield page


def test_undo_and_redo_go_across_features_and_past_a_save(page):
    page.edit("amount", "add_cut", at="3000")
    page.edit("region", "move", items=["south"], to="1")
    page.do("save")
    assert page.do("undo", "age")["feature"]["name"] == "region"
    assert len(page.do("undo")["overview"]["changed"]) == 2
    assert (page.feature("amount").cuts, page.feature("region").groups[1]) == (
        (2000, 4000),
        ("east",),
    )
    assert page.ask("undo")["error"] == "There is nothing to undo."
    page.do("redo")
    assert page.do("redo")["overview"]["unsaved"] is False
    page.do("undo")
    page.edit("age", "merge_bins", bins=[0, 1])
    assert page.ask("redo")["error"] == "There is nothing to redo."


def test_nudges_stop_short_of_a_neighbour_and_are_undone_together(page):
    page.edit("age", "nudge_cut", cut=0, by=1)
    assert page.feature("age").cuts == (31, 60)
    page.edit("age", "nudge_cut", cut=0, by=100)
    assert page.feature("age").cuts == (59, 60)
    page.edit("age", "nudge_cut", cut=0, by=-2)
    assert page.feature("age").cuts == (57, 60)
    assert len(page.do("undo")["overview"]["changed"]) == 0


def test_a_preview_changes_nothing(page, frame):
    moved = {"kind": "move_cut", "cut": 0, "to": "25"}
    assert column(page.do("preview", "age", edit=moved)["feature"], "rows")[0] == sum(
        frame.age < 25
    )
    assert (page.feature("age").cuts, page.session.done) == ((30, 60), [])


def test_split_adds_the_cut_of_most_iv(page, frame):
    def iv(cut):
        shares = pd.crosstab(np.digitize(frame.age, [30, cut, 60]), frame.bad, normalize="columns")
        return ((shares[0] - shares[1]) * np.log(shares[0] / shares[1])).sum()

    def leaves_enough(cut):
        return min(frame.age.between(*ends).mean() for ends in ((30, cut - 1), (cut, 59))) >= 0.05

    page.edit("age", "split_bin", bin=1)
    assert page.feature("age").cuts == (30, max(filter(leaves_enough, range(31, 60)), key=iv), 60)


def test_a_narrow_bin_is_split_too_and_one_value_is_not(page, frame):
    low, high = frame.amount.nlargest(4).iloc[[3, 0]]
    page.edit("amount", "add_cut", at=str(low))
    assert column(page.edit("amount", "split_bin", bin=3), "rows")[3:5] == [2, 2]
    assert low < page.feature("amount").cuts[-1] < high
    page.edit("age", "add_cut", at="31")
    assert "no two values" in page.refusal("age", "split_bin", bin=1)


def test_a_default_label_follows_its_cut(page):
    page.edit("age", "label", bin=0, text="young")
    page.edit("age", "move_cut", cut=1, to="65")
    assert page.feature("age").labels == ("young", "[30, 65)", "[65, inf)")
    page.edit("age", "label", bin=0, text="under 30")
    moved = page.do("edit", "age", edit={"kind": "move_cut", "cut": 0, "to": "25"})
    assert moved["notes"] == ["The cut moved, so check that this still fits: under 30."]
    page.edit("age", "label", bin=0, text=" ")
    assert page.feature("age").labels is None


def test_special_codes_come_and_go_with_their_merges(page, frame):
    page.edit("age", "add_special", codes="18, 19")
    page.edit("age", "add_special", codes="-9")
    page.edit("age", "send", which="missing", to=-5)
    shown = page.edit("age", "remove_special", special=0)
    assert (page.feature("age").special, page.feature("age").merge) == (((-9,),), {"missing": -4})
    assert column(shown, "rows")[::3] == [sum(frame.age.between(0, 29)), sum(frame.age == -9)]


def test_a_cross_is_regrouped_and_its_axis_cut(page, frame):
    def ids():
        return Spec.of([page.feature("both")]).transform(frame).both_group

    before = ids()
    page.edit("both", "cut_axis", axis=0, to="45")
    assert ids().equals(before)
    shown = page.edit("both", "move", items=[2 * 6 + 1], to="new")  # 6 bins of region to a line
    assert column(shown, "rows")[-1] == sum(frame.age.between(45, 59) & (frame.region == "east"))
    shown = page.edit("both", "cut_axis", axis=0, cut=1, to="50")
    assert column(shown, "rows")[-1] == sum(frame.age.between(50, 59) & (frame.region == "east"))
    page.edit("both", "cut_axis", axis=0, cut=1, to="")
    assert ids().equals(before)
    rates = [rate for rate in column(page.edit("both", "sort_bins"), "rate") if rate is not None]
    assert rates == sorted(rates)


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("age", {"kind": "add_cut", "at": "3.5"}, "not a 64-bit whole number"),
        ("age", {"kind": "move_cut", "cut": 0, "to": "60"}, "already a cut at 60"),
        ("age", {"kind": "move_cut", "cut": 2, "to": "70"}, "It has 2 cuts"),
        ("age", {"kind": "label", "bin": "0", "text": "x"}, "`bin` is no int"),
        ("age", {"kind": "note", "text": "\ud83d"}, "broken character"),
        ("age", {"kind": "move", "items": [], "to": "0"}, "no categories"),
        ("age", {"kind": "refit", "method": "jenks", "settings": {}}, "Unknown method"),
        ("age", {"kind": "refit", "method": "chi2", "settings": {}}, "needs `alpha`"),
        ("age", {"kind": "refit", "method": "tree", "settings": {"max_bins": "0"}}, "from 1 to"),
        ("region", {"kind": "move", "items": ["mars"], "to": "0"}, "not in the data"),
        ("region", {"kind": "move", "items": ["east"], "to": "7"}, "not an id from 0 to 2"),
        ("both", {"kind": "cut_axis", "axis": 1, "to": "3"}, "groups cannot be cut"),
    ],
)
def test_a_refused_edit_changes_nothing(page, name, edit, message):
    assert message in page.refusal(name, **edit)
    assert (page.session.edited, page.session.revision) == ({}, 0)


def test_a_page_that_is_behind_cannot_edit(page):
    page.edit("age", "add_cut", at="20")
    late = page.ask("edit", "age", revision=0, edit={"kind": "merge_bins", "bins": [0, 1]})
    assert "changed elsewhere" in late["error"]
    assert page.feature("age").cuts == (20, 30, 60)


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ({"column": "age", "special": [[-9]]}, {"method": "optimal", "max_bins": 3, "step": 5}),
        ({"sql": "amount / income"}, {"method": "quantile", "bins": 4}),
        ({"column": "opened"}, {"method": "optimal", "fixed": ["2024-01-01"], "trend": "none"}),
        ({"column": "region"}, {"method": "optimal", "max_bins": 2, "order": "sorted"}),
    ],
)
def test_a_method_gives_what_fit_gives(frame, first, again):
    spec = bin2sql.fit(frame, "bad", {"x": first}, folds=0).set_note("x", "agreed")
    spec.save()
    settings = {key: str(value) for key, value in again.items() if key != "method"}
    with editing(frame) as page:
        fields = page.view("x")["methods"]["forms"][again["method"]]["fields"]
        form = {own["key"]: own["value"] for own in fields}
        assert settings.keys() <= form.keys()
        page.edit("x", "refit", method=again["method"], settings=form | settings)
        page.do("save")
    fitted = bin2sql.fit(frame, "bad", {"x": again}, into=spec).feature("x")
    assert bin2sql.load().feature("x") == fitted
    assert (fitted.note, fitted.by_hand) == ("agreed", False)


@pytest.mark.parametrize("target", ["bad", "loss", "grade", None])
def test_every_method_on_offer_runs_as_its_form_stands(frame, target):
    features = {"age": None, "region": None, "both": {"cross": ["age", "region"]}}
    bin2sql.fit(frame[:300], target, features, folds=0).save()
    with editing(frame[:300]) as page:
        for name in features:
            for method, form in page.view(name)["methods"]["forms"].items():
                settings = {own["key"]: own["value"] for own in form["fields"]}
                settings |= {"alpha": "0.05"} if method == "chi2" else {}
                page.edit(name, "refit", method=method, settings=settings)
                assert page.feature(name).fit.method == method


def test_thousands_of_categories_are_searched_and_seldom_seen_ones_stay_out():
    shops = [f"shop {i:04}" for i in range(2000)] * 5 + [f"shop of person {i}" for i in range(50)]
    data = {"shop": shops, "y": np.random.default_rng(0).integers(0, 2, len(shops))}
    Spec.of([Feature("shop", "text", groups=[shops[:1500]])], Target("y", 1)).save()
    with editing(data) as page:
        found = page.view("shop", search="OP 19", order="name", page=1)["categories"]
        assert (found["range"], found["lines"][0]["name"]) == ("51 to 100 of 100", "shop 1949")
        assert found["withheld"].startswith("Not listed: 50 categories of under 5 rows")
        assert "too seldom seen" in page.refusal("shop", "move", items=[shops[-1]], to="0")
        shown = page.edit("shop", "move", matching={"search": "shop", "within": -2}, to="new")
        assert column(shown, "rows") == [7500, 2500, 50, 0]
        assert not re.search(r"person\W?\d", str(shown))
        page.do("save")
    assert "person" not in Path("bins.yml").read_text()
    assert_as_recounted(data)


def test_sides_values_and_reserved_names_are_edited_and_saved(frame):
    keys = {"cuts": [30, 30, 60], "closed": ["left", "right", "right"], "values": [4, 3, 2, 1]}
    Spec.of([Feature("age", "integer", **keys)], Target("bad", 1)).save()
    with editing(frame) as page:
        page.edit("age", "value", bin=-3, text="null")
        page.edit("age", "label", bin=-3, text="Unknown")
        page.do("save")
        assert bin2sql.load().feature("age").reserved == {
            "missing": {"label": "Unknown", "value": None}
        }
        page.edit("age", "move_cut", cut=2, to="50")
        shown = page.edit("age", "split_bin", bin=3)
        expected = [
            (frame.age < 30).sum(),
            (frame.age == 30).sum(),
            frame.age.between(31, 50).sum(),
        ]
        assert column(shown, "rows")[:3] == expected
        page.edit("age", "value", bin=4, text="0.5")
        page.do("save")
    assert bin2sql.load().feature("age").values == (4, 3, 2, 1, 0.5)
    assert_as_recounted(frame)


def test_smooth_is_offered_first_and_keeps_its_codes_and_thin_bins(frame):
    frame = frame.assign(age=frame.age.mask(frame.index % 300 == 1))
    spec = bin2sql.fit(frame, "bad", {"age": None, "income": {"cuts": [30000], "method": "manual"}})
    spec.save()
    with editing(frame) as page:
        assert page.view("income")["methods"]["chosen"] == "smooth"
        shown = page.edit("age", "merge_bins", bins=[0, 1])["current"]
        assert (shown["isShrunk"], shown["notes"][0][:10]) == (False, "A thin bin")
        page.edit("age", "refit", method="smooth", settings={})
        again, fitted = page.feature("age"), spec.feature("age")
        assert (again.cuts, again.special, again.curve) == (fitted.cuts, ((-9,),), fitted.curve)
        assert again.counted.bins == fitted.counted.bins


@pytest.mark.parametrize("method", ["smooth", "optimal", "shrunk_jenks"])
def test_shrunk_groups_can_take_their_counted_rates(frame, method):
    frame = frame.assign(state=[f"S{i % 150}" for i in range(len(frame))])
    bin2sql.fit(frame, "bad", "state", method=method, folds=0).save()
    with editing(frame) as page:
        assert page.edit("state", "move", items=["S1", "S2"], to="new")["current"]["isShrunk"]
        page.edit("state", "unshrink")
        page.do("save")
    state = bin2sql.recount(bin2sql.load(), frame).feature("state")
    rate = frame.bad[frame.state.isin(["S1", "S2"])].mean()
    assert (state.counted.bins[state.size - 1].rate, state.by_hand) == (pytest.approx(rate), True)
