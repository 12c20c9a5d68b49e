"""The covariance of a fit's estimates, and the one that the model itself implies."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares, svd
from unknot.models.model import Model
from unknot.models.options import ORDINARY

NOTHING = 1e-6
"""A share of a standard error that is only rounding."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """Its matrices act on *whitened* combinations: weights times the fit's covariance factor."""

    kind: str
    dispersion: float
    df: float
    root: Array | None = None
    """`root @ root.T` is the whitened covariance. None stands for the model's own."""
    blind: Array | None = None
    """A column for each direction whose variance the rows cannot show."""
    clusters: int | None = None
    design_df: int | None = None
    """The clusters or sampling units, less the strata. No covariance has a higher rank."""
    lags: int | None = None
    negative: Array | None = None
    """What a covariance that is not positive semi-definite takes off, in the manner of `root`.

    Where that leaves no proper covariance of some combinations, they have no error and no test.
    """
    repair: Array | None = None
    """What is then added to the others."""
    only: Array | None = None
    """If the variances of just some combinations are known, a row of length 1 for each."""

    def factor(self, whitened: Array) -> Array:
        """A matrix that, times its transpose, is the covariance of some combinations.

        If theirs is not proper, it is that of the positive part.
        """
        if self.root is None:
            return whitened * np.sqrt(self.dispersion)
        proper = self._proper_factor(whitened)
        return whitened @ self.root if proper is None else proper

    def _proper_factor(self, whitened: Array) -> Array | None:
        assert self.root is not None
        factor = whitened @ self.root
        if self.negative is None or not np.isfinite(factor).all():
            return factor
        less = whitened @ self.negative
        try:
            factor = np.linalg.cholesky(factor @ factor.T - less @ less.T)
        except np.linalg.LinAlgError:
            return None
        return factor if self.repair is None else np.hstack([factor, whitened @ self.repair])

    def is_negative(self, whitened: Array) -> Array:
        """Whether each row's combination has a negative variance."""
        if self.root is None or self.negative is None:
            return np.zeros(len(whitened), bool)
        return squares(whitened @ self.negative) > (1 - NOTHING) * squares(whitened @ self.root)

    def variances(self, whitened: Array) -> Array:
        """Of each row's combination, or NaN where it cannot be estimated."""
        lengths = squares(whitened)
        if self.root is None:
            return lengths * self.dispersion
        variances = squares(whitened @ self.root)
        if self.negative is not None:
            variances = variances - squares(whitened @ self.negative)
        if self.repair is not None:
            variances = variances + squares(whitened @ self.repair)
        least = NOTHING**2 * lengths
        unknown = (variances < least * self.dispersion) | self.is_negative(whitened)
        if self.blind is not None:
            unknown |= squares(whitened @ self.blind) > least
        if self.only is not None:
            unknown |= ((whitened @ self.only.T) ** 2).max(axis=1) < lengths - least
        return np.where(unknown, np.nan, variances)

    def wald_statistic(self, whitened: Array, estimates: Array) -> float:
        """Chi-squared for independent combinations. NaN if their covariance is singular."""
        if len(estimates) == 1:
            return estimates[0] ** 2 / self.variances(whitened)[0]
        basis, triangle = np.linalg.qr(whitened.T)
        distance = np.linalg.solve(triangle.T, estimates)
        if self.root is None:
            return distance @ distance / self.dispersion
        factor = self._proper_factor(basis.T)
        if factor is None or self.only is not None or np.isnan(self.variances(basis.T)).any():
            return np.nan
        axes, sizes, _ = svd(factor)
        if len(sizes) < len(estimates) or sizes[-1] <= NOTHING * sizes[0]:
            return np.nan
        return np.sum((distance @ axes / sizes) ** 2)


def model_based(model: Model) -> Covariance:
    df = np.inf if model.family.fixed_dispersion else model.df_residual
    return Covariance(ORDINARY, model.dispersion, df)
