"""What a model expects along one variable, with some others set and the rest at their means."""

from collections.abc import Sequence

import numpy as np

from unknot.contrasts.bands import band
from unknot.contrasts.predictors import Predictor, ReferenceGrid, stratifies
from unknot.contrasts.probabilities import probabilities
from unknot.contrasts.slopes import Point
from unknot.data.variables import Array
from unknot.inference.kinds import infer


def adjusted_means(
    grid: ReferenceGrid, along: Predictor, values: Array, points: Sequence[Point]
) -> tuple[Array, Point]:
    """For each category of the outcome, if it has them, and each point: the estimate and its two
    ends at each value, on the outcome's own scale.

    A hazard is relative to that at the first point, with `along` at its typical value.

    A variable that shares a term with one that is set cannot be averaged apart from it, so it is
    held at its mean or its reference level. Those are returned too.
    """
    model = grid.model
    design = model.design
    holds = design.term_variables
    names = {along.name, *(each.name for each in points[0])}
    held: dict[Predictor, float] = {}
    while more := [n for each in holds if names.intersection(each) for n in each if n not in names]:
        names.update(more)
        held |= {each: each.typical for each in map(grid.predictor, dict.fromkeys(more))}
    free = design.columns_of(term for term, each in enumerate(holds) if names.isdisjoint(each))

    def rows_at(point: Point, values: Array) -> Array:
        settings = {each.name: np.full(len(values), at) for each, at in {**held, **point}.items()}
        rows = grid.rows(settings | {along.name: values})
        rows[:, free] = model.base.summary.means[free]
        return rows

    def curves(point: Point) -> Array:
        rows = rows_at(point, values)
        if design.outcome and design.outcome.categories:
            found = probabilities(model, rows, 0, model.spec.level)
            return np.array([found.estimate, found.ci_low, found.ci_high]).transpose(2, 0, 1)
        if model.censored:
            stratum = {each: at for each, at in point.items() if stratifies(design, each)}
            rows -= rows_at({**points[0], **stratum}, np.array([along.typical]))
        line = band(infer(model), rows, design.outcome_centre, along.continuous)
        with np.errstate(over="ignore"):
            return model.family.link.inverse(line[None])

    return np.stack(list(map(curves, points)), axis=1), held
