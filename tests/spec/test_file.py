import json
import shutil
from dataclasses import replace
from datetime import UTC
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.spec.io.reading import FEATURE_KEYS, TOP_KEYS, read_spec
from bin2sql.spec.io.schema import json_schema
from bin2sql.spec.io.writing import write_spec
from tests.awkward import STRINGS

BY_HAND = """\
# Signed off in March
version: 1
features:
  region:  # 区域
    groups:
      - [north, east]  # cold
      - [NO, 007, null]  # odd
    type: text
    rare: [atlantis]
    merge: {missing: 0, unseen: -1}

  # in km
  distance:
    type: number
    cuts: [1e-07, 15.50]  # agreed
    labels: [short, medium, long]
    special: [[-9], [-8, -7]]
"""
ROWS = {"region": ["NO", "east", None, "x"], "distance": [0, 3, -9, 20.5], "late": [0, 1, 1, 0]}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "bins.yml").write_text(BY_HAND)
    return tmp_path / "bins.yml"


def test_scalars_are_read_by_the_type(path):
    spec = bin2sql.load(path)
    assert spec.feature("region").groups[1] == ("NO", "007", "null")
    assert spec.feature("distance").cuts == (1e-07, 15.5)


VALUES = {
    "number": st.floats(allow_nan=False, allow_infinity=False),
    "integer": st.integers(-(2**63), 2**63 - 1),
    "date": st.dates(),
    "timestamp": st.datetimes(),
    "timestamptz": st.datetimes(timezones=st.just(UTC)),
    "text": st.text() | st.sampled_from([*STRINGS, "\x85", "\u2028", "\ufeff", "x" * 2000]),
    "boolean": st.booleans(),
}


@st.composite
def features(draw):
    kind = draw(st.sampled_from(list(VALUES)))
    code, *values = draw(st.lists(VALUES[kind], min_size=1, max_size=30, unique=True))
    groups = [group for group in (values[::2], values[1::2]) if group]
    bins = {"groups": groups} if kind in ("text", "boolean") else {"cuts": sorted(values)}
    size = len(groups) if "groups" in bins else len(values) + 1
    label, number = st.none() | VALUES["text"], st.none() | VALUES["number"]
    labels = draw(st.none() | st.lists(label, min_size=size, max_size=size)) or None
    numbers = draw(st.none() | st.lists(number, min_size=size, max_size=size)) or None
    names = {"label": draw(label), **({"value": draw(number)} if numbers else {})}
    if "cuts" in bins:
        bins["closed"] = [draw(st.sampled_from(["left", "right"])) for _ in values]
    name = draw(st.text(min_size=1, max_size=20))
    return Feature(
        name,
        kind,
        special=[[code]],
        labels=labels,
        values=numbers,
        reserved={"missing": names},
        **bins,
    )


@given(st.lists(features(), min_size=1, max_size=3, unique_by=lambda f: f.name), features())
def test_any_spec_survives_saving_and_patching(some, other):
    text = write_spec(Spec.of(some))
    loaded = read_spec("# kept\n" + text)
    assert loaded.features == Spec.of(some).features
    assert list(yaml.safe_load(text)["features"]) == list(loaded.features)
    changed = loaded.with_features([other])
    assert read_spec(write_spec(changed)) == changed
    assert write_spec(changed).startswith("# kept\n")


def test_json_loads(tmp_path):
    document = {"version": 1, "features": {"x": {"type": "text", "groups": [STRINGS]}}}
    (tmp_path / "a.json").write_text(json.dumps(document, indent="\t"))
    assert bin2sql.load(tmp_path / "a.json").feature("x").groups == (tuple(STRINGS),)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_recount_and_edits_keep_comments_and_order(path, newline):
    path.write_bytes(BY_HAND.replace("\n", newline).encode())
    bin2sql.recount(bin2sql.load(path), ROWS, "late").save(path)
    saved = path.read_bytes().decode().split(newline)
    remaining = iter(saved)
    assert all(line in remaining for line in BY_HAND.splitlines())
    assert bin2sql.load(path).table("distance").rows.tolist() == [1, 1, 1, 0, 1, 0]
    bin2sql.load(path).move("region", "east", to=1).save(path)
    assert "      - [north]  # cold" in path.read_text()


