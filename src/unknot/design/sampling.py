"""A few of the rows that a model uses. Those that it leaves out may hold anything."""

from collections.abc import Callable

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.screening import complete
from unknot.engine.passes import Rows
from unknot.formula.terms import Formula

_SIZE = 32


def sample_values(formula: Formula, source: Source, evaluate: Callable[[Batch], Array]) -> Array:
    """`evaluate` gives a column for each row. It takes a pass only where most rows are left out."""

    def first_complete(batch: Batch) -> Array:
        return evaluate(batch)[:, np.flatnonzero(complete(formula, batch))[:_SIZE]]

    sample = source.sample(_SIZE)
    with np.errstate(all="ignore"):
        values = first_complete(sample)
    if 4 * values.shape[1] >= len(sample):
        return values
    rows = Rows(source, formula.variables, len(formula.variables) + 1)
    return rows.run(first_complete, lambda left, right: np.hstack([left, right])[:, :_SIZE])
