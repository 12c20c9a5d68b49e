"""A log-likelihood as a function of the working coefficients, and its maximum."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.summary import Summary, Sums, summarise
from unknot.engine.triangular import squares
from unknot.models.families.family import Family
from unknot.models.newton import TOLERANCE, Point, newton
from unknot.models.regression import Regression, solve

SHARP = 1e-10
"""The tolerance for a fit begun on a sample, whose errors must not show which rows were in that.

They come from the curvature before the last step, so they are off by about that step's size.
"""
ROUGHLY = 0.03
"""The tolerance for a fit to a sample, which is no nearer than that to the fit to all the rows."""
_WIDE = 200
_MOST_CHORDS = 12


@dataclass(frozen=True, eq=False)
class Likelihood:
    design: Design
    family: Family
    rows: Rows
    base: Summary
    """The rows under their given weights, which measures the size of a step."""
    columns: Array
    ignored: Callable[[DesignBlock], Array] | None = None
    """Rows to leave out."""
    counted: bool = False
    """Whether the weights count cases."""
    firth: bool = False
    held: Array | None = None
    """Combinations of the coefficients, one a row, that keep the values they start with."""

    @property
    def sample(self) -> int | None:
        """How many rows to start from, if there are so many that passes are worth saving."""
        size = max(30_000, 300 * len(self.columns))
        large = self.rows.most is None and self.rows.source.height > 4 * size
        return size if large and self._is_plain else None

    @property
    def is_large(self) -> bool:
        """Whether the curvature costs so much more than the gradient that it is worth reusing."""
        return bool(self.sample) or (self.is_wide and self._is_plain)

    @property
    def is_wide(self) -> bool:
        return len(self.columns) > _WIDE

    @property
    def _is_plain(self) -> bool:
        return not self.firth and self.held is None

    @property
    def sampled(self) -> "Likelihood":
        return replace(self, rows=replace(self.rows, most=self.sample))

    def block(self, batch: Batch) -> DesignBlock:
        block = self.design.code(batch)
        return block.keeping(block.used & ~self.ignored(block)) if self.ignored else block

    def size(self, step: Array) -> float:
        return float(np.linalg.norm(self.base.root[:, :-1] @ step)) / self.base.weight**0.5

    def step(self, regression: Regression) -> Array:
        step = regression.working.estimates
        return step if self.held is None else self.project(regression, step, 0)[0]

    def project(
        self, regression: Regression, estimates: Array, values: Array | float
    ) -> tuple[Array, Array]:
        """The nearest estimates with the held combinations at some values, and the multipliers."""
        assert self.held is not None
        cov_factor = regression.working.cov_factor
        root = self.held @ cov_factor
        multipliers = np.linalg.lstsq(root @ root.T, self.held @ estimates - values)[0]
        return estimates - cov_factor @ (multipliers @ root), multipliers

    def chord(self, estimates: Array, cov_factor: Array) -> Array:
        """A step that reuses an earlier curvature. With no cross-products it costs half a pass."""

        def gradient(batch: Batch) -> Array:
            block = self.block(batch)
            predictor = block.times(estimates) + block.offset
            score = self.family.distribution.derivatives(block.outcome, predictor).score
            return block.against((block.prior * score)[:, None])[:, 0]

        return cov_factor @ (self.rows.run(gradient) @ cov_factor)

    def expand(self, estimates: Array | None, expected: bool = False) -> tuple[Regression, float]:
        """The regression whose solution is the next step, and the objective at the estimates.

        Its weights are the observed information or, on request, the `expected` one.
        """
        regression, kernel = self._regression(estimates, expected)
        if not self.firth or estimates is None:
            return regression, kernel
        if regression.working.rank < len(self.columns):
            return regression, -np.inf
        cov_factor = regression.working.cov_factor
        penalty = -np.linalg.slogdet(cov_factor[self.columns])[1]
        return self._regression(estimates, expected, cov_factor)[0], kernel + penalty

    def _regression(
        self, estimates: Array | None, expected: bool, cov_factor: Array | None = None
    ) -> tuple[Regression, float]:
        distribution = self.family.distribution

        def code(batch: Batch) -> tuple[DesignBlock, Sums]:
            block = self.block(batch)
            outcome, weights = block.outcome, block.prior
            if estimates is None:
                predictor = distribution.start(outcome)
            else:
                predictor = block.times(estimates) + block.offset
            kernel = weights @ distribution.kernel(outcome, predictor)
            score, information = distribution.derivatives(outcome, predictor)
            if distribution.observed and not expected:
                information = distribution.observed(outcome, predictor)
            information = np.maximum(information, 1e-40)
            if cov_factor is not None and distribution.firth:
                # Firth's penalty acts as pseudo-rows, weighted by leverage.
                share = information * block.squares(cov_factor)
                score, weights = distribution.firth(outcome, score, share, weights)
            outcome[:] = score / information
            if estimates is None:
                outcome += predictor - block.offset
            return block.weighted(weights * information), {"kernel": kernel}

        summary, sums = summarise(self.rows, code)
        return solve(self.design, summary, self.columns), sums["kernel"]


class Maximum(NamedTuple):
    regression: Regression
    objective: float
    converged: bool
    gradient: float = 0.0
    """How fast the objective would rise with the value of the first combination that is held."""


def maximise(
    likelihood: Likelihood,
    start: Array | None = None,
    iterations: int = 60,
    tolerance: float = TOLERANCE,
    sharp: bool = False,
) -> Maximum:
    """`sharp` says that the curvature at the maximum is wanted, and not only its place."""

    def size_at(regression: Regression) -> float:
        return likelihood.size(likelihood.step(regression))

    def evaluate(estimates: Array, before: Point[Regression] | None) -> Point[Regression]:
        regression, objective = likelihood.expand(estimates)
        aim = tolerance
        if sharp and likelihood.sample:
            if before is None:
                aim = SHARP
            elif (last := size_at(before.state)) > tolerance:
                aim = SHARP / max(_drift(before.state, regression) / last, 1)
        step = likelihood.step(regression)
        size = likelihood.size(step)
        if likelihood.is_large and tolerance <= size < 0.05:
            step = extended(likelihood, estimates, step, regression.working.cov_factor, aim)
        return Point(estimates, objective, step, size < aim, regression)

    first = evaluate(_first_guess(likelihood) if start is None else start, None)
    last = newton(first, evaluate, iterations)
    regression, estimates = last.state, last.estimates
    rank = len(likelihood.columns) if likelihood.ignored is None else first.state.working.rank
    converged = size_at(regression) < tolerance and regression.working.rank == rank
    gradient = 0.0
    if likelihood.held is not None:
        gradient = likelihood.project(regression, regression.working.estimates, 0)[1][0]
    if converged:
        estimates = estimates + last.step
        if likelihood.family.distribution.observed:  # As in R, errors use the expected information.
            regression = likelihood.expand(estimates, expected=True)[0]
    return Maximum(regression.with_estimates(estimates), last.objective, converged, gradient)


def _drift(before: Regression, after: Regression) -> float:
    """The largest relative change in a variance. Outlying rows make it exceed the step."""
    kept = before.working.kept & after.working.kept
    old, new = (squares(each.working.cov_factor[kept]) for each in (before, after))
    return float(np.abs(new / old - 1).max(initial=0))


def extended(
    likelihood: Likelihood, estimates: Array, step: Array, cov_factor: Array, aim: float = TOLERANCE
) -> Array:
    """A Newton step, then chords while they shrink and what is likely left exceeds the aim."""
    size = shrinkage = likelihood.size(step)
    for _ in range(_MOST_CHORDS):
        if size * shrinkage < aim:
            break
        chord = likelihood.chord(estimates + step, cov_factor)
        shrinkage = 2 * likelihood.size(chord) / size
        if not shrinkage < 1:
            break
        step = step + chord
        size = likelihood.size(chord)
    return step


def _first_guess(likelihood: Likelihood) -> Array:
    """On many rows, the fit to a sample of them, which spares several full passes."""
    if likelihood.sample:
        rough = maximise(likelihood.sampled, iterations=8, tolerance=ROUGHLY)
        if rough.converged:
            working = rough.regression.working
            stride = likelihood.rows.source.stride(likelihood.sample)
            step = likelihood.chord(working.estimates, working.cov_factor) / stride
            return working.estimates + step if likelihood.size(step) < 0.5 else working.estimates
    return likelihood.expand(None)[0].working.estimates
