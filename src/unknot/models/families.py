"""The generalized families, both with their canonical link."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unknot.data.variables import Array

_LARGEST_PREDICTOR = 300  # Its exponential can still be squared.


class Fitted(NamedTuple):
    residual: Array
    variance: Array
    kernel: Array
    """Each row's log-likelihood, less the part that no coefficient changes."""


@dataclass(frozen=True)
class Family:
    ratio: str
    """What the exponential of a coefficient is."""
    link: Callable[[Any], Any]
    mean: Callable[[Any], Any]
    at: Callable[[Any, Any], Fitted]
    slopes: Callable[[Array, Array], tuple[Array, Array]]
    """The residuals and variances of `at`, without the cost of its logarithm."""
    start: Callable[[Array], Array]
    """A first linear predictor, from the outcome alone."""
    bound: Callable[[Array], Array]
    """The way in which a row's predictor can run to infinity and fit it perfectly: 1, -1 or 0."""
    padded: Callable[[Array, Array, Array, Array], tuple[Array, Array]]
    """Residuals and weights once each row gains some `share` of Firth's pseudo-row."""
    best: Callable[[Array], Array]
    """Each row's kernel under a perfect fit."""
    rest: Callable[[Array, Array], float]
    """What the log-likelihood has beyond the weighted kernels."""


def _chances(predictor: Any) -> tuple[Array, Array]:
    """Of an event and of none. Neither is 1 less the other, which would round to zero."""
    odds_against = np.exp(-_bounded(predictor))
    yes = 1 / (1 + odds_against)
    return yes, odds_against * yes


def _bounded(predictor: Any) -> Array:
    return np.clip(predictor, -_LARGEST_PREDICTOR, _LARGEST_PREDICTOR)


def _logistic_slopes(outcome: Array, predictor: Array) -> tuple[Array, Array]:
    yes, no = _chances(predictor)
    return outcome * no - (1 - outcome) * yes, yes * no


def _logistic(outcome: Any, predictor: Any) -> Fitted:
    (yes, no), rest = _chances(predictor), 1 - outcome
    return Fitted(outcome * no - rest * yes, yes * no, np.log(yes) - rest * _bounded(predictor))


def _logistic_padded(
    outcome: Array, residual: Array, share: Array, weights: Array
) -> tuple[Array, Array]:
    """The pseudo-row is half an event."""
    return residual + (0.5 - outcome) * share / (1 + share), weights * (1 + share)


def _logistic_best(outcome: Array) -> Array:
    best = np.zeros(len(outcome))
    between = np.flatnonzero((outcome > 0) & (outcome < 1))
    share = outcome[between]
    best[between] = share * np.log(share) + (1 - share) * np.log1p(-share)
    return best


def _logistic_rest(outcome: Array, weights: Array) -> float:
    between = np.flatnonzero((outcome > 0) & (outcome < 1))
    trials, events = weights[between], weights[between] * outcome[between]
    return (_log_factorial(trials) - _log_factorial(events) - _log_factorial(trials - events)).sum()


def _log_factorial(values: Array) -> Array:
    from scipy.special import gammaln

    return gammaln(values + 1)


def _poisson(outcome: Any, predictor: Any) -> Fitted:
    predictor = _bounded(predictor)
    mean = np.exp(predictor)
    return Fitted(outcome - mean, mean, outcome * predictor - mean)


GENERALIZED = {
    "logistic": Family(
        ratio="odds_ratio",
        link=lambda mean: np.log(mean / (1 - mean)),
        mean=lambda predictor: 1 / (1 + np.exp(-predictor)),
        at=_logistic,
        slopes=_logistic_slopes,
        start=lambda outcome: 2 * outcome - 1,
        bound=lambda outcome: (outcome == 1) * 1.0 - (outcome == 0),
        padded=_logistic_padded,
        best=_logistic_best,
        rest=_logistic_rest,
    ),
    "poisson": Family(
        ratio="rate_ratio",
        link=np.log,
        mean=np.exp,
        at=_poisson,
        slopes=lambda outcome, predictor: _poisson(outcome, predictor)[:2],
        start=lambda outcome: np.log(outcome + 0.1),
        bound=lambda outcome: (outcome == 0) * -1.0,
        padded=lambda outcome, residual, share, weights: (residual + share / 2, weights),
        best=lambda outcome: outcome * (np.log(outcome + (outcome == 0)) - 1),
        rest=lambda outcome, weights: float(-weights @ _log_factorial(outcome)),
    ),
}
