"""Counts whose variance equals their mean."""

from dataclasses import replace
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
    bounded,
    log_factorial,
    plain_log_likelihood,
)


def _derivatives(outcome: Any, predictor: Any) -> Derivatives:
    mean = np.exp(bounded(predictor))
    return Derivatives(outcome - mean, mean)


def _kernel(outcome: Any, predictor: Any) -> Array:
    predictor = bounded(predictor)
    return outcome * predictor - np.exp(predictor)


def _saturated(outcome: Array) -> Array:
    return outcome * (np.log(outcome + (outcome == 0)) - 1)


def _constant(outcome: Array, weights: Array) -> float:
    return float(-weights @ log_factorial(outcome))


def _start(outcome: Array) -> Array:
    return np.log(outcome + 0.1)


def _escape(outcome: Array) -> Array:
    return np.where(outcome == 0, -1.0, 0.0)


def _firth(outcome: Array, score: Array, share: Array, weights: Array) -> tuple[Array, Array]:
    return score + share / 2, weights


def _excludes(outcome: Array, weighted: bool) -> Array:
    return outcome < 0


_COUNTS = Family(
    name="poisson",
    title="Poisson",
    mean_name="expected count",
    link=LOG,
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
    scale=EffectScale("rate"),
    checks=Check.EVENTS | Check.SEPARATION | Check.OVERDISPERSION | Check.EXCESS_ZEROS,
    support=Support(_excludes, "counts, which cannot be negative"),
    fixed_dispersion=True,
)

RISKS = replace(
    _COUNTS,
    mean_name="risk",
    scale=EffectScale("risk"),
    checks=Check.EVENTS | Check.SEPARATION,
    two_valued=True,
    working_likelihood=True,
)
"""Zou's modified Poisson regression, for an event or its absence."""

POISSON = replace(_COUNTS, for_events=RISKS)
