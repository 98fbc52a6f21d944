"""One wide dbt project, and what every warehouse must make of it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bin2sql
from bin2sql.parity.forms import python_answers
from bin2sql.parity.probes.values import probes
from bin2sql.spec.feature import Feature
from bin2sql.spec.measures import psi_parts
from bin2sql.spec.outputs import BIN_KINDS
from bin2sql.sql.names import safe_name
from tests.awkward import STRINGS
from tests.export.dbt.projects import SCHEMA, jinja
from tests.sql.drifting import assert_as_in_python

LABELS = ["it's", "{{ 1+1 }} {% endraw %}", 'a\\b "${x}";', "line\n北京 | <b>"]
FEATURES = [
    Feature("trip km", "number", cuts=(-1e-7, 0.7, 1650000000.5), special=((-9,), (0, -7.5))),
    Feature("距离", "number", cuts=(0.1, 0.30000000000000004, 5), closed="right", labels=LABELS),
    Feature("one bin", "number", cuts=()),
    Feature(
        "sides",
        "integer",
        cuts=(0, 0, 6),
        closed=("left", "right", "right"),
        labels=(None, "null", "more", "more"),
        values=(5, None, 3, 1),
        reserved={"missing": {"label": "Unknown", "value": None}},
    ),
    Feature(
        "named",
        "boolean",
        groups=((True,),),
        labels=(None,),
        values=(None,),
        reserved={"missing": {"value": 0.1}, "unseen": {"label": "'", "value": 2}},
    ),
    Feature("order", "integer", cuts=(0, 6), special=((-9,),), merge={"missing": -4}),
    Feature("1st", "integer", cuts=(2**24 + 1, 3_000_000_000), closed="right"),
    Feature("cnt", "integer", cuts=(2**53 + 1, 10**17 + 1)),
    Feature("group_id", "integer", groups=((10**17, 6), (10**17 + 1,)), rare=(0, 1)),
    Feature("rate", "integer", groups=((*range(12),), (-5,)), merge={"unseen": -1}),
    Feature(
        "a/b",
        "text",
        groups=[STRINGS[start:-4:4] for start in range(4)],
        rare=STRINGS[-4:-2],
        special=[STRINGS[-2:]],
        labels=LABELS,
    ),
    Feature("null", "boolean", groups=((True,), (False,)), merge={"missing": 1}),
    Feature("day", "date", cuts=("2024-02-29", "2024-12-31"), special=(("1900-01-01",),)),
    Feature("at", "timestamp", cuts=("2024-01-31 02:30:00", "2024-06-01 09:00:00.25")),
    Feature("instant", "timestamptz", cuts=("2024-11-03 01:30:00-05:00",), closed="right"),
]
EDGES = {
    "tenths": ("equal_width", 10),
    "measured": ("equal_width", 6),
    "mostly_zero": ("quantile", 5),
}
# A generic test on the table `scored`, its arguments, and how many rows it must find.
GENERIC = [
    ("max_psi", "rising", {"expected": "ref('scored')", "by": "half", "at_most": 20}, 0),
    ("max_psi", "rising", {"expected": "ref('scored')", "by": "half", "at_most": 0.5}, 2),
    ("min_bin_share", "rising", {"at_least": 0.2, "bins": 3}, 0),
    ("min_bin_share", "rising", {"at_least": 0.21}, 1),
    ("min_bin_share", "gapped", {"at_least": 0.01, "bins": 4}, 2),
    ("monotonic_rate", "rising", {"event": "late = 1"}, 0),
    ("monotonic_rate", "rising", {"event": "late = 1", "trend": "descending"}, 2),
    ("monotonic_rate", "peaked", {"event": "late = 1", "trend": "either"}, 1),
    ("max_unseen_share", "rising", {"at_most": 0.1}, 0),
    ("max_unseen_share", "rising", {"at_most": 0.09}, 1),
]
SCORED = {
    "rising": [0, 0, 0, 0, 1, 1, 1, 2, 2, -2],
    "peaked": [0, 0, 0, 0, 2, 2, 2, 1, 1, -3],
    "gapped": [0, 0, 0, 0, 0, 2, 2, 2, 2, 2],
    "late": [0, 0, 0, 1, 0, 0, 1, 1, 1, 0],
    "half": [1, 1, 1, 1, 1, 2, 2, 2, 2, 2],
}


@dataclass
class Wide:
    """The project, with its spec and the tables that it reads."""

    project: Any
    warehouse: Any
    spec: Any
    tables: dict
    storages: list

    def read(self, model, order=None):
        table = self.warehouse.engine.query(f"SELECT * FROM {SCHEMA}.{model}")
        return table.sort_by(order) if order else table


def wide_project(project, warehouse):
    dialect, random = warehouse.dialect, np.random.default_rng(0)
    features = [f for f in FEATURES if f.type != "timestamptz" or f.type in dialect.times]
    found = {feature.name: probes(feature.rule, dialect) for feature in features}

    def drawn(rows):
        """Each feature's own probes, at random."""
        columns = {}
        for name, batches in found.items():
            own = batches[-1 if name in ("cnt", "group_id", "at") else 0].array
            columns[name] = own.take(random.integers(len(own), size=rows))
        return pa.table({"row_id": range(rows), **columns})

    training = drawn(500).append_column("late", pa.array(random.integers(2, size=500)))
    spec = bin2sql.recount(bin2sql.Spec.of(features), training, "late")
    tables = {"dbt_new": drawn(40), "dbt_samples": _samples(random), "dbt_scored": pa.table(SCORED)}
    batches = [batch for own in found.values() for batch in own]
    storages = sorted({batch.storage for batch in batches})
    for storage in storages:
        values = pa.concat_arrays([batch.array for batch in batches if batch.storage == storage])
        tables[f"dbt_{storage}"] = pa.table({"row_id": range(len(values)), "x": values})
        project.write(f"models/probed_{storage}.sql", _probed(spec, dialect, storage))
    for name, table in tables.items():
        warehouse.load(table, name)

    project.add_package()
    project.configure(
        models={"+materialized": "table"},
        vars={"bin2sql_drift_model": "new_rows", "bin2sql_max_psi": 100},
    )
    for name, sql in _models().items():
        project.write(f"models/{name}.sql", sql)
    bin2sql.generate_dbt(spec, dialect.name, project.folder)
    project.write("models/scored.yml", _generic_tests())
    return Wide(project, warehouse, spec, tables, storages)


