"""Commonality analysis: the part of R² that belongs to exactly each subset of the predictors."""

from collections.abc import Sequence

import numpy as np

from unknot.data.variables import Array
from unknot.models.model import Model
from unknot.models.submodels import restricted
from unknot.models.subsets.enumeration import all_subsets
from unknot.models.subsets.together import can_fit_together, deviances_together
from unknot.models.theta import with_theta_held
from unknot.progress import progress

Sets = Sequence[Sequence[int]]
"""Predictors, each of which is some terms that enter a model together."""


def explained(model: Model, sets: Sets, mask: int) -> float:
    """The share of the null deviance explained by the sets whose bits are in `mask`.

    A partial likelihood's null deviance grows with the log of the rows at risk, so that share
    would shrink as a study grew. For censored times it is O'Quigley, Xu and Stare's (2005) measure.
    """
    if not mask:
        return 0.0
    absent = [term for at, terms in enumerate(sets) if not mask >> at & 1 for term in terms]
    held, columns = with_theta_held(model), model.design.columns_of(absent)
    deviance = (held if model.base.is_redundant(columns) else restricted(held, columns)).deviance
    if model.censored:
        return -np.expm1((deviance - model.null_deviance) / model.totals.outcome)
    return 1 - deviance / model.null_deviance


def explained_by_each(model: Model, sets: Sets, masks: Sequence[int]) -> Array:
    held = with_theta_held(model)
    r2 = np.full(len(masks), np.nan)
    if can_fit_together(held):
        r2 = 1 - deviances_together(held, _columns_in(model, sets, masks)) / model.null_deviance
        r2[np.equal(masks, 0)] = 0
    for at in progress(np.flatnonzero(np.isnan(r2)).tolist(), "Subsets"):
        r2[at] = explained(held, sets, masks[at])
    return r2


def _columns_in(model: Model, sets: Sets, masks: Sequence[int]) -> Array:
    """A row for each mask, true for the columns that it keeps."""
    inside = np.ones((len(masks), len(model.design.columns)), bool)
    for at, terms in enumerate(sets):
        inside[:, model.design.columns_of(terms)] = np.array(masks)[:, None] >> at & 1
    return inside


def explained_by_all(model: Model, sets: Sets, wanted: Array | None = None) -> Array:
    """For every subset, by bit mask. One that is not `wanted` may be left at 0."""
    if model.estimator.iterative:
        r2 = np.zeros(2 ** len(sets))
        masks = np.arange(len(r2)) if wanted is None else np.flatnonzero(wanted)
        r2[masks] = explained_by_each(model, sets, masks.tolist())
        return r2
    spans = [model.design.columns_of(terms) for terms in sets]
    fits = model.completed or (model,)
    total = sum((all_subsets(each.base, spans) for each in fits), np.zeros(1))
    return total / (len(fits) * model.null_deviance)


def commonalities(r2: Array) -> Array:
    """From the R² of every subset, by bit mask, the part common to exactly each subset.

    What is lost without a subset is the sum of the parts within it, so this is Möbius inversion.
    """
    parts = (r2[-1] - r2[::-1]).reshape((2,) * (len(r2).bit_length() - 1))
    for axis in range(parts.ndim):
        parts = np.diff(parts, axis=axis, prepend=0)
    return parts.ravel()
