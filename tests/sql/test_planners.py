"""What the planners of StarRocks and Doris do to SQL, imitated from their source, as neither runs.

`bin2sql/sql/dialects/starrocks.py` names the rules and the limits.
"""

import operator
import re
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from sqlglot import exp

from bin2sql import Bin2SqlError, Feature, check, fit, generate, scorecard
from bin2sql.spec.scorecard import score_bands
from bin2sql.sql.dialects.registry import DIALECTS
from bin2sql.sql.simulate import parse, to_duckdb
from tests.scorecards.stand_ins import StandIn
from tests.spec.cards import with_card
from tests.sql.scored import wide_card
from tests.sql.specs import spec_of

COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.NEQ)
INVERSES = {exp.Add: exp.Sub, exp.Sub: exp.Add, exp.Div: exp.Mul}
CHAINS = [(exp.Add, exp.Sub), (exp.Mul, exp.Div)]


def is_constant(node):
    return node.find(exp.Column) is None


def operation(kind, left, right):
    return kind(this=exp.paren(left), expression=exp.paren(right))


def opened(node):
    """An operand without what the planners drop: brackets, needless casts and COALESCEs."""
    while isinstance(node, exp.Paren | exp.Cast | exp.Coalesce):
        if isinstance(node.this.unnest(), exp.Column | exp.Literal):
            break
        node = node.this
    if isinstance(node, exp.Neg):
        return operation(exp.Sub, exp.Literal.number(0), node.this)
    return node


def moved_across(node):
    """`x / c < k` as `x < k * c`, likewise for + and -, and in each branch of a CASE."""
    if not isinstance(node, COMPARISONS):
        return node
    compare, left, bound = type(node), opened(node.this), node.expression
    if isinstance(left, exp.Case) and not left.args.get("default"):
        branches = exp.Case()
        for branch in left.args["ifs"]:
            pushed = moved_across(operation(compare, branch.args["true"], bound))
            branches = branches.when(branch.this, pushed)
        return branches
    if type(left) in INVERSES and is_constant(left.expression):
        moved = operation(INVERSES[type(left)], bound, left.expression)
        return moved_across(operation(compare, left.this, moved))
    return node


def flattened(node, chain, is_inverted=False):
    """Each operand of a sum or a product, and whether it is subtracted or divides."""
    inner = opened(node)
    if not isinstance(inner, chain):
        return [(node, is_inverted)]
    inverts_right = isinstance(inner, chain[1]) != is_inverted
    return [
        *flattened(inner.this, chain, is_inverted),
        *flattened(inner.expression, chain, inverts_right),
    ]


def reordered(node):
    """A sum or a product with no brackets, and with its constants last."""
    for direct, inverse in CHAINS:
        if isinstance(node, direct | inverse):
            operands = flattened(node, (direct, inverse))
            operands.sort(key=lambda pair: is_constant(pair[0]))
            result = exp.Literal.number(0 if direct is exp.Add else 1)
            if not operands[0][1]:
                result, _ = operands.pop(0)
            for operand, is_inverted in operands:
                result = operation(inverse if is_inverted else direct, result, operand)
            return result
    return node


def without_cast(node):
    """An integer column against a constant's shortest digits, where those are a whole number."""
    if not isinstance(node, COMPARISONS) or not isinstance(node.this, exp.Cast):
        return node
    column, constant = node.this.this, node.expression
    if not isinstance(column, exp.Column) or not isinstance(constant, exp.Cast):
        return node
    digits = Decimal(constant.name)
    return operation(type(node), column, exp.convert(int(digits))) if digits % 1 == 0 else node


def rewritten(tree, rule):
    """The tree after a rule has met each of its nodes, from the leaves up."""
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Binary):
            node.replace(rule(node))
    return tree


PAIRS = list(product(range(1, 101), [3, 10, 100]))
RULES = {"starrocks": [moved_across], "doris": [reordered, moved_across, without_cast]}


def wrong_rows(sql, dialect, expected, pairs=PAIRS):
    tree = reduce(rewritten, RULES[dialect], parse(f"SELECT {sql} FROM pairs", DIALECTS[dialect]))
    with duckdb.connect() as connection:
        connection.register("pairs", pa.table(list(zip(*pairs, strict=True)), names=["a", "b"]))
        answers = connection.sql(to_duckdb(tree, DIALECTS[dialect])).fetchall()
    return sum(map(operator.ne, [answer for (answer,) in answers], expected))


