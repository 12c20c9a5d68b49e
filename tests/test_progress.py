import io
import os
import signal
import subprocess
import sys
from threading import Event, Thread

import pytest
from support import survey

import unknot as uk
from unknot import progress as module
from unknot.progress import Cancelled, progress, watched


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(stream, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE", -1)
    monkeypatch.setattr(sys, "stderr", stream)
    done = [(a, b) for a in progress(range(4), "Outer") for b in progress("xy", "Inner")]
    assert len(done) == 8
    return stream.getvalue()


def test_a_terminal_is_shown_the_outermost_work_and_left_clean(monkeypatch):
    text = shown(Terminal(), monkeypatch)
    assert "Outer: 75%" in text
    assert "Inner" not in text
    assert not text.split("\r")[-2].strip()


def test_a_pipe_is_shown_nothing(monkeypatch):
    assert shown(io.StringIO(), monkeypatch) == ""


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals here")
def test_ctrl_c_stops_the_command_and_leaves_the_output_alone(tmp_path):
    survey().write_parquet(tmp_path / "survey.parquet")
    (saved := tmp_path / "result.json").write_text("as it was")
    ours, theirs = os.openpty()
    words = ["stability", "survey.parquet", "y ~ a + b", "--resamples", "100000", "-o", saved]
    with subprocess.Popen(
        [sys.executable, "-m", "unknot", *words], cwd=tmp_path, stderr=theirs
    ) as run:
        os.close(theirs)
        seen = os.read(ours, 100)
        run.send_signal(signal.SIGINT)
        while b"Stopped." not in seen:
            seen += os.read(ours, 1000)
    os.close(ours)
    assert run.returncode == 130
    assert b"Bootstrap" in seen
    assert b"Traceback" not in seen
    assert saved.read_text() == "as it was"


def test_a_listener_hears_of_the_outermost_work_of_its_own_thread():
    heard = []
    with watched(lambda *step: heard.append(step)):
        (other := Thread(target=lambda: [*progress("ab", "Other")])).start()
        other.join()
        assert len([b for a in progress("ab", "Outer") for b in progress("xy", "Inner")]) == 4
    assert heard == [("Outer", 0), ("Outer", 0.5), ("Outer", 1)]


def test_work_stops_at_the_step_after_it_is_cancelled():
    cancelled, shares = Event(), []

    def listener(label, share):
        shares.append(share)
        if share == 0.25:
            cancelled.set()

    with watched(listener, cancelled), pytest.raises(Cancelled):
        uk.stability(uk.example(), "CAL_change ~ CAL + age", resamples=100)
    assert shares[-1] == 0.25
    with watched(cancelled=cancelled), pytest.raises(Cancelled):
        uk.fit(uk.example(), "CAL_change ~ CAL")
    assert uk.fit(uk.example(), "CAL_change ~ CAL").facts["n"] == 120
