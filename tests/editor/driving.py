"""Driving a session as the page does, and the table that it is driven on."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

import bin2sql
from bin2sql.editor.actions import Editor
from bin2sql.editor.request import PageRequest
from bin2sql.editor.saving import open_session
from bin2sql.workflow.rows import Rows

REGIONS = ["north", "south", "east", "west", "centre", "isles"]


def loans(rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": random.gamma(3, 1000, rows).round(2),
            "age": random.integers(18, 80, rows),
            "income": random.lognormal(10, 0.5, rows).round(),
            "region": random.choice(REGIONS, rows, p=[0.3, 0.25, 0.2, 0.15, 0.095, 0.005]),
            "opened": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(random.integers(0, 700, rows), "D"),
            "w": random.uniform(0.5, 2, rows).round(1),
        }
    )
    risk = frame.amount / 3000 - frame.age / 30 + frame.region.map(REGIONS.index) / 3 - 1.5
    frame["bad"] = (random.logistic(size=rows) < risk).astype(int)
    frame["loss"] = (risk + random.normal(size=rows)).round(3) + 100
    frame["grade"] = pd.cut(frame.loss, [0, 98, 99, 200], labels=list("abc")).astype(str)
    frame.loc[::17, "amount"] = np.nan
    frame.loc[::23, "age"] = -9
    return frame


class Page:
    def __init__(self, session):
        self.session, self.editor = session, Editor(session, "duckdb")

    def ask(self, action, feature=None, **fields):
        asked = {"feature": feature, "revision": self.session.revision, **fields}
        return self.editor.answer(action, PageRequest(asked))

    def do(self, action, feature=None, **fields):
        answer = self.ask(action, feature, **fields)
        assert "error" not in answer, answer["error"]
        assert "problem" not in answer["feature"], answer["feature"]
        return answer

    def view(self, feature, **outlook):
        return self.do("view", feature, outlook=outlook)["feature"]

    def edit(self, feature, kind, **fields):
        return self.do("edit", feature, edit={"kind": kind, **fields})["feature"]

    def refusal(self, feature, kind, **fields):
        return self.ask("edit", feature, edit={"kind": kind, **fields})["error"]

    def card(self):
        """What the page shows of the card once the worker has done its chores."""
        self.ask("view")
        while self.session.do_chore():
            pass
        answer = self.ask("view", onCard=True)
        return {**(answer["card"] or {}), **answer["overview"]["card"]}

    def feature(self, name):
        return self.session.current(name).feature


@contextmanager
def editing(data=None, **options):
    with open_session("bins.yml", Rows.of(data, options)) as session:
        yield Page(session)


def column(shown, name, side="current"):
    """A column of the table of bins, as numbers."""
    texts = [
        line["figures"][name] for line in shown[side]["table"]["lines"] if "sentTo" not in line
    ]
    return [float(text.replace(",", "").removesuffix("%")) if text else None for text in texts]


def assert_as_recounted(data=None, **options):
    """The file is, byte for byte, what counting its bins from nothing gives."""
    saved = bin2sql.load("bins.yml")
    assert all(feature.counted for feature in saved.features.values())
    bare = saved.with_features(f.with_statistics(None) for f in saved.features.values())
    bin2sql.recount(bare, data, **options).save("recounted.yml", force=True)
    assert Path("bins.yml").read_text() == Path("recounted.yml").read_text()


def assert_as_commands_give(by_hand, data=None, **options):
    """The file is, byte for byte, what `recount` and `scorecard` make of a spec edited by hand."""
    rows = {key: options[key] for key in options.keys() & {"engine"}}
    by_hand.save("commands.yml", force=True)
    bin2sql.recount(bin2sql.load("commands.yml"), data, **rows).save("commands.yml")
    bin2sql.scorecard(bin2sql.load("commands.yml"), data, **options).save("commands.yml")
    assert Path("bins.yml").read_text() == Path("commands.yml").read_text()
