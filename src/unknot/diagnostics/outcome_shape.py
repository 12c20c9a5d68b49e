"""What an outcome's values say of the model it needs: events, counts, or a heap at a bound."""

from typing import NamedTuple

import numpy as np

from unknot.formula.syntax import Call, Chain, Constant, Name, bare
from unknot.models.model import Model, Need
from unknot.models.rows import gather

_RISING = ("log", "log2", "log10", "log1p", "sqrt")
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


def raw_outcome(model: Model) -> Name | None:
    """Its variable, if the outcome is that, its root, or the logarithm of it or of it and a bit."""
    outcome = model.design.outcome
    match bare(outcome.node) if outcome else None:
        case Name() as name:
            return name
        case Call(function, ((_, Name() as name),)) if function in _RISING:
            return name
        case Call(function, ((_, Chain((Name() as name, Constant()), ("+",))),)):
            return name if function in _RISING else None
    return None


def outcome_shape(model: Model) -> Shape | None:
    """A heap has twice the rows of any other value, and does not merely start a steep decline."""
    outcome = model.design.outcome
    if not (outcome and (raw := raw_outcome(model)) and model.has(Need.ROWS, Need.FORMULA)):
        return None
    if outcome.factor:
        return Shape("binary")
    sample = gather(model, [raw], min(_SAMPLE / model.n, 1))[1]
    values, counts = np.unique(sample, return_counts=True)
    if len(values) <= 2:
        return Shape("binary")
    for kind, order, least in (("floor", 1, 0.1), ("ceiling", -1, 0.02)):  # Some zeros are usual.
        heap, *others = counts[::order]
        rivals = others[:_NEAR] if heap >= len(sample) / 5 and others[_NEAR * 2 :] else others
        large = heap >= max(2 * max(rivals), _FEWEST_HEAPED, least * len(sample))
        if large and sum(others[:2]) < sum(others) / 2:
            return Shape(kind, values[::order][0], heap / len(sample), values[::order][1])
    is_count = raw == outcome.node and values[0] in (0, 1) and not (values % 1).any()
    return Shape("count") if is_count else None