def test_changing_one_use_of_an_anchor_leaves_the_other(path):
    path.write_text(
        "version: 1\nfeatures:\n  a:\n    type: number\n    cuts: &c [1]\n"
        "  b:\n    type: number\n    cuts: *c\n"
    )
    bin2sql.load(path).split("a", 2).save(path)
    assert [f.cuts for f in bin2sql.load(path).features.values()] == [(1, 2), (1,)]


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("15.50]", "16]", True),
        ("positive: 1", "positive: 0", True),
        ("woe: 1.09", "woe: 2.09", True),
        ("short, medium", "tiny, medium", False),
        ("15.50]  # agreed", "\n      15.5]", False),
        ("[-8, -7]", "[-7, -8]", False),
    ],
)
def test_statistics_belong_to_their_bins(path, old, new, stale):
    bin2sql.recount(bin2sql.load(path), ROWS, "late").save(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    spec = bin2sql.load(path).select(["distance"])
    assert spec.transform(ROWS)["distance_group"].tolist() == [0, 1, -4, 2]
    if stale:
        with pytest.raises(Bin2SqlError, match=r"bin2sql\.recount"):
            spec.transform(ROWS, "woe")
        assert "woe" not in spec.table("distance")
    else:
        assert spec.transform(ROWS, "rate")["distance_rate"].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cuts:", "cut:", "'distance', unknown key 'cut'. Did you mean 'cuts'"),
        ("1e-07, 15.50", "16, 15", "'distance', `cuts`: 15 follows 16"),
        ("1e-07", ".inf", "'distance', `cuts`: '.inf' is not a finite number"),
        ("type: number", "type: integer", "'distance', `cuts`.*use `type: number`"),
        ("type: number", "type: numbr", "Did you mean 'number'"),
        ("type: number", "type: text", "'distance', `cuts`: text values have no order"),
        ("[atlantis]", "[north]", "'region', `groups` and `rare`: 'north' is listed twice"),
        ("[north, east]", "north", "'region', `groups`: expected a list"),
        ("[north, east]", "[!north, east]", "must be in quotes"),
        (", long]", "]", "'distance', `labels`: there are 2 for 3 bins"),
        ("missing: 0", "missing: 5", "'region', `merge`: missing cannot go to '5'"),
        ("missing: 0", "missing: -2", "'region', `merge`: missing cannot go to '-2'"),
        ("version: 1", "version: 2", "upgrade bin2sql"),
        ("version: 1", "", "starts with `version: 1`"),
        ("  distance:", "  region:", "line 13: 'region' is given twice"),
        ("long]", "long", "is not valid YAML"),
        ("[atlantis]", "[" * 50 + "]" * 50, "nesting is over the limit"),
        ("1e-07, 15.50", ", ".join(map(str, range(10_000))), "over the limit of 10,000"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(path, old, new, message):
    path.write_text(BY_HAND.replace(old, new))
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    spec = bin2sql.load(path).split("distance", 5)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(Bin2SqlError, match="No space left"):
        spec.save(path)
    assert path.read_text() == BY_HAND
    assert list(path.parent.iterdir()) == [path]


def test_a_version_1_spec_opens_whole():
    """Never regenerate this file: it stands for the specs that users have saved."""
    path = Path(__file__).with_name("version_1.yml")
    spec = bin2sql.load(path)
    assert all(f.counted and not f.by_hand for f in spec.features.values())
    assert write_spec(Spec.of(spec.features.values(), spec.target)) == path.read_text()


def test_a_version_1_card_gives_what_it_gave_when_it_was_saved(cli):
    """Never regenerate this file. The figures are those of the release that wrote it."""
    text = Path(__file__).with_name("version_1_card.yml").read_text()
    Path("bins.yml").write_text(text)
    shutil.copy(Path(__file__).parents[2] / "example_dbt_project/seeds/flights.csv", ".")
    spec = bin2sql.load()
    assert write_spec(replace(spec, text=None)) == text
    scored = spec.transform(pd.read_csv("flights.csv"), ["score", "probability", "band", "reasons"])
    assert scored.delay_score.sum() == 12_615_462
    assert scored.delay_probability.mean() == pytest.approx(0.2274503692)
    assert scored.delay_band.value_counts(sort=False).tolist() == [6508, 6144, 5954, 5394]
    assert scored.delay_reason_1.value_counts().tolist() == [9732, 6063, 3589, 2834]
    assert bin2sql.recount(spec).scorecard.fit == spec.scorecard.fit  # whose holdout still holds


def test_the_schema_matches_the_format(cli):
    schema = json.loads(cli("schema").stdout)
    assert schema == json_schema()
    assert set(schema["properties"]) == set(TOP_KEYS)
    assert set(schema["properties"]["features"]["additionalProperties"]["properties"]) == set(
        FEATURE_KEYS
    )
    jsonschema.validate(yaml.safe_load(BY_HAND), schema)
    jsonschema.validate(yaml.safe_load(write_spec(bin2sql.fit(ROWS, "late"))), schema)
    for old, new in [("cuts:", "cut:"), ("type: number", "type: text"), ("missing:", "mising:")]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(BY_HAND.replace(old, new)), schema)
