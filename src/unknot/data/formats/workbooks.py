"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import time, timedelta
from typing import Any

import numpy as np
import polars as pl
import python_calamine as calamine

from unknot.audience import advice
from unknot.data.cells.columns import in_days
from unknot.data.cells.numerals import find_notation
from unknot.data.formats.body import from_grid
from unknot.data.formats.files import Content, check_unpacked, damage, password_error
from unknot.data.formats.grids import Grid, text_frame
from unknot.data.formats.header import Row, find_header, first_rows, numeric_columns
from unknot.data.formats.workbook_times import (
    Cells,
    open_document_duration,
    restore_times,
    without_formats,
)
from unknot.data.options import Options
from unknot.data.questions import way_out, which_sheet
from unknot.data.source import Source
from unknot.errors import InputError, nearest
from unknot.notes import Note

CELLS = 200_000_000
"""Cells in the rectangle that an xlsx sheet spans. Empty ones take memory too."""

_NOTES = re.compile(
    r"\b(notes?|read ?me|about|info|cover|contents|code ?book|dictionary|legend|metadata)\b", re.I
)

_ENCRYPTED = re.compile(
    "EncryptedPackage".encode("utf-16-le") + rb"|\x09\x08\x10\x00.{16}(\x86\0\0\0)?\x2f\x00",
    re.DOTALL,
)
"""The stream that holds an encrypted xlsx, or the FILEPASS record at the start of an xls."""


def read_workbook(content: Content, options: Options) -> Source:
    with damage(content.name, "a workbook"):
        data = _checked(content)
        book = _book(content.name, data)
        names = book.sheet_names
        sheet = _find(book) if options.sheet is None else _named(book, options.sheet)
        values: Cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        restore_times(values, lambda: _serials(content.name, data, sheet.name))
        notes = _unmerge(sheet, values)
    if options.sheet is None and len(names) > 1:
        other = next(name for name in names if name != sheet.name)
        wording = "Sheet '{sheet}' was read, of {count}.{way_out}"
        hint = advice(f" For another, {way_out('sheet', other)}.")
        choice = {"way_out": hint, "question": which_sheet(names)}
        notes.insert(0, Note("sheet", wording, sheet=sheet.name, count=len(names), **choice))
    source = _from_values(values, options, f"sheet '{sheet.name}' of {content.name}")
    return replace(source, notes=(*notes, *source.notes))


def list_sheets(content: Content) -> tuple[str, ...]:
    with damage(content.name, "a workbook"):
        return tuple(_book(content.name, _checked(content)).sheet_names)


def _checked(content: Content) -> bytes:
    data = content.read()
    if data.startswith(b"PK"):
        _check_archive(content.name, data)
    return data


def _book(name: str, data: bytes) -> calamine.CalamineWorkbook:
    """Given bytes, the reader tries each format in turn, and keeps no cause of failure."""
    try:
        return calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    except calamine.CalamineError:
        if not data.startswith(b"PK"):
            if _ENCRYPTED.search(data):
                raise password_error(name) from None
            raise
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.namelist()
            manifest = "META-INF/manifest.xml"
            if manifest in members and b"encryption-data" in archive.read(manifest):
                raise password_error(name) from None
        if any(re.match(r"(?i)xl[/\\]|content\.xml$", member) for member in members):
            raise
        raise InputError(
            f"{name} is a zip archive or a document, not a workbook. Unpack it."
        ) from None


def _serials(name: str, data: bytes, sheet: str) -> Cells:
    return _open(_book(name, without_formats(data)), sheet).to_python(skip_empty_area=False)


def _from_values(values: Cells, options: Options, file: str) -> Source:
    rows = [Row(at + 1, [_spelt(value) for value in row]) for at, row in enumerate(values)]
    header = find_header(rows, options, file, "sheet row")
    body = rows[header.sample[0].line - 1 :]
    filled = [row for row in body if any(row.cells)]

    def stored(at: int) -> pl.Series:
        cells = (values[row.line - 1][at] for row in filled)
        numbers = [float(cell) if type(cell) in (int, float) else None for cell in cells]
        return pl.Series(numbers, dtype=pl.Float64)

    grid = Grid(
        text_frame([row.cells for row in filled], len(header.names)),
        np.array([row.line for row in filled]),
        np.array([row.line for row in body if not any(row.cells)]),
        stored=stored,
    )
    # Only what was typed as text shows how its writer marks decimals.
    text = (cell for row in header.sample for cell in values[row.line - 1] if type(cell) is str)
    return from_grid(grid, header, find_notation(text, options))


def _spelt(value: Any) -> str:
    if isinstance(value, calamine.CellError):
        return "#N/A"
    if type(value) is str and (duration := open_document_duration(value)) is not None:
        value = duration
    if isinstance(value, time | timedelta):
        minutes, seconds = divmod(round(abs(days := in_days(value)) * 86_400, 3), 60)
        sign = "-" if days < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(value).removesuffix(".0") if type(value) is float else str(value).strip()


def _open(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _named(book: calamine.CalamineWorkbook, wanted: str | int) -> calamine.CalamineSheet:
    names = book.sheet_names
    if isinstance(wanted, str):
        for name in sorted(names, key=lambda name: name != wanted):
            if name.strip().casefold() == wanted.strip().casefold():
                return _open(book, name)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return _open(book, names[int(wanted) - 1])
    raise InputError(f"The workbook has no sheet {wanted!r}. {nearest(str(wanted), names)}")


def _find(book: calamine.CalamineWorkbook) -> calamine.CalamineSheet:
    """The first sheet with a table of numbers, or else the fullest. Notes and hidden come last."""
    seen = []
    for each in sorted(
        (each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet),
        key=lambda each: (
            each.visible != calamine.SheetVisibleEnum.Visible,
            bool(_NOTES.search(each.name)),
        ),
    ):
        seen.append(sheet := _open(book, each.name))
        top = sheet.to_python(nrows=100)
        rows = first_rows(Row(0, [_spelt(value) for value in row]) for row in top)
        wide = [row for row in rows if len(row.filled) > 1]
        if len(wide) > 3 and numeric_columns(wide[1:]):
            return sheet
    return max(seen, key=lambda sheet: sheet.height * sheet.width**2)


def _unmerge(sheet: calamine.CalamineSheet, values: Cells) -> list[Note]:
    """A cell merged down several rows stands for each of them, though only the first holds it."""
    repeated = False
    with suppress(calamine.MergedCellsNotSupported):  # OpenDocument's merges are not reported
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
            if left == right and top < len(values) and left < len(values[top]):
                repeated |= values[top][left] != ""
                for row in values[top + 1 : bottom + 1]:
                    row[left] = values[top][left]
    note = Note("merged_cells", "Cells merged down several rows were repeated in each of them.")
    return [note] if repeated else []


def _check_archive(name: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(each.flag_bits & 1 for each in members):
            raise password_error(name)
        check_unpacked(name, sum(each.file_size for each in members))
        for each in members:
            with archive.open(each) as member:
                span = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(2000))
            letters, height = span.groups() if span else (b"", b"0")
            width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
            if width * int(height) > CELLS:
                raise InputError(
                    f"A sheet of {name} reaches cell {letters.decode()}{int(height)}, past the "
                    f"limit of {CELLS:,} cells. Delete the stray rows and columns, or save as CSV."
                )