def _samples(random):
    rows = 330
    measured = random.lognormal(size=rows).round(2)
    measured[:4] = [np.nan, np.inf, -np.inf, 0.0]
    late = pa.array((random.random(rows) < 0.3) | (measured > 3), mask=np.arange(rows) % 50 == 9)
    return pa.table(
        {
            "row_id": range(rows),
            "tenths": [None if i == 20 else i % 11 / 10 for i in range(rows)],
            "measured": measured,
            "mostly_zero": np.where(random.random(rows) < 0.8, 0, random.integers(-9, 900, rows)),
            "batch_no": [None if i < 9 else i % 3 for i in range(rows)],
            "late": late.cast(pa.int32()),
        }
    )


def _fitting(spec, dialect, storage):
    features = spec.features.values()
    return [f for f in features if any(b.storage == storage for b in probes(f.rule, dialect))]


def _probed(spec, dialect, storage):
    """Every macro's every value, for a column of one type."""
    items = ["row_id"]
    for feature in _fitting(spec, dialect, storage):
        name = safe_name(feature.name)
        shared = {"special": feature.special, "merge": feature.merge}
        if feature.cuts is None:
            macro, rules = "group", {"groups": feature.groups, "rare": feature.rare, **shared}
        else:
            macro, rules = "bin", {"cuts": feature.cuts, "closed": feature.closed, **shared}
        for value in ("id", "label", "woe", "rate", *(["value"] if feature.values else [])):
            items.append(f"{{{{ bin_{name}('x', '{value}') }}}} as generated_{name}_{value}")
        if feature.values:  # the package's own suite has those
            continue
        for value in ("id", "label"):
            arguments = jinja({**rules, "labels": feature.labels, "value": value})
            items.append(f"{{{{ bin2sql.{macro}('x', **{arguments}) }}}} as package_{name}_{value}")
        items.append(f"{{{{ bin2sql.one_hot('x', prefix='hot_{name}', **{jinja(rules)}) }}}}")
    return "select " + ",\n".join(items) + f" from dbt_{storage}"


