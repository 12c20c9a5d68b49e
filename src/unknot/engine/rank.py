"""Least squares on a summary. This is the one place where rank is decided."""

from dataclasses import dataclass

import numpy as np

from unknot.engine.summary import Summary
from unknot.engine.triangular import inverse, root_of, squares
from unknot.sources.variables import Array

EXACT_VIF = 1e13
"""A relation this tight is exact: it holds to single precision, in which Stata stores numbers."""

_PANEL = 64


@dataclass(frozen=True, eq=False)
class Solution:
    """A regression on some columns. One that repeats earlier ones is not `kept`, and gets 0."""

    kept: Array
    estimates: Array
    spread: Array
    """`spread @ spread.T` is the inverse of the kept columns' cross-products."""
    rss: float
    relations: Array
    """One column for each that is not kept: weights whose sum is zero in every row."""
    slack: Array
    """For each relation, the length below which a contribution to it is only rounding."""

    @property
    def rank(self) -> int:
        return self.spread.shape[1]

    def involves(self, weights: Array, spread: Array) -> Array:
        """Which combinations take part in which relations, given each one's rows of both."""
        return np.abs(weights) > np.sqrt(squares(spread))[:, None] * self.slack


def noise_of(summary: Summary, grain: Array, centred: bool) -> Array:
    """For each column, the length of what rounding alone could add to it.

    That is a share of its spread, so units never matter, or else the `grain` of its stored values.
    """
    spread = np.sqrt(squares(summary.root[int(centred) :].T))
    whole = np.sqrt(squares(summary.root.T))
    return np.maximum(spread / EXACT_VIF**0.5, grain * summary.weight**0.5) + 1e-11 * whole


def regress(summary: Summary, columns: Array, noise: Array, target: int = -1) -> Solution:
    """Regress one column of a summary, by default the outcome, on others, taken in order."""
    size, root, noise = len(columns), summary.root, noise[columns]
    leading = np.array_equal(columns, np.arange(size))
    matrix, wanted = (root[:, :size] if leading else root[:, columns]), root[:, target]
    if not leading:
        root = root_of(np.column_stack([matrix, wanted]))
        matrix, wanted = root[:, :-1], root[:, -1]
    if len(matrix) >= size and (np.abs(matrix.diagonal()) > noise).all():
        known = summary.inverse if leading else None
        spread = inverse(matrix[:size]) if known is None else known[:size, :size]
        if (squares(spread) * noise**2 < 1).all():
            left = wanted[size:]
            nothing = np.empty((size, 0)), np.empty(0)
            return Solution(
                np.ones(size, bool), spread @ wanted[:size], spread, float(left @ left), *nothing
            )
    return _regress_in_turn(matrix, wanted, noise)


def _regress_in_turn(matrix: Array, wanted: Array, noise: Array) -> Solution:
    """Gram-Schmidt, done twice, with each column's recipe carried in the rows beneath it."""
    height, size = matrix.shape
    basis = np.zeros((height + size, min(height, size)), order="F")
    kept = np.zeros(size, bool)
    relations = np.zeros((size, size))
    slack: list[float] = []
    rank = 0
    for start in range(0, size, _PANEL):
        part = matrix[:, start : start + _PANEL]
        end = height + start + part.shape[1]  # No recipe reaches below this row yet.
        panel = np.vstack([part, np.eye(end - height, part.shape[1], -start)])
        panel = _orthogonal(panel, basis[:end, :rank], height)
        before = rank
        for at, column in enumerate(panel.T, start):
            column = _orthogonal(column, basis[:end, before:rank], height)
            length = np.linalg.norm(column[:height])
            rounding = (np.abs(column[height:]) * noise[: end - height]).max()
            if length > rounding and rank < height:
                basis[:end, rank] = column / length
                kept[at] = True
                rank += 1
            else:
                relations[len(slack), : end - height] = column[height:]
                slack.append(min(rounding, 5 * length + 1e-3 * rounding))
    directions, spread = basis[:height, :rank], basis[height:, :rank]
    along = directions.T @ wanted
    left = wanted - directions @ along
    found = relations[: len(slack)].copy().T
    return Solution(kept, spread @ along, spread, left @ left, found, np.array(slack))


def _orthogonal(columns: Array, basis: Array, height: int) -> Array:
    for _ in range(2):
        columns = columns - basis @ (basis[:height].T @ columns[:height])
    return columns
