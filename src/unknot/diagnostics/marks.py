"""What some rows have and no others do: a predictor's extremes, or another column's value."""

from textwrap import shorten
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Labels
from unknot.diagnostics.row_order import columns_of
from unknot.formula.syntax import level_name
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model, Need
from unknot.models.samples import numeric_predictors

_LONGEST = 60
_FEW_VALUES = 3
"""Among more, a single row would often have one to itself by chance."""


class Mark(NamedTuple):
    name: str
    value: str


def mark_of(model: Model, rows: list[int]) -> Mark | None:
    if model.n > MOST_ROWS or model.source.stream or not model.has(Need.VALUES, Need.ONE_EQUATION):
        return None
    columns = columns_of(model)
    chosen = np.isin(model.source.whole.rows[columns.positions], rows)
    for name, variable in columns.variables.items():
        if name in model.design.formula.variables or variable.temporal or not chosen.any():
            continue
        values = columns.values(name)
        is_telling = len(rows) > 2 or len(np.unique(values)) <= _FEW_VALUES ** len(rows)
        if is_telling and np.array_equal(values == (value := values[chosen][0]), chosen):
            labels = variable.values
            return Mark(
                name,
                repr(shorten(labels.levels[int(value)], _LONGEST))
                if isinstance(labels, Labels)
                else level_name(value),
            )
    if not 2 < chosen.sum() < model.n:
        return None
    for name in numeric_predictors(model):
        values = columns.values(name)
        if values[chosen].min() > values[~chosen].max():
            return Mark(name, "highest")
        if values[chosen].max() < values[~chosen].min():
            return Mark(name, "lowest")
    return None
