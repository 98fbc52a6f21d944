"""Seeded CASEs in the forms that people write, and DuckDB's answers for them."""

import math
from dataclasses import dataclass
from itertools import pairwise

import duckdb
import pyarrow as pa

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
INPUTS = ["x", "x", "t.x", "floor(x)", "coalesce(x, 0)", "date_diff('day', opened, closed)"]
PLACES = [
    "SELECT {0} AS band FROM t",
    "CREATE VIEW v AS SELECT * FROM (SELECT id, {0} band FROM t) AS s",
    "WITH a AS (SELECT * FROM raw), b AS (SELECT {0} AS band FROM a AS t) SELECT * FROM b",
    "DROP TABLE IF EXISTS ${{db}}.s;\nCREATE TABLE ${{db}}.s AS SELECT {0} band FROM ${{db}}.t;",
    "{{{{ config(post_hook='analyze {{{{ this }}}}', meta={{'a': {{'b': 1}}}}) }}}}\n"
    "SELECT {0} AS band FROM {{{{ ref('loans') }}}} AS t\n"
    "{{% if is_incremental() %}} WHERE id > 5 {{% endif %}}",
]


@dataclass
class Written:
    """A CASE that a test can spoil before it is written out. A spare result is its ELSE."""

    conditions: list[str]
    results: list[str]
    cuts: list[float]

    def __str__(self):
        pairs = zip(self.conditions, self.results, strict=False)
        whens = "".join(f"\nWHEN {condition} THEN {result}" for condition, result in pairs)
        otherwise = f"\nELSE {self.results[-1]}" if self.results[len(self.conditions) :] else ""
        return f"CASE{whens}{otherwise}\nEND"


def compared(chance, subject, operator, cut):
    forms = [f"{subject} {operator} {cut}"] * 3 + [f"{cut} {MIRRORED[operator]} {subject}"]
    return chance.choice(forms)


def cuts_and_results(chance, fewest=2):
    scale = chance.choice([1, 1, 4, 1000])
    steps = sorted(chance.sample(range(-60, 300, 6), chance.randint(fewest, 6)))
    cuts = [step if scale == 1 else step / scale for step in steps]
    numbers = chance.sample(range(-90, 90), len(cuts) + 4)
    spell = chance.choice([str, lambda n: f"'it''s {n}'", lambda n: f"{n / 100}"])
    return cuts, list(map(spell, numbers))


def sound_ranges(chance, subject="x"):
    """Ranges that meet exactly, with a closed side of their own at each cut, and NULL apart."""
    cuts, results = cuts_and_results(chance, fewest=3)
    sides = [chance.choice([("<", ">="), ("<=", ">")]) for _ in cuts]
    conditions = [compared(chance, subject, sides[0][0], cuts[0])]
    for place, (low, high) in enumerate(pairwise(cuts)):
        above, below = sides[place][1], sides[place + 1][0]
        both = [compared(chance, subject, above, low), compared(chance, subject, below, high)]
        if (above, below) == (">=", "<="):
            both = [f"{subject} BETWEEN {low}", str(high)]
        conditions.append(" AND ".join(both))
    conditions += [compared(chance, subject, sides[-1][1], cuts[-1]), f"{subject} IS NULL"]
    return Written(conditions, results[: len(conditions) + chance.randint(0, 1)], cuts)


def sound_ladder(chance, subject="x"):
    cuts, results = cuts_and_results(chance)
    rising = chance.random() < 0.5
    operators = ["<", "<="] if rising else [">", ">="]
    conditions = [
        compared(chance, subject, chance.choice(operators), cut)
        for cut in (cuts if rising else cuts[::-1])
    ]
    if chance.random() < 0.3:
        conditions[chance.randrange(len(conditions))] += f" OR {subject} IS NULL"
    else:
        conditions.insert(chance.choice([0, len(conditions)]), f"{subject} IS NULL")
    return Written(conditions, results[: len(conditions) + 1], cuts)


