"""How closely each term, taken alone, is related to the outcome."""

import numpy as np

from unknot.collinearity.commonality import explained_by_each
from unknot.errors import InputError
from unknot.models.model import Model, Need


def relevance(model: Model) -> tuple[float, ...]:
    """The share that each term explains beyond its lower-order relatives.

    A variable takes its powers and products with it when it leaves, so it gets the largest of
    their shares and its own.
    """
    model.require("Pruning by the outcome", Need.OUTCOME)
    design = model.design
    if not design.formula.intercept:
        raise InputError("by_outcome needs a model with an intercept. Remove the '- 1'.")
    terms = range(len(design.spans))
    sets = [[term] for term in terms]
    lower = [sum(1 << at for at in design.hierarchy.lower.get(term, ())) for term in terms]
    own = [mask | 1 << term for term, mask in enumerate(lower)]
    gains = explained_by_each(model, sets, own) - explained_by_each(model, sets, lower)
    if len(failed := np.flatnonzero(np.isnan(gains))):
        raise InputError(
            f"The fit of {design.labels[failed[0]]} alone did not converge, so the terms cannot be "
            "ranked by the outcome. Leave by_outcome out."
        )
    return tuple(float(gains[design.hierarchy.with_higher([term])].max()) for term in terms)
