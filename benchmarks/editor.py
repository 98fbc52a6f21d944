"""How long the editor takes to answer a change on a large table, against a recount."""

import json
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import bin2sql
from benchmarks import processes
from benchmarks.tables import table
from benchmarks.timing import faster, seconds_once, show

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

    def ask(self, action: str, **fields: object) -> None:
        headers = {"Content-Type": "application/json", "Origin": f"http://{self.url.netloc}"}
        body = json.dumps({"revision": self.revision, **fields})
        connection = HTTPConnection(self.url.netloc)
        connection.request("POST", f"{self.url.path}do/{action}", body, headers)
        answer = json.load(connection.getresponse())
        connection.close()
        if "error" in answer:
            raise RuntimeError(answer["error"])
        self.revision = answer["overview"]["revision"]

    def median_seconds(self, feature: str, edit: dict[str, object]) -> float:
        taken = []
        for _ in range(9):
            taken.append(seconds_once(lambda: self.ask("edit", feature=feature, edit=edit)))
            self.ask("undo")
        return sorted(taken)[len(taken) // 2]


def main(folder: Path, rows: int) -> None:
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


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
