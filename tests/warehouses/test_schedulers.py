"""Text that looks like a template gets its bin after the SQL has been through a scheduler."""

import pyarrow as pa
import pytest

from bin2sql import Feature, generate
from tests.spec.cards import with_card
from tests.sql.scheduled import CARD, ROWS, by_dolphin, by_jinja, wrong_rows
from tests.sql.specs import spec_of
from tests.warehouses.conftest import ENGINES

VALUES = ["id", "label", "reasons"]
SUBSTITUTING = ["hive", "spark"]


@pytest.mark.parametrize("dialect", [name for name in ENGINES if name not in SUBSTITUTING])
def test_after_jinja(dialect, request):
    warehouse = request.getfixturevalue(dialect)
    name = warehouse.load(ROWS)
    sql = generate(CARD, dialect, "select", VALUES, table="{{ t }}", templated=True)
    assert wrong_rows(warehouse.engine.query(by_dolphin(by_jinja(sql, t=name)))) == []


@pytest.mark.parametrize("engine", SUBSTITUTING)
def test_after_jinja_and_the_engines_own_substitution(engine, request):
    site = request.getfixturevalue(engine)
    header = f"SET hivevar:db=scheduled;\nSET hivevar:source={site.load(ROWS)};"
    options = {"schema": "${hivevar:db}", "templated": True}
    if engine == "spark":
        header = header.replace("hivevar:", "")
    site.run_script(by_jinja(generate(CARD, engine, "tables", header=header, **options)))
    for place, joins in enumerate([{"templated": True}, {"join_tables": True, **options}]):
        header = f"CREATE TABLE ${{db}}.binned_{place}{site.dialect.tables.options} AS"
        sql = generate(CARD, engine, "select", VALUES, table="${source}", header=header, **joins)
        site.run_script(by_jinja(sql) + ";\n")
        assert wrong_rows(site.engine.query(f"SELECT * FROM scheduled.binned_{place}")) == []


@pytest.mark.parametrize("engine", SUBSTITUTING)
@pytest.mark.parametrize("source", ["{}", "SELECT d, n, dt, km, dt_seen FROM {}"])
def test_a_dynamic_partition_insert_puts_each_value_in_its_column(engine, source, request):
    site = request.getfixturevalue(engine)
    rows = {
        "d": ["x", "y"],
        "n": [1, 2],
        "dt": ["01", "02"],
        "km": [1.0, 9.0],
        "dt_seen": ["a", "b"],
    }
    name = site.load(pa.table(rows))
    card = with_card(spec_of(Feature("km", "number", cuts=[5])))
    site.execute(
        f"CREATE TABLE {name}_scored (n BIGINT, km DOUBLE, dt_seen STRING, score INT, "
        f"probability DOUBLE){'' if engine == 'hive' else ' USING PARQUET'} "
        "PARTITIONED BY (dt STRING, d STRING, km_group INT)"
    )
    header = (
        "SET hive.exec.dynamic.partition.mode=nonstrict;\n"
        f"INSERT OVERWRITE TABLE {name}_scored PARTITION (dt, d, km_group)"
    )
    values, last = ["id", "score", "probability"], ["dt", "d", "km_group"]
    sql = generate(
        card, engine, "select", values, table=source.format(name), partition_by=last, header=header
    )
    try:
        site.run_script(sql + ";\n")
    finally:
        site.run_script("SET hive.support.quoted.identifiers=column;\n")
    written = site.engine.query(f"SELECT * FROM {name}_scored").sort_by("n").to_pydict()
    assert written == rows | card.transform(pa.table(rows), values).to_pydict()
