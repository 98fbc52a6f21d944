"""Installing database servers from conda-forge, and running them on 127.0.0.1."""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy

from tests.warehouses import jvm

CACHE = Path.home() / ".cache" / "bin2sql-engines"
PACKAGES = {
    "postgres": "postgresql=18",
    "mysql": "mysql-server=9.6",
    "trino": "trino-server=434",
    "powershell": "powershell=7.6",
    "libduckdb": "libduckdb=1.5",
}


def installed(name, prefix=None):
    prefix = prefix or CACHE / name
    package = PACKAGES[name]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another worker may be installing
        if not list(prefix.glob(f"conda-meta/{package.replace('=', '-')}*.json")):
            if not shutil.which("micromamba"):
                pytest.fail(f"micromamba is needed to install {package}. Put it on the PATH.")
            create = ["micromamba", "create", "-qy", "--override-channels", "-p", prefix]
            subprocess.run([*create, "-c", "conda-forge", package], check=True)
    return prefix


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def serving(command, folder, ready, **options):
    """Run a server until the block ends, which starts once `ready()`."""
    log = folder / "server.log"
    with log.open("w") as out:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=out, **options)
    try:
        deadline = time.monotonic() + 240
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.3)
        yield
    finally:
        process.terminate()
        try:
            process.wait(3)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _answers(url, sql="SELECT 1"):
    try:
        with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
            result = connection.exec_driver_sql(sql)
            return not result.returns_rows or bool(result.fetchall())
    except Exception:
        return False


@contextmanager
def postgres():
    with TemporaryDirectory(prefix="bin2sql-postgres-") as name:
        folder, port = Path(name), free_port()
        # PostgreSQL refuses to run as root, and no other user can read root's cache.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        programs = installed("postgres", folder / "programs" if user else None) / "bin"
        if user:
            shutil.chown(folder, **user)
        data = ["-D", folder / "data"]
        setup = [
            programs / "initdb",
            *data,
            "-A",
            "trust",
            "-U",
            "tester",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        # Text sorts as in a typical database, and not by code point. ICU needs no system locale.
        setup += ["--no-locale", "--locale-provider=icu", "--icu-locale=en-US"]
        subprocess.run(setup, check=True, capture_output=True, cwd=folder, **user)
        # Only `tester` gets in with no password.
        rules = "host all tester 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        (folder / "data" / "pg_hba.conf").write_text(rules)
        command = [programs / "postgres", *data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        url = f"postgresql+psycopg://tester@127.0.0.1:{port}/postgres"
        with serving(command, folder, partial(_answers, url), **user):
            yield url


@contextmanager
def mysql(folder):
    server = [installed("mysql") / "bin" / "mysqld", "--no-defaults", f"--datadir={folder}/data"]
    server += ["--user=root"] if os.geteuid() == 0 else []
    subprocess.run([*server, "--initialize-insecure"], check=True, capture_output=True)
    port = free_port()
    server += ["--bind-address=127.0.0.1", f"--port={port}", "--mysqlx=OFF", "--socket=mysql.sock"]
    server += ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0"]
    root = f"mysql+pymysql://root@127.0.0.1:{port}"
    with serving(server, folder, partial(_answers, root, "CREATE DATABASE IF NOT EXISTS tests")):
        yield f"{root}/tests"


@contextmanager
def trino(folder):
    prefix, port = installed("trino"), free_port()
    home = prefix / "opt" / "trino-server"
    (folder / "plugin").mkdir()
    (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
        "web-ui.enabled": "false",
        "query.max-history": 5,
        "query.min-expire-age": "30s",
    }
    lines = [f"{key}={value}\n" for key, value in settings.items()]
    (folder / "etc" / "config.properties").write_text("".join(lines))
    command = [
        *[prefix / "lib" / "jvm" / "bin" / "java", "-Xmx3g", *jvm.OPTIONS],
        *["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"],
        *["-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"],
    ]
    url = f"trino://tester@127.0.0.1:{port}/memory/default"
    # Trino runs constants before it has found the node that can read a table.
    trials = ["CREATE TABLE IF NOT EXISTS started AS SELECT 1 AS x", "SELECT x FROM started"]
    with serving(command, folder, lambda: all(_answers(url, sql) for sql in trials)):
        yield url


@contextmanager
def spark_thrift(session):
    """HiveServer2's protocol in front of a local session's Spark, which saves starting another."""
    port, serving_session = free_port(), session.newSession()
    serving_session.conf.set("hive.server2.thrift.bind.host", "127.0.0.1")
    serving_session.conf.set("hive.server2.thrift.port", port)
    servers = session._jvm.org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
    server = servers.startWithSparkSession(serving_session._jsparkSession, False)
    try:
        deadline = time.monotonic() + 60
        while not listens(port):
            assert time.monotonic() < deadline, "Spark's Thrift server did not start"
            time.sleep(0.1)
        yield f"hive://tester@127.0.0.1:{port}/default"
    finally:
        server.stop()


@contextmanager
def spark_connect(session):
    """Spark Connect in front of a local session's Spark. Gives its URL."""
    port, context = free_port(), session._jsc.sc()
    settings = context.conf()
    settings.set("spark.connect.grpc.binding.address", "127.0.0.1")
    settings.set("spark.connect.grpc.binding.port", str(port))
    service = session._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(context)
    try:
        yield f"sc://127.0.0.1:{port}"
    finally:
        no_timeout = session._jvm.scala.Option.empty()
        service.stop(no_timeout, no_timeout)
