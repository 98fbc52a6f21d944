"""Specs that hold every awkward case, and rows and exact answers for them."""

import math
import re
from dataclasses import replace
from datetime import UTC, date, datetime, time

import pyarrow as pa
from hypothesis import strategies as st

from bin2sql import Feature, Spec
from bin2sql.parity.probes.values import probes
from bin2sql.spec.records import BinStatistics, Statistics, Target
from tests.awkward import STRINGS

TARGET = Target("late", 1)


def counted(feature):
    """The feature with made-up statistics, in numbers that have no short spelling."""
    bins = [
        BinStatistics(item.id, 7 * place % 11, woe=math.log(0.3 + place / 7), rate=1 / (place + 3))
        for place, item in enumerate(feature.bins, 1)
    ]
    return feature.with_statistics(Statistics(TARGET, tuple(bins)))


def spec_of(*features):
    return Spec.of(map(counted, features), TARGET)


HARD_DOUBLES = [-1e300, -0.1, 0, 0.00018230687000260782, 0.05751496352882721, 0.7, 1650000000.5]
L, R = "left", "right"
# Named with the awkward column names.
FEATURES = [
    Feature("order", "number", cuts=HARD_DOUBLES, special=[[-9], [-8, -7.5]]),
    Feature(
        "null",
        "number",
        cuts=[0.1, 5.5],
        closed="right",
        special=[[0, 99], [-1]],
        merge={"missing": 1, "special_1": 0},
        labels=["O'Brien \\", "${x};\n-- 北京", "{{ 1+1 }}"],
        values=[5, None, -1],
        reserved={"special_0": {"label": None, "value": None}},
    ),
    Feature("trip km", "integer", cuts=[-3, 6, 6, 2**24], closed=[L, L, R, L], special=[[-9]]),
    Feature("a/b", "integer", cuts=[2**24 + 1, 20240101, 2**53 - 1], closed=[R, L, R]),
    Feature(
        "1st",
        "integer",
        cuts=[-(2**53) - 1, 5, 2**53 + 1],
        closed=[L, L, R],
        special=[[2**63 - 1, -(2**63)]],
    ),
    Feature(
        "距离",
        "text",
        groups=[STRINGS[0:30:2], STRINGS[1:30:2], STRINGS[30::3], ["nul\x0012"]],
        rare=STRINGS[31::3],
        special=[STRINGS[32::3]],
    ),
    Feature(
        "group",
        "integer",
        groups=[[0, 1, 2], [3, 6]],
        rare=[5],
        merge={"unseen": -1},
        labels=[None, "null"],
        values=[0.1, None],
        reserved={"rare": {"label": "Other", "value": 2}, "missing": {"label": "'", "value": 2}},
    ),
    Feature("rate", "integer", groups=[[10**17, 10**17 + 1], [10**17 + 2, 7]]),
    Feature("cnt", "boolean", groups=[[True], [False]]),
    Feature("group_id", "date", cuts=["2024-03-10", "2024-11-03"], closed="right"),
    # 02:30 on that day does not exist in New York, and 05:30 UTC is in an hour that comes twice.
    Feature(
        "low",
        "timestamp",
        cuts=["2024-01-01", "2024-07-01 09:30:00.25"],
        closed=[R, L],
        special=[["1970-01-01"]],
    ),
    Feature("high", "timestamptz", cuts=["2024-01-01 00:00Z", "2024-11-03 05:30:00.000001Z"]),
    Feature("kind", "number", cuts=[], values=[0.1], merge={"missing": 0}),
    Feature("category", "text", groups=[]),
    Feature(  # whose first nested CASE would give nothing but NULL
        "label",
        "number",
        cuts=[i / 10 for i in range(30)],
        closed=[L, R] * 15,
        values=[None] * 10 + [i / 7 for i in range(21)],
        reserved={"missing": {"value": 0}},
    ),
]


def awkward_spec(dialect):
    """Those features, less what the dialect refuses."""
    features = [f for f in FEATURES if f.type != "timestamptz" or f.type in dialect.times]
    features = [f for f in features if not re.search(dialect.names.forbidden or "$^", f.name)]
    if not dialect.text.holds_nul:
        text = next(f for f in features if f.name == "距离")
        shorter = Feature(text.name, "text", None, text.groups[:-1], text.rare, text.special)
        features[features.index(text)] = shorter
    return spec_of(*features)


