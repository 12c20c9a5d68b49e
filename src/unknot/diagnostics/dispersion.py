"""Whether counts, or events out of so many trials, vary more than their model allows."""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.inference.distributions import chi_squared_tail
from unknot.models.model import Model, Need
from unknot.models.residuals import residuals


def overdispersion_p_value(model: Model) -> float:
    """From Pearson's χ². Small groups of trials must also pass a test that suits them."""
    p_value = chi_squared_tail(model.pearson, model.df_residual)
    if model.family.two_valued and model.converged and model.df_residual and model.has(Need.ROWS):
        return max(p_value, model.remember("sparse dispersion", lambda: _sparse_p_value(model)))
    return p_value


def _sparse_p_value(model: Model) -> float:
    """A row whose variance is under 1 counts only by that share, so one rare event cannot decide.

    The sum is referred to the scaled χ² that has its mean and variance.
    """

    def step(batch: Batch) -> Array:
        found = residuals(model, batch)
        used = found.block.used
        variance, trials = found.weights[used], found.block.prior[used]
        share = np.minimum(variance, 1)
        kurtosis = np.maximum(1 / variance - 6 / trials, 0)
        return np.array([share @ found.pearson[used] ** 2, share.sum(), share**2 @ (2 + kurtosis)])

    statistic, *moments = model.rows.run(step)
    mean, variance = np.array(moments) * model.df_residual / model.n
    scale = variance / (2 * mean)
    return chi_squared_tail(statistic / scale, mean / scale)
