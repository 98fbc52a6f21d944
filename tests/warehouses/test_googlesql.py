"""BigQuery's dialect on the GoogleSQL reference evaluator, which is not BigQuery itself."""

from datetime import datetime

import pyarrow as pa
import pytest
from zetasql.api import CatalogBuilder, PreparedQuery
from zetasql.types import AnalyzerOptions, LanguageOptions, ZetaSQLBuiltinFunctionOptions

from bin2sql import Feature, fit, generate, scorecard
from bin2sql.parity.probes.relation import ProbeRelation, carrier
from bin2sql.sources.expressions import evaluate
from bin2sql.spec.values import TEMPORAL
from bin2sql.sql.count_queries import Field, Grouping, Measures, grouped_query, profile_query
from bin2sql.sql.dialects.registry import get_dialect
from bin2sql.sql.expressions.translation import expression_sql
from bin2sql.sql.literals import literal
from bin2sql.sql.row_choice import RowChoice, key_hash_sql
from tests.expressions import EVERY_FUNCTION, random_expressions
from tests.scorecards.loans import loans, same_card
from tests.scorecards.stand_ins import StandIn
from tests.sources.opening import held_by_key
from tests.spec.cards import CARD_VALUES
from tests.sql import drifting
from tests.sql.expression_runs import columns_in, rows_for, translatable
from tests.sql.scored import computed_card
from tests.sql.specs import awkward_spec, spec_of

SPEC = awkward_spec(get_dialect("bigquery"))


@pytest.fixture(scope="module")
def run():
    language = LanguageOptions.maximum_features()
    functions = ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("tests").with_builtin_functions(functions).build()

    def rows(sql):
        builder = PreparedQuery.builder().set_sql(sql).set_catalog(catalog)
        with builder.set_analyzer_options(
            AnalyzerOptions(language_options=language)
        ).prepare() as q:
            found = q.execute().content.table_data
            return list(found.row) if found else []

    return rows


@pytest.mark.parametrize("name", SPEC.features)
def test_the_parity_query_finds_nothing(run, name):
    values = ["id", "label", "value" if SPEC.feature(name).values else "woe"]
    assert run(generate(SPEC.select([name]), "bigquery", "parity", values)) == []


def test_a_scorecard(run):
    sql = generate(computed_card(["young", "initial"]), "bigquery", "parity", CARD_VALUES[1:])
    assert run(sql) == []
    assert run(sql.replace("50.0 * POWER", "51.0 * POWER")) != []


