"""`hive://` through PyHive. The server is Spark's, so this proves the driver's path, not Hive."""

from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy

import bin2sql

TYPES = {"town": "STRING", "orders": "BIGINT", "km": "DOUBLE", "paid": "DECIMAL(10, 2)"}
TYPES |= {"day": "DATE", "late": "INT"}
TOWNS = ["north", "North", "north ", "O'Brien", "100%", "北京"]


def row(i):
    day = date(2024, 1, 1) + timedelta(i % 13)
    late = int(i % 6 + i % 9 + i % 11 + i % 13 + i / 99 > 23)
    values = [TOWNS[i % 6], i % 9, i / 7, Decimal(i % 11) / 20, day]
    return [*(None if i % 17 == k else v for k, v in enumerate(values)), late]


def cell(value):
    return "NULL" if value is None else f'"{value}"'


def test_fit_and_check_by_url(spark_thrift):
    rows = [row(i) for i in range(1200)]
    listed = ", ".join(f"({', '.join(map(cell, one))})" for one in rows)
    typed = ", ".join(f"CAST({name} AS {sql_type}) AS {name}" for name, sql_type in TYPES.items())
    frame = pd.DataFrame(rows, columns=list(TYPES)).astype({"orders": "Int64"})
    features = list(TYPES)[:-1]
    pool = sqlalchemy.create_engine(spark_thrift, poolclass=sqlalchemy.NullPool)
    with closing(pool.raw_connection()) as connection:
        connection.cursor().execute(
            f"CREATE TABLE by_url USING PARQUET AS SELECT {typed} "
            f"FROM VALUES {listed} AS t ({', '.join(TYPES)})"
        )

    spec = bin2sql.fit("by_url", "late", features, engine=spark_thrift)
    assert spec == bin2sql.fit(frame, "late", features)
    assert all(feature.size > 1 for feature in spec.features.values())

    # The server takes any password.
    result = bin2sql.check(spec, data="by_url", engine=spark_thrift.replace("@", ":secret@"))
    assert result.ok, result
    assert [result.features[name].rows for name in features] == [1200] * 5

    with pytest.raises(bin2sql.Bin2SqlError, match="`nowhere` cannot be found") as caught:
        bin2sql.fit("nowhere", "late", features, engine=spark_thrift)
    assert not any(noise in str(caught.value) for noise in ("\n", "TStatus", "org.apache"))
