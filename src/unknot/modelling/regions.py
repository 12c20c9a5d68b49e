"""Johnson-Neyman regions: the values of a moderator at which an effect's interval excludes 0."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unknot.modelling.combinations import infer
from unknot.modelling.predictors import Predictor, is_straight, terms_holding
from unknot.modelling.slopes import Effect, Point
from unknot.models.distributions import critical
from unknot.models.inference import dispersion, test_df
from unknot.sources.variables import Array

_SCAN = 401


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
        found = infer(model, rows(values), level)
        sign = (found["ci_low"] > 0) * 1.0 - (found["ci_high"] < 0)
        return np.where(np.isnan(found["ci_low"]), np.nan, sign)

    terms = terms_holding(model.design, effect.of.name)
    if moderator is not effect.of and is_straight(model.design, moderator.name, terms):
        if np.isnan(signs([low, high])).any():
            return []
        bounds = [low + (high - low) * each for each in _roots(effect, rows([low, high]), level)]
        ends = [-np.inf, *bounds, np.inf]
        reach = np.ptp([low, high, *bounds])
        inner = [min([low, *bounds]) - reach, *bounds, max([high, *bounds]) + reach]
    else:
        grid = np.linspace(low, high, _SCAN)
        if np.isnan(scanned := signs(grid)).any():
            return []
        crossings = np.flatnonzero(np.diff(scanned))
        ends = inner = [low, *(_narrow(signs, *grid[at : at + 2]) for at in crossings), high]
    directions = signs([(one + other) / 2 for one, other in pairwise(inner)])
    counts = np.bincount(np.searchsorted(ends[1:-1], seen), minlength=len(directions))
    return [
        Region(*span, {1: "positive", -1: "negative"}.get(sign, "uncertain"), n)
        for span, sign, n in zip(pairwise(ends), directions, counts.tolist(), strict=True)
    ]


def _roots(effect: Effect, ends: Array, level: float) -> list[float]:
    """Where estimate² = (quantile × error)², as shares of the way from one end to the other."""
    model = effect.setter.model
    line = np.array([ends[0], ends[1] - ends[0]])
    estimates, spread = line @ model.fit.working.estimates, line @ model.fit.working.spread
    margin = critical(level, test_df(model)) ** 2 * dispersion(model)
    form = np.outer(estimates, estimates) - margin * spread @ spread.T
    roots = np.roots([form[1, 1], 2 * form[0, 1], form[0, 0]])
    return sorted(roots[np.isreal(roots)].real.tolist())


def _narrow(signs: Callable[[Array], Array], low: float, high: float) -> float:
    for _ in range(4):
        found = signs(grid := np.linspace(low, high, 129))
        at = max(int((found != found[0]).argmax()), 1)
        low, high = grid[at - 1], grid[at]
    return float(low + high) / 2
