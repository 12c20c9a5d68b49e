"""Counts whose variance is their mean plus its square over theta."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.family import Check, Derivatives, Family, Support, Theta, bounded
from unknot.models.families.poisson import POISSON

_SERIES_FROM = 40
_MOST_TALLIED = 10_000


def at_theta(theta: Theta) -> Family:
    """An infinite theta gives the Poisson distribution."""
    if np.isinf(theta.estimate):
        return replace(NEGATIVE_BINOMIAL, theta=theta)
    distribution = replace(
        NEGATIVE_BINOMIAL.distribution,
        derivatives=partial(_derivatives, theta.estimate),
        kernel=partial(_kernel, theta.estimate),
        saturated=partial(_saturated, theta.estimate),
        constant=partial(_constant, theta.estimate),
        observed=partial(_observed, theta.estimate),
    )
    return replace(NEGATIVE_BINOMIAL, glm=distribution, theta=theta)


def at_best_theta(outcome: Array, predictor: Array, weights: Array) -> Family:
    """To about 1%, for rows that are in memory and a linear predictor that is known."""
    from scipy.optimize import minimize_scalar  # Slow to import.

    def loss(log_theta: float) -> float:
        theta = np.exp(log_theta)
        return -weights @ _kernel(theta, outcome, predictor) - _constant(theta, outcome, weights)

    best = minimize_scalar(loss, bounds=(-10, 15), method="bounded", options={"xatol": 0.01})
    return at_theta(Theta(float(np.exp(best.x))))


def _derivatives(theta: float, outcome: Any, predictor: Any) -> Derivatives:
    mean = np.exp(bounded(predictor))
    inflation = 1 + mean / theta
    return Derivatives((outcome - mean) / inflation, mean / inflation)


def _observed(theta: float, outcome: Array, predictor: Array) -> Array:
    mean = np.exp(bounded(predictor))
    return mean * (1 + outcome / theta) / (1 + mean / theta) ** 2


def _kernel(theta: float, outcome: Any, predictor: Any) -> Array:
    predictor = bounded(predictor)
    return outcome * predictor - (outcome + theta) * np.log1p(np.exp(predictor) / theta)


def _saturated(theta: float, outcome: Array) -> Array:
    logged = np.log(outcome + (outcome == 0))
    return outcome * logged - (outcome + theta) * np.log1p(outcome / theta)


def _constant(theta: float, outcome: Array, weights: Array) -> float:
    counts, weights = tallied(outcome, weights)
    return POISSON.distribution.constant(counts, weights) + gamma_terms(theta, counts, weights)[0]


def theta_score(theta: float, outcome: Array, predictor: Array) -> Array:
    """Each row's, against theta."""
    from scipy.special import digamma  # Slow to import.

    mean = np.exp(bounded(predictor))
    gammas = digamma(outcome + theta) - digamma(theta)
    return gammas - np.log1p(mean / theta) + (mean - outcome) / (mean + theta)


def tallied(outcome: Array, weights: Array) -> tuple[Array, Array]:
    """Small counts once each, with their total weight, since gamma functions are slow."""
    if outcome.max(initial=0) > _MOST_TALLIED:
        return outcome, weights
    totals = np.bincount(outcome.astype(np.intp), weights)
    counts = np.flatnonzero(totals)
    return counts.astype(float), totals[counts]


def gamma_terms(theta: float, counts: Array, weights: Array) -> Array:
    """The sum of log Γ(y + θ) - log Γ(θ) - y log θ, and its first two derivatives against θ.

    Stirling's formula is taken out by hand, or a large theta would cancel every digit.
    """
    total, logged = counts + theta, np.log1p(counts / theta)
    share = counts / (theta * total)
    leading = [
        (total - 0.5) * logged - counts,
        logged - counts / theta + share / 2,
        share * (counts / theta - (1 / theta + 1 / total) / 2),
    ]
    return (leading + _stirling_error(total) - _stirling_error(np.array([theta]))) @ weights


def _stirling_error(x: Array) -> Array:
    """What Stirling's formula lacks of log Γ(x), and its first two derivatives."""
    from scipy.special import digamma, gammaln, zeta  # Slow to import.

    r = 1 / x
    errors = np.array(
        [
            r * (1 / 12 - r**2 * (1 / 360 - r**2 / 1260)),
            -(r**2) * (1 / 12 - r**2 * (1 / 120 - r**2 / 252)),
            r**3 * (1 / 6 - r**2 * (1 / 30 - r**2 / 42)),
        ]
    )
    small = x < _SERIES_FROM
    x, r = x[small], r[small]
    errors[:, small] = [
        gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2,
        digamma(x) - np.log(x) + r / 2,
        zeta(2, x) - r - r**2 / 2,
    ]
    return errors


def _excludes(outcome: Array, weighted: bool) -> Array:
    return (outcome < 0) | (outcome != np.floor(outcome))


NEGATIVE_BINOMIAL = replace(
    POISSON,
    name="negative_binomial",
    title="negative binomial",
    glm=replace(POISSON.distribution, firth=None),
    checks=POISSON.checks & ~Check.OVERDISPERSION,
    support=Support(
        _excludes,
        "whole counts, 0 or more",
        " For a rate, fit the count with the log of its exposure as an offset; for other amounts, "
        "set family to quasipoisson.",
    ),
    theta=Theta(),
    for_events=None,
)
