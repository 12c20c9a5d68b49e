"""The contract that every result keeps."""

import csv
import io
import json
import os
from functools import partial
from html.parser import HTMLParser
from xml.etree import ElementTree

import docx
import openpyxl
import pandas as pd
import polars as pl
import pytest
from markdown_it import MarkdownIt
from support import dataset
from wcwidth import wcswidth

import unknot as uk
from unknot.output.blocks import flatten
from unknot.output.files import FORMATS, PICTURES, TEXTS
from unknot.output.tables import Table, draw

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
    "remedies": partial(uk.remedies, folds=3),
    "center": uk.center,
    "report": uk.report,
    "combine": lambda data, formula: uk.combine(
        data, formula, expression="hp * disp", variables="hp" if "hp" in formula else "disp"
    ),
    "predict": lambda data, formula: uk.fit(data, formula).predict(data),
}
HOSTILE = "=1+1<script>&$x_$|*a*[red]<i>\x1b[2J\x07\x9b\u202e\uffff"
SPELT_OUT = r"=1+1<script>&$x_$|*a*[red]<i>\x1b[2J\x07\x9b\u202e\uffff"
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


def in_html(page):
    """The tags of a page, and its text."""
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page)
    return tags, texts


def tables_in(blocks):
    for block in flatten(blocks):
        yield from [block] if isinstance(block, Table) else tables_in(getattr(block, "body", ()))


@every
def test_every_result_goes_to_every_format_with_its_names_as_text(kind, tmp_path):
    found = renamed(kind, HOSTILE)
    has_picture = bool(found.charts())
    for ending in FORMATS:
        plot = next(iter(found.charts())) if has_picture and ending == ".pdf" else None
        if ending in PICTURES and not has_picture:
            with pytest.raises(uk.InputError, match="has no picture"):
                found.save(tmp_path / f"out{ending}")
        else:
            found.save(tmp_path / f"out{ending}", plot=plot)
    saved = {path.suffix: path.read_bytes() for path in tmp_path.iterdir()}
    assert set(saved) == set(FORMATS) - set(() if has_picture else PICTURES)
    text = {ending: saved[ending].decode() for ending in TEXTS}
    assert not set("\x1b\x07\x9b\u202e") & set("".join(text.values()))
    assert json.loads(text[".json"]) == found.to_dict()
    assert text[".txt"] == f"{found}\n"
    assert pd.read_csv(tmp_path / "out.csv").shape == found.table.shape

    # Each document, read back by another library, has every cell of every table.
    tables = [draw(each).columns for each in tables_in(found.blocks())]
    cells = {cell.strip() for table in tables for column in table for cell in column.cells} - {""}
    from_markdown = MarkdownIt().enable("table").render(text[".md"])
    for page in (text[".html"], from_markdown, found._repr_html_()):
        tags, texts = in_html(page)
        assert not {"script", "em", "i"} & tags
        assert cells <= {each.strip() for each in texts}
        assert SPELT_OUT in " ".join(texts)
    assert ["img" in in_html(each)[0] for each in (text[".html"], from_markdown)] == [
        has_picture
    ] * 2
    word = docx.Document(tmp_path / "out.docx")
    in_word = {c.text.strip() for t in word.tables for row in t.rows for c in row.cells}
    assert cells <= in_word | {end for each in in_word for end in each.split(" to ")}
    assert bool(word.inline_shapes) == has_picture

    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert all(cell.data_type != "f" for sheet in book for row in sheet.rows for cell in row)
    for name, table in found.tables.items():
        assert (book[name].max_row - 1, book[name].max_column) == table.shape
    if has_picture:
        assert saved[".png"].startswith(b"\x89PNG")
        assert saved[".pdf"].startswith(b"%PDF")
        assert ElementTree.fromstring(saved[".svg"]).tag.endswith("svg")


@every
@pytest.mark.parametrize("name", ["=1+1", "@A1", "-A1"])
def test_no_csv_cell_is_a_spreadsheet_formula(kind, name):
    for row in csv.reader(io.StringIO(renamed(kind, name).render("csv"))):
        assert not [cell for cell in row if cell.startswith(name)]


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
        path.write_text("half")
        raise OSError(28, os.strerror(28))

    (path := tmp_path / "out.txt").write_text("old")
    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(uk.InputError, match="No space left"):
        uk.vif(CARS).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "message"), [("out.xyz", "Cannot tell a format"), ("no/out.txt", "Cannot write")]
)
def test_an_impossible_save_is_explained(name, message, tmp_path):
    with pytest.raises(uk.InputError, match=message):
        uk.vif(CARS).save(tmp_path / name)
