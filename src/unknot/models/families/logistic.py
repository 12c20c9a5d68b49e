"""An event or its absence, or a proportion of so many trials."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.family import (
    Check,
    Derivatives,
    Distribution,
    EffectScale,
    Family,
    Link,
    Support,
    bounded,
    log_factorial,
    plain_log_likelihood,
)


def _logit(probability: Any) -> Any:
    return np.log(probability / (1 - probability))


def _probability(predictor: Any) -> Any:
    return 1 / (1 + np.exp(-bounded(predictor)))


def _variance(predictor: Any) -> Array:
    return _derivatives(0, predictor).information


def _derivatives(outcome: Any, predictor: Any) -> Derivatives:
    odds_against = np.exp(-bounded(predictor))
    yes = 1 / (1 + odds_against)
    no = odds_against * yes  # 1 - yes would round to zero.
    return Derivatives(outcome * no - (1 - outcome) * yes, yes * no)


def _kernel(outcome: Any, predictor: Any) -> Array:
    predictor = bounded(predictor)
    return (outcome - 1) * predictor - np.log(1 + np.exp(-predictor))


def _saturated(outcome: Array) -> Array:
    kernels = np.zeros(len(outcome))
    between = np.flatnonzero((outcome > 0) & (outcome < 1))
    share = outcome[between]
    kernels[between] = share * np.log(share) + (1 - share) * np.log1p(-share)
    return kernels


def _constant(outcome: Array, weights: Array) -> float:
    between = np.flatnonzero((outcome > 0) & (outcome < 1))
    trials = weights[between]
    return log_choose(trials, trials * outcome[between]).sum()


def log_choose(trials: Array, events: Array) -> Array:
    return log_factorial(trials) - log_factorial(events) - log_factorial(trials - events)


def _start(outcome: Array) -> Array:
    return 2 * outcome - 1


def _escape(outcome: Array) -> Array:
    return (outcome == 1) * 1.0 - (outcome == 0)


def _firth(outcome: Array, score: Array, share: Array, weights: Array) -> tuple[Array, Array]:
    """The pseudo-row is half an event."""
    return score + (0.5 - outcome) * share / (1 + share), weights * (1 + share)


def _excludes(outcome: Array, weighted: bool) -> Array:
    return (outcome < 0) | (outcome > 1) if weighted else (outcome != 0) & (outcome != 1)


_EVENTS = Family(
    name="logistic",
    title="logistic",
    mean_name="probability",
    link=Link(_logit, _probability, _variance),
    glm=Distribution(
        derivatives=_derivatives,
        kernel=_kernel,
        saturated=_saturated,
        constant=_constant,
        start=_start,
        escape=_escape,
        firth=_firth,
    ),
    log_likelihood=plain_log_likelihood,
    scale=EffectScale("odds"),
    checks=Check.CALIBRATION | Check.EVENTS | Check.SEPARATION,
    support=Support(
        _excludes, "two values, or else proportions with the number of trials as weights"
    ),
    two_valued=True,
    fixed_dispersion=True,
)

LOGISTIC = replace(
    _EVENTS, for_groups=replace(_EVENTS, checks=_EVENTS.checks | Check.OVERDISPERSION)
)
