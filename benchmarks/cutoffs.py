"""`cutoffs` against scoring the same rows, in memory and from a Parquet file.

An argument gives the number of rows, in place of 10M. The longer file has four times as many.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import bin2sql
from benchmarks import processes
from benchmarks.tables import table
from benchmarks.timing import race, show, within

MOST_TIME = 1.5
CUTOFFS = "cutoffs rows.parquet --accept 0.8"
APPLY = "apply rows.parquet --value score -o scored.parquet"


def main(folder: Path, rows: int) -> None:
    frame = table(rows)
    sample, columns = frame.head(200_000), list(frame.columns.drop("y"))
    # These methods give bins even to the columns that say nothing of the target.
    methods = dict.fromkeys(columns, "quantile") | {"text": "frequency", "categorical": "frequency"}
    spec = bin2sql.fit(sample, "y", methods, folds=0)
    spec = bin2sql.scorecard(spec, sample, keep=columns, max_correlation=1)
    spec.save(folder / "bins.yml")
    size = f"{rows / 1e6:g}M rows, {len(spec.scorecard.features)} features"

    times = race(
        lambda: bin2sql.cutoffs(spec, frame, accept=0.8), lambda: spec.transform(frame, "score")
    )
    within(f"`cutoffs` of a DataFrame, {size}, against `transform`", *times, MOST_TIME)

    def write(copies: int) -> None:
        repeated = " UNION ALL ".join(["FROM frame"] * copies)
        with duckdb.connect() as connection:
            connection.register("frame", frame)
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"COPY ({repeated}) TO '{folder / 'rows.parquet'}'")

    def measure(line: str) -> tuple[float, float]:
        (folder / "scored.parquet").unlink(missing_ok=True)
        return processes.measure(folder, *processes.bin2sql(line))

    write(1)
    (seconds, short_mb), (scoring, _) = (min(measure(x), measure(x)) for x in (CUTOFFS, APPLY))
    within("`cutoffs` of those rows in Parquet, against `apply`", seconds, scoring, MOST_TIME)
    write(4)
    _, long_mb = measure(CUTOFFS)
    memory = f"{long_mb:.0f} MB, {long_mb / short_mb:.2f}× that of the shorter file"
    show("Its peak memory on four times the rows", memory, "flat", long_mb < 1.2 * short_mb)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
