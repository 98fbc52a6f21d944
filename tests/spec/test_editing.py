import pyarrow as pa
import pytest

from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.spec.edits import remove_special

SPEC = Spec.of(
    [
        Feature("x", "number", cuts=[1, 2, 3], labels=list("abcd"), merge={"missing": 3}),
        Feature("c", "text", groups=[["a"], ["b", "c"], ["d"]], rare=["r"], merge={"unseen": 2}),
    ]
)
ROWS = {"x": [0, 1, 1.5, 2, 3, None], "c": ["a", "b", "c", "d", "r", "new"]}


@pytest.mark.parametrize(
    ("edit", "column", "expected"),
    [
        (lambda s: s.merge_bins("x", 1, 2), "x_group", [0, 1, 1, 1, 2, 2]),
        (lambda s: s.merge_bins("x", 1, 2), "x_label", ["a", *["b + c"] * 3, "d", "d"]),
        (lambda s: s.split("x", 1.5), "x_group", [0, 1, 2, 3, 4, 4]),
        (lambda s: s.split("x", 1.5), "x_label", ["a", "b [1, 1.5)", "b [1.5, 2)", *"cdd"]),
        (lambda s: s.set_labels("x", list("wxyz")), "x_label", list("wxxyzz")),
        (lambda s: s.send("x", "missing", None), "x_group", [0, 1, 1, 2, 3, -3]),
        (lambda s: s.merge_bins("c", 2, 0), "c_group", [0, 1, 1, 0, -1, 0]),
        (lambda s: s.move("c", "a", 1), "c_group", [0, 0, 0, 1, -1, 1]),
        (lambda s: s.move("c", ["r", "b"], "new"), "c_group", [0, 3, 1, 2, 3, 2]),
        (lambda s: s.move("c", "c", "rare"), "c_group", [0, 1, -1, 2, -1, 2]),
        (lambda s: s.send("c", "rare", 0), "c_group", [0, 1, 1, 2, 0, 2]),
    ],
)
def test_edits_are_obeyed(edit, column, expected):
    assert edit(SPEC).transform(ROWS, ["id", "label"])[column].tolist() == expected


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.merge_bins("x", 0, 2), "not neighbours"),
        (lambda s: s.merge_bins("x", 3, 4), "not an id from 0 to 3"),
        (lambda s: s.split("x", 2), "already a cut"),
        (lambda s: s.split("c", 2), "groups cannot be cut"),
        (lambda s: s.move("c", "d", 0), "first send unseen elsewhere"),
        (lambda s: s.send("x", "rare", 0), "unknown bin to merge"),
        (lambda s: s.set_labels("x", ["a"]), "1 for 4 bins"),
        (lambda s: s.split("xx", 5), "Did you mean 'x'"),
    ],
)
def test_impossible_edits_are_refused(edit, message):
    with pytest.raises(Bin2SqlError, match=message):
        edit(SPEC)


SIGNS = Spec.of(
    [
        Feature(
            "x",
            "number",
            cuts=[1, 1, 3],
            closed=["left", "right", "right"],
            special=[[0], [2]],
            labels=[None, "one", "more", "more"],
            values=[5, 4, 0.5, None],
            reserved={
                "missing": {"label": "Unknown", "value": 0},
                "special_0": {"value": -1},
                "special_1": {"label": "two", "value": -2},
            },
        )
    ]
)
AROUND = pa.table({"x": [0.5, 1, 1.5, 2, 3, 4, None]})


@pytest.mark.parametrize(
    ("edit", "column", "expected"),
    [
        (lambda s: s, "x_label", [None, "one", "more", "two", "more", "more", "Unknown"]),
        (lambda s: s, "x_value", [5, 4, 0.5, -2, 0.5, None, 0]),
        (lambda s: s.merge_bins("x", 0, 1), "x_group", [0, 0, 1, -5, 1, 2, -3]),
        (lambda s: s.merge_bins("x", 1, 2), "x_value", [5, 4, 4, -2, 4, None, 0]),
        (
            lambda s: s.merge_bins("x", 2, 3),
            "x_label",
            [None, "one", "more", "two", "more", "more", "Unknown"],
        ),
        (lambda s: s.split("x", 1.5), "x_group", [0, 1, 3, -5, 3, 4, -3]),
        (lambda s: s.split("x", 1.5, "right"), "x_group", [0, 1, 2, -5, 3, 4, -3]),
        (lambda s: s.split("x", 3, "left"), "x_group", [0, 1, 2, -5, 3, 4, -3]),
        (lambda s: s.split("x", 0.7), "x_value", [5, 4, 0.5, -2, 0.5, None, 0]),
        (lambda s: s.send("x", "missing", 1), "x_value", [5, 4, 0.5, -2, 0.5, None, 4]),
        (
            lambda s: s.set_reserved("x", "missing", value=9),
            "x_value",
            [5, 4, 0.5, -2, 0.5, None, 9],
        ),
        (lambda s: s.set_values("x", [4, 3, 2, 1]), "x_value", [4, 3, 2, -2, 2, 1, 0]),
    ],
)
def test_edits_keep_sides_values_and_reserved_names(edit, column, expected):
    assert edit(SIGNS).transform(AROUND, ["id", "label", "value"])[column].to_pylist() == expected


def test_a_special_bin_keeps_its_names_when_an_earlier_one_goes():
    spec = Spec.of([remove_special(SIGNS.feature("x"), 0)])
    assert spec.transform(pa.table({"x": [0, 2]}), "value")["x_value"].to_pylist() == [5, -2]


def test_a_merge_names_the_value_that_it_loses(caplog):
    SIGNS.merge_bins("x", 1, 2)
    assert "bin 1 has the value 4, not 0.5" in caplog.text


def test_whole_values_are_integers_and_a_reserved_bin_needs_one():
    spec = Spec.of([Feature("x", "number", cuts=[2], values=[5, 1])])
    with pytest.raises(Bin2SqlError, match="no value for missing"):
        spec.transform(AROUND, "value")
    values = spec.set_reserved("x", "missing", value=None).transform(AROUND, "value")["x_value"]
    assert (values.type, values.to_pylist()) == (pa.int32(), [5, 5, 5, 1, 1, 1, None])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"closed": ["left"]}, "`closed`: there are 1 for 2 cuts"),
        ({"cuts": [1, 1], "closed": ["right", "left"]}, "close the two `left` and then `right`"),
        ({"values": [1, 2]}, "`values`: there are 2 for 3 bins"),
        ({"values": [1, 2, "high"]}, "'high' is not a finite number"),
        ({"reserved": {"missing": "Unknown"}}, "such as {missing: {label: Unknown"),
        ({"reserved": {"rare": {"label": "a"}}}, "unknown reserved bin 'rare'"),
        ({"reserved": {"missing": {"value": 0}}}, "needs `values`"),
    ],
)
def test_sides_values_and_names_that_fit_no_bin_are_refused(keys, message):
    with pytest.raises(Bin2SqlError, match=message):
        Feature("x", "number", **{"cuts": [1, 2], **keys})
