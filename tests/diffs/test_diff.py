import json

import pandas as pd

import bin2sql
from bin2sql import Feature, Spec

DATA = pd.DataFrame({"x": [0, 1, 2, 3, 4, None], "c": list("aabbcd"), "y": [0, 1, 0, 1, 1, 0]})
OLD = bin2sql.recount(
    Spec.of([Feature("x", "number", cuts=[2]), Feature("c", "text", groups=[["a", "b"], ["c"]])]),
    DATA,
    "y",
)
NEW = bin2sql.recount(OLD.split("x", 4).merge_bins("x", 0, 1).move("c", ["b", "d"], 1), DATA)


def test_changes_and_moves():
    found = bin2sql.diff(OLD, NEW, DATA)
    rules = [
        (c.what, c.subject, c.old, c.new) for c in found.changes if c.what not in ("woe", "rate")
    ]
    assert rules == [
        ("cut", None, 2, None),
        ("cut", None, None, 4),
        ("category", "b", 0, 1),
        ("category", "d", -2, 1),
    ]
    (woe,) = [c for c in found.changes if (c.feature, c.what, c.subject) == ("x", "woe", 1)]
    assert (woe.old, woe.new) == (OLD.table("x").woe[1], NEW.table("x").woe[1])
    moves = [(m.feature, m.old_id, m.new_id, m.rows) for m in found.moves]
    assert moves == [("x", 1, 0, 2), ("c", -2, 1, 1), ("c", 0, 1, 2)]


def test_every_kind_of_edit_is_seen():
    x = OLD.feature("x")
    for other in [
        OLD.select(["x"]),
        OLD.send("x", "missing", 0),
        OLD.set_labels("x", ["low", "high"]),
        OLD.with_features([Feature("x", "number", cuts=x.cuts)]),
        bin2sql.recount(OLD, DATA[1:]),
    ]:
        assert not bin2sql.diff(OLD, other).ok
    assert bin2sql.diff(OLD, bin2sql.recount(OLD, DATA[::-1])).ok


def test_the_command(cli):
    OLD.save("old.yml")
    NEW.save("new.yml")
    DATA.to_csv("data.csv")
    assert cli("diff", "old.yml", "old.yml").stdout == "No changes.\n"
    printed = cli("diff", "old.yml", "new.yml", "--data", "data.csv", status=1).stdout
    for line in ("cuts removed: 2", "moved from id 0 to id 1: b", "2 rows (33.3%) change id"):
        assert line in printed
    assert printed.split("\n\n")[0].splitlines() == [
        "Bins changed: x, c.",
        "Rows that change id: 50.0% in c, 33.3% in x.",
    ]
    assert cli("diff", "old.yml", "new.yml", status=1).stdout.startswith("Bins changed: x, c.\nTo ")
    assert json.loads(cli("diff", "old.yml", "new.yml", "--json", status=1).stdout)["ok"] is False


def test_sides_values_and_reserved_names_are_changes():
    keys = {"cuts": [1, 2], "values": [1, 2, 3], "reserved": {"missing": {"value": 0}}}
    old = Spec.of([Feature("x", "number", **keys)])
    new = Spec.of([Feature("x", "number", closed=["left", "right"], **keys)])
    new = new.set_values("x", [1, 2, 4]).set_reserved("x", "missing", label=None, value=None)
    changes = {(c.what, c.subject): (c.old, c.new) for c in bin2sql.diff(old, new).changes}
    assert changes == {
        ("closed", None): ("left at 2", "right at 2"),
        ("label", 1): ("[1, 2)", "[1, 2]"),
        ("label", 2): ("[2, inf)", "(2, inf)"),
        ("label", -3): ("missing", "NULL"),
        ("value", 2): (3, 4),
        ("value", -3): (0, "NULL"),
    }


def test_the_order_of_a_named_groups_categories_is_a_change_of_its_label():
    old, new = (
        Spec.of([Feature("c", "text", groups=[group], label_style="categories")])
        for group in (["a", "b"], ["b", "a"])
    )
    (change,) = bin2sql.diff(old, new).changes
    assert (change.what, change.old, change.new) == ("label", "a, b", "b, a")
