"""Runs dbt's commands in one process, since importing dbt takes longer than most of them.

Each line of standard input is a folder, a log file and a command's arguments, as JSON. The line
that answers it says whether the command succeeded.
"""

import gc
import json
import os
import sys
from contextlib import chdir
from pathlib import Path

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner
from dbt_common.tests import enable_test_caching

if __name__ == "__main__":
    gc.set_threshold(100_000)
    enable_test_caching()  # so that a macro's text is parsed only once
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    for line in sys.stdin:
        folder, log, arguments = json.loads(line)
        with chdir(folder), Path(log).open("w") as printed:
            os.dup2(printed.fileno(), sys.stdout.fileno())
            outcome = dbtRunner().invoke(arguments)
            print(outcome.exception or "", flush=True)
        DuckDBConnectionManager.close_all_connections()  # so that the test can open the file
        print(json.dumps(outcome.success), file=answers, flush=True)
