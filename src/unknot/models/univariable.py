"""The generalized fit of each main effect alone. All of them share each pass over the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.engine.block import DesignBlock
from unknot.engine.triangular import inverse, root_of
from unknot.models.model import PATIENCE, Model
from unknot.models.newton import ROUGHLY, SHARP, Problem
from unknot.models.separation import VIOLATED


class Alone(NamedTuple):
    """A term's coefficients, NaN where they are not finite, and the root of their covariance."""

    estimates: Array
    spread: Array


class _Point(NamedTuple):
    estimates: Array
    curvature: Array


@dataclass(frozen=True, eq=False)
class _Levels:
    """A factor, fitted as one intercept for each level, so that no level bears on another."""

    factor: Factor

    def read(self, problem: Problem, batch: Batch, block: DesignBlock) -> Array:
        return np.where(block.used, self.factor.codes(batch, problem.design.learnt), 0)

    def predictor(self, codes: Array, estimates: Array) -> Array:
        return estimates[codes]

    def sums(self, codes: Array, *values: Array) -> tuple[Array, ...]:
        return tuple(np.bincount(codes, each, len(self.factor.levels)) for each in values)

    def step(self, slope: Array, curvature: Array) -> Array:
        """A separated level has no estimate, and stays so."""
        return np.where(np.isnan(slope), 0, slope / curvature)

    def result(self, point: _Point) -> Alone:
        estimates = point.estimates[1:] - point.estimates[0]
        errors = np.diag(point.curvature**-0.5)
        spread = errors[1:] - errors[0]
        return Alone(estimates, np.where(np.isnan(estimates)[:, None], np.nan, spread))


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A numeric term and the constant, on axes that are uncorrelated and of unit size."""

    columns: Array
    axes: Array
    """Each axis, in a row, as weights on those working columns."""
    to_model: Array

    def read(self, problem: Problem, batch: Batch, block: DesignBlock) -> Array:
        return self.axes @ block.some(self.columns).T

    def predictor(self, values: Array, estimates: Array) -> Array:
        return estimates @ values

    def sums(self, values: Array, residuals: Array, weights: Array) -> tuple[Array, ...]:
        return values @ residuals, (values * weights) @ values.T

    def step(self, slope: Array, curvature: Array) -> Array:
        try:
            np.linalg.cholesky(curvature)
            return np.linalg.solve(curvature, slope)
        except np.linalg.LinAlgError:
            return np.full(len(slope), np.nan)

    def result(self, point: _Point) -> Alone:
        spread = inverse(np.linalg.cholesky(point.curvature, upper=True))
        return Alone(self.to_model @ point.estimates, self.to_model @ spread)


_Term = _Levels | _Numbers


def fit_alone(model: Model, terms: list[int]) -> dict[int, Alone]:
    """Each term with only an intercept beside it.

    Newton's method is used with no safeguard, so a term that it does not settle is left out.
    """
    design, rows = model.design, model.problem.rows
    # A step takes one column at a time, so it needs longer batches for threads to be of use.
    rows = replace(rows, width=rows.width // 3 + 1)
    problem = replace(model.problem, rows=rows, columns=np.arange(2))
    parts = {at: design.formula.terms[at].parts[0] for at in terms}
    factors = {at: _Levels(design.factors[it]) for at, it in parts.items() if it in design.factors}
    recipes = design.centring.model_root(np.eye(len(design.columns)))
    recipes[[0, *design.centring.constant]] = 0
    made = {at: _numbers(model, recipes[:, design.spans[at]]) for at in terms if at not in factors}
    numeric = {at: each for at, each in made.items() if each}

    starts: dict[int, Array | None] = dict.fromkeys(numeric)
    if problem.sample:
        rough = _climb(problem.sampled, numeric, starts, ROUGHLY)
        starts |= {at: point.estimates for at, point in rough.items()}
    # A finite fit to a sample proves that there is no separation.
    doubtful = {at: numeric[at] for at in starts if starts[at] is None and design.df[at] == 1}
    separated = _separating(problem, doubtful)
    starts = {at: start for at, start in starts.items() if at not in separated}
    every: dict[int, _Term] = {**numeric, **factors}
    peaks = _climb(problem, every, starts | _level_means(problem, factors), SHARP)
    unknown = Alone(np.full(1, np.nan), np.full((1, 1), np.nan))
    return {at: every[at].result(peaks[at]) for at in peaks} | dict.fromkeys(separated, unknown)


def _numbers(model: Model, recipes: Array) -> _Numbers | None:
    """From a term's columns as sums of working ones. None if they repeat each other."""
    summary, size = model.base.summary, recipes.shape[1] + 1
    needed = np.flatnonzero(recipes.any(axis=1))
    columns, basis = np.append(0, needed), np.eye(len(needed) + 1, size)
    basis[1:, 1:], lengths = np.linalg.qr(recipes[needed])
    root = root_of(summary.root[:, columns] @ basis)
    if len(root) < size or (abs(root.diagonal()) <= model.base.noise[columns] @ abs(basis)).any():
        return None
    whitener = inverse(root) * summary.weight**0.5
    return _Numbers(columns, (basis @ whitener).T, inverse(lengths) @ whitener[1:])


