"""Which rows a fit can say anything about."""

import numpy as np

from unknot.data.variables import Array
from unknot.models.model import Model
from unknot.models.regression import Regression


def has_estimates(model: Model) -> bool:
    """It has none if it did not settle, or if every row is separated."""
    return model.settled and not (model.separation and model.separation.rows == model.n)


def estimable(regression: Regression, rows: Array, base: Regression | None = None) -> Array:
    """Whether each row keeps every exact relation that held in the rows fitted.

    A joint fit's noise is on the scale of its `base`. Its own weight is the information on one
    intercept, which separation can take to 0.
    """
    relations = regression.working.relations
    weight = (base or regression).summary.weight
    tolerance = 100 * np.abs(relations).T @ regression.noise[:-1] / weight**0.5
    return (np.abs(rows @ relations) <= tolerance).all(axis=1)
