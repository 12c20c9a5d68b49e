"""How far the residuals show curvature or unequal variance. It takes one pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unknot.collinearity.levels import is_binary
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Variable
from unknot.design.columns import Base, Column
from unknot.design.design import Design, assemble
from unknot.diagnostics.score_tests import added_column_tests, unexplained
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums
from unknot.engine.triangular import squares
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.formula.terms import Term
from unknot.inference.distributions import chi_squared_tail, f_tail
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.fitting import refit_design
from unknot.models.model import Model
from unknot.models.residuals import Residuals, residuals
from unknot.models.theta import deviance_beside

MOST_SQUARES = 100
_MOST_REFITS = 3
_OVERSTATED = 0.25
"""A share of the deviance, past which a score can far exceed what a refit gains."""
_THIRD = 0.43
"""The normal score that cuts off a third."""
_SQUARE = "\0square"
"""No real column has this name."""


@dataclass(frozen=True, eq=False)
class Specification:
    """Its p-values assume the model's own variance."""

    terms: list[int | None]
    """Those whose square was tried. A last of None is for the whole linear predictor."""
    curvature: Array
    """The share of what is unexplained that each square would explain."""
    gains: Array
    """About how far each would lower the deviance."""
    moves: Array
    """About how far each would move the coefficients, which have a row each in each equation."""
    p_values: Array
    variance_ratio: float
    """Of the residuals, in the top third of fitted values against the bottom third."""
    variance_p_value: float
    """Koenker's test against the fitted values."""
    skewness: float
    """Of the Pearson residuals."""


def predictor_scale(model: Model) -> tuple[float, float]:
    """The mean and standard deviation of the working linear predictor, under the fit's weights."""
    summary = model.fit.summary
    fitted = summary.root[:, :-1] @ model.fit.working.estimates
    between = model.fit.between[:, :-1] @ model.fit.estimates
    deviation = np.hypot(np.linalg.norm(fitted[1:]), np.linalg.norm(between))
    return fitted[0] / summary.root[0, 0], deviation / summary.weight**0.5


def before_absorbing(model: Model, batch: Batch, found: Residuals) -> tuple[DesignBlock, Array]:
    """The block and the linear predictor without any fixed effects, as powers are made of them."""
    if not model.design.absorbed:
        return found.block, found.predictor
    block = model.design.unabsorbed.code(batch)
    return block, block.times(model.fit.working.estimates)


def specification_tests(model: Model) -> Specification:
    return model.remember("squares", lambda: _specification_tests(model))


def _specification_tests(model: Model) -> Specification:
    design, absorbed = model.design, model.design.absorbed
    terms = [term for term in range(len(design.spans)) if _is_straight(design, term)]
    terms = terms[:MOST_SQUARES]
    if model.parameters:
        terms = [term for term in terms if not is_binary(model.base, term)]
        return _by_likelihood(model, terms)
    mean, sd = predictor_scale(model)

    def step(batch: Batch) -> Sums:
        found = residuals(model, batch)
        block, predictor = before_absorbing(model, batch, found)
        used, fitted = block.used, (predictor - mean) / (sd or 1)
        added = _squares(model, block, terms, fitted)
        weighted = added * found.weights[:, None]
        return {
            "with_design": found.block.against(weighted),
            "by_level": absorbed.sums(batch, weighted) if absorbed else (),
            "with_itself": np.vecdot(added.T, weighted.T),
            "with_residuals": (found.pearson * np.sqrt(found.weights)) @ added,
            "cubes": np.sum(found.pearson**2 * found.pearson),
        } | _variance_sums(fitted[used], found.pearson[used] ** 2)

    sums = model.rows.holding(3).run(step)
    with np.errstate(all="ignore"):
        whitened = sums["with_design"].T @ model.fit.working.cov_factor
        new = sums["with_itself"] - squares(whitened)
        if absorbed:
            new -= absorbed.explained(sums["by_level"], sums["with_itself"]).diagonal()
        slopes = np.where(new > 1e-8 * sums["with_itself"], sums["with_residuals"] / new, 0)
        gains = slopes * sums["with_residuals"]
        moves = -model.fit.cov_factor @ whitened.T * slopes
        if model.checks(Check.CALIBRATION):  # Single events say nothing of a dispersion.
            shares = np.minimum(gains / model.deviance, 1)
            if shares.max() > _OVERSTATED:
                shares = _refitted_shares(model, [*terms, None], shares)
            p_values = chi_squared_tail(gains, 1)
            if not model.family.fixed_dispersion:
                p_values = f_tail(gains / model.dispersion, 1, model.df_residual - 1)
        else:
            shares = np.minimum(gains / sums["variance"], 1)
            if model.family.distribution.observed:
                shares = _refitted_shares(model, [*terms, None], shares)
            df = model.df_residual - 1
            p_values = f_tail(shares * df / (1 - shares), 1, df)
        ratio = (sums["high_variance"] / sums["high"]) / (sums["low_variance"] / sums["low"])
        koenker = _koenker(sums, model.n)
        skewness = model.n**0.5 * sums["cubes"] / sums["variance"] ** 1.5
    return Specification([*terms, None], shares, gains, moves, p_values, ratio, koenker, skewness)


