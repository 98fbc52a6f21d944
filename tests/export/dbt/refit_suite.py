"""A refit, and then builds in every order. None may succeed with old values, or mix them with new.

What a build does depends only on whether the macros, the generated models and the model's own rows
are old or new, and on --full-refresh. So each incremental model has two copies, which are refreshed
at different times, and one sequence of builds passes through all of those states.
"""

from dataclasses import replace

import pyarrow as pa

import bin2sql
from bin2sql import Feature, Spec
from tests.export.dbt.projects import SCHEMA
from tests.spec.cards import with_card
from tests.sql.specs import counted

# So many categories that `risk_scored` joins them on every warehouse.
TOWNS = [f"t{i}" for i in range(1002)]
ROWS = pa.table({"n": [0, 1], "town": [TOWNS[0], TOWNS[-1]]})
_DIMENSION = "{{ ref('risk_dim_town_group') }}"
# Each gives `answer`: the town's label, or else its points.
READERS = {
    "by_scored": "select n, town_points as answer from"
    " ({{ risk_scored('refit_rows', 'points') }}) as scored",
    "by_join_macro": "select n, {{ risk_bin_town(value='label', joined=true) }} as answer"
    " from refit_rows {{ risk_join_town() }}",
    "by_own_join": "select n, label as answer, {{ risk_version() }} as risk_version"
    f" from refit_rows join {_DIMENSION} as dim on dim.category = town",
    "beside_macro": "select n, label as answer, {{ risk_bin_town() }} as town_id"
    f" from refit_rows join {_DIMENSION} as dim on dim.category = town",
    "by_id": "select n, label as answer from"
    " (select n, {{ risk_bin_town() }} as town_id from refit_rows) as ids"
    " join {{ ref('risk_bins') }} as bins on bins.group_id = town_id",
}
_APPENDED = "{{ config(materialized='incremental') }} {{ risk_guard() }} "
_BY_CASE = "select n, {{ risk_bin_town(value='points') }} as answer,"
_BY_JOIN = "select n, town_points as answer,"
_STORED = " {{ risk_version(value='score') }} as risk_version from "
INCREMENTAL = {
    f"{way}_{copy}": _APPENDED + items + _STORED + source
    for way, items, source in [
        ("cased", _BY_CASE, "refit_rows"),
        ("joined", _BY_JOIN, "({{ risk_scored('refit_rows', 'points') }}) as scored"),
    ]
    for copy in ("early", "late")
}
# It would give stored ids the labels of other bins.
OTHERS = {
    "stored_ids": "select n, {{ risk_bin_town() }} as town_id, {{ risk_version() }} as v"
    " from refit_rows",
    "by_stored_id": "{{ risk_guard('v', relation=ref('stored_ids')) }}"
    " select n, label as answer from {{ ref('stored_ids') }} as ids"
    " join {{ ref('risk_bins') }} as bins on bins.group_id = town_id",
}
MODELS = [*READERS, *INCREMENTAL, "by_stored_id"]
GENERATED = "tag:bin2sql"


def _spec(first, second):
    """The first town is alone in its group, and the labels follow the towns and not the ids."""
    labels = ["first" if group == TOWNS[:1] else "others" for group in (first, second)]
    town = counted(Feature("town", "text", groups=[first, second], labels=labels))
    return replace(with_card(Spec.of([town])), name="risk")


OLD = _spec(TOWNS[:1], TOWNS[1:])
NEW = _spec(TOWNS[1:], TOWNS[:1]).set_labels("town", ["the rest", "the first"])


def _answers(spec, model):
    """What a model must hold, however many times it has each row."""
    kind = "points" if model == "by_scored" or model in INCREMENTAL else "label"
    return set(enumerate(spec.transform(ROWS, kind)[0].to_pylist()))


def require_no_stale_values(project, warehouse):
    tables = {}

    def stored(model):
        rows = warehouse.engine.query(f"SELECT n, answer FROM {SCHEMA}.{model}")
        return sorted(zip(*rows.to_pydict().values(), strict=True))

    def build(spec, *arguments):
        """The errors by model. Each model must have `spec`'s answers, or fail and be as it was."""
        outcome = project.attempt("build", "--exclude", "*parity*", "--select", *arguments)
        assert outcome.result, outcome.exception
        errors = {}
        for item in outcome.result:
            name = item.node.name
            if item.status != "success":
                errors[name] = " ".join(item.message.split())
                # dbt-spark drops a table before it builds it anew.
                if name.endswith("_late") or warehouse.dialect.name != "spark":
                    assert stored(name) == tables[name]
            elif name in MODELS:
                tables[name] = stored(name)
                assert set(tables[name]) == _answers(spec, name), name
        return errors

    def stopped(errors, words):
        return {name for name, error in errors.items() if words in error}

    warehouse.load(ROWS, "refit_rows")
    for name, sql in (READERS | INCREMENTAL | OTHERS).items():
        project.write(f"models/{name}.sql", sql)
    project.configure(models={"+materialized": "table"})
    bin2sql.generate_dbt(OLD, warehouse.dialect.name, project.folder)
    assert build(OLD, GENERATED, "stored_ids", *MODELS) == {}
    # A refit with no `generate` leaves every build with the old bins, and the check says so.
    assert bin2sql.generate_dbt(NEW, warehouse.dialect.name, project.folder, check=True)
    assert build(OLD, *MODELS) == {}
    assert len(tables["cased_late"]) == 2 * len(ROWS)

    bin2sql.generate_dbt(NEW, warehouse.dialect.name, project.folder)
    errors = build(NEW, *READERS, "cased_early", "joined_early", "--full-refresh")
    assert errors.keys() == stopped(errors, "holds other bins") == {*READERS, "joined_early"}
    guarded = {"cased_late", "joined_late", "by_stored_id"}
    errors = build(NEW, "cased_early", *guarded)
    assert errors.keys() == stopped(errors, "another version") == guarded
    errors = build(NEW, GENERATED, *READERS, "cased_early", *guarded)
    assert errors.keys() == stopped(errors, "another version") == guarded
    assert build(NEW, "stored_ids", "by_stored_id", *INCREMENTAL, "--full-refresh") == {}
    assert all(_answers(OLD, model).isdisjoint(_answers(NEW, model)) for model in MODELS)
