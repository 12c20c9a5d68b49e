"""What each format must do beyond the contract in test_result.py."""

import io
import subprocess
import sys
from dataclasses import replace
from html import escape

import docx
import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from support import dataset

import unknot as uk
from unknot.cli.main import main
from unknot.output.blocks import Callout, Chart, Command, Heading, Text
from unknot.output.markdown import to_markdown
from unknot.output.tables import Column, Table
from unknot.output.word import to_word
from unknot.output.workbook import to_workbook

CARS = dataset("datasets", "mtcars")
MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])
pytestmark = pytest.mark.filterwarnings("error")


@settings(max_examples=300)
@given(st.text("ab1 .)-+=_*`[]()<>|\\&#!~:$;", min_size=1).map(str.strip).filter(bool))
@example("1. a")
@example("&amp;")
@example("a_b _a_ __a__")
def test_markdown_reads_back_as_the_same_text(text):
    blocks = [
        Heading(text),
        Text(text),
        Table({"name": [text]}),
        Callout("note", "a", [Text(text)]),
    ]
    page, plain = MARKDOWN.render(to_markdown(blocks)), escape(text, quote=False)
    assert [page.count(f"<{tag}>{plain}</{tag}>") for tag in ("h2", "p", "td")] == [1, 2, 1]


def test_a_command_cannot_leave_its_fence():
    assert MARKDOWN.render(to_markdown([Command("```")])) == "<pre><code>```\n</code></pre>\n"


def test_a_workbook_has_numbers_in_full_and_text_as_text():
    texts = ["=1+1", "{=A1}", "http://a.example", "007", "<r>a&</r>"]
    table = {"name": texts, "value": np.array([1 / 3, np.inf, np.nan, -2, 0])}
    sheet = openpyxl.load_workbook(io.BytesIO(to_workbook({"t": table}, {}, [])))["t"]
    names, values = (column[1:] for column in sheet.columns)
    assert [(c.value.strip(), c.data_type, c.hyperlink) for c in names] == [
        (each, "s", None) for each in texts
    ]
    assert [each.value for each in values] == [1 / 3, "inf", None, -2, 0]


def test_a_table_too_long_for_excel_is_refused_and_not_cut():
    with pytest.raises(uk.InputError, match="too large for Excel"):
        to_workbook({"rows": {"row": np.arange(1_048_576)}}, {}, [])


def test_a_wide_word_table_stays_on_the_page_and_loses_nothing():
    columns = {"name": ["long " * 30]} | {f"column{at}": [1000.0 + at] for at in range(25)}
    table = Table(columns, [Column(key, format="count") for key in columns])
    word = docx.Document(io.BytesIO(to_word([Heading("Title", 1), table])))
    page = word.sections[0]
    for each in word.tables:
        used = sum(column.width for column in each.columns)
        assert used <= page.page_width - page.left_margin - page.right_margin
        assert each.rows[0]._tr.xpath("w:trPr/w:tblHeader")
    found = [cell.text for each in word.tables for cell in each.rows[1].cells[1:]]
    assert found == [f"{1000 + at:,}" for at in range(25)]


def test_a_word_figure_has_a_caption_and_a_text_alternative():
    chart = Chart("A title", 'Says "<this>"', lambda: Figure((20, 30)))
    word = docx.Document(io.BytesIO(to_word([Heading("Title", 1), chart])))
    (shape,) = word.inline_shapes
    assert shape._inline.docPr.get("descr") == 'Says "<this>"'
    assert shape.height.inches <= 9
    assert word.paragraphs[-1].text == "Figure 1. A title"


def test_plot_gives_the_main_picture_or_a_named_one():
    found = uk.correlations(CARS, "wt + hp + disp")
    assert isinstance(found.plot(), Figure)
    assert found.plot()._repr_png_() == found.plot("heatmap")._repr_png_()
    assert found.plot()._repr_png_() != found.plot("scatter")._repr_png_()
    with pytest.raises(uk.InputError, match="Did you mean 'scatter'"):
        found.plot("scater")


def test_a_picture_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.html").write_text("old")
    broken = replace(uk.vif(CARS), charts=lambda: {"a": Chart("", "", lambda: 1 / 0)})
    with pytest.raises(ZeroDivisionError):
        broken.save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("correlations example CAL+PPD -o a.svg --plot scatter", 0, ""),
        ("vif example CAL+PPD --format markdown", 0, "# VIFs of 2 predictors"),
        ("vif example CAL+PPD --format docx", 2, "needs a file"),
        ("vif example CAL+PPD -o a.csv --plot vif", 2, "cannot hold a picture"),
        ("vif example CAL+PPD -o a.png --plot roc", 2, "no picture 'roc'"),
        ("report example CAL+PPD -o a.pdf", 2, "print that to PDF"),
    ],
)
def test_formats_on_the_command_line(words, status, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, words.split(), catch_exceptions=False)
    assert (done.exit_code, said in done.output) == (status, True)
    assert len(list(tmp_path.iterdir())) == ("-o" in words and not status)


def test_text_loads_no_library_for_pictures_or_documents():
    script = (
        "import sys, unknot as uk\n"
        "str(uk.report(uk.example(), 'CAL_followup ~ group * CAL + age'))\n"
        "print({'matplotlib', 'docx', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