def _by_likelihood(model: Model, terms: list[int]) -> Specification:
    """A joint likelihood has no residuals to square, and may have several linear predictors."""
    design, root = model.design, model.base.root

    def square(term: int, batch: Batch) -> Variable:
        values = numbers(design.formula.terms[term].parts[0], batch, design.learnt)
        return Variable((values - root[0, design.firsts[term]] / root[0, 0]) ** 2)

    made = {f"{_SQUARE}{term}": partial(square, term) for term in terms}
    groups = list(np.arange(len(terms))[:, None])
    wider = widened(model, design.formula.variables, made)
    tests = list(added_column_tests(model, *wider, groups)) if terms else []
    gains, count = np.array([each.gain for each in tests]), model.n_equations
    moves = np.reshape([each.moves for each in tests], (len(terms), count * len(design.columns))).T
    shares, p_values = gains / unexplained(model), chi_squared_tail(gains, count)
    return Specification([*terms], shares, gains, moves, p_values, np.nan, np.nan, np.nan)


def _refitted_shares(model: Model, terms: list[int | None], shares: Array) -> Array:
    """One remote row can put a score far from the gain, most of all under a link not canonical."""
    shares = shares.copy()
    for at in np.argsort(-shares)[:_MOST_REFITS]:
        if (curved := with_square(model, terms[at])).converged:
            shares[at] = max(1 - deviance_beside(curved, model) / model.deviance, 0)
    return shares


def square_p_value(model: Model, term: int | None) -> float:
    """The model's own test of a term's square or, for None, that of its linear predictor."""
    return infer(with_square(model, term)).quick_test([len(model.design.spans)]).p_value


def with_square(model: Model, term: int | None) -> Model:
    mean, sd = predictor_scale(model)
    terms = [] if term is None else [term]

    def square(batch: Batch) -> Variable:
        block = model.design.unabsorbed.code(batch)
        fitted = (block.times(model.fit.working.estimates) - mean) / (sd or 1)
        return Variable(_squares(model, block, terms, fitted)[:, 0])

    name = f"{_SQUARE}{len(model.design.spans)}"  # The model may hold one already.
    return with_columns(model, model.design.formula.variables, {name: square})


def with_columns(
    model: Model, needs: Sequence[str], made: Mapping[str, Callable[[Batch], Variable]]
) -> Model:
    """The fit with a further term for each column that is made from the variables in `needs`."""
    return refit_design(model, *widened(model, needs, made))


def widened(
    model: Model, needs: Sequence[str], made: Mapping[str, Callable[[Batch], Variable]]
) -> tuple[Design, Source]:
    old = model.design
    source = overlaid(model.source, needs, made)
    formula = replace(old.formula, terms=(*old.formula.terms, *(Term((Name(n),)) for n in made)))
    columns = old.columns + tuple(
        Column(name, name, term, powers=frozenset({(Base(Name(name)), 1)}))
        for term, name in enumerate(made, len(old.spans))
    )
    design = assemble(
        formula, old.outcome, columns, old.factors, old.learnt, source, old.magnitudes
    )
    return design, source


def _is_straight(design: Design, term: int) -> bool:
    """Whether a term is one number, of which the model has no higher power."""
    terms, column = design.formula.terms, design.columns[design.firsts[term]]
    return (
        design.df[term] == len(terms[term].parts) == column.degree == 1
        and not column.cell
        and term not in design.hierarchy.lower
        and all(
            len(terms[at].parts) > 1 or len(design.hierarchy.lower[at]) > 1
            for at in design.hierarchy.higher.get(term, ())
        )
    )


def _squares(model: Model, block: DesignBlock, terms: list[int], fitted: Array) -> Array:
    """Of some terms about their means, and then of the fitted values."""
    columns = model.design.firsts[terms]
    added = np.empty((len(fitted), len(terms) + 1), order="F")
    np.subtract(block.some(columns), model.fit.summary.means[columns], out=added[:, :-1])
    added[:, -1] = fitted
    return np.square(added, out=added)


def _variance_sums(fitted: Array, variance: Array) -> Sums:
    low, high = fitted < -_THIRD, fitted > _THIRD
    return {
        "fitted": fitted.sum(),
        "fitted²": fitted @ fitted,
        "variance": variance.sum(),
        "variance²": variance @ variance,
        "fitted × variance": fitted @ variance,
        "low": low.sum(),
        "low_variance": variance @ low,
        "high": high.sum(),
        "high_variance": variance @ high,
    }


def _koenker(sums: Sums, n: int) -> float:
    """From n times the R² of the squared residuals on the fitted values."""
    both = sums["fitted × variance"] - sums["fitted"] * sums["variance"] / n
    fitted = sums["fitted²"] - sums["fitted"] ** 2 / n
    variance = sums["variance²"] - sums["variance"] ** 2 / n
    return chi_squared_tail(n * both**2 / fitted / variance, 1)
