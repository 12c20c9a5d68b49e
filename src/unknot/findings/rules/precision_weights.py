"""Precision weights that the residuals contradict."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.inference.distributions import two_sided
from unknot.models.model import Model
from unknot.models.options import PRECISION
from unknot.models.residuals import has_residuals, residuals

_MOST_ROWS = 20_000
_LEAST_POWER = 0.5
"""Half way from precision weights (0) to weights that say nothing of the variance (1)."""


@dataclass(frozen=True)
class NotPrecisions(Evidence):
    power: float
    """Of the weight, with which a weighted residual's variance grows."""
    ratio: float
    """That variance in the heavier half of the rows, over that in the lighter."""
    p_value: float


def find(case: Case, earlier: Earlier) -> list[NotPrecisions]:
    """Regresses the logarithms of squared residuals, so that no one row decides."""
    model = case.model
    applies = model.spec.weight_type == PRECISION and model.family.normal and not model.spec.robust
    if not (applies and has_residuals(model)):
        return []
    weights, squares = _logarithms(model)
    if len(weights) < 20 or np.ptp(weights) < 0.1:
        return []
    weights = weights - weights.mean()
    power = weights @ squares / (weights @ weights)
    left = squares - squares.mean() - power * weights
    error = np.linalg.norm(left) / np.linalg.norm(weights) / np.sqrt(len(left) - 2)
    p_value = two_sided(power / error, len(left) - 2)
    ratio = np.exp(squares[weights > 0].mean() - squares[weights <= 0].mean())
    if power < _LEAST_POWER or ratio < 1.5 or p_value >= case.limits.alarm:
        return []
    return [NotPrecisions(power, ratio, p_value, severity="caution")]


def _logarithms(model: Model) -> Array:
    """Of the weights and the squared standardized residuals, in a sample of the rows."""

    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        free = 1 - found.weights * found.block.squares(model.fit.working.cov_factor)
        both = np.log([found.weights, found.pearson**2 / free])
        return [both[:, np.isfinite(both).all(axis=0) & (free > 1e-6)]]

    most = _MOST_ROWS * model.source.height // model.n
    return np.hstack(replace(model.rows, most=most).run(step))
