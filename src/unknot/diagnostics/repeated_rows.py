"""Rows that repeat each other in every column."""

from itertools import combinations

import numpy as np
import polars as pl

from unknot.data.variables import Array
from unknot.diagnostics.intraclass import effective_groups, groups_of
from unknot.diagnostics.row_order import Columns

_SAMPLE = 20_000
_FEW_COLUMNS = range(5, 11)


def repeated_rows(columns: Columns) -> Array:
    """The rows that repeat an earlier one in every column, if too many do for chance.

    Where rows match by chance, as in a few categories, more still match in all columns but one.
    """
    residuals = columns.residuals
    none = np.zeros(0, int)
    rounded = (residuals / np.abs(residuals).max()).astype(np.float32)
    if np.mean(np.diff(np.sort(rounded)) == 0) < 0.05:
        return none
    rows = np.arange(len(residuals))
    if len(rows) > _SAMPLE:  # Those with the middling residuals, so that copies stay together.
        low, high = np.quantile(residuals, [0.5, 0.5 + min(_SAMPLE / len(rows), 0.5)])
        rows = np.flatnonzero((residuals >= low) & (residuals <= high))[: 5 * _SAMPLE]
    hashes = [_hashed(columns.values(name, rows), at) for at, name in enumerate(columns.variables)]
    total = np.sum(hashes, axis=0)
    distinct = len(np.unique(total))
    if (copies := len(rows) - distinct) < max(0.05 * len(rows), 5):
        return none
    near = sum(distinct - len(np.unique(total - each)) for each in hashes)
    if len(hashes) in _FEW_COLUMNS:  # A column that is computed from another changes with it.
        pairs = (total - one - other for one, other in combinations(hashes, 2))
        near = max(near, *(distinct - len(np.unique(each)) for each in pairs))
    chance = np.prod([1 / effective_groups(np.bincount(groups_of(each))) for each in hashes])
    if near > copies / 5 or chance * len(rows) ** 2 / 2 > copies / 100:
        return none
    total = np.zeros(len(residuals), np.uint64)
    for at, name in enumerate(columns.variables):
        total += _hashed(columns.values(name), at)
    return np.setdiff1d(np.arange(len(total)), np.unique(total, return_index=True)[1])


def _hashed(values: Array, seed: int) -> Array:
    return pl.Series(values).hash(seed).to_numpy()
