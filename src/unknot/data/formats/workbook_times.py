"""Durations in a workbook, which the reader takes for dates or times of day."""

import io
import re
import zipfile
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

Cells = list[list[Any]]

_LONGEST = 366
"""Days. A serial number nearer to zero than this is a duration, and not a date in 1900."""

_ORIGINS = {1900: datetime(1899, 12, 30), 1904: datetime(1904, 1, 1)}

_OPEN_DOCUMENT = re.compile(r"(-?)P(?:(\d+)D)?T(\d+)H(\d+)M(\d+(?:\.\d+)?)S")
_XLS_STYLES = re.compile(rb"(?:\xe0\x00\x14\x00.{20}){15,}", re.DOTALL)
"""The run of XF records, 24 bytes each. Bytes 6 and 7 choose the number format."""


def restore_times(values: Cells, serials: Callable[[], Cells]) -> None:
    """Under h:mm, -6 hours is read as 18:00, and 36 hours as noon on 1900-01-01.

    `serials` gives the same cells as the numbers that are stored.
    """
    if not any(_is_unsure(cell) for row in values for cell in row):
        return
    columns: dict[int, list[tuple[list[Any], float]]] = {}
    origin = _ORIGINS[1900]
    for row, numbers in zip(values, serials(), strict=True):
        for at, (cell, serial) in enumerate(zip(row, numbers, strict=True)):
            if isinstance(cell, date | time) and isinstance(serial, int | float):
                columns.setdefault(at, []).append((row, serial))
                # Counting back by the serial number leads to the day that the workbook starts on.
                if isinstance(cell, date) and (cell - timedelta(serial)).year > 1900:
                    origin = _ORIGINS[1904]
    for at, cells in columns.items():
        durations = 2 * sum(abs(serial) < _LONGEST for _, serial in cells) > len(cells)
        for row, serial in cells:
            if durations and abs(serial) < 10 * _LONGEST:
                row[at] = timedelta(days=serial)
            elif serial < 0:
                row[at] = origin + timedelta(days=serial)


def _is_unsure(cell: Any) -> bool:
    return type(cell) is time or (isinstance(cell, date) and cell.year in _ORIGINS)


def without_formats(data: bytes) -> bytes:
    """A copy of a workbook in which no number is formatted as a date or a time."""
    if not data.startswith(b"PK"):
        return _XLS_STYLES.sub(_general, data, count=1)
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(copy, "w") as plain:
        for name in book.namelist():
            if not re.search(r"(?i)styles\.(xml|bin)$", name):
                plain.writestr(name, book.read(name))
    return copy.getvalue()


def _general(styles: re.Match[bytes]) -> bytes:
    records = bytearray(styles[0])
    records[6::24] = records[7::24] = bytes(len(records) // 24)
    return bytes(records)


def open_document_duration(text: str) -> timedelta | None:
    """Those that are negative, or a day or longer, are left as text such as PT36H00M00S."""
    if not (found := _OPEN_DOCUMENT.fullmatch(text)):
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
    length = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    return -length if found[1] else length
