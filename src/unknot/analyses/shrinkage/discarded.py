"""Principal components that were left out although they bear on the outcome."""

import numpy as np

from unknot.data.variables import Array
from unknot.findings.thresholds import Thresholds
from unknot.inference.distributions import drop_test
from unknot.models.model import Model

_LEAST_SHARE = 0.01
"""Of the outcome's variance. With many rows, any component at all would be significant."""


def discarded_that_matter(model: Model, deviances: Array, kept: int) -> list[int]:
    """Their numbers, given the deviance with 0, 1, 2, ... components.

    Each must pass a Bonferroni test. A linear model's F test adds it alone to those kept, which
    leaves residual degrees of freedom even with more columns than rows.
    """
    gains, alarm = -np.diff(deviances[kept:]), Thresholds().alarm
    df = np.inf if model.generalized else model.n - kept - 1 - model.design.formula.intercept

    def matters(gain: float) -> bool:
        if not (df > 0 and gain >= _LEAST_SHARE * model.null_deviance):
            return False
        scale = 1 if model.generalized else max(deviances[kept] - gain, 1e-15 * gain) / df
        return drop_test(gain, 1, scale, df).p_value < alarm / len(gains)

    return [at for at, gain in enumerate(gains, kept + 1) if matters(gain)]