@pytest.mark.parametrize("most_sums", [700, 6])
def test_a_scorecard_fit_gives_the_card_of_a_frame(run, monkeypatch, most_sums):
    """With few sums allowed, the Hessian comes in parts, as it does for a wide card."""
    monkeypatch.setattr("bin2sql.scorecards.sql_totals._MOST_SUMS", most_sums)
    frame = loans(1200).assign(age=lambda rows: rows.age // 23 * 23, n=1)
    frame = frame.groupby(["age", "region", "secured", "w", "bad"], as_index=False).n.sum()
    recipe = {"age": {"cuts": [46]}, "region": {"groups": [["south"]]}, "secured": None}
    spec = fit(frame, "bad", recipe, weight="w", count="n")
    rows, dialect = pa.Table.from_pandas(frame), get_dialect("bigquery")
    relation = ProbeRelation(dialect)
    relation.add_probes(rows)
    table = f"SELECT * FROM {relation.sql()}"

    def answer(sql):
        lines = [[number_in(cell) for cell in row.cell] for row in run(sql)]
        return pa.table({f"c{i}": column for i, column in enumerate(zip(*lines, strict=True))})

    in_engine = scorecard(spec, table, engine=StandIn("bigquery", rows, answer), pairs=1, count="n")
    assert "age_by_secured" in in_engine.features
    same_card(in_engine.scorecard, scorecard(spec, frame, pairs=1).scorecard)


def number_in(cell):
    values = (cell.double_value, cell.int64_value, cell.string_value, cell.bool_value)
    return next((value for value in values if value is not None), None)


def test_drift_by_week(run):
    rows = "SELECT income, DATE '2021-01-03' AS opened FROM UNNEST([1e4, 3e4, NULL]) AS income"
    spec = drifting.spec().select("income")
    sql = generate(spec, "bigquery", "drift", table=rows, by="opened", every="week")
    wanted = "period = '2020-W53' AND row_count = 3 AND psi > 0 AND chance_psi > 0"
    assert len(run(f"SELECT feature FROM (\n{sql}\n) WHERE {wanted}")) == 1


def test_drift_of_outcomes_by_a_period_that_is_a_float(run):
    rows = (
        "SELECT MOD(n, 2) = 0 AS secured, 20 + MOD(n, 50) AS age, 'east' AS region, 0.5 AS noise, "
        "1 - MOD(n, 2) AS bad, 2.5 AS w, 202401.0 AS month FROM UNNEST(GENERATE_ARRAY(1, 200)) AS n"
    )
    options = {"table": rows, "by": "month", "target": "bad", "weight": "w"}
    sql = generate(drifting.weighted_spec(), "bigquery", "drift", **options)
    wanted = "feature = 'secured' AND period = 202401 AND state = 'reversed' AND gini = -1"
    assert len(run(f"SELECT feature FROM (\n{sql}\n) WHERE {wanted}")) == 1


def test_the_parity_query_finds_an_altered_cut(run):
    sql = generate(spec_of(Feature("x", "integer", cuts=[6])), "bigquery", "parity")
    assert len(run(sql.replace("< 6 THEN", "<= 6 THEN"))) == 4


@pytest.mark.parametrize("kind", TEMPORAL)
def test_the_counting_queries_run(run, kind):
    dialect = get_dialect("bigquery")
    times = [literal(datetime(2024, 1, day), kind, dialect) for day in (1, 2, 2)]
    source, x = f"UNNEST([{', '.join(times)}]) AS x", Field("x", kind, dialect)
    groupings = [Grouping([x.value]), Grouping([x.position], [x.value])]
    assert len(run(profile_query([x], source))) == 1
    assert len(run(grouped_query(groupings, Measures(), source, dialect))) == 4


def test_expressions(run):
    dialect = get_dialect("bigquery")
    rows = rows_for(dialect, "double").slice(0, 40)
    relation = ProbeRelation(dialect)
    relation.add_probes(rows)
    source = relation.sql()
    samples = random_expressions("bigquery", 40)
    for expression in translatable([*EVERY_FUNCTION, *(item.text for item in samples)], dialect):
        expected = carrier(evaluate(expression, columns_in(rows)).type, dialect)
        values = evaluate(expression, columns_in(rows)).to_pylist()
        listed = f"ARRAY<{expected.sql_type}>[{', '.join(map(expected.cell, values))}][OFFSET(n)]"
        found = Field(expression_sql(expression, dialect, str), expression.type, dialect).value
        wrong = (
            f"SELECT n FROM {source} WHERE {found} IS DISTINCT FROM {expected.read.format(listed)}"
        )
        assert run(wrong) == [], expression.text


def test_a_key_picks_the_rows_that_python_does(run):
    dialect, choice = get_dialect("bigquery"), RowChoice(holdout="0.5", key="x", held_out=True)
    for kind, keys in (("integer", range(-9, 30)), ("text", ["007", "é ", *"abcdefghij"])):
        listed = ", ".join(literal(key, kind, dialect) for key in keys)
        condition = choice.condition(key_hash_sql("x", "x", kind, dialect))
        rows = run(f"SELECT place FROM UNNEST([{listed}]) AS x WITH OFFSET place WHERE {condition}")
        places = sorted(row.cell[0].int64_value for row in rows)
        assert places == list(held_by_key(keys, 0.5).nonzero()[0])
