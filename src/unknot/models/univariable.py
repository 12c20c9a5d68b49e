"""The fit of each main effect with only an intercept. All of them share each pass over the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.engine.block import DesignBlock
from unknot.engine.triangular import inverse, root_of
from unknot.models.estimators import PATIENCE
from unknot.models.likelihood import ROUGHLY, SHARP, Likelihood
from unknot.models.model import Model
from unknot.models.newton import Point, newton_together
from unknot.models.separation import VIOLATED

_WIDE = 50
_FORESEEN = 1e-8
"""The relative error in an information that is not worth another pass."""


class Univariable(NamedTuple):
    """A term's coefficients, NaN where they are not finite, with their model-based errors."""

    estimates: Array
    cov_factor: Array
    df: float = np.inf


@dataclass(frozen=True, eq=False)
class _Levels:
    """A factor, fitted as one intercept for each level, so that no level bears on another."""

    factor: Factor

    def read(self, likelihood: Likelihood, batch: Batch, block: DesignBlock) -> Array:
        return np.where(block.used, self.factor.codes(batch, likelihood.design.learnt), 0)

    def predictor(self, codes: Array, estimates: Array, offset: Array | float = 0) -> Array:
        """A separated level has no estimate, and stays so."""
        return estimates[codes] + offset

    def sums(self, codes: Array, *values: Array) -> Array:
        return np.array([np.bincount(codes, each, len(self.factor.levels)) for each in values])

    def derivatives(self, sums: Array) -> tuple[Array, Array]:
        return sums[0], sums[1]

    def step(self, gradient: Array, information: Array) -> Array:
        return np.where(np.isnan(gradient), 0, gradient / information)

    def result(self, estimates: Array, information: Array) -> Univariable:
        contrasts = estimates[1:] - estimates[0]
        errors = np.diag(information**-0.5)
        unknown = np.isnan(contrasts)[:, None]
        return Univariable(contrasts, np.where(unknown, np.nan, errors[1:] - errors[0]))


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A numeric term and the constant, on axes that are uncorrelated and of unit size."""

    columns: Array
    means: Array
    axes: Array
    """Each axis, in a row, as weights on the constant and on those working columns, centred."""
    to_model: Array

    def read(self, likelihood: Likelihood, batch: Batch, block: DesignBlock) -> Array:
        return (block.some(self.columns) - self.means).T

    def predictor(self, values: Array, estimates: Array, offset: Array | float = 0) -> Array:
        weights = estimates @ self.axes
        product = values[0] * weights[1] if len(values) == 1 else weights[1:] @ values
        product += weights[0] + offset
        return product

    def sums(self, values: Array, scores: Array, weights: Array) -> Array:
        """The gradient beside the information, for the constant and the centred columns."""
        sums = np.empty((len(values) + 1, len(values) + 2))
        sums[0, :2] = scores.sum(), weights.sum()
        sums[1:, 0] = values @ scores
        sums[0, 2:] = sums[1:, 1] = values @ weights
        sums[1:, 2:] = (values * weights) @ values.T
        return sums

    def derivatives(self, sums: Array) -> tuple[Array, Array]:
        return self.axes @ sums[:, 0], self.axes @ sums[:, 1:] @ self.axes.T

    def step(self, gradient: Array, information: Array) -> Array:
        try:
            np.linalg.cholesky(information)
            return np.linalg.solve(information, gradient)
        except np.linalg.LinAlgError:
            return np.full(len(gradient), np.nan)

    def result(self, estimates: Array, information: Array) -> Univariable:
        cov_factor = inverse(np.linalg.cholesky(information, upper=True))
        return Univariable(self.to_model @ estimates, self.to_model @ cov_factor)


_Term = _Levels | _Numbers


def fit_univariable(model: Model, terms: list[int]) -> dict[int, Univariable]:
    """The terms that this quick route can settle. The others need a submodel of their own."""
    if not model.estimator.iterative:
        return {term: _least_squares(model, term) for term in terms}
    if not model.family.glm or model.family.glm.observed or model.family.theta:
        return {}
    design = model.design
    # A step takes one column at a time, so it needs longer batches for threads to be of use.
    rows = replace(model.rows, width=model.rows.width // 3 + 1)
    likelihood = replace(model.likelihood, rows=rows, columns=np.arange(2))
    parts = {at: design.formula.terms[at].parts[0] for at in terms}
    factors = {at: _Levels(design.factors[it]) for at, it in parts.items() if it in design.factors}
    recipes = design.centring.model_root(np.eye(len(design.columns)))
    recipes[[0, *design.centring.constant]] = 0
    made = {at: _numbers(model, recipes[:, design.spans[at]]) for at in terms if at not in factors}
    numeric = {at: each for at, each in made.items() if each}

    starts: dict[int, Array] = {}
    if likelihood.sample:
        guesses = _first_guesses(likelihood.sampled, numeric)
        rough = _maxima(likelihood.sampled, numeric, guesses, ROUGHLY)
        starts = {at: estimates for at, (estimates, _) in rough.items()}
    # A finite fit to a sample proves that there is no separation.
    rest = {at: each for at, each in numeric.items() if at not in starts}
    separated = _separating(likelihood, {at: rest[at] for at in rest if design.df[at] == 1})
    starts |= _first_guesses(likelihood, {at: rest[at] for at in rest if at not in separated})
    every: dict[int, _Term] = {**numeric, **factors}
    found = _maxima(likelihood, every, starts | _level_means(likelihood, factors), SHARP)
    unknown = Univariable(np.full(1, np.nan), np.full((1, 1), np.nan))
    fits = {at: every[at].result(*found[at]) for at in found}
    if fits and not model.family.fixed_dispersion:
        for at, pearson in _pearson(likelihood, every, {at: found[at][0] for at in found}).items():
            df = model.n - 1 - design.df[at]
            cov_factor = fits[at].cov_factor * (pearson / df) ** 0.5
            fits[at] = Univariable(fits[at].estimates, cov_factor, df)
    return fits | dict.fromkeys(separated, unknown)


def _least_squares(model: Model, term: int) -> Univariable:
    design, base = model.design, model.base
    span = design.spans[term]
    is_most = len(span) > max(_WIDE, 0.8 * len(design.columns))
    if is_most and design.formula.intercept and base.working.kept.all():
        others = np.setdiff1d(design.fitted[1:], span)  # So few are quicker to take out.
        alone = base.working.without(others) if len(others) else base.working
        estimates, cov_factor, rss = alone.estimates[span], alone.cov_factor[span], alone.rss
    else:
        root = root_of(base.root[1:, np.append(span, -1)])
        cov_factor = inverse(root[:-1, :-1])
        estimates, rss = cov_factor @ root[:-1, -1], root[-1, -1] ** 2
    df = model.n_within - 1 - len(span)
    tested = 0 if model.fits_perfectly(rss) else df
    return Univariable(estimates, cov_factor * np.sqrt(rss / df), tested)


def _numbers(model: Model, recipes: Array) -> _Numbers | None:
    """From a term's columns as sums of working ones. None if they repeat each other."""
    summary = model.base.summary
    size = recipes.shape[1] + 1
    needed = np.flatnonzero(recipes.any(axis=1))
    columns = np.append(0, needed)
    basis = np.eye(len(needed) + 1, size)
    basis[1:, 1:], lengths = np.linalg.qr(recipes[needed])
    root = root_of(summary.root[:, columns] @ basis)
    if len(root) < size or (abs(root.diagonal()) <= model.base.noise[columns] @ abs(basis)).any():
        return None
    whitener = inverse(root) * summary.weight**0.5
    axes, means = (basis @ whitener).T, summary.means[needed]
    axes[:, 0] += axes[:, 1:] @ means
    return _Numbers(needed, means, axes, inverse(lengths) @ whitener[1:])


