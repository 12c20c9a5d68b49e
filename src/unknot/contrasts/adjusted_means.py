"""What a model expects along one variable, with some others set and the rest at their means."""

from collections.abc import Sequence

import numpy as np

from unknot.contrasts.combinations import estimate_rows
from unknot.contrasts.predictors import Predictor, Setter
from unknot.contrasts.slopes import Point
from unknot.data.variables import Array


def expected(
    setter: Setter, along: Predictor, values: Array, points: Sequence[Point], level: float
) -> tuple[Array, Point]:
    """For each point, the estimate and its two ends at each value, on the outcome's own scale.

    A variable that shares a term with one that is set cannot be averaged apart from it, so it is
    held at its mean or its reference level. Those are returned too.
    """
    model, design = setter.model, setter.model.design
    holds = [design.variables_of([term]) for term in range(len(design.spans))]
    names, resting = {along.name, *(each.name for each in points[0])}, dict[Predictor, float]()
    while more := [n for each in holds if names.intersection(each) for n in each if n not in names]:
        names.update(more)
        resting |= {each: each.resting for each in map(setter.predictor, dict.fromkeys(more))}
    free = design.columns_of(term for term, each in enumerate(holds) if names.isdisjoint(each))
    centre, lines = design.outcome_centre, []
    for point in points:
        settings = {
            each.name: np.full(len(values), at) for each, at in {**resting, **point}.items()
        }
        rows = setter.rows(settings | {along.name: values})
        rows[:, free] = model.base.summary.means[free]
        table = estimate_rows(model, rows, level, centre)
        lines.append([table[key] for key in ("estimate", "ci_low", "ci_high")])
    linear: Array = np.array(lines)
    with np.errstate(over="ignore"):
        return model.family.link.inverse(linear) if model.generalized else linear, resting
