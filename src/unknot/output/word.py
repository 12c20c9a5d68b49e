"""Blocks as a Word document, in named styles so that a journal's template can restyle it."""

import io
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from docx import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Mm, Pt, RGBColor

from unknot.output.blocks import (
    Block,
    Blocks,
    Bullets,
    Callout,
    Chart,
    Command,
    Heading,
    Text,
    flatten,
)
from unknot.output.images import embedded
from unknot.output.layout import TABLE_POINTS
from unknot.output.tables import Table, draw
from unknot.output.word_tables import add_table, add_table_style, element
from unknot.output.words import visible

_WIDTH, _TALLEST = 6.5, 8.0
"""In inches. The text fits on both A4 and US Letter."""
_FONT = "Arial"
_COLOURS = {"serious": "D55E00", "caution": "E69F00", "note": "0072B2"}
_HEADINGS = {1: "Title", 2: "Heading 1", 3: "Heading 2"}
_STYLES = {  # Size, space before and space after in points, and colour.
    "Normal": (10, 0, 6, "000000"),
    "Title": (17, 0, 10, "000000"),
    "Heading 1": (14, 18, 4, "000000"),
    "Heading 2": (11, 12, 4, "000000"),
    "Caption": (9, 8, 6, "000000"),
    "Remark": (9, 0, 6, "505050"),
    "Command": (9, 0, 6, "000000"),
    "Table Text": (TABLE_POINTS, 1.5, 1.5, "000000"),
    "Table Number": (TABLE_POINTS, 1.5, 1.5, "000000"),
    "Table Figures": (TABLE_POINTS, 1.5, 1.5, "000000"),
    "Table Note": (8, 0, 4, "000000"),
    "After Table": (4, 0, 2, "000000"),
    **{each.capitalize(): (10, 10, 6, "000000") for each in _COLOURS},
}


def to_word(blocks: Blocks) -> bytes:
    document = _blank()
    has_numbers = any(isinstance(each, Table) and each.number for each in flatten(blocks))
    _Writer(document, has_numbers).all(blocks)
    document.core_properties.title = document.paragraphs[0].text[:255]
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


@dataclass(frozen=True)
class _Writer:
    document: Any
    has_numbers: bool
    """Whether some tables have numbers of their own. The others then get none."""
    numbers: Counter[str] = field(default_factory=Counter)

    def all(self, blocks: Blocks) -> None:
        flat = list(flatten(blocks))
        for before, block, after in zip([None, *flat], flat, [*flat[1:], None], strict=False):
            uncaptioned = isinstance(after, Table) and not after.caption
            if (
                isinstance(block, Heading)
                and block.level > 1
                and uncaptioned
                and not (self.has_numbers or block.new_page)
            ):
                self._table_caption(block.text)
                continue
            self._one(block)
            if isinstance(before, Heading) and isinstance(block, Text) and block.quiet:
                self.document.paragraphs[-1].paragraph_format.keep_with_next = True  # A lead-in.

    def _one(self, block: Block) -> None:
        add = self.document.add_paragraph
        match block:
            case Heading(text, level, new_page):
                heading = add(visible(text), _HEADINGS[level])
                heading.paragraph_format.page_break_before = new_page or None
            case Bullets(items):
                for item in items:
                    add(visible(item), "List Bullet")
            case Text(text, quiet):
                add(visible(text), "Remark" if quiet else None)
            case Command(text):
                add(visible(text), "Command")
            case Callout(severity, headline, body):
                add(f"{severity.capitalize()}: {visible(headline)}", severity.capitalize())
                self.all(body)
            case Chart():
                self._figure(block)
            case Table(caption=caption, number=number):
                columns, notes, roles = draw(block)
                if caption or number:
                    self._table_caption(caption, number)
                add_table(self.document, columns, roles, _WIDTH, has_notes=bool(notes))
                for note in notes:
                    add(visible(note), "Table Note" if number else "Remark")

    def _table_caption(self, text: str, number: int | None = None) -> None:
        if number:
            self.numbers["Table"] = number - 1
        if number or not self.has_numbers:
            paragraph = self._caption("Table", text)
        else:
            paragraph = self.document.add_paragraph(visible(text), "Caption")
        paragraph.paragraph_format.keep_with_next = True

    def _figure(self, chart: Chart) -> None:
        image = embedded(chart)
        paragraph = self.document.add_paragraph()
        scale = min(1, _WIDTH / image.width, _TALLEST / image.height)
        shape = paragraph.add_run().add_picture(io.BytesIO(image.png), Inches(image.width * scale))
        shape._inline.docPr.set("descr", visible(chart.description))
        paragraph.paragraph_format.keep_with_next = True
        paragraph.paragraph_format.space_before = Pt(8)
        paragraph.paragraph_format.space_after = 0
        self._caption("Figure", chart.title)

    def _caption(self, kind: str, text: str) -> Any:
        """The number is a field, so Word renumbers it when it is pasted into a paper."""
        self.numbers[kind] += 1
        paragraph = self.document.add_paragraph(f"{kind} ", "Caption")
        _add_field(paragraph, f"SEQ {kind} \\* ARABIC", str(self.numbers[kind]))
        paragraph.add_run(f". {visible(text)}")
        return paragraph


def _add_field(paragraph: Any, instruction: str, shown: str) -> None:
    start, code, middle = (paragraph.add_run()._r for _ in range(3))
    paragraph.add_run(shown)
    code.append(element("instrText", inner=instruction))
    for run, kind in ((start, "begin"), (middle, "separate"), (paragraph.add_run()._r, "end")):
        run.append(element("fldChar", f'w:fldCharType="{kind}"'))


def _blank() -> Any:
    document: Any = Document()
    about = document.core_properties
    about.author = about.comments = about.last_modified_by = ""
    about.created = about.modified = datetime.now(UTC)
    for setting in document.settings.element.xpath(
        "//w:compatSetting[@w:name='compatibilityMode']"
    ):
        setting.set(f"{{{setting.nsmap['w']}}}val", "15")  # Or Word opens it as an old file.
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = (page.page_width - Inches(_WIDTH)) // 2
    page.top_margin = page.bottom_margin = Mm(20)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _add_field(footer, "PAGE", "1")
    _add_styles(document.styles)
    add_table_style(document.styles)
    return document


def _add_styles(styles: Any) -> None:
    for severity, colour in _COLOURS.items():  # Word wants a border before the other settings.
        style = styles.add_style(severity.capitalize(), WD_STYLE_TYPE.PARAGRAPH)
        style.font.bold = style.paragraph_format.keep_with_next = True
        rule = f'<w:left w:val="single" w:sz="24" w:space="6" w:color="{colour}"/>'
        style.element.pPr.append(element("pBdr", inner=rule))
    for name, (size, before, after, colour) in _STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        for themed in style.element.xpath("w:rPr/w:rFonts"):
            themed.getparent().remove(themed)
        style.font.name = "Consolas" if name == "Command" else _FONT
        style.font.size = Pt(size)
        style.font.color.rgb = RGBColor.from_string(colour)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
        spacing.line_spacing = 1
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles["Table Figures"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