def exact_id(feature, value):
    """A value's bin by Python's exact comparisons, with no numpy and none of our transform."""
    if value is None or value != value:
        return feature.merge.get("missing", -3)

    def key(item):
        if feature.type == "number":
            return float(item)
        plain_date = isinstance(item, date) and not isinstance(item, datetime)
        return datetime.combine(item, time()) if plain_date else item

    for place, codes in enumerate(feature.special):
        if key(value) in map(key, codes):
            return feature.merge.get(f"special_{place}", -4 - place)
    if feature.cuts is not None:
        sides = feature.closed
        sides = [sides] * len(feature.cuts) if isinstance(sides, str) else sides
        return sum(
            key(value) > key(cut) or (key(value) == key(cut) and side == "left")
            for cut, side in zip(feature.cuts, sides, strict=True)
        )
    for place, group in enumerate(feature.groups):
        if value in group:
            return place
    return feature.merge.get(*(("rare", -1) if value in feature.rare else ("unseen", -2)))


_TIMES = st.datetimes(datetime(1971, 1, 1), datetime(2037, 1, 1))
VALUES = {
    "number": st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)
    | st.decimals(-1000, 1000, places=3).map(float),
    "integer": st.integers(-(2**63), 2**63 - 1) | st.integers(-9, 9) | st.integers(0, 2**31),
    "date": _TIMES.map(datetime.date),
    "timestamp": _TIMES,
    "timestamptz": _TIMES.map(lambda moment: moment.replace(tzinfo=UTC)),
    "text": st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
    | st.sampled_from(STRINGS),
    "boolean": st.booleans(),
}


@st.composite
def random_features(draw, kinds=tuple(VALUES), name="x"):
    """A feature, and some values of its type."""
    kind = draw(st.sampled_from(kinds))
    values = draw(st.lists(VALUES[kind], unique=True, max_size=8))
    special = [[value] for value in values[: draw(st.integers(0, 2))]]
    rest = values[len(special) :]
    if kind in ("text", "boolean") or (kind == "integer" and draw(st.booleans())):
        shape = {"groups": [part for part in (rest[0::3], rest[1::3]) if part], "rare": rest[2::3]}
    else:
        sides = st.sampled_from([["left"], ["right"], ["left", "right"]])
        edges = [(cut, side) for cut in sorted(rest) for side in draw(sides)]
        shape = {"cuts": [cut for cut, _ in edges], "closed": [side for _, side in edges]}
    merge = {"missing": 0} if rest and draw(st.booleans()) else {}
    feature = Feature(name, kind, special=special, merge=merge, **shape)
    numbers = st.sampled_from([None, -3, 0, 5, 0.1])
    reserved = {key: {"value": draw(numbers)} for key in feature.rule.reserved}
    by_bin = [draw(numbers) for _ in range(feature.size)]
    feature = replace(feature, values=by_bin, reserved=reserved)
    return counted(feature), [*values, *draw(st.lists(VALUES[kind], max_size=8)), None]


STORAGES = ["double", "float", "decimal", "bigint"]


def probe_table(spec, dialect, storage):
    """Each feature's probes as a column, with numbers stored in one way, and `n` to sort by."""
    columns = {}
    for feature in spec.features.values():
        sets = probes(feature.rule, dialect)
        columns[feature.name] = sets[STORAGES.index(storage) % len(sets)].array
    length = max(map(len, columns.values()))
    padded = {
        n: pa.concat_arrays([c, pa.nulls(length - len(c), c.type)]) for n, c in columns.items()
    }
    return pa.table({"n": pa.array(range(length)), **padded})


def wrong_answers(spec, values, given, answers):
    """Where a query's answers for the rows `given` are not the exact ones."""
    answers = answers.sort_by("n")
    assert answers["n"].to_pylist() == given["n"].to_pylist()
    return [
        (output.name, value, answer)
        for feature, outputs in spec.plan(values)
        for output in outputs
        for value, answer in zip(
            given[feature.name].to_pylist(), answers[output.name].to_pylist(), strict=True
        )
        if answer != output.by_id[exact_id(feature, value)]
    ]
