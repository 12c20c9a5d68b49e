"""Intervals, spanners, captions and notes, in each format."""

import io

import docx
import numpy as np
from markdown_it import MarkdownIt

from unknot.output.blocks import Heading
from unknot.output.markdown import to_markdown
from unknot.output.tables import Column, Interval, Spanner, Table, draw
from unknot.output.terminal import to_text
from unknot.output.web import to_html
from unknot.output.word import to_word

DATA = {
    "label": ["never", "daily", "age", "copy"],
    "odds_ratio": ["reference", 4.0, 1.021, np.nan],
    "ratio_low": [None, 1.0004, 1.018, np.nan],
    "ratio_high": [None, 16.0, 1.024, np.nan],
    "p_value": [None, 0.04996, 1e-9, np.nan],
}
RATIO = [Column("odds_ratio", "OR"), Interval(0.9, "ratio_low", "ratio_high")]
TABLE = Table(
    DATA, ["label", Spanner("<b>", RATIO), None, "p_value"], caption="<i>", notes=["<u>", None]
)


def test_in_a_terminal():
    assert to_text([TABLE]).split("\n") == [
        "<i>",
        "       ---------- <b> -----------",
        "              OR           90% CI        p",
        "never  reference",
        "daily       4.00  1.0004 to  16.0  0.04996",
        "age        1.021   1.018 to 1.024   <0.001",
        "copy           –                –        –",
        "",
        "<u>",
    ]


def test_in_html():
    page = to_html([TABLE])
    assert "<caption>&lt;i&gt;</caption>" in page
    assert 'colspan="2">&lt;b&gt;</th>' in page
    assert ">1.0004 to 16.0</td>" in page
    assert ">&lt;u&gt;</p>" in page


def test_in_markdown():
    page = MarkdownIt().enable("table").render(to_markdown([TABLE]))
    assert "<strong>&lt;i&gt;</strong>" in page
    assert ">&lt;b&gt;: 90% CI</th>" in page
    assert ">1.0004 to 16.0</td>" in page
    assert "<p>&lt;u&gt;</p>" in page


def test_in_word():
    word = docx.Document(io.BytesIO(to_word([Heading("Title", 1), Heading("Part"), TABLE])))
    assert [p.text for p in word.paragraphs if p.text] == ["Title", "Part", "Table 1. <i>", "<u>"]
    rows = [[cell.text for cell in row.cells] for row in word.tables[0].rows]
    assert rows[:2] == [["", "<b>", "<b>", ""], ["", "OR", "90% CI", "p"]]
    assert rows[3] == ["daily", "4.00", "1.0004 to 16.0", "0.04996"]


def test_a_spanner_wider_than_its_columns_wraps():
    table = Table({"n": [1234567]}, [Spanner("before pruning", ["n"])])
    assert to_text([table]).split("\n") == [" before -", " pruning", "     rows", "1,234,567"]


def test_rows_are_chosen_and_then_cut_with_a_note():
    (column,), notes, _ = draw(Table(DATA, ["label"], rows=[2, 0, 1], most=2))
    assert (column.cells, notes) == (["age", "never"], ["Only the first 2 of 3 are shown."])
    assert not draw(Table(DATA, most=4)).notes
