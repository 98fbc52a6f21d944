"""Labels in words, which must never misstate an edge."""

import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bin2sql
from bin2sql import Feature, Spec


def labels(kind, **keys):
    return [item.label for item in Feature("x", kind, label_style="words", **keys).bins]


@pytest.mark.parametrize(
    ("kind", "keys", "expected"),
    [
        ("integer", {"cuts": [1000, 5000]}, "under 1,000|1,000 to 4,999|5,000 or more"),
        ("integer", {"cuts": [0, 1], "closed": "right"}, "0 or less|1|over 1"),
        (
            "integer",
            {"cuts": [0, 0, 1, 5], "closed": ["left", "right", "left", "right"]},
            "under 0|0|over 0 and under 1|1 to 5|over 5",
        ),
        (
            "number",
            {"cuts": [1, 2, 3], "closed": ["left", "right", "left"]},
            "under 1|1 to 2|over 2 and under 3|3 or more",
        ),
        ("integer", {"cuts": [1990, 2010]}, "under 1990|1990 to 2009|2010 or more"),
        ("number", {"cuts": [0.5, 1234.25]}, "under 0.5|0.5 to under 1,234.25|1,234.25 or more"),
        (
            "date",
            {"cuts": ["2024-01-01", "2024-03-01"]},
            "before 2024-01-01|2024-01-01 to 2024-02-29|2024-03-01 or later",
        ),
        (
            "timestamp",
            {"cuts": ["2024-01-01"], "closed": "right"},
            "2024-01-01 00:00 or earlier|after 2024-01-01 00:00",
        ),
        (
            "text",
            {"groups": [list("abcdef"), ["missing"]]},
            "a, b, c and 3 more|missing (bin 1)|unseen",
        ),
    ],
)
def test_the_words(kind, keys, expected):
    assert labels(kind, **keys) == [*expected.split("|"), "missing"]


def test_codes_and_merges_are_named():
    keys = {"cuts": [5], "special": [[-9], [-8, -7]], "merge": {"missing": 1}}
    assert labels("integer", **keys) == [
        "under 5",
        "5 or more or missing",
        "code -9",
        "codes -8, -7",
    ]


_READINGS = {
    "under N": lambda x, a: x < a,
    "over N": lambda x, a: x > a,
    "N or less": lambda x, a: x <= a,
    "N or more": lambda x, a: x >= a,
    "N": lambda x, a: x == a,
    "N to N": lambda x, a, b: a <= x <= b,
    "N to under N": lambda x, a, b: a <= x < b,
    "over N up to N": lambda x, a, b: a < x <= b,
}


@given(
    st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=5, unique=True),
    st.sampled_from([1, 8, 1000, 10**9]),
    st.sampled_from(["left", "right"]),
)
def test_a_label_read_as_english_holds_exactly_its_bins_values(wholes, divisor, closed):
    kind = "integer" if divisor == 1 else "number"
    scaled = (lambda n: n) if divisor == 1 else (lambda n: n / divisor)
    feature = Feature("x", kind, sorted(map(scaled, wholes)), closed=closed, label_style="words")
    values = [scaled(whole + step) for whole in wholes for step in (-1, 0, 1)]
    number = r"-?\d[\d,.]*(?:e-\d+)?"
    for value, bin_id in zip(
        values, Spec.of([feature]).transform({"x": values}).x_group, strict=True
    ):
        for item in feature.bins[:-1]:
            ends = [Decimal(text.replace(",", "")) for text in re.findall(number, item.label)]
            holds = _READINGS[re.sub(number, "N", item.label)](Decimal(repr(value)), *ends)
            assert holds == (item.id == bin_id)


def named(groups, **keys):
    feature = Feature("x", "text", groups=groups, label_style="categories", **keys)
    return [item.label for item in feature.bins if item.id >= 0]


def test_a_small_group_is_named_by_its_categories_where_that_is_brief_and_clear():
    assert named([["a", "b"], list("cdef"), list("ghijk")]) == ["a, b", "c, d, e, f", "group 2"]
    assert named([["a" * 40], ["b" * 41], ["c\nd"], [""]]) == ["a" * 40, "group 1", "group 2", "''"]
    assert named([["a"], ["b"]], merge={"missing": 1}) == ["a", "b or missing"]
    for alike in (["a, b"], ["A, b"], ["á, b "]):
        assert named([["a", "b"], alike, ["c"]]) == ["group 0", "group 1", "c"]
    assert named([["Missing"], ["group 2"], list("abcde")]) == ["group 0", "group 1", "group 2"]


def fitted(values, name="shop", **options):
    rows = {name: [value for value in values for _ in range(100)]}
    rows["y"] = [int(row % 100 < (10, 10, 70)[row // 100]) for row in range(300)]
    return bin2sql.fit(rows, "y", [name], **options)


def labels_of(spec):
    (feature,) = spec.features.values()
    return [item.label for item in feature.bins if item.id >= 0]


def test_a_new_fit_names_its_groups_and_the_names_follow_an_edit(tmp_path):
    fitted(["east", "north", "west"]).save(tmp_path / "bins.yml")
    spec = bin2sql.load(tmp_path / "bins.yml")
    assert spec.transform({"shop": ["north"]}, "label").shop_label[0] == "east, north"
    assert labels_of(spec.move("shop", "north", 1)) == ["east", "west, north"]
    partly_own = spec.set_labels("shop", ["east, north", "risky"])
    assert labels_of(partly_own.move("shop", "north", "new")) == ["east", "risky", "north"]
    assert fitted([1.5, 2.5, 3.5]).feature("shop").label_style == "notation"


def test_saved_groups_keep_their_numbers_through_a_refit():
    shops = ["east", "north", "west"]
    old = fitted(shops, settings={"label_style": "notation"})
    assert labels_of(fitted(shops, into=old)) == ["group 0", "group 1"]
    renamed = fitted(shops, into=old, settings={"label_style": "categories"})
    assert labels_of(renamed) == ["east, north", "west"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("login", ["a@x.org", "b@x.org", "c@x.org"]), ("surname", ["Aa", "Bb", "Cc"])],
)
def test_nobodys_details_become_a_label(name, values):
    spec = fitted(values, name, settings={"min_listed": 1})
    assert labels_of(spec) == ["group 0", "group 1"]
