"""Word tables as journals set them: three rules, no grid, and numbers to the right."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from unknot.output.glossary import Drawn

TABLE_POINTS, _SMALLEST_POINTS = 9, 7
_TWIPS = 1440
"""To the inch. Every width below is in these."""
_LETTER, _MARGIN = 11 * TABLE_POINTS, 100
_NARROWEST = 20
"""In letters: text is wrapped no tighter."""
_KEPT_TOGETHER = 25


def element(tag: str, attributes: str = "", inner: str = "") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inner}</w:{tag}>")


def add_table_style(styles: Any) -> None:
    def rule(side: str, eighths: int) -> str:
        return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'

    margins = "".join(f'<w:{side} w:w="{_MARGIN}" w:type="dxa"/>' for side in ("left", "right"))
    rules = f"<w:tblBorders>{rule('top', 8)}{rule('bottom', 8)}</w:tblBorders>"
    head = f"<w:rPr><w:b/></w:rPr><w:tcPr><w:tcBorders>{rule('bottom', 4)}</w:tcBorders></w:tcPr>"
    style = styles.add_style("Journal", WD_STYLE_TYPE.TABLE).element
    style.append(element("tblPr", inner=f"{rules}<w:tblCellMar>{margins}</w:tblCellMar>"))
    style.append(element("tblStylePr", 'w:type="firstRow"', head))


def add_table(document: Any, columns: Sequence[Drawn], inches: float) -> None:
    """A wide table is set in smaller type, and split only if that is not enough."""
    columns, room = _with_ranges(columns), int(inches * _TWIPS)
    least = sum(_span(each)[0] for each in columns)
    points = max(min(TABLE_POINTS, TABLE_POINTS * room // least), _SMALLEST_POINTS)
    for panel in _panels(columns, as_if := room * TABLE_POINTS // points):
        widths = [each * points // TABLE_POINTS for each in _widths(panel, as_if)]
        # As one piece of XML: cell by cell, python-docx takes seconds over a few hundred rows.
        table = element("tbl", inner=_table(panel, widths, points))
        document.add_paragraph(style="After Table")._p.addprevious(table)


def _with_ranges(columns: Sequence[Drawn]) -> list[Drawn]:
    """A journal gives the two ends of an interval in one cell."""
    joined: list[Drawn] = []
    for column in columns:
        if column.heading == "to" and joined and joined[-1].heading.endswith(" from"):
            low = joined.pop()
            ends = zip(low.cells, column.cells, strict=True)
            cells = [a if a == b and a in ("", "–") else f"{a} to {b}" for a, b in ends]
            column = Drawn(low.heading.removesuffix(" from"), cells, True)
        joined.append(column)
    return joined


def _span(column: Drawn) -> tuple[int, int]:
    """The least width that a column can be read in, and the width at which nothing wraps."""
    longest = max(map(len, ["", *column.cells]))
    word = min(max(map(len, ["", *column.heading.split()])) + 1, _NARROWEST)  # It is bold.
    least = max(word, longest if column.numeric else min(longest, _NARROWEST))
    most = max(least, longest, len(column.heading) + 1)
    return least * _LETTER + 3 * _MARGIN, most * _LETTER + 3 * _MARGIN


def _panels(columns: Sequence[Drawn], room: int) -> Iterator[list[Drawn]]:
    """Columns that do not fit on the page follow below, beside the first one again."""
    panel = [columns[0]]
    for column in columns[1:]:
        if len(panel) > 1 and sum(_span(each)[0] for each in [*panel, column]) > room:
            yield panel
            panel = [columns[0]]
        panel.append(column)
    yield panel


def _widths(columns: Sequence[Drawn], room: int) -> list[int]:
    """Spare room goes first to the columns that need little, and the rest share what is left."""
    widths, wished = map(list, zip(*map(_span, columns), strict=True))
    order = sorted(range(len(columns)), key=lambda at: wished[at] - widths[at])
    for done, at in enumerate(order):
        widths[at] = min(wished[at], widths[at] + (room - sum(widths)) // (len(order) - done))
    return [width * room // sum(widths) for width in widths] if sum(widths) > room / 2 else widths


def _table(columns: Sequence[Drawn], widths: Sequence[int], points: int) -> str:
    size = f'<w:rPr><w:sz w:val="{2 * points}"/></w:rPr>' * (points < TABLE_POINTS)
    rows = list(zip(*([each.heading, *each.cells] for each in columns), strict=True))

    def row(at: int) -> str:
        held = at < (len(rows) - 1 if len(rows) <= _KEPT_TOGETHER else 3)
        cells = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>'
            f'<w:vAlign w:val="{"top" if at else "bottom"}"/></w:tcPr><w:p><w:pPr>'
            f'<w:pStyle w:val="{"TableNumber" if column.numeric else "TableText"}"/>'
            f"{'<w:keepNext/>' * held}</w:pPr>"
            f'<w:r>{size}<w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p></w:tc>'
            for text, column, width in zip(rows[at], columns, widths, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * (not at)}</w:trPr>{cells}</w:tr>"

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tblPr><w:tblStyle w:val="Journal"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        '<w:tblLayout w:type="fixed"/><w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(map(row, range(len(rows))))}"
    )
