"""Specs with scorecards, rows for them, and a comparison with answers in plain Python."""

import random
from dataclasses import replace

import pyarrow as pa

from bin2sql import Feature
from bin2sql.spec.scorecard import score_bands
from tests.spec.cards import exact_totals, with_card
from tests.sql import computed
from tests.sql.specs import exact_id, spec_of

CODES = {
    "young": "it's \\ ${x}; -- 😀 北京. ",
    "burden": " ",
    "weekday": "{{ 1+1 }} {0}\n~#^*",
    "initial": "É01",
    "grid": "É01",  # two features may share a code
}
LABELS = ["O'Brien \\", "a ", "A", "😀\n{x}", "null"]


# Some bins have a code of their own, which other bins or a whole feature may share.
TURNED = {"reverse": True, "bin_codes": ["É01", None, None, "B", None, "R1", None]}


def computed_card(features=(), **options):
    """Expressions and crosses that share columns, with awkward text. `owes` has no points."""
    bins = computed.SPEC.select(features)
    names = [name for name in bins.features if name != "owes"]
    spec = with_card(bins, names=names[::-1], codes=CODES, **options)
    bands = score_bands(spec.scorecard.bands.cuts, LABELS)
    return replace(spec, scorecard=replace(spec.scorecard, bands=bands))


def wide_card(count, **options):
    """Numbers, whole numbers with a special code, and text, in turn."""
    shapes = [
        {"type": "number", "cuts": [0.5, 1.5, 2.5, 3.5]},
        {"type": "integer", "cuts": [1, 2, 4], "special": [[-9]]},
        {"type": "text", "groups": [["a"], ["b", "c"], ["d"]], "rare": ["e"]},
    ]
    features = (Feature(f"x{i}", **shapes[i % 3]) for i in range(count))
    return with_card(spec_of(*features), **options)


# The last has too many reasons to select from, so SQL lists its shortfalls.
SHARED_CODES = {
    "some": wide_card(12, codes={"x0": "A", "x5": "A", "x2": "x9", "x3": "B", "x7": "B"}),
    "all": wide_card(12, codes={f"x{i}": f"R{i % 2}" for i in range(12)}, **TURNED),
    "one": wide_card(3, codes={f"x{i}": "9" for i in range(3)}),
    "unshared": wide_card(1, bin_codes=["a", "b", "a", None, "c"]),
    "fine": wide_card(15, spread=600, codes={f"x{i}": f"{i % 7}" for i in range(15)}),
    "many": wide_card(26, codes={f"x{i}": f"R{i % 22}" for i in range(26)}, **TURNED),
}


def wide_rows(spec, count=300):
    """Random rows. The first have hardly any bin but the best, so that they have few reasons."""
    values = {"number": [0.0, 1.0, 2.0, 3.0, 4.0], "integer": [-9, 0, 1, 2, 4], "text": "abdez"}
    draw, columns = random.Random(0), {"n": range(count)}
    for name, feature in spec.features.items():
        choices = [*values[feature.type], None]
        safest = min if spec.scorecard.reverse else max
        best = safest(choices, key=lambda v: feature.points.by_id[exact_id(feature, v)])
        columns[name] = [
            draw.choice(choices) if draw.random() < (n / count) ** 3 else best for n in range(count)
        ]
    return pa.table(columns)


def exact_answers(spec, given):
    """Each row's ids, points and totals."""
    for row in given.to_pylist():
        row = dict.fromkeys(["debt", "income", "opened", "region"]) | row
        ids = {name: computed.exact_row_id(f, row) for name, f in spec.features.items()}
        points = {
            f"{name}_points": next(line.points for line in own.bins if line.id == ids[name])
            for name, own in spec.scorecard.features.items()
        }
        totals = {spec.scorecard.prefix + name: v for name, v in exact_totals(spec, ids).items()}
        yield {f"{name}_group": i for name, i in ids.items()} | points | totals


def wrong_totals(spec, given, answers):
    """Where the new columns of `answers` do not hold the exact values."""
    names = [name for name in answers.column_names if name not in given.column_names]
    assert names
    pairs = zip(exact_answers(spec, given), answers.sort_by("n").to_pylist(), strict=True)
    return [
        (found["n"], name, exact[name], found[name])
        for exact, found in pairs
        for name in names
        if exact[name] != found[name]
    ]
