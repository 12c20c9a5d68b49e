"""Whether a model has too few rows to predict well without shrinkage. It needs no further fit."""

import numpy as np

from unknot.models.model import Model, Need

NEGLIGIBLE = 0.02
"""Our choice: a share of the prediction error that is not worth a less plain model."""
_HARMFUL = 0.05
"""Our choice: the share from which shrinkage is advised before it has been tried."""

_FEWEST_SLOPES = 3
"""Stein: with fewer, no shrinkage improves on maximum likelihood whatever the truth."""


def excess_error(model: Model) -> float:
    """By what share the unpenalized fit's error in new rows should exceed the true model's.

    No method can be expected to gain more. For least squares on p normal predictors, estimating
    the slopes adds σ² p / (n - p - 2) to the mean squared error, however they are correlated.
    Other families add as much to the mean deviance, with their dispersion for σ². Censored times
    count as least squares on as many rows as there are events.
    """
    if model.df_residual < 2 or not model.converged:
        return np.inf
    if model.deviance <= model.rounding:
        return 0.0
    if model.censored:
        return float(np.sqrt(1 + excess_partial_deviance(model) / _event_share(model)) - 1)
    dispersion = model.pearson_dispersion if model.family.working_likelihood else model.dispersion
    irreducible = (model.deviance + model.rank * dispersion) / model.n
    added = dispersion * slope_count(model) / (model.df_residual - 1)
    error = model.family.measure.error
    return float(error(irreducible + added) / error(irreducible) - 1)


def excess_partial_deviance(model: Model) -> float:
    """What estimating the slopes should add to a censored outcome's cross-validated error."""
    spare = model.n * _event_share(model) - slope_count(model) - 1
    return _event_share(model) * slope_count(model) / spare if spare > 0 else np.inf


def error_unit(model: Model, error: float) -> float:
    """What a gain on some cross-validated error is a share of.

    A partial deviance is mostly the log of the risk sets' sizes, which no model changes. Each
    event counts for 2 instead, which puts shares on the scale of `excess_error`.
    """
    return 2 * _event_share(model) if model.censored else error


def _event_share(model: Model) -> float:
    return model.totals.outcome / model.totals.weight


def why_no_shrinkage(model: Model) -> str:
    """As a clause. It is empty if the model can be shrunk."""
    if model.design.outcome and model.design.outcome.categories:
        return f"Unknot has no shrinkage for a {model.family.title} model"
    return ""


def calls_for_shrinkage(model: Model, least: float = _HARMFUL) -> bool:
    """Whether a shrunk fit should be the default for prediction. Firth's is shrunk already."""
    if not model.has(Need.OUTCOME, Need.PREDICTION) or model.spec.firth:
        return False
    excess = excess_error(model)
    return excess == np.inf or (excess > least and slope_count(model) >= _FEWEST_SLOPES)


def slope_count(model: Model) -> int:
    columns = model.base.working.rank + model.design.absorbed_df - bool(model.base.constant)
    return columns * model.n_equations
