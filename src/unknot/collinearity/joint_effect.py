"""The joint effect of some predictors, as studies of mixtures report it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unknot.inference.kinds import infer
from unknot.models.model import Model, Need


def joint_effect(model: Model, terms: Sequence[int]) -> dict[str, Any] | None:
    """The effect of raising each of some numbers by one SD, with all else held fixed.

    It is a linear combination of the coefficients, so it has the model's own inference. There is
    none unless every pair is positively correlated, since they would seldom all rise.
    """
    design, base = model.design, model.base
    columns = design.columns_of(terms)
    if model.separation or not model.estimated[columns].all() or not infer(model).df:
        return None
    if not (model.has(Need.ROWS) or model.has(Need.OUTCOME)):  # A covariance gives no SDs.
        return None
    centred = base.root[1:, columns]
    if not (centred.T @ centred > 0).all():
        return None
    steps = base.overall_deviations[columns] / np.sqrt(base.summary.weight * (1 - 1 / model.n))
    table = infer(model).combination(steps[None], columns)
    effect = {key: float(value) for key, (value,) in table.items()}
    names = (design.names[term] for term in terms)
    return effect | {"sd": dict(zip(names, steps.tolist(), strict=True))}
