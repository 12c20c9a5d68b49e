"""The command as a real process: its streams, its statuses and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
UNKNOT = [sys.executable, "-m", "unknot"]
SMALL = ["vif", "example", "CAL + PPD"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def after(setup, *words):
    script = f"import os, signal, sys\n{setup}\nfrom unknot.__main__ import run\nrun()"
    command = [sys.executable, "-c", script, *words]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=hear_ctrl_c)


@pytest.mark.parametrize("ending", ["csv", "html", "md", "txt"])
def test_redirected_output_is_what_a_file_would_hold(ending):
    Path("d.csv").write_text("体重,größe\n1,1\n2,3\n3,2\n4,4\n", encoding="utf-8")
    format = {"md": "markdown", "txt": "text"}.get(ending, ending)
    windows = "sys.stdout.reconfigure(encoding='cp1252', newline='\\r\\n')"
    script = f"import sys; {windows}; from unknot.__main__ import run; run()"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, "vif", "d.csv", "--format", format]
    )
    assert "体重".encode() in printed
    assert "größe".encode() in printed
    assert b"\r" not in printed


def test_no_file_is_opened_in_the_system_s_encoding():
    strict = [sys.executable, "-X", "warn_default_encoding", "-W", "error:::unknot", "-m", "unknot"]
    done = subprocess.run([*strict, *SMALL, "-o", "out.html"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", [SMALL, ["--version"], ["vif", "--help"]])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_has_a_message_and_a_status(words, unbuffered, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*UNKNOT, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3
    (line,) = done.stderr.splitlines()
    assert "No space left" in line


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_pipe_that_closes_midway_has_a_message_and_a_status(unbuffered, monkeypatch, random):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    pl.DataFrame(random.normal(size=(5000, 2)), ["y", "x"]).write_csv("d.csv")
    command = [*UNKNOT, "residuals", "d.csv", "y ~ x", "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        (line,) = process.stderr.read().splitlines()
    assert process.returncode == 3
    assert b"Cannot write to standard output" in line


@posix
@pytest.mark.parametrize("module", ["lazy_loader", "click", "numpy", "polars", "lark", "docx"])
def test_ctrl_c_during_an_import(module):
    setup = (
        "def hook(event, about):\n"
        f"    if event == 'import' and about[0] == '{module}':\n"
        "        signal.raise_signal(signal.SIGINT)\n"
        "sys.addaudithook(hook)"
    )
    done = after(setup, *SMALL, "-o", "out.docx")
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")
    assert not list(Path().iterdir())


@posix
def test_ctrl_c_while_waiting_for_input():
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*UNKNOT, "vif", "-"], **pipes, preexec_fn=hear_ctrl_c) as process:
        process.stdin.write(b"1,2\n" * 100_000)  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"Stopped.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_model_too_large_for_memory_is_refused(random, monkeypatch):
    for threads in ("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):  # Each reserves addresses.
        monkeypatch.setenv(threads, "2")
    levels = [f"level{each}" for each in np.arange(23_000) % 11_500]
    pl.DataFrame({"y": random.normal(size=23_000), "g": levels}).write_csv("d.csv")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)"
    done = after(limit, "fit", "d.csv", "y ~ g")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: There is not enough memory")
