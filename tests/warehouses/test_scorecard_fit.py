"""A scorecard fitted inside each engine is that of the frame."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import bin2sql
from tests.scorecards.loans import RECIPE, loans, same_card

LOANS = loans(2000)


def test_the_card_its_moves_and_its_cutoffs_are_those_of_a_frame(warehouse):
    table = warehouse.load(pa.Table.from_pandas(LOANS))
    spec = bin2sql.fit(LOANS, "bad", RECIPE, weight="w")
    options = {"pairs": 1, "range": (300, 850), "reverse": True, "grades": [0.1, 0.3]}
    expected = bin2sql.scorecard(spec, LOANS, **options)
    found = bin2sql.scorecard(spec, table, engine=warehouse.address, **options)
    assert "age_by_secured" in expected.features
    same_card(found.scorecard, expected.scorecard)
    old = bin2sql.scorecard(spec, LOANS, max_features=2, reverse=True)
    moves = bin2sql.diff(old, found, table, engine=warehouse.address).scores
    assert moves == bin2sql.diff(old, found, LOANS).scores
    # These weights and amounts add up exactly, in any order.
    choice = {"accept": 0.7, "gain": "age", "loss": "debt", "against": old}
    choice["by"] = ["region", "age", "secured", "income", "w"]
    cutoffs = bin2sql.cutoffs(found, table, engine=warehouse.address, **choice)
    assert cutoffs == replace(bin2sql.cutoffs(found, LOANS, **choice), source=cutoffs.source)


@pytest.mark.parametrize(("engine", "columns"), [("postgres", 100), ("hive", 30)])
def test_many_features(request, engine, columns):
    """PostgreSQL allows the fewest columns, and Hive has no way to fence a subquery."""
    warehouse = request.getfixturevalue(engine)
    random = np.random.default_rng(columns)
    values = random.normal(size=(columns, 600))
    bad = random.random(600) < 1 / (1 + np.exp(-values.sum(axis=0) / columns**0.5))
    rows = pa.table({**{f"c{i}": own for i, own in enumerate(values)}, "bad": bad.astype(int)})
    spec = bin2sql.fit(
        rows, "bad", {f"c{i}": {"cuts": [-0.5, 0.5]} for i in range(columns)}, folds=0
    )
    found = bin2sql.scorecard(spec, warehouse.load(rows), engine=warehouse.address)
    same_card(found.scorecard, bin2sql.scorecard(spec, rows).scorecard)
