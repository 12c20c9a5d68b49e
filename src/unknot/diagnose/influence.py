"""Each row's residual, leverage and pull on the fit."""

from dataclasses import dataclass

import numpy as np

from unknot.engine.block import Block
from unknot.models.inference import dispersion
from unknot.models.model import Model
from unknot.sources.source import Batch
from unknot.sources.variables import Array

ALONE = 1 - 1e-9
"""The leverage of a row that fixes a coefficient by itself."""


@dataclass(frozen=True, eq=False)
class Residuals:
    block: Block
    predictor: Array
    """The linear predictor, without any offset."""
    weights: Array
    """The fit's."""
    pearson: Array
    deviance: Array
    """Each row's part of the deviance."""


def residuals(model: Model, batch: Batch) -> Residuals:
    block = model.design.code(batch)
    predictor = block.times(model.geometry.working.estimates)
    if not model.generalized or not model.converged:
        pearson = np.sqrt(block.prior) * (block.outcome - predictor - block.offset)
        return Residuals(block, predictor, block.prior, pearson, pearson**2)
    raw, variance, kernel = model.generalized.at(block.outcome, predictor + block.offset)
    deviance = 2 * block.prior * np.abs(model.generalized.best(block.outcome) - kernel)
    pearson = raw * np.sqrt(block.prior / variance)
    return Residuals(block, predictor, block.prior * variance, pearson, deviance)


def influence(model: Model, batch: Batch) -> dict[str, Array]:
    """As R's hatvalues, cooks.distance and rstudent. The last two are NaN at leverage 1."""
    found = residuals(model, batch)
    hat = np.minimum(found.weights * found.block.lengths(model.geometry.working.spread), 1)
    room = np.where(hat < ALONE, 1 - hat, np.nan)
    deleted = found.pearson**2 / room
    if model.generalized:
        studentized = np.sqrt(found.deviance + hat * deleted)
    else:
        left = np.maximum(model.likelihood.deviance - deleted, 0)
        studentized = np.sqrt(deleted * (model.df_residual - 1) / left)
    measures = {
        "row": batch.rows,
        "hat": hat,
        "cooks_distance": deleted * hat / room / (model.rank * dispersion(model)),
        "studentized": np.copysign(studentized, found.pearson),
    }
    used = found.block.used
    return measures if used.all() else {key: values[used] for key, values in measures.items()}


def most_extreme(model: Model, count: int) -> dict[str, Array]:
    """The measures of the rows with the highest leverages or the largest residuals."""

    def extreme(measures: dict[str, Array]) -> dict[str, Array]:
        sizes = (measures["hat"], np.nan_to_num(np.abs(measures["studentized"])))
        if len(sizes[0]) <= count:
            return measures
        chosen = np.union1d(*(np.argpartition(size, -count)[-count:] for size in sizes))
        return {key: values[chosen] for key, values in measures.items()}

    def merge(left: dict[str, Array], right: dict[str, Array]) -> dict[str, Array]:
        return extreme({key: np.append(values, right[key]) for key, values in left.items()})

    return model.design.rows(model.source).run(
        lambda batch: extreme(influence(model, batch)), merge
    )
