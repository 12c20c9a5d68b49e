"""Frames that arrive a few at a time, as a source whose columns have one type throughout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np
import polars as pl

from unknot import limits
from unknot.data.cells import levels
from unknot.data.cells.declared import Typing
from unknot.data.cells.types import cleaned, reread
from unknot.data.source import Merge, Source, Stream
from unknot.data.streaming.distinct_cells import distinct_cells, infer_type, merged
from unknot.data.streaming.streams import described
from unknot.data.variables import Cardinality, Labels, Numbers, Variable
from unknot.errors import InputError

T = TypeVar("T")
Work = Callable[[pl.DataFrame, range], T]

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

    def run(self, names: Sequence[str], stride: int, work: Work[T], merge: Merge[T]) -> T:
        """Do some work on every `stride`-th row, a frame at a time, each with its rows' places."""


@dataclass(frozen=True)
class _Reading:
    """How every part of one column is read."""

    name: str
    typing: Typing
    variable: Variable
    spellings: pl.Series | None = None
    """For text, the cells that `variable` was typed from."""

    def __call__(self, cells: pl.Series, places: range) -> Variable:
        return replace(self.variable, values=self._values(cells, places))

    def _values(self, cells: pl.Series, places: range) -> Numbers | Labels:
        if self.spellings is None:
            return self.typing(self.name, cells).values
        cells = cells.cast(pl.String)
        options = self.typing.notation.options.of(self.name) if self.typing.notation else None
        if not isinstance(labels := self.variable.values, Labels):
            assert options
            return reread(self.name, cells, places, self.variable, options)
        if len(self.spellings) > limits.COLUMNS:  # Too many to list, so each part has its own.
            return levels.encode(cleaned(cells, options) if options else cells)
        known = cells.cast(pl.Enum(self.spellings), strict=False)
        if known.null_count() > cells.null_count():
            raise InputError(CHANGED)
        return replace(labels, codes=np.append(labels.codes, np.int8(-1))[levels.positions(known)])


def from_table(table: StreamedTable, typing: Typing) -> Source:
    readings: dict[str, _Reading] = {}

    def load(names: Sequence[str]) -> list[Variable]:
        top = dict(zip(names, table.head(names), strict=True))
        text = [name for name, cells in top.items() if cells.dtype in (pl.String, pl.Categorical)]
        found = table.run(text, 1, distinct_cells, merged) if text else []
        readings.update((n, _text(n, each, typing)) for n, each in zip(text, found, strict=True))
        for name in top.keys() - text:
            readings[name] = _Reading(name, typing, typing(name, top[name].clear()))
        return [readings[name](cells, range(len(cells))) for name, cells in top.items()]

    def run(names: Sequence[str], stride: int, work: Callable[[Source], Any], merge: Any) -> Any:
        head.variables(names)
        wanted = {name: readings[name] for name in names}
        return table.run(list(wanted), stride, partial(_on_part, wanted, work), merge)

    head = Source(table.names, min(table.height, HEAD), load)
    return Source(table.names, table.height, partial(described, head), stream=Stream(head, run))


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
    readings: dict[str, _Reading], work: Callable[[Source], T], frame: pl.DataFrame, places: range
) -> T:
    columns = dict(zip(readings, frame, strict=False))

    def load(names: Sequence[str]) -> list[Variable]:
        return [readings[name](columns[name], places) for name in names]

    return work(Source(tuple(readings), len(places), load, places=places))
