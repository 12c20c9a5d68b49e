"""Maximum likelihood by Newton's method, at one pass an iteration."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unknot.design.design import Design
from unknot.engine.block import Block
from unknot.engine.passes import Rows
from unknot.engine.summary import Summary, Tally, summarise
from unknot.models.families import Family
from unknot.models.solved import Solved, solve
from unknot.sources.source import Batch
from unknot.sources.variables import Array

_SETTLED = 1e-8
"""The root mean square of a last step in the linear predictor.

A rule on the deviance would also be met by coefficients on their way to infinity. This is not.
"""

_SAMPLE = 30_000


@dataclass(frozen=True, eq=False)
class Problem:
    design: Design
    family: Family
    rows: Rows
    base: Summary
    """The rows under their given weights, which measures the size of a step."""
    columns: Array
    ignored: Callable[[Block], Array] | None = None

    def block(self, batch: Batch) -> Block:
        block = self.design.code(batch)
        return block.keeping(block.used & ~self.ignored(block)) if self.ignored else block

    def size(self, step: Array) -> float:
        return float(np.linalg.norm(self.base.root[:, :-1] @ step)) / self.base.weight**0.5

    def curvature(self, estimates: Array | None) -> tuple[Solved, float]:
        """The regression whose solution is the next step, and the log-likelihood's kernel here."""

        def code(batch: Batch) -> tuple[Block, Tally]:
            block = self.block(batch)
            if estimates is None:
                predictor = self.family.start(block.outcome)
                head_start = predictor - block.offset
            else:
                predictor, head_start = block.times(estimates) + block.offset, 0
            residual, variance, kernel = self.family.at(block.outcome, predictor)
            variance = np.maximum(variance, 1e-40)
            block.outcome[:] = residual / variance + head_start
            return block.weighted(block.prior * variance), {"kernel": block.prior @ kernel}

        summary, tally = summarise(self.rows, code)
        return solve(self.design, summary, self.columns), tally["kernel"]


@dataclass(frozen=True, eq=False)
class Peak:
    solved: Solved
    kernel: float
    converged: bool


def maximise(problem: Problem, start: Array | None = None, iterations: int = 60) -> Peak:
    estimates = _first_guess(problem) if start is None else start
    solved, kernel = problem.curvature(estimates)
    rank = len(problem.columns) if problem.ignored is None else solved.working.rank
    step = solved.working.estimates
    for _ in range(iterations):
        if problem.size(step) < _SETTLED:
            break
        ahead, higher = problem.curvature(estimates + step)
        if higher >= kernel - 1e-11 * (1 + abs(kernel)):
            estimates, solved, kernel, step = (
                estimates + step,
                ahead,
                higher,
                ahead.working.estimates,
            )
        else:
            step = step / 4
    settled = problem.size(solved.working.estimates) < _SETTLED and solved.working.rank == rank
    working = replace(solved.working, estimates=estimates + step * settled)
    return Peak(replace(solved, working=working), kernel, settled)


def _first_guess(problem: Problem) -> Array:
    """On many rows, the fit to a sample of them, which spares several full passes."""
    most = max(_SAMPLE, 100 * len(problem.columns))
    if problem.rows.most is None and problem.rows.source.height > 4 * most:
        peak = maximise(replace(problem, rows=replace(problem.rows, most=most)), iterations=10)
        if peak.converged:
            return peak.solved.working.estimates
    return problem.curvature(None)[0].working.estimates
