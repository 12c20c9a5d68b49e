"""How far each estimate moves from one model to the next that has the same coefficient."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from unknot.design.design import Design
from unknot.inference.kinds import infer
from unknot.models.model import Model


def identity(label: str) -> frozenset[str]:
    """What is the same in a × b and b × a. The label, unlike the name, shows the coding."""
    return frozenset(label.split(" × "))


def movement(models: Sequence[Model]) -> list[dict[str, list[Any]]]:
    """For each model's coefficients, the change since the last model in which they meant the same.

    Once x:g enters, x is the slope in one group only, so it is not set against the earlier x.
    """
    last: dict[Hashable, tuple[int, float, float]] = {}
    tables = []
    for number, model in enumerate(models, 1):
        found, rows = infer(model).coefficients, []
        for at in model.design.fitted:
            key, estimate = _meaning(model.design, at), found["estimate"][at]
            since, before, error = last.get(key, (None, np.nan, np.nan))
            with np.errstate(all="ignore"):
                moved = estimate - before
                rows.append((since, moved, moved / abs(before), moved / error))
            if at and np.isfinite(estimate):  # The intercept means something new in every model.
                last[key] = number, estimate, found["std_error"][at]
        keys = ("changed_from", "change", "relative_change", "change_in_errors")
        tables.append(dict(zip(keys, map(list, zip(*rows, strict=True)), strict=True)))
    return tables


def _meaning(design: Design, at: int) -> Hashable:
    column = design.columns[at]
    higher = design.hierarchy.higher.get(column.term, ())
    return identity(column.label), frozenset(identity(design.labels[term]) for term in higher)
