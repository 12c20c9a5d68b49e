"""Checksums of arrays, taken at the speed of memory, to notice that one was changed in place."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from math import gcd

import numpy as np

from unknot.data.panels import find_panels
from unknot.data.variables import Array

_LANES = 509
"""Rows are dealt in turn into so many sums of their bits, so that a change of order shows too."""

_THREADED_CELLS = 2_000_000


def checksums(columns: Sequence[Array], threads: int = 1) -> list[int]:
    """One for each column. Changes are missed only if they cancel within each of its sums."""
    if not columns or len(columns[0]) < 4 * _LANES:
        return [hash(column.tobytes()) for column in columns]
    matrices = [bits for panel in find_panels(columns) for bits in _bits(np.asarray(panel.values))]
    if threads == 1 or len(columns) * len(columns[0]) < _THREADED_CELLS:
        shares = [_lane_sums(matrices, 1, 0)]
    else:
        with ThreadPoolExecutor(threads) as pool:
            shares = list(pool.map(partial(_lane_sums, matrices, threads), range(threads)))
    return [
        hash((top.tobytes(), lanes.tobytes()))
        for matrix, *sums in zip(matrices, *shares, strict=True)
        for top, lanes in zip(matrix[: _top(matrix)].T, reduce(np.add, sums).T, strict=True)
    ]


def _bits(values: Array) -> Iterator[Array]:
    """Columns as matrices of unsigned integers. Of Python objects, these are their addresses."""
    matrix = values.reshape(len(values), -1)
    size = gcd(values.itemsize, 8)
    if size == matrix.itemsize and not matrix.dtype.hasobject:
        yield matrix.view(f"u{size}")
    else:
        yield from (np.frombuffer(column.tobytes(), f"u{size}")[:, None] for column in matrix.T)


def _top(matrix: Array) -> int:
    """Rows that are taken as they are, since an even number of changes of sign would cancel."""
    return len(matrix) % _LANES + _LANES


def _lane_sums(matrices: Sequence[Array], shares: int, share: int) -> list[Array]:
    dealt = (each[_top(each) :].reshape(-1, _LANES, each.shape[1]) for each in matrices)
    return [np.array_split(each, shares)[share].sum(0, dtype=each.dtype) for each in dealt]
