"""A text file that is read a chunk at a time: once to learn its shape, and once for its values."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import polars as pl

from unknot import limits
from unknot.data.cells.declared import Typing
from unknot.data.cells.numerals import Notation, parse_plain, with_all_digits
from unknot.data.cells.types import cleaned
from unknot.data.formats.body import Body
from unknot.data.formats.delimited import SMALL, Layout, read_grid
from unknot.data.formats.files import Content, fetch
from unknot.data.formats.grids import Grid
from unknot.data.streaming.pieces import Piece, Schema
from unknot.data.streaming.spool import Spool
from unknot.progress import progress

CHUNK = 48 * 2**20
"""Bytes in a chunk."""

_LONGEST_QUOTE = 2**18

_Load = Callable[[], Content]


def is_large(content: Content, layout: Layout) -> bool:
    """Whether the file's text, or the numbers in it, would be too much to hold."""
    lines = content.head.count(b"\n") * content.size / len(content.head)
    return max(lines * len(layout.header.names), content.size / 9) > limits.CELLS_IN_MEMORY


def text_piece(content: Content, layout: Layout) -> Piece:
    unchanged = content.watch()
    notation = layout.notation
    body = Body(layout.header, notation)
    text: set[int] = set()
    for chunk, load, is_last in _chunks(content, layout):
        cells = body.add(read_grid(chunk, layout), partial(_reloaded, load, layout), is_last)
        unsure = set(range(cells.width)) - text
        text |= {at for at in unsure if _numbers(cells.to_series(at), notation) is None}
    columns, notes = body.columns(body.top[body.kept(body.grids[0][1])])
    places = dict(columns)

    def parsed(load: Callable[..., Grid], rows: range, wanted: Schema) -> pl.DataFrame:
        as_text = {places[name]: kind == pl.String for name, kind in wanted.items()}
        cells = load(as_text).cells[body.kept(rows)]
        return pl.DataFrame(
            cells[str(at)] if is_text else _numbers(cells[str(at)], notation)
            for at, is_text in as_text.items()
        )

    spools = [Spool(partial(parsed, load, rows)) for load, rows in body.grids]

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        for spool in spools:
            unchanged()
            yield spool.read(wanted)

    names = tuple(name for name, _ in columns)
    schema = {name: pl.String() if at in text else pl.Float64() for name, at in columns}
    return Piece(names, schema, body.height, frames, notes, Typing(notation))


def _reloaded(load: _Load, layout: Layout, as_text: Mapping[int, bool] | None = None) -> Grid:
    return read_grid(load(), layout, as_text)


def _numbers(column: pl.Series, notation: Notation) -> pl.Series | None:
    """The cells as numbers, if they are all plain ones that a double can hold."""
    if column.dtype != pl.String:
        return column
    cells = cleaned(column, notation.options)
    numbers = parse_plain(cells, notation.decimal or ".")
    is_plain = numbers.count() == cells.count() and (notation.decimal or not cells.count())
    return numbers if is_plain and with_all_digits(cells, numbers).dtype.is_float() else None


def _chunks(content: Content, layout: Layout) -> Iterator[tuple[Content, _Load, bool]]:
    """Each with how to load it again, and whether it is the last. Some files are all one chunk."""
    path, size = content.whole, content.size
    if not (layout.cuttable and isinstance(path, Path)):
        yield content, partial(_whole, content.origin or content), True
        return
    before = 0
    count = max(1, round(size / CHUNK))
    with path.open("rb") as file:
        for at in progress(range(1, count + 1), "Scanning"):
            if (start := file.tell()) < (end := size * at // count):
                data = _whole_rows(file, end)
                load = partial(_part, content.name, path, start, len(data), before)
                yield Content(content.name, data[:SMALL], data, before), load, file.tell() == size
                before += data.count(b"\n")


def _whole_rows(file: BinaryIO, end: int) -> bytes:
    """From where the file stands to the first line end, at or after `end`, outside quotes."""
    start = file.tell()
    end = file.seek(end - 1) + len(file.readline())
    file.seek(start)
    data = file.read(end - start)
    more = b""
    quotes = data.count(b'"') if b'"' in data else 0
    while quotes % 2 and len(more) < _LONGEST_QUOTE and (line := file.readline()):
        more += line
        quotes += line.count(b'"')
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
