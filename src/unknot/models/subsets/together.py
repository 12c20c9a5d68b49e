"""The deviances of many submodels of a small generalized linear model, fitted side by side.

On few rows a fit's time goes to its bookkeeping. Here one matrix product serves many fits.
"""

from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.passes import small_matrices
from unknot.models.estimators import PATIENCE
from unknot.models.families.family import Distribution
from unknot.models.model import Model
from unknot.progress import progress

_MOST_COLUMNS = 40
_MOST_PRODUCTS = 8_000_000
"""Rows times pairs of columns that are held in memory."""
_CELLS = 40_000
"""Rows times the submodels that are fitted together."""
_FEWEST_TOGETHER = 8
_SETTLED = 1e-9
"""The share of the null deviance that a last step gains. What is then left is about its square."""
_RIDGE = 1e-13
"""It keeps a fit that has strayed from stopping the others."""


def can_fit_together(model: Model) -> bool:
    """Where the whole model has a unique and finite maximum, so has every submodel."""
    width = len(model.design.columns)
    is_small = width <= _MOST_COLUMNS and model.n * width**2 <= _MOST_PRODUCTS
    is_regular = model.converged and model.base.working.rank == width and not model.spec.firth
    return bool(model.estimator.iterative and model.family.glm and is_small and is_regular)


def deviances_together(model: Model, inside: Array) -> Array:
    """`inside` has a row for each submodel, true for its columns. Any theta is the model's own.

    Steps are never cut back, so a fit that needs more care gets NaN.
    """
    if model.completed:
        return np.mean([deviances_together(each, inside) for each in model.completed], axis=0)
    sample = _sample(model)
    size = max(_CELLS // len(sample.outcome), _FEWEST_TOGETHER)
    starts = progress(range(0, len(inside), size), "Subsets")
    with np.errstate(all="ignore"), small_matrices(inside.shape[1]):
        kernels = [_maxima(model, sample, inside[at : at + size]) for at in starts]
    return 2 * (model.totals.saturated - np.concatenate(kernels))


@dataclass(frozen=True, eq=False)
class _Sample:
    columns: Array
    """The constant, and the others centred and of unit size."""
    products: Array
    """For each row, those of all pairs of columns."""
    outcome: Array
    weights: Array
    offset: Array


def _sample(model: Model) -> _Sample:
    def step(batch: Batch) -> tuple[list[Array], ...]:
        block = model.design.code(batch)
        offset = np.broadcast_to(block.offset, len(block.used))
        return tuple([each[block.used]] for each in (block.full(), block.prior, offset))

    values, weights, offset = map(np.concatenate, model.rows.run(step))
    columns = values[:, :-1].copy()
    columns[:, 1:] -= np.average(columns[:, 1:], axis=0, weights=weights)
    columns /= np.sqrt(np.average(columns**2, axis=0, weights=weights))
    products = (columns[:, :, None] * columns[:, None, :]).reshape(len(columns), -1)
    return _Sample(columns, products, values[:, -1].copy(), weights, offset)


def _maxima(model: Model, sample: _Sample, inside: Array) -> Array:
    """By Newton's method, from about the fit of the constant alone."""
    distribution = model.family.distribution
    mean = np.average(sample.outcome, weights=sample.weights)
    estimates = np.zeros(inside.shape)
    estimates[:, 0] = model.family.link.function(mean)
    estimates[:, 0] -= np.average(sample.offset, weights=sample.weights)
    kernels = np.full(len(inside), np.nan)
    moving = np.arange(len(inside))
    for _ in range(PATIENCE):
        predictors = estimates[moving] @ sample.columns.T + sample.offset
        steps, gains = _steps(distribution, sample, predictors, inside[moving])
        estimates[moving] += steps
        settled = np.abs(gains) < _SETTLED * model.null_deviance
        reached = distribution.kernel(sample.outcome, predictors[settled]) @ sample.weights
        kernels[moving[settled]] = reached + gains[settled]
        if not len(moving := moving[~settled]):
            break
    return kernels


def _steps(
    distribution: Distribution, sample: _Sample, predictors: Array, inside: Array
) -> tuple[Array, Array]:
    """For each submodel, its step and what that should add to the log-likelihood."""
    scores, curvatures = distribution.derivatives(sample.outcome, predictors)
    if distribution.observed:
        curvatures = distribution.observed(sample.outcome, predictors)
    gradients = (scores * sample.weights) @ sample.columns * inside
    information = ((curvatures * sample.weights) @ sample.products).reshape(*inside.shape, -1)
    information *= inside[:, :, None] & inside[:, None, :]
    diagonal = np.einsum("ijj->ij", information)
    diagonal += _RIDGE * diagonal + (diagonal == 0)
    steps = np.linalg.solve(information, gradients[:, :, None])[:, :, 0]
    return steps, (steps * gradients).sum(axis=1) / 2
