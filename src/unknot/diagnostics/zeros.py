"""The counts of 0 against the number that a fitted count model expects."""

from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.inference.distributions import chi_squared_tail
from unknot.models.families.negative_binomial import theta_score
from unknot.models.model import Model


class Zeros(NamedTuple):
    observed: float
    expected: float
    """Both are shares of the rows, under their weights."""
    gradient: Array
    """Of the expected number, against the working coefficients and, last, theta."""

    @property
    def excess(self) -> float:
        return self.observed - self.expected


def count_zeros(model: Model) -> Zeros | None:
    """None if some of the outcomes are not whole numbers."""

    def step(batch: Batch) -> tuple[float, Array, int]:
        block = model.design.code(batch)
        zeros = np.zeros(len(batch))
        expected = block.prior * _chance_of_zero(model, block)
        score, of_theta = _scores(model, block, zeros)
        gradient = np.append(block.against((expected * score)[:, None])[:, 0], expected @ of_theta)
        return expected.sum(), gradient, int(np.count_nonzero(block.outcome % 1))

    expected, gradient, fractions = model.rows.run(step)
    weight = model.totals.weight
    return None if fractions else Zeros(model.totals.zeros / weight, expected / weight, gradient)


def excess_p_value(model: Model, zeros: Zeros) -> float:
    """A two-sided conditional moment test.

    Each row's part of the excess is taken net of what it moves the estimates by, and these parts
    are summed within any clusters.
    """
    cov_factor, theta = model.fit.working.cov_factor, model.family.theta
    slopes = cov_factor @ (zeros.gradient[:-1] @ cov_factor)
    theta_slope = zeros.gradient[-1] * theta.std_error**2 if theta and zeros.gradient[-1] else 0

    def step(batch: Batch) -> Array:
        block = model.design.code(batch)
        score, of_theta = _scores(model, block, block.outcome)
        parts = (block.outcome == 0) - _chance_of_zero(model, block)
        parts -= score * block.times(slopes) + of_theta * theta_slope
        weighted = block.prior * parts
        if model.clusters:
            return np.bincount(model.clusters.of(batch), weighted, len(model.clusters.ids))
        return weighted @ (parts if model.counted else weighted)

    sums = model.rows.run(step)
    variance = sums @ sums if model.clusters else sums
    return chi_squared_tail((zeros.excess * model.totals.weight) ** 2 / variance, 1)


def _chance_of_zero(model: Model, block: DesignBlock) -> Array:
    predictor = block.times(model.fit.working.estimates) + block.offset
    return np.exp(model.family.distribution.kernel(0, predictor))


def _scores(model: Model, block: DesignBlock, counts: Array) -> tuple[Array, Array]:
    """Against the linear predictor, and against theta if there is a finite one."""
    predictor = block.times(model.fit.working.estimates) + block.offset
    score = model.family.distribution.derivatives(counts, predictor).score
    theta = model.family.theta
    if theta is None or np.isinf(theta.estimate):
        return score, np.zeros(len(counts))
    return score, theta_score(theta.estimate, counts, predictor)
