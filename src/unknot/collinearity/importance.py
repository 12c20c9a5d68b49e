"""Each predictor's share of what a model explains."""

from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from unknot.collinearity.commonality import Sets, explained, explained_by_all, explained_by_each
from unknot.collinearity.relative_weights import relative_weights
from unknot.collinearity.shapley import (
    Precedence,
    admissible,
    random_orders,
    sampled_values,
    shapley_values,
)
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.models.subsets.enumeration import sequential_squares, work_of
from unknot.models.subsets.together import can_fit_together
from unknot.progress import progress

FEWEST_ORDERS = 20
_MOST_ORDERS = 2_000
_MOST_EXACT = 22
"""Predictors whose subsets are all held in memory."""
_MOST_OPERATIONS = 2e9
"""For all subsets by least squares: a few seconds."""
_SAMPLED_OPERATIONS = 1e10
"""For sampled orders, whose factorizations do many more in that time."""
_MOST_FITS = 1_100
"""Of a model that takes passes of its own: enough for all subsets of 10 predictors."""
_MOST_ROWS_FITTED = 2e7
"""Rows times fits, where they are made together: a few seconds."""


class Shares(NamedTuple):
    total: float
    shapley: Array
    sampling_error: Array
    """The standard error that sampling the orders gives. It is 0 if all were used."""
    relative_weight: Array


def precedence(model: Model, sets: Sets) -> Precedence:
    """A power or an interaction enters only after its lower-order relatives."""
    lower = model.design.hierarchy.lower
    homes = {term: at for at, terms in enumerate(sets) for term in terms}
    return [
        sorted({homes[other] for term in terms for other in lower.get(term, ())} - {at})
        for at, terms in enumerate(sets)
    ]


def chosen_orders(
    model: Model, sets: Sets, count: int | None, random: np.random.Generator
) -> Array | None:
    """A sample of the orders of entry, or None if all of them can be had in about that time."""
    before = precedence(model, sets)
    spans = [model.design.columns_of(terms) for terms in sets]
    if len(sets) <= _MOST_EXACT:
        fits = admissible(before).sum()
        if count:
            is_exact = fits <= count * len(sets)
        elif model.estimator.iterative:
            is_exact = fits <= _affordable_fits(model)
        else:
            is_exact = work_of(spans) <= _MOST_OPERATIONS
        if is_exact:
            return None
    if not count:
        affordable = _SAMPLED_OPERATIONS / len(model.design.columns) ** 3
        if model.estimator.iterative:
            affordable = _affordable_fits(model) / len(sets)
        count = int(np.clip(round(affordable, -1), FEWEST_ORDERS, _MOST_ORDERS))
    return random_orders(before, (count + 1) // 2, random)


def _affordable_fits(model: Model) -> float:
    if not can_fit_together(model):
        return _MOST_FITS
    overhead = len(model.design.columns) ** 2  # Of solving for a step, as a number of rows.
    return max(_MOST_FITS, _MOST_ROWS_FITTED / (model.n + overhead))


def shares(model: Model, sets: Sets, orders: Array | None) -> Shares:
    total = explained(model, sets, 2 ** len(sets) - 1)
    if orders is None:
        before = precedence(model, sets)
        wanted = admissible(before) if any(before) else None
        values = shapley_values(explained_by_all(model, sets, wanted), before)
        errors = np.zeros(len(sets))
    else:
        values, errors = sampled_values(_added(model, sets, orders))
    by_term = relative_weights(model) * total if total else np.zeros(len(model.design.spans))
    weights = np.array([by_term[list(terms)].sum() for terms in sets])
    return Shares(total, np.maximum(values, 0), errors, weights)


def _added(model: Model, sets: Sets, orders: Array) -> Array:
    """What each predictor adds to those before it, in each order."""
    if not model.estimator.iterative:
        spans = [model.design.columns_of(terms) for terms in sets]
        fits = model.completed or (model,)
        sums = [sequential_squares(each.base, spans, orders) for each in fits]
        return np.mean(sums, axis=0) / model.null_deviance
    chains = [list(accumulate((1 << at for at in order), or_)) for order in orders.tolist()]
    masks = sorted({mask for chain in chains for mask in chain})
    r2 = dict(zip(masks, explained_by_each(model, sets, masks), strict=True))
    steps = np.diff([[r2[mask] for mask in chain] for chain in chains], prepend=0)
    return np.take_along_axis(steps, np.argsort(orders), axis=1)


def resampled_shares(
    resample: Callable[[], Model], count: int, sets: Sets, orders: Array | None
) -> tuple[Array, Array]:
    """Shapley values and relative weights: a row for each resample, NaN where it has none."""
    shapley, weights = np.full((2, count, len(sets)), np.nan)
    for at in progress(range(count), "Bootstrap"):
        with suppress(InputError):  # Such as a resample with no event, or an empty category.
            found = shares(resample(), sets, orders)
            shapley[at], weights[at] = found.shapley, found.relative_weight
    return shapley, weights
