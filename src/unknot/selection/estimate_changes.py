"""How far each estimate moves from one model to the next that has the same coefficient."""

from collections.abc import Hashable, Sequence
from itertools import product
from typing import Any

import numpy as np

from unknot.design.design import Design
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model


def movement(models: Sequence[Model]) -> list[dict[str, list[Any]]]:
    """For each model's coefficients, the change since the last model in which they meant the same.

    Once x:g enters, x is the slope in one group only, so it is not set against the earlier x.
    Models with several equations have the rows of each in turn.
    """
    last: dict[Hashable, tuple[int, float, float]] = {}
    tables = []
    for number, model in enumerate(models, 1):
        design = model.design
        beside = _higher_columns(design)
        rows = []
        for equation, at in product(equations(model), design.reported):
            found = infer(equation).coefficients
            column, estimate = design.columns[at], found["estimate"][at]
            meaning = equation.equation, column.key, beside.get(column.term)
            since, before, error = last.get(meaning, (None, np.nan, np.nan))
            with np.errstate(all="ignore"):
                moved = estimate - before
                rows.append((since, moved, moved / abs(before), moved / error))
            if at and np.isfinite(estimate):  # The intercept means something new in every model.
                last[meaning] = number, estimate, found["std_error"][at]
        keys = ("changed_from", "change", "relative_change", "change_in_errors")
        tables.append({key: [row[at] for row in rows] for at, key in enumerate(keys)})
    return tables


def _higher_columns(design: Design) -> dict[int, Hashable]:
    return {
        term: frozenset(design.columns[at].key for at in design.columns_of(higher))
        for term, higher in design.hierarchy.higher.items()
    }
