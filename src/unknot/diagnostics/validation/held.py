"""Rows that are coded once and kept, and quick fits to them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.models.families.family import Family
from unknot.models.newton import Point, newton

_MOST_CELLS = 30_000_000
"""Of a design that is kept. A larger one is coded afresh in each pass."""
_ITERATIONS = 25
_LAST_STEP = 1e-3
"""In any row's linear predictor. It is still taken, which leaves an error of about its square."""
_SINGULAR = 1e-8
"""A column's share of its own information that earlier columns leave to it."""


class Outcomes(NamedTuple):
    values: Array
    weights: Array
    offset: Array

    def taken(self, rows: Array, repeats: Array) -> "Outcomes":
        """Some rows, each so many times."""
        return Outcomes(self.values[rows], self.weights[rows] * repeats, self.offset[rows])


@dataclass(frozen=True, eq=False)
class Held:
    """The rows of a source that a design can code."""

    design: Design
    source: Source
    outcomes: Outcomes
    columns: Array | None
    """The working columns, unless they are too many to keep."""

    def predictor(self, estimates: Array) -> Array:
        """Without any offset."""
        if self.columns is not None:
            return self.columns @ estimates

        def step(batch: Batch) -> list[Array]:
            block = self.design.code(batch)
            return [block.times(estimates)[block.used]]

        return np.concatenate(self.design.rows(self.source).run(step))


def hold(design: Design, source: Source) -> Held:
    require_room(source, 10, "Validation", "Pass a sample.")
    has_room = source.height * len(design.columns) <= _MOST_CELLS

    def step(batch: Batch) -> tuple[list[Array], ...]:
        block = design.code(batch)
        own = block.outcome, block.prior, block.offset + np.zeros(len(batch))
        columns = [block.full()[block.used, :-1]] if has_room else []
        return columns, *([each[block.used]] for each in own)

    columns, *parts = design.rows(source).run(step)
    outcomes = Outcomes(*map(np.concatenate, parts))
    kept = np.ascontiguousarray(np.vstack(columns)) if has_room else None
    return Held(design, source, outcomes, kept)


class Fitted(NamedTuple):
    estimates: Array
    kernel: float


def fit_held(family: Family, columns: Array, outcomes: Outcomes, start: Array) -> Fitted | None:
    """Maximum likelihood on well-conditioned columns. None if no unique maximum is soon found."""
    distribution = family.distribution
    values, weights, offset = outcomes

    def evaluate(estimates: Array, _: object = None) -> Point[float]:
        predictor = columns @ estimates + offset
        score, information = distribution.derivatives(values, predictor)
        if distribution.observed:
            information = distribution.observed(values, predictor)
        weighted = columns * np.sqrt(weights * information)[:, None]
        gradient = (weights * score) @ columns
        step = _solved(weighted.T @ weighted, gradient)
        kernel = float(weights @ distribution.kernel(values, predictor))
        is_last = family.normal or bool(np.abs(columns @ step).max() < _LAST_STEP)
        return Point(estimates, kernel, step, is_last, kernel + gradient @ step / 2)

    with np.errstate(all="ignore"):
        last = newton(evaluate(start), evaluate, _ITERATIONS)
    if last.converged and np.isfinite(last.step).all():
        return Fitted(last.estimates + last.step, last.state)
    return None


def _solved(information: Array, gradient: Array) -> Array:
    """NaN if the information is singular."""
    try:
        pivots = np.linalg.cholesky(information).diagonal() ** 2
    except np.linalg.LinAlgError:
        return gradient * np.nan
    if not (pivots > _SINGULAR * information.diagonal().max()).all():
        return gradient * np.nan
    return np.linalg.solve(information, gradient)
