"""What a tangled group can still say: the effect of its members moving together."""

from collections.abc import Sequence

import numpy as np

from unknot.models.inference import dispersion, test_df, trusted, wald
from unknot.models.model import Model


def moving_together(model: Model, terms: Sequence[int], lead: int) -> dict[str, float] | None:
    """The effect of one unit of `lead`, with each other member rising by its slope on it."""
    columns = model.design.columns_of(terms)
    if not trusted(model)[columns].all() or not test_df(model):
        return None
    centred = model.base.root[1:]
    leader = centred[:, model.design.firsts[lead]]
    slopes = leader @ centred[:, columns] / (leader @ leader)
    estimate = slopes @ model.fit.estimates[columns]
    error = np.linalg.norm(slopes @ model.fit.spread[columns]) * np.sqrt(dispersion(model))
    return {key: float(value) for key, value in wald(estimate, error, test_df(model)).items()}
