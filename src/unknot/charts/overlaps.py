"""Three shapes of equal area, placed so that their overlaps have given areas.

The outcome is the unit circle, and areas are shares of it. Three circles can match only three
overlaps, so the predictors are ellipses, whose common shape can often match the fourth.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unknot.sources.variables import Array

TOLERANCE = 1e-3
_STRETCHES = np.log([0.55, 0.7, 0.85, 1, 1.2, 1.45, 1.8, 2.4])


class Oval(NamedTuple):
    distance: float = 0
    angle: float = 0
    """Clockwise from straight down."""
    stretch: float = 0
    """The log of its half-axis across the line to the origin."""

    def outline(self) -> Array:
        turn = np.linspace(0, 2 * np.pi, 241)
        across = np.exp(self.stretch) * np.cos(turn)
        along = np.exp(-self.stretch) * np.sin(turn) - self.distance
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([across * cos + along * sin, along * cos - across * sin])

    def span(self, x: Array) -> tuple[Array, Array]:
        """Its bottom and top at each x. Beyond its sides they meet."""
        cos, sin, square = np.cos(self.angle), np.sin(self.angle), np.exp(2 * self.stretch)
        reach = square * cos**2 + sin**2 / square
        x = x + self.distance * sin
        middle = x * cos * sin * (1 / square - square) / reach - self.distance * cos
        half = np.sqrt(np.maximum(reach - x**2, 0)) / reach
        return middle - half, middle + half


class Layout(NamedTuple):
    first: Oval
    second: Oval
    inside: float
    """The greatest error of an area inside the outcome."""
    between: float
    """The error of the predictors' overlap with each other."""


def _area(*ovals: Oval, reach: float = 1) -> float:
    x = reach * (np.arange(600) / 300 - 1 + 1 / 600)
    bottoms, tops = zip(*(oval.span(x) for oval in ovals), strict=True)
    heights = np.minimum.reduce(tops) - np.maximum.reduce(bottoms)
    return float(heights.clip(0).sum() * reach / 300 / np.pi)


def _falling_to(goal: float, value: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(15):
        middle = (low + high) / 2
        low, high = (middle, high) if value(middle) > goal else (low, middle)
    return (low + high) / 2


def arrange(first: float, second: float, both: float, between: float) -> Layout | None:
    """From each predictor's overlap with the outcome, that of both, and theirs with each other."""

    def shaped(stretch: float) -> Layout:
        def distance(goal: float) -> float:
            far = 1 + np.exp(-stretch)
            return _falling_to(goal, lambda at: _area(Oval(), Oval(at, 0, stretch)), 0, far)

        def turned(angle: float) -> tuple[Oval, Oval]:
            return Oval(distances[0], angle, stretch), Oval(distances[1], -angle, stretch)

        distances = distance(first), distance(second)
        pair = turned(_falling_to(both, lambda at: _area(Oval(), *turned(at)), 0, np.pi / 2))
        areas = [_area(Oval(), *each) for each in (pair[:1], pair[1:], pair)]
        error = np.abs(np.subtract(areas, [first, second, both])).max()
        return Layout(*pair, error, _area(*pair, reach=3) - between)

    tried = [each for each in map(shaped, _STRETCHES) if each.inside < TOLERANCE]
    for one, other in pairwise(tried):
        if one.between * other.between < 0:
            sign, ends = np.sign(one.between), (one.first.stretch, other.first.stretch)
            exact = shaped(_falling_to(0, lambda at: sign * shaped(at).between, *ends))  # noqa: B023
            if max(exact.inside, abs(exact.between)) < TOLERANCE:
                return exact
    return min(tried, key=lambda each: abs(each.first.stretch), default=None)
