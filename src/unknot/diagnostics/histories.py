"""Rows that only cut a subject's follow-up into intervals, and so are not dependent."""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.models.model import Model


def is_one_history(model: Model, groups: Array) -> bool:
    """Whether each group is at risk at most once at any time, and has at most one event.

    The partial likelihood is then that of one row a group, with predictors that change in time.
    """
    if (intervals := _intervals(model)) is None:
        return False
    start, stop, events = intervals
    order = np.lexsort((start, groups))
    overlap = (np.diff(groups[order]) == 0) & (start[order][1:] < stop[order][:-1])
    return not overlap.any() and np.bincount(groups, events).max() <= 1


def recurrences(model: Model, groups: Array) -> int:
    """If rows are intervals, how many groups have the event more than once."""
    if (intervals := _intervals(model)) is None:
        return 0
    return int(np.count_nonzero(np.bincount(groups, intervals[2]) > 1))


def _intervals(model: Model) -> Array | None:
    """The starts, the stops and the events, if rows have a start."""
    design = model.design
    survival = design.outcome and design.outcome.survival
    if not (survival and survival.parts.start):
        return None

    def step(batch: Batch) -> list[Array]:
        block = design.code(batch)
        start, stop = survival.times(batch, design.learnt)
        return [np.array([start, stop, block.outcome])[:, block.used]]

    return np.hstack(model.rows.run(step))
