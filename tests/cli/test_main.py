import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import dataset

import unknot as uk
from unknot.cli.main import main

CARS = dataset("datasets", "mtcars")
NAMES = [
    name
    for name in uk.__all__
    if name.islower() and "formula" in inspect.signature(getattr(uk, name)).parameters
]
SMALL = "a,b\n1,1\n2,3\n3,2\n4,4\n"  # r is 0.8.


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CARS.assign(both=CARS.hp + CARS.cyl).to_csv("cars.csv", index=False)


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.mark.parametrize("name", NAMES)
def test_each_function_is_a_subcommand(name):
    given = {"weights": "carb"} | ({"variables": "wt,hp"} if name == "combine" else {})
    expected = getattr(uk, name)("cars.csv", "mpg ~ wt + hp", **given)
    flags = [f"--{key}={value}" for key, value in given.items()]
    done = run(name, "cars.csv", "mpg ~ wt + hp", *flags, "--format", "json")
    assert (done.exit_code, done.stderr) == (0, "")
    assert json.loads(done.stdout) == expected.to_dict()


@pytest.mark.parametrize("name", NAMES)
def test_each_keyword_is_a_flag_in_the_help(name):
    assert name in run("--help").stdout
    text = run(name, "--help").stdout
    for function in (getattr(uk, name), uk.read):
        for keyword, each in inspect.signature(function).parameters.items():
            assert each.kind is not each.KEYWORD_ONLY or f"--{keyword.replace('_', '-')} " in text
    assert "--family [linear|logistic|" in text
    assert ">>>" not in text
    assert text.count("A column of weights") == 1


@pytest.mark.parametrize(
    ("name", "flags", "keywords"),
    [
        ("check", "--exposure wt --exposure hp", {"exposure": ["wt", "hp"]}),
        ("check", "--goal predict --keep hp", {"goal": "predict", "keep": "hp"}),
        ("check", "--thresholds vif=1.5", {"thresholds": {"vif": 1.5}}),
        ("fit", "--level 0.8 --offset am", {"level": 0.8, "offset": "am"}),
        ("fit", "--family poisson --firth", {"family": "poisson", "firth": True}),
        ("fit", "--family Gaussian --errors hc3", {"family": "linear", "errors": "HC3"}),
        ("check", "--goal PREDICT --format TEXT", {"goal": "predict"}),
        ("check", "--cluster gear --level .9", {"cluster": "gear", "level": 0.9}),
        ("fit", "--new-data cars.csv", {"new_data": "cars.csv"}),
        ("vif", "--auxiliary wt", {"auxiliary": "wt"}),
        ("commonality", "--groups size=wt,disp", {"groups": {"size": ["wt", "disp"]}}),
        ("stability", "--resamples 40 --seed 3", {"resamples": 40, "seed": 3}),
    ],
)
def test_flags_reach_the_function(name, flags, keywords):
    given = "cars.csv", "carb ~ wt + hp + disp"
    assert run(name, *given, *flags.split()).stdout == f"{getattr(uk, name)(*given, **keywords)}\n"


@pytest.mark.parametrize(
    ("terms", "flags", "status"),
    [
        ("hp + cyl + both", "", 0),
        ("hp + cyl + both", "--fail-on serious", 1),
        ("hp + cyl + both", "--fail-on note", 1),
        ("wt * qsec", "--fail-on note", 1),
        ("wt * qsec", "--fail-on caution", 0),
        ("wt + qsec", "--fail-on note", 0),
    ],
)
def test_status_one_only_when_asked_and_met(terms, flags, status):
    done = run("check", "cars.csv", terms, *flags.split())
    assert (done.exit_code, done.stderr) == (status, "")
    assert "32 of 32 rows" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("vif absent.csv", "absent.csv"),
        ("vif cars.csv mpg~dips", "Did you mean 'disp'?"),
        ("vif cars.csv mpg~`\x1b[2J`", "no column named"),
        ("vif cars.csv --family logistic", "needs an outcome"),
        ("vif cars.csv --format xml", "xml"),
        ("vif cars.csv --format csv -o out.json", "does not match"),
        ("vif cars.csv -o out.xyz", "Cannot tell a format"),
        ("vif cars.csv -o cars.csv", "is the data itself"),
        ("vif cars.csv --sep ab", "one character"),
        ("fit cars.csv", "the formula has no outcome"),
        ("fit cars.csv mpg~wt --family gama", "Did you mean 'gamma'?"),
        ("fit cars.csv mpg~wt --family binomial", "two values"),
        ("fit cars.csv mpg~wt --errors HC9", "HC3"),
        ("check cars.csv --exposure dips", "Did you mean 'disp'?"),
        ("check cars.csv --goal explian", "Did you mean 'explain'?"),
        ("check cars.csv --thresholds vif", "NAME=VALUE"),
        ("check cars.csv --thresholds vif=high", "vif"),
        ("stability cars.csv mpg~wt --resamples 0", "resamples"),
        ("stability cars.csv mpg~wt --seed -1", "seed"),
        ("stability cars.csv mpg~wt --noise -1", "noise"),
    ],
)
def test_bad_input_goes_to_standard_error_with_status_two(words, message):
    done = run(*words.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize("format", ["text", "json", "csv", "html"])
def test_a_file_holds_what_would_be_printed(format):
    path = Path("out.txt" if format == "text" else f"out.{format}")
    assert run("vif", "cars.csv", "-o", str(path)).stdout == ""
    assert path.read_text("utf-8") == run("vif", "cars.csv", "--format", format).stdout


def test_reading_flags():
    Path("odd.txt").write_text("x|y\nä|b\n0,1|1\n0,2|3\n0,3|2\n0,4|4\n0,5|-9\n", "cp1252")
    flags = "--sep | --decimal , --encoding cp1252 --header-row 2 --missing -9 --format json"
    row = json.loads(run("vif", "odd.txt", *flags.split()).stdout)["tables"]["vif"][0]
    assert (row["term"], row["vif"]) == ("ä", pytest.approx(1 / 0.36))


def test_the_example_runs():
    assert "CAL = PPD + GMP" in run("check", "example", "CAL_change ~ CAL + PPD + GMP").stdout


def test_a_real_process_reads_standard_input():
    command = [sys.executable, "-m", "unknot", "vif", "-", "--format", "json"]
    done = subprocess.run(command, input=SMALL, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["tables"]["vif"][0]["vif"] == pytest.approx(1 / 0.36)
