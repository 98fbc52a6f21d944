"""Cut-offs, held against pandas. tests/workflow/test_crossings.py tries the options of the rows."""

import json
from dataclasses import asdict, replace

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

import bin2sql
from bin2sql import Bin2SqlError, Feature, Spec, Target
from bin2sql.engines.duckdb import DuckDB
from bin2sql.sources import file
from bin2sql.spec.feature import BinPoints, FeaturePoints
from bin2sql.workflow import open_source
from bin2sql.workflow.rows import Rows
from tests.reports.reading import Page


def applicants(size=1500):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(
        {
            "x": rng.integers(0, 12, size),
            "z": rng.integers(0, 12, size),
            "sex": rng.choice(["f", "m", "x", None], size, p=[0.45, 0.45, 0.01, 0.09]),
            "age": rng.choice([*range(17, 80), 999], size),
            "amount": rng.integers(100, 900, size) / 4,
            "n": rng.integers(0, 4, size),
            "w": rng.choice([0, 0.5, 1, 2.25], size),
        }
    )
    rows["x"] = np.where(rows.sex == "f", rows.x // 2 + 1, rows.x)
    bad = rng.random(size) < 0.55 - 0.03 * rows.x - 0.01 * rows.z
    rows["bad"] = bad.astype(float).mask(rng.random(size) < 0.1)
    return rows.assign(lost=(2 * rows.amount).where(rows.bad == 1))


def written_card(x_points, z_points, reverse=False):
    """A card with no scaling and no counts, whose score is 100 + x_points * x + z_points * z."""
    features = [Feature(name, "integer", range(1, 12)) for name in "xz"]
    points = {
        f.name: FeaturePoints(tuple(BinPoints(b.id, step * max(b.id, 0), b.label) for b in f.bins))
        for f, step in zip(features, (x_points, z_points), strict=True)
    }
    card = bin2sql.Scorecard(100, points, reverse=reverse)
    return replace(Spec.of(features, Target("bad", 1)), scorecard=card)


ROWS = applicants()
SPEC, OLD = written_card(3, 1), written_card(-1, -2, reverse=True)
SCORED = ROWS.assign(score=100 + 3 * ROWS.x + ROWS.z, old=100 - ROWS.x - 2 * ROWS.z)
PLAIN = SCORED.assign(w=1.0)
WEIGHED = SCORED.loc[SCORED.index.repeat(SCORED.n)].query("w > 0").reset_index()


def rate_of(rows):
    known = rows.dropna(subset="bad")
    return np.average(known.bad, weights=known.w) if len(known) else None


def figures_of(rows, is_accepted):
    taken, events = rows[is_accepted], rows.w * rows.bad
    gains = (taken.w * taken.amount)[taken.bad == 0].sum()
    return {
        "accepted": taken.w.sum() / rows.w.sum(),
        "rate": rate_of(taken),
        "events_avoided": events[~is_accepted].sum() / events.sum(),
        "profit": gains - (taken.w * taken.lost).sum(),
    }


def assert_table(result, rows):
    scores = sorted(set(rows.score), reverse=True)
    expected = [{"cutoff": score, **figures_of(rows, rows.score >= score)} for score in scores]
    pd.testing.assert_frame_equal(result.table(), pd.DataFrame(expected))
    assert (result.rows, result.known) == (len(rows), rows.bad.count())


def assert_groups(result, column, rows, names):
    is_accepted = rows.score >= result.groups_at
    sizes = rows.groupby(names).size()
    shares = ((rows.w * is_accepted).groupby(names).sum() / rows.w.groupby(names).sum())[
        sizes >= 30
    ]
    groups = {group.group: group for group in result.groups if group.column == column}
    assert {name: group.rows for name, group in groups.items()} == sizes.to_dict()
    for name, group in groups.items():
        expected = [None] * 3
        if name in shares:
            rate = rate_of(rows[is_accepted & (names == name)])
            expected = [shares[name], shares[name] / shares.max(), rate]
        assert [group.accepted, group.ratio, group.rate] == pytest.approx(expected)


@pytest.fixture
def engine():
    with duckdb.connect() as connection:
        connection.from_df(ROWS).create("applicants")
        yield {"data": "applicants", "engine": connection}


@pytest.fixture(params=["frame", "file", "long file", "engine"])
def source(request, tmp_path, monkeypatch):
    if request.param == "frame":
        return {"data": ROWS}
    if request.param == "engine":
        return request.getfixturevalue("engine")
    if request.param == "long file":
        monkeypatch.setattr(open_source, "SHORT_FILE_ROWS", 100)
        monkeypatch.setattr(file, "BATCH_ROWS", 400)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    return {"data": tmp_path / "rows.csv"}


EVERYTHING = {"accept": 0.7, "gain": "amount", "loss": "lost", "against": OLD, "by": ["sex", "age"]}


@pytest.mark.parametrize(("rows", "roles"), [(PLAIN, {}), (WEIGHED, {"count": "n", "weight": "w"})])
def test_every_figure_is_that_of_pandas(source, rows, roles):
    result = bin2sql.cutoffs(SPEC, **source, **EVERYTHING, **roles)
    assert_table(result, rows)
    table = result.table().set_index("cutoff")
    assert result.chosen.cutoff == (table.accepted - 0.7).abs().idxmin()
    assert_groups(result, "sex", rows, rows.sex.fillna("missing"))
    decades = (rows.age // 10 * 10).map(lambda low: f"[{low}, {low + 10})")
    ends = {
        "[10, 20)": "(-inf, 30)",
        "[20, 30)": "(-inf, 30)",
        "[70, 80)": "[70, inf)",
        "[990, 1000)": "[70, inf)",
    }
    assert_groups(result, "age", rows, decades.replace(ends))

    old_shares = rows.groupby("old").w.sum().cumsum() / rows.w.sum()
    assert result.swaps.old.cutoff == (old_shares - result.chosen.accepted).abs().idxmin()
    new, old = rows.score >= result.chosen.cutoff, rows.old <= result.swaps.old.cutoff
    assert asdict(result.swaps.old) == pytest.approx(
        {"cutoff": result.swaps.old.cutoff, **figures_of(rows, old)}
    )
    sets = [rows[new & old], rows[new & ~old], rows[old & ~new], rows[~new & ~old]]
    for swap_set, members in zip(result.swaps.sets, sets, strict=True):
        expected = [len(members), members.w.sum() / rows.w.sum(), rate_of(members)]
        assert [swap_set.rows, swap_set.share, swap_set.rate] == pytest.approx(expected)


@pytest.mark.parametrize("by", [["sex", "age"], ["amount", "lost", "n", "w"]])
def test_an_engine_is_scanned_twice_and_keeps_its_rows(engine, monkeypatch, by):
    statements, run = [], DuckDB._run
    monkeypatch.setattr(DuckDB, "_run", lambda self, sql: statements.append(sql) or run(self, sql))
    options = EVERYTHING | {"by": by, "count": "n", "weight": "w"}
    result = bin2sql.cutoffs(SPEC, **engine, **options)
    scans = [sql for sql in statements if not sql.endswith("LIMIT 0")]
    assert [sql.count("applicants") for sql in scans] == [1, 1]
    fetched = engine["engine"].sql(scans[0]).df()  # in which no row has two of the columns
    assert fetched[["r0", "r2", "r4"]].count(axis=1).max() == 1
    assert result.groups == bin2sql.cutoffs(SPEC, ROWS, **options).groups


def test_an_engine_gives_few_of_a_columns_many_values(engine):
    with open_source.open_source(Rows(**engine), {}) as source:
        survey = source.outline(["lost"], []).survey("lost")
    assert survey.rows - survey.nulls < 210 < ROWS.lost.nunique()
    assert (survey.least, survey.greatest) == (ROWS.lost.min(), ROWS.lost.max())


@pytest.mark.parametrize(
    ("role", "sql"),
    [
        ("count", "if(n = 2, 1.5, n)"),
        ("count", "n - 1"),
        ("weight", "w - 1"),
        ("weight", "nullif(w, 1)"),
    ],
)
def test_an_engine_refuses_bad_counts_and_weights(engine, role, sql):
    query = f"SELECT *, {sql} AS faulty FROM applicants"
    with pytest.raises(Bin2SqlError, match=f"{role} column 'faulty' must hold"):
        bin2sql.cutoffs(SPEC, query, engine=engine["engine"], **{role: "faulty"})


def test_groups_of_any_type_are_the_same_in_an_engine(engine):
    query = """
        SELECT * REPLACE (0 AS bad), DATE '2024-01-01' + (z % 3)::INT AS day, z > 5 AS flag,
               (z % 4 / 2)::DECIMAL(4, 1) AS half, 'one' AS same
        FROM applicants
    """
    options = {"by": ["day", "flag", "half", "same", "n"], "count": "n"}
    frame = engine["engine"].sql(query).df()
    for by in (options["by"], options["by"][:-1]):  # with and without the count's own column
        options["by"] = by
        groups = bin2sql.cutoffs(SPEC, query, engine=engine["engine"], **options).groups
        assert groups == bin2sql.cutoffs(SPEC, frame, **options).groups
    names = ["2024-01-01", "2024-01-02", "2024-01-03", "false", "true", "0", "0.5", "1", "1.5"]
    assert [group.group for group in groups] == [*names, "one"]


def test_an_old_card_for_another_target_is_noted():
    result = bin2sql.cutoffs(SPEC, ROWS, at=120, against=replace(OLD, target=Target("bad", 0)))
    assert result.notes == ("The old card is for bad = 0, but is judged here on bad = 1.",)


def test_a_reversed_card_accepts_the_low_scores():
    mirrored = bin2sql.cutoffs(written_card(-3, -1, reverse=True), ROWS, at=80, by="sex")
    result = bin2sql.cutoffs(SPEC, ROWS, at=120, by="sex")
    assert mirrored.table().assign(cutoff=lambda t: 200 - t.cutoff).equals(result.table())
    assert (mirrored.chosen.accepted, mirrored.groups) == (result.chosen.accepted, result.groups)


def test_a_score_that_no_row_has_can_be_the_cutoff():
    rows = PLAIN.query("score != 120 and score < 140")
    for score in (120, 144):
        chosen = bin2sql.cutoffs(SPEC, rows, at=score, gain="amount", loss="lost").chosen
        expected = {"cutoff": score, **figures_of(rows, rows.score >= score)}
        assert asdict(chosen) == pytest.approx(expected)


def test_gains_alone_choose_the_most_profitable_cutoff():
    profits = (
        (10 * (ROWS.bad == 0) - 25 * (ROWS.bad == 1)).groupby(SCORED.score).sum()[::-1].cumsum()
    )
    chosen = bin2sql.cutoffs(SPEC, ROWS, gain=10, loss=25).chosen
    assert (chosen.cutoff, chosen.profit) == (profits.idxmax(), profits.max())


def test_a_base_rate_weighs_the_classes():
    factors = ROWS.bad.map({0: 0.95 / (1 - ROWS.bad.mean()), 1: 0.05 / ROWS.bad.mean()})
    rows = SCORED.assign(w=factors.fillna(1))
    result = bin2sql.cutoffs(SPEC, ROWS, base_rate=0.05, **EVERYTHING)
    assert result.rate == pytest.approx(0.05)
    assert_table(result, rows)
    assert_groups(result, "sex", rows, rows.sex.fillna("missing"))


@pytest.mark.parametrize("rows", [ROWS.drop(columns="bad"), ROWS.assign(bad=np.nan)])
def test_rows_with_no_outcomes_give_only_the_shares(rows):
    result = bin2sql.cutoffs(SPEC, rows, at=120)
    assert result.chosen == bin2sql.Cutoff(120, (SCORED.score >= 120).mean(), None, None)
    assert result.notes == ("Event rates are not measured, as these rows have no usable bad.",)
    with pytest.raises(Bin2SqlError, match="profit needs outcomes"):
        bin2sql.cutoffs(SPEC, rows, gain=1, loss=1)


def test_outcomes_may_be_spelled_otherwise():
    rows = ROWS.assign(bad=ROWS.bad.map({0: "no", 1: "yes"}))
    assert bin2sql.cutoffs(SPEC, rows) == bin2sql.cutoffs(SPEC, ROWS)


def test_groups_name_nobody():
    rows = ROWS.assign(
        mail=[f"person{age}@example.com" for age in ROWS.age],
        town=np.where(ROWS.age == 30, "someone@example.com", "town " + ROWS.z.astype(str)),
        code="c" + ROWS.amount.astype(str),
    )
    result = bin2sql.cutoffs(replace(SPEC, protected=("mail", "town", "code", "faith")), rows)
    assert "example" not in repr(result)
    assert {group.column for group in result.groups} == {"town"}
    assert sum(group.rows for group in result.groups) == len(rows)
    causes = ("too many values", "faith are not measured", "e-mail addresses")
    assert all(cause in " ".join(result.notes) for cause in causes)
    with pytest.raises(Bin2SqlError, match="'mail' holds e-mail addresses"):
        bin2sql.cutoffs(SPEC, rows, by="mail")


def test_a_features_bins_are_its_groups():
    spec = SPEC.with_features([Feature("old", "integer", [62], labels=["no", "yes"], column="age")])
    result = bin2sql.cutoffs(spec, ROWS, at=120, by="old")
    assert_groups(result, "old", PLAIN, (ROWS.age >= 62).map({False: "no", True: "yes"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accept": 80}, "a share above 0 and up to 1"),
        ({"accept": 0.5, "at": 120}, "Give one of them"),
        ({"at": 0.8}, "a whole score from 100 to 144"),
        ({"gain": 1}, "both `gain` and `loss`"),
        ({"gain": 1, "loss": -5}, "a number of 0 or more"),
        ({"gain": "lost", "loss": 1}, f"no finite number for {(ROWS.bad == 0).sum()} of the non-e"),
        ({"gain": "amount", "loss": "refund"}, "Give each loss as a positive number"),
        ({"gain": "sex", "loss": 1}, "holds text values"),
        ({"base_rate": 1}, "takes a probability from"),
        ({"against": OLD}, "Give `accept` or `at`"),
        ({"against": OLD.split("x", 20), "at": 120}, "`against`: the scorecard is stale"),
        ({"against": Spec({}), "at": 120}, "`against`: the spec has no scorecard"),
        ({"by": "sx"}, "Did you mean 'sex'"),
        ({"by": "endless"}, "holds an infinity"),
        ({"where": "x > 99"}, "the data has no rows"),
        ({"where": "x > 99", "by": "sex"}, "the data has no rows"),
        ({"development": ROWS}, "Give it or the data"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(Bin2SqlError, match=message):
        bin2sql.cutoffs(SPEC, ROWS.assign(refund=-ROWS.amount, endless=1 / (ROWS.z % 2)), **options)


def test_a_stale_card_is_refused():
    with pytest.raises(Bin2SqlError, match="stale, as the bins of x have changed"):
        bin2sql.cutoffs(SPEC.split("x", 20), ROWS)


def test_rows_that_the_card_has_seen_are_not_called_a_holdout():
    spec = bin2sql.fit(ROWS, "bad", {"x": "quantile"}, holdout="z > 8", folds=0)
    spec = bin2sql.scorecard(spec, ROWS)
    held_out = bin2sql.cutoffs(spec, development=ROWS)
    assert (held_out.sample, held_out.rows) == ("holdout", (ROWS.z > 8).sum())
    result = bin2sql.cutoffs(bin2sql.recount(spec, ROWS, holdout="z < 3"), development=ROWS)
    assert (result.sample, result.rows) == ("development", (ROWS.z >= 3).sum())
    assert "The holdout was not measured" in result.notes[0]


def test_a_calibrated_and_reversed_card_says_which_rate_it_assumes(cli):
    ROWS.to_csv("rows.csv", index=False)
    cli("fit", "rows.csv", "--target", "bad", "-f", "x:quantile")
    cli("scorecard", "--base-rate", "0.02", "--reverse")
    printed = " ".join(cli("cutoffs").stdout.split())
    assert "1,500 development rows" in printed
    assert (
        f"{ROWS.bad.mean():.2%}. The figures assume that, not the card's base rate, 2.00" in printed
    )
    assert "the cut-off or lower" in printed
    weighted = json.loads(cli("cutoffs", "--base-rate", "0.02", "--json").stdout)["cutoffs"]
    assert weighted[0]["rate"] < weighted[-1]["rate"] == pytest.approx(0.02)


def test_the_command_prints_a_short_table_and_all_of_it_as_json(cli):
    replace(SPEC, protected=("sex",)).save("bins.yml")
    OLD.save("old.yml")
    ROWS.to_csv("rows.csv", index=False)
    line = [
        "cutoffs",
        "rows.csv",
        "--at",
        "120",
        "--gain",
        "10",
        "--loss",
        "lost",
        "--against",
        "old.yml",
    ]
    printed = " ".join(cli(*line).stdout.split())
    assert "1,500 rows of rows.csv." in printed
    assert f"{ROWS.bad.count():,} rows with an outcome" in printed
    taken = PLAIN.query("score >= 120")
    assert f"120 {len(taken) / 1500:.1%} {taken.bad.mean():.2%}" in printed
    assert "Groups of sex with under 30 rows are not measured: x." in printed
    assert len(cli(*line[:2]).stdout.splitlines()) < 30
    document = json.loads(cli(*line, "--json").stdout)
    assert len(document["cutoffs"]) == SCORED.score.nunique()
    assert document["chosen"]["profit"] == 10 * (taken.bad == 0).sum() - taken.lost.sum()


def test_the_report_has_the_curve_the_cutoff_and_the_groups(tmp_path):
    spec, path = replace(SPEC, protected=("sex",)), tmp_path / "report.html"
    result = bin2sql.cutoffs(spec, ROWS, accept=0.4)
    bin2sql.report(spec, path, ROWS, accept=0.4)
    assert "<title>Acceptance and risk</title>" in path.read_text()
    assert "these groups of sex are accepted under 0.8 times" in path.read_text()
    assert any(section == "Cut-offs" for section, _ in Page(path.read_text()).tables)

    bin2sql.report(spec, path.with_suffix(".xlsx"), ROWS, accept=0.4)
    sheet = openpyxl.load_workbook(path.with_suffix(".xlsx"))["Cut-offs"]

    def written(name):
        [(_, cells)] = sheet.defined_names[name].destinations
        headings, *lines = ([cell.value for cell in row] for row in sheet[cells])
        return pd.DataFrame(lines, columns=headings)

    assert list(written("chosen").cutoff) == [result.chosen.cutoff]
    ratios = [group.ratio for group in result.groups if group.ratio]
    assert list(written("groups_1").ratio) == pytest.approx(ratios)
    curve, table = written("cutoffs_plot"), result.table()
    assert len(curve) > 20
    _, dot = sheet._charts[0].series
    assert sheet[dot.xVal.numRef.f.partition("!")[2]].value == pytest.approx(result.chosen.accepted)
    assert list(curve.rate) == pytest.approx(np.interp(curve.accepted, table.accepted, table.rate))
