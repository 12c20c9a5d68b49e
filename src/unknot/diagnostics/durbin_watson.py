"""The Durbin-Watson test against positive autocorrelation, as R's lmtest::dwtest gives it.

With weights, or outside least squares, it is that of the weighted rows and Pearson's residuals.
"""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.diagnostics.row_order import Columns, Series
from unknot.inference.distributions import Test
from unknot.models.model import Model
from unknot.models.residuals import residuals
from unknot.models.rows import can_gather

_EXACT_BELOW = 100


def durbin_watson(columns: Columns, series: Series) -> Test:
    from scipy.special import ndtr

    model, ordered = columns.model, columns.residuals[series.order]
    statistic = float(np.sum(np.diff(ordered) ** 2) / np.sum(ordered**2))
    count = len(ordered)
    # The effect of a large design on the statistic's moments is neglected.
    basis = _basis(model)[series.order] if can_gather(model) else np.zeros((count, 0))
    if count < _EXACT_BELOW:
        return Test(statistic, 0, np.inf, _exact_tail(statistic, basis))
    # The statistic is e'Ae / e'e, where A = D'D and D takes differences.
    steps = np.diff(basis, axis=0)
    curved = np.diff(np.pad(steps, ((1, 1), (0, 0))), axis=0)
    df = count - basis.shape[1]
    trace = 2 * (count - 1) - np.sum(steps**2)
    of_square = 2 * (3 * count - 4) - 2 * np.sum(curved**2) + np.sum((steps.T @ steps) ** 2)
    variance = 2 * (of_square - trace**2 / df) / (df * (df + 2))
    return Test(statistic, 0, np.inf, float(ndtr((statistic - trace / df) / np.sqrt(variance))))


def _basis(model: Model) -> Array:
    """Orthonormal columns that span the weighted design."""

    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        whitened = found.block.full()[:, :-1] @ model.geometry.working.cov_factor
        return [(whitened * np.sqrt(found.weights)[:, None])[found.block.used]]

    return np.vstack(model.rows.run(step))


def _exact_tail(statistic: float, basis: Array) -> float:
    """The chance that Σ (λ - statistic) z² is negative, by Imhof's integral over log u."""
    rest = np.linalg.qr(basis, mode="complete").Q[:, basis.shape[1] :]
    steps = np.diff(rest, axis=0)
    logs = np.linspace(-30, 30, 3001)
    scaled = np.outer(np.exp(logs), np.linalg.eigvalsh(steps.T @ steps) - statistic)
    heights = np.sin(np.arctan(scaled).sum(axis=1) / 2) * np.exp(-np.log1p(scaled**2).sum(1) / 4)
    return float(np.clip(0.5 - heights.sum() * (logs[1] - logs[0]) / np.pi, 0, 1))
