"""No row that helped to choose a bin or a point is ever reported as held out."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bin2sql
from bin2sql.options import CutoffOptions
from bin2sql.reports.evidence import HOLDOUT
from bin2sql.spec.records import DataRecord
from bin2sql.sql.row_choice import RowChoice
from bin2sql.workflow.report import gather_evidence
from bin2sql.workflow.rows import Rows
from tests.sources.opening import held_by_key, held_by_rank

# Groups of noise, which come out otherwise on any other rows.
NOISE = {name: {"method": "jenks", "min_samples": 0} for name in ("a", "b")}
HOLDOUTS = [
    {"holdout": 0.3, "key": ""},
    {"holdout": 0.3, "key": "id"},
    {"holdout": 0.4, "key": "id"},
    {"holdout": "id % 10 < 3", "key": ""},
    {"holdout": "", "key": ""},
]


def noise(ids):
    rng = np.random.default_rng(ids[0])
    columns = {name: [f"v{n}" for n in rng.integers(0, 25, len(ids))] for name in NOISE}
    return pd.DataFrame({**columns, "y": rng.integers(0, 2, len(ids)), "id": ids})


CHANGES = {
    "add a row": lambda rows: pd.concat([rows, noise([rows.id.max() + 1])], ignore_index=True),
    "remove a row": lambda rows: rows[1:],
    "replace a row": lambda rows: CHANGES["add a row"](rows)[1:],
    "reorder": lambda rows: rows.sample(frac=1, random_state=len(rows)),
    "add a column": lambda rows: pd.concat([rows.id.rename(f"c{rows.shape[1]}") % 7, rows], axis=1),
    "leave it": lambda rows: rows,
}
COMMANDS = {
    "fit": lambda spec, rows, options: bin2sql.fit(rows, into=spec, force=True, folds=0, **options),
    "fit one": lambda spec, rows, options: bin2sql.fit(
        rows, features="a", into=spec, force=True, folds=0, **options
    ),
    "recount": lambda spec, rows, options: bin2sql.recount(spec, rows, folds=0, **options),
    "scorecard": lambda spec, rows, options: bin2sql.scorecard(spec, rows, keep=NOISE, **options),
    "edit": lambda spec, rows, options: spec.set_labels(
        "b", list("abcdefghij")[: spec.feature("b").size]
    ),
}


def held_ids(rows, holdout, key):
    if not holdout:
        return set()
    if not holdout.replace(".", "").isdigit():
        return set(rows.query(holdout).id)
    held = held_by_key(rows[key], float(holdout)) if key else held_by_rank(rows, float(holdout))
    return set(rows.id[held])


def reported_holdout(spec, data):
    """The rows that the report measures as the holdout, or None."""
    evidence = gather_evidence(spec, Rows(data), None, None, None, CutoffOptions())
    dataset = evidence.datasets.get(HOLDOUT)
    return dataset and dataset.rows


STEP = st.tuples(
    st.sampled_from(list(CHANGES)),
    st.sampled_from(list(COMMANDS)),
    st.sampled_from([{}, {}, *HOLDOUTS]),
)


@settings(max_examples=20)
@given(st.sampled_from(HOLDOUTS), st.lists(STEP, min_size=1, max_size=3))
def test_no_fitted_row_is_reported_as_held_out_however_the_table_changes(first, steps):
    rows, spec = noise(range(300)), None
    chosen_from = {}  # for each feature, and for the points, the ids of the rows that chose them
    for change, command, options in [
        ("leave it", "fit", first),
        ("leave it", "scorecard", {}),
        *steps,
    ]:
        rows, before = CHANGES[change](rows), spec
        if spec is None:
            spec = bin2sql.fit(rows, "y", NOISE, folds=0, **options)
        else:
            spec = COMMANDS[command](spec, rows, options)
        last = {"holdout": None, "key": None} if not (before and before.data) else vars(before.data)
        holdout, key = (options.get(part, last[part]) for part in ("holdout", "key"))
        used = set(rows.id) - held_ids(rows, str(holdout or ""), key)

        if command in ("fit", "fit one", "scorecard"):
            fresh = bin2sql.fit(rows[rows.id.isin(used)], "y", NOISE, folds=0)
            for name in NOISE:
                if spec.feature(name).groups == fresh.feature(name).groups:
                    chosen_from[name] = min(
                        chosen_from.get(name, used), used, key=lambda ids: len(ids - used)
                    )
        if command == "scorecard":
            chosen_from["points"] = used
        recorded = spec.data or DataRecord()
        held = held_ids(rows, recorded.holdout, recorded.key)
        has_points = spec.scorecard and not spec.stale_points
        seen = [ids for name, ids in chosen_from.items() if name in NOISE or has_points]
        is_clean = not held & set().union(*seen)

        assert reported_holdout(spec, rows) in ((None, len(held)) if is_clean else (None,))
        if command == "scorecard":
            measured = spec.scorecard.fit.held_out
            assert is_clean or measured is None
            if held and not spec.feature("b").by_hand:
                assert measured.rows == len(held) == reported_holdout(spec, rows)


@pytest.fixture
def table(cli):
    rows = noise(range(1500)).assign(w=lambda rows: 1 + rows.id % 3 / 10)
    rows.to_csv("t.csv", index=False)
    return rows


def fit_noise(**options):
    return bin2sql.fit("t.csv", "y", NOISE, **options)


def test_a_key_keeps_the_bins_and_the_holdout_as_the_table_grows(table):
    spec = fit_noise(holdout=0.3, key="id")
    grown = pd.concat([table, noise(range(1500, 2000))])
    card = bin2sql.scorecard(spec, grown, keep=NOISE)
    assert [f.groups for f in card.features.values()] == [f.groups for f in spec.features.values()]
    assert card.scorecard.fit.held_out.rows == held_by_key(grown.id, 0.3).sum()


@pytest.mark.parametrize("options", [{"weight": "w"}, {"positive": 0}, {}])
def test_a_late_holdout_refits_the_bins_whatever_else_is_new(table, options):
    late = bin2sql.scorecard(fit_noise(), holdout="id % 10 < 3", keep=NOISE, **options)
    assert late == bin2sql.scorecard(fit_noise(holdout="id % 10 < 3", **options), keep=NOISE)


def test_bins_that_saw_the_holdout_say_so_until_they_are_fitted_again(table, cli):
    late = "fitted before this holdout"
    fit_noise().save()
    said = cli("recount", "--holdout", "id % 10 < 3").stderr
    assert "The bins of a, b saw the held-out rows" in said
    bin2sql.load().merge_bins("a", 0, 1).save()
    assert "The bins of b saw the held-out rows" in (said := cli("scorecard", "--keep", "a").stderr)
    assert "not measured on the holdout, as the bins of a saw those rows" in said
    assert bin2sql.load().scorecard.fit.held_out is None
    assert [cli("show", name).stdout.count(late) for name in "ab"] == [1, 0]
    cli("report", "-o", "bins.html")
    assert "The holdout was not measured, as a learned from" in Path("bins.html").read_text()

    cli("fit", "-f", "a", "--force")
    cli("scorecard")
    assert (
        bin2sql.load().scorecard.fit.held_out.rows == reported_holdout(bin2sql.load(), None) == 450
    )


def test_points_that_saw_the_holdout_are_not_measured_on_it(table):
    written = {"a": {"groups": [["v1", "v2"], ["v3", "v4"]]}}
    spec = bin2sql.scorecard(bin2sql.fit("t.csv", "y", written), keep="a")
    late = bin2sql.recount(spec, holdout="id % 10 < 3")
    assert reported_holdout(late, None) is None
    assert reported_holdout(bin2sql.scorecard(late), None) == 450


@pytest.mark.parametrize("first", [None, "id % 10 > 6"])
def test_a_holdout_that_is_typed_into_the_file_is_a_new_one(table, first):
    fit_noise(holdout=first).save()
    text = Path("bins.yml").read_text()
    typed = (
        text.replace("> 6", "< 3")
        if first
        else text.replace("t.csv", "t.csv, holdout: id % 10 < 3")
    )
    Path("bins.yml").write_text(typed)
    CHANGES["add a row"](table).fillna(1).to_csv("t.csv", index=False)
    assert reported_holdout(bin2sql.load(), None) is None
    expected = bin2sql.scorecard(fit_noise(holdout="id % 10 < 3"), keep=NOISE)
    assert bin2sql.scorecard(bin2sql.load(), keep=NOISE) == expected


@pytest.mark.parametrize(("holdout", "rows_later"), [(0.3, None), ("id % 10 < 3", 451)])
def test_a_holdout_with_no_digest_is_confirmed_by_the_counts(table, holdout, rows_later):
    fit_noise(holdout=holdout).save()
    Path("bins.yml").write_text(re.sub(r", holdout_digest: \w+", "", Path("bins.yml").read_text()))
    spec = bin2sql.load()
    assert spec.data.holdout_digest is None
    assert reported_holdout(spec, None) == pytest.approx(450, abs=1)
    grown = pd.concat([table, noise([1502, 1503])])
    assert reported_holdout(spec, grown) == rows_later
    recounted = bin2sql.recount(spec)
    assert recounted.data.holdout_digest == fit_noise(holdout=holdout).data.holdout_digest
    assert recounted == spec


def test_an_edit_of_the_event_is_not_reported_as_a_change_of_the_table(table, cli):
    bin2sql.scorecard(fit_noise(holdout=0.3), keep=NOISE).save()
    older = re.sub(r", holdout_digest: \w+", "", Path("bins.yml").read_text())
    Path("bins.yml").write_text(older.replace("\npositive: 1\n", "\npositive: 0\n"))
    said = cli("report", "-o", "bins.html").stderr
    assert "the spec has no current counts to show which rows it set aside" in said
    assert "table has changed" not in said + Path("bins.html").read_text()

    assert "Run scorecard again" in said
    cli("scorecard")
    assert reported_holdout(bin2sql.load(), None) == 450


def groups_of(spec):
    return [feature.groups for feature in spec.features.values()]


def test_another_reading_that_moves_rows_makes_a_new_holdout(table):
    days = pd.to_datetime({"year": 2020, "month": table.id % 12 + 1, "day": table.id % 11 + 1})
    table.assign(day=days.dt.strftime("%d/%m/%Y"), id=table.id + 0.0).to_csv("t.csv", index=False)
    for options, reading in [
        ({"holdout": 0.3, "key": "id"}, {"types": {"id": "text"}}),
        (
            {"holdout": "day >= '2020-09-01'", "date_format": "%d/%m/%Y"},
            {"date_format": "%m/%d/%Y"},
        ),
    ]:
        card = bin2sql.scorecard(spec := fit_noise(**options), keep=NOISE, **reading)
        assert groups_of(spec) != groups_of(card) == groups_of(fit_noise(**options | reading))


@pytest.mark.parametrize(
    ("condition", "is_same"), [("id % 12 / 4 = 2", False), ("id % 4 = 2", True)]
)
def test_a_condition_that_another_engine_reads_otherwise_is_a_new_holdout(
    table, condition, is_same
):
    spec = fit_noise(holdout=condition)
    with closing(sqlite3.connect(":memory:")) as engine:
        pd.concat([table, noise([1501])]).to_sql("t", engine, index=False)
        card = bin2sql.scorecard(spec, "t", engine=engine, keep=NOISE)
    assert (groups_of(card) == groups_of(spec)) == is_same


@pytest.mark.parametrize(
    ("condition", "can_move"),
    {
        "ts < datetime('now')": True,
        "ts < CURRENT_DATE - 30": True,
        "ts < unix_timestamp()": True,
        "rowid % 3 = 0": True,
        "current_month > 9": False,
        "date(ts) < '2020-01-01'": False,
    }.items(),
)
def test_which_conditions_can_move_a_row(condition, can_move):
    assert RowChoice(holdout=condition).holdout_can_move == can_move


def test_the_same_rows_under_another_spelling_are_the_same_holdout(table):
    renamed = table.rename(columns={"id": "customer"})
    for first, data, again in [
        ({"holdout": "id % 10 < 3"}, table, {"holdout": "id%10<3"}),
        ({"holdout": 0.3, "key": "id"}, renamed, {"holdout": "0.30", "key": "customer"}),
        ({"holdout": 0.3, "key": "id"}, table.assign(id=table.id.map("{:05}".format)), {}),
    ]:
        assert bin2sql.recount(spec := fit_noise(**first), data, **again) == spec


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"holdout": "x > 0"}, "lie outside `holdout`"),
        ({"where": "x > 9"}, "meet `where`"),
        ({"where": "x > 2", "holdout": "x > 1"}, "meet `where` and lie outside `holdout`"),
    ],
)
def test_options_that_leave_no_rows_are_named(options, cause):
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]})
    with pytest.raises(bin2sql.Bin2SqlError, match=f"no rows that {cause}. Choose other rows"):
        bin2sql.fit(frame, "y", ["x"], **options)
