"""Newton's method, with its step cut back whenever the objective falls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from unknot.data.variables import Array

T = TypeVar("T")

TOLERANCE = 1e-7
"""The root mean square of a last step in the linear predictor.

A rule on the deviance would also be met by coefficients on their way to infinity. This is not.
"""
_MOST_CUTS = 30


@dataclass(frozen=True, eq=False)
class Point(Generic[T]):
    estimates: Array
    objective: float
    step: Array
    converged: bool
    state: T
    """Whatever else was learnt in evaluating it."""


def newton(
    start: Point[T], evaluate: Callable[[Array, Point[T]], Point[T]], iterations: int
) -> Point[T]:
    """The last point reached. `evaluate` is given new estimates, and the point they came from."""
    return newton_together(
        {0: start}, lambda trials, points: {0: evaluate(trials[0], points[0])}, iterations
    )[0]


def newton_together(
    starts: Mapping[int, Point[T]],
    evaluate: Callable[[Mapping[int, Array], Mapping[int, Point[T]]], Mapping[int, Point[T]]],
    iterations: int,
) -> dict[int, Point[T]]:
    """Several problems at once, so that one pass over the rows can serve them all."""
    points = dict(starts)
    cuts = dict.fromkeys(starts, 0)
    for _ in range(iterations):
        trials = {
            key: point.estimates + point.step / 4 ** cuts[key]
            for key, point in points.items()
            if not point.converged and cuts[key] < _MOST_CUTS and np.isfinite(point.step).all()
        }
        if not trials:
            break
        for key, ahead in evaluate(trials, points).items():
            objective = points[key].objective
            if ahead.objective >= objective - 1e-11 * (1 + abs(objective)):
                points[key], cuts[key] = ahead, 0
            else:
                cuts[key] += 1
    return points
