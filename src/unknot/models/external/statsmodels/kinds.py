"""The kinds of statsmodels result that can be read."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unknot.models.external.description import ExternalFit, inverted
from unknot.models.external.statsmodels.categories import multinomial, ordinal
from unknot.models.external.statsmodels.common import as_family, in_common, refitted
from unknot.models.external.statsmodels.glms import glm, negative_binomial, probit
from unknot.models.external.statsmodels.survival import cox
from unknot.models.families.family import Family
from unknot.models.families.linear import LINEAR, UNKNOWN
from unknot.models.families.logistic import LOGISTIC
from unknot.models.families.poisson import POISSON


def describe_statsmodels(result: Any) -> ExternalFit:
    with np.errstate(all="ignore"):
        return KINDS[type(result.model).__name__](in_common(result), result)


def _plain(family: Family, fitted: ExternalFit, result: Any) -> ExternalFit:
    return refitted(as_family(family, fitted, result), result)


def _weighted(fitted: ExternalFit, result: Any) -> ExternalFit:
    return _plain(LINEAR, replace(fitted, weights=result.model.weights), result)


def _mixed(fitted: ExternalFit, result: Any) -> ExternalFit:
    """Given the variance components, as lme4 has it."""
    size = len(fitted.names)
    curvature = -result.model.hessian(result.params_object)[0][:size, :size]
    best = result.model.get_fe_params(result.cov_re_unscaled, result.vcomp / result.scale)[0]
    score = curvature @ (best - fitted.estimates)
    fitted = replace(fitted, family=replace(UNKNOWN, title="linear mixed"), random_effects=True)
    return replace(fitted, covariance=inverted(curvature), score=score)


KINDS: dict[str, Callable[[ExternalFit, Any], ExternalFit]] = {
    "OLS": partial(_plain, LINEAR),
    "WLS": _weighted,
    "Logit": partial(_plain, LOGISTIC),
    "Poisson": partial(_plain, POISSON),
    "GLM": glm,
    "Probit": probit,
    "NegativeBinomial": negative_binomial,
    "NegativeBinomialP": negative_binomial,
    "MixedLM": _mixed,
    "MNLogit": multinomial,
    "OrderedModel": ordinal,
    "PHReg": cox,
}
