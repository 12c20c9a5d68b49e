"""Least squares on the dummies of several factors, which are never built.

Given the others, the effects of the largest factor are group means. So only the others are solved
for, in the Schur complement: directly if they are few, and else by conjugate gradients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from unknot import limits
from unknot.data.variables import Array
from unknot.engine.passes import small_matrices
from unknot.errors import InputError

_ROUNDING = 1e-12
"""With dummies of length 1, an eigenvalue below this is zero, and a residual is solved."""


@dataclass(frozen=True, eq=False)
class Crossing:
    """The cross-products of the dummies. The first factor has the most levels."""

    sizes: tuple[int, ...]
    first: Array
    """For each level of the first factor, one over its weight, or 0 if it has no row."""
    between: Any
    """The first factor against all the others. It is sparse if `leverage` is out of reach."""
    others: Any
    """Those against each other. It is sparse if they are too many to solve for directly."""
    fewest_redundant: int
    """If so, how many levels the gaps between pairs of factors make redundant."""

    @property
    def is_direct(self) -> bool:
        return isinstance(self.others, np.ndarray)

    @property
    def has_leverage(self) -> bool:
        return isinstance(self.between, np.ndarray)

    @cached_property
    def rank(self) -> int:
        """An upper bound, if three or more factors are solved for iteratively."""
        if self.is_direct:
            return int(np.count_nonzero(self.first)) + self._cov_factor.shape[1]
        levels = np.count_nonzero(self.first) + np.count_nonzero(self.others.diagonal())
        return int(levels) - self.fewest_redundant

    def effects(self, sums: Sequence[Array], lengths: Array) -> list[Array]:
        """Of each level on some columns, from their sums by level and their own `lengths`."""
        means = sums[0] * self.first[:, None]
        if len(sums) == 1:
            return [means]
        with small_matrices(0):
            wanted = np.vstack(sums[1:]) - self.between.T @ means
            if self.is_direct:
                rest = self._cov_factor @ (self._cov_factor.T @ wanted)
            else:
                rest = self._iterated(wanted, lengths)
            means -= self.between @ rest * self.first[:, None]
        return [means, *np.split(rest, np.cumsum(self.sizes[1:-1], dtype=int))]

    def leverage(self, levels: Sequence[Array]) -> Array:
        """What the dummies give to rows of weight 1 that have some levels."""
        if not self.has_leverage:
            raise InputError(f"Leverage is not computed, as {NO_LEVERAGE}.")
        own, shared, among = self._leverage_parts
        places = _stacked(levels[1:], self.sizes[1:])
        leverage = own[levels[0]]
        for one in places:
            leverage += sum(among[one, other] for other in places) - 2 * shared[levels[0], one]
        return leverage

    def hat(self, levels: Sequence[Array]) -> Array:
        """The block of their hat matrix for a few such rows."""
        rest = -self.between[levels[0]] * self.first[levels[0], None]
        for places in _stacked(levels[1:], self.sizes[1:]):
            rest[np.arange(len(rest)), places] += 1
        whitened = rest @ self._cov_factor
        return np.equal.outer(levels[0], levels[0]) * self.first[levels[0]] + whitened @ whitened.T

    @cached_property
    def _leverage_parts(self) -> tuple[Array, Array, Array]:
        among = self._cov_factor @ self._cov_factor.T
        shares = self.between * self.first[:, None]
        shared = shares @ among
        return self.first + np.einsum("ij,ij->i", shared, shares), shared, among

    @cached_property
    def _cov_factor(self) -> Array:
        """Times its transpose, a generalized inverse of the Schur complement."""
        scale = _reciprocal(self.others.diagonal()) ** 0.5
        with small_matrices(0):
            schur = self.others - self.between.T @ (self.between * self.first[:, None])
            sizes, axes = np.linalg.eigh(schur * scale * scale[:, None])
        kept = sizes > _ROUNDING
        return scale[:, None] * axes[:, kept] / np.sqrt(sizes[kept])

    def _iterated(self, wanted: Array, lengths: Array) -> Array:
        from scipy.sparse.linalg import LinearOperator, cg

        scale = _reciprocal(self.others.diagonal()) ** 0.5
        turned = self.between.T

        def times(values: Array) -> Array:
            values = values * scale
            return scale * (self.others @ values - turned @ (self.between @ values * self.first))

        schur = LinearOperator(self.others.shape, times, dtype=float)
        found = np.empty(wanted.shape)
        for at, (column, length) in enumerate(zip(wanted.T, lengths, strict=True)):
            close = _ROUNDING * length
            found[:, at], failed = cg(
                schur, column * scale, rtol=0, atol=close, maxiter=limits.ABSORBING_STEPS
            )
            if failed:
                raise InputError(
                    f"The fixed effects were not found in {limits.ABSORBING_STEPS:,} steps, which "
                    "is the limit, as few rows link their levels. Absorb fewer or coarser factors."
                )
        return found * scale[:, None]


NO_LEVERAGE = "two of the absorbed factors have too many levels for exact leverages"


def cross(levels: Sequence[Array], sizes: Sequence[int], weights: Array | None) -> Crossing:
    """From each row's level in each factor."""
    first = _reciprocal(np.bincount(levels[0], weights, sizes[0]))
    width = sum(sizes[1:])
    places = _stacked(levels[1:], sizes[1:])
    direct = width <= limits.ABSORBED_DIRECTLY
    dense = direct and sizes[0] * width <= limits.ABSORBED_CELLS

    def table(rows: Sequence[Array], height: int, dense: bool) -> Any:
        pairs = [(one, other) for one in rows for other in places]
        shape = height, width
        tables = [_cross_table(*pair, weights, shape, dense) for pair in pairs]
        return sum(tables[1:], tables[0]) if tables else np.zeros(shape)

    redundant: dict[int, int] = {}
    for one, other in () if direct else combinations(range(len(sizes)), 2):
        count = _connected_sets(levels[one], levels[other], sizes[one], sizes[other])
        redundant[other] = max(count, redundant.get(other, 0))
    between, others = table(levels[:1], sizes[0], dense), table(places, width, direct)
    return Crossing(tuple(sizes), first, between, others, sum(redundant.values()))


