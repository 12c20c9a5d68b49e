"""Maximum likelihood by Newton's method, at one pass an iteration."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.block import DesignBlock
from unknot.engine.passes import Rows
from unknot.engine.summary import Summary, Sums, summarise
from unknot.engine.triangular import squares
from unknot.models.families import Family
from unknot.models.regression import Regression, solve

_SETTLED = 1e-7
"""The root mean square of a last step in the linear predictor.

A rule on the deviance would also be met by coefficients on their way to infinity. This is not.
"""

SHARP = 1e-10
"""The same for a fit begun on a sample, whose errors must not show which rows were in that.

They come from the curvature before the last step, so they are off by about that step's size.
"""

ROUGHLY = 0.03
"""The same for a fit to a sample, which is no nearer than that to the fit to all the rows."""


@dataclass(frozen=True, eq=False)
class Problem:
    design: Design
    family: Family
    rows: Rows
    base: Summary
    """The rows under their given weights, which measures the size of a step."""
    columns: Array
    ignored: Callable[[DesignBlock], Array] | None = None
    """Rows to leave out."""
    firth: bool = False
    held: Array | None = None
    """Combinations of the coefficients, one a row, that keep the values they start with."""
    sharp: bool = False
    """Whether the curvature at the peak is wanted, and not only the peak."""

    @property
    def sample(self) -> int | None:
        """How many rows to start from, if there are so many that passes are worth saving."""
        size = max(30_000, 300 * len(self.columns))
        large = self.rows.most is None and self.rows.source.height > 4 * size
        return size if large and not self.firth and self.held is None else None

    @property
    def sampled(self) -> "Problem":
        return replace(self, rows=replace(self.rows, most=self.sample))

    def block(self, batch: Batch) -> DesignBlock:
        block = self.design.code(batch)
        return block.keeping(block.used & ~self.ignored(block)) if self.ignored else block

    def size(self, step: Array) -> float:
        return float(np.linalg.norm(self.base.root[:, :-1] @ step)) / self.base.weight**0.5

    def step(self, regression: Regression) -> Array:
        return (
            regression.working.estimates
            if self.held is None
            else self.towards(regression, regression.working.estimates, 0)[0]
        )

    def towards(
        self, regression: Regression, estimates: Array, values: Array | float
    ) -> tuple[Array, Array]:
        """The nearest estimates at which the held combinations have some values, and the force
        that it takes to hold each there."""
        assert self.held is not None
        root = self.held @ regression.working.cov_factor
        force = np.linalg.lstsq(root @ root.T, self.held @ estimates - values)[0]
        return estimates - regression.working.cov_factor @ (force @ root), force

    def chord(self, estimates: Array, spread: Array) -> Array:
        """A step that reuses an earlier curvature. With no cross-products it costs half a pass."""

        def slope(batch: Batch) -> Array:
            block = self.block(batch)
            residual, _ = self.family.slopes(block.outcome, block.times(estimates) + block.offset)
            return block.against((block.prior * residual)[:, None])[:, 0]

        return spread @ (self.rows.run(slope) @ spread)

    def curvature(self, estimates: Array | None) -> tuple[Regression, float]:
        """The regression whose solution is the next step, and the objective at the estimates."""
        regression, kernel = self._regression(estimates)
        if not self.firth or estimates is None:
            return regression, kernel
        if regression.working.rank < len(self.columns):
            return regression, -np.inf
        spread = regression.working.cov_factor
        penalty = -np.linalg.slogdet(spread[self.columns])[1]
        return self._regression(estimates, spread)[0], kernel + penalty

    def _regression(
        self, estimates: Array | None, spread: Array | None = None
    ) -> tuple[Regression, float]:
        def code(batch: Batch) -> tuple[DesignBlock, Sums]:
            block = self.block(batch)
            if estimates is None:
                predictor = self.family.start(block.outcome)
                head_start = predictor - block.offset
            else:
                predictor, head_start = block.times(estimates) + block.offset, np.zeros(1)
            residual, variance, kernel = self.family.at(block.outcome, predictor)
            variance = np.maximum(variance, 1e-40)
            weights = block.prior
            if spread is not None:  # Firth's penalty acts as pseudo-rows, weighted by leverage.
                share = variance * block.lengths(spread)
                residual, weights = self.family.padded(block.outcome, residual, share, weights)
            block.outcome[:] = residual / variance + head_start
            return block.weighted(weights * variance), {"kernel": block.prior @ kernel}

        summary, sums = summarise(self.rows, code)
        return solve(self.design, summary, self.columns), sums["kernel"]


@dataclass(frozen=True, eq=False)
class Peak:
    regression: Regression
    kernel: float
    converged: bool
    tilt: float = 0.0
    """How fast the objective would rise with the value of the first combination that is held."""


def maximise(
    problem: Problem, start: Array | None = None, iterations: int = 60, tolerance: float = _SETTLED
) -> Peak:
    estimates = _first_guess(problem) if start is None else start
    regression, kernel = problem.curvature(estimates)
    rank = len(problem.columns) if problem.ignored is None else regression.working.rank
    step = problem.step(regression)
    aim = SHARP if problem.sharp and problem.sample else tolerance
    for _ in range(iterations):
        if (size := problem.size(step)) < aim:
            break
        if size < tolerance:  # One more step reaches the aim, unless rounding is in the way.
            aim = tolerance
        elif problem.sample and size < 0.05:
            step = _extended(problem, estimates, step, regression.working.cov_factor, aim)
        ahead, higher = problem.curvature(estimates + step)
        if higher >= kernel - 1e-11 * (1 + abs(kernel)):
            if aim < tolerance:
                aim = SHARP / max(_drift(regression, ahead) / size, 1)
            estimates, regression, kernel, step = (
                estimates + step,
                ahead,
                higher,
                problem.step(ahead),
            )
        else:
            step = step / 4
    settled = problem.size(problem.step(regression)) < tolerance and regression.working.rank == rank
    tilt = (
        0.0
        if problem.held is None
        else problem.towards(regression, regression.working.estimates, 0)[1][0]
    )
    working = replace(regression.working, estimates=estimates + step * settled)
    return Peak(replace(regression, working=working), kernel, settled, tilt)


def _drift(before: Regression, after: Regression) -> float:
    """The largest relative change in a variance. Outlying rows make it exceed the step."""
    kept = before.working.kept & after.working.kept
    old, new = (squares(each.working.cov_factor[kept]) for each in (before, after))
    return float(np.abs(new / old - 1).max(initial=0))


def _extended(problem: Problem, estimates: Array, step: Array, spread: Array, aim: float) -> Array:
    """A Newton step and a few chords, while what is likely to be left exceeds the aim."""
    size = shrinkage = problem.size(step)
    for _ in range(3):
        if size * shrinkage < aim:
            break
        chord = problem.chord(estimates + step, spread)
        step, shrinkage = step + chord, 2 * problem.size(chord) / size
        size = problem.size(chord)
    return step


def _first_guess(problem: Problem) -> Array:
    """On many rows, the fit to a sample of them, which spares several full passes."""
    if problem.sample:
        peak = maximise(problem.sampled, iterations=8, tolerance=ROUGHLY)
        if peak.converged:
            estimates, spread = (
                peak.regression.working.estimates,
                peak.regression.working.cov_factor,
            )
            stride = ceil(problem.rows.source.height / problem.sample)
            step = problem.chord(estimates, spread) / stride
            return estimates + step * (problem.size(step) < 0.5)
    return problem.curvature(None)[0].working.estimates
