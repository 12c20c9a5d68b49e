"""How far a row is from the rows fitted, where they are too few to span the columns.

Mahalanobis's distance then has no value. As in chemometrics, a row has instead a distance within
the model's components (Hotelling's T²) and one from the first principal axes (the residual Q).
Components that follow the outcome vary too much from fold to fold to set a limit on Q.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares, svd

Recipes = Callable[[Array, Array], Array]
"""From standardized columns and a centred outcome, a column of weights for each component."""

_MOST_COMPONENTS = 10
_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Subspace:
    means: Array
    scales: Array
    whitening: Array
    """It makes scores that are uncorrelated, each with a sum of squares of 1."""
    loadings: Array
    axes: Array

    def parts(self, rows: Array) -> tuple[Array, Array]:
        """Each row's scores, and what the principal axes leave of its standardized columns."""
        standardized = (rows - self.means) / self.scales
        scores = standardized @ self.whitening
        return scores, standardized - standardized @ self.axes @ self.axes.T

    def distances(self, rows: Array) -> Array:
        """A column for T² and one for Q."""
        return np.column_stack([squares(part) for part in self.parts(rows)])


def find_subspace(rows: Array, outcome: Array, recipes: Recipes | None) -> Subspace:
    """A model with no components of its own takes the principal ones."""
    varies = np.ptp(rows, axis=0) > 0
    means, scales = rows.mean(axis=0), np.where(varies, rows.std(axis=0), np.inf)
    standardized = (rows - means) / scales
    most = min(rows.shape) // 3  # Later components are too ill-determined to measure in.
    axes = svd(standardized)[2][: min(most, _MOST_COMPONENTS)].T
    weights = recipes(standardized, outcome - outcome.mean())[:, :most] if recipes else axes
    scores, lengths, turn = np.linalg.svd(standardized @ weights, full_matrices=False)
    real = lengths > 1e-8 * lengths.max(initial=0)
    whitening = weights @ turn[real].T / lengths[real]
    return Subspace(means, scales, whitening, scores[:, real].T @ standardized, axes)


def held_out_distances(rows: Array, outcome: Array, units: Array, recipes: Recipes | None) -> Array:
    """Those of each row from the components of the other folds, which keep `units` whole.

    A row's distance from components that it helped to make is far less than a new row's would be.
    """
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
    found = []
    for fold in np.unique(folds):
        kept = folds != fold
        distances = find_subspace(rows[kept], outcome[kept], recipes).distances(rows[~kept])
        # A score of unit sum of squares shrinks as there are more rows.
        found.append(distances * [kept.sum() / len(rows), 1])
    return np.vstack(found)
