"""Fitted risks that a log link lets rise above 1."""

from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.models.model import Model

_CERTAIN = 1 + 1e-6
"""A group in which every row has the event is fitted at 1, give or take rounding."""


class AboveOne(NamedTuple):
    rows: int
    highest: float


def risks_above_one(model: Model) -> AboveOne:
    """Under imputation, it is of the first completed copy."""
    model = model.completed[0] if model.completed else model

    def step(batch: Batch) -> AboveOne:
        block = model.design.code(batch)
        predictor = block.times(model.fit.working.estimates) + block.offset
        risks = np.where(block.used, model.family.link.inverse(predictor), 0)
        cases = block.prior if model.counted else block.used
        return AboveOne(int(cases[risks > _CERTAIN].sum()), float(risks.max(initial=0)))

    return model.rows.run(step, lambda a, b: AboveOne(a.rows + b.rows, max(a.highest, b.highest)))
