"""The drift query against `bin2sql.drift`, for any engine's `site`."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

import bin2sql
from tests.scorecards.loans import carded, loans

FEATURES = {
    "income": {"special": [[-1]], "merge": {"missing": 0, "special_0": 1}},
    "region": {"merge": {"missing": 0}},
    "area": {"column": "region", "merge": {"unseen": 0}},
    "burden": {"sql": "debt / income"},
    "both": {"cross": ["age", "secured"]},
}
# Around the ends of years with 52 and 53 ISO weeks, and of a century with no leap day.
DAYS = [
    date(year, 12, 26) + timedelta(days)
    for year in (2015, 2020, 2024, 2099, 2100)
    for days in (0, 3, 4, 5, 6, 8, 9, 64, 65, 96, 190)
]


@cache
def spec():
    rows = loans(2000)
    return bin2sql.scorecard(bin2sql.fit(rows, "bad", FEATURES, folds=0), rows)


def new_rows():
    """Batches of all sizes, and so of every state. Some have an outage."""
    sizes = {"outage": 150, "same": 200, "small": 30, "tiny": 4, "tilted": 300, None: 40}
    rows = loans(sum(sizes.values()), seed=5)[["income", "debt", "age", "region", "secured", "n"]]
    rows["batch"] = np.repeat(np.array(list(sizes), dtype=object), list(sizes.values()))
    outage = (rows.batch == "outage") & (rows.n % 2 == 0)
    rows.loc[outage, "income"] = np.nan
    rows.loc[outage, "region"] = [None, "west", "west"] * 25
    rows.loc[(rows.batch == "tilted") & (rows.n % 4 == 0), "region"] = "south"
    rows["k"] = rows.n % 3
    days = [None if n % 100 == 0 else DAYS[n % len(DAYS)] for n in rows.n]
    return pa.Table.from_pandas(rows).append_column("opened", pa.array(days, pa.date32()))


@cache
def weighted_spec():
    """A reversed and calibrated card, and the feature `noise`, which has no points."""
    rows = loans(4000)
    scale = {"reverse": True, "range": (0, 100), "base_rate": 0.3}
    card = carded(rows, {"secured": None, "age": {"cuts": [46]}}, "w", folds=0, **scale)
    noise = bin2sql.fit(rows, "bad", {"noise": {"cuts": [0]}}, weight="w", folds=0)
    return card.with_features(noise.features.values())


def outcome_rows():
    """Batches with each alarm on outcomes, with one class or none, and with no weight.

    Equal rows are given once, with their count k, as some engines load rows slowly.
    """
    names = ["same", "dead", "swapped", "worse", "none", "unknown", "weightless", "noisy"]
    rows = loans(1500 * len(names), seed=6)
    batch = rows["batch"] = np.repeat(names, 1500)
    changed = {"dead": rows.n % 3 == 0, "swapped": 1 - rows.bad, "none": 0, "unknown": np.nan}
    changed["worse"] = rows.bad | (rows.n % 5 < 2)
    bad = np.select([batch == name for name in changed], list(changed.values()), rows.bad)
    rows["bad"] = np.where(rows.n % 1500 < 2, np.nan, bad)
    rows["age"] = np.where(rows.age < 46, 30, 60)
    rows["noise"] = np.where((rows.noise > 0) | (batch == "noisy"), 1.0, -1.0)
    rows["w"] = np.select([batch == "weightless", rows.n % 750 == 9, rows.w > 1], [0, 30, 3], 0.5)
    columns = ["batch", "secured", "age", "noise", "w", "bad"]
    totals = rows[columns].value_counts(dropna=False, sort=False).reset_index(name="k")
    return pa.Table.from_pandas(totals.astype({"bad": "Int64"}))


def assert_as_in_python(found, expected):
    """`found` has the rows of a drift query."""
    by_key = {}
    for row in found:
        period = row.get("period")
        by_key[row["feature"], "missing" if period is None else str(period)] = row
    results = [*expected.results, *expected.scores]
    assert len(found) == len(by_key) == len(results)
    for own in results:
        row = by_key[own.feature, own.period or "missing"]
        assert (row["state"], row["row_count"]) == (own.state, own.rows), own
        figures = (own.psi, own.chance_psi)
        figures = pytest.approx(figures, abs=1e-9) if own.psi is not None else figures
        assert (row["psi"], row["chance_psi"]) == figures, own
        if "is_reversed" in row:
            alarms = [row[f"is_{name}"] for name in ("reversed", "weakened", "miscalibrated")]
            assert alarms == [own.reversed, own.weakened, own.miscalibrated], own
            assert row.get("gini") == pytest.approx(own.gini, abs=1e-9), own
    for period, score in zip(expected.periods, expected.scores, strict=False):
        row = by_key[score.feature, score.period or "missing"]
        if "event_rate" in row:
            rates = pytest.approx((period.rate, period.predicted), abs=1e-9)
            assert (row["event_rate"], row["predicted_rate"]) == rates, period


class DriftSuite:
    @pytest.fixture(scope="class")
    @staticmethod
    def table(site):
        return site.load(new_rows())

    def check(self, site, table, chosen=(), join_tables=False, **options):
        own = spec().select(chosen)
        sql = bin2sql.generate(
            own, site.dialect.name, "drift", table=table, join_tables=join_tables, **options
        )
        expected = bin2sql.drift(own, new_rows(), **options)
        assert_as_in_python(site.engine.query(sql).to_pylist(), expected)
        return expected

    def test_by_a_columns_values(self, site, table):
        expected = self.check(site, table, by="batch")
        assert len({own.state for own in expected.results}) == 5
        assert len(expected.scores) == 6

    def test_weeks_of_rows_that_stand_for_many(self, site, table):
        self.check(site, table, ["income"], by="opened", every="week", count="k")

    def test_outcomes_of_weighted_rows_that_stand_for_many(self, site):
        options = {"by": "batch", "count": "k", "weight": "w"}
        table, dialect = site.load(outcome_rows()), site.dialect.name
        sql = bin2sql.generate(
            weighted_spec(), dialect, "drift", table=table, target="bad", **options
        )
        expected = bin2sql.drift(weighted_spec(), outcome_rows(), **options)
        assert_as_in_python(site.engine.query(sql).to_pylist(), expected)
        alarms = {score.period: score.alarms for score in expected.scores if score.alarms}
        assert alarms == {
            "dead": ["weakened"],
            "none": ["miscalibrated"],
            "swapped": ["reversed", "miscalibrated"],
            "worse": ["miscalibrated"],
        }

    def test_a_continuous_target_is_reversed_as_in_python(self, site):
        rows = loans(200)[["secured", "w", "n"]].assign(batch=["same", "swapped"] * 100)
        fitted = rows.assign(y=1e6 + 3 * rows.secured + rows.n % 5)
        spec = bin2sql.fit(fitted, "y", ["secured"], weight="w", target_type="continuous")
        new = pa.table(fitted.assign(secured=rows.secured ^ (rows.batch == "swapped")))
        options = {"table": site.load(new), "by": "batch", "target": "y", "weight": "w"}
        sql = bin2sql.generate(spec, site.dialect.name, "drift", **options)
        expected = bin2sql.drift(spec, new, by="batch")
        assert_as_in_python(site.engine.query(sql).to_pylist(), expected)
        assert [result.period for result in expected.reversed] == ["swapped"]

    def test_no_rows_are_not_measured(self, site, table):
        query = f"SELECT * FROM {table} WHERE n < 0"
        options = {"table": query, "by": "opened", "every": "week"}
        sql = bin2sql.generate(spec().select("income"), site.dialect.name, "drift", **options)
        [row] = site.engine.query(sql).to_pylist()
        assert list(row.values()) == ["income", None, None, 0, None, "not measured"]
