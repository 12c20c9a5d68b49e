"""Frames that arrive a few at a time, as a source whose columns have one type throughout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from unknot import limits
from unknot.data.cells import levels
from unknot.data.cells.columns import polars_variable
from unknot.data.cells.numerals import Notation
from unknot.data.cells.types import cleaned, reread, typed
from unknot.data.options import Options
from unknot.data.source import Source, Stream
from unknot.data.streaming.distinct_cells import distinct_cells, infer_type, merged
from unknot.data.streaming.streams import streamed
from unknot.data.variables import Cardinality, Labels, Variable
from unknot.errors import InputError

T = TypeVar("T")

HEAD = 1_000
"""Rows from the top that are kept at hand, to take centres from."""

CHANGED = "The data changed while they were in use. Open them again, once they are complete."


class StreamedTable(Protocol):
    """Rows that are elsewhere. A frame has one column for each name asked for, in that order."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def height(self) -> int: ...

    def head(self, names: Sequence[str]) -> pl.DataFrame:
        """The first `HEAD` rows."""

    def run(
        self,
        names: Sequence[str],
        stride: int,
        work: Callable[[pl.DataFrame, range], T],
        merge: Callable[[T, T], T],
    ) -> T:
        """Do some work on every `stride`-th row, a frame at a time, each with its rows' places."""


@dataclass(frozen=True)
class Typing:
    """A file's cells are interpreted. A frame's, which have no `options`, are taken as given."""

    options: Options | None = None
    notation: Notation = field(default_factory=Notation)

    def __call__(self, name: str, cells: pl.Series) -> Variable:
        if self.options is None:
            return polars_variable(cells.alias(name))
        return typed(name, cells, self.options, self.notation)


@dataclass(frozen=True)
class _Reading:
    """How every part of one column is read."""

    name: str
    typing: Typing
    variable: Variable
    spellings: pl.Series | None = None
    """For text, the cells that `variable` was typed from."""

    def __call__(self, cells: pl.Series, places: range) -> Variable:
        like, options = self.variable, self.typing.options
        if self.spellings is None:
            return replace(like, values=self.typing(self.name, cells).values)
        cells = cells.cast(pl.String)
        if not isinstance(like.values, Labels):
            assert options
            return replace(like, values=reread(self.name, cells, places, like, options))
        if len(self.spellings) > limits.COLUMNS:  # Too many to list, so each part has its own.
            return replace(
                like, values=levels.encode(cleaned(cells, options) if options else cells)
            )
        known = cells.cast(pl.Enum(self.spellings), strict=False)
        if known.null_count() > cells.null_count():
            raise InputError(CHANGED)
        at = known.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return replace(
            like, values=replace(like.values, codes=np.append(like.values.codes, np.int8(-1))[at])
        )


def from_table(table: StreamedTable, typing: Typing) -> Source:
    readings: dict[str, _Reading] = {}

    def load(names: Sequence[str]) -> list[Variable]:
        top = dict(zip(names, table.head(names), strict=True))
        text = [name for name, cells in top.items() if cells.dtype in (pl.String, pl.Categorical)]
        found = table.run(text, 1, _distinct, _merged) if text else []
        readings.update((n, _text(n, each, typing)) for n, each in zip(text, found, strict=True))
        readings.update((n, _typed(n, top[n], typing)) for n in top.keys() - text)
        return [readings[name](cells, range(len(cells))) for name, cells in top.items()]

    def run(names: Sequence[str], stride: int, work: Callable[[Source], Any], merge: Any) -> Any:
        head.variables(names)
        wanted = {name: readings[name] for name in names}
        return table.run(list(wanted), stride, partial(_on_part, wanted, work), merge)

    head = Source(table.names, min(table.height, HEAD), load)
    return streamed(Stream(head, run), table.height)


def _distinct(frame: pl.DataFrame, places: range) -> list[pl.DataFrame]:
    return [distinct_cells(cells.cast(pl.String), places) for cells in frame]


def _merged(left: list[pl.DataFrame], right: list[pl.DataFrame]) -> list[pl.DataFrame]:
    return list(map(merged, left, right))


def _typed(name: str, cells: pl.Series, typing: Typing) -> _Reading:
    return _Reading(name, typing, typing(name, cells.clear()))


def _text(name: str, found: pl.DataFrame, typing: Typing) -> _Reading:
    cells, variable = infer_type(found, partial(typing, name))
    firsts = cells.is_first_distinct()
    values = variable.values[:][firsts.to_numpy()]
    cardinality = None
    if isinstance(values, Labels):
        filled = found["count"].to_numpy()[values.codes >= 0].sum()
        # Past the limit each part has its own levels, however few these spellings make.
        distinct = len(found) if len(found) > limits.COLUMNS else len(values.levels)
        cardinality = Cardinality(distinct, int(filled))
    variable = replace(variable, values=values, cardinality=cardinality)
    return _Reading(name, typing, variable, cells.filter(firsts))


def _on_part(
    readings: Mapping[str, _Reading],
    work: Callable[[Source], T],
    frame: pl.DataFrame,
    places: range,
) -> T:
    columns = dict(zip(readings, frame, strict=False))

    def load(names: Sequence[str]) -> list[Variable]:
        return [readings[name](columns[name], places) for name in names]

    return work(Source(tuple(readings), len(places), load, places=places))
