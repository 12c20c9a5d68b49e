"""The covariance of a fit's estimates, ordinary or robust, and the inference that rests on it."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares, svd
from unknot.inference.distributions import Test, drop_test
from unknot.inference.statistics import dispersion, test_df, trusted, wald
from unknot.models.model import Model

_NOTHING = 1e-6
"""A share of a standard error that is only rounding."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """Its matrices act on *whitened* combinations: weights on columns times the fit's `spread`."""

    root: Array | None
    """`root @ root.T` is the whitened covariance. None stands for `scale` times the identity."""
    blind: Array
    """A column for each direction whose variance the rows cannot show."""
    scale: float
    df: float
    kind: str = "ordinary"
    clusters: int | None = None

    def variances(self, whitened: Array) -> Array:
        """Of each row's combination, or NaN where it cannot be estimated."""
        lengths = squares(whitened)
        if self.root is None:
            return lengths * self.scale
        variances, least = squares(whitened @ self.root), _NOTHING**2 * lengths
        unknown = (squares(whitened @ self.blind) > least) | (variances < least * self.scale)
        return np.where(unknown, np.nan, variances)


def ordinary(model: Model) -> Covariance:
    return Covariance(None, np.empty((model.rank, 0)), dispersion(model), test_df(model))


def coefficients_under(model: Model, covariance: Covariance, level: float) -> dict[str, Array]:
    """As `inference.coefficients`, for a fit that has converged."""
    known, errors = trusted(model), np.sqrt(covariance.variances(model.fit.cov_factor))
    estimates, errors = np.where(known, [model.fit.estimates, errors], np.nan)
    return wald(estimates, errors, covariance.df, level)


def overall_wald_test(model: Model, covariance: Covariance) -> Test:
    """Of every coefficient but the intercept. It has no value if their covariance is singular."""
    regression, intercept = model.fit, model.design.formula.intercept
    columns = np.flatnonzero(regression.working.kept)[int(intercept) :]
    if not len(columns):
        return Test(np.nan, 0, covariance.df, np.nan)
    # Centring moves only the intercept, so with one the working slopes are the same hypothesis.
    tested = regression.working if intercept else regression
    basis, triangle = np.linalg.qr(tested.cov_factor[columns].T)
    distance = np.linalg.solve(triangle.T, tested.estimates[columns])
    assert covariance.root is not None
    axes, sizes, _ = svd(basis.T @ covariance.root)
    full = len(sizes) == len(columns) and sizes[-1] > _NOTHING * sizes[0]
    known = full and not np.isnan(covariance.variances(basis.T)).any()
    statistic = np.sum((distance @ axes / sizes) ** 2) if known else np.nan
    return drop_test(statistic, len(columns), 1, covariance.df)
