"""Engines that tests may also write to. Rows go in by each engine's own route, never our SQL."""

import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy

from bin2sql.engines.storage import type_held_by
from bin2sql.sql.literals import sql_type
from bin2sql.sql.names import quote


class Warehouse:
    """`engine` reads. `address` is what `--engine` or `engine=` takes for the same database."""

    zone_statement = "SET TIME ZONE '{}'"
    types = {}  # noqa: RUF012

    def __init__(self, engine, folder, address=None):
        self.engine, self.dialect, self.folder = engine, engine.dialect, folder
        self.address = address or engine
        self.numbers = count()

    def execute(self, sql):
        raise NotImplementedError

    def fill(self, name, table):
        raise NotImplementedError

    def load(self, table, name=None):
        """Store an Arrow table, replacing any of that name, and return the name."""
        name = name or f"loaded_{next(self.numbers)}"
        self.execute(f"DROP TABLE IF EXISTS {name}")
        self.fill(name, table)
        return name

    def run_script(self, script):
        # Generated literals hold no line break, so this can only be a statement's end.
        for statement in script.split(";\n")[:-1]:
            self.execute(statement)

    @contextmanager
    def session(self):
        """A function that runs a statement. What is not committed when the block ends is lost."""
        yield self.execute

    def set_zone(self, zone):
        self.execute(self.zone_statement.format(zone))

    def holds(self, value):
        """Whether the engine can store a value, such as NaN."""
        if isinstance(value, float) and value - value != 0:
            return repr(value) in self.dialect.numbers.non_finite
        return self.dialect.text.holds_nul or not isinstance(value, str) or "\0" not in value

    def parquet(self, table, **options):
        """A folder with the table in one file, its columns renamed c0, c1 and so on."""
        folder = self.folder / f"file_{next(self.numbers)}"
        folder.mkdir()
        renamed = table.rename_columns([f"c{i}" for i in range(table.num_columns)])
        pq.write_table(renamed, folder / "rows.parquet", **options)
        return folder

    def renamed(self, table, read=lambda column, storage: column):
        return ", ".join(
            f"{read(f'c{i}', field.type)} AS {quote(field.name, self.dialect)}"
            for i, field in enumerate(table.schema)
        )

    def sql_type(self, storage):
        if pa.types.is_decimal(storage):
            return f"DECIMAL({storage.precision}, {storage.scale})"
        if storage == pa.float32():
            return self.dialect.types["float"]
        kind = type_held_by(storage)
        return self.types.get(kind) or sql_type(kind, self.dialect)


class DuckDBWarehouse(Warehouse):
    def execute(self, sql):
        self.engine.connection.execute(sql)

    run_script = execute

    @contextmanager
    def session(self):
        with closing(self.engine.connection.cursor()) as connection:
            yield connection.execute

    def fill(self, name, table):
        self.engine.connection.register("filling", table)
        self.execute(f"CREATE TABLE {name} AS SELECT * FROM filling")
        self.engine.connection.unregister("filling")


class DriverWarehouse(Warehouse):
    marker = "%s"
    batch = 500

    def execute(self, sql, *parameters):
        cursor = self.engine.connection.cursor()
        cursor.execute(sql, *parameters)
        if cursor.description:
            cursor.fetchall()
        self.engine.connection.commit()

    def bound(self, value):
        return value

    def fill(self, name, table):
        columns = [f"{quote(f.name, self.dialect)} {self.sql_type(f.type)}" for f in table.schema]
        self.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        row = f"({', '.join([self.marker] * len(columns))})"
        for batch in table.to_batches(self.batch):
            rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            values = [self.bound(value) for cells in rows for value in cells]
            self.execute(f"INSERT INTO {name} VALUES {', '.join([row] * len(batch))}", values)


class ServerWarehouse(DriverWarehouse):
    @contextmanager
    def session(self):
        options = {"poolclass": sqlalchemy.NullPool, "isolation_level": "AUTOCOMMIT"}
        with closing(sqlalchemy.create_engine(self.address, **options).raw_connection()) as raw:
            yield raw.cursor().execute


class PostgresWarehouse(ServerWarehouse):
    run_script = DriverWarehouse.execute


class MySQLWarehouse(ServerWarehouse):
    types = {"timestamptz": "TIMESTAMP(6) NULL", "text": "VARCHAR(200)"}  # noqa: RUF012

    def set_zone(self, zone):
        # The server has no table of zones.
        self.execute(f"SET time_zone = '{'+00:00' if zone == 'UTC' else '-05:00'}'")

    def bound(self, value):
        return value.isoformat(" ") if getattr(value, "tzinfo", None) else value


