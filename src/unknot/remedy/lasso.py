"""The lasso and the elastic net, as glmnet defines them, by coordinate descent on a Gram matrix."""

import warnings
from dataclasses import dataclass

import numpy as np

from unknot.errors import InputError
from unknot.remedy.ridge import Ridge, penalties
from unknot.remedy.scaled import Scaled
from unknot.sources.variables import Array

_GAP = 1e-8
"""How far above its minimum the objective may be on a path, as a share of the outcome's squares."""

_SWEEPS = 200
"""Tangled columns can need millions. Past this many, solving for the slopes in use is quicker."""


@dataclass(frozen=True)
class Lasso:
    mixing: float = 1.0

    def grid(self, scaled: Scaled, given: float | None) -> Array:
        """Down from the least penalty that keeps no column."""
        steepest = np.abs(scaled.y @ scaled.x).max(initial=0) / scaled.weight
        largest = steepest * (1 + 1e-9) / max(self.mixing, 1e-3) or 1.0
        wide = len(scaled.x) <= len(scaled.live)
        return penalties(largest, largest * (1e-2 if wide else 1e-4), given)

    def slopes(self, scaled: Scaled, settings: Array, near: Array | None, exact: bool) -> Array:
        l1, l2 = self.parts(scaled)
        slopes = np.zeros((len(scaled.live), len(settings)))
        if (smooth := l1 * settings == 0).any():
            slopes[:, smooth] = Ridge().slopes(scaled, l2 * settings[smooth], None, exact)
        if not smooth.all() and scaled.x.size and scaled.y.any():
            slopes[:, ~smooth], settled = _descend(scaled, l1, l2, settings[~smooth], near)
            for at in np.flatnonzero(~settled | exact):
                slopes[:, at] = _finish(scaled, l1 * settings[at], l2 * settings[at], slopes[:, at])
        return slopes

    def cost(self, scaled: Scaled, setting: float, slopes: Array) -> float:
        l1, l2 = self.parts(scaled)
        return setting * float(2 * l1 * np.abs(slopes).sum() + l2 * slopes @ slopes)

    def parts(self, scaled: Scaled) -> tuple[float, float]:
        """What a penalty of 1 adds to half the deviance, for each of Σ|b| and Σb² / 2."""
        linear = scaled.design.outcome and scaled.design.outcome.family == "linear"
        spread = float(scaled.y @ scaled.y / scaled.weight) ** 0.5 if linear else 1
        return scaled.weight * self.mixing, scaled.weight * (1 - self.mixing) / (spread or 1)


def _descend(
    scaled: Scaled, l1: float, l2: float, settings: Array, near: Array | None
) -> tuple[Array, Array]:
    """The slopes for falling penalties, and whether each has settled."""
    try:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import enet_path
    except ImportError:
        raise InputError("The lasso needs scikit-learn: pip install scikit-learn") from None

    with (
        config_context(skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        _, slopes, gaps = enet_path(
            scaled.x,
            scaled.y,
            l1_ratio=l1 / (l1 + l2),
            alphas=settings * (l1 + l2) / len(scaled.x),
            precompute=scaled.gram,
            Xy=scaled.y @ scaled.x,
            coef_init=None if near is None else near.copy(),
            check_input=False,
            tol=_GAP,
            max_iter=_SWEEPS,
        )
    return slopes, gaps * len(scaled.x) <= _GAP * (scaled.y @ scaled.y)


def _finish(scaled: Scaled, l1: float, l2: float, near: Array) -> Array:
    """From near the minimum to the minimum itself, where descent would crawl.

    With the signs fixed it is a linear system. A slope that reaches zero on the way leaves, and
    once none does, the column that pulls hardest against the penalty joins.
    """
    slopes, signs, arrived = near.copy(), np.sign(near), 0
    for _ in range(100 + 10 * len(slopes)):
        pull = (scaled.y - scaled.x @ slopes) @ scaled.x - l2 * slopes
        if arrived:
            idle = np.abs(pull) * (signs == 0)
            if idle.max() > l1 * (1 + 1e-9):
                signs[idle.argmax()], arrived = np.sign(pull[idle.argmax()]), 0
            elif arrived > 1:  # The second solve mends the rounding of the first.
                break
        used = np.flatnonzero(signs)
        curvature = scaled.gram[np.ix_(used, used)]
        # The hair keeps an exact dependency solvable: the step runs along it until a slope is zero.
        curvature[np.diag_indices(len(used))] += l2 + 1e-13 * curvature.diagonal()
        step = np.linalg.solve(curvature, pull[used] - l1 * signs[used])
        crossing = np.flatnonzero((slopes[used] + step) * signs[used] < 0)
        shares = -slopes[used[crossing]] / step[crossing]
        slopes[used] += shares.min(initial=1) * step
        arrived = 0 if len(crossing) else arrived + 1
        if len(crossing):
            leaving = used[crossing[shares.argmin()]]
            slopes[leaving] = signs[leaving] = 0
    return slopes
