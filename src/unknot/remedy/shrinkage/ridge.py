"""Ridge regression: the least deviance + penalty × the sum of squared standardized slopes."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.remedy.shrinkage.standardized import Scaled

PENALTIES = 100


@dataclass(frozen=True)
class Ridge:
    keep: tuple[int, ...] = ()

    def grid(self, scaled: Scaled, given: float | None) -> Array:
        """From a penalty that leaves a thousandth of any axis, to one that takes as little."""
        sizes = scaled.axes.lengths**2 if scaled.rank else np.ones(1)
        return penalties(1e3 * sizes[0], min(1e-3 * sizes[-1], 1e-6 * sizes[0]), given)

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        tall = len(scaled.x) >= len(scaled.varying)
        if scaled.given and not exact and tall and settings[0] > 1e-9 * scaled.gram.trace():
            # A Newton step on a path serves too few penalties to repay finding its axes.
            ridges = (scaled.gram + each * np.eye(len(scaled.varying)) for each in settings)
            return np.column_stack([np.linalg.solve(each, scaled.y @ scaled.x) for each in ridges])
        lengths, directions, outcome = scaled.axes
        return directions @ ((lengths * outcome)[:, None] / (lengths[:, None] ** 2 + settings))

    def cost(self, scaled: Scaled, setting: float, slopes: Array) -> float:
        return setting * float(slopes @ slopes)


def penalties(largest: float, smallest: float, given: float | None) -> Array:
    grid = np.geomspace(smallest, largest, PENALTIES)
    return np.union1d(grid, [] if given is None else [float(given)])[::-1]


def effective_df(scaled: Scaled, settings: Array) -> Array:
    """The trace of the hat matrix, without the intercept."""
    sizes = scaled.axes.lengths[:, None] ** 2
    return len(scaled.unpenalized.columns) + (sizes / (sizes + settings)).sum(axis=0)


def gcv(scaled: Scaled, settings: Array, deviances: Array, n: int) -> Array:
    return deviances / (n - effective_df(scaled, settings)) ** 2


def ridge_vifs(scaled: Scaled, settings: Array) -> Array:
    """Marquardt's: each slope's variance, over that of an unpenalized one with no collinearity.

    There is a row for each of the design's columns, NaN for the intercept and for constants.
    """
    sizes = scaled.axes.lengths[:, None] ** 2
    along_axes = sizes / (sizes + settings) / (sizes + settings)
    directions = scaled.axes.directions / scaled.scales[:, None]
    variances = np.full((len(scaled.design.columns), len(settings)), np.nan)
    variances[scaled.varying] = directions**2 @ along_axes
    free = scaled.unpenalized
    inherited = (free.slopes[:, scaled.varying] @ directions) ** 2 @ along_axes
    variances[free.columns] = free.variances[:, None] + inherited
    return variances * scaled.lengths[:-1, None] ** 2


def plug_in_penalties(scaled: Scaled, rss: float, df_residual: int, n: int) -> tuple[float, float]:
    """Those of Hoerl, Kennard and Baldwin, and of Lawless and Wang, as in MASS::lm.ridge."""
    lengths, _, outcome = scaled.axes
    if not (df_residual and 2 < scaled.rank == len(scaled.varying) and outcome.any()):
        return np.nan, np.nan
    noise = (scaled.rank - 2) * rss / df_residual
    return noise / ((outcome / lengths) ** 2).sum(), noise * n / (outcome @ outcome)
