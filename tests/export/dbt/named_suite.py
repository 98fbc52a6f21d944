"""Two named specs in one project, one with a scorecard, and what a warehouse must make of it."""

from dataclasses import replace

import pyarrow as pa

import bin2sql
from bin2sql import Feature
from tests.awkward import STRINGS
from tests.export.dbt.projects import SCHEMA, jinja
from tests.spec.cards import CARD_VALUES, with_card
from tests.sql import computed
from tests.sql.scored import CODES, TURNED, computed_card, wrong_totals
from tests.sql.specs import counted

_TOWNS = Feature(
    "towns", "text", groups=[["north", *map(str, range(1000))], ["south"]], column="region"
)
_BINS = computed.SPEC.select(["young", "burden", "weekday", "owes", "grid"]).with_features(
    [counted(_TOWNS)]
)
_CARD = with_card(
    _BINS, names=[name for name in _BINS.features if name != "owes"], codes=CODES, **TURNED
).scorecard
RISK = replace(_BINS, name="risk", scorecard=replace(_CARD, bands=computed_card().scorecard.bands))
ROWS = computed.rows(200)

BRACES = ["{north}", "{a b}", "{0}", "{", "}", "{{", "}}", "{%", "%}", "#}", "{%- endmacro %}"]
TEXTS = [*STRINGS, *BRACES]
# The same feature's name as in the other spec. Each text is a bin, and that bin's label.
WORDS = replace(
    bin2sql.Spec.of([Feature("towns", "text", groups=[[text] for text in TEXTS], labels=TEXTS)]),
    name="words",
)

_EVERY = ["id", *CARD_VALUES]
_CALLS = [
    "{{ HERE.risk_bin_young(value='points') }} AS young_points",
    "{{ HERE.risk_bin_towns(value='points', joined=true) }} AS towns_points",
    "1 * {{ HERE.risk_score() }} * 1 AS risk_score",
    "{{ HERE.risk_score('band', named=true) }}",
    "{{ HERE.risk_score(value='reason_2') }} AS risk_reason_2",
]
CARD_MODELS = {
    "by_columns": f"SELECT n, {{{{ HERE.risk_columns({jinja(_EVERY)}) }}}} FROM card_rows",
    "by_calls": f"SELECT n, {', '.join(_CALLS)} FROM card_rows {{{{ HERE.risk_join_towns() }}}}",
    "by_query": f"{{{{ HERE.risk_scored('card_rows', {jinja(CARD_VALUES)}) }}}}",
}
MODELS = {
    **CARD_MODELS,
    "inputs": "SELECT * FROM card_rows",
    "contracted": "SELECT n, risk_score, risk_probability, risk_band, risk_reason_1,"
    " {{ HERE.risk_version(value='score') }} AS risk_version {{ HERE.risk_guard() }}"
    " FROM ({{ HERE.risk_scored(ref('inputs')) }}) AS scored",
    "by_words": "SELECT n, {{ HERE.words_bin_towns(value=['id', 'label']) }},"
    " {{ HERE.words_bin_towns(joined=true) }} AS joined, {{ HERE.words_version() }} AS version,"
    " {{ HERE.risk_version('young') }} AS young FROM word_rows {{ HERE.words_join_towns() }}",
}


def _version_tests(package):
    name = f"{package}words_current_version"
    of_one = {f"{package}risk_current_version": {"arguments": {"feature": ["young"]}}}
    columns = [{"name": "version", "data_tests": [name]}, {"name": "young", "data_tests": [of_one]}]
    return {"version": 2, "models": [{"name": "by_words", "columns": columns}]}


def _contract_and_unit_test(dialect):
    """The unit test mocks no dimension model, though the card joins one."""
    kinds = {"n": "bigint", "risk_score": "int", "risk_probability": "double"}
    kinds |= dict.fromkeys(["risk_band", "risk_reason_1", "risk_version"], "text")
    columns = [{"name": name, "data_type": dialect.types[kind]} for name, kind in kinds.items()]
    model = {"name": "contracted", "config": {"contract": {"enforced": True}}, "columns": columns}
    row = {"n": 0, "region": "south"}
    table = pa.Table.from_pylist([row], ROWS.schema)
    unit_test = {
        "name": "one_row_is_scored",
        "model": "contracted",
        "given": [{"input": "ref('inputs')", "rows": [row]}],
        "expect": {"rows": RISK.transform(table, ["score", "band"]).to_pylist()},
    }
    return {"version": 2, "models": [model], "unit_tests": [unit_test]}


def require_agreement(project, warehouse, installed=False):
    """With `installed`, the specs are in another project, which this one has as a package."""
    folder, package = project.folder, ""
    if installed:
        folder, package = project.folder / "other", "features."
        project.write("other/dbt_project.yml", {"name": "features"})
        project.add_package("features", folder)
    bin2sql.generate_dbt(RISK, warehouse.dialect.name, folder)
    bin2sql.generate_dbt(WORDS, warehouse.dialect.name, folder, join_tables=True)
    for name, sql in MODELS.items():
        project.write(f"models/{name}.sql", sql.replace("HERE.", package))
    project.write("models/versions.yml", _version_tests(package))
    project.write("models/contracted.yml", _contract_and_unit_test(warehouse.dialect))
    project.configure(models={"+materialized": "table"})
    texts = [*TEXTS, "{south}", None]
    warehouse.load(ROWS, "card_rows")
    warehouse.load(pa.table({"n": range(len(texts)), "towns": texts}), "word_rows")

    built = {item.node.name for item in project.run("build")}
    tests = {"risk_score_parity", "risk_scored_parity", "risk_parity_towns", "words_parity_towns"}
    tests.add("one_row_is_scored")
    assert built >= {*MODELS, *tests, "words_dim_towns_group", "risk_dim_towns_group"}

    def read(model):
        return warehouse.engine.query(f"SELECT * FROM {SCHEMA}.{model}")

    assert read("by_columns").column_names == ["n", *RISK.plan(_EVERY).names]
    assert read("by_query").column_names == [*ROWS.column_names, *RISK.plan(CARD_VALUES).names]
    for model in CARD_MODELS:
        assert wrong_totals(RISK, ROWS, read(model)) == [], model
    bins = read("risk_bins").select(["feature", "group_id", "points"])
    points = {(name, i): own for name, i, own in zip(*bins.to_pydict().values(), strict=True)}
    lines = {
        (name, line.id): line.points for name, own in _CARD.features.items() for line in own.bins
    }
    assert {key: own for key, own in points.items() if own is not None} == lines

    words = read("by_words").sort_by("n").to_pydict()
    assert words["towns_group"] == words["joined"] == [*range(len(TEXTS)), -2, -3]
    assert words["towns_label"] == [*TEXTS, "unseen", "missing"]
