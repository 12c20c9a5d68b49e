"""Files and lazy frames as a table that is read a frame at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import starmap
from typing import TypeVar

import polars as pl

from unknot import limits
from unknot.data.cells.declared import Typing
from unknot.data.formats.dictionaries import LevelOrder, with_orders
from unknot.data.source import Merge, Source
from unknot.data.streaming.tables import CHANGED, HEAD, Work, from_table
from unknot.data.variables import Variable
from unknot.errors import InputError
from unknot.notes import Note
from unknot.progress import sized_progress

T = TypeVar("T")

PART_CELLS = 16_000_000
"""Values in a frame. Smaller ones would unpack a Parquet file's pages many times over."""

KEPT_CELLS = 8_000_000
"""Values in a reading that is kept for the next pass, as a sample or a few columns are."""


Schema = Mapping[str, pl.DataType]


@dataclass(frozen=True)
class Piece:
    """One file or lazy frame, or several joined."""

    names: tuple[str, ...]
    schema: Schema
    height: int
    frames: Callable[[Schema, int], Iterator[pl.DataFrame]]
    """Some columns, in order and of the types given, in about so many rows at a time."""
    notes: tuple[Note, ...] = ()
    typing: Typing = field(default_factory=Typing)
    orders: Mapping[str, LevelOrder] = field(default_factory=dict)
    """For the columns that were saved as categories."""
    _kept: dict[object, pl.DataFrame] = field(default_factory=dict, init=False)

    def read(self, names: Sequence[str], size: int) -> Iterator[pl.DataFrame]:
        return self.frames({name: self.schema[name] for name in names}, max(size, 1))

    def head(self, names: Sequence[str]) -> pl.DataFrame:
        frames: list[pl.DataFrame] = []
        for frame in self.read(names, HEAD):
            frames.append(frame[:HEAD])
            if sum(map(len, frames)) >= HEAD:
                break
        return pl.concat(frames)[:HEAD].rechunk()

    def run(self, names: Sequence[str], stride: int, work: Work[T], merge: Merge[T]) -> T:
        names = tuple(names or self.names[:1])
        if self.height // stride * len(names) > KEPT_CELLS:
            return reduce(merge, starmap(work, self._parts(names, stride)))
        if (kept := self._kept.get((names, stride))) is None:
            frames = [frame for frame, _ in self._parts(names, stride)]
            self._kept.clear()
            kept = self._kept[names, stride] = pl.concat(frames, rechunk=stride > 1)
        return work(kept, range(0, self.height, stride))

    def _parts(self, names: Sequence[str], stride: int) -> Iterator[tuple[pl.DataFrame, range]]:
        frames = self.read(names, PART_CELLS // len(names))
        start = 0
        for frame in sized_progress(frames, "Reading", self.height, len):
            first = -start % stride
            if places := range(start + first, start + len(frame), stride):
                yield (frame.gather_every(stride, first) if stride > 1 else frame), places
            start += len(frame)
            del frame  # So that two are never held at once.
        if start != self.height:
            raise InputError(CHANGED)


def from_piece(piece: Piece) -> Source:
    """In memory if all of it would fit with ease, and otherwise streamed."""

    def load(names: Sequence[str]) -> list[Variable]:
        frame = pl.concat(piece.read(names, piece.height))
        if frame.height != piece.height:
            raise InputError(CHANGED)
        return list(map(piece.typing, names, frame))

    notes = piece.notes
    if piece.height * len(piece.names) <= limits.CELLS_IN_MEMORY:
        source = Source(piece.names, piece.height, load)
    else:
        source = from_table(piece, piece.typing)
        if (notation := piece.typing.notation) and (codes := notation.options.missing):
            wording = "These codes were read as missing: {codes}."
            notes += (Note("missing_codes", wording, codes=", ".join(codes)),)
    return with_orders(replace(source, notes=notes), piece.orders)
