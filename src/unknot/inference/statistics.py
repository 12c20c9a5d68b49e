"""Errors, tests and intervals of a fitted model."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import root_of, squares
from unknot.inference.distributions import Test, critical, drop_test, two_sided
from unknot.models.model import Likelihood, Model, climb


def dispersion(model: Model) -> float:
    """The variance of a row of weight 1, on the scale that the fit's weights leave."""
    if model.generalized or model.borrowed:
        return 1.0
    return model.likelihood.deviance / model.df_residual if model.df_residual else np.nan


def rounding(model: Model) -> float:
    """Below this a deviance is only rounding, and one perfect fit is as good as any."""
    if model.generalized:
        return 1e-10
    summary = model.base.summary
    outcome = summary.root[1:, -1]
    return float(outcome @ outcome * 1e-24 + model.design.grain[-1] ** 2 * summary.weight)


def fits_perfectly(model: Model, deviance: float | None = None) -> bool:
    """Whether the model, or one of some of its terms with this deviance, leaves nothing to test.

    A Poisson fit that meets every count still has its variance, so its tests stand.
    """
    if model.generalized and not model.separation:
        return False
    return bool((model.likelihood.deviance if deviance is None else deviance) <= rounding(model))


def test_df(model: Model) -> float:
    """It is 0 for a perfect linear fit, whose t would be one rounding error over another."""
    if model.generalized or model.borrowed:
        return np.inf
    return 0 if fits_perfectly(model) else model.df_residual


def nested_test(model: Model, worse: float, better: float, df: int) -> Test:
    """F or the likelihood ratio, between the deviances of two sets of the model's terms."""
    if fits_perfectly(model, worse):
        return Test(np.nan, df, test_df(model), np.nan)
    # A term that makes the fit perfect needs no estimate of the error to be significant.
    scale = 0 if fits_perfectly(model, better) else dispersion(model)
    df_residual = np.inf if model.generalized else model.df_residual
    return drop_test(np.maximum(worse - better, 0), df, scale, df_residual)


def wald(estimates: Array, errors: Array, df: float, level: float = 0.95) -> dict[str, Array]:
    with np.errstate(all="ignore"):
        statistics = estimates / errors * (1 if df else np.nan)
    margin = critical(level, df) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistics,
        "p_value": two_sided(statistics, df),
        "ci_low": estimates - margin,
        "ci_high": estimates + margin,
    }


def separated(model: Model) -> Array:
    """The columns whose coefficient has no finite estimate because of separation."""
    if model.separation is None:
        return np.zeros(len(model.design.columns), bool)
    return model.base.estimable & (
        model.fit.relations.any(axis=1) if model.separation.rows < model.n else True
    )


def trusted(model: Model) -> Array:
    """The columns whose estimate is unique, finite and at the likelihood's peak."""
    if model.borrowed:
        return np.arange(len(model.design.columns)) > 0
    settled = not np.isnan(model.likelihood.deviance)
    return model.base.estimable & ~separated(model) & settled


def coefficients(model: Model, level: float = 0.95) -> dict[str, Array]:
    """One row for each of the design's columns, NaN where there is nothing to trust."""
    known = trusted(model)
    estimates = np.where(known, model.fit.estimates, np.nan)
    errors = np.where(known, np.sqrt(squares(model.fit.cov_factor) * dispersion(model)), np.nan)
    table = wald(estimates, errors, test_df(model), level)
    if model.separation and model.fit.relations.shape[1] == 1 and model.separation.rows < model.n:
        heading = model.design.centring.to_model(model.separation.directions[0])
        table["estimate"] = np.where(separated(model), np.copysign(np.inf, heading), estimates)
    return table


def standardized(model: Model) -> Array:
    """The factor that turns each coefficient into one per standard deviation of its column.

    In a linear model the outcome is in standard deviations too.
    """
    deviations = model.base.deviations
    per_row = np.sqrt(model.base.summary.weight * (1 - 1 / model.n))
    factors = deviations[:-1] / (per_row if model.generalized else deviations[-1])
    factors[0] = np.nan
    return factors


def overall_test(model: Model) -> Test:
    """Against the intercept alone or, where the model has none, against no coefficient."""
    gain = model.likelihood.null_deviance - model.likelihood.deviance
    df = model.rank - model.design.formula.intercept
    df_residual = np.inf if model.generalized or model.borrowed else model.df_residual
    return drop_test(gain, df, dispersion(model), df_residual)


