"""Run every benchmark, each in the environment that has its peers."""

import subprocess
import sys

PEERS = ".venv-peers/bin/python"
SCRIPTS = {
    "fitting": PEERS,
    "crosses": PEERS,
    "scorecards": PEERS,
    "one_record": PEERS,
    "sources": sys.executable,
    "transform": sys.executable,
    "commands": PEERS,
    "text_files": sys.executable,
    "large_files": sys.executable,
    "cutoffs": sys.executable,
    "large_specs": sys.executable,
    "generated_sql": sys.executable,
    "scoring_sql": sys.executable,
    "audit": sys.executable,
    "dbt_parse": sys.executable,
    "dbt_engine": sys.executable,
    "dbt_package": sys.executable,
    "editor": sys.executable,
    "alarms": sys.executable,
    "growth": sys.executable,
    "everything": sys.executable,
}

print("| Job | Figure | Target |\n|---|---|---|", flush=True)
for script, python in SCRIPTS.items():
    subprocess.run([python, "-m", f"benchmarks.{script}"], check=True)
