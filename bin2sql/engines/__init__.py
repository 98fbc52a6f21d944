"""Running read-only SQL: on DuckDB, SQLite, ClickHouse, Spark, a URL or a dbt profile."""