def wald_test(model: Model, terms: Collection[int]) -> Test:
    """Type II: of the terms, in the model without their higher-order relatives.

    It needs no refit. In a linear model it is the exact F test.
    """
    tested, higher = _with_higher(model, terms)
    working = model.fit.working

    def distance(columns: Array) -> tuple[float, int]:
        columns = columns[working.kept[columns]]
        if len(columns) == 1:
            return working.estimates[columns[0]] ** 2 / squares(working.cov_factor[columns])[0], 1
        root = root_of(working.cov_factor[columns].T)
        whitened = np.linalg.solve(root.T, working.estimates[columns])
        return float(whitened @ whitened), len(columns)

    unsettled = np.isnan(model.likelihood.deviance) and not model.borrowed
    if unsettled or separated(model)[tested].any():
        return Test(np.nan, 0, test_df(model), np.nan)
    holds_intercept = not model.design.centring.constant.keys().isdisjoint(tested.tolist())
    if holds_intercept or fits_perfectly(model) or not model.base.estimable[tested].all():
        return refit_test(model, terms)
    (both, df), (rest, less) = distance(tested), distance(higher) if len(higher) else (0, 0)
    return drop_test(both - rest, df - less, dispersion(model), test_df(model))


def refit_test(model: Model, terms: Collection[int]) -> Test:
    """The same hypothesis as `wald_test`, by F or by the likelihood ratio."""
    smaller, larger = (without(model, columns) for columns in _with_higher(model, terms))
    worse, better = smaller.likelihood.deviance, larger.likelihood.deviance
    return nested_test(model, worse, better, larger.rank - smaller.rank)


def _with_higher(model: Model, terms: Collection[int]) -> tuple[Array, Array]:
    """The columns of some terms with their higher-order relatives, and of the relatives alone."""
    design = model.design
    higher = sorted({*design.hierarchy.with_higher(terms)} - {*terms})
    return design.columns_of([*terms, *higher]), design.columns_of(higher)


def without(model: Model, columns: Array) -> Model:
    """The model with some working columns held at zero, on the same rows."""
    if not len(columns):
        return model
    base = model.base.without(columns)
    smaller = replace(model, base=base, fit=base, likelihood=Likelihood(base.working.rss))
    if not model.generalized:
        return smaller
    peak, separation = climb(smaller.problem, model.n, _near(model, columns))
    kernel = peak.kernel if peak.converged else np.nan
    deviance = model.likelihood.deviance + 2 * (model.likelihood.kernel - kernel)
    likelihood = Likelihood(deviance, kernel=kernel)
    return replace(smaller, fit=peak.regression, likelihood=likelihood, separation=separation)


def _near(model: Model, columns: Array) -> Array | None:
    """Estimates without some columns, where they are so close that the curvature still holds."""
    working = model.fit.working
    full = working.rank == len(model.design.fitted) > len(columns)
    if not (model.converged and full and model.design.formula.intercept):
        return None
    start = working.without(columns).estimates
    return start if model.problem.size(start - working.estimates) < 0.3 else None


def centred_r2(model: Model) -> float:
    """A linear model's R² about the mean, which R gives only if the intercept is written."""
    return float(max(1 - model.likelihood.deviance / model.base.deviations[-1] ** 2, 0))


def fit_statistics(model: Model) -> dict[str, float]:
    """As R defines them: in a linear model, sigma counts as a parameter."""
    deviance, null = model.likelihood.deviance, model.likelihood.null_deviance
    log_likelihood = model.likelihood.log_likelihood
    parameters = model.rank + (not model.generalized)
    test = overall_test(model)
    facts = {
        "df_residual": model.df_residual,
        "r2": np.nan,
        "adj_r2": np.nan,
        "sigma": np.nan,
        "deviance": deviance,
        "null_deviance": null,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(model.n) * parameters - 2 * log_likelihood,
        "test_statistic": test.statistic,
        "test_df": test.df,
        "test_p_value": test.p_value,
    }
    if model.generalized:
        return facts
    null_variance = null / (model.n - model.design.formula.intercept)
    return facts | {
        "r2": max(1 - deviance / null, 0),
        "adj_r2": 1 - dispersion(model) / null_variance,
        "sigma": np.sqrt(dispersion(model)),
    }
