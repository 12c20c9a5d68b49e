"""Maximum likelihood for a negative binomial model's coefficients and its theta, together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums, summarise
from unknot.models.estimators import (
    MAXIMUM_LIKELIHOOD,
    find_maximum,
    with_maximum,
    with_null_deviance,
)
from unknot.models.families.family import Theta, bounded
from unknot.models.families.negative_binomial import (
    NEGATIVE_BINOMIAL,
    at_theta,
    gamma_terms,
    tallied,
)
from unknot.models.likelihood import ROUGHLY, Likelihood, Maximum, maximise
from unknot.models.model import Estimator, Model
from unknot.models.newton import TOLERANCE, Point, newton
from unknot.models.regression import solve
from unknot.models.separation import Separation

_ITERATIONS = 100
_LARGEST_STEP = 2
"""In the logarithm of theta."""
_PLAINLY = 10
"""In standard errors."""
_NEGLIGIBLE = 1e-6
"""A mean count over theta, which is the share that theta adds to the variance."""


class _Found(NamedTuple):
    theta: Theta
    maximum: Maximum
    separation: Separation | None = None
    objective: float = np.nan
    """The log-likelihood, less the part that the Poisson kernel also leaves out."""


def with_theta_held(model: Model) -> Model:
    """The same fit, whose submodels and refits keep its theta, so that deviances can be compared.

    A model that has no theta is returned as it is.
    """
    theta = model.family.theta
    if theta is None or theta.held:
        return model
    family = replace(model.family, theta=theta._replace(held=True))
    return replace(
        model,
        family=family,
        spec=replace(model.spec, family=family),
        estimator=model.estimator if model.completed else MAXIMUM_LIKELIHOOD,
        completed=tuple(map(with_theta_held, model.completed)),
    )


def deviance_beside(other: Model, model: Model) -> float:
    """Another fit's deviance, such that its excess over the model's is the likelihood ratio.

    That is simply its deviance, unless each of the two has a theta of its own.
    """
    if model.family.theta is None or other.family.theta is None:
        return other.deviance
    return model.deviance + 2 * (mean_log_likelihood(model) - mean_log_likelihood(other))


def mean_log_likelihood(model: Model) -> float:
    """The log-likelihood, which surveys and pooled fits do not otherwise give."""
    if model.completed:
        return float(np.mean([mean_log_likelihood(each) for each in model.completed]))
    return model.kernel + model.totals.constant


def _fit(model: Model) -> Model:
    fitted = _maximised(model)
    if not fitted.converged:
        return fitted
    return replace(fitted, fit=fitted.fit.with_relations_of(model.base))


def _fit_without(model: Model, columns: Array) -> Model:
    return _maximised(replace(model, base=model.base.without(columns)))


def _maximised(model: Model) -> Model:
    poisson = replace(model.likelihood, family=NEGATIVE_BINOMIAL)
    found = _from_sample(poisson, model) or _from_poisson(poisson, model)
    model = with_null_deviance(_with_theta(model, found.theta))
    return with_maximum(model, found.maximum, found.separation)


def _from_sample(poisson: Likelihood, model: Model) -> _Found | None:
    """Many rows that are plainly overdispersed need no Poisson fit to them all."""
    if not poisson.sample:
        return None
    rough = maximise(poisson.sampled, iterations=8, tolerance=ROUGHLY)
    found = _with_finite_theta(poisson, rough, model) if rough.converged else None
    if not (found and found.maximum.converged):
        return None
    return found if found.theta.estimate > _PLAINLY * found.theta.std_error else None


def _from_poisson(likelihood: Likelihood, model: Model) -> _Found:
    """That fit is the start, and the limit as theta grows. It has the same separation."""
    poisson, separation = find_maximum(likelihood, model.n)
    limit = _Found(Theta(), poisson, separation)
    if not poisson.converged or (separation and separation.rows == model.n):
        return limit
    if separation:
        likelihood = replace(likelihood, ignored=separation.fits)
    found = _with_finite_theta(likelihood, poisson, model)
    if not found or (found.maximum.converged and found.objective <= poisson.objective):
        return limit
    return found._replace(separation=separation)


def _with_theta(model: Model, theta: Theta) -> Model:
    family = at_theta(theta)

    def step(batch: Batch) -> tuple[float, float]:
        block = model.design.code(batch)
        saturated = float(block.prior @ family.distribution.saturated(block.outcome))
        return saturated, family.distribution.constant(block.outcome, block.prior)

    saturated, constant = model.rows.run(step)
    totals = model.totals._replace(saturated=saturated, constant=constant)
    return replace(model, family=family, totals=totals)


def _with_finite_theta(likelihood: Likelihood, poisson: Maximum, model: Model) -> _Found | None:
    """None if theta runs to infinity."""
    estimates = poisson.regression.working.estimates
    if (theta := _first_theta(likelihood, estimates)) is None:
        return None
    largest = np.log(model.totals.outcome / model.totals.weight / _NEGLIGIBLE)
    start = np.append(estimates, min(np.log(theta), largest - 1))
    if likelihood.sample:
        rough = _newton(likelihood.sampled, start, largest, ROUGHLY)
        if rough.converged and rough.estimates[-1] < largest:
            start = rough.estimates + rough.step
    last = _newton(likelihood, start, largest, TOLERANCE)
    if last.estimates[-1] >= largest:
        return None
    final = last.estimates + last.step
    estimates = final[:-1]
    found = Theta(float(np.exp(final[-1])), float(last.state**-0.5) if last.state > 0 else np.nan)
    # As in R, errors use the expected information, and take theta as known.
    regression, kernel = replace(likelihood, family=at_theta(found)).expand(estimates, True)
    maximum = Maximum(regression.with_estimates(estimates), kernel, last.converged)
    return _Found(found, maximum, objective=last.objective)


def _first_theta(likelihood: Likelihood, estimates: Array) -> float | None:
    """By moments. None if the counts vary no more than the Poisson fit allows."""

    def step(batch: Batch) -> Array:
        block = likelihood.block(batch)
        mean = np.exp(bounded(block.times(estimates) + block.offset))
        excess = (block.outcome - mean) ** 2 - block.outcome
        return np.array([excess, mean**2, excess / mean, mean]) @ block.prior

    # The first estimate has the sign of the score at the Poisson fit. One huge count that is
    # fitted exactly can turn that sign, and cannot turn the second's.
    excess, squares, relative_excess, means = likelihood.rows.run(step)
    if relative_excess > 0:
        return means / relative_excess
    return squares / excess if excess > 0 else None


def _newton(likelihood: Likelihood, start: Array, largest: float, tolerance: float) -> Point[float]:
    """In the coefficients and, last, log theta. Its state is the information about theta."""

    def evaluate(estimates: Array, _: object = None) -> Point[float]:
        theta = np.exp(estimates[-1])
        summary, sums = summarise(
            likelihood.rows, lambda batch: _expansion(likelihood, estimates[:-1], theta, batch)
        )
        working = solve(likelihood.design, summary, likelihood.columns).working
        objective, slope, curvature = sums["theta"]
        # The step in log theta, with the coefficients following it.
        whitened = sums["cross"] @ working.cov_factor
        gradient = theta * slope + sums["cross"] @ working.estimates
        information = -(theta**2) * curvature - theta * slope - whitened @ whitened
        move = gradient / max(information, abs(gradient) / _LARGEST_STEP, 1e-300)
        step = working.estimates + move * (working.cov_factor @ whitened)
        # Near the Poisson limit, theta hardly changes the variance and cannot be pinned down.
        felt = min(np.exp(largest) * _NEGLIGIBLE / theta * 100, 1)
        done = max(likelihood.size(step), abs(move) * felt) < tolerance and abs(move) < 0.1
        done = done or estimates[-1] >= largest
        return Point(estimates, objective, np.append(step, move), done, -curvature)

    return newton(evaluate(start), evaluate, _ITERATIONS)


def _expansion(
    likelihood: Likelihood, estimates: Array, theta: float, batch: Batch
) -> tuple[DesignBlock, Sums]:
    """The regression for a step in the coefficients, with the derivatives that involve theta."""
    block = likelihood.block(batch)
    counts, weights = block.outcome.copy(), block.prior
    predictor = bounded(block.times(estimates) + block.offset)
    mean = np.exp(predictor)
    logged, share = np.log1p(mean / theta), mean / (mean + theta)
    score = (counts - mean) * (theta / (mean + theta))
    observed = np.maximum(share * (counts + theta) * (theta / (mean + theta)), 1e-40)
    against_theta = [
        counts * predictor - (counts + theta) * logged,
        (counts / theta + 1) * share - logged,
        share * (share - counts / theta * (2 - share)) / theta,
    ]
    sums = {
        "theta": against_theta @ weights + gamma_terms(theta, *tallied(counts, weights)),
        "cross": block.against((weights * score * share)[:, None])[:, 0],
    }
    block.outcome[:] = score / observed
    return block.weighted(weights * observed), sums


WITH_THETA: Estimator = replace(MAXIMUM_LIKELIHOOD, fit=_fit, drop=_fit_without)