def sound_lists(chance, subject="x"):
    pool = chance.choice([["'a'", "'A'", "'b '", "''", "'it''s'", "'é'"], list("123579")])
    pool = chance.sample(pool, len(pool))
    conditions = [f"{subject} IN ({', '.join(pool[:3])})", f"{subject} = {pool[3]}"]
    conditions.append(f"{subject} = {pool[4]} OR {pool[5]} = {subject}")
    return Written(conditions, cuts_and_results(chance)[1][: 3 + chance.randint(0, 1)], [])


def any_case(chance, subject):
    """A CASE of any form, sound or not."""
    cuts, results = cuts_and_results(chance)

    def condition(depth=0):
        cut, other = chance.choice(cuts), chance.choice(cuts)
        if depth < 2 and chance.random() < 0.35:
            joint = chance.choice(["({} AND {})", "({} OR {})", "NOT ({} AND {})"])
            return joint.format(condition(depth + 1), condition(depth + 1))
        negated = chance.choice(["", "", "NOT "])
        forms = [compared(chance, subject, operator, cut) for operator in MIRRORED]
        forms += [f"{subject} {negated}BETWEEN {cut} AND {other}", f"{subject} IS {negated}NULL"]
        forms += [f"{subject} = {cut}", f"{subject} {negated}IN ({cut}, {other})"]
        return chance.choice(forms)

    conditions = [compared(chance, subject, "<", cuts[0]), *(condition() for _ in cuts)]
    chance.shuffle(conditions)
    return Written(conditions, results[: len(conditions) + chance.randint(0, 1)], cuts)


def any_total(chance, place):
    """A script that adds up CASEs: in one column, a step later, or from a table that it fills."""
    cases = [any_case(chance, chance.choice(INPUTS)) for _ in range(chance.randint(2, 4))]
    terms = []
    for number, case in enumerate(cases):
        case.results = [str(chance.randint(-200, 200) / 100) for _ in case.results]
        term = str(case) if place == 0 else f"w{number}"
        if len(case.results) == len(case.conditions):
            term = f"coalesce({term}, {chance.choice([0, 0.5])})"
        terms.append(chance.choice(["+ {}", "- {}", "+ 0.7 * {}", "- {} * 2"]).format(term))
    total = f"{chance.choice([0, -1.25, 3])} {' '.join(terms)}"
    staged = f"SELECT {', '.join(f'{case} AS w{n}' for n, case in enumerate(cases))} FROM t"
    start = [
        f"WITH s AS (SELECT {total} AS z FROM t)",
        f"WITH w AS ({staged}), s AS (SELECT {total} AS z FROM w)",
        f"CREATE TABLE w AS {staged};\nWITH s AS (SELECT {total} AS z FROM w)",
    ][place]
    logistic = chance.choice(["1 / (1 + exp(-z))", "1 / (exp(z) + 1)", "exp(z) / (1 + exp(z))"])
    bands = "CASE WHEN z <= -0.5 THEN 'low' WHEN z < 1 THEN 'mid' ELSE 'high' END"
    sql = f"{start}\nSELECT z, {logistic} AS p, {bands} AS grade FROM s"
    return sql, [cut for case in cases for cut in case.cuts]


def rows_around(cuts):
    """Values of `x` at, beside and between some cuts, and dates that are as many days apart."""
    near = [cut + step for cut in [*cuts, 0, 1, 2, 3, 5, 7, 9] for step in (-1, -0.5, 0, 0.25, 1)]
    near += [math.nextafter(cut, side) for cut in cuts for side in (-1e9, 1e9) if cut]
    values = duckdb.from_arrow(pa.table({"x": pa.array([*near, None], pa.float64())}))
    days = "DATE '2024-02-01' AS opened, DATE '2024-02-01' + floor(x)::INT AS closed"
    return values.select(f"x, {days}").to_arrow_table()


def answers(sql, rows):
    """What DuckDB gives for some SQL on each row of a table `t`."""
    cells = duckdb.from_arrow(rows).query("t", f"SELECT {sql} FROM t").fetchall()
    return [cell if cell is None or isinstance(cell, str) else float(cell) for (cell,) in cells]
