"""Edges for groups, scores, labels and frozen edges, and what every warehouse must make of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pytest

import bin2sql
from tests.export.dbt.projects import SCHEMA, jinja
from tests.export.dbt.suite import cuts_of

MEASURES = ["recency", "frequency", "spend"]
LABELS = ["it's", "{{ 1+1 }} {a b}", 'a\\b "${x}";', "line\n-- 北京", ""]
# The scores out of 5 for each number of bins.
SCORES = {1: [3], 2: [1, 5], 3: [1, 3, 5], 4: [1, 2, 4, 5], 5: [1, 2, 3, 4, 5]}
BY = "by=['country', 'tier']"
BY_SQL = "by={'is_first': 'tier = 1'}"
RFM = f"'customers', {MEASURES}"
CALLS = {
    "rfm_edges": f"quantile_edges({RFM}, 5, {BY}, where='batch_no = 0')",
    "rfm": f"apply_edges({RFM}, ref('rfm_edges'), {BY}, scores=5, labels={jinja(LABELS)},"
    " reverse=['recency'])",
    "for_people": f"apply_edges('customers', ['spend'], ref('rfm_edges'), {BY}, scores=5,"
    " label_style='words', sort_order=true,"
    " reserved={'missing': {'label': \"it's unknown\", 'value': 0}, 'unseen': {'label': none}})",
    "wider_keys": "apply_edges('customers', {'spend': 'spend + 0'}, ref('rfm_edges'), by={"
    "'country': 'cast(country as varchar(20))', 'tier': 'cast(tier as bigint)'})",
    "width_edges": f"equal_width_edges('customers', 'recency / 1e0', 4, {BY_SQL})",
    "widths": f"apply_edges('customers', 'recency', ref('width_edges'), 'r', {BY_SQL},"
    " labels=true, reverse=true)",
    "no_edges": "quantile_edges('customers', 'spend', 1, where='batch_no = 9')",
    "all_missing": "apply_edges('customers', 'case when batch_no = 9 then spend end',"
    " ref('no_edges'), 'spend', scores=10)",
    "psi_of_no_periods": "psi(ref('nobody'), ref('nobody'), 'tier', by='country')",
    "mixed_edges": "quantile_edges('mixed', 'x', 7, by='part')",
}
# Arguments that `bin` and `group` share with a spec's features, by the column that they are for.
NAMED = {
    "spend": {
        "cuts": [5.5, 20.0, 1000.0],
        "closed": ["right", "left", "right"],
        "label_style": "words",
        "values": [0.1, None, 2, 3],
        "reserved": {"missing": {"label": "Unknown", "value": -1}},
    },
    "frequency": {
        "cuts": [2, 2],
        "closed": ["left", "right"],
        "special": [[4]],
        "labels": ["once", None, "often"],
        "values": [1, 2, 3],
        "reserved": {"missing": {"value": 0}, "special_0": {"value": None}},
    },
    "country": {
        "groups": [["a", "O'Brien"], [""]],
        "rare": ["A"],
        "merge": {"unseen": -1},
        "label_style": "words",
        "values": [10, 20],
        "reserved": {"rare": {"value": 0}, "missing": {"label": None, "value": None}},
    },
}
KINDS = ("id", "label", "value", "sort_order")
# Calls that do not suit their edges, and what the warehouse's error must quote.
UNSUITED = {
    "too_few_keys": (f"apply_edges({RFM}, ref('rfm_edges'), by='country')", "in several bins"),
    "too_few_labels": (
        f"apply_edges('customers', 'recency', ref('width_edges'), {BY_SQL}, labels=['a', 'b'])",
        "more than 2 bins",
    ),
    "unfitted": ("apply_edges('customers', 'spend', ref('no_edges'))", "no edges for spend"),
    "other_column": (
        f"apply_edges('customers', ['spend', 'row_id'], ref('rfm_edges'), {BY}, scores=5)",
        "no edges for row_id",
    ),
}


@dataclass
class Shop:
    project: Any
    warehouse: Any
    customers: Any
    mixed: Any

    def read(self, model):
        return self.warehouse.engine.query(f"SELECT * FROM {SCHEMA}.{model}")

    def rows(self, model):
        return self.read(model).sort_by("row_id").to_pylist()


def shop_project(project, warehouse):
    random = np.random.default_rng(0)
    shop = Shop(project, warehouse, _customers(random), _mixed(random))
    warehouse.load(shop.customers, "customers")
    warehouse.load(shop.mixed, "mixed")
    project.add_package()
    project.configure(models={"+materialized": "table"})
    for name, call in CALLS.items():
        project.write(f"models/{name}.sql", f"{{{{ bin2sql.{call} }}}}")
    for name, (call, _) in UNSUITED.items():
        project.write(f"models/unsuited/{name}.sql", f"{{{{ bin2sql.{call} }}}}")
    named = [
        f"{{{{ bin2sql.{'bin' if 'cuts' in keys else 'group'}('{column}', value='{kind}',"
        f" **{keys!r}) }}}} as {column}_{kind}"
        for column, keys in NAMED.items()
        for kind in KINDS
    ]
    project.write("models/named.sql", f"select row_id, {', '.join(named)} from customers")
    project.write("models/nobody.sql", "select * from customers where batch_no = 9")
    arguments = {"column_name": "tier", "expected": "ref('rfm')", "at_most": 100}
    test = {"bin2sql.max_psi": {"name": "no_drift", "arguments": arguments}}
    described = {"name": "nobody", "data_tests": [test]}
    project.write("models/nobody.yml", {"version": 2, "models": [described]})
    return shop


def _customers(random):
    """Batch 0 is the reference period. Only batch 1 has the country `new`."""
    rows = 700
    batch = np.arange(rows) % 2
    countries = ["a", "A", "", "O'Brien", None]
    places = random.integers(len(countries), size=rows)
    spend = random.lognormal(3, size=rows).round(2)
    spend[:6] = [np.nan, np.nan, np.inf, np.inf, -np.inf, -np.inf]
    return pa.table(
        {
            "row_id": range(rows),
            "batch_no": batch,
            "country": ["new" if i % 50 == 3 else countries[at] for i, at in enumerate(places)],
            "tier": pa.array(random.integers(2, size=rows), pa.int32(), random.random(rows) < 0.3),
            "recency": random.integers(400, size=rows),
            # In the reference period the countries have from one to five distinct values.
            "frequency": np.minimum(random.geometric(0.35, rows), places + 1) + batch,
            "spend": pa.array(spend, mask=np.arange(rows) % 41 == 40),
        }
    )


def _mixed(random):
    """Many small groups, with ties of every size."""
    # In the first, the heavy values leave no bin for most of the light ones between them.
    values = np.repeat(np.arange(13.0), [1, *[30, 2] * 6]).tolist()
    parts = [-1] * len(values)
    for part in range(40):
        distinct = random.choice(200, random.integers(1, 30), replace=False) - 50
        weights = random.geometric(random.choice([0.1, 0.9], len(distinct), p=[0.2, 0.8]))
        drawn = np.repeat(distinct / random.choice([1, 100]), weights).tolist()
        values += drawn
        parts += [part] * len(drawn)
    return pa.table({"part": parts, "x": values})


def python_cuts(rows, key, column, method, bins):
    """The cuts that Python fits to each group's rows."""
    groups = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row[column])
    recipe = {"x": {"method": method, "bins": bins}}
    return {
        group: bin2sql.fit(pa.table({"x": values}), features=recipe).feature("x").cuts
        for group, values in groups.items()
    }


