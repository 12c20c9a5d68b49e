"""What a variable holds: numbers, or labels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from unknot.data.names import quoted
from unknot.notes import Note, RowNumber

Array = NDArray[Any]
Ranges = tuple[tuple[float, float], ...]
"""The lowest and highest value of each, both included."""
Temporal = Literal["date", "time"]


class Numbers(Protocol):
    """Numbers of any NumPy type, NaN where missing: an array, or what converts by the slice."""

    def __getitem__(self, rows: slice, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Labels:
    """A categorical variable: for each row the position of its level, or -1 where missing."""

    codes: Array
    levels: tuple[str, ...]
    numbers: tuple[float, ...] | None = None
    """The number that each level stands for, as with booleans and SPSS value labels."""
    declared: bool = False
    """Whether the source gave the order of the levels. If not, they sort by code point."""
    ordered: bool = False
    """Whether it also said that they are ranked, as the grades of a scale are."""

    @property
    def model_levels(self) -> tuple[str, ...]:
        """The levels as a model has them, the reference first."""
        return self.levels if self.declared else tuple(sorted(self.levels))

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, codes=self.codes[rows])


def truths(values: Array, missing: Array | None = None) -> Labels:
    """Booleans as labels, under R's names."""
    codes = values.astype(np.int8)
    if missing is not None:
        codes[missing] = -1
    return Labels(codes, ("FALSE", "TRUE"), (0.0, 1.0), declared=True)


def gaps(values: Array | Labels) -> Array:
    """Where a value is missing."""
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


class Cardinality(NamedTuple):
    distinct: int
    filled: int
    """The rows that have a value."""


@dataclass(frozen=True, eq=False)
class Variable:
    """One column of the data, with what a reader should be told about it."""

    values: Numbers | Labels
    label: str = ""
    """The longer description that SPSS, Stata and SAS files give."""
    notes: tuple[Note, ...] = ()
    """On how it was read, shown only if an analysis uses it."""
    doubt: Note | None = None
    """Why these labels may be spoilt numbers. It is the error for any use but `factor(x)`."""
    parse: Callable[[pl.Series], pl.Series] | None = None
    """For numbers that were written as text, what reads more cells of the same column."""
    cardinality: Cardinality | None = None
    """For labels that are not in memory. Past the limit on levels, it is of some rows only."""
    missing_ranges: Ranges = ()
    """What an SPSS file declares to be missing, which holds for new rows too."""
    temporal: Temporal | None = None
    """For numbers of days, whether they are dates since 1970, or durations and times of day."""

    def noting(self, *notes: Note) -> Self:
        return replace(self, notes=self.notes + notes)


def cell_note(code: str, wording: str, name: str, at: int, cell: str, **more: Hashable) -> Note:
    """Its wording may use the column's `name`, that as a `term`, and the `cell` and its `row`."""
    return Note(code, wording, name=name, term=quoted(name), row=RowNumber(at), cell=cell, **more)
