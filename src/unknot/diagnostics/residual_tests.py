"""The usual tests of a model's residuals. Those that need the predictors share one pass."""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.diagnostics.influence import predictor_space
from unknot.diagnostics.specification import predictor_scale
from unknot.inference.distributions import Test, drop_test
from unknot.models.model import Model
from unknot.models.residuals import residuals

MOST_FOR_SHAPIRO = 5_000
"""Royston's approximation to the p-value holds up to here."""


def pattern_tests(model: Model, fitted: Array, pearson: Array) -> dict[str, Test]:
    """RESET and, for a linear model, both forms of the Breusch-Pagan test."""
    middle, spread = predictor_scale(model)
    middle *= bool(model.design.centring.constant)  # Without one, a shift changes the test.
    variance = np.mean(pearson**2)  # A dot product this long would wake BLAS's threads.

    def step(batch: Batch) -> tuple[Array, Array, Array]:
        found = residuals(model, batch)
        block, root = found.block, np.sqrt(found.weights)
        score = (found.predictor - middle) / (spread or 1)
        square = root * score * score
        added = np.array([square, square * score])
        others = np.vstack([added * root, found.pearson**2 / variance - 1])
        return block.against(others.T), added @ added.T, added @ found.pearson

    crossed, products, along = model.design.rows(model.source).run(step)
    held = crossed[:, :2].T @ model.fit.working.cov_factor
    tests = {"reset": _reset(model, products, held, along, variance * model.n)}
    excess = pearson**2 / variance - 1
    if model.generalized or (scatter := np.mean(excess**2)) < 1e-20:
        return tests
    space = predictor_space(model)
    explained = np.sum((crossed[:, 2] @ space.cov_factor) ** 2)
    koenker = drop_test(explained / scatter, space.rank - 1, 1, np.inf)
    centred = fitted - fitted.mean()
    varies = int(np.ptp(fitted) > 1e-10 * np.abs(fitted).max())
    score = np.sum(centred * excess) ** 2 / np.sum(centred**2) / 2 if varies else np.nan
    on_fitted = drop_test(score, varies, 1, np.inf)
    return {"breusch_pagan": koenker, "breusch_pagan_fitted": on_fitted} | tests


def _reset(model: Model, products: Array, held: Array, along: Array, total: float) -> Test:
    """The score test of the added powers, which in a linear model is the exact F test."""
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    sizes, axes = np.linalg.eigh((products - held @ held.T) / np.outer(lengths, lengths))
    new = sizes > 1e-8  # With few distinct fitted values, the model already holds a power.
    gain, df = float(np.sum((along / lengths @ axes[:, new]) ** 2 / sizes[new])), int(new.sum())
    if (left := model.df_residual - df) < 1:
        df = 0
    if model.family.name == "logistic":
        return drop_test(gain, df, 1, np.inf)
    return drop_test(gain, df, max(total - gain, 0) / max(left, 1), left)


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
        return {"jarque_bera": drop_test(statistic, 2, 1, np.inf)}
    if len(values) < 3 or not np.ptp(values):
        return {}
    from scipy.stats import shapiro  # It takes a second to import.

    statistic, p_value = shapiro(values / values.std())
    return {"shapiro": Test(float(statistic), 0, np.inf, float(p_value))}
