"""Generated tables, in shapes that real columns have."""

import numpy as np
import pandas as pd


def numbers(rows: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    normal = random.normal(size=rows)
    return {
        "normal": normal,
        "ties": random.poisson(2, rows),
        "skewed": np.exp(2 * random.normal(size=rows)).round(2),
        "mostly_null": np.where(random.random(rows) < 0.9, np.nan, normal),
        "sorted": np.sort(random.random(rows)),
    }


def texts(rows: int, categories: int, random: np.random.Generator) -> pd.Series:
    """Every category occurs, and a few are much commoner than the rest."""
    names = pd.Series([f"code-{i:06d}" for i in range(categories)], dtype="str")
    picks = (random.random(rows) ** 2 * categories).astype(int)
    picks[:categories] = np.arange(categories)[:rows]
    return names.take(picks).reset_index(drop=True)


def table(rows: int, columns: int = 7, categories: int = 40, seed: int = 0) -> pd.DataFrame:
    """Numbers of each shape, text and a Categorical, repeated to the width, and a target `y`."""
    random = np.random.default_rng(seed)
    data = {}
    while len(data) < columns:
        some = {**numbers(rows, random), "text": texts(rows, categories, random)}
        some["categorical"] = texts(rows, 12, random).astype("category")
        suffix = f"_{len(data)}" if data else ""
        data |= {name + suffix: values for name, values in some.items()}
    frame = pd.DataFrame(dict(list(data.items())[:columns]))
    lift = random.normal(0, 0.5, categories)[frame.text.factorize()[0]]
    odds = np.exp(-1.5 + 0.6 * frame.normal + 0.2 * frame.ties + lift)
    return frame.assign(y=(random.random(rows) < odds / (1 + odds)).astype(int))


def wide_table(rows=1_000_000, columns=30):
    """Numbers and a few texts, which share three factors, so that they overlap as real ones do."""
    random = np.random.default_rng(0)
    factors, data, log_odds = random.normal(size=(3, rows)), {}, -2.0
    most_effect = 0.3 * min(
        1, (30 / columns) ** 0.5
    )  # so that many columns do not decide the outcome
    for place in range(columns):
        value = 0.5 * factors[place % 3] + random.normal(size=rows)
        log_odds = log_odds + random.uniform(most_effect / 6, most_effect) * np.tanh(value)
        if place % 6 == 5:
            names = np.array([f"code {i}" for i in range(20)], dtype=object)
            data[f"x{place}"] = pd.Categorical(names[(value * 3 + 10).clip(0, 19).astype(int)])
        else:
            data[f"x{place}"] = np.exp(value).round(place % 4 + 1)
    return pd.DataFrame(data), (random.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int)
