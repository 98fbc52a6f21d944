from datetime import date, timedelta

import pyarrow as pa
import pytest

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec
from bin2sql.engines.opening import open_engine
from tests.engines.warehouses import DuckDBWarehouse, SQLiteWarehouse
from tests.sql.drifting import DriftSuite, spec


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def site(request):
    kind = {"duckdb": DuckDBWarehouse, "sqlite": SQLiteWarehouse}[request.param]
    with open_engine(request.param) as engine:
        yield kind(engine, None)


class TestDrift(DriftSuite):
    def test_rows_that_stand_for_many_with_another_limit(self, site, table):
        assert self.check(site, table, count="k", max_psi=0.02).shifted

    @pytest.mark.parametrize("every", ["day", "month", "quarter", "year"])
    def test_by_the_calendar(self, site, table, every):
        self.check(site, table, ["income"], by="opened", every=every)

    def test_dimension_tables_hide_no_outage(self, site, table):
        site.run_script(bin2sql.generate(spec(), site.dialect.name, "tables"))
        self.check(site, table, join_tables=True, by="batch")


def test_weeks_are_named_as_in_pythons_calendar(site):
    days = [date(year, 1, 1) + timedelta(n) for year in range(1890, 2410) for n in (-4, 0, 3)]
    days += [date.min, date.max]
    table = site.load(pa.table({"x": [0] * len(days), "d": days}))
    one_bin = bin2sql.recount(Spec.of([Feature("x", "integer", cuts=[])]), {"x": [0]})
    sql = bin2sql.generate(one_bin, site.dialect.name, "drift", table=table, by="d", every="week")
    weeks = {"{:04}-W{:02}".format(*day.isocalendar()) for day in days}
    assert sorted(site.engine.query(sql)["period"].to_pylist()) == sorted(weeks)


def test_the_command_and_its_refusals(cli):
    spec().save()
    drift = ["generate", "--dialect", "hive", "--emit", "drift", "--from", "t"]
    options = {"by": "opened", "every": "month", "max_psi": 0.5, "count": "k"}
    flags = ["--by", "opened", "--every", "month", "--max-psi", 0.5, "--count", "k"]
    sql = bin2sql.generate(spec(), "hive", "drift", table="t", **options)
    assert cli(*drift, *flags).stdout.strip() == sql.strip()
    with pytest.raises(Bin2SqlError, match="needs a date column"):
        bin2sql.generate(spec(), "hive", "drift", table="t", every="month")
    with pytest.raises(Bin2SqlError, match="are for"):
        bin2sql.generate(spec(), "hive", by="opened")
