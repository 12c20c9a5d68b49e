"""Each row's residual, leverage and pull on the fit."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.rank import Solution
from unknot.engine.triangular import squares
from unknot.inference.statistics import dispersion, rounding, trusted
from unknot.models.model import Model
from unknot.models.regression import solve

LEVERAGE_ONE = 1 - 1e-9
"""The leverage of a row that fixes a coefficient by itself."""


@dataclass(frozen=True, eq=False)
class Residuals:
    block: DesignBlock
    predictor: Array
    """The linear predictor, without any offset."""
    weights: Array
    """The fit's."""
    pearson: Array
    deviance: Array
    """Each row's part of the deviance."""

    @property
    def signed(self) -> Array:
        """The deviance residuals."""
        return np.copysign(np.sqrt(self.deviance), self.pearson)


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


def has_residuals(model: Model) -> bool:
    """Whether the fit is finite, and leaves more than rounding unexplained."""
    return model.converged and model.df_residual > 0 and model.likelihood.deviance > rounding(model)


def predictor_space(model: Model) -> Solution:
    """A regression on the unweighted columns, with a constant even if the model has none."""
    regression = model.unweighted
    if model.design.formula.intercept:
        return regression.working
    return solve(model.design, regression.summary, np.arange(len(model.design.columns))).working


def leverage(model: Model, found: Residuals) -> Array:
    return np.minimum(found.weights * found.block.lengths(model.geometry.working.cov_factor), 1)


def _room(hat: Array) -> Array:
    return np.where(hat < LEVERAGE_ONE, 1 - hat, np.nan)


def _variance_without(model: Model, found: Residuals, room: Array) -> Array:
    """The residual variance once each row is left out."""
    left = np.maximum(model.likelihood.deviance - found.deviance / room, 0)
    return left / (model.df_residual - 1 or np.nan)


def _measures(model: Model, batch: Batch, found: Residuals) -> dict[str, Array]:
    """As R's hatvalues, cooks.distance and rstudent. The last two are NaN at leverage 1."""
    hat = leverage(model, found)
    room = _room(hat)
    deleted = found.pearson**2 / room
    if model.generalized:
        studentized = np.sqrt(found.deviance + hat * deleted)
    else:
        studentized = np.sqrt(deleted / _variance_without(model, found, room))
    return {
        "row": batch.rows,
        "hat": hat,
        "cooks_distance": deleted * hat / room / (model.rank * dispersion(model)),
        "studentized": np.copysign(studentized, found.pearson),
    }


def _of_used(measures: dict[str, Array], used: Array) -> dict[str, Array]:
    return measures if used.all() else {key: values[used] for key, values in measures.items()}


def influence(model: Model, batch: Batch) -> dict[str, Array]:
    found = residuals(model, batch)
    return _of_used(_measures(model, batch, found), found.block.used)


def every_row(model: Model) -> dict[str, Array]:
    """The influence of all the rows used, with their fitted values and each kind of residual."""
    family, outcome = model.generalized, model.design.outcome
    assert outcome

    def step(batch: Batch) -> list[dict[str, Array]]:
        found = residuals(model, batch)
        block, measures = found.block, _measures(model, batch, found)
        fitted = found.predictor + block.offset
        fitted = family.mean(fitted) if family else fitted
        measures |= {
            "standardized": found.signed / np.sqrt(_room(measures["hat"]) * dispersion(model)),
            "fitted": fitted + outcome.centre,
            "residual": block.outcome - fitted,
            "pearson": found.pearson,
        }
        return [_of_used(measures | ({"deviance": found.signed} if family else {}), block.used)]

    parts = model.design.rows(model.source).run(step)
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    if has_residuals(model):
        return rows
    known = ["row", "hat", *(["fitted", "residual"] if model.converged else [])]
    return rows | {key: np.full(model.n, np.nan) for key in rows if key not in known}


def dfbetas_in(model: Model, batch: Batch) -> Array:
    """As R's dfbetas: how far each row moves each of the design's columns, in standard errors."""
    with np.errstate(all="ignore"):
        found, cov_factor = residuals(model, batch), model.geometry.cov_factor
        whitened = found.block.full()[:, :-1] @ model.geometry.working.cov_factor
        whitened *= np.sqrt(found.weights)[:, None]
        room = _room(squares(whitened))
        pulls = found.signed / room / np.sqrt(_variance_without(model, found, room))
        units = np.where(
            trusted(model) & has_residuals(model), np.sqrt(squares(cov_factor)), np.nan
        )
        return (whitened @ (cov_factor.T / units) * pulls[:, None])[found.block.used]


def all_dfbetas(model: Model) -> Array:
    """The one measure that takes as much memory as the design."""
    rows = replace(model.design.rows(model.source), width=len(model.design.columns))
    return np.vstack(rows.run(lambda batch: [dfbetas_in(model, batch)]))


def extremes(measures: dict[str, Array], count: int) -> dict[str, Array]:
    """The measures of the rows with the highest leverages or the largest residuals."""
    sizes = (measures["hat"], np.nan_to_num(np.abs(measures["studentized"])))
    if len(sizes[0]) <= count:
        return measures
    chosen = np.union1d(*(np.argpartition(size, -count)[-count:] for size in sizes))
    return {key: values[chosen] for key, values in measures.items()}


def most_extreme(model: Model, count: int) -> dict[str, Array]:
    """The `extremes` of all the rows, in a pass that keeps no others."""

    def merge(left: dict[str, Array], right: dict[str, Array]) -> dict[str, Array]:
        return extremes({key: np.append(left[key], right[key]) for key in left}, count)

    return model.design.rows(model.source).run(
        lambda batch: extremes(influence(model, batch), count), merge
    )
