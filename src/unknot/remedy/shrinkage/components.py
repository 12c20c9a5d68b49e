"""Regression on a few components: principal ones, or those of partial least squares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.output.words import counted
from unknot.remedy.shrinkage.standardized import Scaled

_MOST = 50
"""Components on a path where each costs a fit of its own, unless more are asked for."""


class Components(NamedTuple):
    """One column a component."""

    recipes: Array
    """The weights on the standardized columns that make each score."""
    loadings: Array
    """The slope of each standardized column on each score."""
    effects: Array
    """The slope of the outcome on each score."""
    sizes: Array
    """Each score's sum of squares."""
    weights: Array
    """Of length 1. They make each score from what earlier components leave of the columns."""

    def vip(self, count: int) -> Array:
        """Each column's variable importance in the projection on the first components (Wold's).

        The root of the number of columns times the mean of its squared weights, each weighted by
        what its component explains of the outcome. So the mean of their squares is 1.
        """
        explained = (self.effects**2 * self.sizes)[:count]
        shares = self.weights[:, :count] ** 2 @ explained / (explained.sum() or np.nan)
        return np.sqrt(len(shares) * shares)


class ComponentMethod(ABC):
    """Its setting is a number of components, and it has no penalty."""

    keep: tuple[int, ...] = ()

    @abstractmethod
    def components(self, scaled: Scaled, count: int) -> Components: ...

    def working(self, scaled: Scaled) -> Scaled:
        """The columns that its components are made of."""
        return scaled

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        """A training fold may have fewer components than are asked for, and then uses them all."""
        own = self.working(scaled)
        found = self.components(own, int(settings.max()))
        slopes = found.recipes * found.effects * (scaled.scales / own.scales)[:, None]
        totals = np.pad(np.cumsum(slopes, axis=1), ((0, 0), (1, 0)))
        return totals[:, np.minimum(settings.astype(int), len(found.effects))]

    def cost(self, scaled: Scaled, setting: float, slopes: Array) -> float:
        return 0.0


class Pcr(ComponentMethod):
    def grid(self, scaled: Scaled, given: float | None) -> Array:
        return _counts(scaled, given, _MOST if scaled.given else scaled.rank)

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        if scaled.given is None:
            return super().slopes(scaled, settings, near, exact)
        # Under a Newton step's weights the scores are no longer uncorrelated.
        bases = (scaled.given.unique_axes.directions[:, : int(count)] for count in settings)
        return np.column_stack(
            [each @ np.linalg.lstsq(scaled.x @ each, scaled.y)[0] for each in bases]
        )

    def components(self, scaled: Scaled, count: int) -> Components:
        lengths, directions, outcome = (each[..., :count] for each in scaled.unique_axes)
        return Components(directions, directions, outcome / lengths, lengths**2, directions)


@dataclass(frozen=True)
class Pls(ComponentMethod):
    """For linear models only."""

    unscaled: bool = False

    def working(self, scaled: Scaled) -> Scaled:
        return scaled.unscaled if self.unscaled else scaled

    def grid(self, scaled: Scaled, given: float | None) -> Array:
        return _counts(scaled, given, _MOST)

    def components(self, scaled: Scaled, count: int) -> Components:
        """NIPALS, along the principal axes. Once nothing is left to explain, the rest are zero."""
        lengths, directions, outcome = scaled.axes
        count = min(count, len(lengths))
        x, y = np.diag(lengths), outcome.copy()
        recipes, loadings, turns = np.zeros((3, len(lengths), count))
        effects, sizes = np.zeros((2, count))
        rounding = 1e-15 * np.linalg.norm(y @ x)
        for at in range(count):
            weights = y @ x
            if (length := np.linalg.norm(weights)) <= rounding:
                break
            weights /= length
            turns[:, at] = weights
            score = x @ weights
            sizes[at] = score @ score
            recipes[:, at] = weights - recipes @ (weights @ loadings)
            loadings[:, at], effects[at] = score @ x / sizes[at], score @ y / sizes[at]
            x -= np.outer(score, loadings[:, at])
            y -= score * effects[at]
        return Components(
            directions @ recipes, directions @ loadings, effects, sizes, directions @ turns
        )


def _counts(scaled: Scaled, given: float | None, most: int) -> Array:
    if given is not None and given > scaled.rank:
        raise InputError(
            f"These predictors have only {counted(scaled.rank, 'component')} in the rows used, "
            f"not {given:,}. Ask for fewer, or leave the choice to cross-validation."
        )
    return np.arange(max(min(scaled.rank, most), given or 0) + 1)
