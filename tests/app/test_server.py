"""The guards, against a server that the test starts around a page of one file input."""

import re
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
from click.testing import CliRunner

from unknot.cli.main import main

pytest.importorskip("shiny")

from unknot.app.guard import UPLOAD_LIMIT
from unknot.app.uploads import received
from unknot.errors import InputError

pytestmark = pytest.mark.xdist_group("server")

PROGRAM = """
import signal
from shiny import App, render, ui
from unknot.app.server import serve
from unknot.app.uploads import received
from unknot.errors import InputError

def create(uploads):
    def server(input, output, session):
        @render.text
        def content():
            try:
                return received(input.file()[0], uploads).read_text() if input.file() else "none"
            except InputError:
                return "refused"
    icon = ui.head_content(ui.tags.link(rel="icon", href="data:,"))
    return App(ui.page_fluid(icon, ui.input_file("file", ""), ui.output_text("content")), server)

signal.signal(signal.SIGINT, lambda *_: exit(130))
signal.signal(signal.SIGHUP, signal.SIG_DFL)
serve(create, 0, lambda address: print(address, flush=True), browser=False)
"""
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def server(serve_module):
    return serve_module(program=["-c", PROGRAM])


def ask(server, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
    filled = {name: value.format(port=server.port) for name, value in headers.items()}
    connection.request(method, path.format(token=server.token), headers=filled)
    response = connection.getresponse()
    connection.close()
    return response


def test_the_printed_address_leads_to_the_page(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{48}", server.address)
    assert ask(server, ask(server, "/?token={token}").getheader("Location")).status == 200


@pytest.mark.parametrize(
    "path",
    ["/", "/?token=", "/?token=wrong", "/?token=%C3%A9", "/{token}0/", "//{token}/", "/lib/", "*"],
)
def test_nothing_is_served_without_the_token(server, path):
    response = ask(server, path)
    assert response.status == 403
    assert server.token not in str(response.headers)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:{port}"}, 200),
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "rebound.invalid:{port}"}, 403),
        ({"Host": "rebound.invalid:{port}", "Origin": "http://rebound.invalid:{port}"}, 403),
        ({"Host": "127.0.0.1:1"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(server, headers, status):
    assert ask(server, "/{token}/", **headers).status == status


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/{token}/websocket/", {"Origin": "http://127.0.0.1:{port}"}, 101),
        ("/websocket/", {"Origin": "http://127.0.0.1:{port}"}, 403),
        ("/{token}/websocket/", {}, 403),
        ("/{token}/websocket/", {"Origin": "http://other.invalid"}, 403),
        ("/{token}/websocket/", {"Host": "a.invalid", "Origin": "http://a.invalid"}, 403),
    ],
)
def test_websockets_are_guarded_too(server, path, headers, status):
    assert ask(server, path, **HANDSHAKE, **headers).status == status


def test_an_upload_must_state_a_length_within_the_limit(server):
    path = "/{token}/session/unknown/upload/job"
    assert ask(server, path, "POST", **{"Content-Length": str(UPLOAD_LIMIT)}).status == 404
    assert ask(server, path, "POST", **{"Content-Length": str(UPLOAD_LIMIT + 1)}).status == 413
    assert ask(server, path, "POST", **{"Transfer-Encoding": "chunked"}).status == 411


@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's table of sockets")
def test_it_listens_on_the_loopback_address_alone(server):
    tables = Path(f"/proc/{server.process.pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f"{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_the_page_cannot_reach_another_server(server, visit, faults):
    page = visit(server)
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"http://127.0.0.1:{other.getsockname()[1]}/"
        assert page.evaluate("address => fetch(address).catch(() => 'no')", address) == "no"
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert faults
    assert all("Content Security Policy" in fault for fault in faults)
    faults.clear()


def test_the_page_cannot_name_a_file_that_it_did_not_upload(server, visit, tmp_path):
    (private := tmp_path / "private.csv").write_text("private")
    page = visit(server)
    page.get_by_text("none").wait_for()
    forged = [{"name": "a.csv", "datapath": str(private)}]
    page.evaluate("forged => Shiny.setInputValue('file', forged)", forged)
    page.get_by_text("refused").wait_for()
    assert private.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_uploads_are_deleted_on_exit(serve, visit, name):
    server = serve(program=["-c", PROGRAM])
    page = visit(server)
    page.get_by_text("none").wait_for()
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"patients"})
    page.get_by_text("patients").wait_for()
    (folder,) = server.temporary.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    assert [path.read_text() for path in folder.rglob("*.csv")] == ["patients"]
    server.process.send_signal(getattr(signal, name))
    assert server.process.wait(30) == 128 + getattr(signal, name)
    assert not [*server.temporary.iterdir()]


@pytest.mark.parametrize("name", ["../../up.csv", "..", "", "a\0b", "*.csv", "é" * 300, "\ud800"])
def test_no_name_takes_an_upload_out_of_the_folder(tmp_path, name):
    (sent := tmp_path / "0").write_text("cells")
    kept = received({"name": name, "datapath": str(sent)}, tmp_path)
    assert (kept.resolve().parent.parent, kept.read_text()) == (tmp_path, "cells")


@pytest.mark.parametrize("path", ["../private.csv", "absent.csv", ".", "a\0"])
def test_only_an_upload_is_received(tmp_path, path):
    (tmp_path / "private.csv").write_text("private")
    (uploads := tmp_path / "uploads").mkdir()
    with pytest.raises(InputError):
        received({"name": "a.csv", "datapath": f"{uploads}/{path}"}, uploads)


def test_without_the_extra_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "shiny", None)
    result = CliRunner().invoke(main, ["app"])
    assert result.exit_code == 2
    assert 'pip install ".[app]"' in result.stderr


def test_a_missing_file_is_refused_at_the_command(tmp_path):
    result = CliRunner().invoke(main, ["app", str(tmp_path / "absent.csv")])
    assert (result.exit_code, "absent.csv" in result.stderr) == (2, True)


def test_other_commands_do_not_load_the_app():
    code = "import sys, unknot.cli.main; print({'shiny', 'uvicorn', 'unknot.app'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
