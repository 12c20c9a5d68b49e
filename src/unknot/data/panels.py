"""Neighbouring columns of one array, seen again as a matrix.

Reading a row-major array column by column is several times slower than reading it whole, and
pandas hands out such columns whenever a frame was made from an array.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from unknot.data.variables import Numbers


class Panel(NamedTuple):
    start: int
    values: Numbers


def find_panels(columns: Sequence[Any]) -> list[Panel]:
    """Join each run of columns that lie evenly spaced in the same array. Nothing is copied."""
    places = list(map(_place, columns))
    gaps = [*map(_gap, places, places[1:]), None]
    panels = []
    start = 0
    while start < len(columns):
        first = columns[start]
        gap = gaps[start]
        last = start
        while gap is not None and gaps[last] == gap:
            last += 1
        if gap is not None:
            shape = (len(first), last + 1 - start)
            first = as_strided(first, shape, (first.strides[0], gap), writeable=False)
        panels.append(Panel(start, first))
        start = last + 1
    return panels


class _Place(NamedTuple):
    layout: tuple[object, ...]
    """The array that a column is a view of, and how it reads that."""
    address: int


def _place(column: Any) -> _Place | None:
    if not isinstance(column, np.ndarray) or column.base is None:
        return None
    return _Place((id(column.base), column.strides, column.dtype), column.ctypes.data)


def _gap(left: _Place | None, right: _Place | None) -> int | None:
    """The bytes from one column to the next, if they are alike and views of one array."""
    return right.address - left.address if left and right and left.layout == right.layout else None
