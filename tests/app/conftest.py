"""The app as a process that the test starts, and Chromium to look at it."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@dataclass
class Server:
    process: subprocess.Popen
    address: str
    temporary: Path
    """The only place where it is told that it may put temporary files."""
    log: Path

    @property
    def port(self):
        return urlsplit(self.address).port

    @property
    def token(self):
        return urlsplit(self.address).query.removeprefix("token=")


def _servers(folders):
    started = []

    def start(*arguments, program=("-m", "unknot", "app", "--no-browser")):
        temporary, log = folders.mktemp("temporary"), folders.mktemp("log") / "errors.txt"
        with log.open("w") as errors:
            process = subprocess.Popen(
                [sys.executable, *program, *map(str, arguments)],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env=os.environ | {"TMPDIR": str(temporary)},
            )
        started.append(server := Server(process, process.stdout.readline().strip(), temporary, log))
        assert server.address.startswith("http://127.0.0.1:"), log.read_text()
        return server

    yield start
    for server in started:
        server.process.terminate()
        try:
            server.process.communicate(timeout=30)
        finally:
            server.process.kill()
    for server in started:
        assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture
def serve(tmp_path_factory):
    """Call it with the arguments of `unknot app`. A traceback in the server fails the test."""
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="module")
def serve_module(tmp_path_factory):
    """The same, for a server that the tests of a file share."""
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright keeps an event loop running, which other tests would meet.
    playwright = pytest.importorskip("playwright.sync_api")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not found:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=found, args=_QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def faults():
    """Console errors and outside requests. A test that expects one takes it from this list."""
    found = []
    yield found
    assert not found


@pytest.fixture
def visit(browser, faults):
    """Call it with a server, to get its page in the smallest window that is promised."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})

    def open_page(server):
        def note_if_outside(request):
            address = urlsplit(request.url)
            local = address.netloc == f"127.0.0.1:{server.port}"
            if not (local or address.scheme in ("data", "blob")):
                faults.append(f"Outside request: {request.url}")

        page = context.new_page()
        page.on("console", lambda said: faults.append(said.text) if said.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", note_if_outside)
        page.on("websocket", note_if_outside)
        page.goto(server.address)
        return page

    yield open_page
    context.close()