def _separating(likelihood: Likelihood, terms: Mapping[int, _Numbers]) -> set[int]:
    """The terms of one column that have a value with every event on one side of it."""

    def extremes(batch: Batch) -> Array:
        block = likelihood.block(batch)
        escape = likelihood.family.distribution.escape(block.outcome)
        sides = [np.flatnonzero(block.used & (escape != way)) for way in (1, -1)]
        found = []
        for term in terms.values():
            values = term.predictor(term.read(likelihood, batch, block), np.array([0, 1]))
            low, high = (values[side] for side in sides)
            found.append([each.max(initial=-np.inf) for each in (low, -high, -low, high)])
        return np.array(found)

    if not terms:
        return set()
    furthest = likelihood.rows.run(extremes, lambda left, right: np.maximum(left, right))
    overlaps = furthest.reshape(-1, 2, 2).sum(axis=2).min(axis=1)
    return {at for at, overlap in zip(terms, overlaps, strict=True) if overlap < VIOLATED}


def _level_means(likelihood: Likelihood, terms: Mapping[int, _Levels]) -> dict[int, Array]:
    """Each level's predictor, which is exact with no offset. NaN for one that is separated."""

    def totals(batch: Batch) -> dict[int, Array]:
        block = likelihood.block(batch)
        values = block.prior, block.prior * block.outcome, block.prior * block.offset
        return {at: it.sums(it.read(likelihood, batch, block), *values) for at, it in terms.items()}

    starts = {}
    for at, (weight, events, offset) in (likelihood.rows.run(totals) if terms else {}).items():
        with np.errstate(all="ignore"):
            start = likelihood.family.link.function(events / weight) - offset / weight
        starts[at] = np.where(np.isfinite(start), start, np.nan)
    return starts


