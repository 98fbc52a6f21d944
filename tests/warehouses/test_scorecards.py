"""A scorecard's points, score, probability, band and reasons on each engine."""

from dataclasses import replace

import pytest

import bin2sql
from bin2sql.parity.results import CARD
from bin2sql.spec.scorecard import Scaling
from tests.spec.cards import CARD_VALUES
from tests.sql import computed
from tests.sql.scored import SHARED_CODES, TURNED, computed_card, wide_card, wide_rows, wrong_totals
from tests.warehouses.conftest import ENGINES

TOTALS = CARD_VALUES[1:]
WIDE_ROWS = wide_rows(wide_card(100), 60)  # a card of 30 has the first 30 of these features
COMPUTED_ROWS = computed.rows(100)


@pytest.fixture(scope="module", params=ENGINES)
def site(request):
    site = request.getfixturevalue(request.param)
    site.computed = site.load(COMPUTED_ROWS)
    site.wide = site.load(WIDE_ROWS)
    return site


def require_exact(site, spec, rows, table, values, **options):
    sql = bin2sql.generate(spec, site.dialect.name, "select", values, table=table, **options)
    found = site.engine.query(sql)
    assert found.column_names == [*rows.column_names, *spec.plan(values).names]
    assert wrong_totals(spec, rows, found) == []


@pytest.mark.parametrize("count", [30, 100])
def test_many_features(site, count):
    require_exact(site, wide_card(count), WIDE_ROWS, site.wide, CARD_VALUES)


def test_columns(site):
    spec = wide_card(30)
    columns = bin2sql.generate(spec, site.dialect.name, value=TOTALS)
    found = site.engine.query(f"SELECT n, {columns} FROM {site.wide}")
    assert wrong_totals(spec, WIDE_ROWS, found) == []


@pytest.mark.parametrize("card", ["some", "all", "many"])
def test_features_and_bins_that_share_a_code_are_one_reason(site, card):
    require_exact(site, SHARED_CODES[card], WIDE_ROWS, site.wide, ["reasons"])


def test_expressions_crosses_and_awkward_text(site):
    require_exact(site, computed_card(), COMPUTED_ROWS, site.computed, ["id", *CARD_VALUES])


def test_joins_to_tables_that_were_loaded_before_the_card(site):
    spec = computed_card(["young", "grid"], **TURNED)
    named = {"prefix": "scored_"}
    site.run_script(
        bin2sql.generate(
            replace(spec.select("young"), scorecard=None), site.dialect.name, "tables", **named
        )
    )
    site.run_script(bin2sql.generate(spec, site.dialect.name, "tables", **named))
    require_exact(
        site, spec, COMPUTED_ROWS, site.computed, ["id", *CARD_VALUES], join_tables=True, **named
    )


def test_check_and_the_parity_query_find_nothing(site):
    """Each point doubles the odds a thousand times, so the odds of most scores overflow."""
    spec = computed_card(["young", "initial"], **TURNED)
    spec = replace(spec, scorecard=replace(spec.scorecard, scaling=Scaling(550, 1, 0.001)))
    result = bin2sql.check(spec, data=site.computed, engine=site.address, value=TOTALS)
    assert result.mismatches == []
    assert result.features[CARD].rows == len(COMPUTED_ROWS)
    assert len(site.engine.query(bin2sql.generate(spec, site.dialect.name, "parity", TOTALS))) == 0