def built_cuts(edges, key):
    groups = {}
    for row in edges.to_pylist():
        groups.setdefault(key(row), []).append(row)
    return {group: cuts_of(pa.Table.from_pylist(rows)) for group, rows in groups.items()}


def market(row):
    return row["country"], row["tier"]


def is_first(row):
    return None if row["tier"] is None else row["tier"] == 1


def is_missing(value):
    return value is None or np.isnan(value)


class Edges:
    """Needs the fixtures `shop`, and `failures`, which builds it and counts each test's rows."""

    @pytest.fixture(scope="class")
    @staticmethod
    def cuts(shop):
        reference = [row for row in shop.customers.to_pylist() if row["batch_no"] == 0]
        return {
            (measure, group): found
            for measure in MEASURES
            for group, found in python_cuts(reference, market, measure, "quantile", 5).items()
        }

    def test_each_group_has_pythons_edges_for_the_reference_period(self, shop, failures, cuts):
        edges = shop.read("rfm_edges")
        assert edges.column_names == ["feature", "country", "tier", "group_id", "low", "high"]
        assert built_cuts(edges, lambda row: (row["feature"], market(row))) == cuts
        assert ("spend", (None, None)) in cuts
        assert {len(found) + 1 for found in cuts.values()} == set(SCORES)

    def test_ties_of_any_size_are_shared_out_as_in_python(self, shop, failures):
        expected = python_cuts(shop.mixed.to_pylist(), lambda r: r["part"], "x", "quantile", 7)
        assert built_cuts(shop.read("mixed_edges"), lambda row: row["part"]) == expected

    @pytest.mark.parametrize("measure", MEASURES)
    def test_ids_scores_and_labels(self, shop, failures, cuts, measure):
        def expected(row):
            own = cuts.get((measure, market(row)))
            if is_missing(row[measure]):
                return -3, None, "missing"
            if own is None:
                return -2, None, "unseen"
            place = np.searchsorted(own, row[measure], "right")
            place = len(own) - place if measure == "recency" else place
            score = SCORES[len(own) + 1][place]
            return place, score, LABELS[score - 1]

        names = [f"{measure}_{kind}" for kind in ("group", "score", "label")]
        built = [tuple(row[name] for name in names) for row in shop.rows("rfm")]
        assert built == list(map(expected, shop.customers.to_pylist()))
        assert (-2, None, "unseen") in built

    @pytest.mark.parametrize("column", NAMED)
    def test_chosen_bins_have_a_specs_labels_and_values(self, shop, failures, column):
        kind = {"spend": "number", "frequency": "integer", "country": "text"}[column]
        feature = bin2sql.Feature(column, kind, **NAMED[column])
        answers = bin2sql.Spec.of([feature]).transform(shop.customers, KINDS[:3])
        ids, labels, values = answers.to_pydict().values()
        places = {item.id: place for place, item in enumerate(feature.bins, 1)}
        built = [tuple(row[f"{column}_{kind}"] for kind in KINDS) for row in shop.rows("named")]
        assert built == list(zip(ids, labels, values, map(places.get, ids), strict=True))

    def test_fitted_bins_in_words_with_a_name_for_the_missing(self, shop, failures, cuts):
        def expected(row, score):
            own = cuts.get(("spend", market(row)))
            if is_missing(row["spend"]):
                return "it's unknown", 0, 7
            if own is None:
                return None, None, 6
            bins = bin2sql.Feature("spend", "number", own, label_style="words").bins
            return bins[np.searchsorted(own, row["spend"], "right")].label, score, score

        scores = [row["spend_score"] for row in shop.rows("rfm")]
        names = ["spend_label", "spend_score", "spend_sort_order"]
        built = [tuple(row[name] for name in names) for row in shop.rows("for_people")]
        assert built == list(map(expected, shop.customers.to_pylist(), scores))

    def test_keys_may_have_a_wider_type_than_the_edges(self, shop, failures):
        wider, same = ([r["spend_group"] for r in shop.rows(m)] for m in ("wider_keys", "rfm"))
        assert wider == same

    def test_intervals_are_labelled_as_in_python(self, shop, failures):
        rows = shop.customers.to_pylist()
        cuts = python_cuts(rows, is_first, "recency", "equal_width", 4)
        assert built_cuts(shop.read("width_edges"), lambda row: row["is_first"]) == cuts
        built = shop.rows("widths")
        assert list(built[0]) == [*rows[0], "r_group", "r_label"]
        for group, own in cuts.items():
            members = pa.Table.from_pylist([row for row in built if is_first(row) is group])
            spec = bin2sql.Spec.of([bin2sql.Feature("recency", "number", own)])
            expected = spec.transform(members, ["id", "label"]).to_pydict()
            assert members["r_label"].to_pylist() == expected["recency_label"]
            assert members["r_group"].to_pylist() == [3 - id for id in expected["recency_group"]]

    def test_missing_values_need_no_edges(self, shop, failures):
        built = [(row["spend_group"], row["spend_score"]) for row in shop.rows("all_missing")]
        assert built == [(-3, None)] * len(shop.customers)

    def test_no_rows_have_no_psi_and_fail_the_test(self, shop, failures):
        nothing = {"period": None, "row_count": 0, "psi": None}
        assert shop.read("psi_of_no_periods").to_pylist() == [nothing]
        assert failures == {"no_drift": 1}


