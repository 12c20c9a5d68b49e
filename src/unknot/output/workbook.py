"""Tables as an Excel workbook, at full precision: a sheet for each, then findings and facts."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from xlsxwriter import Workbook

from unknot.errors import InputError
from unknot.output.data import flat, to_builtins
from unknot.output.finding import Finding
from unknot.output.tables import Columns
from unknot.output.words import visible

_MOST_ROWS, _MOST_COLUMNS, _MOST_LETTERS = 1_048_575, 16_384, 32_767
_WIDEST = 70


def to_workbook(
    tables: Mapping[str, Columns], facts: Mapping[str, Any], findings: Sequence[Finding]
) -> bytes:
    sheets = dict(tables)
    if findings:
        keys = ("severity", "code", "variables", "rows", "message", "advice")
        sheets.setdefault("findings", {k: [getattr(each, k) for each in findings] for k in keys})
    sheets["facts"] = {"fact": list(facts), "value": list(facts.values())}
    for name, columns in sheets.items():
        if len(columns) > _MOST_COLUMNS or any(len(c) > _MOST_ROWS for c in columns.values()):
            raise InputError(f"The table '{name}' is too large for Excel. Save as .csv or .json.")
    saved = io.BytesIO()
    with Workbook(saved, {"in_memory": True}) as book:
        for name, columns in sheets.items():
            _fill(book, book.add_worksheet(name), columns)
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


def _text(text: str) -> str:
    text = "\n".join(map(visible, text.split("\n")))
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass it on as XML.
        text += " "
    return text if len(text) <= _MOST_LETTERS else text[: _MOST_LETTERS - 1] + "…"
