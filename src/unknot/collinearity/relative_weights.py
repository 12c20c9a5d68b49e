"""Johnson's (2000) relative weights: shares of a fit, by way of the nearest uncorrelated axes."""

import numpy as np

from unknot.collinearity.attribution import attribution
from unknot.data.variables import Array
from unknot.engine.triangular import squares, svd
from unknot.models.equations import equations
from unknot.models.model import Model
from unknot.models.regression import Regression

_NOTHING = 1e-7
"""A singular value of unit columns that is only an exact relation."""


def relative_weights(model: Model) -> Array:
    """Each term's share of the variance of the linear predictor. They add up to 1.

    A term is seen through its own part, as orthonormal columns, and its axes pass on what they
    explain together. So no reference level or centring changes a weight.
    """
    weights = sum(map(_sums_of_squares, model.completed or (model,)), np.zeros(1))
    with np.errstate(invalid="ignore"):
        return weights / weights.sum()


def _sums_of_squares(model: Model) -> Array:
    design = model.design
    if not model.converged:
        return np.full(len(design.spans), np.nan)
    # A partial likelihood sees only how rows differ within a risk set, and so within strata.
    regression = model.fit if model.censored else model.base
    left, sizes, right = svd(attribution(regression, 0).axes)
    real = sizes > _NOTHING
    left, sizes, right = left[:, real], sizes[real], right[real]
    loadings = right.T * sizes @ right
    slopes = right.T @ (left.T @ _linear_predictors(model, regression))
    by_column = sum(squares(loadings[:, span] @ slopes[span]) for span in design.spans)
    return np.add.reduceat(by_column, design.firsts)


def _linear_predictors(model: Model, regression: Regression) -> Array:
    """As columns of the summary: each category's about their mean, so that none is a reference."""
    estimates = np.column_stack([each.fit.working.estimates for each in equations(model)])
    predictors = np.pad(regression.summary.root[1:, 1:-1] @ estimates[1:], ((0, 0), (1, 0)))
    return predictors - predictors.mean(axis=1, keepdims=True)