def _first_guesses(likelihood: Likelihood, terms: Mapping[int, _Term]) -> dict[int, Array]:
    sums = _derivatives(likelihood, terms, dict.fromkeys(terms))
    return {at: terms[at].step(*each) for at, each in sums.items()}


def _maxima(
    likelihood: Likelihood,
    terms: Mapping[int, _Term],
    starts: Mapping[int, Array],
    tolerance: float,
) -> dict[int, tuple[Array, Array]]:
    """Those that are reached, each with its information. To spare logarithms, no step is cut."""

    def evaluate(
        trials: Mapping[int, Array], before: Mapping[int, Point[Array]]
    ) -> dict[int, Point[Array]]:
        points = {}
        for at, (gradient, information) in _derivatives(likelihood, terms, trials).items():
            with np.errstate(all="ignore"):
                step = terms[at].step(gradient, information)
            points[at] = Point(trials[at], 0, step, abs(step).max() < tolerance, information)
        return points | _foreseen(likelihood, terms, points, before)

    points = newton_together(evaluate(starts, {}), evaluate, 2 * PATIENCE)
    return {at: (it.estimates + it.step, it.state) for at, it in points.items() if it.converged}


def _foreseen(
    likelihood: Likelihood,
    terms: Mapping[int, _Term],
    points: Mapping[int, Point[Array]],
    before: Mapping[int, Point[Array]],
) -> dict[int, Point[Array]]:
    """On many rows, a sample shows how the curvature changes along a step, which spares a pass.

    The step is corrected for that, and the information is the one at its end. That is final if the
    last such forecast, scaled to this step, missed by next to nothing.
    """
    if not likelihood.sample:
        return {}
    moving = {
        at: it
        for at, it in points.items()
        if isinstance(terms[at], _Numbers) and not it.converged and abs(it.step).max() < 0.1
    }
    here, there = (
        _derivatives(
            likelihood.sampled,
            terms,
            {at: it.estimates + share * it.step for at, it in moving.items()},
        )
        for share in (0, 1)
    )
    stride, foreseen = likelihood.rows.source.stride(likelihood.sample), {}
    for at, point in moving.items():
        (gradient, curvature), (next_gradient, next_curvature) = here[at], there[at]
        information = point.state + stride * (next_curvature - curvature)
        left = stride * (next_gradient - gradient + curvature @ point.step)
        step = point.step + terms[at].step(left, point.state)
        error = np.inf
        if last := before.get(at):
            missed = abs(np.linalg.solve(point.state, last.state - point.state)).max()
            error = abs(step).max() * max(missed / abs(last.step).max(), 1e-3)
        foreseen[at] = Point(point.estimates, 0, step, error < _FORESEEN, information)
    return foreseen


def _derivatives(
    likelihood: Likelihood, terms: Mapping[int, _Term], estimates: Mapping[int, Array | None]
) -> dict[int, tuple[Array, ...]]:
    """Each term's gradient and information. With no estimates, their step is a first guess."""
    distribution = likelihood.family.distribution

    def step(batch: Batch) -> dict[int, Array]:
        block = likelihood.block(batch)
        sums = {}
        outcome = np.ascontiguousarray(block.outcome)
        is_weighted = block.weights is not None or not block.used.all()
        for at, known in estimates.items():
            values = terms[at].read(likelihood, batch, block)
            if known is None:
                guess = distribution.start(outcome)
                score, information = distribution.derivatives(outcome, guess)
                score += information * (guess - block.offset)
            else:
                predictor = terms[at].predictor(values, known, block.offset)
                score, information = distribution.derivatives(outcome, predictor)
            if is_weighted:
                score, information = block.prior * score, block.prior * information
            sums[at] = terms[at].sums(values, score, information)
        return sums

    found = likelihood.rows.run(step) if estimates else {}
    return {at: terms[at].derivatives(sums) for at, sums in found.items()}


def _pearson(
    likelihood: Likelihood, terms: Mapping[int, _Term], estimates: Mapping[int, Array]
) -> dict[int, float]:
    """Each term's sum of squared Pearson residuals. A separated level adds nothing."""
    distribution = likelihood.family.distribution

    def step(batch: Batch) -> dict[int, float]:
        block = likelihood.block(batch)
        sums = {}
        for at, known in estimates.items():
            values = terms[at].read(likelihood, batch, block)
            predictor = terms[at].predictor(values, known, block.offset)
            score, information = distribution.derivatives(block.outcome, predictor)
            sums[at] = np.nansum(block.prior * score**2 / information)
        return sums

    return likelihood.rows.run(step)
