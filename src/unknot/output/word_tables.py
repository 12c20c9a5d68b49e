"""Word tables as journals set them: three rules, no grid, and numbers to the right."""

from collections.abc import Sequence
from html import escape
from typing import Any

from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from unknot.output.layout import TABLE_POINTS, lay_out
from unknot.output.tables import DrawnColumn, Role, depth, is_ruled, leads_on, spans

_TWIPS = 20
"""To the point. Every width below is in these."""
_MARGIN = 80
_INDENT = 180
_KEPT_TOGETHER = 25


def element(tag: str, attributes: str = "", inner: str = "") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inner}</w:{tag}>")


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def add_table_style(styles: Any) -> None:
    margins = "".join(f'<w:{side} w:w="{_MARGIN}" w:type="dxa"/>' for side in ("left", "right"))
    rules = f"<w:tblBorders>{_rule('top', 8)}{_rule('bottom', 8)}</w:tblBorders>"
    style = styles.add_style("Journal", WD_STYLE_TYPE.TABLE).element
    style.append(element("tblPr", inner=f"{rules}<w:tblCellMar>{margins}</w:tblCellMar>"))


def add_table(
    document: Any,
    columns: Sequence[DrawnColumn],
    roles: Sequence[Role],
    inches: float,
    has_notes: bool,
) -> None:
    for panel, widths, points in lay_out(columns, roles, 72 * inches):
        twips = [int(_TWIPS * width) for width in widths]
        # As one piece of XML: cell by cell, python-docx takes seconds over a few hundred rows.
        table = element("tbl", inner=_table(panel, roles, twips, points, has_notes))
        gap = document.add_paragraph(style="After Table")
        gap.paragraph_format.keep_with_next = has_notes or None
        gap._p.addprevious(table)


def _table(
    columns: Sequence[DrawnColumn],
    roles: Sequence[Role],
    widths: Sequence[int],
    points: int,
    has_notes: bool,
) -> str:
    size = f'<w:sz w:val="{2 * points}"/>' if points < TABLE_POINTS else ""
    styles = list(map(_style, columns))
    body = list(zip(*(column.cells for column in columns), strict=True))

    def heading(text: str, width: int, style: str, span: int = 1, spanner: bool = False) -> str:
        """Bold and ruled here, since a table's style could reach only the first row of them."""
        rule = '<w:bottom w:val="nil"/>' if spanner and not text else _rule("bottom", 4)
        layout = f'<w:gridSpan w:val="{span}"/><w:tcBorders>{rule}</w:tcBorders>'
        placing = '<w:keepNext/><w:jc w:val="center"/>' if spanner else "<w:keepNext/>"
        return _cell(
            text, width, f'{layout}<w:vAlign w:val="bottom"/>', style, placing, f"<w:b/>{size}"
        )

    spanners = [
        heading(text, sum(widths[run]), "TableText", len(widths[run]), spanner=True)
        for text, run in spans(columns)
    ]
    headings = list(map(heading, [column.heading for column in columns], widths, styles))
    rows = [_row(cells, "<w:tblHeader/>") for cells in (spanners, headings) if cells]
    if body and not any(column.heading or column.spanner for column in columns):
        rows = []
    held = len(body) - 1 if len(body) < _KEPT_TOGETHER else 2
    for at, texts in enumerate(body):
        is_kept = at < held or leads_on(roles, at) or (has_notes and at + 2 >= len(body))
        placing = "<w:keepNext/>" if is_kept else ""
        rule = f"<w:tcBorders>{_rule('top', 4)}</w:tcBorders>" if is_ruled(roles, at) else ""
        indent = f'<w:ind w:left="{_INDENT * depth(roles[at])}"/>' if depth(roles[at]) else ""
        bold = "<w:b/>" if roles[at] == "heading" else ""
        first = _cell(texts[0], widths[0], rule, styles[0], placing + indent, bold + size)
        rest = zip(texts[1:], widths[1:], styles[1:], strict=True)
        cells = [_cell(text, width, rule, style, placing, size) for text, width, style in rest]
        rows.append(_row([first, *cells]))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tblPr><w:tblStyle w:val="Journal"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}"
    )


def _style(column: DrawnColumn) -> str:
    return "TableFigures" if column.centred else "TableNumber" if column.numeric else "TableText"


def _row(cells: Sequence[str], settings: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{settings}</w:trPr>{''.join(cells)}</w:tr>"


def _cell(text: str, width: int, layout: str, style: str, placing: str, font: str) -> str:
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{layout}</w:tcPr>'
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{placing}<w:rPr>{font}</w:rPr></w:pPr>'
        f'<w:r><w:rPr>{font}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'
        "</w:p></w:tc>"
    )
