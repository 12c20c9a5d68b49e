"""How many of a model's rows have each combination of some factors' levels."""

from collections.abc import Sequence
from math import prod

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.models.model import Model
from unknot.models.rows import picked


def count_cells(model: Model, factors: Sequence[Factor], weights: str | None = None) -> Array:
    """An array with an axis for each factor. Given a column of weights, it has their sums."""
    design = model.design
    shape = [len(factor.levels) for factor in factors]

    def step(batch: Batch) -> Array:
        usable = picked(model, batch)
        codes = tuple(factor.codes(batch, design.learnt)[usable] for factor in factors)
        amounts = numbers(Name(weights), batch, {})[usable] if weights else None
        return np.bincount(np.ravel_multi_index(codes, shape), amounts, prod(shape))

    return model.rows.run(step).reshape(shape)
