"""Findings and notes go to standard error when the output cannot hold them."""

import io
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from support import dataset

import unknot as uk
from unknot.cli.main import main

CARS = dataset("datasets", "mtcars")[["mpg", "wt", "hp"]]
GIVEN = "cars.csv", "mpg ~ wt + hp + both"


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = CARS.assign(both=CARS.wt + CARS.hp, mpg=CARS.mpg.mask(CARS.index < 2))
    Path("cars.csv").write_text("Motor Trend\n\n" + data.to_csv(index=False))


def run(*words):
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout, " ".join(done.stderr.split())


@pytest.mark.parametrize("flags", ["--format csv", "-o a.csv", "-o a.png", "-o a.svg", "-o a.pdf"])
def test_beside_a_bare_table_or_picture(flags):
    found = uk.vif(*GIVEN)
    _, said = run("vif", *GIVEN, *flags.split())
    assert found.findings[0].headline in said
    assert found.facts["notes"][0] in said
    assert "2 rows (2 for mpg)" in said


def test_the_table_itself_stays_bare():
    table, _ = run("vif", *GIVEN, "--format", "csv")
    assert pd.read_csv(io.StringIO(table)).term.to_list() == ["wt", "hp", "both"]


@pytest.mark.parametrize("ending", ["txt", "json", "html", "md", "docx", "xlsx"])
def test_not_beside_a_file_that_holds_them(ending):
    assert run("vif", *GIVEN, "-o", f"a.{ending}") == ("", "")


def test_not_when_there_is_nothing_to_say():
    assert run("vif", "example", "CAL + age", "--format", "csv")[1] == ""


def test_the_caveats_of_single_analyses():
    CARS.assign(wt=CARS.wt.mask(CARS.index < 3, -999)).to_csv("coded.csv", index=False)
    assert "wt is -999 in 3 rows" in run("describe", "coded.csv", "--format", "csv")[1]
    assert "ignore the selection" in run("select", "coded.csv", "mpg ~ .", "--format", "csv")[1]
