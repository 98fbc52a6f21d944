"""How long the editor takes to answer a change on a large table, and its card to follow."""

import json
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import bin2sql
from benchmarks import processes
from benchmarks.tables import table, wide_table
from benchmarks.timing import faster, seconds_once, show, within

TIMES_FASTER = 20
FEATURES = ["normal", "skewed", "ties", "text"]  # from a distinct value in every row to a few
EDITS = {
    "Moving a cut": ("normal", {"kind": "move_cut", "cut": 0, "to": "-3.21"}),
    "Adding the best cut": ("normal", {"kind": "split_bin", "bin": 1}),
    "Running `optimal`": ("normal", {"kind": "refit", "method": "optimal", "settings": {}}),
    "Moving one of 5,000 categories": (
        "text",
        {"kind": "move", "items": ["code-000007"], "to": "new"},
    ),
}


class Page:
    """Asks over HTTP, as the page does, for a change and for all that is shown after it."""

    def __init__(self, address: str) -> None:
        self.url, self.revision = urlsplit(address), 0

    def ask(self, action: str, **fields: object) -> dict:
        headers = {"Content-Type": "application/json", "Origin": f"http://{self.url.netloc}"}
        body = json.dumps({"revision": self.revision, **fields})
        connection = HTTPConnection(self.url.netloc)
        connection.request("POST", f"{self.url.path}do/{action}", body, headers)
        answer = json.load(connection.getresponse())
        connection.close()
        if "error" in answer:
            raise RuntimeError(answer["error"])
        if "overview" in answer:
            self.revision = answer["overview"]["revision"]
        return answer

    def wait_for_card(self, feature: str) -> None:
        """Look for news, as the page does, until the card is that of the last edit."""
        card = {"isBusy": True}
        while card["isBusy"]:
            self.ask("poll")
            card = self.ask("view", feature=feature)["overview"]["card"]
        if card["isBehind"]:
            raise RuntimeError(card["problem"])

    def median_seconds(self, feature: str, edit: dict[str, object]) -> float:
        taken = []
        for _ in range(9):
            taken.append(seconds_once(lambda: self.ask("edit", feature=feature, edit=edit)))
            self.ask("undo")
        return median(taken)


def changes(folder: Path, rows: int) -> None:
    data = folder / "rows.parquet"
    table(rows, categories=5000)[[*FEATURES, "y"]].to_parquet(data)
    spec = bin2sql.fit(data, "y", FEATURES, folds=0)
    spec.save(folder / "bins.yml")
    # The recount is given its best case: a process that has started, and no folds.
    whole = min(seconds_once(lambda: bin2sql.recount(spec, folds=0)) for _ in range(2))
    alone = {
        name: seconds_once(lambda name=name: bin2sql.recount(spec.select(name), folds=0))
        for name in ("normal", "text")
    }
    command = processes.bin2sql("edit --no-browser")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as editor:
        try:
            page = Page(editor.stdout.readline().strip())
            for name in FEATURES:
                page.ask("view", feature=name)
            for job, (name, edit) in EDITS.items():
                ours = page.median_seconds(name, edit)
                faster(f"{job} in {rows:,} rows, against `recount`", ours, whole, TIMES_FASTER)
                show(
                    "The same, against recounting that feature alone", f"{alone[name] / ours:,.1f}×"
                )
        finally:
            editor.terminate()


def move_times(path: Path, frame, feature: str, follows: bool) -> tuple[list[float], list[float]]:
    """The seconds for which a page waits after moving a cut: for its answer, and for the card.

    If the spec has a card, the answers are timed while an earlier move's card is being fitted.
    """
    low, high = bin2sql.load(path).feature(feature).cuts[:2]
    stops = iter([low + (high - low) * step / 100 for step in range(1, 100)])

    def visit(address: str) -> tuple[list[float], list[float]]:
        page = Page(address)

        def move() -> None:
            edit = {"kind": "move_cut", "cut": 0, "to": f"{next(stops):.6g}"}
            page.ask("edit", feature=feature, edit=edit)

        def move_and_wait() -> None:
            move()
            page.wait_for_card(feature)

        try:
            time.sleep(3)  # as a person looks at the page first
            cards = [seconds_once(move_and_wait) for _ in range(7)] if follows else []
            answers = []
            for _ in range(31):
                answers.append(seconds_once(move))
                time.sleep(0.1)
            return answers, cards
        finally:
            page.ask("close", discard=True)

    with ThreadPoolExecutor(1) as pool:
        visits = []
        bin2sql.edit(
            path, frame, browser=False, ready=lambda url: visits.append(pool.submit(visit, url))
        )
    return visits[0].result()


def card(folder: Path, title: str, frame, feature: str, holdout: float | None = None) -> None:
    columns = list(frame.columns.drop("y"))

    def fit_and_score() -> bin2sql.Spec:
        return bin2sql.scorecard(bin2sql.fit(frame, "y", columns, holdout=holdout), frame)

    bin2sql.fit(frame, "y", columns, holdout=holdout).save(folder / "plain.yml", force=True)
    (spec := fit_and_score()).save(folder / "card.yml", force=True)
    whole = median(seconds_once(fit_and_score) for _ in range(3))
    plain, _ = move_times(folder / "plain.yml", frame, feature, follows=False)
    answers, cards = move_times(folder / "card.yml", frame, feature, follows=True)
    size = (
        f"{len(frame):,} rows × {len(columns)} {title}, {len(spec.scorecard.features)} with points"
    )
    job = f"The card following an edit in {size}, against `fit` and `scorecard`"
    within(job, median(cards), whole, 0.33)
    within(
        "Moving a cut meanwhile, against a spec with no card", median(answers), median(plain), 1.2
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with TemporaryDirectory() as scratch:
        X, y = wide_table(columns=20)
        card(Path(scratch), "overlapping features", X.assign(y=y), "x1")
        card(Path(scratch), "such features with a holdout", X.assign(y=y), "x1", holdout=0.3)
        card(Path(scratch), "features of every shape", table(1_000_000, 20), "normal")
        changes(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
