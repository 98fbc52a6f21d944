import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from bin2sql import Bin2SqlError, Feature, Spec, check
from bin2sql.spec.feature import BinPoints, FeaturePoints
from bin2sql.spec.scorecard import Scaling, Scorecard

AGE = Feature(
    "age", "number", cuts=[30], labels=["1", "old"], reserved={"missing": {"label": None}}
)
POINTS = FeaturePoints((BinPoints(0, -20), BinPoints(1, 20), BinPoints(-3, 0)))
SPEC = Spec({"age": AGE}, scorecard=Scorecard(600, {"age": POINTS}, Scaling(600, 1, 20)))
ROWS = pd.DataFrame(
    {
        "age": [20, 30, 30, 45, None, None],
        "age_label": ["1", "1", "1", "OLD", None, "old"],
        "score": [580, 620, 620, 620, 600, 600],
        "pd": [2 / 3, 1 / 3, 1 / 3, 0.33334, 0.5, 0.5],
    }
)
AGAINST = {"age_label": "age_label", "SCORE": "score", "age_points": "score - 600 -- the base"}


@pytest.mark.parametrize("place", ["frame", "file", "engine"])
def test_the_rows_that_differ_are_counted_on_any_source(place, tmp_path):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        ROWS.to_sql("old", connection, index=False)
        ROWS.to_csv(tmp_path / "old.csv", index=False)
        data = {"frame": ROWS, "file": tmp_path / "old.csv", "engine": "old"}[place]
        engine = connection if place == "engine" else None
        against = AGAINST | {"probability": "pd"}
        result = check(SPEC, data=data, engine=engine, against=against, value="id")
    wrong = {output: (tally.wrong_rows, tally.rows) for output, tally in result.against.items()}
    assert wrong == {
        "age_label": (4, 6),
        "score": (0, 6),
        "age_points": (0, 6),
        "probability": (1, 6),
    }
    assert [(d.python, d.sql, d.rows, d.input["age"]) for d in result.differences[:3]] == [
        ("old", "1", 2, 30),
        ("old", "OLD", 1, 45),
        (None, "old", 1, None),
    ]
    assert not result.ok and not result.mismatches


def test_the_command_exits_1_on_a_difference_and_2_on_a_mistake(cli):
    SPEC.save()
    ROWS.to_csv("old.csv", index=False)
    start = ("check", "--value", "id", "--data", "old.csv", "--against")
    assert "OK: score equals the data's on all 6 rows." in cli(*start, "score=score").output
    printed = cli(*start, "score=CASE WHEN age = 45 THEN 0 ELSE score END", "--json", status=1)
    assert json.loads(printed.stdout)["against"]["score"]["wrong_rows"] == 1
    for typed, message in {
        "score": "as in score=old_score",
        "scor=score": "Did you mean 'score'",
        "score=scor": "Did you mean 'score'",
        "score=1; SELECT 2": "expected one",
    }.items():
        assert message in cli(*start, typed, status=2).output
    with pytest.raises(Bin2SqlError, match="Give `data`"):
        check(SPEC, against={"score": "score"})


def test_a_bin_with_no_value_is_named(caplog):
    spec = Spec.of([Feature("age", "number", cuts=[30], values=[1, 2])])
    assert check(spec).ok and "not checked, as feature 'age' has no value for" in caplog.text
    with pytest.raises(Bin2SqlError, match="has no value for missing"):
        check(spec, data=ROWS, against={"age_value": "score"})
