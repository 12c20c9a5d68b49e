"""A model's residuals in one batch of rows."""

from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.models.model import Model, Need

LEVERAGE_ONE = 1 - 1e-9
"""The leverage of a row that fixes a coefficient by itself."""


@dataclass(frozen=True, eq=False)
class Residuals:
    block: DesignBlock
    predictor: Array
    """The linear predictor, without any offset."""
    weights: Array
    """The fit's."""
    pearson: Array
    deviance: Array
    """Each row's part of the deviance."""

    @property
    def signed(self) -> Array:
        """The deviance residuals."""
        return np.copysign(np.sqrt(self.deviance), self.pearson)


def residuals(model: Model, batch: Batch) -> Residuals:
    """With no finite fit they are those of least squares, which still give each row's leverage."""
    if model.parameters and model.converged:
        model.require("Finding residuals", Need.ONE_EQUATION)
        found = model.parameters.likelihood.fit_of(batch, model.equation or 0)
        prior = found.block.prior
        pearson = found.score * np.sqrt(prior / np.maximum(found.information, 1e-300))
        weights = prior * found.information
        return Residuals(found.block, found.predictor, weights, pearson, prior * found.deviance)
    block = model.design.code(batch)
    predictor = block.times(model.geometry.working.estimates)
    if not (model.estimator.iterative and model.converged):
        pearson = np.sqrt(block.prior) * (block.outcome - predictor - block.offset)
        return Residuals(block, predictor, block.prior, pearson, pearson**2)
    distribution = model.family.distribution
    whole = predictor + block.offset
    score, information = distribution.derivatives(block.outcome, whole)
    lost = distribution.saturated(block.outcome) - distribution.kernel(block.outcome, whole)
    pearson = score * np.sqrt(block.prior / information)
    deviance = 2 * block.prior * np.abs(lost)
    return Residuals(block, predictor, block.prior * information, pearson, deviance)


def has_residuals(model: Model) -> bool:
    """Whether the fit is finite, and leaves more than rounding unexplained."""
    return model.converged and model.df_residual > 0 and model.deviance > model.rounding
