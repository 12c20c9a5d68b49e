"""A batch of rows, coded. Terms with many levels stay as one index a row, not as dummies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares


@dataclass(frozen=True, eq=False)
class Strip:
    """Columns of which at most one is not zero in any row."""

    places: Array
    """Which columns of the block these are."""
    index: Array
    """For each row, which of them is not zero: `len(places)` for none."""
    values: Array | None
    """That column's value, or None for 1."""

    def scaled(self, numbers: Array) -> Array:
        """One for each row, times that value."""
        return numbers if self.values is None else numbers * self.values


@dataclass(frozen=True, eq=False)
class DesignBlock:
    """The constant, the design's columns and the outcome, in that order.

    A row that is not `used` is zero throughout, so it adds nothing to any sum.
    """

    dense: Array
    places: Array
    """Which columns of the block `dense` holds. The outcome is always its last."""
    strips: tuple[Strip, ...]
    used: Array
    weights: Array | None
    offset: Array | float
    absorbed_leverage: Callable[[], Array] | None = None
    """What absorbed effects add to each row's leverage, at a weight of 1."""

    @property
    def width(self) -> int:
        return int(self.places[-1]) + 1

    @property
    def _in_order(self) -> bool:
        return len(self.places) == self.width and bool((self.places[:-1] < self.places[1:]).all())

    @property
    def outcome(self) -> Array:
        return self.dense[:, -1]

    @cached_property
    def prior(self) -> Array:
        """The weight of each row, whether or not any were given."""
        return self.used.astype(float) if self.weights is None else self.weights

    def keeping(self, used: Array) -> "DesignBlock":
        """Only these rows. To spare a copy, this block is overwritten."""

        def cleared(values: Any) -> Any:
            return np.where(used, values, 0) if isinstance(values, np.ndarray) else values

        self.dense[np.flatnonzero(~used)] = 0
        strips = tuple(
            Strip(each.places, np.where(used, each.index, len(each.places)), cleared(each.values))
            for each in self.strips
        )
        weights, offset = cleared(self.weights), cleared(self.offset)
        return replace(self, strips=strips, used=used, weights=weights, offset=offset)

    def full(self) -> Array:
        if self._in_order:
            return self.dense
        rows = np.arange(len(self.dense))
        matrix = np.zeros((len(rows), self.width + 1))
        matrix[:, self.places] = self.dense
        for strip in self.strips:
            spare = np.append(strip.places, self.width)
            matrix[rows, spare[strip.index]] = 1 if strip.values is None else strip.values
        return matrix[:, :-1]

    def sparse(self, rows: Array, factors: Array) -> Any:
        """Some rows, each times a factor and without its outcome, as a sparse matrix."""
        from scipy.sparse import csr_array

        values = [self.dense[rows, :-1]]
        columns = [np.broadcast_to(self.places[:-1], values[0].shape)]
        for strip in self.strips:
            present = strip.index[rows] < len(strip.places)
            values.append(present if strip.values is None else present * strip.values[rows])
            columns.append(strip.places.take(strip.index[rows], mode="clip"))
        table = np.column_stack(values) * factors[:, None]
        starts = np.arange(len(rows) + 1) * table.shape[1]
        layout = table.ravel(), np.column_stack(columns).ravel(), starts
        return csr_array(layout, shape=(len(rows), self.width - 1))

    def some(self, columns: Array) -> Array:
        """Some columns, perhaps as a view. No strip is expanded unless it holds one of them."""
        at = self._dense_at[columns].tolist()
        if -1 in at:
            return self.full()[:, columns]
        is_run = at and at == list(range(at[0], at[-1] + 1))
        return self.dense[:, at[0] : at[-1] + 1] if is_run else self.dense[:, at]

    @cached_property
    def _dense_at(self) -> Array:
        at = np.full(self.width, -1)
        at[self.places] = np.arange(len(self.places))
        return at

    def times(self, coefficients: Array) -> Array:
        """The block times a vector that has no entry for the outcome."""
        product = self.dense @ np.append(coefficients[self.places[:-1]], 0)
        for strip in self.strips:
            product += strip.scaled(np.append(coefficients[strip.places], 0)[strip.index])
        return product

    def against(self, others: Array) -> Array:
        """The cross-products of each column but the outcome with some other columns."""
        crossed = np.empty((self.width, others.shape[1]))
        crossed[self.places] = self.dense.T @ others
        for strip in self.strips:
            crossed[strip.places] = _grouped_sums(strip, others)
        return crossed[:-1]

    def squares(self, matrix: Array) -> Array:
        """The squared length of each row, without its outcome, times a fit's covariance factor.

        Times the row's weight that is its leverage, so absorbed effects have their part in it.
        """
        inner = np.vstack([matrix[self.places[:-1]], np.zeros(matrix.shape[1])])
        if not self.strips:
            own = squares(self.dense @ inner)
            return own + self.absorbed_leverage() if self.absorbed_leverage else own
        # With few non-zeros in a row, the quadratic form needs only a few entries of the square.
        total = np.einsum("ij,ij->i", self.dense @ (inner @ inner.T), self.dense)
        earlier: list[tuple[Strip, Array]] = []
        for strip in self.strips:
            rows = matrix[strip.places]
            with_dense = np.pad(rows @ inner.T, ((0, 1), (0, 0)))
            linked = 2 * np.einsum("ij,ij->i", with_dense[strip.index], self.dense)
            linked += strip.scaled(np.append(squares(rows), 0)[strip.index])
            for other, its_rows in earlier:
                linked += 2 * other.scaled(
                    np.pad(rows @ its_rows.T, (0, 1))[strip.index, other.index]
                )
            total += strip.scaled(linked)
            earlier.append((strip, rows))
        return total

    def weighted(self, weights: Array | None) -> "DesignBlock":
        """Each row times the root of its weight. To spare a copy, this block is overwritten."""
        if weights is None:
            return self
        root = np.sqrt(weights)
        np.multiply(self.dense, root[:, None], out=self.dense)
        strips = tuple(
            Strip(each.places, each.index, root if each.values is None else each.values * root)
            for each in self.strips
        )
        return DesignBlock(self.dense, self.places, strips, self.used, None, self.offset)

    def cross_products(self) -> Array:
        inner = self.dense.T @ self.dense
        if self._in_order:
            return inner
        gram = np.zeros((self.width, self.width))
        gram[np.ix_(self.places, self.places)] = inner
        by_row = np.ascontiguousarray(self.dense) if self.strips else self.dense
        for strip in self.strips:
            _mirror(gram, strip.places, self.places, _grouped_sums(strip, by_row))
            own = None if strip.values is None else strip.values**2
            gram[strip.places, strip.places] = np.bincount(strip.index, own, len(strip.places) + 1)[
                :-1
            ]
        for one, other in combinations(self.strips, 2):
            _mirror(gram, one.places, other.places, _cross_tabulation(one, other))
        return gram


def _mirror(gram: Array, rows: Array, columns: Array, values: Array) -> None:
    gram[np.ix_(rows, columns)] = values
    gram[np.ix_(columns, rows)] = values.T


def _grouped_sums(strip: Strip, dense: Array) -> Array:
    from scipy.sparse import csc_array  # Slow to import, and only large factors need it.

    count = len(strip.index)
    values = np.ones(count) if strip.values is None else strip.values
    layout = (values, strip.index, np.arange(count + 1))
    return (csc_array(layout, shape=(len(strip.places) + 1, count)) @ dense)[:-1]


def _cross_tabulation(one: Strip, other: Strip) -> Array:
    height, width = len(one.places) + 1, len(other.places) + 1
    values: Any = one.values if other.values is None else other.values
    if one.values is not None and other.values is not None:
        values = one.values * other.values
    cells = np.bincount(one.index * width + other.index, values, height * width)
    return cells.reshape(height, width)[:-1, :-1]
