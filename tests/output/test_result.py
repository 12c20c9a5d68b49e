"""The contract that every result keeps."""

import csv
import io
import json
import os
from functools import partial

import pandas as pd
import polars as pl
import pytest
from support import dataset
from wcwidth import wcswidth

import unknot as uk

CARS = dataset("datasets", "mtcars")[["mpg", "vs", "wt", "disp", "hp", "cyl"]]
CARS = CARS.assign(both=CARS.wt + CARS.hp, g=list("ab") * 16, hp=CARS.hp.where(CARS.hp < 300))
ANALYSES = {
    **{name: getattr(uk, name) for name in ("check", "fit", "vif", "belsley", "dependencies")},
    **{name: getattr(uk, name) for name in ("ridge", "lasso", "pcr")},
    "pls": partial(uk.pls, family="linear"),
    "correlations": uk.correlations,
    "describe": uk.describe,
    "effects": uk.effects,
    "residuals": uk.residuals,
    "commonality": uk.commonality,
    "compare": lambda data, formula: uk.compare(data, [formula, ". ~ . - hp - disp"]),
    "select": partial(uk.select, resamples=3),
    "stability": partial(uk.stability, resamples=30),
    "prune": uk.prune,
    "center": uk.center,
    "combine": lambda data, formula: uk.combine(
        data, formula, expression="hp * disp", variables="hp" if "hp" in formula else "disp"
    ),
    "predict": lambda data, formula: uk.fit(data, formula).predict(data),
}
every = pytest.mark.parametrize("kind", ANALYSES)
pytestmark = pytest.mark.filterwarnings("error")


def renamed(kind, name):
    """A result in which some text is the outcome's name, a predictor's and a level."""
    data = CARS.rename(columns={"wt": name, "mpg": f"{name}y"}).replace({"g": {"a": name}})
    return ANALYSES[kind](data, f"`{name}y` ~ `{name}` + hp + both + disp + g")


def widest(result):
    """Apart from commands, which must stay whole to be copied."""
    lines = str(result).splitlines()
    return max(wcswidth(line) for line in lines if not line.lstrip().startswith(("unknot ", "uk.")))


@every
@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas])
@pytest.mark.parametrize("formula", ["mpg ~ wt + hp + both", "vs ~ disp * g + factor(cyl)"])
def test_the_parts_of_a_result(kind, convert, formula):
    found = ANALYSES[kind](data := convert(CARS), formula)
    whole = found.to_dict()
    assert json.loads(json.dumps(whole, allow_nan=False)) == whole
    assert list(whole) == ["schema", "kind", "facts", "tables", "findings"]
    assert (whole["schema"], whole["kind"]) == (1, kind)
    assert list(whole["facts"]) == list(found.facts)
    assert found.table is next(iter(found.tables.values()))
    for name, table in found.tables.items():
        assert type(table) is type(data)
        assert [list(row) for row in whole["tables"][name]] == [list(table.columns)] * len(table)
    for finding, record in zip(found.findings, whole["findings"], strict=True):
        assert {"code", "severity", "variables", "rows", "message", "advice"} <= set(record)
        assert finding.severity in ("serious", "caution", "note")
    assert widest(found) <= 80
    assert data.equals(convert(CARS))


@every
@pytest.mark.parametrize("name", ["long_" * 25, "体重" * 25], ids=["long", "wide"])
def test_long_names_fit_eighty_columns(kind, name):
    assert widest(renamed(kind, name)) <= 80


@every
def test_markup_in_the_data_is_escaped(kind):
    found = renamed(kind, "<script>&")
    for page in (found._repr_html_(), found.render("html")):
        assert "<script" not in page
        assert "&lt;script&gt;&amp;" in page


@every
def test_control_codes_in_the_data_never_reach_a_terminal(kind):
    found = renamed(kind, "a\x1b[2J\x07\x9b\u202eb")
    for format in ("text", "csv", "json", "html"):
        assert not set("\x1b\x07\x9b\u202e") & set(found.render(format))


@every
@pytest.mark.parametrize("name", ["=1+1", "@A1", "-A1"])
def test_no_csv_cell_is_a_spreadsheet_formula(kind, name):
    for row in csv.reader(io.StringIO(renamed(kind, name).render("csv"))):
        assert not [cell for cell in row if cell.startswith(name)]


@every
def test_saving_in_each_format(kind, tmp_path):
    found = ANALYSES[kind](CARS, "mpg ~ wt + hp + both")
    for ending in ("json", "txt", "csv", "html"):
        found.save(tmp_path / f"out.{ending}")
    saved = {path.suffix: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert len(saved) == 4
    assert json.loads(saved[".json"]) == found.to_dict()
    assert saved[".txt"] == f"{found}\n"
    assert saved[".html"].lower().startswith("<!doctype html")
    assert pd.read_csv(tmp_path / "out.csv").shape == found.table.shape


@every
@pytest.mark.parametrize("target", ["data.csv", "link.csv"])
def test_saving_never_overwrites_the_data(kind, target, tmp_path):
    (path := tmp_path / "data.csv").write_text(text := CARS.to_csv(index=False))
    (tmp_path / "link.csv").symlink_to(path)
    with pytest.raises(uk.InputError, match="is the data itself"):
        ANALYSES[kind](path, "mpg ~ wt + hp").save(tmp_path / target)
    assert path.read_text() == text


def test_saving_never_overwrites_the_new_data(tmp_path):
    CARS.to_csv(path := tmp_path / "new.csv", index=False)
    with pytest.raises(uk.InputError, match="is the data itself"):
        uk.fit(CARS, "mpg ~ wt", new_data=path).save(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(28, os.strerror(28))

    (path := tmp_path / "out.txt").write_text("old")
    monkeypatch.setattr(type(path), "write_text", fill_the_disk)
    with pytest.raises(uk.InputError, match="No space left"):
        uk.vif(CARS).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("out.xyz", "Cannot tell a format"), ("no/out.txt", "Cannot write")]
)
def test_an_impossible_save_is_explained(name, message, tmp_path):
    with pytest.raises(uk.InputError, match=message):
        uk.vif(CARS).save(tmp_path / name)
