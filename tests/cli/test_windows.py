"""The code paths that Windows takes, under its settings, and commands that paste into any shell."""

import errno
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support import dataset, only

import unknot as uk
from unknot import shell
from unknot.cli import streams
from unknot.cli.main import main
from unknot.output.blocks import Heading

CARS = dataset("datasets", "mtcars")
WORDS = [
    *(r"C:\my data\a.csv", r"\\server\c$\a.csv", "y ~ a*b + I(x^2)", "~ a", "y ~ `body weight`"),
    *(",", "|", "6,16", "-9", "-9.5", "@a", "it's", "a & b", "cost ($)", "g != 'a'", "größe"),
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(shell, "os", SimpleNamespace(name="nt"))


def through_cmd(line):
    """What a program gets, by Microsoft's rules for a line with no quote in a word."""
    assert not re.search(r"[&|<>^]", re.sub(r'"[^"]*"', "", line))
    words = re.findall(r'"[^"]*"|\S+', line)
    return [re.sub(r'(\\*)\1"', r"\1", word) for word in words]


def test_arguments_arrive_as_typed(monkeypatch, capsys):
    CARS.to_csv("cars.csv", index=False)
    Path("wt and hp").touch()  # The pattern wt*hp matches it.
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["unknot", "vif", "cars.csv", "wt*hp", "--format", "json"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert json.loads(capsys.readouterr().out)["facts"]["formula"] == "wt*hp"


@pytest.mark.usefixtures("windows")
def test_words_paste_into_cmd():
    words = [*WORDS, ".\\visits\\"]
    assert [*map(shell.as_meant, through_cmd(" ".join(map(shell.shell_word, words))))] == words


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
@pytest.mark.usefixtures("windows")
def test_words_paste_into_powershell():
    words = [*WORDS, "$a b", "it's $(1)", "“a”"]
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = " ".join(map(shell.shell_word, words))
    Path("a.ps1").write_text(f"& '{sys.executable}' echo.py {line}", encoding="utf-8-sig")
    assert json.loads(subprocess.check_output(["pwsh", "-NoProfile", "-File", "a.ps1"])) == words


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@given(st.lists(st.text("a1 \\\"'`$!~*#=-,;&|()%", max_size=6), min_size=1, max_size=20))
def test_words_paste_into_a_posix_shell(words):
    line = "printf '%s\\n' " + " ".join(map(shell.shell_word, words))
    assert subprocess.check_output(["sh", "-c", line], text=True).splitlines() == words


@pytest.mark.parametrize("split", [through_cmd, shlex.split])
def test_a_suggested_command_runs(split, request):
    if split is through_cmd:
        request.getfixturevalue("windows")
    data = CARS.assign(both=CARS.wt + CARS.hp, g=["none", "Crohn's"] * 16)
    data.rename(columns={"mpg": "fuel use"}).to_csv(path := "my data\\cars.csv", index=False)
    term = 'relevel(g, ref = "Crohn\'s")'
    found = uk.check(path, f"`fuel use` ~ wt + hp + both +\n    {term}", exposure=term)
    line = only(found, "dependency").command
    assert line.startswith(f'unknot check "{path}" ')
    done = CliRunner().invoke(main, [*split(line)[1:], "--format", "json"])
    facts = json.loads(done.stdout)["facts"]
    assert facts["formula"].startswith("`fuel use` ~")
    assert list(facts["references"].values()) == ["Crohn's"]


@pytest.mark.usefixtures("windows")
def test_a_hint_pastes_into_a_shell_and_into_python():
    from unknot.data.questions import way_out

    assert way_out("decimal", ",") == 'pass --decimal "," (in Python, read(..., decimal=","))'
    assert way_out("missing", "n\\a").endswith('missing="n\\\\a"))')


@pytest.mark.usefixtures("windows")
@pytest.mark.parametrize(("session", "coloured"), [("", False), ("1", True)])
def test_only_a_console_that_knows_colours_gets_them(session, coloured, monkeypatch):
    for name in ("NO_COLOR", "TERM", "TERM_PROGRAM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WT_SESSION", session)
    console = SimpleNamespace(isatty=lambda: True)
    assert ("\x1b" in streams.laid_out([Heading("a")], console)) == coloured


def test_a_file_that_excel_holds_open_is_left_alone(monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    Path("out.xlsx").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(uk.InputError, match=r"open in Excel.*close it"):
        uk.vif(CARS).save("out.xlsx")
    assert [each.read_text() for each in Path().iterdir()] == ["old"]


def test_a_read_only_file_is_left_alone():
    Path("out.txt").write_text("old")
    Path("out.txt").chmod(0o444)
    with pytest.raises(uk.InputError, match="read-only"):
        uk.vif(CARS).save("out.txt")
    assert [each.read_text() for each in Path().iterdir()] == ["old"]
