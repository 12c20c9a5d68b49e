"""Curves of any shape that a model misses, and its residuals without the strongest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import f_tail

_SAMPLE = 2_000
_KNOTS = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_STRONG = 0.3
"""The share of the residuals' variance from which a curve is taken out."""
_CHANCE = 0.001


class Curve(NamedTuple):
    """A linear spline in one variable, fitted to the residuals."""

    knots: Array
    heights: Array
    share: float
    p_value: float


def curve_in(residuals: Array, values: Array) -> Curve | None:
    knots = np.unique(np.quantile(values, _KNOTS, method="nearest"))
    if np.isnan(values).any() or len(knots) < 3 or len(values) < 3 * len(knots):
        return None
    seen = residuals - residuals.mean()
    basis = np.column_stack([np.interp(values, knots, each) for each in np.eye(len(knots))])
    heights = np.linalg.solve(basis.T @ basis, basis.T @ seen)
    if not (share := heights @ (basis.T @ seen) / (seen @ seen or np.inf)) < 1:
        return None
    df, left = len(knots) - 1, len(seen) - len(knots)
    return Curve(knots, heights, share, f_tail(share / df / (1 - share) * left, df, left))


def without_curve(
    residuals: Array, names: Sequence[str], values_of: Callable[[str, slice], Array]
) -> Array:
    """Less the strongest curve in one of some variables, as a sample shows it."""
    rows = slice(None, None, len(residuals) // _SAMPLE + 1)
    curves = {name: curve_in(residuals[rows], values_of(name, rows)) for name in names}
    strong = {n: e for n, e in curves.items() if e and e.share > _STRONG and e.p_value < _CHANCE}
    if not strong:
        return residuals
    name, (knots, heights, *_) = max(strong.items(), key=lambda each: each[1].share)
    return residuals - np.nan_to_num(np.interp(values_of(name, slice(None)), knots, heights))
