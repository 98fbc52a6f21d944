"""`compare` and `check`, beside the last release's: `python -m benchmarks.release`.

The release's code comes from git. Each side runs in a process of its own, on the same files, and is
timed after a small job has loaded its libraries.
"""

import logging
import os
import subprocess
import sys
import tarfile
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import bin2sql
from benchmarks.tables import table
from benchmarks.timing import faster, show

RELEASE = "52b77e0"
ROOT = Path(__file__).resolve().parent.parent
JOBS = {
    "compare": "`compare`, 1M rows, every method on a number and a text",
    "wide": "`check`, 300 features",
    "long": "`check`, one feature of 1,000 bins",
}


def write_inputs() -> None:
    rows, wide = table(1_000_000), table(10_000, columns=300)
    rows[["normal", "text", "y"]].to_parquet("rows.parquet")
    bin2sql.fit(wide, "y", list(wide.columns[:-1])).save("wide.yml")
    cuts = np.quantile(rows.normal, np.arange(1, 1000) / 1000).round(5).tolist()
    bin2sql.fit(rows, "y", {"normal": {"cuts": cuts}}).save("long.yml")


def seconds(name: str) -> float:
    """The best of a few runs of a job, or one run of a slow one."""
    if name == "compare":
        rows = pd.read_parquet("rows.parquet")
        bin2sql.compare(rows[:500], "y")
        job = partial(bin2sql.compare, rows, "y", ["normal", "text"])
    else:
        bin2sql.check(bin2sql.Spec.of([bin2sql.Feature("x", "number", cuts=[0])]))
        job = partial(bin2sql.check, bin2sql.load(f"{name}.yml"))
    times: list[float] = []
    while len(times) < 3 and sum(times) < 5:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        assert name == "compare" or result.ok
    return min(times)


def run_with(code: Path, folder: Path, step: str) -> str:
    """What a step prints when it runs on the bin2sql that is in `code`."""
    command = [sys.executable, "-m", "benchmarks.release", step, str(code)]
    paths = {**os.environ, "PYTHONPATH": os.pathsep.join([str(code), str(ROOT)])}
    return subprocess.check_output(command, cwd=folder, env=paths, text=True)


def unpack_release(folder: Path) -> bool:
    """Put the release's package into a folder, if git has it."""
    archive = folder.with_suffix(".tar")
    command = ["git", "archive", f"--output={archive}", RELEASE, "bin2sql"]
    try:
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return True


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        release = folder / "release"
        if not unpack_release(release):
            reason = f"not run, as git's history lacks {RELEASE}: try `git fetch --unshallow`"
            for title in JOBS.values():
                show(f"{title}, against the release", reason)
            return
        run_with(release, folder, "inputs")
        for name, title in JOBS.items():
            turns = [
                [float(run_with(code, folder, name)) for code in (ROOT, release)] for _ in range(2)
            ]
            ours, theirs = np.min(turns, axis=0)
            faster(f"{title}, against the release", ours, theirs, 5)


if __name__ == "__main__":
    if sys.argv[1:]:
        step, code = sys.argv[1:]
        assert Path(bin2sql.__file__).is_relative_to(code), "another bin2sql was imported"
        logging.disable()
        print(write_inputs() if step == "inputs" else seconds(step))
    else:
        main()
