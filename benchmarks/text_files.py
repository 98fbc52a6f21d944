"""Fitting and applying text files, beside the least that DuckDB must do with them."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.large_files import ROWS
from benchmarks.processes import bin2sql, python, run
from benchmarks.timing import race, show

# Dates, text that needs quotes, truth values and gaps.
MIXED = """
SELECT 18 + i % 60 AS age, DATE '2020-01-01' + (random() * 1500)::INT AS opened,
       'Smith, "' || (random() * 300)::INT || '" & Co' AS firm, random() < 0.3 AS flag,
       if(random() < 0.1, NULL, (random() * 900)::INT) AS score,
       (random() < i % 60 / 200)::INT AS y
FROM range(3000000) AS rows (i)
"""
# Each gives about as many groups as `fit` counts.
KEYS = "floor(score * 20000), amount, region, shop"
MIXED_KEYS = "age, opened, firm, flag, score"


def main(folder: Path) -> None:
    def compare(job: str, line: str, query: str, at_most: float | None) -> None:
        processor: tuple[list[float], list[float]] = ([], [])

        def timed(command: list[str], taken: list[float]) -> None:
            (folder / "bins.yml").unlink(missing_ok=True)
            before = sum(os.times()[2:4])  # the user and system time of child processes
            run(folder, *command)
            taken.append(sum(os.times()[2:4]) - before)

        bare = python(f"import duckdb; duckdb.execute({query!r}).fetchall()")
        ours, theirs = race(
            lambda: timed(bin2sql(line), processor[0]), lambda: timed(bare, processor[1]), rounds=3
        )
        figure = (
            f"{ours / theirs:.2f}× the time ({ours:.3g} s against {theirs:.3g} s), "
            f"{min(processor[0]) / min(processor[1]):.2f}× the CPU"
        )
        target = f"{at_most:g}× or less" if at_most else ""
        show(job, figure, target, not at_most or ours / theirs <= at_most)

    def fit(
        job: str,
        data: str,
        keys: str,
        at_most: float | None = None,
        hint: str = "",
        reader: str = "read_csv",
    ) -> None:
        query = (
            f"SELECT {keys}, count(*), sum(y) FROM {reader}('{data}'{hint}) "
            f"GROUP BY GROUPING SETS ({keys})"
        )
        compare(job, f"fit {data} --target y", query, at_most)

    def apply(job: str, data: str, at_most: float | None = None) -> None:
        run(folder, *bin2sql(f"fit {data} --target y -f score --folds 0 --spec {data}.yml"))
        query = (
            "COPY (SELECT *, (score::DOUBLE >= 0.6)::INT AS score_group "
            f"FROM read_csv('{data}', all_varchar = true)) TO 'theirs.csv'"
        )
        compare(job, f"apply {data} --spec {data}.yml -o ours.csv", query, at_most)

    write_files(folder)
    os.sync()  # or the first jobs would share the machine with the writing of those files
    grouping = "against DuckDB's one grouping query"
    fit(f"`fit`, 10M-row CSV, {grouping}", "long.csv", KEYS, 2)
    fit("The same, on 1M rows", "short.csv", KEYS)
    fit("The same, on 30M rows, which outgrow our bound on memory", "longer.csv", KEYS)
    fit("The same, on 3M rows with gzip", "packed.csv.gz", KEYS)
    fit("The same, on 3M rows of dates and quoted text", "mixed.csv", MIXED_KEYS)
    typed = ", types = {age: 'DOUBLE'}"  # DuckDB would round it
    fit("The same, with an integer column's only fraction last", "odd.csv", MIXED_KEYS, hint=typed)
    fit(f"`fit`, 2,000 CSVs of 500 rows, {grouping}", "parts/*.csv", KEYS, 2)
    fit("The same, on 10 CSVs of 1M rows", "months/*.csv", KEYS)
    fit(f"`fit`, 3M rows of JSON Lines, {grouping}", "rows.jsonl", KEYS, reader="read_json")
    apply("`apply`, 10M-row CSV, against DuckDB's `COPY` with one added column", "long.csv", 1.5)
    apply("The same, on 1M rows", "short.csv")
    apply("The same, on 3M rows of dates and quoted text", "mixed.csv")


def write_files(folder: Path) -> None:
    duckdb.execute("SET enable_progress_bar = false")
    sizes = {"long.csv": 10_000_000, "short.csv": 1_000_000, "packed.csv.gz": 3_000_000}
    sizes |= {f"months/{month}.csv": 1_000_000 for month in range(10)} | {"rows.jsonl": 3_000_000}
    sizes["longer.csv"] = 30_000_000
    (folder / "months").mkdir()
    queries = {name: ROWS.format(rows=rows) for name, rows in sizes.items()} | {"mixed.csv": MIXED}
    for name, query in queries.items():
        duckdb.execute(f"COPY ({query}) TO '{folder / name}'")
    odd_row = b"40.5,2020-01-01,Jones,true,5,0\n"
    (folder / "odd.csv").write_bytes((folder / "mixed.csv").read_bytes() + odd_row)
    header, *lines = (folder / "short.csv").read_bytes().splitlines(keepends=True)
    (folder / "parts").mkdir()
    for part in range(2000):
        rows = lines[part * 500 : (part + 1) * 500]
        (folder / f"parts/{part:04}.csv").write_bytes(b"".join([header, *rows]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
