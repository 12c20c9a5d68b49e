"""Smooth functions of a model's parameters, with errors by the delta method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.inference.distributions import wald_table
from unknot.inference.kinds import infer
from unknot.inference.pooled import PooledInference, finite_df, rubin
from unknot.inference.wald import Estimates, Inference
from unknot.models.equations import joint
from unknot.models.model import Model


class Linearized(NamedTuple):
    """Some functions at the estimates. One that is unknown has a value of NaN."""

    values: Array
    gradients: Array
    """A row for each, against the parameters of the `joint` model."""


def delta_method(model: Model, functions: Sequence[Linearized]) -> Estimates:
    """From the functions in each completed copy of the data, or in the model if it has none.

    Intervals are never profiled.
    """
    inference = infer(joint(model))
    if not isinstance(inference, PooledInference):
        return _estimated(inference, *functions)
    first = inference.parts[0]
    whitened = functions[0].gradients @ first.model.fit.working.cov_factor
    tables = [_estimated(*each) for each in zip(inference.parts, functions, strict=True)]
    pooled = rubin(tables, finite_df(first, first.df_of(whitened)))
    return wald_table(pooled.estimates, pooled.errors, pooled.df, inference.level)


def _estimated(inference: Inference, function: Linearized) -> Estimates:
    known = np.isfinite(function.values) & np.isfinite(function.gradients).all(axis=1)
    rows = np.where(known[:, None], function.gradients, 0)
    shift = function.values - rows @ inference.model.fit.working.estimates
    table = replace(inference, profile=False).contrast(rows, shift)
    return {key: np.where(known, values, np.nan) for key, values in table.items()}
