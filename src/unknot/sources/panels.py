"""Neighbouring columns of one array, seen again as a matrix.

Reading a row-major array column by column is several times slower than reading it whole, and
pandas hands out such columns whenever a frame was made from an array.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from unknot.sources.variables import Array, Numbers


class Panel(NamedTuple):
    start: int
    values: Numbers


def find_panels(columns: Sequence[Any]) -> list[Panel]:
    """Join each run of columns that lie evenly spaced in the same array. Nothing is copied."""
    gaps = [*map(_gap, columns, columns[1:]), None]
    panels, start = [], 0
    while start < len(columns):
        first, gap, last = columns[start], gaps[start], start
        while gap is not None and gaps[last] == gap:
            last += 1
        if gap is not None:
            shape = (len(first), last + 1 - start)
            first = as_strided(first, shape, (first.strides[0], gap), writeable=False)
        panels.append(Panel(start, first))
        start = last + 1
    return panels


def _gap(left: Any, right: Any) -> int | None:
    """The bytes from one column to the next, if they are alike and views of one array."""
    if not (isinstance(left, np.ndarray) and isinstance(right, np.ndarray)):
        return None
    shared = left.base is not None and left.base is right.base
    if shared and left.strides == right.strides and left.dtype == right.dtype:
        return _address(right) - _address(left)
    return None


def _address(column: Array) -> int:
    return column.ctypes.data
