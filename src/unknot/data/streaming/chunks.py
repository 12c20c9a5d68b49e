"""A text file that is read a chunk at a time: once to learn its shape, and then for each pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from unknot import limits
from unknot.data.cells.missing_codes import notes_on, unmatched
from unknot.data.cells.numerals import parse_plain, with_all_digits
from unknot.data.cells.types import cleaned
from unknot.data.formats.delimited import SMALL, Layout, read_grid, refuse_ragged
from unknot.data.formats.files import Content, fetch
from unknot.data.formats.footer import Footer
from unknot.data.formats.grids import (
    aside_notes,
    end_of,
    is_filled,
    name_columns,
    parts_of,
    skipped_note,
)
from unknot.data.formats.header import numeric_columns
from unknot.data.formats.subtotals import find_subtotals, labelled_rows
from unknot.data.options import Options
from unknot.data.streaming.pieces import Piece, Schema
from unknot.data.streaming.tables import Typing
from unknot.data.variables import Array
from unknot.progress import progress

CHUNK = 48 * 2**20
"""Bytes in a chunk."""

_LONGEST_QUOTE = 2**18

_Load = Callable[[], Content]


def is_large(content: Content, layout: Layout) -> bool:
    """Whether the file's text, or the numbers in it, would be too much to hold."""
    lines = content.head.count(b"\n") * content.size / len(content.head)
    return max(lines * len(layout.heading.names), content.size / 9) > limits.CELLS_IN_MEMORY


@dataclass
class _Scan:
    """What one reading of the whole file shows."""

    absent: Sequence[str]
    """The missing codes that no cell has."""
    chunks: list[tuple[_Load, range]] = field(default_factory=list)
    """Each with its rows' places among those above the footer."""
    top: pl.DataFrame = field(default_factory=pl.DataFrame)
    footer: Footer = field(default_factory=lambda: Footer(0))
    skipped: int = 0
    text: set[int] = field(default_factory=set)
    filled: set[int] = field(default_factory=set)
    labelled: dict[tuple[int, str], list[Array]] = field(default_factory=dict)


def text_piece(content: Content, layout: Layout, options: Options) -> Piece:
    heading, table = layout.heading, layout.notation
    mark, unchanged = table.evident(options), content.watch()
    scan = _scanned(content, layout, options)

    def whole_chunks() -> Iterator[pl.DataFrame]:
        yield scan.top
        for load, rows in scan.chunks[1:]:
            yield read_grid(load(), layout, options)[0].cells[: len(rows)]

    def described(at: int) -> str:
        load, rows = next(each for each in scan.chunks if int(at) in each[1])
        return read_grid(load(), layout, options)[0].described(at - rows.start)

    labelled = {key: np.concatenate(rows) for key, rows in scan.labelled.items()}
    parts = parts_of(whole_chunks, heading, scan.top.width, options, table)
    aside = find_subtotals(labelled, parts, scan.footer.height, described)

    def data(cells: pl.DataFrame, rows: range) -> pl.DataFrame:
        own = aside[(aside >= rows.start) & (aside < rows.stop)] - rows.start
        return cells[np.delete(np.arange(len(rows)), own)] if len(own) else cells[: len(rows)]

    chunks = scan.chunks
    columns, notes = name_columns(
        heading.names, data(scan.top, chunks[0][1]), scan.filled.__contains__
    )
    notes += aside_notes(aside, scan.footer, described) + notes_on(scan.absent, options, table)
    places = dict(columns)

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        as_text = {places[name]: kind == pl.String for name, kind in wanted.items()}
        for load, rows in chunks:
            unchanged()
            cells = data(read_grid(load(), layout, options, as_text)[0].cells, rows)
            yield pl.DataFrame(
                cells[str(at)] if is_text else _numbers(cells[str(at)], mark, options)
                for at, is_text in as_text.items()
            )

    return Piece(
        tuple(name for name, _ in columns),
        {name: pl.String() if at in scan.text else pl.Float64() for name, at in columns},
        scan.footer.height - len(aside),
        frames,
        (*layout.notes, *heading.notes, *skipped_note(scan.skipped), *notes),
        Typing(options, table),
    )


def _scanned(content: Content, layout: Layout, options: Options) -> _Scan:
    heading, mark = layout.heading, layout.notation.evident(options)
    scan, numeric = _Scan(options.missing), numeric_columns(heading.sample)
    for chunk, load, is_last in _chunks(content, layout):
        grid, widths = read_grid(chunk, layout, options)
        footer = end_of(grid, heading) if is_last else Footer(grid.cells.height)
        refuse_ragged(grid, widths[: footer.height], heading, content.name)
        cells, start = grid.cells[: footer.height], scan.footer.height
        if not scan.chunks:
            scan.top = cells
        scan.chunks.append((load, range(start, start + len(cells))))
        scan.footer = footer._replace(height=start + len(cells))
        scan.skipped += grid.skipped_above(len(cells)) if is_last else len(grid.skipped)
        scan.absent = unmatched(scan.absent, cells, options, layout.notation)
        for key, rows in labelled_rows(cells, numeric, start).items():
            scan.labelled.setdefault(key, []).append(rows)
        for at, column in enumerate(cells):
            if at not in scan.text and _numbers(column, mark, options) is None:
                scan.text.add(at)
            if not heading.names[at] and is_filled(column):
                scan.filled.add(at)
    return scan


def _numbers(column: pl.Series, mark: str | None, options: Options) -> pl.Series | None:
    """The cells as numbers, if they are all plain ones that a double can hold."""
    if column.dtype != pl.String:
        return column
    cells = cleaned(column, options)
    numbers = parse_plain(cells, mark or ".")
    is_plain = numbers.count() == cells.count() and (mark or not cells.count())
    return numbers if is_plain and with_all_digits(cells, numbers).dtype.is_float() else None


def _chunks(content: Content, layout: Layout) -> Iterator[tuple[Content, _Load, bool]]:
    """Each with how to load it again, and whether it is the last. Some files are all one chunk."""
    path, size = content.whole, content.size
    if not (layout.cuttable and isinstance(path, Path)):
        yield content, partial(_whole, content.origin or content), True
        return
    before, count = 0, max(1, round(size / CHUNK))
    with path.open("rb") as file:
        for at in progress(range(1, count + 1), "Scanning"):
            if (start := file.tell()) < (end := size * at // count):
                data = _whole_rows(file, end)
                load = partial(_part, content.name, path, start, len(data), before)
                yield Content(content.name, data[:SMALL], data, before), load, file.tell() == size
                before += data.count(b"\n")


def _whole_rows(file: BinaryIO, end: int) -> bytes:
    """From where the file stands to the first line end, at or after `end`, outside quotes."""
    start, end = file.tell(), file.seek(end - 1) + len(file.readline())
    file.seek(start)
    data, more = file.read(end - start), b""
    quotes = data.count(b'"') if b'"' in data else 0
    while quotes % 2 and len(more) < _LONGEST_QUOTE and (line := file.readline()):
        more, quotes = more + line, quotes + line.count(b'"')
    if quotes % 2:  # The mark stands for inches, or is a fault that the reader will name.
        file.seek(end)
        return data
    return data + more


def _whole(file: Path | Content) -> Content:
    return fetch(str(file)) if isinstance(file, Path) else file


def _part(name: str, path: Path, start: int, size: int, before: int) -> Content:
    with path.open("rb") as file:
        file.seek(start)
        data = file.read(size)
    return Content(name, data[:SMALL], data, before)