class EdgesThroughDbt(Edges):
    """For warehouses on which dbt itself runs the models."""

    @pytest.fixture(scope="class")
    @staticmethod
    def outcomes(shop):
        # Nothing depends on what fails, so nothing is skipped.
        results = [*shop.project.attempt("run").result, *shop.project.attempt("test").result]
        return {item.node.name: item for item in results}

    @pytest.fixture(scope="class")
    @staticmethod
    def failures(outcomes):
        broken = [
            outcomes[name] for name in [*CALLS, "named"] if outcomes[name].status != "success"
        ]
        assert not broken, [item.message for item in broken]
        return {"no_drift": outcomes["no_drift"].failures}

    @pytest.mark.parametrize("model", UNSUITED)
    def test_edges_that_do_not_suit_the_call_stop_the_query(self, outcomes, model):
        assert outcomes[model].status == "error"
        assert UNSUITED[model][1] in outcomes[model].message

    def test_only_a_model_of_edges_is_frozen(self, shop, failures):
        incremental = "{{ config(materialized='incremental') }}\n"
        edges = "{{ bin2sql.equal_width_edges('arriving', 'x', 2, by='part') }}"
        applied = "{{ bin2sql.apply_edges('arriving', 'x', 'own', by='part') }}"
        shop.project.write("models/later/frozen.sql", incremental + edges)
        shop.project.write(
            "models/later/batches.sql", f"{incremental}with own as ({edges}) {applied}"
        )

        def run(parts, values):
            shop.warehouse.load(pa.table({"part": parts, "x": values}), "arriving")
            shop.project.run("run", "--select", "frozen", "batches")
            return built_cuts(shop.read("frozen"), lambda row: row["part"])

        assert run([1], [np.nan]) == {}
        assert run([1, 1], [0.0, 10.0]) == {1: (5,)}
        assert run([1, 1, 2, 2], [20.0, 30.0, 40.0, 50.0]) == {1: (5,)}
        assert shop.read("batches").sort_by("x")["x_group"].to_pylist() == [0, 1, 0, 1, 0, 1, -3]

    def test_frozen_edges_gain_a_column_and_refuse_any_other_change(self, shop, failures):
        def run(edges, applied, *selection):
            """What each model that failed said."""
            frozen = f"{{{{ config(materialized='incremental') }}}}{{{{ bin2sql.{edges} }}}}"
            scores = f"{{{{ bin2sql.apply_edges('growing', edges=ref('kept'), {applied}) }}}}"
            shop.project.write("models/later/kept.sql", frozen)
            shop.project.write("models/later/tiers.sql", scores)
            outcome = shop.project.attempt("run", "--select", *(selection or ["kept", "tiers"]))
            said = [item.message for item in outcome.result if item.status == "error"]
            return "" if outcome.success else " ".join(f"{said} {outcome.exception}".split())

        def load(x, y):
            shop.warehouse.load(pa.table({"row_id": [0, 1], "x": x, "y": y}), "growing")

        load([0, 10], [0, 100])
        assert run("equal_width_edges('growing', ['x'], 2)", "column=['x']") == ""
        load([6, 40], [200, 400])
        both, scored = "equal_width_edges('growing', ['x', 'y'], 2)", "column=['x', 'y'], scores=2"
        assert "no edges for y" in run(both, scored, "tiers")
        for _ in range(2):
            assert run(both, scored) == ""
            cuts = built_cuts(shop.read("kept"), lambda row: row["feature"])
            assert cuts == {"x": (5,), "y": (300,)}
        assert [(row["x_score"], row["y_score"]) for row in shop.rows("tiers")] == [(2, 1), (2, 2)]

        assert run(both, f"{scored}, by='row_id'", "tiers")
        changes = {
            "equal_width_edges('growing', ['x', 'y'], 3)": "equal_width_edges of x in 3 bins.",
            "quantile_edges('growing', ['x', 'y'], 2)": "quantile_edges of x in 2 bins.",
            "equal_width_edges('growing', {'x': 'y'}, 2)": "equal_width_edges of y in 2 bins.",
            "equal_width_edges('growing', ['x'], 2, 'y')": "equal_width_edges of x in 2 bins by y.",
        }
        for call, asked in changes.items():
            refusal = f"are equal_width_edges of x in 2 bins, and this call asks for {asked}"
            assert refusal in run(call, scored, "kept")
