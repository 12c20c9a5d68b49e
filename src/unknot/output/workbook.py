"""Tables as an Excel workbook, at full precision: a sheet for each, then findings and facts.

Journal tables follow, as they are shown, and the workbook opens at the first of them.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from xlsxwriter import Workbook

from unknot.errors import InputError
from unknot.output.data import flat, to_builtins
from unknot.output.finding import Finding
from unknot.output.tables import Columns, Table, depth, draw, is_ruled, spans
from unknot.output.words import visible

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 1_048_575, 16_384, 32_767
_WIDEST = 70
_LINE_POINTS = 15


def to_workbook(
    tables: Mapping[str, Columns],
    facts: Mapping[str, Any],
    findings: Sequence[Finding],
    shown: Sequence[Table] = (),
) -> bytes:
    sheets = dict(tables)
    if findings:
        keys = ("severity", "code", "variables", "rows", "message", "advice")
        sheets.setdefault("findings", {k: [getattr(each, k) for each in findings] for k in keys})
    if facts:
        sheets["facts"] = {"fact": list(facts), "value": list(facts.values())}
    for name, columns in sheets.items():
        if len(columns) > _MOST_COLUMNS or any(len(c) > _MOST_ROWS for c in columns.values()):
            raise InputError(f"The table '{name}' is too large for Excel. Save as .csv or .json.")
    saved = io.BytesIO()
    with Workbook(saved, {"in_memory": True}) as book:
        for name, columns in sheets.items():
            _fill(book, book.add_worksheet(name), columns)
        for table in shown:
            sheet = book.add_worksheet(f"Table {table.number}")
            _show(book, sheet, table)
            if table is shown[0]:
                sheet.activate()
    return saved.getvalue()


def _fill(book: Any, sheet: Any, columns: Columns) -> None:
    bold = book.add_format({"bold": True, "bottom": 1})
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    sheet.freeze_panes(1, 0)
    for at, (key, values) in enumerate(columns.items()):
        cells = [flat(each) for each in to_builtins(values, strict=True)]
        width = max(10, *(len(each) for each in [key, *cells] if isinstance(each, str)))
        sheet.set_column(at, at, min(width, _WIDEST) + 2, wrapped if width > _WIDEST else None)
        sheet.write_string(0, at, _text(key), bold)
        for row, cell in enumerate(cells, 1):
            if isinstance(cell, str):  # `write` would take "=1+1" for a formula.
                sheet.write_string(row, at, _text(cell))
            elif cell is not None:
                sheet.write(row, at, cell)


def _show(book: Any, sheet: Any, table: Table) -> None:
    """Every cell is text, so that Excel reads no "3 / 12" as a date and no "(0.5)" as -0.5."""
    columns, notes, roles = draw(table)
    last = len(columns) - 1
    runs = spans(columns)
    top = 2 if runs else 1

    def put(row: int, first: int, last: int, text: str, **style: Any) -> None:
        format = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top", **style})
        if last > first:
            sheet.merge_range(row, first, row, last, "", format)
        sheet.write_string(row, first, _text(text), format)

    widths = [min(max(map(len, [c.heading, *c.cells])), _WIDEST) + 4 for c in columns]
    for text, run in runs:
        short = min(len(text), _WIDEST) + 4 - sum(widths[run])
        widths[run.start] += max(short, 0)
        style = {"bold": True, "align": "center", "top": 1, "bottom": int(bool(text))}
        put(1, run.start, run.stop - 1, text, **style)
    for at, column in enumerate(columns):
        align = "center" if column.centred else "right" if column.numeric else "left"
        sheet.set_column(at, at, widths[at])
        put(top, at, at, column.heading, bold=True, align=align, top=int(not runs), bottom=1)
        for row, (cell, role) in enumerate(zip(column.cells, roles, strict=True)):
            rules = {"top": int(is_ruled(roles, row)), "bottom": int(row + 1 == len(roles))}
            stub = {} if at else {"bold": role == "heading", "indent": depth(role)}
            put(top + 1 + row, at, at, cell, align=align, **rules, **stub)
    for row, text in [(0, table.title), *enumerate(notes, top + 1 + len(roles))]:
        put(row, 0, last, text, bold=not row)
        # Excel does not fit the height of merged cells to their text.
        sheet.set_row(row, _LINE_POINTS * (1 + len(text) // sum(widths)))
    sheet.hide_gridlines(2)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.fit_to_pages(1, 0)


def _text(text: str) -> str:
    text = "\n".join(map(visible, text.split("\n")))
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as XML.
        text += " "
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…"
