"""Curves of any shape that a model misses, and its residuals without the strongest."""

from collections.abc import Callable, Iterator, Sequence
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
    """A linear spline in one variable, fitted to a sample of the residuals."""

    name: str
    knots: Array
    heights: Array
    share: float
    p_value: float


def curves_in(
    residuals: Array, names: Sequence[str], values_of: Callable[[str, slice], Array]
) -> Iterator[Curve]:
    rows = slice(None, None, len(residuals) // _SAMPLE + 1)
    seen = residuals[rows] - residuals[rows].mean()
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
        if share < 1:
            yield Curve(
                name, knots, heights, share, f_tail(share / df / (1 - share) * left, df, left)
            )


def without_curve(
    residuals: Array, curves: Sequence[Curve], values_of: Callable[[str, slice], Array]
) -> Array:
    strong = [each for each in curves if each.share > _STRONG and each.p_value < _CHANCE]
    if not strong:
        return residuals
    name, knots, heights, *_ = max(strong, key=lambda each: each.share)
    return residuals - np.nan_to_num(np.interp(values_of(name, slice(None)), knots, heights))
