"""A journal table has the same cells, groups and number in every format."""

import io
from math import inf, nan

import docx
import openpyxl
import pytest
from markdown_it import MarkdownIt

from unknot.output import cells
from unknot.output.blocks import Heading
from unknot.output.markdown import to_markdown
from unknot.output.tables import Column, Spanner, Table
from unknot.output.terminal import to_text
from unknot.output.web import to_html
from unknot.output.word import to_word
from unknot.output.workbook import to_workbook

LABELS = ["Habits", "Smoking", "never", "=daily", "N"]
EFFECTS = ["", "", "Reference", "1.43 (1.12 to 1.83)", "3 / 12"]
TABLE = Table(
    {"label": LABELS, "effect": [cells.Figures(each) if each else None for each in EFFECTS]},
    ["label", Spanner("Adjusted", [Column("effect", "OR")])],
    caption="Odds",
    notes=["A note."],
    roles=["heading", "plain", "level", "level", "summary"],
    number=2,
)


def test_in_a_terminal():
    assert to_text([TABLE]).split("\n") == [
        "Table 2. Odds",
        "          ---- Adjusted -----",
        "                           OR",
        "Habits",
        "Smoking",
        "  never             Reference",
        "  =daily  1.43 (1.12 to 1.83)",
        "",
        "N                      3 / 12",
        "",
        "A note.",
    ]


def test_in_html_and_markdown():
    page = to_html([TABLE])
    assert "<caption>Table 2. Odds</caption>" in page
    assert '<tr class="level"><td class="short">never<' in page
    assert '<tr class="ruled"><td class="short">N<' in page
    page = MarkdownIt().enable("table").render(to_markdown([TABLE]))
    assert "<strong>Table 2. Odds</strong>" in page
    assert "<td><strong>Habits</strong></td>" in page
    assert '<td>\u2003never</td>\n<td style="text-align:center">Reference' in page


def test_in_word_only_journal_tables_are_numbered():
    other = Table({"n": [1]}, caption="Rows")
    word = docx.Document(io.BytesIO(to_word([Heading("Title", 1), other, TABLE])))
    captions = [each.text for each in word.paragraphs if each.style.name == "Caption"]
    assert captions == ["Rows", "Table 2. Odds"]
    labels, effects = (column.cells[2:] for column in word.tables[1].columns)
    assert [cell.text for cell in effects] == EFFECTS
    indents = [bool(cell.paragraphs[0].paragraph_format.left_indent) for cell in labels]
    assert indents == [False, False, True, True, False]


def test_a_workbook_holds_it_as_text_after_the_data():
    saved = to_workbook({"data": {"x": [0.5]}}, {"n": 1}, [], [TABLE])
    book = openpyxl.load_workbook(io.BytesIO(saved))
    assert book.sheetnames == ["data", "facts", "Table 2"]
    sheet = book.active
    assert [cell.value or "" for cell in sheet["A"]] == [
        "Table 2. Odds",
        "",
        "",
        *LABELS,
        "A note.",
    ]
    assert [cell.value or "" for cell in sheet["B"][1:8]] == ["Adjusted", "OR", *EFFECTS]
    assert (sheet["A7"].data_type, sheet["A7"].alignment.indent) == ("s", 1)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (cells.count_percent(1200, 4800), "1,200 (25.0)"),
        (cells.count_percent(1, 5000), "1 (<0.1)"),
        (cells.count_percent(4999, 5000), "4,999 (>99.9)"),
        (cells.count_percent(0, 0), "0"),
        (cells.mean_sd(43.66, 4.21, cells.decimals_for(4.21)), "43.7 (4.2)"),
        (cells.median_iqr(20, 10, 30.4, 0), "20 [10, 30]"),
        (cells.with_interval(0.971, 0.7234, 1.3, True), "0.97 (0.72 to 1.30)"),
        (cells.with_interval(1.43, 1.002, 2.04, True), "1.43 (1.002 to 2.04)"),
        (cells.with_interval(1.021, 1.018, 1.024, True), "1.021 (1.018 to 1.024)"),
        (cells.with_interval(-3.456, -4.41, -2.5, False), "-3.5 (-4.4 to -2.5)"),
        (cells.with_interval(1, 0.004, 1.996, False), "1.0 (0.004 to 2.0)"),
        (cells.with_interval(2, 0.5, inf, True), "2.00 (0.50 to infinite)"),
        (cells.with_interval(nan, nan, nan, True), "–"),
        (cells.starred("1.2", 0.05, (0.1, 0.05)), "1.2*"),
        (cells.starred("1.2", nan, (0.1, 0.05)), "1.2"),
    ],
)
def test_cells(cell, text):
    assert cell == text
