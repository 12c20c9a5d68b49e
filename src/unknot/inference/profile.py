"""Intervals and tests from the profile of the likelihood, penalized or not."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import chi_squared_tail, critical
from unknot.models.estimators import FIRTH_ITERATIONS
from unknot.models.likelihood import Likelihood, Maximum, maximise
from unknot.models.model import Model
from unknot.models.regression import Regression


def profiled(
    model: Model, rows: Array, wald: Mapping[str, Array], level: float
) -> dict[str, Array]:
    """For sums of working coefficients, the limits at which the likelihood ratio just rejects."""
    table = {key: wald[key].copy() for key in ("statistic", "ci_low", "ci_high")}
    bound = critical(level, np.inf)
    for at in np.flatnonzero(wald["std_error"] > 0):
        likelihood = _holding(model, rows[[at]])
        estimate = wald["estimate"][at]
        table["ci_low"][at] = estimate - _margin(model, likelihood, -bound)
        table["ci_high"][at] = estimate + _margin(model, likelihood, bound)
        null = rows[at] @ model.fit.working.estimates - estimate
        root = np.sqrt(_statistic(model, _at(likelihood, model.fit, null)))
        table["statistic"][at] = np.copysign(root, estimate)
    return table | {"p_value": chi_squared_tail(table["statistic"] ** 2, 1)}


def ratio_statistic(model: Model, rows: Array, values: Array | float) -> float:
    """For the hypothesis that some sums of the working coefficients have some values."""
    # From the fit itself, the nearest such point may be far out where the likelihood is flat.
    origin = model.fit.with_estimates(np.zeros(rows.shape[1]))
    return _statistic(model, _at(_holding(model, rows), origin, values))


def _holding(model: Model, rows: Array) -> Likelihood:
    ignored = model.separation.fits if model.separation else None
    return replace(model.likelihood, held=rows, ignored=ignored)


def _statistic(model: Model, lower: Maximum) -> float:
    if not lower.converged:
        return np.nan
    return max(2 * (model.kernel + model.penalty - lower.objective), 0) / model.dispersion


def _at(likelihood: Likelihood, near: Regression, values: Array | float) -> Maximum:
    """The maximum with the held combinations at some values, starting from a nearby fit."""
    start = likelihood.project(near, near.working.estimates, values)[0]
    return maximise(likelihood, start, FIRTH_ITERATIONS if likelihood.firth else 60)


def _margin(model: Model, likelihood: Likelihood, bound: float) -> float:
    """How far the held sum can move one way before the signed root of the statistic is `bound`.

    That root is nearly straight in the distance, so a few steps along its tangent find it.
    """
    assert likelihood.held is not None
    near = model.fit
    estimate = likelihood.held[0] @ near.working.estimates
    error = np.linalg.norm(likelihood.held @ near.working.cov_factor) * np.sqrt(model.dispersion)
    distance = abs(bound) * error
    inside, outside = 0.0, np.inf
    for _ in range(60):
        trial = _at(likelihood, near, estimate + np.sign(bound) * distance)
        root = np.sqrt(_statistic(model, trial))
        near = trial.regression if trial.converged else near
        inside, outside = (distance, outside) if root < abs(bound) else (inside, distance)
        with np.errstate(all="ignore"):
            move = (abs(bound) - root) * root * model.dispersion / abs(trial.gradient)
        if abs(move) < 1e-6 * error:
            return distance + move
        distance += move
        if not inside < distance < min(outside, 3 * inside or outside):
            distance = min((inside + outside) / 2, 2 * inside or outside)
    return np.nan
