"""Three shapes of equal area, placed so that their overlaps have given areas.

The outcome is the unit circle, and areas are shares of it. Three circles can match only three
overlaps, so the predictors are ellipses, whose shape and tilt can often match the fourth.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array

TOLERANCE = 1e-3
_TWISTS = np.linspace(-np.pi / 2, np.pi / 2, 9)
_STRETCHES = (0.12, 0.25, 0.4, 0.6)


class Oval(NamedTuple):
    distance: float = 0
    angle: float = 0
    """Of its centre, clockwise from straight down."""
    stretch: float = 0
    """The log of its longer half-axis."""
    twist: float = 0
    """How far that axis is turned from lying across the line to the origin."""

    @property
    def centre(self) -> Array:
        return -self.distance * np.array([np.sin(self.angle), np.cos(self.angle)])

    def outline(self) -> Array:
        turn = np.linspace(0, 2 * np.pi, 241)
        long, short = np.exp(self.stretch) * np.cos(turn), np.exp(-self.stretch) * np.sin(turn)
        cos, sin = np.cos(self.angle + self.twist), np.sin(self.angle + self.twist)
        return np.array([long * cos + short * sin, short * cos - long * sin]) + self.centre[:, None]

    def span(self, x: Array) -> tuple[Array, Array]:
        """Its bottom and top at each x. Beyond its sides they meet."""
        cos, sin = np.cos(self.angle + self.twist), np.sin(self.angle + self.twist)
        square = np.exp(2 * self.stretch)
        across, up = self.centre
        reach = square * cos**2 + sin**2 / square
        x = x - across
        middle = x * (cos * sin * (1 / square - square) / reach) + up
        half = np.sqrt(np.maximum(reach - x**2, 0)) / reach
        return middle - half, middle + half


class Layout(NamedTuple):
    first: Oval
    second: Oval
    inside: float
    """The greatest error of an area inside the outcome."""
    between: float
    """The error of the predictors' overlap with each other."""


def common_span(ovals: Iterable[Oval], x: Array) -> tuple[Array, Array]:
    """The bottom and top of their overlap at each x. Where there is none, they cross."""
    bottoms, tops = zip(*(oval.span(x) for oval in ovals), strict=True)
    return np.maximum.reduce(bottoms), np.minimum.reduce(tops)


def _area(*ovals: Oval, reach: float = 1) -> float:
    x = reach * (np.arange(600) / 300 - 1 + 1 / 600)
    bottom, top = common_span(ovals, x)
    return float((top - bottom).clip(0).sum() * reach / 300 / np.pi)


def _falling_to(goal: float, value: Callable[[float], float], low: float, high: float) -> float:
    for _ in range(15):
        middle = (low + high) / 2
        low, high = (middle, high) if value(middle) > goal else (low, middle)
    return (low + high) / 2


def _place(goals: Array, stretch: float, twist: float) -> Layout:
    """The inner overlaps fix two distances and the angle between. The two twist oppositely."""

    def distance(goal: float) -> float:
        far = 1 + np.exp(stretch)
        return _falling_to(goal, lambda at: _area(Oval(), Oval(at, 0, stretch, twist)), 0, far)

    def turned(angle: float) -> tuple[Oval, Oval]:
        return Oval(first, angle, stretch, twist), Oval(second, -angle, stretch, -twist)

    first, second = map(distance, goals[:2])
    pair = turned(_falling_to(goals[2], lambda at: _area(Oval(), *turned(at)), -0.3, np.pi / 2))
    areas = [_area(Oval(), *each) for each in (pair[:1], pair[1:], pair)]
    return Layout(*pair, np.abs(areas - goals[:3]).max(), _area(*pair, reach=3) - goals[3])


def _between(goals: Array, one: Layout, other: Layout) -> Layout:
    """Where the last overlap comes right, between two twists that err on either side of it."""
    sign = np.sign(one.between)
    stretch = one.first.stretch
    ends = one.first.twist, other.first.twist
    twist = _falling_to(0, lambda at: sign * _place(goals, stretch, at).between, *ends)
    return _place(goals, stretch, twist)


def arrange(first: float, second: float, both: float, between: float) -> Layout | None:
    """From each predictor's overlap with the outcome, that of both, and theirs with each other.

    The roundest shapes that match all four; failing that, the first three; failing that, None.
    """
    goals = np.array([first, second, both, between])
    tried = [_place(goals, 0, 0)]
    possible = between >= both  # What both share with the outcome, they share with each other.
    for stretch in _STRETCHES:
        if not possible and tried[-1].inside < TOLERANCE:
            break
        layouts = [_place(goals, stretch, twist) for twist in _TWISTS]
        for one, other in pairwise(layouts):
            if one.between * other.between < 0:
                exact = _between(goals, one, other)
                if max(exact.inside, abs(exact.between)) < TOLERANCE:
                    return exact
        tried.append(min(layouts, key=lambda each: each.inside))
    return next((each for each in tried if each.inside < TOLERANCE), None)
