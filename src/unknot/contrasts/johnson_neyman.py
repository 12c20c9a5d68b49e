"""Johnson-Neyman regions: the values of a moderator at which an effect's interval excludes 0."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unknot.contrasts.bands import PROFILED_POINTS, wald
from unknot.contrasts.predictors import Predictor, is_linear_in
from unknot.contrasts.slopes import Effect, Point
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.inference.distributions import critical
from unknot.inference.wald import Inference

MOST_EFFECTS = 60
"""Regions are not sought for more than these."""

_SCAN = 401
_TOUCHING = 1e-9
"""Bounds that differ by less than this share of the moderator's interquartile range are one."""


class Region(NamedTuple):
    low: float
    high: float
    direction: str
    n: int
    """Of all the model's rows, those whose moderator lies here."""


_Rows = Callable[[Iterable[float]], Array]
"""An effect's weights on the working coefficients, at some values of the moderator."""


def regions(
    inference: Inference, effect: Effect, moderator: Predictor, point: Point
) -> list[Region]:
    """Over the whole line where there is a closed form, and else over the moderator's range.

    There are none if the effect cannot be estimated throughout.
    """
    design = inference.model.design
    rows = partial(effect.rows_along, moderator, point)
    low, high = limits = outer = moderator.range
    terms = design.terms_with([effect.of.name])
    linear = moderator is not effect.of and is_linear_in(design, moderator.name, terms)
    if np.isnan(_signs(wald(inference), rows(limits))).any():
        return []
    if linear and not inference.profile:
        bounds = [low + (high - low) * each for each in _roots(inference, rows(limits))]
        reach = np.ptp([low, high, *bounds])
        limits = -np.inf, np.inf
        outer = min([low, *bounds]) - reach, max([high, *bounds]) + reach
    else:
        bounds = _searched(inference, rows, moderator)
    if np.isnan(bounds).any():
        return []
    bounds = _snapped(bounds, moderator.observed)
    spans = list(pairwise([outer[0], *bounds, outer[1]]))
    directions = _signs(inference, rows([(one + other) / 2 for one, other in spans]))
    directions[[one == other for one, other in spans]] = 0
    return _counted(bounds, directions, limits, moderator.observed)


def _signs(inference: Inference, rows: Array) -> Array:
    """1 or -1 where the interval excludes 0, 0 where it does not, and NaN where there is none."""
    if inference.profile:
        statistics = _signed_roots(inference, rows)
        return np.sign(statistics) * (np.abs(statistics) > critical(inference.level, inference.df))
    found = inference.contrast(rows)
    signs = (found["ci_low"] > 0) * 1.0 - (found["ci_high"] < 0)
    return np.where(np.isnan(found["ci_low"]), np.nan, signs)


def _signed_roots(inference: Inference, rows: Array) -> Array:
    """Of the profile test, which takes one fit where an interval takes several."""
    chi_squared = [inference.joint_test(row[None]).statistic for row in rows]
    return np.sign(wald(inference).contrast(rows)["estimate"]) * np.sqrt(chi_squared)


def _searched(inference: Inference, rows: _Rows, moderator: Predictor) -> list[float]:
    """The bounds between the points of a grid, or NaN if one of those has no interval."""
    # Quantiles look closely where a skewed moderator has most of its rows.
    quantiles = np.quantile(moderator.observed, np.linspace(0, 1, _SCAN))
    grid = np.union1d(np.linspace(*moderator.range, _SCAN), quantiles)
    if inference.profile:
        grid = grid[_worth_profiling(wald(inference).contrast(rows(grid))["statistic"])]
    if np.isnan(signs := _signs(inference, rows(grid))).any():
        return [np.nan]
    bound = _profile_bound if inference.profile else _wald_bound
    return [
        bound(inference, rows, grid[inside], grid[outside])
        for at in np.flatnonzero(np.diff(signs))
        for inside, outside in [(at, at + 1), (at + 1, at)]
        if signs[inside]
    ]


