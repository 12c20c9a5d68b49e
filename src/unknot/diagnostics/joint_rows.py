"""Each row's fit and influence in a model whose rows have no expected value and no leverage."""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.diagnostics.calibration import Cells, by_decile, by_probability
from unknot.engine.triangular import squares
from unknot.inference.kinds import infer
from unknot.models.families.categories import codes_in
from unknot.models.families.joint import RowFit
from unknot.models.model import Model, Need
from unknot.models.rows import picked


def every_row(model: Model) -> dict[str, Array]:
    """Cook's distance is the generalized one: s'Vs over the parameters, for a row's score s."""
    parameters = model.parameters
    assert parameters
    likelihood, skipped = parameters.likelihood, int(model.censored)  # There the constant is none.
    cov_factor = parameters.fit.working.cov_factor[skipped:]

    def step(batch: Batch) -> list[dict[str, Array]]:
        found, (block, scores) = likelihood.fit_of(batch, 0), likelihood.scores(batch)
        moved = block.prior**2 * squares(scores[:, skipped:] @ cov_factor)
        measures = {"row": batch.rows, "cooks_distance": moved / max(model.rank, 1)}
        measures |= _fit(model, found) | ({"weight": block.prior} if model.design.weighted else {})
        return [{key: each[block.used] for key, each in measures.items()}]

    if not model.converged:
        numbers = model.rows.run(lambda batch: [batch.rows[picked(model, batch)]])
        return {"row": np.concatenate(numbers), "cooks_distance": np.full(model.n, np.nan)}
    parts = likelihood.rows.run(step)
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    if "linear_predictor" in rows:
        rows["linear_predictor"] -= rows["linear_predictor"].mean()
    return rows


def _fit(model: Model, found: RowFit) -> dict[str, Array]:
    """As in R's residuals of a Cox model, no weight enters a row's own."""
    predictor = {"linear_predictor": found.predictor + found.block.offset}
    if model.censored:
        deviance = np.copysign(np.sqrt(found.deviance), found.score)
        own = {"expected": found.information, "martingale": found.score, "deviance": deviance}
        return predictor | own
    probability = {"probability": np.exp(-found.deviance / 2)}
    if not model.has(Need.ONE_EQUATION):
        return probability
    return predictor | probability | {"residual": found.score}


def dfbetas(equation: Model, wanted: Array | None = None) -> Array:
    """Each row's score times the covariance, as R's dfbeta for a Cox model, in standard errors."""
    fit, scores_of = equation.fit, equation.estimator.scores
    assert scores_of
    errors = infer(equation).coefficients["std_error"]
    to_changes = fit.working.cov_factor @ fit.cov_factor.T / errors

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        block, weights, _ = scores_of(equation, batch)
        kept = block.used if wanted is None else block.used & np.isin(batch.rows, wanted)
        return [batch.rows[kept]], [block.full()[kept, :-1] @ to_changes * weights[kept, None]]

    if not equation.converged:
        return np.full((equation.n if wanted is None else len(wanted), len(errors)), np.nan)
    numbers, changes = map(np.concatenate, replace(equation.rows, width=len(errors)).run(step))
    return changes if wanted is None else changes[np.searchsorted(numbers, wanted)]


def calibration_by_category(model: Model) -> list[Cells]:
    """For each unordered category, the rows in tenths of its fitted probability."""
    parameters, count = model.parameters, model.n_equations
    assert parameters

    def step(batch: Batch) -> tuple[list[Array], ...]:
        fits = [parameters.likelihood.fit_of(batch, at) for at in range(count)]
        block = fits[0].block
        observed = codes_in(block)[:, None] == np.arange(count + 1)
        residuals = np.column_stack([each.score for each in fits])
        fitted = observed - np.column_stack([-residuals.sum(axis=1), residuals])
        return tuple([each[block.used]] for each in (block.prior, observed, fitted))

    weights, observed, fitted = map(np.concatenate, parameters.likelihood.rows.run(step))

    def tenths(category: int) -> Cells:
        order = np.argsort(fitted[:, category])
        own = weights[order]
        rows = Cells(own, own * observed[order, category], own * fitted[order, category])
        return by_decile(by_probability(rows), model.n)

    return list(map(tenths, range(count + 1)))
