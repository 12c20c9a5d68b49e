"""Commonality analysis: the part of R² that belongs to exactly each subset of the predictors."""

from collections.abc import Sequence

import numpy as np

from unknot.data.variables import Array
from unknot.models.model import Model
from unknot.models.submodels import restricted
from unknot.models.theta import with_theta_held


def explained(model: Model, sets: Sequence[Sequence[int]], mask: int) -> float:
    """The share of the null deviance explained by the sets whose bits are in `mask`.

    A partial likelihood's null deviance grows with the log of the rows at risk, so that share
    would shrink as a study grew. For censored times it is O'Quigley, Xu and Stare's (2005) measure.
    """
    absent = [term for at, terms in enumerate(sets) if not mask >> at & 1 for term in terms]
    deviance = restricted(with_theta_held(model), model.design.columns_of(absent)).deviance
    if model.censored:
        return -np.expm1((deviance - model.null_deviance) / model.totals.outcome)
    return 1 - deviance / model.null_deviance


def commonalities(r2: Array) -> Array:
    """From the R² of every subset, by bit mask, the part common to exactly each subset.

    What is lost without a subset is the sum of the parts within it, so this is Möbius inversion.
    """
    parts = (r2[-1] - r2[::-1]).reshape((2,) * (len(r2).bit_length() - 1))
    for axis in range(parts.ndim):
        parts = np.diff(parts, axis=axis, prepend=0)
    return parts.ravel()
