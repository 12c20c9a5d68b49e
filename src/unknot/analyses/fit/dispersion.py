"""How much more the counts vary than a Poisson fit allows."""

import numpy as np

from unknot.models.model import Model


def pearson_dispersion(model: Model) -> float:
    """It takes no pass: the outcome of a fit's last regression is its Pearson residuals."""
    if not (model.converged and model.df_residual):
        return np.nan
    residuals = model.fit.summary.root[:, -1]
    return float(residuals @ residuals) / model.df_residual
