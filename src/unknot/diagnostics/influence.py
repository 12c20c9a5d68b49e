"""Each row's residual, leverage and pull on the fit."""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.rank import Solution
from unknot.engine.triangular import squares
from unknot.models.model import Model
from unknot.models.regression import solve
from unknot.models.residuals import LEVERAGE_ONE, Residuals, has_residuals, residuals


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
    left = np.maximum(model.deviance - found.deviance / room, 0)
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
        "cooks_distance": deleted * hat / room / (model.rank * model.dispersion),
        "studentized": np.copysign(studentized, found.pearson),
    }


def _of_used(measures: dict[str, Array], used: Array) -> dict[str, Array]:
    return measures if used.all() else {key: values[used] for key, values in measures.items()}


def influence(model: Model, batch: Batch) -> dict[str, Array]:
    found = residuals(model, batch)
    return _of_used(_measures(model, batch, found), found.block.used)


def every_row(model: Model) -> dict[str, Array]:
    """The influence of all the rows used, with their fitted values and each kind of residual."""
    outcome = model.design.outcome
    assert outcome

    def step(batch: Batch) -> list[dict[str, Array]]:
        found = residuals(model, batch)
        block, measures = found.block, _measures(model, batch, found)
        fitted = found.predictor + block.offset
        fitted = model.family.link.inverse(fitted)
        measures |= {
            "standardized": found.signed / np.sqrt(_room(measures["hat"]) * model.dispersion),
            "fitted": fitted + outcome.centre,
            "residual": block.outcome - fitted,
            "pearson": found.pearson,
        }
        return [
            _of_used(
                measures | ({"deviance": found.signed} if model.generalized else {}), block.used
            )
        ]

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
            model.estimated & has_residuals(model), np.sqrt(squares(cov_factor)), np.nan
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