def _worth_profiling(statistics: Array) -> Array:
    """A few even places, and those where Wald's statistic turns, as a narrow region lies there."""
    steps = np.diff(statistics)
    moving = np.flatnonzero(np.abs(steps) > 1e-9)
    turns = moving[1:][np.diff(np.sign(steps[moving])) != 0]
    return np.union1d(np.linspace(0, len(steps), PROFILED_POINTS).astype(int), turns)


def _profile_bound(inference: Inference, rows: _Rows, inside: float, outside: float) -> float:
    from scipy.optimize import brentq  # Slow to import.

    sign = np.sign(wald(inference).contrast(rows([inside]))["estimate"][0])
    quantile = critical(inference.level, inference.df)

    def excess(value: float) -> float:
        return sign * _signed_roots(inference, rows([value]))[0] - quantile

    try:
        return float(brentq(excess, inside, outside, xtol=1e-11 * abs(outside - inside)))
    except ValueError:  # A fit on the way did not converge.
        return np.nan


def _wald_bound(inference: Inference, rows: _Rows, inside: float, outside: float) -> float:
    for _ in range(4):
        grid = np.linspace(inside, outside, 129)
        signs = _signs(inference, rows(grid))
        at = max(int((signs != signs[0]).argmax()), 1)
        inside, outside = grid[at - 1], grid[at]
    return float(inside + outside) / 2


def _snapped(bounds: list[float], observed: Array) -> list[float]:
    """In order, with each moved to zero, a row's value or the bound before, if that is rounding."""
    tolerance = _TOUCHING * (np.ptp(np.quantile(observed, [0.25, 0.75])) or np.ptp(observed))
    snapped: list[float] = []
    for bound in sorted(bounds):
        anchors = [*snapped[-1:], 0.0, float(observed[np.abs(observed - bound).argmin()])]
        snapped.append(next((each for each in anchors if abs(each - bound) <= tolerance), bound))
    return snapped


def _counted(
    bounds: list[float], directions: Array, limits: tuple[float, float], observed: Array
) -> list[Region]:
    """On a bound the interval touches zero, so a row there is uncertain."""
    changes = np.flatnonzero(np.diff(directions))
    edges = pairwise([-np.inf, *(bounds[at] for at in changes), np.inf])
    found = []
    for (low, high), sign in zip(edges, directions[[0, *(changes + 1)]], strict=True):
        below = np.less if sign else np.less_equal
        inside = below(low, observed) & below(observed, high)
        span = max(low, limits[0]), min(high, limits[1])
        direction = {1: "positive", -1: "negative"}.get(sign, "uncertain")
        if span[0] < span[1] or inside.any():
            found.append(Region(*span, direction, int(inside.sum())))
    return found


def _roots(inference: Inference, ends: Array) -> list[float]:
    """Where estimate² = (quantile × error)², as shares of the way from one end to the other.

    About the point of least error the discriminant does not cancel. So rounding cannot lose a
    double root, as in `y ~ a:b`, where the estimate and its error vanish together.
    """
    quantile = critical(inference.level, inference.df)
    step = ends[1] - ends[0]
    start, tilt = quantile * inference.covariance_factor(np.array([ends[0], step]))
    if not tilt.any():
        return []
    centre = -(start @ tilt) / (tilt @ tilt)
    line = np.array([ends[0] + centre * step, step])
    line /= np.abs(tilt).max()  # Fourth powers of the outcome's units could overflow.
    value, slope = line @ inference.model.fit.working.estimates
    least_margin2, slope_margin2 = squares(quantile * inference.covariance_factor(line))
    quadratic = slope**2 - slope_margin2
    constant = value**2 - least_margin2
    discriminant = slope_margin2 * value**2 + least_margin2 * quadratic
    if discriminant < 0:
        return []
    pivot = -value * slope - np.copysign(np.sqrt(discriminant), value * slope)
    with np.errstate(divide="ignore", invalid="ignore"):
        roots = np.array([pivot / quadratic, constant / pivot]) if pivot else np.zeros(2)
    return list((centre + roots[np.isfinite(roots)]).tolist())
