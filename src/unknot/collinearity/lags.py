"""Predictors that are one series at several lags, and their summed effect."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.data.variables import Array
from unknot.formula.syntax import Name
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need

_FIRST = slice(0, 500, 1)
_MOST_TERMS = 30
_FEWEST_CHANGES = 10
_MOST = 0.9
"""Of the changes, the share that must recur a row later. A panel starts again with each unit."""


class DistributedLag(NamedTuple):
    terms: list[int]
    total: dict[str, float]
    """The sum of their coefficients, with its interval and test."""


def distributed_lag(model: Model, terms: Sequence[int]) -> DistributedLag | None:
    """The series that the first of some terms belongs to, if others of them are its lags."""
    if model.source.stream or not model.has(Need.VALUES, Need.ONE_EQUATION, Need.ESTIMATES):
        return None
    values = {
        term: np.asarray(model.source.variable(node.name).values[_FIRST], float)
        for term, node in numeric_terms(model, terms[:_MOST_TERMS]).items()
        if isinstance(node, Name) and term not in model.design.hierarchy.related
    }
    links = [pair for pair in permutations(values, 2) if _is_lag(*map(values.__getitem__, pair))]
    lags = sorted(next((each for each in connected(links) if terms[0] in each), ()))
    if not lags or not model.estimated[columns := model.design.columns_of(lags)].all():
        return None
    table = infer(model).combination(np.ones((1, len(lags))), columns)
    return DistributedLag(lags, {key: float(value) for key, (value,) in table.items()})


def _is_lag(series: Array, lagged: Array) -> bool:
    now, later = series[1:-1], lagged[2:]
    changes = np.isfinite(now + later + series[:-2]) & (now != series[:-2])
    is_varied = len(np.unique(now[changes])) >= _FEWEST_CHANGES
    return is_varied and bool(np.mean(now[changes] == later[changes]) >= _MOST)