def _separating(problem: Problem, terms: Mapping[int, _Numbers]) -> set[int]:
    """The terms of one column that have a value with every event on one side of it."""

    def extremes(batch: Batch) -> Array:
        block = problem.block(batch)
        bound = problem.family.bound(block.outcome)
        sides = [np.flatnonzero(block.used & (bound != way)) for way in (1, -1)]
        found = []
        for term in terms.values():
            low, high = (term.read(problem, batch, block)[1, side] for side in sides)
            found.append([each.max(initial=-np.inf) for each in (low, -high, -low, high)])
        return np.array(found)

    if not terms:
        return set()
    furthest = problem.rows.run(extremes, lambda left, right: np.maximum(left, right))
    overlaps = furthest.reshape(-1, 2, 2).sum(axis=2).min(axis=1)
    return {at for at, overlap in zip(terms, overlaps, strict=True) if overlap < VIOLATED}


def _level_means(problem: Problem, terms: Mapping[int, _Levels]) -> dict[int, Array]:
    """Each level's predictor, which is exact with no offset. NaN for one that is separated."""

    def totals(batch: Batch) -> dict[int, tuple[Array, ...]]:
        block = problem.block(batch)
        values = block.prior, block.prior * block.outcome, block.prior * block.offset
        return {at: it.sums(it.read(problem, batch, block), *values) for at, it in terms.items()}

    starts = {}
    for at, (weight, events, offset) in (problem.rows.run(totals) if terms else {}).items():
        with np.errstate(all="ignore"):
            start = problem.family.link(events / weight) - offset / weight
        starts[at] = np.where(np.isfinite(start), start, np.nan)
    return starts


def _climb(
    problem: Problem,
    terms: Mapping[int, _Term],
    starts: Mapping[int, Array | None],
    tolerance: float,
) -> dict[int, _Point]:
    """The peaks that are reached. A term takes part in passes only until it has settled."""
    peaks = {}
    for _ in range(2 * PATIENCE):
        if not starts:
            break
        moving: dict[int, Array | None] = {}
        for at, (slope, curvature) in _derivatives(problem, terms, starts).items():
            with np.errstate(all="ignore"):
                step, start = terms[at].step(slope, curvature), starts[at]
            if start is not None and abs(step).max() < tolerance:
                peaks[at] = _Point(start + step, curvature)
            elif np.isfinite(step).all():
                moving[at] = step if start is None else start + step
        starts = moving
    return peaks


def _derivatives(
    problem: Problem, terms: Mapping[int, _Term], estimates: Mapping[int, Array | None]
) -> dict[int, tuple[Array, ...]]:
    """Each term's slope and curvature. With no estimates, those whose step is a first guess."""
    family = problem.family

    def step(batch: Batch) -> dict[int, tuple[Array, ...]]:
        block, sums = problem.block(batch), {}
        outcome = np.ascontiguousarray(block.outcome)
        for at, known in estimates.items():
            values = terms[at].read(problem, batch, block)
            if known is None:
                guess = family.start(outcome)
                residual, variance = family.slopes(outcome, guess)
                residual += variance * (guess - block.offset)
            else:
                predictor = terms[at].predictor(values, known) + block.offset
                residual, variance = family.slopes(outcome, predictor)
            sums[at] = terms[at].sums(values, block.prior * residual, block.prior * variance)
        return sums

    return problem.rows.run(step)
