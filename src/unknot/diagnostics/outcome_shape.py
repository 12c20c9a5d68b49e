"""What an outcome's values say of the model it needs: events, counts, or a heap at a bound."""

from typing import NamedTuple

import numpy as np

from unknot.formula.syntax import Name
from unknot.models.model import Model, Need
from unknot.models.rows import gather

_SAMPLE = 20_000
_FEWEST_HEAPED = 8
_NEAR = 10
"""Of many values, a large heap need only stand out from so many. Hours also heap at 40."""


class Shape(NamedTuple):
    kind: str
    """`binary`, `floor`, `ceiling` or `count`."""
    bound: float = np.nan
    share: float = np.nan
    """Of the rows, how many are at the bound."""
    nearest: float = np.nan
    """The value next to it."""


def counts_are_binary(model: Model) -> bool:
    """Only counts of 0 and 1 have the sum of their squares."""
    outcome = model.base.summary.root[:, -1]
    return bool(np.isclose(outcome @ outcome, model.totals.outcome, rtol=1e-10, atol=0))


def has_single_events(model: Model) -> bool:
    """Whether each row is one yes or no, which cannot be an outlier as a proportion can."""
    outcome = model.design.outcome
    return model.family.two_valued and bool(outcome and outcome.factor)


def has_trials(model: Model) -> bool:
    """Whether each row is a group of trials: a pair of counts, or a proportion with a weight."""
    return model.family.two_valued and model.design.weighted and not has_single_events(model)


def outcome_shape(model: Model) -> Shape | None:
    """A heap has twice the rows of any other value, and does not merely start a steep decline."""
    outcome = model.design.outcome
    if not (outcome and isinstance(outcome.node, Name) and model.has(Need.ROWS, Need.FORMULA)):
        return None
    if outcome.factor:
        return Shape("binary")
    sample = gather(model, [outcome.node], min(_SAMPLE / model.n, 1))[1]
    values, counts = np.unique(sample, return_counts=True)
    if len(values) <= 2:
        return Shape("binary")
    for kind, order, least in (("floor", 1, 0.1), ("ceiling", -1, 0.02)):  # Some zeros are usual.
        heap, *others = counts[::order]
        rivals = others[:_NEAR] if heap >= len(sample) / 5 and others[_NEAR * 2 :] else others
        large = heap >= max(2 * max(rivals), _FEWEST_HEAPED, least * len(sample))
        if large and sum(others[:2]) < sum(others) / 2:
            return Shape(kind, values[::order][0], heap / len(sample), values[::order][1])
    return Shape("count") if values[0] in (0, 1) and not (values % 1).any() else None
