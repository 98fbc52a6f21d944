"""The brief notes on leaks, codes, dates, thin bins and broken limits."""

import json

import numpy as np
import pandas as pd
import pytest

import bin2sql

ROWS = 6000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    age, shop = rng.integers(18, 90, ROWS), rng.integers(100, 160, ROWS)
    y = rng.random(ROWS) < age / 400 + shop % 2 * 0.4
    return pd.DataFrame(
        {
            "age": age,
            "years": age + 9,  # which ends at 98, with no gap
            "income": np.where(rng.random(ROWS) < 0.05, -999, age * 1000.5),
            "limit": np.where(rng.random(ROWS) < 0.05, 9999, age),
            "zip_code": age * 1000,
            "shop": shop,
            "opened": np.datetime64("2020-01-01") + age * 10,
            "recovered": np.where(y, age * 1.5, np.nan),
            "sparse": np.where(y & (y.cumsum() <= 6), np.nan, age),
            "y": y,
        }
    )


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"column": "age"}, None),
        ({"column": "years"}, None),
        (
            {"column": "income", "method": "tree"},
            "-999 looks like a code, not an amount; if so, set special=[[-999]]",
        ),
        ({"column": "income"}, "-999 stands apart as a code would, and has its own bin"),
        ({"column": "income", "special": [[-999]]}, None),
        ({"sql": '"limit" + 0'}, "9999 stands apart as a code would"),
        ({"cross": ["income", "age"]}, "in income, -999 looks like a code"),
        ({"column": "zip_code"}, "named like a code"),
        ({"column": "shop"}, "jumps about as a code's would"),
        ({"column": "shop", "as": "categories"}, None),
        ({"column": "opened"}, "later dates will all fall in the last bin"),
        ({"sql": "month(opened)"}, None),
        ({"column": "recovered"}, "may be a leak; check that it is known before y is"),
        ({"column": "sparse"}, None),
        ({"column": "sparse", "method": "tree"}, "bin missing has under 20 rows"),
    ],
)
def test_what_is_said(frame, caplog, tmp_path, how, said):
    spec = bin2sql.fit(frame, "y", {"f": how})
    assert len(caplog.messages) == bool(said)
    if said:
        assert said in caplog.text
        bin2sql.report(spec, tmp_path / "r.xlsx")
        assert said in pd.read_excel(tmp_path / "r.xlsx", engine="openpyxl").notes[0]


def test_show_and_the_report_give_cautions_and_broken_limits(frame, cli, tmp_path):
    spec = bin2sql.fit(frame, "y", {"age": {"method": "tree", "step": 10}, "recovered": None})
    spec.split("age", 33).save()
    broken = "step=10: the cut at 33 is no multiple of it"
    shown = json.loads(cli("show", "--json").stdout)["features"]
    assert [line.replace("10.0", "10") for line in shown["age"]["broken_limits"]] == [broken]
    assert "may be a leak" in shown["recovered"]["cautions"][0]
    cli("report", "-o", "r.html")
    for text in (cli("show").stdout, (tmp_path / "r.html").read_text()):
        assert f"breaks {broken}" in text.replace("10.0", "10")
        assert "may be a leak" in text
