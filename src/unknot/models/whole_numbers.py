"""Which columns only move by whole numbers, so that a tenth of a unit would mean nothing."""

import numpy as np

from unknot.data.variables import Array
from unknot.models.model import Model


def in_whole_steps(model: Model) -> Array:
    """For each column, judged from a sample. Where there are no rows, any of them might."""
    if not model.source.has_rows:
        return np.ones(len(model.design.columns), bool)
    with np.errstate(all="ignore"):
        block = model.design.code(model.source.sample(200))
    rows = block.full()[block.used, :-1]
    steps = rows - rows[:1]
    return (np.abs(steps - steps.round()) < 1e-6).all(axis=0)
