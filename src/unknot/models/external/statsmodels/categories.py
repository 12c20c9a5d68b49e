"""statsmodels' fits of ordered and unordered categories."""

from dataclasses import replace
from typing import Any

import numpy as np

from unknot.design.outcome import OutcomeKind
from unknot.models.external import outcomes
from unknot.models.external.description import ExternalFit, inverted
from unknot.models.external.statsmodels.common import (
    linear_predictor,
    on_own_scale,
    outcome_of,
    refitted,
)
from unknot.models.families.multinomial import MULTINOMIAL
from unknot.models.families.ordinal import ORDINAL


def multinomial(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    levels = (level for _, level in sorted(model._ynames_map.items()))
    response = outcomes.categories(outcome_of(model)[0], model.endog, levels, OutcomeKind.UNORDERED)
    return refitted(replace(fitted, family=MULTINOMIAL, response=response), result)


def ordinal(fitted: ExternalFit, result: Any) -> ExternalFit:
    model = result.model
    name = outcome_of(model)[0]
    response = outcomes.categories(name, model.endog, model.labels, OutcomeKind.ORDERED)
    fitted = replace(fitted, response=response)
    if (distribution := getattr(model.distr, "name", "own")) == "logistic":
        reason = "statsmodels only approximates the information"
        return replace(refitted(fitted, result), family=ORDINAL, other_errors=reason)
    link = "probit" if distribution == "norm" else distribution
    return _ordinal_curvature(on_own_scale(fitted, f"ordered {link}", link), result)


def _ordinal_curvature(fitted: ExternalFit, result: Any) -> ExternalFit:
    """The observed information, which statsmodels only approximates to about five digits."""
    model, design = result.model, fitted.design
    size = len(fitted.names)
    assert design is not None
    cuts = model.transform_threshold_params(np.asarray(result.params))
    levels = np.eye(len(cuts))[:, 1:-1]
    lower, upper = (cuts[model.endog + side] - linear_predictor(fitted) for side in (0, 1))
    chance = model.cdf(upper) - model.cdf(lower)
    scores = curvature = 0
    for side, sign, edge in ((0, -1, lower), (1, 1, upper)):
        rates = np.column_stack([-design, levels[model.endog + side]])
        slope = (model.pdf(edge + 1e-5) - model.pdf(edge - 1e-5)) / 2e-5
        scores += rates * (sign * model.pdf(edge) / chance)[:, None]
        curvature += (rates.T * sign * slope / chance) @ rates
    information = np.transpose(scores) @ scores - curvature
    covariance = inverted(information)
    # The slopes' score, less the part that moving the thresholds would take up.
    step = (covariance @ np.sum(scores, axis=0))[:size]
    covariance = covariance[:size, :size]
    return replace(fitted, covariance=covariance, score=inverted(covariance) @ step)