@pytest.mark.parametrize(
    "dialect, text, in_python, cut",
    [
        ("starrocks", "a / 100", lambda a, b: a / 100, 0.07),
        ("starrocks", "a / b + 0.1", lambda a, b: a / b + 0.1, 0.4),
        ("starrocks", "case when a / 100 < 0.56 then 0 else 1 end", lambda a, b: a >= 56, 1),
        ("doris", "a / 100", lambda a, b: a / 100, 0.07),
        ("doris", "case when a / 100 >= 0.56 then 1 else 0 end", lambda a, b: a >= 56, 1),
        ("doris", "100 * a / b", lambda a, b: 100 * a / b, 29),
        ("doris", "a + (1e17 * b - 1e17 * b)", lambda a, b: a, 3),
        ("doris", "-(1e17 * b - 1e17 * b) + a - -(1e17 * b - 1e17 * b)", lambda a, b: a, 3),
    ],
)
def test_rearranged_arithmetic_moves_no_row_to_another_bin(dialect, text, in_python, cut):
    sql = generate(spec_of(Feature("x", "number", [cut], sql=text)), dialect, value="id")
    expected = [int(in_python(a, b) >= cut) for a, b in PAIRS]
    assert wrong_rows(sql, dialect, expected) == 0
    # The rules do reach this arithmetic where nothing guards it.
    assert wrong_rows(sql.replace("POSITIVE(", "("), dialect, expected) > 0


@pytest.mark.parametrize("kind, convert", [("integer", int), ("number", float)])
def test_doris_keeps_the_cast_of_a_long_integer(kind, convert):
    cut, pairs = convert(2**60 + 3), [(2**60 + step, 0) for step in range(-200, 200)]
    sql = generate(spec_of(Feature("a", kind, [cut])), "doris", value="id")
    expected = [int(convert(a) >= cut) for a, _ in pairs]
    assert wrong_rows(sql, "doris", expected, pairs) == 0
    assert wrong_rows(re.sub(r"POSITIVE\((.*?\))\)", r"\1", sql), "doris", expected, pairs) > 0


def card_of_lists(features, categories):
    names = [f"c{number}" for number in range(categories)]
    groups = [names[::2], names[1::2]]
    lists = (Feature(f"x{number}", "text", groups=groups) for number in range(features))
    return with_card(spec_of(*lists), spread=1000)


def test_doris_counts_the_leaves_of_a_whole_score():
    spec, options = card_of_lists(2, 6_000), {"value": "score", "table": "loans"}
    # The base; and for each feature its categories, the column in three tests, and four results.
    with pytest.raises(Bin2SqlError, match=r"'score' .* 12,015 leaves.* 10,000.*join_tables"):
        generate(spec, "doris", "select", **options)
    joined = generate(spec, "doris", "select", join_tables=True, **options)
    assert "dim_x1_group" in joined


@pytest.mark.parametrize("dialect, unit", [("starrocks", "nodes"), ("doris", "leaves")])
def test_a_band_that_repeats_the_score_too_often_is_refused(dialect, unit):
    spec = wide_card(40)
    assert generate(spec, dialect, value="band").count("AS `band`") == 1
    bands = score_bands(list(range(540, 560)))
    spec = replace(spec, scorecard=replace(spec.scorecard, bands=bands))
    with pytest.raises(Bin2SqlError, match=f"'band' would be one expression of [0-9,]+ {unit}"):
        generate(spec, dialect, value="band")


@pytest.mark.parametrize("dialect", RULES)
def test_lists_that_would_fill_a_score_are_joined(dialect):
    sql = generate(card_of_lists(12, 900), dialect, "select", value="score", table="loans")
    assert sql.count("LEFT JOIN") == 12
    assert check(card_of_lists(2, 201), dialect, value="score").ok


def merged_sizes(select):
    """The nodes of each column of a SELECT, once its inner SELECTs are written into it."""
    inner = select.args["from_"].this.find(exp.Select)
    sizes = merged_sizes(inner) if inner else {}
    syntax = (exp.Identifier, exp.DataType, exp.Paren, exp.If, exp.Alias)

    def size(node):
        return sizes.get(node.name, 1) if isinstance(node, exp.Column) else 1

    return sizes | {
        item.alias: sum(size(node) for node in item.walk() if not isinstance(node, syntax))
        for item in select.expressions
    }


def test_the_fit_of_110_features_keeps_within_the_nodes_that_starrocks_allows():
    class MeasuredError(Bin2SqlError):
        """Stops the fit at its first pass."""

    def measure(sql):
        sizes.update(merged_sizes(parse(sql, DIALECTS["starrocks"])))
        raise MeasuredError("measured")

    random, sizes = np.random.default_rng(0), {}
    columns = {f"c{number}": random.normal(size=200) for number in range(110)}
    rows = pa.table(columns | {"bad": random.integers(2, size=200)})
    spec = fit(rows, "bad", {name: {"cuts": [-1, 0, 1]} for name in columns}, folds=0)
    with pytest.raises(Bin2SqlError, match="measured"):
        scorecard(spec, "loans", engine=StandIn("starrocks", rows, measure))
    assert sizes["z"] < max(sizes.values()) < 10_000
