"""Johnson-Neyman regions: the values of a moderator at which an effect's interval excludes 0."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unknot.contrasts.combinations import estimate_rows
from unknot.contrasts.predictors import Predictor, is_straight, terms_holding
from unknot.contrasts.slopes import Effect, Point
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.inference.distributions import critical
from unknot.inference.kinds import infer

_SCAN = 401
_TOUCHING = 1e-9
"""Bounds that differ by less than this share of the moderator's interquartile range are one."""


class Region(NamedTuple):
    low: float
    high: float
    direction: str
    n: int
    """Of all the model's rows, those whose moderator lies here."""


def regions(effect: Effect, moderator: Predictor, point: Point, level: float) -> list[Region]:
    """Over the whole line if the effect is linear in the moderator, else over its range.

    There are none if the effect cannot be estimated throughout.
    """
    model, seen = effect.setter.model, moderator.seen
    low, high = float(seen.min()), float(seen.max())

    def rows(values: Iterable[float]) -> Array:
        return effect.rows([{**point, moderator: value} for value in values])

    def signs(values: Iterable[float]) -> Array:
        found = estimate_rows(model, rows(values), level)
        sign = (found["ci_low"] > 0) * 1.0 - (found["ci_high"] < 0)
        return np.where(np.isnan(found["ci_low"]), np.nan, sign)

    terms = terms_holding(model.design, effect.of.name)
    if moderator is not effect.of and is_straight(model.design, moderator.name, terms):
        if np.isnan(signs([low, high])).any():
            return []
        bounds = [low + (high - low) * each for each in _roots(effect, rows([low, high]), level)]
        reach = np.ptp([low, high, *bounds])
        limits = -np.inf, np.inf
        outer = min([low, *bounds]) - reach, max([high, *bounds]) + reach
    else:
        # Quantiles look closely where a skewed moderator has most of its rows.
        shares = np.linspace(0, 1, _SCAN)
        grid = np.union1d(np.linspace(low, high, _SCAN), np.quantile(seen, shares))
        if np.isnan(scanned := signs(grid)).any():
            return []
        bounds = []
        for at in np.flatnonzero(np.diff(scanned)):
            bounds.append(_narrow(signs, grid[at], grid[at + 1]))
            if scanned[at] == -scanned[at + 1]:  # An uncertain stretch lies between the two.
                bounds.append(_narrow(signs, grid[at + 1], grid[at]))
        limits = outer = low, high
    bounds = _snapped(bounds, seen)
    spans = list(pairwise([outer[0], *bounds, outer[1]]))
    directions = signs([(one + other) / 2 for one, other in spans])
    directions[[one == other for one, other in spans]] = 0
    return _counted(bounds, directions, limits, seen)


def _snapped(bounds: list[float], seen: Array) -> list[float]:
    """In order, with each moved to zero, a row's value or the bound before, if that is rounding."""
    tolerance = _TOUCHING * (np.ptp(np.quantile(seen, [0.25, 0.75])) or np.ptp(seen))
    snapped: list[float] = []
    for bound in sorted(bounds):
        anchors = [*snapped[-1:], 0.0, float(seen[np.abs(seen - bound).argmin()])]
        snapped.append(next((each for each in anchors if abs(each - bound) <= tolerance), bound))
    return snapped


def _counted(
    bounds: list[float], directions: Array, limits: tuple[float, float], seen: Array
) -> list[Region]:
    """On a bound the interval touches zero, so a row there is uncertain."""
    changes = np.flatnonzero(np.diff(directions))
    edges = pairwise([-np.inf, *(bounds[at] for at in changes), np.inf])
    found = []
    for (low, high), sign in zip(edges, directions[[0, *(changes + 1)]], strict=True):
        inside = (low < seen) & (seen < high) if sign else (low <= seen) & (seen <= high)
        span = max(low, limits[0]), min(high, limits[1])
        direction = {1: "positive", -1: "negative"}.get(sign, "uncertain")
        if span[0] < span[1] or inside.any():
            found.append(Region(*span, direction, int(inside.sum())))
    return found


def _roots(effect: Effect, ends: Array, level: float) -> list[float]:
    """Where estimate² = (quantile × error)², as shares of the way from one end to the other.

    About the point of least error the discriminant does not cancel. So rounding cannot lose a
    double root, as in `y ~ a:b`, where the estimate and its error vanish together.
    """
    model = effect.setter.model
    working, step = model.fit.working, ends[1] - ends[0]
    cov_factor = working.cov_factor * critical(level, infer(model).df) * np.sqrt(model.dispersion)
    tilt = step @ cov_factor
    if not tilt.any():
        return []
    centre = -(ends[0] @ cov_factor @ tilt) / (tilt @ tilt)
    line = np.array([ends[0] + centre * step, step])
    line /= np.abs(tilt).max()  # Fourth powers of the outcome's units could overflow.
    value, slope = line @ working.estimates
    least_margin2, slope_margin2 = squares(line @ cov_factor)
    quadratic, constant = slope**2 - slope_margin2, value**2 - least_margin2
    discriminant = slope_margin2 * value**2 + least_margin2 * quadratic
    if discriminant < 0:
        return []
    pivot = -value * slope - np.copysign(np.sqrt(discriminant), value * slope)
    with np.errstate(divide="ignore", invalid="ignore"):
        roots = np.array([pivot / quadratic, constant / pivot]) if pivot else np.zeros(2)
    return list((centre + roots[np.isfinite(roots)]).tolist())


def _narrow(signs: Callable[[Array], Array], low: float, high: float) -> float:
    for _ in range(4):
        found = signs(grid := np.linspace(low, high, 129))
        at = max(int((found != found[0]).argmax()), 1)
        low, high = grid[at - 1], grid[at]
    return float(low + high) / 2