class TrinoWarehouse(DriverWarehouse):
    def fill(self, name, table):
        """Each column travels as one JSON text, since Trino takes minutes to plan long VALUES."""
        arrays = []
        for column in table.columns:
            cells = json.dumps([self.bound(value) for value in column.to_pylist()])
            texts = "CAST(JSON_PARSE('{}') AS ARRAY(VARCHAR))".format(cells.replace("'", "''"))
            arrays.append(texts)
        names = ", ".join(f"c{i}" for i in range(len(arrays)))
        typed = self.renamed(table, lambda column, kind: f"CAST({column} AS {self.sql_type(kind)})")
        rows = f"SELECT {typed} FROM UNNEST({', '.join(arrays)}) AS listed ({names})"
        self.execute(f"CREATE TABLE {name} AS {rows}")

    def bound(self, value):
        if isinstance(value, float):
            return json.dumps(value)  # which spells NaN and Infinity as Trino does
        if isinstance(value, Decimal):
            return format(value, "f")
        return None if value is None else str(value)


class SQLiteWarehouse(DriverWarehouse):
    marker = "?"

    def run_script(self, script):
        sqlite3.Connection.executescript(self.engine.connection, script)

    @contextmanager
    def session(self):
        with closing(sqlite3.connect(self.address, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            yield connection.execute

    def set_zone(self, zone):
        """SQLite has no such setting."""

    def bound(self, value):
        if isinstance(value, Decimal):
            return float(value)
        return str(value) if isinstance(value, date) else value


class ClickHouseWarehouse(Warehouse):
    zone_statement = "SET session_timezone = '{}'"

    def execute(self, sql):
        self.engine.connection.query(sql)

    def fill(self, name, table):
        def read(column, storage):
            if type_held_by(storage) != "timestamp":
                return column
            return f"CAST(toString({column}, 'UTC') AS Nullable(DateTime64(6)))"

        path = self.parquet(table) / "rows.parquet"
        rows = f"SELECT {self.renamed(table, read)} FROM file('{path}')"
        self.execute(f"CREATE TABLE {name} ENGINE = Memory AS {rows}")


class SparkWarehouse(Warehouse):
    def execute(self, sql):
        self.engine.session.sql(sql)

    def fill(self, name, table):
        rows = f"SELECT {self.renamed(table)} FROM parquet.`{self.parquet(table)}`"
        self.execute(f"CREATE TABLE {name} USING PARQUET AS {rows}")


class HiveWarehouse(Warehouse):
    def execute(self, sql):
        self.engine.ask("query", sql)

    def run_script(self, script):
        path = self.folder / "script.sql"
        path.write_text(script)
        self.engine.ask("file", str(path))

    def set_zone(self, zone):
        """Hive keeps the zone that its JVM started in, so its two fixtures differ in that."""

    def fill(self, name, table):
        # Hive 2 reads few of Parquet's types, so these travel as text.
        def as_text(storage):
            return pa.types.is_temporal(storage) or pa.types.is_decimal(storage)

        def read(column, storage):
            if not pa.types.is_temporal(storage):
                return f"CAST({column} AS {self.sql_type(storage)})"
            return f"CAST({column} AS {'DATE' if pa.types.is_date(storage) else 'TIMESTAMP'})"

        columns = [c.cast(pa.string()) if as_text(c.type) else c for c in table.columns]
        plain = pa.table(columns, names=table.column_names)
        folder = self.parquet(plain, compression="none", version="1.0", use_dictionary=False)
        types = ", ".join(f"c{i} {self.sql_type(f.type)}" for i, f in enumerate(plain.schema))
        self.execute(
            f"CREATE EXTERNAL TABLE {folder.name} ({types}) STORED AS PARQUET LOCATION '{folder}'"
        )
        rows = f"SELECT {self.renamed(table, read)} FROM {folder.name}"
        # Hive 2's vectorized reader fails on these files, though not on the ORC made from them.
        setting = "SET hive.vectorized.execution.enabled"
        self.run_script(f"{setting}=false;\n")
        self.execute(f"CREATE TABLE {name} STORED AS ORC AS {rows}")
        self.run_script(f"{setting}={self.engine.vectorized};\n")
