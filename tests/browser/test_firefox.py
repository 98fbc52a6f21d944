"""The report and the editor in a stock Firefox, which Playwright cannot drive.

Firefox has a WebDriver server of its own, Marionette, so no driver is needed.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

import bin2sql
from tests.scorecards.loans import loans

# It listens on any free port, and looks up no host.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    """A Marionette session. A message is its length, a colon and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.send("NewSession", timeouts={"implicit": 30_000})
        self.send("SetWindowRect", width=1280, height=900)

    def _receive(self):
        length = b""
        while (digit := self.stream.read(1)) not in (b":", b""):
            length += digit
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._receive()
        assert not error, error["message"]
        return result

    def find(self, path):
        """The id of the element at an XPath, once there is one."""
        [element] = self.send("FindElement", using="xpath", value=path)["value"].values()
        return element

    def click(self, path):
        self.send("ElementClick", id=self.find(path))

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((x) => x.textContent)"
        return self.send("ExecuteScript", script=script, args=[selector])["value"]


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Install Firefox, for example with `apt-get install firefox-esr`."
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    with running(program, "--headless", "--marionette", "--no-remote", "--profile", profile):
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            assert time.monotonic() < deadline, "Firefox did not start."
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
            yield Firefox(connection.makefile("rwb"))


def test_both_pages_work(firefox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = loans(2000)
    frame.to_parquet("loans.parquet")
    features = {"debt": {"cuts": [4000, 9000]}, "region": None, "secured": None}
    spec = bin2sql.scorecard(bin2sql.fit("loans.parquet", "bad", features))
    spec.save()
    low, middle, high = frame.groupby(frame.debt.ge(4000) * 1 + frame.debt.ge(9000)).size()

    bin2sql.report(spec, "bins.html")
    firefox.send("Navigate", url=(tmp_path / "bins.html").as_uri())
    for _ in range(2):
        firefox.click("//*[@id='features']//button[.='feature']")
    firefox.click("//*[@id='features']//a[.='debt']")
    firefox.send("Refresh")
    assert firefox.texts("#features td:first-child") == ["secured", "region", "debt"]
    rows = firefox.texts("#f-debt [data-name=bins] td:nth-child(3)")
    assert rows == [f"{count:,}" for count in (low, middle, high, 0, len(frame))]
    chart = firefox.find("//*[@id='f-debt']/*[@class='wide']/*")
    assert firefox.send("GetElementRect", id=chart)["width"] == 860

    with running(sys.executable, "-m", "bin2sql", "edit", "--no-browser") as editor:
        firefox.send("Navigate", url=editor.stdout.readline().strip())
        firefox.click("//nav//*[@title='debt']")
        firefox.click("//*[@id='bins']//button[contains(., 'Merge')]")
        firefox.find(f"//*[@id='bins']//*[@data-column='rows'][.='{low + middle:,}']")
        firefox.click("//button[.='Save']")
        firefox.find("//*[starts-with(., 'Saved bins.yml')]")
    assert bin2sql.load().feature("debt").cuts == (9000,)
