"""Positive amounts whose standard deviation is proportional to their mean, with a log link."""

from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.family import (
    LOG,
    Check,
    Derivatives,
    Distribution,
    EffectScale,
    Family,
    Support,
    Totals,
    bounded,
    log_factorial,
)


def _over_mean(outcome: Any, predictor: Any) -> Array:
    return outcome * np.exp(-bounded(predictor))


def _derivatives(outcome: Any, predictor: Any) -> Derivatives:
    score = _over_mean(outcome, predictor) - 1
    return Derivatives(score, np.ones_like(score))


def _kernel(outcome: Any, predictor: Any) -> Array:
    return -_over_mean(outcome, predictor) - bounded(predictor)


def _log(outcome: Array) -> Array:
    """A row that is not used holds a zero."""
    return np.log(outcome + (outcome == 0))


def _saturated(outcome: Array) -> Array:
    return -1 - _log(outcome)


def _constant(outcome: Array, weights: Array) -> float:
    return float(-weights @ _log(outcome))


def _log_likelihood(deviance: float, n: int, totals: Totals) -> float:
    """As R has it, at the shape that the mean deviance implies."""
    with np.errstate(all="ignore"):
        shape = totals.weight / np.float64(deviance)
        each = shape * np.log(shape) - log_factorial(shape - 1) - shape - 1 / 2
    return totals.weight * each + totals.constant


def _excludes(outcome: Array, weighted: bool) -> Array:
    return outcome <= 0


GAMMA = Family(
    name="gamma",
    title="gamma",
    mean_name="mean",
    link=LOG,
    glm=Distribution(
        derivatives=_derivatives,
        kernel=_kernel,
        saturated=_saturated,
        constant=_constant,
        start=_log,
        observed=_over_mean,
    ),
    log_likelihood=_log_likelihood,
    scale=EffectScale("mean"),
    checks=Check.EQUAL_VARIANCE,
    support=Support(_excludes, "values above zero"),
)
