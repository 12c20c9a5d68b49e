"""Groups of rows, and the intraclass correlation of their residuals."""

from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import f_tail

SAMPLE = 20_000
"""Of a million rows that come in pairs, so many hold 200 whole pairs."""
_FEWEST_PAIRS = 6
NOTABLE = 0.1
"""An intraclass correlation."""
_TAILS = (0.01, 0.99)


class Agreement(NamedTuple):
    """Among pairs of rows that are in one group."""

    icc: float
    p_value: float
    z: float


def groups_of(values: Array) -> Array:
    """Each row's group, in the order of the values. One with no value is a group by itself."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def cells_of(one: Array, other: Array) -> Array:
    return groups_of(one.astype(np.int64) * (other.max() + 1) + other)


def scaled(residuals: Array) -> Array:
    """Centred and clipped, so that no few rows decide a test."""
    clipped = np.clip(residuals, *np.quantile(residuals[:: len(residuals) // SAMPLE + 1], _TAILS))
    return (clipped - clipped.mean()) / (clipped.std() or 1)


def agreement(residuals: Array, groups: Array, apart: Array | None = None) -> Agreement:
    """The intraclass correlation, from the pairs that are not also in one cluster of `apart`.

    The sum of the groups' squared totals is compared with a beta distribution that has the range,
    mean and variance it would have if each row, or each of those cells, had its sign at random.
    """
    sums = residuals
    sizes: Array = np.ones(len(residuals))
    if apart is not None:
        cells = cells_of(groups, apart)
        sums, sizes = np.bincount(cells, residuals), np.bincount(cells, sizes)
        groups = groups[np.unique(cells, return_index=True)[1]]
    shared = np.bincount(groups)[groups] > 1
    groups, sums, sizes = groups[shared], sums[shared], sizes[shared]
    pairs = np.sum(np.bincount(groups, sizes) ** 2) - np.sum(sizes**2)
    squares = sums**2
    mean = squares.sum()
    variance = 2 * (np.sum(np.bincount(groups, squares) ** 2) - np.sum(squares**2))
    if pairs < 2 * _FEWEST_PAIRS or variance <= 0:
        return Agreement(0.0, 1.0, 0.0)
    total = np.sum(np.bincount(groups, sums) ** 2)
    most = np.sum(np.bincount(groups) * np.bincount(groups, squares))
    df = 2 * max(mean * (most - mean) / variance - 1, 1) / most * np.array([mean, most - mean])
    p_value = f_tail(total / df[0] / (max(most - total, 1e-12 * most) / df[1]), *df)
    # Each group counts by its rows, and not by its pairs, or the largest would decide.
    rows = np.bincount(groups, sizes)
    own = rows**2 - np.bincount(groups, sizes**2)
    products = np.bincount(groups, sums) ** 2 - np.bincount(groups, squares)
    icc = np.average(products[own > 0] / own[own > 0], weights=rows[own > 0])
    return Agreement(min(float(icc), 1.0), float(p_value), (total - mean) / np.sqrt(variance))


def sample_of(count: int) -> Array:
    """At random, since rows that are evenly spread would miss neighbours."""
    if count <= SAMPLE:
        return np.arange(count)
    return np.unique(np.random.default_rng(0).integers(count, size=SAMPLE))


def effective_groups(sizes: Array) -> float:
    """The number of equal groups that would make two rows as likely to share one."""
    return float(sizes.sum() ** 2 / np.sum(sizes.astype(float) ** 2))


def is_constant_in(values: Array, groups: Array) -> bool:
    last = np.empty(groups.max() + 1)
    last[groups] = values
    return bool(np.array_equal(last[groups], values, equal_nan=True))
