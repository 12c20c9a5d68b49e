"""Firth's penalized fit, and intervals and tests from the profile of the likelihood."""

from dataclasses import replace

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import chi_squared_tail, critical
from unknot.inference.statistics import trusted
from unknot.models.model import Likelihood, Model
from unknot.models.newton import Peak, Problem, maximise

_ITERATIONS = 2000  # Firth's steps shrink slowly where separation is complete.


def firth_fit(model: Model) -> Model:
    """The same model at the peak of its likelihood times Jeffreys' prior."""
    problem = replace(model.problem, firth=True)
    peak = maximise(problem, iterations=_ITERATIONS, tolerance=1e-9)
    plain = (
        model.problem.curvature(peak.regression.working.estimates)[1] if peak.converged else np.nan
    )
    before = model.likelihood
    lost = before.kernel - plain
    likelihood = Likelihood(
        before.deviance + 2 * lost, before.null_deviance, before.log_likelihood - lost, peak.kernel
    )
    return replace(
        model,
        fit=peak.regression,
        likelihood=likelihood,
        converged=peak.converged,
        separation=None,
        firth=True,
    )


def profiled(model: Model, level: float) -> dict[str, Array]:
    """For each column, the limits at which the (penalized) likelihood-ratio test just rejects."""
    ignored = model.separation.fits if model.separation else None
    problem = replace(model.problem, firth=model.firth, ignored=ignored)
    axes = model.design.centring.to_model(np.eye(len(model.design.columns)))
    bound = critical(level, np.inf)
    low, high, statistic = np.full((3, len(axes)), np.nan)
    for at in np.flatnonzero(trusted(model)):
        held = replace(problem, held=axes[[at]])
        low[at], high[at] = _limit(model, held, -bound), _limit(model, held, bound)
        root = np.sqrt(_drop(model, _at(held, _peak(model), 0)))
        statistic[at] = np.copysign(root, model.fit.estimates[at])
    p_values = chi_squared_tail(statistic**2, 1)
    return {"statistic": statistic, "p_value": p_values, "ci_low": low, "ci_high": high}


def firth_test(model: Model) -> float:
    """The likelihood-ratio statistic for all the slopes, under the full model's penalty."""
    if not model.design.formula.intercept:
        problem, start = replace(model.problem, firth=True), np.zeros(len(model.design.columns))
        return 2 * (model.likelihood.kernel - problem.curvature(start)[1])
    null = maximise(replace(model.problem, columns=np.array([0]))).regression.working.estimates
    slopes = np.eye(len(null))[model.problem.columns[1:]]
    return _drop(
        model, maximise(replace(model.problem, firth=True, held=slopes), null, _ITERATIONS)
    )


def _peak(model: Model) -> Peak:
    return Peak(model.fit, model.likelihood.kernel, True)


def _drop(model: Model, peak: Peak) -> float:
    return max(2 * (model.likelihood.kernel - peak.kernel), 0) if peak.converged else np.nan


def _at(problem: Problem, near: Peak, value: float) -> Peak:
    """The peak with the held combination at some value, starting from a nearby one."""
    start = problem.towards(near.regression, near.regression.working.estimates, value)[0]
    return maximise(problem, start, _ITERATIONS if problem.firth else 60)


def _limit(model: Model, problem: Problem, bound: float) -> float:
    """Newton's method on the signed root of the drop in deviance, which is nearly straight."""
    held, peak = problem.held, _peak(model)
    assert held is not None
    estimate = held[0] @ model.fit.working.estimates
    error = np.linalg.norm(held @ model.fit.working.cov_factor)
    inside, outside, distance = 0.0, np.inf, abs(bound) * error
    for _ in range(60):
        trial = _at(problem, peak, estimate + np.sign(bound) * distance)
        gap = abs(bound) - np.sqrt(_drop(model, trial))
        peak = trial if trial.converged else peak
        inside, outside = (distance, outside) if gap > 0 else (inside, distance)
        with np.errstate(all="ignore"):
            move = np.float64(gap) * (abs(bound) - gap) / abs(trial.tilt)
        if abs(move) < 1e-6 * error:
            return estimate + np.sign(bound) * (distance + move)
        distance += move
        if not inside < distance < min(outside, 3 * inside or outside):
            distance = min((inside + outside) / 2, 2 * inside or outside)
    return np.nan
