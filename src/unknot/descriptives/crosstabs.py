"""How many of a model's rows have each combination of some factors' levels."""

from collections.abc import Sequence
from math import prod

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.models.model import Model
from unknot.models.rows import picked


def count_cells(model: Model, factors: Sequence[Factor]) -> Array:
    """An array with an axis for each factor."""
    design = model.design
    shape = [len(factor.levels) for factor in factors]

    def step(batch: Batch) -> Array:
        usable = picked(model, batch)
        codes = tuple(factor.codes(batch, design.learnt)[usable] for factor in factors)
        return np.bincount(np.ravel_multi_index(codes, shape), minlength=prod(shape))

    return model.rows.run(step).reshape(shape)
