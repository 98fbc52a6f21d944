"""The dbt package on DuckDB."""

import re

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from bin2sql import Feature
from bin2sql.engines.duckdb import DuckDB
from tests.export.dbt import package_suite
from tests.export.dbt.package_calls import IN_WORDS, REFUSED, WORDS_CALLS
from tests.export.dbt.projects import ROOT, Project, duckdb_output
from tests.warehouses.warehouses import DuckDBWarehouse


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    with duckdb.connect(duckdb_output(folder)["path"]) as connection:
        warehouse = DuckDBWarehouse(DuckDB(connection), folder)
        yield package_suite.shop_project(Project(folder), warehouse)


class TestEdges(package_suite.EdgesThroughDbt):
    pass


def test_a_bad_argument_is_a_compile_error_that_names_the_macro(shop):
    errors = shop.project.errors([f"bin2sql.{call}" for call in REFUSED])
    for call, message in REFUSED.items():
        assert f"bin2sql.{message}" in errors[f"bin2sql.{call}"]


def test_labels_in_words_are_a_specs(shop):
    calls = [*WORDS_CALLS, "bin('x', [500, 1000], label_style='words')"]
    sql = shop.project.inline(";".join(f"{{{{ bin2sql.{call} }}}}" for call in calls), None)
    *labels, untyped = (
        {text.replace("''", "'") for text in re.findall(r"(?m)(?:then|else) '(.*)'$", case)}
        for case in sql.split(";")
    )
    for keys, found in zip(IN_WORDS, labels, strict=True):
        kind = "boolean" if keys.get("groups") == [[True], [False]] else "text"
        feature = Feature("x", **{"type": kind, **keys}, label_style="words")
        assert found == {item.label for item in feature.bins}
    assert "500 to under 1,000" in untyped  # as the column may hold 999.5


def test_the_rfm_example_gives_the_output_in_the_docs(shop):
    page = (ROOT / "docs" / "dbt-package.md").read_text()
    shown, edges = (
        [line.split() for line in block.splitlines()]
        for block in re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    )
    expected = pd.DataFrame(shown[1:], columns=shown[0]).apply(pd.to_numeric)
    customers = shop.warehouse.load(pa.Table.from_pandas(expected.iloc[:, :4]))
    project = Project(shop.project.folder / "docs", duckdb_output(shop.project.folder))
    project.add_package()
    project.write("models/customers.sql", f"select * from {customers}")
    models = dict(re.findall(r"```sql\n-- models/(rfm\w*).sql\n(.*?)```", page, re.DOTALL))
    for name, sql in models.items():
        project.write(f"models/docs_{name}.sql", sql.replace("'rfm_edges'", "'docs_rfm_edges'"))
    project.run("run")

    assert shop.read("docs_rfm").sort_by("customer_id").to_pydict() == expected.to_dict("list")
    built = shop.read("docs_rfm_edges").sort_by("group_id").to_pylist()
    assert edges[1:] == [
        ["spend", *(f"{row[key]:g}" for key in edges[0][1:] if row[key] is not None)]
        for row in built
        if row["feature"] == "spend"
    ]