def _models():
    cut = "bin2sql.bin('measured', [0.5, 1, 3, 1000], special=[[0]])"
    old, new = (f"'(select * from dbt_samples where row_id {op} 200) part'" for op in ("<", ">="))
    return {
        "new_rows": "select * from dbt_new",
        "scored": "select * from dbt_scored",
        "all_columns": "select row_id, {{ bin2sql_columns(['id', 'value', 'woe', 'onehot']) }}"
        " from dbt_new",
        "by_join": "select row_id, {{ bin_a_b(value='label', joined=true) }} as label,"
        " {{ bin_order(column='1 - 2 -- comment', value='label') }} as of_expression"
        " from dbt_new {{ bin2sql_join_a_b() }}",
        "table_of_bins": f"{{{{ bin2sql.binning_table('dbt_samples', {cut}, 'late = 1') }}}}",
        "psi_overall": f"{{{{ bin2sql.psi({new}, {old}, {cut}) }}}}",
        "psi_by_batch": f"{{{{ bin2sql.psi({old}, 'dbt_samples', 'tenths', by='batch_no') }}}}",
        "applied": "{{ bin2sql.apply_edges('dbt_samples', 'measured', ref('edges_measured')) }}",
        **{
            f"edges_{name}": f"{{{{ bin2sql.{method}_edges('dbt_samples', '{name}', {bins}) }}}}"
            for name, (method, bins) in EDGES.items()
        },
    }


def _generic_tests():
    columns = {}
    for place, (test, column, arguments, failures) in enumerate(GENERIC):
        config = {"tags": ["failing"] if failures else []}
        settings = {"name": f"generic_{place}", "arguments": arguments, "config": config}
        columns.setdefault(column, []).append({f"bin2sql.{test}": settings})
    described = [{"name": name, "data_tests": tests} for name, tests in columns.items()]
    return {"version": 2, "models": [{"name": "scored", "columns": described}]}


def build(wide):
    """Build what must pass, and return how many rows each test found."""
    results = list(wide.project.run("build", "--exclude", "tag:failing"))
    results += wide.project.attempt("test", "--select", "tag:failing").result
    return {item.node.name: item.failures for item in results if item.node.resource_type == "test"}


def psi(expected, actual):
    """Python's PSI between two columns of bins."""
    counts = pd.concat(
        [pd.Series(x).value_counts(dropna=False) for x in (expected, actual)], axis=1
    )
    return pytest.approx(psi_parts(*counts.fillna(0).to_numpy().T).sum(), abs=1e-9)


def cuts_of(edges):
    """The cuts in a table of edges, whose bins must follow one another from end to end."""
    edges = edges.sort_by("group_id").to_pydict()
    assert edges["group_id"] == list(range(len(edges["low"])))
    assert [None, *edges["high"]] == [*edges["low"], None]
    return tuple(edges["low"][1:])


