"""The server, as `bin2sql.edit` runs it: who is answered, and how it starts and stops."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import bin2sql


def visited(visit, data, **options):
    """Run the editor, with `visit` in another thread. Gives its result, and the editor's."""
    visits = []

    def visit_and_close(address):
        url = urlsplit(address)

        def send(path, fields=None, **headers):
            usual = {"Content-Type": "application/json", "Origin": f"http://{url.netloc}"}
            headers = {key: value for key, value in (usual | headers).items() if value}
            with closing(HTTPConnection(url.hostname, url.port, timeout=60)) as connection:
                method, body = ("GET", None) if fields is None else ("POST", json.dumps(fields))
                connection.request(
                    method, path if path[:1] == "/" else url.path + path, body, headers
                )
                response = connection.getresponse()
                return response.status, response.read().decode(), response.headers

        try:
            return visit(send, url)
        finally:
            send("do/close", {"discard": True})

    with ThreadPoolExecutor(1) as pool:

        def ready(address):
            visits.append(pool.submit(visit_and_close, address))

        spec = bin2sql.edit("bins.yml", data, browser=False, ready=ready, **options)
    return visits[0].result(), spec


def test_only_the_editors_own_page_is_answered(frame, capfd):
    bin2sql.fit(frame, "bad", "age", folds=0).save()
    note = {"feature": "age", "revision": 0, "edit": {"kind": "note", "text": "x"}}

    def visit(send, url):
        assert url.hostname == "127.0.0.1"
        refused = [
            send("/"),
            send("/main.js"),
            send(f"{url.path[:-2]}/do/edit", note),
            send("/%C3%A9/do/edit", note),
            send("", Host=f"other.invalid:{url.port}", Origin=None),
            send("do/edit", note, Host="other.invalid", Origin="http://other.invalid"),
            send("do/edit", note, Origin="http://other.invalid"),
            send("do/edit", note, Origin=f"http://127.0.0.1:{url.port + 1}"),
            send("do/edit", note, Origin="null"),
            send("do/edit", note, Origin=None),
        ]
        assert [status for status, *_ in refused] == [403] * len(refused)
        assert not any(url.path in text for _, text, _ in refused)
        assert send("do/edit", note, **{"Content-Type": "text/plain"})[0] == 415
        assert [send("do/edit", [1])[0], send("do/edit")[0], send("nothing.js")[0]] == [
            400,
            405,
            404,
        ]
        assert json.loads(send("do/view", {})[1])["overview"]["revision"] == 0
        status, _, headers = send("", Host=f"localhost:{url.port}", Origin=None)
        assert (status, headers["Content-Security-Policy"][:18]) == (200, "default-src 'none'")
        assert json.loads(send("do/edit", note)[1])["overview"]["revision"] == 1
        return url.path

    token, _ = visited(visit, frame)
    assert token not in "".join(capfd.readouterr())
    assert visited(lambda _, url: url.path, frame)[0] != token


def test_a_connection_of_one_thread_serves_the_page(frame):
    def visit(send, _):
        edit = {"kind": "add_cut", "at": "77"}
        assert "error" not in json.loads(
            send("do/edit", {"feature": "age", "revision": 0, "edit": edit})[1]
        )
        assert json.loads(send("do/save", {})[1])["saved"]

    with closing(sqlite3.connect(":memory:")) as connection:
        frame[["amount", "age", "bad"]].to_sql("loans", connection, index=False)
        bin2sql.fit("loans", "bad", ["amount", "age"], engine=connection, folds=0).save()
        _, spec = visited(visit, None, engine=connection)
    assert spec.table("age").rows[spec.feature("age").size - 1] == sum(frame.age >= 77)


def test_what_stops_it_from_starting_is_told(cli, frame):
    assert "there is no spec" in cli("edit", "--no-browser", status=2).output
    spec = bin2sql.fit(frame, "bad", ["amount", "age"], folds=0)
    spec.save()
    assert "Name the data" in cli("edit", "--no-browser", status=2).output
    frame.drop(columns="age").to_csv("loans.csv")
    assert "'age'" in cli("edit", "loans.csv", "--no-browser", status=2).output
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on port {port}" in cli("edit", "--port", port, status=2).output
    with pytest.raises(bin2sql.Bin2SqlError, match="give its path"):
        bin2sql.edit(spec, frame)
