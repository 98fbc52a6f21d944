"""Every command that reads data, with every option of the rows, on every kind of source.

Only `fit` is given the options. The other commands get the data alone, so they must take the rest
from the spec. Each figure is held against a plain pandas calculation. A new option is one line of
OPTIONS, a new source one function of SOURCES, and a new command one test that takes `case`.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import rel_entr
from sklearn.metrics import roc_auc_score

import bin2sql
from bin2sql.editor.saving import open_session
from bin2sql.workflow.rows import Rows
from tests.sources.opening import held_by_key, held_by_rank

pytestmark = pytest.mark.quick_cases("all", "reading")

FEATURES = {"amount": {"method": "optimal", "max_bins": 4}, "town": "jenks"}
GERMAN = {"delimiter": "|", "decimal": ",", "encoding": "cp1252", "skip": 1}
OPTIONS = {
    "plain": {},
    "reading": GERMAN,
    "filter": {"where": "month > 3"},
    "condition": {"holdout": "month > 9"},
    "share": {"holdout": 0.3},
    "key": {"holdout": 0.3, "key": "customer"},
    "count": {"count": "n"},
    "weight": {"weight": "w"},
    "all": {"where": "month > 3", "holdout": 0.3, "key": "customer", "count": "n", "weight": "w"},
}


def loans(size=900):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "customer": rng.integers(0, size // 3, size),
            "month": rng.integers(1, 13, size),
            "amount": rng.integers(1_000, 90_000, size),
            "town": rng.choice(["Köln", "Bonn", "Jena", "Ulm"], size),
        }
    )
    rows["amount"] += 1_000 * rows.month
    risk = 0.05 + 0.4 * (rows.amount > 50_000) + 0.25 * rows.town.isin(["Köln", "Ulm"])
    rows["bad"] = (rng.random(size) < risk).astype(int)
    rows["n"] = rng.integers(0, 3, size) + 2 * (rows.town == "Bonn")
    return rows.assign(w=np.where(rows.bad, 1.0, 2.5) + (rows.amount < 20_000) / 2)


TABLE = loans()


def as_frame(folder, options):
    return {"data": TABLE}


def as_file(folder, options):
    path = folder / "loans.csv"
    if options.get("decimal") != ",":
        TABLE.to_csv(path, index=False)
        return {"data": path}
    # With no fraction beside it, only the flag tells that 41.250 is forty-one thousand.
    spelled = TABLE.drop(columns="w").assign(amount=TABLE.amount.map("{:_}".format))
    text = spelled.to_csv(index=False, sep="|").replace("_", ".")
    path.write_text(f"a|b|c|d|e|f\n{text}", encoding="cp1252")
    return {"data": path}


def as_engine(folder, options):
    with duckdb.connect(folder / "loans.duckdb") as connection:
        connection.from_df(TABLE).create("loans")
    return {"data": "loans", "engine": folder / "loans.duckdb"}


SOURCES = {"frame": as_frame, "file": as_file, "engine": as_engine}
# Reading flags are for files, and an engine refuses a share with no key.
IMPOSSIBLE = {("reading", "frame"), ("reading", "engine"), ("share", "engine")}


@dataclass
class Case:
    """A saved spec with a card, its data, and the plain rows that each sample stands for."""

    folder: Path
    spec: bin2sql.Spec
    source: dict
    everyone: pd.DataFrame
    development: pd.DataFrame
    holdout: pd.DataFrame | None


def is_held(options):
    holdout = options.get("holdout")
    if holdout is None:
        return False
    if isinstance(holdout, str):
        return TABLE.eval(holdout)
    if "key" in options:
        return held_by_key(TABLE[options["key"]], holdout)
    return held_by_rank(TABLE, holdout)


@pytest.fixture(
    scope="module",
    params=[(o, s) for o in OPTIONS for s in SOURCES if (o, s) not in IMPOSSIBLE],
    ids="-".join,
)
def case(request, tmp_path_factory):
    options, folder = OPTIONS[request.param[0]], tmp_path_factory.mktemp("crossing")
    source = SOURCES[request.param[1]](folder, options)
    bins = bin2sql.fit(target="bad", features=FEATURES, **source, **options)
    bin2sql.scorecard(bins, **source).save(folder / "bins.yml")

    rows = TABLE.assign(held=is_held(options), weight=TABLE.get(options.get("weight"), 1.0))
    everyone = rows.loc[rows.index.repeat(TABLE.get(options.get("count"), 1))]
    chosen = everyone.query(options["where"]) if "where" in options else everyone
    holdout = chosen[chosen.held] if "holdout" in options else None
    spec = bin2sql.load(folder / "bins.yml")
    return Case(folder, spec, source, everyone, chosen[~chosen.held], holdout)


def ids_of(feature, rows):
    values = rows[feature.name]
    if feature.cuts is not None:
        return np.searchsorted(feature.cuts, values, "right")
    return values.map({name: i for i, group in enumerate(feature.groups) for name in group}).values


def scores_of(spec, rows):
    card = spec.scorecard
    points = (
        pd.Series(ids_of(spec.feature(name), rows)).map(feature.by_id).values
        for name, feature in card.features.items()
    )
    return card.base + sum(points)


def shares_of(feature, rows):
    return rows.weight.groupby(ids_of(feature, rows)).sum() / rows.weight.sum()


def auc_of(spec, rows):
    return roc_auc_score(rows.bad, -scores_of(spec, rows), sample_weight=rows.weight)


def assert_counted_on(feature, rows):
    assert feature.size > 1
    by_bin = rows.assign(events=rows.bad * rows.weight).groupby(ids_of(feature, rows))
    counted = [item for item in feature.counted.bins if item.rows]
    assert {item.id: item.rows for item in counted} == by_bin.size().to_dict()
    rates = by_bin.events.sum() / by_bin.weight.sum()
    assert [item.events / item.weighted_rows for item in counted] == pytest.approx(list(rates))


def test_fit(case):
    refitted = bin2sql.fit(into=case.spec, **case.source)
    assert list(refitted.features) == list(FEATURES)
    for spec in (case.spec, refitted):
        for feature in spec.features.values():
            assert_counted_on(feature, case.development)


def test_recount(case):
    recounted = bin2sql.recount(case.spec.split("amount", 12_345), **case.source)
    assert_counted_on(recounted.feature("amount"), case.development)
    assert recounted.feature("town") == case.spec.feature("town")


def test_compare(case):
    best = bin2sql.compare(methods=["quantile", "frequency"], spec=case.spec, **case.source).best
    assert list(best.features) == list(FEATURES)
    assert_counted_on(best.feature("amount"), case.development)


def test_scorecard(case):
    fit = case.spec.scorecard.fit
    for measured, rows in ((fit.fitted, case.development), (fit.held_out, case.holdout)):
        if rows is None:
            assert measured is None
        else:
            assert measured.rows == len(rows)
            assert measured.auc == pytest.approx(auc_of(case.spec, rows), abs=1e-6)


def test_edit(case):
    rows = Rows.of(case.source["data"], {"engine": case.source.get("engine")})
    with open_session(case.folder / "bins.yml", rows) as session:
        assert_counted_on(session.current("amount").feature, case.development)


def test_drift(case):
    drift = bin2sql.drift(case.spec, **case.source)
    for result in drift.results:
        feature = case.spec.feature(result.feature)
        fitted, now = (shares_of(feature, rows) for rows in (case.development, case.everyone))
        assert result.rows == len(case.everyone)
        assert result.psi == pytest.approx(sum(rel_entr(now, fitted) + rel_entr(fitted, now)))
    [score], [period] = drift.scores, drift.periods
    means = [
        np.average(scores_of(case.spec, rows), weights=rows.weight)
        for rows in (case.everyone, case.development)
    ]
    assert [score.mean, score.expected_mean] == pytest.approx(means)
    assert score.gini == pytest.approx(2 * auc_of(case.spec, case.everyone) - 1)
    assert period.rate == pytest.approx(np.average(case.everyone.bad, weights=case.everyone.weight))


def test_diff(case):
    merged = case.spec.merge_bins("amount", 0, 1)
    moves = bin2sql.diff(case.spec, merged, **case.source).moves
    rows = case.everyone
    moved = rows[ids_of(case.spec.feature("amount"), rows) > 0]
    assert sum(move.rows for move in moves) == len(moved)
    assert sum(move.share for move in moves) == pytest.approx(
        moved.weight.sum() / rows.weight.sum()
    )


def test_cutoffs(case):
    data, engine = case.source["data"], case.source.get("engine")
    fitted = case.development if case.holdout is None else case.holdout
    for rows, source in ((case.everyone, {"data": data}), (fitted, {"development": data})):
        result = bin2sql.cutoffs(case.spec, **source, engine=engine, gain="amount", loss=50_000)
        by_score = pd.DataFrame(
            {
                "weight": rows.weight,
                "events": rows.weight * rows.bad,
                "profit": rows.weight * np.where(rows.bad, -50_000, rows.amount),
            }
        ).groupby(scores_of(case.spec, rows))
        taken, table = by_score.sum()[::-1].cumsum(), result.table()
        assert (result.rows, list(table.cutoff)) == (len(rows), list(taken.index))
        assert list(table.accepted) == pytest.approx(list(taken.weight / rows.weight.sum()))
        assert list(table.rate) == pytest.approx(list(taken.events / taken.weight))
        assert list(table.profit) == pytest.approx(list(taken.profit))


def test_report(case):
    path = case.folder / "report.xlsx"
    in_memory = {"development": TABLE} if case.source["data"] is TABLE else {}
    bin2sql.report(case.spec, path, **case.source, **in_memory)
    book = openpyxl.load_workbook(path)
    [(_, cells)] = book["Data"].defined_names["samples"].destinations
    headings, *lines = ([cell.value for cell in row] for row in book["Data"][cells])
    written = pd.DataFrame(lines, columns=headings).set_index("sample")
    samples = {"development": case.development, "holdout": case.holdout, "new": case.everyone}
    samples = {name: rows for name, rows in samples.items() if rows is not None}
    assert written.rows.to_dict() == {name: len(rows) for name, rows in samples.items()}
    rates = [np.average(rows.bad, weights=rows.weight) for rows in samples.values()]
    assert list(written.rate) == pytest.approx(rates)


def test_check(case):
    result = bin2sql.check(case.spec, features="amount", value="id", **case.source)
    assert (result.ok, result.features["amount"].rows) == (True, len(TABLE))


def test_apply(case):
    if isinstance(case.source["data"], Path):
        bin2sql.apply(case.spec, case.source["data"], case.folder / "scored.parquet", "score")
        scores = pd.read_parquet(case.folder / "scored.parquet").score
    else:
        scores = case.spec.transform(TABLE, "score").score
    assert list(scores) == list(scores_of(case.spec, TABLE))
