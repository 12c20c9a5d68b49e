"""Least squares, maximum likelihood and Firth's penalized likelihood."""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.models.likelihood import Likelihood, Maximum, extended, maximise
from unknot.models.model import Estimator, Model, Scores
from unknot.models.separation import Separation, find_separation, pure_levels

PATIENCE = 12
"""Iterations after which a fit is suspected of separation. Most need fewer than eight."""
FIRTH_ITERATIONS = 2000
"""Firth's steps shrink slowly where separation is complete."""
_REACH, _REACH_OF_CHORDS = 0.3, 0.6
"""How far, in the linear predictor, a submodel may lie from the fit that it starts from."""


def _least_squares(model: Model) -> Model:
    design, root = model.design, model.base.summary.root
    if design.outcome is None:
        return model
    uncentred = root[:, -1] + design.outcome.centre * root[:, 0]
    total = root[1:, -1] if design.formula.intercept else uncentred
    rss = model.base.working.rss if model.df_residual else 0.0
    return replace(
        model, fit=model.base, deviance=rss, pearson=rss, null_deviance=float(total @ total)
    )


def _least_squares_without(model: Model, columns: Array) -> Model:
    base = model.base.without(columns)
    return replace(model, base=base, fit=base, deviance=base.working.rss, pearson=base.working.rss)


def _maximum_likelihood(model: Model) -> Model:
    fitted = _maximised(with_null_deviance(model), None, sharp=True)
    if not fitted.converged:
        return fitted
    return replace(fitted, fit=fitted.fit.with_relations_of(model.base))


def _maximum_likelihood_without(model: Model, columns: Array) -> Model:
    smaller = replace(model, base=model.base.without(columns))
    separation = model.separation
    if not _can_hold(model, columns):
        return _maximised(smaller, None)
    if not separation:
        return _maximised(smaller, _near(model, smaller.likelihood, columns))
    # The separation owes nothing to these columns, so it is the same without them.
    likelihood = replace(smaller.likelihood, ignored=separation.fits)
    maximum = maximise(likelihood, _near(model, likelihood, columns))
    return with_maximum(smaller, maximum, separation)


def _maximised(model: Model, start: Array | None, sharp: bool = False) -> Model:
    return with_maximum(model, *find_maximum(model.likelihood, model.n, start, sharp))


def with_maximum(model: Model, maximum: Maximum, separation: Separation | None) -> Model:
    deviance = pearson = np.nan
    if maximum.converged:
        deviance = abs(2 * (model.totals.saturated - maximum.objective))
        residuals = maximum.regression.summary.root[:, -1]  # That outcome is Pearson's residuals.
        pearson = float(residuals @ residuals)
    return replace(
        model,
        fit=maximum.regression,
        deviance=deviance,
        pearson=pearson,
        converged=maximum.converged and separation is None,
        separation=separation,
    )


def find_maximum(
    likelihood: Likelihood, n: int, start: Array | None = None, sharp: bool = False
) -> tuple[Maximum, Separation | None]:
    """Under separation it is the maximum for the other rows.

    That is the limit to which every finite coefficient, and the likelihood itself, would tend.
    """
    if likelihood.is_wide and 0 < (levels := pure_levels(likelihood)).rows < n:
        rest = maximise(replace(likelihood, ignored=levels.fits), start, PATIENCE, sharp=sharp)
        if rest.converged:  # That proves that no other row is separated.
            return rest, levels
    # On many rows, the search for separation costs less than the iterations that it spares.
    iterations = PATIENCE // 2 if likelihood.sample else PATIENCE
    found = maximise(likelihood, start, iterations, sharp=sharp)
    if found.converged:
        return found, None
    separation = find_separation(likelihood)
    if not separation.rows:
        return maximise(likelihood, found.regression.working.estimates, sharp=sharp), None
    if separation.rows == n:
        return Maximum(found.regression, 0.0, True), separation
    return maximise(replace(likelihood, ignored=separation.fits), sharp=sharp), separation


def with_null_deviance(model: Model) -> Model:
    return replace(model, null_deviance=2 * (model.totals.saturated - _null_kernel(model)))


def _null_kernel(model: Model) -> float:
    formula, family = model.design.formula, model.family
    if not formula.intercept:
        return model.likelihood.expand(np.zeros(len(model.design.columns)))[1]
    if formula.offsets:
        return maximise(replace(model.likelihood, columns=np.array([0]))).objective
    mean = model.totals.outcome / model.totals.weight
    return model.totals.weight * float(family.distribution.kernel(mean, family.link.function(mean)))


def _can_hold(model: Model, columns: Array) -> bool:
    """Whether some coefficients are finite and unique, so that the fit can be moved along them."""
    working = model.fit.working
    is_complete = model.separation and model.separation.rows == model.n
    if is_complete or not (model.settled and model.design.formula.intercept):
        return False
    return working.determines(columns) and working.rank > len(columns)


def _near(model: Model, smaller: Likelihood, columns: Array) -> Array | None:
    """Estimates without some columns, where they are so close that the curvature still holds."""
    working = model.fit.working
    near = working.without(columns)
    step = near.estimates - working.estimates
    if smaller.size(step) >= (_REACH_OF_CHORDS if smaller.is_large else _REACH):
        return None
    if smaller.is_large:
        step = extended(smaller, working.estimates, step, near.cov_factor)
    return working.estimates + step


def _firth(model: Model) -> Model:
    return _penalized(_maximum_likelihood(replace(model, unpenalized=None)))


def _firth_without(model: Model, columns: Array) -> Model:
    assert model.unpenalized
    return _penalized(_maximum_likelihood_without(model.unpenalized, columns))


def _penalized(plain: Model) -> Model:
    """The same model at the maximum of its likelihood times Jeffreys' prior."""
    penalized = replace(plain.likelihood, firth=True)
    maximum = maximise(penalized, iterations=FIRTH_ITERATIONS, tolerance=1e-9)
    kernel = np.nan
    if maximum.converged:
        kernel = plain.likelihood.expand(maximum.regression.working.estimates)[1]
    plain_spec = replace(plain.spec, firth=False)
    return replace(
        plain,
        fit=maximum.regression.with_relations_of(plain.base),
        deviance=2 * (plain.totals.saturated - kernel),
        penalty=maximum.objective - kernel,
        converged=maximum.converged,
        separation=None,
        unpenalized=replace(plain, spec=plain_spec, estimator=MAXIMUM_LIKELIHOOD),
        estimator=FIRTH,
        spec=replace(plain.spec, firth=True),
    )


def _scores(model: Model, batch: Batch) -> Scores:
    block = model.design.code(batch)
    weights = block.prior
    if model.separation:  # In the limit these rows are fitted exactly, and have no weight.
        weights = weights * ~model.separation.fits(block)
    predictor = block.times(model.fit.working.estimates) + block.offset
    score, information = model.family.distribution.derivatives(block.outcome, predictor)
    return Scores(block, weights * score, weights * information)


LEAST_SQUARES = Estimator("least squares", _least_squares, _least_squares_without, _scores)
MAXIMUM_LIKELIHOOD = Estimator(
    "maximum likelihood", _maximum_likelihood, _maximum_likelihood_without, _scores, iterative=True
)
FIRTH = Estimator("Firth's penalized likelihood", _firth, _firth_without, iterative=True)
EXTERNAL = Estimator("another library's method")
