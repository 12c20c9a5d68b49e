"""The usual tests of a model's residuals. Those that need the predictors share one pass."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array, Variable
from unknot.diagnostics.influence import predictor_space
from unknot.diagnostics.score_tests import score_step
from unknot.diagnostics.specification import before_absorbing, predictor_scale, with_columns
from unknot.inference.distributions import Test, chi_squared_test
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.models.residuals import residuals

MOST_FOR_SHAPIRO = 5_000
"""Royston's approximation to the p-value holds up to here."""
_POWERS = {"\0square": 2, "\0cube": 3}
"""The columns that RESET adds, under names that no real column has."""


def pattern_tests(model: Model, fitted: Array, deviance_residuals: Array) -> dict[str, Test]:
    """RESET and, where the variance should be equal, both forms of the Breusch-Pagan test.

    Those take the deviance residuals, whose mean square is not moved by an error in the estimates.
    """
    standardize = _standardizer(model)
    variance = np.mean(deviance_residuals**2)  # A dot product this long would wake BLAS's threads.

    absorbed = model.design.absorbed

    def step(batch: Batch) -> tuple[Any, ...]:
        found = residuals(model, batch)
        block, predictor = before_absorbing(model, batch, found)
        root, predictor = np.sqrt(found.weights), standardize(predictor)
        square = root * predictor * predictor
        added = np.array([square, square * predictor])
        weighted = (added * root).T
        return (
            found.block.against(weighted),
            block.against(found.deviance[:, None] / variance - 1)[:, 0],
            absorbed.sums(batch, weighted) if absorbed else (),
            added @ added.T,
            added @ found.pearson,
            np.sum(found.pearson**2),
        )

    with_powers, with_excess, by_level, products, scores, total = model.rows.run(step)
    whitened = with_powers.T @ model.fit.working.cov_factor
    explained = whitened @ whitened.T
    if absorbed:
        explained += absorbed.explained(by_level, products.diagonal())
    reset = {"reset": _reset(model, products, explained, scores, total)}
    if not model.checks(Check.EQUAL_VARIANCE):
        return reset
    return _breusch_pagan(model, fitted, deviance_residuals**2 / variance - 1, with_excess) | reset


def _standardizer(model: Model) -> Callable[[Array], Array]:
    """Of the linear predictor. Without a constant it is not shifted, which would change RESET."""
    mean, deviation = predictor_scale(model)
    centre = mean if model.design.centring.constant else 0
    return lambda predictor: (predictor - centre) / (deviation or 1)


def _reset(model: Model, products: Array, explained: Array, scores: Array, total: float) -> Test:
    """The score test of the added powers, which in a linear model is the exact F test."""
    gain, added, _ = score_step(products - explained, scores, products.diagonal())
    df_residual = model.df_residual - added
    df = added if df_residual > 0 else 0
    if model.family.fixed_dispersion and not model.checks(Check.OVERDISPERSION):
        return chi_squared_test(gain, df)
    with np.errstate(all="ignore"):
        return chi_squared_test(
            np.divide(gain * df_residual, max(total - gain, 0)), df, df_residual
        )


def robust_reset(model: Model) -> Test:
    """Wald's test of the added powers in a fit that has them, under the model's own errors."""
    old, standardize = model.design.unabsorbed, _standardizer(model)
    estimates = model.fit.working.estimates
    parts = old.rows(model.source).run(lambda batch: [old.code(batch).times(estimates)])
    predictor = standardize(np.concatenate(parts))

    def power(exponent: int, batch: Batch) -> Variable:
        return Variable(predictor[batch.positions] ** exponent)

    curved = with_columns(model, (), {name: partial(power, k) for name, k in _POWERS.items()})
    return infer(curved).test(range(len(old.spans), len(curved.design.spans)))


def _breusch_pagan(model: Model, fitted: Array, excess: Array, crossed: Array) -> dict[str, Test]:
    """`excess` is each squared residual over their mean, less 1, and `crossed` is X' times it."""
    if (variance := np.mean(excess**2)) < 1e-20:
        return {}
    space = predictor_space(model)
    explained = np.sum((crossed @ space.cov_factor) ** 2)
    tests = {"breusch_pagan": chi_squared_test(explained / variance, space.rank - 1)}
    if np.ptp(fitted) > 1e-10 * np.abs(fitted).max():
        centred = fitted - fitted.mean()
        explained = np.sum(centred * excess) ** 2 / np.sum(centred**2)
        variance = 2 if model.family.normal else variance  # As car::ncvTest, if errors are normal.
        tests["breusch_pagan_fitted"] = chi_squared_test(explained / variance, 1)
    return tests


def shape(values: Array) -> dict[str, float]:
    """Both are 0 for a normal distribution."""
    centred = values - values.mean()
    scores = centred / (centred.std() or np.nan)
    square = scores * scores
    return {"skewness": np.mean(square * scores), "excess_kurtosis": np.mean(square * square) - 3}


def normality(values: Array) -> dict[str, Test]:
    """Shapiro-Wilk or, where there are too many rows for it, Jarque-Bera."""
    if len(values) > MOST_FOR_SHAPIRO:
        skewness, kurtosis = shape(values).values()
        statistic = len(values) * (skewness**2 / 6 + kurtosis**2 / 24)
        return {"jarque_bera": chi_squared_test(statistic, 2)}
    if len(values) < 3 or not np.ptp(values):
        return {}
    from scipy.stats import shapiro  # It takes a second to import.

    statistic, p_value = shapiro(values / values.std())
    return {"shapiro": Test(float(statistic), 0, np.inf, float(p_value))}
