"""Residuals without the strongest curve that a model misses."""

from collections.abc import Callable, Sequence

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import f_tail

_SAMPLE = 2_000
_KNOTS = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
_STRONG = 0.3
"""The share of the residuals' variance from which a curve is taken out."""
_CHANCE = 0.001


def without_curve(
    residuals: Array, names: Sequence[str], values_of: Callable[[str, slice], Array]
) -> Array:
    """The curve is a linear spline in one of the named variables, fitted to a sample."""
    rows = slice(None, None, len(residuals) // _SAMPLE + 1)
    seen = residuals[rows] - residuals[rows].mean()
    best, curve = _STRONG, None
    for name in names:
        values = values_of(name, rows)
        if np.isnan(values).any():
            continue
        knots = np.unique(np.quantile(values, _KNOTS, method="nearest"))
        if len(knots) < 3 or len(seen) < 3 * len(knots):
            continue
        basis = np.column_stack([np.interp(values, knots, each) for each in np.eye(len(knots))])
        heights = np.linalg.solve(basis.T @ basis, basis.T @ seen)
        share = heights @ (basis.T @ seen) / (seen @ seen or np.inf)
        df, left = len(knots) - 1, len(seen) - len(knots)
        if best < share < 1 and f_tail(share / df / (1 - share) * left, df, left) < _CHANCE:
            best, curve = share, (name, knots, heights)
    if curve is None:
        return residuals
    name, knots, heights = curve
    return residuals - np.nan_to_num(np.interp(values_of(name, slice(None)), knots, heights))
