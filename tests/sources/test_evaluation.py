"""The values of expressions in memory, against plain Python."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bin2sql
from bin2sql import Bin2SqlError
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.expressions.expression import parse_expression
from tests.expressions import STORAGES, plain, random_expressions, random_rows
from tests.sql.expression_runs import columns_in

NAN, INF = math.nan, math.inf


def values(text, types=None, **columns):
    arrays = {name: pa.array(v) if isinstance(v, list) else v for name, v in columns.items()}
    return evaluate(parse_expression(text, types), arrays).to_pylist()


def test_a_long_list_keeps_the_order_of_rows_that_come_in_small_chunks():
    chunks = [["a"] * 30, ["z"] * 100, ["b"] * 30]
    answers = values("c in ('a', 'b', 'c', 'd', 'e', 'f')", c=pa.chunked_array(chunks))
    assert answers == [True] * 30 + [False] * 100 + [True] * 30


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.quick_cases("double")
def test_random_expressions(storage):
    table = random_rows(storage)
    rows = table.to_pylist()
    for sample in random_expressions(f"python {storage}", 100):
        expression, expected = sample.expression, [sample.compute(row) for row in rows]
        if expression.type == "integer":
            expected = [value if value is None or abs(value) < 1e18 else None for value in expected]
        found = evaluate(expression, columns_in(table)).to_pylist()
        assert list(map(plain, found)) == expected, sample.text


def test_numbers_are_doubles():
    assert values("a / b", a=[7, 1, 0, None], b=[2, 0, 0, 1]) == [3.5, None, None, None]
    assert values("a * a", a=[2**62]) == [2.0**124]
    assert values("a + 0.2", a=[Decimal("0.1")]) == [0.1 + 0.2]
    assert values("a - b", a=[2**53 + 1], b=[2**53]) == [0]
    assert values("a < 0.7", a=pa.array([0.7], pa.float32())) == [True]
    long = Decimal("12345678.123456789012345678901234567890123456789")
    assert values("a + 0", a=[long]) == [float(long)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + 1", None),
        ("a > 1", None),
        ("not a = a", None),
        ("a not in (1)", None),
        ("a is null", True),
        ("coalesce(a, 5)", 5),
        ("greatest(a, 5)", 5),
        ("nullif(5, a)", 5),
        ("floor(a)", None),
        ("case when a > 1 or a <= 1 or a = a then 1 else 2 end", 2),
    ],
)
def test_nan_is_as_missing_as_null(text, expected):
    assert values(text, a=[NAN, None]) == [expected] * 2
    assert values(text.replace("a ", "(a - a) ").replace("a,", "a - a,"), a=[INF]) == [expected]


def test_whole_results_are_integers_while_they_fit():
    found = evaluate(parse_expression("floor(a)"), {"a": pa.array([-0.5, 9e17, 1e18, -INF])})
    assert found.type == pa.int64()
    assert found.to_pylist() == [-1, 9 * 10**17, None, None]
    assert values("floor(a) > 5", a=[1e300, INF]) == [True, True]


def test_every_way_to_hold_a_column():
    cities = pa.array([" Rome", None, "OSLO"])
    chunked = pa.chunked_array([cities[:1].dictionary_encode(), cities[1:].dictionary_encode()])
    for held in (chunked, cities.cast(pa.string_view()), cities.cast(pa.large_string())):
        assert values("lower(trim(city))", CITY=held) == ["rome", None, "oslo"]
    for storage in (pa.float16(), pa.uint8(), pa.uint64()):
        assert values("-a", a=pa.array(np.array([3], storage.to_pandas_dtype()))) == [-3]
    assert values("a * 2", a=pa.array([1.5, None]).dictionary_encode()) == [3, None]
    for empty in (pa.nulls(1), pa.array([NAN], from_pandas=True)):
        assert values("coalesce(s, 'none')", s=empty) == ["none"]
        assert values("year(d)", d=empty) == [None]
    assert values("a + 1", a=pa.array([], pa.int8())) == []


def test_times_count_to_the_microsecond_and_instants_in_utc():
    nanoseconds = pa.array([-1, 999], pa.timestamp("ns"))
    assert values("year(t)", t=nanoseconds) == [1969, 1970]
    assert values("t = '1970-01-01' or t > '9999-01-01'", t=nanoseconds) == [False, True]
    late = pa.array([datetime(2024, 1, 1, 3, tzinfo=UTC)], pa.timestamp("ns", "America/New_York"))
    zoned = {"t": "timestamptz"}
    assert values("year(t) * 100 + hour(t)", zoned, t=late) == [202403]
    assert values("t > date '2024-01-01'", zoned, t=late) == [True]


def test_dates_and_times_stand_in_for_each_other():
    day, noon = date(2024, 1, 31), datetime(2024, 1, 31, 12)
    assert values("coalesce(d, '2000-01-01')", {"d": "date"}, d=[day]) == [day]
    assert values("coalesce(d, '2000-01-01')", {"d": "date"}, d=[noon]) == [noon]
    assert values("hour(d)", {"d": "timestamp"}, d=[day]) == [0]


def test_a_wrong_or_absent_column_is_refused_by_name():
    with pytest.raises(Bin2SqlError, match=r"column 'debt' holds text values, .* as number"):
        values("debt / 2", debt=["1"])
    with pytest.raises(Bin2SqlError, match=r"unknown column 'dept'\. Did you mean 'debt'"):
        values("dept / 2", debt=[1])


def test_rows_keep_their_order_in_any_thread():
    expression, count = parse_expression("a * 2"), 600_000

    def doubled(start):
        column = pa.chunked_array(np.split(np.arange(start, start + count), 6))
        return evaluate(expression, {"a": column}).to_numpy()

    with ThreadPoolExecutor(4) as pool:
        for start, found in enumerate(pool.map(doubled, range(8))):
            assert np.array_equal(found, np.arange(start, start + count) * 2)


@pytest.mark.parametrize("empty", [[np.nan] * 2, [None] * 2, [pd.NaT] * 2], ids=str)
def test_a_column_with_no_values_is_missing_whatever_its_type(empty):
    table = {"city": ["Ely", "RYE"] * 20, "y": [0, 1] * 20}
    features = {"town": {"sql": "lower(city)"}, "or_none": {"sql": "coalesce(city, 'Ely')"}}
    spec = bin2sql.fit(table, "y", features)
    rows = pd.DataFrame({"city": empty})
    assert spec.transform(rows).to_numpy().tolist() == [[-3, 0], [-3, 0]]


def test_an_expression_is_fitted_and_counted_on_a_column_of_nan():
    rows = pd.DataFrame({"city": [np.nan] * 4, "y": [0, 1] * 2})
    spec = bin2sql.fit(rows, "y", {"town": {"sql": "lower(city)"}})
    assert bin2sql.recount(spec, rows).table("town").set_index("id").rows[-3] == 4
    assert bin2sql.BinningPipeline(spec=spec).fit_transform(rows).tolist() == [[-3]] * 4