def cross_products(sums: Sequence[Array], effects: Sequence[Array]) -> Array:
    """Those of some columns' fitted values, from their sums by level and the levels' effects."""
    return np.sum([np.einsum("ij,ik->jk", *each) for each in zip(sums, effects, strict=True)], 0)


def without_singletons(levels: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    """The rows in each level, once any row that is alone in one has gone, again and again."""
    counts = [np.bincount(each, minlength=size) for each, size in zip(levels, sizes, strict=True)]
    if not any((each == 1).any() for each in counts):
        return counts
    # Where one row is left in a level, the sum of the level's row numbers is that row.
    numbers = np.arange(len(levels[0]))
    sums = [np.bincount(each, numbers, size) for each, size in zip(levels, sizes, strict=True)]
    alone = np.concatenate([total[count == 1] for total, count in zip(sums, counts, strict=True)])
    while len(rows := np.unique(alone).astype(int)):
        found = []
        for each, total, count in zip(levels, sums, counts, strict=True):
            touched = each[rows]
            np.subtract.at(count, touched, 1)
            np.subtract.at(total, touched, rows.astype(float))
            found.append(total[touched[count[touched] == 1]])
        alone = np.concatenate(found)
    return counts


def _stacked(levels: Sequence[Array], sizes: Sequence[int]) -> list[Array]:
    """Levels numbered on from one factor to the next."""
    return [each + sum(sizes[:at]) if at else each for at, each in enumerate(levels)]


def _cross_table(
    rows: Array, columns: Array, weights: Array | None, shape: tuple[int, int], dense: bool
) -> Any:
    if dense:
        cells = rows * shape[1] + columns
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(float)
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows)) if weights is None else weights, (rows, columns)), shape)


def _connected_sets(one: Array, other: Array, height: int, width: int) -> int:
    """How many sets of levels two factors fall into, with no row to link one set to another."""
    from scipy.sparse.csgraph import connected_components

    links = _cross_table(one, other + height, None, (height + width, height + width), False)
    sets = connected_components(links, directed=False)[1]
    return int(np.count_nonzero(np.bincount(sets[one])))


def _reciprocal(weights: Array) -> Array:
    return np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0)
