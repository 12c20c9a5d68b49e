"""Measurements with normal errors of equal variance."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.variables import Array
from unknot.models.families.family import (
    R_SQUARED,
    Check,
    Derivatives,
    Distribution,
    EffectScale,
    Family,
    Link,
    Totals,
)


def _derivatives(outcome: Any, predictor: Any) -> Derivatives:
    return Derivatives(outcome - predictor, np.ones(1))


def _kernel(outcome: Any, predictor: Any) -> Array:
    return -((outcome - predictor) ** 2) / 2


def _constant(outcome: Array, weights: Array) -> float:
    return np.log(weights[weights > 0]).sum() / 2


def _log_likelihood(deviance: float, n: int, totals: Totals) -> float:
    with np.errstate(divide="ignore"):
        return totals.constant - n * (np.log(2 * np.pi * deviance / n) + 1) / 2


LINEAR = Family(
    name="linear",
    title="linear",
    mean_name="expected value",
    link=Link(np.positive, np.positive, np.ones_like),
    glm=Distribution(
        derivatives=_derivatives,
        kernel=_kernel,
        saturated=np.zeros_like,
        constant=_constant,
        start=np.positive,
    ),
    log_likelihood=_log_likelihood,
    scale=EffectScale(),
    checks=Check.EQUAL_VARIANCE | Check.NORMALITY,
    measure=R_SQUARED,
    normal=True,
)

UNKNOWN = replace(
    LINEAR, name="", log_likelihood=None, checks=Check.NONE, fixed_dispersion=True, normal=False
)
"""For another library's fit, of which only the estimates and their covariance are known."""
