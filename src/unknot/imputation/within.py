"""Numbers under fixed effects: a Bayesian regression that has the same effects, and draws them too.

Matching would not do. In a small group a donor's residual is shrunk by its own effect, and a value
that is rounded or kept in range loses the covariances within groups on which the slopes rest.
"""

from collections.abc import Sequence

import numpy as np

from unknot.data.variables import Array
from unknot.engine.fixed_effects import cross
from unknot.engine.triangular import norms, svd
from unknot.imputation.groups import Groups

_ROUNDING = 1e-7
"""In standard deviations of a column."""


class WithinRegression:
    """Of the last column of a matrix on the others and the effects, in the observed rows."""

    def __init__(self, effects: Sequence[Groups], observed: Array) -> None:
        self._effects = sorted(effects, key=lambda each: -len(each.sizes))
        self._observed = observed
        levels = [each.codes[observed] for each in self._effects]
        self._crossing = cross(levels, [len(each.sizes) for each in self._effects], None)

    def is_exact(self, matrix: Array) -> bool:
        """Whether it fits with no error, though it has rows to spare."""
        residuals, df = self._residuals(matrix, np.ones(len(self._observed)))
        return df > 0 and residuals[self._observed].std() < _ROUNDING

    def draw(self, matrix: Array, rows: Array, random: np.random.Generator) -> Array:
        """For other rows. The slopes and the variance come from a Bayesian bootstrap of the groups.

        So they are as uncertain as unequal variances and correlated errors make them.
        """
        observed, groups = self._observed, self._effects[0]
        units = groups.codes[observed] if groups.are_many else observed
        weights = random.standard_exponential(len(matrix))[units]
        residuals, df = self._residuals(matrix, weights)
        variance = np.average(residuals[observed] ** 2, weights=weights) * len(observed)
        noise = random.normal(0, np.sqrt(variance / df) if df > 0 else 1, (len(matrix), 1))
        # The effects of noise are distributed as the errors of the estimated effects.
        errors = noise - self._within(noise)
        return (matrix[:, -1] - residuals + (errors + noise)[:, 0])[rows]

    def _within(self, matrix: Array) -> Array:
        """Every row, less the effects that the observed ones show."""
        seen = matrix[self._observed]
        sums = [each.sums(seen, self._observed) for each in self._effects]
        effects = zip(self._effects, self._crossing.effects(sums, norms(seen.T)), strict=True)
        return matrix - sum(effect[groups.codes] for groups, effect in effects)

    def _residuals(self, matrix: Array, weights: Array) -> tuple[Array, int]:
        """In every row, and the degrees of freedom of the observed ones."""
        within = self._within(matrix)
        seen = within[self._observed] * np.sqrt(weights)[:, None]
        basis, sizes, axes = svd(seen[:, :-1])
        kept = sizes > _ROUNDING * np.sqrt(len(seen))
        slopes = seen[:, -1] @ basis[:, kept] / sizes[kept] @ axes[kept]
        df = len(seen) - self._crossing.rank - int(kept.sum())
        return within[:, -1] - within[:, :-1] @ slopes, df
