"""Parquet and Arrow files, of which only the columns in use are read."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import chain

import polars as pl

from unknot.data.cells.declared import declared_typing
from unknot.data.cells.missing_codes import unmatched_notes
from unknot.data.cells.numerals import Notation
from unknot.data.formats.dictionaries import LevelOrder, ordered_frame
from unknot.data.formats.files import Content, damage
from unknot.data.formats.header import tidy_name
from unknot.data.options import Options
from unknot.data.streaming.pieces import PART_CELLS, Piece, Schema
from unknot.notes import Note

KINDS = {"parquet": "a Parquet file", "arrow": "an Arrow file", "arrow stream": "an Arrow stream"}


def columnar_piece(content: Content, options: Options) -> Piece:
    from unknot.data.formats import arrow

    kind = content.format
    content = replace(content, head=b"")  # Or the piece would keep it, for each file of a folder.
    unchanged = content.watch()

    @contextmanager
    def guard() -> Iterator[None]:
        unchanged()
        with damage(content.name, KINDS[kind]):
            yield

    through_pyarrow = False
    with guard():
        if kind == "parquet":
            table = pl.scan_parquet(content.whole, glob=False, hive_partitioning=False)
            orders = arrow.parquet_orders(content)
        elif kind == "arrow":
            table = pl.scan_ipc(content.whole, glob=False, hive_partitioning=False)
            if arrow.is_misread(schema := table.collect_schema()):
                lost = LevelOrder(ordered=True)
                orders = {name: lost for name in schema if schema[name] == pl.Categorical}
            else:
                orders = arrow.file_orders(content)
                through_pyarrow = bool(orders)
        else:
            frame, orders = ordered_frame(arrow.stream_table(content))
            table = frame.lazy()
        stored = table.collect_schema()
    kept = [at for at, name in enumerate(stored) if not re.fullmatch(r"__index_level_\d+__", name)]
    piece = scanned_piece(table.select(pl.nth(kept)), guard, tidy_name)
    spellings = {tidy_name(name): name for name in stored}

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        with guard():
            kinds = {spellings[name]: each for name, each in wanted.items()}
            yield from arrow.file_frames(content, kinds, size)

    if through_pyarrow:
        piece = replace(piece, frames=frames)
    piece = _ordered(piece, orders)
    parts = piece.read(piece.names, PART_CELLS // max(len(piece.names), 1))
    notes = unmatched_notes(options.missing, chain.from_iterable(parts), Notation(options))
    if len(kept) < len(stored):
        notes.insert(0, Note("pandas_index", "The index that pandas saved was set aside."))
    return replace(piece, notes=tuple(notes), typing=declared_typing(piece.schema, options))


def _ordered(piece: Piece, stored: Mapping[str, LevelOrder]) -> Piece:
    orders = {
        name: LevelOrder(ordered=True, dictionaries=frozenset({tuple(kind.categories)}))
        for name, kind in piece.schema.items()
        if isinstance(kind, pl.Enum)
    }
    orders |= {tidy_name(name): order for name, order in stored.items()}
    schema = {
        name: orders[name].kind if name in orders else kind for name, kind in piece.schema.items()
    }
    return replace(piece, schema=schema, orders=orders)


def scanned_piece(
    table: pl.LazyFrame,
    guard: Callable[[], AbstractContextManager[None]],
    spelt: Callable[[str], str],
) -> Piece:
    """`guard` turns Polars' errors into ours."""
    with guard():
        stored = table.collect_schema()
        # Polars would read a name such as ^x$ or * as a pattern.
        table = table.rename({name: str(at) for at, name in enumerate(stored)})
        height = table.select(pl.len()).collect(engine="streaming").item()
    names = tuple(map(spelt, stored))
    places = {name: str(at) for at, name in enumerate(names)}

    def frames(wanted: Schema, size: int) -> Iterator[pl.DataFrame]:
        columns = [pl.col(places[name]).cast(kind) for name, kind in wanted.items()]
        with guard():
            if size >= height:
                yield table.select(columns).collect()
            else:
                yield from (_slice(table, columns, at, size) for at in range(0, height, size))

    return Piece(names, dict(zip(names, stored.dtypes(), strict=True)), height, frames)


def _slice(table: pl.LazyFrame, columns: list[pl.Expr], start: int, size: int) -> pl.DataFrame:
    """A few columns at a time, since Polars may load a whole row group of those that it reads."""
    few = max(len(columns) // 8, 4)
    groups = (columns[at : at + few] for at in range(0, len(columns), few))
    frames = (table.select(group).slice(start, size).collect() for group in groups)
    return pl.DataFrame([column for frame in frames for column in frame])
