"""`audit` on a folder of models, against only parsing them with sqlglot."""

import random
import sys
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlglot

import bin2sql
from benchmarks.timing import race, within

MODELS = 1_000


def band(chance: random.Random, column: str) -> str:
    """A CASE of a common form. Two of the forms have a fault, which takes longer to report."""
    cuts = sorted(chance.sample(range(0, 5000, 5), 6))
    ladder = " ".join(f"WHEN {column} < {cut} THEN {i}" for i, cut in enumerate(cuts))
    ranges = " ".join(
        f"WHEN {column} BETWEEN {low + 1} AND {high} THEN 'band {i}'"
        for i, (low, high) in enumerate(pairwise(cuts))
    )
    lists = " ".join(f"WHEN {column} IN ('a{cut}', 'b{cut}') THEN {cut}" for cut in cuts)
    forms = [
        f"WHEN {column} IS NULL THEN -1 {ladder} ELSE 9",
        f"{ladder} ELSE 9",
        ranges,
        f"{lists} ELSE 0",
        f"WHEN {column} LIKE 'x%' AND id > 5 THEN 1 ELSE 0",
    ]
    return f"CASE {chance.choice(forms)} END AS {column}_band"


def model(chance: random.Random) -> str:
    """A model that is nearly all CASEs, which is the most work for its length."""
    bands = ",\n  ".join(band(chance, f"c{i}") for i in range(5))
    return f"WITH s AS (SELECT * FROM loans WHERE id > 0)\nSELECT id,\n  {bands}\nFROM s\n"


def main(folder: Path, models: int) -> None:
    chance = random.Random(0)
    for number in range(models):
        (folder / f"model_{number}.sql").write_text(model(chance))

    def parse() -> None:
        for path in folder.iterdir():
            sqlglot.parse(path.read_text(), dialect="snowflake")

    times = race(lambda: bin2sql.audit(folder, "snowflake"), parse, rounds=3)
    within(f"`audit` on {models:,} models, against parsing them with sqlglot", *times, 3)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else MODELS)
