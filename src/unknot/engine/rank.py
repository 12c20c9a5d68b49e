"""Least squares on a summary. This is the one place where rank is decided."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.summary import Summary
from unknot.engine.triangular import across, inverse, norms, root_of, squares

EXACT_VIF = 1e13
"""A relation this tight is exact: it holds to single precision, in which Stata stores numbers."""

_PANEL = 64
_WIDE = 200


@dataclass(frozen=True, eq=False)
class Solution:
    """A regression on some columns. One that repeats earlier ones is not `kept`, and gets 0."""

    kept: Array
    estimates: Array
    cov_factor: Array
    """`cov_factor @ cov_factor.T` is the inverse of the kept columns' cross-products."""
    rss: float
    relations: Array
    """One column for each that is not kept: weights whose sum is zero in every row."""
    slack: Array
    """For each relation, the length below which a contribution to it is only rounding."""

    @property
    def rank(self) -> int:
        return self.cov_factor.shape[1]

    def involves(self, weights: Array, cov_factor: Array, which: slice = slice(None)) -> Array:
        """Which combinations take part in which relations, given each one's rows of both."""
        return np.abs(weights) > norms(cov_factor)[:, None] * self.slack[which]

    def determines(self, columns: Array) -> bool:
        """Whether they are all kept, and in no relation."""
        related = self.involves(self.relations[columns], self.cov_factor[columns])
        return bool(self.kept[columns].all() and not related.any())

    def without(self, columns: Array) -> "Solution":
        """With some coefficients that it `determines` held at zero, and no new factorization."""
        basis, root = np.linalg.qr(self.cov_factor[columns].T)
        whitened = np.linalg.solve(root.T, self.estimates[columns])
        estimates = self.estimates - self.cov_factor @ (basis @ whitened)
        cov_factor, kept = across(self.cov_factor, basis), self.kept.copy()
        relations = self.relations.copy(order="K")
        estimates[columns] = cov_factor[columns] = kept[columns] = relations[columns] = 0
        rss = self.rss + float(whitened @ whitened)
        return Solution(kept, estimates, cov_factor, rss, relations, self.slack)


def noise_of(summary: Summary, grain: Array, centred: bool) -> Array:
    """For each column, the length of what rounding alone could add to it.

    That is a share of its spread, so units never matter, or else the `grain` of its stored values.
    """
    variation = norms(summary.root[int(centred) :].T)
    whole = norms(summary.root.T)
    return np.maximum(variation / EXACT_VIF**0.5, grain * summary.weight**0.5) + 1e-11 * whole


def regress(summary: Summary, columns: Array, noise: Array, target: int = -1) -> Solution:
    """Regress one column of a summary, by default the outcome, on others, taken in order."""
    size = len(columns)
    root, noise = summary.root, noise[columns]
    leading = np.array_equal(columns, np.arange(size))
    if size > _WIDE and target == -1 and (found := _from_inverse(summary, columns, noise)):
        return found
    matrix, wanted = (root[:, :size] if leading else root[:, columns]), root[:, target]
    if not leading:
        root = root_of(np.column_stack([matrix, wanted]))
        matrix, wanted = root[:, :-1], root[:, -1]
    if len(matrix) >= size and (np.abs(matrix.diagonal()) > noise).all():
        known = summary.inverse if leading else None
        cov_factor = inverse(matrix[:size]) if known is None else known[:size, :size]
        if (squares(cov_factor) * noise**2 < 1).all():
            left = wanted[size:]
            nothing = np.empty((size, 0)), np.empty(0)
            return Solution(
                np.ones(size, bool),
                np.einsum("ij,j", cov_factor, wanted[:size]),
                cov_factor,
                float(left @ left),
                *nothing,
            )
    return _regress_in_turn(matrix, wanted, noise)


def _from_inverse(summary: Summary, columns: Array, noise: Array) -> Solution | None:
    """Where only a few columns are left out or empty, and the rest are plainly independent."""
    if summary.inverse is None:
        return None
    root = summary.root
    kept = root.diagonal()[columns] != 0
    absent = np.setdiff1d(np.arange(len(root) - 1), columns[kept])
    if not 0 < 4 * len(absent) < len(columns):
        return None
    cov_factor, size = summary.inverse[:-1, :-1], len(root) - 1
    fit = cov_factor @ root[:-1, -1], cov_factor, float(root[-1, -1] ** 2)
    rest = Solution(np.ones(size, bool), *fit, np.empty((size, 0)), np.empty(0)).without(absent)
    cov_factor = rest.cov_factor[columns]
    if not (squares(cov_factor) * noise**2 < 1).all():
        return None
    relations = np.equal.outer(columns, columns[~kept]).astype(float)
    slack = 1e-3 * noise[~kept]
    return Solution(kept, rest.estimates[columns], cov_factor, rest.rss, relations, slack)


def _regress_in_turn(matrix: Array, wanted: Array, noise: Array) -> Solution:
    """Gram-Schmidt, done twice, with each column's recipe carried in the rows beneath it.

    A recipe has a row for each column kept so far and each in the panel, and none for the rest.
    """
    height, size = matrix.shape
    basis = np.zeros((height + min(height, size) + _PANEL, min(height, size)), order="F")
    kept: list[int] = []
    recipes: list[tuple[Array, Array]] = []
    slack: list[float] = []
    for start in range(0, size, _PANEL):
        part, before = matrix[:, start : start + _PANEL], len(kept)
        members = np.array([*kept, *range(start, start + part.shape[1])])
        end, grain = height + len(members), noise[members]
        panel = np.vstack([part, np.eye(len(members), part.shape[1], -before)])
        panel = _orthogonal(panel, basis[:end, :before], height)
        for at, column in enumerate(panel.T, start):
            column = _orthogonal(column, basis[:end, before : len(kept)], height)
            length = np.linalg.norm(column[:height])
            rounding = (np.abs(column[height:]) * grain).max()
            if length > rounding and len(kept) < height:
                basis[:end, len(kept)] = column / length
                kept.append(at)
            else:
                recipes.append((members, column[height:]))
                slack.append(min(rounding, 5 * length + 1e-3 * rounding))
        # The rows of columns that were not kept are zero, and make way for the next panel.
        added = basis[height + before : end, before : len(kept)]
        added[:] = added[np.argsort(~np.isin(members[before:], kept), kind="stable")]
    cov_factor, relations = np.zeros((size, len(kept))), np.zeros((size, len(recipes)), order="F")
    directions, cov_factor[kept] = np.split(basis[: height + len(kept), : len(kept)], [height])
    for at, (members, weights) in enumerate(recipes):
        relations[members, at] = weights
    along = directions.T @ wanted
    left = wanted - directions @ along
    is_kept = np.isin(np.arange(size), kept)
    return Solution(
        is_kept, cov_factor @ along, cov_factor, left @ left, relations, np.array(slack)
    )


def _orthogonal(columns: Array, basis: Array, height: int) -> Array:
    for _ in range(2):
        columns = columns - basis @ (basis[:height].T @ columns[:height])
    return columns