class Agreement:
    """Needs the fixtures `wide`, and `failures`, which builds it."""

    def test_both_kinds_of_macro_agree_with_the_transform(self, wide, failures):
        for storage in wide.storages:
            values = wide.tables[f"dbt_{storage}"]["x"].combine_chunks()
            built = wide.read(f"probed_{storage}", "row_id")
            expected = {}
            for feature in _fitting(wide.spec, wide.warehouse.dialect, storage):
                name, outputs = safe_name(feature.name), feature.outputs(BIN_KINDS)
                answers = python_answers(feature, outputs, pa.table({feature.name: values}))
                for output, answer in zip(outputs, answers, strict=True):
                    kind = output.kind.name
                    if kind != "onehot":
                        expected[f"generated_{name}_{kind}"] = answer
                    elif not feature.values:
                        expected[f"hot_{name}{output.name.removeprefix(feature.name)}"] = answer
                    if kind in ("id", "label") and not feature.values:
                        expected[f"package_{name}_{kind}"] = answer
            assert {"row_id", *expected} == set(built.column_names)
            for column, answer in expected.items():
                rows = zip(values.to_pylist(), answer, built[column].to_pylist(), strict=True)
                assert not [row for row in rows if row[1] != row[2]], (storage, column)

    def test_awkward_columns_are_binned_under_their_own_names(self, wide, failures):
        values = ["id", "value", "woe", "onehot"]
        expected = wide.spec.transform(wide.tables["dbt_new"], values).to_pydict()
        built = wide.read("all_columns", "row_id").drop_columns("row_id").to_pydict()
        assert list(built.items()) == list(expected.items())

    def test_a_join_and_an_expression(self, wide, failures):
        built = wide.read("by_join", "row_id")
        labels = wide.spec.transform(wide.tables["dbt_new"], "label")["a/b_label"]
        assert built["label"].to_pylist() == labels.to_pylist()
        assert set(built["of_expression"].to_pylist()) == {"(-inf, 0)"}

    def test_every_bin_is_listed_once(self, wide, failures):
        built = [
            tuple(row.values())
            for row in wide.read("bin2sql_bins").drop_columns("bins_version").to_pylist()
        ]
        assert sorted(built) == sorted(
            (name, row.id, label, feature.written_values.get(row.id), row.woe, row.rate, order)
            for name, feature in wide.spec.features.items()
            for order, row in enumerate(wide.spec.table(name).itertuples(), 1)
            for label in [feature.written_labels.get(row.id, row.label)]
        )

    def test_the_generated_tests_pass(self, failures):
        generated = {name: rows for name, rows in failures.items() if name.startswith("bin2sql")}
        assert "bin2sql_drift_is_small" in generated
        assert any(name.startswith("bin2sql_parity_trip_km") for name in generated)
        assert set(generated.values()) == {0}

    def test_generic_tests_find_what_they_should(self, failures):
        found = [failures[f"generic_{place}"] for place in range(len(GENERIC))]
        assert found == [case[-1] for case in GENERIC]

    def test_generated_drift_equals_python(self, wide, failures):
        expected = bin2sql.drift(wide.spec, wide.tables["dbt_new"], max_psi=100)
        assert_as_in_python(wide.read("bin2sql_drift").to_pylist(), expected)

    def test_edges_equal_python(self, wide, failures):
        samples = wide.tables["dbt_samples"]
        methods = {name: {"method": method, "bins": bins} for name, (method, bins) in EDGES.items()}
        fitted = bin2sql.fit(samples, features=methods)
        for name, (_, bins) in EDGES.items():
            assert cuts_of(wide.read(f"edges_{name}")) == fitted.feature(name).cuts
            assert fitted.feature(name).size == bins
        assert fitted.feature("tenths").cuts == tuple(i / 10 for i in range(1, 10))
        applied = wide.read("applied", "row_id")
        assert applied.column_names == [*samples.column_names, "measured_group"]
        expected = fitted.transform(samples)["measured_group"]
        assert applied["measured_group"].to_pylist() == expected.to_pylist()

    def test_the_binning_table_equals_python(self, wide, failures):
        spec = bin2sql.recount(_measured(), wide.tables["dbt_samples"], "late")
        expected = spec.table("measured").query("rows > 0").sort_values("id")
        assert (expected.events == expected.rows).any(), "a pure bin is smoothed"
        built = wide.read("table_of_bins", "group_id")
        keys = ["id", "rows", "share", "events", "rate", "woe", "iv"]
        for column, key in zip(built.columns, keys, strict=True):
            assert column.to_pylist() == pytest.approx(list(expected[key]), abs=1e-12)

    def test_psi_equals_python(self, wide, failures):
        samples = wide.tables["dbt_samples"]
        ids = _measured().transform(samples)["measured_group"].to_pylist()
        overall = {"row_count": 200, "psi": psi(ids[200:], ids[:200])}
        assert wide.read("psi_overall").to_pylist() == [overall]
        frame = samples.to_pandas()
        assert {row["period"]: row["psi"] for row in wide.read("psi_by_batch").to_pylist()} == {
            None if math.isnan(batch) else batch: psi(frame.tenths[:200], rows.tenths)
            for batch, rows in frame.groupby("batch_no", dropna=False)
        }


def _measured():
    return bin2sql.Spec.of([Feature("measured", "number", (0.5, 1, 3, 1000), special=((0,),))])
