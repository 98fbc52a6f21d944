"""How often `drift` alarms on unchanged data, weighted or not, and on data that did change."""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd

import bin2sql
from benchmarks.timing import show

FLIGHTS = "example_dbt_project/seeds/flights.csv"
FEATURES = ["month", "hour", "carrier", "tailnum", "origin", "dest", "distance"]
SIZES, RUNS = (30, 100, 1000), 200
SLOPES = [1.0, 0.6, 0.3, 0.15, 0.1, 0.05]
SHOPS = [f"shop {number}" for number in range(40)]
FITTED_ROWS, FITS = (1500, 10_000), 50
FRESH_SAMPLES = ((1, 100), (1, 1000), (1, 30_000), (12, 100), (12, 1000))  # periods, and their rows
random = np.random.default_rng(0)


def alarms(spec: bin2sql.Spec, pool: pd.DataFrame, size: int, periods: int = 1) -> float:
    """The share of runs that fail, each on a sample with this many rows in each period."""
    failed = 0
    for _ in range(RUNS):
        rows = pool.iloc[random.integers(len(pool), size=size * periods)]
        rows = rows.assign(period=np.repeat(range(periods), size))
        failed += not bin2sql.drift(spec, rows, by="period").ok
    return failed / RUNS


def loans(size: int) -> pd.DataFrame:
    """Made-up loans, 6% of them bad: strong, weak and useless columns, and a rare risky flag."""
    rows = pd.DataFrame({f"x{i}": random.normal(size=size).round(1) for i in range(12)})
    rows["flag"] = random.random(size) < 0.03
    rows["shop"] = pd.Categorical.from_codes(random.integers(40, size=size), SHOPS)
    log_odds = -3.4 + rows.iloc[:, : len(SLOPES)] @ SLOPES + 1.5 * rows.flag
    return rows.assign(bad=random.random(size) < 1 / (1 + np.exp(-log_odds)))


def stratified(size: int, in_stratum: Callable[[pd.DataFrame], pd.Series]) -> pd.DataFrame:
    """A sample that keeps all the loans of a stratum and one in 15 of the others."""
    rows = loans(15 * size)
    rows["w"] = np.where(in_stratum(rows), 1.0, 15.0)
    return rows[random.random(len(rows)) < 1 / rows.w].head(size)


def with_counts(size: int) -> pd.DataFrame:
    """Each distinct loan once, with its count. Weights of 1, 4 and 16 go with the first column."""
    rows = loans(size)[["x0", "x1", "x2", "flag", "bad"]].round()
    rows["w"] = 4.0 ** random.binomial(2, np.where(rows.x0 > 0, 0.2, 0.5))
    return rows.value_counts().reset_index(name="n")


DESIGNS: dict[str, Callable[[int], pd.DataFrame]] = {
    "no weights": loans,
    "a case-control sample": lambda size: stratified(size, lambda rows: rows.bad),
    "a sample stratified by a feature": lambda size: stratified(size, lambda rows: rows.x0 < 1),
    "lognormal weights, sigma 1": lambda size: loans(size).assign(w=random.lognormal(0, 1, size)),
    "lognormal weights, sigma 2": lambda size: loans(size).assign(w=random.lognormal(0, 2, size)),
    "weights and counts": with_counts,
}


def fitted_on(rows: pd.DataFrame) -> bin2sql.Spec:
    """Bins of every column, the useless ones included, and a card.

    Very uneven weights can leave a small sample with no sure signal, so the strongest is kept.
    """
    features = list(rows.columns.difference(["bad", "w", "n"]))
    weight, count = (name if name in rows else None for name in "wn")
    spec = bin2sql.fit(rows, "bad", features, weight=weight, count=count)
    return bin2sql.scorecard(spec, rows, keep=["x0"])


def any_alarm(spec: bin2sql.Spec, periods: list[pd.DataFrame]) -> bool:
    """Whether the score or any feature alarms, even one with no points."""
    rows = pd.concat([rows.assign(period=number) for number, rows in enumerate(periods)])
    drift = bin2sql.drift(spec, rows, by="period")
    return any(result.alarms for result in (*drift.results, *drift.scores))


def on_fresh_samples() -> None:
    """Each spec is fitted on a sample of its own, so its overfitting and its luck count too."""
    jobs = ", ".join(f"{periods} x {size:,}" for periods, size in FRESH_SAMPLES)
    for name, draw in DESIGNS.items():
        alarmed = []
        for _ in range(FITS):
            samples = [[draw(size) for _ in range(periods)] for periods, size in FRESH_SAMPLES]
            specs = [fitted_on(draw(size)) for size in FITTED_ROWS]
            alarmed += [[any_alarm(spec, periods) for periods in samples] for spec in specs]
        shares = np.mean(alarmed, axis=0)
        figure = ", ".join(f"{share:.1%}" for share in shares)
        show(
            f"False alarms, with {name}, in {jobs} rows", figure, "at most 5%", max(shares) <= 0.05
        )


def on_changed_outcomes() -> None:
    spec = fitted_on(loans(20_000))

    def redrawn(rows: pd.DataFrame, part: float, rate: float) -> pd.DataFrame:
        noise = random.random(len(rows)) < rate
        return rows.assign(bad=rows.bad.mask(random.random(len(rows)) < part, noise))

    changes = {
        "A Gini that fell to 0": (1.0, 0.06),
        "A Gini that halved": (0.5, 0.06),
        "Odds that tripled": (0.11, 1.0),
    }
    sizes = (300, 1000, 10_000)
    for job, change in changes.items():
        caught = [
            np.mean(
                [not bin2sql.drift(spec, redrawn(loans(size), *change)).ok for _ in range(RUNS)]
            )
            for size in sizes
        ]
        rows = ", ".join(f"{size:,}" for size in sizes)
        show(f"{job}: caught in {rows} rows", ", ".join(f"{share:.0%}" for share in caught))


def on_flights() -> None:
    flights = pd.read_csv(FLIGHTS)
    spec = bin2sql.scorecard(bin2sql.fit(flights, "late", FEATURES), flights)
    sizes = ", ".join(f"{size:,}" for size in SIZES)
    for periods, job in ((1, "in one period"), (12, "in each of 12 periods")):
        shares = [alarms(spec, flights, size, periods) for size in SIZES]
        figure = ", ".join(f"{share:.1%}" for share in shares)
        show(f"False alarms, with {sizes} rows {job}", figure, "at most 5%", max(shares) <= 0.05)

    later = flights.sample(frac=1, replace=True, weights=1.17**flights.hour, random_state=0)
    psi = bin2sql.drift(spec.select("hour"), later).results[0].psi
    lost = random.random(len(flights)) < 0.1
    changed = {
        "10% of one column lost": flights.assign(hour=flights.hour.mask(lost)),
        f"A shift with a PSI of {psi:.2f}": later,
        "A target whose classes were swapped": flights.assign(late=1 - flights.late),
    }
    for job, pool in changed.items():
        figure = ", ".join(f"{alarms(spec, pool, size):.0%}" for size in SIZES)
        show(f"{job}: caught in {sizes} rows", figure)


def main() -> None:
    logging.disable(logging.WARNING)
    on_flights()
    on_fresh_samples()
    on_changed_outcomes()


if __name__ == "__main__":
    main()
