"""Measures of a model's fit, as R defines them."""

import numpy as np

from unknot.data.variables import Array
from unknot.inference.kinds import infer
from unknot.models.model import Model


def fit_measures(model: Model) -> dict[str, float]:
    """An estimated dispersion or theta counts as a parameter."""
    deviance, null = model.deviance, model.null_deviance
    log_likelihood = model.log_likelihood()
    parameters = model.rank + model.family.extra_parameters
    r2 = adjusted = sigma = np.nan
    if model.family.normal:
        total = null + np.sum(model.base.between[:, -1] ** 2)
        r2 = max(1 - deviance / total, 0)
        adjusted = 1 - model.dispersion / (total / (model.n - model.design.formula.intercept))
        sigma = np.sqrt(model.dispersion)
    within = {"within_r2": max(1 - deviance / null, 0)} if model.design.absorbed else {}
    return {
        "df_residual": model.df_residual,
        "r2": r2,
        **within,
        "adj_r2": adjusted,
        "sigma": sigma,
        "deviance": deviance,
        "null_deviance": null,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(model.sample_size) * parameters - 2 * log_likelihood,
    }


def fit_statistics(model: Model) -> dict[str, float]:
    """The measures of fit, with the overall test."""
    test = infer(model).overall_test()
    overall = {"test_statistic": test.statistic, "test_df": test.df, "test_p_value": test.p_value}
    return fit_measures(model) | overall | theta_facts(model)


def theta_facts(model: Model) -> dict[str, float]:
    """Theta's error rests on the likelihood, so there is none beside robust errors."""
    if (theta := model.family.theta) is None:
        return {}
    known = model.settled and not model.fits_perfectly()
    has_error = known and np.isfinite(theta.estimate) and not model.spec.robust
    return {
        "theta": theta.estimate if known else np.nan,
        "theta_std_error": theta.std_error if has_error else np.nan,
    }


def centred_r2(model: Model) -> float:
    """A linear model's R² about the mean, which R gives only if the intercept is written."""
    return float(max(1 - model.deviance / model.base.deviations[-1] ** 2, 0))


def standardized(model: Model) -> Array:
    """The factor that turns each coefficient into one per standard deviation of its column.

    Unless effects are ratios, the outcome is in standard deviations too.
    """
    deviations = model.base.overall_deviations
    per_row = np.sqrt(model.base.summary.weight * (1 - 1 / model.n))
    factors = deviations[:-1] / (per_row if model.family.scale.is_ratio else deviations[-1])
    factors[0] = np.nan
    return factors
