"""The probability of each category of an outcome, with errors by the delta method.

Intervals are made on the logit scale, as by R's predict.clm, so they stay between 0 and 1.
"""

from typing import NamedTuple

import numpy as np

from unknot.contrasts.estimability import estimable, has_estimates
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.inference.distributions import critical
from unknot.inference.kinds import infer
from unknot.models.equations import joint
from unknot.models.families.family import bounded
from unknot.models.families.logistic import LOGISTIC
from unknot.models.model import Model


class Probabilities(NamedTuple):
    """Each has a row for each case and a column for each category, and is NaN where unknown."""

    estimate: Array
    std_error: Array
    ci_low: Array
    ci_high: Array


def probabilities(model: Model, rows: Array, offset: Array | float, level: float) -> Probabilities:
    """For some rows of working columns."""
    whole = joint(model)
    inference = infer(whole)
    columns, constants = _layout(model)

    def on_parameters(slopes: Array) -> Array:
        """Weights on the linear predictors, as weights on all the parameters."""
        coefficients = (slopes @ columns)[:, :, None] * rows[:, None]
        return np.hstack([coefficients.reshape(len(rows), -1), slopes @ constants])

    known = estimable(model.base, rows) & has_estimates(model)
    predictors = np.empty((len(rows), len(columns)))
    for at, unit in enumerate(np.eye(len(columns))):
        weights = on_parameters(np.tile(unit, (len(rows), 1)))
        predictors[:, at] = weights @ whole.fit.working.estimates + offset
        known &= estimable(whole.fit, weights, whole.base)
    predictors[~known] = np.nan
    with np.errstate(all="ignore"):
        chances, slopes = (_cumulative if model.n_equations == 1 else _baseline)(predictors)
        errors = np.column_stack([inference.std_errors(on_parameters(each)) for each in slopes])
        others = chances @ (1 - np.eye(len(slopes)))  # 1 - p would round to 0.
        logits = np.log(chances / others)
        margins = critical(level, inference.covariance.df) * errors / (chances * others)
        ends = map(LOGISTIC.link.inverse, (logits - margins, logits + margins))
        return Probabilities(chances, errors, *ends)


def category_sums(model: Model, block: DesignBlock, weights: Array) -> tuple[Array, Array]:
    """For each category, the weighted sum of the rows' probabilities, and its gradient."""
    columns, constants = _layout(model)
    size = model.n_equations * len(model.design.columns)
    coefficients, thresholds = np.split(joint(model).fit.working.estimates, [size])
    own = [block.times(each) + block.offset for each in np.split(coefficients, model.n_equations)]
    predictors = np.column_stack(own) @ columns.T + constants @ thresholds
    chances, slopes = (_cumulative if model.n_equations == 1 else _baseline)(predictors)
    gradients = [
        np.append(block.against(each @ columns * weights[:, None]).T, weights @ each @ constants)
        for each in slopes
    ]
    return weights @ chances, np.array(gradients)


def _layout(model: Model) -> tuple[Array, Array]:
    """For each linear predictor, which equation it uses, and its weights on any later thresholds.

    There is one for each category but the first: its log odds against that or, if the categories
    are ordered, the log odds of reaching it.
    """
    assert model.design.outcome
    count = model.design.outcome.intercepts
    if model.n_equations == count:
        return np.eye(count), np.empty((count, 0))
    return np.ones((count, 1)), -np.eye(count)[:, 1:]


def _cumulative(predictors: Array) -> tuple[Array, list[Array]]:
    """The probabilities, and for each category their slopes against the linear predictors."""
    reached, missed = (1 / (1 + np.exp(bounded(sign * predictors))) for sign in (-1, 1))
    ones = np.ones((len(predictors), 1))
    # As a product, a difference of two cumulative probabilities keeps its digits in both tails.
    widths = np.hstack([ones, -np.expm1(np.diff(predictors)), ones])
    chances = np.hstack([ones, reached]) * np.hstack([missed, ones]) * widths
    signs = np.diff(np.eye(chances.shape[1]))
    return chances, [reached * missed * each for each in signs]


def _baseline(predictors: Array) -> tuple[Array, list[Array]]:
    """The same, where each is against the first category."""
    logs = np.pad(predictors, ((0, 0), (1, 0)))
    odds = np.exp(bounded(logs - logs.max(axis=1, keepdims=True)))
    chances = odds / odds.sum(axis=1, keepdims=True)
    slopes = []
    for at in range(chances.shape[1]):
        relative = -chances
        relative[:, at] = np.delete(chances, at, axis=1).sum(axis=1)
        slopes.append(chances[:, [at]] * relative[:, 1:])
    return chances, slopes
