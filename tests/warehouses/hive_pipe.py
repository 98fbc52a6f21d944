"""Apache Hive from the jars that pyspark ships, as an engine."""

import subprocess
from base64 import b64decode, b64encode
from contextlib import contextmanager

import pyarrow as pa

from bin2sql.engines.base import Engine
from bin2sql.engines.type_names import named_type
from bin2sql.sql.dialects.registry import get_dialect
from tests.warehouses import jvm

OPENED = [
    "lang",
    "net",
    "util",
    "util.concurrent",
    "util.concurrent.atomic",
    "io",
    "nio",
    "util.regex",
]


class Hive(Engine):
    dialect = get_dialect("hive")

    def __init__(self, process, vectorized):
        self.process, self.vectorized = process, vectorized

    def ask(self, request, text):
        self.process.stdin.write(f"{request} {b64encode(text.encode()).decode()}\n")
        self.process.stdin.flush()
        answer = {"column": [], "row": []}
        for line in self.process.stdout:
            word, *fields = line.rstrip("\n").split(" ")
            fields = [None if field == "-" else b64decode(field).decode() for field in fields]
            if word == "error":
                raise RuntimeError(fields[0])
            if word == "done":
                return answer["column"], answer["row"]
            answer[word].append(fields)
        raise RuntimeError("Hive has stopped")

    def _run(self, sql):
        columns, rows = self.ask("query", sql)
        arrays = [
            pa.array([row[place] for row in rows], pa.string()).cast(named_type(kind, "hive"))
            for place, (_, kind) in enumerate(columns)
        ]
        return pa.table(arrays, names=[name for name, _ in columns])


@contextmanager
def running_hive(folder, zone, vectorized):
    jars = [jar for jar in jvm.pyspark_jars() if not jar.name.startswith(("spark-", "scala-"))]
    jvm.compile_into(folder, jars, "hive", "hadoop")
    classpath = ":".join(map(str, [*jars, folder]))
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": (folder / "warehouse").as_uri(),
        "hive.exec.scratchdir": folder / "scratch",
        "hive.exec.local.scratchdir": folder / "local",
        "hadoop.tmp.dir": folder / "tmp",
        "fs.defaultFS": "file:///",
        "fs.file.impl": "QuickFileSystem",
        "mapreduce.framework.name": "local",
        "mapreduce.task.io.sort.mb": 8,
        "hive.exec.submit.local.task.via.child": "false",
        "hive.exec.submitviachild": "false",
        "hive.exec.counters.pull.interval": 5,
        "hive.stats.autogather": "false",
        "hive.cbo.enable": "false",  # Calcite is not among the jars
        "hive.vectorized.execution.enabled": vectorized,
        "hive.auto.convert.join": not vectorized,  # no vectorized map join runs on these jars
        "hive.fetch.task.conversion": "none" if vectorized else "more",  # a fetch is row by row
        "hive.resultset.use.unique.column.names": "false",
        # Rows as objects, since text could not carry a tab or a line break.
        "list.sink.output.formatter": "org.apache.hadoop.hive.serde2.thrift.ThriftFormatter",
    }
    command = [
        *["java", "-Xmx2g", *jvm.OPTIONS],
        *["-Dfile.encoding=UTF-8", "-Dlog4j2.level=WARN", f"-Duser.timezone={zone}"],
        *(f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in OPENED),
        *["-cp", classpath, "HivePipe"],
        *(f"{key}={value}" for key, value in settings.items()),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (folder / "hive.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log, **pipes) as process,
    ):
        try:
            yield Hive(process, vectorized)
        finally:
            process.kill()
