"""What `--emit pmml` refuses. An evaluator runs the rest in tests/warehouses/test_evaluator.py."""

import pytest

from bin2sql import Bin2SqlError, Feature, generate
from tests.spec.cards import with_card
from tests.sql.specs import spec_of


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        (Feature("at", "timestamp", cuts=["2024-01-01"]), "the timestamp column 'at'"),
        (Feature("id", "integer", cuts=[2**53]), "the integers of 'id'"),
        (Feature("x", "number", cuts=[1], sql="least(a, b)"), "`least` in the expression of 'x'"),
        (Feature("x", "text", groups=[["a"]], sql="trim(a)"), "the expression of 'x'"),
        (Feature("x", "text", groups=[["a", "bell\a"]]), r"the character '\\x07' in 'bell"),
    ],
)
def test_what_pmml_cannot_say_exactly_is_refused_by_name(feature, message):
    with pytest.raises(Bin2SqlError, match=message):
        generate(with_card(spec_of(feature)), emit="pmml")


def test_pmml_is_for_the_totals_of_a_scorecard():
    bins = spec_of(Feature("x", "number", cuts=[1]))
    with pytest.raises(Bin2SqlError, match="has no scorecard"):
        generate(bins, emit="pmml")
    with pytest.raises(Bin2SqlError, match="cannot give woe"):
        generate(with_card(bins), emit="pmml", value=["score", "woe"])
